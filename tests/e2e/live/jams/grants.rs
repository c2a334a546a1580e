//! A grant's role and principal never change, and no two grants are the same.

use super::*;

#[test]
fn a_grant_with_another_role_or_principal_is_replaced() {
    for (property, value) in [
        ("roleDefinitionId", role(OWNER)),
        ("principalId", TENANT_ID.to_owned()),
    ] {
        let (repo, file) = reader();
        set(&repo, &file, property, &*value);
        for arguments in [PLAN, PREVIEW] {
            let plan = repo.azsync(arguments).succeeds();
            assert_eq!(each(&plan, "action"), ["delete", "deploy"]);
            assert_eq!(plan.steps()[1]["after"], json!([1]));
            assert_mentions(&plan.steps()[0]["reason"], "role or principal");
        }
        repo.deploy();
        let now = repo.resource(&grant_id("old")).unwrap();
        assert_eq!(now["properties"][property], value);
        assert_settled(&repo);
    }
}

#[test]
fn another_edit_or_spelling_replaces_nothing() {
    let (repo, file) = reader();
    set(&repo, &file, "description", "why");
    let spelled = format!("{APPS_ID}{}", role(&READER.to_uppercase()));
    set(&repo, &file, "roleDefinitionId", spelled);
    assert_eq!(repo.deploy().deleted(), NOTHING);
}

#[test]
fn a_replacement_is_under_the_guards_and_a_revert_ends_the_refusal() {
    let guards = [
        ("Protect", json!(["*/roleAssignments/old"]), "protected"),
        ("MaxDeletes", json!(0), "too-many-deletions"),
        (
            "Core.DeletionSupportedResourceType",
            json!([LOCKS]),
            "edit-refused",
        ),
    ];
    for (setting, value, code) in guards {
        let (repo, file) = reader();
        repo.setting(setting, value).commit();
        set(&repo, &file, "roleDefinitionId", role(OWNER));
        repo.azsync(PLAN).fails_with(code);
        refused(&repo, code);
        revert(&repo);
        repo.azsync(PUSH).succeeds().writes_nothing();
    }
}

#[test]
fn a_templates_grant_is_replaced_only_with_the_setting_and_the_hint_works_without_it() {
    let edited = |repo: Repo| {
        repo.write_json(spare("a.json"), &template([grant("g", READER)]))
            .deploy();
        set(&repo, &spare("a.json"), "roleDefinitionId", role(OWNER));
        repo
    };
    let repo = edited(deleting());
    assert_eq!(repo.deploy().deleted(), [grant_id("g")]);
    assert_eq!(live_role(&repo, "g"), OWNER);

    let repo = edited(folders());
    let run = refused(&repo, "edit-refused");
    assert_mentions(&run.diagnostic("edit-refused")["hint"], "delete");
    repo.remove_resource(&grant_id("g"));
    assert_eq!(repo.azsync(PUSH).succeeds().deleted(), NOTHING);
    assert_eq!(live_role(&repo, "g"), OWNER);
}

#[test]
fn a_lock_that_only_azure_has_stops_a_replacement_and_one_that_is_removed_goes_before_it() {
    let (repo, file) = reader();
    repo.put_resource(live(SPARE_ID, lock("CanNotDelete")));
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    let run = refused(&repo, "edit-refused");
    assert_mentions(&run.diagnostic("edit-refused")["hint"], "that lock");

    repo.azsync(PULL).succeeds();
    repo.remove(spare(&pulled_name(LOCKS, "hold")));
    let run = repo.deploy();
    assert_eq!(each(&run, "action"), ["delete", "delete", "deploy"]);
    assert_eq!(live_role(&repo, "old"), OWNER);
}

#[test]
fn what_nobody_edited_is_never_replaced() {
    let (repo, file) = reader();
    repo.put_resource(live(SPARE_ID, grant("old", OWNER)));
    repo.azsync(&["push", &file])
        .fails_with("edit-refused")
        .writes_nothing();
    set(&repo, &file, "description", "why");
    refused(&repo, "edit-refused");

    let repo = deleting();
    repo.put_resource(live(SPARE_ID, grant("theirs", OWNER)))
        .write_json(spare("a.json"), &template([grant("theirs", READER)]));
    refused(&repo, "edit-refused");
}

#[test]
fn a_redeployment_does_not_replace_an_edited_grant() {
    let (repo, file) = reader();
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    repo.commit();
    repo.azsync(&["push", &file])
        .fails_with("edit-refused")
        .writes_nothing();
}

#[test]
fn an_edit_to_a_copy_does_not_replace_its_owners_grant() {
    let (repo, file) = reader();
    repo.write_json(spare("a.json"), &template([grant("old", READER)]))
        .deploy();
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    refused(&repo, "edit-refused");
}

#[test]
fn a_push_that_fails_after_the_deletion_is_made_up_for_with_or_without_a_revert() {
    for (reverts, expected) in [(false, OWNER), (true, READER)] {
        let repo = pulled_with([]);
        let declare = |guid| {
            let mut second = grant("g", guid);
            second["dependsOn"] = json!(["rt"]);
            repo.write_json(spare("a.json"), &template([route_table("rt"), second]))
        };
        declare(READER)
            .setting("Core.CustomTemplateResourceDeletion", true)
            .deploy();
        repo.azsync(PULL).succeeds();
        push_and_fail_at(declare(OWNER), &table_id("rt"));
        assert_eq!(live_role(&repo, "g"), "");
        if reverts {
            revert(&repo);
        }
        assert_eq!(repo.azsync(PUSH).succeeds().deleted(), NOTHING);
        assert_eq!(live_role(&repo, "g"), expected);
        assert_settled(&repo);
    }
}

#[test]
fn a_replacement_that_succeeded_in_a_failed_push_is_undone_by_the_revert() {
    let (repo, file) = reader();
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    // Another deletion goes last, and fails.
    let other = at(DATA, &pulled_name(ASSIGNMENTS, "allowed-locations"));
    let failing = json!([id(DATA_ID, ASSIGNMENTS, "allowed-locations")]);
    repo.remove(other).sandbox_option("failing", failing);
    repo.commit();
    repo.azsync(PUSH).fails_with("deletion-failed");
    assert_eq!(live_role(&repo, "old"), OWNER);

    revert(repo.sandbox_option("failing", json!([])));
    assert_eq!(repo.azsync(PUSH).succeeds().deleted(), [grant_id("old")]);
    assert_eq!(live_role(&repo, "old"), READER);
}

#[cfg(unix)]
#[test]
fn a_push_that_is_killed_after_the_deletion_is_made_up_for_after_a_revert() {
    let (repo, file) = reader();
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    repo.sandbox_option("deploymentMs", 3_600_000).commit();
    let mut push = start_push(&repo);
    push.kill().unwrap();
    push.wait().unwrap();
    // The killed sandbox may not have saved the deletion.
    repo.put_resource(live(SPARE_ID, grant("old", READER)))
        .remove_resource(&grant_id("old"));

    revert(repo.sandbox_option("deploymentMs", 0));
    repo.azsync(PUSH).succeeds();
    assert_eq!(live_role(&repo, "old"), READER);
}

#[test]
fn a_grant_under_another_name_goes_first_but_only_once_all_else_has_succeeded() {
    let (repo, file) = reader();
    let other = at(DATA, &pulled_name(ASSIGNMENTS, "allowed-locations"));
    repo.remove(&file)
        .remove(other)
        .write_json(spare("access.json"), &template([grant("new", READER)]))
        .write_json(at(HUB, "rt.json"), &table("rt"));
    let plan = repo.azsync(PLAN).succeeds();
    assert_eq!(
        each(&plan, "action"),
        ["deploy", "delete", "deploy", "delete"]
    );
    assert_mentions(&plan.steps()[1]["reason"], "access.json");

    push_and_fail_at(&repo, &id(HUB_ID, ROUTE_TABLES, "rt"));
    assert_eq!(live_role(&repo, "old"), READER);
    repo.azsync(PUSH).succeeds();
    assert_eq!(live_role(&repo, "old"), "");
    assert_eq!(live_role(&repo, "new"), READER);
    assert_settled(&repo);
}

#[test]
fn a_grant_that_is_renamed_within_its_template_is_replaced_if_that_is_allowed() {
    let renamed = |repo: Repo| {
        repo.write_json(spare("a.json"), &template([grant("old", READER)]))
            .deploy();
        repo.write_json(spare("a.json"), &template([grant("new", READER)]));
        repo
    };
    let repo = renamed(deleting());
    let run = repo.deploy();
    assert_eq!(run.deleted(), [grant_id("old")]);
    assert!(!run.stdout.contains("left in Azure"), "{run}");
    assert_eq!(live_role(&repo, "new"), READER);

    let repo = renamed(folders());
    repo.azsync(PLAN).fails_with("grant-exists");
    refused(&repo, "grant-exists");
    repo.remove_resource(&grant_id("old"));
    repo.azsync(PUSH).succeeds();
}

#[test]
fn a_duplicate_that_only_azure_has_is_named_and_its_name_can_be_taken() {
    let repo = deleting();
    repo.put_resource(live(SPARE_ID, grant("theirs", READER)))
        .write_json(spare("a.json"), &template([grant("new", READER)]));
    let run = refused(&repo, "grant-exists");
    assert_mentions(&run.diagnostic("grant-exists")["hint"], "`theirs`");
    repo.write_json(spare("a.json"), &template([grant("theirs", READER)]));
    assert_eq!(repo.deploy().deleted(), NOTHING);
}

#[test]
fn an_edit_that_would_duplicate_another_grant_deletes_nothing() {
    let (repo, file) = reader();
    repo.put_resource(live(SPARE_ID, grant("theirs", OWNER)));
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    refused(&repo, "grant-exists");
}

#[test]
fn two_files_cannot_add_the_same_grant() {
    let repo = folders();
    repo.write_json(spare("a.json"), &template([grant("a", READER)]))
        .write_json(spare("b.json"), &template([grant("b", READER)]));
    refused(&repo, "grant-exists");
}

#[test]
fn a_principal_that_only_azure_knows_is_looked_up_to_decide_what_goes_first() {
    for (principal, order) in [
        (USER, ["delete", "deploy"]),
        (TENANT_ID, ["deploy", "delete"]),
    ] {
        let (repo, file) = reader();
        let identity = json!({ "type": IDENTITIES, "name": "app", "location": "northeurope", "properties": { "principalId": principal } });
        let mut new = grant("new", READER);
        new["properties"]["principalId"] =
            format!("[reference(resourceId('{IDENTITIES}', 'app'), '2023-01-31').principalId]")
                .into();
        repo.put_resource(live(SPARE_ID, identity))
            .edit_tenant(|tenant| tenant["apiVersions"][IDENTITIES] = json!(["2023-01-31"]))
            .remove(&file)
            .write_json(spare("access.json"), &template([new]));
        assert_eq!(each(&repo.deploy(), "action"), order);
        assert_eq!(live_role(&repo, "new"), READER);
    }
}

#[test]
fn a_value_that_only_azure_knows_deletes_nothing() {
    let repo = deleting();
    let file = spare("a.json");
    repo.write_json(&file, &template([grant("g", READER)]))
        .deploy();
    set(&repo, &file, "principalId", "[deployer().objectId]");
    assert_eq!(repo.azsync(PLAN).succeeds().deleted(), NOTHING);

    let mut doubtful = grant("g", OWNER);
    doubtful["condition"] = "[empty(deployer().objectId)]".into();
    let run = repo.write_json(&file, &template([doubtful])).deploy();
    assert_eq!(run.deleted(), NOTHING);
    assert_eq!(run.diagnostic("edit-refused")["severity"], "warning");
}

#[test]
fn a_grant_is_not_deleted_for_a_deployment_that_a_lock_elsewhere_would_refuse() {
    let (repo, file) = reader();
    repo.put_resource(live(SPARE_ID, route_table("rt")))
        .put_resource(live(&table_id("rt"), lock("ReadOnly")))
        .remove(file)
        .write_json(
            spare("a.json"),
            &template([grant("new", READER), route_table("rt")]),
        );
    refused(&repo, "scope-locked");
}

#[test]
fn a_new_lock_waits_for_the_replacement_below_it() {
    let (repo, file) = reader();
    set(&repo, &file, "roleDefinitionId", role(OWNER));
    repo.write_json(at(APPS, "lock.json"), &template([lock("CanNotDelete")]));
    assert_eq!(
        each(&repo.deploy(), "action"),
        ["delete", "deploy", "deploy"]
    );
}

#[test]
fn a_grant_in_a_stack_is_renamed_in_two_pushes() {
    let repo = deleting();
    let stack = json!({ "actionOnUnmanage": "deleteResources", "denySettingsMode": "none" });
    let declare = |grants: Vec<Value>| repo.write_json(spare("a.json"), &template(grants));
    repo.write_json(spare("a.deploymentStacks.json"), &stack);
    declare(vec![grant("old", READER)]).deploy();
    let run = refused(declare(vec![grant("new", READER)]), "grant-exists");
    assert_mentions(&run.diagnostic("grant-exists")["hint"], "in one push");
    declare(vec![]).deploy();
    declare(vec![grant("new", READER)]).deploy();
    assert_eq!(live_role(&repo, "old"), "");
    assert_eq!(live_role(&repo, "new"), READER);
}

/// Gives later commands an unsigned token of a principal.
fn sign_in_as(repo: &mut Repo, principal: &str) {
    use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
    let claims = BASE64_URL_SAFE_NO_PAD.encode(json!({ "oid": principal }).to_string());
    repo.env("AZSYNC_ACCESS_TOKEN", format!("e30.{claims}."));
}

#[test]
fn the_pushers_own_grant_never_goes_first() {
    for (name, guid) in [("old", OWNER), ("new", READER)] {
        let (mut repo, file) = reader();
        repo.remove(file).write_json(
            spare(&pulled_name(GRANTS, name)),
            &generated([grant(name, guid)]),
        );
        repo.serve();
        sign_in_as(&mut repo, &USER.to_uppercase());
        let run = refused(&repo, "edit-refused");
        assert_mentions(&run.diagnostic("edit-refused")["message"], "is pushing");

        sign_in_as(&mut repo, TENANT_ID);
        assert_eq!(repo.azsync(PUSH).succeeds().deleted(), [grant_id("old")]);
    }
}

#[test]
fn the_pusher_changes_its_own_role_under_a_new_name() {
    let (mut repo, file) = reader();
    repo.remove(file)
        .write_json(spare("a.json"), &template([grant("new", OWNER)]));
    repo.serve();
    sign_in_as(&mut repo, USER);
    assert_eq!(each(&repo.deploy(), "action"), ["deploy", "delete"]);
}
