//! Puts a plan, or what became of it, into the report.

use super::effects;
use super::result::StepResult;
use crate::plan::{Inputs, Plan};
use crate::report::{self, Body, Report};

/// `results` is None for steps that are only planned.
pub fn show(inputs: &Inputs, plan: &Plan, results: Option<&[StepResult]>, report: &mut Report) {
    let steps = match results {
        Some(results) => results
            .iter()
            .zip(&plan.steps)
            .map(|(result, step)| result.show(step))
            .collect(),
        None => plan.steps.iter().map(report::Step::from).collect(),
    };
    report.diagnostics.extend(plan.diagnostics.iter().cloned());
    report.secrets.extend(plan.secrets.iter().cloned());
    report.secret_places.extend(&plan.secret_places);
    report.body = Body::Push {
        steps,
        skipped: plan.skipped.iter().map(Into::into).collect(),
        effects: effects::of(inputs, plan, results),
    };
}
