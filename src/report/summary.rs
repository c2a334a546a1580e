//! The counts and the verdict that open or close a report. Holds no untrusted text.

use super::rows::{Kind, rows};
use super::text::count;
use super::{
    Action, Body, ChangeKind, CheckStatus, CommandName, FileChange, FileChangeKind, Outcome,
    Report, Step,
};

/// One sentence without its full stop: `Plan: 1 to create, 1 to delete`.
///
/// `stress` marks the count of deletions.
pub fn summary(report: &Report, stress: impl Fn(&str) -> String) -> String {
    let subject = subject(report);
    let mut parts = match &report.body {
        Body::Push { steps, .. } if report.dry_run => plan(steps, stress),
        Body::Push { steps, .. } => outcomes(steps, stress),
        Body::Files { files } => file_counts(report, files, stress),
        Body::Expand { resources, .. } => vec![count(resources.len(), "resource")],
        Body::Doctor { checks } => {
            let having = |status| checks.iter().filter(|check| check.status == status).count();
            let counts = [
                (CheckStatus::Passed, "passed"),
                (CheckStatus::Failed, "failed"),
                (CheckStatus::Skipped, "skipped"),
            ];
            counts
                .iter()
                .filter_map(|&(status, word)| part(having(status), word))
                .collect()
        }
        Body::None => Vec::new(),
    };
    let errors = report
        .diagnostics
        .iter()
        .filter(|problem| problem.is_error())
        .count();
    if errors > 0 && (parts.is_empty() || report.dry_run) {
        parts.insert(0, count(errors, "error"));
    }
    let state = match (report.interrupted, errors > 0, report.incomplete) {
        (true, ..) => " interrupted",
        (_, true, _) => " failed",
        (.., true) => " incomplete",
        _ => "",
    };
    match (parts.is_empty(), state) {
        (true, "") if report.command == CommandName::Drift => "No drift".to_owned(),
        (true, "") => "Nothing to do".to_owned(),
        (true, _) => format!("{subject}{state}"),
        (false, _) => format!("{subject}{state}: {}", parts.join(", ")),
    }
}

/// What a view of the plan counts instead of listing: `12 unchanged`.
pub fn unlisted(steps: &[Step]) -> Vec<String> {
    let changes = steps.iter().flat_map(|step| &step.changes);
    let unchanged =
        changes.filter(|change| change.change == ChangeKind::Unchanged && change.note.is_none());
    let folded: usize = steps.iter().map(|step| step.folded).sum();
    let noise =
        (folded > 0).then(|| format!("{} hidden as what-if noise", count(folded, "difference")));
    part(unchanged.count(), "unchanged")
        .into_iter()
        .chain(noise)
        .collect()
}

/// What became, or would become, of a file. For `drift`, how Azure differs from it.
pub fn file_word(report: &Report, change: FileChangeKind) -> &'static str {
    let [done, planned, drifted] = match change {
        FileChangeKind::Add => ["added", "to add", "only in Azure"],
        FileChangeKind::Modify => ["modified", "to modify", "changed in Azure"],
        FileChangeKind::Delete => ["removed", "to remove", "missing from Azure"],
        FileChangeKind::Move => ["moved", "to move", "moved in Azure"],
    };
    match report.command {
        CommandName::Drift => drifted,
        _ if report.dry_run => planned,
        _ => done,
    }
}

fn subject(report: &Report) -> String {
    if report.command == CommandName::Push && report.dry_run {
        return "Plan".to_owned();
    }
    let mut letters = report.command.as_str().chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}

fn plan(steps: &[Step], stress: impl Fn(&str) -> String) -> Vec<String> {
    let rows = rows(steps, false);
    let of = |kind, words| part(rows.iter().filter(|row| row.kind == kind).count(), words);
    let parts: Vec<_> = [
        of(Kind::Create, "to create"),
        of(Kind::Modify, "to modify"),
        of(Kind::Delete, "to delete").map(|text| stress(&text)),
        of(Kind::Register, "to register"),
        of(Kind::Redeploy, "to redeploy"),
        of(Kind::Unknown, "unknown"),
    ]
    .into_iter()
    .flatten()
    .collect();
    if parts.is_empty() && !steps.is_empty() {
        return vec![count(steps.len(), "step"), "no change expected".to_owned()];
    }
    parts
}

fn outcomes(steps: &[Step], stress: impl Fn(&str) -> String) -> Vec<String> {
    let having = |outcome| steps.iter().filter(move |step| step.outcome == outcome);
    let done = |action| {
        having(Outcome::Succeeded)
            .filter(|step| step.action == action && !step.has_left_all())
            .count()
    };
    [
        part(done(Action::Deploy), "deployed"),
        part(done(Action::Register), "registered"),
        part(done(Action::Delete), "deleted").map(|text| stress(&text)),
        part(
            steps.iter().filter(|step| step.has_left_all()).count(),
            "left in Azure",
        ),
        part(having(Outcome::Failed).count(), "failed"),
        part(having(Outcome::Blocked).count(), "blocked"),
        part(having(Outcome::Planned).count(), "not started"),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn file_counts(
    report: &Report,
    files: &[FileChange],
    stress: impl Fn(&str) -> String,
) -> Vec<String> {
    let of = |kind| {
        part(
            files.iter().filter(|file| file.change == kind).count(),
            file_word(report, kind),
        )
    };
    [
        of(FileChangeKind::Add),
        of(FileChangeKind::Modify),
        of(FileChangeKind::Move),
        of(FileChangeKind::Delete).map(|text| stress(&text)),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn part(number: usize, words: &str) -> Option<String> {
    (number > 0).then(|| format!("{number} {words}"))
}

/// `4f1c2ab..9be07d3`, or the head alone where there is no base.
pub fn range(report: &Report) -> String {
    let head = report
        .head
        .as_deref()
        .map_or("working tree", super::short_commit);
    match &report.base {
        Some(base) => format!("{}..{head}", super::short_commit(base)),
        None => head.to_owned(),
    }
}
