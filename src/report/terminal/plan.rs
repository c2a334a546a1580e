//! A plan, or what became of it, grouped by scope as Azure's what-if does.

use anstyle::Style;

use super::{BOLD, DIM, GREEN, MAGENTA, RED, YELLOW, column, origin, pad, paint, property_lines};
use crate::report::labels::{self, ScopeLabels};
use crate::report::rows::{Kind, Row, rows};
use crate::report::text::plain;
use crate::report::{Report, Skipped, Step};

pub fn lines(report: &Report, steps: &[Step], skipped: &[Skipped], verbose: bool) -> Vec<String> {
    let mut blocks = Vec::new();
    if !steps.is_empty() {
        let title = if report.dry_run {
            "Plan for"
        } else {
            "Result of"
        };
        blocks.push(vec![format!("{title} {}", origin(report))]);
    }
    let scopes = ScopeLabels::of_steps(steps);
    let mut rows = rows(steps, verbose);
    rows.sort_by(|a, b| a.scope.cmp(&b.scope));
    for group in rows.chunk_by(|a, b| a.scope == b.scope) {
        let width = column(group.iter().map(|row| &row.subject));
        let mut block = vec![paint(BOLD, &scopes.long(&group[0].scope))];
        for row in group {
            block.push(line(row, width));
            block.extend(property_lines(row.properties, verbose));
        }
        blocks.push(block);
    }
    for group in skipped.chunk_by(|a, b| a.path.folder() == b.path.folder()) {
        let heading = format!("skipped in {}", labels::folder(&group[0].path));
        let line = |file: &Skipped| {
            format!(
                "  x {}  {}",
                plain(file.path.name()),
                paint(DIM, file.message)
            )
        };
        blocks.push(
            [paint(BOLD, &heading)]
                .into_iter()
                .chain(group.iter().map(line))
                .collect(),
        );
    }
    blocks.join(&String::new())
}

fn line(row: &Row, width: usize) -> String {
    let (symbol, style) = match row.kind {
        Kind::Create | Kind::Register => ('+', GREEN),
        Kind::Modify => ('~', YELLOW),
        Kind::Delete => ('-', RED),
        Kind::Unknown => ('!', MAGENTA),
        Kind::Redeploy | Kind::Unchanged => ('=', Style::new()),
    };
    let mut parts = vec![paint(
        style,
        &format!("{symbol} {}", pad(&row.subject, width)),
    )];
    parts.extend(row.setback().map(|setback| paint(RED, setback)));
    let file = labels::written_file(row.step).filter(|name| *name != row.subject);
    let unknown = (row.kind == Kind::Unknown).then_some("the result cannot be predicted");
    match (file, row.remark().as_deref().or(unknown)) {
        (_, Some(reason)) if row.kind == Kind::Delete => parts.push(plain(reason)),
        (Some(file), Some(remark)) => parts.push(paint(DIM, &format!("{file} ({remark})"))),
        (None, Some(remark)) => parts.push(paint(DIM, &format!("({remark})"))),
        (Some(file), None) => parts.push(paint(DIM, file)),
        (None, None) => {}
    }
    if parts.len() == 1 {
        parts[0] = paint(style, &format!("{symbol} {}", row.subject));
    }
    format!("  {}", parts.join("  "))
}
