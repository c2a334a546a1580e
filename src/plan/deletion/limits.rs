//! Holds all that a push deletes or may delete against `Azsync.Protect` and the limit, whatever removes it.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::diagnostic::{Code, Diagnostic};
use crate::id::ResourceId;
use crate::plan::desired::Desired;
use crate::plan::{Cause, Inputs, Step};

const DEFAULT_MAX_DELETES: usize = 20;

impl<'a> Inputs<'a> {
    /// The patterns of `Azsync.Protect` at the base and at the head.
    pub fn protected_patterns(&self) -> impl Iterator<Item = &'a String> {
        [self.base, self.head]
            .into_iter()
            .flat_map(|model| model.settings.protect.patterns())
    }

    pub fn protects(&self, id: &ResourceId) -> bool {
        [self.base, self.head]
            .iter()
            .any(|model| model.settings.protect.matches(id.as_str()))
    }
}

pub fn check_limits(steps: &[Step], desired: &Desired) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    for step in steps {
        problems.extend(protected(step, desired));
        problems.extend(declared_elsewhere(step, desired));
    }
    problems.extend(too_many(steps, desired.inputs));
    problems
}

fn protected(step: &Step, desired: &Desired) -> Vec<Diagnostic> {
    if desired.inputs.protected_patterns().next().is_none() {
        return Vec::new();
    }
    let certain = Vec::from_iter(step.deleted());
    let declared_within = certain
        .iter()
        .flat_map(|id| desired.head.within(id))
        .map(|found| found.id.clone());
    let mut ids: BTreeSet<_> = step
        .at_risk()
        .chain(&step.implied_deletions)
        .cloned()
        .chain(declared_within)
        .collect();
    ids.retain(|id| desired.inputs.protects(id));
    let is_replaced = (step.deletion()).is_some_and(|deletion| deletion.replacement.is_some());
    let problem = |id: ResourceId| {
        let (verb, remedy) = match certain.iter().any(|deleted| id.is_within(deleted)) {
            true if is_replaced => ("would", "take back the edit that replaces it"),
            true => ("would", "declare it again"),
            false => (
                "may",
                "give the template's resources names that can be evaluated offline",
            ),
        };
        Diagnostic::error(
            Code::Protected,
            format!("this push {verb} delete `{id}`, which `Azsync.Protect` lists"),
        )
        .in_file(step.file())
        .with_hint(format!(
            "{remedy}; or first push a change to `settings.json` that lifts the protection"
        ))
    };
    ids.into_iter().map(problem).collect()
}

/// A deployed stack deletes what it stops managing, whoever else declares that.
fn declared_elsewhere(step: &Step, desired: &Desired) -> Vec<Diagnostic> {
    let by_stack = step
        .changes
        .iter()
        .filter(|change| step.deploy().is_some() && matches!(change.cause, Some(Cause::Stack(_))));
    let problem = |id: &ResourceId| {
        let mut files = desired
            .needed_by(id)
            .into_iter()
            .chain(desired.may_declare(id, &Value::Null));
        let file = files.find(|file| file != step.file())?;
        let message =
            format!("the stack would delete `{id}`, which `{file}` declares or may declare");
        let problem = Diagnostic::error(Code::StackDeletesDeclared, message).in_file(step.file());
        Some(problem.with_hint("set the stack's `actionOnUnmanage` to `detachAll` for the push that moves the resource"))
    };
    by_stack
        .filter_map(|change| problem(change.deleted()?))
        .collect()
}

fn too_many(steps: &[Step], inputs: &Inputs) -> Option<Diagnostic> {
    let limit = inputs
        .max_deletes
        .or(inputs.head.settings.max_deletes)
        .unwrap_or(DEFAULT_MAX_DELETES);
    let changes = || steps.iter().flat_map(|step| &step.changes);
    let count = BTreeSet::from_iter(changes().filter_map(|change| change.at_risk())).len();
    let is_certain = changes().all(|change| change.at_risk() == change.deleted());
    let verb = if is_certain { "would" } else { "may" };
    let message = format!("this push {verb} delete {count} resources, and the limit is {limit}");
    let hint = format!(
        "if that is meant, run it with `--max-deletes {count}`, or raise `Azsync.MaxDeletes`"
    );
    (count > limit).then(|| Diagnostic::error(Code::TooManyDeletions, message).with_hint(hint))
}
