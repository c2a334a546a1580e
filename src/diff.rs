//! Differences between two resource bodies, property by property.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{catalog, json};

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

/// The known values that a template declares and a live resource does not have.
///
/// What Azure adds does not count: a default, a read-only field, or a named item of a list.
pub fn unmet(resource_type: &str, declared: &Value, live: &Value) -> Vec<Property> {
    let mut found = Vec::new();
    // The other members of a declaration, such as `scope` and `copy`, only steer the deployment.
    for member in [
        "extendedLocation",
        "identity",
        "kind",
        "location",
        "plan",
        "properties",
        "sku",
        "tags",
        "zones",
    ] {
        if let Some(value) = json::get(declared, &[member]) {
            look_for(member, value, json::get(live, &[member]), &mut found);
        }
    }
    found.retain(|property| !catalog::is_read_only(resource_type, &property.path));
    found
}

/// Whether Azure's spelling of a value is just another one: `West Europe`, `Enabled`, `"80"`.
pub fn means_the_same(path: &str, one: &Value, other: &Value) -> bool {
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let (a, b) = (text(one), text(other));
    let plain = |text: &str| text.to_lowercase().replace(' ', "");
    let identity = |text: &str| text.parse().ok().map(|id| catalog::identity(&id));
    a == b
        || path.to_lowercase().ends_with("location") && plain(&a) == plain(&b)
        || identity(&a).is_some_and(|id| Some(id) == identity(&b))
        || one
            .as_f64()
            .is_some_and(|number| one.is_f64() != other.is_f64() && Some(number) == other.as_f64())
}

/// The value at a path such as `properties.subnets[0].name`, or the text or unknown value that stands in its way.
pub fn nearest<'v>(body: &'v Value, path: &str) -> Option<&'v Value> {
    let path = path.trim_start_matches('.');
    match body {
        _ if path.is_empty() || json::is_unknown(body) => Some(body),
        Value::Array(items) => {
            let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
            nearest(items.get(index.parse::<usize>().ok()?)?, rest)
        }
        // A key may itself hold dots.
        Value::Object(members) => members.iter().find_map(|(key, value)| {
            let (start, rest) = path.split_at_checked(key.len())?;
            (start.eq_ignore_ascii_case(key) && (rest.is_empty() || rest.starts_with(['.', '['])))
                .then(|| nearest(value, rest))?
        }),
        _ => Some(body),
    }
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

fn look_for(path: &str, declared: &Value, live: Option<&Value>, found: &mut Vec<Property>) {
    let live = live.filter(|live| !live.is_null());
    match (declared, live) {
        _ if declared.is_null() || json::is_unknown(declared) || declared == json::MASK => {}
        (Value::Object(members), None | Some(Value::Object(_))) => {
            for (key, value) in members {
                let counterpart =
                    live.and_then(|live| live.get(key).or_else(|| json::get(live, &[key])));
                look_for(&member_path(path, key), value, counterpart, found);
            }
        }
        (Value::Array(items), Some(Value::Array(others)))
            if by_name(items).is_some_and(|named| !named.is_empty()) =>
        {
            for (index, item) in items.iter().enumerate() {
                let name = |item: &Value| json::get_str(item, &["name"]).map(str::to_lowercase);
                let path = format!("{path}[{index}]");
                match others.iter().find(|other| name(other) == name(item)) {
                    Some(other) => look_for(&path, item, Some(other), found),
                    None => found.push(Property {
                        path,
                        before: Some(item.clone()),
                        after: None,
                    }),
                }
            }
        }
        (Value::Array(items), Some(Value::Array(others))) if items.len() == others.len() => {
            for (index, (item, other)) in items.iter().zip(others).enumerate() {
                look_for(&format!("{path}[{index}]"), item, Some(other), found);
            }
        }
        // Named items in an empty list may be children that are declared on their own.
        (Value::Array(items), Some(Value::Array(others)))
            if items.is_empty() && by_name(others).is_some() => {}
        (Value::Array(items), None) if items.is_empty() => {}
        (Value::String(text), None) if text.is_empty() => {}
        (_, Some(live)) if means_the_same(path, declared, live) => {}
        // Azure has its own letter case for the values of its enumerations, and keeps that of a tag.
        (Value::String(a), Some(Value::String(b)))
            if a.eq_ignore_ascii_case(b) && !path.split('.').any(catalog::holds_user_data) => {}
        _ if !json::is_known(declared) => {}
        _ => found.push(Property {
            path: path.to_owned(),
            before: Some(declared.clone()),
            after: live.cloned(),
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
    fn what_azure_adds_or_respells_is_not_unmet() {
        let declared = json!({"location": "West Europe", "tags": {"env": "Prod", "gone": "x"}, "properties": {
            "etag": "old", "access": "allow", "port": "80", "key": json::MASK, "peer": json::unknown(), "none": [],
            "rules": [{"name": "a", "priority": 100}, {"name": "b"}]}});
        let live = json!({"location": "westeurope", "tags": {"env": "prod", "added": "x"}, "properties": {
            "etag": "new", "access": "Allow", "port": 80, "key": "k", "default": true,
            "rules": [{"name": "other"}, {"name": "A", "priority": 200}]}});
        let paths: Vec<_> = unmet("A.B/c", &declared, &live)
            .into_iter()
            .map(|property| property.path)
            .collect();
        assert_eq!(
            paths,
            [
                "properties.rules[0].priority",
                "properties.rules[1]",
                "tags.env",
                "tags.gone"
            ]
        );
    }

    #[test]
    fn a_path_leads_through_dotted_keys_and_stops_at_a_mask() {
        let body = json!({"tags": {"a.b": "x"}, "properties": {"list": [{"all": json::MASK}]}});
        assert_eq!(nearest(&body, "tags.a.b"), Some(&json!("x")));
        assert_eq!(
            nearest(&body, "Properties.list[0].all.inner"),
            Some(&json!(json::MASK))
        );
        assert_eq!(nearest(&body, "properties.list[1]"), None);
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
