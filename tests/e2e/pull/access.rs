//! A read that fails is never an absence.

use super::*;

#[test]
fn a_subscription_that_is_denied_or_unlisted_keeps_its_files_and_the_rest_is_pulled() {
    for option in ["denied", "hidden"] {
        let repo = Repo::pulled_in_full();
        tag_in_azure(&repo, SPARE_ID, "new");
        repo.sandbox_option(option, json!([CONNECTIVITY_ID]));
        let run = repo.azsync(&["pull", "--rebuild"]).exits(3);
        assert_eq!(run.files(), [("modify", &*spare_marker())], "{option}");
        assert_mentions(
            &run.diagnostic("scope-unreadable")["message"],
            CONNECTIVITY_ID,
        );
    }
}

#[test]
fn a_listing_that_is_denied_keeps_the_files_of_its_kind() {
    let repo = Repo::pulled_in_full();
    repo.sandbox_option(
        "denied",
        json!([format!("{CONNECTIVITY_ID}/providers/{LOCKS}")]),
    );
    let run = repo.azsync(PULL).exits(3).changes_no_file();
    assert_eq!(run.codes(), ["listing-incomplete"]);
}

#[test]
fn one_unreadable_object_keeps_its_file_and_does_not_end_the_pull() {
    let repo = Repo::pulled_in_full();
    tag_in_azure(&repo, SPARE_ID, "new");
    repo.sandbox_option("denied", json!([account_id()]));
    let run = repo.azsync(PULL).exits(3);
    assert_eq!(run.files(), [("modify", &*spare_marker())]);
    assert_mentions(&run.diagnostic("read-failed")["message"], "stcontosodata");
}

#[test]
fn an_object_that_only_the_listings_lack_keeps_its_file() {
    let repo = Repo::pulled_in_full();
    repo.sandbox_option("hidden", json!([account_id(), SPARE_ID]));
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn losing_the_management_groups_moves_and_removes_nothing() {
    let repo = Repo::pulled();
    repo.sandbox_option("noManagementGroups", true);
    repo.azsync(PULL).exits(3).changes_no_file();
}

#[test]
fn without_the_root_the_highest_readable_groups_are_the_top() {
    let repo = Repo::new();
    repo.sandbox_option("denied", json!([CONTOSO_ID.replace("contoso", TENANT_ID)]))
        .sandbox_option("granted", json!([PLATFORM_ID, CORP_ID]));
    repo.azsync(PULL).succeeds();
    let mut tops: Vec<_> = paths(&repo, "")
        .iter()
        .map(|path| path.split('/').nth(1).unwrap().to_owned())
        .collect();
    tops.dedup();
    assert_eq!(
        tops,
        [
            "corp (contoso-corp)",
            "platform coreshared eu (contoso-platform)"
        ]
    );
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
#[cfg(unix)]
fn nothing_is_written_through_a_link() {
    let repo = Repo::new();
    let elsewhere = repo.outside("elsewhere");
    std::fs::create_dir(&elsewhere).unwrap();
    std::fs::create_dir(repo.path("root")).unwrap();
    std::os::unix::fs::symlink(&elsewhere, repo.path(ROOT_GROUP)).unwrap();
    repo.azsync(PULL).fails_with("not-a-folder");
    assert_eq!(files_below(&elsewhere).len(), 0);
}

#[test]
fn no_name_in_azure_leads_out_of_the_state_folder() {
    let repo = Repo::new();
    edit_scope(&repo, CONTOSO_ID, "displayName", "../../..");
    edit_scope(&repo, APPS_ID, "displayName", r"..\..\.git");
    repo.put_resource(live(SPARE_ID, route_table(r"..\..\x")))
        .pull_everything();
    let run = repo.azsync(&["pull"]).succeeds();
    let written: Vec<_> = run.files().into_iter().map(|(_, path)| path).collect();
    assert_eq!(paths(&repo, "root/"), written);
    assert!(
        written
            .iter()
            .all(|path| path.starts_with(ROOT_GROUP) && !path.contains('\\'))
    );
}
