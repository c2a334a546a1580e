//! Finds, for each item of a list, its counterpart in another version of the list.

use std::collections::HashMap;

use serde_json::Value;

use super::Mode;
use super::spelling::{self, Place};
use crate::catalog::{ListRule, Order, Padding};
use crate::json;

/// What names an item.
#[derive(Clone, PartialEq, Eq)]
pub enum Key {
    Known(String),
    /// It is a secret, or only Azure knows it.
    Hidden,
    Absent,
}

impl Key {
    pub fn of(rule: &ListRule, item: &Value) -> Self {
        if json::is_unknown(item) {
            return Self::Hidden;
        }
        let part = |member: &str| match json::get(item, &[member])? {
            value if !json::is_known(value) => Some(Self::Hidden),
            Value::String(text) if !text.is_empty() => Some(Self::Known(text.clone())),
            _ => None,
        };
        let own = rule.keys.iter().find_map(|member| part(member));
        match (own, rule.qualifier.and_then(part)) {
            (None, _) => Self::Absent,
            (Some(own), None) => own,
            (Some(Self::Known(own)), Some(Self::Known(more))) => {
                Self::Known(format!("{own}/{more}"))
            }
            (Some(_), Some(_)) => Self::Hidden,
        }
    }

    /// The form in which keys are matched. A key in another letter case is a change of the item, not another item.
    pub fn folded(&self) -> Option<String> {
        match self {
            Self::Known(text) => Some(text.to_lowercase()),
            Self::Hidden | Self::Absent => None,
        }
    }
}

/// An item and its counterpart. One of them may be missing.
pub struct Pair<'v> {
    pub before: Option<&'v Value>,
    pub after: Option<&'v Value>,
    /// Its key, if that is known and no other item of the list has it.
    pub key: Option<String>,
    pub position: usize,
}

/// Two versions of a list, matched by key.
pub struct Matched<'v> {
    /// The items of the first version in their order, then those that only the second has. None is padding alone.
    pub pairs: Vec<Pair<'v>>,
    /// The keys of the items that both have, in the old and the new order, if that is a difference.
    pub reordered: Option<(Value, Value)>,
    /// Whether an item that only the second version has is a difference.
    pub counts_additions: bool,
}

/// Matches two versions of the list at `place`. `None` means that their items have no keys to go by.
///
/// `are_alike` tells whether two items have no difference. It decides between items that keys cannot tell apart.
pub fn by_key<'v>(
    mode: Mode,
    place: Place<'_>,
    (old, new): (&'v [Value], &'v [Value]),
    are_alike: &dyn Fn(&Value, &Value) -> bool,
) -> Option<Matched<'v>> {
    let rule = place.list_rule(old.iter().chain(new));
    let mut matching = Matching {
        mode,
        rule,
        old: Side::of(&rule, old),
        new: Side::of(&rule, new),
    };
    // A set that has grown or shrunk is shown whole.
    let is_set = mode == Mode::Declared && place.is_unordered() && old.len() == new.len();
    (is_set || matching.has_keys()).then(|| {
        matching.match_namesakes(are_alike);
        matching.match_nameless(are_alike);
        matching.finish()
    })
}

/// One version of a list.
struct Side<'v> {
    items: &'v [Value],
    keys: Vec<Key>,
    /// The [`spelling::gist`] of each item.
    gists: Vec<Option<(&'static str, String)>>,
    /// The positions of the items by their folded key.
    positions: HashMap<String, Vec<usize>>,
    /// For each item, the position of its counterpart.
    partners: Vec<Option<usize>>,
}

impl<'v> Side<'v> {
    fn of(rule: &ListRule, items: &'v [Value]) -> Self {
        let keys = Vec::from_iter(items.iter().map(|item| Key::of(rule, item)));
        let mut positions = HashMap::<_, Vec<_>>::new();
        for (position, key) in keys.iter().enumerate() {
            if let Some(key) = key.folded() {
                positions.entry(key).or_default().push(position);
            }
        }
        Self {
            items,
            keys,
            gists: items.iter().map(spelling::gist).collect(),
            positions,
            partners: vec![None; items.len()],
        }
    }

    fn unmatched(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|&at| self.partners[at].is_none())
    }

    fn is_named(&self, at: usize) -> bool {
        matches!(self.keys[at], Key::Known(_))
    }

    fn unique_key(&self, at: usize) -> Option<String> {
        match &self.keys[at] {
            Key::Known(key) if self.positions[&key.to_lowercase()].len() == 1 => Some(key.clone()),
            Key::Known(_) | Key::Hidden | Key::Absent => None,
        }
    }
}

struct Matching<'v> {
    mode: Mode,
    rule: ListRule,
    old: Side<'v>,
    new: Side<'v>,
}

impl<'v> Matching<'v> {
    /// Items without a key can be matched only where their order means nothing.
    fn has_keys(&self) -> bool {
        let mut keys = self.old.keys.iter().chain(&self.new.keys);
        keys.clone().any(|key| matches!(key, Key::Known(_)))
            && (self.rule.order == Order::Irrelevant || keys.all(|key| *key != Key::Absent))
    }

    fn match_namesakes(&mut self, are_alike: &dyn Fn(&Value, &Value) -> bool) {
        for (key, olds) in self.old.positions.clone() {
            let mut news = self.new.positions.get(&key).cloned().unwrap_or_default();
            let olds = match (olds.len(), news.len()) {
                (1, 1) => olds,
                _ => self.match_alike(olds, &mut news, are_alike),
            };
            self.match_in_order(&olds, &news);
        }
    }

    /// An item without a known key may be any other that is left over, since Azure works out or makes up its key.
    fn match_nameless(&mut self, are_alike: &dyn Fn(&Value, &Value) -> bool) {
        let olds = Vec::from_iter(self.old.unmatched().filter(|&at| !self.old.is_named(at)));
        let may_be_one = |&at: &usize| {
            !self.new.is_named(at)
                || self.mode != Mode::Exact && !self.is_padding(&self.new.items[at])
        };
        let mut news = Vec::from_iter(self.new.unmatched().filter(may_be_one));
        let olds = self.match_alike(olds, &mut news, are_alike);
        // Otherwise which became which is a guess.
        if olds.len() == news.len() {
            self.match_in_order(&olds, &news);
        }
    }

    /// Matches the items that have no difference, takes them out of `news`, and returns the rest of `olds`.
    fn match_alike(
        &mut self,
        mut olds: Vec<usize>,
        news: &mut Vec<usize>,
        are_alike: &dyn Fn(&Value, &Value) -> bool,
    ) -> Vec<usize> {
        // An unknown value is like any other, so an item that has one takes what the others leave.
        olds.sort_by_cached_key(|&old| !json::is_known(&self.old.items[old]));
        olds.retain(|&old| {
            let is_alike = |&new: &usize| {
                let differs = match (&self.old.gists[old], &self.new.gists[new]) {
                    (Some((key, one)), Some((other_key, other))) => {
                        one != other && key == other_key
                    }
                    _ => false,
                };
                !differs && are_alike(&self.old.items[old], &self.new.items[new])
            };
            let Some(found) = news.iter().position(is_alike) else {
                return true;
            };
            self.match_in_order(&[old], &[news.remove(found)]);
            false
        });
        olds.sort_unstable();
        olds
    }

    fn match_in_order(&mut self, olds: &[usize], news: &[usize]) {
        for (&old, &new) in olds.iter().zip(news) {
            self.old.partners[old] = Some(new);
            self.new.partners[new] = Some(old);
        }
    }

    /// Whether an item is no difference when the other version lacks it.
    fn is_padding(&self, item: &Value) -> bool {
        self.rule.padding.is_some_and(|padding| {
            let applies = match padding {
                Padding::DisabledCategories => self.mode != Mode::Exact,
                // It tells of a default action that a whole body may state nowhere else.
                Padding::CatchAllRule => self.mode == Mode::Declared,
            };
            applies && padding.includes(item)
        })
    }

    fn reordered(&self) -> Option<(Value, Value)> {
        let counts = match self.rule.order {
            Order::Irrelevant => false,
            Order::Uncertain => self.mode != Mode::Declared,
            Order::Significant => true,
        };
        if !counts || self.old.partners.iter().flatten().is_sorted() {
            return None;
        }
        let name = |&at: &usize| self.old.unique_key(at).map_or(at.into(), Value::from);
        let mut shared = Vec::from_iter(self.new.partners.iter().flatten().copied());
        let after = shared.iter().map(name).collect();
        shared.sort_unstable();
        Some((shared.iter().map(name).collect(), after))
    }

    fn finish(&self) -> Matched<'v> {
        let (old, new) = (&self.old, &self.new);
        let kept = (0..old.items.len()).map(|at| Pair {
            before: Some(&old.items[at]),
            after: old.partners[at].map(|partner| &new.items[partner]),
            key: old.unique_key(at),
            position: at,
        });
        // An item that was not recognised may be the one whose key is a secret.
        let may_be_secret =
            self.mode != Mode::Exact && old.unmatched().any(|at| old.keys[at] == Key::Hidden);
        let added = new.unmatched().map(|at| Pair {
            before: None,
            after: Some(&new.items[at]),
            key: new.unique_key(at).filter(|_| !may_be_secret),
            position: at,
        });
        let is_padding = |pair: &Pair| match (pair.before, pair.after) {
            (Some(alone), None) | (None, Some(alone)) => self.is_padding(alone),
            _ => false,
        };
        Matched {
            pairs: kept.chain(added).filter(|pair| !is_padding(pair)).collect(),
            reordered: self.reordered(),
            counts_additions: self.mode != Mode::Declared || self.rule.is_complete,
        }
    }
}
