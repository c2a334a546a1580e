//! The result of a push is what happened in Azure.

mod changes;
mod failures;
mod identities;
mod overwrites;
mod peerings;

use serde_json::{Value, json};

use crate::support::*;

const NETWORKS: &str = "Microsoft.Network/virtualNetworks";

fn network_id() -> String {
    id(SPARE_ID, NETWORKS, "vnet")
}

fn subnet(name: &str) -> Value {
    json!({ "name": name, "properties": { "addressPrefix": format!("10.0.{}.0/24", name.len()) } })
}

fn network(subnets: &[&str]) -> Value {
    json!({
        "type": NETWORKS, "apiVersion": "2024-05-01", "name": "vnet", "location": "northeurope",
        "properties": { "subnets": subnets.iter().map(|name| subnet(name)).collect::<Value>() },
    })
}

fn add_to_network_in_azure(repo: &Repo, list: &str, item: Value) {
    repo.edit_resource(&network_id(), |network| {
        network["properties"][list]
            .as_array_mut()
            .unwrap()
            .push(item)
    });
}

/// A repository that has deployed `rt.json`, a route table with the tag `note`.
fn with_table(note: &str) -> Repo {
    let repo = folders();
    repo.write_json(spare("rt.json"), &table("rt"));
    tag_in_file(&repo, &spare("rt.json"), note);
    repo.deploy();
    repo
}

/// The path and both values of each property that the report lists for a resource.
fn properties(run: &Run, resource: &str) -> Value {
    let changes = run
        .steps()
        .iter()
        .flat_map(|step| step["changes"].as_array().unwrap());
    let own = changes.filter(|change| text(&change["resource"]).eq_ignore_ascii_case(resource));
    own.flat_map(|change| change["properties"].as_array().unwrap())
        .map(|property| json!([property["path"], property["before"], property["after"]]))
        .collect()
}
