//! What stops a deletion before any write: dependants, protection and the limit.

use super::*;

/// Commits with a harmless deployment beside the deletion, which must not be sent either.
#[track_caller]
fn refused(repo: &Repo, code: &str) -> Run {
    repo.write_json(at(DATA, "other.json"), &table("other"))
        .commit();
    repo.azsync(PUSH).fails_with(code).writes_nothing()
}

#[test]
fn the_files_that_depend_on_a_deleted_one_are_named_offline_too() {
    let repo = Repo::pulled_in_full();
    for (folder, removed, named) in [
        (
            CONTOSO,
            pulled_name(DEFINITIONS, "require-tag"),
            "policyassignments-require-tag.json",
        ),
        (
            CONTOSO,
            pulled_name(DEFINITIONS, "append-cost-center"),
            "policysetdefinitions-baseline.parameters.json",
        ),
        (
            HUB,
            pulled_name(GROUPS, "rg-hub"),
            "locks-keep-subscription.json",
        ),
    ] {
        repo.remove(at(folder, &removed));
        let run = repo.azsync(PLAN).fails_with("deletion-blocked");
        assert!(run.stdout.contains(named), "{named}\n{run}");
        repo.git(&["checkout", "--", "."]);
    }
}

#[test]
fn the_roles_of_an_assignments_identity_block_it_until_their_files_go_too() {
    let repo = Repo::pulled();
    repo.remove(at(CONTOSO, &pulled_name(ASSIGNMENTS, "baseline")));
    let run = refused(&repo, "deletion-blocked");
    let grant = repo
        .files()
        .into_keys()
        .find(|path| path.starts_with(&at(CONTOSO, "microsoft.authorization_roleassignments")))
        .unwrap();
    assert_mentions(&run.diagnostic("deletion-blocked")["message"], &grant);
    assert_eq!(repo.remove(grant).deploy().deleted().len(), 2);
}

#[test]
fn a_lock_that_only_azure_has_blocks_from_above_and_from_within() {
    let lock = json!({ "type": LOCKS, "name": "keep", "properties": { "level": "CanNotDelete" } });
    for locked in [APPS_ID, SPARE_ID, &table_id("a")] {
        let repo = Repo::pulled();
        repo.put_resource(live(SPARE_ID, route_table("a")))
            .put_resource(live(locked, lock.clone()))
            .remove(SPARE);
        let run = refused(&repo, "deletion-blocked");
        assert_mentions(
            &run.diagnostic("deletion-blocked")["message"],
            &id(locked, LOCKS, "keep"),
        );
    }
}

#[test]
fn an_assignment_that_only_azure_has_blocks_its_definition_from_any_scope() {
    let repo = Repo::pulled();
    repo.write_json(at(CONTOSO, "d.json"), &template([definition("d")]))
        .setting("Core.CustomTemplateResourceDeletion", true)
        .deploy();
    let user = assignment("far-away", &id(CONTOSO_ID, DEFINITIONS, "d"));
    repo.put_resource(live(HUB_ID, user))
        .remove(at(CONTOSO, "d.json"));
    let run = refused(&repo, "deletion-blocked");
    assert_mentions(&run.diagnostic("deletion-blocked")["message"], "far-away");
}

#[test]
fn a_template_that_stays_in_a_deleted_resource_group_blocks_it() {
    let repo = Repo::pulled();
    repo.write_json(spare("a.json"), &table("a")).deploy();
    repo.remove(spare(&pulled_name(GROUPS, "rg-spare")));
    let run = refused(&repo, "deletion-blocked");
    assert_mentions(&run.diagnostic("deletion-blocked")["message"], "a.json");
}

#[test]
fn a_denied_read_is_no_absence_of_dependants() {
    let repo = Repo::pulled();
    repo.sandbox_option("denied", json!([format!("{APPS_ID}/providers/{LOCKS}")]))
        .remove(SPARE);
    refused(&repo, "read-failed");
}

#[test]
fn more_than_twenty_deletions_need_a_higher_limit() {
    let repo = deleting();
    let tables = (0..21).map(|n| route_table(&format!("rt{n}")));
    repo.write_json(spare("many.json"), &template(tables))
        .deploy();
    repo.remove(spare("many.json"));
    let run = refused(&repo, "too-many-deletions");
    assert_mentions(
        &run.diagnostic("too-many-deletions")["hint"],
        "--max-deletes 21",
    );

    repo.setting("MaxDeletes", 21).commit();
    repo.azsync(&["push", "--max-deletes", "0"])
        .fails_with("too-many-deletions")
        .writes_nothing();
    assert_eq!(deletions(&repo.azsync(PUSH).succeeds()).len(), 21);
}

#[test]
fn protection_counts_at_the_base_and_at_the_head() {
    let patterns = || json!(["*/RESOURCEGROUPS/rg-sp*"]);
    let repo = Repo::pulled();
    repo.setting("Protect", patterns()).remove(SPARE);
    refused(&repo, "protected");

    let repo = Repo::pulled();
    repo.setting("Protect", patterns()).deploy();
    repo.remove("settings.json").remove(SPARE);
    refused(&repo, "protected");
}

#[test]
fn a_protected_resource_protects_the_group_around_it_though_no_file_has_it() {
    let repo = Repo::pulled();
    repo.put_resource(live(SPARE_ID, route_table("vital")))
        .setting("Protect", json!(["*/routeTables/vital"]))
        .remove(SPARE);
    refused(&repo, "protected");
}
