//! An unknown whose inputs did not change is not a change, and any other unknown stays one.

use serde_json::{Value, json};

use crate::support::*;

const GRANTS: &str = "Microsoft.Authorization/roleAssignments";
const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
const CONTRIBUTOR: &str = "b24988ac-6180-42a0-ab88-20f7382dd24c";
const DEFINITION: &str =
    "/providers/Microsoft.Authorization/policyDefinitions/e56962a6-4747-49cd-b67b-bf8b01975c4c";

/// The kind and the last segment of each change that is not "unchanged", sorted.
fn differences(run: &Run) -> Vec<String> {
    let changes = run
        .steps()
        .iter()
        .flat_map(|step| step["changes"].as_array().unwrap());
    let line = |change: &Value| {
        let resource = text(&change["resource"]);
        let name = match resource.contains("roleAssignments") {
            true => "grant",
            false => resource.rsplit('/').next().unwrap(),
        };
        format!("{} {name}", text(&change["change"]))
    };
    let mut lines = Vec::from_iter(
        changes
            .filter(|change| change["change"] != "unchanged")
            .map(line),
    );
    lines.sort();
    lines
}

#[track_caller]
fn check(repo: &Repo, command: &[&str], expected: &[&str]) -> Run {
    let run = repo.azsync(command).succeeds();
    assert_eq!(differences(&run), expected, "{command:?}\n{run}");
    run
}

/// A module that takes the parameter `value`.
fn module(name: &str, value: &str, resource: Value) -> Value {
    let mut inner = template([resource]);
    inner["parameters"] = json!({ "value": { "type": "string" } });
    json!({
        "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": name,
        "properties": {
            "mode": "Incremental", "expressionEvaluationOptions": { "scope": "inner" },
            "parameters": { "value": { "value": value } }, "template": inner,
        },
    })
}

/// A policy assignment with an identity, and a module that names a grant after its principal.
fn assignment_with_grant(name: &str) -> [Value; 2] {
    let mut assignment = assignment(name, DEFINITION);
    assignment["location"] = "northeurope".into();
    assignment["identity"] = json!({ "type": "SystemAssigned" });
    let grant = json!({
        "type": GRANTS, "apiVersion": "2022-04-01", "name": "[guid(parameters('value'))]",
        "properties": {
            "roleDefinitionId": format!("/providers/Microsoft.Authorization/roleDefinitions/{READER}"),
            "principalId": "[parameters('value')]", "principalType": "ServicePrincipal",
        },
    });
    let source = id(SPARE_ID, ASSIGNMENTS, name);
    let principal = format!("[reference('{source}', '2024-04-01', 'full').identity.principalId]");
    let mut module = module(&format!("grant-{name}"), &principal, grant);
    module["dependsOn"] = json!([source]);
    [assignment, module]
}

/// `main.json` is deployed, with the assignments `a` and `b` and a grant for each.
fn governed() -> Repo {
    let repo = Repo::pulled();
    let resources = ["a", "b"].into_iter().flat_map(assignment_with_grant);
    repo.write_json(spare("main.json"), &template(resources));
    let created = ["create a", "create b", "create grant", "create grant"];
    assert_eq!(differences(&repo.deploy()), created);
    repo
}

fn edit(repo: &Repo, change: impl FnOnce(&mut Value)) {
    repo.edit_json(spare("main.json"), |file| change(&mut file["resources"]))
        .commit();
}

fn grant_of(repo: &Repo, name: &str) -> String {
    let assignment = repo.resource(&id(SPARE_ID, ASSIGNMENTS, name)).unwrap();
    let tenant = repo.tenant();
    let mut all = tenant["resources"].as_array().unwrap().iter();
    let grant = all
        .find(|found| found["properties"]["principalId"] == assignment["identity"]["principalId"]);
    text(&grant.unwrap()["id"]).to_owned()
}

/// A route table whose tag `note` is this expression.
fn tagged(name: &str, expression: &str) -> Value {
    let mut table = route_table(name);
    table["tags"] = json!({ "note": expression });
    table
}

/// A route table that copies the tag of another.
fn reader(name: &str, source: &str) -> Value {
    let mut table = tagged(name, &note_of(source));
    table["dependsOn"] = json!([table_id(source)]);
    table
}

fn note_of(table: &str) -> String {
    format!(
        "[reference('{}', '2024-05-01', 'full').tags.note]",
        table_id(table)
    )
}

fn deployed(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::pulled();
    repo.write_json(spare("main.json"), &template(resources))
        .deploy();
    repo
}

#[test]
fn one_edit_among_grants_that_only_azure_can_name_is_one_change_and_no_warning() {
    let repo = governed();
    edit(&repo, |all| {
        all[0]["properties"]["enforcementMode"] = "DoNotEnforce".into()
    });
    for command in [PLAN, PREVIEW, PUSH] {
        assert_eq!(check(&repo, command, &["modify a"]).codes(), NOTHING);
    }
}

#[test]
fn a_grant_is_in_doubt_if_its_identity_or_its_role_changes() {
    let repo = governed();
    edit(&repo, |all| all[0]["identity"]["type"] = "None".into());
    check(&repo, PLAN, &["modify a", "unknown grant"]);

    repo.git(&["reset", "--hard", "HEAD^"]);
    edit(&repo, |all| {
        let grant = &mut all[3]["properties"]["template"]["resources"][0];
        grant["properties"]["roleDefinitionId"] =
            format!("/providers/Microsoft.Authorization/roleDefinitions/{CONTRIBUTOR}").into();
    });
    check(&repo, PLAN, &["unknown grant"]);
    let preview = check(&repo, PREVIEW, &["unknown grant"]);
    assert_eq!(preview.codes(), ["what-if-note"]);
    assert_mentions(&preview.diagnostic("what-if-note")["message"], "grant-b");
}

#[test]
fn a_grant_that_azure_has_lost_is_not_unchanged() {
    let repo = governed();
    repo.remove_resource(&grant_of(&repo, "a"));
    touch(&repo, &spare("main.json"));
    repo.commit();
    check(&repo, PLAN, &[]);
    check(&repo, PREVIEW, &["unknown grant"]);
    check(&repo, PUSH, &["create grant"]);
}

#[test]
fn an_identity_that_azure_has_lost_puts_its_grant_in_doubt() {
    let repo = governed();
    repo.remove_resource(&id(SPARE_ID, ASSIGNMENTS, "b"));
    touch(&repo, &spare("main.json"));
    repo.commit();
    check(&repo, PREVIEW, &["create b", "unknown grant"]);
}

#[test]
fn a_new_or_dropped_resource_shows_among_those_that_are_as_before() {
    let repo = governed();
    edit(&repo, |all| all[3] = assignment("c", DEFINITION));
    for command in [PLAN, PREVIEW, PUSH] {
        let run = check(&repo, command, &["create c", "unknown grant"]);
        assert!(run.stdout.contains("left in Azure"), "{run}");
    }
}

#[test]
fn a_redeployment_with_credentials_presumes_nothing() {
    let repo = governed();
    let file = spare("main.json");
    check(&repo, &["push", "--dry-run", "--offline", &file], &[]);
    check(
        &repo,
        &["push", "--dry-run", &file],
        &["unknown grant", "unknown grant"],
    );
    // The result does not need to: it has the grants as they were listed before.
    check(&repo, &["push", &file], &[]);
}

#[test]
fn doubt_spreads_from_a_changed_resource_to_all_that_read_it_and_no_further() {
    let repo = deployed([
        tagged("a", "one"),
        reader("b", "a"),
        reader("c", "b"),
        tagged("x", "one"),
        reader("y", "x"),
    ]);
    edit(&repo, |all| all[0]["tags"]["note"] = "two".into());
    check(&repo, PLAN, &["modify a", "unknown b", "unknown c"]);
    check(&repo, PREVIEW, &["modify a", "unknown b", "unknown c"]);
    check(&repo, PUSH, &["modify a", "modify b", "modify c"]);

    // What the push puts back in Azure is a change too.
    tag_in_azure(&repo, &table_id("x"), "portal");
    touch(&repo, &spare("main.json"));
    repo.commit();
    check(&repo, PREVIEW, &["modify x", "unknown y"]);
}

#[test]
fn doubt_crosses_files_and_comes_from_children() {
    let repo = deployed([tagged("a", "one")]);
    repo.write_json(spare("other.json"), &template([tagged("b", &note_of("a"))]))
        .deploy();
    touch(&repo, &spare("other.json"));
    check(&repo, PLAN, &[]);
    let route = json!({
        "type": format!("{ROUTE_TABLES}/routes"), "apiVersion": "2024-05-01", "name": "a/r",
        "properties": { "addressPrefix": "10.0.0.0/8", "nextHopType": "None" },
    });
    repo.write_json(spare("route.json"), &template([route]));
    check(&repo, PLAN, &["create r", "unknown b"]);
}

#[test]
fn a_source_that_is_declared_twice_is_never_taken_to_stay() {
    let mut again = module("again", "two", tagged("a", "[parameters('value')]"));
    again["dependsOn"] = json!([table_id("a")]);
    let repo = deployed([tagged("a", "one"), reader("b", "a"), again]);
    edit(&repo, |all| {
        all[2]["properties"]["parameters"]["value"]["value"] = "three".into()
    });
    assert_eq!(repo.azsync(PLAN).change(&table_id("b")).0, "unknown");
}

#[test]
fn a_real_difference_is_shown_without_the_unknown_values_beside_it() {
    let repo = deployed([tagged("a", "one"), reader("b", "a")]);
    edit(&repo, |all| all[1]["tags"]["more"] = "new".into());
    let preview = check(&repo, PREVIEW, &["modify b"]);
    let expected = json!([{ "path": "tags.more", "before": null, "after": "new" }]);
    assert_eq!(
        preview.step("main.json")["changes"][1]["properties"],
        expected
    );
}

#[test]
fn a_module_that_what_if_skips_is_unchanged_only_while_azure_has_it_as_declared() {
    let mut inner = tagged("b", "[parameters('value')]");
    inner["tags"]["fixed"] = "file".into();
    let mut module = module("inner", &note_of("a"), inner);
    module["dependsOn"] = json!([table_id("a")]);
    let repo = deployed([tagged("a", "one"), module]);
    touch(&repo, &spare("main.json"));
    assert_eq!(check(&repo, PREVIEW, &[]).codes(), NOTHING);

    repo.edit_resource(&table_id("b"), |live| {
        live["tags"]["fixed"] = "portal".into()
    });
    check(&repo, PREVIEW, &["unknown b"]).diagnostic("what-if-note");
    repo.remove_resource(&table_id("b"));
    check(&repo, PREVIEW, &["unknown b"]);
}

#[test]
fn the_time_and_a_new_secret_are_never_as_before() {
    let repo = Repo::pulled();
    let mut file = template([
        tagged("time", "[parameters('now')]"),
        tagged("secret", "[parameters('key')]"),
    ]);
    file["parameters"] = json!({
        "now": { "type": "string", "defaultValue": "[utcNow()]" },
        "key": { "type": "secureString", "defaultValue": "the first secret" },
    });
    repo.write_json(spare("main.json"), &file).deploy();
    touch(&repo, &spare("main.json"));
    check(&repo, PLAN, &["unknown time"]);
    check(&repo, PREVIEW, &["unknown time"]);

    file["parameters"]["key"]["defaultValue"] = "the second secret".into();
    repo.write_json(spare("main.json"), &file);
    check(&repo, PLAN, &["unknown secret", "unknown time"]);
}

#[test]
#[ignore = "needs bicep"]
fn nothing_that_may_come_from_the_environment_is_as_before() {
    let mut repo = Repo::pulled();
    let table = |name: &str| {
        format!(
            "resource {name}Table '{ROUTE_TABLES}@2024-05-01' = {{\n  name: '{name}'\n  location: 'northeurope'\n  tags: {{ note: {name} }}\n}}\n"
        )
    };
    let main = format!(
        "@secure()\nparam secret string\nparam plain string\n{}{}",
        table("secret"),
        table("plain")
    );
    let parameters = |secret: &str, plain: &str| {
        format!("using 'main.bicep'\nparam secret = {secret}\nparam plain = {plain}\n")
    };
    let reading = parameters(
        "readEnvironmentVariable('PW')",
        "readEnvironmentVariable('NOTE')",
    );
    repo.env("PW", "the first secret").env("NOTE", "one");
    repo.write(spare("main.bicep"), main)
        .write(spare("main.bicepparam"), &reading)
        .deploy();

    repo.env("PW", "the second secret").env("NOTE", "two");
    for file in [
        reading + "// rotated\n",
        parameters("'the second secret'", "'two'"),
    ] {
        repo.write(spare("main.bicepparam"), file);
        check(&repo, PLAN, &["unknown plain", "unknown secret"]);
        let preview = repo.azsync(PREVIEW).succeeds();
        assert_eq!(preview.change(&table_id("plain")).0, "modify");
        assert_ne!(preview.change(&table_id("secret")).0, "unchanged");
    }
}

#[test]
fn a_module_in_complete_mode_is_warned_of_and_never_unchanged() {
    let mut module = module("inner", "one", route_table("rt"));
    module["resourceGroup"] = "rg-data".into();
    let repo = deployed([module]);
    for mode in ["Complete", "complete", "[resourceGroup().tags.mode]"] {
        edit(&repo, |all| all[0]["properties"]["mode"] = mode.into());
        for command in [PLAN, &[PLAN, &[&spare("main.json")]].concat()] {
            let run = check(&repo, command, &["unknown inner"]);
            assert_eq!(run.codes(), ["complete-mode"]);
            assert_mentions(&run.diagnostic("complete-mode")["message"], "`rg-data`");
        }
    }
    edit(&repo, |all| all[0]["condition"] = false.into());
    assert_eq!(check(&repo, PLAN, &[]).codes(), NOTHING);
}
