//! Tries a step's request again while Azure lags, and tells the observer what is waited for.

use tokio::sync::mpsc::UnboundedReceiver;

use super::sending::Refusal;
use super::{Run, precedents};
use crate::arm::{Notice, Patience};
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::Step;
use crate::report::Event;

/// The tries of one step's request.
pub struct Tries<'a> {
    step: &'a Step,
    steps: &'a [Step],
    patience: Patience<'a>,
}

impl<'a> Tries<'a> {
    pub fn new(run: Run<'a>, step: &'a Step) -> Self {
        Self {
            step,
            steps: run.steps,
            patience: run.client.patience(),
        }
    }

    /// Waits until the next try is due. If there is to be none, the error says that `what` happened.
    pub async fn pause(
        &mut self,
        refusal: &Refusal,
        code: Code,
        what: String,
    ) -> Result<(), Diagnostic> {
        let problem = refusal.error.diagnostic(code, what);
        if let Some(lag) = refusal.lag(&precedents(self.step, self.steps)) {
            return self.patience.wait(lag).await.map_err(|gave_up| {
                let hint = refusal.error.hint().unwrap_or(
                    "if Azure's message shows no mistake, run `azsync push` again later",
                );
                problem.with_note(gave_up).with_hint(hint)
            });
        }
        if refusal.lacks_a_role_at_the_tenant() {
            return Err(problem.with_hint(
                "a deployment at the tenant needs a role at `/`; one on the root management group is not enough",
            ));
        }
        Err(match (refusal.error.hint(), refusal.error.lag_hint()) {
            (None, Some(hint)) => problem.with_hint(hint),
            _ => problem,
        })
    }
}

/// Passes on the oldest of a step's waits, until its client is dropped.
pub async fn announce(run: Run<'_>, step: &Step, mut notices: UnboundedReceiver<Notice>) {
    let (mut waits, mut told) = (Vec::new(), None);
    while let Some(notice) = notices.recv().await {
        match notice {
            Notice::Began(lag) => waits.push(lag),
            Notice::Ended(lag) => {
                if let Some(at) = waits.iter().rposition(|other| *other == lag) {
                    waits.remove(at);
                }
            }
        }
        let reason = waits.first().map(|lag| lag.awaited);
        if std::mem::replace(&mut told, reason) != reason {
            (run.observer)(Event::Waiting {
                step: step.id,
                reason,
            });
        }
    }
}
