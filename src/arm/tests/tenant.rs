//! The tenant's outline, API versions and aliases.

use serde_json::json;

use super::server::{Server, ok, refusal};
use crate::id::Name;

#[tokio::test]
async fn the_tenant_is_told_by_groups_or_else_by_subscriptions() {
    let subscription = |id: &str, tenant: &str, managers: &[&str]| json!({ "subscriptionId": id, "tenantId": tenant, "managedByTenants": managers });
    let (own, delegated) = (
        subscription("1", "ours", &[]),
        subscription("2", "theirs", &["ours"]),
    );
    let list = |entries| ok(json!({ "value": entries }));
    let denied = || refusal(403, "AuthorizationFailed");
    let cases = [
        (
            vec![list(
                json!([{ "name": "corp", "properties": { "tenantId": "ours" } }]),
            )],
            Some("ours"),
        ),
        (vec![denied(), list(json!([own]))], Some("ours")),
        (
            vec![list(json!([])), list(json!([delegated, own]))],
            Some("ours"),
        ),
        (
            vec![
                denied(),
                list(json!([own, subscription("3", "other", &[])])),
            ],
            None,
        ),
        (vec![denied(), list(json!([]))], None),
    ];
    for (answers, tenant) in cases {
        assert_eq!(
            Server::script(answers)
                .await
                .client()
                .tenant_id()
                .await
                .unwrap(),
            tenant.map(Name::new)
        );
    }
}

#[tokio::test]
async fn children_are_told_apart_by_their_ids() {
    let subscription =
        json!({ "id": "/subscriptions/s1", "type": "anything", "displayName": "Pay" });
    let child = json!({ "id": "/providers/Microsoft.Management/managementGroups/corp", "children": [subscription] });
    let root = json!({ "name": "root", "properties": { "details": { "parent": null }, "children": [child] } });
    let server = Server::script(vec![ok(root)]).await;
    let root = server.client().hierarchy(&Name::new("root")).await.unwrap();
    assert_eq!(
        (root.parent, &root.groups[0].parent),
        (None, &Some(Name::new("root")))
    );
    assert_eq!(
        root.groups[0].subscriptions,
        [(Name::new("s1"), "Pay".into())]
    );
    assert_eq!(server.seen()[0].headers["cache-control"], "no-cache");
}

#[tokio::test]
async fn the_api_version_is_the_newest_stable_one_and_is_asked_for_once() {
    let provider = ok(json!({ "resourceTypes": [
        { "resourceType": "nets", "apiVersions": ["2019-01-01", "2025-01-01-preview", "2023-01-01"] },
        { "resourceType": "nets/taps", "apiVersions": ["2020-01-01-beta", "2021-01-01-preview"] },
    ] }));
    let server = Server::script(vec![provider, refusal(404, "InvalidResourceNamespace")]).await;
    let client = server.client();
    let cases = [
        ("My.Space/nets", Some("2023-01-01")),
        ("my.space/NETS/taps", Some("2021-01-01-preview")),
        ("My.Space/nets/unlisted", Some("2023-01-01")),
        ("My.Space/unlisted", None),
        ("No.Space/nets", None),
    ];
    for (resource_type, version) in cases {
        assert_eq!(
            client.api_version(resource_type).await.unwrap().as_deref(),
            version,
            "{resource_type}"
        );
    }
    assert_eq!(server.calls(), "GET My.Space, GET No.Space");
}

#[tokio::test]
async fn an_alias_gives_its_subscription_once_it_has_succeeded() {
    let alias = |state: &str| {
        ok(json!({ "properties": { "provisioningState": state, "subscriptionId": "s9" } }))
    };
    let properties = json!({ "displayName": "New" });
    for (last, expected) in [("Succeeded", Some(Name::new("s9"))), ("Failed", None)] {
        let server = Server::script(vec![alias("Accepted"), alias("Accepted"), alias(last)]).await;
        assert_eq!(
            server
                .client()
                .create_subscription("new", &properties)
                .await
                .ok(),
            expected
        );
        assert_eq!(server.calls(), "PUT new, GET new, GET new");
        assert_eq!(server.seen()[0].json(), json!({ "properties": properties }));
    }
}
