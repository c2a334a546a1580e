//! What the resources of a push were before it, for those who explain the plan.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::catalog;
use crate::id::ResourceId;

/// Bodies by identity, without read-only fields.
#[derive(Default)]
pub struct Earlier {
    /// As the base or an attempt declares them.
    declared: BTreeMap<ResourceId, Value>,
    /// As Azure holds them, as far as it was asked.
    live: BTreeMap<ResourceId, Value>,
}

impl Earlier {
    /// Of two bodies for one resource, the first counts.
    pub(super) fn new<'a>(declared: impl Iterator<Item = (&'a ResourceId, &'a Value)>) -> Self {
        let mut earlier = Self::default();
        add(&mut earlier.declared, declared);
        earlier
    }

    pub fn add_live<'a>(&mut self, live: impl Iterator<Item = (&'a ResourceId, &'a Value)>) {
        add(&mut self.live, live);
    }

    /// What a file said of a resource.
    pub fn declared(&self, id: &ResourceId) -> Option<&Value> {
        find(&self.declared, id)
    }

    /// What Azure held. None if it was not asked, or does not have the resource.
    pub fn live(&self, id: &ResourceId) -> Option<&Value> {
        find(&self.live, id)
    }
}

fn add<'a>(
    bodies: &mut BTreeMap<ResourceId, Value>,
    more: impl Iterator<Item = (&'a ResourceId, &'a Value)>,
) {
    for (id, body) in more {
        let entry = bodies.entry(catalog::identity(id));
        entry.or_insert_with(|| super::before::comparable(id, body));
    }
}

/// An inline child is in its parent's body.
fn find<'b>(bodies: &'b BTreeMap<ResourceId, Value>, id: &ResourceId) -> Option<&'b Value> {
    bodies.get(&catalog::identity(id)).or_else(|| {
        let parent = id.parent()?;
        let mut children = catalog::inline_children(&parent, bodies.get(&parent)?).into_iter();
        children.find_map(|(child, body)| (child == *id).then_some(body))
    })
}
