//! The real Azure CLI as a second client of the sandbox, and as a yardstick for azsync's requests.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

const SUBSCRIPTION: &str = "bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb";

/// Runs shell commands with `az` signed in to the repository's sandbox, where loopback is the only network.
fn az(repo: &Repo, script: &[String]) -> Run {
    let mut command = repo.program(shared("tools/with-az"));
    command
        .arg(
            std::env::var_os("AZSYNC_TEST_AZ")
                .expect("AZSYNC_TEST_AZ names a virtual environment with azure-cli"),
        )
        .arg(fixture("../tests/e2e/support/az-session"))
        .arg(env!("CARGO_BIN_EXE_azsync"))
        .arg(repo.tenant_file())
        .arg(TENANT_ID)
        .arg(format!(
            "az account set -s {SUBSCRIPTION}\n{}",
            script.join("\n")
        ));
    repo.run(&mut command).succeeds()
}

fn is_default(value: &Value) -> bool {
    [json!(null), json!({}), json!([]), json!(false)].contains(value)
}

/// What each write asks for, by method and path, less what only spells out a default.
fn meanings(run: &Run) -> BTreeMap<String, BTreeMap<String, Value>> {
    let meaning = |request: &Request| {
        let mut values = leaves(&request.body);
        values.retain(|_, value| !is_default(value));
        (
            format!("{} {}", request.method, request.path.to_lowercase()),
            values,
        )
    };
    run.writes().into_iter().map(meaning).collect()
}

/// The tenant's groups and resources, less what differs from one write to the next.
fn state(repo: &Repo) -> BTreeMap<String, Value> {
    const FLEETING: [&str; 7] = [
        "etag",
        "systemData",
        "createdOn",
        "updatedOn",
        "correlationId",
        "deploymentId",
        "duration",
    ];
    let tenant = repo.tenant();
    let resources = tenant["resources"].as_array().unwrap().iter();
    let resources: Value = resources
        .map(|body| (text(&body["id"]).to_lowercase(), body.clone()))
        .collect();
    let mut values = leaves(&json!([tenant["managementGroups"], resources]));
    values.retain(|path, value| {
        !FLEETING.iter().any(|name| path.contains(name)) && !is_default(value)
    });
    values
}

/// Files for a deployment at each scope and for a stack, and some removals.
fn changed() -> Repo {
    let group = json!({
        "type": "Microsoft.Management/managementGroups", "apiVersion": "2023-04-01", "name": "labs",
        "properties": { "displayName": "Labs", "details": { "parent": { "id": CONTOSO_ID } } },
    });
    let options = json!({ "actionOnUnmanage": "deleteResources", "denySettingsMode": "denyDelete", "denySettingsExcludedAction": ["*/write"] });
    let repo = Repo::pulled_in_full();
    repo.write_json("root/t.json", &template([group]))
        .write_json(at(CONTOSO, "m.json"), &template([definition("d")]))
        .write_json(at(APPS, "s.json"), &template([resource_group("rg-new")]))
        .write(
            at(DATA, "g.json"),
            format!("// A comment.\n{:#}", named_table()),
        )
        .write_json(at(DATA, "g.parameters.json"), &naming("a"))
        .write_json(at(DATA, "k.json"), &table("stacked"))
        .write_json(at(DATA, "k.deploymentStacks.json"), &options)
        .remove(at(HUB, &pulled_name(LOCKS, "Keep-Hub")))
        .remove(at(APPS, &pulled_name(ASSIGNMENTS, "require-tag")))
        .remove(at(APPS, &pulled_name(DEFINITIONS, "audit-unused")))
        .remove(SPARE)
        .commit();
    repo
}

#[test]
#[ignore = "needs ../shared, azure-cli and root"]
fn the_same_files_mean_the_same_requests_and_leave_the_same_tenant() {
    let (theirs, ours) = (changed(), changed());
    let deploy =
        |folder: &str, stem: &str| format!("-n AzOps-{stem}-B9EE -f '{folder}/{stem}.json'");
    let in_group = format!(
        "-g rg-data {} -p '@{DATA}/g.parameters.json'",
        deploy(DATA, "g")
    );
    let by_az = az(
        &theirs,
        &[
            format!("az deployment group what-if --no-pretty-print {in_group} >../what-if.json"),
            format!(
                "az deployment tenant create -l northeurope {}",
                deploy("root", "t")
            ),
            format!(
                "az deployment mg create -m contoso -l northeurope {}",
                deploy(CONTOSO, "m")
            ),
            format!(
                "az deployment sub create -l northeurope {}",
                deploy(APPS, "s")
            ),
            format!("az deployment group create {in_group}"),
            format!(
                "az stack group create -g rg-data --yes --aou deleteResources --dm denyDelete --ea '*/write' {}",
                deploy(DATA, "k")
            ),
            "az lock delete -n Keep-Hub -g rg-hub --subscription 'Connectivity [prod]'".to_owned(),
            "az policy assignment delete -n require-tag".to_owned(),
            "az policy definition delete -n audit-unused".to_owned(),
            "az group delete --yes -n rg-spare".to_owned(),
        ],
    );
    let predicted = &theirs.read_json("../what-if.json")["changes"];
    let created = predicted
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["changeType"] == "Create");
    assert_eq!(
        ours.azsync(PREVIEW)
            .succeeds()
            .change(text(&created.unwrap()["resourceId"]))
            .0,
        "create"
    );

    let by_azsync = ours.azsync(PUSH).succeeds();
    assert_eq!(by_azsync.writes().len(), 9);
    assert_same(&meanings(&by_azsync), &meanings(&by_az));
    assert_same(&state(&ours), &state(&theirs));
}

#[test]
#[ignore = "needs ../shared, azure-cli and root"]
fn what_the_azure_cli_creates_is_pulled() {
    let repo = Repo::pulled_in_full();
    let rule = &definition("d")["properties"]["policyRule"];
    az(
        &repo,
        &[
            "az group create -n rg-new -l westeurope".to_owned(),
            format!("az policy definition create -n d --rules '{rule}'"),
            "az policy assignment create -n a -g rg-new --policy d".to_owned(),
            "az lock create -n keep -g rg-new -t CanNotDelete".to_owned(),
            "if az group delete --yes -n rg-new 2>../refusal; then exit 1; fi".to_owned(),
        ],
    );
    assert!(repo.read("../refusal").contains("ScopeLocked"));
    let in_group = |kind, name| format!("{APPS}/rg-new/{}", pulled_name(kind, name));
    let added = [
        at(APPS, &pulled_name(DEFINITIONS, "d")),
        in_group(LOCKS, "keep"),
        in_group(ASSIGNMENTS, "a"),
        in_group(GROUPS, "rg-new"),
    ];
    assert_eq!(
        repo.azsync(PULL).succeeds().files(),
        added.each_ref().map(|file| ("add", &**file))
    );
}

#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(
    ours: &BTreeMap<String, T>,
    theirs: &BTreeMap<String, T>,
) {
    for key in ours.keys().chain(theirs.keys()) {
        assert_eq!(ours.get(key), theirs.get(key), "{key}");
    }
}
