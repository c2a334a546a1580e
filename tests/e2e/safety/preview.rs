//! Azure's what-if, laid over the offline plan.

use super::*;

#[test]
fn the_preview_compares_with_azure_and_the_offline_plan_with_the_base() {
    let repo = folders();
    let tagged = |value: &str| {
        let mut table = route_table("a");
        table["tags"] = json!({ "env": value });
        template([table])
    };
    repo.write_json(spare("a.json"), &tagged("base")).deploy();
    repo.edit_resource(&table_id("a"), |table| {
        table["tags"]["env"] = "portal".into()
    })
    .write_json(spare("a.json"), &tagged("head"));
    for (command, before) in [(PLAN, "base"), (PREVIEW, "portal")] {
        let run = repo.azsync(command).succeeds().writes_nothing();
        let properties = &run.step("a.json")["changes"][0]["properties"];
        assert_eq!(
            *properties,
            json!([{ "path": "tags.env", "before": before, "after": "head" }])
        );
    }
}

#[test]
fn the_deletion_of_peerings_that_azure_keeps_is_folded_and_that_of_a_tag_is_not() {
    let repo = Repo::pulled_in_full();
    let file = at(
        HUB,
        &pulled_name("Microsoft.Network/virtualNetworks", "vnet-hub"),
    );
    repo.edit_json(&file, |file| {
        let network = &mut file["resources"][0];
        network["properties"]
            .as_object_mut()
            .unwrap()
            .remove("virtualNetworkPeerings")
            .unwrap();
        network["tags"]
            .as_object_mut()
            .unwrap()
            .remove("env")
            .unwrap();
    });
    let run = repo.azsync(PREVIEW).succeeds();
    let step = &run.steps()[0];
    assert_eq!(
        step["changes"][0]["properties"],
        json!([{ "path": "tags.env", "before": "prod", "after": null }])
    );
    assert!(step["folded"].as_u64() > Some(0), "{run}");
}

#[test]
fn a_scope_that_an_earlier_step_creates_shows_the_offline_result() {
    let repo = folders();
    repo.write_json(
        at(APPS, "group.json"),
        &template([resource_group("rg-new")]),
    )
    .write_json(at(APPS, "rg-new/a.json"), &table("a"));
    let run = repo.azsync(PREVIEW).succeeds();
    let table = id(
        &format!("{APPS_ID}/resourceGroups/rg-new"),
        ROUTE_TABLES,
        "a",
    );
    assert_eq!((run.change(&table).0, run.codes()), ("create", vec![]));
}

#[test]
fn a_scope_that_nothing_creates_is_an_error() {
    let repo = folders();
    repo.write_json(at(APPS, "rg-typo/a.json"), &table("a"));
    repo.azsync(PREVIEW).fails_with("what-if-failed");
}

#[test]
fn a_module_that_what_if_skips_is_not_called_unchanged_on_the_word_of_the_base() {
    let mut inner = table("inner");
    inner["parameters"] = json!({ "p": { "type": "string" } });
    let module = json!({ "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "module", "dependsOn": ["a"], "properties": {
        "mode": "Incremental", "expressionEvaluationOptions": { "scope": "inner" }, "template": inner,
        "parameters": { "p": { "value": "[reference('a').provisioningState]" } },
    } });
    let repo = folders();
    repo.write_json(spare("a.json"), &template([route_table("a"), module]))
        .deploy();
    touch(&repo, &spare("a.json"));
    repo.remove_resource(&table_id("inner"));
    let run = repo.azsync(PREVIEW).succeeds();
    assert_eq!(run.change(&table_id("a")).0, "unchanged");
    assert_eq!(
        run.change(&table_id("inner")),
        ("unknown", "Azure's what-if left it out")
    );
}
