//! Writing a virtual network does not cost it its peerings.

use super::*;

fn peering_id() -> String {
    format!("{}/virtualNetworkPeerings/to-hub", network_id())
}

fn peerings(repo: &Repo) -> Vec<Value> {
    let network = repo.resource(&network_id()).unwrap();
    let all = network["properties"]["virtualNetworkPeerings"]
        .as_array()
        .unwrap()
        .iter();
    all.map(|one| {
        json!([
            one["name"],
            one["properties"]["remoteVirtualNetwork"],
            one["properties"]["useRemoteGateways"]
        ])
    })
    .collect()
}

/// A network that was peered in the portal, and a committed edit to its file.
fn edited_at(api_version: &str) -> Repo {
    let repo = folders();
    let mut network = network(&["a"]);
    network["apiVersion"] = api_version.into();
    repo.write_json(spare("vnet.json"), &template([network]))
        .deploy();
    let properties = json!({ "remoteVirtualNetwork": { "id": id(HUB_ID, NETWORKS, "vnet-hub") }, "useRemoteGateways": true });
    let peering = json!({ "id": peering_id(), "name": "to-hub", "properties": properties });
    add_to_network_in_azure(&repo, "virtualNetworkPeerings", peering);
    tag_in_file(&repo, &spare("vnet.json"), "edited");
    repo.commit();
    repo
}

#[test]
fn a_peering_that_went_is_put_back() {
    let repo = edited_at("2018-04-01");
    let before = peerings(&repo);
    let push = repo.azsync(PUSH).succeeds();
    assert_eq!(push.codes(), ["peering-restored"]);
    assert_mentions(
        &push.diagnostic("peering-restored")["message"],
        &peering_id(),
    );
    assert_eq!(peerings(&repo), before);
}

#[test]
fn a_peering_that_stayed_is_not_written() {
    let repo = edited_at("2024-05-01");
    let push = repo.azsync(PUSH).succeeds();
    assert_eq!((push.codes(), push.writes().len()), (vec![], 1));
    assert_eq!(peerings(&repo).len(), 1);
}

#[test]
fn a_peering_that_cannot_be_put_back_fails_the_push_with_its_settings() {
    let repo = edited_at("2018-04-01");
    repo.sandbox_option("failing", json!([peering_id()]));
    let push = repo.azsync(PUSH).fails_with("peering-lost");
    let notes = push.diagnostic("peering-lost")["notes"].to_string();
    assert!(notes.contains("useRemoteGateways"), "{push}");
}

#[test]
fn a_peering_that_a_written_list_removes_stays_removed() {
    let repo = edited_at("2018-04-01");
    repo.edit_json(spare("vnet.json"), |file| {
        file["resources"][0]["properties"]["virtualNetworkPeerings"] = json!([])
    });
    assert_eq!(repo.deploy().change(&peering_id()).0, "delete");
    assert!(peerings(&repo).is_empty());
}
