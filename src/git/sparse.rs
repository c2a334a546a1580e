//! The folders of a sparse checkout, for when the index that lists its files cannot be read.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, iter};

use crate::path::RepoPath;

/// The patterns of cone mode; see git-sparse-checkout(1). Other patterns vouch for no file.
pub(super) struct Sparse {
    patterns: HashSet<String>,
}

impl Sparse {
    pub fn read(git_directory: &Path, cone: bool) -> Self {
        let text = fs::read_to_string(git_directory.join("info/sparse-checkout"));
        let text = text.ok().filter(|_| cone).unwrap_or_default();
        Self {
            patterns: text.lines().map(|line| line.replace('\\', "")).collect(),
        }
    }

    /// Whether the checkout may be the reason that a file is not on disk.
    pub fn may_leave_out(&self, file: &RepoPath) -> bool {
        let folder = file.folder();
        if folder.is_root() {
            return !self.patterns.contains("/*");
        }
        let is_listed = |folder: &RepoPath| self.patterns.contains(&format!("/{folder}/"));
        let is_whole = |folder: RepoPath| {
            is_listed(&folder) && !self.patterns.contains(&format!("!/{folder}/*/"))
        };
        let mut above = iter::successors(Some(folder.folder()), |folder| {
            (!folder.is_root()).then(|| folder.folder())
        });
        !is_listed(&folder) && !above.any(is_whole)
    }
}
