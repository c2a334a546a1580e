//! Parameter files whose template is gone.

use super::*;

const NETWORK: &str = "
param hubRg string
param tables array

resource table 'Microsoft.Network/routeTables@2023-09-01' = [for name in tables: {
  name: name
  location: 'northeurope'
  tags: { hub: hubRg }
  properties: {
    routes: [for index in range(0, 2): {
      name: 'route-${index}'
      properties: { addressPrefix: '10.${index}.0.0/16', nextHopType: 'None' }
    }]
  }
}]";

const NETWORK_PARAMETERS: &str = r#"{
  // The hub, and a table for each spoke.
  "contentVersion": "1.0.0.0",
  "parameters": {
    "tables": { "value": ["first-draft"] },
    "hubRG": { "value": "rg-hub" }, // Spelled otherwise in the template.
    "tables": { "value": ["rt-a", "rt-b"] }
  }
}"#;

const BOTH_SKIPPED: [(&str, &str); 2] = [
    ("network.bicep", "deletion-off"),
    ("network.parameters.json", "orphaned-parameters"),
];

fn with_a_pair(template: &str, parameters: &str) -> Repo {
    let repo = folders();
    repo.write(spare("network.bicep"), template)
        .write(spare("network.parameters.json"), parameters)
        .commit();
    repo
}

#[test]
#[ignore = "needs Bicep"]
fn a_bicep_file_and_its_untidy_parameters_are_added_and_then_deleted() {
    let repo = with_a_pair(NETWORK, NETWORK_PARAMETERS);
    let added = repo.azsync(PUSH).succeeds();
    assert_eq!(each(&added, "name"), ["AzOps-network-B9EE"]);
    assert_eq!(added.writes().len(), 1);
    assert_eq!(added.diagnostic("duplicate-key")["line"], 7);
    assert_eq!(
        added.steps()[0]["resources"],
        json!([table_id("rt-a"), table_id("rt-b")])
    );

    repo.remove(SPARE).commit();
    let deleted = repo.azsync(PUSH).succeeds().writes_nothing();
    assert_eq!(deleted.skipped(), BOTH_SKIPPED);
    assert_eq!(
        repo.resource(&table_id("rt-b")).unwrap()["tags"]["hub"],
        "rg-hub"
    );
}

#[test]
fn a_deleted_pair_is_not_read_so_it_needs_no_compiler_and_may_be_garbage() {
    for (template, parameters) in [(NETWORK, NETWORK_PARAMETERS), ("\0}{", "\0{ not JSON")] {
        let mut repo = with_a_pair(template, parameters);
        repo.env("AZSYNC_BICEP", "no-such-program")
            .remove(SPARE)
            .commit();
        let run = repo.azsync(PUSH).succeeds().writes_nothing();
        assert_eq!(run.skipped(), BOTH_SKIPPED);
        assert_eq!(run.codes(), ["deletion-off"]);

        repo.write_json(at(DATA, "other.json"), &table("other"));
        let beside_a_deployment = repo
            .azsync(&[PLAN, &["--base", "HEAD^"]].concat())
            .succeeds();
        assert_eq!(beside_a_deployment.skipped(), BOTH_SKIPPED);
    }
}

#[test]
fn one_that_is_edited_as_its_template_goes_is_skipped_unread() {
    let repo = with_a_pair(NETWORK, NETWORK_PARAMETERS);
    repo.remove(spare("network.bicep"))
        .write(spare("network.parameters.json"), "garbage")
        .commit();
    let run = repo.azsync(PUSH).succeeds().writes_nothing();
    assert_eq!(run.skipped(), BOTH_SKIPPED);
}

#[test]
fn each_one_that_is_left_behind_gets_a_warning() {
    let repo = with_a_pair(NETWORK, NETWORK_PARAMETERS);
    repo.write(spare("network.bicepparam"), "using 'network.bicep'")
        .commit();
    repo.remove(spare("network.bicep"));
    touch(&repo, &spare("network.parameters.json"));

    let run = repo.azsync(PLAN).succeeds();
    let diagnostics = run.report["diagnostics"].as_array().unwrap().iter();
    let warned: Vec<_> = diagnostics
        .filter(|found| found["code"] == "orphaned-parameters")
        .map(|found| text(&found["path"]))
        .collect();
    assert_eq!(
        warned,
        [
            spare("network.bicepparam"),
            spare("network.parameters.json")
        ]
    );
    assert_eq!(run.skipped(), BOTH_SKIPPED);
}

#[test]
fn one_that_never_had_a_template_is_an_error_that_names_it() {
    for (file, wanted) in [
        ("app.parameters.json", "`app.json` or `app.bicep`"),
        ("app.bicepparam", "`app.bicep`"),
    ] {
        let repo = folders();
        repo.write_json(spare(file), &naming("a")).commit();
        let run = repo
            .azsync(PUSH)
            .fails_with("missing-template")
            .writes_nothing();
        assert_mentions(&run.diagnostic("missing-template")["message"], wanted);
    }
}

#[test]
fn one_whose_template_changes_its_language_is_no_orphan() {
    let repo = with_a_pair(NETWORK, &naming("rt-a").to_string());
    repo.remove(spare("network.bicep"))
        .write_json(spare("network.json"), &named_table());
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!(
        run.step("network.parameters.json")["resources"],
        json!([table_id("rt-a")])
    );
    assert!(!run.codes().contains(&"orphaned-parameters"), "{run}");
}
