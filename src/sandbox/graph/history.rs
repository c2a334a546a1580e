//! What Resource Graph makes of a write: a row that lags behind, and an entry in the change history.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::gaps;
use super::tables::{self, Table};
use crate::id::ResourceId;
use crate::sandbox::message::Call;
use crate::sandbox::resources::read_only;
use crate::sandbox::tenant::{CALLER, Lagging, Object, Tenant};

/// Azure keeps 14 days; a count keeps the file small.
const MAX_CHANGES: usize = 5_000;

/// Makes a change to one id. Every write to a scope or a resource goes through here.
pub fn track(tenant: &mut Tenant, id: &ResourceId, call: &Call, change: impl FnOnce(&mut Tenant)) {
    let before = tables::view(tenant, id);
    change(tenant);
    tenant.revision += 1;
    let after = tables::view(tenant, id);
    let until = call.now.plus(tenant.options.graph_lag_ms);
    let keeps_exemptions = tenant.options.graph_keeps_exemptions;
    match after {
        None if keeps_exemptions => gaps::keep_exemptions(tenant, id, until),
        Some(_) if keeps_exemptions => gaps::forget_kept(tenant, id, until),
        _ => {}
    }
    let Some(object) = after
        .as_ref()
        .or(before.as_ref())
        .filter(|object| Table::of(object).is_some())
    else {
        return;
    };
    if let Some(entry) = entry(&object.id, before.as_deref(), after.as_deref(), call) {
        if tenant.changes.len() >= MAX_CHANGES {
            tenant.changes.remove(0);
        }
        tenant.changes.push(Arc::new(entry));
    }
    let expired = tenant
        .lagging
        .iter()
        .take_while(|entry| entry.until < call.now)
        .count();
    tenant.lagging.drain(..expired);
    // Without any lag a row is still noted, in case the same deletion goes on to take its scope.
    if tenant.options.graph_lag_ms > 0 || keeps_exemptions {
        tenant.lagging.push(Lagging {
            id: id.clone(),
            until,
            shown: before,
        });
    }
}

fn entry(
    target: &ResourceId,
    before: Option<&Object>,
    after: Option<&Object>,
    call: &Call,
) -> Option<Object> {
    let mut changes = Map::new();
    let (change_type, verb) = match (before, after) {
        (None, _) => ("Create", "write"),
        (_, None) => ("Delete", "delete"),
        (Some(before), Some(after)) => {
            let writable = |object: &Object| read_only::without(target, object.body());
            compare("", &writable(before), &writable(after), &mut changes);
            if changes.is_empty() {
                return None;
            }
            ("Update", "write")
        }
    };
    let attributes = json!({
        "timestamp": call.now.text(), "changedBy": CALLER, "changedByType": "AppId", "clientType": "ARM Template",
        "operation": format!("{}/{verb}", target.resource_type()), "correlationId": call.correlation_id, "changesCount": changes.len(),
    });
    let name = uuid::Uuid::new_v4().to_string();
    let id = ResourceId::below(target.as_str(), "Microsoft.Resources/changes", &name).ok()?;
    let properties = json!({
        "targetResourceId": target, "targetResourceType": target.resource_type().to_lowercase(),
        "changeType": change_type, "changeAttributes": attributes, "changes": changes,
    });
    let body = json!({ "id": id, "name": name, "properties": properties });
    Some(Object::new(id, &body))
}

/// Collects the leaves that differ. The history holds every value as text.
fn compare(path: &str, before: &Value, after: &Value, changes: &mut Map<String, Value>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys = |value: &Value| {
                value
                    .as_object()
                    .into_iter()
                    .flat_map(Map::keys)
                    .cloned()
                    .collect::<Vec<_>>()
            };
            let added = keys(after)
                .into_iter()
                .filter(|key| before.get(key).is_none());
            for key in keys(before).into_iter().chain(added) {
                let path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                compare(&path, &before[&key], &after[&key], changes);
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            for index in 0..old.len().max(new.len()) {
                compare(
                    &format!("{path}[{index}]"),
                    &before[index],
                    &after[index],
                    changes,
                );
            }
        }
        _ => {
            let text = |value: &Value| match value {
                Value::Null | Value::String(_) => value.clone(),
                other => other.to_string().into(),
            };
            changes.insert(
                path.to_owned(),
                json!({ "previousValue": text(before), "newValue": text(after) }),
            );
        }
    }
}
