//! The one comparison of resource bodies, property by property.
//!
//! `walk` pairs the parts of two bodies, `lists` matches items by their keys, and `spelling` has the ways
//! in which Azure writes one value differently. [`json::path`] has the form of a path.
//! Each public function picks the [`Mode`] that answers its question.

mod lists;
mod spelling;
mod takeover;
#[cfg(test)]
mod tests;
pub mod values;
mod walk;
mod what_if;

use serde::Serialize;
use serde_json::Value;

use self::lists::Key;
use self::spelling::Place;
pub use self::spelling::may_be_rewritten;
pub use self::takeover::on_takeover;
pub use self::what_if::{Bodies, by_key};
use crate::json::path::{self, Item};
use crate::{catalog, json};

/// The question that a comparison answers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Are the two bodies exactly equal?
    Exact,
    /// Are they the same in Azure, however they are spelled?
    Same(Reading),
    /// Does the second body have every known value that the first declares?
    Declared,
}

/// How a live body was read from Azure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Direct,
    /// Through Resource Graph, which rewrites times.
    Graph,
}

/// One property that differs. A side that lacks it is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Property {
    /// Such as `properties.subnets[web].name`.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// Every leaf that differs, sorted by key. Equal unknown or masked values are not listed,
/// so ask [`json::is_known`] before calling an empty result unchanged.
///
/// A new order that may matter is one difference, of the list itself, whose sides are the keys in order.
pub fn properties(before: &Value, after: &Value) -> Vec<Property> {
    walk::compare(Mode::Exact, "", before, Some(after)).differences
}

/// Every leaf in which a whole body differs from the live one in more than its spelling.
pub fn in_meaning(body: &Value, live: &Value, reading: Reading) -> Vec<Property> {
    walk::compare(Mode::Same(reading), "", body, Some(live)).differences
}

/// The known values that a template declares and a live resource does not have.
///
/// What Azure adds does not count: a default, a read-only field, a disabled category. Nor does an
/// inline child, which another file may declare. One more rule or enabled category does.
pub fn unmet(resource_type: &str, declared: &Value, live: &Value) -> Vec<Property> {
    let mut found = against_template(resource_type, declared, live).differences;
    found.retain(|property| !catalog::is_withheld(resource_type, &property.path));
    found
}

/// The same, less the values that Azure takes and never gives back.
pub fn drifted(resource_type: &str, declared: &Value, live: &Value) -> Vec<Property> {
    let mut found = against_template(resource_type, declared, live).differences;
    found.retain(|property| !is_not_returned(resource_type, property));
    found
}

/// The paths of the declared values that [`drifted`] says nothing about.
pub struct Unchecked {
    /// They are secret, or only Azure knows them.
    pub unknown: Vec<String>,
    /// Azure does not give them back.
    pub write_only: Vec<String>,
}

pub fn unchecked(resource_type: &str, declared: &Value, live: &Value) -> Unchecked {
    let outcome = against_template(resource_type, declared, live);
    let differences = outcome.differences.into_iter();
    let not_returned = differences.filter(|property| is_not_returned(resource_type, property));
    Unchecked {
        unknown: outcome.unknown,
        write_only: not_returned.map(|property| property.path).collect(),
    }
}

/// The items of the live list at `path` that are not the counterpart of a declared one, each with its path.
pub fn added_items<'v>(
    path: &str,
    declared: &'v [Value],
    live: &'v [Value],
) -> Vec<(String, &'v Value)> {
    let matched = walk::match_items(Mode::Declared, Place::at(path), declared, live);
    let pairs = matched.into_iter().flat_map(|matched| matched.pairs);
    let added = pairs
        .filter(|pair| pair.before.is_none())
        .filter_map(|pair| {
            let mut path = path.to_owned();
            path::push_item(&mut path, pair.key.as_deref(), pair.position);
            Some((path, pair.after?))
        });
    added.collect()
}

fn against_template(resource_type: &str, declared: &Value, live: &Value) -> walk::Outcome {
    let mut all = walk::Outcome::default();
    let mut compare = |path: &str, declared: &Value, live| {
        let outcome = walk::compare(Mode::Declared, path, declared, live);
        all.differences.extend(outcome.differences);
        all.unknown.extend(outcome.unknown);
    };
    for member in catalog::WRITABLE_MEMBERS {
        if let Some(value) = json::get(declared, &[member]) {
            compare(member, value, json::get(live, &[member]));
        }
    }
    for list in catalog::lists_empty_if_omitted(resource_type) {
        let path = member_path("properties", list);
        if nearest(declared, &path).is_none_or(Value::is_null) {
            let live = json::get(live, &["properties", list]);
            compare(&path, &Value::Array(Vec::new()), live);
        }
    }
    let is_child = |property: &Property| {
        let is_in = |list: &catalog::InlineList| {
            path::members(&property.path).eq(["properties", list.property])
        };
        property.before.is_none() && catalog::inline_lists(resource_type).any(is_in)
    };
    all.differences.retain(|property| {
        !catalog::is_read_only(resource_type, &property.path) && !is_child(property)
    });
    all.unknown
        .retain(|path| !catalog::is_read_only(resource_type, path));
    all
}

fn is_not_returned(resource_type: &str, property: &Property) -> bool {
    catalog::is_withheld(resource_type, &property.path)
        || property.after.is_none() && catalog::is_write_only(resource_type, &property.path)
}

/// Whether two values at `path` differ only in spelling: `West Europe`, `Enabled`, `"80"`.
pub fn means_the_same(path: &str, one: &Value, other: &Value) -> bool {
    let outcome = walk::compare(Mode::Same(Reading::Direct), path, one, Some(other));
    outcome.differences.is_empty()
}

/// The value at a path such as `properties.subnets[web].name`, or what stands in its way: a text, an
/// unknown value, or a list in which the item may be one whose key is secret or unknown.
pub fn nearest<'v>(body: &'v Value, path: &str) -> Option<&'v Value> {
    nearest_in(Place::at(""), body, path)
}

fn nearest_in<'v>(place: Place<'_>, value: &'v Value, path: &str) -> Option<&'v Value> {
    let path = path.trim_start_matches('.');
    match value {
        _ if path.is_empty() || json::is_unknown(value) => Some(value),
        Value::Array(items) => match path::split_item(path)? {
            (Item::Position(at), rest) => nearest_in(place, items.get(at)?, rest),
            (Item::Key(wanted), rest) => {
                let (rule, wanted) = (place.list_rule(items.iter()), Some(wanted.to_lowercase()));
                let keys = Vec::from_iter(items.iter().map(|item| Key::of(&rule, item)));
                match keys.iter().position(|key| key.folded() == wanted) {
                    Some(at) => nearest_in(place, &items[at], rest),
                    None => keys.contains(&Key::Hidden).then_some(value),
                }
            }
        },
        // A key may itself hold dots.
        Value::Object(members) => members.iter().find_map(|(key, member)| {
            let (start, rest) = path.split_at_checked(key.len())?;
            (start.eq_ignore_ascii_case(key) && (rest.is_empty() || rest.starts_with(['.', '['])))
                .then(|| nearest_in(place.member(key), member, rest))?
        }),
        _ => Some(value),
    }
}

/// Whether one of the differences is at `path`, within it or around it.
pub fn touches(differences: &[Property], path: &str) -> bool {
    let is_within = |inner: &str, outer: &str| {
        let rest = inner.strip_prefix(outer);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let path = path.to_lowercase();
    let mut paths = differences.iter().map(|found| found.path.to_lowercase());
    paths.any(|other| is_within(&path, &other) || is_within(&other, &path))
}

/// The path of a member of the object at `path`.
pub fn member_path(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
