//! The history of deployments, and the rules on their names. It never holds a template or a secure value.

use serde_json::{Value, json};

use super::TYPE;
use crate::id::{ResourceId, Scope};
use crate::sandbox::clock::Time;
use crate::sandbox::message::{Call, Failure};
use crate::sandbox::resources::{self, Writer};
use crate::sandbox::tenant::{Object, Tenant};

const MAX_NAME_LENGTH: usize = 64;

/// One entry: the body that a GET gives, and the deployment's operations.
#[derive(Clone)]
pub struct Record {
    pub id: ResourceId,
    pub body: Value,
    pub operations: Vec<Value>,
}

impl Record {
    pub fn new(id: &ResourceId, location: Option<&str>, parameters: Value, call: &Call) -> Self {
        let properties = json!({
            "parameters": parameters, "mode": "Incremental", "provisioningState": "Accepted", "timestamp": call.now.text(),
            "duration": "PT0S", "correlationId": call.correlation_id, "providers": [], "dependencies": [],
        });
        let mut body = json!({ "id": id, "name": id.name(), "type": id.resource_type(), "properties": properties });
        if let Some(location) = location {
            body["location"] = location.into();
        }
        Self {
            id: id.clone(),
            body,
            operations: Vec::new(),
        }
    }

    pub fn load(tenant: &Tenant, id: &ResourceId) -> Option<Self> {
        let mut body = resources::members(tenant.deployments.get(id)?.body());
        let operations = body
            .shift_remove("operations")
            .and_then(|list| list.as_array().cloned())
            .unwrap_or_default();
        body.get("properties")?.as_object()?;
        Some(Self {
            id: id.clone(),
            body: body.into(),
            operations,
        })
    }

    pub fn is_active(&self) -> bool {
        self.body["properties"]["provisioningState"] == "Running"
    }

    /// Notes what became of one resource.
    pub fn note(&mut self, target: &ResourceId, failure: Option<&Failure>, now: Time) {
        let number = format!("{:016X}", self.operations.len() + 1);
        let status = match failure.map(|failure| failure.status) {
            None => "OK",
            Some(403) => "Forbidden",
            Some(404) => "NotFound",
            Some(409) => "Conflict",
            Some(_) => "BadRequest",
        };
        let mut properties = json!({
            "provisioningOperation": "Create", "provisioningState": if failure.is_some() { "Failed" } else { "Succeeded" },
            "timestamp": now.text(), "duration": "PT0S", "statusCode": status,
            "targetResource": { "id": target, "resourceType": target.resource_type(), "resourceName": target.full_name() },
        });
        if let Some(failure) = failure {
            properties["statusMessage"] = json!({ "status": "Failed", "error": failure.error() });
        }
        self.operations.push(json!({ "id": format!("{}/operations/{number}", self.id), "operationId": number, "properties": properties }));
    }

    pub fn save(mut self, tenant: &mut Tenant, state: &str, now: Time) {
        self.body["properties"]["provisioningState"] = state.into();
        self.body["properties"]["timestamp"] = now.text().into();
        self.body["operations"] = self.operations.into();
        tenant.deployments.insert(Object::new(self.id, &self.body));
        tenant.revision += 1;
    }
}

pub fn read(tenant: &Tenant, id: &ResourceId) -> Option<Value> {
    Record::load(tenant, id).map(|record| record.body)
}

/// Ends what an earlier server left running: its templates were never saved.
pub fn cancel_abandoned(tenant: &mut Tenant, now: Time) {
    let abandoned: Vec<_> = tenant
        .deployments
        .all()
        .filter_map(|object| Record::load(tenant, &object.id))
        .filter(Record::is_active)
        .collect();
    for record in abandoned {
        record.save(tenant, "Canceled", now);
    }
    super::stacks::cancel_abandoned(tenant);
}

/// Checks a deployment's name, its scope and the location that goes with both.
pub fn check_address(
    tenant: &Tenant,
    id: &ResourceId,
    location: Option<&str>,
    now: Time,
) -> Result<(), Failure> {
    let name = id.name();
    if id.is_type(TYPE) && name.chars().count() > MAX_NAME_LENGTH {
        return Err(Failure::new(
            400,
            "DeploymentNameLengthLimitExceeded",
            format!("The deployment name '{name}' is longer than {MAX_NAME_LENGTH} characters."),
        ));
    }
    if !name
        .chars()
        .all(|c| c.is_alphanumeric() || "-_.()".contains(c))
    {
        return Err(Failure::new(
            400,
            "DeploymentNameInvalidCharacters",
            format!("The deployment name '{name}' has invalid characters."),
        ));
    }
    tenant.authorize(id.key(), now)?;
    resources::check_surroundings(tenant, id)?;
    let used = read(tenant, id).and_then(|body| body["location"].as_str().map(resources::region));
    match (location, used) {
        _ if matches!(id.scope(), Scope::ResourceGroup { .. }) => Ok(()),
        (None, _) => Err(Failure::new(
            400,
            "InvalidDeployment",
            format!("The 'location' property must be specified for '{name}'."),
        )),
        (Some(new), Some(old)) if resources::region(new) != old => {
            let message = format!(
                "Invalid deployment location '{new}'. The deployment '{name}' already exists in location '{old}'."
            );
            Err(Failure::new(409, "InvalidDeploymentLocation", message))
        }
        (Some(_), _) => Ok(()),
    }
}

/// A deployment is itself a write to its scope, and only one of a name can run at a time.
/// See <https://github.com/Azure/modern-web-app-pattern-dotnet/issues/143>
pub fn check_startable(tenant: &Tenant, id: &ResourceId, writer: Writer) -> Result<(), Failure> {
    resources::check_writable(tenant, id, writer)?;
    check_idle(tenant, id)
}

/// A full history refuses a new name, and only then loses its oldest entry.
/// See <https://learn.microsoft.com/en-us/azure/azure-resource-manager/templates/deployment-history-deletions>
pub fn make_room(tenant: &mut Tenant, id: &ResourceId) -> Result<(), Failure> {
    let Some(limit) = tenant.options.history_limit else {
        return Ok(());
    };
    let (collection, _) = id.key().rsplit_once('/').unwrap_or_default();
    let records: Vec<_> = (tenant.deployments.below(collection))
        .filter_map(|object| Record::load(tenant, &object.id))
        .collect();
    if records.len() < limit || tenant.deployments.get(id).is_some() {
        return Ok(());
    }
    let ended = records.iter().filter(|record| !record.is_active());
    if let Some(oldest) = ended.min_by_key(|record| record.body["properties"]["timestamp"].as_str())
    {
        tenant.deployments.remove(&oldest.id);
        tenant.revision += 1;
    }
    let message = format!(
        "Creating the deployment '{}' would exceed the quota of '{limit}'.",
        id.name()
    );
    Err(Failure::new(409, "DeploymentQuotaExceeded", message))
}

pub fn check_idle(tenant: &Tenant, id: &ResourceId) -> Result<(), Failure> {
    let Some(record) = Record::load(tenant, id).filter(Record::is_active) else {
        return Ok(());
    };
    let text = |name: &str| record.body["properties"][name].as_str().unwrap_or_default();
    let message = format!(
        "The deployment with resource id '{id}' cannot be saved, because this would overwrite an existing deployment which is still active. \
         The previous deployment was started at '{}' with correlationId '{}'.",
        text("timestamp"),
        text("correlationId")
    );
    Err(Failure::new(409, "DeploymentActive", message))
}
