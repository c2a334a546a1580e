//! Where Resource Graph says less than the providers do, or more.

use serde_json::Value;

use crate::id::ResourceId;
use crate::sandbox::clock::Time;
use crate::sandbox::message::{Failure, Request};
use crate::sandbox::resources::views;
use crate::sandbox::tenant::{Object, Tenant};

const EXEMPTION: &str = "microsoft.authorization/policyexemptions";
const GRANT: &str = "microsoft.authorization/roleassignments";
const ROLE: &str = "microsoft.authorization/roledefinitions";

/// All that US Government served in 2025.
/// See <https://github.com/microsoft/ARI/issues/306>
const SOVEREIGN_VERSIONS: [&str; 5] = [
    "2018-09-01-preview",
    "2019-04-01",
    "2021-03-01",
    "2021-06-01-preview",
    "2022-10-01",
];

/// No end is known for a row that outlives its scope, so it gets ten years.
const KEPT_MS: i64 = 10 * 365 * 24 * 60 * 60 * 1000;

/// An object's body, less the properties that its row lacks.
/// See <https://github.com/Azure/enterprise-azure-policy-as-code/issues/1126>
/// and <https://github.com/Azure/enterprise-azure-policy-as-code/issues/415>
pub fn row_body(object: &Object) -> Value {
    let mut body = object.body();
    let missing = match object.kind.as_str() {
        GRANT => "description",
        EXEMPTION => "assignmentScopeValidation",
        _ => return views::in_version(&object.id, views::KEYLESS_VERSION, body),
    };
    if let Some(Value::Object(properties)) = body.get_mut("properties") {
        properties.retain(|key, _| !key.eq_ignore_ascii_case(missing));
    }
    body
}

/// Whether the object has a row. Microsoft's own policy tool does not count on one for roles in US
/// Government and China, or for exemptions in China.
/// See <https://github.com/Azure/enterprise-azure-policy-as-code/tree/main/Scripts/Helpers>
pub fn is_indexed(tenant: &Tenant, object: &Object) -> bool {
    !tenant.options.sovereign_graph || ![EXEMPTION, GRANT, ROLE].contains(&object.kind.as_str())
}

pub fn check_api_version(tenant: &Tenant, request: &Request) -> Result<(), Failure> {
    let version = request.api_version();
    if !tenant.options.sovereign_graph || SOVEREIGN_VERSIONS.contains(&version) {
        return Ok(());
    }
    let message = format!(
        "The resource type 'resources' could not be found in the namespace 'Microsoft.ResourceGraph' \
         for api version '{version}'. The supported api-versions are '{}'.",
        SOVEREIGN_VERSIONS.join(",")
    );
    Err(Failure::new(404, "InvalidResourceType", message))
}

/// Keeps the rows of the exemptions that have just gone with `deleted`. Those would last `until`.
/// See <https://github.com/Azure/enterprise-azure-policy-as-code/issues/424>
pub fn keep_exemptions(tenant: &mut Tenant, deleted: &ResourceId, until: Time) {
    for entry in &mut tenant.lagging {
        let was_inside = entry.id != *deleted && entry.id.is_within(deleted);
        if was_inside && entry.until == until && entry.id.is_type(EXEMPTION) {
            entry.until = until.plus(KEPT_MS);
        }
    }
}

/// Drops the kept row of an id that is written again, which is one that outlasts `until`.
pub fn forget_kept(tenant: &mut Tenant, written: &ResourceId, until: Time) {
    tenant
        .lagging
        .retain(|entry| entry.id != *written || entry.until <= until);
}
