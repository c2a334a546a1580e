//! Reads back what a deployment declared. Azure's word that it succeeded is not enough.

use std::collections::BTreeMap;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures::future::join_all;
use serde_json::Value;

use crate::arm::Client;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::ResourceId;
use crate::plan::Deploy;
use crate::template::{Presence, Resource};
use crate::{catalog, diff};

/// How long a new resource may take to show, reads aside.
const PATIENCE: Duration = Duration::from_secs(25);

/// The bodies that Azure now holds. With them come an error for each resource that is missing, and a warning for each that cannot be read or differs.
///
/// `reported` are the ids that Azure lists for the deployment: they stand in for those unknown offline.
pub async fn read_back(
    client: &Client,
    deploy: &Deploy,
    reported: &[ResourceId],
) -> (BTreeMap<ResourceId, Value>, Vec<Diagnostic>) {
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
    let expected: BTreeMap<_, _> = reported
        .chain(declared)
        .filter(|(id, _)| !catalog::is_operation(id))
        .collect();
    let reads = expected
        .iter()
        .map(|(id, resource)| find(client, id, *resource));
    let (mut bodies, mut problems) = (BTreeMap::new(), Vec::new());
    for ((&id, resource), found) in expected.iter().zip(join_all(reads).await) {
        match found {
            Ok(live) => {
                let sent = resource.filter(|_| deploy.sends_as_written(id));
                problems.extend(sent.and_then(|sent| compare(id, sent, &live)));
                bodies.insert(id.clone(), live);
            }
            Err(problem) => problems.push(problem),
        }
    }
    (bodies, problems)
}

async fn find(
    client: &Client,
    id: &ResourceId,
    declared: Option<&Resource>,
) -> Result<Value, Diagnostic> {
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(3));
    let mut pauses = pauses
        .without_max_times()
        .with_total_delay(Some(PATIENCE))
        .build();
    loop {
        match client
            .read(
                id,
                declared.and_then(|resource| resource.api_version.as_deref()),
            )
            .await
        {
            Ok(Some(live)) => return Ok(live),
            Ok(None) => match pauses.next() {
                Some(pause) => tokio::time::sleep(pause).await,
                None => {
                    let problem = Diagnostic::error(
                        Code::NotDeployed,
                        format!("Azure reported success, but `{id}` is not there"),
                    );
                    return Err(problem.with_hint("look for a policy or process that removes it, then run `azsync push` again"));
                }
            },
            Err(error) => {
                let unread = error.diagnostic(
                    Code::NotVerified,
                    format!("`{id}` was deployed, but cannot be read back"),
                );
                return Err(unread.with_severity(crate::diagnostic::Severity::Warning));
            }
        }
    }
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
