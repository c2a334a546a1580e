//! What a push that failed has left in Azure may stand in the way of the revert.

use super::*;

/// Pushes the working tree with a deletion that fails at the very end, and reverts that commit.
fn push_in_part_and_revert(repo: &Repo) {
    let failing = json!([id(DATA_ID, ASSIGNMENTS, "allowed-locations")]);
    repo.remove(at(DATA, &pulled_name(ASSIGNMENTS, "allowed-locations")))
        .sandbox_option("failing", failing)
        .commit();
    repo.azsync(PUSH).fails_with("deletion-failed");
    revert(repo.sandbox_option("failing", json!([])));
}

/// The push is refused, and the error names its cause and this remedy.
#[track_caller]
fn assert_blames_the_earlier_push(repo: &Repo, code: &str, remedy: &str) {
    let run = repo.azsync(PUSH).fails_with(code).writes_nothing();
    let problem = run.diagnostic(code);
    assert!(
        problem.to_string().contains("an earlier push that failed"),
        "{run}"
    );
    assert_mentions(&problem["hint"], remedy);
}

fn tenant(may_delete: bool) -> (Repo, String) {
    let (repo, file) = reader();
    repo.setting("Core.CustomTemplateResourceDeletion", may_delete)
        .commit();
    (repo, file)
}

#[test]
fn a_parameter_that_it_added_is_taken_away_or_can_be_kept() {
    for may_delete in [true, false] {
        let (repo, _) = tenant(may_delete);
        let file = at(APPS, "d.json");
        let add = || {
            set(
                &repo,
                &file,
                "parameters",
                json!({ "p": { "type": "String", "defaultValue": "x" } }),
            )
        };
        repo.write_json(&file, &template([definition("d")]))
            .deploy();
        add();
        push_in_part_and_revert(&repo);
        if may_delete {
            assert_eq!(
                repo.azsync(PUSH).succeeds().deleted(),
                [id(APPS_ID, DEFINITIONS, "d")]
            );
        } else {
            assert_blames_the_earlier_push(&repo, "edit-refused", "keep the parameter");
            add();
            assert_eq!(repo.deploy().deleted(), NOTHING);
        }
    }
}

#[test]
fn a_grant_that_it_renamed_gets_its_old_name_back() {
    for may_delete in [true, false] {
        let (repo, file) = tenant(may_delete);
        repo.remove(file)
            .write_json(spare("a.json"), &template([grant("new", READER)]));
        push_in_part_and_revert(&repo);
        if !may_delete {
            assert_blames_the_earlier_push(&repo, "grant-exists", "delete `new` in Azure");
            repo.remove_resource(&grant_id("new"));
        }
        repo.azsync(PUSH).succeeds();
        assert_eq!(
            [live_role(&repo, "old"), live_role(&repo, "new")],
            [READER, ""]
        );
    }
}

#[test]
fn a_read_only_lock_that_it_made_is_named() {
    let (repo, _) = tenant(false);
    repo.write_json(spare("lock.json"), &template([lock("ReadOnly")]));
    push_in_part_and_revert(&repo);
    repo.write_json(spare("rt.json"), &table("rt")).commit();
    // A lock in no file of the base or the head is looked for only where something goes first.
    set(
        &repo,
        &spare(&pulled_name(GRANTS, "old")),
        "roleDefinitionId",
        role(OWNER),
    );
    repo.commit();
    assert_blames_the_earlier_push(&repo, "scope-locked", "delete the lock in Azure");
    repo.remove_resource(&id(SPARE_ID, LOCKS, "hold"));
    repo.azsync(PUSH).succeeds();
}

#[test]
fn an_identity_that_only_it_asked_for_goes_unless_that_has_a_role() {
    for has_role in [false, true] {
        let repo = pulled_with([]);
        let (file, assigned) = (
            at(APPS, &pulled_name(ASSIGNMENTS, "require-tag")),
            id(APPS_ID, ASSIGNMENTS, "require-tag"),
        );
        set(&repo, &file, "policyDefinitionId", other_definition());
        set(&repo, &file, "parameters", json!({}));
        repo.edit_json(&file, |file| {
            file["resources"][0]["identity"] = json!({ "type": "SystemAssigned" })
        });
        push_in_part_and_revert(&repo);
        if has_role {
            let mut late = grant("late", READER);
            late["properties"]["principalId"] =
                repo.resource(&assigned).unwrap()["identity"]["principalId"].clone();
            repo.put_resource(live(SPARE_ID, late))
                .sandbox_option("sovereignGraph", true);
            assert_blames_the_earlier_push(&repo, "edit-refused", "what depends on it");
            repo.remove_resource(&grant_id("late"));
        }
        assert_eq!(repo.azsync(PUSH).succeeds().deleted(), [&*assigned]);
        let now = repo.resource(&assigned).unwrap();
        assert_mentions(&now["properties"]["policyDefinitionId"], "Require-Tag");
    }
}
