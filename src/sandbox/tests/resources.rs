use super::*;
use crate::sandbox::resources::read_only;

const READER: &str =
    "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";

#[test]
fn each_kind_of_absence_has_its_own_code() {
    let cases = [
        (table_id("a"), "404 ResourceNotFound"),
        (table_id("a/routes/b"), "404 ParentResourceNotFound"),
        (
            format!("{APPS}/resourceGroups/no/providers/Microsoft.Web/sites/a"),
            "404 ResourceGroupNotFound",
        ),
        (
            "/subscriptions/no/resourceGroups/no".to_owned(),
            "404 SubscriptionNotFound",
        ),
        (
            format!("{APPS}{AUTHORIZATION}/policyDefinitions/no"),
            "404 PolicyDefinitionNotFound",
        ),
        (
            format!("{APPS}/nonsense/here/and/there"),
            "404 InvalidResourceType",
        ),
        (
            format!("{SPARE}?api-version="),
            "400 MissingApiVersionParameter",
        ),
        (
            format!("{SPARE}?api-version=0000-00-00"),
            "400 InvalidApiVersionParameter",
        ),
        (
            format!("{SPARE}?api-version=1999-01-01"),
            "400 NoRegisteredProviderFound",
        ),
    ];
    let mut azure = Azure::new();
    for (url, outcome) in cases {
        assert_eq!(azure.get(&url).outcome(), outcome, "{url}");
    }
    assert_eq!(azure.delete(&table_id("a")).outcome(), "204");
}

#[test]
fn a_write_keeps_every_value_and_adds_azures_own() {
    let mut azure = Azure::new();
    let properties: Value =
        serde_json::from_str(r#"{"empty":"","none":null,"big":1.50,"text":"[x]","list":[]}"#)
            .unwrap();
    let reply = azure.put(
        &table_id("a").to_lowercase(),
        json!({ "Location": "North Europe", "properties": properties }),
    );
    let stored = reply.value();
    assert_eq!(reply.status, 201);
    assert!(stored["id"].as_str().unwrap().starts_with(SPARE));
    assert_eq!(stored["location"], "North Europe");
    assert!(
        properties
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| stored["properties"].get(key) == Some(value))
    );
    assert!(stored["etag"].is_string() && stored["properties"]["resourceGuid"].is_string());
    assert_eq!(
        azure
            .put(&table_id("a"), json!({ "location": "westus" }))
            .outcome(),
        "409 InvalidResourceLocation"
    );
}

#[test]
fn writing_the_sample_back_changes_no_writable_value() {
    let mut azure = Azure::new();
    azure.delete(&format!(
        "{HUB}/resourceGroups/rg-dns{AUTHORIZATION}/locks/frozen"
    ));
    let ids: Vec<_> = azure
        .cloud
        .tenant
        .resources
        .all()
        .map(|object| object.id.clone())
        .collect();
    for id in ids.iter().filter(|id| !id.key().contains("dddddddd")) {
        let before = read_only::without(id, azure.get(id.as_str()).value());
        assert_eq!(
            read_only::without(id, azure.put(id.as_str(), before.clone()).value()),
            before
        );
    }
    assert!(azure.cloud.tenant.changes.is_empty());
}

#[test]
fn an_inline_list_replaces_the_children_and_leaving_it_out_depends_on_the_type() {
    let cases = [
        ("routeTables", "routes", "2024-05-01", 0),
        ("networkSecurityGroups", "securityRules", "2024-05-01", 0),
        ("virtualNetworks", "subnets", "2023-05-01", 0),
        ("virtualNetworks", "subnets", "2023-09-01", 1),
        ("virtualNetworks", "virtualNetworkPeerings", "2023-05-01", 1),
    ];
    for (kind, list, version, kept) in cases {
        let mut azure = Azure::new();
        let parent = format!("{SPARE}/providers/Microsoft.Network/{kind}/p");
        let (url, children) = (
            format!("{parent}?api-version={version}"),
            format!("{parent}/{list}"),
        );
        let with_one = json!({ "properties": { list: [{ "name": "inline" }] } });
        azure.put(&url, with_one.clone());
        azure.put(&format!("{children}/alone"), json!({ "properties": {} }));
        assert_eq!(
            column(&azure.get(&url).value()["properties"][list], "name"),
            ["inline", "alone"]
        );
        assert_eq!(azure.get(&format!("{children}/INLINE")).status, 200);
        azure.put(&url, with_one);
        assert_eq!(azure.names(&children), ["inline"]);
        azure.put(&url, json!({}));
        assert_eq!(azure.names(&children).len(), kept, "{list} at {version}");
        azure.delete(&format!("{children}/inline"));
        assert!(azure.names(&children).is_empty());
    }
}

#[test]
fn locks_and_users_block_a_deletion() {
    let contoso = format!("{GROUPS}/contoso{AUTHORIZATION}");
    let cases = [
        (
            format!("{HUB}/resourceGroups/rg-hub/providers/Microsoft.Network/routeTables/rt-hub"),
            "409 ScopeLocked",
        ),
        (
            format!("{APPS}/resourceGroups/RG-App-Prod"),
            "409 ScopeLocked",
        ),
        (
            format!("{contoso}/policyDefinitions/require-tag"),
            "400 InvalidDeletePolicyDefinitionRequest",
        ),
        (
            format!("{contoso}/policySetDefinitions/baseline"),
            "400 InvalidDeletePolicySetDefinitionRequest",
        ),
        (
            format!("{contoso}/roleDefinitions/c4420f10-d7dd-5d28-815a-22a22b754d47"),
            "409 RoleDefinitionHasAssignments",
        ),
        (
            format!("{HUB}{AUTHORIZATION}/locks/keep-subscription"),
            "200",
        ),
        (
            format!("{APPS}{AUTHORIZATION}/policyDefinitions/audit-unused"),
            "200",
        ),
    ];
    for (id, outcome) in cases {
        let mut azure = Azure::new();
        assert_eq!(azure.delete(&id).outcome(), outcome, "{id}");
        assert_eq!(azure.get(&id).status == 404, outcome == "200", "{id}");
    }
}

#[test]
fn a_read_only_lock_and_a_disabled_subscription_block_a_write() {
    let (mut azure, body) = (Azure::new(), json!({ "location": "northeurope" }));
    assert_eq!(
        azure
            .put(&format!("{HUB}/resourceGroups/rg-dns"), body.clone())
            .outcome(),
        "409 ScopeLocked"
    );
    let legacy = "/subscriptions/dddddddd-dddd-4ddd-8ddd-dddddddddddd/resourceGroups/new";
    assert_eq!(
        azure.put(legacy, body).outcome(),
        "409 ReadOnlyDisabledSubscription"
    );
}

#[test]
fn a_deleted_group_takes_its_contents_and_no_others() {
    let mut azure = Azure::new();
    azure.put(&format!("{SPARE}-2"), json!({ "location": "northeurope" }));
    azure.put(&table_id("a"), json!({}));
    assert_eq!(azure.names(&format!("{SPARE}/resources")), ["a"]);
    assert_eq!(azure.delete(SPARE).outcome(), "200");
    assert_eq!(azure.get(&format!("{SPARE}-2")).status, 200);
    azure.put(SPARE, json!({ "location": "northeurope" }));
    assert_eq!(azure.get(&table_id("a")).status, 404);
}

#[test]
fn authorization_lists_inherit_and_filter() {
    let cases = [
        (APPS, "policyAssignments", 4),
        (APPS, "policyAssignments?$filter=atScope()", 3),
        (APPS, "policyAssignments?$filter=atExactScope()", 1),
        (APPS, "policyDefinitions", 5),
        (APPS, "policyDefinitions?$filter=policyType eq 'Custom'", 4),
        (APPS, "roleAssignments", 6),
        (APPS, "roleAssignments?$filter=atScope()", 3),
        (APPS, "roleDefinitions?$filter=type eq 'CustomRole'", 2),
        (
            APPS,
            "roleDefinitions?$filter=atScopeAndBelow() and type eq 'CustomRole'",
            3,
        ),
        ("", "roleDefinitions?$filter=type eq 'CustomRole'", 3),
        (HUB, "locks", 3),
    ];
    let mut azure = Azure::with(json!({ "pageSize": 2 }));
    for (scope, list, count) in cases {
        assert_eq!(
            azure.names(&format!("{scope}{AUTHORIZATION}/{list}")).len(),
            count,
            "{list}"
        );
    }
    assert_eq!(
        azure.get(&format!("{SPARE}{READER}")).value()["id"],
        format!("{APPS}{READER}")
    );
}

#[test]
fn an_assignment_needs_its_definition_to_have_replicated() {
    let mut azure = Azure::with(json!({ "replicationDelayMs": 500 }));
    let definition = format!("{APPS}{AUTHORIZATION}/policyDefinitions/new");
    let assign = |azure: &mut Azure| {
        azure
            .put(
                &format!("{SPARE}{AUTHORIZATION}/policyAssignments/a"),
                json!({ "properties": { "policyDefinitionId": definition } }),
            )
            .outcome()
    };
    assert_eq!(assign(&mut azure), "400 PolicyDefinitionNotFound");
    azure.put(&definition, json!({ "properties": {} }));
    assert_eq!(assign(&mut azure), "400 PolicyDefinitionNotFound");
    azure.wait(500);
    assert_eq!(assign(&mut azure), "201");
}

#[test]
fn a_grant_exists_once_and_a_new_principal_needs_its_type() {
    let mut azure = Azure::with(json!({ "replicationDelayMs": 500 }));
    let identity = azure
        .put(
            &format!("{SPARE}/providers/{}/i", read_only::IDENTITY),
            json!({}),
        )
        .value();
    let mut body = json!({ "properties": { "roleDefinitionId": READER, "principalId": identity["properties"]["principalId"] } });
    let mut grant = |name, body: &Value| {
        azure
            .put(
                &format!("{SPARE}{AUTHORIZATION}/roleAssignments/{name}"),
                body.clone(),
            )
            .outcome()
    };
    assert_eq!(grant("a", &body), "400 PrincipalNotFound");
    body["properties"]["principalType"] = "ServicePrincipal".into();
    assert_eq!(
        [grant("a", &body), grant("a", &body), grant("b", &body)],
        ["201", "200", "409 RoleAssignmentExists"]
    );
    body["properties"]["principalId"] = "other".into();
    assert_eq!(grant("a", &body), "400 RoleAssignmentUpdateNotPermitted");
    assert_eq!(grant("c", &body), "400 InvalidPrincipalId");
}

#[test]
fn eligibility_requests_make_and_end_a_schedule() {
    let mut azure = Azure::new();
    for (name, request_type, schedules) in [
        ("a", "AdminAssign", 1),
        ("b", "AdminUpdate", 1),
        ("c", "AdminRemove", 0),
    ] {
        let body = json!({ "properties": { "roleDefinitionId": READER, "principalId": "p", "requestType": request_type } });
        azure.put(
            &format!("{SPARE}{AUTHORIZATION}/roleEligibilityScheduleRequests/{name}"),
            body,
        );
        assert_eq!(
            azure
                .names(&format!("{APPS}{AUTHORIZATION}/roleEligibilitySchedules"))
                .len(),
            schedules
        );
    }
}

#[test]
fn an_export_lists_inline_children_twice() {
    let mut azure = Azure::new();
    azure.put(
        &table_id("t"),
        json!({ "tags": { "note": "[x]" }, "properties": { "routes": [{ "name": "r" }] } }),
    );
    let export = azure
        .finish(
            Method::Post,
            &format!("{SPARE}/exportTemplate"),
            json!({ "resources": ["*"] }),
        )
        .value();
    let resources = &export["template"]["resources"];
    assert_eq!(column(resources, "name"), ["t", "t/r"]);
    assert_eq!(resources[0]["properties"]["routes"][0]["name"], "r");
    assert_eq!(resources[0]["tags"]["note"], "[[x]");
    assert!(resources[0].get("etag").is_none());
}
