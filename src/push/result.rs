//! What became of one step.

use std::time::Duration;

use super::execute::Done;
use super::observed::Observed;
use super::snapshot::Snapshot;
use crate::id::ResourceId;
use crate::plan::{Action, Cause, Change, Finding, Step, StepId};
use crate::report::{self, Outcome};

#[derive(Clone, Debug)]
pub struct StepResult {
    pub outcome: Outcome,
    /// For a blocked step, those it waited for in vain.
    pub blocked_by: Vec<StepId>,
    /// How long it ran.
    pub seconds: Option<u64>,
    /// The ids that Azure says it wrote.
    pub reported: Vec<ResourceId>,
    /// What it did. None if the plan is all that is known.
    pub changes: Option<Vec<Change>>,
}

impl StepResult {
    /// The result of a step that the push stopped before.
    pub const NOT_STARTED: Self = Self {
        outcome: Outcome::Blocked,
        blocked_by: Vec::new(),
        seconds: None,
        reported: Vec::new(),
        changes: None,
    };

    /// The result of a step that has ended, given what Azure held before and after it.
    pub fn new(
        step: &Step,
        done: &Done,
        before: &Snapshot,
        after: &Snapshot,
        took: Duration,
    ) -> Self {
        let observed = Observed {
            before,
            after,
            reported: &done.resources,
        };
        let left =
            |id| Change::new(id, Action::Unchanged).because(Cause::Result(Finding::Undeletable));
        let changes = match step.deploy() {
            Some(deploy) if done.has_failed() => Some(observed.changes_after_failure(step, deploy)),
            Some(deploy) => Some(observed.changes(step, deploy)),
            None => done
                .is_undeletable
                .then(|| step.deleted().map(left).collect()),
        };
        Self {
            outcome: if done.has_failed() {
                Outcome::Failed
            } else {
                Outcome::Succeeded
            },
            blocked_by: Vec::new(),
            seconds: Some(took.as_secs()),
            reported: done.resources.clone(),
            changes,
        }
    }

    /// Whether it is a deletion that Azure does not offer.
    pub fn was_undeletable(&self) -> bool {
        let mut changes = self.changes.iter().flatten();
        changes.any(|change| change.cause == Some(Cause::Result(Finding::Undeletable)))
    }

    /// The changes that a deployment is known or taken to have made.
    pub fn made(&self) -> Vec<Change> {
        let is_made = |change: &&Change| {
            self.outcome == Outcome::Succeeded
                || change.cause == Some(Cause::Result(Finding::BeforeFailure))
        };
        self.changes
            .iter()
            .flatten()
            .filter(is_made)
            .cloned()
            .collect()
    }

    /// The step as a report shows it.
    pub fn show(&self, step: &Step) -> report::Step {
        let changes = self.changes.as_ref().unwrap_or(&step.changes);
        report::Step {
            changes: changes.iter().map(Into::into).collect(),
            outcome: self.outcome,
            blocked_by: self.blocked_by.clone(),
            seconds: self.seconds,
            ..step.into()
        }
    }
}
