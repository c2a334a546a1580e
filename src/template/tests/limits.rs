//! A template that explodes is unknown: no hang, no crash, and no more than 2 MiB of stack.

use super::*;
use crate::template::limits::{Limit, MAX_NESTING};

/// Expands on a stack of 2 MiB, which is what a spawned thread gets by default.
fn on_a_small_stack(template: &Value) -> Expansion {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        let running = thread.spawn_scoped(threads, || try_expand(template, &json!({})));
        running.unwrap().join().unwrap().unwrap()
    })
}

#[track_caller]
fn check_stops(template: &Value, limit: Limit) {
    let expansion = on_a_small_stack(template);
    let gap = expansion.gaps.last().unwrap();
    assert_eq!(
        (&gap.message, gap.invalid),
        (&format!("{limit}, so what it declares is unknown"), false)
    );
    assert!(matches!(&expansion.resources[..], [only] if only.opaque && only.id.is_none()));
}

/// Variables `v0` to `v{length}`, each made by `link` from the next, or else from the one before.
fn chain(length: usize, forward: bool, last: Value, link: impl Fn(&str) -> Value) -> Value {
    let variable = |n: usize| (format!("v{n}"), link(&format!("variables('v{}')", n + 1)));
    let mut variables: Vec<_> = (0..length).map(variable).collect();
    variables.push((format!("v{length}"), last));
    if !forward {
        variables.reverse();
    }
    json!({ "variables": Map::from_iter(variables), "resources": [], "outputs": { "it": { "value": "[variables('v0')]" } } })
}

fn nest(levels: usize, core: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(core, |inner, _| wrap(inner))
}

#[test]
fn what_doubles_stops_at_the_size_limit() {
    for pattern in [
        "[concat(X, X)]",
        "[createArray(X, X)]",
        "[format('{0}{0}', X)]",
        "[replace(X, 'a', X)]",
    ] {
        let seed = json!("a".repeat(100_000));
        check_stops(
            &chain(64, false, seed, |next| pattern.replace('X', next).into()),
            Limit::Size,
        );
    }
    for expression in [
        "[padLeft('a', 9999999999)]",
        "[format('{0,2000000000}', 1)]",
        "[join(range(0, 10000), padLeft('', 99999))]",
    ] {
        check_stops(&probe(expression), Limit::Size);
    }
}

#[test]
fn the_second_evaluation_of_a_loop_is_within_the_limits() {
    let looped = |input: &str| json!({ "copy": [{ "name": "l", "count": 1, "input": input }] });
    let busy = "[[reduce(range(0, 10000), 0, lambda('a', 'b', length(range(0, 10000))))]";
    check_stops(&probe(looped(busy)), Limit::Steps);
    check_stops(&probe(looped("[[padLeft('a', 9999999999)]")), Limit::Size);
    let link = |next: &str| looped(&format!("[[{next}]"));
    check_stops(&chain(500, true, json!(1), link), Limit::Depth);
}

#[test]
fn loops_within_loops_stop() {
    let copy = json!({ "name": "l", "count": 800 });
    let modules = nest(4, json!({ "resources": [] }), |inner| {
        let mut module = module("[string(copyIndex())]", inner, &json!({}));
        module["copy"] = copy.clone();
        json!({ "resources": [module] })
    });
    check_stops(&modules, Limit::Size);
    let busy = "[reduce(range(0, 10000), 0, lambda('a', 'b', length(range(0, 10000))))]";
    check_stops(&probe(busy), Limit::Steps);
}

#[test]
fn every_kind_of_recursion_stops_at_the_depth_limit() {
    let deep = 2 * MAX_NESTING;
    check_stops(
        &probe(format!(
            "[{}1{}]",
            "not(".repeat(100_000),
            ")".repeat(100_000)
        )),
        Limit::Depth,
    );
    check_stops(
        &probe(nest(deep, json!(1), |inner| Value::Array(vec![inner]))),
        Limit::Depth,
    );
    check_stops(
        &chain(deep, false, json!(1), |next| {
            format!("[createArray({next})]").into()
        }),
        Limit::Depth,
    );
    let links = [
        json!("[X]"),
        json!("[if(true(), and(true(), X), 0)]"),
        json!("[map(createArray(1), lambda('a', 'b', X))]"),
        json!("[sort(createArray(1, 2), lambda('a', 'b', X))]"),
        json!({ "a": { "b": { "c": { "d": { "e": { "f": "[X]" } } } } } }),
        json!({ "copy": [{ "name": "l", "count": "[X]", "input": 1 }] }),
    ];
    for link in links {
        let link = |next: &str| link.to_string().replace('X', next).parse().unwrap();
        check_stops(&chain(1000, true, json!(1), link), Limit::Depth);
    }
    let default = |n: usize| {
        (
            format!("p{n}"),
            json!({ "defaultValue": format!("[parameters('p{}')]", n + 1) }),
        )
    };
    check_stops(
        &json!({ "parameters": Map::from_iter((0..1000).map(default)), "resources": [] }),
        Limit::Depth,
    );
    let reader = |n: usize| {
        module(
            &n.to_string(),
            json!({ "resources": [] }),
            &json!({ "p": format!("[reference('{}')]", n + 1) }),
        )
    };
    check_stops(
        &json!({ "resources": Value::from_iter((0..1000).map(reader)) }),
        Limit::Depth,
    );
    let modules = nest(
        35,
        json!({ "resources": [] }),
        |inner| json!({ "resources": [module("m", inner, &json!({}))] }),
    );
    check_stops(&modules, Limit::Depth);
    let circular = json!({ "discriminator": { "mapping": { "a": { "$ref": "#/parameters/p" } } }, "defaultValue": {} });
    check_stops(
        &json!({ "parameters": { "p": circular }, "resources": [] }),
        Limit::Depth,
    );
}

#[test]
fn the_deepest_work_fits_on_top_of_the_deepest_recursion() {
    let most = MAX_NESTING - 5;
    let deep_json = format!("{}1{}", "{a:".repeat(most), "}".repeat(most));
    let too_deep_json = "[".repeat(1_000);
    let unused = format!("{}1{}", "not(".repeat(most), ")".repeat(most));
    let work = format!(
        "createArray(string(json('{deep_json}')), if(true(), 1, {unused}), if(variables('u'), json('{too_deep_json}'), 0))"
    );
    let mut template = probe("[f.again()]");
    template["functions"] = json!([{ "namespace": "f", "members": { "again": {
        "output": { "value": [format!("[{work}]"), "[f.again()]"] },
    } } }]);
    check_stops(&template, Limit::Depth);
}

#[test]
fn what_azure_accepts_is_within_the_limits() {
    let long_chain = chain(512, false, json!(0), |next| {
        format!("[add({next}, 1)]").into()
    });
    assert_eq!(on_a_small_stack(&long_chain).outputs["it"], 512);

    let heavy = json!({ "copy": { "name": "l", "count": 800 }, "properties": { "text": "x".repeat(5000) } });
    let many = json!({ "resources": [resource("[string(copyIndex())]", heavy), resource("last", json!({ "dependsOn": ["l"] }))] });
    assert_eq!(on_a_small_stack(&many).resources[800].depends_on.len(), 800);

    let modules = nest(
        15,
        json!({ "resources": [] }),
        |inner| json!({ "resources": [module("m", inner, &json!({}))] }),
    );
    assert_eq!(on_a_small_stack(&modules).resources.len(), 15);
}
