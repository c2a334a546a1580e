//! What a push deletes to make way for a deployment stays in the way for a while.

use super::*;

const GRANTS: &str = "Microsoft.Authorization/roleAssignments";

/// The sample tenant with more resources in the spare group, pulled, where deletions then lag.
fn pulled_with(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::new();
    for resource in resources {
        repo.put_resource(live(SPARE_ID, resource));
    }
    repo.setting("Core.SkipLock", false).commit();
    repo.azsync(PULL).succeeds();
    repo.sandbox_option("deletionLagMs", LAG_MS);
    repo
}

fn grant(name: &str, role: &str) -> Value {
    let role = id("", "Microsoft.Authorization/roleDefinitions", role);
    json!({ "type": GRANTS, "apiVersion": "2022-04-01", "name": name, "properties": { "principalId": TENANT_ID, "roleDefinitionId": role } })
}

#[test]
fn a_read_only_lock() {
    let lock = json!({ "type": LOCKS, "name": "hold", "properties": { "level": "ReadOnly" } });
    let repo = pulled_with([lock]);
    repo.remove(spare(&pulled_name(LOCKS, "hold")))
        .write_json(spare("a.json"), &table("a"));
    deploys_after_waiting(&repo, "removed lock");
}

#[test]
fn a_grant_that_gets_another_name_or_role() {
    let reader = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
    let owner = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";
    for (name, role) in [("new", reader), ("old", owner)] {
        let repo = pulled_with([grant("old", reader)]);
        repo.remove(spare(&pulled_name(GRANTS, "old"))).write_json(
            spare(&pulled_name(GRANTS, name)),
            &generated([grant(name, role)]),
        );
        deploys_after_waiting(&repo, "removed role assignment");
    }
}

#[test]
fn an_assignment_that_gets_another_definition() {
    let repo = pulled_with([assignment("a", &id("", DEFINITIONS, "one"))]);
    repo.edit_json(spare(&pulled_name(ASSIGNMENTS, "a")), |file| {
        file["resources"][0]["properties"]["policyDefinitionId"] = id("", DEFINITIONS, "two").into()
    });
    deploys_after_waiting(&repo, "removed policy assignment");
}
