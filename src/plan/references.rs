//! The ids that a resource body mentions.

use serde_json::Value;

use crate::catalog;
use crate::id::ResourceId;

/// The identity of every id in a body, as a value or, like a user-assigned identity, as a key.
pub fn ids_in(body: &Value) -> Vec<ResourceId> {
    let mut found = Vec::new();
    collect(body, &mut found);
    found
        .iter()
        .filter_map(|text| text.parse().ok())
        .map(|id| catalog::identity(&id))
        .collect()
}

fn collect<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) if text.starts_with('/') => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(members) => {
            found.extend(
                members
                    .keys()
                    .map(String::as_str)
                    .filter(|key| key.starts_with('/')),
            );
            members.values().for_each(|member| collect(member, found));
        }
        _ => {}
    }
}
