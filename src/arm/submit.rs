//! Starting a deployment or a stack exactly once.
//!
//! A PUT that is sent twice collides with itself, and the name may still show an earlier
//! deployment. So each PUT carries a new correlation id, which ARM copies into the resource: after
//! a lost reply, that id tells whether the resource is ours.
//! See <https://github.com/Azure/bicep-deploy/issues/328>.

use reqwest::Method;
use serde_json::Value;

use super::fault::Fault;
use super::operation::{State, Watch};
use super::reply::{Reply, field, property};
use super::retry::{Kind, Setback};
use super::transport::Request;
use super::{Client, Error, Route, deployment, stack};
use crate::catalog;
use crate::id::ResourceId;

/// How Azure refuses a deployment, and a stack, while one of the same name is running:
/// <https://github.com/Azure/modern-web-app-pattern-dotnet/issues/143>
pub const NAME_IN_USE: &[&str] = &["DeploymentActive", "DeploymentStackInNonTerminalState"];

/// How a submitted deployment or stack ended.
pub enum Ended {
    /// The resource as Azure now holds it, if it could be read and is still ours.
    Succeeded(Option<Value>),
    /// The error, and the resource if it could be read and is still ours.
    Failed(Error, Option<Value>),
}

impl Client {
    /// Waits until a deployment or a deployment stack is no longer running, however it ends.
    /// One that does not exist is not running, but one that cannot be read is an error.
    pub async fn wait_for_deployment(&self, id: &ResourceId) -> Result<(), Error> {
        let version = if id.is_type(catalog::STACK) {
            stack::API_VERSION
        } else {
            deployment::API_VERSION
        };
        self.wait_until_ended(&Route::new(id, version)).await
    }

    async fn wait_until_ended(&self, route: &Route) -> Result<(), Error> {
        let reader = self.reader(route)?;
        let mut watch = Watch::unanswered(&self.transport, &reader);
        let mut resource = self.transport.send(&reader).await;
        loop {
            match resource {
                Ok(reply) if State::of(&reply) == State::Running => {
                    resource = watch.poll(&reader).await;
                }
                Ok(_) => return Ok(()),
                Err(error) if error.is_absent() => return Ok(()),
                Err(error) => return Err(error),
            }
        }
    }

    pub(super) async fn submit(&self, route: &Route, body: &Value) -> Result<Ended, Error> {
        let mut request = self.transport.request(Method::PUT, route)?.with_body(body);
        request.correlation_id = Some(uuid::Uuid::new_v4().to_string());
        let first = self.put_once(&request, route).await?;
        self.follow(route, &request, first).await
    }

    /// The reply to the PUT or, if that was lost, the resource that the PUT made.
    /// While another run's deployment has the name, it waits for that to end and sends the PUT again.
    async fn put_once(&self, request: &Request, route: &Route) -> Result<Reply, Error> {
        let mut retries = self.transport.retries();
        loop {
            let setback = match self.transport.attempt(request).await {
                Ok(reply) if reply.body.is_object() || has_link(&reply) => return Ok(reply),
                Ok(_) => Setback::new(Kind::Lost, Error::malformed("its body is empty")),
                Err(setback) if setback.kind == Kind::Final => return Err(setback.error),
                Err(setback) if setback.error.has_any_code(NAME_IN_USE) => {
                    Setback::new(Kind::NameInUse, setback.error)
                }
                Err(setback) => setback,
            };
            // After a lost try the running deployment may be ours, which `find_ours` finds out.
            // If the wait fails, the refusal is the error that says why nothing was deployed.
            if setback.kind == Kind::NameInUse
                && !retries.was_lost()
                && self.wait_until_ended(route).await.is_err()
            {
                return Err(setback.error);
            }
            let patience = retries.pause(setback).await;
            if retries.was_lost()
                && let Some(reply) = self.find_ours(request, route).await?
            {
                return Ok(reply);
            }
            patience?;
        }
    }

    /// Looks for what a lost PUT made. `None` means that the name is free for another try.
    async fn find_ours(&self, request: &Request, route: &Route) -> Result<Option<Reply>, Error> {
        let reader = self.reader(route)?;
        let mut resource = self.transport.send(&reader).await;
        let mut watch = Watch::unanswered(&self.transport, request);
        loop {
            match resource {
                Ok(reply) if made(request, &reply) => return Ok(Some(reply)),
                // Whoever's it is, a PUT now would collide with it.
                Ok(reply) if State::of(&reply) == State::Running => {
                    resource = watch.poll(&reader).await
                }
                Ok(_) => return Ok(None),
                // Without access nothing was started, and the next PUT will say so.
                Err(error) if error.is_absent() || error.is_denied() => return Ok(None),
                Err(error) => return Err(watch.unconfirmed(error)),
            }
        }
    }
}

pub fn has_link(reply: &Reply) -> bool {
    reply.header("azure-asyncoperation").is_some()
        || (reply.status == 202 && reply.header("location").is_some())
}

pub fn made(request: &Request, resource: &Reply) -> bool {
    same_id(
        request.correlation_id.as_deref(),
        property(&resource.body, "correlationId"),
    )
}

/// The error that a failed deployment or stack holds.
pub fn fault_of(resource: &Value) -> Fault {
    let state = property(resource, "provisioningState").unwrap_or_default();
    Fault::of_state(state, field(field(resource, "properties"), "error"))
}

/// ARM writes a correlation id with or without dashes.
pub fn same_id(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b)
        .is_some_and(|(a, b)| a.replace('-', "").eq_ignore_ascii_case(&b.replace('-', "")))
}
