//! `azsync doctor`.

use serde_json::json;

use crate::support::*;

fn with_status<'a>(run: &'a Run, status: &str) -> Vec<&'a str> {
    let checks = run.report["checks"].as_array().unwrap().iter();
    checks
        .filter(|check| check["status"] == status)
        .map(|check| check["name"].as_str().unwrap())
        .collect()
}

/// Runs the doctor, and expects just these checks to fail, each with a remedy.
#[track_caller]
fn failing(run: Run, checks: &[&str]) -> Run {
    assert_eq!(with_status(&run, "failed"), checks, "{run}");
    assert!(
        run.report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .all(|problem| problem["hint"].is_string()),
        "{run}"
    );
    run.exits(1)
}

#[test]
fn a_healthy_repository_passes_and_nothing_is_changed() {
    let repo = Repo::pulled();
    let run = repo.azsync(&["doctor"]).succeeds().writes_nothing();
    assert_eq!(with_status(&run, "skipped"), ["bicep"]);
    assert!(run.codes().is_empty(), "{run}");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_new_repository_passes_before_its_first_pull() {
    let run = Repo::new().azsync(&["doctor"]).succeeds();
    assert_eq!(with_status(&run, "skipped"), ["bicep", "what-if"]);
}

#[test]
fn outside_a_repository_azure_is_still_checked() {
    let run = failing(
        Repo::new().azsync(&["-C", "../home", "doctor"]),
        &["repository"],
    );
    assert_eq!(
        with_status(&run, "passed"),
        ["sign-in", "tenant", "access", "resource graph"]
    );
}

#[test]
fn a_shallow_clone_is_told_to_fetch_more() {
    let repo = Repo::pulled();
    repo.commit();
    repo.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        "--no-local",
        ".",
        "../shallow",
    ]);
    let run = failing(repo.azsync(&["-C", "../shallow", "doctor"]), &["history"]);
    assert!(run.stdout.contains("fetch-depth: 0"), "{run}");
}

#[test]
fn bad_settings_are_reported_with_their_place() {
    let repo = Repo::new();
    repo.write("conf/other.json", "{\n  'DynamicTree': \n");
    let run = repo.azsync(&["-C", "conf", "--settings", "other.json", "doctor"]);
    assert_eq!(with_status(&run, "failed"), ["settings"], "{run}");
    assert_eq!(
        run.exits(1).report["diagnostics"][0]["path"],
        "conf/other.json"
    );
}

#[test]
fn bicep_is_needed_once_there_is_a_bicep_file() {
    let mut repo = Repo::pulled();
    repo.write(at(SPARE, "a.bicep"), "param a int");
    repo.env("AZSYNC_BICEP", "not-installed");
    failing(repo.azsync(&["doctor"]), &["bicep"]).fails_with("bicep-missing");
}

#[test]
fn a_half_configured_sign_in_is_named_without_a_request() {
    let mut repo = Repo::new();
    repo.env("AZSYNC_ACCESS_TOKEN", "")
        .env("AZURE_CLIENT_SECRET", "hunter2");
    let run = failing(
        repo.run(&mut repo.bare_command(&["doctor", "--format", "json"])),
        &["sign-in"],
    );
    assert!(
        run.stdout.contains("AZURE_TENANT_ID") && !run.stdout.contains("hunter2"),
        "{run}"
    );
    assert_eq!(repo.stray_connections(), 0);
}

#[test]
fn another_tenant_is_named_with_the_repository_s() {
    let repo = Repo::pulled();
    let other = "22222222-2222-4222-8222-222222222222";
    repo.edit_tenant(|tenant| {
        *tenant = serde_json::from_str(&tenant.to_string().replace(TENANT_ID, other)).unwrap()
    });
    let run = failing(repo.azsync(&["doctor"]), &["tenant"]);
    let message = run.diagnostic("wrong-tenant")["message"].as_str().unwrap();
    assert!(
        message.contains(TENANT_ID) && message.contains(other),
        "{message}"
    );
}

#[test]
fn a_subscription_that_the_identity_cannot_see_is_named() {
    let repo = Repo::pulled();
    repo.sandbox_option("denied", json!([APPS_ID]));
    let run = failing(repo.azsync(&["doctor"]), &["access"]);
    assert_eq!(run.diagnostic("no-access")["notes"], json!([APPS_ID]));
}
