//! Which Resource Graph queries cover a hierarchy.

use std::collections::BTreeSet;

use crate::arm::{GraphQuery, GraphScope, kql_string};
use crate::id::{Name, Scope};
use crate::pull::live::Hierarchy;
use crate::pull::object::ObjectKind;

const ROLE_COLUMNS: &str = "id, name, type, properties";
const COLUMNS: &str = "id, name, type, tenantId, kind, location, resourceGroup, subscriptionId, managedBy, sku, plan, \
    properties, tags, identity, zones, extendedLocation";

/// Resource Graph's tables, with the rows of each that are one kind of object.
const CONTAINERS: &str = "resourcecontainers \
    | where type in~ ('microsoft.resources/subscriptions', 'microsoft.resources/subscriptions/resourcegroups')";
const POLICY: &str = "policyresources \
    | where type in~ ('microsoft.authorization/policyassignments', 'microsoft.authorization/policyexemptions') \
    or (type in~ ('microsoft.authorization/policydefinitions', 'microsoft.authorization/policysetdefinitions') \
    and properties.policyType == 'Custom')";
const ROLE_DEFINITIONS: &str = "authorizationresources \
    | where type =~ 'microsoft.authorization/roledefinitions' and properties.type == 'CustomRole'";

/// The queries for every kind of object that is taken from Resource Graph.
pub fn graph(hierarchy: &Hierarchy, subscriptions: &[Name]) -> Vec<(ObjectKind, GraphQuery)> {
    let everywhere = GraphScope::Subscriptions(subscriptions.to_vec());
    let resource_columns = format!("{COLUMNS}, apiVersion");
    let mut queries = vec![
        (
            ObjectKind::ResourceGroup,
            query(CONTAINERS, COLUMNS, &everywhere),
        ),
        (
            ObjectKind::Resource,
            query("resources", &resource_columns, &everywhere),
        ),
    ];
    let (targeted, above): (Vec<_>, Vec<_>) = hierarchy
        .reading()
        .partition(|scope| hierarchy.is_targeted(scope) || scope.subscription().is_some());
    let highest = targeted.into_iter().filter(|scope| {
        hierarchy
            .parent(scope)
            .is_none_or(|parent| !hierarchy.is_targeted(parent))
    });
    for scope in graph_scopes(highest) {
        queries.push((ObjectKind::Policy, query(POLICY, COLUMNS, &scope)));
    }
    // Of the groups above a `--scope`, only their own objects are read.
    let own_rows: Vec<_> = above
        .iter()
        .map(|group| format!("id startswith {}", kql_string(&format!("{group}/"))))
        .collect();
    let own_policy = format!("{POLICY} | where {}", own_rows.join(" or "));
    let roots = above
        .into_iter()
        .filter(|scope| hierarchy.parent(scope).is_none());
    for scope in graph_scopes(roots) {
        queries.push((ObjectKind::Policy, query(&own_policy, COLUMNS, &scope)));
    }
    // A role's id says nothing of where it belongs, so all are read, whatever `--scope` is:
    // https://github.com/Azure/azure-rest-api-specs/issues/9389
    let tops: BTreeSet<_> = hierarchy
        .reading()
        .filter_map(|scope| hierarchy.lineage(scope).last())
        .collect();
    for scope in graph_scopes(tops.into_iter()) {
        queries.push((
            ObjectKind::RoleDefinition,
            query(ROLE_DEFINITIONS, ROLE_COLUMNS, &scope),
        ));
    }
    queries
}

/// Pages repeat or lose rows unless they are sorted by a unique column:
/// <https://docs.azure.cn/en-us/governance/resource-graph/concepts/paging-results>.
fn query(rows: &str, columns: &str, scope: &GraphScope) -> GraphQuery {
    GraphQuery {
        query: format!("{rows} | project {columns} | order by id asc"),
        scope: scope.clone(),
    }
}

/// Splits scopes into groups and subscriptions, since one request cannot name both:
/// <https://learn.microsoft.com/powershell/module/az.resourcegraph/search-azgraph>.
fn graph_scopes<'a>(scopes: impl Iterator<Item = &'a Scope>) -> Vec<GraphScope> {
    let (mut groups, mut subscriptions) = (Vec::new(), Vec::new());
    for scope in scopes {
        match scope {
            Scope::ManagementGroup(name) => groups.push(name.clone()),
            _ => subscriptions.extend(scope.subscription().cloned()),
        }
    }
    let groups = (!groups.is_empty()).then_some(GraphScope::ManagementGroups(groups));
    let subscriptions =
        (!subscriptions.is_empty()).then_some(GraphScope::Subscriptions(subscriptions));
    groups.into_iter().chain(subscriptions).collect()
}
