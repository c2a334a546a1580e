//! The reasons for which a changed file leads to no step.

use crate::diagnostic::{Code, Diagnostic};
use crate::path::RepoPath;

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
    Copy,
    CopyRemoved,
    Stale,
    RevertedPull,
    SystemAssignment,
    EligibilityExists,
}

impl Skip {
    /// A warning, for a skip that the author may not expect.
    pub fn warning(self, path: &RepoPath, hint: impl std::fmt::Display) -> Diagnostic {
        let (code, message) = self.text();
        Diagnostic::warning(code, message)
            .in_file(path)
            .with_hint(hint)
    }

    pub fn code(self) -> Code {
        self.text().0
    }

    /// The reason in words.
    pub fn message(self) -> &'static str {
        self.text().1
    }

    fn text(self) -> (Code, &'static str) {
        match self {
            Self::Ignored => (Code::Ignored, "`Azsync.Ignore` lists it"),
            Self::NotATemplate => (
                Code::NotATemplate,
                "it is neither a template nor a parameter file",
            ),
            Self::NoScope => (
                Code::NoScope,
                "its folder is no management group, subscription or resource group",
            ),
            Self::Input => (Code::Input, "it only serves other templates"),
            Self::Moved => (Code::Moved, "it moved within its scope, unchanged"),
            Self::OrphanedParameters => (Code::OrphanedParameters, "its template was deleted"),
            Self::Shadowed => (
                Code::Shadowed,
                "a file of the same name in the other language is deployed in its place",
            ),
            Self::NeedsParameters => (
                Code::NeedsParameters,
                "it is deployed only through its `.x` parameter files",
            ),
            Self::ParametersUnchanged => (
                Code::ParametersUnchanged,
                "its template changed, but `DeployAllMultipleTemplateParameterFiles` is off",
            ),
            Self::GovernsNothing => (
                Code::GovernsNothing,
                "no template is deployed as a stack by it",
            ),
            Self::NothingToRegister => (
                Code::NothingToRegister,
                "it asks for nothing to be registered or created",
            ),
            Self::ScopeLeft => (
                Code::ScopeLeft,
                "its subscription or management group left the repository, so nothing there is deleted",
            ),
            Self::StillDeclared => (
                Code::StillDeclared,
                "another file still declares what it declared",
            ),
            Self::DeletionUnsupported => (
                Code::DeletionUnsupported,
                "resources of this kind are not deleted with their file; it is left in Azure",
            ),
            Self::DeletionOff => (
                Code::DeletionOff,
                "`CustomTemplateResourceDeletion` is off, so what it declared is left in Azure",
            ),
            Self::DeletedWithGroup => (
                Code::DeletedWithGroup,
                "its resource goes with the resource group",
            ),
            Self::UncertainDeletion => (
                Code::UncertainDeletion,
                "nothing is deleted on a guess; what it declared is left in Azure",
            ),
            Self::Copy => (
                Code::Copy,
                "it is a pulled copy of what a written file owns",
            ),
            Self::CopyRemoved => (
                Code::Copy,
                "it was a pulled copy of what a written file owned, so removing it deletes nothing",
            ),
            Self::Stale => (
                Code::Stale,
                "a push has since changed or deleted its resource through another file, so it is not redeployed",
            ),
            Self::RevertedPull => (
                Code::UndonePull,
                "the revert of a pull removed it, so its resource is left in Azure",
            ),
            Self::SystemAssignment => (
                Code::SystemAssignment,
                "Microsoft manages its policy assignment, which is neither deployed nor deleted",
            ),
            Self::EligibilityExists => (
                Code::EligibilityExists,
                "Azure's eligible roles are already as it asks, and a request is taken only once",
            ),
            Self::NothingToDelete => (Code::NothingToDelete, "it declared no resource"),
        }
    }
}
