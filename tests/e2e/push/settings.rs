//! The keys of `settings.json` that steer a push. Those for `.x` files are in `variants`.

use super::*;

#[test]
fn the_region_is_the_location_and_ends_the_name() {
    let repo = folders();
    repo.setting("Core.DefaultDeploymentRegion", "westeurope")
        .write_json(at(APPS, "a.json"), &template([definition("a")]))
        .commit();
    // Only the committed file counts in a real push.
    repo.setting("Core.DefaultDeploymentRegion", "eastus");
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(each(&run, "name"), ["AzOps-a-16FA"]);
    assert_eq!(run.writes()[0].body["location"], "westeurope");
}

#[test]
fn the_accelerators_state_folder_works_on_a_laptop_and_on_github() {
    let mut repo = folders();
    let settings = "{ 'Version': 1, 'DynamicTree': {
        'AzOps': { 'Core.WhatifExcludedChangeTypes': 'NoChange' },
        '|Pipelines': { '!Condition': 'EnvAzDevPipeline -or -not OSWindows', 'AzOps.Core.State': '%PIPELINE_WORKSPACE%/s/root' },
        '|GitHub': { '!Condition': 'EnvGithubAction', 'AzOps.Core.State': '%GITHUB_WORKSPACE%/hosted' } } }";
    repo.write("settings.json", settings).commit();
    repo.write_json("root/laptop.json", &template([]))
        .write_json("hosted/github.json", &template([]));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!((run.deployed(), run.codes()), (vec!["laptop.json"], vec![]));

    let workspace = repo.root();
    repo.env("GITHUB_ACTION", "run")
        .env("GITHUB_WORKSPACE", workspace);
    assert_eq!(repo.azsync(PLAN).succeeds().deployed(), ["github.json"]);
}

#[test]
fn moving_the_state_folder_with_its_setting_deploys_and_deletes_nothing() {
    let repo = folders();
    repo.write_json(at(APPS, "a.json"), &generated([definition("a")]))
        .commit();
    repo.rename("root", "azure/state")
        .setting("Core.State", "azure/state");
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!((run.steps().len(), run.codes()), (0, vec![]));
}

#[test]
fn a_misspelt_key_warns_and_a_wrong_type_stops_the_push() {
    let repo = folders();
    repo.setting("Core.DefaultDeploymentRegoin", "westeurope")
        .write_json(spare("a.json"), &table("a"));
    let run = repo.azsync(PLAN).succeeds();
    assert_mentions(
        &run.diagnostic("unknown-setting")["hint"],
        "Core.DefaultDeploymentRegion",
    );

    repo.setting("Core.CustomTemplateResourceDeletion", "false")
        .commit();
    let run = repo
        .azsync(PUSH)
        .fails_with("invalid-setting")
        .writes_nothing();
    let problem = run.diagnostic("invalid-setting");
    assert_eq!(
        (&problem["path"], &problem["line"]),
        (&json!("settings.json"), &json!(6))
    );
}

#[test]
fn ignored_files_are_neither_read_nor_deleted() {
    let repo = folders();
    repo.setting("Ignore", json!(["*/rg-spare", "*.draft.json"]))
        .write_json(at(APPS, "old.draft.json"), &generated([definition("a")]))
        .commit();
    repo.remove(at(APPS, "old.draft.json"))
        .write(spare("broken.json"), "garbage");
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(
        run.skipped(),
        [("old.draft.json", "ignored"), ("broken.json", "ignored")]
    );
    assert_eq!((run.steps().len(), run.codes()), (0, vec![]));
}

#[test]
fn only_the_listed_kinds_are_deleted_with_their_generated_file() {
    let repo = folders();
    repo.setting(
        "Core.DeletionSupportedResourceType",
        json!(["policyAssignments"]),
    )
    .write_json(
        at(APPS, "a.json"),
        &generated([assignment("a", &id("", DEFINITIONS, "built-in"))]),
    )
    .write_json(at(APPS, "d.json"), &generated([definition("d")]))
    .commit();
    repo.remove(at(APPS, "a.json")).remove(at(APPS, "d.json"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deleted(), [id(APPS_ID, ASSIGNMENTS, "a")]);
    assert_eq!(run.skipped(), [("d.json", "deletion-unsupported")]);
}

#[test]
fn a_settings_file_from_elsewhere_takes_the_place_of_the_repositorys() {
    let repo = folders();
    repo.setting("Core.DefaultDeploymentRegion", "westeurope")
        .rename("settings.json", "../other.json")
        .write("settings.json", "garbage")
        .write_json(spare("a.json"), &table("a"));
    let run = repo
        .azsync(&[PLAN, &["--settings", "../other.json"]].concat())
        .succeeds();
    assert_eq!(each(&run, "name"), ["AzOps-a-16FA"]);
}
