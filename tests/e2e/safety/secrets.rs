//! Tokens and secure parameters appear in no output.

mod places;

use super::*;

const SECRET: &str = "made-up-s3cret";

fn with_a_secret(resource: Value) -> Repo {
    let mut file = template([resource]);
    file["parameters"] = json!({ "key": { "type": "securestring" } });
    let repo = folders();
    repo.write_json(spare("a.json"), &file).write_json(
        spare("a.parameters.json"),
        &parameters(json!({ "key": SECRET })),
    );
    repo
}

#[track_caller]
fn assert_hidden(repo: &Repo, command: &[&str], code: i32) {
    for format in ["text", "json", "markdown"] {
        let run = repo.azsync_text(&[command, &["-vvv", "--format", format]].concat());
        let output = run.exits(code).to_string();
        assert!(
            !output.contains("s3cret") && !output.contains("test-token"),
            "{output}"
        );
    }
}

#[test]
fn a_secret_that_a_resource_holds_is_masked_before_and_after_it_changes() {
    let mut table = route_table("a");
    table["tags"] = json!({ "key": "[concat('key=', parameters('key'))]" });
    let repo = with_a_secret(table);
    repo.deploy();
    assert_eq!(
        repo.resource(&table_id("a")).unwrap()["tags"]["key"],
        format!("key={SECRET}")
    );
    repo.write_json(
        spare("a.parameters.json"),
        &parameters(json!({ "key": "other-s3cret" })),
    )
    .commit();
    for command in [
        PLAN,
        PREVIEW,
        &["drift"],
        &["expand", &spare("a.json")],
        PUSH,
    ] {
        assert_hidden(&repo, command, 0);
    }
}

#[test]
fn an_error_of_azures_that_quotes_a_secret_is_masked() {
    let missing = "[concat(subscription().id, '/providers/Microsoft.Authorization/policyDefinitions/', parameters('key'))]";
    let repo = with_a_secret(assignment("a", missing));
    repo.commit();
    assert_hidden(&repo, PUSH, 1);
    assert!(repo.azsync(PUSH).stdout.contains("policyDefinitions/***"));
}

#[test]
fn the_source_line_of_a_broken_parameter_file_is_not_shown() {
    let repo = with_a_secret(route_table("a"));
    repo.write(
        spare("a.parameters.json"),
        format!(r#"{{ "parameters": {{ "key": {{ "value": "{SECRET}" oops }} }} }}"#),
    );
    assert_hidden(&repo, PLAN, 1);
}

#[test]
fn a_key_that_only_azure_holds_is_masked_in_a_preview() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("a"));
    repo.deploy();
    repo.edit_resource(&table_id("a"), |table| {
        table["properties"]["connection"] = format!("AccountName=x;AccountKey={SECRET}").into();
        table["properties"]["password"] = SECRET.into();
    });
    repo.edit_json(spare("a.json"), |file| {
        file["resources"][0]["tags"] = json!({ "a": "b" });
    })
    .commit();
    assert_hidden(&repo, PREVIEW, 0);
    let run = repo.azsync(PREVIEW);
    let removed = &run.step("a.json")["changes"][0]["properties"][0];
    assert_eq!(
        [&removed["path"], &removed["before"]],
        ["properties", "(secret)"]
    );
}

#[test]
fn a_pull_withholds_a_password_of_any_shape_and_no_report_shows_it() {
    let repo = Repo::pulled_in_full();
    let shapes = [
        json!({ "adminPassword": "$s3cret" }),
        json!({ "connection": "Server=db; Password = \"a;s3cret\";" }),
        json!({ "env": [{ "name": "DB_PASSWORD", "value": "@s3cret" }] }),
    ];
    for properties in shapes {
        repo.edit_resource(&id(HUB_ID, ROUTE_TABLES, "rt-hub"), |table| {
            table["properties"] = properties
        });
        repo.azsync(PULL)
            .succeeds()
            .changes_no_file()
            .diagnostic("secret-withheld");
        assert_eq!(repo.azsync(&["drift"]).files().len(), 1);
        assert_hidden(&repo, &["drift"], 0);
    }
}

#[test]
fn what_a_pull_withholds_is_drift_all_the_same() {
    let repo = Repo::pulled_in_full();
    let mut table = route_table("new");
    table["properties"] = json!({ "password": SECRET });
    repo.put_resource(live(SPARE_ID, table));
    let run = repo.azsync(&["drift", "--detailed-exitcode"]).exits(2);
    let file = &run.report["files"][0];
    assert_eq!(
        [&file["change"], &file["resource"]],
        ["add", &table_id("new")]
    );
    assert_hidden(&repo, &["drift"], 0);
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn drift_shows_no_password_in_a_list_that_goes_by_position() {
    let repo = Repo::pulled_in_full();
    let set = |password: &str| {
        repo.edit_resource(&id(HUB_ID, ROUTE_TABLES, "rt-hub"), |table| {
            table["properties"]["settings"] = json!([{ "key": "DB_PASSWORD", "value": password }])
        });
    };
    set("");
    repo.azsync(PULL).succeeds();
    set(SECRET);
    let run = repo.azsync(&["drift"]);
    let shown = &run.report["files"][0]["properties"][0];
    assert_eq!(
        [&shown["path"], &shown["after"]],
        ["properties.settings[0].value", "(secret)"]
    );
}

#[test]
fn a_secret_in_a_name_is_masked_unless_a_file_spells_that_name_out() {
    let spelled_out = format!("{SECRET}-a");
    let mut file = template([
        route_table(&spelled_out),
        route_table("[parameters('key')]"),
    ]);
    file["parameters"] = json!({ "key": { "type": "securestring" } });
    let repo = Repo::pulled_in_full();
    repo.write_json(spare("a.json"), &file).write_json(
        spare("a.parameters.json"),
        &parameters(json!({ "key": SECRET })),
    );
    assert_eq!(repo.deploy().change(&table_id(&spelled_out)).0, "create");

    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(run.report["files"][0]["resource"], table_id("(secret)"));
    assert!(!run.stdout.contains(SECRET), "{run}");
}
