//! Warns of the files whose grants cannot be listed, such as those that link to a template.

use std::collections::BTreeSet;

use super::pushed::{Done, Pushed};
use super::{Move, grant};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::Scope;
use crate::model::Model;
use crate::path::RepoPath;

/// Those that may have grants at or above a scope. Ask for the grants there first.
pub(super) fn above(model: &Model, scope: &Scope) -> Vec<Diagnostic> {
    warnings(hiding(model, scope))
}

/// Those that the steps send, and those that a moved scope may inherit from.
pub(super) fn in_push(pushed: &Pushed, moves: &[Move]) -> Vec<Diagnostic> {
    let opaque = |done: &Done| {
        let loaded = &done.step.deploy().filter(|_| done.is_whole())?.loaded;
        let is_opaque = loaded.resources().any(|resource| resource.opaque);
        let is_said = (loaded.warnings.iter()).any(|warning| warning.code == Code::NotEvaluated);
        (is_opaque && !is_said).then(|| loaded.unit.path().clone())
    };
    let parents = (moves.iter()).flat_map(|moved| [moved.from.first(), moved.to.first()]);
    let inherited = (parents.flatten()).flat_map(|parent| hiding(pushed.base.model, parent));
    warnings(pushed.done.iter().filter_map(opaque).chain(inherited))
}

fn hiding(model: &Model, scope: &Scope) -> Vec<RepoPath> {
    grant::TYPES
        .map(|kind| model.may_hide(kind, scope))
        .concat()
}

fn warnings(files: impl IntoIterator<Item = RepoPath>) -> Vec<Diagnostic> {
    let warning = |file| {
        let message =
            "this file may hold further grants, since not all that it deploys can be listed";
        Diagnostic::warning(Code::PartlyKnown, message)
            .in_file(file)
            .with_hint("`azsync expand` on the file tells why")
    };
    BTreeSet::from_iter(files)
        .into_iter()
        .map(warning)
        .collect()
}
