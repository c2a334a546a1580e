//! Restates by key the differences that Azure's what-if gives by position.
//!
//! Nothing says in which version of a list a position counts, and an item put in front may show as a
//! change of every later one. So a position is not translated: the two lists are compared again.

use std::collections::BTreeSet;

use serde_json::Value;

use super::lists::Key;
use super::spelling::Place;
use super::{Mode, Property, Reading, nearest, walk};
use crate::json::path;

/// The versions of one resource that a what-if is about.
#[derive(Clone, Copy)]
pub struct Bodies<'v> {
    /// What the template declares, with its secrets masked.
    pub declared: &'v Value,
    pub before: &'v Value,
    pub after: &'v Value,
}

/// The differences that Azure `reported`, with those in a list of known keys replaced by a comparison of that list.
///
/// `without_effect` are the paths at which Azure says that a difference changes nothing.
pub fn by_key(reported: Vec<Property>, without_effect: &[&str], bodies: Bodies) -> Vec<Property> {
    let matters = |property: &Property| {
        let is_alike = |idle: &&str| path::members(idle).eq(path::members(&property.path));
        let is_whole_item = property.path.ends_with(']');
        is_whole_item || !without_effect.iter().any(is_alike)
    };
    let (mut found, mut compared) = (Vec::new(), BTreeSet::new());
    for property in reported {
        let Some((list, before, after)) = keyed_list(&property.path, bodies) else {
            found.push(property);
            continue;
        };
        if compared.insert(list.to_owned()) {
            let outcome = walk::compare(Mode::Same(Reading::Direct), list, before, Some(after));
            found.extend(outcome.differences.into_iter().filter(matters));
        }
    }
    found
}

/// The path of the outermost list on `path` and its two versions, if the template gives each item a key.
fn keyed_list<'p, 'v>(
    path: &'p str,
    bodies: Bodies<'v>,
) -> Option<(&'p str, &'v Value, &'v Value)> {
    let (list, _) = path.split_once('[')?;
    let [declared, before, after] = [bodies.declared, bodies.before, bodies.after]
        .map(|body| nearest(body, list).filter(|found| found.is_array()));
    let (declared, place) = (declared?, Place::at(list));
    let is_keyed = keys(place, declared.as_array()?).all(|key| matches!(key, Key::Known(_)));
    (is_keyed && !hides_a_key(place, declared)).then_some((list, before?, after?))
}

fn keys(place: Place<'_>, items: &[Value]) -> impl Iterator<Item = Key> {
    let rule = place.list_rule(items.iter());
    items.iter().map(move |item| Key::of(&rule, item))
}

/// Whether an item at any depth has a key that is secret or unknown. Azure's bodies may spell it out.
fn hides_a_key(place: Place<'_>, value: &Value) -> bool {
    match value {
        Value::Array(items) => {
            let mut keyed = items.iter().zip(keys(place, items));
            keyed.any(|(item, key)| key == Key::Hidden || hides_a_key(place, item))
        }
        Value::Object(members) => members
            .iter()
            .any(|(name, member)| hides_a_key(place.member(name), member)),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => false,
    }
}
