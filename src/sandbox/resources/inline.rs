//! Children that live in a list inside their parent, and can also be reached by their own id.
//!
//! They are stored once, in the parent. A write of the parent with the list replaces the list.

use serde_json::Value;

use super::read_only;
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::tenant::{Object, Tenant};

/// What a write of the parent does to the children if it leaves their list out.
#[derive(Clone, Copy)]
enum Omitted {
    Removes,
    Keeps,
    KeepsSince(&'static str),
}

pub struct List {
    parent: &'static str,
    pub property: &'static str,
    /// The last segment of the child's type.
    level: &'static str,
    omitted: Omitted,
}

const fn list(
    parent: &'static str,
    property: &'static str,
    level: &'static str,
    omitted: Omitted,
) -> List {
    List {
        parent,
        property,
        level,
        omitted,
    }
}

const fn endpoints(parent: &'static str) -> List {
    list(
        parent,
        "privateEndpointConnections",
        "privateEndpointConnections",
        Omitted::Keeps,
    )
}

/// Where nobody has reported what leaving a list out does, the children are kept.
#[rustfmt::skip]
const LISTS: [List; 26] = {
    use Omitted::{Keeps, KeepsSince, Removes};
    [
        // <https://github.com/Azure/azure-quickstart-templates/issues/2786>
        // <https://github.com/microsoft/finops-toolkit/pull/2231>
        list("Microsoft.Network/virtualNetworks", "subnets", "subnets", KeepsSince("2023-09-01")),
        // <https://github.com/Azure/arm-template-whatif/issues/281>
        // One report says that they go, with 2018-04-01: <https://github.com/Azure/azure-quickstart-templates/issues/2786>
        list("Microsoft.Network/virtualNetworks", "virtualNetworkPeerings", "virtualNetworkPeerings", KeepsSince("2018-06-01")),
        // <https://github.com/Azure/azure-service-operator/pull/3136>
        list("Microsoft.Network/networkSecurityGroups", "securityRules", "securityRules", Removes),
        // <https://github.com/Azure/azure-service-operator/pull/3136>
        list("Microsoft.Network/routeTables", "routes", "routes", Removes),
        // <https://github.com/Azure/azure-service-operator/pull/3136>
        list("Microsoft.Network/loadBalancers", "inboundNatRules", "inboundNatRules", Removes),
        list("Microsoft.Network/loadBalancers", "backendAddressPools", "backendAddressPools", Keeps),
        // <https://github.com/Azure/ResourceModules/issues/4312>
        list("Microsoft.Network/vpnGateways", "connections", "vpnConnections", Removes),
        list("Microsoft.Network/vpnGateways", "natRules", "natRules", Keeps),
        // <https://github.com/Azure/ALZ-Bicep/issues/740>
        list("Microsoft.Network/expressRouteGateways", "expressRouteConnections", "expressRouteConnections", Removes),
        // <https://github.com/hashicorp/terraform-provider-azurerm/issues/7470>
        list("Microsoft.Network/trafficManagerProfiles", "endpoints", "azureEndpoints", Removes),
        list("Microsoft.Network/trafficManagerProfiles", "endpoints", "externalEndpoints", Removes),
        list("Microsoft.Network/trafficManagerProfiles", "endpoints", "nestedEndpoints", Removes),
        list("Microsoft.Network/expressRouteCircuits", "authorizations", "authorizations", Keeps),
        list("Microsoft.Network/expressRouteCircuits", "peerings", "peerings", Keeps),
        list("Microsoft.Network/expressRouteCircuits/peerings", "connections", "connections", Keeps),
        list("Microsoft.Network/routeFilters", "rules", "routeFilterRules", Keeps),
        list("Microsoft.Network/serviceEndpointPolicies", "serviceEndpointPolicyDefinitions", "serviceEndpointPolicyDefinitions", Keeps),
        list("Microsoft.Network/virtualHubs", "virtualHubRouteTableV2s", "routeTables", Keeps),
        list("Microsoft.Network/virtualNetworkGateways", "natRules", "natRules", Keeps),
        endpoints("Microsoft.DeviceUpdate/accounts"),
        endpoints("Microsoft.DigitalTwins/digitalTwinsInstances"),
        endpoints("Microsoft.EventHub/namespaces"),
        endpoints("Microsoft.PowerBI/privateLinkServicesForPowerBI"),
        endpoints("Microsoft.Relay/namespaces"),
        endpoints("Microsoft.ServiceBus/namespaces"),
        endpoints("Microsoft.Synapse/workspaces"),
    ]
};

/// The inline lists of a resource.
pub fn lists(parent: &ResourceId) -> impl Iterator<Item = &'static List> + use<> {
    let kind = parent.resource_type();
    LISTS
        .iter()
        .filter(move |list| list.parent.eq_ignore_ascii_case(&kind))
}

/// Every inline child in a body, with its id.
pub fn children(parent: &ResourceId, body: &Value) -> Vec<(ResourceId, Value)> {
    let of = |list: &'static List| {
        list.entries(body)
            .iter()
            .filter_map(|entry| Some((list.id_of(parent, entry)?, entry.clone())))
    };
    lists(parent).flat_map(of).collect()
}

pub fn read(tenant: &Tenant, id: &ResourceId) -> Option<Value> {
    let (_, parent, body) = home(tenant, id)?;
    children(&parent, &body)
        .into_iter()
        .find(|(child, _)| child == id)
        .map(|(_, entry)| entry)
}

/// The children of the same parent and type as `id`, if that type is inline.
pub fn siblings(tenant: &Tenant, id: &ResourceId) -> Option<Vec<Value>> {
    let (list, parent, body) = home(tenant, id)?;
    Some(
        list.entries(&body)
            .iter()
            .filter(|entry| list.id_of(&parent, entry).is_some())
            .cloned()
            .collect(),
    )
}

/// The parent's id and body with this child put in or taken out, if the child is inline.
pub fn parent_with(
    tenant: &Tenant,
    id: &ResourceId,
    child: Option<&Value>,
) -> Option<(ResourceId, Value)> {
    let (list, parent, mut body) = home(tenant, id)?;
    let mut entries = list.entries(&body).to_vec();
    let at = entries
        .iter()
        .position(|entry| list.id_of(&parent, entry).as_ref() == Some(id));
    entries.splice(
        at.map_or(entries.len()..entries.len(), |at| at..at + 1),
        child.cloned(),
    );
    list.set(&mut body, entries);
    let spelled = body["id"].as_str().and_then(|id| id.parse().ok());
    Some((spelled.unwrap_or(parent), body))
}

/// Fills in the lists that a write leaves out: with the live children, or with none.
pub fn keep_omitted(
    id: &ResourceId,
    api_version: &str,
    body: &mut Value,
    previous: Option<&Value>,
) {
    for list in lists(id) {
        if json::get(body, &["properties", list.property]).is_some_and(|given| !given.is_null()) {
            continue;
        }
        let keeps = match list.omitted {
            Omitted::Removes => false,
            Omitted::Keeps => true,
            Omitted::KeepsSince(version) => api_version >= version,
        };
        // A list that the stored body never had stays absent, so that writing it back changes nothing.
        match previous.map(|previous| {
            json::get(previous, &["properties", list.property]).and_then(Value::as_array)
        }) {
            Some(None) => {}
            Some(Some(live)) if keeps => list.set(body, live.clone()),
            Some(Some(_)) | None => list.set(body, Vec::new()),
        }
    }
}

/// Moves children that a tenant file lists by themselves into their parents.
pub fn move_children_inline(tenant: &mut Tenant) {
    let loose: Vec<_> = tenant
        .resources
        .all()
        .filter(|object| object.kind.matches('/').count() > 1)
        .cloned()
        .collect();
    for child in loose {
        if let Some((parent, body)) = parent_with(tenant, &child.id, Some(&child.body()))
            .filter(|(parent, _)| parent.parent().is_none())
        {
            tenant.resources.insert(Object::new(parent, &body));
            tenant.resources.remove(&child.id);
        }
    }
}

/// The list in which an id belongs, with the parent that holds it.
fn home(tenant: &Tenant, id: &ResourceId) -> Option<(&'static List, ResourceId, Value)> {
    let parent = id.parent()?;
    let list = lists(&parent).find(|list| id.is_type(&list.child_type()))?;
    let body = super::read(tenant, &parent)?;
    Some((list, parent, body))
}

impl List {
    /// The id of an entry. Where several types share a list, the entry's `type` tells them apart.
    pub fn id_of(&self, parent: &ResourceId, entry: &Value) -> Option<ResourceId> {
        let shared = lists(parent)
            .filter(|other| other.property == self.property)
            .count()
            > 1;
        if shared && !json::get_str(entry, &["type"])?.eq_ignore_ascii_case(&self.child_type()) {
            return None;
        }
        parent
            .child(self.level, json::get_str(entry, &["name"])?)
            .ok()
    }

    pub fn entries_mut<'a>(&self, body: &'a mut Value) -> &'a mut [Value] {
        json::get_mut(body, &["properties", self.property])
            .and_then(Value::as_array_mut)
            .map_or(&mut [], Vec::as_mut_slice)
    }

    fn entries<'a>(&self, body: &'a Value) -> &'a [Value] {
        json::items(body, &["properties", self.property])
    }

    fn set(&self, body: &mut Value, entries: Vec<Value>) {
        match json::get_mut(body, &["properties", self.property]) {
            Some(list) => *list = entries.into(),
            None => drop(
                read_only::object_at(body, "properties")
                    .insert(self.property.into(), entries.into()),
            ),
        }
    }

    fn child_type(&self) -> String {
        format!("{}/{}", self.parent, self.level)
    }
}
