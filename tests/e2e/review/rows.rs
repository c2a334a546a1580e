//! What a row of a plan says: its values, its file and its names.

use serde_json::{Value, json};

use super::access::{READER, grant, with};
use super::markdown;
use crate::support::*;

/// The `[before, after]` of each property of the step's first change, by path.
fn values(step: &Value) -> Value {
    let properties = step["changes"][0]["properties"].as_array().unwrap();
    let pair = |value: &Value| json!([value["before"], value["after"]]);
    (properties.iter())
        .map(|value| (text(&value["path"]), pair(value)))
        .collect()
}

fn deleting_with_templates() -> Repo {
    let repo = Repo::pulled();
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .deploy();
    repo
}

#[test]
fn a_creation_and_then_its_deletion_show_the_same_values_in_the_plan_and_in_the_result() {
    let repo = deleting_with_templates();
    let mut routes = route_table("rt");
    routes["properties"] = json!({ "disableBgpRoutePropagation": true });
    repo.write_json(spare("rt.json"), &template([routes]))
        .commit();
    for command in [PLAN, PREVIEW, PUSH] {
        assert_eq!(
            values(&repo.azsync(command).succeeds().steps()[0]),
            json!({
                "location": [null, "northeurope"],
                "properties.disableBgpRoutePropagation": [null, true],
            })
        );
    }

    repo.remove(spare("rt.json")).commit();
    for command in [PLAN, PREVIEW, PUSH] {
        assert_eq!(
            values(&repo.azsync(command).succeeds().steps()[0]),
            json!({
                "location": ["northeurope", null],
                "properties.disableBgpRoutePropagation": [true, null],
            })
        );
    }
}

#[test]
fn the_values_of_a_creation_and_of_a_deletion_hold_no_secret() {
    let repo = deleting_with_templates();
    let mut routes = route_table("rt");
    routes["tags"] = json!({ "note": "[parameters('word')]" });
    routes["properties"] = json!({ "adminPassword": "written-in-the-open" });
    let mut file = template([routes]);
    file["parameters"] = json!({ "word": { "type": "securestring" } });
    let given = parameters(json!({ "word": "correct-horse" }));
    let holds_none = || {
        for format in ["text", "markdown", "json"] {
            let shown = repo.azsync_text(&[PREVIEW, &["-v", "--format", format]].concat());
            let shown = shown.succeeds().stdout;
            assert!(shown.contains("tags.note"), "{shown}");
            assert!(!shown.contains("correct-horse"), "{shown}");
            assert!(!shown.contains("written-in-the-open"), "{shown}");
        }
    };
    repo.write_json(spare("rt.json"), &file)
        .write_json(spare("rt.parameters.json"), &given);
    holds_none();
    repo.deploy();
    repo.remove(spare("rt.json"))
        .remove(spare("rt.parameters.json"));
    holds_none();
}

#[test]
fn a_row_links_to_its_file_at_the_commit_that_has_it() {
    let mut repo = Repo::pulled();
    repo.setting("Core.CustomTemplateResourceDeletion", true);
    repo.write_json(spare("old.json"), &table("old")).deploy();
    let base = repo.git(&["rev-parse", "--short=12", "HEAD"]);
    repo.remove(spare("old.json"))
        .write_json(spare("new (1).json"), &table("new"));
    let head = repo.commit();
    repo.env("GITHUB_SERVER_URL", "https://github.example")
        .env("GITHUB_REPOSITORY", "team/tenant");

    let shown = markdown(&repo, &[PLAN, &["--head", "HEAD"]].concat());
    let folder = (SPARE.replace(' ', "%20").replace('(', "%28")).replace(')', "%29");
    let blob = "https://github.example/team/tenant/blob";
    for link in [
        format!("[`old.json`]({blob}/{}/{folder}/old.json)", base.trim()),
        format!("[`new (1).json`]({blob}/{head:.12}/{folder}/new%20%281%29.json)"),
    ] {
        assert!(shown.contains(&link), "{link} is not in {shown}");
    }
}

#[test]
fn what_goes_with_a_resource_group_says_that_it_has_no_file_and_offline_that_it_is_not_known() {
    let repo = Repo::pulled();
    repo.put_resource(live(SPARE_ID, route_table("by-hand")));
    repo.remove(SPARE).commit();

    let preview = markdown(&repo, PREVIEW);
    let row = (preview.lines()).find(|line| line.starts_with('|') && line.contains("by-hand"));
    assert!(row.unwrap().ends_with("| no file |"), "{preview}");
    assert!(!preview.contains("offline"), "{preview}");

    let offline = markdown(&repo, PLAN);
    assert!(offline.lines().next().unwrap().contains("offline"));
    assert!(offline.contains("all that it holds goes too"), "{offline}");
    let offline = repo.azsync_text(PLAN).succeeds().stdout;
    assert!(offline.lines().next().unwrap().contains("offline"));
    assert!(offline.contains("all that it holds goes too"), "{offline}");
}

#[test]
fn scopes_roles_and_policies_go_by_their_display_names() {
    let repo = Repo::pulled();
    let mut policy = definition("d1");
    policy["properties"]["displayName"] = "Audit the region".into();
    let grant = grant("0f0f0f0f-0000-4000-8000-000000000001", READER);
    let grant = with(grant, "principalType", "Group");
    repo.write_json(at(PLATFORM, "new.json"), &template([policy, grant]));

    for shown in [markdown(&repo, PLAN), repo.azsync_text(PLAN).stdout] {
        for name in [
            "Platform: Core/Shared [EU]",
            "Audit the region",
            "Reader for group",
        ] {
            assert!(shown.contains(name), "{name} is not in {shown}");
        }
    }
}

#[test]
fn an_empty_plan_says_that_it_is_offline() {
    let shown = Repo::pulled().azsync_text(PLAN).succeeds().stdout;
    assert!(
        shown.starts_with("Nothing to do") && shown.contains("offline"),
        "{shown}"
    );
}

#[test]
fn the_value_of_a_key_vault_secret_is_masked_even_if_it_is_a_literal() {
    let repo = Repo::pulled();
    let secret = json!({
        "type": "Microsoft.KeyVault/vaults/secrets", "apiVersion": "2023-07-01", "name": "kv/first",
        "properties": { "value": "made-up-1", "contentType": "text/plain" },
    });
    repo.write_json(spare("kv.json"), &template([secret]));
    for command in [PLAN, &["show", "secrets/first"]] {
        let shown = repo.azsync(command).succeeds().stdout;
        assert!(
            shown.contains("text/plain") && !shown.contains("made-up-1"),
            "{shown}"
        );
    }
}
