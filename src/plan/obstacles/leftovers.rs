//! An obstacle that an earlier push left in Azure. No commit shows it, and a revert does not remove it.

use serde_json::Value;

use super::{Way, edits, locks};
use crate::catalog;
use crate::diagnostic::Diagnostic;
use crate::id::ResourceId;
use crate::plan::Wanted;

impl Way<'_> {
    /// Whether Azure has an object as an attempt sent it, which neither the base nor the head does.
    pub(super) fn is_leftover(&self, id: &ResourceId, current: &Value) -> bool {
        let Wanted::Changes { attempts, .. } = self.context.desired.inputs.wanted else {
            return false;
        };
        let is_current = |body: &Value| match id.is_type(catalog::LOCK) {
            true => locks::is_read_only(body) == locks::is_read_only(current),
            false => {
                (edits::between(id, body, current).or(edits::between(id, current, body))).is_none()
            }
        };
        let mut sent = attempts.iter().flat_map(|(attempt, model)| {
            let units = attempt.changed.iter().flat_map(|file| model.units_of(file));
            units
                .filter(|unit| attempt.has_sent(unit.path()))
                .filter_map(|unit| model.load(&unit).loaded())
        });
        !self.context.before.body(id).is_some_and(is_current)
            && sent.any(|loaded| {
                (loaded.identified()).any(|(own, resource)| own == id && is_current(&resource.body))
            })
    }

    /// Adds the cause to the error about an object, if that is a leftover.
    pub(super) fn with_cause(
        &self,
        problem: Diagnostic,
        (id, current): (&ResourceId, &Value),
    ) -> Diagnostic {
        match self.is_leftover(id, current) {
            true => blame_earlier_push(problem),
            false => problem,
        }
    }
}

pub fn blame_earlier_push(problem: Diagnostic) -> Diagnostic {
    problem.with_note(
        "an earlier push that failed left it so in Azure, and a revert does not undo that",
    )
}
