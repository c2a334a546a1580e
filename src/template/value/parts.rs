//! The contents of an array or object, with what would be slow to work out again.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::{Member, Trace, Val};
use crate::template::limits::{Limit, MAX_NESTING, MAX_WEIGHT, STEP_BYTES};

/// An object with more members than this is searched by index.
const MAX_SCANNED: usize = 16;

pub struct Parts<T> {
    pub list: Vec<T>,
    pub weight: usize,
    pub breadth: usize,
    pub nesting: usize,
    pub unknown: bool,
    pub secret: bool,
    pub trace: OnceCell<Trace>,
    index: OnceCell<Box<Index>>,
}

/// The position of the last member with each name.
struct Index {
    exact: HashMap<Rc<str>, usize>,
    folded: HashMap<String, usize>,
}

impl<T> Parts<T> {
    /// `split` gives the name and the value of a part.
    pub fn new(list: Vec<T>, split: fn(&T) -> (&str, &Val)) -> Result<Rc<Self>, Limit> {
        let mut parts = Self {
            list,
            weight: 1,
            breadth: 1,
            nesting: 1,
            unknown: false,
            secret: false,
            trace: OnceCell::new(),
            index: OnceCell::new(),
        };
        for (key, value) in parts.list.iter().map(split) {
            parts.weight += key.len() / STEP_BYTES + value.weight();
            parts.breadth += key.len() / STEP_BYTES + 1;
            parts.nesting = parts.nesting.max(value.nesting() + 1);
            parts.unknown |= value.has_unknown();
            parts.secret |= value.has_secret();
            if parts.weight > MAX_WEIGHT {
                return Err(Limit::Size);
            }
        }
        if parts.nesting > MAX_NESTING {
            return Err(Limit::Depth);
        }
        Ok(Rc::new(parts))
    }
}

impl Parts<Member> {
    /// A member by its exact name, or else by its name in any letter case.
    pub fn find(&self, name: &str) -> Option<&Member> {
        if self.list.len() <= MAX_SCANNED {
            let exact = self.list.iter().rfind(|(key, _)| **key == *name);
            return exact.or_else(|| self.list.iter().rfind(|(key, _)| fold(key).eq(fold(name))));
        }
        let index = self.index.get_or_init(|| {
            let keys = || self.list.iter().map(|(key, _)| key);
            Box::new(Index {
                exact: keys().cloned().zip(0..).collect(),
                folded: keys().map(|key| fold(key).collect()).zip(0..).collect(),
            })
        });
        let folded = || index.folded.get(&fold(name).collect::<String>());
        self.list.get(*index.exact.get(name).or_else(folded)?)
    }
}

fn fold(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_lowercase)
}
