//! Where output goes, and what happens when it cannot.

use crate::support::*;

fn with_a_change() -> Repo {
    let repo = Repo::pulled();
    repo.write_json(at(SPARE, "rt.json"), &template([route_table("rt-new")]))
        .commit();
    repo
}

#[test]
fn a_log_gets_a_line_for_each_step_and_no_colour() {
    let run = with_a_change().azsync_text(&["push"]).succeeds();
    assert!(
        run.stderr
            .lines()
            .any(|line| line.starts_with("[1/1] deployed") && line.contains("rt.json")),
        "{run}"
    );
    assert!(run.stdout.ends_with("Push: 1 created.\n"), "{run}");
    assert!(!run.to_string().contains('\u{1b}'));
}

#[test]
fn quiet_hides_progress_and_colour_can_be_forced() {
    let run = with_a_change()
        .azsync_text(&["push", "-q", "--color", "always"])
        .succeeds();
    assert!(
        run.stderr.is_empty() && run.stdout.contains("\u{1b}[32m"),
        "{run}"
    );
}

#[test]
fn a_closed_pipe_does_not_stop_a_push() {
    let repo = with_a_change();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut push = repo.command(&["push"]);
    repo.run(push.stdout(writer.try_clone().unwrap()).stderr(writer))
        .succeeds();
    assert!(
        repo.resource(&id(SPARE_ID, ROUTE_TABLES, "rt-new"))
            .is_some()
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_fails_the_command() {
    let repo = with_a_change();
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let mut plan = repo.command(&["push", "--dry-run", "--offline"]);
    let run = repo.run(plan.stdout(full)).exits(1);
    assert!(run.stderr.contains("cannot write the report"), "{run}");
}
