//! Errors and warnings, with the place, the safe part of the line and the remedy.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::diagnostic::{Diagnostic, Severity};
use crate::report::repeats::{Difference, Repeated};
use crate::report::text::plain;

/// How many of the others like a warning are named.
const OTHERS: usize = 3;

/// Each problem followed by an empty line, the errors last, where they are seen.
pub fn all(mut problems: Vec<Repeated>) -> String {
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.first.severity));
    problems
        .iter()
        .map(|problem| one(&counted(problem)) + "\n\n")
        .collect()
}

/// One problem that stands for all that are like it.
fn counted(repeated: &Repeated) -> Diagnostic {
    let mut problem = repeated.first.clone();
    problem.message += &repeated.times();
    let differing = repeated.differences().filter_map(|other| match other {
        Difference::File(other) => Some(format!("also in {}", other.path.as_ref()?)),
        Difference::Message(message) => Some(format!("also: {message}")),
    });
    problem.notes.extend(differing.take(OTHERS));
    match repeated.others.is_empty() {
        true => problem,
        false => problem.with_note("-v shows each of them"),
    }
}

fn one(problem: &Diagnostic) -> String {
    let level = match problem.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level
        .primary_title(lines(&problem.message).join(" "))
        .id(problem.code.to_string());
    let mut group = Group::with_title(title);
    if let Some(path) = problem.path.as_deref().map(plain) {
        group = match (problem.line, marked_line(problem)) {
            (Some(line), Some((text, span))) => {
                let mark = AnnotationKind::Primary.span(span);
                group.element(
                    Snippet::source(text)
                        .path(path)
                        .line_start(line)
                        .annotation(mark),
                )
            }
            (Some(line), None) => group.element(Origin::path(path).line(line)),
            (None, _) => group.element(Origin::path(path)),
        };
    }
    let notes = problem
        .notes
        .iter()
        .map(|note| Level::NOTE.no_name().message(lines(note).join("\n")));
    let hint = problem.hint.iter().map(|hint| {
        Level::HELP
            .with_name("hint")
            .message(lines(hint).join("\n"))
    });
    Renderer::styled().render(&[group.elements(notes.chain(hint))])
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(plain).collect()
}

/// The snippet escaped, with the mark moved along.
fn marked_line(problem: &Diagnostic) -> Option<(String, std::ops::Range<usize>)> {
    let snippet = problem.snippet.as_ref()?;
    let offset = |end| snippet.text.get(..end).map(|before| plain(before).len());
    Some((
        plain(&snippet.text),
        offset(snippet.marked.start)?..offset(snippet.marked.end)?,
    ))
}
