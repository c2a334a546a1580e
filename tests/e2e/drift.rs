//! `azsync drift`: how Azure differs from generated files and from hand-written templates.

use serde_json::{Value, json};

use crate::support::*;

fn table_id() -> String {
    id(SPARE_ID, ROUTE_TABLES, "rt")
}

fn route(name: &str) -> Value {
    json!({ "name": name, "properties": { "addressPrefix": "10.0.0.0/8", "nextHopType": "None" } })
}

/// A pulled repository with one hand-written route table, pushed.
fn with_template() -> Repo {
    let mut table = route_table("rt");
    table["tags"] = json!({ "env": "prod" });
    table["properties"] = json!({ "disableBgpRoutePropagation": true, "routes": [route("ours")] });
    let repo = Repo::pulled();
    repo.write_json(at(SPARE, "rt.json"), &template([table]))
        .commit();
    repo.azsync(&["push"]).succeeds();
    repo
}

fn only_file(run: &Run) -> &Value {
    assert_eq!(run.files().len(), 1, "{run}");
    &run.report["files"][0]
}

/// Adds an entry to the change history, as an edit in the portal would.
fn note_update(repo: &Repo, target: &str, path: &str, who: &str, when: &str) {
    let entry = json!({
        "id": id(target, "Microsoft.Resources/changes", who),
        "name": who,
        "properties": {
            "targetResourceId": target.to_lowercase(),
            "changeType": "Update",
            "changes": { path: { "previousValue": "a", "newValue": "b" } },
            "changeAttributes": { "changedBy": who, "timestamp": when },
        },
    });
    repo.edit_tenant(|tenant| match tenant["changes"].as_array_mut() {
        Some(changes) => changes.push(entry),
        None => tenant["changes"] = json!([entry]),
    });
}

#[test]
fn a_tenant_in_step_has_no_drift_whatever_azure_adds() {
    let repo = with_template();
    repo.edit_resource(&table_id(), |table| {
        table["location"] = "North Europe".into();
        table["properties"]["aDefault"] = true.into();
        table["properties"]["routes"][0]["properties"]["hasBgpOverride"] = false.into();
    });
    let run = repo.azsync(&["drift", "--detailed-exitcode"]).succeeds();
    assert_eq!((run.files(), run.codes()), (vec![], vec![]));
    assert_eq!(run.report["command"], "drift");
}

#[test]
fn generated_files_are_compared_by_property_and_nothing_is_written() {
    let repo = Repo::pulled();
    let before = repo.files();
    let new_group = format!("{APPS_ID}/resourceGroups/rg-new");
    repo.edit_resource(HUB_ID, |group| group["tags"]["env"] = "test".into())
        .remove_resource(SPARE_ID)
        .put_resource(json!({
            "id": new_group, "name": "rg-new", "location": "northeurope",
            "type": "Microsoft.Resources/resourceGroups",
        }));
    let run = repo.azsync(&["drift", "--detailed-exitcode"]);
    let run = run.exits(2).writes_nothing();
    let files = run.report["files"].as_array().unwrap();
    let found = Vec::from_iter(files.iter().map(|f| json!([f["change"], f["resource"]])));
    let expected = [
        json!(["add", new_group]),
        json!(["delete", SPARE_ID]),
        json!(["modify", HUB_ID]),
    ];
    assert_eq!(found, expected);
    assert_eq!(
        files[2]["properties"],
        json!([{ "path": "tags.env", "before": "prod", "after": "test" }])
    );
    assert_eq!(repo.files(), before);
    repo.azsync(&["drift"]).succeeds();
}

#[test]
fn a_declared_value_that_was_changed_or_removed_is_drift() {
    let repo = with_template();
    repo.edit_resource(&table_id(), |table| {
        table["tags"] = json!({});
        table["properties"]["disableBgpRoutePropagation"] = false.into();
    });
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(run.files(), [("modify", at(SPARE, "rt.json").as_str())]);
    assert_eq!(
        only_file(&run)["properties"],
        json!([
            { "path": "properties.disableBgpRoutePropagation", "before": true, "after": false },
            { "path": "tags.env", "before": "prod", "after": null },
        ])
    );
}

#[test]
fn a_declared_resource_that_is_gone_is_drift() {
    let repo = with_template();
    let run = repo.remove_resource(&table_id()).azsync(&["drift"]);
    assert_eq!(run.files(), [("delete", at(SPARE, "rt.json").as_str())]);
}

#[test]
fn an_inline_child_is_drift_unless_a_file_declares_it() {
    let repo = with_template();
    let mut standalone = route("rt/theirs");
    standalone["type"] = format!("{ROUTE_TABLES}/routes").into();
    standalone["apiVersion"] = "2024-05-01".into();
    repo.write_json(at(SPARE, "theirs.json"), &template([standalone]))
        .commit();
    repo.azsync(&["push"]).succeeds();
    repo.edit_resource(&table_id(), |table| {
        let routes = table["properties"]["routes"].as_array_mut().unwrap();
        routes.push(route("stranger"));
    });
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(
        only_file(&run)["properties"],
        json!([{ "path": "properties.routes[stranger]", "before": null, "after": route("stranger") }])
    );
}

#[test]
fn what_a_template_made_is_not_only_in_azure() {
    let repo = Repo::new();
    repo.setting("Core.SkipResource", false).commit();
    repo.azsync(&["pull", "--commit"]).succeeds();
    repo.write_json(at(SPARE, "rt.json"), &template([route_table("rt")]))
        .commit();
    repo.azsync(&["push"]).succeeds();
    assert_eq!(repo.azsync(&["pull", "--dry-run"]).files().len(), 1);
    assert_eq!(repo.azsync(&["drift"]).succeeds().files(), []);
}

#[test]
fn the_author_is_whoever_last_changed_a_property_that_differs() {
    let repo = with_template();
    let table = table_id();
    repo.edit_resource(&table, |table| table["tags"]["env"] = "test".into())
        .edit_resource(HUB_ID, |group| group["tags"]["env"] = "test".into());
    note_update(&repo, &table, "tags.env", "app-1", "2020-01-01T00:00:00Z");
    note_update(&repo, &table, "tags.env", "app-2", "2020-01-02T00:00:00Z");
    note_update(&repo, &table, "tags.envy", "app-3", "2020-01-03T00:00:00Z");
    note_update(&repo, HUB_ID, "tags", "app-4", "2020-01-04T00:00:00Z");
    let run = repo.azsync(&["drift"]).succeeds();
    let files = run.report["files"].as_array().unwrap();
    assert_eq!(
        Value::from_iter(
            files
                .iter()
                .map(|f| json!([f["changedBy"], f["changedAt"]]))
        ),
        json!([
            ["app-2", "2020-01-02T00:00:00Z"],
            ["app-4", "2020-01-04T00:00:00Z"]
        ])
    );
}

#[test]
fn nobody_is_named_for_a_change_that_the_history_lacks() {
    let repo = with_template();
    repo.edit_resource(&table_id(), |table| table["tags"]["env"] = "test".into());
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(only_file(&run)["changedBy"], Value::Null);
}

#[test]
fn a_scope_limits_both_comparisons() {
    let repo = with_template();
    repo.remove_resource(&table_id())
        .edit_resource(HUB_ID, |group| group["tags"]["env"] = "test".into());
    for (scope, resource) in [
        (CORP_ID, table_id()),
        (SPARE_ID, table_id()),
        (CONNECTIVITY_ID, HUB_ID.to_owned()),
    ] {
        let run = repo.azsync(&["drift", "--scope", scope]).succeeds();
        assert_eq!(only_file(&run)["resource"], resource);
    }
}

#[test]
fn what_cannot_be_read_is_never_called_missing_or_unchanged() {
    let repo = with_template();
    repo.sandbox_option("denied", json!([table_id()]));
    let run = repo.azsync(&["drift"]).exits(3);
    assert_eq!((run.files(), run.codes()), (vec![], vec!["read-failed"]));

    repo.sandbox_option("denied", json!([]))
        .write(at(SPARE, "rt.json"), "{ \"resources\": [");
    let run = repo.azsync(&["drift"]).exits(3);
    assert_eq!((run.files(), run.codes()), (vec![], vec!["invalid-json"]));
}

#[test]
fn a_resource_whose_name_only_azure_knows_is_said_to_be_left_out() {
    let repo = Repo::pulled();
    let table = route_table("[reference('other', '2024-05-01').name]");
    repo.write_json(at(SPARE, "rt.json"), &template([table]));
    assert_eq!(repo.azsync(&["drift"]).codes(), ["not-compared"]);
}

#[test]
fn a_file_that_a_pull_would_leave_alone_still_shows_with_the_reason() {
    let repo = with_template();
    let file = at(HUB, "microsoft.resources_resourcegroups-rg-hub.json");
    repo.edit_json(&file, |group| {
        group["resources"][0]["tags"]["env"] = "next".into()
    })
    .commit();
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!(run.files(), [("modify", file.as_str())]);
    assert_eq!(run.codes(), ["undeployed-changes"]);
}

#[test]
fn no_secret_is_shown() {
    let mut table = route_table("rt");
    table["tags"] = json!({ "key": "[parameters('key')]", "plain": "a", "link": "b" });
    table["properties"]["adminPassword"] = "written-in-clear".into();
    let mut file = template([table]);
    file["parameters"] = json!({ "key": { "type": "securestring" } });
    let values = parameters(json!({ "key": "first-secret" }));
    let repo = Repo::pulled();
    repo.write_json(at(SPARE, "rt.json"), &file)
        .write_json(at(SPARE, "rt.parameters.json"), &values)
        .commit();
    repo.azsync(&["push"]).succeeds();
    repo.edit_resource(&table_id(), |table| {
        table["properties"] = json!({});
        table["tags"] = json!({
            "key": "second-secret", "plain": "is first-secret", "link": "AccountKey=third-secret",
        });
    });
    let run = repo.azsync(&["drift", "-v"]).succeeds();
    assert_eq!(only_file(&run)["properties"].as_array().unwrap().len(), 2);
    assert!(!run.to_string().contains("-secret"), "{run}");
}
