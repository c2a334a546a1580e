//! People's changes that Azure has not seen yet. A pull must not undo them.

use std::collections::{BTreeMap, BTreeSet};

use super::receipts::Receipts;
use super::{Request, held};
use crate::catalog;
use crate::diagnostic::Diagnostic;
use crate::git::{RangeRequest, Tree};
use crate::id::ResourceId;
use crate::layout::Layout;
use crate::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Uncommitted,
    Undeployed,
}

pub struct Pending {
    /// The files of `HEAD`.
    pub committed: Tree,
    /// What earlier pulls changed and nobody has committed or touched since.
    pub pulled: Vec<RepoPath>,
    reasons: BTreeMap<RepoPath, Reason>,
    /// What the changed files stood for before. If no file does now, somebody is deleting it.
    formerly: BTreeMap<ResourceId, RepoPath>,
}

impl Pending {
    pub fn find(request: &Request<'_>) -> Result<Self, Diagnostic> {
        let (repo, tree) = (request.repo, request.tree);
        let head = repo.head()?;
        let committed = head.map_or_else(|| Ok(Tree::empty()), |head| repo.tree(head))?;
        let changed = |old: &Tree, new: &Tree| {
            old.changed(new)
                .into_iter()
                .filter(|path| path.is_within(&request.settings.state))
                .collect::<Vec<_>>()
        };
        let receipts = Receipts::read(repo)?;
        let (pulled, edited): (Vec<_>, Vec<_>) =
            changed(&committed, tree).into_iter().partition(|path| {
                receipts.has(path, committed.content_id(path), tree.content_id(path))
            });
        let mut pending = Self {
            committed: committed.clone(),
            pulled,
            reasons: BTreeMap::new(),
            formerly: BTreeMap::new(),
        };
        if request.options.lists_all {
            return Ok(pending);
        }
        // Until a push has been tried, nothing says which commits Azure has seen.
        if let Some(head) = head
            && (request.ledger.deployed()?.is_some() || !request.ledger.attempts()?.is_empty())
        {
            let wanted = RangeRequest {
                base: None,
                head: Some(head.to_string()),
                dry_run: true,
            };
            let deployed = repo.range(request.ledger, &wanted)?.base_tree;
            pending.add(
                request,
                &deployed,
                changed(&deployed, &committed),
                Reason::Undeployed,
            );
        }
        pending.add(request, &committed, edited, Reason::Uncommitted);
        Ok(pending)
    }

    pub fn reason(&self, path: &RepoPath) -> Option<Reason> {
        self.reasons.get(path).copied()
    }

    /// The changed or deleted file that stood for an object.
    pub fn former_file(&self, identity: &ResourceId) -> Option<&RepoPath> {
        self.formerly.get(identity)
    }

    fn add(&mut self, request: &Request<'_>, before: &Tree, paths: Vec<RepoPath>, reason: Reason) {
        let existed: BTreeSet<_> = paths.iter().filter(|path| before.contains(path)).collect();
        if !existed.is_empty() {
            let layout = Layout::new(request.settings, before.paths());
            for path in existed {
                let id = held::identify(before, &layout, path)
                    .ok()
                    .flatten()
                    .and_then(|held| held.id);
                self.formerly
                    .extend(id.map(|id| (catalog::identity(&id), path.clone())));
            }
        }
        self.reasons
            .extend(paths.into_iter().map(|path| (path, reason)));
    }
}

impl Reason {
    /// Tells the user that a file which differs from Azure was not touched.
    pub fn diagnostic(self, path: &RepoPath) -> Diagnostic {
        let (code, cause, hint) = match self {
            Self::Uncommitted => (
                "uncommitted-changes",
                "changes that are not committed",
                "commit and push them, or discard them",
            ),
            Self::Undeployed => (
                "undeployed-changes",
                "commits that are not deployed",
                "run `azsync push`",
            ),
        };
        Diagnostic::warning(
            code,
            format!("left alone: it differs from Azure, but has {cause}"),
        )
        .in_file(path)
        .with_hint(format!("{hint}, then pull again"))
    }
}
