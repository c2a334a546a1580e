//! Arguments, help and exit codes.

use crate::support::*;

#[test]
fn bad_usage_exits_1_so_that_a_typo_never_reads_as_changes() {
    let repo = Repo::new();
    for arguments in [
        &[][..],
        &["psuh"],
        &["completions"],
        &["completions", "bash", "--jobs", "0"],
    ] {
        let run = repo.run(&mut repo.bare_command(arguments)).exits(1);
        assert!(
            run.stdout.is_empty() && run.stderr.contains("--help"),
            "{run}"
        );
    }
}

#[test]
fn bad_usage_is_still_one_json_document() {
    let run = Repo::new()
        .azsync(&["completions", "bash", "--dry-rn"])
        .fails_with("usage");
    assert_eq!(run.report["command"], "completions");
    assert_eq!(
        run.diagnostic("usage")["message"],
        "unexpected argument '--dry-rn' found"
    );
}

#[test]
fn help_and_version_succeed_on_stdout() {
    let repo = Repo::new();
    assert!(
        repo.azsync_text(&["--help"])
            .succeeds()
            .stdout
            .contains("Usage: azsync")
    );
    assert_eq!(
        repo.azsync_text(&["--version"]).succeeds().stdout,
        format!("azsync {}\n", env!("CARGO_PKG_VERSION"))
    );
}

#[test]
fn a_directory_that_does_not_exist_is_named() {
    let run = Repo::new()
        .azsync(&["-C", "nowhere", "completions", "bash"])
        .fails_with("usage");
    assert!(
        run.diagnostic("usage")["message"]
            .as_str()
            .unwrap()
            .contains("nowhere")
    );
}

#[test]
fn completions_know_the_flags() {
    let repo = Repo::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(
            repo.azsync_text(&["completions", shell])
                .succeeds()
                .stdout
                .contains("detailed-exitcode"),
            "{shell}"
        );
    }
}
