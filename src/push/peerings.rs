//! Puts back the peerings that went when their virtual network was written without them.
//!
//! Microsoft says that they stay: <https://github.com/Azure/arm-template-whatif/issues/281>
//! A user of API version 2018-04-01 lost them: <https://github.com/Azure/azure-quickstart-templates/issues/2786>

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::facts;
use crate::arm::{Client, Deployment, Route};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::id::ResourceId;
use crate::plan::{Deploy, Step};
use crate::{catalog, json, template};

const NETWORK: &str = "Microsoft.Network/virtualNetworks";
const LIST: &str = "virtualNetworkPeerings";
/// The template's own version may be too old to show all of a peering's settings.
const API_VERSION: &str = "2024-01-01";

/// The peerings that a step must leave as they are.
pub struct Peerings<'a> {
    step: &'a Step,
    deploy: &'a Deploy,
    before: BTreeMap<ResourceId, Value>,
}

impl<'a> Peerings<'a> {
    /// Reads them just before the step is sent.
    pub async fn note(
        client: &Client,
        step: &'a Step,
        deploy: &'a Deploy,
    ) -> Result<Self, Diagnostic> {
        let mut before = read(client, deploy).await?;
        before.retain(|id, _| {
            !step.resources.contains(id) && step.at_risk().all(|doomed| !id.is_within(doomed))
        });
        Ok(Self {
            step,
            deploy,
            before,
        })
    }

    /// Writes each one again that has gone, and says so.
    pub async fn restore(self, client: &Client) -> Vec<Diagnostic> {
        if self.before.is_empty() {
            return Vec::new();
        }
        let after = match read(client, self.deploy).await {
            Ok(after) => after,
            Err(unread) => {
                let hint = "check that the virtual network still has its peerings";
                return vec![unread.with_severity(Severity::Warning).with_hint(hint)];
            }
        };
        let mut problems = Vec::new();
        // A network takes one write at a time.
        for (id, body) in self.before.iter().filter(|(id, _)| !after.contains_key(id)) {
            problems.push(self.put_back(client, id, body).await);
        }
        problems
    }

    async fn put_back(&self, client: &Client, id: &ResourceId, body: &Value) -> Diagnostic {
        let mut writable = body.clone();
        catalog::strip_read_only(&id.resource_type(), &mut writable);
        let properties = json::get(&writable, &["properties"]).unwrap_or(&Value::Null);
        let peering = json!({
            "type": id.resource_type(),
            "apiVersion": API_VERSION,
            "name": id.full_name(),
            "properties": properties,
        });
        let deployment = Deployment {
            scope: id.scope(),
            name: format!("azsync-peering-{}", self.step.id),
            location: self.deploy.loaded.deployment.location.clone(),
            template: json!({
                "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
                "contentVersion": "1.0.0.0",
                "resources": [template::escape(&peering)],
            }),
            parameters: Map::new(),
        };
        let removed = format!("writing the virtual network removed the peering `{id}`");
        match client.deploy(&deployment).await {
            Ok(_) => Diagnostic::warning(Code::PeeringRestored, format!("{removed}, and azsync put it back"))
                .with_hint("check that both of its sides are connected, and give the network a newer API version"),
            Err(error) => error
                .diagnostic(Code::PeeringLost, format!("{removed}, and it cannot be put back"))
                .with_note(format!("its properties were {properties}"))
                .with_hint("delete the peering on the other network, then make both again; no later push will"),
        }
    }
}

/// The peerings of each network that the deployment writes without that list. Where only Azure
/// knows a network's name, it may be any of its resource group.
async fn read(client: &Client, deploy: &Deploy) -> Result<BTreeMap<ResourceId, Value>, Diagnostic> {
    let (mut named, mut groups) = (BTreeSet::new(), BTreeSet::new());
    for resource in deploy.loaded.resources() {
        let is_network = resource
            .resource_type
            .as_ref()
            .is_some_and(|kind| kind.eq_ignore_ascii_case(NETWORK));
        if is_network && json::get(&resource.body, &["properties", LIST]).is_none_or(Value::is_null)
        {
            match &resource.id {
                Some(id) => drop(named.insert(id)),
                None => groups.extend(&resource.scope),
            }
        }
    }
    let mut networks =
        facts::read_all(client, named.into_iter().map(|id| (id, Some(API_VERSION)))).await?;
    for group in groups {
        let route = Route::new(group, API_VERSION)
            .join("providers")
            .join(NETWORK);
        networks.extend(facts::list(client, route).await?);
    }
    let peerings = networks.iter().flat_map(|(network, body)| {
        json::items(body, &["properties", LIST])
            .iter()
            .filter_map(|peering| {
                let id = network
                    .child(LIST, json::get_str(peering, &["name"])?)
                    .ok()?;
                Some((id, peering.clone()))
            })
    });
    Ok(peerings.collect())
}
