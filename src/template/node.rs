//! A part of a template together with its position.

use std::rc::Rc;

use super::value::{Data, Val};
use crate::json;

#[derive(Clone)]
pub struct Node {
    pub value: Val,
    pub pointer: Pointer,
}

impl Node {
    pub fn root(value: Val) -> Self {
        Self {
            value,
            pointer: Pointer::default(),
        }
    }

    /// Another value at the same position: what this one evaluates to.
    pub fn with(&self, value: Val) -> Self {
        Self {
            value,
            pointer: self.pointer.clone(),
        }
    }

    /// A member by its name in any letter case, which may be null.
    pub fn entry(&self, name: &str) -> Option<Self> {
        let (key, value) = self.value.entry(name)?;
        Some(self.child(Step::Member(key), value))
    }

    /// A member by its name in any letter case, unless it is null.
    pub fn get(&self, name: &str) -> Option<Self> {
        self.entry(name).filter(|node| !node.value.is_null())
    }

    pub fn members(&self) -> impl Iterator<Item = (Rc<str>, Self)> {
        let member =
            |(key, value): (Rc<str>, Val)| (key.clone(), self.child(Step::Member(key), value));
        self.value.members().map(member)
    }

    /// The members of the member `name`.
    pub fn section(&self, name: &str) -> Vec<(Rc<str>, Self)> {
        self.get(name)
            .map_or_else(Vec::new, |section| section.members().collect())
    }

    pub fn items(&self) -> impl Iterator<Item = Self> {
        let item = |(index, value)| self.child(Step::Item(index), value);
        self.value.items().enumerate().map(item)
    }

    /// The member `name` if it is a string, as written.
    pub fn text(&self, name: &str) -> Option<Rc<str>> {
        match self.value.get(name)?.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.value.get(name).and_then(|flag| flag.as_bool()) == Some(true)
    }

    fn child(&self, step: Step, value: Val) -> Self {
        // The names within a secret object are secret too, so a pointer stops at the object.
        let pointer = if self.value.secret {
            self.pointer.clone()
        } else {
            Pointer(Some(Rc::new((self.pointer.clone(), step))))
        };
        Self { value, pointer }
    }
}

/// A JSON pointer that is cheap to extend, and spelled out only when it is reported.
#[derive(Clone, Default)]
pub struct Pointer(Option<Rc<(Pointer, Step)>>);

enum Step {
    Member(Rc<str>),
    Item(usize),
}

impl Pointer {
    pub fn spell(&self) -> String {
        let links = std::iter::successors(self.0.as_deref(), |(parent, _)| parent.0.as_deref());
        let steps: Vec<_> = links
            .map(|(_, step)| match step {
                Step::Member(name) => json::pointer("", name),
                Step::Item(index) => json::pointer("", index),
            })
            .collect();
        steps.into_iter().rev().collect()
    }
}
