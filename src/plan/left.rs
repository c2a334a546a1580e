//! What leaves the repository and stays in Azure.

use std::collections::BTreeSet;

use super::{Cause, Change, Finding, Skip, StackFate, Step};
use crate::catalog;
use crate::id::ResourceId;
use crate::model::Model;
use crate::path::RepoPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Left {
    /// None for those resources of the file that cannot be named.
    pub resource: Option<ResourceId>,
    /// The file that declared it.
    pub file: RepoPath,
    pub because: Staying,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staying {
    /// Its file was removed, and deletes nothing for this reason.
    Skipped(Skip),
    NoLongerDeclared,
    Detached,
}

/// Each resource that stays, once: of these steps with their changes, and of the removed files.
pub fn all_left(
    steps: &[(&Step, &[Change])],
    of_removed_files: &[Left],
    head: &Model,
) -> Vec<Left> {
    let changes = || {
        (steps.iter()).flat_map(|(step, changes)| changes.iter().map(move |change| (step, change)))
    };
    let deleted = changes().filter_map(|(_, change)| change.deleted());
    let deleted = BTreeSet::from_iter(deleted.map(catalog::identity));
    let goes = |id: &ResourceId| {
        let mut around = id.ancestors().chain([catalog::identity(id)]);
        around.any(|outer| deleted.contains(&outer))
    };
    let is_taken_over = |id| head.known_owner_nearby(id).is_some();
    let of_steps = changes().filter_map(|(step, change)| {
        let because = match change.cause.as_ref()? {
            Cause::NoLongerDeclared | Cause::MayBeLeft => Staying::NoLongerDeclared,
            Cause::Stack(StackFate::Detached) if !is_taken_over(change.id()?) => Staying::Detached,
            Cause::Result(Finding::Undeletable) => Staying::Skipped(Skip::DeletionUnsupported),
            _ => return None,
        };
        Some(Left {
            resource: change.id().cloned(),
            file: step.file().clone(),
            because,
        })
    });
    let mut seen = BTreeSet::new();
    let mut all = Vec::from_iter(of_steps.chain(of_removed_files.iter().cloned()));
    all.retain(|left| match &left.resource {
        Some(id) => !goes(id) && seen.insert(Ok(catalog::identity(id))),
        None => seen.insert(Err(left.file.clone())),
    });
    all
}
