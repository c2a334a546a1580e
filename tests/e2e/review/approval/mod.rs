//! `push --expect` applies the plan that was approved, or nothing.

mod azure;
mod file;
mod secrets;

use serde_json::json;

use crate::support::*;

const EXPECT: &[&str] = &["push", "--expect", "../plan.json"];

/// Makes a dry run, and saves its report for [`EXPECT`].
#[track_caller]
fn approve(repo: &Repo, dry_run: &[&str]) -> Run {
    let run = repo.azsync(dry_run).succeeds();
    repo.write("../plan.json", &run.stdout);
    run
}

/// Runs a push that must change neither Azure nor a ref. Returns the differences that it names.
#[track_caller]
fn refused(repo: &Repo, push: &[&str]) -> String {
    let refs = || repo.git(&["for-each-ref", "refs/azsync"]);
    let before = refs();
    let run = repo
        .azsync(push)
        .fails_with("plan-changed")
        .writes_nothing();
    assert_eq!(refs(), before);
    let notes = run.diagnostic("plan-changed")["notes"].as_array().unwrap();
    Vec::from_iter(notes.iter().map(text)).join("\n")
}

#[track_caller]
fn assert_names(differences: &str, parts: &[&str]) {
    let has_all = parts.iter().all(|part| differences.contains(part));
    assert!(has_all, "not all of {parts:?} are in\n{differences}");
}

/// A deployed route table `rt`, and a commit that sets its tag to `approved`.
fn with_an_edit() -> Repo {
    let repo = folders();
    repo.write_json(spare("rt.json"), &table("rt")).deploy();
    tag_in_file(&repo, &spare("rt.json"), "approved");
    repo.commit();
    repo
}

#[test]
fn commits_that_send_nothing_else_do_no_harm() {
    for dry_run in [PLAN, PREVIEW] {
        let repo = with_an_edit();
        approve(&repo, dry_run);
        repo.write("README.md", "later").commit();
        let mut reordered = repo.read_json(spare("rt.json"));
        reordered.sort_all_objects();
        repo.write(spare("rt.json"), format!("// A comment\n{reordered}"));
        let head = repo.commit();
        repo.azsync(EXPECT).succeeds();
        assert_eq!(live_tag(&repo, &table_id("rt")), "approved");
        assert_eq!(repo.azsync(PLAN).report["base"], head);
    }
}

#[test]
fn a_first_push_starts_where_its_plan_did_and_a_refused_one_records_nothing() {
    let repo = folders();
    repo.write_json(spare("rt.json"), &table("rt"));
    assert!(approve(&repo, PREVIEW).report["head"].is_null());
    // The working tree was planned, and is not committed yet.
    assert_names(&refused(&repo, EXPECT), &["would no longer deploy"]);
    repo.commit();
    repo.write("README.md", "later").commit();

    repo.sandbox_option("failing", json!([table_id("rt")]));
    repo.azsync(EXPECT).fails_with("deployment-failed");
    repo.sandbox_option("failing", json!([]));
    repo.azsync(PUSH).succeeds();
    assert!(repo.resource(&table_id("rt")).is_some());
}

#[test]
fn another_value_step_or_deletion_is_refused_by_name() {
    for dry_run in [PLAN, PREVIEW] {
        let repo = with_an_edit();
        repo.setting("Core.CustomTemplateResourceDeletion", true);
        repo.write_json(at(CORP, "old.json"), &template([definition("old")]))
            .deploy();
        tag_in_file(&repo, &spare("rt.json"), "reviewed");
        repo.commit();
        approve(&repo, dry_run);

        tag_in_file(&repo, &spare("rt.json"), "slipped-in");
        repo.write_json(spare("more.json"), &table("more"))
            .remove(at(CORP, "old.json"))
            .commit();
        let differences = refused(&repo, EXPECT);
        assert_names(
            &differences,
            &[
                "rt.json",
                &table_id("rt"),
                "tags.note",
                "reviewed",
                "slipped-in",
            ],
        );
        assert_names(
            &differences,
            &[&table_id("more"), &id(CORP_ID, DEFINITIONS, "old")],
        );
        assert_eq!(differences.lines().count(), 3);
    }
}

#[test]
fn a_value_that_only_azure_knows_is_held_to_its_expression() {
    let repo = folders();
    let stamped = |default: &str| {
        let mut file = table("rt");
        file["parameters"] = json!({ "stamp": { "type": "string", "defaultValue": default } });
        file["resources"][0]["tags"] = json!({ "note": "[parameters('stamp')]" });
        repo.write_json(spare("rt.json"), &file).commit();
    };
    stamped("[concat(utcNow(), newGuid())]");
    approve(&repo, PREVIEW);
    stamped("[concat(newGuid(), utcNow())]");
    assert_names(&refused(&repo, EXPECT), &["rt.json"]);
    stamped("[concat(utcNow(), newGuid())]");
    repo.azsync(EXPECT).succeeds();
    assert!(!live_tag(&repo, &table_id("rt")).is_empty());
}

#[test]
fn the_options_of_a_stack_and_the_order_are_part_of_the_plan() {
    let repo = folders();
    let stack = spare("one.deploymentStacks.json");
    repo.write_json(spare("one.json"), &table("one"))
        .write_json(spare("two.json"), &table("two"))
        .write_json(&stack, &json!({ "actionOnUnmanage": "detachAll" }))
        .write(spare(".order"), "one.json\ntwo.json\n")
        .commit();
    approve(&repo, PREVIEW);
    repo.write(spare(".order"), "two.json\none.json\n").commit();
    assert_names(&refused(&repo, EXPECT), &["one.json: would wait"]);
    repo.write_json(&stack, &json!({ "actionOnUnmanage": "deleteAll" }))
        .commit();
    assert_names(&refused(&repo, EXPECT), &["actionOnUnmanage"]);
}

#[test]
fn the_plan_of_a_pull_request_holds_after_a_squash_unless_more_was_merged() {
    let repo = folders();
    repo.deploy();
    repo.git(&["switch", "--quiet", "--create", "topic"]);
    repo.write_json(spare("rt.json"), &table("rt")).commit();
    approve(&repo, &["push", "--dry-run", "--base", "main"]);
    repo.git(&["switch", "--quiet", "main"]);
    repo.write_json(spare("other.json"), &table("other"))
        .commit();
    let other = repo.git(&["rev-parse", "HEAD"]);
    repo.git(&["merge", "--quiet", "--squash", "topic"]);
    repo.commit();
    assert_names(&refused(&repo, EXPECT), &[&table_id("other")]);

    repo.azsync(&["push", "--head", &other]).succeeds();
    repo.azsync(EXPECT).succeeds();
    assert!(repo.resource(&table_id("rt")).is_some());
}

#[test]
fn a_plan_is_applied_once_and_a_partial_failure_needs_a_new_one() {
    let repo = with_an_edit();
    repo.write_json(spare("new.json"), &table("new")).commit();
    approve(&repo, PREVIEW);
    repo.sandbox_option("failing", json!([table_id("rt")]));
    repo.azsync(EXPECT).fails_with("deployment-failed");
    repo.sandbox_option("failing", json!([]));
    assert_names(&refused(&repo, EXPECT), &[&table_id("new")]);

    approve(&repo, PREVIEW);
    repo.azsync(EXPECT).succeeds();
    assert_names(&refused(&repo, EXPECT), &["would no longer deploy"]);
}

#[test]
fn an_empty_plan_notes_the_commit_and_lets_nothing_through() {
    let repo = folders();
    repo.deploy();
    let readme = repo.write("README.md", "new").commit();
    approve(&repo, PREVIEW);
    assert!(repo.azsync(EXPECT).succeeds().requests.is_empty());
    assert_eq!(repo.azsync(PLAN).report["base"], readme);
    repo.write_json(spare("rt.json"), &table("rt")).commit();
    assert_names(&refused(&repo, EXPECT), &[&table_id("rt")]);
}

#[test]
fn a_redeployment_is_compared_although_it_expects_no_change() {
    let repo = with_an_edit();
    repo.deploy();
    let file = spare("rt.json");
    approve(&repo, &["push", "--dry-run", &file]);
    refused(&repo, EXPECT);
    let redeploy = [EXPECT, &[&file]].concat();
    assert!(!repo.azsync(&redeploy).succeeds().writes().is_empty());
    tag_in_file(&repo, &file, "other");
    repo.commit();
    assert_names(&refused(&repo, &redeploy), &["tags.note"]);
}

#[test]
fn a_dry_run_tells_whether_the_plan_still_holds() {
    let repo = with_an_edit();
    approve(&repo, PREVIEW);
    let check = [EXPECT, &["--dry-run"]].concat();
    repo.azsync(&check).succeeds().writes_nothing();
    repo.azsync(&[&check[..], &["--offline"]].concat())
        .fails_with("usage");
    tag_in_azure(&repo, &table_id("rt"), "portal");
    refused(&repo, &check);
    assert!(repo.azsync(&check).report["intent"].is_null());
}

#[test]
fn a_plan_for_the_whole_sample_tenant_holds() {
    let repo = Repo::pulled_in_full();
    for dry_run in [PLAN, PREVIEW] {
        let planned = approve(&repo, &[dry_run, &["--all"]].concat());
        assert!(planned.steps().len() > 20);
        // A lock in the sample tenant would fail one step of a real push.
        repo.azsync(&[EXPECT, &["--all", "--dry-run"]].concat())
            .succeeds();
    }
}
