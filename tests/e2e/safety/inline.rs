//! Children that are both in their parent's list and resources of their own.

use super::*;

const SECURITY_GROUPS: &str = "Microsoft.Network/networkSecurityGroups";

fn rule(name: &str) -> Value {
    json!({ "name": name, "properties": { "access": "Allow", "direction": "Inbound", "priority": 100 + name.len() } })
}

fn group(properties: Value) -> Value {
    json!({ "type": SECURITY_GROUPS, "apiVersion": "2024-05-01", "name": "nsg", "location": "northeurope", "properties": properties })
}

fn group_with(rules: &[&str]) -> Value {
    template([group(
        json!({ "securityRules": rules.iter().map(|name| rule(name)).collect::<Value>() }),
    )])
}

fn standalone(parent: &str, name: &str) -> Value {
    let mut rule = rule(&format!("{parent}/{name}"));
    rule["type"] = format!("{SECURITY_GROUPS}/securityRules").into();
    rule["apiVersion"] = "2024-05-01".into();
    template([rule])
}

fn rule_id(name: &str) -> String {
    id(
        SPARE_ID,
        SECURITY_GROUPS,
        &format!("nsg/securityRules/{name}"),
    )
}

/// The sorted names in a list of a live resource.
fn names(repo: &Repo, parent: &str, list: &str) -> Vec<String> {
    let body = repo.resource(parent).unwrap();
    let items = body["properties"][list].as_array().into_iter().flatten();
    let mut names: Vec<_> = items.map(|item| text(&item["name"]).to_owned()).collect();
    names.sort();
    names
}

fn rules(repo: &Repo) -> Vec<String> {
    names(repo, &id(SPARE_ID, SECURITY_GROUPS, "nsg"), "securityRules")
}

/// Deploys a group with the rule `inline`, and another file with the rule `alone`.
fn mixed(repo: Repo) -> Repo {
    repo.write_json(spare("nsg.json"), &group_with(&["inline"]))
        .write_json(spare("alone.json"), &standalone("nsg", "alone"))
        .deploy();
    repo
}

fn add_in_the_portal(repo: &Repo, name: &str) {
    repo.edit_resource(&id(SPARE_ID, SECURITY_GROUPS, "nsg"), |group| {
        group["properties"]["securityRules"]
            .as_array_mut()
            .unwrap()
            .push(rule(name));
    });
}

#[test]
fn a_standalone_rule_survives_its_group_in_the_one_request_and_all_settles() {
    let repo = mixed(Repo::pulled_in_full());
    repo.azsync(PULL).succeeds();
    let run = repo
        .write_json(spare("nsg.json"), &group_with(&["inline", "new"]))
        .deploy();
    assert_eq!(run.writes().len(), 1);
    assert_eq!(
        run.change(&rule_id("alone")),
        ("unchanged", "carried over: alone.json declares it")
    );
    assert_eq!(rules(&repo), ["alone", "inline", "new"]);

    repo.azsync(PULL).succeeds();
    repo.azsync(PUSH).succeeds().writes_nothing();
    repo.azsync(&["push", SPARE]).succeeds();
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn a_list_that_is_left_out_keeps_every_live_child() {
    let repo = mixed(folders());
    add_in_the_portal(&repo, "portal");
    repo.write_json(spare("nsg.json"), &template([group(json!({}))]))
        .deploy();
    assert_eq!(rules(&repo), ["alone", "inline", "portal"]);
}

#[test]
fn a_child_that_nothing_declares_is_removed_and_the_preview_says_so() {
    let repo = mixed(folders());
    add_in_the_portal(&repo, "portal");
    repo.write_json(spare("nsg.json"), &group_with(&[]));
    assert_eq!(
        repo.azsync(PLAN).succeeds().change(&rule_id("inline")).0,
        "delete"
    );
    assert_eq!(
        repo.azsync(PREVIEW).succeeds().change(&rule_id("portal")).0,
        "delete"
    );
    repo.deploy();
    assert_eq!(rules(&repo), ["alone"]);
}

#[test]
fn removing_a_child_counts_as_a_deletion() {
    let repo = mixed(folders());
    repo.write_json(spare("nsg.json"), &group_with(&[]))
        .commit();
    repo.azsync(&["push", "--max-deletes", "0"])
        .fails_with("too-many-deletions")
        .writes_nothing();
    repo.setting("Protect", json!([rule_id("inline")])).commit();
    repo.azsync(PUSH).fails_with("protected").writes_nothing();
}

#[test]
fn a_rule_that_moves_from_the_list_to_its_own_file_is_never_gone() {
    let repo = mixed(folders());
    repo.write_json(spare("nsg.json"), &group_with(&[]))
        .write_json(spare("inline.json"), &standalone("nsg", "inline"))
        .sandbox_option("failing", json!([rule_id("inline")]))
        .commit();
    repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(rules(&repo), ["alone", "inline"]);
}

#[test]
fn children_are_carried_into_lists_that_are_computed_looped_or_nested() {
    let computed = |properties| {
        let mut file = template([group(properties)]);
        file["variables"] =
            json!({ "rules": [rule("x")], "all": { "securityRules": [rule("x")] } });
        file
    };
    let mut looped = group_with(&["x"]);
    looped["resources"][0]["name"] = "[createArray('nsg', 'second')[copyIndex()]]".into();
    looped["resources"][0]["copy"] = json!({ "name": "groups", "count": 2 });
    let nested = json!({ "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "module", "properties": {
        "mode": "Incremental", "expressionEvaluationOptions": { "scope": "inner" }, "template": group_with(&["x"]),
    } });
    let repo = mixed(folders());
    repo.write_json(spare("nsg.json"), &group_with(&["x"]))
        .deploy();
    for file in [
        computed(json!({ "securityRules": "[variables('rules')]" })),
        computed(json!("[variables('all')]")),
        computed(
            json!({ "copy": [{ "name": "securityRules", "count": 1, "input": "[variables('rules')[copyIndex('securityRules')]]" }] }),
        ),
        template([nested]),
        looped,
    ] {
        repo.write_json(spare("nsg.json"), &file).deploy();
        assert_eq!(rules(&repo), ["alone", "x"], "{file:#}");
    }
    assert_eq!(
        names(
            &repo,
            &id(SPARE_ID, SECURITY_GROUPS, "second"),
            "securityRules"
        ),
        ["x"]
    );
}

#[test]
fn a_list_that_only_azure_can_evaluate_is_refused_naming_both_files() {
    let repo = mixed(folders());
    let list = json!({ "securityRules": "[reference('other', '2024-05-01').securityRules]" });
    repo.write_json(spare("nsg.json"), &template([group(list)]))
        .commit();
    let run = repo
        .azsync(PUSH)
        .fails_with("unsafe-inline-list")
        .writes_nothing();
    for file in ["nsg.json", "alone.json"] {
        assert_mentions(&run.diagnostic("unsafe-inline-list")["message"], file);
    }
}

#[test]
fn a_parent_that_cannot_be_read_is_not_written() {
    let repo = mixed(folders());
    repo.sandbox_option("denied", json!([id(SPARE_ID, SECURITY_GROUPS, "nsg")]))
        .write_json(spare("nsg.json"), &group_with(&["new"]))
        .commit();
    repo.azsync(PUSH).fails_with("read-failed").writes_nothing();
}

#[test]
fn the_same_holds_for_subnets_peerings_routes_and_other_lists() {
    let lists = [
        ("virtualNetworks", "subnets", "subnets"),
        (
            "virtualNetworks",
            "virtualNetworkPeerings",
            "virtualNetworkPeerings",
        ),
        ("routeTables", "routes", "routes"),
        ("loadBalancers", "inboundNatRules", "inboundNatRules"),
        ("vpnGateways", "connections", "vpnConnections"),
        ("routeFilters", "rules", "routeFilterRules"),
    ];
    let resource = |kind: &str, name: &str, properties| json!({ "type": format!("Microsoft.Network/{kind}"), "apiVersion": "2023-05-01", "name": name, "location": "northeurope", "properties": properties });
    let parents = |inline: &str| {
        template(lists.map(|(kind, list, _)| {
            resource(
                kind,
                list,
                json!({ list: [{ "name": inline, "properties": {} }] }),
            )
        }))
    };
    let children = lists.map(|(kind, list, level)| {
        resource(
            &format!("{kind}/{level}"),
            &format!("{list}/alone"),
            json!({}),
        )
    });
    let repo = folders();
    repo.write_json(spare("parents.json"), &parents("old"))
        .write_json(spare("children.json"), &template(children))
        .deploy();
    repo.write_json(spare("parents.json"), &parents("new"))
        .deploy();
    for (kind, list, _) in lists {
        let parent = id(SPARE_ID, &format!("Microsoft.Network/{kind}"), list);
        assert_eq!(names(&repo, &parent, list), ["alone", "new"], "{list}");
    }
}

#[test]
#[ignore = "needs Bicep"]
fn the_same_holds_in_bicep_with_a_module_and_a_loop() {
    let module = "param names array\nresource nsg 'Microsoft.Network/networkSecurityGroups@2024-05-01' = {
  name: 'nsg'
  location: resourceGroup().location
  properties: {
    securityRules: [for (name, i) in names: { name: name, properties: { access: 'Allow', direction: 'Inbound', protocol: '*', priority: 100 + i } }]
  }
}";
    let alone = "resource nsg 'Microsoft.Network/networkSecurityGroups@2024-05-01' existing = { name: 'nsg' }
resource rule 'Microsoft.Network/networkSecurityGroups/securityRules@2024-05-01' = {
  parent: nsg
  name: 'alone'
  properties: { access: 'Deny', direction: 'Inbound', protocol: '*', priority: 4000 }
}";
    let main = |names: &str| {
        format!(
            "module group 'modules/nsg.bicep' = {{ name: 'group', params: {{ names: [{names}] }} }}"
        )
    };
    let repo = folders();
    repo.write(spare("modules/nsg.bicep"), module)
        .write(spare("alone.bicep"), alone)
        .write(spare("main.bicep"), main("'a', 'b'"))
        .deploy();
    let run = repo.write(spare("main.bicep"), main("'a', 'c'")).deploy();
    assert_eq!(run.deployed(), ["main.bicep"]);
    assert_eq!(rules(&repo), ["a", "alone", "c"]);
}
