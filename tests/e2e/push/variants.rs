//! Several parameter files for one template.

use super::*;

const ALLOW: &str = "Core.AllowMultipleTemplateParameterFiles";
const DEPLOY_ALL: &str = "Core.DeployAllMultipleTemplateParameterFiles";
const PARALLEL: &str = "Core.ParallelDeployMultipleTemplateParameterFiles";
const BOTH: [&str; 2] = ["AzOps-t.x1-B9EE", "AzOps-t.x2-B9EE"];

fn with_variants(switched_on: &[&str]) -> Repo {
    let repo = folders();
    for key in switched_on {
        repo.setting(key, true);
    }
    repo.write_json(spare("t.json"), &named_table())
        .write_json(spare("t.x1.parameters.json"), &naming("one"))
        .write_json(spare("t.x2.parameters.json"), &naming("two"))
        .commit();
    repo
}

#[test]
fn without_the_setting_the_error_names_it() {
    let run = with_variants(&[DEPLOY_ALL, PARALLEL])
        .azsync(PLAN)
        .fails_with("missing-template");
    assert_mentions(&run.diagnostic("missing-template")["hint"], ALLOW);
}

#[test]
fn each_changed_parameter_file_is_a_deployment() {
    let repo = with_variants(&[ALLOW]);
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(
        (each(&run, "name"), run.skipped(), run.codes()),
        (BOTH.to_vec(), vec![], vec![])
    );
    assert!(repo.resource(&table_id("one")).is_some() && repo.resource(&table_id("two")).is_some());

    touch(&repo, &spare("t.x2.parameters.json"));
    assert_eq!(
        each(&repo.azsync(PLAN).succeeds(), "name"),
        ["AzOps-t.x2-B9EE"]
    );
}

#[test]
fn a_changed_template_reaches_unchanged_files_only_with_deploy_all() {
    let repo = with_variants(&[ALLOW]);
    touch(&repo, &spare("t.json"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deployed(), NOTHING);
    assert_eq!(
        run.skipped(),
        [
            ("t.json", "needs-parameters"),
            ("t.x1.parameters.json", "parameters-unchanged"),
            ("t.x2.parameters.json", "parameters-unchanged")
        ]
    );
    repo.setting(DEPLOY_ALL, true);
    assert_eq!(each(&repo.azsync(PLAN).succeeds(), "name"), BOTH);
}

#[test]
fn with_deploy_all_the_template_is_not_also_deployed_with_its_defaults() {
    let repo = with_variants(&[ALLOW, DEPLOY_ALL]);
    repo.write_json(spare("t.json"), &named_table_or("default"));
    assert_eq!(each(&repo.azsync(PLAN).succeeds(), "name"), BOTH);
}

#[test]
fn the_files_overlap_only_with_the_parallel_setting() {
    for (settings, takes_turns) in [(&[ALLOW][..], true), (&[ALLOW, PARALLEL], false)] {
        let run = with_variants(settings).azsync(PLAN).succeeds();
        assert_eq!(
            waits_for(&run, "t.x2.parameters.json", "t.x1.parameters.json"),
            takes_turns
        );
    }
}

#[test]
fn the_suffix_can_be_another_and_need_only_be_contained() {
    let repo = with_variants(&[ALLOW]);
    repo.setting("Core.MultipleTemplateParameterFileSuffix", "env")
        .write_json(spare("t.test-env.parameters.json"), &naming("test"));
    assert_eq!(
        each(&repo.azsync(PLAN).succeeds(), "name"),
        ["AzOps-t.test-env-B9EE"]
    );
    touch(&repo, &spare("t.x1.parameters.json"));
    repo.azsync(PLAN).fails_with("missing-template");
}

#[test]
fn templates_with_dots_in_their_names_deploy_once_each() {
    let repo = folders_with_a_stand_in();
    for key in [ALLOW, DEPLOY_ALL, PARALLEL] {
        repo.setting(key, true);
    }
    repo.write(spare("a.westeurope.bicep"), "param a string")
        .write(
            spare("a.westeurope.x1.bicepparam"),
            "using 'a.westeurope.bicep'",
        )
        .write_json(spare("b.westeurope.json"), &table("b"))
        .commit();
    touch(&repo, &spare("a.westeurope.bicep"));
    touch(&repo, &spare("b.westeurope.json"));
    assert_eq!(
        each(&repo.azsync(PLAN).succeeds(), "name"),
        ["AzOps-a.westeurope.x1-B9EE", "AzOps-b.westeurope-B9EE"]
    );
}
