//! `azsync expand`: which files and scope it takes, and what it shows.

use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "hunter2-Pa55";

/// A route table that is named by a parameter, and lies where its resource group does.
fn named_table() -> Value {
    let mut table = route_table("[parameters('name')]");
    table["location"] = "[resourceGroup().location]".into();
    let mut template = template([table]);
    template["parameters"] = json!({ "name": { "type": "string", "defaultValue": "rt-default" } });
    template
}

fn with_outputs(outputs: Value) -> Value {
    let mut template = template([]);
    let output = |(name, value)| (name, json!({ "type": "string", "value": value }));
    template["outputs"] = outputs.as_object().unwrap().iter().map(output).collect();
    template
}

fn no_repository() -> Repo {
    let repo = Repo::new();
    repo.remove(".git");
    repo
}

fn expand(repo: &Repo, arguments: &[&str]) -> Run {
    let mut command = repo.bare_command(&["--format", "json", "expand"]);
    let run = repo.run(command.args(arguments));
    assert_eq!(repo.stray_connections(), 0);
    run
}

#[track_caller]
fn check_table(run: Run, scope: &str, name: &str) {
    let resources = &run.succeeds().report["resources"];
    assert_eq!(resources[0]["id"], id(scope, ROUTE_TABLES, name));
    assert_eq!(resources.as_array().unwrap().len(), 1);
}

#[test]
fn the_folder_gives_the_scope_and_the_location() {
    let repo = Repo::pulled();
    repo.write_json(at(HUB, "rt.json"), &named_table());
    let run = expand(&repo, &["-C", HUB, "rt.json"]).succeeds();
    let location = &repo.resource(HUB_ID).unwrap()["location"];
    let table = json!({
        "id": id(HUB_ID, ROUTE_TABLES, "rt-default"),
        "type": ROUTE_TABLES,
        "apiVersion": "2024-05-01",
        "body": { "location": location, "properties": {} },
    });
    assert_eq!(run.report["resources"], json!([table]));
    assert_eq!(run.report["outputs"], json!({}));
    assert!(run.codes().is_empty(), "{run}");
    let elsewhere = expand(&repo, &[&at(HUB, "rt.json"), "--scope", DATA_ID]);
    check_table(elsewhere, DATA_ID, "rt-default");
}

#[test]
fn the_parameter_file_is_the_one_named_or_else_the_one_that_a_push_takes() {
    let repo = Repo::pulled();
    let (file, own) = (at(HUB, "rt.json"), at(HUB, "rt.parameters.json"));
    let variant = at(HUB, "rt.x1.parameters.json");
    repo.setting("Core.AllowMultipleTemplateParameterFiles", true)
        .write_json(&file, &named_table())
        .write_json(&own, &parameters(json!({ "name": "rt-own" })))
        .write_json(&variant, &parameters(json!({ "name": "rt-x1" })))
        .write_json("local.json", &parameters(json!({ "name": "rt-local" })))
        .write(".gitignore", "local.json");
    check_table(expand(&repo, &[&file]), HUB_ID, "rt-own");
    check_table(expand(&repo, &[&own]), HUB_ID, "rt-own");
    check_table(expand(&repo, &[&variant]), HUB_ID, "rt-x1");
    let ignored = expand(&repo, &[&file, "--parameters", "local.json"]);
    check_table(ignored, HUB_ID, "rt-local");
}

#[test]
fn every_pulled_file_declares_a_resource_of_the_tenant() {
    let repo = Repo::pulled();
    let files = repo.files();
    assert!(files.len() > 10);
    for file in files.keys().filter(|file| file.ends_with(".json")) {
        let run = expand(&repo, &[file]).succeeds();
        assert!(run.report["resources"][0]["id"].is_string(), "{file} {run}");
    }
}

#[test]
fn with_a_scope_no_repository_is_needed() {
    let repo = no_repository();
    repo.write_json("infra/rt.json", &named_table());
    expand(&repo, &["infra/rt.json"]).fails_with("no-repository");
    let run = expand(&repo, &["infra/rt.json", "--scope", HUB_ID]);
    let location = &run.report["resources"][0]["body"]["location"];
    assert_eq!(*location, json!({ "$unknown": true }));
    check_table(run, HUB_ID, "rt-default");

    let values = parameters(json!({ "name": "rt-own" }));
    repo.write_json("infra/rt.parameters.json", &values);
    let paired = expand(&repo, &["infra/rt.json", "--scope", HUB_ID]);
    check_table(paired, HUB_ID, "rt-own");
}

#[test]
fn with_a_scope_the_files_may_lie_outside_the_repository() {
    let repo = Repo::new();
    repo.write_json("rt.json", &named_table())
        .write_json("../values", &parameters(json!({ "name": "rt-far" })));
    let arguments = ["rt.json", "--parameters", "../values", "--scope", HUB_ID];
    expand(&repo, &arguments[..3]).fails_with("outside-repository");
    check_table(expand(&repo, &arguments), HUB_ID, "rt-far");
}

#[test]
fn what_cannot_be_expanded_is_an_error_that_names_the_cause() {
    let repo = Repo::new();
    let misspelled = parameters(json!({ "nmae": "x" }));
    repo.write_json("rt.json", &named_table())
        .write_json("lone.parameters.json", &misspelled)
        .write_json("data.json", &json!({ "a": 1 }))
        .write("broken.json", "{\n  \"resources\": [,\n");
    expand(&repo, &["rt.json"]).fails_with("no-scope");
    expand(&repo, &["rt.json", "--scope", "rg-hub"]).fails_with("usage");
    let scoped = |arguments: &[&str]| expand(&repo, &[arguments, &["--scope", HUB_ID]].concat());
    scoped(&["absent.json"]).fails_with("missing-file");
    scoped(&["../absent.json"]).fails_with("missing-file");
    scoped(&["."]).fails_with("missing-file");
    scoped(&["data.json"]).fails_with("no-template");
    scoped(&["lone.parameters.json"]).fails_with("no-template");
    scoped(&["lone.parameters.json", "--parameters", "data.json"]).fails_with("usage");
    scoped(&["broken.json"]).fails_with("invalid-json");

    let run = scoped(&["rt.json", "--parameters", "lone.parameters.json"]).exits(1);
    let problem = run.diagnostic("unknown-parameter");
    assert_eq!(problem["path"], "lone.parameters.json");
    assert_eq!(problem["line"], 5);
    assert_eq!(problem["hint"], "did you mean `name`?");
    assert_eq!(run.report["resources"], json!([]));
}

#[test]
fn what_is_not_deployed_is_left_out_and_what_is_in_doubt_is_noted() {
    let conditional = |name, condition: Value| {
        let mut table = route_table(name);
        table["condition"] = condition;
        table
    };
    let mut existing = route_table("rt-existing");
    existing["existing"] = true.into();
    let mut template = with_outputs(json!({ "next": "[fromNextYear()]" }));
    template["languageVersion"] = "2.0".into();
    template["resources"] = json!({
        "existing": existing,
        "never": conditional("rt-never", false.into()),
        "maybe": conditional("rt-maybe", "[empty(deployer().objectId)]".into()),
        "linked": {
            "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "linked",
            "properties": { "mode": "Incremental", "templateLink": { "relativePath": "a.json" } },
        },
    });
    let repo = no_repository();
    repo.write_json("t.json", &template);
    let run = expand(&repo, &["t.json", "--scope", HUB_ID]).succeeds();
    let resources = run.report["resources"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(resources.map(|resource| &resource["id"])),
        [
            &id(HUB_ID, ROUTE_TABLES, "rt-maybe"),
            &id(HUB_ID, "Microsoft.Resources/deployments", "linked")
        ]
    );
    assert_eq!(run.report["outputs"]["next"], json!({ "$unknown": true }));
    assert_eq!(
        run.codes(),
        ["not-evaluated", "partly-known", "partly-known"]
    );
}

#[test]
fn every_format_shows_the_resources_and_masks_secrets() {
    let mut template = with_outputs(json!({ "key": "[concat('key=', parameters('key'))]" }));
    template["parameters"] = json!({ "key": { "type": "secureString" } });
    template["resources"] = json!([route_table("rt-new")]);
    template["resources"][0]["tags"] = json!({ "key": "[parameters('key')]" });
    let repo = no_repository();
    repo.write_json("t.json", &template)
        .write_json("t.parameters.json", &parameters(json!({ "key": SECRET })));
    for format in ["text", "json", "markdown"] {
        let arguments = ["expand", "t.json", "--scope", HUB_ID, "-v", "--format"];
        let run = repo.run(repo.bare_command(&arguments).arg(format));
        let shown = run.succeeds().to_string();
        assert!(shown.contains("routeTables/rt-new"), "{shown}");
        assert_eq!(shown.matches(r#""key": "(secret)""#).count(), 2, "{shown}");
        assert!(!shown.contains(SECRET), "{shown}");
    }
}

#[test]
fn the_environment_is_that_of_the_chosen_cloud() {
    let mut repo = no_repository();
    let outputs = json!({ "storage": "[environment().suffixes.storage]" });
    repo.write_json("t.json", &with_outputs(outputs));
    for (cloud, suffix) in [("", "core.windows.net"), ("china", "core.chinacloudapi.cn")] {
        repo.env("ARM_ENVIRONMENT", cloud);
        let run = expand(&repo, &["t.json", "--scope", "/"]).succeeds();
        assert_eq!(run.report["outputs"]["storage"], suffix);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_template_that_explodes_is_unknown_under_a_cap_on_memory_and_time() {
    let repo = no_repository();
    let doubled =
        "[reduce(range(0, 99), 'ab', lambda('a', 'b', format('{0}{0}', lambdaVariables('a'))))]";
    let nested = format!("[{}1{}]", "not(".repeat(99_999), ")".repeat(99_999));
    let capped =
        r#"ulimit -d 524288 && ulimit -t 60 && exec "$0" expand t.json --scope / --format json"#;
    for expression in [doubled, &nested] {
        repo.write_json("t.json", &with_outputs(json!({ "it": expression })));
        let mut shell = repo.program("sh");
        let run = repo.run(shell.args(["-c", capped, env!("CARGO_BIN_EXE_azsync")]));
        let run = run.succeeds();
        assert_eq!(run.codes(), ["not-evaluated", "partly-known"]);
        assert_eq!(run.report["outputs"], json!({ "$unknown": true }));
    }
}

#[cfg(unix)]
#[test]
fn without_a_repository_bicep_reads_only_below_the_directory() {
    let mut repo = no_repository();
    repo.env("AZSYNC_BICEP", fixture("bicep-stand-in"));
    std::os::unix::fs::symlink(repo.outside(""), repo.path("link")).unwrap();
    for (path, code) in [("..", "bicep-path"), ("link", "symlink")] {
        let source = format!("var tenant = loadTextContent('{path}/tenant.json')");
        repo.write("a.bicep", source);
        expand(&repo, &["a.bicep", "--scope", HUB_ID]).fails_with(code);
    }
}

#[test]
#[ignore = "needs bicep"]
fn bicep_is_compiled_with_its_modules_and_either_kind_of_parameter_file() {
    let repo = no_repository();
    let module = "param name string\nresource table 'Microsoft.Network/routeTables@2023-09-01' = {\n  \
        name: name\n  location: 'northeurope'\n  tags: loadJsonContent('tags.json')\n}";
    let main = "param name string\nmodule table '../lib/table.bicep' = { name: 'table', params: { name: name } }";
    let values = "using '../app/main.bicep'\nparam name = 'rt-prod'";
    repo.write("lib/table.bicep", module)
        .write("lib/tags.json", r#"{"stage": "prod"}"#)
        .write("app/main.bicep", main)
        .write("stages/prod.bicepparam", values)
        .write_json("prod.json", &parameters(json!({ "name": "rt-prod" })));
    for files in [
        &["stages/prod.bicepparam"][..],
        &["app/main.bicep", "--parameters", "stages/prod.bicepparam"],
        &["app/main.bicep", "--parameters", "prod.json"],
    ] {
        let run = expand(&repo, &[files, &["--scope", HUB_ID]].concat()).succeeds();
        let table = &run.report["resources"][1];
        assert_eq!(table["id"], id(HUB_ID, ROUTE_TABLES, "rt-prod"));
        assert_eq!(table["body"]["tags"]["stage"], "prod");
    }
}
