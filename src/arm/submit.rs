//! Starting a deployment or a stack exactly once, and following it to its end.
//!
//! A PUT that is sent twice collides with itself, and the name may still show an earlier
//! deployment. So each PUT carries a new correlation id, which ARM copies into the resource: after
//! a lost reply, that id tells whether the resource is ours.

use reqwest::Method;
use serde_json::Value;

use super::fault::Fault;
use super::operation::{State, Watch};
use super::reply::{Reply, field, property};
use super::transport::{Attempt, Request};
use super::{Client, Error, Route};

/// How a submitted deployment or stack ended.
pub enum Ended {
    /// The resource as Azure now holds it.
    Succeeded(Value),
    /// The error, and the resource if it could be read and is still ours.
    Failed(Error, Option<Value>),
}

impl Client {
    pub(super) async fn submit(&self, route: &Route, body: &Value) -> Result<Ended, Error> {
        let mut request = self.transport.request(Method::PUT, route)?.with_body(body);
        request.correlation_id = Some(uuid::Uuid::new_v4().to_string());
        let first = self.put_once(&request, route).await?;
        let ours = property(&first.body, "correlationId").map(str::to_owned);
        let is_ours = |resource: &Reply| match (&ours, property(&resource.body, "correlationId")) {
            (Some(ours), Some(its)) => same_id(ours, its),
            _ => true,
        };

        let mut watch = Watch::new(&self.transport, &request, &first);
        let has_link = first.header("azure-asyncoperation").is_some() || first.status == 202;
        let mut resource = if has_link {
            match watch.finish(first).await {
                Err(error @ Error::Rejected(_)) => {
                    let resource = self.read(route).await.ok().flatten().filter(is_ours);
                    return Ok(Ended::Failed(error, resource.map(|reply| reply.body)));
                }
                // Where the status cannot be read, the resource itself still tells.
                Ok(_) | Err(Error::Unconfirmed { .. } | Error::ForeignLink { .. }) => {}
                Err(error) => return Err(error),
            }
            self.transport
                .send(&self.reader(route)?)
                .await
                .map_err(|error| watch.unconfirmed(error))?
        } else {
            first
        };
        loop {
            if !is_ours(&resource) {
                return Err(
                    watch.unknown_because("another run has since deployed under the same name")
                );
            }
            match State::of(&resource) {
                State::Succeeded => return Ok(Ended::Succeeded(resource.body)),
                State::Failed => {
                    let error = watch.failed(&resource, fault_of(&resource.body));
                    return Ok(Ended::Failed(error, Some(resource.body)));
                }
                State::Running => {
                    resource = watch
                        .poll(&self.reader(route)?)
                        .await
                        .map_err(|error| watch.unconfirmed(error))?;
                }
            }
        }
    }

    /// The reply to the PUT or, if that was lost, the resource that the PUT made.
    async fn put_once(&self, request: &Request, route: &Route) -> Result<Reply, Error> {
        let mut retries = self.transport.retries();
        let mut was_lost = false;
        loop {
            match self.transport.attempt(request).await {
                Attempt::Done(reply) if reply.status == 202 || reply.body.is_object() => {
                    return Ok(reply);
                }
                Attempt::Done(reply) if reply.header("azure-asyncoperation").is_some() => {
                    return Ok(reply);
                }
                Attempt::Done(_) => {
                    let found = self.find_ours(request, route).await?;
                    return found.ok_or_else(|| {
                        Error::malformed("it is empty, and no deployment was started")
                    });
                }
                // The lost try may have shown up only after it was looked for.
                Attempt::Refused(error) if was_lost && error.status() == Some(409) => {
                    return self.find_ours(request, route).await?.ok_or(error);
                }
                Attempt::Refused(error) => return Err(error),
                Attempt::Setback(setback) => {
                    was_lost |= setback.may_have_taken_effect();
                    let patience = retries.pause(setback).await;
                    if was_lost && let Some(reply) = self.find_ours(request, route).await? {
                        return Ok(reply);
                    }
                    patience?;
                }
            }
        }
    }

    async fn find_ours(&self, request: &Request, route: &Route) -> Result<Option<Reply>, Error> {
        let resource = match self.read(route).await {
            // Without access nothing was started, and the next PUT will say so.
            Err(error) if error.is_denied() => None,
            resource => resource?,
        };
        Ok(resource.filter(|reply| {
            let ids = request
                .correlation_id
                .as_deref()
                .zip(property(&reply.body, "correlationId"));
            ids.is_some_and(|(ours, its)| same_id(ours, its))
        }))
    }
}

/// The error that a failed deployment or stack holds.
pub fn fault_of(resource: &Value) -> Fault {
    let state = property(resource, "provisioningState").unwrap_or_default();
    Fault::of_state(state, field(field(resource, "properties"), "error"))
}

/// ARM writes a correlation id with or without dashes.
fn same_id(a: &str, b: &str) -> bool {
    a.replace('-', "").eq_ignore_ascii_case(&b.replace('-', ""))
}
