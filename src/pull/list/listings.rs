//! The lists that are read from their providers, one scope at a time, because Resource Graph lacks
//! them or leaves something out.

use serde_json::Value;

use crate::arm::{self, Client, Route};
use crate::id::Scope;
use crate::pull::live::{Hierarchy, rows};
use crate::pull::object::{ObjectKind, Row};
use crate::{catalog, json};

/// What a provider lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    Locks,
    Eligibilities,
    Grants,
    Roles,
    Exemptions,
    Assignments,
    Definitions,
    Sets,
}

/// One collection at a management group, or at a subscription with all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listing {
    pub collection: Collection,
    pub scope: Scope,
}

impl Collection {
    /// The collections that are listed at every scope, whatever Resource Graph answers.
    pub fn always_listed(is_public_cloud: bool) -> Vec<Self> {
        // Resource Graph has no locks or eligible roles, and its grants lack their description:
        // https://github.com/Azure/enterprise-azure-policy-as-code/issues/1126
        let mut all = vec![Self::Locks, Self::Eligibilities, Self::Grants];
        // Elsewhere Microsoft's own policy tool does not rely on it for these either, and an empty
        // table would look like a tenant that has none:
        // https://github.com/Azure/enterprise-azure-policy-as-code/tree/main/Scripts/Helpers
        if !is_public_cloud {
            all.extend([Self::Roles, Self::Exemptions]);
        }
        all
    }

    /// The collections that together take the place of Resource Graph's query for a kind.
    pub fn instead_of_query(kind: ObjectKind) -> &'static [Self] {
        match kind {
            ObjectKind::Policy => &[
                Self::Exemptions,
                Self::Assignments,
                Self::Definitions,
                Self::Sets,
            ],
            ObjectKind::RoleDefinition => &[Self::Roles],
            _ => &[],
        }
    }

    /// The listings that cover all that is read of a hierarchy.
    pub fn across(self, hierarchy: &Hierarchy) -> impl Iterator<Item = Listing> {
        hierarchy
            .reading()
            .filter(move |scope| self != Self::Locks || scope.subscription().is_some())
            .map(move |scope| Listing {
                collection: self,
                scope: scope.clone(),
            })
    }

    pub fn kind(self) -> ObjectKind {
        match self {
            Self::Locks => ObjectKind::Lock,
            Self::Eligibilities => ObjectKind::Eligibility,
            Self::Grants => ObjectKind::RoleAssignment,
            Self::Roles => ObjectKind::RoleDefinition,
            Self::Exemptions | Self::Assignments | Self::Definitions | Self::Sets => {
                ObjectKind::Policy
            }
        }
    }

    pub fn resource_type(self) -> &'static str {
        match self {
            Self::Locks => catalog::LOCK,
            Self::Eligibilities => rows::SCHEDULE,
            Self::Grants => catalog::ROLE_ASSIGNMENT,
            Self::Roles => catalog::ROLE_DEFINITION,
            Self::Exemptions => catalog::POLICY_EXEMPTION,
            Self::Assignments => catalog::POLICY_ASSIGNMENT,
            Self::Definitions => catalog::POLICY_DEFINITION,
            Self::Sets => catalog::POLICY_SET,
        }
    }

    /// The API version to list with. For policy and roles it is the one that their files get, so
    /// that the list has every property which a file can hold.
    pub async fn api_version(self, client: &Client) -> Result<String, arm::Error> {
        let offered = match self {
            Self::Eligibilities => return Ok(catalog::ELIGIBILITY_VERSION.to_owned()),
            Self::Locks => None,
            _ => client.api_version(self.resource_type()).await?,
        };
        let pinned = catalog::api_version(self.resource_type());
        Ok(offered.unwrap_or_else(|| pinned.unwrap_or_default().to_owned()))
    }
}

impl Listing {
    /// The listing that has an exemption whose file lies in the folder of `home`.
    pub fn of_exemption(home: &Scope) -> Self {
        Self {
            collection: Collection::Exemptions,
            scope: listing_scope(home),
        }
    }

    /// Where the list is read.
    pub fn route(&self, api_version: &str) -> Route {
        let route = Route::new(&self.scope, api_version)
            .join("providers")
            .join(self.collection.resource_type());
        let is_subscription = self.scope.subscription().is_some();
        let filter = match self.collection {
            Collection::Definitions | Collection::Sets => "policyType eq 'Custom'",
            // Only this shows a role that can be assigned in one resource group alone:
            // https://learn.microsoft.com/azure/role-based-access-control/role-definitions-list
            Collection::Roles if is_subscription => "atScopeAndBelow()",
            Collection::Roles => "type eq 'CustomRole'",
            _ if is_subscription => return route,
            _ => "atScope()",
        };
        route.query("$filter", filter)
    }

    /// Whether an entry stands for a file. Microsoft's roles do not, nor does an eligible role that
    /// is only held through a group.
    pub fn admits(&self, entry: &Value) -> bool {
        let property = |name| json::get_str(entry, &["properties", name]);
        match self.collection {
            Collection::Roles => property("type") == Some("CustomRole"),
            Collection::Eligibilities => property("memberType") != Some("Group"),
            _ => true,
        }
    }

    /// The row for an entry, or `None` if the entry does not tell its id.
    pub fn row(&self, entry: Value) -> Option<Row> {
        match self.collection {
            Collection::Eligibilities => rows::eligibility(&entry),
            _ => Row::new(entry),
        }
    }

    /// Whether the row belongs to this listing. A list also has what its scope inherits.
    pub fn owns(&self, row: &Row) -> bool {
        listing_scope(&row.home) == self.scope
    }
}

/// A resource group is listed with its subscription.
fn listing_scope(home: &Scope) -> Scope {
    home.subscription()
        .map_or_else(|| home.clone(), |id| Scope::Subscription(id.clone()))
}
