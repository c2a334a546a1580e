//! What happens in Azure between the plan and the push.

use serde_json::{Value, json};

use super::*;

#[test]
fn a_change_to_what_the_plan_touches_stops_it_and_noise_does_not() {
    let repo = with_an_edit();
    let rt = table_id("rt");
    let original = repo.resource(&rt).unwrap();
    approve(&repo, PREVIEW);

    tag_in_azure(&repo, &rt, "portal");
    assert_names(&refused(&repo, EXPECT), &[&rt, "tags", "portal"]);
    repo.remove_resource(&rt);
    assert_names(&refused(&repo, EXPECT), &[&rt, "deleted in Azure"]);
    repo.put_resource(original)
        .sandbox_option("denied", json!([rt]));
    repo.azsync(EXPECT).exits(1).writes_nothing();

    repo.sandbox_option("denied", json!([]))
        .put_resource(live(SPARE_ID, route_table("unrelated")))
        .edit_resource(&rt, |body| {
            body["etag"] = "W/\"later\"".into();
            body["systemData"] = json!({ "lastModifiedAt": "2031-01-01T00:00:00Z" });
            body["properties"]["provisioningState"] = "Updating".into();
        });
    repo.azsync(EXPECT).succeeds();
}

#[test]
fn a_resource_that_somebody_has_made_meanwhile_is_overwritten_only_by_an_offline_plan() {
    let repo = folders();
    repo.write_json(spare("rt.json"), &table("rt")).commit();
    let offline = repo.azsync(PLAN).stdout;
    approve(&repo, PREVIEW);
    repo.put_resource(live(SPARE_ID, route_table("rt")));
    assert_names(&refused(&repo, EXPECT), &["created in Azure"]);
    repo.write("../plan.json", offline);
    repo.azsync(EXPECT).succeeds();
}

#[test]
fn a_resource_group_is_not_deleted_with_more_than_the_plan_listed() {
    let repo = Repo::pulled();
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .setting("Core.DeletionSupportedResourceType", json!([GROUPS]))
        .deploy();
    repo.remove(SPARE).commit();
    let offline = repo.azsync(PLAN).stdout;
    assert_eq!(approve(&repo, PREVIEW).deleted(), [SPARE_ID]);
    repo.put_resource(live(SPARE_ID, route_table("newcomer")));
    assert_names(
        &refused(&repo, EXPECT),
        &["would also delete", &table_id("newcomer")],
    );

    // An offline plan says that the group takes contents that it cannot list.
    repo.write("../plan.json", offline);
    repo.azsync(EXPECT).succeeds();
    assert!(repo.resource(&table_id("newcomer")).is_none());
}

fn route(name: &str) -> Value {
    json!({ "name": name, "properties": { "addressPrefix": "10.0.0.0/8", "nextHopType": "None" } })
}

#[test]
fn an_offline_plan_deletes_no_child_that_it_did_not_show() {
    let repo = folders();
    let with_routes = |routes: Value| {
        let mut file = table("rt");
        file["resources"][0]["properties"]["routes"] = routes;
        repo.write_json(spare("rt.json"), &file)
    };
    with_routes(json!([route("kept"), route("dropped")])).deploy();
    with_routes(json!([route("kept")])).commit();
    approve(&repo, PLAN);
    let original = repo.resource(&table_id("rt")).unwrap();
    repo.edit_resource(&table_id("rt"), |body| {
        let routes = body["properties"]["routes"].as_array_mut().unwrap();
        routes.push(route("portal"));
    });
    let differences = refused(&repo, EXPECT);
    assert_names(&differences, &["would also delete", "routes/portal"]);
    assert_eq!(differences.lines().count(), 1);

    repo.put_resource(original);
    repo.azsync(EXPECT).succeeds();
    let routes = &repo.resource(&table_id("rt")).unwrap()["properties"]["routes"];
    assert_eq!(routes.as_array().unwrap().len(), 1);
}

#[test]
fn a_stack_deletes_only_what_the_plan_showed() {
    for dry_run in [PLAN, PREVIEW] {
        let repo = folders();
        let stacked = |names: &[&str]| {
            let file = template(names.iter().map(|name| route_table(name)));
            repo.write_json(spare("all.json"), &file)
        };
        let options = json!({ "actionOnUnmanage": "deleteResources" });
        repo.write_json(spare("all.deploymentStacks.json"), &options);
        stacked(&["one", "two"]).deploy();
        stacked(&["one"]).commit();
        approve(&repo, dry_run);
        repo.azsync(&[EXPECT, &["--dry-run"]].concat()).succeeds();

        // Another clone puts a third resource into the stack.
        let refs = repo.git(&[
            "for-each-ref",
            "--format=%(refname) %(objectname)",
            "refs/azsync",
        ]);
        stacked(&["one", "two", "three"]).deploy();
        repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
        for (name, commit) in refs.lines().filter_map(|line| line.split_once(' ')) {
            repo.git(&["update-ref", name, commit]);
        }
        assert_names(
            &refused(&repo, EXPECT),
            &["would also delete", &table_id("three")],
        );
    }
}

#[test]
fn a_plan_is_not_applied_to_another_tenant() {
    const OTHER: &str = "99999999-9999-4999-8999-999999999999";
    let repo = Repo::new();
    let folder = "root/contoso (contoso)";
    repo.write_json(marker(folder), &generated([])).commit();
    repo.write_json(at(folder, "new.json"), &template([definition("new")]))
        .commit();
    approve(&repo, PREVIEW);
    let tenant = repo.tenant().to_string().replace(TENANT_ID, OTHER);
    repo.write(repo.tenant_file(), tenant);
    assert_names(&refused(&repo, EXPECT), &[TENANT_ID, OTHER]);
}

#[test]
fn a_move_is_refused_once_either_of_its_ends_is_elsewhere() {
    let repo = Repo::pulled();
    repo.edit_json(marker(APPS), |file| {
        file["resources"][0]["name"] = APPS_ID.replace("/subscriptions", "contoso-platform").into()
    });
    repo.commit();
    approve(&repo, PREVIEW);
    for (scope, key, planned) in [
        (APPS_ID, "managementGroup", "contoso-corp"),
        (CORP_ID, "parent", "contoso-lz"),
        (PLATFORM_ID, "parent", "contoso"),
    ] {
        edit_scope(&repo, scope, key, "contoso-sandbox");
        let moved = format!("{}` has been moved", scope.to_lowercase());
        assert_names(
            &refused(&repo, EXPECT),
            &[&moved, planned, "contoso-sandbox"],
        );
        edit_scope(&repo, scope, key, planned);
    }

    // The push may see fewer of the groups above than the dry run did.
    let root = CONTOSO_ID.replace("contoso", TENANT_ID);
    repo.sandbox_option("denied", json!([root]))
        .sandbox_option("granted", json!([CONTOSO_ID]));
    assert_eq!(
        repo.azsync(EXPECT).succeeds().report["moves"][0]["scope"],
        APPS_ID
    );
}

#[test]
fn the_move_of_a_group_is_refused_once_somebody_else_has_moved_it() {
    let repo = Repo::pulled();
    repo.edit_json(marker(CORP), |file| {
        file["resources"][0]["properties"]["details"] = json!({ "parent": { "id": PLATFORM_ID } })
    });
    repo.commit();
    approve(&repo, PREVIEW);
    edit_scope(&repo, CORP_ID, "parent", "contoso-sandbox");
    assert_names(
        &refused(&repo, EXPECT),
        &["has been moved", "contoso-sandbox"],
    );
    let from = &repo.azsync(PREVIEW).report["moves"][0]["from"][0];
    assert_mentions(from, "contoso-sandbox");
}
