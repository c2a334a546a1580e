//! Templates and their parameter files, and what stops a push before its first write.

use super::*;

fn with_a_pair() -> Repo {
    let repo = folders();
    repo.write_json(spare("app.json"), &named_table_or("default"))
        .write_json(spare("app.parameters.json"), &naming("given"))
        .commit();
    repo
}

#[test]
fn a_pair_deploys_once_whichever_half_changed() {
    let (template, parameters) = (spare("app.json"), spare("app.parameters.json"));
    let repo = with_a_pair();
    for changed in [
        vec![],
        vec![&template],
        vec![&parameters],
        vec![&template, &parameters],
    ] {
        changed.iter().for_each(|file| touch(&repo, file));
        let run = repo.azsync(PLAN).succeeds();
        assert_eq!(each(&run, "template"), [&template]);
        assert_eq!(each(&run, "parameters"), [&parameters]);
        assert_eq!(run.steps()[0]["resources"], json!([table_id("given")]));
        repo.commit();
    }
}

#[test]
fn a_bicep_template_pairs_with_json_parameters() {
    let repo = folders_with_a_stand_in();
    repo.write(spare("s.bicep"), "param a string");
    for value in ["added together", "edited alone"] {
        repo.write_json(
            spare("s.parameters.json"),
            &parameters(json!({ "a": value })),
        )
        .commit();
        let run = repo.azsync(PLAN).succeeds();
        assert_eq!(run.deployed(), ["s.bicep"]);
        assert_eq!(each(&run, "parameters"), [spare("s.parameters.json")]);
    }
}

#[test]
fn a_template_that_loses_its_parameters_is_not_deployed_with_its_defaults() {
    let repo = with_a_pair();
    repo.remove(spare("app.parameters.json")).commit();
    let run = repo.azsync(PUSH).succeeds().writes_nothing();
    assert_eq!(run.skipped(), [("app.parameters.json", "deletion-off")]);
}

#[test]
fn a_rename_deploys_nothing_unless_the_file_was_edited_too() {
    let repo = with_a_pair();
    repo.rename(spare("app.json"), spare("web.json"))
        .rename(spare("app.parameters.json"), spare("web.parameters.json"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deployed(), NOTHING);
    assert_eq!(
        run.skipped()
            .iter()
            .filter(|(_, why)| *why == "moved")
            .count(),
        4
    );

    touch(&repo, &spare("web.json"));
    assert_eq!(repo.azsync(PLAN).succeeds().deployed(), ["web.json"]);
}

#[test]
fn a_similar_new_file_is_deployed_and_the_old_one_judged_by_its_id() {
    let repo = folders();
    let policy = id(CONTOSO_ID, DEFINITIONS, "Require-Tag");
    repo.write_json(
        at(APPS, "old.json"),
        &generated([assignment("old", &policy)]),
    )
    .commit();
    repo.remove(at(APPS, "old.json"))
        .write_json(
            at(APPS, "new.json"),
            &generated([assignment("new", &policy)]),
        )
        .commit();
    assert!(
        repo.git(&["diff", "--name-status", "HEAD^"])
            .starts_with("R0")
    );
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deployed(), ["new.json"]);
    assert_eq!(run.deleted(), [id(APPS_ID, ASSIGNMENTS, "old")]);
}

#[test]
fn every_problem_is_reported_with_its_place_before_the_first_write() {
    let repo = folders();
    let mut limited = named_table();
    limited["parameters"]["name"]["allowedValues"] = json!(["a", "b"]);
    repo.write_json(spare("fine.json"), &table("fine"))
        .write(spare("broken.json"), "{\n  \"resources\": [}\n")
        .write_json(spare("bare.json"), &named_table())
        .write_json(spare("limited.json"), &limited)
        .write_json(spare("limited.parameters.json"), &naming("c"))
        .write_json(spare("typo.json"), &named_table_or("a"))
        .write_json(
            spare("typo.parameters.json"),
            &parameters(json!({ "nmae": "a" })),
        )
        .commit();

    let run = repo.azsync(PUSH).exits(1).writes_nothing();
    let problems = run.report["diagnostics"].as_array().unwrap();
    let places: Vec<_> = problems
        .iter()
        .map(|found| {
            (
                text(&found["path"]).strip_prefix(SPARE).unwrap(),
                found["line"].as_u64().unwrap(),
            )
        })
        .collect();
    assert_eq!(
        places,
        [
            ("/bare.json", 14),
            ("/broken.json", 2),
            ("/limited.parameters.json", 5),
            ("/typo.parameters.json", 5)
        ]
    );
    assert_mentions(&run.diagnostic("missing-parameter")["message"], "`name`");
    assert_mentions(&problems[3]["hint"], "`name`");
}

#[test]
fn a_nullable_parameter_needs_no_value() {
    for allows_variants in [false, true] {
        let repo = folders();
        let mut template = table("a");
        template["languageVersion"] = "2.0".into();
        template["resources"] = json!({ "table": route_table("a") });
        template["parameters"] = json!({ "note": { "type": "string", "nullable": true } });
        repo.setting("Core.AllowMultipleTemplateParameterFiles", allows_variants)
            .write_json(spare("a.json"), &template)
            .commit();
        assert_eq!(repo.azsync(PUSH).succeeds().deployed(), ["a.json"]);
    }
}

#[test]
fn a_parameter_file_that_is_named_like_a_template_is_never_sent() {
    let repo = with_a_pair();
    repo.write_json(spare("app.parameters.prod.json"), &naming("prod"))
        .commit();
    let run = repo
        .azsync(PUSH)
        .fails_with("misnamed-parameters")
        .writes_nothing();
    assert_mentions(
        &run.diagnostic("misnamed-parameters")["hint"],
        "<template>.parameters.json",
    );
}

#[test]
fn json_that_is_no_template_is_skipped_with_a_warning() {
    let repo = folders();
    repo.write_json(spare("owners.json"), &json!({ "team": "network" }));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.skipped(), [("owners.json", "not-a-template")]);
    assert_eq!(run.codes(), ["not-a-template"]);
}

#[test]
fn a_policy_definition_needs_no_template_and_keeps_its_expressions() {
    let repo = folders();
    let mut policy = definition("lone");
    policy["properties"]["policyRule"]["then"]["effect"] = "[parameters('effect')]".into();
    policy["properties"]["metadata"] =
        json!({ "since": "2025-01-01T00:00:00.000+02:00", "empty": "" });
    repo.write_json(
        at(CONTOSO, "lone.parameters.json"),
        &parameters(json!({ "input": policy })),
    )
    .commit();

    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(run.step("lone.parameters.json")["template"], Value::Null);
    let stored = &repo.resource(&id(CONTOSO_ID, DEFINITIONS, "lone")).unwrap()["properties"];
    assert_eq!(stored["policyRule"], policy["properties"]["policyRule"]);
    for key in ["since", "empty"] {
        assert_eq!(
            stored["metadata"][key],
            policy["properties"]["metadata"][key]
        );
    }
}
