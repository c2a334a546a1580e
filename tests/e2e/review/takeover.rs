//! A written file that takes over a pulled resource shows only what it changes.

use serde_json::{Value, json};

use crate::support::*;

const DEFINITION: &str =
    "/providers/Microsoft.Authorization/policyDefinitions/e56962a6-4747-49cd-b67b-bf8b01975c4c";
const NETWORKS: &str = "Microsoft.Network/virtualNetworks";

/// Azure has these resources in the spare group, and they were pulled.
fn pulled_with(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::new();
    for resource in resources {
        repo.put_resource(live(SPARE_ID, resource));
    }
    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();
    repo
}

/// The kind of the first change that a new file with this resource plans, and the paths that differ.
fn planned(repo: &Repo, resource: &Value) -> (String, Vec<String>) {
    repo.write_json(spare("main.json"), &template([resource.clone()]));
    let run = repo.azsync(PLAN).succeeds();
    let change = &run.step("main.json")["changes"][0];
    let properties = change["properties"].as_array().unwrap().iter();
    let paths = properties.map(|property| text(&property["path"]).to_owned());
    (text(&change["change"]).to_owned(), paths.collect())
}

#[test]
fn spelling_and_defaults_are_no_difference_and_a_lost_setting_is_one() {
    let mut in_azure = assignment("guard", DEFINITION);
    in_azure["properties"] = json!({
        "policyDefinitionId": DEFINITION, "enforcementMode": "Default", "notScopes": [],
        "scope": SPARE_ID, "parameters": { "listOfAllowedLocations": { "value": [] } }, "description": "why",
    });
    let repo = pulled_with([in_azure]);
    let mut written = assignment("guard", &DEFINITION.to_lowercase());
    written["identity"] = json!({ "type": "None" });
    written["properties"]["nonComplianceMessages"] = json!([]);
    let lost = ["properties.description", "properties.parameters"];
    assert_eq!(
        planned(&repo, &written),
        ("modify".into(), lost.map(String::from).into())
    );

    written["properties"]["description"] = "why".into();
    written["properties"]["parameters"] = json!({ "listOfAllowedLocations": { "value": [] } });
    assert_eq!(planned(&repo, &written), ("unchanged".into(), vec![]));
    repo.remove(spare(&pulled_name(ASSIGNMENTS, "guard")));
    assert_eq!(planned(&repo, &written), ("unchanged".into(), vec![]));

    written["properties"]["description"] = "[deployer().objectId]".into();
    assert_eq!(planned(&repo, &written).0, "unknown");
}

#[test]
fn a_network_and_its_subnet_are_taken_over_one_by_one() {
    let subnet = json!({ "addressPrefix": "10.0.0.0/24" });
    let mut network = json!({
        "type": NETWORKS, "apiVersion": "2024-05-01", "name": "net", "location": "northeurope",
        "properties": {
            "addressSpace": { "addressPrefixes": ["10.0.0.0/16"] },
            "subnets": [{ "name": "web", "properties": subnet }],
        },
    });
    let repo = pulled_with([network.clone()]);
    network["location"] = "North Europe".into();
    network["properties"]
        .as_object_mut()
        .unwrap()
        .remove("subnets");
    assert_eq!(planned(&repo, &network), ("unchanged".into(), vec![]));

    let mut child = json!({
        "type": format!("{NETWORKS}/subnets"), "apiVersion": "2024-05-01", "name": "net/web", "properties": subnet,
    });
    assert_eq!(planned(&repo, &child), ("unchanged".into(), vec![]));
    child["properties"]["addressPrefix"] = "10.0.1.0/24".into();
    assert_eq!(planned(&repo, &child).1, ["properties.addressPrefix"]);
}
