//! The `input` of a loop is evaluated twice. The values are those of Azure.Deployments 1.71.0.

use super::*;
use crate::json::{self, MASK};

fn looping(input: &Value) -> Value {
    json!([{ "name": "l", "count": 1, "input": input }])
}

/// The one item that a loop makes in a variable, within a variable, in a property and in an output.
#[track_caller]
fn items(input: &Value) -> [Value; 4] {
    let mut template = probe(0);
    template["variables"]["w"] = "[[[[w]".into();
    template["variables"]["copy"] = looping(input);
    template["variables"]["v"] = json!({ "copy": looping(input) });
    template["outputs"]["it"] = json!({ "copy": looping(input)[0] });
    let properties =
        json!({ "top": "[variables('l')]", "inner": "[variables('v').l]", "copy": looping(input) });
    template["resources"] = json!([resource("a", json!({ "properties": properties }))]);
    let expansion = expand_at(GROUP, &template);
    let made = &expansion.resources[0].body["properties"];
    [
        &made["top"],
        &made["inner"],
        &made["l"],
        &expansion.outputs["it"],
    ]
    .map(|list| list[0].clone())
}

#[test]
fn what_an_input_comes_to_is_evaluated_once_more() {
    for (input, expected) in [
        (json!({ "a": "[[[x]" }), json!({ "a": "[x]" })),
        (json!({ "[[[k]": [["[[[x]"]] }), json!({ "[k]": [["[x]"]] })),
        (
            json!(r#"[json('{"a": "[concat(1,2)]"}')]"#),
            json!({ "a": "12" }),
        ),
        (
            json!(r#"[json('{"[concat(1,2)]": "[[[x]"}')]"#),
            json!({ "12": "[[x]" }),
        ),
        (json!("[variables('w')]"), json!("[[w]")),
        (json!("[[variables('w')]"), json!("[[[w]")),
        (json!("[[copyIndex('l')]"), json!(0)),
    ] {
        assert_eq!(items(&input), [(); 4].map(|()| expected.clone()), "{input}");
    }
}

#[test]
fn what_lies_beside_a_loop_or_in_a_resources_own_is_evaluated_once() {
    let properties =
        json!({ "a": "[[[x]", "b": r#"[json('["[concat(1,2)]"]')]"#, "copy": looping(&json!(1)) });
    let copied = json!({ "copy": { "name": "r", "count": 1 }, "properties": properties });
    let expansion = expand_at(GROUP, &json!({ "resources": [resource("a", copied)] }));
    assert_eq!(
        expansion.resources[0].body["properties"],
        json!({ "a": "[[x]", "b": ["[concat(1,2)]"], "l": [1] })
    );
}

#[test]
fn what_is_unknown_or_secret_stays_so() {
    let input = json!(
        "[createArray(variables('u'), concat('[', parameters('s'), ']'), '[parameters(''s'')]', '[[x]')]"
    );
    let expected = json!([json::unknown(), MASK, MASK, "[x]"]);
    assert_eq!(items(&input), [(); 4].map(|()| expected.clone()));
}

#[test]
fn what_is_read_from_a_resource_is_not_evaluated() {
    let inner = json!({ "resources": [], "outputs": { "o": { "value": "[[x]" } } });
    let mut template =
        probe(json!({ "copy": looping(&json!("[reference('m').outputs.o.value]")) }));
    template["resources"] = json!([module("m", inner, &json!({}))]);
    assert_eq!(
        expand_at(GROUP, &template).outputs["it"],
        json!({ "l": ["[x]"] })
    );
}

#[test]
fn a_result_that_is_no_expression_is_a_gap_that_says_why() {
    let template = probe(json!({ "copy": looping(&json!({ "a": "[[x]", "b": 1 })) }));
    let expansion = try_expand(&template, &json!({})).unwrap();
    assert_eq!(
        expansion.outputs["it"]["l"],
        json!([{ "a": json::unknown(), "b": 1 }])
    );
    let [gap] = &expansion.gaps[..] else {
        panic!("{expansion:?}")
    };
    assert_eq!(
        (&*gap.pointer, gap.invalid),
        ("/outputs/it/value/copy/0/input/a", true)
    );
    assert!(gap.message.contains("evaluated again"), "{gap:?}");
}
