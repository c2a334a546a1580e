//! Management groups that Azure does not list, or that Resource Graph does not take as a scope.

use super::*;

#[test]
fn an_empty_list_of_groups_does_not_flatten_the_tree() {
    let repo = Repo::new();
    repo.sandbox_option("emptyGroupList", true);
    repo.azsync(PULL).succeeds();
    assert_eq!(repo.files(), Repo::pulled().files());
    repo.azsync(DRIFT).succeeds();
}

#[test]
fn without_the_list_and_the_root_the_trees_top_groups_are_read() {
    let repo = Repo::new();
    repo.sandbox_option("denied", json!([root_id()]))
        .sandbox_option("granted", json!([PLATFORM_ID, CORP_ID]));
    repo.azsync(PULL).succeeds();
    repo.sandbox_option("emptyGroupList", true);
    let run = repo.azsync(PULL).succeeds().changes_no_file();
    assert_eq!(run.codes(), NOTHING);
}

#[test]
fn a_tenant_without_subscriptions_is_known_by_its_root_group() {
    let repo = Repo::new();
    repo.edit_tenant(|tenant| {
        tenant["subscriptions"] = json!([]);
        tenant["resources"] = json!([]);
    });
    repo.azsync(PULL).succeeds();
    repo.sandbox_option("emptyGroupList", true);
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn groups_that_resource_graph_refuses_for_want_of_a_subscription_are_listed_directly() {
    let repo = Repo::new();
    let ids: Vec<_> = (repo.tenant()["subscriptions"].as_array().unwrap().iter())
        .map(|one| text(&one["subscriptionId"]).to_owned())
        .collect();
    let denied = ids.iter().map(|id| format!("/subscriptions/{id}"));
    repo.sandbox_option("denied", denied.collect::<Value>());
    let run = repo.azsync(PULL).succeeds();
    assert!(
        run.requests
            .iter()
            .any(|request| request.status == Some(400))
    );

    // The groups' own files list their subscriptions, so only the others can be the same.
    let [found, expected] = [repo, Repo::pulled()].map(|repo| {
        let mut files = repo.files();
        files.retain(|path, _| {
            path.contains("microsoft.authorization") && !ids.iter().any(|id| path.contains(id))
        });
        files
    });
    assert!(expected.contains_key(&at(CONTOSO, &pulled_name(DEFINITIONS, "require-tag"))));
    assert_eq!(found, expected);
}
