//! The subscriptions and management groups that a push moves, and what they inherit before and after.

use std::collections::BTreeMap;
use std::iter;

use serde_json::Value;

use super::aliases;
use super::entry::Entry;
use super::grant::Grant;
use super::granting::Turnover;
use super::pushed::{Pushed, Sent};
use super::standing::above;
use crate::catalog::{
    self, MANAGEMENT_GROUP, POLICY_ASSIGNMENT, SUBSCRIPTION_ALIAS, SUBSCRIPTION_LINK,
};
use crate::id::{ResourceId, Scope};
use crate::json;
use crate::model::Region;
use crate::plan::Held;

pub struct Move {
    pub scope: Scope,
    /// The resource whose change makes the move.
    pub resource: ResourceId,
    /// The management groups above it, the nearest first. Empty if they are not known.
    pub from: Vec<Scope>,
    pub to: Vec<Scope>,
    pub policy_gained: Vec<Policy>,
    pub policy_lost: Vec<Policy>,
    /// What is not known of it.
    pub doubts: Vec<&'static str>,
}

/// A policy assignment on a management group.
#[derive(Clone)]
pub struct Policy {
    pub id: ResourceId,
    pub display_name: Option<String>,
    pub is_enforced: bool,
    not_scopes: Vec<Scope>,
}

/// The parent that a step gives to a scope.
struct Placing<'a> {
    id: &'a ResourceId,
    parent: Scope,
}

pub(super) fn find(pushed: &Pushed) -> Vec<Move> {
    let sent = [MANAGEMENT_GROUP, SUBSCRIPTION_LINK].map(|kind| pushed.sent(kind));
    let aliases = aliases::created(pushed);
    let all = aliases.iter().chain(sent.iter().flatten());
    let placings = BTreeMap::from_iter(all.filter_map(placing));
    let before = |scope: &Scope| parent_before(pushed, scope);
    let after = |scope: &Scope| match placings.get(scope) {
        Some(placing) => Some(placing.parent.clone()),
        None => before(scope),
    };
    let mut moves = Vec::new();
    for (scope, placing) in &placings {
        let Some(old) = left_parent(pushed, scope, placing) else {
            continue;
        };
        let from = above(scope, |inner| {
            if inner == scope {
                old.clone()
            } else {
                before(inner)
            }
        });
        let mut moved = Move {
            scope: scope.clone(),
            resource: placing.id.clone(),
            from,
            to: above(scope, after),
            policy_gained: Vec::new(),
            policy_lost: Vec::new(),
            doubts: Vec::new(),
        };
        moved.add_policy(pushed);
        moved.add_doubts(pushed);
        moves.push(moved);
    }
    moves
}

/// None for a place that is sent only if Azure has it already, or that only Azure knows.
fn placing<'a>(sent: &Sent<'a>) -> Option<(Scope, Placing<'a>)> {
    let id = sent.resource.id.as_ref()?;
    let (scope, parent) = catalog::placing(id, &sent.resource.body)?;
    let mut unedited = sent.done.step.deploy()?.places.iter();
    (!unedited.any(|place| place.id == *id)).then_some((scope, Placing { id, parent }))
}

/// None if the scope stays where it is, or is new. Else the group that it leaves, if that is known.
fn left_parent(pushed: &Pushed, scope: &Scope, placing: &Placing) -> Option<Option<Scope>> {
    let Placing { id, parent } = placing;
    let is_group = id.is_type(MANAGEMENT_GROUP);
    let is_unedited = pushed.former(id).is_some_and(|(_, former)| {
        !is_group || catalog::parent_group(&former.body).as_ref() == Some(parent)
    });
    let held = pushed.earlier.held(id);
    let old = match held {
        Held::Present(_) if !is_group => return None,
        Held::Absent if is_group => return None,
        Held::Unknown if is_unedited => return None,
        _ => parent_before(pushed, scope),
    };
    match old {
        // Without its link, somebody has moved it in the portal, to a group that could not be read.
        Some(old) if old == *parent => {
            (held == Held::Absent && id.is_type(SUBSCRIPTION_LINK)).then_some(None)
        }
        None if is_group && pushed.earlier.declared(id).is_none() => None,
        old => Some(old),
    }
}

/// What Azure has said counts before the base.
fn parent_before(pushed: &Pushed, scope: &Scope) -> Option<Scope> {
    let hierarchy = &pushed.earlier.hierarchy;
    let body = scope.id().and_then(|id| pushed.earlier.live(&id));
    (body.and_then(catalog::parent_group))
        .or_else(|| hierarchy.parent(scope).cloned())
        .or_else(|| (pushed.base.parent(scope)).filter(|parent| !hierarchy.has_listed(parent)))
}

impl Move {
    /// The roles that the scope inherits only before the move, or only after it.
    pub(super) fn inherited_access(&self, pushed: &Pushed, turnover: &Turnover) -> Vec<Entry> {
        let before = |scope: &Scope| pushed.base.grants(Region::On(scope.id().as_ref()));
        let after = |scope: &Scope| {
            let new = turnover.gained().filter(|new| new.scope == scope.id());
            let mut grants = turnover.surviving(before(scope));
            grants.extend(new.cloned());
            grants
        };
        let on_scope = |grant: Grant| Grant {
            scope: self.scope.id(),
            ..grant
        };
        let (from, to) = self.chains(pushed);
        let shared = from.iter().filter(|scope| to.contains(scope));
        let kept = shared.flat_map(|scope| turnover.surviving(before(scope)));
        let kept = Vec::from_iter(kept.filter(|one| one.condition.is_none()).map(on_scope));
        let only_in =
            |own: &[Scope], other: &[Scope], grants: &dyn Fn(&Scope) -> Vec<Grant>, verb| {
                let mut found = Vec::<(Grant, _)>::new();
                for group in own.iter().filter(|group| !other.contains(group)) {
                    let name = group
                        .id()
                        .map(|id| id.name().to_owned())
                        .unwrap_or_default();
                    let because =
                        format!("it {verb} the management group `{name}`, which has this grant");
                    for grant in grants(group).into_iter().map(on_scope) {
                        let mut others = kept.iter().chain(found.iter().map(|(one, _)| one));
                        if !others.any(|one| one.is_same_role_as(&grant) && one.condition.is_none())
                        {
                            found.push((grant, Some(because.clone())));
                        }
                    }
                }
                found
            };
        let mut lost = only_in(&from, &to, &before, "leaves");
        let mut gained = only_in(&to, &from, &after, "joins");
        if !self.is_known(pushed, &self.to) {
            lost.clear();
        }
        if !self.is_known(pushed, &self.from) {
            let because = gained
                .iter_mut()
                .filter_map(|(_, because)| because.as_mut());
            because.for_each(|because| *because += "; it may have been below that group before");
        }
        Turnover::between(lost, gained).entries()
    }

    /// Whether one of the two chains is known as far up as it matters: to the root, or to where they meet.
    fn is_known(&self, pushed: &Pushed, chain: &[Scope]) -> bool {
        self.from.iter().any(|group| self.to.contains(group))
            || root(pushed).is_some_and(|root| chain.contains(&root))
    }

    fn add_doubts(&mut self, pushed: &Pushed) {
        let is_in_repository = |group: &Scope| {
            [pushed.inputs.head, pushed.inputs.base]
                .iter()
                .any(|model| {
                    !model.layout.folders_of(group).is_empty()
                        || !model.placements(group).is_empty()
                })
        };
        let mut groups = self.from.iter().chain(&self.to);
        let lacks_one = groups.any(|group| {
            self.from.contains(group) != self.to.contains(group) && !is_in_repository(group)
        });
        let doubts = [
            (
                self.resource.is_type(SUBSCRIPTION_ALIAS),
                "an alias asks for this, which Azure may ignore for a subscription that exists",
            ),
            (
                !self.is_known(pushed, &self.from),
                "not all groups above its old place are known, so it may lose more and gain less",
            ),
            (
                !self.is_known(pushed, &self.to),
                "not all groups above its new place are known, so neither is what it loses, and it may gain more",
            ),
            (
                lacks_one,
                "it leaves or joins a group that the repository lacks, whose policy and roles are not counted",
            ),
        ];
        let holding = doubts.into_iter().filter(|(holds, _)| *holds);
        self.doubts = holding.map(|(_, doubt)| doubt).collect();
    }

    /// An assignment counts if the move is why it starts or stops reaching the scope, and not merely
    /// an edit to the assignment in the same push.
    fn add_policy(&mut self, pushed: &Pushed) {
        let (from, to) = self.chains(pushed);
        let groups = from.iter().chain(&to).filter(|scope| **scope != self.scope);
        let region = |group: &Scope| {
            pushed
                .base
                .attached(POLICY_ASSIGNMENT, Region::On(group.id().as_ref()))
        };
        let owners = groups.flat_map(region);
        let before =
            BTreeMap::from_iter(owners.map(|one| (one.id.clone(), Policy::of(&one.id, &one.body))));
        let mut after = before.clone();
        after.retain(|id, _| !pushed.deletes(id));
        for Sent { resource, .. } in pushed.sent(POLICY_ASSIGNMENT) {
            let id = resource.id.iter().filter(|id| id.scope() != self.scope);
            after.extend(id.map(|id| (id.clone(), Policy::of(id, &resource.body))));
        }
        let only = |own: &BTreeMap<_, Policy>,
                    other: &BTreeMap<_, Policy>,
                    here: &[Scope],
                    there: &[Scope]| {
            let is_only_here = |one: &&Policy| {
                let mut versions = other.get(&one.id).into_iter().chain([*one]);
                one.reaches(here) && !versions.any(|version| version.reaches(there))
            };
            own.values().filter(is_only_here).cloned().collect()
        };
        self.policy_lost = only(&before, &after, &from, &to);
        self.policy_gained = only(&after, &before, &to, &from);
        if !self.is_known(pushed, &self.to) {
            // Any group that it seems to leave may be above its new place too.
            self.policy_lost.clear();
            (self.policy_gained).retain(|policy| self.to.contains(&policy.id.scope()));
        }
    }

    /// The scope and those above it, before and after. The root group is above every scope, even if
    /// the groups in between are not known.
    fn chains(&self, pushed: &Pushed) -> (Vec<Scope>, Vec<Scope>) {
        let root = root(pushed);
        let chain = |above: &[Scope]| {
            let root = root.iter().filter(|root| !above.contains(root));
            iter::once(&self.scope)
                .chain(above)
                .chain(root)
                .cloned()
                .collect()
        };
        (chain(&self.from), chain(&self.to))
    }
}

fn root(pushed: &Pushed) -> Option<Scope> {
    let named = pushed.inputs.head.layout.tenant_id();
    (named.map(Scope::ManagementGroup)).or_else(|| pushed.earlier.hierarchy.root().cloned())
}

impl Policy {
    fn of(id: &ResourceId, body: &Value) -> Self {
        let text = |key| json::get_str(body, &["properties", key]);
        let not_scopes = json::items(body, &["properties", "notScopes"]).iter();
        Self {
            id: id.clone(),
            display_name: text("displayName").map(str::to_owned),
            is_enforced: !text("enforcementMode")
                .is_some_and(|mode| mode.eq_ignore_ascii_case("DoNotEnforce")),
            not_scopes: not_scopes
                .filter_map(|one| one.as_str()?.parse().ok())
                .collect(),
        }
    }

    /// Whether it applies to the scope that these are, or are above.
    /// <https://learn.microsoft.com/en-us/azure/governance/policy/concepts/assignment-structure#excluded-scopes>
    fn reaches(&self, chain: &[Scope]) -> bool {
        chain.contains(&self.id.scope()) && !self.not_scopes.iter().any(|one| chain.contains(one))
    }
}
