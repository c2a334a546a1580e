//! The grants that a push makes, alters and deletes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::entry::{Direction, Entry};
use super::grant::{self, Grant, Key, Request};
use super::pushed::{Done, Pushed, Sent};
use crate::arm::Unmanage;
use crate::catalog;
use crate::id::ResourceId;
use crate::model::Region;
use crate::plan::{Action, Held};
use crate::template::Presence;

/// Grants that end, and grants that begin. One that does both has at most changed its terms.
#[derive(Default)]
pub(super) struct Turnover {
    lost: Vec<(Grant, Option<String>)>,
    gained: Vec<(Grant, Option<String>)>,
    /// Each grant that stays, before and after.
    kept: Vec<(Grant, Grant)>,
}

pub(super) fn turnover(pushed: &Pushed) -> Turnover {
    let mut turnover = Turnover::default();
    let former = pushed.former_units.iter();
    let mut unnamed = Pool::of(former.flat_map(|loaded| Grant::unnamed(loaded)));
    let requests = earlier_requests(pushed);
    for (sent, grant) in sent_grants(pushed) {
        match (&sent.resource.id, grant.request) {
            (None, _) => match unnamed.take(&grant) {
                Some(old) if old.request == grant.request => turnover.kept.push((old, grant)),
                _ => turnover.add_request(grant, &requests),
            },
            (Some(id), Some(_)) if was_sent_before(pushed, id, &grant) => {}
            (Some(_), Some(_)) => turnover.add_request(grant, &requests),
            (Some(id), None) => turnover.add_assignment(pushed, &sent, id, grant),
        }
    }
    for done in pushed.done {
        turnover.add_deletions(pushed, done, &unnamed);
    }
    // What goes with its scope may also be deleted by a step of its own.
    let mut seen = BTreeSet::new();
    turnover.lost.sort_by_key(|(_, because)| because.is_some());
    (turnover.lost).retain(|(old, _)| old.id.clone().is_none_or(|id| seen.insert(id)));
    turnover.settle()
}

/// The grants that the steps declare. Azure lets no assignment change its role or principal, so of
/// two declarations of one id that differ, either may be the one that counts.
fn sent_grants<'a>(pushed: &Pushed<'a>) -> Vec<(Sent<'a>, Grant)> {
    let (mut all, mut seen) = (Vec::new(), BTreeMap::<_, Vec<Grant>>::new());
    let declared = grant::TYPES.iter().flat_map(|kind| pushed.each_sent(kind));
    for sent in declared.rev() {
        let Some(grant) = Grant::declared(sent.loaded, sent.resource) else {
            continue;
        };
        if let Some(id) = &sent.resource.id {
            let later = seen.entry(id).or_default();
            if later.iter().any(|other| other.is_repeat_of(&grant)) {
                continue;
            }
            later.push(grant.clone());
        }
        all.push((sent, grant));
    }
    all.reverse();
    all
}

impl Turnover {
    pub fn between(
        lost: Vec<(Grant, Option<String>)>,
        gained: Vec<(Grant, Option<String>)>,
    ) -> Self {
        let kept = Vec::new();
        Self { lost, gained, kept }.settle()
    }

    pub fn entries(self) -> Vec<Entry> {
        let as_entry =
            |direction| move |(grant, because)| Entry::new(Some(direction), grant, because);
        let terms = self
            .kept
            .iter()
            .flat_map(|(old, new)| Entry::of_terms(old, new));
        (self.gained.into_iter().map(as_entry(Direction::Grant)))
            .chain(self.lost.into_iter().map(as_entry(Direction::Revoke)))
            .chain(terms)
            .collect()
    }

    /// Those of the base's grants that the push does not end.
    pub fn surviving(&self, mut grants: Vec<Grant>) -> Vec<Grant> {
        let is_one = |lost: &Grant, grant: &Grant| {
            lost.id.is_some() && lost.id == grant.id || lost.is_same_role_as(grant)
        };
        grants.retain(|grant| !self.lost.iter().any(|(lost, _)| is_one(lost, grant)));
        grants
    }

    pub fn gained(&self) -> impl Iterator<Item = &Grant> {
        self.gained.iter().map(|(grant, _)| grant)
    }

    /// Pairs what ends with what begins, as with a grant that only gets another name.
    ///
    /// A request for a removal is no grant that was there: it may find nothing to remove.
    fn settle(mut self) -> Self {
        let mut lost = BTreeMap::<_, Vec<_>>::new();
        for old in std::mem::take(&mut self.lost) {
            lost.entry(old.0.key()).or_default().push(old);
        }
        for (new, because) in std::mem::take(&mut self.gained) {
            let same = lost.entry(new.key()).or_default();
            let is_forerunner =
                |old: &Grant| old.request != Some(Request::Remove) && old.is_same_role_as(&new);
            match same.iter().position(|(old, _)| is_forerunner(old)) {
                Some(position) => self.kept.push((same.remove(position).0, new)),
                None => self.gained.push((new, because)),
            }
        }
        self.lost = lost.into_values().flatten().collect();
        self
    }

    fn add_assignment(&mut self, pushed: &Pushed, sent: &Sent, id: &ResourceId, mut new: Grant) {
        let is_live = matches!(pushed.earlier.held(id), Held::Present(_));
        let is_new = pushed.deletes(id) || sent.action == Some(Action::Create) && !is_live;
        let Some(mut old) = grant_before(pushed, id).filter(|_| !is_new) else {
            // A result tells what became of a condition that only Azure knows.
            match (sent.done.has_succeeded, sent.action, sent.resource.presence) {
                (Some(_), Some(Action::Unchanged), Presence::Maybe) => return,
                (Some(_), Some(Action::Create), _) => new.doubt = None,
                _ => {}
            }
            return self.gained.push((new, None));
        };
        if is_live && !new.differs_from(&old) {
            new = new.completed_by(&old);
            if !new.has_known_condition() && new.provenance.is_same_as(&old.provenance) {
                old.condition.clone_from(&new.condition);
            }
            self.kept.push((old, new));
        } else if old.is_same_role_as(&new) {
            self.kept.push((old, new));
        } else {
            // Without a deletion the old one ends only if it is certain to be another.
            self.lost
                .extend(old.differs_from(&new).then_some((old, None)));
            self.gained.push((new, None));
        }
    }

    /// A grant without an earlier self: a request, or an assignment that is not named.
    fn add_request(&mut self, new: Grant, earlier: &Pool) {
        match (new.request, earlier.find(&new)) {
            (Some(Request::Remove), _) => self.lost.push((new, None)),
            (Some(Request::Update), Some(old)) => self.kept.push((old.clone(), new)),
            (Some(Request::Update), None) => {
                let because = "the request updates terms that the changed files do not have";
                self.gained.push((new, Some(because.to_owned())));
            }
            (Some(Request::Assign) | None, _) => self.gained.push((new, None)),
        }
    }

    fn add_deletions(&mut self, pushed: &Pushed, done: &Done, unnamed: &Pool) {
        let released = released_by_stack(pushed, done, unnamed);
        for id in done.deleted() {
            if id.is_type(catalog::ROLE_ASSIGNMENT) {
                // Azure's list of a stack names what its template could not.
                let bare = || released.is_empty().then(|| Grant::of(id, &Value::Null));
                let old = grant_before(pushed, id).or_else(|| pulled_grant(pushed, id));
                let file = Some(done.step.file().clone());
                self.lost.extend(old.or_else(bare).map(|mut old| {
                    old.file = old.file.or(file);
                    (old, None)
                }));
            } else if !catalog::is_governance(id) && !id.is_type(catalog::STACK) {
                let because = format!("`{}` is deleted", id.name());
                let within = pushed.base.grants(Region::Within(id)).into_iter();
                self.lost
                    .extend(within.map(|old| (old, Some(because.clone()))));
            }
        }
        self.lost
            .extend(released.into_iter().map(|old| (old, None)));
    }
}

/// A grant as Azure or the base had it, with what its file tells besides.
fn grant_before(pushed: &Pushed, id: &ResourceId) -> Option<Grant> {
    let held = Grant::of(id, pushed.body_before(id)?);
    let former = pushed.former(id);
    let Some(declared) = former.and_then(|(loaded, resource)| Grant::declared(loaded, resource))
    else {
        return Some(held);
    };
    Some(match pushed.earlier.live(id) {
        Some(_) => Grant {
            provenance: declared.provenance.clone(),
            ..held.completed_by(&declared)
        },
        None => declared,
    })
}

fn pulled_grant(pushed: &Pushed, id: &ResourceId) -> Option<Grant> {
    let pulled = pushed.base.model.pulled_declarations(id);
    pulled.first().map(|found| pushed.base.grant(found))
}

/// Whether the base has this very request. A plan that was checked against Azure has no step for an
/// eligibility that exists, so there every such request is news.
fn was_sent_before(pushed: &Pushed, id: &ResourceId, new: &Grant) -> bool {
    let is_same = |old: Grant| {
        old.request == new.request
            && old.is_same_role_as(new)
            && Entry::of_terms(&old, new).next().is_none()
    };
    !(new.is_eligible && pushed.earlier.is_checked) && grant_before(pushed, id).is_some_and(is_same)
}

/// The requests of the changed and removed files, which a new request may update.
fn earlier_requests(pushed: &Pushed) -> Pool {
    let declared = pushed.earlier.all_declared();
    let grants = declared.filter(|(id, _)| grant::is_type(&id.resource_type()));
    let grants = grants.filter_map(|(id, _)| grant_before(pushed, id));
    Pool::of(grants.filter(|old| matches!(old.request, Some(Request::Assign | Request::Update))))
}

/// The unnamed assignments that a stack had, no longer has, and deletes.
fn released_by_stack(pushed: &Pushed, done: &Done, unnamed: &Pool) -> Vec<Grant> {
    let step = done.step;
    if step.stack_file().is_none() {
        return Vec::new();
    }
    let former = (pushed.former_units.iter()).find(|old| old.unit.place() == step.unit.place());
    let stack = match (step.deploy(), step.deletion()) {
        (Some(deploy), _) if !deploy.detaches_first => deploy.loaded.stack.as_ref(),
        (_, Some(deletion)) if deletion.stack_file.is_some() && !deletion.detach => {
            former.and_then(|old| old.stack.as_ref())
        }
        _ => None,
    };
    let deletes = stack.is_some_and(|(_, options)| options.on_unmanage != Unmanage::DetachAll);
    let former = former.filter(|old| deletes && old.stack.is_some() && done.is_whole());
    let file = former.map(|old| old.unit.path());
    let all = unnamed
        .0
        .values()
        .flatten()
        .filter(|old| old.request.is_none());
    all.filter(|old| file.is_some() && old.file.as_ref() == file)
        .cloned()
        .collect()
}

/// Grants among which one of the same role is found quickly.
struct Pool(BTreeMap<Key, Vec<Grant>>);

impl Pool {
    fn of(grants: impl Iterator<Item = Grant>) -> Self {
        let mut pool = BTreeMap::<_, Vec<_>>::new();
        grants.for_each(|grant| pool.entry(grant.key()).or_default().push(grant));
        Self(pool)
    }

    fn find(&self, grant: &Grant) -> Option<&Grant> {
        (self.0.get(&grant.key())?.iter()).find(|other| other.is_same_role_as(grant))
    }

    fn take(&mut self, grant: &Grant) -> Option<Grant> {
        let same = self.0.get_mut(&grant.key())?;
        let position = same.iter().position(|other| other.is_same_role_as(grant))?;
        Some(same.remove(position))
    }
}
