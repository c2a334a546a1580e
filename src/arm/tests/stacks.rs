//! Deployment stacks: their options and their failures.

use serde_json::json;

use super::deployments::{causes, ours};
use super::server::{Server, ok};
use super::{GROUP, deployment, group};
use crate::arm::{DenyMode, StackOptions, Unmanage};

#[tokio::test]
async fn a_stacks_options_are_read_back_as_they_were_sent() {
    let id = format!("{GROUP}/providers/Microsoft.Resources/deploymentStacks/d1")
        .parse()
        .unwrap();
    let cases = [
        (Unmanage::DetachAll, DenyMode::None, "detach", "detach"),
        (
            Unmanage::DeleteResources,
            DenyMode::DenyDelete,
            "delete",
            "detach",
        ),
        (
            Unmanage::DeleteAll,
            DenyMode::DenyWriteAndDelete,
            "delete",
            "delete",
        ),
    ];
    for (on_unmanage, deny, resources, groups) in cases {
        let options = StackOptions {
            on_unmanage,
            deny,
            excluded_principals: vec!["p".into()],
            excluded_actions: vec!["a".into()],
            apply_to_child_scopes: true,
            bypass_out_of_sync: true,
        };
        let server = Server::script(vec![ours("succeeded")]).await;
        let deployed = server
            .client()
            .deploy_stack(&deployment(GROUP), &options)
            .await
            .unwrap();
        assert_eq!(deployed.resources, [group()]);
        let sent = server.seen()[0].json();
        let actions =
            json!({ "resources": resources, "resourceGroups": groups, "managementGroups": groups });
        assert_eq!(sent["properties"]["actionOnUnmanage"], actions);

        let server = Server::script(vec![ok(sent)]).await;
        assert_eq!(
            server.client().stack(&id).await.unwrap().unwrap().options,
            options
        );
        server
            .client()
            .delete_stack(&id, on_unmanage, false)
            .await
            .unwrap();
        let query = format!(
            "unmanageAction.Resources={resources}&unmanageAction.ResourceGroups={groups}\
             &unmanageAction.ManagementGroups={groups}&bypassStackOutOfSyncError=false"
        );
        assert_eq!(
            server.seen()[1].target,
            format!("{id}?api-version=2025-07-01&{query}")
        );
    }
}

#[tokio::test]
async fn a_failed_stack_names_the_resources_at_fault() {
    let stack = ok(json!({ "properties": {
        "provisioningState": "failed",
        "error": { "code": "DeploymentStackDeploymentFailed", "message": "One or more resources failed." },
        "failedResources": [{ "id": "/vnet", "error": { "code": "InUse", "message": "no" } }],
    } }));
    let server = Server::script(vec![ours("deploying"), stack]).await;
    let error = server
        .client()
        .deploy_stack(&deployment(GROUP), &StackOptions::default())
        .await
        .unwrap_err();
    assert_eq!(causes(&error), ["InUse: no (at /vnet)"]);
}

#[tokio::test]
async fn a_stack_that_would_keep_its_management_group_is_not_read_as_deleting_all() {
    let actions =
        json!({ "resources": "delete", "resourceGroups": "delete", "managementGroups": "detach" });
    for (id, expected) in [
        (GROUP, Unmanage::DeleteAll),
        (
            "/providers/Microsoft.Management/managementGroups/m",
            Unmanage::DeleteResources,
        ),
    ] {
        let stack =
            json!({ "properties": { "actionOnUnmanage": actions, "resources": [{ "id": id }] } });
        let client = Server::script(vec![ok(stack)]).await.client();
        let stack = client.stack(&group()).await.unwrap().unwrap();
        assert_eq!(stack.options.on_unmanage, expected);
    }
}
