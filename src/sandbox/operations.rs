//! Long-running operations: work that is done later, and the signed URLs that report on it.
//! See <https://github.com/Azure/azure-resource-manager-rpc/blob/master/v1.0/async-api-reference.md>

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use uuid::Uuid;

use super::clock::Time;
use super::faults::Fault;
use super::message::{Answer, Call, Failure, Method, Reply, Request};
use super::tenant::{self, Tenant};

/// With it a polling URL is as long as Azure's, about 3,400 characters.
const SIGNATURE_REPEATS: usize = 84;

type Work = Box<dyn FnOnce(&mut Tenant, &Call) -> Answer + Send>;

#[derive(Default)]
pub struct Operations {
    all: HashMap<String, Operation>,
    /// When each token's work is due. An operation that never ends is not here.
    queue: BTreeSet<(Time, usize, String)>,
    /// The tokens of the operations on each path, oldest first.
    by_path: HashMap<String, Vec<String>>,
}

struct Operation {
    polling: Polling,
    correlation_id: String,
    url: String,
    /// Until then its URL is a 404.
    known_from: Option<Time>,
    state: State,
}

enum State {
    Running(Work),
    Done(Answer),
    Canceled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polling {
    /// `Location`: 202 until the real reply is ready.
    Location,
    /// `Azure-AsyncOperation`: always 200, with a status.
    Status,
    /// The same, with the status in lower case.
    StackStatus,
}

impl Operations {
    /// Schedules `work`, and adds to `reply` the header that says where to poll.
    pub fn start(
        &mut self,
        request: &Request,
        polling: Polling,
        takes_ms: u32,
        reply: Reply,
        work: impl FnOnce(&mut Tenant, &Call) -> Answer + Send + 'static,
    ) -> Reply {
        let key = tenant::key(&request.path);
        let prefix = tenant::subscription_of(&key)
            .map(|id| format!("/subscriptions/{id}"))
            .unwrap_or_default();
        let earlier = self.by_path.entry(key.clone()).or_default();
        // The same run gets the same URLs, so that seeded faults hit the same polls.
        let token = Uuid::new_v5(
            &Uuid::NAMESPACE_URL,
            format!("{key} {}", earlier.len()).as_bytes(),
        )
        .simple()
        .to_string();
        earlier.push(token.clone());
        let signature = format!("{token}%2B%2F-").repeat(SIGNATURE_REPEATS);
        let url = format!(
            "{}{prefix}/operationresults/{token}?api-version={}&t={}&c={signature}",
            request.origin,
            request.api_version(),
            request.call.now.0
        );
        if request.fault != Some(Fault::NeverEnds) {
            self.queue.insert((
                request.call.now.plus(takes_ms),
                self.all.len(),
                token.clone(),
            ));
        }
        let header = if polling == Polling::Location {
            "location"
        } else {
            "azure-asyncoperation"
        };
        let reply = reply.header(header, &url);
        let correlation_id = request.call.correlation_id.clone();
        self.all.insert(
            token,
            Operation {
                polling,
                correlation_id,
                url,
                known_from: None,
                state: State::Running(Box::new(work)),
            },
        );
        reply
    }

    /// Has the URL of the newest operation on a path be a 404 for a time.
    pub fn hide_until(&mut self, key: &str, until: Time) {
        let newest = self.by_path.get(key).and_then(|tokens| tokens.last());
        if let Some(operation) = newest.and_then(|token| self.all.get_mut(token)) {
            operation.known_from = Some(until);
        }
    }

    /// Does the work that is due by `deadline`, each at its own time or else `now`.
    pub fn finish(&mut self, tenant: &mut Tenant, deadline: Time, now: Time) {
        while self.queue.first().is_some_and(|(due, ..)| *due <= deadline)
            && let Some((due, _, token)) = self.queue.pop_first()
            && let Some(operation) = self.all.get_mut(&token)
        {
            if let State::Running(work) = std::mem::replace(&mut operation.state, State::Canceled) {
                let call = Call {
                    now: due.min(now),
                    correlation_id: operation.correlation_id.clone(),
                };
                operation.state = State::Done(work(tenant, &call));
            }
        }
    }

    /// Drops the work that is still to be done on a path.
    pub fn cancel(&mut self, key: &str) {
        for token in self.by_path.get(key).into_iter().flatten() {
            if let Some(
                operation @ Operation {
                    state: State::Running(_),
                    ..
                },
            ) = self.all.get_mut(token)
            {
                operation.state = State::Canceled;
            }
        }
    }

    /// The answer, if the request is a poll.
    pub fn poll(&self, request: &Request) -> Option<Answer> {
        let (_, token) = request
            .path
            .rsplit_once("/operationresults/")
            .filter(|_| request.method == Method::Get)?;
        let signature = format!("{token}+/-").repeat(SIGNATURE_REPEATS);
        Some(match self.all.get(token) {
            Some(operation)
                if operation
                    .known_from
                    .is_some_and(|from| request.call.now < from) =>
            {
                Err(Failure::new(
                    404,
                    "DeploymentNotFound",
                    "The deployment could not be found.",
                ))
            }
            Some(operation) if request.parameter("c") == Some(&signature) => operation.report(),
            Some(_) => Err(Failure::new(
                400,
                "InvalidAsyncOperationSignature",
                "The signature of the polling URL is not valid.",
            )),
            None => Err(Failure::new(
                404,
                "OperationNotFound",
                "The operation could not be found.",
            )),
        })
    }
}

impl Operation {
    fn report(&self) -> Answer {
        let canceled = || Failure::new(409, "OperationCanceled", "The operation was canceled.");
        if self.polling == Polling::Location {
            return match &self.state {
                State::Running(_) => Ok(Reply::empty(202).header("location", &self.url)),
                State::Done(answer) => answer.clone(),
                State::Canceled => Err(canceled()),
            };
        }
        let (status, failure) = match &self.state {
            State::Running(_) => ("Running", None),
            State::Done(Ok(_)) => ("Succeeded", None),
            State::Done(Err(failure)) => ("Failed", Some(failure.error())),
            State::Canceled => ("Canceled", Some(canceled().error())),
        };
        let status: Value = if self.polling == Polling::StackStatus {
            status.to_lowercase().into()
        } else {
            status.into()
        };
        Ok(Reply::ok(&match failure {
            Some(error) => json!({ "status": status, "error": error }),
            None => json!({ "status": status }),
        }))
    }
}
