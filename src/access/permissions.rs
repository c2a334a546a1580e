//! What a role definition allows, and what one allows that another does not.
//! <https://learn.microsoft.com/en-us/azure/role-based-access-control/role-definitions>

use std::collections::BTreeSet;
use std::iter;

use serde_json::Value;

use crate::id::Name;
use crate::json;

/// The operations on resources and those on their data, which are granted apart: `*` among the
/// actions gives no data action.
pub struct Permissions {
    actions: Operations,
    data_actions: Operations,
}

/// What any of these blocks allows. An exception counts only within its own block.
struct Operations(Vec<Block>);

/// Patterns in which `*` stands for any text.
struct Block {
    allowed: Vec<Name>,
    excepted: Vec<Name>,
}

impl Permissions {
    /// None if only Azure knows some of them.
    pub fn of(definition: &Value) -> Option<Self> {
        let blocks = json::get(definition, &["properties", "permissions"]);
        let blocks = blocks.filter(|all| json::is_known(all))?.as_array()?;
        let operations = |allowed, excepted| {
            let block = |block| Block {
                allowed: patterns(block, allowed),
                excepted: patterns(block, excepted),
            };
            Operations(blocks.iter().map(block).collect())
        };
        Some(Self {
            actions: operations("actions", "notActions"),
            data_actions: operations("dataActions", "notDataActions"),
        })
    }

    /// Whether they write everything, with exceptions or without, or assign roles.
    pub fn are_privileged(&self) -> bool {
        ["*/write", "Microsoft.Authorization/roleAssignments/write"]
            .into_iter()
            .any(|operation| self.actions.allow(&operation.into()))
    }

    /// The operations that these allow and `other` does not, as patterns.
    pub fn beyond(&self, other: &Self) -> Vec<String> {
        let actions = self.actions.beyond(&other.actions).into_iter();
        let data_actions = self.data_actions.beyond(&other.data_actions).into_iter();
        (actions.map(|pattern| format!("`{pattern}`")))
            .chain(data_actions.map(|pattern| format!("the data action `{pattern}`")))
            .collect()
    }
}

impl Operations {
    /// A pattern stands for its most general operation, which only another wildcard matches.
    fn allow(&self, operation: &Name) -> bool {
        let any_covers = |all: &[Name]| all.iter().any(|pattern| covers(pattern, operation));
        (self.0.iter()).any(|block| any_covers(&block.allowed) && !any_covers(&block.excepted))
    }

    /// What is new is either a whole pattern, or the part of one that `other` excepts.
    fn beyond(&self, other: &Self) -> BTreeSet<Name> {
        let exceptions = || other.0.iter().flat_map(|block| &block.excepted);
        let patterns = self.0.iter().flat_map(|block| &block.allowed);
        let candidates = patterns.flat_map(|pattern| {
            let parts = exceptions().filter_map(|exception| overlap(pattern, exception));
            iter::once(pattern.clone()).chain(parts)
        });
        let mut new: BTreeSet<_> = candidates
            .filter(|candidate| self.allow(candidate) && !other.allow(candidate))
            .collect();
        let all = new.clone();
        new.retain(|one| !all.iter().any(|wider| wider != one && covers(wider, one)));
        new
    }
}

fn patterns(block: &Value, list: &str) -> Vec<Name> {
    let texts = json::items(block, &[list]).iter().filter_map(Value::as_str);
    let simple = |text: &str| {
        let mut letters = Vec::from_iter(text.trim().chars());
        letters.dedup_by(|one, other| *one == '*' && *other == '*');
        Name::new(String::from_iter(letters))
    };
    texts.map(simple).collect()
}

/// Whether `pattern` matches all that `other` does.
fn covers(pattern: &Name, other: &Name) -> bool {
    let Some((start, rest)) = pattern.key().split_once('*') else {
        return pattern == other;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = (other.key().strip_prefix(start)).and_then(|rest| rest.strip_suffix(end));
    let after = |rest, part| Some(str::split_once(rest, part)?.1);
    (inner.and_then(|inner| middle.split('*').try_fold(inner, after))).is_some()
}

/// The pattern that both match: `Microsoft.Compute/*/delete` for `Microsoft.Compute/*` and `*/delete`.
fn overlap(one: &Name, other: &Name) -> Option<Name> {
    let joined = |start: &Name, end: &Name| {
        let (start, end) = (
            start.as_str().split_once('*')?,
            end.as_str().split_once('*')?,
        );
        Some(Name::new(format!("{}*{}", start.0, end.1)))
    };
    let candidates = [
        Some(one.clone()),
        Some(other.clone()),
        joined(one, other),
        joined(other, one),
    ];
    (candidates.into_iter().flatten()).find(|found| covers(one, found) && covers(other, found))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Blocks are parted by `|`. `-` marks an exception, and `data:` a data action.
    fn role(text: &str) -> Permissions {
        let block = |text: &str| {
            let mut block = json!({ "actions": [], "notActions": [], "dataActions": [] });
            for word in text.split_whitespace() {
                let (list, pattern) = match (word.strip_prefix('-'), word.strip_prefix("data:")) {
                    (Some(pattern), _) => ("notActions", pattern),
                    (_, Some(pattern)) => ("dataActions", pattern),
                    _ => ("actions", word),
                };
                block[list].as_array_mut().unwrap().push(pattern.into());
            }
            block
        };
        let blocks = Vec::from_iter(text.split('|').map(block));
        Permissions::of(&json!({ "properties": { "permissions": blocks } })).unwrap()
    }

    #[test]
    fn a_role_gains_only_what_it_did_not_allow() {
        for (before, after, gained) in [
            ("A/read", "A/read A/write", "`A/write`"),
            ("A/read", "a/READ", ""),
            ("A/*", "A/* A/b/write", ""),
            ("A/b/read", "A/* A/b/write", "`A/*`"),
            ("*/read", "*/read A/*/read", ""),
            ("A/* -*/delete", "A/*", "`A/*/delete`"),
            ("A/* -A/b/*", "A/* -A/b/delete", "`A/b/*`"),
            ("A/* -B/delete", "A/*", ""),
            ("A/*", "A/* -A/delete", ""),
            ("A/read", "A/read B/write -B/*", ""),
            ("* -A/write", "* -A/write | A/write", "`A/write`"),
            ("*", "* data:A/read", "the data action `A/read`"),
            ("A/read", "A/* A/**", "`A/*`"),
        ] {
            let found = role(after).beyond(&role(before)).join(", ");
            assert_eq!(found, gained, "from {before} to {after}");
        }
    }

    #[test]
    fn a_role_is_privileged_if_it_writes_everything_or_assigns_roles() {
        for (permissions, expected) in [
            ("*", true),
            ("* -Microsoft.Authorization/*/Write", true),
            ("*/Write", true),
            ("microsoft.authorization/*", true),
            ("Microsoft.Authorization/roleAssignments/*", true),
            ("* -*/write", false),
            ("*/read Microsoft.Compute/*", false),
            ("Microsoft.Authorization/*/read", false),
            ("data:*", false),
        ] {
            assert_eq!(
                role(permissions).are_privileged(),
                expected,
                "{permissions}"
            );
        }
    }

    #[test]
    fn one_unknown_action_leaves_the_permissions_unknown() {
        let permissions = json!([{ "actions": ["*/read", json::unknown()] }]);
        let definition = json!({ "properties": { "permissions": permissions } });
        assert!(Permissions::of(&definition).is_none());
    }
}
