//! The input `expect`, in the workflow that `init --approve` writes.

use std::fs;

use yaml_rust2::Yaml;

use super::runner::{Outcome, yaml};
use super::*;

fn hub() -> Hub {
    let mut hub = Hub::new(folders());
    hub.repo.remove(".github");
    hub.repo
        .azsync(&["init", "--approve", "--action", "tools/azsync@v1.0.0"])
        .succeeds();
    hub.repo.commit();
    let handed_over = hub.repo.outside("home");
    hub.set("runner.temp", handed_over.to_str().unwrap());
    hub
}

/// The inputs of each use of the Action: to plan, to apply an empty plan, and to apply an approved one.
fn uses(hub: &Hub) -> Vec<Yaml> {
    let workflow = yaml(&hub.repo.read(".github/workflows/azsync-push.yml"));
    let steps = members(&workflow["jobs"]).flat_map(|(_, job)| job["steps"].as_vec().unwrap());
    let own = steps.filter(|step| step["uses"].as_str() == Some("tools/azsync@v1.0.0"));
    own.map(|step| step["with"].clone()).collect()
}

fn run(hub: &mut Hub, step: usize) -> Outcome {
    let before = hub.repo.git(&["rev-parse", "HEAD^"]);
    hub.run(&uses(hub)[step], "push", &json!({ "before": before }))
}

/// Publishes `main` and plans it. Returns whether the plan has changes.
fn plan(hub: &mut Hub) -> bool {
    hub.repo.git(&["push", "--quiet", "origin", "+main"]);
    let planned = run(hub, 0).exits(0);
    let artifact = hub.repo.outside("home/azsync-plan.json");
    fs::copy(&planned.outputs["report-file"], artifact).unwrap();
    planned.outputs["has-changes"] == "true"
}

/// Publishes `main`, and returns the code that its plan fails with.
fn refused_plan(hub: &mut Hub) -> Value {
    hub.repo.git(&["push", "--quiet", "origin", "+main"]);
    run(hub, 0).exits(1).report()["diagnostics"][0]["code"].clone()
}

fn note_empty_plan(hub: &mut Hub) -> Outcome {
    run(hub, 1)
}

fn apply(hub: &mut Hub) -> Outcome {
    run(hub, 2)
}

#[test]
fn a_merge_is_planned_by_the_reader_and_applied_only_as_planned() {
    let mut hub = hub();
    // An earlier run may have been rejected, so the first one takes no base from its event.
    assert_eq!(refused_plan(&mut hub), "unknown-base");
    hub.set("inputs.base", "HEAD");
    assert!(!plan(&mut hub));
    note_empty_plan(&mut hub).exits(0);
    hub.set("inputs.base", "");
    let start = hub.remote("refs/heads/main");
    assert_eq!(hub.remote(DEPLOYED), start);

    let merged = add_table(&hub, "rt");
    assert!(plan(&mut hub));
    let journal = hub.remote(JOURNAL);
    hub.repo.put_resource(live(SPARE_ID, route_table("rt")));
    let refused = apply(&mut hub).exits(1);
    assert!(
        refused.summary.contains("created in Azure"),
        "{}",
        refused.summary
    );
    assert_eq!(
        [hub.remote(DEPLOYED), hub.remote(JOURNAL)],
        [start, journal]
    );

    assert!(plan(&mut hub));
    apply(&mut hub).exits(0);
    assert_eq!(hub.remote(DEPLOYED), merged);
    assert_eq!(
        hub.server.state().sign_ins,
        ["previewer", "deployer"].repeat(2)
    );
}

#[test]
fn nobody_is_asked_to_approve_a_plan_whose_push_could_not_start() {
    let mut hub = hub();
    add_table(&hub, "rt");
    let preview = "{ dry-run: true, offline: true }";
    assert_eq!(refused_plan(&mut hub), "unknown-base");
    assert_eq!(hub.remote(JOURNAL), "");
    hub.with(preview).exits(0);

    hub.set("inputs.base", "HEAD^");
    assert!(plan(&mut hub));
    apply(&mut hub).exits(0);
    hub.set("inputs.base", "");
    hub.repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    hub.repo
        .write_json(spare("other.json"), &table("other"))
        .commit();
    assert_eq!(refused_plan(&mut hub), "diverged");
    hub.with(preview).exits(0);

    let misused = hub.with("{ for-approval: true }").exits(1);
    assert_eq!(misused.report()["diagnostics"][0]["code"], "usage");
}

#[test]
fn after_a_rewrite_of_history_the_plan_makes_up_for_what_the_push_does() {
    let mut hub = hub();
    add_table(&hub, "rt");
    hub.set("inputs.base", "HEAD^");
    plan(&mut hub);
    apply(&mut hub).exits(0);
    tag_in_file(&hub.repo, &spare("rt.json"), "rewritten away");
    hub.repo.commit();
    plan(&mut hub);
    apply(&mut hub).exits(0);

    hub.repo.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    hub.repo.write("README.md", "instead").commit();
    assert!(plan(&mut hub));
    apply(&mut hub).exits(0);
    assert_eq!(live_tag(&hub.repo, &table_id("rt")), "");
}

#[test]
fn the_plan_of_a_pull_request_with_a_secret_is_applied_after_its_merge() {
    let mut hub = Hub::new(folders());
    hub.with("{ base: HEAD }").exits(0);
    hub.repo.git(&["switch", "--quiet", "--create", "topic"]);
    let mut file = table("rt");
    file["resources"][0]["tags"] = json!({ "adminPassword": "made-up" });
    hub.repo.write_json(spare("rt.json"), &file).commit();
    let planned = hub.pull_request(REPOSITORY).exits(0);

    hub.repo.git(&["switch", "--quiet", "main"]);
    hub.repo.git(&[
        "merge",
        "--quiet",
        "--no-ff",
        "--message",
        "Merged",
        "topic",
    ]);
    hub.repo.git(&["push", "--quiet", "origin", "main"]);
    let inputs = json!({ "expect": planned.outputs["report-file"], "client-id": "deployer", "tenant-id": TENANT_ID });
    hub.with(&inputs.to_string()).exits(0);
    assert!(hub.repo.resource(&table_id("rt")).is_some());
}
