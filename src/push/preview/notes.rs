//! The warnings that come with a what-if, less those about modules in which nothing changes.

use std::collections::BTreeSet;

use crate::arm::WhatIf;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::ResourceId;
use crate::plan::{self, Action, Cause, Change, Prediction, Step, StepId};

/// What-if leaves out each module that has a parameter which it cannot evaluate, and says so with this code.
/// <https://github.com/Azure/arm-template-whatif/issues/157>
const SKIPPED_MODULE: &str = "NestedDeploymentShortCircuited";

/// What Azure said of one step.
#[derive(Default)]
pub struct Notes {
    step: StepId,
    notes: Vec<Note>,
}

struct Note {
    text: String,
    is_of_skipped_module: bool,
    target: Option<ResourceId>,
}

impl Notes {
    pub(super) fn new(step: StepId, what_if: &WhatIf) -> Self {
        let notes = what_if.notes.iter().map(|note| Note {
            text: note.to_string(),
            is_of_skipped_module: note.code.eq_ignore_ascii_case(SKIPPED_MODULE),
            target: note.target.as_ref().and_then(|target| target.parse().ok()),
        });
        Self {
            step,
            notes: notes.collect(),
        }
    }

    /// The warnings of all steps, in their order.
    pub fn warnings(mut all: Vec<Self>, steps: &[Step]) -> Vec<Diagnostic> {
        all.retain(|of_step| !of_step.notes.is_empty());
        all.sort_by_key(|of_step| of_step.step);
        all.into_iter()
            .flat_map(|of_step| of_step.that_matter(steps))
            .collect()
    }

    fn that_matter(mut self, steps: &[Step]) -> Vec<Diagnostic> {
        let step = &steps[self.step - 1];
        let Some(loaded) = step.deploy().map(|deploy| &deploy.loaded) else {
            return Vec::new();
        };
        let declared = loaded.expansion.resources.iter();
        let declared = BTreeSet::from_iter(declared.filter_map(|resource| resource.id.as_ref()));
        let in_doubt = plan::not_presumed_unchanged(loaded, &step.changes)
            .flat_map(|resource| resource.deployments.iter().chain(&resource.id));
        let in_doubt = BTreeSet::from_iter(in_doubt);
        let has_doubt = step.changes.iter().any(is_unanswered);
        let mut seen = BTreeSet::new();
        self.notes.retain(|note| {
            let matters = match note.target.as_ref().filter(|id| declared.contains(id)) {
                _ if !note.is_of_skipped_module => true,
                Some(module) => in_doubt.contains(module),
                None => has_doubt,
            };
            matters && seen.insert(note.text.clone())
        });
        let warning =
            |note: Note| Diagnostic::warning(Code::WhatIfNote, note.text).in_file(step.file());
        self.notes.into_iter().map(warning).collect()
    }
}

fn is_unanswered(change: &Change) -> bool {
    change.action == Action::Unknown || change.cause == Some(Cause::Preview(Prediction::LeftOut))
}
