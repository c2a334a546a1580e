//! Which step waits for which.

use super::*;

/// A route table that names another in a tag.
fn referring(name: &str, other: &str) -> Value {
    let mut resource = route_table(name);
    resource["tags"] = json!({ "other": other });
    template([resource])
}

#[test]
fn one_push_builds_a_management_group_with_its_policy_and_a_resource_group_with_its_content() {
    let repo = folders();
    let (folder, group_id) = (
        at(CONTOSO, "labs (labs)"),
        "/providers/Microsoft.Management/managementGroups/labs",
    );
    let properties =
        json!({ "displayName": "Labs", "details": { "parent": { "id": CONTOSO_ID } } });
    let group = json!({ "type": "Microsoft.Management/managementGroups", "apiVersion": "2023-04-01", "name": "labs", "scope": "/", "properties": properties });
    let assigned = assignment("a", &id(group_id, DEFINITIONS, "d"));
    repo.write_json(marker(&folder), &generated([group]))
        .write_json(at(&folder, "a-assignment.json"), &template([assigned]))
        .write_json(
            at(&folder, "z-definition.json"),
            &template([definition("d")]),
        )
        .write_json(at(APPS, "rg-new/app.json"), &table("a"))
        .write_json(
            at(
                APPS,
                "rg-new/microsoft.resources_resourcegroups-rg-new.json",
            ),
            &generated([resource_group("rg-new")]),
        )
        .commit();
    repo.azsync(PREVIEW).succeeds().writes_nothing();

    let run = repo.azsync(PUSH).succeeds();
    assert_eq!(run.writes().len(), 5, "{:#?}", run.writes());
    assert!(waits_for(&run, "a-assignment.json", "z-definition.json"));
    assert!(!waits_for(&run, "app.json", "z-definition.json"));
    assert!(repo.resource(&id(group_id, ASSIGNMENTS, "a")).is_some());
    assert!(
        repo.resource(&id(
            &format!("{APPS_ID}/resourceGroups/rg-new"),
            ROUTE_TABLES,
            "a"
        ))
        .is_some()
    );
}

#[test]
fn the_written_templates_of_a_folder_take_turns_and_all_else_runs_side_by_side() {
    let repo = folders();
    for name in ["a", "B", "c"] {
        repo.write_json(spare(&format!("{name}.json")), &table(name));
    }
    repo.write_json(at(DATA, "elsewhere.json"), &table("d"))
        .write_json(spare("pulled.json"), &generated([route_table("e")]));
    let run = repo.azsync(PLAN).succeeds();
    assert!(
        waits_for(&run, "B.json", "a.json") && waits_for(&run, "c.json", "B.json"),
        "{run}"
    );
    for file in ["a.json", "elsewhere.json", "pulled.json"] {
        assert_eq!(run.step(file)["after"], json!([]));
    }
}

#[test]
fn an_order_file_puts_its_names_first_but_never_against_a_reference() {
    let repo = folders();
    for name in ["a", "b", "c", "d"] {
        repo.write_json(spare(&format!("{name}.json")), &table(name));
    }
    repo.write(
        spare(".order"),
        "\u{feff}d.json\r\n\r\ngone.json\r\n C.JSON \r\n",
    );
    assert_eq!(
        repo.azsync(PLAN).succeeds().deployed(),
        ["d.json", "c.json", "a.json", "b.json"]
    );

    repo.write_json(spare("d.json"), &referring("d", &table_id("b")));
    let run = repo.azsync(PLAN).succeeds();
    assert!(waits_for(&run, "d.json", "b.json"), "{run}");
}

#[test]
fn a_broken_order_file_stops_the_push_and_an_empty_one_does_not() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("a"))
        .write(spare(".order"), "");
    repo.azsync(PLAN).succeeds();
    repo.write(
        spare(".order"),
        "<<<<<<< HEAD\na.json\n=======\nb.json\n>>>>>>> topic\n",
    );
    let run = repo.azsync(PLAN).fails_with("conflict-markers");
    assert_eq!(run.diagnostic("conflict-markers")["path"], spare(".order"));
}

#[test]
fn a_step_whose_resources_are_unknown_keeps_its_place_against_all() {
    let repo = folders();
    repo.write_json(at(APPS, "rg-a/first.json"), &table("a"))
        .write_json(
            at(APPS, "rg-b/unknown.json"),
            &table("[functionOfTheFuture()]"),
        )
        .write_json(at(APPS, "rg-c/last.json"), &table("c"));
    let run = repo.azsync(PLAN).succeeds();
    assert!(
        waits_for(&run, "unknown.json", "first.json")
            && waits_for(&run, "last.json", "unknown.json"),
        "{run}"
    );
}

#[test]
fn children_of_one_parent_never_overlap() {
    let repo = folders();
    for name in ["a", "b"] {
        let route = json!({ "type": "Microsoft.Network/routeTables/routes", "apiVersion": "2024-05-01", "name": format!("table/{name}") });
        repo.write_json(spare(&format!("{name}.json")), &generated([route]));
    }
    assert!(waits_for(&repo.azsync(PLAN).succeeds(), "b.json", "a.json"));
}

#[test]
fn a_cycle_is_printed_unless_its_resources_exist_already() {
    let repo = folders();
    let write = |ring: &[(&str, &str)]| {
        for (name, other) in ring {
            repo.write_json(
                spare(&format!("{name}.json")),
                &referring(name, &table_id(other)),
            );
        }
        repo.commit();
    };
    write(&[("a", "b"), ("b", "c"), ("c", "a")]);
    let run = repo.azsync(PUSH).fails_with("cycle").writes_nothing();
    assert_mentions(
        &run.diagnostic("cycle")["message"],
        "`c.json` -> `a.json` -> `b.json` -> `c.json`",
    );

    write(&[("a", "c"), ("b", "a"), ("c", "b")]);
    let run = repo
        .azsync(&[PLAN, &["--base", "HEAD^"]].concat())
        .succeeds();
    assert_eq!(run.steps().len(), 3);
}
