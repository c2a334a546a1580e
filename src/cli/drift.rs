//! `azsync drift`: shows how Azure differs from the tree.

use super::args::Format;
use super::context::Context;
use super::failure;
use super::pull::with_inputs;

use crate::id::Scope;

use crate::report::{Body, CommandName, Report};
use crate::{drift, pull};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Check only this management group, subscription or resource group; may be repeated
    #[arg(long = "scope", value_name = "ID")]
    scopes: Vec<Scope>,
}

pub async fn run(args: Args, context: &Context) -> Report {
    let compare = async |inputs: &pull::Inputs<'_>| {
        let passed_over = match inputs.ledger.stale_files() {
            Ok(stale) => drift::PassedOver::new(inputs.model, stale),
            Err(problem) => return failure(CommandName::Drift, problem),
        };
        let pulled = pull::differences(inputs, &|id| passed_over.contains(id)).await;
        let inputs = drift::Inputs {
            model: inputs.model,
            pending: inputs.pending,
            client: inputs.client,
            scopes: inputs.scopes,
            is_brief: !context.verbose && context.format != Format::Json,
            observer: inputs.observer,
            interrupt: inputs.interrupt,
        };
        let report = drift::run(&inputs, pulled.into_report(CommandName::Drift), passed_over).await;
        report.with_secrets_of(inputs.model)
    };
    with_inputs(context, &args.scopes, false, compare)
        .await
        .unwrap_or_else(|diagnostics| Report {
            diagnostics,
            ..Report::new(CommandName::Drift, Body::Files { files: Vec::new() })
        })
}
