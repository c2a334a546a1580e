//! What each deployment changes, judged offline: the base's bodies against the head's.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use super::desired::Desired;
use super::inline::ListGuard;
use super::triggers::Trigger;
use super::{Action, Cause, Change, Inputs, Target, Wanted};
use crate::id::ResourceId;
use crate::model::{Declaration, Loaded, Origin, Unit};
use crate::path::RepoPath;
use crate::template::{Presence, Resource};
use crate::{catalog, diff, json};

/// The units of the base that the push replaces or removes.
#[derive(Default)]
pub struct Before {
    /// Each pushed unit as the base has it; `None` if that cannot be evaluated.
    earlier: BTreeMap<Unit, Option<Rc<Loaded>>>,
    /// The pushed units that the revert of a pull changed, as it left them.
    reverted: BTreeMap<Unit, Rc<Loaded>>,
    /// By identity, without read-only fields.
    bodies: BTreeMap<ResourceId, Value>,
    /// The written file that declared each resource at the base.
    owners: BTreeMap<ResourceId, RepoPath>,
}

impl Before {
    pub fn new(inputs: &Inputs, pushed: &[Rc<Loaded>], removed: &[Unit]) -> Self {
        let base = inputs.base;
        let mut before = Self {
            reverted: as_reverts_left(inputs, pushed),
            ..Self::default()
        };
        // A removed template matters only to a unit that replaces it, or to the removal of its copy.
        if pushed.is_empty()
            && removed
                .iter()
                .all(|unit| base.origin(unit) != Origin::Pulled)
        {
            return before;
        }
        let moved: BTreeMap<_, _> = removed.iter().map(|unit| (unit.place(), unit)).collect();
        let earlier_self = |unit: &Unit| {
            let mut units = base.units_of(unit.path()).into_iter();
            let in_place =
                units.find(|old| old.path() == unit.path() && !base.is_unit_ignored(old));
            in_place.or_else(|| moved.get(&unit.place()).map(|&old| old.clone()))
        };
        let pairs: Vec<_> = pushed
            .iter()
            .filter_map(|loaded| Some((loaded, earlier_self(&loaded.unit)?)))
            .collect();
        base.prepare(pairs.iter().map(|(_, old)| old).chain(removed));
        for (now, old) in pairs {
            let earlier = base.load(&old).loaded();
            earlier.iter().for_each(|earlier| before.remember(earlier));
            before.earlier.insert(now.unit.clone(), earlier);
        }
        for loaded in removed.iter().filter_map(|unit| base.load(unit).loaded()) {
            before.remember(&loaded);
        }
        // A resource that a template takes over is known from the file that a pull wrote for it.
        for (id, _) in pushed.iter().flat_map(|loaded| loaded.identified()) {
            if !before.declares(id)
                && let Some(pulled) = base
                    .pulled_declarations(id)
                    .iter()
                    .find(|found| !found.inline)
            {
                before
                    .bodies
                    .insert(catalog::identity(id), comparable(id, &pulled.body));
            }
        }
        before
    }

    pub fn declares(&self, id: &ResourceId) -> bool {
        self.bodies.contains_key(&catalog::identity(id))
    }

    pub fn body(&self, id: &ResourceId) -> Option<&Value> {
        self.bodies.get(&catalog::identity(id))
    }

    pub fn bodies(&self) -> impl Iterator<Item = (&ResourceId, &Value)> {
        self.bodies.iter()
    }

    /// The written file that owned a resource at the base, if the push changes or removes that file.
    pub fn owner(&self, id: &ResourceId) -> Option<&RepoPath> {
        self.owners.get(&catalog::identity(id))
    }

    /// The earlier versions that a unit is compared with to find a person's edit: the base's, or what
    /// the revert of a pull left, and each attempt's.
    pub fn versions<'b>(
        &'b self,
        unit: &Unit,
        trigger: &'b Trigger,
    ) -> impl Iterator<Item = &'b Rc<Loaded>> + use<'b> {
        let earlier = || self.earlier.get(unit)?.as_ref();
        let start = self.reverted.get(unit).or_else(earlier);
        start.into_iter().chain(&trigger.attempted)
    }

    /// The inline items of a pulled file that no person has added or changed. They only describe Azure.
    pub fn unedited_items(&self, now: &Loaded, trigger: &Trigger) -> BTreeSet<ResourceId> {
        if now.origin != Origin::Pulled {
            return BTreeSet::new();
        }
        let earlier: Vec<_> = self
            .versions(&now.unit, trigger)
            .map(|version| version.declarations())
            .collect();
        let is_unedited = |item: &Declaration| {
            let has_it = |version: &Vec<Declaration>| {
                version
                    .iter()
                    .any(|old| old.id == item.id && old.body == item.body)
            };
            !trigger.is_edit || !earlier.is_empty() && earlier.iter().all(has_it)
        };
        let items = now.declarations().into_iter().filter(|found| found.inline);
        items.filter(is_unedited).map(|item| item.id).collect()
    }

    /// The pushed units as the base has them.
    pub fn units(&self) -> impl Iterator<Item = &Rc<Loaded>> {
        self.earlier.values().flatten()
    }

    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.earlier
            .values()
            .flatten()
            .flat_map(|loaded| loaded.expansion.secrets.clone())
    }

    /// One change for each resource that the unit declares or no longer declares.
    pub fn changes(
        &self,
        now: &Loaded,
        trigger: &Trigger,
        lists: &mut [ListGuard],
        desired: &Desired,
    ) -> Vec<Change> {
        let base_is_known = self.earlier.get(&now.unit).is_none_or(|earlier| {
            earlier
                .as_ref()
                .is_some_and(|loaded| loaded.expansion.is_complete())
        });
        let mut seen = BTreeSet::new();
        let distinct = now
            .resources()
            .filter(|resource| resource.id.as_ref().is_none_or(|id| seen.insert(id)));
        let mut changes: Vec<_> = distinct
            .map(|resource| self.change(resource, base_is_known))
            .collect();
        for guard in lists {
            let children = guard
                .predict(self.bodies.get(&guard.parent), desired)
                .into_iter();
            changes
                .extend(children.filter(|change| change.id().is_some_and(|id| !seen.contains(id))));
        }
        for earlier in self.versions(&now.unit, trigger) {
            let dropped = earlier.identified().filter(|(id, resource)| {
                resource.presence == Presence::Deployed && seen.insert(id)
            });
            changes.extend(dropped.filter_map(|(id, _)| dropped_change(id, now, earlier, desired)));
        }
        changes
    }

    fn remember(&mut self, loaded: &Loaded) {
        for (id, resource) in loaded.identified() {
            let key = catalog::identity(id);
            if loaded.origin == Origin::Pulled {
                self.bodies
                    .entry(key)
                    .or_insert_with(|| comparable(id, &resource.body));
            } else if !self.owners.contains_key(&key) {
                self.owners.insert(key.clone(), loaded.unit.path().clone());
                self.bodies.insert(key, comparable(id, &resource.body));
            }
        }
    }

    fn change(&self, resource: &Resource, base_is_known: bool) -> Change {
        let Some(id) = resource.id.as_ref().filter(|_| !resource.opaque) else {
            let target = match (&resource.id, &resource.resource_type) {
                (Some(id), _) => Target::Id(id.clone()),
                (None, Some(resource_type)) => Target::Described(resource_type.clone()),
                (None, None) => Target::Unknown,
            };
            let cause = if resource.opaque {
                Cause::UnknownContents
            } else {
                Cause::UnknownName
            };
            return Change::of(target, Action::Unknown).because(cause);
        };
        let after = comparable(id, &resource.body);
        match self.bodies.get(&catalog::identity(id)) {
            _ if resource.presence == Presence::Maybe => {
                Change::new(id, Action::Unknown).because(Cause::UnknownCondition)
            }
            None if base_is_known => Change::new(id, Action::Create),
            None => Change::new(id, Action::Unknown).because(Cause::UnknownBase),
            Some(before) => {
                let properties = diff::properties(before, &after);
                let action = match properties.is_empty() {
                    false => Action::Modify,
                    true if json::is_known(&after) => Action::Unchanged,
                    true => Action::Unknown,
                };
                Change {
                    properties,
                    ..Change::new(id, action)
                }
            }
        }
    }
}

fn as_reverts_left(inputs: &Inputs, pushed: &[Rc<Loaded>]) -> BTreeMap<Unit, Rc<Loaded>> {
    let Wanted::Changes {
        after_reverts: Some(model),
        ..
    } = inputs.wanted
    else {
        return BTreeMap::new();
    };
    let version = |now: &Rc<Loaded>| {
        let file = now.unit.path();
        let content = model.tree.content_id(file)?;
        let is_reverted =
            now.origin == Origin::Pulled && Some(content) != inputs.base.tree.content_id(file);
        let version = is_reverted.then(|| model.load(&now.unit).loaded())??;
        Some((now.unit.clone(), version))
    };
    pushed.iter().filter_map(version).collect()
}

/// What becomes of a resource that a unit no longer declares. None if another change shows that.
fn dropped_change(
    id: &ResourceId,
    now: &Loaded,
    earlier: &Loaded,
    desired: &Desired,
) -> Option<Change> {
    let is_in_own_list = || {
        catalog::inline_list_of(&id.resource_type()).is_some()
            && now
                .identified()
                .any(|(own, _)| Some(own) == id.parent().as_ref())
    };
    let is_pushed_elsewhere = || {
        let declarations = match id.is_type(catalog::SUBSCRIPTION_LINK) {
            true => desired.head.places_of(&id.name().into()),
            false => desired.head.declarations_nearby(id),
        };
        declarations.iter().any(|found| desired.is_pushed(found))
    };
    match &now.stack {
        _ if now.may_declare(id) => None,
        Some((_, options)) if earlier.stack.is_some() => {
            Some(Change::unmanaged(id, options.on_unmanage))
        }
        _ if is_in_own_list() || is_pushed_elsewhere() => None,
        _ => Some(Change::new(id, Action::Unchanged).because(Cause::NoLongerDeclared)),
    }
}

pub fn comparable(id: &ResourceId, body: &Value) -> Value {
    let mut body = body.clone();
    catalog::strip_read_only(&id.resource_type(), &mut body);
    body
}
