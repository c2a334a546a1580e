//! Drift is neither noisy nor silent.

mod coverage;
mod lists;
mod noise;

use serde_json::{Value, json};

use crate::support::*;

const VAULTS: &str = "Microsoft.KeyVault/vaults";

fn resource(resource_type: &str, name: &str, properties: Value) -> Value {
    json!({
        "type": resource_type, "apiVersion": "2023-01-01", "name": name, "location": "northeurope",
        "properties": properties,
    })
}

/// A pulled repository with a template in the spare group, whose push had nothing to warn of.
#[track_caller]
fn pushed(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::pulled();
    let run = repo
        .write_json(spare("main.json"), &template(resources))
        .deploy();
    assert_eq!(run.codes(), NOTHING, "{run}");
    repo
}

/// The paths of the properties that differ in some files or changes.
fn paths(holders: &Value) -> Vec<String> {
    let holders = holders.as_array().unwrap().iter();
    let properties = holders.flat_map(|holder| holder["properties"].as_array().unwrap());
    Vec::from_iter(properties.map(|property| text(&property["path"]).to_owned()))
}

#[track_caller]
fn drifted(repo: &Repo) -> Vec<String> {
    paths(&repo.azsync(&["drift"]).succeeds().report["files"])
}

#[track_caller]
fn assert_no_drift(repo: &Repo) -> Run {
    repo.azsync(&["drift", "--detailed-exitcode"]).succeeds()
}

/// One of the lists among a body's properties.
fn list<'b>(body: &'b mut Value, name: &str) -> &'b mut Vec<Value> {
    body["properties"][name].as_array_mut().unwrap()
}
