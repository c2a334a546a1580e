//! Files of policy and roles wait for what they need, and not for each other's names.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::live::landing_zone::tree::landing_zone;
use crate::support::*;

const BUILT_IN: &str =
    "/providers/Microsoft.Authorization/policyDefinitions/e56962a6-4747-49cd-b67b-bf8b01975c4c";
const SETS: &str = "Microsoft.Authorization/policySetDefinitions";
const ROLES: &str = "Microsoft.Authorization/roleDefinitions";
const ROLE: &str = "0f0f0f0f-0000-4000-8000-00000000000f";

fn object(resource_type: &str, name: &str, properties: Value) -> Value {
    json!({ "type": resource_type, "apiVersion": "2022-04-01", "name": name, "properties": properties })
}

/// A new file in the folder of a subscription for each name and resource.
fn adding<const N: usize>(files: [(&str, Value); N]) -> Repo {
    let repo = folders();
    for (name, resource) in files {
        repo.write_json(at(APPS, &format!("{name}.json")), &template([resource]));
    }
    repo
}

/// Each file's name, then those that its step waits for, sorted.
fn waits(repo: &Repo) -> Vec<String> {
    let run = repo.azsync(PLAN).succeeds();
    let names = run.deployed();
    let name = |id: &Value| names[id.as_u64().unwrap() as usize - 1].trim_end_matches(".json");
    let line = |step: &Value| {
        let mut after = Vec::from_iter(step["after"].as_array().unwrap().iter().map(name));
        after.sort();
        after.insert(0, name(&step["id"]));
        after.join(" < ")
    };
    let mut lines = Vec::from_iter(run.steps().iter().map(line));
    lines.sort();
    lines
}

fn grant(name: &str, role: &str, principal: &str) -> Value {
    let properties =
        json!({ "roleDefinitionId": id(APPS_ID, ROLES, role), "principalId": principal });
    object("Microsoft.Authorization/roleAssignments", name, properties)
}

fn principal_of(assignment: &str) -> String {
    let source = id(APPS_ID, ASSIGNMENTS, assignment);
    format!("reference('{source}', '2024-04-01', 'full').identity.principalId")
}

#[test]
fn policy_and_roles_take_no_turns_unless_they_are_listed() {
    let repo = adding([
        ("a", assignment("a", BUILT_IN)),
        ("b", resource_group("b")),
        ("c", assignment("c", BUILT_IN)),
        ("d", resource_group("d")),
        ("e", assignment("e", BUILT_IN)),
        ("f", assignment("f", BUILT_IN)),
    ]);
    assert_eq!(waits(&repo), ["a", "b", "c", "d < b", "e", "f"]);
    repo.write(at(APPS, ".order"), "f.json\ne.json\n");
    assert_eq!(
        waits(&repo),
        ["a < e", "b < e", "c < e", "d < b", "e < f", "f"]
    );
}

#[test]
fn each_still_waits_for_what_it_needs() {
    let members = json!([{ "policyDefinitionId": id(APPS_ID, DEFINITIONS, "rule") }]);
    let exempt = json!({ "policyAssignmentId": id(APPS_ID, ASSIGNMENTS, "guard") });
    let principal = format!("[{}]", principal_of("guard"));
    let repo = adding([
        (
            "a",
            object("Microsoft.Authorization/policyExemptions", "waiver", exempt),
        ),
        (
            "b",
            grant("0f0f0f0f-0000-4000-8000-000000000001", ROLE, &principal),
        ),
        ("c", assignment("guard", &id(APPS_ID, SETS, "set"))),
        (
            "d",
            object(SETS, "set", json!({ "policyDefinitions": members })),
        ),
        ("e", definition("rule")),
        (
            "f",
            object(
                ROLES,
                ROLE,
                json!({ "roleName": "Mine", "assignableScopes": [APPS_ID] }),
            ),
        ),
    ]);
    assert_eq!(
        waits(&repo),
        ["a < c", "b < c < f", "c < d", "d < e", "e", "f"]
    );
}

#[test]
fn grants_that_only_azure_can_name_wait_only_for_their_namesakes() {
    let named_after = |assignment| {
        let principal = principal_of(assignment);
        grant(
            &format!("[guid({principal})]"),
            ROLE,
            &format!("[{principal}]"),
        )
    };
    let repo = adding([
        ("a", named_after("one")),
        ("b", named_after("two")),
        ("c", named_after("one")),
    ]);
    assert_eq!(waits(&repo), ["a", "b", "c < a"]);
}

#[test]
fn a_definition_that_only_azure_knows_may_be_that_of_any_earlier_file() {
    let repo = adding([
        ("a", definition("a")),
        ("b", definition("b")),
        ("c", assignment("c", "[subscription().tags.definition]")),
        ("d", definition("d")),
    ]);
    assert_eq!(waits(&repo), ["a", "b", "c < a < b", "d"]);
}

#[test]
fn what_is_read_or_used_under_an_unknown_id_may_be_that_of_any_earlier_file() {
    let name = "0f0f0f0f-0000-4000-8000-000000000001";
    let reading = |principal: &str| grant(name, ROLE, &format!("[{principal}.principalId]"));
    let unknown = "resourceId('g', 'Microsoft.ManagedIdentity/userAssignedIdentities', subscription().tags.v)";
    let mut with_identity = assignment("c", BUILT_IN);
    with_identity["identity"] =
        json!({ "type": "UserAssigned", "userAssignedIdentities": { format!("[{unknown}]"): {} } });
    for user in [
        reading(&format!("reference({unknown}, '2023-01-31')")),
        reading("reference('u', '2023-01-31')"),
        reading(&format!("listKeys({unknown}, '2023-01-31')")),
        with_identity,
    ] {
        let repo = adding([
            ("a", resource_group("a")),
            ("b", assignment("b", BUILT_IN)),
            ("c", user.clone()),
        ]);
        assert_eq!(waits(&repo), ["a", "b", "c < a < b"], "{user}");
    }
}

#[test]
fn what_a_group_inherits_is_used_only_after_its_move() {
    let repo = folders();
    let mut moved = object(
        "Microsoft.Management/managementGroups",
        "contoso-lz",
        json!({ "details": { "parent": { "id": PLATFORM_ID } } }),
    );
    moved["scope"] = "/".into();
    let role = |guid| grant(guid, guid, "77777777-9999-4999-8999-999999999999");
    for (folder, name, resource) in [
        (CONTOSO, "move", moved),
        (
            CORP,
            "inherited",
            assignment("a", &id(PLATFORM_ID, DEFINITIONS, "rule")),
        ),
        (
            CORP,
            "own",
            assignment("b", &id(CORP_ID, DEFINITIONS, "rule")),
        ),
        (CORP, "built-in", assignment("c", BUILT_IN)),
        (APPS, "custom-role", role(ROLE)),
        (APPS, "reader", role("acdd72a7-3385-48ef-bd42-f606fba81ae7")),
    ] {
        repo.write_json(at(folder, &format!("{name}.json")), &template([resource]));
    }
    assert_eq!(
        waits(&repo),
        [
            "built-in",
            "custom-role < move",
            "inherited < move",
            "move",
            "own",
            "reader"
        ]
    );
}

#[test]
fn a_file_waits_for_the_deployment_whose_outputs_it_reads() {
    let repo = adding([("b", assignment("b", BUILT_IN))]);
    let name = text(&repo.azsync(PLAN).step("b.json")["name"]).to_owned();
    let deployment = id(APPS_ID, "Microsoft.Resources/deployments", &name);
    let principal = format!("[reference('{deployment}', '2022-09-01').outputs.principal.value]");
    let reading = grant("0f0f0f0f-0000-4000-8000-000000000001", ROLE, &principal);
    repo.write_json(at(APPS, "a.json"), &template([reading]));
    assert_eq!(waits(&repo), ["a < b", "b"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_landing_zone_has_no_long_chain() {
    let run = landing_zone().azsync(PLAN).succeeds();
    let mut lengths = BTreeMap::new();
    for step in run.steps() {
        let after = step["after"].as_array().unwrap().iter();
        let before = after.map(|id| lengths[&id.as_u64()]).max();
        lengths.insert(step["id"].as_u64(), 1 + before.unwrap_or(0));
    }
    // The groups, the definitions, the sets and the assignments.
    assert_eq!(lengths.into_values().max(), Some(4));
}
