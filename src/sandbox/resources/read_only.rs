//! The fields that Azure adds to a body. What it does to the writer's own values is in `restated`.

mod restated;

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::inline;
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::message::Call;
use crate::sandbox::tenant::{CALLER, Tenant};

pub const IDENTITY: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";

/// By the start of a type, the dotted paths that Azure owns. They survive a write that lacks them.
#[rustfmt::skip]
const OWNED: [(&str, &[&str]); 23] = [
    ("", &["etag", "systemData", "properties.provisioningState", "identity.principalId", "identity.tenantId"]),
    ("microsoft.authorization/policy", &["properties.versions", "properties.metadata.createdBy", "properties.metadata.createdOn", "properties.metadata.updatedBy", "properties.metadata.updatedOn"]),
    ("microsoft.authorization/role", &["properties.createdOn", "properties.createdBy", "properties.updatedOn", "properties.updatedBy"]),
    ("microsoft.compute/virtualmachines", &["properties.vmId", "properties.timeCreated", "properties.storageProfile.imageReference.exactVersion"]),
    ("microsoft.keyvault/vaults", &["properties.vaultUri"]),
    ("microsoft.logic/workflows", &["properties.createdTime", "properties.changedTime", "properties.version", "properties.accessEndpoint", "properties.endpointsConfiguration"]),
    ("microsoft.managedidentity/", &["properties.tenantId", "properties.principalId", "properties.clientId"]),
    ("microsoft.management/managementgroups", &["properties.tenantId", "properties.details.version", "properties.details.updatedTime", "properties.details.updatedBy", "properties.details.parent.name", "properties.details.parent.displayName"]),
    ("microsoft.management/managementgroups/subscriptions", &["properties"]),
    ("microsoft.network/", &["properties.resourceGuid"]),
    ("microsoft.network/networkinterfaces", &["properties.macAddress"]),
    ("microsoft.network/networksecuritygroups", &["properties.defaultSecurityRules", "properties.subnets", "properties.networkInterfaces"]),
    ("microsoft.network/privatednszones", &["properties.maxNumberOfRecordSets", "properties.numberOfRecordSets", "properties.numberOfVirtualNetworkLinks", "properties.virtualNetworkLinkState"]),
    ("microsoft.network/publicipaddresses", &["properties.ipAddress"]),
    ("microsoft.network/routetables", &["properties.subnets", "properties.hasBgpOverride"]),
    ("microsoft.network/virtualnetworks/virtualnetworkpeerings", &["properties.peeringState", "properties.peeringSyncLevel"]),
    ("microsoft.operationalinsights/workspaces", &["properties.customerId"]),
    ("microsoft.sql/servers", &["properties.fullyQualifiedDomainName", "properties.state"]),
    ("microsoft.sql/servers/databases", &["properties.status", "properties.databaseId", "properties.creationDate", "properties.currentServiceObjectiveName"]),
    ("microsoft.storage/storageaccounts", &["sku.tier", "properties.creationTime", "properties.keyCreationTime", "properties.primaryEndpoints", "properties.primaryLocation", "properties.statusOfPrimary", "properties.privateEndpointConnections"]),
    ("microsoft.storage/storageaccounts", &["properties.encryption.services.blob.lastEnabledTime", "properties.encryption.services.file.lastEnabledTime"]),
    ("microsoft.streamanalytics/streamingjobs", &["properties.jobId", "properties.jobState", "properties.createdDate"]),
    ("microsoft.web/sites", &["properties.defaultHostName"]),
];

/// Adds what Azure adds when it stores a body.
pub fn stamp(
    tenant: &Tenant,
    id: &ResourceId,
    body: &mut Value,
    previous: Option<&Value>,
    call: &Call,
) {
    let kind = id.resource_type().to_lowercase();
    match previous {
        Some(previous) => carry_over(&kind, body, previous),
        None => fill(
            body,
            "properties",
            at_creation(tenant, id, &kind, body, call),
        ),
    }
    if kind.starts_with("microsoft.network/") {
        body["etag"] = format!("W/\"{}\"", Uuid::new_v4()).into();
    }
    if kind.starts_with("microsoft.authorization/") {
        stamp_governance(id, &kind, body, previous, call);
    }
    stamp_identity(tenant, id, body);
    restated::apply(id, body);
    if kind == "microsoft.network/networkinterfaces" {
        name_configurations(id, body);
    }
    let live = previous
        .map(|previous| inline::children(id, previous))
        .unwrap_or_default();
    for list in inline::lists(id) {
        for entry in list.entries_mut(body) {
            let Some(child) = list.id_of(id, entry) else {
                continue;
            };
            entry["id"] = child.as_str().into();
            if entry.get("type").is_none() {
                entry["type"] = child.resource_type().into();
            }
            stamp(
                tenant,
                &child,
                entry,
                live.iter()
                    .find(|(old, _)| *old == child)
                    .map(|(_, old)| old),
                call,
            );
        }
    }
}

/// An interface's IP configurations have ids, though they cannot be written by them.
fn name_configurations(id: &ResourceId, body: &mut Value) {
    let list = json::get_mut(body, &["properties", "ipConfigurations"]);
    for entry in list.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Ok(child)) =
            json::get_str(entry, &["name"]).map(|name| id.child("ipConfigurations", name))
        {
            entry["id"] = child.as_str().into();
            entry["type"] = child.resource_type().into();
        }
    }
}

/// A body without the fields that Azure owns.
pub fn without(id: &ResourceId, mut body: Value) -> Value {
    for path in owned(&id.resource_type().to_lowercase()) {
        if let Some((holder, name)) = holder(&mut body, &path) {
            holder.shift_remove(name);
        }
    }
    if let Some(Value::Object(identities)) =
        json::get_mut(&mut body, &["identity", "userAssignedIdentities"])
    {
        identities
            .values_mut()
            .for_each(|identity| *identity = json!({}));
    }
    for list in inline::lists(id) {
        for entry in list.entries_mut(&mut body) {
            if let Some(child) = list.id_of(id, entry) {
                let mut bare = super::members(without(&child, entry.take()));
                bare.retain(|key, _| {
                    key != "id" && (key != "type" || list.property == "endpoints")
                });
                *entry = bare.into();
            }
        }
    }
    body
}

/// The object that is a member of a body, made if there is none.
pub fn object_at<'a>(body: &'a mut Value, name: &str) -> &'a mut Map<String, Value> {
    let member = &mut body[name];
    if !member.is_object() {
        *member = Map::new().into();
    }
    member.as_object_mut().expect("it was just made an object")
}

fn owned(kind: &str) -> impl Iterator<Item = Vec<&'static str>> {
    let paths = OWNED
        .iter()
        .filter(move |(start, _)| kind.starts_with(start))
        .flat_map(|(_, paths)| *paths);
    paths.map(|path| path.split('.').collect())
}

fn holder<'a, 'n>(
    body: &'a mut Value,
    path: &[&'n str],
) -> Option<(&'a mut Map<String, Value>, &'n str)> {
    let (name, outer) = path.split_last()?;
    Some((json::get_mut(body, outer)?.as_object_mut()?, name))
}

fn carry_over(kind: &str, body: &mut Value, previous: &Value) {
    for path in owned(kind) {
        let Some(value) = json::get(previous, &path) else {
            continue;
        };
        if path[0] == "properties" {
            object_at(body, "properties");
        }
        if let Some((holder, name)) = holder(body, &path) {
            holder.insert(name.to_owned(), value.clone());
        }
    }
}

/// Adds to a member of the body those of `defaults` that it lacks.
fn fill(body: &mut Value, member: &str, defaults: Value) {
    for (name, value) in super::members(defaults) {
        let object = object_at(body, member);
        if json::entry(object, &name).is_none() {
            object.insert(name, value);
        }
    }
}

/// A GUID that is the same for the same resource, so that runs can be compared.
fn guid(id: &ResourceId, purpose: &str) -> String {
    Uuid::new_v5(
        &Uuid::NAMESPACE_URL,
        format!("{} {purpose}", id.key()).as_bytes(),
    )
    .to_string()
}

/// An identity that is made anew gets other GUIDs, which depend only on how many it had before.
fn identity_guid(tenant: &Tenant, id: &ResourceId, purpose: &str) -> String {
    match tenant.principals.get(id.key()) {
        Some(earlier) => guid(id, &format!("{purpose} {earlier}")),
        None => guid(id, purpose),
    }
}

fn at_creation(tenant: &Tenant, id: &ResourceId, kind: &str, body: &Value, call: &Call) -> Value {
    let name = id.name().to_lowercase();
    let mut properties = match kind {
        "microsoft.managedidentity/userassignedidentities" => {
            return json!({ "tenantId": tenant.id, "principalId": identity_guid(tenant, id, "principal"), "clientId": identity_guid(tenant, id, "client") });
        }
        "microsoft.keyvault/vaults" => {
            json!({ "vaultUri": format!("https://{name}.vault.azure.net/") })
        }
        "microsoft.operationalinsights/workspaces" => json!({ "customerId": guid(id, "customer") }),
        "microsoft.sql/servers" => {
            json!({ "fullyQualifiedDomainName": format!("{name}.database.windows.net") })
        }
        "microsoft.web/sites" => json!({ "defaultHostName": format!("{name}.azurewebsites.net") }),
        "microsoft.network/publicipaddresses" => {
            json!({ "resourceGuid": guid(id, "resource"), "ipAddress": "203.0.113.1" })
        }
        "microsoft.network/virtualnetworks"
        | "microsoft.network/networksecuritygroups"
        | "microsoft.network/routetables"
        | "microsoft.network/networkinterfaces" => json!({ "resourceGuid": guid(id, "resource") }),
        "microsoft.storage/storageaccounts" => {
            let endpoints: Map<_, _> = ["blob", "dfs", "file", "queue", "table", "web"]
                .into_iter()
                .map(|service| {
                    (
                        service.to_owned(),
                        format!("https://{name}.{service}.core.windows.net/").into(),
                    )
                })
                .collect();
            json!({ "creationTime": call.now.text(), "primaryEndpoints": endpoints, "primaryLocation": body["location"], "statusOfPrimary": "available" })
        }
        _ => json!({}),
    };
    // The properties of many children and extensions, such as a site's settings, are wholly the writer's.
    if kind.starts_with("microsoft.network/")
        || (body["location"].is_string() && !kind.starts_with("microsoft.authorization/"))
    {
        properties["provisioningState"] = "Succeeded".into();
    }
    properties
}

fn stamp_governance(
    id: &ResourceId,
    kind: &str,
    body: &mut Value,
    previous: Option<&Value>,
    call: &Call,
) {
    let now = call.now.text();
    let scope = id
        .base()
        .map_or_else(|| "/".to_owned(), |base| base.to_string());
    let stamps = |old: Option<&Value>| {
        let first = |name, new: &str| {
            old.and_then(|old| old.get(name))
                .cloned()
                .unwrap_or_else(|| new.into())
        };
        super::members(
            json!({ "createdBy": first("createdBy", CALLER), "createdOn": first("createdOn", &now), "updatedBy": CALLER, "updatedOn": now }),
        )
    };
    let old = previous.map(|previous| &previous["properties"]);
    let defaults = match kind.trim_start_matches("microsoft.authorization/") {
        "policydefinitions" | "policysetdefinitions" => json!({ "policyType": "Custom" }),
        "policyassignments" => json!({ "scope": scope, "enforcementMode": "Default" }),
        "roledefinitions" => json!({ "type": "CustomRole" }),
        "roleassignments" => {
            let principal_type = old
                .and_then(|old| old.get("principalType"))
                .cloned()
                .unwrap_or_else(|| "ServicePrincipal".into());
            json!({ "principalType": principal_type, "scope": scope, "condition": null, "conditionVersion": null, "delegatedManagedIdentityResourceId": null, "description": null })
        }
        _ => return,
    };
    fill(body, "properties", defaults);
    if kind.contains("/role") {
        return object_at(body, "properties").extend(stamps(old));
    }
    object_at(&mut body["properties"], "metadata").extend(stamps(old.map(|old| &old["metadata"])));
    fill(
        body,
        "systemData",
        json!({ "createdBy": CALLER, "createdByType": "Application", "createdAt": now }),
    );
    object_at(body, "systemData").extend(super::members(json!({ "lastModifiedBy": CALLER, "lastModifiedByType": "Application", "lastModifiedAt": now })));
}

fn stamp_identity(tenant: &Tenant, id: &ResourceId, body: &mut Value) {
    if json::get_str(body, &["identity", "type"])
        .is_some_and(|kind| kind.to_lowercase().contains("systemassigned"))
    {
        fill(
            body,
            "identity",
            json!({ "principalId": identity_guid(tenant, id, "principal"), "tenantId": tenant.id }),
        );
    } else if let Some(Value::Object(identity)) = body.get_mut("identity") {
        identity.shift_remove("principalId");
    }
    let Some(Value::Object(identities)) =
        json::get_mut(body, &["identity", "userAssignedIdentities"])
    else {
        return;
    };
    for (identity, details) in identities {
        if let Some(found) = identity
            .parse()
            .ok()
            .and_then(|identity| super::read(tenant, &identity))
        {
            *details = json!({ "principalId": found["properties"]["principalId"], "clientId": found["properties"]["clientId"] });
        }
    }
}
