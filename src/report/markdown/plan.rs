//! A plan, or what became of it: deletions first, a table, the order and the folded differences.

use super::escape::{code, prose, table_row};
use super::page::{Rank, Section};
use super::{callout, diff, file_cell, order, table};
use crate::report::labels::{self, ScopeLabels};
use crate::report::rows::{Kind, Row, rows};
use crate::report::summary::{range, unlisted};
use crate::report::text::count;
use crate::report::{Outcome, Report, Skipped, Step};

/// What goes before the errors and warnings, and what goes after them.
pub fn sections(
    report: &Report,
    steps: &[Step],
    skipped: &[Skipped],
) -> (Vec<Section>, Vec<Section>) {
    let scopes = ScopeLabels::of_steps(steps);
    let mut rows = rows(steps, false);
    rows.sort_by_key(|row| {
        (
            row.kind != Kind::Delete,
            row.step.outcome != Outcome::Failed,
            row.kind,
        )
    });

    let mut columns = vec!["Change", "Resource", "Scope", "File"];
    if !report.dry_run {
        columns.push("Outcome");
    }
    let lines = rows
        .iter()
        .map(|row| table_line(row, &scopes, report.dry_run));
    let diffs = rows
        .iter()
        .filter_map(|row| diff(&row.subject, &scopes.short(&row.scope), row.properties));
    let content = vec![
        table("change", &columns, lines),
        order::picture(steps, &scopes),
        Section::new("property diff", diffs),
        skipped_files(skipped),
        Section::new("line", facts(report, steps)),
    ];
    (vec![deletions(report, &rows, &scopes)], content)
}

fn deletions(report: &Report, rows: &[Row], scopes: &ScopeLabels) -> Section {
    let happens = |row: &&Row| report.dry_run || row.step.outcome == Outcome::Succeeded;
    let entry = |row: &Row| {
        let why = row
            .remark()
            .map(|why| format!(": {}", prose(&why)))
            .unwrap_or_default();
        format!(
            "{} from {}{why}",
            code(&row.subject),
            code(&scopes.short(&row.scope))
        )
    };
    let entries: Vec<_> = rows
        .iter()
        .filter(|row| row.kind == Kind::Delete)
        .filter(happens)
        .map(entry)
        .collect();
    let verb = if report.dry_run {
        "plan deletes"
    } else {
        "push deleted"
    };
    callout(
        "CAUTION",
        &format!("This {verb} {}:", count(entries.len(), "resource")),
        &entries,
    )
}

fn table_line(row: &Row, scopes: &ScopeLabels, dry_run: bool) -> (Rank, String) {
    let (rank, change) = match row.kind {
        Kind::Delete => (Rank::Deletion, "**delete**"),
        kind => (Rank::Row, kind.word()),
    };
    let note = row
        .note
        .map(|note| format!("<br>{}", prose(note)))
        .unwrap_or_default();
    let mut cells = vec![
        change.to_owned(),
        code(&row.subject) + &note,
        code(&scopes.short(&row.scope)),
        labels::file(row.step).map(file_cell).unwrap_or_default(),
    ];
    if !dry_run {
        let outcome = match row.step.outcome {
            Outcome::Planned => "not started",
            Outcome::Succeeded => "succeeded",
            Outcome::Failed => "**failed**",
            Outcome::Blocked => "blocked",
        };
        cells.push(outcome.to_owned());
    }
    (rank, table_row(&cells))
}

fn skipped_files(skipped: &[Skipped]) -> Section {
    let line = |file: &Skipped| {
        (
            Rank::Extra,
            format!("- {}: {}\n", code(file.path.as_str()), prose(file.message)),
        )
    };
    let head = format!(
        "<details><summary>{} skipped</summary>\n\n",
        count(skipped.len(), "changed file")
    );
    Section::new("skipped file", skipped.iter().map(line)).between(head, "\n</details>\n")
}

fn facts(report: &Report, steps: &[Step]) -> Option<(Rank, String)> {
    let reason = report
        .base_reason
        .as_ref()
        .map(|reason| format!(" (base: {})", prose(reason)));
    if report.head.is_none() && reason.is_none() {
        return None;
    }
    let origin = format!(
        "{} for {}{}",
        count(steps.len(), "step"),
        code(&range(report)),
        reason.unwrap_or_default()
    );
    let facts: Vec<_> = [origin].into_iter().chain(unlisted(steps)).collect();
    Some((Rank::Alert, format!("{}.\n", facts.join(", "))))
}
