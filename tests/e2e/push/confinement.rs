//! Nothing in a repository makes a push read outside it.
#![cfg(unix)]

use std::os::unix::fs::symlink;

use super::*;

const PRIVATE: &str = "only-outside";

/// Beside the repository lies `private/`, with a template and settings that must stay unread.
fn beside_private_files() -> Repo {
    let repo = folders();
    repo.write_json("../private/a.json", &table(PRIVATE))
        .write_json("../private/settings.json", &json!({ PRIVATE: true }))
        .write_json(spare("app.json"), &named_table_or("a"))
        .commit();
    repo
}

/// Plans the working tree, then pushes it as a commit.
fn both_ways(repo: &Repo) -> [Run; 2] {
    let planned = repo.azsync(PLAN);
    repo.commit();
    [planned, repo.azsync(PUSH)].map(|run| {
        assert!(!run.to_string().contains(PRIVATE), "{run}");
        run.writes_nothing()
    })
}

#[test]
fn a_link_in_place_of_a_file_is_an_error() {
    for file in [
        spare("new.json"),
        spare("app.parameters.json"),
        spare(".deploymentStacks.json"),
        "settings.json".into(),
    ] {
        let repo = beside_private_files();
        symlink(repo.outside("private/a.json"), repo.path(&file)).unwrap();
        for run in both_ways(&repo) {
            assert_eq!(run.exits(1).diagnostic("symlink")["path"], file);
        }
    }
}

#[test]
fn a_link_in_place_of_a_folder_is_not_entered_and_is_warned_of() {
    let repo = beside_private_files();
    symlink(repo.outside("private"), repo.path(DATA)).unwrap();
    for run in both_ways(&repo) {
        assert_eq!(run.succeeds().diagnostic("symlink")["path"], DATA);
    }
}

#[test]
fn a_link_in_place_of_the_default_state_folder_is_an_error() {
    let repo = Repo::new();
    repo.write_json("../private/a.json", &table(PRIVATE));
    symlink(repo.outside("private"), repo.path("root")).unwrap();
    for run in both_ways(&repo) {
        assert_eq!(run.exits(1).diagnostic("symlink")["path"], "root");
    }
}

#[test]
fn neither_the_state_folder_nor_an_include_leads_outside() {
    let repo = beside_private_files();
    symlink(repo.outside("private"), repo.path("link")).unwrap();
    for folder in [
        "../private",
        repo.outside("private").to_str().unwrap(),
        "link",
        ".git",
    ] {
        for (settings, code) in [
            (
                json!({ "Static": { "AzOps.Core.State": folder } }),
                "invalid-setting",
            ),
            (
                json!({ "Include": format!("{folder}/settings.json") }),
                "invalid-include",
            ),
        ] {
            let run = repo
                .write_json("settings.json", &settings)
                .azsync(PLAN)
                .fails_with(code);
            assert!(!run.stdout.contains(PRIVATE), "{run}");
        }
    }
}
