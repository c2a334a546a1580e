//! Which two trees a push compares.

use super::*;

fn add(repo: &Repo, name: &str) -> String {
    repo.write_json(spare(&format!("{name}.json")), &table(name))
        .commit()
}

#[test]
fn a_dry_run_plans_the_working_tree_and_a_push_only_the_commit() {
    let repo = folders();
    let head = add(&repo, "committed");
    repo.write_json(spare("untracked.json"), &table("untracked"));
    let files = repo.files();

    let plan = repo.azsync(PLAN).succeeds();
    assert_eq!(plan.deployed(), ["untracked.json"]);
    assert_eq!(plan.report["base"], head);
    assert_eq!(plan.report["head"], Value::Null);

    let push = repo.azsync(PUSH).succeeds();
    assert_eq!(push.deployed(), ["committed.json"]);
    assert_eq!(push.report["head"], head);
    assert_mentions(
        &push.diagnostic("uncommitted-changes")["message"],
        "untracked.json",
    );
    assert_eq!(repo.resource(&table_id("untracked")), None);
    assert_eq!(repo.files(), files);
}

#[test]
fn three_commits_that_arrive_together_are_all_deployed() {
    let repo = folders();
    let deployed = add(&repo, "first");
    repo.azsync(PUSH).succeeds();
    for name in ["a", "b", "c"] {
        add(&repo, name);
    }
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(run.report["base"], deployed);
    assert_eq!(run.deployed(), ["a.json", "b.json", "c.json"]);
    assert_eq!(
        repo.azsync(PUSH).succeeds().writes_nothing().deployed(),
        NOTHING
    );
}

#[test]
fn a_branch_is_compared_with_where_it_left_the_default_branch() {
    let repo = folders();
    let fork = add(&repo, "shared");
    add(&repo, "only-on-main");
    repo.git(&["update-ref", "refs/remotes/origin/main", "main"]);
    repo.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/main",
    ]);
    repo.git(&["checkout", "--quiet", "-b", "topic", &fork]);
    add(&repo, "a");
    add(&repo, "b");

    for arguments in [PLAN, &[PLAN, &["--base", "main"]].concat()] {
        let run = repo.azsync(arguments).succeeds();
        assert_eq!(run.report["base"], fork);
        assert_eq!(run.deployed(), ["a.json", "b.json"]);
        assert_eq!(run.skipped(), []);
    }
    let shown = repo.azsync_text(PLAN).succeeds();
    assert!(shown.stdout.contains(&fork[..7]), "{shown}");
}

#[test]
fn another_head_is_read_from_git_and_not_from_the_checkout() {
    let repo = folders();
    let head = add(&repo, "old");
    repo.write(spare("old.json"), "garbage").commit();
    let run = repo.azsync(&["push", "--head", &head]).succeeds();
    assert_eq!(run.deployed(), ["old.json"]);
    assert!(repo.resource(&table_id("old")).is_some());
    assert_eq!(repo.read(spare("old.json")), "garbage");

    repo.azsync(&["push", "--base", "no-such-branch"])
        .fails_with("unknown-revision")
        .writes_nothing();
}

#[test]
fn a_first_commit_is_compared_with_the_empty_tree() {
    let repo = Repo::new();
    repo.write("README.md", "Hello").commit();
    let empty = repo.azsync(PUSH).succeeds().writes_nothing();
    assert_eq!(
        (empty.deployed(), empty.codes()),
        (vec![], vec!["no-state"])
    );

    let repo = folders();
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!((&run.report["base"], run.steps().len()), (&Value::Null, 6));
}

#[test]
fn a_change_to_a_readme_succeeds_without_asking_azure() {
    let repo = folders();
    repo.write("README.md", "Hello")
        .write(spare("README.md"), "Hello")
        .commit();
    let run = repo.azsync(&["push", "--detailed-exitcode"]).succeeds();
    assert_eq!(run.skipped(), [("README.md", "not-a-template")]);
    assert_eq!((run.deployed(), &run.requests), (vec![], &vec![]));
}

#[test]
fn an_offline_plan_needs_no_credentials_and_opens_no_connection() {
    let repo = folders();
    add(&repo, "a");
    let mut command = repo.bare_command(&[PLAN, &["--detailed-exitcode"]].concat());
    let run = repo
        .run(command.env_remove("AZSYNC_ACCESS_TOKEN").env("PATH", ""))
        .exits(2);
    assert!(run.stdout.contains("routeTables/a"), "{run}");
    assert_eq!(repo.stray_connections(), 0);
}

#[test]
fn named_paths_are_redeployed_and_leave_the_range_pending() {
    let repo = folders();
    add(&repo, "old");
    repo.azsync(PUSH).succeeds();
    add(&repo, "new");

    let run = repo.azsync(&["push", "-C", SPARE, "old.json"]).succeeds();
    assert_eq!(run.deployed(), ["old.json"]);
    repo.azsync(&["push", &spare("typo.json")])
        .fails_with("no-such-path")
        .writes_nothing();
    let folder = repo.azsync(&[PLAN, &[SPARE]].concat()).succeeds();
    assert_eq!(folder.deployed(), ["new.json", "old.json"]);
    assert_eq!(repo.azsync(PUSH).succeeds().deployed(), ["new.json"]);
}
