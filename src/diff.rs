//! Differences between two resource bodies, property by property.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::json;

/// One property that differs. A side that lacks it is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Property {
    /// Such as `properties.subnets[0].name`.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Every leaf that differs, sorted by key. Equal unknown or masked values are not listed,
/// so ask [`json::is_known`] before calling an empty result unchanged.
pub fn properties(before: &Value, after: &Value) -> Vec<Property> {
    let mut found = Vec::new();
    compare("", Some(before), Some(after), &mut found);
    found
}

/// The path of a member of the object at `path`.
pub fn member_path(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}

fn compare(path: &str, before: Option<&Value>, after: Option<&Value>, found: &mut Vec<Property>) {
    if before == after {
        return;
    }
    let opaque = before.into_iter().chain(after).any(json::is_unknown);
    match (before, after) {
        (Some(Value::Object(old)), Some(Value::Object(new))) if !opaque => {
            let mut keys: Vec<_> = old.keys().chain(new.keys()).collect();
            keys.sort();
            keys.dedup();
            for key in keys {
                compare(&member_path(path, key), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => match (by_name(old), by_name(new)) {
            // One rule added at the top of a list is one difference, not one for each rule below.
            (Some(old_named), Some(new_named)) if !same_names(&old_named, &new_named) => {
                for (index, (name, item)) in new_named.iter().enumerate() {
                    compare(
                        &format!("{path}[{index}]"),
                        old_named.get(name),
                        Some(item),
                        found,
                    );
                }
                for (index, (name, item)) in old_named.iter().enumerate() {
                    if !new_named.contains_key(name) {
                        compare(&format!("{path}[{index}]"), Some(item), None, found);
                    }
                }
            }
            _ => {
                for index in 0..old.len().max(new.len()) {
                    compare(
                        &format!("{path}[{index}]"),
                        old.get(index),
                        new.get(index),
                        found,
                    );
                }
            }
        },
        _ => found.push(Property {
            path: path.to_owned(),
            before: before.cloned(),
            after: after.cloned(),
        }),
    }
}

/// The items by their `name`, if each has one of its own.
fn by_name(items: &[Value]) -> Option<Map<String, Value>> {
    let named = items
        .iter()
        .map(|item| Some((item.get("name")?.as_str()?.to_owned(), item.clone())));
    named
        .collect::<Option<Map<_, _>>>()
        .filter(|named| named.len() == items.len())
}

fn same_names(a: &Map<String, Value>, b: &Map<String, Value>) -> bool {
    a.len() == b.len() && a.keys().all(|name| b.contains_key(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: Value, after: Value) -> Vec<String> {
        properties(&before, &after)
            .into_iter()
            .map(|property| property.path)
            .collect()
    }

    #[test]
    fn only_leaves_that_differ_are_listed() {
        let before = json!({"tags": {"b": "1", "c": ""}, "zones": ["1"], "kind": "x"});
        let after = json!({"kind": "x", "tags": {"a": null, "b": "2"}, "zones": ["1", "2"]});
        assert_eq!(
            paths(before, after),
            ["tags.a", "tags.b", "tags.c", "zones[1]"]
        );
    }

    #[test]
    fn an_item_put_before_named_items_is_one_difference() {
        let rules = |names: &[&str]| json!({"rules": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()});
        assert_eq!(
            paths(rules(&["b", "c"]), rules(&["a", "b", "c"])),
            ["rules[0]"]
        );
        assert_eq!(
            paths(rules(&["a", "b"]), rules(&["b", "a"])),
            ["rules[0].name", "rules[1].name"]
        );
    }

    #[test]
    fn an_unknown_value_is_one_difference() {
        assert_eq!(
            paths(
                json!({"sku": {"name": "a"}}),
                json!({"sku": json::unknown()})
            ),
            ["sku"]
        );
    }
}
