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
    let run = repo.azsync(&["pull", "--dry-run"]).succeeds();
    assert_eq!(run.diagnostic("not-evaluated")["path"], spare("a.json"));
}
