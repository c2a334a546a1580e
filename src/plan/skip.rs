//! The reasons for which a changed file leads to no step.

use crate::diagnostic::Diagnostic;
use crate::path::RepoPath;
use crate::report::Skipped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    Ignored,
    NotATemplate,
    NoScope,
    Input,
    Moved,
    OrphanedParameters,
    Shadowed,
    NeedsParameters,
    ParametersUnchanged,
    GovernsNothing,
    NothingToRegister,
    ScopeLeft,
    StillDeclared,
    DeletionUnsupported,
    DeletionOff,
    DeletedWithGroup,
    UncertainDeletion,
    NothingToDelete,
}

impl Skip {
    pub fn of(self, path: &RepoPath) -> Skipped {
        let (reason, message) = self.text();
        Skipped {
            path: path.clone(),
            reason,
            message,
        }
    }

    /// A warning, for a skip that the author may not expect.
    pub fn warning(self, path: &RepoPath, hint: impl std::fmt::Display) -> Diagnostic {
        let (code, message) = self.text();
        Diagnostic::warning(code, message)
            .in_file(path)
            .with_hint(hint)
    }

    pub fn code(self) -> &'static str {
        self.text().0
    }

    fn text(self) -> (&'static str, &'static str) {
        match self {
            Self::Ignored => ("ignored", "`Azsync.Ignore` lists it"),
            Self::NotATemplate => (
                "not-a-template",
                "it is neither a template nor a parameter file",
            ),
            Self::NoScope => (
                "no-scope",
                "its folder is no management group, subscription or resource group",
            ),
            Self::Input => ("input", "it only serves other templates"),
            Self::Moved => ("moved", "it moved within its scope, unchanged"),
            Self::OrphanedParameters => ("orphaned-parameters", "its template was deleted"),
            Self::Shadowed => (
                "shadowed",
                "a file of the same name in the other language is deployed in its place",
            ),
            Self::NeedsParameters => (
                "needs-parameters",
                "it is deployed only through its `.x` parameter files",
            ),
            Self::ParametersUnchanged => (
                "parameters-unchanged",
                "its template changed, but `DeployAllMultipleTemplateParameterFiles` is off",
            ),
            Self::GovernsNothing => (
                "governs-nothing",
                "no template is deployed as a stack by it",
            ),
            Self::NothingToRegister => (
                "nothing-to-register",
                "it asks for nothing to be registered or created",
            ),
            Self::ScopeLeft => (
                "scope-left",
                "its subscription or management group left the repository, so nothing there is deleted",
            ),
            Self::StillDeclared => (
                "still-declared",
                "another file still declares what it declared",
            ),
            Self::DeletionUnsupported => (
                "deletion-unsupported",
                "resources of this kind are not deleted with their file; it is left in Azure",
            ),
            Self::DeletionOff => (
                "deletion-off",
                "`CustomTemplateResourceDeletion` is off, so what it declared is left in Azure",
            ),
            Self::DeletedWithGroup => (
                "deleted-with-group",
                "its resource goes with the resource group",
            ),
            Self::UncertainDeletion => (
                "uncertain-deletion",
                "nothing is deleted on a guess; what it declared is left in Azure",
            ),
            Self::NothingToDelete => ("nothing-to-delete", "it declared no resource"),
        }
    }
}
