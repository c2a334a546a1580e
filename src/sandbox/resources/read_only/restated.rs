//! Where Azure answers with something other than what was written, and means the same.

use chrono::{NaiveDate, NaiveDateTime};
use serde_json::{Value, json};

use crate::id::ResourceId;
use crate::json;

/// The log categories of a type. Every other type has only the metric category `AllMetrics`.
#[rustfmt::skip]
const LOG_CATEGORIES: [(&str, &[&str]); 3] = [
    ("Microsoft.KeyVault/vaults", &["AuditEvent", "AzurePolicyEvaluationDetails"]),
    ("Microsoft.Network/networkSecurityGroups", &["NetworkSecurityGroupEvent", "NetworkSecurityGroupRuleCounter"]),
    ("Microsoft.Network/virtualNetworks", &["VMProtectionAlerts"]),
];

/// Turns a body as it was written into the body that a read gives.
pub fn apply(id: &ResourceId, body: &mut Value) {
    match id.resource_type().to_lowercase().as_str() {
        "microsoft.insights/diagnosticsettings" => {
            list_every_category(id, body);
            drop_location(body);
        }
        "microsoft.consumption/budgets" => {
            put_in_utc(body, &["properties", "timePeriod", "startDate"]);
            put_in_utc(body, &["properties", "timePeriod", "endDate"]);
            drop_location(body);
        }
        "microsoft.authorization/policyexemptions" => {
            put_in_utc(body, &["properties", "expiresOn"]);
        }
        "microsoft.web/sites/config" | "microsoft.web/sites/slots/config" => {
            close_restrictions(body, "ipSecurityRestrictions");
            close_restrictions(body, "scmIpSecurityRestrictions");
        }
        _ => {}
    }
}

/// A setting lists every category of its resource, and those that were not written are disabled.
/// <https://github.com/hashicorp/terraform-provider-azurerm/issues/5673>
fn list_every_category(id: &ResourceId, body: &mut Value) {
    let Some(target) = id.base().filter(|target| target.as_scope().is_none()) else {
        return;
    };
    let uses_groups = json::items(body, &["properties", "logs"])
        .iter()
        .any(|log| json::get_str(log, &["categoryGroup"]).is_some());
    if uses_groups {
        add_disabled(body, "logs", "categoryGroup", &["audit", "allLogs"]);
    } else if let Some((_, categories)) = LOG_CATEGORIES.iter().find(|(of, _)| target.is_type(of)) {
        add_disabled(body, "logs", "category", categories);
    }
    add_disabled(body, "metrics", "category", &["AllMetrics"]);
}

fn add_disabled(body: &mut Value, list: &str, member: &str, categories: &[&str]) {
    let properties = super::object_at(body, "properties");
    let Value::Array(items) = properties.entry(list).or_insert_with(|| json!([])) else {
        return;
    };
    for category in categories {
        let is_listed = items.iter().any(|item| {
            json::get_str(item, &[member]).is_some_and(|own| own.eq_ignore_ascii_case(category))
        });
        if !is_listed {
            let retention = json!({ "enabled": false, "days": 0 });
            items.push(json!({ member: category, "enabled": false, "retentionPolicy": retention }));
        }
    }
}

/// A type that lives in no region takes a location, and does not keep it.
fn drop_location(body: &mut Value) {
    if let Some(members) = body.as_object_mut() {
        members.shift_remove("location");
    }
}

/// A date, or a time without a zone, comes back as a time in UTC.
fn put_in_utc(body: &mut Value, path: &[&str]) {
    let Some(Value::String(text)) = json::get_mut(body, path) else {
        return;
    };
    if text.parse::<NaiveDate>().is_ok() {
        text.push_str("T00:00:00Z");
    } else if text.parse::<NaiveDateTime>().is_ok() {
        text.push('Z');
    }
}

/// A site's access restrictions end in a rule for all other traffic.
/// <https://github.com/Azure/arm-template-whatif/issues/82>
fn close_restrictions(body: &mut Value, list: &str) {
    let Some(Value::Array(rules)) = json::get_mut(body, &["properties", list]) else {
        return;
    };
    rules.retain(|rule| rule["priority"] != i32::MAX);
    let action = if rules.is_empty() { "Allow" } else { "Deny" };
    rules.push(json!({
        "ipAddress": "Any", "action": action, "priority": i32::MAX,
        "name": format!("{action} all"), "description": format!("{action} all access"),
    }));
}
