//! Tests of whole expansions, and what they share.

mod engine;
mod expressions;
mod limits;
mod loops;
mod parameters;
mod properties;
mod provenance;
mod resources;
mod secrets;

use serde_json::{Map, Value, json};

use super::*;

const SUBSCRIPTION: &str = "/subscriptions/11111111-2222-3333-4444-555555555555";
const GROUP: &str = "/subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/rg";

/// A parameter file's inner object, from plain values.
fn given(values: &Value) -> Map<String, Value> {
    let entry = |(name, value): (&String, &Value)| (name.clone(), json!({ "value": value }));
    values.as_object().unwrap().iter().map(entry).collect()
}

fn context(scope: &str) -> Context<'static> {
    Context::offline(scope.parse().unwrap())
}

fn try_expand(template: &Value, values: &Value) -> Result<Expansion, Vec<Refusal>> {
    expand(template, &given(values), &context(GROUP))
}

/// Expands at a scope, and expects no gap.
#[track_caller]
fn expand_at(scope: &str, template: &Value) -> Expansion {
    let expansion = expand(template, &Map::new(), &context(scope)).unwrap();
    assert_eq!(expansion.gaps, []);
    expansion
}

/// A resource of the type `A.B/c`, with further members.
fn resource(name: &str, more: Value) -> Value {
    let mut resource = json!({ "type": "A.B/c", "apiVersion": "1", "name": name });
    for (key, value) in more.as_object().unwrap() {
        resource[key] = value.clone();
    }
    resource
}

/// An inner-scoped nested deployment.
fn module(name: &str, template: Value, values: &Value) -> Value {
    let properties = json!({
        "expressionEvaluationOptions": { "scope": "inner" },
        "parameters": given(values),
        "template": template,
    });
    resource(
        name,
        json!({ "type": "Microsoft.Resources/deployments", "properties": properties }),
    )
}

/// A template whose one output is `value`. `parameters('s')` is secret and `variables('u')` unknown.
fn probe(value: impl Into<Value>) -> Value {
    json!({
        "parameters": { "s": { "type": "secureString", "defaultValue": SECRET } },
        "variables": { "u": "[utcNow()]" },
        "resources": [],
        "outputs": { "it": { "value": value.into() } },
    })
}

const SECRET: &str = "hunter2-Pa55";

/// Checks the value of each expression, written without its brackets.
#[track_caller]
fn check_values(table: &[(&str, Value)]) {
    for (expression, expected) in table {
        let expansion = try_expand(&probe(format!("[{expression}]")), &json!({})).unwrap();
        assert_eq!(
            (&expansion.outputs["it"], &*expansion.gaps),
            (expected, &[][..]),
            "{expression}"
        );
    }
}

/// The id of each resource, from the end of the resource group's id on; `?` if it is unknown.
fn ids(expansion: &Expansion) -> Vec<String> {
    let id = |resource: &Resource| resource.id.as_ref().map_or("?".to_owned(), short);
    expansion.resources.iter().map(id).collect()
}

fn short(id: &ResourceId) -> String {
    id.as_str().replace(&format!("{GROUP}/providers/"), "")
}
