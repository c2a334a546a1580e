//! The steps of a push, as the journal remembers them.

use super::result::StepResult;
use crate::history::{Progress, SentStep};
use crate::id::ResourceId;
use crate::model::Model;
use crate::plan::{self, Deploy, Step};
use crate::report::Outcome;

/// Marks every step as unfinished, in case the process is killed.
pub fn planned(steps: &[Step], head: &Model) -> Vec<SentStep> {
    steps
        .iter()
        .map(|step| sent(step, Progress::Unfinished, &[], head))
        .collect()
}

/// The steps that reached Azure or may have.
pub fn started(steps: &[Step], results: &[StepResult], head: &Model) -> Vec<SentStep> {
    let started = steps.iter().zip(results).filter_map(|(step, result)| {
        let progress = match result.outcome {
            Outcome::Succeeded => Progress::Succeeded,
            // To make up for it would be refused too, and so would fail every later push.
            Outcome::Failed if result.was_refused && result.made(step).is_empty() => return None,
            // A step also fails when we stop waiting for it.
            Outcome::Failed => Progress::Unfinished,
            Outcome::Planned | Outcome::Blocked => return None,
        };
        let mut sent = sent(step, progress, &result.reported, head);
        if result.was_undeletable() {
            sent.staleness.clear();
        }
        Some(sent)
    });
    started.collect()
}

fn sent(step: &Step, progress: Progress, reported: &[ResourceId], head: &Model) -> SentStep {
    // The files of a replacement are sent again after it, but it does not make them deployed.
    let is_replacement = (step.deletion()).is_some_and(|deletion| deletion.replacement.is_some());
    SentStep {
        files: step.deletion().map_or_else(
            || vec![step.file().clone()],
            |deletion| deletion.files.clone(),
        ),
        progress: match is_replacement {
            true => Progress::Unfinished,
            false => progress,
        },
        deployment: step.deploy().and_then(Deploy::id),
        written: step
            .resources
            .iter()
            .chain(step.at_risk())
            .chain(reported)
            .cloned()
            .collect(),
        staleness: plan::staleness(step, head, reported),
    }
}
