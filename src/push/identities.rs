//! Names the grants that a push has left pointing at an identity which is no more.
//!
//! An identity that is made anew has a new principal, and Azure keeps the grants of the old one.
//! <https://learn.microsoft.com/en-us/entra/identity/managed-identities-azure-resources/managed-identity-best-practice-recommendations#maintenance>

use std::collections::BTreeMap;

use serde_json::Value;

use super::facts;
use super::snapshot::Snapshot;
use crate::arm::{Client, GraphQuery, GraphScope, kql_string};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::id::{Name, ResourceId};
use crate::plan::{Held, Step};
use crate::{catalog, json};

/// A warning for each former identity that still has grants.
pub async fn orphaned_grants(
    client: &Client,
    steps: &[Step],
    before: &Snapshot,
    after: &Snapshot,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (principal, holder) in former_principals(steps, before, after) {
        let warning = match grants_of(client, &principal).await {
            Ok(grants) if grants.is_empty() => continue,
            Ok(grants) => orphaned(holder, &principal, &grants, after),
            Err(unread) => unread.with_severity(Severity::Warning),
        };
        let step = steps.iter().rfind(|step| step.resources.contains(holder));
        warnings.push(match step {
            Some(step) => warning.in_file(step.file()),
            None => warning,
        });
    }
    warnings
}

/// Each principal that a resource had and no longer has.
fn former_principals<'a>(
    steps: &'a [Step],
    before: &'a Snapshot,
    after: &Snapshot,
) -> BTreeMap<Name, &'a ResourceId> {
    let is_former = |holder: &ResourceId, old: &Name| match after.state(holder) {
        Held::Present(body) => principal_of(holder, body).as_ref() != Some(old),
        Held::Absent => true,
        Held::Unknown => false,
    };
    let held = before
        .present()
        .filter_map(|(id, body)| Some((principal_of(id, body)?, id)));
    let mut former: BTreeMap<_, _> = held.filter(|(old, id)| is_former(id, old)).collect();

    // Of a resource that was deleted in Azure, only a grant that takes its principal from it can tell.
    let deploys = steps.iter().filter_map(Step::deploy);
    for (id, grant) in deploys.flat_map(|deploy| deploy.loaded.identified()) {
        let is_computed =
            json::get(&grant.body, &["properties", "principalId"]).is_some_and(json::is_unknown);
        if let [holder] = &grant.references[..]
            && is_computed
            && id.is_type(catalog::ROLE_ASSIGNMENT)
            && before.state(holder) == Held::Absent
            && after
                .body(holder)
                .is_some_and(|body| principal_of(holder, body).is_some())
            && let Some(old) = before.body(id).and_then(grantee)
            && is_former(holder, &old)
        {
            former.insert(old, holder);
        }
    }
    former
}

fn principal_of(id: &ResourceId, body: &Value) -> Option<Name> {
    let holder = match id.is_type("Microsoft.ManagedIdentity/userAssignedIdentities") {
        true => "properties",
        false => "identity",
    };
    json::get_str(body, &[holder, "principalId"]).map(Name::new)
}

fn grantee(grant: &Value) -> Option<Name> {
    json::get_str(grant, &["properties", "principalId"]).map(Name::new)
}

/// Resource Graph finds them anywhere in the tenant. As it lags, each is then read directly.
async fn grants_of(client: &Client, principal: &Name) -> Result<Vec<ResourceId>, Diagnostic> {
    let query = GraphQuery {
        query: format!(
            "authorizationresources | where type =~ {} | where tostring(properties.principalId) =~ {} | project id | order by id asc",
            kql_string(catalog::ROLE_ASSIGNMENT),
            kql_string(principal.as_str())
        ),
        scope: GraphScope::Everywhere,
    };
    let mut rows = Vec::new();
    let outcome = client.graph(&query, |page| rows.extend(page)).await;
    outcome.map_err(|error| {
        error.diagnostic(
            Code::ReadFailed,
            format!("cannot look for the grants of the former identity `{principal}`"),
        )
    })?;
    let listed = facts::by_id(rows);
    let mut grants = facts::read_all(client, listed.keys().map(|id| (id, None))).await?;
    grants.retain(|_, grant| grantee(grant).as_ref() == Some(principal));
    Ok(grants.into_keys().collect())
}

fn orphaned(
    holder: &ResourceId,
    old: &Name,
    grants: &[ResourceId],
    after: &Snapshot,
) -> Diagnostic {
    let grants = Vec::from_iter(grants.iter().map(|id| format!("`{id}`"))).join(", ");
    let (what, hint) = match after
        .body(holder)
        .and_then(|body| principal_of(holder, body))
    {
        Some(new) => (
            format!("has the new identity `{new}`"),
            "remove them, and grant the same roles to the new identity under new names",
        ),
        None => (
            "has lost its identity".to_owned(),
            "remove them; an identity that is made again does not get them back",
        ),
    };
    let message = format!(
        "`{holder}` {what}, and these grants still point at the old one, `{old}`: {grants}"
    );
    Diagnostic::warning(Code::OrphanedGrant, message).with_hint(hint)
}
