//! What goes into a file, and when a file is rewritten.

use super::*;

#[test]
fn a_dry_run_reports_what_the_pull_then_does_and_a_second_pull_does_nothing() {
    let repo = Repo::new();
    let planned = repo
        .azsync(&["pull", "--dry-run", "--detailed-exitcode"])
        .exits(2);
    assert_eq!(repo.files().len(), 0);
    assert_eq!(
        repo.azsync(&["pull"]).succeeds().writes_nothing().files(),
        planned.files()
    );
    repo.azsync(&["pull", "--detailed-exitcode"])
        .succeeds()
        .changes_no_file();
}

#[test]
fn additions_changes_and_deletions_in_azure_reach_the_tree_and_are_not_pushed_back() {
    let repo = Repo::pulled_in_full();
    repo.deploy();
    tag_in_azure(&repo, &account_id(), "new");
    repo.put_resource(live(DATA_ID, route_table("a")))
        .remove_resource(SPARE_ID);
    let run = repo.azsync(PULL).succeeds();
    let added = at(DATA, &pulled_name(ROUTE_TABLES, "a"));
    assert_eq!(
        run.files(),
        [
            ("add", &*added),
            ("modify", &account_file()),
            ("delete", &spare_marker())
        ]
    );
    assert!(!repo.exists(SPARE));
    assert!(
        repo.git(&["log", "-1", "--format=%B"])
            .ends_with("Azsync-Pull: true")
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(repo.azsync(PUSH).succeeds().steps().len(), 0);
}

#[test]
fn a_file_whose_meaning_is_unchanged_keeps_its_bytes() {
    let repo = Repo::pulled_in_full();
    let compact = repo.read_json(account_file()).to_string();
    repo.write(account_file(), format!("\u{feff}// Ours.\r\n{compact}"))
        .deploy();
    repo.edit_tenant(|tenant| {
        tenant["apiVersions"][ACCOUNTS]
            .as_array_mut()
            .unwrap()
            .push("2026-01-01".into())
    })
    .edit_resource(&account_id(), |account| account["etag"] = "other".into());
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn a_checkout_with_autocrlf_has_no_false_change() {
    let repo = Repo::pulled();
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.remove("root").git(&["checkout", "--", "."]);
    assert!(repo.read(spare_marker()).contains("\r\n"));
    tag_in_azure(&repo, SPARE_ID, "new");
    let run = repo.azsync(PULL).succeeds();
    assert_eq!(
        (run.files(), run.codes()),
        (vec![("modify", &*spare_marker())], vec![])
    );
}

#[test]
fn a_date_in_a_policy_keeps_its_spelling() {
    let repo = Repo::new();
    let details =
        json!({ "apiVersion": "2019-01-01", "since": "2025-06-01T00:00:00Z", "notEquals": "" });
    let mut policy = live(APPS_ID, definition("d"));
    policy["properties"]["policyType"] = "Custom".into();
    policy["properties"]["policyRule"]["then"]["details"] = details.clone();
    repo.put_resource(policy).azsync(PULL).succeeds();
    let file = repo.read_json(at(APPS, &pulled_name(DEFINITIONS, "d")));
    assert_eq!(
        file["parameters"]["input"]["value"]["properties"]["policyRule"]["then"]["details"],
        details
    );
}

#[test]
fn a_type_that_its_provider_does_not_list_is_named_and_gets_no_made_up_version() {
    let repo = Repo::new();
    let run = repo
        .use_tenant(&fixture("edge-tenant.json"))
        .pull_everything()
        .azsync(&["pull"])
        .succeeds();
    assert_mentions(
        &run.diagnostic("not-exported")["message"],
        "type-not-in-provider-list",
    );
    assert_eq!(paths(&repo, "unlisted"), NOTHING);
}

#[test]
fn a_resource_without_a_resource_group_is_named_and_the_pull_goes_on() {
    let repo = Repo::pulled_in_full();
    repo.put_resource(live(APPS_ID, route_table("stray")))
        .setting("Core.SkipChildResource", false);
    tag_in_azure(&repo, SPARE_ID, "new");
    let run = repo.azsync(&["pull"]).succeeds();
    assert_mentions(&run.diagnostic("not-exported")["message"], "stray");
    assert_eq!(run.files(), [("modify", &*spare_marker())]);
}

#[test]
fn locks_grants_and_exemptions_on_one_resource_say_which() {
    let repo = Repo::pulled_in_full();
    let scoped: Vec<_> = paths(&repo, "authorization_")
        .iter()
        .map(|path| repo.read_json(path)["resources"][0].clone())
        .filter(|resource| resource["scope"].is_string())
        .map(|resource| {
            format!(
                "{} on {}",
                text(&resource["type"]),
                text(&resource["scope"]).rsplit('/').next().unwrap()
            )
        })
        .collect();
    let expected = [
        "locks on kv-contoso-app",
        "roleAssignments on kv-contoso-app",
        "policyExemptions on stcontosodata",
    ];
    assert_eq!(
        scoped,
        expected.map(|end| format!("Microsoft.Authorization/{end}"))
    );
}

#[test]
fn a_secret_is_named_and_written_only_with_consent() {
    let repo = Repo::pulled_in_full();
    tag_in_azure(
        &repo,
        &account_id(),
        "AccountName=x;AccountKey=bm90LWEta2V5Cg==",
    );
    let run = repo.azsync(&["pull", "-vvv"]).succeeds().changes_no_file();
    assert_mentions(&run.diagnostic("secret-withheld")["message"], "tags.note");
    assert!(!run.to_string().contains("bm90"));

    let run = repo
        .setting("ExportSecrets", json!([account_id()]))
        .azsync(&["pull"])
        .succeeds();
    assert!(repo.read(account_file()).contains("bm90") && !run.to_string().contains("bm90"));
}

#[test]
fn children_are_exported_on_request_and_an_inline_one_has_one_owner() {
    let long = "x".repeat(240);
    let repo = Repo::new();
    for (kind, name) in [
        ("blobServices", "default"),
        (
            "blobServices/containers",
            &format!("default/containers/{long}"),
        ),
    ] {
        let id = format!("{}/blobServices/{name}", account_id());
        let leaf = name.rsplit('/').next();
        repo.put_resource(json!({ "id": id, "name": leaf, "type": format!("{ACCOUNTS}/{kind}"), "properties": { "a": 1 } }));
    }
    repo.pull_everything()
        .setting("Core.SkipChildResource", false)
        .commit();
    repo.azsync(PULL).succeeds();
    let children = paths(&repo, "_blobservices");
    let lengths: Vec<_> = children
        .iter()
        .map(|path| path.len() - DATA.len() - 1)
        .collect();
    assert_eq!(
        children[0],
        at(
            DATA,
            "microsoft.storage_storageaccounts_blobservices-stcontosodata_default.json"
        )
    );
    assert_eq!(lengths[1..], [174 + "-".len() + 64 + ".json".len()]);
    assert_eq!(
        (paths(&repo, "_subnets"), paths(&repo, "_securityrules")),
        (vec![], vec![])
    );

    repo.azsync(&["push", &children[0], &children[1]])
        .succeeds();
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn an_eligible_role_is_built_from_its_schedule_and_goes_with_it() {
    let role = id(
        APPS_ID,
        "Microsoft.Authorization/roleDefinitions",
        "acdd72a7-3385-48ef-bd42-f606fba81ae7",
    );
    let schedule = live(
        APPS_ID,
        json!({ "type": "Microsoft.Authorization/roleEligibilitySchedules", "name": TENANT_ID, "properties": {
        "scope": APPS_ID, "principalId": TENANT_ID, "roleDefinitionId": role, "memberType": "Direct", "startDateTime": "2020-09-09T21:33:14Z",
    } }),
    );
    let repo = Repo::new();
    repo.put_resource(schedule.clone())
        .setting("Core.SkipPim", false)
        .commit();
    repo.azsync(PULL).succeeds();
    let file = at(
        APPS,
        &pulled_name(
            "Microsoft.Authorization/roleEligibilityScheduleRequests",
            TENANT_ID,
        ),
    );
    assert_eq!(
        repo.read_json(&file)["resources"][0]["properties"]["roleDefinitionId"],
        role
    );
    repo.remove_resource(text(&schedule["id"]));
    assert_eq!(repo.azsync(PULL).succeeds().files(), [("delete", &*file)]);
}
