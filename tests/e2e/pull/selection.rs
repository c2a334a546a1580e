//! The settings that leave something out.

use super::*;

#[test]
fn each_setting_leaves_out_its_part_and_only_a_rebuild_removes_the_files() {
    type IsLeftOut = fn(&str) -> bool;
    fn is_resource(path: &str) -> bool {
        let kept = ["authorization", "management", "subscription", "resources"];
        !kept
            .iter()
            .any(|provider| path.contains(&format!("/microsoft.{provider}_")))
    }
    fn is_in_a_group(path: &str) -> bool {
        path.contains("/rg-")
    }
    let apps = APPS_ID.rsplit('/').next().unwrap();
    let cases: [(&str, Value, IsLeftOut); 11] = [
        ("SkipPolicy", json!(true), |path| {
            path.contains("authorization_policy")
        }),
        ("SkipRole", json!(true), |path| {
            path.contains("authorization_role")
        }),
        ("SkipLock", json!(true), |path| {
            path.contains("authorization_locks")
        }),
        ("SkipResource", json!(true), is_resource),
        ("SkipResourceGroup", json!(true), is_in_a_group),
        ("SkipResourceType", json!([ACCOUNTS]), |path| {
            path.contains("storage_")
        }),
        ("IncludeResourceType", json!([ACCOUNTS]), |path| {
            is_resource(path) && !path.contains("storage_")
        }),
        (
            "IncludeResourcesInResourceGroup",
            json!("RG-DATA"),
            |path| is_resource(path) && !path.starts_with(DATA),
        ),
        (
            "SubscriptionsToIncludeResourceGroups",
            json!([apps]),
            |path| is_in_a_group(path) && !path.starts_with(APPS),
        ),
        ("SkipSubscription", json!([apps]), |path| {
            path.starts_with(APPS) && !path.contains("subscription_")
        }),
        ("ExcludedSubState", json!(["Enabled", "Disabled"]), |path| {
            ["(aaaa", "(bbbb", "(cccc"]
                .iter()
                .any(|id| path.contains(id))
        }),
    ];
    let repo = Repo::pulled_in_full();
    let all = paths(&repo, "root/");
    for (key, value, is_left_out) in cases {
        repo.setting(&format!("Core.{key}"), value);
        repo.azsync(&["pull"]).succeeds().changes_no_file();
        let expected: Vec<_> = all
            .iter()
            .filter(|path| is_left_out(path))
            .map(|path| ("delete", &**path))
            .collect();
        assert_eq!(
            repo.azsync(&["pull", "--rebuild", "--dry-run"])
                .succeeds()
                .files(),
            expected,
            "{key}"
        );
        repo.git(&["checkout", "settings.json"]);
    }
}

#[test]
fn what_a_rebuild_removes_is_not_deleted_by_the_next_push() {
    let repo = Repo::pulled();
    repo.setting("Core.SkipPolicy", true).deploy();
    assert_eq!(
        repo.azsync(&["pull", "--rebuild"]).succeeds().codes(),
        ["not-committed"]
    );
    repo.azsync(PULL).succeeds();
    assert_eq!(paths(&repo, "_policy"), NOTHING);
    repo.azsync(PUSH).succeeds().writes_nothing();
}

#[test]
fn an_excluded_offer_is_left_out() {
    let repo = Repo::new();
    edit_scope(&repo, APPS_ID, "quotaId", "FreeTrial_2014-09-01");
    repo.azsync(PULL).succeeds();
    assert!(repo.exists(CONNECTIVITY) && !repo.exists(APPS));
}

#[test]
fn a_partial_discovery_starts_at_the_named_groups_and_can_be_pushed() {
    let repo = Repo::new();
    repo.setting("Core.PartialMgDiscoveryRoot", json!(["contoso-corp"]))
        .commit();
    repo.azsync(PULL).succeeds();
    assert_eq!(
        paths(&repo, "root/"),
        paths(&repo, "root/corp (contoso-corp)/")
    );
    let folder = SPARE.replace(CORP, "root/corp (contoso-corp)");
    repo.write_json(at(&folder, "a.json"), &table("a")).deploy();
    assert!(repo.resource(&table_id("a")).is_some());
}
