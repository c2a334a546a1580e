//! Where a resource lands, and the id that it gets there.

use super::evaluate::Env;
use super::limits::{Limit, STEP_BYTES};
use super::node::Node;
use super::value::Val;
use crate::id::{Name, ResourceId, Scope};

pub const DEPLOYMENTS: &str = "Microsoft.Resources/deployments";
pub const RESOURCE_GROUPS: &str = "Microsoft.Resources/resourceGroups";
pub const MANAGEMENT_GROUPS: &str = "Microsoft.Management/managementGroups";

/// A scope, as far as it is known.
#[derive(Clone, Default)]
pub struct Target {
    pub scope: Option<Scope>,
    /// It may be known even if the resource group is not.
    pub subscription: Option<Name>,
    pub secret: bool,
}

impl Target {
    pub fn at(scope: Scope) -> Self {
        Self {
            subscription: scope.subscription().cloned(),
            scope: Some(scope),
            secret: false,
        }
    }

    fn secret_if(mut self, secret: bool) -> Self {
        self.secret |= secret;
        self
    }
}

/// What a resource's id starts with: a scope, or the resource that it extends.
#[derive(Clone)]
pub struct Placement {
    pub target: Target,
    base: Option<String>,
    /// The same as a value: the text of `base`, or an unknown value that is made as it is.
    pub place: Val,
}

impl Placement {
    /// Reads `subscriptionId`, `resourceGroup` and `scope` of a resource of the type `kind`.
    pub fn of(env: &Env, resource: &Node, kind: &str) -> Result<Self, Limit> {
        let setting = |name| -> Result<_, Limit> {
            let value = env.member(resource, name)?;
            Ok(value.filter(|value| !value.is_null() && value.as_str() != Some("")))
        };
        let own = &env.frame.deployment.target;
        let (subscription, group) = (setting("subscriptionId")?, setting("resourceGroup")?);
        let scope = setting("scope")?;
        let target = redirect(own, subscription.clone(), group.clone());
        let placement = match &scope {
            Some(scope) => {
                env.frame.run.budget.spend(scope.weight())?;
                let is_located = target.scope.is_some();
                let placement = Self::at_scope(target, scope);
                if is_located && placement.base.is_none() && !scope.is_unknown() {
                    let message =
                        format!("{} is not the id of a scope or resource", scope.quoted());
                    env.uncertain().invalid(message, resource)?;
                }
                placement
            }
            None => Self::within(target),
        };
        let mut placement = if has_prefix(kind, MANAGEMENT_GROUPS) {
            Self::within(Target::at(Scope::Tenant))
        } else if kind.eq_ignore_ascii_case(RESOURCE_GROUPS) {
            let Target {
                subscription,
                secret,
                ..
            } = placement.target;
            let subscription = subscription.map(Scope::Subscription);
            Self::within(
                subscription
                    .map(Target::at)
                    .unwrap_or_default()
                    .secret_if(secret),
            )
        } else {
            placement
        };
        placement.place = match &placement.base {
            Some(base) => base.as_str().into(),
            None => {
                let settings = [subscription, group, scope].map(|one| one.unwrap_or(Val::NULL));
                let inputs = settings.iter().chain([&env.frame.deployment.place]);
                env.frame.run.unknown("place", inputs)
            }
        };
        Ok(placement)
    }

    fn within(target: Target) -> Self {
        Self {
            base: target.scope.as_ref().map(Scope::to_string),
            place: Val::UNKNOWN,
            target,
        }
    }

    fn at_scope(target: Target, scope: &Val) -> Self {
        let base = match scope.as_str() {
            Some("/") => return Self::within(Target::at(Scope::Tenant)),
            Some(id) if id.starts_with('/') => Some(id.to_owned()),
            Some(id) if has_prefix(id, "subscriptions") || has_prefix(id, "providers") => {
                Some(format!("/{id}"))
            }
            Some(id) if has_prefix(id, MANAGEMENT_GROUPS) => Some(format!("/providers/{id}")),
            Some(id) => target.scope.as_ref().map(|around| {
                format!(
                    "{}/providers/{id}",
                    around.to_string().trim_end_matches('/')
                )
            }),
            None => None,
        };
        let id = base.and_then(|base| base.parse::<ResourceId>().ok());
        let scope_of = |id: &ResourceId| Target::at(id.as_scope().unwrap_or_else(|| id.scope()));
        let landing = id.as_ref().map(scope_of).unwrap_or_default();
        Self {
            target: landing.secret_if(scope.secret || target.secret),
            base: id.map(|id| id.to_string()),
            place: Val::UNKNOWN,
        }
    }

    pub fn base(&self) -> Option<ResourceId> {
        self.base.as_ref()?.parse().ok()
    }

    pub fn weight(&self) -> usize {
        self.base.as_ref().map_or(0, |base| base.len() / STEP_BYTES)
    }

    /// The id of a resource here; `Err` if the name does not fit the type.
    pub fn id(&self, kind: &str, name: &str) -> Result<Option<ResourceId>, Misfit> {
        let base = self.base.as_deref();
        // The shape is checked even if the base is unknown.
        let id = ResourceId::below(base.unwrap_or("/subscriptions/_"), kind, name);
        let id = id.map_err(|_| Misfit)?;
        Ok(base.map(|_| id))
    }
}

pub struct Misfit;

fn redirect(own: &Target, subscription: Option<Val>, group: Option<Val>) -> Target {
    if subscription.is_none() && group.is_none() {
        return own.clone();
    }
    let secret = own.secret || subscription.iter().chain(&group).any(|part| part.secret);
    let segment = |value: &Val| {
        value
            .as_str()
            .filter(|text| !text.contains('/'))
            .map(Name::new)
    };
    let subscription = match &subscription {
        Some(given) => segment(given),
        None => own.subscription.clone(),
    };
    let scope = subscription.clone().and_then(|subscription| match &group {
        Some(group) => segment(group).map(|name| Scope::ResourceGroup { subscription, name }),
        None => Some(Scope::Subscription(subscription)),
    });
    Target {
        scope,
        subscription,
        secret,
    }
}

/// Whether the first segments of `path` are `prefix`, in any letter case.
fn has_prefix(path: &str, prefix: &str) -> bool {
    path.split_at_checked(prefix.len())
        .is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(prefix) && (rest.is_empty() || rest.starts_with('/'))
        })
}
