//! Catches up with what Resource Graph may not show yet: recent pushes, and new resource groups.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::direct::{self, ReadReason};
use crate::catalog;
use crate::diagnostic::Diagnostic;
use crate::id::{ResourceId, Scope};
use crate::pull::azure::Azure;
use crate::pull::live::{LiveTenant, Selection};
use crate::pull::object::ObjectKind;
use crate::pull::problems::Problems;

/// Reads what pushes have lately written, and each resource group that is named but was not listed.
pub async fn recent_writes(
    azure: Azure<'_>,
    recent: Vec<ResourceId>,
    scopes: &[Scope],
    live: &mut LiveTenant<'_>,
    problems: &mut Problems,
) -> Result<(), Diagnostic> {
    let mut ids = BTreeSet::new();
    for id in recent {
        // Writing a child may change its parent, and an inline child has no file of its own.
        ids.extend(iter::successors(id.parent(), ResourceId::parent));
        if catalog::inline_list_of(&id.resource_type()).is_none() {
            ids.insert(id);
        }
    }
    let mut homes: BTreeSet<_> = ids.iter().map(ResourceId::home).collect();
    homes.extend(live.objects.values().map(|object| object.home.clone()));
    homes.extend(scopes.iter().cloned());
    for home in homes {
        if matches!(home, Scope::ResourceGroup { .. }) && !live.has_group(&home) {
            ids.extend(home.id());
        }
    }
    let reads: BTreeMap<_, _> = ids
        .into_iter()
        .filter(|id| may_be_listed_late(id, live))
        .map(|id| (id, ReadReason::Pushed))
        .collect();
    direct::read(azure, "Reading recent changes", reads, live, problems).await
}

/// Whether this pull wants the object, and has it from a listing that lags behind writes.
fn may_be_listed_late(id: &ResourceId, live: &LiveTenant<'_>) -> bool {
    let kind = ObjectKind::of(id);
    match kind {
        // Only the answer says to which scope a role belongs.
        ObjectKind::RoleDefinition => !live.settings.skip_role,
        ObjectKind::ResourceGroup
        | ObjectKind::Policy
        | ObjectKind::RoleAssignment
        | ObjectKind::Resource => {
            let is_deployment = id.is_type(catalog::DEPLOYMENT) || id.is_type(catalog::STACK);
            !is_deployment && live.selection(kind, id, &id.home()) == Selection::Wanted
        }
        _ => false,
    }
}
