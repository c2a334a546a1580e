//! `--scope`, and one pull split over several jobs.

use super::*;

#[test]
fn only_the_named_scope_is_touched() {
    for scope in [CORP_ID, APPS_ID, SPARE_ID] {
        let repo = Repo::pulled();
        tag_in_azure(&repo, SPARE_ID, "new");
        tag_in_azure(&repo, HUB_ID, "new");
        let run = repo
            .azsync(&["pull", "--rebuild", "--scope", scope])
            .succeeds();
        assert_eq!(run.files(), [("modify", &*spare_marker())], "{scope}");
    }
}

#[test]
fn a_scope_that_does_not_exist_is_an_error() {
    let repo = Repo::pulled();
    for scope in [CORP_ID, APPS_ID, SPARE_ID] {
        let misspelt = format!("{}0", &scope[..scope.len() - 1]);
        repo.azsync(&["pull", "--scope", &misspelt])
            .fails_with("unknown-scope");
    }
}

/// Pulls each group below Contoso on a branch of its own, and merges the branches.
fn pull_as_a_matrix(repo: &Repo) {
    let groups = ["contoso-platform", "contoso-lz", "contoso-sandbox"];
    for group in groups {
        repo.git(&["switch", "--force-create", group, "main"]);
        repo.azsync(&[
            "pull",
            "--commit",
            "--scope",
            &CONTOSO_ID.replace("contoso", group),
        ])
        .succeeds();
    }
    repo.git(&["switch", "main"]);
    for group in groups {
        repo.git(&["merge", "--no-edit", group]);
    }
}

#[test]
fn pulls_of_disjoint_groups_merge_into_the_tree_of_one_pull() {
    let repo = Repo::new();
    repo.pull_everything().deploy();
    pull_as_a_matrix(&repo);
    assert_eq!(repo.files(), Repo::pulled_in_full().files());

    tag_in_azure(&repo, HUB_ID, "new");
    repo.remove_resource(SPARE_ID)
        .edit_resource(&id(CONTOSO_ID, ASSIGNMENTS, "baseline"), |body| {
            body["properties"]["displayName"] = "New".into()
        });
    pull_as_a_matrix(&repo);
    repo.azsync(PULL).succeeds().changes_no_file();
    assert_eq!(repo.azsync(PUSH).succeeds().steps().len(), 0);
}
