use anstream::adapter::strip_str;

use super::*;
use crate::report::text::is_unprintable;
use crate::report::{CommandName, samples};

fn styled(report: &Report, verbose: bool) -> String {
    let Rendered {
        stdout,
        stderr,
        closing,
    } = terminal(report, verbose);
    stdout + &stderr + &closing
}

fn shown(report: &Report) -> String {
    strip_str(&styled(report, false)).to_string()
}

#[test]
fn a_plan_is_grouped_by_scope_and_says_why_it_deletes() {
    insta::assert_snapshot!(shown(&samples::plan()));
}

#[test]
fn unchanged_resources_are_listed_on_request() {
    assert!(!shown(&samples::plan()).contains("policyAssignments/same"));
    assert!(styled(&samples::plan(), true).contains("= policyAssignments/same"));
}

#[test]
fn a_pulled_file_is_named_by_its_resource() {
    let name = "microsoft.authorization_policyassignments-legacy-tags.json";
    let Body::Push { mut steps, .. } = samples::plan().body else {
        unreachable!()
    };
    for step in &mut steps {
        step.template = crate::path::RepoPath::new(name).ok();
        step.reason = format!("{name} was removed");
        (step.changes.iter_mut()).for_each(|change| change.file = step.template.clone());
    }
    let report = samples::plan_of(steps);
    let text = shown(&report) + &crate::report::markdown(&report, usize::MAX);
    let text = text.replace(&format!("[pulled file]({name})"), "");
    assert!(
        text.contains("its file was removed") && !text.contains("microsoft."),
        "{text}"
    );
}

#[test]
fn an_empty_plan_is_one_line_that_names_its_base() {
    assert_eq!(
        shown(&samples::plan_of(Vec::new())),
        "Nothing to do for 4f1c2ab..9be07d3 (base: the last deployed commit).\n"
    );
}

#[test]
fn a_refused_plan_shows_the_line_and_a_hint() {
    insta::assert_snapshot!(shown(&samples::refused_plan()));
}

#[test]
fn a_failed_push_accounts_for_every_step() {
    let report = samples::failed_push();
    let Body::Push { steps, .. } = &report.body else {
        unreachable!()
    };
    let lines = StepLines::new(&report);
    let mut progress = vec![lines.opening.clone(), lines.waiting(3, 90)];
    progress.extend(steps.iter().map(|step| lines.finished(step.id, step)));
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        strip_str(&progress.join("\n")),
        shown(&report)
    ));
}

#[test]
fn drift_says_how_azure_differs_and_who_changed_it() {
    insta::assert_snapshot!(shown(&samples::files(CommandName::Drift)));
}

#[test]
fn an_incomplete_check_never_claims_that_all_is_well() {
    let report = Report {
        incomplete: true,
        ..Report::new(CommandName::Drift, Body::Files { files: Vec::new() })
    };
    assert_eq!(shown(&report), "Drift incomplete.\n");
}

#[test]
fn hostile_names_cannot_steer_the_terminal() {
    let own_styles = regex::Regex::new("\u{1b}\\[[0-9;]*m").unwrap();
    for report in samples::HOSTILE.into_iter().flat_map(samples::all_naming) {
        let text = own_styles
            .replace_all(&styled(&report, true), "")
            .into_owned();
        assert!(text.contains("EVIL"), "{text}");
        assert!(
            text.chars().all(|c| c == '\n' || !is_unprintable(c)),
            "{text:?}"
        );
    }
}
