//! The template for a parameter file that has none: AzOps's form for policy definitions and sets.
//!
//! The resource travels as a parameter, so ARM does not evaluate the policy's own expressions.

use serde_json::{Value, json};

use crate::id::Scope;
use crate::{catalog, json};

const TYPES: [(&str, Option<&str>); 13] = [
    (catalog::POLICY_DEFINITION, None),
    (catalog::POLICY_SET, None),
    (catalog::POLICY_ASSIGNMENT, None),
    (catalog::ROLE_DEFINITION, None),
    (catalog::ROLE_ASSIGNMENT, None),
    (catalog::RESOURCE_GROUP, None),
    (
        "Microsoft.ContainerService/managedClusters",
        Some("2024-05-01"),
    ),
    ("Microsoft.KeyVault/vaults", Some("2023-07-01")),
    ("Microsoft.Network/azureFirewalls", Some("2024-05-01")),
    ("Microsoft.Network/virtualHubs", Some("2024-05-01")),
    ("Microsoft.Network/virtualNetworks", Some("2024-05-01")),
    ("Microsoft.Network/virtualWans", Some("2024-05-01")),
    ("Microsoft.PolicyInsights/remediations", Some("2021-10-01")),
];

/// The properties that a type's usual version does not know, each with a version that does.
/// See <https://learn.microsoft.com/azure/templates/microsoft.authorization/2025-03-01/policydefinitions>
const NEWER_PROPERTIES: [(&str, &str, &str); 1] = [(
    catalog::POLICY_DEFINITION,
    "externalEvaluationEnforcementSettings",
    "2025-03-01",
)];

/// The template that deploys the file's `input`, if its type and name allow one.
pub fn template(parameter_file: &Value, scope: &Scope, cloud: Option<&str>) -> Option<Value> {
    let input = json::get(parameter_file, &["parameters", "input", "value"])?;
    let written =
        json::get_str(input, &["ResourceType"]).or_else(|| json::get_str(input, &["type"]))?;
    let (resource_type, version) = TYPES
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(written))?;
    json::get_str(input, &["name"])?;
    let version = newer_version(resource_type, input)
        .or_else(|| older_version(resource_type, cloud))
        .or(*version)
        .or_else(|| catalog::api_version(resource_type));
    let mut resource = json!({ "type": resource_type, "apiVersion": version });
    for member in [
        "name",
        "location",
        "kind",
        "sku",
        "identity",
        "tags",
        "zones",
        "properties",
    ] {
        if let Some((key, _)) =
            json::entry(input.as_object()?, member).filter(|(_, value)| !value.is_null())
        {
            resource[member] = format!("[parameters('input').{key}]").into();
        }
    }
    let schema = match scope {
        Scope::Tenant => "2019-08-01/tenantDeploymentTemplate",
        Scope::ManagementGroup(_) => "2019-08-01/managementGroupDeploymentTemplate",
        Scope::Subscription(_) => "2018-05-01/subscriptionDeploymentTemplate",
        Scope::ResourceGroup { .. } => "2019-04-01/deploymentTemplate",
    };
    Some(json!({
        "$schema": format!("https://schema.management.azure.com/schemas/{schema}.json#"),
        "contentVersion": "1.0.0.0",
        "parameters": { "input": { "type": "object" } },
        "resources": [resource],
    }))
}

/// The version that the resource needs, if it sets one of the newer properties.
fn newer_version(resource_type: &str, resource: &Value) -> Option<&'static str> {
    let is_set =
        |name| json::get(resource, &["properties", name]).is_some_and(|value| !value.is_null());
    NEWER_PROPERTIES
        .iter()
        .filter(|(owner, property, _)| *owner == resource_type && is_set(property))
        .map(|(_, _, version)| *version)
        .max()
}

/// China's version of a type, where Microsoft's own policy tool uses an older one there.
/// See <https://github.com/Azure/enterprise-azure-policy-as-code/blob/main/Scripts/Helpers/Select-PacEnvironment.ps1>
fn older_version(resource_type: &str, cloud: Option<&str>) -> Option<&'static str> {
    match (cloud?, resource_type) {
        ("AzureChinaCloud", catalog::POLICY_DEFINITION) => Some("2021-06-01"),
        ("AzureChinaCloud", catalog::POLICY_ASSIGNMENT) => Some("2022-06-01"),
        _ => None,
    }
}
