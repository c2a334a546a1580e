//! Lists are compared by their keys, in every view.

use super::*;

const SECURITY_GROUPS: &str = "Microsoft.Network/networkSecurityGroups";

fn rule(name: &str, priority: u32) -> Value {
    json!({ "name": name, "properties": { "priority": priority, "access": "Allow" } })
}

fn policy(object: &str, permission: &str) -> Value {
    json!({ "tenantId": TENANT_ID, "objectId": object, "permissions": { "secrets": [permission] } })
}

fn vault(policies: &[Value]) -> Value {
    resource(VAULTS, "kv", json!({ "accessPolicies": policies }))
}

#[test]
fn a_rule_is_named_alike_in_the_plan_in_drift_and_in_a_pull() {
    let group = |rules| resource(SECURITY_GROUPS, "nsg", json!({ "securityRules": rules }));
    let repo = pushed([group(json!([rule("web", 100), rule("ssh", 200)]))]);
    let edited = group(json!([rule("dns", 50), rule("ssh", 200), rule("web", 110)]));
    repo.write_json(spare("main.json"), &template([edited]))
        .commit();
    assert_eq!(
        paths(&repo.azsync(PLAN).steps()[0]["changes"]),
        [
            "properties.securityRules[web].properties.priority",
            "properties.securityRules[dns]"
        ]
    );
    repo.azsync(PUSH).succeeds();
    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();

    repo.edit_resource(&id(SPARE_ID, SECURITY_GROUPS, "nsg"), |group| {
        let rules = list(group, "securityRules");
        rules[1]["properties"]["priority"] = 300.into();
        rules.reverse();
        rules.insert(0, rule("rdp", 10));
    });
    let expected = [
        "properties.securityRules[ssh].properties.priority",
        "properties.securityRules[rdp]",
    ];
    assert_eq!(drifted(&repo), expected);
    let pull = repo.azsync(&["pull", "--dry-run"]);
    assert_eq!(paths(&pull.report["files"]), expected);
}

#[test]
fn access_policies_are_compared_by_whom_they_admit() {
    let repo = pushed([vault(&[policy("aa-1", "get"), policy("bb-2", "list")])]);
    let id = id(SPARE_ID, VAULTS, "kv");
    repo.edit_resource(&id, |vault| {
        *list(vault, "accessPolicies") = vec![policy("BB-2", "List"), policy("aa-1", "get")];
    });
    assert_no_drift(&repo);

    let mut through_an_application = policy("aa-1", "get");
    through_an_application["applicationId"] = "app".into();
    repo.edit_resource(&id, |vault| {
        *list(vault, "accessPolicies") = vec![
            policy("cc-3", "get"),
            through_an_application,
            policy("aa-1", "all"),
            policy("aa-1", "get"),
            policy("bb-2", "set"),
        ];
    });
    assert_eq!(
        drifted(&repo),
        [
            "properties.accessPolicies[bb-2].permissions.secrets[0]",
            "properties.accessPolicies[cc-3]",
            "properties.accessPolicies[aa-1/app]",
            "properties.accessPolicies[2]",
        ]
    );
}

#[test]
fn an_access_policy_that_a_file_adds_to_the_vault_is_no_drift() {
    let policies = json!({ "accessPolicies": [policy("bb-2", "get")] });
    let mut addition = resource(&format!("{VAULTS}/accessPolicies"), "kv/add", policies);
    addition["dependsOn"] = json!(["kv"]);
    let repo = pushed([vault(&[policy("aa-1", "get")]), addition]);
    assert_no_drift(&repo);
}

#[test]
fn a_firewall_rule_that_was_added_in_azure_is_drift() {
    let firewalls = "Microsoft.Network/azureFirewalls";
    let collection = json!({ "name": "out", "properties": { "rules": [{ "name": "dns" }] } });
    let collections = json!({ "networkRuleCollections": [collection] });
    let repo = pushed([resource(firewalls, "fw", collections)]);
    repo.edit_resource(&id(SPARE_ID, firewalls, "fw"), |firewall| {
        let collection = &mut list(firewall, "networkRuleCollections")[0];
        list(collection, "rules").insert(0, json!({ "name": "any" }));
    });
    assert_eq!(
        drifted(&repo),
        ["properties.networkRuleCollections[out].properties.rules[any]"]
    );
}

#[test]
fn a_name_that_is_a_secret_stays_out_of_every_path() {
    let rules = json!({ "securityRules": [rule("[parameters('name')]", 100)] });
    let mut file = template([resource(SECURITY_GROUPS, "nsg", rules)]);
    file["parameters"] = json!({ "name": { "type": "securestring" } });
    let repo = Repo::pulled();
    repo.write_json(spare("main.json"), &file)
        .write_json(
            spare("main.parameters.json"),
            &parameters(json!({ "name": "zq9" })),
        )
        .deploy();
    repo.edit_resource(&id(SPARE_ID, SECURITY_GROUPS, "nsg"), |group| {
        list(group, "securityRules")[0]["properties"]["priority"] = 300.into();
    });
    let run = repo.azsync(&["drift", "-v"]).succeeds();
    assert_eq!(
        paths(&run.report["files"]),
        ["properties.securityRules[0].properties.priority"]
    );
    assert!(!run.stdout.contains("zq9"), "{run}");
}

#[test]
fn a_preview_shows_an_access_policy_put_in_front_as_one_item() {
    let repo = pushed([vault(&[policy("aa-1", "get"), policy("bb-2", "get")])]);
    let edited = vault(&[
        policy("cc-3", "get"),
        policy("aa-1", "get"),
        policy("bb-2", "set"),
    ]);
    repo.write_json(spare("main.json"), &template([edited]))
        .commit();
    assert_eq!(
        paths(&repo.azsync(PREVIEW).succeeds().steps()[0]["changes"]),
        [
            "properties.accessPolicies[bb-2].permissions.secrets[0]",
            "properties.accessPolicies[cc-3]"
        ]
    );
}

#[test]
fn a_permission_of_a_kind_that_the_policy_leaves_out_is_drift() {
    let repo = pushed([vault(&[policy("aa-1", "get")])]);
    repo.edit_resource(&id(SPARE_ID, VAULTS, "kv"), |vault| {
        let permissions = &mut list(vault, "accessPolicies")[0]["permissions"];
        permissions["keys"] = json!(["all"]);
        permissions["certificates"] = json!([]);
    });
    assert_eq!(
        drifted(&repo),
        ["properties.accessPolicies[aa-1].permissions.keys"]
    );
}

#[test]
fn a_new_order_of_a_set_is_no_drift_and_no_change_that_a_push_undoes() {
    let rules = json!([{ "value": "10.0.0.1" }, { "value": "10.0.0.2" }]);
    let repo = pushed([resource(
        VAULTS,
        "kv",
        json!({ "networkAcls": { "ipRules": rules } }),
    )]);
    repo.edit_resource(&id(SPARE_ID, VAULTS, "kv"), |vault| {
        let rules = &mut vault["properties"]["networkAcls"]["ipRules"];
        rules.as_array_mut().unwrap().reverse();
    });
    assert_no_drift(&repo);
    let run = repo.azsync(&["push", &spare("main.json")]).succeeds();
    assert_eq!(run.codes(), NOTHING, "{run}");
}

#[test]
fn a_rule_in_a_list_that_the_template_omits_is_drift_or_is_named() {
    let group = |name| resource(SECURITY_GROUPS, name, json!({}));
    let rules = format!("{SECURITY_GROUPS}/securityRules");
    let mut web = resource(&rules, "kept/web", json!({ "priority": 100 }));
    web["dependsOn"] = json!(["kept"]);
    let repo = pushed([group("kept"), web, group("bare")]);
    assert_eq!(assert_no_drift(&repo).codes(), NOTHING);

    repo.edit_resource(&id(SPARE_ID, SECURITY_GROUPS, "kept"), |group| {
        list(group, "securityRules").push(rule("rdp", 10))
    });
    repo.edit_resource(&id(SPARE_ID, SECURITY_GROUPS, "bare"), |group| {
        group["properties"]["securityRules"] = json!([rule("ssh", 10)])
    });
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(
        paths(&run.report["files"]),
        ["properties.securityRules[rdp]"]
    );
    assert_mentions(
        &run.diagnostic("not-compared")["notes"][0],
        "bare`: `properties.securityRules[ssh]`",
    );
}
