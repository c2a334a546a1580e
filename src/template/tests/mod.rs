//! Tests of whole expansions, and what they share.

mod engine;

use serde_json::{Map, Value, json};

use super::*;

const SUBSCRIPTION: &str = "/subscriptions/11111111-2222-3333-4444-555555555555";
const GROUP: &str = "/subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/rg";

/// A parameter file's inner object, from plain values.
fn given(values: &Value) -> Map<String, Value> {
    let entry = |(name, value): (&String, &Value)| (name.clone(), json!({ "value": value }));
    values.as_object().unwrap().iter().map(entry).collect()
}
