//! Resource Graph shows writes late.

use super::*;

fn lagging() -> Repo {
    let repo = Repo::pulled_in_full();
    repo.sandbox_option("graphLagMs", 600_000)
        .edit_json(account_file(), |file| {
            file["resources"][0]["tags"] = json!({ "note": "pushed" })
        })
        .remove(SPARE);
    repo
}

#[test]
fn a_pull_straight_after_a_push_is_complete_and_the_next_is_empty() {
    let repo = lagging();
    repo.write_json(
        at(APPS, "group.json"),
        &template([resource_group("rg-new")]),
    )
    .write_json(at(APPS, "rg-new/a.json"), &table("a"))
    .deploy();
    let run = repo.azsync(PULL).succeeds();
    let added = [
        pulled_name(ROUTE_TABLES, "a"),
        pulled_name(GROUPS, "rg-new"),
    ]
    .map(|name| format!("{APPS}/rg-new/{name}"));
    assert_eq!(run.files(), [("add", &*added[0]), ("add", &added[1])]);
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn a_clone_that_knows_nothing_of_the_push_undoes_none_of_it() {
    let mut table = route_table("a");
    table["properties"]["routes"] = json!([]);
    let repo = lagging();
    repo.write_json(
        at(DATA, &pulled_name(ROUTE_TABLES, "a")),
        &generated([table]),
    )
    .deploy();
    for journal in repo
        .git(&[
            "for-each-ref",
            "--format=%(refname)",
            "refs/azsync/**/journal",
        ])
        .lines()
    {
        repo.git(&["update-ref", "-d", journal]);
    }
    repo.azsync(PULL).succeeds().changes_no_file();
}
