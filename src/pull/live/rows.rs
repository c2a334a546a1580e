//! Rows for the objects that Azure does not return in the form in which they are deployed.

use serde_json::{Map, Value, json};

use super::hierarchy::Hierarchy;
use crate::id::{ResourceId, Scope};
use crate::pull::object::{ELIGIBILITY, Row, TAGS};
use crate::{catalog, json};

/// The type under which Azure lists an eligible role.
pub const SCHEDULE: &str = "Microsoft.Authorization/roleEligibilitySchedules";

/// The management groups, the subscriptions and their tags. Keys are capitalised, as custom filters expect.
pub fn markers(hierarchy: &Hierarchy) -> Vec<Row> {
    let members = hierarchy.members();
    let mut rows = Vec::new();
    for node in &hierarchy.nodes {
        let Some(id) = node.scope.id() else { continue };
        let listed = node
            .scope
            .subscription()
            .and_then(|id| hierarchy.subscriptions.get(id));
        let children = members.get(&node.scope).into_iter().flatten().map(|child| {
            json!({"Id": child, "Type": "/subscriptions", "Name": child.subscription().map(ToString::to_string)})
        });
        let value = json!({
            "Id": id,
            "Type": if listed.is_some() { "/subscriptions" } else { catalog::MANAGEMENT_GROUP },
            "Name": id.name(),
            "DisplayName": node.display_name,
            "ParentId": node.parent.clone().map(Scope::ManagementGroup),
            "ParentName": node.parent.as_ref().map(ToString::to_string),
            "Children": children.collect::<Vec<_>>(),
        });
        rows.push(Row::with_id(id, value));
        rows.extend(listed.and_then(|listed| tags(&node.scope, &listed.body)));
    }
    rows
}

fn tags(subscription: &Scope, listed: &Value) -> Option<Row> {
    let tags = json::get(listed, &["tags"])?
        .as_object()
        .filter(|tags| !tags.is_empty())?;
    let id = subscription.resource(TAGS, "default").ok()?;
    let value = json!({"id": id, "name": "default", "type": TAGS, "properties": {"tags": tags}});
    Some(Row::with_id(id, value))
}

/// The request that would make this schedule. Azure keeps the real request for only some weeks:
/// <https://github.com/Azure/AzOps/issues/901>.
pub fn eligibility(schedule: &Value) -> Option<Row> {
    let property =
        |name| json::get(schedule, &["properties", name]).filter(|value| !value.is_null());
    // A schedule may spell its scope as `/providers/Microsoft.Subscription/subscriptions/…`.
    let scope = property("scope")?.as_str()?;
    let scope = scope
        .strip_prefix("/providers/Microsoft.Subscription")
        .unwrap_or(scope);
    let id = ResourceId::below(scope, ELIGIBILITY, json::get_str(schedule, &["name"])?).ok()?;

    let copy = |names: &[&'static str]| -> Map<String, Value> {
        names
            .iter()
            .filter_map(|&name| Some((name.to_owned(), property(name)?.clone())))
            .collect()
    };
    let mut properties = copy(&[
        "condition",
        "conditionVersion",
        "principalId",
        "roleDefinitionId",
    ]);
    let mut schedule_info = copy(&["startDateTime"]);
    let expiration = match property("endDateTime") {
        Some(end) => json!({"endDateTime": end, "type": "AfterDateTime"}),
        None => json!({"type": "NoExpiration"}),
    };
    schedule_info.insert("expiration".to_owned(), expiration);
    properties.insert("scheduleInfo".to_owned(), schedule_info.into());
    properties.insert("requestType".to_owned(), "AdminAssign".into());
    let value = json!({"id": id, "name": id.name(), "type": ELIGIBILITY, "properties": properties});
    Some(Row::with_id(id, value))
}

/// The schedule that an eligibility's file stands for.
pub fn schedule_id(request: &ResourceId) -> Option<ResourceId> {
    ResourceId::below(request.base()?.as_str(), SCHEDULE, request.name()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eligibility_is_built_from_its_schedule_alone() {
        let schedule = json!({"name": "n", "properties": {
            "scope": "/providers/Microsoft.Subscription/subscriptions/s", "principalId": "p", "roleDefinitionId": "r",
            "status": "Provisioned", "startDateTime": "2020-09-09T21:33:14.557Z", "endDateTime": null, "memberType": "Direct",
        }});
        let row = eligibility(&schedule).unwrap();
        assert_eq!(
            row.id.as_str(),
            format!("/subscriptions/s/providers/{ELIGIBILITY}/n")
        );
        let expected = json!({
            "principalId": "p", "roleDefinitionId": "r", "requestType": "AdminAssign",
            "scheduleInfo": {"startDateTime": "2020-09-09T21:33:14.557Z", "expiration": {"type": "NoExpiration"}},
        });
        assert_eq!(row.value["properties"], expected);
    }
}
