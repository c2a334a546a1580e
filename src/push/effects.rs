//! The access that a push alters, and the scopes that it moves.

use super::result::StepResult;
use crate::access::{self, Done};
use crate::plan::{Inputs, Plan};
use crate::report::{Effects, Outcome};

/// `results` is None for steps that are only planned.
pub fn of(inputs: &Inputs, plan: &Plan, results: Option<&[StepResult]>) -> Effects {
    let done = plan.steps.iter().map(|step| {
        let result = results.map(|results| &results[step.id - 1]);
        Done {
            step,
            changes: result.map_or_else(|| step.changes.clone(), |result| result.made(step)),
            has_succeeded: result.map(|result| result.outcome == Outcome::Succeeded),
        }
    });
    let (access, moves) = access::effects(inputs, plan, &Vec::from_iter(done));
    Effects {
        access: access.into_iter().map(Into::into).collect(),
        moves: moves.into_iter().map(Into::into).collect(),
        ..Effects::default()
    }
}
