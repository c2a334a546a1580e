//! Types that cannot be deleted, cannot be sent twice, or may lose what a read leaves out.

use super::*;

const REQUESTS: &str = "Microsoft.Authorization/roleEligibilityScheduleRequests";

fn resource(kind: &str, name: &str, properties: Value) -> Value {
    json!({ "type": kind, "apiVersion": "2024-01-01", "name": name, "location": "northeurope", "properties": properties })
}

fn request(name: &str, request_type: &str, expiration: Value) -> Value {
    let properties = json!({ "principalId": USER, "roleDefinitionId": role(READER), "requestType": request_type, "scheduleInfo": { "expiration": expiration } });
    json!({ "type": REQUESTS, "apiVersion": "2020-10-01", "name": name, "properties": properties })
}

fn until(year: u32) -> Value {
    json!({ "type": "AfterDateTime", "endDateTime": format!("{year}-01-01T00:00:00Z") })
}

#[test]
fn a_pricing_is_left_with_a_warning_and_the_rest_of_its_template_goes() {
    let kind = "Microsoft.Security/pricings";
    let pricing = resource(kind, "Arm", json!({ "pricingTier": "Standard" }));
    let repo = deleting();
    repo.write_json(at(APPS, "a.json"), &template([pricing, definition("d")]))
        .deploy();
    let run = repo.remove(at(APPS, "a.json")).deploy();
    assert_eq!(run.deleted(), [id(APPS_ID, DEFINITIONS, "d")]);
    assert_mentions(&run.diagnostic("deletion-unsupported")["message"], "Arm");
    assert!(repo.resource(&id(APPS_ID, kind, "Arm")).is_some());
}

#[test]
fn a_setting_is_left_unless_its_parent_goes() {
    let accounts = "Microsoft.Storage/storageAccounts";
    let service = resource(&format!("{accounts}/blobServices"), "st/default", json!({}));
    for (parent_goes, codes) in [(false, &["deletion-unsupported"][..]), (true, &[])] {
        let repo = deleting();
        repo.write_json(
            spare("a.json"),
            &template([resource(accounts, "st", json!({}))]),
        )
        .write_json(spare("b.json"), &template([service.clone()]))
        .deploy();
        if parent_goes {
            repo.remove(spare("a.json"));
        }
        assert_eq!(repo.remove(spare("b.json")).deploy().codes(), codes);
    }
}

#[test]
fn an_eligibility_that_azure_has_is_not_asked_for_again() {
    let for_a_year = json!({ "type": "AfterDuration", "duration": "P365D" });
    for expiration in [until(2100), json!({ "type": "NoExpiration" }), for_a_year] {
        let repo = folders();
        let first = request("first", "AdminAssign", expiration);
        repo.write_json(spare("a.json"), &template([first]))
            .deploy();
        let again = repo.azsync(&["push", &spare("a.json")]).succeeds();
        assert_eq!(
            again.writes_nothing().skipped(),
            [("a.json", "eligibility-exists")]
        );
    }
}

#[test]
fn an_edit_to_a_pulled_eligibility_needs_a_new_name_and_an_update() {
    let repo = pulled_with([]);
    let first = request("first", "AdminAssign", until(2100));
    repo.write_json(at(APPS, "a.json"), &template([first]))
        .deploy();
    repo.remove(at(APPS, "a.json"))
        .setting("Core.SkipPim", false)
        .deploy();
    repo.azsync(PULL).succeeds();
    let mut files = repo.files().into_keys();
    let file = files.find(|file| file.contains("roleeligibility")).unwrap();
    repo.azsync(&["push", &file]).succeeds().writes_nothing();

    set(
        &repo,
        &file,
        "scheduleInfo",
        json!({ "expiration": until(2101) }),
    );
    repo.azsync(PLAN).fails_with("edit-refused");
    let run = refused(&repo, "edit-refused");
    assert_mentions(&run.diagnostic("edit-refused")["hint"], "AdminUpdate");
    repo.edit_json(&file, |file| file["resources"][0]["name"] = "second".into());
    refused(&repo, "edit-refused");
    set(&repo, &file, "requestType", "AdminUpdate");
    assert_eq!(repo.deploy().deployed().len(), 1);
    repo.azsync(&["push", &file]).succeeds().writes_nothing();
}

#[test]
fn a_spent_request_beside_other_resources_is_caught() {
    let repo = folders();
    let first = request("first", "AdminAssign", until(2100));
    repo.write_json(spare("a.json"), &template([first.clone()]))
        .deploy();
    repo.write_json(
        spare("a.json"),
        &template([first.clone(), route_table("rt")]),
    );
    refused(&repo, "edit-refused");
    repo.write_json(spare("a.json"), &table("rt"))
        .write_json(spare("b.json"), &template([first]));
    assert_eq!(repo.deploy().deployed(), ["a.json"]);
}

#[test]
fn only_a_request_that_lacks_what_an_existing_resource_may_hold_gets_a_warning() {
    let link = |key: Value| json!({ "connections": [{ "name": "c", "properties": { "vpnLinkConnections": [{ "name": "l", "properties": { "sharedKey": key } }] } }] });
    let peering =
        |key: Value| json!({ "peerings": [{ "name": "p", "properties": { "sharedKey": key } }] });
    let job = json!({ "inputs": [], "outputs": [], "transformation": {} });
    let cases = [
        ("Network/vpnGateways", link(Value::Null), link("k".into())),
        (
            "Network/expressRouteCircuits",
            peering(Value::Null),
            peering("k".into()),
        ),
        ("StreamAnalytics/streamingjobs", json!({}), job),
    ];
    for (kind, lacking, whole) in cases {
        let declare =
            |properties| template([resource(&format!("Microsoft.{kind}"), "x", properties)]);
        let warns = |run: Run| run.succeeds().codes().contains(&"may-lose-data");
        let (repo, file) = (folders(), spare("a.json"));
        assert!(!warns(repo.write_json(&file, &declare(lacking)).deploy()));
        assert!(warns(repo.azsync(&[
            "push",
            "--dry-run",
            "--offline",
            &file
        ])));
        assert!(warns(repo.azsync(&["push", &file])), "{kind}");
        assert!(!warns(repo.write_json(&file, &declare(whole)).deploy()));
    }
}

#[test]
fn a_live_connection_that_is_sent_back_without_its_key_gets_the_warning() {
    let gateway = |properties| resource("Microsoft.Network/vpnGateways", "x", properties);
    let connections = json!({ "connections": [{ "name": "branch", "properties": { "vpnLinkConnections": [{ "name": "l", "properties": {} }] } }] });
    let repo = folders();
    repo.put_resource(live(SPARE_ID, gateway(connections)))
        .write_json(spare("a.json"), &template([gateway(json!({}))]));
    let preview = repo.azsync(PREVIEW).succeeds();
    assert_mentions(&preview.diagnostic("may-lose-data")["message"], "branch");
}

#[test]
fn a_key_that_azure_no_longer_shows_gets_the_warning_in_a_template_and_in_a_pulled_file() {
    let gateway = |version: &str, properties| {
        let mut gateway = resource("Microsoft.Network/vpnGateways", "x", properties);
        gateway["apiVersion"] = version.into();
        gateway
    };
    let keyed = json!({ "connections": [{ "name": "branch", "properties": { "vpnLinkConnections": [{ "name": "l", "properties": { "sharedKey": "made-up" } }] } }] });
    for (version, warns) in [("2024-07-01", false), ("2024-10-01", true)] {
        let repo = folders();
        repo.put_resource(live(SPARE_ID, gateway(version, keyed.clone())))
            .write_json(spare("a.json"), &template([gateway(version, json!({}))]));
        let preview = repo.azsync(PREVIEW).succeeds();
        assert_eq!(preview.codes().contains(&"may-lose-data"), warns);
    }

    let repo = folders();
    repo.write_json(spare("a.json"), &template([gateway("2024-10-01", keyed)]))
        .deploy();
    repo.remove(spare("a.json")).deploy();
    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();
    let file = spare(&pulled_name("Microsoft.Network/vpnGateways", "x"));
    tag_in_file(&repo, &file, "edited");
    let preview = repo.azsync(PREVIEW).succeeds();
    assert_mentions(&preview.diagnostic("may-lose-data")["message"], "branch");
}
