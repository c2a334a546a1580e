//! Firewall policies that share a base are written one at a time.

use super::*;

const POLICIES: &str = "Microsoft.Network/firewallPolicies";

fn policy(name: &str, base: Option<&str>) -> Value {
    let base = base.map(|base| json!({ "id": id(HUB_ID, POLICIES, base) }));
    json!({ "type": POLICIES, "apiVersion": "2024-05-01", "name": name, "location": "northeurope", "properties": { "basePolicy": base } })
}

fn rules(policy: &str) -> Value {
    let group = json!({ "type": format!("{POLICIES}/ruleCollectionGroups"), "apiVersion": "2024-05-01", "name": format!("{policy}/rules"), "properties": { "priority": 100 } });
    template([group])
}

fn is_serial(run: &Run, one: &str, other: &str) -> bool {
    waits_for(run, one, other) || waits_for(run, other, one)
}

#[test]
fn groups_take_turns_if_their_policies_share_a_base_that_only_azure_knows_of() {
    for base_of_b in [Some("base"), None] {
        let repo = deleting();
        repo.put_resource(live(HUB_ID, policy("base", None)))
            .put_resource(live(SPARE_ID, policy("a", Some("base"))))
            .put_resource(live(DATA_ID, policy("b", base_of_b)))
            .sandbox_option("deploymentMs", 200)
            .write_json(spare("a.json"), &rules("a"))
            .write_json(at(DATA, "b.json"), &rules("b"));
        let run = repo.deploy();
        assert_eq!(is_serial(&run, "a.json", "b.json"), base_of_b.is_some());

        repo.remove(spare("a.json")).remove(at(DATA, "b.json"));
        assert!(is_serial(&repo.deploy(), "a.json", "b.json"));
    }
}

#[test]
fn offline_the_files_of_the_policies_decide_although_they_did_not_change() {
    let repo = folders();
    let policies = |base| template([policy("b", base), policy("c", None)]);
    repo.write_json(spare("policy.json"), &template([policy("a", Some("base"))]))
        .write_json(at(DATA, "policies.json"), &policies(Some("base")))
        .commit();
    repo.write_json(spare("a.json"), &rules("a"))
        .write_json(at(DATA, "b.json"), &rules("b"))
        .write_json(at(HUB, "base.json"), &template([policy("base", None)]));
    let plan = repo.azsync(PLAN).succeeds();
    assert!(is_serial(&plan, "a.json", "b.json"));
    assert!(is_serial(&plan, "a.json", "base.json"));

    repo.write_json(at(DATA, "b.json"), &rules("c"));
    assert!(!is_serial(
        &repo.azsync(PLAN).succeeds(),
        "a.json",
        "b.json"
    ));
}
