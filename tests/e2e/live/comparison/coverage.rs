//! Drift compares what a reader can read, and names the rest.

use super::*;

const SITES: &str = "Microsoft.Web/sites";

fn config(name: &str, properties: Value) -> Value {
    let mut config = resource(
        &format!("{SITES}/config"),
        &format!("app/{name}"),
        properties,
    );
    config["dependsOn"] = json!(["app"]);
    config
}

/// What each `not-compared` diagnostic names.
fn left_out(run: &Run) -> Vec<&str> {
    let diagnostics = run.report["diagnostics"].as_array().unwrap().iter();
    let named = diagnostics.filter(|diagnostic| diagnostic["code"] == "not-compared");
    let notes = named.flat_map(|diagnostic| diagnostic["notes"].as_array().unwrap());
    notes.map(text).collect()
}

#[test]
fn tags_that_are_a_resource_of_their_own_are_compared_to_the_letter() {
    let tags = json!({ "location": "Building A", "version": "1.0", "secret": "no" });
    let repo = pushed([
        route_table("rt"),
        json!({
            "type": "Microsoft.Resources/tags", "apiVersion": "2021-04-01", "name": "default",
            "scope": format!("{ROUTE_TABLES}/rt"), "dependsOn": ["rt"], "properties": { "tags": tags },
        }),
    ]);
    assert_eq!(assert_no_drift(&repo).codes(), NOTHING);
    repo.edit_resource(&table_id("rt"), |table| {
        table["tags"] = json!({ "location": "building a", "version": "1" });
    });
    assert_eq!(
        drifted(&repo),
        [
            "properties.tags.location",
            "properties.tags.version",
            "properties.tags.secret"
        ]
    );
}

#[test]
fn a_sites_configuration_is_compared_but_its_secrets_are_neither_read_nor_shown() {
    let office = json!({ "name": "office", "ipAddress": "192.0.2.0/24", "priority": 100 });
    let web = json!({
        "minTlsVersion": "1.2", "ipSecurityRestrictions": [office],
        "appSettings": [{ "name": "MODE", "value": "first-hush" }],
    });
    let repo = pushed([
        resource(SITES, "app", json!({})),
        config("web", web),
        config("appsettings", json!({ "TOKEN": "second-hush" })),
    ]);
    assert_no_drift(&repo);

    let site = id(SPARE_ID, SITES, "app");
    repo.edit_resource(&format!("{site}/config/web"), |web| {
        web["properties"]["minTlsVersion"] = "1.0".into();
        list(web, "appSettings")[0]["value"] = "third-hush".into();
        list(web, "ipSecurityRestrictions").insert(0, json!({ "ipAddress": "0.0.0.0/0" }));
    });
    let run = repo.azsync(&["drift"]).succeeds().writes_nothing();
    assert_eq!(
        paths(&run.report["files"]),
        [
            "properties.minTlsVersion",
            "properties.ipSecurityRestrictions[0]"
        ]
    );
    assert_eq!(
        left_out(&run),
        [
            format!("`{site}/config/appsettings`"),
            format!("`{site}/config/web`: `properties.appSettings[MODE].value`"),
        ]
    );
    let asks_for_settings = |request: &Request| request.path.contains("appsettings");
    assert!(!run.requests.iter().any(asks_for_settings));
    assert!(!run.to_string().contains("-hush"), "{run}");
}

#[test]
fn a_value_that_only_azure_knows_is_named() {
    let mut table = route_table("rt");
    table["tags"] = json!({ "by": "[deployer().objectId]" });
    let repo = Repo::pulled();
    repo.write_json(spare("main.json"), &template([table]))
        .deploy();
    let expected = format!("`{}`: `tags.by`", table_id("rt"));
    assert_eq!(left_out(&assert_no_drift(&repo)), [expected]);
}

#[test]
fn a_long_list_of_what_is_left_out_is_cut_unless_all_is_asked_for() {
    let repo = Repo::pulled();
    for number in 0..12 {
        let table = route_table("[reference('other', '2024-05-01').name]");
        repo.write_json(spare(&format!("t{number}.json")), &template([table]));
    }
    let named = |arguments: &[&str]| {
        let run = repo.azsync_text(arguments).succeeds();
        (run.stdout + &run.stderr).matches(ROUTE_TABLES).count()
    };
    assert_eq!((named(&["drift"]), named(&["drift", "-v"])), (5, 12));
    let run = repo.azsync(&["drift"]).succeeds();
    assert_eq!((run.codes().len(), left_out(&run).len()), (1, 12));
}
