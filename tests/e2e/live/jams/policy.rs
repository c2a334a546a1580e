//! An assignment keeps its definition, a definition its parameters, and Microsoft its own assignments.

use super::*;

const SETS: &str = "Microsoft.Authorization/policySetDefinitions";

fn remove_parameter(repo: &Repo, file: &str, name: &str) {
    repo.edit_json(file, |file| {
        let parameters = &mut file["parameters"]["input"]["value"]["properties"]["parameters"];
        parameters.as_object_mut().unwrap().remove(name).unwrap();
    });
}

#[test]
fn an_assignment_of_another_definition_is_replaced_and_the_old_definition_can_go_with_it() {
    let repo = pulled_with([]);
    let file = at(APPS, &pulled_name(ASSIGNMENTS, "require-tag"));
    set(&repo, &file, "policyDefinitionId", other_definition());
    set(&repo, &file, "parameters", json!({}));
    repo.remove(at(CONTOSO, &pulled_name(DEFINITIONS, "require-tag")));
    // The sets that use the old definition stand in the way of deleting it.
    repo.azsync(PLAN).fails_with("deletion-blocked");
    repo.git(&["checkout", "--", &at(CONTOSO, "*definitions-require-tag*")]);

    assert_eq!(each(&repo.deploy(), "action"), ["delete", "deploy"]);
    let now = repo.resource(&id(APPS_ID, ASSIGNMENTS, "require-tag"));
    assert_eq!(
        now.unwrap()["properties"]["policyDefinitionId"],
        other_definition()
    );
    assert_settled(&repo);
}

#[test]
fn an_assignment_with_an_identity_or_an_exemption_is_not_replaced() {
    for (folder, name, cause) in [
        (CONTOSO, "baseline", "identity"),
        (CORP, "deny-public-ip", "gateway-ip"),
    ] {
        let repo = pulled_with([]);
        let file = at(folder, &pulled_name(ASSIGNMENTS, name));
        set(&repo, &file, "policyDefinitionId", other_definition());
        for run in [
            repo.azsync(PLAN).fails_with("edit-refused"),
            refused(&repo, "edit-refused"),
        ] {
            let problem = run.diagnostic("edit-refused");
            assert!(problem.to_string().contains(cause), "{run}");
            assert_mentions(&problem["hint"], "another name");
        }
        revert(&repo);
        repo.azsync(PUSH).succeeds().writes_nothing();
    }
}

#[test]
fn an_exemption_that_only_azure_has_stops_the_replacement() {
    let repo = pulled_with([]);
    let exempted = id(APPS_ID, ASSIGNMENTS, "require-tag");
    let exemption = json!({ "type": "Microsoft.Authorization/policyExemptions", "name": "late", "properties": { "policyAssignmentId": exempted } });
    repo.put_resource(live(SPARE_ID, exemption));
    let file = at(APPS, &pulled_name(ASSIGNMENTS, "require-tag"));
    set(&repo, &file, "policyDefinitionId", other_definition());
    refused(&repo, "edit-refused");
}

#[test]
fn a_parameter_cannot_leave_a_definition_or_set_that_is_used() {
    for (kind, name, parameter) in [
        (DEFINITIONS, "require-tag", "tagValue"),
        (SETS, "baseline", "tagName"),
    ] {
        let repo = pulled_with([]);
        remove_parameter(&repo, &at(CONTOSO, &pulled_name(kind, name)), parameter);
        repo.azsync(PLAN).fails_with("edit-refused");
        let run = refused(&repo, "edit-refused");
        assert_mentions(&run.diagnostic("edit-refused")["message"], parameter);
        revert(&repo);
        repo.azsync(PUSH).succeeds().writes_nothing();
    }
}

#[test]
fn a_definition_that_loses_a_parameter_is_replaced_once_its_users_are_gone() {
    let mut with_parameter = definition("d");
    with_parameter["properties"]["policyType"] = "Custom".into();
    with_parameter["properties"]["parameters"] = json!({ "unused": { "type": "String" } });
    let user = assignment("user", &id(APPS_ID, DEFINITIONS, "d"));
    let repo = pulled_with([live(APPS_ID, with_parameter), live(APPS_ID, user)]);
    remove_parameter(&repo, &at(APPS, &pulled_name(DEFINITIONS, "d")), "unused");
    refused(&repo, "edit-refused");

    repo.remove(at(APPS, &pulled_name(ASSIGNMENTS, "user")));
    assert_eq!(
        each(&repo.deploy(), "action"),
        ["delete", "delete", "deploy"]
    );
    assert_settled(&repo);
}

#[test]
fn a_parameter_that_only_azure_has_is_caught_with_credentials() {
    let repo = pulled_with([]);
    repo.edit_resource(&id(APPS_ID, DEFINITIONS, "audit-unused"), |body| {
        body["properties"]["parameters"]["added"] = json!({ "type": "String" })
    });
    touch(&repo, &at(APPS, &pulled_name(DEFINITIONS, "audit-unused")));
    repo.azsync(PLAN).succeeds();
    repo.azsync(PREVIEW).fails_with("edit-refused");
}

#[test]
fn a_file_of_microsofts_own_assignment_is_neither_deployed_nor_deleted() {
    for (kind, is_in_file) in [("SystemHidden", true), ("System", false)] {
        let plain = assignment("sys.mfa-write", &other_definition());
        let mut marked = plain.clone();
        marked["properties"]["assignmentType"] = kind.into();
        let name = pulled_name(ASSIGNMENTS, "sys.mfa-write");
        let file = at(APPS, &name);
        let repo = folders();
        repo.put_resource(live(APPS_ID, marked.clone()))
            .write_json(&file, &generated([if is_in_file { marked } else { plain }]));
        let skips = |run: Run| {
            assert_eq!(
                run.writes_nothing().skipped(),
                [(&*name, "system-assignment")]
            )
        };
        skips(repo.deploy());
        skips(repo.azsync(&["push", &file]).succeeds());
        skips(repo.remove(&file).deploy());
    }
}

#[test]
fn an_exemption_below_a_group_stops_the_replacement_although_resource_graph_lacks_it() {
    let exempted = id(CONTOSO_ID, ASSIGNMENTS, "a");
    for scope in [CORP_ID, SPARE_ID] {
        let repo = pulled_with([live(
            CONTOSO_ID,
            assignment("a", &id("", DEFINITIONS, "one")),
        )]);
        let exemption = json!({ "type": "Microsoft.Authorization/policyExemptions", "name": "late", "properties": { "policyAssignmentId": exempted } });
        let exemption = live(scope, exemption);
        repo.put_resource(exemption.clone())
            .sandbox_option("sovereignGraph", true);
        let file = at(CONTOSO, &pulled_name(ASSIGNMENTS, "a"));
        set(&repo, &file, "policyDefinitionId", other_definition());
        refused(&repo, "edit-refused");
        repo.remove_resource(text(&exemption["id"]));
        assert_eq!(repo.azsync(PUSH).succeeds().deleted(), [&*exempted]);
    }
}

#[test]
fn outside_the_public_cloud_the_grants_of_an_identity_still_block_its_deletion() {
    for scope in [CORP_ID, SPARE_ID] {
        let mut fixer = assignment("fixer", &other_definition());
        fixer["identity"] = json!({ "type": "SystemAssigned", "principalId": USER });
        let mut repo = pulled_with([live(APPS_ID, fixer)]);
        repo.env("ARM_ENVIRONMENT", "AzureUSGovernment")
            .sandbox_option("sovereignGraph", true)
            .put_resource(live(scope, grant("late", READER)))
            .remove(at(APPS, &pulled_name(ASSIGNMENTS, "fixer")));
        refused(&repo, "deletion-blocked");
    }
}
