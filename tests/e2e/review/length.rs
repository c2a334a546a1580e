//! A plan stays short, and keeps what matters when room runs out.

use serde_json::json;

use super::markdown;
use crate::support::*;

fn tables(count: usize) -> serde_json::Value {
    template((0..count).map(|number| route_table(&format!("rt-{number}"))))
}

#[test]
fn a_large_plan_leads_with_the_counts_of_resources_by_scope_and_type() {
    let repo = Repo::pulled();
    repo.write_json(spare("rt.json"), &tables(25))
        .write_json(at(CONTOSO, "d.json"), &template([definition("d")]))
        .commit();

    let shown = markdown(&repo, PREVIEW);
    assert!(shown.starts_with("### Plan: 26 to create\n"), "{shown}");
    let rows = Vec::from_iter(shown.lines().filter(|line| line.starts_with('|')));
    assert_eq!(
        rows[2..4],
        [
            "| `corp apps prod01` | 25 to create | 25 `routeTables` |",
            "| `Contoso` | 1 to create | 1 `policyDefinitions` |",
        ]
    );
    assert!(markdown(&repo, PUSH).starts_with("### Push: 26 created\n"));
}

#[test]
fn unchanged_resources_need_the_verbose_flag_also_under_all() {
    let repo = Repo::pulled();
    repo.write_json(spare("rt.json"), &tables(2)).deploy();
    tag_in_file(&repo, &spare("rt.json"), "new");
    repo.commit();

    for command in [PLAN, PREVIEW, &[PREVIEW, &["--all"]].concat()] {
        for format in ["text", "markdown"] {
            let shown = |more: &[&str]| {
                let run = repo.azsync_text(&[command, &["--format", format], more].concat());
                run.succeeds().stdout
            };
            let short = shown(&[]);
            assert!(short.contains("rt-0") && !short.contains("rt-1"), "{short}");
            assert!(shown(&["-v"]).contains("rt-1"));
        }
    }
}

#[test]
fn a_warning_that_repeats_is_one_counted_line_and_each_one_is_in_json() {
    let repo = Repo::pulled();
    let mut file = tables(6);
    for resource in file["resources"].as_array_mut().unwrap() {
        resource["tags"] = json!({ "note": "ours" });
    }
    repo.write_json(spare("rt.json"), &file).deploy();
    for number in 0..6 {
        tag_in_azure(&repo, &table_id(&format!("rt-{number}")), "theirs");
    }
    touch(&repo, &spare("rt.json"));

    assert_eq!(repo.azsync(PREVIEW).codes(), ["changed-in-azure"; 6]);
    let log = repo.azsync_text(PREVIEW).succeeds().stderr;
    assert_eq!(log.matches("warning").count(), 1, "{log}");
    let shown = markdown(&repo, PREVIEW);
    assert_eq!(shown.matches("**Warning:**").count(), 1, "{shown}");
    for view in [log, shown] {
        assert!(view.contains("(and 5 more like it)"), "{view}");
    }
    let log = repo.azsync_text(&[PREVIEW, &["-v"]].concat()).stderr;
    assert_eq!(log.matches("warning").count(), 6, "{log}");
}

#[test]
fn a_hint_does_not_ask_for_an_edit_that_was_just_made() {
    let repo = Repo::pulled_in_full();
    repo.write_json(spare("rt.json"), &table("rt")).deploy();
    repo.azsync(PULL).succeeds();
    let hint = || repo.azsync(PLAN).succeeds().diagnostic("copy-edited")["hint"].clone();

    tag_in_file(&repo, &spare(&pulled_name(ROUTE_TABLES, "rt")), "new");
    assert_eq!(hint(), "make the change in `rt.json`");
    tag_in_file(&repo, &spare("rt.json"), "new");
    assert_mentions(&hint(), "`rt.json` is deployed too");
}

#[test]
fn a_template_that_declares_nothing_counts_as_no_resource() {
    let repo = Repo::pulled();
    repo.write_json(spare("rt.json"), &tables(1))
        .write_json(spare("empty.json"), &tables(0))
        .commit();
    assert!(markdown(&repo, PREVIEW).starts_with("### Plan: 1 to create\n"));
    assert!(markdown(&repo, PUSH).starts_with("### Push: 1 created\n"));
}

#[test]
fn a_resource_that_two_files_declare_is_counted_once() {
    let repo = Repo::pulled();
    repo.write_json(spare("a.json"), &tables(2))
        .write_json(spare("b.json"), &tables(3));
    assert!(markdown(&repo, PREVIEW).starts_with("### Plan: 3 to create\n"));
}
