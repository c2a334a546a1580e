//! Asks Azure for the management groups and subscriptions that this identity can see.

use futures::future::join;

use super::Problems;
use crate::arm::{self, Group, Subscription};
use crate::diagnostic::Diagnostic;
use crate::id::Name;

/// An identity without access to any group may be denied the list.
pub async fn listings(
    client: &arm::Client,
) -> Result<(Vec<arm::GroupSummary>, Vec<Subscription>), Diagnostic> {
    let (groups, subscriptions) = join(client.management_groups(), client.subscriptions()).await;
    let groups = match groups {
        Err(error) if error.is_denied() => Vec::new(),
        groups => groups.map_err(|error| {
            error.diagnostic("read-failed", "cannot list the management groups")
        })?,
    };
    let subscriptions = subscriptions
        .map_err(|error| error.diagnostic("read-failed", "cannot list the subscriptions"))?;
    Ok((groups, subscriptions))
}

/// The highest of the groups, with all below them, and whether any was denied.
pub async fn highest(
    client: &arm::Client,
    starts: &[Name],
    problems: &mut Problems,
) -> Result<(Vec<Group>, bool), Diagnostic> {
    let (mut tops, mut failed) = (Vec::<Group>::new(), false);
    for name in starts {
        if tops.iter().any(|top| contains(top, name)) {
            continue;
        }
        let what = format!("cannot read management group `{name}`");
        match client.hierarchy(name).await {
            Ok(group) => {
                tops.retain(|top| !contains(&group, &top.name));
                tops.push(group);
            }
            Err(error) if error.is_denied() || error.is_absent() => {
                failed = true;
                problems.unread(error.diagnostic("scope-unreadable", what));
            }
            Err(error) => return Err(error.diagnostic("read-failed", what)),
        }
    }
    Ok((tops, failed))
}

fn contains(group: &Group, name: &Name) -> bool {
    group.name == *name || group.groups.iter().any(|child| contains(child, name))
}
