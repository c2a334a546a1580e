//! A pull's work is not pushed, a person's is, and only a person's removal deletes.

use super::*;

const TITLE: &str = "Pull changes from Azure [Azsync-Pull: true] (#7)";

/// Makes another team's resource group in the portal, and returns its id and its folder.
fn their_group(repo: &Repo) -> (String, String) {
    let id = format!("{APPS_ID}/resourceGroups/rg-theirs");
    repo.put_resource(
        json!({ "id": id, "name": "rg-theirs", "type": GROUPS, "location": "northeurope" }),
    );
    (id, at(APPS, "rg-theirs"))
}

fn pull_on_a_branch(repo: &Repo) {
    repo.git(&["switch", "--quiet", "--create", "feature"]);
    repo.azsync(PULL).succeeds();
}

fn merge(repo: &Repo) {
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--no-ff", "--no-edit", "feature"]);
}

/// With git's own message, unless one is given.
fn squash(repo: &Repo, message: Option<&str>) {
    repo.git(&["switch", "--quiet", "main"]);
    repo.git(&["merge", "--quiet", "--squash", "feature"]);
    let message = message.map_or("--no-edit".to_owned(), |text| format!("--message={text}"));
    repo.git(&["commit", "--quiet", &message]);
}

fn forget_the_pulls(repo: &Repo) {
    let record = repo.git(&[
        "for-each-ref",
        "--format=%(refname)",
        "refs/azsync/**/pulled",
    ]);
    repo.git(&["update-ref", "-d", &record]);
}

#[test]
fn what_a_branch_pulls_and_drops_is_neither_deleted_nor_rolled_back() {
    let repo = deployed();
    let (group, folder) = their_group(&repo);
    tag_in_azure(&repo, SPARE_ID, "portal");
    pull_on_a_branch(&repo);
    repo.git(&["checkout", "main", "--", &spare_marker()]);
    repo.remove(folder)
        .write_json(at(DATA, "a.json"), &table("a"))
        .commit();
    merge(&repo);
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!((run.deployed(), run.deleted()), (vec!["a.json"], vec![]));
    assert_mentions(&run.diagnostic("undone-pull")["message"], &group);
}

#[test]
fn what_a_merged_pull_brought_in_is_deleted_when_a_person_removes_it() {
    let repo = deployed();
    let (group, folder) = their_group(&repo);
    pull_on_a_branch(&repo);
    merge(&repo);
    assert_eq!(repo.remove(folder).deploy().deleted(), [group]);
}

#[test]
fn a_branch_that_merges_main_and_then_becomes_it_pushes_no_pull_back() {
    let repo = deployed();
    repo.git(&["branch", "feature"]);
    let (_, folder) = their_group(&repo);
    repo.azsync(PULL).succeeds();
    repo.azsync(PUSH).succeeds();
    repo.setting("Core.SkipResourceGroup", true).commit();
    repo.azsync(&["pull", "--rebuild", "--commit"]).succeeds();
    assert!(!repo.exists(folder));
    repo.git(&["switch", "--quiet", "feature"]);
    repo.write("README.md", "Hello").commit();
    repo.git(&["merge", "--quiet", "--no-edit", "main"]);
    assert_eq!(repo.azsync(PUSH).succeeds().steps().len(), 0);
}

#[test]
fn the_revert_of_a_pull_deletes_nothing_before_or_after_a_push() {
    for pushes_between in [false, true] {
        let repo = deployed();
        let (group, _) = their_group(&repo);
        repo.azsync(PULL).succeeds();
        if pushes_between {
            repo.azsync(PUSH).succeeds();
        }
        revert(&repo);
        let run = repo.azsync(PUSH).succeeds().writes_nothing();
        assert_mentions(&run.diagnostic("undone-pull")["notes"][0], &group);
    }
}

#[test]
fn nor_does_the_revert_of_its_merge_or_one_that_only_quotes_its_title() {
    for by_title in [false, true] {
        let repo = deployed();
        their_group(&repo);
        pull_on_a_branch(&repo);
        merge(&repo);
        repo.azsync(PUSH).succeeds();
        repo.git(&["revert", "--no-edit", "--mainline=1", "HEAD"]);
        if by_title {
            repo.git(&[
                "commit",
                "--quiet",
                "--amend",
                &format!("--message=Revert \"{TITLE}\" (#8)"),
            ]);
        }
        assert_eq!(
            repo.azsync(PUSH).succeeds().writes_nothing().codes(),
            ["undone-pull"]
        );
    }
}

#[test]
fn nor_does_one_that_says_so_in_its_own_words() {
    let repo = deployed();
    their_group(&repo);
    repo.azsync(PULL).succeeds();
    repo.git(&["revert", "--no-commit", "HEAD"]);
    repo.git(&["commit", "--quiet", "--message=Undo the nightly sync"]);
    assert_eq!(
        repo.azsync(PUSH).succeeds().writes_nothing().codes(),
        ["undone-pull"]
    );
}

#[test]
fn the_revert_of_a_pull_that_moved_a_folder_changes_none_of_its_files() {
    let repo = deployed();
    edit_scope(&repo, CORP_ID, "displayName", "Renamed");
    repo.azsync(PULL).succeeds();
    revert(&repo);
    let (group, folder) = their_group(&repo);
    repo.azsync(PULL).succeeds();
    repo.remove(folder).commit();
    repo.azsync(PULL).succeeds().changes_no_file();
    assert_eq!(repo.azsync(PUSH).succeeds().deleted(), [group]);
}

#[test]
fn nor_does_it_remove_an_inline_child_that_the_pull_recorded() {
    for story in ["", "edited", "moved, edited", "redeployed, edited"] {
        let repo = Repo::pulled_in_full();
        let set_routes = |routes: Value| {
            let mut table = live(SPARE_ID, route_table("rt"));
            table["properties"]["routes"] = routes;
            repo.put_resource(table).azsync(PULL).succeeds();
        };
        set_routes(json!([]));
        repo.azsync(PUSH).succeeds();
        let mut file = spare(&pulled_name(ROUTE_TABLES, "rt"));
        if story.contains("redeployed") {
            repo.azsync(&["push", &file]).succeeds();
        }
        set_routes(json!([{ "name": "theirs", "properties": {} }]));
        revert(&repo);
        if story.contains("moved") {
            edit_scope(&repo, CORP_ID, "displayName", "Renamed");
            repo.azsync(PULL).succeeds();
            file = file.replace("/corp (", "/renamed (");
        }
        if story.contains("edited") {
            tag_in_file(&repo, &file, "mine");
            repo.commit();
        }
        assert_eq!(repo.azsync(PUSH).succeeds().codes(), ["children-kept"]);
        assert_eq!(
            repo.resource(&table_id("rt")).unwrap()["properties"]["routes"][0]["name"],
            "theirs"
        );
    }
}

#[test]
fn an_edit_and_a_removal_that_are_squashed_into_a_pull_are_deployed() {
    // The message alone tells, and so does the record of pulls alone.
    for title in [None, Some(TITLE)] {
        let repo = deployed();
        their_group(&repo);
        tag_in_azure(&repo, SPARE_ID, "portal");
        pull_on_a_branch(&repo);
        tag_in_file(&repo, &spare_marker(), "mine");
        repo.remove(at(APPS, &pulled_name(DEFINITIONS, "audit-unused")))
            .commit();
        squash(&repo, title);
        if title.is_none() {
            forget_the_pulls(&repo);
        }
        let run = repo.azsync(PUSH).succeeds();
        assert_eq!(
            run.deployed(),
            [pulled_name(GROUPS, "rg-spare")],
            "{title:?}"
        );
        assert_eq!(run.deleted(), [id(APPS_ID, DEFINITIONS, "audit-unused")]);
        assert_eq!(live_tag(&repo, SPARE_ID), "mine");
    }
}

#[test]
fn a_squashed_pull_that_nothing_records_is_trusted_with_a_warning() {
    let repo = deployed();
    tag_in_azure(&repo, SPARE_ID, "portal");
    pull_on_a_branch(&repo);
    squash(&repo, Some(TITLE));
    forget_the_pulls(&repo);
    let run = repo.azsync(PUSH).succeeds().writes_nothing();
    assert_mentions(
        &run.diagnostic("unrecorded-pull")["message"],
        &spare_marker(),
    );
}

#[test]
fn a_pull_does_not_undo_the_revert_of_a_deletion() {
    for commits_by_hand in [false, true] {
        let repo = Repo::new();
        repo.azsync(if commits_by_hand { &["pull"] } else { PULL })
            .succeeds();
        repo.commit();
        repo.azsync(&["push", "--base", "HEAD"]).succeeds();
        repo.remove(SPARE).deploy();
        revert(&repo);
        repo.azsync(PULL).succeeds().changes_no_file();
        repo.azsync(PUSH).succeeds();
        assert!(repo.resource(SPARE_ID).is_some());
    }
}

#[test]
fn before_the_first_push_a_pull_does_not_hide_the_commit_below_it() {
    for is_merged in [false, true] {
        let repo = Repo::pulled();
        repo.write_json(spare("a.json"), &table("a")).commit();
        their_group(&repo);
        pull_on_a_branch(&repo);
        if is_merged {
            merge(&repo);
        }
        assert_eq!(repo.azsync(PUSH).succeeds().deployed(), ["a.json"]);
    }
}

#[test]
fn a_file_that_a_merge_leaves_in_a_former_folder_stops_the_push_until_a_pull_moves_it() {
    let repo = deployed();
    edit_scope(&repo, CORP_ID, "displayName", "Renamed");
    repo.azsync(PULL).succeeds();
    repo.write_json(spare("a.json"), &table("a")).commit();
    repo.azsync(PUSH)
        .fails_with("former-folder")
        .writes_nothing();
    repo.azsync(PULL).succeeds();
    assert_eq!(repo.azsync(PUSH).succeeds().deployed(), ["a.json"]);
}

#[test]
fn a_change_to_a_module_that_a_move_has_cut_off_stops_the_push() {
    let repo = folders_with_a_stand_in();
    // The path has one step up too many, as after its folder has moved up.
    let up = "../".repeat(SPARE.split('/').count() + 1);
    repo.write("modules/m.bicep", "// one")
        .write(
            spare("main.bicep"),
            format!("module m '{up}modules/m.bicep' = {{ name: 'm' }}"),
        )
        .commit();
    repo.write("README.md", "Hello").commit();
    repo.azsync(PUSH).succeeds();
    repo.write("modules/m.bicep", "// two").commit();
    repo.azsync(PUSH).fails_with("bicep-path");
}
