//! What a reviewer is shown, and that the approved plan is the one applied.

mod access;
mod approval;
mod landing_zone;
mod left;
mod length;
mod order;
mod rows;
mod takeover;
mod unknowns;

use crate::support::Repo;

/// What a command that succeeds prints as Markdown.
fn markdown(repo: &Repo, command: &[&str]) -> String {
    let run = repo.azsync_text(&[command, &["--format", "markdown"]].concat());
    run.succeeds().stdout
}
