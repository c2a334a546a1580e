//! Names what was not compared, in one diagnostic for each reason.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::path::RepoPath;

/// How many resources a brief diagnostic names, and how many paths of each.
const FEW: usize = 5;

/// Why a resource, or a part of one, is not compared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    UnknownResource,
    Unreadable,
    Expires,
    UnknownValues,
    WriteOnlyValues,
    UnclaimedItems,
    OmittedLists,
}

/// What a drift check has left out.
#[derive(Default)]
pub struct LeftOut(BTreeMap<Reason, Vec<Entry>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    file: Option<RepoPath>,
    /// Its id, or else its type.
    resource: String,
    paths: Vec<String>,
}

impl LeftOut {
    /// Notes a whole resource.
    pub fn resource(&mut self, reason: Reason, resource: impl Display, file: Option<&RepoPath>) {
        self.0.entry(reason).or_default().push(Entry {
            file: file.cloned(),
            resource: resource.to_string(),
            paths: Vec::new(),
        });
    }

    /// Notes the values at some paths of a resource, if there are any.
    pub fn values(
        &mut self,
        reason: Reason,
        resource: impl Display,
        file: &RepoPath,
        paths: Vec<String>,
    ) {
        if !paths.is_empty() {
            self.0.entry(reason).or_default().push(Entry {
                file: Some(file.clone()),
                resource: resource.to_string(),
                paths,
            });
        }
    }

    /// With `is_brief`, only the first few of each reason are named, and the others are counted.
    pub fn diagnostics(self, is_brief: bool) -> impl Iterator<Item = Diagnostic> {
        let most = if is_brief { FEW } else { usize::MAX };
        self.0.into_iter().map(move |(reason, mut entries)| {
            entries.sort();
            let mut diagnostic = reason.diagnostic(entries.len());
            let first = entries.first().and_then(|entry| entry.file.as_ref());
            let is_shared = |file: &_| entries.iter().all(|e| e.file.as_ref() == Some(*file));
            let shared = first.filter(is_shared);
            diagnostic.path = shared.map(ToString::to_string);
            for entry in entries.iter().take(most) {
                diagnostic.notes.push(entry.note(shared.is_none(), most));
            }
            match entries.len().saturating_sub(most) {
                0 => diagnostic,
                more => diagnostic.with_note(format!("and {more} more, which `--verbose` names")),
            }
        })
    }
}

impl Entry {
    fn note(&self, with_file: bool, most_paths: usize) -> String {
        let mut note = format!("`{}`", self.resource);
        if let Some(file) = self.file.as_ref().filter(|_| with_file) {
            note += &format!(" in `{file}`");
        }
        if !self.paths.is_empty() {
            let shown = self.paths.len().min(most_paths);
            note += &format!(": `{}`", self.paths[..shown].join("`, `"));
            if shown < self.paths.len() {
                note += &format!(" and {} more", self.paths.len() - shown);
            }
        }
        note
    }
}

impl Reason {
    fn diagnostic(self, count: usize) -> Diagnostic {
        let (resources, are) = match count {
            1 => ("1 resource".to_owned(), "is"),
            _ => (format!("{count} resources"), "are"),
        };
        let whole = |why| format!("{resources} {are} not compared: {why}");
        let part = |what, why| format!("some {what} of {resources} are not compared: {why}");
        let message = match self {
            Self::UnknownResource => whole("only Azure knows the name, condition or contents"),
            Self::Unreadable => whole("Azure does not give a reader what was written"),
            Self::Expires => whole("Azure removes a deployment script after it has run"),
            Self::UnknownValues => part("values", "they are secret, or only Azure knows them"),
            Self::WriteOnlyValues => part("values", "Azure does not give them to a reader"),
            Self::UnclaimedItems => part(
                "items in the lists",
                "a file may declare them under a name that only Azure knows",
            ),
            Self::OmittedLists => part(
                "items in the lists",
                "the template leaves the list out, and no file declares them",
            ),
        };
        let diagnostic = |severity| Diagnostic::new(severity, Code::NotCompared, &message);
        match self {
            Self::UnknownResource => diagnostic(Severity::Warning)
                .with_hint("`azsync push --dry-run` with the file asks Azure's what-if"),
            // These are ordinary, and there is nothing to do about them.
            Self::Unreadable
            | Self::Expires
            | Self::UnknownValues
            | Self::WriteOnlyValues
            | Self::UnclaimedItems
            | Self::OmittedLists => diagnostic(Severity::Note),
        }
    }
}
