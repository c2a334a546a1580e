//! A real push, between fetching and publishing the record of what is deployed.

use super::inputs::Event;
use super::{Job, outputs};
use crate::diagnostic::{Diagnostic, Severity};
use crate::git::{Ledger, RangeRequest};
use crate::report::Report;

pub async fn run(job: &Job<'_>) -> Result<Report, Diagnostic> {
    job.origin.fetch_ledger()?;
    let ledger = job.context.ledger(&job.repo);
    let mut published = ledger.deployed()?;
    let mut problems = Vec::new();

    let is_first = published.is_none() && job.inputs.paths.is_empty();
    let start = if is_first {
        first_base(job, &ledger)?
    } else {
        None
    };
    if let Some(revision) = start {
        // Published now, so that the next run still starts here if this one fails.
        job.origin.start_ledger(revision)?;
        match job.origin.publish_deployed(None) {
            Ok(()) => published = ledger.deployed()?,
            Err(problem) => problems.push(problem.with_severity(Severity::Warning)),
        }
    }

    outputs::set(job.variables, "deploying", "true")?;
    let mut report = job.azsync_push(&[], job.inputs.base.as_deref()).await;
    if start.is_some() && job.inputs.base.is_none() && report.base.is_some() {
        report.base_reason = Some("the commit before the first run".to_owned());
    }

    match ledger.deployed() {
        Ok(deployed) if deployed == published => {}
        Ok(_) => problems.extend(job.origin.publish_deployed(published).err()),
        Err(error) => problems.push(error.into()),
    }
    problems.extend(job.origin.publish_journal().err());
    report.diagnostics.extend(problems);
    Ok(report)
}

/// Where to start while nothing is recorded as deployed. None in a repository's first commit.
///
/// It is never a guess: `HEAD^` would leave out all but the last of several commits.
fn first_base<'a>(job: &'a Job, ledger: &Ledger) -> Result<Option<&'a str>, Diagnostic> {
    match (&job.inputs.base, &job.inputs.event) {
        (Some(base), _) => return Ok(Some(base)),
        // After an attempt with no base at all, the commit before is known not to be deployed.
        (
            None,
            Event::Push {
                before: Some(before),
            },
        ) if ledger.attempts()?.is_empty() => return Ok(Some(before)),
        (None, _) => {}
    }
    let head = RangeRequest {
        head: Some("HEAD".to_owned()),
        ..RangeRequest::default()
    };
    if job.repo.range(ledger, &head)?.base.is_none() {
        return Ok(None);
    }
    Err(Diagnostic::error("unknown-base", "no commit is recorded as deployed, and this event does not say which was").with_hint(
        "run once with the input `base` set to the last deployed commit, or to `HEAD` if all are; `paths` deploys earlier files",
    ))
}
