//! What a push costs: how many requests and compilations, and how much of it runs at once.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

const TENANT_CHECK: &str = "/providers/Microsoft.Management/managementGroups";

/// A pulled repository with `count` more resource groups in one subscription, and their folders.
fn with_groups(count: usize) -> (Repo, Vec<String>) {
    let repo = Repo::new();
    let names: Vec<_> = (0..count).map(|n| format!("rg-{n}")).collect();
    repo.edit_tenant(|tenant| {
        let groups = names.iter().map(|name| {
            json!({
                "id": format!("{APPS_ID}/resourceGroups/{name}"), "name": name,
                "type": "Microsoft.Resources/resourceGroups", "location": "northeurope",
            })
        });
        tenant["resources"].as_array_mut().unwrap().extend(groups);
    });
    repo.azsync(&["pull", "--commit"]).succeeds();
    (repo, names.iter().map(|name| at(APPS, name)).collect())
}

fn with_independent_deployments(count: usize) -> Repo {
    let (repo, folders) = with_groups(count);
    let mut table = route_table("rt");
    table["properties"]["routes"] = json!([]);
    for folder in folders {
        repo.write_json(at(&folder, "rt.json"), &template([table.clone()]));
    }
    repo.commit();
    repo
}

/// How many requests there are of each kind. Polls are left out: their number depends on time.
fn tally(run: &Run) -> Vec<(&str, usize)> {
    let mut counts = BTreeMap::new();
    for request in &run.requests {
        let path = request.path.to_lowercase();
        let kind = match request.method.as_str() {
            "GET" if path.contains("/operation") => continue,
            "PUT" => "deploy",
            "POST" if path.ends_with("/whatif") => "what-if",
            "GET" if path.contains("/deployments/") => "read deployment",
            "GET" if path.ends_with("/routetables/rt") => "read resource",
            _ => &request.path,
        };
        *counts.entry(kind).or_default() += 1;
    }
    counts.into_iter().collect()
}

#[test]
fn requests_grow_with_the_deployments_and_not_with_the_tree() {
    for count in [1, 8] {
        let repo = with_independent_deployments(count);
        let preview = repo.azsync(&["push", "--dry-run"]).succeeds();
        assert_eq!(
            tally(&preview),
            [
                (TENANT_CHECK, 1),
                ("read resource", count),
                ("what-if", count)
            ]
        );

        // The table is read for the plan, again for its routes just before the write, and to verify.
        let push = repo.azsync(&["push"]).succeeds();
        assert_eq!(
            tally(&push),
            [
                (TENANT_CHECK, 1),
                ("deploy", count),
                ("read deployment", count),
                ("read resource", 3 * count)
            ]
        );
        assert_eq!(repo.azsync(&["push"]).succeeds().requests, []);
    }
}

/// How many deployments a push starts while none of them ends.
#[cfg(unix)]
fn started_at_once(deployments: usize, arguments: &[&str]) -> usize {
    let mut repo = with_independent_deployments(deployments);
    repo.sandbox_option("deploymentMs", 3_600_000);
    repo.serve();
    let mut push = repo
        .command(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let log = repo.outside("tenant.json.requests.jsonl");
    let started = loop {
        let log = std::fs::read_to_string(&log).unwrap();
        let (started, polls) = (
            log.matches(r#""method":"PUT""#).count(),
            log.matches("/operationresults/").count(),
        );
        // By now every step that may run has had time for several requests.
        if started > 0 && polls >= 3 * started {
            break started;
        }
        assert_eq!(push.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(20));
    };
    push.kill().unwrap();
    push.wait().unwrap();
    started
}

#[cfg(unix)]
#[test]
fn independent_deployments_run_side_by_side_up_to_a_bound() {
    assert_eq!(started_at_once(70, &["push"]), 64);
    assert_eq!(started_at_once(5, &["push", "--jobs", "3"]), 3);
}

#[cfg(unix)]
#[test]
fn fifty_units_compile_their_template_once_for_each_version_of_it() {
    let (mut repo, folders) = with_groups(50);
    repo.env("AZSYNC_BICEP", fixture("bicep-stand-in"));
    let up = "../".repeat(folders[0].split('/').count());
    for folder in &folders {
        repo.write(at(folder, "a.bicepparam"), format!("using '{up}a.bicep'"));
    }
    repo.write("a.bicep", "param a string").commit();
    repo.write("a.bicep", "param a string // edited").commit();
    for _ in 0..2 {
        assert_eq!(
            repo.azsync(&["push", "--dry-run", "--offline"])
                .succeeds()
                .steps()
                .len(),
            50
        );
        let runs = std::fs::read_to_string(repo.outside("home/runs")).unwrap();
        assert_eq!(
            runs.lines().count(),
            2,
            "one for the base and one for the head"
        );
    }
}

#[cfg(unix)]
#[test]
fn distinct_bicep_files_compile_side_by_side() {
    let (mut repo, folders) = with_groups(2);
    repo.env("AZSYNC_BICEP", fixture("bicep-stand-in"));
    for (n, folder) in folders.iter().enumerate() {
        repo.write(at(folder, "a.bicep"), format!("// rendezvous {n}"));
        repo.write_json(
            at(folder, "a.parameters.json"),
            &parameters(json!({ "a": "x" })),
        );
    }
    assert_eq!(
        repo.azsync(&["push", "--dry-run", "--offline"])
            .succeeds()
            .steps()
            .len(),
        2
    );
}
