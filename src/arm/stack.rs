//! Deployment stacks, at resource group, subscription or management group scope.

use serde_json::{Value, json};

use super::deployment::listed_ids;
use super::fault::Fault;
use super::reply::{field, items, property, text};
use super::submit::{Ended, fault_of};
use super::{Client, Deployed, Deployment, Error, Route};
use crate::id::{ResourceId, Scope};

/// What happens to a resource that its stack no longer manages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unmanage {
    #[default]
    DetachAll,
    /// Deletes resources, and detaches resource groups and management groups.
    DeleteResources,
    DeleteAll,
}

/// What a stack forbids others to do to its resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DenyMode {
    #[default]
    None,
    DenyDelete,
    DenyWriteAndDelete,
}

/// The settings of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackOptions {
    pub on_unmanage: Unmanage,
    pub deny: DenyMode,
    pub excluded_principals: Vec<String>,
    /// Azure appends actions of its own to those that were sent.
    pub excluded_actions: Vec<String>,
    pub apply_to_child_scopes: bool,
    pub bypass_out_of_sync: bool,
}

/// A stack as Azure holds it.
#[derive(Clone, Debug)]
pub struct Stack {
    /// The resources that it manages.
    pub resources: Vec<ResourceId>,
    pub options: StackOptions,
}

pub const API_VERSION: &str = "2025-07-01";

impl Client {
    /// Creates or updates the stack that has the deployment's name, and waits for the end.
    pub async fn deploy_stack(
        &self,
        deployment: &Deployment,
        options: &StackOptions,
    ) -> Result<Deployed, Error> {
        self.with_providers(&deployment.scope, || {
            self.deploy_stack_once(deployment, options)
        })
        .await
    }

    async fn deploy_stack_once(
        &self,
        deployment: &Deployment,
        options: &StackOptions,
    ) -> Result<Deployed, Error> {
        let route = Route::new(&deployment.scope, API_VERSION)
            .join("providers/Microsoft.Resources/deploymentStacks")
            .child(&deployment.name);
        match self
            .submit(&route, &deployment.body(options.properties()))
            .await?
        {
            Ended::Succeeded(stack) => Ok(Deployed::listed_in(stack, "resources")),
            Ended::Failed(error, None) => Err(error),
            Ended::Failed(error, Some(stack)) => Err(self
                .explain(error, stack_fault(&stack), property(&stack, "deploymentId"))
                .await),
        }
    }

    /// Reads a stack. `None` means that it does not exist.
    pub async fn stack(&self, id: &ResourceId) -> Result<Option<Stack>, Error> {
        Ok(self.get(id, API_VERSION).await?.map(|stack| {
            let resources = listed_ids(&stack, "resources");
            Stack {
                options: StackOptions::read(field(&stack, "properties"), &resources),
                resources,
            }
        }))
    }

    /// Deletes a stack and waits until it is gone. That it was gone already is success.
    pub async fn delete_stack(
        &self,
        id: &ResourceId,
        on_unmanage: Unmanage,
        bypass_out_of_sync: bool,
    ) -> Result<(), Error> {
        let (resources, groups) = on_unmanage.actions();
        let route = Route::new(id, API_VERSION)
            .query("unmanageAction.Resources", resources)
            .query("unmanageAction.ResourceGroups", groups)
            .query("unmanageAction.ManagementGroups", groups)
            .query("bypassStackOutOfSyncError", bypass_out_of_sync);
        self.delete_at(route).await
    }
}

impl Unmanage {
    /// ARM's words for what happens to resources, and to groups of either kind.
    fn actions(self) -> (&'static str, &'static str) {
        match self {
            Self::DetachAll => ("detach", "detach"),
            Self::DeleteResources => ("delete", "detach"),
            Self::DeleteAll => ("delete", "delete"),
        }
    }
}

impl DenyMode {
    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::DenyDelete => "denyDelete",
            Self::DenyWriteAndDelete => "denyWriteAndDelete",
        }
    }
}

impl StackOptions {
    /// As a request spells them.
    pub fn properties(&self) -> Value {
        let (resources, groups) = self.on_unmanage.actions();
        let mut deny =
            json!({ "mode": self.deny.name(), "applyToChildScopes": self.apply_to_child_scopes });
        for (key, list) in [
            ("excludedPrincipals", &self.excluded_principals),
            ("excludedActions", &self.excluded_actions),
        ] {
            if !list.is_empty() {
                deny[key] = json!(list);
            }
        }
        json!({
            "actionOnUnmanage": { "resources": resources, "resourceGroups": groups, "managementGroups": groups },
            "bypassStackOutOfSyncError": self.bypass_out_of_sync,
            "denySettings": deny,
        })
    }

    fn read(properties: &Value, managed: &[ResourceId]) -> Self {
        let (actions, deny) = (
            field(properties, "actionOnUnmanage"),
            field(properties, "denySettings"),
        );
        let is = |object, key, word: &str| {
            text(object, key).is_some_and(|text| text.eq_ignore_ascii_case(word))
        };
        let texts = |key| {
            items(deny, key)
                .iter()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect()
        };
        // ARM has a separate action for management groups. If the stack manages a group that this
        // action would keep, it does not count as deleting everything.
        let keeps_a_group = !is(actions, "managementGroups", "delete")
            && managed
                .iter()
                .any(|id| matches!(id.as_scope(), Some(Scope::ManagementGroup(_))));
        Self {
            on_unmanage: match (
                is(actions, "resources", "delete"),
                is(actions, "resourceGroups", "delete") && !keeps_a_group,
            ) {
                (false, _) => Unmanage::DetachAll,
                (true, false) => Unmanage::DeleteResources,
                (true, true) => Unmanage::DeleteAll,
            },
            deny: [DenyMode::DenyDelete, DenyMode::DenyWriteAndDelete]
                .into_iter()
                .find(|mode| is(deny, "mode", mode.name()))
                .unwrap_or_default(),
            excluded_principals: texts("excludedPrincipals"),
            excluded_actions: texts("excludedActions"),
            apply_to_child_scopes: field(deny, "applyToChildScopes") == true,
            bypass_out_of_sync: field(properties, "bypassStackOutOfSyncError") == true,
        }
    }
}

/// A stack's error, with those of the resources that it failed to deploy or delete.
fn stack_fault(stack: &Value) -> Fault {
    let mut fault = fault_of(stack);
    let failed = items(field(stack, "properties"), "failedResources");
    if !failed.is_empty() && fault.is_vague() {
        let read = |resource| {
            let mut detail = Fault::read(field(resource, "error"));
            detail.cause.target = text(resource, "id").map(str::to_owned);
            detail
        };
        fault.details = failed.iter().map(read).collect();
    }
    fault
}
