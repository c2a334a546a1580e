//! Walks two bodies side by side, and collects the places where they differ.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::lists;
use super::spelling::{self, Content, Place};
use super::{Mode, Property};
use crate::json;

static EMPTY: Value = Value::Array(Vec::new());

#[derive(Default)]
pub struct Outcome {
    pub differences: Vec<Property>,
    /// The paths of the declared values that are secret or unknown, and so were not compared.
    pub unknown: Vec<String>,
}

/// Compares two values that stand at `path` in their bodies.
pub fn compare(mode: Mode, path: &str, before: &Value, after: Option<&Value>) -> Outcome {
    let mut walk = Walk::new(mode, path);
    walk.value(Place::at(path), Some(before), after);
    walk.outcome
}

/// Matches the items of two versions of the list at `place`, if they have keys.
pub fn match_items<'v>(
    mode: Mode,
    place: Place<'_>,
    old: &'v [Value],
    new: &'v [Value],
) -> Option<lists::Matched<'v>> {
    lists::by_key(mode, place, (old, new), &|before, after| {
        let mut walk = Walk::new(mode, "");
        walk.value(place, Some(before), Some(after));
        walk.outcome.differences.is_empty()
    })
}

struct Walk {
    mode: Mode,
    /// The path of the value that is being compared.
    path: String,
    outcome: Outcome,
}

/// What the first and the second body have in one place.
type Pair<'v> = (Option<&'v Value>, Option<&'v Value>);

impl Walk {
    fn new(mode: Mode, path: &str) -> Self {
        Self {
            mode,
            path: path.to_owned(),
            outcome: Outcome::default(),
        }
    }

    fn value(&mut self, place: Place<'_>, before: Option<&Value>, after: Option<&Value>) {
        let is_declared = self.mode == Mode::Declared;
        let after = after.filter(|after| !(is_declared && after.is_null()));
        if before == after || is_declared && before.is_none_or(Value::is_null) {
            return;
        }
        let is_opaque = before.into_iter().chain(after).any(json::is_unknown);
        match (before, after) {
            _ if is_opaque => self.leaf(place, before, after),
            (Some(Value::Object(old)), Some(Value::Object(new))) => self.members(place, old, new),
            (Some(Value::Object(old)), None) if is_declared => {
                self.members(place, old, &Map::new())
            }
            (Some(Value::Array(old)), Some(Value::Array(new))) => {
                match match_items(self.mode, place, old, new) {
                    Some(matched) => self.keyed_items(place, matched),
                    None if is_declared && old.len() != new.len() => {
                        self.leaf(place, before, after)
                    }
                    None => self.items_in_order(place, old, new),
                }
            }
            (Some(Value::Array(items)), None) | (None, Some(Value::Array(items)))
                if self.is_only_padding(place, items) => {}
            _ => self.leaf(place, before, after),
        }
    }

    fn members(&mut self, place: Place<'_>, old: &Map<String, Value>, new: &Map<String, Value>) {
        let length = self.path.len();
        for (key, (before, after)) in self.pair_members(place, old, new) {
            if length > 0 {
                self.path.push('.');
            }
            self.path.push_str(key);
            self.value(place.member(key), before, after);
            self.path.truncate(length);
        }
    }

    fn keyed_items(&mut self, place: Place<'_>, matched: lists::Matched<'_>) {
        if let Some((before, after)) = &matched.reordered {
            self.note(Some(before), Some(after));
        }
        for pair in matched.pairs {
            if pair.before.is_some() || matched.counts_additions {
                self.item(place, pair);
            }
        }
    }

    fn items_in_order(&mut self, place: Place<'_>, old: &[Value], new: &[Value]) {
        for position in 0..old.len().max(new.len()) {
            let pair = lists::Pair {
                before: old.get(position),
                after: new.get(position),
                key: None,
                position,
            };
            self.item(place, pair);
        }
    }

    fn item(&mut self, place: Place<'_>, pair: lists::Pair<'_>) {
        let length = self.path.len();
        json::path::push_item(&mut self.path, pair.key.as_deref(), pair.position);
        match (pair.before, pair.after) {
            // An item that is unknown as a whole may be a null, which Azure leaves out.
            (Some(before), after) if after.is_some() || json::is_unknown(before) => {
                self.value(place, Some(before), after)
            }
            // An added or missing item is one difference, however many values it has.
            (before, after) => self.note(before, after),
        }
        self.path.truncate(length);
    }

    /// Whether a list is as good as none, since it has only what Azure adds by itself.
    fn is_only_padding(&self, place: Place<'_>, items: &[Value]) -> bool {
        match_items(self.mode, place, items, &[]).is_some_and(|matched| matched.pairs.is_empty())
    }

    fn leaf(&mut self, place: Place<'_>, before: Option<&Value>, after: Option<&Value>) {
        if self.mode == Mode::Declared && !before.is_some_and(json::is_known) {
            self.outcome.unknown.push(self.path.clone());
        } else if !spelling::is_same(self.mode, place, before, after) {
            self.note(before, after);
        }
    }

    fn note(&mut self, before: Option<&Value>, after: Option<&Value>) {
        self.outcome.differences.push(Property {
            path: self.path.clone(),
            before: before.cloned(),
            after: after.cloned(),
        });
    }

    /// The members to compare, each with the key that its path shows.
    fn pair_members<'v>(
        &self,
        place: Place<'_>,
        old: &'v Map<String, Value>,
        new: &'v Map<String, Value>,
    ) -> Vec<(&'v str, Pair<'v>)> {
        let counterpart = |key: &str| {
            let in_any_case =
                || json::entry(new, key).filter(|_| self.ignores_case_of_names(place));
            new.get_key_value(key).or_else(in_any_case)
        };
        if self.mode == Mode::Declared {
            let pair = |(key, value): (&'v String, &'v Value)| {
                (
                    key.as_str(),
                    (Some(value), counterpart(key).map(|(_, live)| live)),
                )
            };
            let omitted = new.iter().filter(|(key, live)| {
                live.is_array()
                    && place.has_lists_empty_if_omitted()
                    && json::entry(old, key).is_none()
            });
            let as_empty = omitted.map(|(key, live)| (key.as_str(), (Some(&EMPTY), Some(live))));
            return old.iter().map(pair).chain(as_empty).collect();
        }
        let mut pairs: BTreeMap<&str, Pair> = new
            .iter()
            .map(|(key, value)| (key.as_str(), (None, Some(value))))
            .collect();
        for (key, value) in old {
            let key = counterpart(key).map_or(key, |(spelling, _)| spelling);
            pairs.entry(key).or_default().0 = Some(value);
        }
        pairs.into_iter().collect()
    }

    /// Whether the names of members match in any letter case.
    ///
    /// A pull records a key that a user respelled in their own data. For a template it is enough
    /// that Azure finds the value, and Azure looks up tags and parameters in any case.
    fn ignores_case_of_names(&self, place: Place<'_>) -> bool {
        match self.mode {
            Mode::Exact => false,
            Mode::Same(_) => place.content == Content::Azure,
            Mode::Declared => true,
        }
    }
}
