//! The sandbox's replies beside those recorded from Azure.

use std::collections::BTreeSet;

use super::*;

/// The request and the response of one recording.
fn recording(name: &str) -> Value {
    let path = format!(
        "{}/../shared/data/replies/{name}.json",
        env!("CARGO_MANIFEST_DIR")
    );
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The path of every member that is set, with `[]` for any item of a list.
fn members(value: &Value, path: &str) -> BTreeSet<String> {
    let mut found = match value {
        Value::Null => return BTreeSet::new(),
        Value::Array(items) => items
            .iter()
            .flat_map(|item| members(item, &format!("{path}[]")))
            .collect(),
        Value::Object(object) => object
            .iter()
            .flat_map(|(key, member)| members(member, &format!("{path}.{key}")))
            .collect(),
        _ => BTreeSet::new(),
    };
    found.insert(path.to_owned());
    found
}

/// A client that worked only with the sandbox would be reading something that Azure does not send.
#[test]
#[ignore = "needs ../shared"]
fn replies_have_azures_status_and_no_member_that_azures_lack() {
    use Method::{Get, Post, Put};
    let deployment = format!("{APPS}/providers/Microsoft.Resources/deployments/d");
    let group = json!({ "type": "Microsoft.Resources/resourceGroups", "apiVersion": "2021-04-01", "name": "rg", "location": "eastus" });
    let deploy = json!({ "location": "eastus", "properties": { "mode": "Incremental", "template": template(json!([group])) } });
    let mut stack = deploy.clone();
    stack["properties"]["actionOnUnmanage"] = json!({ "resources": "delete" });
    stack["properties"]["denySettings"] = json!({ "mode": "none" });
    let none = Value::Null;
    let cases = [
        ("mg-list", Get, GROUPS.to_owned(), &none),
        (
            "mg-descendants.spec",
            Get,
            format!("{GROUPS}/contoso/descendants"),
            &none,
        ),
        (
            "mg-get-expand-recurse",
            Get,
            format!("{GROUPS}/contoso-lz?$expand=children&$recurse=true"),
            &none,
        ),
        ("mg-put-202", Put, format!("{GROUPS}/new"), &json!({})),
        (
            "feature-unregister",
            Post,
            format!("{APPS}/providers/Microsoft.Features/providers/A.B/features/c/unregister"),
            &none,
        ),
        (
            "provider-get",
            Get,
            format!("{APPS}/providers/Microsoft.Network"),
            &none,
        ),
        (
            "locks-list-subscription",
            Get,
            format!("{HUB}{AUTHORIZATION}/locks"),
            &none,
        ),
        (
            "deployment-validate-200",
            Post,
            format!("{deployment}/validate"),
            &deploy,
        ),
        ("whatif-202", Post, format!("{deployment}/whatIf"), &deploy),
        ("deployment-put-201", Put, deployment.clone(), &deploy),
        ("deployment-get-succeeded", Get, deployment.clone(), &none),
        (
            "stack-put-201",
            Put,
            format!("{APPS}/providers/Microsoft.Resources/deploymentStacks/s"),
            &stack,
        ),
        ("error-404-resource-not-found", Get, table_id("none"), &none),
    ];
    let mut azure = Azure::new();
    let mut differences = Vec::new();
    for (name, method, url, body) in cases {
        let (ours, theirs) = (
            azure.send(method, &url, body.clone()),
            &recording(name)["response"],
        );
        let mut invented = &members(&ours.value(), "") - &members(&theirs["body"], "");
        for header in ["azure-asyncoperation", "location"] {
            if ours.header_value(header).is_some() && theirs["headers"][header].is_null() {
                invented.insert(header.to_owned());
            }
        }
        if theirs["status"] != ours.status || !invented.is_empty() {
            differences.push(format!("{name}: {} {invented:?}", ours.status));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
#[ignore = "needs ../shared"]
fn a_table_has_resource_graphs_default_columns() {
    let names = |body: &Value| BTreeSet::from_iter(column(&body["data"]["columns"], "name"));
    let url = format!("{}?api-version=2019-04-01", crate::sandbox::graph::PATH);
    let ours = Azure::new().send(Method::Post, &url, json!({ "query": "resources" }));
    let mut theirs = names(&recording("graph-default-columns-table")["response"]["body"]);
    // Added since the recording.
    theirs.insert("extendedLocation".to_owned());
    assert_eq!(names(&ours.value()), theirs);
}

#[test]
#[ignore = "needs ../shared"]
fn a_recorded_resource_is_stored_without_losing_a_member() {
    for name in [
        "key-vault",
        "logic-app",
        "network-security-group",
        "storage-account",
        "stream-analytics-job",
        "virtual-network",
    ] {
        let body = recording(&format!("resource-{name}"))["response"]["body"].take();
        let body = body.pointer("/value/0").unwrap_or(&body);
        let id = format!(
            "{SPARE}/providers/{}/recorded",
            body["type"].as_str().unwrap()
        );
        let stored = Azure::new().put(&id, body.clone()).value();
        let mut lost = &members(body, "") - &members(&stored, "");
        // Azure sets these itself, and ignores them in a request.
        lost.retain(|path| !path.starts_with(".systemData") && path != ".etag");
        assert!(lost.is_empty(), "{name}: {lost:?}");
    }
}
