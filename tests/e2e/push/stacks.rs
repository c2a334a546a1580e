//! Which templates are deployed as stacks, under which name and with which options.

use super::*;

fn detaching() -> Value {
    json!({ "actionOnUnmanage": "detachAll" })
}

fn excluding(files: &[&str]) -> Value {
    json!({ "actionOnUnmanage": "detachAll", "excludedAzOpsFiles": files })
}

#[test]
fn stacks_get_azops_names_at_three_scopes_and_not_at_the_tenant() {
    let repo = folders();
    for (folder, content) in [
        ("root", template([])),
        (CONTOSO, template([definition("a")])),
        (APPS, template([definition("b")])),
        (SPARE, table("c")),
    ] {
        repo.write_json(at(folder, "My App.json"), &content)
            .write_json(at(folder, "My App.deploymentStacks.json"), &detaching());
    }
    repo.commit();
    let run = repo.azsync(PUSH).succeeds();
    for scope in [CONTOSO_ID, APPS_ID, SPARE_ID] {
        assert!(
            repo.resource(&id(scope, STACKS, "AzOps-My_App-B9EE"))
                .is_some(),
            "{scope}"
        );
    }
    assert_eq!(
        run.diagnostic("governs-nothing")["path"],
        "root/My App.deploymentStacks.json"
    );
}

#[test]
fn the_template_that_creates_its_management_group_goes_to_the_tenant_as_no_stack() {
    let repo = folders();
    let folder = at(CONTOSO, "labs (labs)");
    let properties = json!({ "details": { "parent": { "id": CONTOSO_ID } } });
    let group = json!({ "type": "Microsoft.Management/managementGroups", "apiVersion": "2023-04-01", "name": "labs", "scope": "/", "properties": properties });
    repo.write_json(marker(&folder), &template([group]))
        .write_json(at(&folder, ".deploymentStacks.json"), &detaching())
        .commit();
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(
        (each(&run, "scope"), each(&run, "stack")),
        (vec!["/"], vec![""])
    );
}

#[test]
fn the_nearest_stack_file_that_does_not_exclude_a_unit_governs_it() {
    let repo = folders();
    repo.setting("Core.AllowMultipleTemplateParameterFiles", true)
        .write_json(spare("t.json"), &named_table())
        .write_json(spare("t.x1.deploymentStacks.json"), &detaching())
        .write_json(
            spare("t.deploymentStacks.json"),
            &excluding(&["t.x3.parameters.json"]),
        )
        .write_json(
            spare(".deploymentStacks.json"),
            &excluding(&["plain.bicep"]),
        )
        .write_json(at(CONNECTIVITY, ".deploymentStacks.json"), &detaching())
        .write_json(at(HUB, "below.json"), &table("below"))
        .write_json(spare("plain.json"), &table("plain"))
        .write_json(spare("other.json"), &table("other"))
        .write_json(spare("pulled.json"), &generated([route_table("pulled")]));
    for part in ["x1", "x2", "x3"] {
        repo.write_json(spare(&format!("t.{part}.parameters.json")), &naming(part));
    }

    let run = repo.azsync(PLAN).succeeds();
    for (file, stack) in [
        ("t.x1.parameters.json", Some("t.x1.deploymentStacks.json")),
        ("t.x2.parameters.json", Some("t.deploymentStacks.json")),
        ("t.x3.parameters.json", Some(".deploymentStacks.json")),
        ("other.json", Some(".deploymentStacks.json")),
        ("plain.json", None),
        ("pulled.json", None),
        ("below.json", None),
    ] {
        assert_eq!(run.step(file)["stack"], json!(stack.map(spare)), "{file}");
    }
}

#[test]
fn a_changed_stack_file_redeploys_what_it_governs() {
    let repo = folders();
    for name in ["own", "wide", "excluded"] {
        repo.write_json(spare(&format!("{name}.json")), &table(name));
    }
    repo.write_json(spare("own.deploymentStacks.json"), &detaching())
        .write_json(
            spare(".deploymentStacks.json"),
            &excluding(&["excluded.json"]),
        );
    for (file, governed) in [
        ("own.deploymentStacks.json", "own.json"),
        (".deploymentStacks.json", "wide.json"),
    ] {
        repo.commit();
        touch(&repo, &spare(file));
        assert_eq!(repo.azsync(PLAN).succeeds().deployed(), [governed]);
    }
}

#[test]
fn a_template_that_an_edit_hands_to_another_stack_file_is_redeployed() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("a"))
        .write_json(spare("a.deploymentStacks.json"), &detaching())
        .write_json(spare(".deploymentStacks.json"), &detaching())
        .commit();
    repo.remove(spare("a.deploymentStacks.json"));
    assert_eq!(
        each(&repo.azsync(PLAN).succeeds(), "stack"),
        [spare(".deploymentStacks.json")]
    );
}

#[test]
fn every_option_is_sent() {
    let repo = folders();
    let options = json!({
        "actionOnUnmanage": "DeleteResources",
        "denySettingsMode": "denyWriteAndDelete",
        "denySettingsExcludedPrincipal": ["33333333-3333-3333-3333-333333333333"],
        "denySettingsExcludedAction": "Microsoft.Network/routeTables/write",
        "denySettingsApplyToChildScopes": true,
        "bypassStackOutOfSyncError": true,
        "location": "westus",
    });
    repo.write_json(at(APPS, "a.json"), &template([definition("a")]))
        .write_json(at(APPS, "a.deploymentStacks.json"), &options)
        .commit();

    let run = repo.azsync(PUSH).succeeds();
    let body = &run.writes()[0].body;
    assert_eq!(body["location"], "northeurope");
    assert_eq!(
        body["properties"]["actionOnUnmanage"],
        json!({ "resources": "delete", "resourceGroups": "detach", "managementGroups": "detach" })
    );
    assert_eq!(
        body["properties"]["denySettings"],
        json!({
            "mode": "denyWriteAndDelete",
            "applyToChildScopes": true,
            "excludedPrincipals": ["33333333-3333-3333-3333-333333333333"],
            "excludedActions": ["Microsoft.Network/routeTables/write"],
        })
    );
    assert_eq!(body["properties"]["bypassStackOutOfSyncError"], true);
}

#[test]
fn a_wrong_option_is_an_error_and_a_misspelt_one_a_warning() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("a"));
    let plan = |key: &str, value: Value| {
        let mut options = detaching();
        options[key] = value;
        repo.write_json(spare("a.deploymentStacks.json"), &options)
            .azsync(PLAN)
    };
    for (key, value) in [
        ("denySettingsMode", json!("denyAll")),
        ("denySettingsExcludedPrincipal", json!([{ "id": "x" }])),
        ("excludedAzOpsFiles", json!({ "a.json": true })),
    ] {
        let run = plan(key, value).fails_with("invalid-stack-file");
        assert_eq!(run.diagnostic("invalid-stack-file")["line"], 3);
    }
    let run = plan("denySettingMode", json!("denyDelete")).succeeds();
    assert_mentions(
        &run.diagnostic("unknown-stack-option")["hint"],
        "`denySettingsMode`",
    );
}

#[test]
fn two_templates_cannot_share_a_stack() {
    let repo = folders();
    let long = "a".repeat(53);
    repo.write_json(spare(".deploymentStacks.json"), &detaching())
        .write_json(spare(&format!("{long}-1.json")), &table("a"));
    assert_eq!(
        each(&repo.azsync(PLAN).succeeds(), "name"),
        [format!("AzOps-{long}-B9EE")]
    );
    repo.commit();
    repo.write_json(spare(&format!("{long}-2.json")), &table("b"));
    repo.azsync(PLAN).fails_with("stack-name-collision");
}
