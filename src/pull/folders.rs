//! Where each scope's folder belongs, and so where every file in it goes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::outline::{Node, Outline, Standing};
use super::pending::Pending;
use super::{Request, names};
use crate::id::Scope;
use crate::layout::{self, Layout};
use crate::path::RepoPath;
use crate::settings::Settings;

pub struct Folders<'a> {
    settings: &'a Settings,
    layout: &'a Layout,
    /// Of management groups and subscriptions.
    places: BTreeMap<Scope, RepoPath>,
    /// From a folder as it is to where it goes. A file follows the nearest such folder above it.
    moves: HashMap<RepoPath, RepoPath>,
}

impl<'a> Folders<'a> {
    pub fn new(
        request: &Request<'a>,
        layout: &'a Layout,
        outline: &Outline,
        pending: &Pending,
    ) -> Self {
        let settings = request.settings;
        let mut folders = Self {
            settings,
            layout,
            places: BTreeMap::new(),
            moves: HashMap::new(),
        };
        // Another job may be pulling what `--scope` leaves out, so that stays exactly where it is.
        for scope in layout
            .scopes()
            .filter(|scope| matches!(scope, Scope::ManagementGroup(_) | Scope::Subscription(_)))
        {
            if matches!(outline.standing(scope), Standing::Outside | Standing::Above) {
                folders.moves.extend(
                    layout
                        .folders_of(scope)
                        .iter()
                        .map(|folder| (folder.clone(), folder.clone())),
                );
            }
        }
        let stranded = stranded(request, layout);
        let is_rerooted = request.options.rebuild && !settings.partial_mg_discovery_root.is_empty();
        for node in &outline.nodes {
            let present = layout.folders_of(&node.scope);
            let is_edited = layout
                .marker_of(&node.scope)
                .is_some_and(|marker| pending.reason(marker).is_some());
            let is_pulled = matches!(
                outline.standing(&node.scope),
                Standing::Read | Standing::Skipped
            ) && !is_edited;
            let above = match (outline.parent(&node.scope), present.first()) {
                (Some(parent), _) => folders.places[parent].clone(),
                // The groups above it cannot be read, which is no reason to move it.
                (None, Some(folder)) if !is_rerooted => folders.relocate(folder).folder(),
                (None, _) => settings.state.clone(),
            };
            let place = match present.first() {
                Some(folder) if !is_pulled => folders.relocate(folder),
                _ => names::inside(&above, &folder_name(node, present)),
            };
            let ending = format!(
                "({})",
                layout::clean(
                    node.scope
                        .to_string()
                        .rsplit('/')
                        .next()
                        .unwrap_or_default()
                )
            );
            let sources = match is_pulled {
                true => present
                    .iter()
                    .chain(stranded.get(&ending).into_iter().flatten())
                    .collect(),
                false => Vec::from_iter(present.first()),
            };
            folders.moves.extend(
                sources
                    .into_iter()
                    .map(|folder| (folder.clone(), place.clone())),
            );
            folders.places.insert(node.scope.clone(), place);
        }
        if folders.moves.iter().all(|(from, to)| from == to) {
            folders.moves.clear();
        }
        folders
    }

    /// Where a file or folder ends up when the scopes around it have moved.
    pub fn relocate(&self, path: &RepoPath) -> RepoPath {
        if self.moves.is_empty() {
            return path.clone();
        }
        let text = path.as_str();
        let mut ends = [text.len()]
            .into_iter()
            .chain(text.rmatch_indices('/').map(|(at, _)| at));
        let moved = ends.find_map(|end| {
            Some(names::inside(
                self.moves.get(&text[..end])?,
                text[end..].trim_start_matches('/'),
            ))
        });
        moved.unwrap_or_else(|| path.clone())
    }

    /// Where a scope's generated files go. None for a resource group that no folder can stand for.
    pub fn generated(&self, scope: &Scope) -> Option<RepoPath> {
        let folder = match (scope, self.layout.folders_of(scope).first()) {
            (Scope::ResourceGroup { .. }, Some(folder)) => self.relocate(folder),
            (Scope::ResourceGroup { subscription, name }, None) => {
                let cleaned = layout::clean(name.as_str());
                let generated = self
                    .settings
                    .generated_folder
                    .as_deref()
                    .and_then(|path| path.split('/').next());
                // The folder's name is all that tells a push which group it is.
                let is_faithful = cleaned.chars().count() >= name.as_str().chars().count()
                    && cleaned.len() <= 255;
                if !is_faithful || cleaned == ".git" || generated == Some(&cleaned) {
                    return None;
                }
                names::inside(
                    self.places
                        .get(&Scope::Subscription(subscription.clone()))?,
                    &cleaned,
                )
            }
            _ => self.places.get(scope)?.clone(),
        };
        Some(names::generated_folder(self.settings, &folder))
    }
}

/// A folder that differs only in letter case or Unicode form keeps its spelling.
fn folder_name(node: &Node, present: &[RepoPath]) -> String {
    let id = node.scope.to_string();
    let name = layout::scope_folder_name(
        &node.display_name,
        id.rsplit('/').next().unwrap_or_default(),
    );
    let spelled = present
        .iter()
        .map(RepoPath::name)
        .find(|spelled| layout::clean(spelled) == name);
    spelled.map_or(name, str::to_owned)
}

/// Folders that are named like a scope's but have lost their marker, by the `(name)` they end in.
/// AzOps leaves them behind when a scope is renamed or moved, and so does a pull that is killed.
fn stranded(request: &Request<'_>, layout: &Layout) -> BTreeMap<String, BTreeSet<RepoPath>> {
    let state = &request.settings.state;
    let marked: BTreeSet<_> = layout
        .scopes()
        .flat_map(|scope| layout.folders_of(scope))
        .map(RepoPath::as_str)
        .collect();
    let mut found: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for path in request.tree.paths().filter(|path| path.is_within(state)) {
        let text = path.as_str();
        let folders = text
            .match_indices('/')
            .filter(|(at, _)| *at > state.as_str().len())
            .map(|(at, _)| &text[..at]);
        for folder in folders
            .take_while(|folder| folder.ends_with(')'))
            .filter(|folder| !marked.contains(folder))
        {
            if let (Some(at), Ok(path)) = (folder.rfind(" ("), RepoPath::new(folder)) {
                found
                    .entry(folder[at + 1..].to_lowercase())
                    .or_default()
                    .insert(path);
            }
        }
    }
    found
}
