//! Where a reader finds the files that a report names.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Report;
use crate::path::RepoPath;

/// What is encoded in a path, so that it is one address and cannot end a link in Markdown.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Clone, Default)]
pub struct Links {
    /// The address of the repository on GitHub.
    repository: Option<String>,
    /// The files that the head lacks, and that are found at the base.
    pub removed: BTreeSet<RepoPath>,
}

impl Links {
    /// Takes the repository from the variables of a GitHub runner, if this is one.
    pub fn locate(&mut self, variables: &BTreeMap<String, String>) {
        let server = variables.get("GITHUB_SERVER_URL");
        let both = server.zip(variables.get("GITHUB_REPOSITORY"));
        self.repository = both.map(|(server, repository)| format!("{server}/{repository}"));
    }
}

impl Report {
    /// The file at its commit on GitHub or, anywhere else, its path from the repository's root.
    pub(super) fn link(&self, file: &RepoPath) -> String {
        let commit = match self.links.removed.contains(file) {
            true => &self.base,
            false => &self.head,
        };
        let path = utf8_percent_encode(file.as_str(), ENCODED);
        match self.links.repository.as_ref().zip(commit.as_ref()) {
            // A comment has little room, and twelve digits tell a commit from all others.
            Some((repository, commit)) => format!("{repository}/blob/{commit:.12}/{path}"),
            None => path.to_string(),
        }
    }
}
