//! Compares a written resource with the pulled file that described it until now.
//!
//! The pulled file is in Azure's words: it has Azure's spelling, its defaults and every inline child.

use serde_json::Value;

use super::spelling::Place;
use super::{Property, Reading, in_meaning};
use crate::catalog;
use crate::id::ResourceId;
use crate::json::path;

/// The differences that mean something. A value that the template leaves out is one, unless it is
/// known to make no difference.
pub fn on_takeover(id: &ResourceId, pulled: &Value, written: &Value) -> Vec<Property> {
    let resource_type = id.resource_type();
    let is_child_list = |path: &str| {
        catalog::inline_lists(&resource_type)
            .any(|list| path::members(path).eq(["properties", list.property]))
    };
    let goes_without_saying = |path: &str, value: &Value| {
        Place::at(path).is_named_by_azure()
            && (is_blank(value) || catalog::is_default(id, path, value))
    };
    let found = in_meaning(written, pulled, Reading::Direct).into_iter();
    let mut found = Vec::from_iter(found.map(|property| Property {
        before: property.after,
        after: property.before,
        ..property
    }));
    found.retain(
        |Property {
             path,
             before,
             after,
         }| match (before, after) {
            // What becomes of the children of a list that is left out is a change of their own.
            (Some(_), None) if is_child_list(path) && !path.ends_with(']') => false,
            (Some(value), None | Some(Value::Null)) | (None | Some(Value::Null), Some(value)) => {
                path.ends_with(']') || !goes_without_saying(path, value)
            }
            _ => true,
        },
    );
    found
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
