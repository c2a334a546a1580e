//! Lays an outline, which is a body with a mask in each secret place, over a part of another body.

use serde_json::Value;

use crate::json::path::{self, Item};
use crate::json::{self, MASK};

/// Whether a template declares an item of this name in the resource.
pub type IsDeclared<'a> = &'a dyn Fn(&str) -> bool;

/// Masks the parts of `value`, which stands at `path` below `outline`, that are masked there.
pub fn mask_like(outline: &Value, path: &str, value: &mut Value, is_declared: IsDeclared<'_>) {
    let path = path.strip_prefix('.').unwrap_or(path);
    match outline {
        _ if outline == MASK => mask(value),
        Value::Object(members) => {
            for (key, member) in members {
                if let Some(rest) = after_key(path, key) {
                    mask_like(member, rest, value, is_declared);
                } else if let Some(part) = json::get_mut(value, &[key]).filter(|_| path.is_empty())
                {
                    mask_like(member, "", part, is_declared);
                }
            }
        }
        Value::Array(items) => {
            for item in items.iter().filter(|item| json::holds_secret(item)) {
                mask_like_item(item, path, value, is_declared);
            }
        }
        _ => {}
    }
}

/// The same for one item of a list, at which `path` starts.
///
/// Only the name of another declared item rules this one out. Azure's order need not be the
/// template's, and an item that only Azure has may be this one under a new name, or a copy of it.
fn mask_like_item(item: &Value, path: &str, value: &mut Value, is_declared: IsDeclared<'_>) {
    let may_be_it = |name: Option<&str>| {
        name.is_none_or(|name| {
            name_of(item).is_some_and(|own| own.eq_ignore_ascii_case(name)) || !is_declared(name)
        })
    };
    match path::split_item(path) {
        Some((selector, rest)) => {
            let name = match selector {
                Item::Key(key) => Some(key),
                Item::Position(_) => name_of(value).filter(|_| rest.is_empty()),
            };
            if may_be_it(name) {
                mask_like(item, rest, value, is_declared);
            }
        }
        None if path.is_empty() => {
            let parts = value.as_array_mut().into_iter().flatten();
            for part in parts.filter(|part| may_be_it(name_of(part))) {
                mask_like(item, "", part, is_declared);
            }
        }
        None => {}
    }
}

/// Masks a value, unless there is nothing to hide.
pub fn mask(value: &mut Value) {
    if !value.is_null() && value != "" && !json::is_unknown(value) {
        *value = MASK.into();
    }
}

pub fn name_of(item: &Value) -> Option<&str> {
    json::get_str(item, &["name"]).filter(|name| *name != MASK)
}

/// The rest of a path that starts with this key, which may itself hold dots.
fn after_key<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let (start, rest) = path.split_at_checked(key.len())?;
    let is_whole = rest.is_empty() || rest.starts_with(['.', '[']);
    (is_whole && !key.is_empty() && start.eq_ignore_ascii_case(key)).then_some(rest)
}
