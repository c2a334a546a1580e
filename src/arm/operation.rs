//! Waiting for long-running operations.
//!
//! The contract: <https://github.com/Azure/azure-resource-manager-rpc/blob/master/v1.0/async-api-reference.md>

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Error;
use super::fault::Fault;
use super::pace::Poller;
use super::reply::{CORRELATION_ID, Reply, field, property, text};
use super::transport::{Request, Transport};

/// The wait for one operation: its schedule of polls and its deadline.
pub struct Watch<'a> {
    transport: &'a Transport,
    /// The request that began the operation.
    origin: &'a Request,
    correlation_id: Option<String>,
    started: Instant,
    limit: Duration,
    retry_after: Option<Duration>,
    poller: Poller,
}

/// Where an operation stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Succeeded,
    Failed,
}

impl State {
    /// Stacks spell their states in lower case, and any unknown state means "still running".
    pub fn named(name: &str) -> Self {
        match name.to_ascii_lowercase().as_str() {
            "succeeded" => Self::Succeeded,
            "failed" | "canceled" | "cancelled" => Self::Failed,
            _ => Self::Running,
        }
    }

    /// The provisioning state of a resource. To have none is to have succeeded.
    pub fn of(resource: &Reply) -> Self {
        property(&resource.body, "provisioningState").map_or(Self::Succeeded, Self::named)
    }
}

impl<'a> Watch<'a> {
    /// Begins the wait for what `origin` started, to which `first` was the reply.
    pub fn new(transport: &'a Transport, origin: &'a Request, first: &Reply) -> Self {
        let watch = Self::unanswered(transport, origin);
        let answered = property(&first.body, "correlationId").or(first.header(CORRELATION_ID));
        Self {
            correlation_id: answered.map(str::to_owned).or(watch.correlation_id),
            retry_after: first.retry_after(),
            ..watch
        }
    }

    /// Begins the wait for what `origin` may have started.
    pub fn unanswered(transport: &'a Transport, origin: &'a Request) -> Self {
        Self {
            transport,
            origin,
            correlation_id: origin.correlation_id.clone(),
            started: Instant::now(),
            limit: transport.timing.operation,
            retry_after: None,
            poller: transport.pacer.lane(origin.url()).join_pollers(),
        }
    }

    /// Shortens the deadline, for an operation that is never slow when it works.
    pub fn within(self, limit: Duration) -> Self {
        Self {
            limit: self.limit.min(limit),
            ..self
        }
    }

    /// Follows the polling headers of `first`, if it has any, and gives the last reply.
    pub async fn finish(&mut self, first: Reply) -> Result<Reply, Error> {
        let location = first.header("location");
        match (first.header("azure-asyncoperation"), location) {
            (Some(link), _) => {
                let status = self.poll_status(link).await?;
                match location.filter(|_| self.origin.is_post()) {
                    Some(link) => {
                        self.transport
                            .send(&self.transport.follow(link, self.origin, "result")?)
                            .await
                    }
                    None => Ok(status),
                }
            }
            // On a 200 or 201, `Location` is only the resource's own address.
            (None, Some(link)) if first.status == 202 => self.poll_location(link).await,
            (None, _) => Ok(first),
        }
    }

    /// Whether the polling header of `first` leads to an answer by now.
    pub async fn has_status(&self, first: &Reply) -> bool {
        let link = first.header("azure-asyncoperation");
        let link = link.or(first.header("location").filter(|_| first.status == 202));
        match link.map(|link| self.transport.follow(link, self.origin, "status")) {
            Some(Ok(request)) => self.transport.send(&request).await.is_ok(),
            Some(Err(_)) | None => false,
        }
    }

    /// Waits until the next poll is due, and makes it.
    pub async fn poll(&mut self, request: &Request) -> Result<Reply, Error> {
        let waited = self.started.elapsed();
        let Some(left) = self.limit.checked_sub(waited) else {
            return Err(Error::TimedOut {
                waited,
                correlation_id: self.correlation_id.clone(),
            });
        };
        let pause = interval(waited, self.poller.crowd()).min(left);
        sleep(pause.max(self.retry_after.take().unwrap_or_default())).await;
        let reply = self.transport.send(request).await?;
        self.retry_after = reply.retry_after();
        Ok(reply)
    }

    async fn poll_status(&mut self, link: &str) -> Result<Reply, Error> {
        let request = self.transport.follow(link, self.origin, "status")?;
        let mut refusals = 0;
        loop {
            let reply = match self.poll(&request).await {
                Ok(reply) => reply,
                // An error here is about reading the status, which may not have replicated yet.
                Err(error) if matches!(error.status(), Some(403 | 404)) && refusals < 3 => {
                    refusals += 1;
                    continue;
                }
                Err(error) => return Err(self.unconfirmed(error)),
            };
            let status = text(&reply.body, "status").unwrap_or_default();
            match State::named(status) {
                State::Running => {}
                State::Succeeded => return Ok(reply),
                State::Failed => {
                    return Err(
                        self.failed(&reply, Fault::of_state(status, field(&reply.body, "error")))
                    );
                }
            }
        }
    }

    async fn poll_location(&mut self, link: &str) -> Result<Reply, Error> {
        let mut request = self.transport.follow(link, self.origin, "status")?;
        loop {
            let reply = match self.poll(&request).await {
                Ok(reply) => reply,
                // A 4xx is the reply that a synchronous call would have given.
                Err(error) if matches!(error.status(), Some(400 | 402..=407 | 409..=428)) => {
                    return Err(error);
                }
                Err(error) => return Err(self.unconfirmed(error)),
            };
            if reply.status != 202 {
                return Ok(reply);
            }
            if let Some(link) = reply.header("location") {
                request = self.transport.follow(link, self.origin, "status")?;
            }
        }
    }

    /// The error for an operation whose end could not be seen because of `error`.
    pub fn unconfirmed(&self, error: Error) -> Error {
        if matches!(error, Error::TimedOut { .. }) {
            error
        } else {
            self.unknown_because(error.to_string())
        }
    }

    pub fn unknown_because(&self, cause: impl Into<String>) -> Error {
        Error::Unconfirmed {
            cause: cause.into(),
            correlation_id: self.correlation_id.clone(),
        }
    }

    /// The error for a failure that `reply` reports, under the operation's own correlation id.
    pub fn failed(&self, reply: &Reply, fault: Fault) -> Error {
        let mut error = reply.rejection_for(fault);
        if let (Error::Rejected(rejection), Some(id)) = (&mut error, &self.correlation_id) {
            rejection.correlation_id = Some(id.clone());
        }
        error
    }
}

/// The pause before the next poll: soon at first, then an eighth of the time so far. Operations
/// that share a read quota spread out, to 40 polls a second together at first and 10 after a while.
fn interval(waited: Duration, crowd: usize) -> Duration {
    let millis = Duration::from_millis;
    if waited < millis(150) {
        return (waited * 3).max(millis(20));
    }
    let share = if waited < Duration::from_secs(5) {
        millis(25)
    } else {
        millis(100)
    };
    let shared = share.saturating_mul(crowd.try_into().unwrap_or(u32::MAX));
    (waited / 8)
        .clamp(millis(400), Duration::from_secs(15))
        .max(shared)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When an operation that takes `seconds` is seen to have ended, and after how many polls.
    fn seen(seconds: u64, crowd: usize) -> (f64, usize) {
        let (mut waited, mut polls) = (Duration::ZERO, 0);
        while waited < Duration::from_secs(seconds) {
            waited += interval(waited, crowd);
            polls += 1;
        }
        (waited.as_secs_f64(), polls)
    }

    #[test]
    fn polls_come_soon_at_first_and_then_back_off() {
        for (seconds, crowd, latest, most_polls) in [
            (3, 1, 3.5, 12),
            (3, 40, 4.0, 6),
            (60, 1, 68.0, 40),
            (3600, 1, 3615.0, 280),
        ] {
            let (at, polls) = seen(seconds, crowd);
            assert!(
                at <= latest && polls <= most_polls,
                "{seconds} s among {crowd}: {at} s, {polls} polls"
            );
        }
    }
}
