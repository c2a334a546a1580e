//! A working object is not deleted for one that Azure would not make.

use super::*;

const UNLISTED: &str = "0b0b0b0b-0b0b-4b0b-8b0b-0b0b0b0b0b0b";
const ALLOWED_LOCATIONS: &str = "e56962a6-4747-49cd-b67b-bf8b01975c4c";

/// The file of an assignment in the apps subscription, which now names another definition.
fn assigning(repo: &Repo, definition: &str, parameters: Value) -> String {
    let file = at(APPS, &pulled_name(ASSIGNMENTS, "require-tag"));
    set(repo, &file, "policyDefinitionId", definition);
    set(repo, &file, "parameters", parameters);
    file
}

#[track_caller]
fn assert_refused(repo: &Repo, why: &str) {
    let run = refused(repo, "edit-refused");
    assert_mentions(&run.diagnostic("edit-refused")["message"], why);
}

#[test]
fn an_assignment_is_replaced_only_once_its_definition_and_parameters_fit() {
    let repo = pulled_with([
        live(CONNECTIVITY_ID, definition("d")),
        live(PLATFORM_ID, definition("d")),
    ]);
    let locations = id("", DEFINITIONS, ALLOWED_LOCATIONS);
    for (definition, parameters, why) in [
        (
            id(APPS_ID, DEFINITIONS, "typo"),
            json!({}),
            "does not exist",
        ),
        (
            id(CONNECTIVITY_ID, DEFINITIONS, "d"),
            json!({}),
            "at its scope",
        ),
        (id(PLATFORM_ID, DEFINITIONS, "d"), json!({}), "at its scope"),
        (
            id(&format!("{CONTOSO_ID}x"), DEFINITIONS, "d"),
            json!({}),
            "cannot be read",
        ),
        (
            locations.clone(),
            json!({}),
            "lacks the parameter `listOfAllowedLocations`",
        ),
        (
            other_definition(),
            json!({ "old": { "value": 1 } }),
            "has no parameter `old`",
        ),
    ] {
        assigning(&repo, &definition, parameters);
        assert_refused(&repo, why);
    }
    assigning(
        &repo,
        &locations,
        json!({ "LISTofAllowedLocations": { "value": [] } }),
    );
    assert_eq!(each(&repo.deploy(), "action"), ["delete", "deploy"]);
}

#[test]
fn a_built_in_that_the_sandbox_does_not_list_exists_unless_it_is_told_otherwise() {
    let edits: [fn(&Repo, &str); 2] = [
        |repo, file| set(repo, file, "roleDefinitionId", role(UNLISTED)),
        |repo, _| {
            drop(assigning(
                repo,
                &id("", DEFINITIONS, UNLISTED),
                json!({ "any": { "value": 1 } }),
            ))
        },
    ];
    for edit in edits {
        let (repo, file) = reader();
        edit(repo.sandbox_option("onlyListedBuiltIns", true), &file);
        assert_refused(&repo, "does not exist");
        let push = repo
            .sandbox_option("onlyListedBuiltIns", false)
            .azsync(PUSH);
        assert_eq!(each(&push.succeeds(), "action"), ["delete", "deploy"]);
    }
}

#[test]
fn a_grant_is_not_replaced_by_one_with_a_malformed_principal_or_a_role_from_elsewhere() {
    // The sample tenant's role that can be assigned in the data group only.
    let narrow = role("fb205c34-0cb6-5361-9e27-98369c5ac518");
    for (property, value, why) in [
        ("principalId", "alice@example.com", "is no GUID"),
        ("roleDefinitionId", &role("Owner"), "is no GUID"),
        ("roleDefinitionId", &narrow, "at its scope"),
    ] {
        let (repo, file) = reader();
        set(&repo, &file, property, value);
        assert_refused(&repo, why);
    }
}

#[test]
fn a_grant_may_get_a_role_that_the_same_push_makes() {
    let (repo, file) = reader();
    let new = json!({ "type": "Microsoft.Authorization/roleDefinitions", "apiVersion": "2022-04-01", "name": UNLISTED, "properties": { "roleName": "New", "assignableScopes": [APPS_ID] } });
    repo.sandbox_option("onlyListedBuiltIns", true)
        .write_json(at(APPS, "role.json"), &template([new]));
    set(&repo, &file, "roleDefinitionId", role(UNLISTED));
    assert_eq!(
        each(&repo.deploy(), "action"),
        ["deploy", "delete", "deploy"]
    );
}

#[test]
fn an_assignment_of_a_new_definition_takes_a_new_name() {
    let repo = pulled_with([]);
    let new = id(APPS_ID, DEFINITIONS, "new");
    let file = assigning(&repo, &new, json!({}));
    repo.write_json(at(APPS, "definition.json"), &template([definition("new")]));
    assert_refused(&repo, "30 minutes");

    repo.remove(file).write_json(
        at(APPS, "assignment.json"),
        &template([assignment("next", &new)]),
    );
    assert_eq!(
        each(&repo.deploy(), "action"),
        ["deploy", "deploy", "delete"]
    );
}
