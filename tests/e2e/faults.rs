//! Pushes and pulls while requests fail and Azure lags. `AZSYNC_TEST_SEEDS` sets the number of runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use crate::support::*;

/// The requests that were refused or dropped, in all runs.
static FAULTS: AtomicUsize = AtomicUsize::new(0);

/// A pulled tenant, and a commit that creates, changes and deletes.
fn scenario() -> Repo {
    let repo = Repo::pulled_in_full();
    let routes = |name: &str| {
        let mut table = route_table("routed");
        table["properties"]["routes"] = json!([{ "name": name, "properties": {} }]);
        template([table])
    };
    let alone = json!({ "type": format!("{ROUTE_TABLES}/routes"), "apiVersion": "2024-05-01", "name": "routed/alone", "properties": {} });
    repo.write_json(at(DATA, "routed.json"), &routes("old"))
        .write_json(at(DATA, "alone.json"), &template([alone]))
        .deploy();
    repo.write_json(at(DATA, "routed.json"), &routes("new"))
        .write_json(at(APPS, "define.json"), &template([definition("d")]))
        .write_json(
            at(APPS, "assign.json"),
            &template([assignment("a", &id(APPS_ID, DEFINITIONS, "d"))]),
        )
        .write_json(
            at(APPS, "group.json"),
            &template([resource_group("rg-new")]),
        )
        .write_json(at(APPS, "rg-new/app.json"), &table("stacked"))
        .write_json(
            at(APPS, "rg-new/app.deploymentStacks.json"),
            &json!({ "actionOnUnmanage": "deleteAll" }),
        )
        .remove(at(APPS, &pulled_name(ASSIGNMENTS, "require-tag")))
        .remove(SPARE)
        .sandbox_option("graphPageSize", 10)
        .sandbox_option("pageSize", 2)
        .sandbox_option("deploymentMs", 200)
        .commit();
    repo
}

fn ids(repo: &Repo) -> BTreeSet<String> {
    let tenant = repo.tenant();
    let resources = tenant["resources"].as_array().unwrap();
    resources
        .iter()
        .map(|body| text(&body["id"]).to_lowercase())
        .collect()
}

/// Runs a command under faults and, unless it succeeded, again without. Returns whether it succeeded at once.
fn converges(repo: &Repo, seed: u64, command: &[&str], check: impl Fn(&Run)) -> bool {
    let run = repo
        .sandbox_option("faults", json!({ "seed": seed, "rate": 0.2 }))
        .azsync(command);
    repo.sandbox_option("faults", json!(null));
    check(&run);
    let is_fault = |request: &&Request| matches!(request.status, Some(0 | 401 | 429 | 500 | 503));
    FAULTS.fetch_add(run.requests.iter().filter(is_fault).count(), Relaxed);
    if run.code == Some(0) {
        return true;
    }
    assert!(
        matches!(run.code, Some(1 | 3)) && !run.codes().is_empty(),
        "seed {seed}: {run}"
    );
    repo.azsync(command).succeeds();
    false
}

/// The number of seeds, and the sum of what their runs return. They spend their time waiting, so they run side by side.
fn sum_over_seeds(run_seed: impl Fn(u64) -> usize + Sync) -> (u64, usize) {
    let count = std::env::var("AZSYNC_TEST_SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut sum = 0;
    for seeds in Vec::from_iter(0..count).chunks(16) {
        sum += std::thread::scope(|scope| {
            let runs: Vec<_> = seeds
                .iter()
                .map(|seed| scope.spawn(|| run_seed(*seed)))
                .collect();
            runs.into_iter()
                .map(|run| run.join().unwrap())
                .sum::<usize>()
        });
    }
    (count, sum)
}

#[test]
fn each_run_reaches_the_result_without_faults_or_fails_clearly_and_a_rerun_reaches_it() {
    let clean = scenario();
    let (ids_before, files_before) = (ids(&clean), clean.files());
    clean.azsync(PUSH).succeeds();
    clean.azsync(PULL).succeeds();
    let (ids_after, files_after) = (ids(&clean), clean.files());

    let run_seed = |seed: u64| {
        let repo = scenario();
        let pushed = converges(&repo, seed, PUSH, |run| {
            assert!(
                ids(&repo).is_superset(&(&ids_before & &ids_after)),
                "seed {seed}: {run}"
            );
            assert!(
                !run.stdout.contains("DeploymentActive"),
                "seed {seed}: {run}"
            );
        });
        assert_eq!(ids(&repo), ids_after, "seed {seed}");
        let pulled = converges(&repo, seed, PULL, |run| {
            assert!(
                files_before.keys().all(|path| repo.exists(path)),
                "seed {seed}: {run}"
            );
        });
        assert!(
            repo.files() == files_after,
            "seed {seed}: {}",
            repo.git(&["show", "--stat"])
        );
        usize::from(!pushed) + usize::from(!pulled)
    };
    let (count, reruns) = sum_over_seeds(run_seed);
    let faults = FAULTS.load(Relaxed);
    assert!(faults as u64 > count, "only {faults} requests failed");
    println!(
        "{faults} requests were refused or dropped; {reruns} of {} commands needed a rerun",
        2 * count
    );
}

/// Each value of each resource, less those that tell when and how often it was written.
fn contents(repo: &Repo) -> BTreeMap<String, Value> {
    let is_stamp = |path: &str| {
        [
            "etag",
            "systemData",
            "createdOn",
            "updatedOn",
            "correlationId",
            "deploymentId",
            "duration",
        ]
        .iter()
        .any(|stamp| path.contains(stamp))
    };
    let tenant = repo.tenant();
    let bodies = tenant["resources"].as_array().unwrap().iter();
    let by_id = Value::from_iter(bodies.map(|body| (text(&body["id"]), body.clone())));
    let mut values = leaves(&by_id);
    values.retain(|path, _| !is_stamp(path));
    values
}

#[test]
fn under_lag_as_well_some_pushes_fail_and_their_reruns_leave_the_tenant_of_a_clean_push() {
    let clean = scenario();
    let ids_before = ids(&clean);
    clean.azsync(PUSH).succeeds();
    let (kept, expected) = (&ids_before & &ids(&clean), contents(&clean));

    let (count, reruns) = sum_over_seeds(|seed| {
        let mut repo = scenario();
        // Each lasts longer than the one that is waited out before it.
        for (option, milliseconds) in [
            ("deploymentLagMs", 400),
            ("readLagMs", 1_500),
            ("deletionLagMs", 2_000),
            ("replicationDelayMs", 3_000),
            ("policyLagMs", 4_000),
            ("graphLagMs", 5_000),
        ] {
            repo.sandbox_option(option, milliseconds);
        }
        let kinds = [
            "429",
            "500",
            "dropped-connection",
            "lost-reply",
            "truncated-body",
            "token-expiry",
            "concurrent-write",
            "never-ends",
        ];
        let run = repo
            .env("AZSYNC_OPERATION_TIMEOUT", "12")
            .sandbox_option(
                "faults",
                json!({ "seed": seed, "rate": 0.3, "kinds": kinds }),
            )
            .azsync(PUSH);
        assert!(ids(&repo).is_superset(&kept), "seed {seed}: {run}");
        let has_failed = run.code != Some(0);
        let mut progress = run.stderr.clone();
        if has_failed {
            assert!(
                run.code == Some(1) && !run.codes().is_empty(),
                "seed {seed}: {run}"
            );
            repo.env("AZSYNC_OPERATION_TIMEOUT", "600")
                .sandbox_option("faults", json!(null));
            progress += &repo.azsync(PUSH).succeeds().stderr;
        }
        assert!(progress.contains(", for Azure"), "seed {seed}: {progress}");
        assert_eq!(contents(&repo), expected, "seed {seed}: {run}");
        usize::from(has_failed)
    });
    assert!(reruns > 0, "no push failed");
    println!("{reruns} of {count} pushes needed a rerun");
}

#[test]
fn an_operation_that_never_ends_fails_its_step_in_time_and_deletes_nothing() {
    let mut repo = Repo::pulled();
    repo.env("AZSYNC_OPERATION_TIMEOUT", "1")
        .sandbox_option(
            "faults",
            json!({ "seed": 1, "rate": 1, "kinds": ["never-ends"] }),
        )
        .write_json(at(DATA, "a.json"), &table("a"))
        .remove(SPARE)
        .commit();
    let run = repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(each(&run, "outcome"), ["failed", "blocked"]);
    repo.sandbox_option("faults", json!(null));
    assert_eq!(repo.deploy().deleted(), [SPARE_ID]);
}
