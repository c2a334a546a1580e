//! What forbids a write or a deletion: locks, the deny settings of stacks, and a disabled subscription.
//! A lock's refusal is shown in <https://github.com/Azure/apiops/issues/606>

use std::sync::Arc;

use super::Writer;
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::message::Failure;
use crate::sandbox::tenant::{self, CALLER, Object, Tenant};

const LOCK: &str = "microsoft.authorization/locks";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Write,
    Delete,
}

pub fn check_writable(tenant: &Tenant, id: &ResourceId, writer: Writer) -> Result<(), Failure> {
    let subscription =
        tenant::subscription_of(id.key()).and_then(|key| tenant.subscriptions.get(key));
    if let Some(disabled) = subscription.filter(|found| found.state == "Disabled") {
        let message = format!(
            "The subscription '{}' is disabled and therefore marked as read only.",
            disabled.subscription_id
        );
        return Err(Failure::new(409, "ReadOnlyDisabledSubscription", message));
    }
    let read_only = locks_over(tenant, id, writer).filter(|lock| {
        json::get_str(&lock.body(), &["properties", "level"])
            .is_some_and(|level| level.eq_ignore_ascii_case("ReadOnly"))
    });
    check_locks(id, Verb::Write, read_only)?;
    check_stacks(tenant, id, Verb::Write, writer)
}

/// A lock inside what is deleted counts too.
pub fn check_deletable(tenant: &Tenant, id: &ResourceId, writer: Writer) -> Result<(), Failure> {
    let inside = tenant
        .resources
        .below(id.key())
        .chain(tenant.lingering_at(writer.call.now))
        .filter(|object| object.kind == LOCK && object.id.is_within(id));
    check_locks(
        id,
        Verb::Delete,
        locks_over(tenant, id, writer).chain(inside),
    )?;
    check_stacks(tenant, id, Verb::Delete, writer)
}

/// The locks at an id and above it, with those whose deletion has yet to take effect.
fn locks_over<'a>(
    tenant: &'a Tenant,
    id: &'a ResourceId,
    writer: Writer,
) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
    let lingering = tenant.lingering_at(writer.call.now).filter(|object| {
        object.kind == LOCK && object.id.base().is_some_and(|scope| id.is_within(&scope))
    });
    around(tenant, id, LOCK).chain(lingering)
}

/// The objects of one type at an id and at everything above it.
fn around<'a>(
    tenant: &'a Tenant,
    id: &ResourceId,
    kind: &'a str,
) -> impl Iterator<Item = &'a Arc<Object>> + use<'a> {
    tenant
        .lineage(id.key())
        .into_iter()
        .flat_map(move |key| tenant.resources.below(&format!("{key}/providers/{kind}")))
}

fn check_locks<'a>(
    id: &ResourceId,
    verb: Verb,
    locks: impl Iterator<Item = &'a Arc<Object>>,
) -> Result<(), Failure> {
    let mut scopes: Vec<_> = locks
        .filter_map(|lock| lock.id.base())
        .map(|scope| scope.to_string())
        .collect();
    scopes.dedup();
    if scopes.is_empty() || id.is_type(LOCK) {
        return Ok(());
    }
    let message = format!(
        "The scope '{id}' cannot perform {} operation because following scope(s) are locked: '{}'. Please remove the lock and try again.",
        verb.name(),
        scopes.join(",")
    );
    Err(Failure::new(409, "ScopeLocked", message))
}

fn check_stacks(
    tenant: &Tenant,
    id: &ResourceId,
    verb: Verb,
    writer: Writer,
) -> Result<(), Failure> {
    let mut stacks = around(tenant, id, "microsoft.resources/deploymentstacks")
        .filter(|stack| Some(&stack.id) != writer.stack);
    match stacks.find(|stack| denies(stack, id, verb)) {
        Some(stack) => {
            let message = format!(
                "The client '{CALLER}' may not {} '{id}' because of the deny assignment created by the deployment stack '{}'.",
                verb.name(),
                stack.id
            );
            Err(Failure::new(
                403,
                "DenyAssignmentAuthorizationFailed",
                message,
            ))
        }
        None => Ok(()),
    }
}

fn denies(stack: &Object, id: &ResourceId, verb: Verb) -> bool {
    let body = stack.body();
    let settings = &body["properties"]["denySettings"];
    let mode = json::get_str(settings, &["mode"])
        .unwrap_or_default()
        .to_lowercase();
    let lists = |name, wanted: &str| {
        json::items(settings, &[name])
            .iter()
            .filter_map(|item| item.as_str())
            .any(|item| item.eq_ignore_ascii_case(wanted))
    };
    let action = format!("{}/{}", id.resource_type(), verb.name());
    let covers = |managed: &str| {
        let managed = tenant::key(managed);
        managed == id.key()
            || (settings["applyToChildScopes"] == true && tenant::is_within(id.key(), &managed))
    };
    (mode == "denywriteanddelete" || (mode == "denydelete" && verb == Verb::Delete))
        && !lists("excludedPrincipals", CALLER)
        && !lists("excludedActions", &action)
        && json::items(&body, &["properties", "resources"])
            .iter()
            .filter_map(|managed| managed["id"].as_str())
            .any(covers)
}

impl Verb {
    fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Delete => "delete",
        }
    }
}
