//! Brings the file of a live object up to date, and into its scope's folder.

use serde_json::Value;

use super::Reconciler;
use crate::diagnostic::{Code, Diagnostic};
use crate::path::RepoPath;
use crate::pull::files::{Allowed, ResourceFile, evaluated, names};
use crate::pull::live::Coverage;
use crate::pull::object::Object;
use crate::pull::{compare, secrets};

impl Reconciler<'_> {
    /// Rewrites the file if its meaning differs from the object's, and moves it if its folder does.
    pub(super) fn update(&mut self, file: &ResourceFile, object: &Object) {
        let path = &file.path;
        let is_above_scope = self.live.hierarchy.coverage(&object.home) == Coverage::Above;
        if is_above_scope
            || self.model.is_ignored(path)
            || self.is_unreported(file)
            || !self.check_version(object)
        {
            return;
        }
        if file.allowed == Allowed::Nothing {
            if evaluated::differs(self.model, file, object, self.live) {
                self.problems.warn(hand_written(path));
            }
            return;
        }
        let (Ok(before), Some(mut after)) = (self.model.document(path), self.live.document(object))
        else {
            return;
        };
        let mut before = before.value;
        let mut properties = compare::differences(object, &before, &after);
        if !properties.is_empty()
            && self
                .rules
                .leave_out_parts(object, [&mut before, &mut after])
        {
            properties = compare::differences(object, &before, &after);
        }
        let mut place = self.place_of(file, object);
        if properties.is_empty() && place == *path {
            return;
        }
        if self.rules.passes_over(&object.id, &self.live.hierarchy) {
            return;
        }
        if !properties.is_empty()
            && let Some(objection) = self.objection(file, object, &before, &after)
        {
            return self.problems.warn(objection);
        }
        self.draft.handled.insert(path.clone());
        if !self.is_free(&place) {
            place = path.clone();
        }
        if !properties.is_empty() {
            self.draft
                .rewrite(path, place, &object.id, &before, properties);
        } else if place != *path {
            self.draft.move_file(path, place, Some(object.id.clone()));
        }
    }

    /// Where the file belongs. One that a person has named or changed only follows its folder.
    fn place_of(&self, file: &ResourceFile, object: &Object) -> RepoPath {
        let follows_object = file.allowed == Allowed::RewriteOrRemove
            && self.rules.pending.reason(&file.path).is_none();
        match self.folders.for_pulled_files(&object.home) {
            Some(folder) if follows_object => names::inside(&folder, file.path.name()),
            _ => self.folders.relocate(&file.path),
        }
    }

    /// Why a file that differs from Azure must not be rewritten.
    fn objection(
        &self,
        file: &ResourceFile,
        object: &Object,
        before: &Value,
        after: &Value,
    ) -> Option<Diagnostic> {
        if self.rules.is_report() {
            return None;
        }

        match self.rules.pending.reason(&file.path) {
            Some(reason) => Some(reason.diagnostic(&file.path)),
            None => secrets::objection(self.model, object, after, Some(before)),
        }
    }
}

fn hand_written(path: &RepoPath) -> Diagnostic {
    Diagnostic::warning(
        Code::HandWritten,
        "left alone: it differs from Azure, but a person wrote or extended it",
    )
    .in_file(path)
    .with_hint("edit it to match Azure, or push it; or rename it, and the next pull writes a file beside it")
}
