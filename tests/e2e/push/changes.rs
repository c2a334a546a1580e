//! What a plan says of each resource, from the repository alone.

use super::*;

fn tagged(name: &str, tags: Value) -> Value {
    let mut resource = route_table(name);
    resource["tags"] = tags;
    resource
}

/// The last part of each id, and what happens to it.
fn kinds(step: &Value) -> Vec<(&str, &str)> {
    let changes = step["changes"].as_array().unwrap().iter();
    changes
        .map(|change| {
            (
                text(&change["resource"]).rsplit('/').next().unwrap(),
                text(&change["change"]),
            )
        })
        .collect()
}

#[test]
fn creations_changed_properties_and_dropped_resources_are_shown() {
    let repo = folders();
    let before = [
        tagged("edited", json!({ "stage": "test" })),
        route_table("same"),
        route_table("dropped"),
    ];
    repo.write_json(spare("a.json"), &template(before)).commit();
    repo.azsync(PUSH).succeeds();
    let after = [
        tagged("edited", json!({ "stage": "prod" })),
        route_table("same"),
        route_table("new"),
    ];
    repo.write_json(spare("a.json"), &template(after)).commit();

    let run = repo.azsync(PLAN).succeeds();
    let step = run.step("a.json");
    assert_eq!(
        step["resources"],
        json!(["edited", "same", "new"].map(table_id))
    );
    assert_eq!(
        kinds(step),
        [
            ("edited", "modify"),
            ("same", "unchanged"),
            ("new", "create"),
            ("dropped", "unchanged")
        ]
    );
    assert_eq!(
        step["changes"][0]["properties"],
        json!([{ "path": "tags.stage", "before": "test", "after": "prod" }])
    );
    for arguments in [PLAN, PREVIEW] {
        let shown = repo.azsync_text(arguments).succeeds();
        assert!(
            shown
                .stdout
                .contains("left in Azure\n  ? routeTables/dropped"),
            "{shown}"
        );
    }
    repo.azsync(PUSH).succeeds();
    assert!(repo.resource(&table_id("dropped")).is_some());
}

#[test]
fn a_resource_that_moves_to_another_template_is_neither_new_nor_dropped() {
    let repo = folders();
    repo.write_json(
        spare("a.json"),
        &template(["stays", "moves"].map(route_table)),
    )
    .commit();
    repo.write_json(spare("a.json"), &table("stays"))
        .write_json(spare("b.json"), &table("moves"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(kinds(run.step("a.json")), [("stays", "unchanged")]);
    assert_eq!(kinds(run.step("b.json")), [("moves", "unchanged")]);
}

#[test]
fn a_changed_parameter_shows_as_the_property_it_sets_unless_it_is_secret() {
    let repo = folders();
    let tags = json!({ "stage": "[parameters('stage')]", "key": "[toUpper(parameters('key'))]" });
    let mut template = template([tagged("a", tags)]);
    template["parameters"] =
        json!({ "stage": { "type": "string" }, "key": { "type": "securestring" } });
    let values = |stage, key| parameters(json!({ "stage": stage, "key": key }));
    repo.write_json(spare("a.json"), &template)
        .write_json(spare("a.parameters.json"), &values("test", "old-password"))
        .commit();
    repo.write_json(spare("a.parameters.json"), &values("prod", "new-password"));

    let run = repo.azsync(PLAN).succeeds();
    let properties = run.steps()[0]["changes"][0]["properties"]
        .as_array()
        .unwrap();
    assert!(
        properties.contains(&json!({ "path": "tags.stage", "before": "test", "after": "prod" })),
        "{run}"
    );
    assert!(!run.stdout.to_lowercase().contains("-password"), "{run}");
}

#[test]
fn what_cannot_be_evaluated_is_unknown_and_still_deployed() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("[functionOfTheFuture()]"))
        .write(spare("b.json"), "garbage at the base")
        .commit();
    touch(&repo, &spare("a.json"));
    repo.write_json(spare("b.json"), &table("b"));

    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deployed(), ["a.json", "b.json"]);
    assert_eq!(kinds(run.step("a.json")), [("routeTables", "unknown")]);
    assert_eq!(kinds(run.step("b.json")), [("b", "unknown")]);
    assert_eq!(run.codes(), ["children-unguarded", "not-evaluated"]);
}

#[test]
fn two_written_files_that_declare_one_id_are_both_named() {
    let repo = folders();
    repo.write_json(spare("old.json"), &table("shared"))
        .write_json(
            spare("microsoft.network_routetables-shared.json"),
            &generated([route_table("shared")]),
        )
        .commit();
    repo.write_json(spare("new.json"), &table("SHARED"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.codes(), ["declared-twice"]);
    for file in ["old.json", "new.json"] {
        assert_mentions(&run.diagnostic("declared-twice")["message"], file);
    }
}
