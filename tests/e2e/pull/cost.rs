//! How many requests a pull takes.

use super::*;

#[path = "../../../benches/targets/tenant.rs"]
mod generated;

/// The sample tenant with that many more resource groups, each with three route tables.
fn grown(groups: usize) -> Repo {
    let repo = Repo::new();
    repo.edit_tenant(|tenant| {
        let resources = tenant["resources"].as_array_mut().unwrap();
        for name in (0..groups).map(|n| format!("rg{n}")) {
            let scope = format!("{APPS_ID}/resourceGroups/{name}");
            resources.push(
                json!({ "id": scope, "name": name, "type": GROUPS, "location": "northeurope" }),
            );
            resources.extend(["a", "b", "c"].map(|name| live(&scope, route_table(name))));
        }
    });
    repo.pull_everything().commit();
    repo
}

#[test]
fn requests_grow_with_the_pages_and_the_changes_and_not_with_the_objects() {
    let (small, large) = (grown(0), grown(400));
    let cost = |repo: &Repo| repo.azsync(PULL).succeeds().requests.len();
    assert_eq!(
        cost(&large),
        cost(&small) + 1,
        "1,200 more resources are one more page"
    );
    let unchanged = cost(&large);
    assert!(unchanged <= 35, "{unchanged}");
    tag_in_azure(&large, &account_id(), "new");
    large.remove_resource(SPARE_ID);
    assert_eq!(cost(&large), unchanged + 2);
}

#[test]
fn two_thousand_objects_take_one_listing_of_a_kind_for_each_scope_and_few_other_requests() {
    let repo = Repo::new();
    generated::write(&repo.tenant_file(), 2_000, &json!({ "logRequests": true }));
    repo.write_json("settings.json", &generated::settings())
        .commit();
    for files in [2_001, 0] {
        let run = repo.azsync(PULL).succeeds();
        assert_eq!(run.files().len(), files);
        let listings = |kind| {
            let requests = run.requests.iter();
            requests
                .filter(|request| request.path.ends_with(kind))
                .count()
        };
        // There are 21 groups and 20 subscriptions, and only the subscriptions have exemptions.
        let counts = ["/roleAssignments", "/policyExemptions", "/locks"].map(listings);
        assert_eq!(counts, [41, 20, 20]);
        let others = run.requests.len() - counts.iter().sum::<usize>();
        assert!(others <= 20, "{others}");
    }
}

#[test]
fn a_pull_that_finds_nothing_writes_no_file() {
    let repo = Repo::pulled_in_full();
    let times = || -> Vec<_> {
        let entries = walkdir::WalkDir::new(repo.path("root")).into_iter();
        entries
            .map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap())
            .collect()
    };
    let (before, head) = (times(), repo.git(&["rev-parse", "HEAD"]));
    repo.azsync(PULL).succeeds();
    assert_eq!((times(), repo.git(&["rev-parse", "HEAD"])), (before, head));
}

#[test]
fn small_pages_give_the_same_tree() {
    let repo = Repo::new();
    repo.sandbox_option("pageSize", 1)
        .sandbox_option("graphPageSize", 2)
        .pull_everything();
    repo.azsync(&["pull"]).succeeds();
    assert_eq!(repo.files(), Repo::pulled_in_full().files());
}
