//! How Azure differs from the tree. It prints nothing, writes nothing, and sends Azure nothing but reads.
//!
//! Each resource is compared with its owner. The caller compares the pulled files as a pull does, less
//! what `passed_over` leaves out. `declared` compares the written files and `children` their lists,
//! `left_out` names what cannot be compared, and `authors` adds who made each change.

mod authors;
mod children;
mod declared;
mod left_out;
mod passed_over;

use std::collections::BTreeSet;

use tokio_util::sync::CancellationToken;

use self::left_out::LeftOut;
pub use self::passed_over::PassedOver;
use crate::arm::Client;
use crate::diagnostic::{Code, Diagnostic};
use crate::history::Pending;
use crate::id::Scope;
use crate::model::Model;
use crate::report::{Body, Event, FileChange, Observer, Report};

/// What a drift check works with.
pub struct Inputs<'a> {
    /// The working tree.
    pub model: &'a Model<'a>,
    pub pending: &'a Pending,
    pub client: &'a Client,
    /// Only these scopes are checked. Empty stands for all.
    pub scopes: &'a [Scope],
    /// Whether a long list of what is not compared is cut short.
    pub is_brief: bool,
    pub observer: Observer<'a>,
    pub interrupt: &'a CancellationToken,
}

impl Inputs<'_> {
    /// Whether a scope was asked for, or one above it in the tree.
    fn covers(&self, scope: &Scope) -> bool {
        self.scopes.is_empty()
            || self
                .scopes
                .iter()
                .any(|wanted| self.model.lies_in(scope, wanted))
    }
}

/// Completes `report`, which holds the differences of the pulled files less those that were `passed_over`.
pub async fn run(inputs: &Inputs<'_>, mut report: Report, passed_over: PassedOver<'_>) -> Report {
    let (warnings, left_out) = passed_over.finish();
    report.diagnostics.extend(warnings);
    if report.failed() || report.interrupted {
        return report;
    }
    let rest = complete(inputs, &mut report, left_out);
    if inputs.interrupt.run_until_cancelled(rest).await.is_none() {
        (inputs.observer)(Event::Interrupted);
        report.interrupted = true;
    }
    report
}

/// Adds what the pull does not look at.
async fn complete(inputs: &Inputs<'_>, report: &mut Report, left_out: LeftOut) {
    let Body::Files { files } = &mut report.body else {
        return;
    };
    let findings = declared::compare(inputs, left_out).await;
    report.secrets.extend(findings.secrets);
    files.extend(findings.files);
    files.sort_by(|a, b| (&a.path, &a.resource).cmp(&(&b.path, &b.resource)));
    report.incomplete |= findings.incomplete;
    report.diagnostics.extend(findings.diagnostics);
    report
        .diagnostics
        .extend(findings.left_out.diagnostics(inputs.is_brief));
    report.diagnostics.extend(undeployed(inputs, files));
    report
        .diagnostics
        .extend(authors::attribute(inputs.client, files).await.err());
}

/// Names the files that may differ because they changed, and Azure did not.
fn undeployed(inputs: &Inputs<'_>, files: &[FileChange]) -> Vec<Diagnostic> {
    let differing = BTreeSet::from_iter(files.iter().map(|file| &file.path));
    let warnings = differing
        .into_iter()
        .filter(|path| inputs.pending.reason(path).is_some())
        .map(|path| {
            let message = "it has changes that are not deployed, and these show as drift";
            Diagnostic::warning(Code::UndeployedChanges, message)
                .in_file(path)
                .with_hint("commit them and run `azsync push`")
        });
    warnings.collect()
}
