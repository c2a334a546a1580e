//! The edits and deletions that Azure never accepts, and the writes that it does not take side by side.

use serde_json::Value;

use super::authorization::property;
use super::eligibility;
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::message::{Call, Failure};
use crate::sandbox::tenant::Tenant;

const FIREWALL_POLICY: &str = "Microsoft.Network/firewallPolicies";

pub fn check_write(
    tenant: &Tenant,
    id: &ResourceId,
    body: &Value,
    previous: Option<&Value>,
    call: &Call,
) -> Result<(), Failure> {
    match (id.resource_type().to_lowercase().as_str(), previous) {
        ("microsoft.authorization/policyassignments", Some(previous)) => {
            check_is_not_microsofts(id, previous)?;
            check_same_definition(id, body, previous)
        }
        ("microsoft.authorization/policydefinitions", Some(previous)) => {
            check_parameters("InvalidPolicyParameterUpdate", body, previous)
        }
        ("microsoft.authorization/policysetdefinitions", Some(previous)) => {
            check_parameters("InvalidPolicySetParameterUpdate", body, previous)
        }
        ("microsoft.authorization/roleeligibilityschedulerequests", _) => {
            eligibility::check(tenant, id, body, previous)
        }
        ("microsoft.network/firewallpolicies", _) => check_firewall_is_idle(
            "FirewallPolicyUpdateNotAllowedWhenUpdatingOrDeleting",
            tenant,
            (id, body),
            call,
        ),
        ("microsoft.network/firewallpolicies/rulecollectiongroups", _) => check_firewall_is_idle(
            "FirewallPolicyRuleCollectionGroupUpdateNotAllowedWhenUpdatingOrDeleting",
            tenant,
            (id, body),
            call,
        ),
        _ => Ok(()),
    }
}

pub fn check_deletion(id: &ResourceId, body: &Value) -> Result<(), Failure> {
    let not_allowed = |message| Err(Failure::new(405, "MethodNotAllowed", message));
    match id.resource_type().to_lowercase().as_str() {
        "microsoft.authorization/policyassignments" => check_is_not_microsofts(id, body),
        // <https://github.com/Azure/ResourceModules/issues/2281>
        "microsoft.security/pricings" if id.base().and_then(|at| at.as_scope()).is_some() => {
            not_allowed(
                "DELETE is not allowed on this resource. Use PUT to Enabled or Disable specific pricing bundles",
            )
        }
        // A sample of the types without a DELETE. <https://github.com/Azure/terraform-provider-azapi/issues/199>
        "microsoft.authorization/roleeligibilityschedulerequests"
        | "microsoft.security/settings"
        | "microsoft.storage/storageaccounts/blobservices"
        | "microsoft.web/sourcecontrols" => {
            not_allowed("The requested resource does not support http method 'DELETE'.")
        }
        _ => Ok(()),
    }
}

/// Such an assignment cannot be deleted. No source has the reply, or says whether a write is refused too.
/// <https://github.com/Azure/enterprise-azure-policy-as-code/issues/1169>
fn check_is_not_microsofts(id: &ResourceId, stored: &Value) -> Result<(), Failure> {
    match property(stored, "assignmentType").as_str() {
        "system" | "systemhidden" => Err(Failure::new(
            400,
            "BadRequest",
            format!("The policy assignment '{}' is managed by Azure.", id.name()),
        )),
        _ => Ok(()),
    }
}

/// <https://github.com/Azure/Azure-Landing-Zones/issues/2581>
fn check_same_definition(id: &ResourceId, body: &Value, previous: &Value) -> Result<(), Failure> {
    let [old, new] = [previous, body].map(|body| property(body, "policyDefinitionId"));
    if old == new || old.is_empty() || new.is_empty() {
        return Ok(());
    }
    let message = format!(
        "The policy assignment '{}' create request is invalid. Cannot update existing assignment's policy definition '{old}' with new policy definition '{new}'.",
        id.name()
    );
    Err(Failure::new(
        400,
        "InvalidPolicyDefinitionIdUpdate",
        message,
    ))
}

/// It makes no difference whether the definition is assigned.
/// <https://github.com/MicrosoftDocs/azure-docs/issues/104813>, <https://github.com/Azure/Bio-Compliancy/issues/41>
fn check_parameters(code: &'static str, body: &Value, previous: &Value) -> Result<(), Failure> {
    let old = json::get(previous, &["properties", "parameters"]).and_then(Value::as_object);
    let lost: Vec<_> = (old.into_iter().flatten())
        .map(|(name, _)| name.as_str())
        .filter(|name| json::get(body, &["properties", "parameters", name]).is_none())
        .collect();
    if lost.is_empty() {
        return Ok(());
    }
    let message = format!(
        "The existing policy parameter(s) '{}' were not found in the policy being updated. The parameter names can not be changed.",
        lost.join(",")
    );
    Err(Failure::new(400, code, message))
}

/// A write holds its policy and that policy's base, for as long as its deployment runs.
/// <https://github.com/Azure/ResourceModules/pull/1325>
fn check_firewall_is_idle(
    code: &'static str,
    tenant: &Tenant,
    (id, body): (&ResourceId, &Value),
    call: &Call,
) -> Result<(), Failure> {
    let held = |id: &ResourceId, sent: &Value| -> Vec<ResourceId> {
        let policy = id.parent().unwrap_or_else(|| id.clone());
        let stored = tenant.resources.get(&policy).map(|object| object.body());
        let base = [sent]
            .into_iter()
            .chain(&stored)
            .find_map(|body| json::get_str(body, &["properties", "basePolicy", "id"]))
            .and_then(|base| base.parse().ok());
        let mut held = Vec::from_iter([policy].into_iter().chain(base));
        held.retain(|policy| policy.is_type(FIREWALL_POLICY));
        held
    };
    let own = held(id, body);
    let started = (call.now.plus(-i64::from(tenant.options.deployment_ms))).text();
    let is_meanwhile = |operation: &Value| {
        let text = |path: &[&str]| json::get_str(&operation["properties"], path);
        let target = text(&["targetResource", "id"]).and_then(|id| id.parse().ok());
        text(&["timestamp"]).is_some_and(|written| *written > *started)
            && target.is_some_and(|target| {
                let theirs = held(&target, &Value::Null);
                theirs.iter().any(|policy| own.contains(policy))
            })
    };
    let mut others = (tenant.deployments.all())
        .map(|deployment| deployment.body())
        .filter(|record| record["properties"]["correlationId"] != call.correlation_id);
    if !others.any(|record| {
        json::items(&record, &["operations"])
            .iter()
            .any(is_meanwhile)
    }) {
        return Ok(());
    }
    let message = format!(
        "'{}' cannot be updated, because its firewall policy is being updated by another operation.",
        id.name()
    );
    Err(Failure::new(400, code, message))
}
