//! The values of a body that is created or deleted.

use serde_json::Value;

use super::Property;
use crate::json;

/// What only repeats the id, or says how the resource is deployed.
const NO_VALUES: [&str; 9] = [
    "apiVersion",
    "comments",
    "condition",
    "copy",
    "dependsOn",
    "id",
    "name",
    "scope",
    "type",
];

/// Each value of a body as a difference from nothing. An object in a list is one value.
pub fn created(body: &Value) -> Vec<Property> {
    let mut values = super::properties(&emptied(body).unwrap_or_default(), body);
    values.retain(|value| {
        let is_at = |member: &&str| member.eq_ignore_ascii_case(&value.path);
        !value.path.is_empty()
            && !NO_VALUES.iter().any(is_at)
            && value.after.as_ref().is_some_and(|after| !after.is_null())
    });
    values
}

/// The same as a difference to nothing.
pub fn deleted(body: &Value) -> Vec<Property> {
    let reversed = |value: Property| Property {
        before: value.after,
        after: None,
        ..value
    };
    created(body).into_iter().map(reversed).collect()
}

/// The objects and the lists of objects in a value, without what they hold. None for a plain value.
fn emptied(value: &Value) -> Option<Value> {
    match value {
        _ if json::is_unknown(value) => None,
        Value::Object(members) if !members.is_empty() => Some(Value::from_iter(
            (members.iter()).filter_map(|(key, member)| Some((key, emptied(member)?))),
        )),
        Value::Array(items) if items.iter().any(Value::is_object) => Some(Value::Array(Vec::new())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_empty_body_has_no_values() {
        assert_eq!(created(&json!({})), []);
    }

    #[test]
    fn a_body_is_listed_by_its_leaves_and_the_items_of_its_lists() {
        let rule = json!({ "name": "ssh", "properties": { "priority": 100 } });
        let body = json!({
            "type": "A.B/c", "name": "n", "dependsOn": ["x"], "zones": ["1", "2"], "tags": {},
            "properties": { "name": "kept", "gone": null, "id": json::unknown(), "securityRules": [rule] },
        });
        let values = deleted(&body).into_iter();
        let values = values.map(|value| (value.path, json!([value.before, value.after])));
        assert_eq!(
            Value::from_iter(values),
            json!({
                "properties.id": [json::unknown(), null],
                "properties.name": ["kept", null],
                "properties.securityRules[ssh]": [rule, null],
                "tags": [{}, null],
                "zones": [["1", "2"], null],
            })
        );
    }
}
