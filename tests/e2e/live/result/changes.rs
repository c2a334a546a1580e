//! The rows of a result are live values, before and after.

use super::*;

#[test]
fn the_old_value_is_azures_and_not_the_bases() {
    let repo = with_table("one");
    tag_in_azure(&repo, &table_id("rt"), "portal");
    tag_in_file(&repo, &spare("rt.json"), "two");
    assert_eq!(
        properties(&repo.deploy(), &table_id("rt")),
        json!([["tags.note", "portal", "two"]])
    );
}

#[test]
fn an_edit_that_azure_has_already_changes_nothing() {
    let repo = with_table("one");
    tag_in_azure(&repo, &table_id("rt"), "two");
    tag_in_file(&repo, &spare("rt.json"), "two");
    let push = repo.deploy();
    assert_eq!(push.change(&table_id("rt")), ("unchanged", ""));
    assert_eq!(push.codes(), NOTHING);
}

#[test]
fn a_new_file_for_a_resource_that_exists_is_a_modification() {
    let repo = folders();
    repo.put_resource(live(SPARE_ID, route_table("rt")));
    repo.write_json(spare("rt.json"), &table("rt"));
    tag_in_file(&repo, &spare("rt.json"), "new");
    assert_eq!(repo.azsync(PLAN).change(&table_id("rt")).0, "create");
    assert_eq!(repo.deploy().change(&table_id("rt")).0, "modify");
}

#[test]
fn a_redeployment_says_what_it_put_right() {
    let repo = with_table("one");
    let redeploy = ["push", &spare("rt.json")];
    let unchanged = repo.azsync_text(&redeploy).succeeds();
    let closing = "Push: 1 redeployed, no change.\n";
    assert!(unchanged.stdout.ends_with(closing), "{unchanged}");

    tag_in_azure(&repo, &table_id("rt"), "portal");
    let push = repo.azsync(&redeploy).succeeds();
    assert_eq!(
        properties(&push, &table_id("rt")),
        json!([["tags.note", "portal", "one"]])
    );

    repo.remove_resource(&table_id("rt"));
    let push = repo.azsync(&redeploy).succeeds();
    assert_eq!(push.change(&table_id("rt")), ("create", ""));
}

#[test]
fn a_child_that_is_kept_is_not_shown_as_removed() {
    let repo = folders();
    repo.write_json(spare("vnet.json"), &template([network(&["a", "moved"])]))
        .deploy();
    let mut alone = subnet("moved");
    alone["name"] = "vnet/moved".into();
    alone["type"] = format!("{NETWORKS}/subnets").into();
    alone["apiVersion"] = "2024-05-01".into();
    repo.write_json(spare("vnet.json"), &template([network(&["a"])]))
        .write_json(spare("subnet.json"), &template([alone]));

    let push = repo.deploy();
    assert_eq!(properties(&push, &network_id()), json!([]));
    assert_eq!(
        push.change(&format!("{}/subnets/moved", network_id())).0,
        "unchanged"
    );
    assert_eq!(push.codes(), NOTHING);
}

#[test]
fn a_failed_deployment_shows_what_it_did_write() {
    let repo = folders();
    let tables = |note: &str| {
        template(["good", "bad"].map(|name| {
            let mut table = route_table(name);
            table["tags"] = json!({ "note": note });
            table
        }))
    };
    repo.write_json(spare("rt.json"), &tables("one")).deploy();
    for name in ["good", "bad"] {
        tag_in_azure(&repo, &table_id(name), "portal");
    }
    repo.sandbox_option("failing", json!([table_id("bad")]));
    repo.write_json(spare("rt.json"), &tables("two")).commit();

    let push = repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(
        push.change(&table_id("good")),
        ("modify", "this happened before the step failed")
    );
    assert_eq!(
        properties(&push, &table_id("good")),
        json!([["tags.note", "portal", "two"]])
    );
    assert_eq!(push.change(&table_id("bad")), ("modify", ""));
    assert_eq!(push.codes(), ["deployment-failed", "changed-in-azure"]);
    assert_mentions(&push.diagnostic("changed-in-azure")["message"], "/good`");
}

#[test]
fn what_cannot_be_read_is_not_called_unchanged() {
    let repo = folders();
    let file = at(APPS, "group.json");
    repo.write_json(&file, &template([resource_group("rg-new")]))
        .deploy();
    let group = format!("{APPS_ID}/resourceGroups/rg-new");
    repo.sandbox_option("unreadable", json!([group]));
    let push = repo.azsync(&["push", &file]).succeeds();
    assert_eq!(
        push.change(&group),
        ("unknown", "sent, but not compared with Azure")
    );

    repo.setting("OnDrift", "stop").commit();
    repo.azsync(&["push", &file])
        .fails_with("read-failed")
        .writes_nothing();
}

#[test]
fn a_resource_that_only_azure_could_name_is_listed_by_its_id() {
    let repo = folders();
    let mut rule = definition("[concat('rule-', deployer().objectId)]");
    rule["properties"]["description"] = "named in Azure".into();
    let push = repo
        .write_json(at(APPS, "rule.json"), &template([rule]))
        .deploy();
    let changes = push.step("rule.json")["changes"].as_array().unwrap();
    assert_eq!(changes.len(), 1);
    assert!(
        repo.resource(text(&changes[0]["resource"])).is_some(),
        "{push}"
    );
}

#[test]
fn a_live_value_that_a_secure_parameter_replaces_is_masked() {
    let repo = with_table("one");
    tag_in_azure(&repo, &table_id("rt"), "rotated-in-the-portal");
    tag_in_file(&repo, &spare("rt.json"), "[parameters('note')]");
    repo.edit_json(
        spare("rt.json"),
        |file| {
            file["parameters"] =
                json!({ "note": { "type": "securestring", "defaultValue": "hush-hush" } })
        },
    );
    let push = repo.deploy();
    assert_eq!(
        properties(&push, &table_id("rt")),
        json!([["tags.note", "(secret)", "(secret)"]])
    );
}

#[test]
fn many_policy_objects_are_read_by_one_list() {
    let repo = folders();
    let rules = |count: usize| template((0..count).map(|n| definition(&format!("rule-{n}"))));
    repo.write_json(at(APPS, "rules.json"), &rules(10)).deploy();
    let rule = |n: usize| id(APPS_ID, DEFINITIONS, &format!("rule-{n}"));
    repo.edit_resource(&rule(3), |rule| {
        rule["properties"]["mode"] = "Indexed".into()
    });

    let push = repo.write_json(at(APPS, "rules.json"), &rules(11)).deploy();
    let before_writing = push
        .requests
        .iter()
        .take_while(|request| request.method != "PUT");
    let reads = before_writing.filter(|request| request.path.contains(DEFINITIONS));
    assert_eq!(reads.count(), 1);
    let kinds = [2, 3, 10].map(|n| push.change(&rule(n)).0);
    assert_eq!(kinds, ["unchanged", "modify", "create"]);
}

#[test]
fn a_deletion_that_azure_does_not_offer_is_not_reported_as_done() {
    let repo = folders();
    let kind = "Microsoft.Web/sourcecontrols";
    let control =
        json!({ "type": kind, "apiVersion": "2024-04-01", "name": "GitHub", "properties": {} });
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .write_json(spare("control.json"), &template([control]))
        .deploy();
    repo.remove(spare("control.json")).commit();

    let push = repo.azsync_text(PUSH).succeeds();
    assert!(push.stdout.ends_with("Push: 1 left in Azure.\n"), "{push}");
    assert!(push.stderr.contains("cannot delete its kind"), "{push}");
    assert!(repo.resource(&id(SPARE_ID, kind, "GitHub")).is_some());
    assert_eq!(repo.azsync(PUSH).succeeds().deleted(), NOTHING);
}
