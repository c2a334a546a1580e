//! What is deleted, and what is not.

use super::*;

const EXEMPTIONS: &str = "Microsoft.Authorization/policyExemptions";
const SETS: &str = "Microsoft.Authorization/policySetDefinitions";
const GRANTS: &str = "Microsoft.Authorization/roleAssignments";

#[test]
fn the_seven_kinds_are_deleted_in_order() {
    let repo = Repo::pulled_in_full();
    let grant = repo.tenant()["resources"]
        .as_array()
        .unwrap()
        .iter()
        .find(|body| text(&body["id"]).starts_with(&id(APPS_ID, GRANTS, "")))
        .map(|body| text(&body["name"]).to_owned())
        .unwrap();
    let doomed = [
        (HUB, HUB_ID, LOCKS, "Keep-Hub"),
        (APPS, APPS_ID, EXEMPTIONS, "migration"),
        (APPS, APPS_ID, ASSIGNMENTS, "require-tag"),
        (APPS, APPS_ID, SETS, "corp-set"),
        (APPS, APPS_ID, DEFINITIONS, "audit-unused"),
        (APPS, APPS_ID, GRANTS, &grant),
    ];
    for (folder, _, kind, name) in doomed {
        repo.remove(at(folder, &pulled_name(kind, name)));
    }
    let run = repo.remove(SPARE).deploy();

    let mut expected = doomed
        .map(|(_, scope, kind, name)| id(scope, kind, name))
        .to_vec();
    expected.insert(5, SPARE_ID.to_owned());
    assert_eq!(deletions(&run), expected);
    assert!(expected.iter().all(|id| repo.resource(id).is_none()));
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn other_generated_files_delete_nothing_and_say_so() {
    let repo = Repo::pulled_in_full();
    let file = pulled_name("Microsoft.Storage/storageAccounts", "stcontosodata");
    let run = repo.remove(at(DATA, &file)).deploy().writes_nothing();
    assert_eq!(run.skipped(), [(&*file, "deletion-unsupported")]);
    assert_eq!(run.codes(), ["deletion-unsupported"]);
}

#[test]
fn moving_a_subscription_or_renaming_a_management_group_deletes_nothing() {
    let repo = Repo::pulled();
    let moved = APPS.replace(CORP, PLATFORM);
    repo.rename(APPS, moved).deploy().writes_nothing();
    let renamed = PLATFORM.replace("platform coreshared eu", "core");
    repo.rename(PLATFORM, renamed).deploy().writes_nothing();
}

#[test]
fn removing_the_folder_of_a_subscription_or_management_group_deletes_nothing() {
    for folder in [APPS, PLATFORM] {
        let repo = Repo::pulled();
        let run = repo.remove(folder).deploy().writes_nothing();
        assert!(run.codes().contains(&"scope-left"), "{run}");
    }
}

#[test]
fn a_generated_resource_that_a_template_takes_over_is_kept() {
    let repo = Repo::pulled();
    let file = pulled_name(DEFINITIONS, "audit-unused");
    let mut mine = definition("AUDIT-unused");
    // Azure lets no definition lose a parameter.
    mine["properties"]["parameters"] = json!({ "effect": { "type": "String" } });
    repo.remove(at(APPS, &file))
        .write_json(at(APPS, "mine.json"), &template([mine]));
    let run = repo.deploy();
    assert_eq!(run.deleted(), NOTHING);
    assert_eq!(run.skipped(), [(&*file, "still-declared")]);
}

#[test]
#[ignore = "needs Bicep"]
fn so_is_one_that_a_bicep_file_takes_over_and_removing_that_file_deletes_it() {
    let repo = Repo::pulled();
    let source = "targetScope = 'subscription'\n\nresource group 'Microsoft.Resources/resourceGroups@2024-03-01' = {\n  name: 'rg-spare'\n  location: 'northeurope'\n}\n";
    let location = repo.resource(SPARE_ID).unwrap()["location"].clone();
    repo.remove(SPARE)
        .setting("Core.CustomTemplateResourceDeletion", true)
        .write(
            at(APPS, "groups.bicep"),
            source.replace("northeurope", text(&location)),
        );
    assert_eq!(repo.deploy().deleted(), NOTHING);
    assert_eq!(
        repo.remove(at(APPS, "groups.bicep")).deploy().deleted(),
        [SPARE_ID]
    );
}

#[test]
fn an_assignment_that_moves_up_is_created_before_the_old_one_goes() {
    let repo = Repo::pulled();
    let file = pulled_name(ASSIGNMENTS, "require-tag");
    repo.rename(at(APPS, &file), at(CORP, &file))
        .edit_json(at(CORP, &file), |file| {
            file["resources"][0]["properties"]["scope"] = CORP_ID.into()
        });
    let run = repo.deploy();
    let methods: Vec<_> = run.writes().iter().map(|request| &request.method).collect();
    assert_eq!(methods, ["PUT", "DELETE"]);
    assert_eq!(run.deleted(), [id(APPS_ID, ASSIGNMENTS, "require-tag")]);
    assert!(
        repo.resource(&id(CORP_ID, ASSIGNMENTS, "require-tag"))
            .is_some()
    );
}

#[test]
fn a_removed_template_deletes_nothing_without_the_setting() {
    let repo = folders();
    repo.write_json(spare("any name.json"), &table("a"))
        .deploy();
    let run = repo
        .remove(spare("any name.json"))
        .deploy()
        .writes_nothing();
    assert_eq!(run.skipped(), [("any name.json", "deletion-off")]);
    assert_eq!(run.codes(), ["deletion-off"]);
}

#[test]
fn with_it_all_goes_that_no_other_written_file_declares_and_never_what_is_existing() {
    let repo = deleting();
    let mut existing = route_table("theirs");
    existing["existing"] = true.into();
    let mut never = route_table("off");
    never["condition"] = false.into();
    let mut file = template([]);
    file["languageVersion"] = "2.0".into();
    file["resources"] =
        json!({ "a": route_table("own"), "b": route_table("shared"), "c": existing, "d": never });
    for name in ["theirs", "off"] {
        repo.put_resource(live(SPARE_ID, route_table(name)));
    }
    repo.write_json(spare("old.json"), &file)
        .write_json(spare("other.json"), &table("shared"))
        .deploy();

    let run = repo.remove(spare("old.json")).deploy();
    assert_eq!(deletions(&run), [table_id("own")]);
}

#[test]
fn the_copy_that_a_pull_made_does_not_keep_a_removed_templates_resource() {
    let repo = Repo::pulled_in_full();
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .write_json(spare("a.json"), &table("a"))
        .deploy();
    assert_eq!(repo.azsync(PULL).succeeds().files().len(), 1);
    assert_eq!(
        repo.remove(spare("a.json")).deploy().deleted(),
        [table_id("a")]
    );
    let copy = spare(&pulled_name(ROUTE_TABLES, "a"));
    assert_eq!(repo.azsync(PULL).succeeds().files(), [("delete", &*copy)]);
}

#[test]
fn a_removed_unit_is_evaluated_with_the_parameters_of_the_base() {
    let repo = deleting();
    repo.put_resource(live(SPARE_ID, route_table("default")))
        .write_json(spare("t.json"), &named_table_or("default"))
        .write_json(spare("t.parameters.json"), &naming("given"))
        .deploy();
    let run = repo.remove(spare("t.parameters.json")).deploy();
    assert_eq!(
        (run.deployed(), deletions(&run)),
        (vec![], vec![&*table_id("given")])
    );
}

#[test]
fn an_id_that_is_unknown_at_the_base_is_not_guessed() {
    let repo = deleting();
    repo.write_json(
        spare("t.json"),
        &template([unnamed_table(), route_table("known")]),
    )
    .deploy();
    let run = repo.remove(spare("t.json")).deploy();
    assert_eq!(deletions(&run), [table_id("known")]);
    assert_eq!(run.codes(), ["uncertain-deletion"]);
}

#[test]
fn what_an_unknown_resource_of_the_same_push_could_be_is_kept() {
    let repo = deleting();
    repo.write_json(spare("old.json"), &table("rt-a")).deploy();
    repo.remove(spare("old.json"))
        .write_json(spare("new.json"), &template([unnamed_table()]));
    let run = repo.deploy();
    assert_eq!(deletions(&run), NOTHING);
    assert_mentions(&run.diagnostic("uncertain-deletion")["message"], "new.json");
}

#[test]
fn a_resource_that_is_already_gone_is_a_success() {
    let repo = Repo::pulled();
    repo.remove_resource(SPARE_ID).remove(SPARE);
    assert_eq!(repo.deploy().change(SPARE_ID), ("delete", "already gone"));
}

#[test]
fn nothing_is_deleted_unless_every_deployment_succeeded() {
    let repo = Repo::pulled();
    repo.sandbox_option("failing", json!([id(DATA_ID, ROUTE_TABLES, "a")]))
        .write_json(at(DATA, "a.json"), &table("a"))
        .remove(SPARE)
        .commit();
    let run = repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(each(&run, "outcome"), ["failed", "blocked"]);
    assert_eq!(deletions(&run), NOTHING);
}

#[test]
fn the_preview_of_a_resource_groups_deletion_lists_what_is_in_it() {
    let repo = Repo::pulled();
    repo.put_resource(live(SPARE_ID, route_table("inside")))
        .remove(SPARE);
    let run = repo.azsync(PREVIEW).succeeds().writes_nothing();
    assert_eq!(
        run.change(&table_id("inside")),
        ("delete", "it lies in rg-spare")
    );
}

#[test]
fn redeploying_deletes_nothing() {
    let repo = Repo::pulled_in_full();
    let mut routes = route_table("rt");
    routes["properties"]["routes"] = json!([]);
    repo.write_json(at(DATA, "rt.json"), &template([routes]))
        .deploy();
    let table = id(DATA_ID, ROUTE_TABLES, "rt");
    repo.edit_resource(&table, |table| {
        table["properties"]["routes"] = json!([{ "name": "portal", "properties": {} }])
    })
    .remove(at(DATA, &pulled_name(GROUPS, "rg-data")))
    .commit();
    let run = repo.azsync(&["push", DATA]).succeeds();
    assert_eq!(deletions(&run), NOTHING);
    assert_eq!(
        repo.resource(&table).unwrap()["properties"]["routes"][0]["name"],
        "portal"
    );
}
