//! Files as people save them give the plan of clean ones, or a message that names the cause.

use super::*;

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [(&str, Saving); 7] = [
    ("byte order mark", |text| format!("\u{feff}{text}").into()),
    ("UTF-16 LE", |text| utf16(text, u16::to_le_bytes)),
    ("UTF-16 BE", |text| utf16(text, u16::to_be_bytes)),
    ("CRLF and tabs", |text| {
        text.replace('\n', "\r\n").replace("  ", "\t").into()
    }),
    ("comments", |text| {
        format!("// First\n/* \"a\": {{ */{text}// Last").into()
    }),
    ("trailing comma", |text| text.replace("\n}", ",\n}").into()),
    ("capitals", |text| {
        let keys = [
            "resources",
            "parameters",
            "type",
            "name",
            "value",
            "DynamicTree",
            "AzOps",
            "actionOnUnmanage",
        ];
        let raise = |text: String, key: &&str| {
            text.replace(
                &format!("\"{key}\":"),
                &format!("\"{}\":", key.to_uppercase()),
            )
        };
        keys.iter().fold(text.to_owned(), raise).into()
    }),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

/// One file of each kind that a push reads as JSON.
fn files() -> [(String, Value); 5] {
    [
        (spare("app.json"), named_table()),
        (spare("app.parameters.json"), naming("väg")),
        (
            spare("app.deploymentStacks.json"),
            json!({ "actionOnUnmanage": "detachAll" }),
        ),
        (
            at(APPS, "resourceproviders.json"),
            json!({ "ProviderNamespace": "Microsoft.Sql" }),
        ),
        (
            "settings.json".into(),
            json!({ "DynamicTree": { "AzOps": { "Core.DefaultDeploymentRegion": "westeurope" } } }),
        ),
    ]
}

fn with_the_files() -> Repo {
    let repo = folders();
    for (path, content) in files() {
        repo.write_json(path, &content);
    }
    repo
}

#[test]
fn every_way_of_saving_gives_the_same_plan() {
    let repo = with_the_files();
    let clean = repo.azsync(PLAN).succeeds();
    assert_eq!(
        clean.step("app.deploymentStacks.json")["name"],
        "AzOps-app-16FA"
    );
    assert_eq!(
        clean.step("app.json")["resources"],
        json!([table_id("väg")])
    );
    for (how, save) in SAVINGS {
        for (path, content) in files() {
            repo.write(path, save(&format!("{content:#}")));
        }
        assert_eq!(repo.azsync(PLAN).report, clean.report, "{how}");
    }
}

#[test]
fn a_file_that_is_not_what_its_author_meant_is_named_with_the_cause() {
    let causes: [(&[u8], _); 4] = [
        (b"", "empty-file"),
        (
            b"{\n<<<<<<< HEAD\n\"a\": 1\n=======\n\"a\": 2\n>>>>>>> topic\n}",
            "conflict-markers",
        ),
        (
            b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n",
            "lfs-pointer",
        ),
        (b"{ \"a\": \"v\xe4g\" }", "invalid-encoding"),
    ];
    let repo = with_the_files();
    for (path, clean) in files() {
        for (content, code) in causes {
            let run = repo.write(&path, content).azsync(PLAN).fails_with(code);
            assert_eq!(run.diagnostic(code)["path"], path);
        }
        repo.write_json(path, &clean);
    }
}

#[test]
fn comments_and_an_expression_over_several_lines_are_deployed() {
    let repo = folders();
    let source = r#"// A first line that AzOps rejects.
    { "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
      "contentVersion": "1.0.0.0",
      "resources": [{ /* one table */
        "type": "Microsoft.Network/routeTables", "apiVersion": "2024-05-01", "location": "northeurope",
        "name": "[concat('rt-',
                         'long')]",
        "tags": { "url": "https://example.invalid/*x*/", "owner": "first",
                  "owner": "last", },
      }],
    }"#;
    repo.write(spare("a.json"), source).commit();
    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(run.diagnostic("duplicate-key")["line"], 9);
    assert_eq!(
        repo.resource(&table_id("rt-long")).unwrap()["tags"],
        json!({ "url": "https://example.invalid/*x*/", "owner": "last" })
    );
}

#[test]
fn names_pair_in_any_letter_case_and_either_normal_form() {
    let repo = folders();
    let decomposed_group = at(APPS, "rg-fo\u{308}rso\u{308}k");
    repo.write_json(at(&decomposed_group, "Va\u{308}g.JSON"), &named_table())
        .write_json(at(&decomposed_group, "väg.Parameters.Json"), &naming("a"))
        .commit();
    let run = repo.azsync(PLAN).succeeds();
    let group = format!("{APPS_ID}/resourceGroups/rg-försök");
    assert_eq!(each(&run, "scope"), [&group]);
    assert_eq!(
        run.steps()[0]["resources"],
        json!([id(&group, ROUTE_TABLES, "a")])
    );
}

#[test]
fn a_checkout_with_autocrlf_shows_no_false_change() {
    let repo = with_the_files();
    repo.commit();
    repo.commit();
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.remove("root").git(&["checkout", "--quiet", "."]);
    assert!(repo.read(spare("app.json")).contains("\r\n"));
    let run = repo.azsync(PLAN).succeeds();
    assert_eq!((run.deployed(), run.skipped()), (vec![], vec![]));
}
