use super::*;

fn below(parent: &str) -> Value {
    json!({ "properties": { "details": { "parent": { "id": format!("{GROUPS}/{parent}") } } } })
}

#[test]
fn groups_page_with_their_own_spelling_of_the_link() {
    let mut azure = Azure::with(json!({ "pageSize": 4 }));
    let first = azure.get(GROUPS).value();
    assert!(first["@nextLink"].is_string() && first.get("nextLink").is_none());
    assert_eq!(azure.names(GROUPS).len(), 6);
    assert_eq!(
        azure.names(&format!("{GROUPS}/contoso/descendants")).len(),
        8
    );
}

#[test]
fn the_hierarchy_nests_and_a_leaf_has_no_children() {
    let body = Azure::new()
        .get(&format!(
            "{GROUPS}/CONTOSO-LZ?$expand=children&$recurse=true"
        ))
        .value();
    assert_eq!(body["properties"]["details"]["parent"]["name"], "contoso");
    let corp = &body["properties"]["children"][0];
    assert_eq!(corp["name"], "Contoso-Corp");
    assert_eq!(corp["children"][0]["type"], "/subscriptions");
    assert!(corp["children"][0].get("children").is_none());
}

#[test]
fn a_new_group_is_forbidden_until_it_has_replicated() {
    let mut azure = Azure::with(json!({ "replicationDelayMs": 1000 }));
    let new = format!("{GROUPS}/new");
    assert_eq!(azure.get(&new).outcome(), "403 AuthorizationFailed");
    assert_eq!(azure.put(&new, below("contoso")).outcome(), "200 Succeeded");
    assert_eq!(azure.get(&new).outcome(), "403 AuthorizationFailed");
    azure.wait(1000);
    assert_eq!(azure.get(&new).outcome(), "200");
}

#[test]
fn groups_and_subscriptions_move_but_never_into_a_cycle() {
    let mut azure = Azure::new();
    let contoso = format!("{GROUPS}/contoso");
    assert_eq!(
        azure.put(&contoso, below("contoso-lz")).outcome(),
        "200 BadRequest"
    );
    assert_eq!(
        azure.put(&contoso, below("absent")).outcome(),
        "200 AuthorizationFailed"
    );
    assert_eq!(
        azure
            .delete(&format!("{GROUPS}/contoso-platform"))
            .outcome(),
        "400 BadRequest"
    );
    assert_eq!(
        azure.put(&format!("{contoso}{HUB}"), Value::Null).outcome(),
        "200"
    );
    assert_eq!(
        azure.get(&format!("{GROUPS}/contoso-platform{HUB}")).status,
        404
    );
    assert_eq!(
        azure
            .delete(&format!("{GROUPS}/contoso-platform"))
            .outcome(),
        "200 Succeeded"
    );
    assert_eq!(azure.names(GROUPS).len(), 5);
}

#[test]
fn an_alias_creates_one_subscription_in_its_group() {
    let mut azure = Azure::new();
    let alias = "/providers/Microsoft.Subscription/aliases/new";
    let group = json!({ "managementGroupId": format!("{GROUPS}/contoso-lz") });
    let body = json!({ "properties": { "displayName": "New", "billingScope": "/billing", "additionalProperties": group } });
    assert_eq!(azure.put(alias, json!({})).status, 400);
    let id = azure.put(alias, body.clone()).value()["properties"]["subscriptionId"].clone();
    assert_eq!(
        azure.put(alias, body).value()["properties"]["subscriptionId"],
        id
    );
    let member = azure.get(&format!(
        "{GROUPS}/contoso-lz/subscriptions/{}",
        id.as_str().unwrap()
    ));
    assert_eq!(member.value()["properties"]["displayName"], "New");
}

#[test]
fn denied_is_refused_and_hidden_is_only_unlisted() {
    let hub_locks = format!("{HUB}{AUTHORIZATION}/locks");
    let cases = [
        (json!({ "denied": [HUB] }), 3, 403),
        (json!({ "denied": [format!("{GROUPS}/contoso")] }), 0, 403),
        (
            json!({ "denied": ["/"], "granted": [format!("{GROUPS}/contoso-platform")] }),
            1,
            200,
        ),
        (json!({ "denied": [hub_locks] }), 4, 403),
        (json!({ "hidden": [HUB] }), 3, 200),
        (json!({ "noManagementGroups": true }), 4, 200),
    ];
    for (options, subscriptions, status) in cases {
        let mut azure = Azure::with(options.clone());
        assert_eq!(
            azure.get("/subscriptions").value()["count"]["value"],
            subscriptions,
            "{options}"
        );
        assert_eq!(azure.get(&hub_locks).status, status, "{options}");
    }
    assert_eq!(
        Azure::with(json!({ "noManagementGroups": true }))
            .get(GROUPS)
            .status,
        403
    );
}

#[test]
fn providers_and_features_register_through_a_state_in_between() {
    let mut azure = Azure::new();
    let provider = format!("{APPS}/providers/Microsoft.Maps");
    let feature =
        format!("{APPS}/providers/Microsoft.Features/providers/Microsoft.Network/features/Preview");
    for (url, state) in [
        (provider, "/registrationState"),
        (feature, "/properties/state"),
    ] {
        let before = azure.get(&url);
        let during = azure.send(Method::Post, &format!("{url}/register"), Value::Null);
        let states = [before, during, azure.get(&url)]
            .map(|reply| reply.value().pointer(state).cloned().unwrap());
        assert_eq!(states, ["NotRegistered", "Registering", "Registered"]);
    }
    azure.send(
        Method::Post,
        &format!("{APPS}/providers/microsoft.network/unregister"),
        Value::Null,
    );
    assert_eq!(
        azure.put(&table_id("a"), json!({})).outcome(),
        "409 MissingSubscriptionRegistration"
    );
}

#[test]
fn a_bucket_empties_and_refills_per_subscription() {
    let mut azure = Azure::with(json!({ "quotas": true }));
    let remaining = "x-ms-ratelimit-remaining-subscription-reads";
    assert_eq!(azure.get(HUB).header_value(remaining), Some("249"));
    assert!((0..249).all(|_| azure.get(HUB).status == 200));
    let refused = azure.get(HUB);
    assert_eq!(refused.outcome(), "429 SubscriptionRequestsThrottled");
    assert_eq!(refused.header_value("retry-after"), Some("1"));
    assert_eq!(azure.get(APPS).status, 200);
    azure.wait(1000);
    assert_eq!(azure.get(HUB).header_value(remaining), Some("24"));
}

#[test]
fn faults_follow_their_seed_and_rate() {
    let statuses = |seed| {
        let mut azure = Azure::with(
            json!({ "faults": { "seed": seed, "rate": 0.2, "kinds": ["429", "500", "503", "token-expiry"] } }),
        );
        (0..500).map(|_| azure.get(HUB).status).collect::<Vec<_>>()
    };
    assert_eq!(statuses(1), statuses(1));
    assert_ne!(statuses(1), statuses(2));
    assert!((70..130).contains(&statuses(1).iter().filter(|status| **status != 200).count()));
    assert!(
        [401, 429, 500, 503]
            .iter()
            .all(|status| statuses(1).contains(status))
    );
}

#[test]
fn empty_pages_lose_nothing() {
    let mut azure =
        Azure::with(json!({ "pageSize": 1, "faults": { "rate": 0.5, "kinds": ["empty-page"] } }));
    assert_eq!(azure.names(GROUPS), Azure::new().names(GROUPS));
}
