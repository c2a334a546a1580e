//! Removes the pulled files whose resource is gone, or has another file.

use std::mem;

use super::Reconciler;
use super::draft::Replaceable;
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::pull::files::{Allowed, ResourceFile};
use crate::pull::live::{Coverage, Selection};
use crate::pull::object::ObjectKind;

impl<'a> Reconciler<'a> {
    /// Marks the files that no live object needs. They stay for now, as a new file may replace one.
    pub(super) fn find_removals(&mut self) {
        let files = self.files;
        for file in files.primary.values() {
            self.mark_if_unneeded(file, false);
        }
        for file in &files.surplus {
            self.mark_if_unneeded(file, true);
        }
    }

    /// Removes the marked files that nothing has replaced. Those that stay move with their scope.
    pub(super) fn finish_removals(&mut self) {
        for Replaceable { file, is_removed } in mem::take(&mut self.draft.replaceable).into_values()
        {
            if is_removed {
                if self.is_system_assignment(file) {
                    self.problems.warn(system_assignment(file));
                }
                self.draft.remove(file);
            } else {
                self.move_with_scope(&file.path);
            }
        }
    }

    fn mark_if_unneeded(&mut self, file: &'a ResourceFile, is_surplus: bool) {
        if file.allowed != Allowed::RewriteOrRemove || self.is_unreported(file) {
            return;
        }
        // Nothing has changed in Azure: the file only should never have been pulled.
        if self.rules.is_report() && self.is_system_assignment(file) {
            return;
        }
        let is_removed = self.is_redundant(file, is_surplus);
        if !(is_removed || is_surplus) || self.model.is_ignored(&file.path) {
            return;
        }
        if file
            .id
            .as_ref()
            .is_some_and(|id| self.rules.passes_over(id, &self.live.hierarchy))
        {
            return;
        }
        if let Some(reason) = self.rules.pending.reason(&file.path) {
            if is_removed {
                self.problems.warn(reason.diagnostic(&file.path));
            }
            return;
        }
        self.draft.handled.insert(file.path.clone());
        let replaceable = &mut self.draft.replaceable;
        let mut place = self.folders.relocate(&file.path);
        // After an unfinished move, two files may be headed for one place. The file that lies there
        // keeps it, and the other is listed under its own path.
        if replaceable.contains_key(&place) {
            place = file.path.clone();
        }
        if let Some(other) = replaceable.insert(place, Replaceable { file, is_removed }) {
            replaceable.insert(other.file.path.clone(), other);
        }
    }

    fn is_system_assignment(&self, file: &ResourceFile) -> bool {
        file.id
            .as_ref()
            .is_some_and(|id| self.live.system_assignments.contains(id))
    }

    /// Whether the file's resource is known to be gone, is left out by a rebuild, or has another file.
    fn is_redundant(&self, file: &ResourceFile, is_surplus: bool) -> bool {
        let live = self.live;
        let Some(id) = &file.id else {
            let is_home_absent = file
                .home
                .id()
                .is_some_and(|scope| live.absent.contains(&scope));
            return is_home_absent || live.hierarchy.coverage(&file.home) == Coverage::Gone;
        };
        let identity = catalog::identity(id);
        let is_live = live.get(&identity).is_some();
        match live.selection(file.kind, id, &file.home) {
            Selection::Untouched => false,
            Selection::Gone => is_surplus || !is_live,
            Selection::LeftOut => self.rules.rebuild && (is_surplus || !is_live),
            Selection::Wanted if is_live => is_surplus,
            Selection::Wanted if live.has_gap(file.kind, &file.home) => false,
            Selection::Wanted => {
                live.absent.contains(&identity)
                    || live.is_orphaned(id)
                    || file.kind == ObjectKind::SubscriptionTags
                    || (file.kind == ObjectKind::Child && live.is_inline(id))
            }
        }
    }
}

fn system_assignment(file: &ResourceFile) -> Diagnostic {
    let message = "removed: Microsoft manages this policy assignment, and it stays in Azure";
    Diagnostic::warning(Code::NotExported, message).in_file(&file.path)
}
