//! Folders that a scope has left behind when it was renamed or moved.

use super::names::{clean, split_scope_folder_name};
use super::scopes::Layout;
use crate::id::Scope;
use crate::path::RepoPath;

impl Layout {
    /// The nearest folder around `file` that has no marker, but is named like a management group or
    /// subscription that the tree has elsewhere, together with that scope.
    pub fn former_folder(&self, file: &RepoPath) -> Option<(RepoPath, Scope)> {
        let state = self.folders_of(&Scope::Tenant).first()?;
        let candidates: Vec<_> = folders_named_like_scopes(state, file).collect();
        candidates.into_iter().rev().find_map(|(folder, name)| {
            let folder = RepoPath::new(folder).ok()?;
            if self.scope_of(&folder.join("file").ok()?).is_some() {
                return None;
            }
            Some((folder, self.scope_named(name)?.clone()))
        })
    }

    /// The management group or subscription whose folder's name ends in `(name)`.
    fn scope_named(&self, wanted: &str) -> Option<&Scope> {
        let wanted = clean(wanted);
        self.scopes().find(|scope| match scope {
            Scope::ManagementGroup(name) | Scope::Subscription(name) => {
                clean(name.as_str()) == wanted
            }
            Scope::Tenant | Scope::ResourceGroup { .. } => false,
        })
    }
}

/// The folders around `file` that are named `display name (name)`, outermost first, each with its `name`.
///
/// Scopes lie directly in one another, so nothing counts below a folder with another kind of name.
pub fn folders_named_like_scopes<'a>(
    state: &RepoPath,
    file: &'a RepoPath,
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let text = if file.is_within(state) {
        file.as_str()
    } else {
        ""
    };
    let start = state.as_str().len();
    text.match_indices('/')
        .filter(move |(end, _)| *end > start)
        .map(|(end, _)| &text[..end])
        .take_while(|folder| folder.ends_with(')'))
        .filter_map(|folder| {
            let own_name = folder.rsplit('/').next()?;
            let (_, name) = split_scope_folder_name(own_name)?;
            Some((folder, name))
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn a_former_folder_is_named_like_a_scope_that_lies_elsewhere() {
        let path = |text| RepoPath::new(text).unwrap();
        let markers = [
            path("root/new (corp)/microsoft.management_managementgroups-corp.json"),
            path("root/new (corp)/pay (s)/microsoft.subscription_subscriptions-s.json"),
        ];
        let layout = Layout::new(&Settings::default(), markers.iter());
        let group = Scope::ManagementGroup("corp".into());
        let subscription = Scope::Subscription("s".into());
        for (file, expected) in [
            ("root/old (Corp)/a.json", Some(("root/old (Corp)", group))),
            (
                "root/old (corp)/pay (s)/rg/a.json",
                Some(("root/old (corp)/pay (s)", subscription)),
            ),
            ("root/new (corp)/pay (s)/rg/a.json", None),
            ("root/old (other)/a.json", None),
            ("root/archive/old (corp)/a.json", None),
            ("docs/old (corp)/a.json", None),
        ] {
            let expected = expected.map(|(folder, scope)| (path(folder), scope));
            assert_eq!(layout.former_folder(&path(file)), expected, "{file}");
        }
    }
}
