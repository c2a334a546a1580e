//! Seeded property tests: laws that hold for any input.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;
use crate::json::{MASK, is_unknown};
use crate::template::functions;
use crate::template::syntax::{self, Call, Expr};

/// Arguments that reach the edges of the functions, apart from `parameters('s')`.
const ARGUMENTS: &[&str] = &[
    "0",
    "1",
    "2",
    "-1",
    "24",
    "128",
    "9223372036854775807",
    "-9223372036854775808",
    "''",
    "'a'",
    "'x'",
    "'é😀'",
    "'/'",
    "'A.B/c'",
    "'{0}'",
    "'{0,3:N2}é{'",
    "'{0:é}'",
    "'{0:#,0.#}'",
    "'10.0.0.0/8'",
    "'::/0'",
    "'255.255.255.255/32'",
    "'2020-01-31T00:00:00Z'",
    "'9999-12-31'",
    "'P99999999999Y'",
    "'-PT1.5S'",
    "'yyyy\\'",
    "'https://a/b'",
    "'data:;base64,é'",
    "true()",
    "false()",
    "null()",
    "json('1e400')",
    "json('-99.995')",
    "json('[]')",
    "json('[[1],[2]]')",
    "json('[{a:1},{A:2}]')",
    "json('{a:{x:1},x:[1]}')",
    "resourceGroup()",
    "lambdaVariables('x')",
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Well-formed calls with arbitrary arguments, of which some are `parameters('s')`.
fn expression() -> impl Strategy<Value = String> {
    let special = [
        "if",
        "and",
        "or",
        "copyIndex",
        "variables",
        "reference",
        "references",
        "listKeys",
    ];
    let names: Vec<_> = functions::names().chain(special).collect();
    let leaf = prop_oneof![4 => select(ARGUMENTS), 1 => Just("parameters('s')"), 1 => Just("createArray('a', parameters('s'))"), 1 => Just("createObject('a', parameters('s'))")];
    let call = move |inner: BoxedStrategy<String>| {
        let argument = prop_oneof![9 => inner.clone(), 1 => inner.prop_map(|body| format!("lambda('x', {body})"))];
        let accessor = select(&["", "", "", "", "", "", ".a", "[0]"][..]);
        (
            select(names.clone()),
            prop::collection::vec(argument, 1..4),
            accessor,
        )
            .prop_map(|(name, arguments, accessor)| {
                format!("{name}({}){accessor}", arguments.join(", "))
            })
    };
    call(
        leaf.prop_map(str::to_owned)
            .prop_recursive(2, 6, 2, call.clone())
            .boxed(),
    )
}

fn data(text: impl Strategy<Value = String> + Clone + 'static) -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-1..4).prop_map(Value::from),
        text.clone().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn tree() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![
        any::<i64>().prop_map(Expr::Int),
        "[]a'é(, \n]{0,6}".prop_map(|text| Expr::Text(text.into()))
    ];
    leaf.prop_recursive(4, 24, 3, |inner| {
        let list = || prop::collection::vec(inner.clone(), 0..3);
        ("[a-z_]{1,3}(\\.[a-z])?", list(), list()).prop_map(|(name, arguments, accessors)| {
            Expr::Call(Call {
                name,
                arguments,
                accessors,
            })
        })
    })
}

fn print(expression: &Expr) -> String {
    match expression {
        Expr::Int(number) => number.to_string(),
        Expr::Text(text) => format!("'{}'", text.replace('\'', "''")),
        Expr::Call(call) => {
            let arguments: Vec<_> = call.arguments.iter().map(print).collect();
            let accessors = call
                .accessors
                .iter()
                .map(|accessor| format!(" [{}]", print(accessor)));
            format!(
                "{} ({}){}",
                call.name,
                arguments.join(" ,"),
                accessors.collect::<String>()
            )
        }
    }
}

/// Whether `full` is `partial` with its unknown and masked parts filled in.
fn refines(full: &Value, partial: &Value) -> bool {
    match (full, partial) {
        _ if is_unknown(partial) || partial == MASK => true,
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| refines(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| refines(a, b))
        }
        _ => full == partial,
    }
}

/// A template that uses most features, to be damaged.
fn rich_template() -> Value {
    let inner = json!({
        "parameters": { "p": { "type": "secureObject", "properties": { "a": { "$ref": "#/definitions/a" } } } },
        "definitions": { "a": { "type": "string", "allowedValues": ["a"], "nullable": true } },
        "resources": [resource("x", json!({ "scope": "D.E/f/g", "resources": [resource("y", json!({ "type": "d" }))] }))],
        "outputs": { "o": { "type": "array", "copy": { "count": 2, "input": "[copyIndex()]" } } },
    });
    let copy = json!({ "name": "l", "count": 3, "mode": "serial", "batchSize": 2 });
    json!({
        "languageVersion": "2.0",
        "functions": [{ "namespace": "f", "members": { "g": { "parameters": [{ "name": "a" }], "output": { "value": "[parameters('a')]" } } } }],
        "variables": { "copy": [{ "name": "v", "count": 2, "input": "[f.g(1)]" }] },
        "resources": {
            "m": module("m", inner, &json!({ "p": {} })),
            "l": resource("[string(copyIndex())]", json!({ "copy": copy, "condition": true, "resourceGroup": "g", "dependsOn": ["m"], "tags": "[reference('m').outputs]" })),
        },
        "outputs": { "all": { "value": "[references('l')]" } },
    })
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let members = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), value));
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, value)| (index.to_string(), value));
    let inner = members
        .chain(items)
        .flat_map(|(step, value)| pointers(value, &crate::json::pointer(at, step)));
    inner.chain([at.to_owned()]).collect()
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn a_printed_expression_parses_back(expression in tree()) {
        prop_assert_eq!(syntax::parse(&print(&expression)), Ok(expression));
    }

    #[test]
    fn any_text_parses_or_is_refused(source in "[]\\[a1'(),. é😀+-]{0,16}") {
        match syntax::parse(&source) {
            Ok(expression) => prop_assert_eq!(syntax::parse(&print(&expression)), Ok(expression)),
            Err(_) => {
                let result = try_expand(&probe(format!("[{source}]")), &json!({}));
                prop_assert!(source.starts_with('[') || result.is_err());
            }
        }
    }

    #[test]
    fn escaped_data_evaluates_to_itself(value in data(select(&["copy", "Copy", "[a]", "[[a]", "[]", "[", "[a", "a]", "name", ""][..]).prop_map(str::to_owned))) {
        prop_assert_eq!(&expand_at(GROUP, &probe(json!([escape(&value)]))).outputs["it"][0], &value);
    }

    #[test]
    fn a_damaged_template_expands_the_same_each_time(
        damage in prop::collection::vec((any::<Index>(), data(select(&["copy", "value", "m", "l", "/", "", "é", "[utcNow()]", "[x", "[x]", "[reference('l[0]')]", "Microsoft.Resources/deployments"][..]).prop_map(str::to_owned))), 1..4),
    ) {
        let mut template = rich_template();
        for (place, value) in damage {
            let pointer = place.get(&pointers(&template, "")).clone();
            *template.pointer_mut(&pointer).unwrap() = value;
        }
        let describe = || format!("{:?}", try_expand(&template, &json!({})));
        prop_assert_eq!(describe(), describe());
    }
}

proptest! {
    #![proptest_config(config(4000))]

    /// Whatever is shown of a result holds for every value that the unknown or secret may have.
    #[test]
    fn what_is_shown_never_depends_on_an_unknown_or_a_secret(expression in expression(), actual in select(ARGUMENTS)) {
        let evaluate = |kind: &str, default: &str| {
            let mut template = probe(format!("[{expression}]"));
            template["parameters"]["s"] = json!({ "type": kind, "defaultValue": format!("[{default}]") });
            try_expand(&template, &json!({})).unwrap()
        };
        let secret = evaluate("secureString", &format!("'{SECRET}'"));
        prop_assert!(!format!("{secret:?}").to_lowercase().contains("hunter"), "{secret:?}");
        let full = evaluate("", actual);
        if full.gaps.is_empty() && !full.outputs.to_string().contains("$unknown") {
            let unknown = evaluate("", "utcNow()");
            prop_assert!(unknown.gaps.is_empty() && refines(&full.outputs, &unknown.outputs), "{full:?} {unknown:?}");
            let masked = evaluate("secureString", actual);
            prop_assert!(refines(&full.outputs, &masked.outputs), "{full:?} {masked:?}");
        }
    }
}
