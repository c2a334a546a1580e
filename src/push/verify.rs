//! Reads back what a deployment declared. Azure's word that it succeeded is not enough.

use std::collections::BTreeMap;

use futures::future::join_all;
use serde_json::Value;

use super::execute::{Run, precedents};
use crate::arm::{Deployed, GaveUp, Lag, Reading};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::diff::Property;
use crate::id::ResourceId;
use crate::model::Loaded;
use crate::plan::{Deploy, Step};
use crate::template::{Presence, Resource};
use crate::{catalog, diff};

/// A resource that Azure should now have.
struct Expected<'a> {
    id: &'a ResourceId,
    /// None if the provider's newest has to be tried.
    api_version: Option<&'a str>,
    /// Its declaration, if that was sent as it is written.
    sent: Option<&'a Resource>,
    /// The differences that the plan has for it.
    edits: &'a [Property],
}

/// The bodies that Azure now holds. With them come an error for each resource that is missing, and a warning for each that cannot be read or differs.
pub async fn read_back(
    run: Run<'_>,
    step: &Step,
    deploy: &Deploy,
    deployed: &Deployed,
) -> (BTreeMap<ResourceId, Value>, Vec<Diagnostic>) {
    let expected = expected(step, deploy, &deployed.resources);
    let reads = expected.iter().map(|resource| find(run, step, resource));
    let (mut bodies, mut problems) = (BTreeMap::new(), Vec::new());
    for (&Expected { id, sent, .. }, found) in expected.iter().zip(join_all(reads).await) {
        match found {
            Ok(live) => {
                problems.extend(sent.and_then(|sent| compare(id, sent, &live)));
                bodies.insert(id.clone(), live);
            }
            Err(problem) => problems.push(problem),
        }
    }
    if !deployed.is_listed && !deploy.loaded.expansion.is_complete() {
        problems.push(Diagnostic::warning(
            Code::NotVerified,
            "Azure did not list what it deployed, so the resources that only it can name were not read back",
        ));
    }
    (bodies, problems)
}

/// `reported` are the ids that Azure lists for the deployment: they stand in for those unknown offline.
fn expected<'a>(
    step: &'a Step,
    deploy: &'a Deploy,
    reported: &'a [ResourceId],
) -> Vec<Expected<'a>> {
    let loaded = &deploy.loaded;
    let reported = reported
        .iter()
        .filter(|_| !loaded.expansion.is_complete())
        .map(|id| (id, None));
    let declared = loaded
        .identified()
        .filter(|(_, resource)| resource.presence == Presence::Deployed)
        .filter(|(id, _)| deploy.places.iter().all(|place| place.id != **id))
        .map(|(id, resource)| (id, Some(resource)));
    let all: BTreeMap<_, _> = reported.chain(declared).collect();
    let edits = (step.changes.iter()).filter(|change| !change.properties.is_empty());
    let edits = BTreeMap::from_iter(
        edits.filter_map(|change| Some((change.id()?, &change.properties[..]))),
    );
    let mut versions = BTreeMap::new();
    let mut usual_version = |id: &ResourceId| {
        *(versions.entry(id.resource_type()))
            .or_insert_with_key(|kind| version_of_type(loaded, kind))
    };
    all.into_iter()
        .filter(|(id, _)| catalog::can_be_read_back(id))
        .map(|(id, declared)| Expected {
            id,
            api_version: declared
                .and_then(|resource| resource.api_version.as_deref())
                .or_else(|| usual_version(id)),
            sent: declared.filter(|_| deploy.sends_as_written(id)),
            edits: edits.get(id).copied().unwrap_or_default(),
        })
        .collect()
}

/// The API version that the template uses for a type, or else the catalog's.
pub fn version_of_type<'a>(loaded: &'a Loaded, resource_type: &str) -> Option<&'a str> {
    loaded
        .resources()
        .filter(|resource| resource.has_written_type(resource_type))
        .find_map(|resource| resource.api_version.as_deref())
        .or_else(|| catalog::api_version(resource_type))
}

async fn find(run: Run<'_>, step: &Step, expected: &Expected<'_>) -> Result<Value, Diagnostic> {
    let (id, shows_late) = (expected.id, catalog::shows_late(expected.id));
    let mut patience = run.client.patience();
    loop {
        match run.client.read(id, expected.api_version).await {
            Ok(Some(live)) => {
                let is_as_before = run.before.body(id) == Some(&live);
                let may_be_old =
                    (shows_late || is_as_before) && may_be_old(expected, &live, is_as_before);
                if !may_be_old || (patience.wait(Lag::behind(Reading::OldValues)).await).is_err() {
                    return Ok(live);
                }
            }
            Ok(None) => {
                let lag = Lag::behind(if shows_late {
                    Reading::NoLateResource
                } else {
                    Reading::NoResource
                });
                let waited = patience.wait(lag).await;
                waited.map_err(|gave_up| missing(expected, gave_up))?;
            }
            Err(error) => {
                let what = format!("`{id}` was deployed, but cannot be read back");
                let unread = error.diagnostic(Code::NotVerified, what);
                let unread = unread.with_severity(Severity::Warning);
                let Some(lag) = error.lag(&precedents(step, run.steps)) else {
                    return Err(unread);
                };
                let waited = patience.wait(lag).await;
                waited.map_err(|gave_up| unread.with_note(gave_up))?;
            }
        }
    }
}

/// Whether `live` has other values than were sent, or is yet to gain or lose one that the step edits.
fn may_be_old(expected: &Expected, live: &Value, is_as_before: bool) -> bool {
    let Some(sent) = expected.sent else {
        return false;
    };
    let kind = expected.id.resource_type();
    let unmet = diff::unmet(&kind, &sent.body, live);
    if unmet.iter().any(|property| property.after.is_some()) {
        return true;
    }
    // Once the resource has changed, a value that is still there may be one that Azure fills in.
    let mut extra = diff::unmet(&kind, live, &sent.body);
    extra.retain(|found| {
        let is_lost = |value| catalog::is_lost_if_omitted(expected.id, &found.path, value);
        is_as_before || found.before.as_ref().is_some_and(is_lost)
    });
    let mut edits = expected.edits.iter();
    edits.any(|edit| (unmet.iter().chain(&extra)).any(|other| other.path == edit.path))
}

/// A version that was guessed may not know the resource, or not be served in its region.
/// <https://github.com/Azure/AzOps/issues/911>
fn missing(expected: &Expected, gave_up: GaveUp) -> Diagnostic {
    let id = expected.id;
    let problem = match expected.api_version {
        Some(_) => Diagnostic::error(
            Code::NotDeployed,
            format!("Azure reported success, but `{id}` is not there"),
        )
        .with_hint("look for a policy or process that removes it, then run `azsync push` again"),
        None => Diagnostic::warning(
            Code::NotVerified,
            format!("`{id}` was deployed, but its provider's newest API version does not find it"),
        ),
    };
    problem.with_note(gave_up)
}

fn compare(id: &ResourceId, sent: &Resource, live: &Value) -> Option<Diagnostic> {
    // Azure does not return what is write-only, so only a value that it has counts.
    let mut differing = diff::unmet(&id.resource_type(), &sent.body, live);
    differing.retain(|property| property.after.is_some());
    let paths: Vec<_> = differing
        .iter()
        .take(5)
        .map(|property| format!("`{}`", property.path))
        .collect();
    let warning = Diagnostic::warning(
        Code::DiffersAfterDeployment,
        format!(
            "Azure holds other values for `{id}` than were sent: {}",
            paths.join(", ")
        ),
    );
    (!paths.is_empty()).then(|| {
        warning
            .with_hint("a policy or the resource provider changed them; `azsync drift` shows how")
    })
}
