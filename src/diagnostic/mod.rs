//! Problems as the user is told them: what is wrong, where, and what to do about it.

mod code;

use std::fmt::Display;
use std::ops::{Deref, DerefMut, Range};

pub use code::Code;
use serde::Serialize;

/// One error, warning or note. Boxed, since it travels in `Result`s.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Details {
    pub severity: Severity,
    /// A stable name for the kind of problem, such as `invalid-json`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub code: Code,
    pub path: Option<String>,
    pub line: Option<usize>,
    pub message: String,
    /// What to do next.
    pub hint: Option<String>,
    /// Further facts, such as Azure's own errors and the correlation id.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub snippet: Option<Snippet>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// The part of a source line that is safe to show, and the bytes of it to underline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snippet {
    pub text: String,
    pub marked: Range<usize>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Display) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: impl Display) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn new(severity: Severity, code: Code, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            severity,
            code,
            path: None,
            line: None,
            message,
            hint: None,
            notes: Vec::new(),
            snippet: None,
        }))
    }

    pub fn in_file(mut self, path: impl Display) -> Self {
        self.path = Some(path.to_string());
        self
    }

    pub fn at_line(mut self, line: usize) -> Self {
        self.line = Some(line);
        self
    }

    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    pub fn with_note(mut self, note: impl Display) -> Self {
        self.notes.push(note.to_string());
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

/// The `most` first entries of a list, and then one that counts the others: `and 3 more`.
pub fn first_few(mut entries: Vec<String>, most: usize) -> Vec<String> {
    let rest = entries.len().saturating_sub(most);
    entries.truncate(most);
    entries.extend((rest > 0).then(|| format!("and {rest} more")));
    entries
}

/// The candidate that `name` most likely is a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
