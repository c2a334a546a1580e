//! How the Action comes by the program.

use axum::http::StatusCode;

use super::hub::{ARCHIVE, Hub, PROGRAM, script};
use super::runner::ACTION_PATH;
use crate::support::Repo;

const PREVIEW: &str = "{ dry-run: true, offline: true }";

#[test]
fn a_release_that_cannot_be_verified_is_never_run() {
    let mut hub = Hub::new(Repo::new());
    let other = format!("{{ checksum: {} }}", "a".repeat(64));
    hub.with(&other)
        .exits(1)
        .says("does not match its checksum");

    hub.server
        .state()
        .downloads
        .get_mut(ARCHIVE)
        .unwrap()
        .1
        .push(0);
    hub.with(PREVIEW)
        .exits(1)
        .says("does not match its checksum");

    hub.server
        .state()
        .downloads
        .remove(&format!("{ARCHIVE}.sha256"));
    hub.with(PREVIEW).exits(1).says("has no checksum");

    hub.server.state().downloads.get_mut(ARCHIVE).unwrap().0 = StatusCode::FORBIDDEN;
    hub.with(PREVIEW).exits(1).says("status 403");

    hub.server.state().downloads.clear();
    hub.with(&other).exits(1).says("the checksum input is set");
}

#[test]
fn a_ref_without_a_release_is_built_once_from_the_actions_own_folder() {
    let mut repo = Repo::new();
    // In place of a build that takes minutes, this notes how it was called.
    let rustup = r#"#!/bin/sh
        echo "$PWD: $*" >>"$HOME/calls"
        mkdir -p "$RUNNER_TEMP/azsync-build/release" && cp "$HOME/azsync" "$RUNNER_TEMP/azsync-build/release/""#;
    script(&repo.outside("bin/rustup"), rustup);
    script(&repo.outside("home/azsync"), PROGRAM);
    let path = format!(
        "{}:{}",
        repo.outside("bin").display(),
        std::env::var("PATH").unwrap()
    );
    repo.env("PATH", path);
    let mut hub = Hub::new(repo);

    for reference in ["main", "v2.0.0"] {
        let run = hub
            .set("github.action_ref", reference)
            .with(PREVIEW)
            .exits(0);
        assert_eq!(run.outputs["version"], env!("CARGO_PKG_VERSION"));
    }
    let calls = std::fs::read_to_string(hub.repo.outside("home/calls")).unwrap();
    let build = format!(
        "{ACTION_PATH}: run {} cargo build --release --locked",
        env!("CARGO_PKG_RUST_VERSION")
    );
    assert_eq!(calls.matches(&build).count(), 1, "{calls}");
}
