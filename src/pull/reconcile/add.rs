//! Gives a file to each live object that has none.

use serde_json::Value;

use super::{Reconciler, ignored, not_exported};
use crate::diagnostic::Diagnostic;
use crate::id::{ResourceId, Scope};
use crate::path::RepoPath;
use crate::pull::files::names;
use crate::pull::object::Object;
use crate::pull::{compare, secrets};

impl Reconciler<'_> {
    /// Adds the object's file, which may replace a file that is no longer needed.
    pub(super) fn add(&mut self, identity: &ResourceId, object: &Object) {
        if self.rules.passes_over(identity, &self.live.hierarchy) {
            return;
        }
        if let Some(objection) = self.pending_removal(identity, object) {
            return self.problems.warn(objection);
        }
        if !self.check_version(object) {
            return;
        }
        let Some(place) = self.choose_path(object) else {
            return;
        };
        let replaced = self.draft.replaceable.get(&place).map(|old| old.file);
        // Most new files need no comparison, so their content is only made when they are written.
        if replaced.is_none() && !secrets::may_have_any(self.model, object) {
            return self.draft.add(place, &object.id);
        }
        let after = self.live.document(object).unwrap_or_default();
        let before: Option<Value> =
            replaced.and_then(|file| Some(self.model.document(&file.path).ok()?.value));
        if let Some(objection) = secrets::objection(self.model, object, &after, before.as_ref()) {
            self.problems.warn(objection);
            // A report names the object all the same. The warning tells why a pull will not help.
            if !self.rules.is_report() {
                return self.keep_old_file(&place, object);
            }
        }
        let Some(replaced) = replaced else {
            return self.draft.add(place, &object.id);
        };
        self.draft.replaceable.remove(&place);
        let before = before.unwrap_or_default();
        let properties = compare::differences(object, &before, &after);
        self.draft
            .rewrite(&replaced.path, place, &object.id, &before, properties);
    }

    /// The old file at `place` is all that the tree has of an object that gets no new one, so it stays.
    fn keep_old_file(&mut self, place: &RepoPath, object: &Object) {
        if let Some(old) = self.draft.replaceable.get_mut(place)
            && old.file.id.as_ref() == Some(&object.id)
        {
            old.is_removed = false;
        }
    }

    /// The warning for an object whose file, or whose scope's file, a person has removed and not yet pushed.
    fn pending_removal(&self, identity: &ResourceId, object: &Object) -> Option<Diagnostic> {
        let pending = self.rules.pending;
        let path = pending.former_file(identity).or_else(|| {
            let ancestors = object.id.ancestors();
            ancestors
                .filter(|above| self.files.path_of(above).is_none())
                .find_map(|above| pending.former_file(&above))
        })?;
        Some(pending.reason(path)?.diagnostic(path))
    }

    /// The path for the object's file. If there is none, a warning says why, unless the path is ignored.
    fn choose_path(&mut self, object: &Object) -> Option<RepoPath> {
        let Some(folder) = self.folders.for_pulled_files(&object.home) else {
            if matches!(object.home, Scope::ResourceGroup { .. }) && object.kind.is_marker() {
                self.problems
                    .warn_incomplete(not_exported(object, "no folder can have its name"));
            }
            return None;
        };
        let usual = names::inside(&folder, &names::file_name(object));
        // A pattern may be all that has kept this object from getting a file.
        let unmoved = self.folders.before_moves(&usual);
        if unmoved != usual && !self.rules.is_report() {
            self.problems
                .diagnostics
                .extend(ignored::warning(self.model, &unmoved, &usual));
        }
        if self.model.is_ignored(&usual) {
            return None;
        }
        if self.files.unreadable.contains(&usual) {
            let problem = not_exported(object, "its file cannot be read").in_file(&usual);
            self.problems
                .warn_incomplete(problem.with_hint("restore the file from git, or rename it"));
            return None;
        }
        if self.is_available(object, &usual) {
            return Some(usual);
        }
        // A marker works only under its usual name.
        let distinct = names::inside(&folder, &names::distinct_file_name(object));
        if !object.kind.is_marker() && self.is_available(object, &distinct) {
            return Some(distinct);
        }
        let problem = not_exported(object, "its file's name is taken or cannot be used");
        self.problems.warn_incomplete(problem.in_file(&usual));
        None
    }

    fn is_available(&self, object: &Object, path: &RepoPath) -> bool {
        let is_replaceable =
            self.draft.replaceable.contains_key(path) && !self.draft.taken.contains(path);
        names::is_usable(object, path) && (self.is_free(path) || is_replaceable)
    }
}
