//! Steps that need nothing of each other, and still run one after the other. A pair is (first, then), by position.

use std::collections::{BTreeMap, BTreeSet};

use super::firewalls;
use super::needs::needed;
use crate::id::{ResourceId, Scope};
use crate::model::{Model, Origin};
use crate::path::RepoPath;
use crate::plan::holdings::Holdings;
use crate::plan::{Deploy, Step, Work};
use crate::template::Presence;
use crate::{catalog, json};

/// Orders that are wanted but not needed, the most important first.
pub fn preferred(steps: &[Step], head: &Model) -> Vec<(usize, usize)> {
    let touching = |wanted: &dyn Fn(&ResourceId) -> bool| -> Vec<usize> {
        (0..steps.len())
            .filter(|&other| steps[other].resources.iter().any(wanted))
            .collect()
    };
    let mut pairs = copies_before_owners(steps);
    for (index, step) in steps.iter().enumerate() {
        if let (Work::Register { .. }, Some(subscription)) = (&step.work, step.scope.id()) {
            let later = (index + 1..steps.len())
                .filter(|&other| needed(&steps[other]).contains(&subscription));
            pairs.extend(later.map(|other| (index, other)));
        }
        for (id, resource) in step
            .deploy()
            .into_iter()
            .flat_map(|deploy| deploy.loaded.identified())
        {
            let level = json::get_str(&resource.body, &["properties", "level"]).unwrap_or_default();
            let is_link = |id: &ResourceId| id.is_type(catalog::SUBSCRIPTION_LINK);
            let earlier = if id.is_type(catalog::LOCK) && level.eq_ignore_ascii_case("ReadOnly") {
                // It refuses every write below it.
                touching(&|other| id.base().is_some_and(|locked| other.is_within(&locked)))
            } else if is_link(id)
                && head
                    .layout
                    .marker_of(&Scope::Subscription(id.name().into()))
                    == Some(step.file())
            {
                // A management group's file may still list a subscription that its own file moves away.
                touching(&|other| other.name().eq_ignore_ascii_case(id.name()) && is_link(other))
            } else {
                continue;
            };
            pairs.extend(
                earlier
                    .into_iter()
                    .filter(|&other| other != index)
                    .map(|other| (other, index)),
            );
        }
    }
    pairs.extend(in_folder_order(
        steps,
        &Vec::from_iter(0..steps.len()),
        head,
    ));
    pairs
}

/// Where a copy is deployed with the file that owns or may own its resource, the owner has the last word.
fn copies_before_owners(steps: &[Step]) -> Vec<(usize, usize)> {
    let deploys = || {
        steps
            .iter()
            .enumerate()
            .filter_map(|(index, step)| Some((index, &step.deploy()?.loaded)))
    };
    let mut pulled = BTreeMap::new();
    for (index, loaded) in deploys().filter(|(_, loaded)| loaded.origin == Origin::Pulled) {
        pulled.extend(
            loaded
                .identified()
                .next()
                .map(|(id, _)| (catalog::identity(id), (id, index))),
        );
    }
    let mut pairs = Vec::new();
    for (owner, loaded) in deploys().filter(|(_, loaded)| loaded.origin != Origin::Pulled) {
        let copies = loaded
            .identified()
            .filter_map(|(id, _)| pulled.get(&catalog::identity(id)));
        pairs.extend(copies.map(|&(_, copy)| (copy, owner)));
        // A linked template may own anything, which says nothing of the order.
        if !loaded.expansion.is_complete() && !loaded.resources().any(|resource| resource.opaque) {
            let possible = pulled.values().filter(|(id, _)| loaded.may_declare(id));
            pairs.extend(possible.map(|&(_, copy)| (copy, owner)));
        }
    }
    pairs
}

/// The pairs that must not overlap, each in the direction of `order`.
pub fn required(
    steps: &[Step],
    order: &[usize],
    head: &Model,
    holdings: &Holdings,
) -> Vec<(usize, usize)> {
    let mut pairs = in_folder_order(steps, order, head);
    let held_with = firewalls::held_with(steps, head, holdings);
    let mut last_user = BTreeMap::new();
    // A step whose resources are not all known waits for all before it, and all after it for it.
    let (mut barrier, mut since_barrier) = (None, Vec::new());
    for &step in order {
        pairs.extend(barrier.map(|barrier| (barrier, step)));
        let deploy = steps[step].deploy();
        if deploy.is_some_and(|deploy| !deploy.loaded.expansion.is_complete()) {
            pairs.extend(since_barrier.drain(..).map(|earlier| (earlier, step)));
            barrier = Some(step);
        } else {
            since_barrier.push(step);
        }
        let own = deploy.map(exclusive_ids).unwrap_or_default();
        let bases = own.iter().filter_map(|id| held_with.get(id)).flatten();
        for id in BTreeSet::from_iter(own.iter().chain(bases).cloned()) {
            pairs.extend(last_user.insert(id, step).map(|earlier| (earlier, step)));
        }
    }
    pairs
}

/// What a deployment needs to itself: its name, its nested ones and its resources' top-level parents.
fn exclusive_ids(deploy: &Deploy) -> BTreeSet<ResourceId> {
    let written = deploy
        .loaded
        .expansion
        .resources
        .iter()
        .filter(|resource| matches!(resource.presence, Presence::Deployed | Presence::Maybe));
    let top_level = written.filter_map(|resource| {
        std::iter::successors(resource.id.clone(), ResourceId::parent).last()
    });
    top_level
        .map(|id| catalog::identity(&id))
        .chain(deploy.id())
        .collect()
}

/// The written templates of a folder run one after the other. With the setting, the `.x` files of
/// one template form a batch that runs side by side.
fn in_folder_order(steps: &[Step], order: &[usize], head: &Model) -> Vec<(usize, usize)> {
    let parallel = head
        .settings
        .parallel_deploy_multiple_template_parameter_files;
    let mut folders = BTreeMap::<RepoPath, Vec<Vec<usize>>>::new();
    for &step in order.iter().filter(|&&step| {
        steps[step].deploy().is_some_and(|deploy| {
            deploy.loaded.origin == Origin::Written && deploy.loaded.unit.template.is_some()
        })
    }) {
        let batches = folders.entry(steps[step].file().folder()).or_default();
        match batches.last_mut() {
            Some(batch)
                if parallel && steps[batch[0]].unit.template == steps[step].unit.template =>
            {
                batch.push(step)
            }
            _ => batches.push(vec![step]),
        }
    }
    let neighbours = folders.values().flat_map(|batches| batches.windows(2));
    neighbours
        .flat_map(|pair| {
            pair[0]
                .iter()
                .flat_map(|&first| pair[1].iter().map(move |&then| (first, then)))
        })
        .collect()
}
