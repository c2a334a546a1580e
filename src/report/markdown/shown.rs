//! One resource or scope: its files, who has access to it, and its values.

use super::escape::{block, code};
use super::page::{Rank, Section};
use super::{effects, folded, sentence};
use crate::report::{Access, Report, Shown};

/// Several resources are the candidates for a name, which an error lists.
pub fn sections(report: &Report, resources: &[Shown], access: &[Access]) -> Vec<Section> {
    let [shown] = resources else {
        return Vec::new();
    };
    let files = shown.files().map(|(label, file)| {
        format!(
            "- {label}: [{}]({})\n",
            code(file.as_str()),
            report.link(file)
        )
    });
    let lines = [format!("- id: {}\n", code(&shown.id))]
        .into_iter()
        .chain(files);
    let title = format!("{}\n\n", sentence(&shown.title(&report.names)));
    let mut sections =
        vec![Section::new("file", lines.map(|line| (Rank::Alert, line))).between(title, "")];
    sections.extend(effects::access(report, access));
    let body = shown.values().map(|text| block("json", text.lines()));
    let body = body.map(|body| (Rank::Detail, folded("What it evaluates to", &body, true)));
    sections.push(Section::new("body", body));
    sections
}
