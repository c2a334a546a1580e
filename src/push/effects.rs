//! The access that a push alters, and the scopes that it moves.

use super::result::StepResult;
use crate::plan::{Inputs, Plan};
use crate::report::Effects;

/// `results` is None for steps that are only planned.
pub fn of(_inputs: &Inputs, _plan: &Plan, _results: Option<&[StepResult]>) -> Effects {
    Effects::default()
}
