//! Names the grants that a push has left pointing at an identity which is no more.
//!
//! An identity that is made anew has a new principal, and Azure keeps the grants of the old one.
//! <https://learn.microsoft.com/en-us/entra/identity/managed-identities-azure-resources/managed-identity-best-practice-recommendations#maintenance>

use std::collections::BTreeMap;

use super::facts;
use super::snapshot::Snapshot;
use crate::arm::Client;
use crate::catalog::{self, grantee, principal_of};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::id::{Name, ResourceId};
use crate::json;
use crate::model::Model;
use crate::plan::{Action, Held, Step};

/// A warning for each former identity that still has grants.
pub async fn orphaned_grants(
    client: &Client,
    steps: &[Step],
    head: &Model<'_>,
    before: &Snapshot,
    after: &Snapshot,
) -> Vec<Diagnostic> {
    let former = former_principals(steps, before, after);
    let mut warnings = Vec::new();
    for step in steps {
        let remade = remade_identities(step, before, after)
            .filter(|id| !former.values().any(|holder| holder == id));
        warnings.extend(
            remade.filter_map(|holder| Some(may_be_orphaned(holder, head)?.in_file(step.file()))),
        );
    }
    for (principal, holder) in former {
        let warning = match facts::grants_of(client, &principal).await {
            Ok(grants) if grants.is_empty() => continue,
            Ok(grants) => orphaned(holder, &principal, &names(grants.keys()), after),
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

fn orphaned(holder: &ResourceId, old: &Name, grants: &str, after: &Snapshot) -> Diagnostic {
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

/// The resources with an identity that the repository had, Azure had lost, and the step has made again.
fn remade_identities<'a>(
    step: &'a Step,
    before: &Snapshot,
    after: &Snapshot,
) -> impl Iterator<Item = &'a ResourceId> {
    let known = step
        .changes
        .iter()
        .filter(|change| change.action != Action::Create);
    known.filter_map(|change| change.id()).filter(|id| {
        before.state(id) == Held::Absent
            && after
                .body(id)
                .is_some_and(|body| principal_of(id, body).is_some())
    })
}

/// Nothing says what the old principal was, so the pulled grants at the resource's scope are a guess.
fn may_be_orphaned(holder: &ResourceId, head: &Model) -> Option<Diagnostic> {
    let mut grants = head.of_type(catalog::ROLE_ASSIGNMENT);
    grants.retain(|grant| {
        !grant.is_written()
            && grant.id.scope() == holder.scope()
            && json::get_str(&grant.body, &["properties", "principalType"])
                == Some("ServicePrincipal")
    });
    let message = format!(
        "`{holder}` has a new identity, and these grants may still point at the old one: {}",
        names(grants.iter().map(|grant| &grant.id))
    );
    let warning = Diagnostic::warning(Code::OrphanedGrant, message).with_hint(
        "the portal shows such a grant as \"Identity not found\": remove it, and grant its role to the new identity",
    );
    (!grants.is_empty()).then_some(warning)
}

fn names<'a>(ids: impl Iterator<Item = &'a ResourceId>) -> String {
    Vec::from_iter(ids.map(|id| format!("`{id}`"))).join(", ")
}
