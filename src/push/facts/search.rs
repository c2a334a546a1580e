//! Finds what refers to an object, anywhere in the tenant.
//!
//! Resource Graph does that in one request. But it lags, and outside the public cloud it may have
//! no grants or exemptions at all, so where a miss would do harm the providers are asked.
//! <https://github.com/Azure/enterprise-azure-policy-as-code/tree/main/Scripts/Helpers>

use std::collections::BTreeMap;

use futures::future::try_join_all;
use serde_json::Value;

use super::{by_id, collection, list, read_all};
use crate::arm::{self, Client, GraphQuery, GraphScope, Group, Route, kql_string};
use crate::catalog::{self, POLICY_ASSIGNMENT, POLICY_EXEMPTION, POLICY_SET, ROLE_ASSIGNMENT};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Name, ResourceId, Scope};

type Found = Result<BTreeMap<ResourceId, Value>, Diagnostic>;

/// The grants of a principal. In the public cloud, one of the last minutes may be missing.
pub async fn grants_of(client: &Client, principal: &Name) -> Found {
    let mut grants = grants_mentioning(client, principal.as_str()).await?;
    grants.retain(|_, grant| catalog::grantee(grant).as_ref() == Some(principal));
    Ok(grants)
}

/// At least the grants whose role or principal has this GUID.
pub async fn grants_mentioning(client: &Client, guid: &str) -> Found {
    match client.is_public_cloud() {
        true => mentioning(client, "authorizationresources", &[ROLE_ASSIGNMENT], guid).await,
        false => all_grants(client).await,
    }
}

/// The grants in every management group and subscription that the caller can see, with no lag.
pub async fn all_grants(client: &Client) -> Found {
    let (groups, subscriptions) = tokio::join!(client.management_groups(), client.subscriptions());
    let groups = match groups {
        Err(error) if error.is_denied() => Vec::new(),
        groups => groups.map_err(no_scopes)?,
    };
    let groups = (groups.into_iter()).map(|group| Scope::ManagementGroup(group.name));
    let subscriptions =
        (subscriptions.map_err(no_scopes)?.into_iter()).map(|one| Scope::Subscription(one.id));
    list_in(client, ROLE_ASSIGNMENT, groups.chain(subscriptions)).await
}

/// The assignments and sets that may use a definition. Azure itself refuses to delete it for one that is missed.
pub async fn policy_users(client: &Client, definition: &ResourceId) -> Found {
    let types = [POLICY_ASSIGNMENT, POLICY_SET];
    mentioning(client, "policyresources", &types, definition.as_str()).await
}

/// At least the exemptions at and below a scope, with no lag.
pub async fn exemptions_in(client: &Client, scope: &Scope) -> Found {
    let scopes = match scope {
        Scope::ManagementGroup(name) => {
            scopes_in(&client.hierarchy(name).await.map_err(no_scopes)?)
        }
        _ => Vec::from_iter(scope.subscription().cloned().map(Scope::Subscription)),
    };
    list_in(client, POLICY_EXEMPTION, scopes).await
}

fn scopes_in(group: &Group) -> Vec<Scope> {
    let subscriptions = (group.subscriptions.iter()).map(|(id, _)| Scope::Subscription(id.clone()));
    [Scope::ManagementGroup(group.name.clone())]
        .into_iter()
        .chain(subscriptions)
        .chain(group.groups.iter().flat_map(scopes_in))
        .collect()
}

/// Without a filter a subscription lists all that is in it. A management group lists only its own.
async fn list_in(
    client: &Client,
    resource_type: &str,
    scopes: impl IntoIterator<Item = Scope>,
) -> Found {
    let route = |scope: Scope| -> Route {
        let route = collection(&scope, resource_type);
        match (&scope, catalog::scope_filter(resource_type)) {
            (Scope::ManagementGroup(_), Some(filter)) => route.query("$filter", filter),
            _ => route,
        }
    };
    let lists = scopes.into_iter().map(|scope| list(client, route(scope)));
    Ok(try_join_all(lists).await?.into_iter().flatten().collect())
}

/// The objects of these types whose properties hold a text. As Resource Graph lags, each is read directly.
async fn mentioning(client: &Client, table: &str, types: &[&str], needle: &str) -> Found {
    let types: Vec<_> = types.iter().map(|kind| kql_string(kind)).collect();
    let query = GraphQuery {
        query: format!(
            "{table} | where type in~ ({}) | where tostring(properties) contains {} | project id | order by id asc",
            types.join(", "),
            kql_string(needle)
        ),
        scope: GraphScope::Everywhere,
    };
    let mut found = Vec::new();
    let outcome = client.graph(&query, |rows| found.extend(rows)).await;
    outcome.map_err(|error| {
        error.diagnostic(
            Code::ReadFailed,
            format!("cannot look for what refers to `{needle}`"),
        )
    })?;
    read_all(client, by_id(found).keys().map(|id| (id, None))).await
}

fn no_scopes(error: arm::Error) -> Diagnostic {
    error.diagnostic(
        Code::ReadFailed,
        "cannot list the scopes in which to look for dependants",
    )
}
