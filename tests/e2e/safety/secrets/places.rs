//! What Azure holds where a template puts a secret reaches neither git nor any output.

use super::*;

const COPY: &str = "microsoft.network_routetables-a.json";

/// A deployed table whose `seed` and setting `TOKEN` come from a key vault, and were then changed in Azure.
fn fed_from_a_vault() -> Repo {
    let mut table = route_table("a");
    table["properties"] = json!({
        "seed": "[concat('a', parameters('key'))]",
        "env": [{ "name": "LEVEL", "value": "info" }, { "name": "TOKEN", "value": "[parameters('key')]" }],
    });
    let mut file = template([table]);
    file["parameters"] = json!({ "key": { "type": "securestring" } });
    let vault = json!({ "id": id(SPARE_ID, "Microsoft.KeyVault/vaults", "v") });
    let mut values = parameters(json!({}));
    values["parameters"] =
        json!({ "key": { "reference": { "keyVault": vault, "secretName": "s" } } });
    let repo = Repo::pulled_in_full();
    repo.write_json(spare("a.json"), &file)
        .write_json(spare("a.parameters.json"), &values)
        .deploy();
    repo.edit_resource(&table_id("a"), |table| {
        table["properties"]["seed"] = SECRET.into();
        table["properties"]["env"] = json!([{ "name": "TOKEN", "value": "other-s3cret" }, { "name": "LEVEL", "value": "info" }]);
    });
    repo
}

fn edit_properties(repo: &Repo, file: &str, edit: impl FnOnce(&mut Value)) {
    repo.edit_json(spare(file), |file| {
        edit(&mut file["resources"][0]["properties"])
    })
    .commit();
}

#[test]
fn a_pull_withholds_the_copy_unless_the_settings_allow_it() {
    let repo = fed_from_a_vault();
    let run = repo.azsync(PULL).succeeds().changes_no_file();
    let message = &run.diagnostic("secret-withheld")["message"];
    assert_mentions(message, "`properties.seed`");
    assert_mentions(message, "`properties.env[");

    repo.setting("ExportSecrets", json!([table_id("a")]))
        .commit();
    repo.azsync(PULL).succeeds();
    assert!(repo.read(spare(COPY)).contains(SECRET));

    repo.edit_resource(&table_id("a"), |table| {
        table["properties"]["seed"] = "third-s3cret".into()
    });
    assert_eq!(repo.azsync(&["pull", "--dry-run"]).files().len(), 1);
    assert_hidden(&repo, &["pull", "--dry-run"], 0);
    repo.setting("ExportSecrets", json!([])).commit();
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn a_preview_and_a_push_show_the_plain_setting_and_no_secret() {
    let repo = fed_from_a_vault();
    edit_properties(&repo, "a.json", |properties| {
        properties["env"][0]["value"] = "debug".into()
    });
    let preview = repo.azsync(PREVIEW).succeeds();
    assert!(
        preview.stdout.contains("\"info\"") && preview.stdout.contains("\"debug\""),
        "{preview}"
    );
    for command in [PREVIEW, &["drift"], PUSH] {
        assert_hidden(&repo, command, 0);
    }
}

#[test]
fn a_secret_that_a_commit_takes_out_of_its_template_is_not_shown() {
    let repo = fed_from_a_vault();
    edit_properties(&repo, "a.json", |properties| {
        *properties = json!({ "env": [{ "name": "TOKEN", "value": "none" }] })
    });
    assert_hidden(&repo, PREVIEW, 0);
    assert_hidden(&repo, PUSH, 0);
}

#[test]
fn an_edit_of_the_copy_shows_no_secret_of_the_owners() {
    let repo = fed_from_a_vault();
    repo.setting("ExportSecrets", json!([table_id("a")]))
        .commit();
    repo.azsync(PULL).succeeds();
    edit_properties(&repo, COPY, |properties| *properties = json!({ "a": 1 }));
    for command in [PLAN, PREVIEW, PUSH] {
        assert_hidden(&repo, command, 0);
    }
}

#[test]
fn a_pull_names_the_template_whose_secrets_it_cannot_place() {
    let repo = fed_from_a_vault();
    repo.remove(spare("a.parameters.json"));
    tag_in_azure(&repo, SPARE_ID, "new");
    let run = repo.azsync(&["pull", "--dry-run"]).succeeds();
    assert_mentions(
        &run.diagnostic("secret-withheld")["message"],
        "`properties.seed`",
    );
    assert_eq!(run.diagnostic("not-evaluated")["path"], spare("a.json"));
}

/// A pull withholds the table's copy, and neither it nor drift shows a secret.
#[track_caller]
fn assert_withheld(repo: &Repo) {
    assert_hidden(repo, &["drift"], 0);
    let run = repo.azsync(PULL).succeeds().changes_no_file();
    assert_mentions(
        &run.diagnostic("secret-withheld")["message"],
        "`properties.",
    );
}

#[test]
fn a_secret_is_withheld_while_the_commit_that_drops_it_is_not_deployed() {
    let repo = fed_from_a_vault();
    edit_properties(&repo, "a.json", |properties| {
        *properties = json!({ "env": [{ "name": "LEVEL", "value": "info" }] })
    });
    assert_withheld(&repo);
    repo.remove(spare("a.json"))
        .remove(spare("a.parameters.json"))
        .commit();
    assert_withheld(&repo);
}

#[test]
fn the_secret_of_an_ignored_template_is_withheld() {
    let repo = fed_from_a_vault();
    repo.setting("Ignore", json!(["**/a.json"])).deploy();
    assert_withheld(&repo);
}

#[test]
fn a_secret_is_not_shown_when_its_file_moves_or_is_pushed_by_name() {
    let repo = fed_from_a_vault();
    repo.rename(spare("a.json"), spare("b.json"))
        .rename(spare("a.parameters.json"), spare("b.parameters.json"));
    edit_properties(&repo, "b.json", |properties| {
        *properties = json!({ "env": [{ "name": "LEVEL", "value": "info" }] })
    });
    assert_hidden(&repo, PREVIEW, 0);
    assert_hidden(&repo, &["push", "--dry-run", &spare("b.json")], 0);
    let run = repo.azsync(&["push", &spare("b.json")]).succeeds();
    assert!(
        run.stdout.contains("env[TOKEN]") && !run.stdout.contains("s3cret"),
        "{run}"
    );
}

#[test]
fn a_setting_that_is_renamed_in_azure_stays_a_secret() {
    let repo = fed_from_a_vault();
    repo.edit_resource(&table_id("a"), |table| {
        table["properties"]["seed"] = "".into();
        table["properties"]["env"][0]["name"] = "TOKEN2".into();
    });
    assert_withheld(&repo);
    assert_hidden(&repo, &["push", "--dry-run", &spare("a.json")], 0);
}

#[test]
fn a_grant_with_a_secret_principal_hides_no_other_grant() {
    let grants = "Microsoft.Authorization/roleAssignments";
    let grant = |name: &str, principal: &str| {
        let role = "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";
        json!({
            "type": grants, "apiVersion": "2022-04-01", "name": name,
            "properties": { "principalId": principal, "principalType": "User", "roleDefinitionId": role },
        })
    };
    let mut file = template([grant("[guid(parameters('who'))]", "[parameters('who')]")]);
    file["parameters"] = json!({ "who": { "type": "securestring" } });
    let values = parameters(json!({ "who": "55555555-9999-4999-8999-999999999999" }));
    let repo = Repo::pulled();
    repo.write_json(spare("a.json"), &file)
        .write_json(spare("a.parameters.json"), &values)
        .deploy();
    repo.azsync(PULL).succeeds();

    let name = "0f0f0f0f-0000-4000-8000-000000000666";
    repo.put_resource(live(
        SPARE_ID,
        grant(name, "66666666-9999-4999-8999-999999999999"),
    ));
    let run = repo.azsync(&["drift", "--detailed-exitcode"]).exits(2);
    assert_eq!(
        run.report["files"][0]["resource"],
        id(SPARE_ID, grants, name)
    );
    assert_eq!(repo.azsync(PULL).succeeds().files().len(), 1);
}

#[test]
fn the_secret_of_a_push_that_failed_in_part_is_withheld() {
    let repo = fed_from_a_vault();
    edit_properties(&repo, "a.json", |properties| {
        *properties = json!({ "later": "[parameters('key')]" })
    });
    let missing = format!("{SPARE_ID}/providers/Microsoft.Authorization/policyDefinitions/none");
    repo.write_json(spare("fails.json"), &template([assignment("x", &missing)]))
        .commit();
    repo.azsync(PUSH).exits(1);
    edit_properties(&repo, "a.json", |properties| *properties = json!({}));
    repo.edit_resource(&table_id("a"), |table| {
        table["properties"]["later"] = SECRET.into()
    });
    assert_withheld(&repo);
    assert_hidden(&repo, &["push", "--dry-run", &spare("a.json")], 0);
}
