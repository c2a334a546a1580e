//! The plan checked against what Azure has now. The facts are fetched elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::change::{StackFate, stack_deletes};
use super::desired::Desired;
use super::{
    Action, Cause, Change, Deletion, Deploy, Inputs, Plan, Step, Wanted, Work, deletion, inline,
    obstacles,
};
use crate::arm::{Stack, Unmanage};
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Name, ResourceId};

/// What was read from Azure. What does not exist has no entry.
#[derive(Default)]
pub struct Live {
    /// What is to be deleted, the parents whose inline lists are written, and the places that are kept.
    pub resources: BTreeMap<ResourceId, Value>,
    pub stacks: BTreeMap<ResourceId, Stack>,
    /// Locks, assignments, sets and exemptions that may stand in the way of a deletion.
    pub dependants: BTreeMap<ResourceId, Value>,
    /// What the successors of deleted objects need.
    pub definitions: obstacles::Definitions,
    /// The principal that pushes, if its token tells.
    pub caller: Option<Name>,
    /// For each resource group that is at risk, its resources and their inline children.
    pub contents: BTreeMap<ResourceId, Vec<ResourceId>>,
    /// For anything that is at risk, what else goes with it, as far as `Azsync.Protect` asks.
    pub children: BTreeMap<ResourceId, Vec<ResourceId>>,
}

/// Replaces what the plan guessed of lists, stacks, places and deletions by what Azure holds.
pub fn add_live_state(plan: &mut Plan, inputs: &Inputs, live: &Live) {
    let desired = Desired::of_steps(inputs, &plan.steps);
    for step in &mut plan.steps {
        let Step {
            work,
            resources,
            changes,
            implied_deletions,
            unit,
            ..
        } = step;
        let mut problems = Vec::new();
        match work {
            Work::Deploy(deploy) => {
                let declared: BTreeSet<_> = resources.iter().map(catalog::identity).collect();
                problems.extend(add_stack(deploy, &declared, changes, inputs, live));
                problems.extend(add_children(deploy, &declared, changes, &desired, live));
                implied_deletions.extend(inline::guard_unnamed_parents(
                    deploy,
                    &desired,
                    &live.resources,
                ));
                problems.extend(add_places(deploy, changes, live));
                problems.extend(deploy.request(&live.resources).err());
            }
            Work::Delete(deletion) => add_deletion(deletion, changes, &desired, live),
            Work::Register { .. } | Work::CreateSubscription { .. } => {}
        }
        plan.diagnostics.extend(
            problems
                .into_iter()
                .map(|problem| problem.in_file(unit.path())),
        );
    }
}

/// Adds the live contents of what may be deleted, and runs the deletion guards again.
pub fn add_contents(plan: &mut Plan, inputs: &Inputs, live: &Live) {
    for step in &mut plan.steps {
        let mut listed: BTreeSet<_> = step.at_risk().cloned().collect();
        let mut inner = Vec::new();
        for (change, id) in step
            .changes
            .iter()
            .filter_map(|change| Some((change, change.at_risk()?)))
        {
            let contents = live
                .contents
                .get(id)
                .into_iter()
                .flatten()
                .filter(|&content| listed.insert(content.clone()));
            inner.extend(contents.map(|content| {
                Change::new(content, change.action).because(Cause::InGroup(id.clone()))
            }));
            step.implied_deletions
                .extend(live.children.get(id).into_iter().flatten().cloned());
        }
        step.changes.extend(inner);
    }
    let desired = Desired::of_steps(inputs, &plan.steps);
    let detached = plan
        .steps
        .iter()
        .filter_map(|step| deletion::detached_warning(step, &desired));
    let problems = [
        detached.collect(),
        plan.steps
            .iter()
            .filter_map(deletion::misnamed_warning)
            .collect(),
        deletion::check_dependants(&plan.steps, &desired),
        deletion::check_live_dependants(&plan.steps, &desired, live),
        obstacles::check_live_replacements(&plan.steps, live),
        obstacles::check_successors(&plan.steps, inputs.head, Some(&live.definitions)),
        obstacles::check_own_grants(&plan.steps, live),
        deletion::check_limits(&plan.steps, &desired),
    ];
    plan.diagnostics.extend(problems.into_iter().flatten());
}

/// What the live stack manages and the template does not declare. Azure lists the children that a
/// template declares, and never a stack's own nested deployments.
fn add_stack(
    deploy: &mut Deploy,
    declared: &BTreeSet<ResourceId>,
    changes: &mut Vec<Change>,
    inputs: &Inputs,
    live: &Live,
) -> Vec<Diagnostic> {
    let loaded = deploy.loaded.clone();
    let Some((stack, (_, options))) = loaded.stack_id().zip(loaded.stack.as_ref()) else {
        return Vec::new();
    };
    let managed = live
        .stacks
        .get(&stack)
        .map_or(&[][..], |stack| &stack.resources);
    let released: Vec<_> = managed
        .iter()
        .filter(|id| !declared.contains(&catalog::identity(id)))
        .collect();
    changes.retain(|change| match change.cause {
        Some(Cause::Stack(_)) => false,
        Some(Cause::NoLongerDeclared) => change.id().is_none_or(|id| !released.contains(&id)),
        _ => true,
    });
    let is_redeployment = matches!(inputs.wanted, Wanted::Redeploy { .. });
    let mut problems = Vec::new();
    for id in released {
        let deletes = stack_deletes(id, options.on_unmanage);
        if loaded.may_declare(id) {
            deploy.detaches_first |= deletes && is_redeployment;
            let action = if deletes && !is_redeployment {
                Action::MayDelete
            } else {
                Action::Unknown
            };
            changes.push(Change::new(id, action).because(Cause::Stack(StackFate::MayBeReleased)));
        } else {
            changes.push(Change::unmanaged(id, options.on_unmanage));
            problems.extend((deletes && is_redeployment).then(|| {
                let message = format!("a redeployment deletes nothing, but this stack would delete `{id}`, which it no longer declares");
                Diagnostic::error(Code::RedeploymentDeletes, message).with_hint("deploy the change to this template with `azsync push`, without paths or `--all`")
            }));
        }
    }
    problems
}

fn add_children(
    deploy: &mut Deploy,
    declared: &BTreeSet<ResourceId>,
    changes: &mut Vec<Change>,
    desired: &Desired,
    live: &Live,
) -> Vec<Diagnostic> {
    changes.retain(|change| !matches!(change.cause, Some(Cause::List(..))));
    let mut warnings = Vec::new();
    for guard in &mut deploy.lists {
        let children = guard.with_live_parent(live.resources.get(&guard.parent), desired);
        warnings.extend(guard.kept_warning(&children));
        changes.extend(
            children
                .into_iter()
                .filter(|change| change.id().is_some_and(|id| !declared.contains(id))),
        );
    }
    warnings
}

fn add_places(deploy: &Deploy, changes: &mut [Change], live: &Live) -> Vec<Diagnostic> {
    let kept = deploy
        .places
        .iter()
        .filter(|place| place.would_move(live.resources.get(&place.id)));
    let mut warnings = Vec::new();
    for place in kept {
        let change = changes
            .iter_mut()
            .find(|change| change.id() == Some(&place.id));
        if let Some(change) = change.filter(|_| !place.is_own_group()) {
            *change = Change::new(&place.id, Action::Unchanged).because(Cause::PlaceKept);
        }
        warnings.push(place.warning());
    }
    warnings
}

fn add_deletion(
    deletion: &mut Deletion,
    changes: &mut Vec<Change>,
    desired: &Desired,
    live: &Live,
) {
    let id = &deletion.id;
    if let Some(stack) = live.stacks.get(id) {
        deletion.detach = deletion::is_taken_over(&stack.resources, desired);
        let action = if deletion.detach {
            Unmanage::DetachAll
        } else {
            stack.options.on_unmanage
        };
        *changes = deletion::stack_changes(id, &stack.resources, action);
    } else if !live.resources.contains_key(id) {
        *changes = vec![Change::new(id, Action::Delete).because(Cause::AlreadyGone)];
    }
}
