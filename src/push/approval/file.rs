//! Reads the report of a dry run as a plan to keep to.

use serde::Deserialize;
use serde_json::Value;

use super::intent::{Intent, VERSION};
use crate::diagnostic::{Code, Diagnostic};
use crate::json;

/// A plan that somebody approved.
pub struct Approved {
    /// Whether it was made without asking Azure.
    pub is_offline: bool,
    /// The commit that it counted changes from. None is the empty tree.
    pub base: Option<String>,
    pub(super) intent: Intent,
}

impl Approved {
    /// No message quotes the file, which may be any file at all.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        let refuse = |why: &str| {
            Diagnostic::error(Code::InvalidPlan, format!("`{name}` is no plan to apply: {why}"))
                .with_hint("make one with `azsync push --dry-run --format json > PLAN.json`, and leave it as it is")
        };
        let text = json::text(name, bytes).map_err(|problem| refuse(&problem.message))?;
        let report: Value = serde_json::from_str(&text)
            .map_err(|error| refuse(&format!("it is not valid JSON ({error})")))?;
        if let Some(why) = flaw(&report) {
            return Err(refuse(why));
        }
        let damaged = || refuse("it was edited or damaged");
        Ok(Self {
            is_offline: report["offline"].as_bool().ok_or_else(damaged)?,
            base: report["base"].as_str().map(str::to_owned),
            intent: Intent::deserialize(&report["intent"]).map_err(|_| damaged())?,
        })
    }
}

fn flaw(report: &Value) -> Option<&'static str> {
    let mut diagnostics = json::items(report, &["diagnostics"]).iter();
    Some(if !report["command"].is_string() {
        "it is not a report of azsync"
    } else if report["command"] != "push" {
        "it is the report of another command than `push`"
    } else if report["dryRun"] != true {
        "it is the report of a real push, and not of a dry run"
    } else if diagnostics.any(|problem| problem["severity"] == "error") {
        "that dry run failed"
    } else if report["interrupted"] == true {
        "that dry run was interrupted"
    } else if report["intent"].is_null() {
        "it has no `intent`, which older versions of azsync do not write"
    } else if report["version"] != 1 || report["intent"]["version"] != VERSION {
        "another version of azsync wrote it, in a format that this one does not know"
    } else {
        return None;
    })
}
