//! What a write does to a value that it leaves out.

use serde_json::Value;

use super::{
    POLICY_ASSIGNMENT, POLICY_DEFINITION, POLICY_SET, RESOURCE_GROUP, ROLE_ASSIGNMENT,
    ROLE_DEFINITION, is_governance,
};
use crate::id::ResourceId;
use crate::json;

/// The members of a resource that a write can set. The others name it, or steer its deployment.
pub const WRITABLE_MEMBERS: [&str; 9] = [
    "extendedLocation",
    "identity",
    "kind",
    "location",
    "plan",
    "properties",
    "sku",
    "tags",
    "zones",
];

/// The properties of policy, role and lock objects for which Azure has no default of its own.
#[rustfmt::skip]
const WITHOUT_DEFAULT: [&str; 11] = [
    "condition", "description", "displayName", "expiresOn", "nonComplianceMessages", "notes", "notScopes",
    "overrides", "parameters", "policyDefinitionReferenceIds", "resourceSelectors",
];

/// Whether a live value that a template does not declare is somebody's setting, which a write
/// removes. Where it may be Azure's default, or may survive, the answer is no.
///
/// `path` is the outermost place that the template lacks, such as `tags` or `tags.owner`.
pub fn is_lost_if_omitted(id: &ResourceId, path: &str, value: &Value) -> bool {
    let mut keys = json::path::members(path);
    match (keys.next(), keys.next()) {
        // The portal keeps links between resources in tags that it hides.
        (Some("tags"), Some(name)) => !name.starts_with("hidden-"),
        (Some("tags"), None) => id.is_type(RESOURCE_GROUP),
        (Some("properties"), Some("tags")) => id.is_type("Microsoft.Resources/tags"),
        (Some("identity"), None) => id.is_type(POLICY_ASSIGNMENT) && value["type"] != "None",
        (Some("properties"), Some("enforcementMode")) => value != "Default",
        (Some("properties"), Some(name)) if is_governance(id) => WITHOUT_DEFAULT.contains(&name),
        // A list that is written replaces the live one.
        _ => path.ends_with(']'),
    }
}

/// Whether a resource has this value, or its like, if a write leaves it out.
/// <https://learn.microsoft.com/en-us/azure/governance/policy/concepts/assignment-structure>
pub fn is_default(id: &ResourceId, path: &str, value: &Value) -> bool {
    let is = |word: &str| {
        value
            .as_str()
            .is_some_and(|text| text.eq_ignore_ascii_case(word))
    };
    let is_definition = id.is_type(POLICY_DEFINITION) || id.is_type(POLICY_SET);
    match Vec::from_iter(json::path::members(path))[..] {
        ["identity"] => value["type"] == "None",
        ["properties", "enforcementMode"] => id.is_type(POLICY_ASSIGNMENT) && is("Default"),
        ["properties", "policyType"] => is_definition && is("Custom"),
        ["properties", "type"] => id.is_type(ROLE_DEFINITION) && is("CustomRole"),
        // These follow from the principal and from the id.
        ["properties", "principalType"] => id.is_type(ROLE_ASSIGNMENT),
        ["properties", "scope"] => {
            is_governance(id) && id.base().is_some_and(|base| is(base.as_str()))
        }
        _ => false,
    }
}
