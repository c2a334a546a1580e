//! A change to what a Bicep file reaches redeploys its users, and nothing else.

use super::*;

/// The way from the spare resource group's folder to the repository's root.
fn up() -> String {
    "../".repeat(SPARE.split('/').count())
}

fn add_unit(repo: &Repo, folder: &str, stem: &str, source: &str) {
    repo.write(at(folder, &format!("{stem}.bicep")), source)
        .write(
            at(folder, &format!("{stem}.bicepparam")),
            format!("using '{stem}.bicep'"),
        );
}

#[test]
fn each_kind_of_input_redeploys_its_users_wherever_it_lies() {
    let repo = folders_with_a_stand_in();
    let lib = format!("{}lib", up());
    add_unit(
        &repo,
        DATA,
        "other",
        &format!("module m '{lib}/outer.bicep' = {{}}"),
    );
    add_unit(&repo, SPARE, "bystander", "param a string");
    let main = format!(
        "import {{ t }} from '{lib}/types.bicep'\nmodule m '{lib}/outer.bicep' = {{}}\n\
         module j 'module.json' = {{}}\nvar r = loadJsonContent('rules.json')\nvar s = loadTextContent('parts/run.sh')"
    );
    repo.write(spare("main.bicep"), main)
        .write(
            spare("main.bicepparam"),
            "using 'main.bicep'\nextends 'base.bicepparam'",
        )
        .write("lib/outer.bicep", "module m 'inner.bicep' = {}");
    let inputs = [
        (
            "lib/inner.bicep".to_owned(),
            &["other.bicep", "main.bicep"][..],
        ),
        ("lib/types.bicep".to_owned(), &["main.bicep"]),
        (spare("module.json"), &["main.bicep"]),
        (spare("rules.json"), &["main.bicep"]),
        (spare("parts/run.sh"), &["main.bicep"]),
        (spare("base.bicepparam"), &["main.bicep"]),
    ];
    for (file, _) in &inputs {
        repo.write(
            file,
            if file.ends_with(".json") {
                "{ \"resources\": [] }"
            } else {
                "// Input"
            },
        );
    }
    for (file, users) in inputs {
        repo.commit();
        touch(&repo, &file);
        let run = repo.azsync(PLAN).succeeds();
        assert_eq!(
            (run.deployed(), run.codes()),
            (users.to_vec(), vec![]),
            "{file}"
        );
    }
}

#[test]
fn a_module_beside_its_user_is_not_deployed_unless_it_has_parameters_of_its_own() {
    let repo = folders_with_a_stand_in();
    add_unit(&repo, SPARE, "main", "module m 'part.bicep' = {}");
    repo.write(spare("part.bicep"), "param a string");
    assert_eq!(repo.azsync(PLAN).succeeds().deployed(), ["main.bicep"]);

    repo.write(spare("part.bicepparam"), "using 'part.bicep'");
    assert_eq!(
        repo.azsync(PLAN).succeeds().deployed(),
        ["main.bicep", "part.bicep"]
    );
}

#[test]
fn modules_that_only_use_each_other_are_not_passed_over() {
    let repo = folders_with_a_stand_in();
    repo.write(spare("a.bicep"), "module m 'b.bicep' = {} // broken")
        .write(spare("b.bicep"), "module m 'a.bicep' = {} // broken");
    let run = repo.azsync(PLAN).exits(1);
    assert!(run.stdout.contains("BCP007"), "{run}");
}

#[test]
fn a_base_parameter_file_is_not_deployed_and_those_that_extend_it_are() {
    for base in ["base.bicepparam", "main.xbase.bicepparam"] {
        let repo = folders_with_a_stand_in();
        repo.setting("Core.AllowMultipleTemplateParameterFiles", true)
            .write(spare("main.bicep"), "param a string")
            .write(spare(base), "using none");
        for name in ["main.x1.bicepparam", "main.x2.bicepparam"] {
            repo.write(spare(name), format!("using 'main.bicep'\nextends '{base}'"));
        }
        repo.commit();
        touch(&repo, &spare(base));
        let run = repo.azsync(PLAN).succeeds();
        assert_eq!(
            each(&run, "name"),
            ["AzOps-main.x1-B9EE", "AzOps-main.x2-B9EE"]
        );
    }
}

#[test]
fn a_parameter_file_whose_using_names_another_template_is_warned_of() {
    let repo = folders_with_a_stand_in();
    repo.write(spare("a.bicep"), "param a string")
        .write("lib/b.bicep", "param a string")
        .write(
            spare("a.bicepparam"),
            format!("using '{}lib/b.bicep'", up()),
        )
        .commit();
    touch(&repo, "lib/b.bicep");
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(run.deployed(), ["a.bicep"]);
    assert_mentions(&run.diagnostic("other-template")["message"], "lib/b.bicep");
}

#[test]
fn using_pairs_a_parameter_file_with_a_template_in_another_folder_only() {
    let repo = folders_with_a_stand_in();
    repo.write(at(APPS, "shared.bicep"), "param a string")
        .write(spare("app.bicepparam"), "using '../shared.bicep'")
        .write_json(
            spare("app.deploymentStacks.json"),
            &json!({ "actionOnUnmanage": "detachAll" }),
        )
        .commit();
    touch(&repo, &at(APPS, "shared.bicep"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(
        (each(&run, "scope"), each(&run, "name")),
        (vec![SPARE_ID], vec!["AzOps-app-B9EE"])
    );
    assert_eq!(
        run.step("shared.bicep")["stack"],
        spare("app.deploymentStacks.json")
    );

    repo.write(at(APPS, "prod.bicepparam"), "using 'shared.bicep'");
    repo.azsync(PLAN).fails_with("missing-template");
}

#[test]
fn a_template_and_its_build_output_deploy_once() {
    let repo = folders_with_a_stand_in();
    add_unit(&repo, SPARE, "main", "param a string");
    repo.write_json(spare("main.json"), &table("built"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(
        (run.deployed(), run.skipped()),
        (vec!["main.bicep"], vec![("main.json", "shadowed")])
    );
}

#[test]
fn the_compiler_is_needed_only_when_a_bicep_file_is_involved() {
    let mut repo = folders();
    add_unit(&repo, SPARE, "main", "param a string");
    repo.commit();
    repo.env("AZSYNC_BICEP", "").env("PATH", "");
    let run = repo.azsync(PLAN).fails_with("bicep-missing");
    assert_mentions(&run.diagnostic("bicep-missing")["hint"], "az bicep install");

    repo.write_json(spare("plain.json"), &table("a"));
    assert_eq!(repo.azsync(PLAN).succeeds().deployed(), ["plain.json"]);
}

#[test]
#[ignore = "needs Bicep"]
fn the_real_compiler_follows_modules_and_imports_and_explains_an_error() {
    let repo = folders();
    let module = "import { stage } from 'names.bicep'\n\
        resource table 'Microsoft.Network/routeTables@2023-09-01' = {\n  name: 'a'\n  location: 'northeurope'\n  tags: { stage: stage }\n}";
    repo.write(
        spare("main.bicep"),
        format!("module m '{}lib/table.bicep' = {{ name: 'm' }}", up()),
    )
    .write("lib/table.bicep", module)
    .write("lib/names.bicep", "@export()\nvar stage = 'test'")
    .commit();
    repo.write("lib/names.bicep", "@export()\nvar stage = 'prod'")
        .commit();
    assert_eq!(
        repo.azsync(PLAN).succeeds().step("main.bicep")["changes"][0]["properties"],
        json!([{ "path": "tags.stage", "before": "test", "after": "prod" }])
    );

    repo.write("lib/names.bicep", "@export()\nvar stage = = 'prod'")
        .commit();
    let run = repo.azsync(PUSH).exits(1).writes_nothing();
    let problems = run.report["diagnostics"].as_array().unwrap();
    let problem = problems
        .iter()
        .find(|found| found["path"] == "lib/names.bicep")
        .unwrap();
    assert_eq!(problem["line"], 2);
    assert!(problem.to_string().contains("BCP009"), "{run}");
}
