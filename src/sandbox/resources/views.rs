//! Where a read shows less than is stored, or more.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::id::ResourceId;
use crate::json;
use crate::sandbox::tenant::Tenant;

/// From this version on, a VPN gateway's links are read without their keys.
/// <https://github.com/Azure/bicep-types-az/tree/main/generated/network/microsoft.network/2024-10-01>
pub const KEYLESS_VERSION: &str = "2024-10-01";

/// A stored body as one version of the API gives it.
pub fn in_version(id: &ResourceId, api_version: &str, mut body: Value) -> Value {
    let lists: &[_] = match id.resource_type().to_lowercase().as_str() {
        "microsoft.network/vpngateways" => &["connections", "vpnLinkConnections"],
        "microsoft.network/vpngateways/vpnconnections" => &["vpnLinkConnections"],
        _ => return body,
    };
    if api_version >= KEYLESS_VERSION {
        remove_keys(&mut body, lists);
    }
    body
}

fn remove_keys(body: &mut Value, lists: &[&str]) {
    match lists {
        [] => {
            if let Some(Value::Object(properties)) = json::get_mut(body, &["properties"]) {
                properties.retain(|key, _| !key.eq_ignore_ascii_case("sharedKey"));
            }
        }
        [list, inner @ ..] => {
            if let Some(Value::Array(items)) = json::get_mut(body, &["properties", list]) {
                items.iter_mut().for_each(|item| remove_keys(item, inner));
            }
        }
    }
}

/// The summary of a built-in that the sandbox does not list. A deployment takes it to exist, so a
/// read does too. Below a scope, an id that the tenant lacks is a custom object that is absent.
pub fn presumed_built_in(tenant: &Tenant, id: &ResourceId) -> Option<Value> {
    let properties = match id.resource_type().to_lowercase().as_str() {
        _ if id.base().is_some() || tenant.options.only_listed_built_ins => return None,
        "microsoft.authorization/policydefinitions"
        | "microsoft.authorization/policysetdefinitions" => json!({ "policyType": "BuiltIn" }),
        "microsoft.authorization/roledefinitions" if Uuid::parse_str(id.name()).is_ok() => {
            json!({ "type": "BuiltInRole", "assignableScopes": ["/"] })
        }
        _ => return None,
    };
    Some(
        json!({ "id": id, "name": id.name(), "type": id.resource_type(), "properties": properties }),
    )
}
