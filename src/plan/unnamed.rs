//! Which ids some resources may have whose names only Azure knows.

use std::collections::BTreeSet;

use super::Change;
use crate::id::{ResourceId, Scope};
use crate::model::Loaded;
use crate::template::Resource;

#[derive(Default)]
pub struct Unnamed {
    /// Each type in lower case, with a scope if that is known.
    places: BTreeSet<(String, Option<Scope>)>,
    may_be_anything: bool,
}

impl Unnamed {
    /// Passes over the resources that have an id.
    pub fn of<'r>(resources: impl Iterator<Item = &'r Resource>) -> Self {
        let mut all = Self::default();
        for resource in resources.filter(|resource| resource.opaque || resource.id.is_none()) {
            match resource.resource_type.as_ref().filter(|_| !resource.opaque) {
                Some(kind) => drop(
                    all.places
                        .insert((kind.to_lowercase(), resource.scope.clone())),
                ),
                None => all.may_be_anything = true,
            }
        }
        all
    }

    /// Those of a unit that its changes do not take to be as before.
    pub fn in_doubt(loaded: &Loaded, changes: &[Change]) -> Self {
        Self::of(not_presumed_unchanged(loaded, changes))
    }

    /// Each known type in lower case, with a scope if that is known too.
    pub fn places(&self) -> impl Iterator<Item = &(String, Option<Scope>)> {
        self.places.iter()
    }

    pub fn may_be(&self, id: &ResourceId) -> bool {
        self.may_be_at(&id.resource_type(), Some(id.scope()))
    }

    pub fn may_be_at(&self, resource_type: &str, scope: Option<Scope>) -> bool {
        let has = |scope| self.places.contains(&(resource_type.to_lowercase(), scope));
        self.may_be_anything || has(scope) || has(None)
    }
}

/// The resources of a unit, less those that its changes presume to stay as they are.
pub fn not_presumed_unchanged<'l>(
    loaded: &'l Loaded,
    changes: &[Change],
) -> impl Iterator<Item = &'l Resource> + use<'l> {
    let presumed = BTreeSet::from_iter(changes.iter().filter_map(Change::presumed_unchanged));
    (loaded.numbered_resources())
        .filter(move |(position, _)| !presumed.contains(position))
        .map(|(_, resource)| resource)
}
