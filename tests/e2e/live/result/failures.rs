//! What a failed push says of itself, and leaves to the next one.

use super::*;

#[test]
fn the_revert_of_what_a_lock_refused_has_nothing_to_make_up_for() {
    for locked in [SPARE_ID.to_owned(), table_id("rt")] {
        let repo = with_table("one");
        let lock =
            json!({ "type": LOCKS, "name": "portal", "properties": { "level": "ReadOnly" } });
        repo.put_resource(live(&locked, lock));
        tag_in_file(&repo, &spare("rt.json"), "two");
        repo.commit();
        repo.azsync(PUSH).fails_with("deployment-failed");

        repo.git(&["revert", "--no-edit", "HEAD"]);
        repo.azsync(PUSH).succeeds().writes_nothing();
    }
}

#[test]
fn a_replacement_that_fails_halfway_says_what_is_missing() {
    let repo = Repo::pulled();
    let guard = id(APPS_ID, ASSIGNMENTS, "guard");
    let assigning = |name| template([assignment("guard", &id(APPS_ID, DEFINITIONS, name))]);
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .write_json(
            at(APPS, "rules.json"),
            &template(["one", "two"].map(definition)),
        )
        .write_json(at(APPS, "guard.json"), &assigning("one"))
        .deploy();
    let mut broken = assigning("two");
    broken["resources"][0]["tags"] = "no object".into();
    repo.write_json(at(APPS, "guard.json"), &broken).commit();

    let push = repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(repo.resource(&guard), None);
    assert_mentions(&push.diagnostic("not-deployed")["message"], &guard);

    repo.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(repo.azsync(PUSH).succeeds().change(&guard).0, "create");
}
