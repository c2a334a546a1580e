//! Picks what must be read directly before a file changes, so that the cost grows with the changes.

use std::collections::BTreeMap;

use super::direct::Doubt;
use super::held::{self, Holdings, Owner};
use super::inventory::Inventory;
use super::object::{Kind, Object, Source};
use super::selection::Verdict;
use super::{Request, children, meaning};
use crate::catalog;
use crate::id::ResourceId;

/// Up to this many additions to an existing tree are confirmed. More are a bulk import.
const FEW: usize = 100;

pub fn find(
    request: &Request<'_>,
    inventory: &Inventory<'_>,
    holdings: &Holdings,
) -> BTreeMap<ResourceId, Doubt> {
    let listed = || {
        inventory.wanted().filter(|(identity, object)| {
            object.source == Source::Graph && !holdings.is_current(identity)
        })
    };
    let additions = listed().filter(|(identity, _)| holdings.path_of(identity).is_none());
    let confirms_additions = !holdings.is_empty() && additions.take(FEW + 1).count() <= FEW;
    let mut doubts = BTreeMap::new();
    for (identity, object) in listed() {
        let is_doubtful = match holdings.holders.get(identity) {
            Some(held) => held.home != object.home || differs(request, inventory, held, object),
            None => confirms_additions || object.has_dates,
        };
        if is_doubtful {
            doubts.insert(object.id.clone(), Doubt::Known(object.kind));
        }
    }
    let files = holdings
        .holders
        .values()
        .chain(&holdings.spare)
        .filter(|held| held.owner == Owner::Pull);
    for (held, id) in files.filter_map(|held| Some((held, held.id.as_ref()?))) {
        let identity = catalog::identity(id);
        let is_settled = inventory.get(&identity).is_some()
            || inventory.absent.contains(&identity)
            || inventory.unanswered.contains(&identity)
            || inventory.is_orphaned(id)
            || held.kind == Kind::SubscriptionTags
            || (held.kind == Kind::Child && children::is_inline(id, inventory));
        if !is_settled
            && inventory.verdict(held.kind, id, &held.home) == Verdict::Wanted
            && !inventory.has_gap(held.kind, &held.home)
        {
            doubts.insert(id.clone(), Doubt::Known(held.kind));
        }
    }
    doubts
}

fn differs(
    request: &Request<'_>,
    inventory: &Inventory<'_>,
    held: &held::Held,
    object: &Object,
) -> bool {
    let both = held::read(request.tree, &held.path).zip(inventory.document(object));
    both.is_some_and(|(before, after)| !meaning::differences(object, &before, &after).is_empty())
}
