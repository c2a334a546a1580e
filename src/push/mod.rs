//! Carries a plan out, or asks Azure what it would do. It never prints.

mod apply;
mod contents;
mod execute;
mod facts;
mod identities;
mod overwrites;
mod peerings;
mod preview;
mod record;
mod result;
mod sent;
mod snapshot;
mod verify;

use futures::future::try_join_all;
use tokio_util::sync::CancellationToken;

use self::apply::StepResult;
pub use self::overwrites::Deployed;
use self::overwrites::Overwrite;
use self::snapshot::Snapshot;
use crate::arm::Client;
use crate::diagnostic::{Code, Diagnostic};
use crate::git::CommitId;
use crate::history::Ledger;
use crate::plan::{self, Inputs, Live, Plan, Step, Wanted};
use crate::report::{self, Body, Event, Observer, Outcome, Report};
use crate::settings::OnDrift;
use crate::tenant;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Plan from the repository alone.
    Offline,
    /// Plan, and lay Azure's what-if over it.
    Preview,
    /// Deploy this commit.
    Apply(CommitId),
}

/// What a push works with.
pub struct Push<'a> {
    pub inputs: Inputs<'a>,
    pub deployed: Deployed<'a>,
    pub mode: Mode,
    pub ledger: &'a Ledger,
    /// How many steps may run at once.
    pub jobs: usize,
    pub interrupt: &'a CancellationToken,
    pub observer: Observer<'a>,
}

/// What the reads before the first write have found.
struct Checked {
    client: Client,
    before: Snapshot,
    overwrites: Vec<Overwrite>,
}

/// Fills `report` in. `connect` is called only if there is something to ask Azure.
pub async fn run(
    push: &Push<'_>,
    connect: impl Future<Output = Result<Client, Diagnostic>>,
    report: &mut Report,
) {
    let mut plan = plan::plan(&push.inputs);
    let mut checked = None;
    let has_questions = !plan.steps.is_empty() || !plan.assumed_deleted.is_empty();
    if push.mode != Mode::Offline && !plan.failed() && has_questions {
        let outcome = push
            .interrupt
            .run_until_cancelled(check(push, connect, &mut plan))
            .await;
        match outcome.transpose() {
            Ok(found) => checked = found.flatten(),
            Err(problem) => plan.diagnostics.push(problem),
        }
    }
    let results = match push.mode {
        Mode::Apply(head) => Some(carry_out(push, head, checked, &mut plan, report).await),
        Mode::Offline | Mode::Preview => None,
    };
    report.interrupted = push.interrupt.is_cancelled();
    show(&plan, results.as_deref(), report);
}

/// Everything that only reads: the tenant, the facts that the plan rests on, and the what-if.
/// None if the plan does not stand.
async fn check(
    push: &Push<'_>,
    connect: impl Future<Output = Result<Client, Diagnostic>>,
    plan: &mut Plan,
) -> Result<Option<Checked>, Diagnostic> {
    let client = connect.await?;
    if let Mode::Apply(_) = push.mode {
        wait_for_earlier_pushes(push, &client).await?;
    }
    (push.observer)(Event::Stage {
        label: "Checking the plan against Azure",
        total: 0,
    });
    let (tenant, facts) = tokio::join!(
        tenant::check(&push.inputs.head.layout, &client),
        facts::corrections(&client, plan)
    );
    tenant?;
    if let Some(facts) = &facts? {
        *plan = plan::plan(&Inputs {
            facts,
            ..push.inputs
        });
    }
    if plan.failed() {
        return Ok(None);
    }
    let mut live = facts::live(&client, plan).await?;
    plan::add_live_state(plan, &push.inputs, &live);
    contents::read(&client, plan, &push.inputs, &mut live).await?;
    plan::add_contents(plan, &push.inputs, &live);
    if plan.failed() {
        return Ok(None);
    }
    if push.mode == Mode::Preview {
        preview::run(push, &client, plan, &live).await;
    }
    let checked = look_for_drift(push, client, plan, &live).await;
    Ok((!plan.failed()).then_some(checked))
}

/// Reads each resource that is to be written, and finds the changes in Azure that the push would undo.
async fn look_for_drift(push: &Push<'_>, client: Client, plan: &mut Plan, live: &Live) -> Checked {
    let mut before = Snapshot::of_facts(&plan.steps, live);
    let deploys = plan.steps.iter().filter_map(Step::deploy);
    let failures = before.complete(&client, deploys).await;
    let overwrites = overwrites::find(&plan.steps, &push.inputs, push.deployed, &before);
    let must_stop = push.inputs.head.settings.on_drift == OnDrift::Stop;
    // A push that goes on reports afterwards what it has really undone.
    if must_stop || push.mode == Mode::Preview {
        let foreseen = overwrites
            .iter()
            .filter_map(|found| found.foreseen(must_stop));
        plan.diagnostics.extend(foreseen);
    }
    // A type that has no read would stop every push for good.
    let unread = (failures.iter())
        .filter(|(_, error)| must_stop && !matches!(error.status(), Some(400 | 405)));
    plan.diagnostics.extend(unread.map(|(id, error)| {
        let what =
            format!("`Azsync.OnDrift` is `stop`, and `{id}` cannot be read to look for changes");
        error.diagnostic(Code::ReadFailed, what)
    }));
    Checked {
        client,
        before,
        overwrites,
    }
}

/// A deployment that an earlier push left running would otherwise undo what this one does.
async fn wait_for_earlier_pushes(push: &Push<'_>, client: &Client) -> Result<(), Diagnostic> {
    let running = push.ledger.running()?;
    if running.is_empty() {
        return Ok(());
    }
    (push.observer)(Event::Stage {
        label: "Waiting for the deployments of an earlier push",
        total: running.len(),
    });
    let waits = running.iter().map(|id| async move {
        let ended = client.wait_for_deployment(id).await;
        (push.observer)(Event::Advanced(1));
        match ended {
            // The earlier push could not start it either, or its management group does not exist.
            Err(error) if error.is_denied() => Ok(()),
            ended => ended.map_err(|error| {
                let what = format!("`{id}`, which an earlier push started, may still be running");
                error
                    .diagnostic(Code::StillRunning, what)
                    .with_hint("let it end or cancel it, then run `azsync push` again")
            }),
        }
    });
    try_join_all(waits).await.map(drop)
}

/// Runs the steps if the plan stands, and keeps the ledger. Returns the result of each step.
async fn carry_out(
    push: &Push<'_>,
    head: CommitId,
    checked: Option<Checked>,
    plan: &mut Plan,
    report: &Report,
) -> Vec<StepResult> {
    let mut results = vec![StepResult::NOT_STARTED; plan.steps.len()];
    if let Some(checked) = checked.filter(|_| !plan.steps.is_empty()) {
        let model = push.inputs.head;
        match push
            .ledger
            .begin(head, &record::planned(&plan.steps, model))
        {
            Ok(recording) => {
                let mut announced = report.clone();
                show(plan, None, &mut announced);
                (push.observer)(Event::Pushing(&announced));
                let mut live = checked.before.clone();
                results = apply::run(
                    push,
                    &checked.client,
                    &plan.steps,
                    &mut live,
                    &mut plan.diagnostics,
                )
                .await;
                let ended = recording.end(&record::started(&plan.steps, &results, model));
                plan.diagnostics.extend(ended.err());
                plan.diagnostics
                    .extend(side_effects(push, checked, &plan.steps, &results, &live).await);
            }
            Err(problem) => plan.diagnostics.push(problem),
        }
    }
    let is_whole = matches!(push.inputs.wanted, Wanted::Changes { .. });
    let has_succeeded = results
        .iter()
        .all(|result| result.outcome == Outcome::Succeeded);
    if is_whole
        && has_succeeded
        && !plan.failed()
        && !(results.is_empty() && push.interrupt.is_cancelled())
    {
        plan.diagnostics.extend(push.ledger.finish(head).err());
    }
    results
}

/// Warns of what the steps did besides what their files ask for.
async fn side_effects(
    push: &Push<'_>,
    checked: Checked,
    steps: &[Step],
    results: &[StepResult],
    after: &Snapshot,
) -> Vec<Diagnostic> {
    let undone = checked.overwrites.into_iter().filter_map(|found| {
        let made = results[found.step - 1].made();
        found.confirmed(&made)
    });
    let grants = identities::orphaned_grants(&checked.client, steps, &checked.before, after);
    let grants = push.interrupt.run_until_cancelled(grants).await;
    undone.chain(grants.into_iter().flatten()).collect()
}

/// `results` is None for steps that are only planned.
fn show(plan: &Plan, results: Option<&[StepResult]>, report: &mut Report) {
    let steps = match results {
        Some(results) => results
            .iter()
            .zip(&plan.steps)
            .map(|(result, step)| result.show(step))
            .collect(),
        None => plan.steps.iter().map(report::Step::from).collect(),
    };
    report.diagnostics.extend(plan.diagnostics.iter().cloned());
    report.secrets.extend(plan.secrets.iter().cloned());
    report.secret_places = plan.secret_places.clone();
    report.body = Body::Push {
        steps,
        skipped: plan.skipped.iter().map(Into::into).collect(),
    };
}
