//! `azsync drift`: shows how Azure differs from the tree.

use super::alone;
use super::context::Context;
use super::progress::Progress;
use crate::diagnostic::Diagnostic;
use crate::drift;
use crate::id::Scope;
use crate::plan::Source;
use crate::pull::{Options, Request};
use crate::report::{Body, Report};

#[derive(clap::Args)]
pub struct Args {
    /// Check only this management group, subscription or resource group; may be repeated
    #[arg(long = "scope", value_name = "ID")]
    scopes: Vec<Scope>,
}

pub async fn run(args: Args, context: &Context) -> Report {
    attempt(args, context)
        .await
        .unwrap_or_else(|diagnostics| Report {
            diagnostics,
            ..Report::new("drift", Body::Files { files: Vec::new() })
        })
}

async fn attempt(args: Args, context: &Context) -> Result<Report, Vec<Diagnostic>> {
    let repo = context.repo().map_err(alone)?;
    let tree = repo.working_tree().map_err(alone)?;
    let (settings, warnings) = context.settings(&repo, &tree)?;
    let client = context.client().await.map_err(alone)?;
    let compiler = context.compiler();
    let progress = Progress::new(context);
    let request = Request {
        repo: &repo,
        ledger: &context.ledger(&repo),
        tree: &tree,
        settings: &settings,
        client: &client,
        options: &Options {
            dry_run: true,
            lists_all: true,
            scopes: args.scopes,
            search_path: context.variables.get("PATH").cloned(),
            ..Options::default()
        },
        observer: &|event| progress.observe(event),
        interrupt: &context.interrupt,
    };
    let mut report = drift::run(&request, &Source::new(&tree, &settings, &compiler)).await;
    report.diagnostics.splice(..0, warnings);
    Ok(report)
}
