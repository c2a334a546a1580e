//! What deployment stacks delete and detach.

use super::*;

/// Deploys `app.json` as a stack of the route tables `a` and `b`.
fn stacked(action: &str) -> Repo {
    let repo = deleting();
    repo.write_json(
        spare("app.json"),
        &template([route_table("a"), route_table("b")]),
    )
    .write_json(
        spare(".deploymentStacks.json"),
        &json!({ "actionOnUnmanage": action }),
    )
    .deploy();
    repo
}

fn remaining(repo: &Repo) -> Vec<&'static str> {
    let exists = |name: &&str| repo.resource(&table_id(name)).is_some();
    ["a", "b"].into_iter().filter(exists).collect()
}

fn stack_id(stem: &str) -> String {
    id(SPARE_ID, STACKS, &format!("AzOps-{stem}-B9EE"))
}

#[test]
fn the_preview_says_what_a_stack_will_delete_or_detach() {
    for (action, change, left) in [
        (
            "deleteResources",
            ("delete", "the stack deletes it"),
            &["a"][..],
        ),
        (
            "detachAll",
            ("unchanged", "the stack detaches it; left in Azure"),
            &["a", "b"],
        ),
    ] {
        let repo = stacked(action);
        repo.write_json(spare("app.json"), &table("a"));
        for command in [PLAN, PREVIEW] {
            assert_eq!(
                repo.azsync(command).succeeds().change(&table_id("b")),
                change
            );
        }
        repo.deploy();
        assert_eq!(remaining(&repo), left);
    }
}

#[test]
fn what_a_stack_deletes_counts_against_the_limit_and_the_protection() {
    let repo = stacked("deleteAll");
    repo.write_json(spare("app.json"), &table("a")).commit();
    repo.azsync(&["push", "--max-deletes", "0"])
        .fails_with("too-many-deletions")
        .writes_nothing();
    repo.setting("Protect", json!([table_id("b")])).commit();
    repo.azsync(PUSH).fails_with("protected").writes_nothing();
}

#[test]
fn a_removed_template_deletes_its_stack_by_the_live_stacks_action() {
    for (action, left) in [("deleteResources", &[][..]), ("detachAll", &["a", "b"])] {
        let repo = stacked("deleteAll");
        repo.edit_resource(&stack_id("app"), |stack| {
            let resources = if action == "detachAll" { "detach" } else { "delete" };
            stack["properties"]["actionOnUnmanage"] = json!({ "resources": resources, "resourceGroups": "detach", "managementGroups": "detach" });
        });
        assert_eq!(
            repo.remove(spare("app.json")).deploy().deleted(),
            [stack_id("app")]
        );
        assert_eq!(
            (repo.resource(&stack_id("app")), remaining(&repo)),
            (None, left.to_vec())
        );
    }
}

#[test]
fn renaming_a_stacks_template_deletes_none_of_its_resources() {
    let repo = stacked("deleteAll");
    let run = repo
        .rename(spare("app.json"), spare("renamed.json"))
        .deploy();
    assert_eq!(run.deleted(), [stack_id("app")]);
    assert_eq!(remaining(&repo), ["a", "b"]);
    assert!(repo.resource(&stack_id("renamed")).is_some());
}

#[test]
fn a_stack_may_not_delete_what_moves_to_another_template() {
    let repo = stacked("deleteResources");
    repo.write_json(spare("app.json"), &table("a"))
        .write_json(spare("other.json"), &table("b"))
        .commit();
    repo.azsync(PUSH)
        .fails_with("stack-deletes-declared")
        .writes_nothing();
}
