//! Registering resource providers and preview features in a subscription.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::fault::Cause;
use super::operation::Watch;
use super::provider::PROVIDERS_VERSION;
use super::reply::{property, text};
use super::transport::Request;
use super::{Client, Error, Lag, Reading, Route};
use crate::id::{Name, ResourceId, Scope};

/// Where a provider or a preview feature stands when the wait for it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegistrationState {
    Registered,
    /// A provider has yet to reach some regions; a feature waits for Microsoft's approval.
    Pending,
}

const REGISTRATION_LIMIT: Duration = Duration::from_secs(60 * 60);
/// How often a deployment is repeated because a provider was not registered.
const MOST_REPEATS: u32 = 3;

impl Client {
    /// Registers a resource provider in a subscription, and waits a short while for that to end.
    /// It goes region by region, and the provider can be used in each as soon as that is done.
    pub async fn register_provider(
        &self,
        subscription: &Name,
        namespace: &str,
    ) -> Result<RegistrationState, Error> {
        let route = Route::new("/subscriptions", PROVIDERS_VERSION)
            .child(subscription)
            .join("providers")
            .child(namespace);
        let mut reply = self.transport.send(&self.registration(&route)?).await?;
        let mut patience = self.patience();
        loop {
            let state = text(&reply.body, "registrationState");
            if is(state, "Registered") {
                return Ok(RegistrationState::Registered);
            }
            match patience.wait(Lag::behind(Reading::Registering)).await {
                Ok(()) => reply = self.transport.send(&self.reader(&route)?).await?,
                Err(_) if is(state, "Registering") => return Ok(RegistrationState::Pending),
                Err(gave_up) => {
                    return Err(Error::Unconfirmed {
                        cause: format!("{gave_up}, and it is `{}`", state.unwrap_or("unknown")),
                        correlation_id: None,
                    });
                }
            }
        }
    }

    /// Registers a preview feature in a subscription, and waits until that has settled.
    pub async fn register_feature(
        &self,
        subscription: &Name,
        namespace: &str,
        feature: &str,
    ) -> Result<RegistrationState, Error> {
        let route = Route::new("/subscriptions", "2021-07-01")
            .child(subscription)
            .join("providers/Microsoft.Features/providers")
            .child(namespace)
            .join("features")
            .child(feature);
        let settled = |feature: &Value| match property(feature, "state") {
            state if is(state, "Registered") => Some(RegistrationState::Registered),
            state if is(state, "Pending") => Some(RegistrationState::Pending),
            _ => None,
        };
        self.register(route, settled).await
    }

    /// A deployment registers the providers that it needs, but can reach a resource before that has
    /// taken effect. If it failed for no other reason, this registers them, waits and repeats it.
    pub(super) async fn with_providers<T, F: Future<Output = Result<T, Error>>>(
        &self,
        scope: &Scope,
        deploy: impl Fn() -> F,
    ) -> Result<T, Error> {
        for repeat in 0..MOST_REPEATS {
            let error = match deploy().await {
                Err(error) => error,
                done => return done,
            };
            let causes = error.causes();
            let missing: Option<BTreeSet<_>> = causes
                .iter()
                .map(|cause| unregistered(cause, scope))
                .collect();
            let Some(missing) = missing.filter(|missing| !missing.is_empty()) else {
                return Err(error);
            };
            for (subscription, namespace) in missing {
                // The first error names the provider, and its hint says what to do.
                if self
                    .register_provider(&subscription, &namespace)
                    .await
                    .is_err()
                {
                    return Err(error);
                }
            }
            // A provider that says it is registered may not be yet in every region.
            sleep(self.transport.timing.first_retry * 128 * repeat).await;
        }
        deploy().await
    }

    fn registration(&self, route: &Route) -> Result<Request, Error> {
        self.transport
            .request(Method::POST, &route.clone().join("register"))
    }

    /// Registration has no polling header: the thing registered is read until it has `settled`.
    async fn register<T>(
        &self,
        route: Route,
        settled: impl Fn(&Value) -> Option<T>,
    ) -> Result<T, Error> {
        let request = self.registration(&route)?;
        let mut reply = self.transport.send(&request).await?;
        let mut watch = Watch::new(&self.transport, &request, &reply).within(REGISTRATION_LIMIT);
        let reader = self.reader(&route)?;
        loop {
            if let Some(state) = settled(&reply.body) {
                return Ok(state);
            }
            reply = watch
                .poll(&reader)
                .await
                .map_err(|error| watch.unconfirmed(error))?;
        }
    }
}

/// The subscription and the provider that `cause` says is not registered, in a deployment at `scope`.
fn unregistered(cause: &Cause, scope: &Scope) -> Option<(Name, String)> {
    if !is(Some(&cause.code), "MissingSubscriptionRegistration") {
        return None;
    }
    // Only the message always names the provider, and Microsoft's SDKs read it from there too.
    let (namespace, _) = cause
        .message
        .split_once("namespace '")?
        .1
        .split_once('\'')?;
    let target = cause
        .target
        .as_ref()
        .and_then(|target| target.parse::<ResourceId>().ok());
    let scope = target.map_or_else(|| scope.clone(), |id| id.scope());
    Some((scope.subscription()?.clone(), namespace.to_owned()))
}

fn is(state: Option<&str>, name: &str) -> bool {
    state.is_some_and(|state| state.eq_ignore_ascii_case(name))
}
