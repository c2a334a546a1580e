//! A read-only lock refuses every write below it, a deployment's own record included.

use super::*;

fn level(repo: &Repo, locked: &str) -> String {
    let body = repo.resource(&id(locked, LOCKS, "hold"));
    text(&body.unwrap_or_default()["properties"]["level"]).to_owned()
}

/// The spare group with a route table, a pulled read-only lock, and that lock's file.
fn frozen(locked: &str) -> (Repo, String) {
    let repo = pulled_with([
        live(SPARE_ID, route_table("rt")),
        live(locked, lock("ReadOnly")),
    ]);
    let mut files = repo.files().into_keys();
    let file = files.find(|file| file.contains("_locks-") && file.contains("hold"));
    (repo, file.unwrap())
}

#[test]
fn a_removed_lock_at_any_level_goes_before_what_it_would_refuse() {
    for locked in [APPS_ID, SPARE_ID, &table_id("rt")] {
        let (repo, file) = frozen(locked);
        repo.remove(file).write_json(spare("rt.json"), &table("rt"));
        let plan = repo.azsync(PLAN).succeeds();
        assert_eq!(each(&plan, "action"), ["delete", "deploy"]);
        assert_mentions(&plan.steps()[0]["reason"], "rt.json");
        repo.deploy();
        assert_eq!(level(&repo, locked), "");
        assert_settled(&repo);
    }
}

#[test]
fn a_lock_that_refuses_nothing_of_the_push_still_goes_last() {
    let (repo, file) = frozen(&table_id("rt"));
    repo.remove(file)
        .write_json(spare("other.json"), &table("other"));
    assert_eq!(each(&repo.deploy(), "action"), ["deploy", "delete"]);
}

#[test]
fn the_level_that_azure_has_decides() {
    let repo = pulled_with([live(SPARE_ID, lock("CanNotDelete"))]);
    repo.put_resource(live(SPARE_ID, lock("ReadOnly")))
        .remove(spare(&pulled_name(LOCKS, "hold")))
        .write_json(spare("rt.json"), &table("rt"));
    assert_eq!(each(&repo.deploy(), "action"), ["delete", "deploy"]);
}

#[test]
fn a_lock_that_is_eased_is_replaced() {
    for locked in [SPARE_ID, &table_id("rt")] {
        let (repo, file) = frozen(locked);
        set(&repo, &file, "level", "CanNotDelete");
        repo.write_json(spare("rt.json"), &table("rt"));
        assert_eq!(repo.deploy().deleted(), [id(locked, LOCKS, "hold")]);
        assert_eq!(level(&repo, locked), "CanNotDelete");
        assert_settled(&repo);
    }
}

#[test]
fn a_revert_restores_a_lock_whose_replacement_never_started() {
    let (repo, file) = frozen(&table_id("rt"));
    set(&repo, &file, "level", "CanNotDelete");
    repo.write_json(spare("rt.json"), &table("rt"));
    push_and_fail_at(&repo, &table_id("rt"));
    assert_eq!(level(&repo, &table_id("rt")), "");
    revert(&repo);
    repo.azsync(PUSH).succeeds();
    assert_eq!(level(&repo, &table_id("rt")), "ReadOnly");
}

#[test]
fn a_lock_that_stays_stops_the_plan_until_its_file_goes() {
    let (repo, file) = frozen(SPARE_ID);
    repo.write_json(spare("rt.json"), &table("rt"));
    repo.azsync(PLAN).fails_with("scope-locked");
    let run = refused(&repo, "scope-locked");
    assert_mentions(&run.diagnostic("scope-locked")["hint"], "locks-hold.json");
    repo.remove(file).deploy();
}

#[test]
fn a_lock_that_may_not_be_deleted_stops_the_plan_until_it_is_gone_from_azure() {
    let dropped = |repo: &Repo| {
        repo.write_json(spare("lock.json"), &table("other"));
    };
    let removed = |repo: &Repo| {
        repo.remove(spare("lock.json"));
    };
    let eased = |repo: &Repo| set(repo, &spare("lock.json"), "level", "CanNotDelete");
    for lift in [&dropped as &dyn Fn(&Repo), &removed, &eased] {
        let repo = folders();
        repo.write_json(spare("lock.json"), &template([lock("ReadOnly")]))
            .deploy();
        lift(repo.write_json(spare("rt.json"), &table("rt")));
        let run = refused(&repo, "scope-locked");
        assert_mentions(&run.diagnostic("scope-locked")["hint"], "in Azure");
        repo.remove_resource(&id(SPARE_ID, LOCKS, "hold"));
        repo.azsync(PUSH).succeeds();
    }
}

#[test]
fn a_protected_lock_does_not_go_first_either() {
    let (repo, file) = frozen(SPARE_ID);
    repo.setting("Protect", json!(["*/locks/hold"]))
        .remove(file)
        .write_json(spare("rt.json"), &table("rt"));
    refused(&repo, "protected");
}

#[test]
fn the_lock_of_a_failed_push_does_not_refuse_the_next_one() {
    let repo = deleting();
    repo.write_json(spare("lock.json"), &template([lock("ReadOnly")]))
        .write_json(spare("rt.json"), &table("rt"))
        .write_json(at(DATA, "bad.json"), &table("bad"));
    push_and_fail_at(&repo, &id(DATA_ID, ROUTE_TABLES, "bad"));
    assert_eq!(level(&repo, SPARE_ID), "ReadOnly");
    repo.azsync(PUSH).succeeds();
    assert_eq!(level(&repo, SPARE_ID), "ReadOnly");
}

#[test]
fn an_edit_to_a_read_only_lock_is_deployed_once_the_lock_is_gone_from_azure() {
    let (repo, file) = frozen(SPARE_ID);
    set(&repo, &file, "notes", "why");
    let run = refused(&repo, "scope-locked");
    assert_mentions(&run.diagnostic("scope-locked")["hint"], "makes it anew");
    repo.remove_resource(&id(SPARE_ID, LOCKS, "hold"));
    repo.azsync(PUSH).succeeds();
    assert_eq!(level(&repo, SPARE_ID), "ReadOnly");
}
