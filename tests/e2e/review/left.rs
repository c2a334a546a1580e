//! What leaves the repository and stays in Azure.

use super::markdown;
use crate::support::*;

/// Each resource that is left, with the reason.
fn left(run: &Run) -> Vec<(String, &str)> {
    let all = run.report["left"].as_array().unwrap().iter();
    all.map(|left| (text(&left["resource"]).to_owned(), text(&left["reason"])))
        .collect()
}

fn with_two_tables() -> Repo {
    let repo = Repo::pulled();
    let tables = template(["a", "b"].map(route_table));
    repo.write_json(spare("rt.json"), &tables).deploy();
    repo
}

#[test]
fn the_resources_of_a_removed_file_are_listed_and_counted_if_they_are_not_deleted() {
    let repo = with_two_tables();
    repo.remove(spare("rt.json")).commit();

    let heading = markdown(&repo, PREVIEW);
    assert!(
        heading.starts_with("### Plan: 2 left in Azure\n"),
        "{heading}"
    );
    let shown = repo.azsync_text(PLAN).succeeds().stdout;
    assert!(shown.ends_with("Plan: 2 left in Azure.\n"), "{shown}");
    for command in [PLAN, PREVIEW, PUSH] {
        let run = repo.azsync(command).succeeds();
        let staying = ["a", "b"].map(|name| (table_id(name), "deletion-off"));
        assert_eq!(left(&run), staying);
    }
    assert!(repo.resource(&table_id("a")).is_some());
    assert_eq!(left(&repo.azsync(PUSH).succeeds()), []);
}

#[test]
fn a_resource_that_is_taken_out_of_its_template_is_left() {
    let repo = with_two_tables();
    repo.write_json(spare("rt.json"), &table("a")).commit();
    for command in [PLAN, PREVIEW, PUSH] {
        let run = repo.azsync(command).succeeds();
        assert_eq!(left(&run), [(table_id("b"), "no-longer-declared")]);
    }
}

#[test]
fn a_resource_that_another_file_takes_over_is_not_left() {
    let repo = with_two_tables();
    repo.remove(spare("rt.json"))
        .write_json(spare("only-a.json"), &table("a"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(left(&run), [(table_id("b"), "deletion-off")]);
}

#[test]
fn what_goes_with_its_resource_group_is_not_left() {
    let repo = with_two_tables();
    repo.remove(SPARE).commit();
    for command in [PLAN, PUSH] {
        let run = repo.azsync(command).succeeds();
        assert_eq!((run.deleted(), left(&run)), (vec![SPARE_ID], vec![]));
    }
}

#[test]
fn a_subscription_that_leaves_the_repository_is_left_with_all_that_it_holds() {
    let repo = Repo::pulled();
    repo.remove(APPS).commit();
    let run = repo.azsync(PUSH).succeeds().writes_nothing();
    let staying = left(&run);
    for id in [APPS_ID, DATA_ID, SPARE_ID] {
        assert!(
            staying.contains(&(id.to_owned(), "scope-left")),
            "{staying:?}"
        );
    }
}

#[test]
fn a_resource_whose_name_only_azure_knew_is_left_without_an_id() {
    let repo = Repo::pulled();
    let address = format!(
        "[reference('{}', '2024-05-01').resourceGuid]",
        table_id("a")
    );
    let mut unnamed = route_table(&address);
    unnamed["type"] = "Microsoft.Network/networkSecurityGroups".into();
    repo.write_json(spare("rt.json"), &template([route_table("a"), unnamed]))
        .commit();
    repo.write_json(spare("rt.json"), &table("a"));

    let plan = [PLAN, &["--base", "HEAD"]].concat();
    let run = repo.azsync(&plan).succeeds();
    assert_eq!(left(&run), [(String::new(), "no-longer-declared")]);
    assert!(markdown(&repo, &plan).contains("some left in Azure"));
}
