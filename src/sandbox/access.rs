//! What the caller may reach, and what listings leave out.

use super::clock::Time;
use super::message::{Failure, Request};
use super::tenant::{self, CALLER, GROUPS, Tenant};
use crate::id::ResourceId;

impl Tenant {
    /// Refuses a path that is denied, or whose management group or subscription is not there.
    pub fn authorize(&self, key: &str, now: Time) -> Result<(), Failure> {
        // A group that does not exist is refused in the same words as one that is out of reach.
        // See <https://github.com/hashicorp/terraform-provider-azurerm/issues/6091>
        let is_absent = |name| {
            !self.groups.contains_key(name) || self.is_replicating(&format!("{GROUPS}{name}"), now)
        };
        if self.is_denied(key) || tenant::group_of(key).is_some_and(is_absent) {
            return Err(forbidden(key));
        }
        match tenant::subscription_of(key) {
            Some(id) if !self.subscriptions.contains_key(id) => Err(Failure::new(
                404,
                "SubscriptionNotFound",
                format!("The subscription '{id}' could not be found."),
            )),
            _ => self.check_resource_group_is_known(key, now),
        }
    }

    /// The nearest denial or grant decides.
    pub fn is_denied(&self, key: &str) -> bool {
        let options = &self.options;
        if options.no_management_groups && tenant::is_within(key, GROUPS.trim_end_matches('/')) {
            return true;
        }
        if options.denied.is_empty() {
            return false;
        }
        if is_open_to_all(key) {
            return options.denied.contains(key);
        }
        let lineage = self.lineage(key);
        let nearest = lineage
            .iter()
            .find(|key| options.denied.contains(key) || options.granted.contains(key));
        nearest.is_some_and(|key| options.denied.contains(key))
    }

    /// Whether a write is denied. What lies in a group that is yet to be made is the business of that
    /// group's parent, unless the group is denied by name.
    pub fn is_write_denied(&self, key: &str) -> bool {
        match tenant::group_of(key).filter(|name| !self.groups.contains_key(*name)) {
            Some(name) => {
                self.options.no_management_groups
                    || self.options.denied.contains(&format!("{GROUPS}{name}"))
            }
            None => self.is_denied(key),
        }
    }

    /// Whether a listing of the whole tenant shows the key.
    pub fn is_listed(&self, key: &str) -> bool {
        self.is_listed_at(key, "")
    }

    /// Whether a listing made at `scope` shows the key. One made inside something hidden works.
    pub fn is_listed_at(&self, key: &str, scope: &str) -> bool {
        let hidden = &self.options.hidden;
        let hides = |outer: &String| hidden.contains(outer) && !self.lineage(scope).contains(outer);
        !self.is_denied(key) && (hidden.is_empty() || !self.lineage(key).iter().any(hides))
    }
}

/// Refuses the GET of a type that has none. The static site's answer is recorded; the other is assumed.
/// See <https://github.com/Azure/terraform-provider-azapi/issues/241>
pub fn check_has_get(request: &Request) -> Result<(), Failure> {
    let Ok(id) = request.path.parse::<ResourceId>() else {
        return Ok(());
    };
    match id.resource_type().to_lowercase().as_str() {
        "microsoft.web/staticsites/config" => Err(Failure::not_allowed(request)),
        "microsoft.apimanagement/service/products/apis" => Err(super::resources::not_found(&id)),
        _ => Ok(()),
    }
}

/// The tenant's own listings need no role there: they show what the caller can read.
fn is_open_to_all(key: &str) -> bool {
    matches!(
        key.split('/').skip(1).collect::<Vec<_>>()[..],
        [_] | ["providers", _]
            | ["providers", "microsoft.management", "managementgroups"]
            | ["providers", "microsoft.resourcegraph", "resources"]
    )
}

pub fn forbidden(scope: &str) -> Failure {
    let message = format!(
        "The client '{CALLER}' with object id '{CALLER}' does not have authorization to perform this action \
         over scope '{scope}' or the scope is invalid. If access was recently granted, please refresh your credentials."
    );
    Failure::new(403, "AuthorizationFailed", message)
}
