//! Privileged Identity Management: a request is written, and a schedule results.
//! See <https://github.com/Azure/AzOps/issues/901>

use serde_json::{Value, json};
use uuid::Uuid;

use super::authorization::{property, same_grant};
use super::{read_only, write};
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::graph::history;
use crate::sandbox::message::{Call, Failure};
use crate::sandbox::tenant::Tenant;

pub const REQUEST: &str = "Microsoft.Authorization/roleEligibilityScheduleRequests";
const SCHEDULE: &str = "Microsoft.Authorization/RoleEligibilitySchedules";

/// A request's name is good for one request, and a role is assigned once.
/// <https://github.com/Azure/bicep-types-az/issues/1431>
pub fn check(
    tenant: &Tenant,
    id: &ResourceId,
    request: &Value,
    previous: Option<&Value>,
) -> Result<(), Failure> {
    if previous.is_some() {
        let message = format!(
            "A role assignment request with Id: {} already exists",
            id.name()
        );
        return Err(Failure::new(409, "Conflict", message));
    }
    let exists = same_grant(tenant, id, SCHEDULE, request).is_some();
    let (code, message) = match property(request, "requestType").as_str() {
        "adminassign" if exists => ("RoleAssignmentExists", "already exists"),
        "adminupdate" | "adminremove" if !exists => {
            ("RoleAssignmentDoesNotExist", "does not exist")
        }
        _ => return Ok(()),
    };
    let message = format!("The Role assignment {message}.");
    Err(Failure::new(400, code, message))
}

/// Makes, changes or ends the schedule that a request asks for.
pub fn apply(
    tenant: &mut Tenant,
    id: &ResourceId,
    request: &mut Value,
    call: &Call,
) -> Result<(), Failure> {
    let scope = id.base().map(|base| base.to_string()).unwrap_or_default();
    let existing = same_grant(tenant, id, SCHEDULE, request).map(|schedule| schedule.id.clone());
    let schedule = match existing {
        Some(schedule) => schedule,
        None => {
            let name = Uuid::new_v5(&Uuid::NAMESPACE_URL, id.key().as_bytes()).to_string();
            ResourceId::below(&scope, SCHEDULE, &name).map_err(Failure::bad_content)?
        }
    };
    let removes = property(request, "requestType").ends_with("remove");
    let outcome = json!({ "scope": scope, "status": if removes { "Revoked" } else { "Provisioned" }, "createdOn": call.now.text(), "targetRoleEligibilityScheduleId": schedule.name() });
    read_only::object_at(request, "properties").extend(super::members(outcome));
    if removes {
        history::track(tenant, &schedule, call, |tenant| {
            drop(tenant.resources.remove(&schedule))
        });
        return Ok(());
    }
    let given = |path: &[&str]| json::get(&request["properties"], path).cloned();
    let properties = json!({
        "scope": scope, "roleDefinitionId": given(&["roleDefinitionId"]), "principalId": given(&["principalId"]), "principalType": "User",
        "status": "Provisioned", "roleEligibilityScheduleRequestId": id, "memberType": "Direct",
        "startDateTime": given(&["scheduleInfo", "startDateTime"]).unwrap_or_else(|| call.now.text().into()),
        "endDateTime": given(&["scheduleInfo", "expiration", "endDateTime"]),
        "condition": given(&["condition"]), "conditionVersion": given(&["conditionVersion"]),
        "createdOn": call.now.text(), "updatedOn": call.now.text(),
    });
    write::store(
        tenant,
        &schedule,
        &write::envelope(&schedule, &json!({ "properties": properties }))?,
        call,
    );
    Ok(())
}
