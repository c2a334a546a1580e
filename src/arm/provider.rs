//! Resource providers and subscriptions: API versions, registration, preview features, aliases.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::operation::{State, Watch};
use super::pace::lock;
use super::reply::{Reply, items, property, text};
use super::submit::fault_of;
use super::{Client, Error, Route};
use crate::id::Name;

/// Where a preview feature stands once its registration has settled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FeatureState {
    Registered,
    /// It waits for Microsoft's approval.
    Pending,
}

/// For each namespace that has been asked about, the API versions of each of its types.
/// All keys are in lower case.
pub type ApiVersions = Mutex<HashMap<String, Arc<OnceCell<HashMap<String, Vec<String>>>>>>;

const PROVIDERS_VERSION: &str = "2025-04-01";
const REGISTRATION_LIMIT: Duration = Duration::from_secs(60 * 60);

impl Client {
    /// The newest stable API version of a type such as `Microsoft.Network/virtualNetworks/subnets`,
    /// else its newest preview. A child type that is not listed takes its parent's.
    pub async fn api_version(&self, resource_type: &str) -> Result<Option<String>, Error> {
        Ok(self.api_versions(resource_type).await?.into_iter().next())
    }

    /// Every API version of a type, the one that [`Self::api_version`] gives first.
    pub async fn api_versions(&self, resource_type: &str) -> Result<Vec<String>, Error> {
        let Some((namespace, name)) = resource_type.split_once('/') else {
            return Ok(Vec::new());
        };
        let cell = Arc::clone(
            lock(&self.api_versions)
                .entry(namespace.to_ascii_lowercase())
                .or_default(),
        );
        let versions = cell
            .get_or_try_init(|| self.read_versions(namespace))
            .await?;
        let name = name.to_ascii_lowercase();
        let mut lineage =
            std::iter::successors(Some(name.as_str()), |name| Some(name.rsplit_once('/')?.0));
        Ok(lineage
            .find_map(|name| versions.get(name))
            .cloned()
            .unwrap_or_default())
    }

    /// Registers a resource provider in a subscription, and waits until it can be used.
    pub async fn register_provider(
        &self,
        subscription: &Name,
        namespace: &str,
    ) -> Result<(), Error> {
        let route = Route::new("/subscriptions", PROVIDERS_VERSION)
            .child(subscription)
            .join("providers")
            .child(namespace);
        let settled =
            |provider: &Value| is(text(provider, "registrationState"), "Registered").then_some(());
        self.register(route, settled).await
    }

    /// Registers a preview feature in a subscription, and waits until that has settled.
    pub async fn register_feature(
        &self,
        subscription: &Name,
        namespace: &str,
        feature: &str,
    ) -> Result<FeatureState, Error> {
        let route = Route::new("/subscriptions", "2021-07-01")
            .child(subscription)
            .join("providers/Microsoft.Features/providers")
            .child(namespace)
            .join("features")
            .child(feature);
        let settled = |feature: &Value| match property(feature, "state") {
            state if is(state, "Registered") => Some(FeatureState::Registered),
            state if is(state, "Pending") => Some(FeatureState::Pending),
            _ => None,
        };
        self.register(route, settled).await
    }

    /// Creates a subscription under an alias and gives its id. An alias that exists gives the
    /// subscription that it already names, so a repeated call creates nothing.
    pub async fn create_subscription(
        &self,
        alias: &str,
        properties: &Value,
    ) -> Result<Name, Error> {
        // The first stable version that takes `additionalProperties`.
        let route =
            Route::new("/providers/Microsoft.Subscription/aliases", "2021-10-01").child(alias);
        let request = self
            .transport
            .request(Method::PUT, &route)?
            .with_body(&json!({ "properties": properties }));
        let first = self.transport.send(&request).await?;
        let mut watch = Watch::new(&self.transport, &request, &first);
        watch.finish(first).await?;
        let reader = self.reader(&route)?;
        loop {
            let alias = watch
                .poll(&reader)
                .await
                .map_err(|error| watch.unconfirmed(error))?;
            match State::of(&alias) {
                State::Running => {}
                State::Failed => return Err(watch.failed(&alias, fault_of(&alias.body))),
                State::Succeeded => return subscription_of(&alias),
            }
        }
    }

    /// Registration has no polling header: the thing registered is read until it has `settled`.
    async fn register<T>(
        &self,
        route: Route,
        settled: impl Fn(&Value) -> Option<T>,
    ) -> Result<T, Error> {
        let request = self
            .transport
            .request(Method::POST, &route.clone().join("register"))?;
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

    async fn read_versions(&self, namespace: &str) -> Result<HashMap<String, Vec<String>>, Error> {
        let provider = match self
            .fetch(Route::new("/providers", PROVIDERS_VERSION).child(namespace))
            .await
        {
            Err(error) if error.has_code("InvalidResourceNamespace") => None,
            provider => provider?,
        };
        let version = |entry: &Value| {
            Some((
                text(entry, "resourceType")?.to_ascii_lowercase(),
                Some(best_first(entry)).filter(|versions| !versions.is_empty())?,
            ))
        };
        Ok(items(&provider.unwrap_or_default(), "resourceTypes")
            .iter()
            .filter_map(version)
            .collect())
    }
}

/// `defaultApiVersion` is no guide: it can be years old, or a preview when there is a stable one.
fn best_first(resource_type: &Value) -> Vec<String> {
    let is_stable = |version: &str| version.len() == "2000-01-01".len();
    let mut versions: Vec<_> = items(resource_type, "apiVersions")
        .iter()
        .filter_map(Value::as_str)
        .collect();
    versions.sort_by_key(|version| (is_stable(version), *version));
    versions.into_iter().rev().map(str::to_owned).collect()
}

fn subscription_of(alias: &Reply) -> Result<Name, Error> {
    let id = property(&alias.body, "subscriptionId");
    id.map(Name::new)
        .ok_or_else(|| Error::malformed("the alias names no subscription"))
}

fn is(state: Option<&str>, name: &str) -> bool {
    state.is_some_and(|state| state.eq_ignore_ascii_case(name))
}
