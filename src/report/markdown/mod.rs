//! The Markdown view, for pull requests and step summaries.

mod escape;
mod files;
mod order;
mod page;
mod plan;

pub use escape::code;
use escape::{block, html_code, prose, table_row};
use page::{Rank, Section};

use super::summary::summary;
use super::text::{count, shorten, sides};
use super::{Body, CheckStatus, Report, labels};
use crate::diagnostic::{Diagnostic, Severity};
use crate::diff::Property;
use crate::model::layout::has_pulled_name;
use crate::path::RepoPath;

/// How many entries of one sort are called out before the rest must compete for room.
const CALLED_OUT: usize = 10;
/// The most properties of one resource, and characters of one value.
const PROPERTIES: usize = 50;
const VALUE: usize = 240;

/// At most `budget` bytes, given a kilobyte or more. Says what it had to leave out.
pub fn markdown(report: &Report, budget: usize) -> String {
    let (alerts, content) = match &report.body {
        Body::Push { steps, skipped, .. } => plan::sections(report, steps, skipped),
        Body::Files { files } => files::sections(report, files),
        Body::Expand { resources, outputs } => {
            let part = |(heading, value): (String, &serde_json::Value)| {
                (
                    Rank::Detail,
                    folded(
                        &html_code(&heading),
                        &block("json", format!("{value:#}").lines()),
                    ),
                )
            };
            (
                Vec::new(),
                vec![Section::new(
                    "resource",
                    labels::expansion(resources, outputs).into_iter().map(part),
                )],
            )
        }
        Body::Doctor { checks } => {
            let rows = checks.iter().map(|check| {
                let status = match check.status {
                    CheckStatus::Passed => "passed",
                    CheckStatus::Failed => "**failed**",
                    CheckStatus::Skipped => "skipped",
                };
                (
                    Rank::Row,
                    table_row(&[
                        check.name.to_owned(),
                        status.to_owned(),
                        prose(&check.detail),
                    ]),
                )
            });
            (
                Vec::new(),
                vec![table("check", &["Check", "Result", "Detail"], rows)],
            )
        }
        Body::None => (Vec::new(), Vec::new()),
    };
    let mut sections = alerts;
    sections.extend(
        [Severity::Error, Severity::Warning, Severity::Note]
            .map(|severity| problems(report, severity)),
    );
    sections.extend(content);
    let title = format!(
        "### {}",
        summary(report, |deletions| format!("**{deletions}**"))
    );
    page::fit(&title, &sections, budget)
}

fn problems(report: &Report, severity: Severity) -> Section {
    let (noun, label, rank) = match severity {
        Severity::Error => ("error", "Error", Rank::Alert),
        Severity::Warning => ("warning", "Warning", Rank::Warning),
        Severity::Note => ("note", "Note", Rank::Extra),
    };
    let problems = report
        .diagnostics
        .iter()
        .filter(|problem| problem.severity == severity);
    let items = problems.enumerate().map(|(index, found)| {
        (
            if index < CALLED_OUT {
                rank
            } else {
                Rank::Extra
            },
            problem(label, found),
        )
    });
    Section::new(noun, items)
}

fn problem(label: &str, problem: &Diagnostic) -> String {
    let mut text = format!("- **{label}:** {}\n", prose(&problem.message));
    if let Some(path) = &problem.path {
        let line = problem
            .line
            .map(|line| format!(", line {line}"))
            .unwrap_or_default();
        text += &format!("  - In {}{line}\n", code(path));
    }
    for note in problem.notes.iter().take(3) {
        text += &format!("  - {}\n", code(note));
    }
    if problem.notes.len() > 3 {
        text += &format!(
            "  - and {} in the log\n",
            count(problem.notes.len() - 3, "more note")
        );
    }
    if let Some(hint) = &problem.hint {
        text += &format!("  - Hint: {}\n", prose(hint));
    }
    text
}

/// One of GitHub's coloured boxes, listing the first few entries.
fn callout(kind: &str, lead: &str, entries: &[String]) -> Section {
    let mut text = format!("> [!{kind}]\n> {lead}\n");
    text.extend(
        entries
            .iter()
            .take(CALLED_OUT)
            .map(|entry| format!("> - {entry}\n")),
    );
    if entries.len() > CALLED_OUT {
        text += &format!("> - and {} more\n", entries.len() - CALLED_OUT);
    }
    Section::new(
        "callout",
        (!entries.is_empty()).then_some((Rank::Alert, text)),
    )
}

fn table(
    noun: &'static str,
    columns: &[&str],
    rows: impl Iterator<Item = (Rank, String)>,
) -> Section {
    let head = format!(
        "| {} |\n|{}\n",
        columns.join(" | "),
        " --- |".repeat(columns.len())
    );
    Section::new(noun, rows).between(head, "")
}

/// A pulled file's name only repeats the resource, and would squeeze the other columns.
fn file_cell(file: &RepoPath) -> String {
    if has_pulled_name(file) {
        "generated".to_owned()
    } else {
        code(file.name())
    }
}

/// The folded differences of one resource, if it has any.
fn diff(subject: &str, place: &str, properties: &[Property]) -> Option<(Rank, String)> {
    if properties.is_empty() {
        return None;
    }
    let mut lines = Vec::new();
    for property in properties.iter().take(PROPERTIES) {
        let (path, (before, after)) = (shorten(&property.path, VALUE), sides(property, VALUE));
        lines.extend(before.map(|value| format!("- {path}: {value}")));
        lines.extend(after.map(|value| format!("+ {path}: {value}")));
    }
    if properties.len() > PROPERTIES {
        lines.push(format!(
            "# and {} in the JSON report",
            count(properties.len() - PROPERTIES, "more property")
        ));
    }
    let summary = format!(
        "{} in {}: {}",
        html_code(subject),
        html_code(place),
        count(properties.len(), "property")
    );
    Some((Rank::Detail, folded(&summary, &block("diff", lines.iter()))))
}

fn folded(summary: &str, content: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{content}\n</details>\n")
}

#[cfg(test)]
mod tests;
