//! Deployments, stacks and what-if.

use std::time::Duration;

use serde_json::{Value, json};

use super::server::{Answer, Delivery, Server, broken, ok, raw, refusal};
use super::{GROUP, deployment, group};
use crate::arm::{Client, DenyMode, Error, StackOptions, Unmanage};

fn resource(correlation: &str, state: &str) -> Answer {
    ok(json!({ "properties": {
        "correlationId": correlation,
        "provisioningState": state,
        "outputResources": [{ "id": GROUP }, { "symbolicName": "outsideArm" }],
        "resources": [{ "id": GROUP }],
    } }))
}

fn ours(state: &str) -> Answer {
    resource("{correlation}", state)
}

fn theirs(state: &str) -> Answer {
    resource("someone-else", state)
}

fn accepted() -> Answer {
    ours("Accepted").header("azure-asyncoperation", "{url}/status")
}

fn succeeded() -> Answer {
    ok(json!({ "status": "Succeeded" }))
}

fn failed(error: Value) -> Answer {
    ok(json!({ "status": "Failed", "error": error }))
}

fn vague() -> Value {
    json!({ "code": "DeploymentFailed", "message": "At least one operation failed." })
}

fn failed_operation(id: &str, resource_type: &str, error: Value) -> Answer {
    ok(json!({ "value": [
        { "properties": { "provisioningState": "Succeeded" } },
        { "properties": {
            "provisioningState": "Failed",
            "statusMessage": { "error": error },
            "targetResource": { "id": id, "resourceType": resource_type },
        } },
    ] }))
}

fn causes(error: &Error) -> Vec<String> {
    error.causes().iter().map(ToString::to_string).collect()
}

#[tokio::test]
async fn a_location_is_sent_at_every_scope_but_a_resource_group() {
    for scope in [
        "/",
        "/providers/Microsoft.Management/managementGroups/m",
        "/subscriptions/s1",
        GROUP,
    ] {
        let server = Server::script(vec![ours("Succeeded")]).await;
        server.client().deploy(&deployment(scope)).await.unwrap();
        let put = &server.seen()[0];
        let prefix = scope.trim_end_matches('/');
        assert_eq!(
            put.target,
            format!("{prefix}/providers/Microsoft.Resources/deployments/d1?api-version=2025-04-01")
        );
        let mut expected = json!({ "properties": {
            "mode": "Incremental",
            "template": { "resources": [] },
            "parameters": { "password": { "value": "hunter2" } },
        } });
        if scope != GROUP {
            expected["location"] = "westeurope".into();
        }
        assert_eq!(put.json(), expected);
    }
}

#[tokio::test]
async fn a_deployment_is_started_once_whatever_happens_to_the_replies() {
    let lost = || broken(Delivery::Dropped);
    let absent = || refusal(404, "DeploymentNotFound");
    let cases = [
        (
            "no fault",
            vec![accepted(), succeeded()],
            "PUT d1, GET status, GET d1",
        ),
        (
            "no polling header",
            vec![ours("Accepted")],
            "PUT d1, GET d1",
        ),
        (
            "reply lost",
            vec![lost(), ours("Running")],
            "PUT d1, GET d1, GET d1",
        ),
        (
            "gateway timeout",
            vec![refusal(504, "GatewayTimeout")],
            "PUT d1, GET d1",
        ),
        ("reply empty", vec![raw(201, "")], "PUT d1, GET d1"),
        (
            "throttled",
            vec![refusal(429, "Throttled")],
            "PUT d1, PUT d1",
        ),
        (
            "request lost",
            vec![lost(), absent()],
            "PUT d1, GET d1, PUT d1",
        ),
        (
            "an earlier success",
            vec![lost(), theirs("Succeeded")],
            "PUT d1, GET d1, PUT d1",
        ),
        (
            "an earlier failure",
            vec![lost(), theirs("Failed")],
            "PUT d1, GET d1, PUT d1",
        ),
        (
            "one still running",
            vec![lost(), theirs("Running"), theirs("Failed")],
            "PUT d1, GET d1, GET d1, PUT d1",
        ),
        (
            "ours shows late",
            vec![lost(), absent(), refusal(409, "DeploymentActive")],
            "PUT d1, GET d1, PUT d1, GET d1",
        ),
        (
            "status unreadable",
            vec![accepted(), refusal(400, "BadRequest")],
            "PUT d1, GET status, GET d1",
        ),
    ];
    for (case, mut answers, calls) in cases {
        answers.push(ours("Succeeded"));
        let server = Server::script(answers).await;
        let deployed = server
            .client()
            .deploy(&deployment(GROUP))
            .await
            .expect(case);
        assert_eq!(
            (server.calls().as_str(), deployed.resources),
            (calls, vec![group()]),
            "{case}"
        );
    }
}

#[tokio::test]
async fn another_runs_success_is_not_taken_for_ours() {
    let server = Server::script(vec![ours("Running"), theirs("Succeeded")]).await;
    let error = server
        .client()
        .deploy(&deployment(GROUP))
        .await
        .unwrap_err();
    assert!(matches!(error, Error::Unconfirmed { .. }), "{error}");
}

/// The record of a deployment as Azure wrote it in this second of a minute.
fn written(second: u32, correlation: &str, state: &str) -> Answer {
    let time = format!("2026-01-01T00:00:{second:02}.1234567Z");
    ok(
        json!({ "properties": { "correlationId": correlation, "provisioningState": state, "timestamp": time } }),
    )
}

#[tokio::test]
async fn a_record_that_is_missing_or_older_than_ours_is_waited_out_and_a_newer_one_is_not() {
    let start = || written(30, "{correlation}", "Running");
    let mut answers = vec![start(), written(10, "earlier", "Failed")];
    answers.extend(vec![refusal(404, "DeploymentNotFound"); 10]);
    answers.push(ours("Succeeded"));
    let server = Server::script(answers).await;
    let deployed = server.client().deploy(&deployment(GROUP)).await.unwrap();
    assert_eq!(deployed.resources, [group()]);

    let server = Server::script(vec![start(), written(50, "later", "Succeeded")]).await;
    let outcome = server.client().deploy(&deployment(GROUP)).await;
    assert!(outcome.unwrap_err().to_string().contains("another run"));
}

#[tokio::test]
async fn a_status_of_success_stands_whatever_the_record_shows() {
    for record in [
        refusal(404, "DeploymentNotFound"),
        refusal(403, "AuthorizationFailed"),
        theirs("Failed"),
        ours("Running"),
    ] {
        let server = Server::script(vec![accepted(), succeeded(), record]).await;
        let deployed = impatient(&server).deploy(&deployment(GROUP)).await;
        assert!(!deployed.unwrap().is_listed);
    }
}

#[tokio::test]
async fn a_late_status_is_asked_again_while_the_record_is_missing() {
    let mut answers = vec![accepted()];
    answers.extend(vec![refusal(404, "DeploymentNotFound"); 5]);
    answers.extend([succeeded(), succeeded(), ours("Succeeded")]);
    let server = Server::script(answers).await;
    server.client().deploy(&deployment(GROUP)).await.unwrap();
    let end = "GET d1, GET status, GET status, GET d1";
    assert!(server.calls().ends_with(end), "{}", server.calls());
}

#[tokio::test]
async fn a_well_known_refusal_comes_at_once_with_a_hint() {
    let server = Server::script(vec![refusal(409, "InvalidDeploymentLocation")]).await;
    let error = server.client().deploy(&deployment("/")).await.unwrap_err();
    assert!(error.hint().unwrap().contains("DefaultDeploymentRegion"));
    assert_eq!(server.calls(), "PUT d1");
}

/// A client that gives an operation a fifth of a second.
fn impatient(server: &Server) -> Client {
    let mut config = server.config();
    config.timing.operation = Duration::from_millis(200);
    Client::new(config).unwrap()
}

#[tokio::test]
async fn a_deployment_or_stack_is_sent_again_once_its_running_namesake_has_ended() {
    let serve = |code, running, ended| {
        Server::script(vec![
            refusal(409, code),
            theirs(running),
            theirs(ended),
            ours("Succeeded"),
        ])
    };
    let server = serve("DeploymentActive", "Running", "Failed").await;
    server.client().deploy(&deployment(GROUP)).await.unwrap();
    assert_eq!(server.calls(), "PUT d1, GET d1, GET d1, PUT d1");

    let server = serve(
        "DeploymentStackInNonTerminalState",
        "deploying",
        "succeeded",
    )
    .await;
    let (stack, options) = (deployment(GROUP), StackOptions::default());
    server
        .client()
        .deploy_stack(&stack, &options)
        .await
        .unwrap();
    assert_eq!(server.calls(), "PUT d1, GET d1, GET d1, PUT d1");
}

#[tokio::test]
async fn a_name_that_is_never_seen_to_be_free_fails_with_a_hint() {
    for (read, puts) in [
        (theirs("Running"), 1),
        (refusal(403, "AuthorizationFailed"), 1),
        (theirs("Succeeded"), 13),
    ] {
        let server = Server::http(move |seen| match seen.method.as_str() {
            "PUT" => refusal(409, "DeploymentActive"),
            _ => read.clone(),
        })
        .await;
        let error = impatient(&server)
            .deploy(&deployment("/"))
            .await
            .unwrap_err();
        assert!(error.hint().unwrap().contains("another run"), "{error}");
        assert_eq!(server.calls().matches("PUT").count(), puts);
    }
}

#[tokio::test]
async fn the_wait_for_a_deployment_or_stack_ends_when_it_has_ended_or_is_absent() {
    for (kind, version) in [
        ("deployments", "2025-04-01"),
        ("deploymentStacks", "2025-07-01"),
    ] {
        let id = format!("{GROUP}/providers/Microsoft.Resources/{kind}/d1");
        for last in [
            theirs("Succeeded"),
            theirs("Canceled"),
            refusal(404, "DeploymentNotFound"),
        ] {
            let server = Server::script(vec![theirs("Running"), last]).await;
            server
                .client()
                .wait_for_deployment(&id.parse().unwrap())
                .await
                .unwrap();
            assert_eq!(server.calls(), "GET d1, GET d1");
            assert_eq!(
                server.seen()[0].target,
                format!("{id}?api-version={version}")
            );
        }
    }
}

#[tokio::test]
async fn the_wait_for_a_deployment_fails_if_it_is_denied_or_takes_too_long() {
    let id = format!("{GROUP}/providers/Microsoft.Resources/deployments/d1");
    let id = id.parse().unwrap();
    let server = Server::script(vec![refusal(403, "AuthorizationFailed")]).await;
    let error = server.client().wait_for_deployment(&id).await.unwrap_err();
    assert!(error.is_denied(), "{error}");

    let server = Server::script(vec![theirs("Running")]).await;
    let error = impatient(&server)
        .wait_for_deployment(&id)
        .await
        .unwrap_err();
    assert!(matches!(error, Error::TimedOut { .. }), "{error}");
}

#[tokio::test]
async fn a_failure_gives_its_innermost_errors_and_the_correlation_id() {
    let quoted = json!({ "error": { "code": "PrincipalNotFound", "message": "who?" } }).to_string();
    let mut error = vague();
    error["details"] =
        json!([{ "code": "BadRequest", "message": quoted }, { "code": "Sku", "message": "no" }]);
    let status = failed(error).header("x-ms-correlation-request-id", "of-the-poll");
    let server = Server::script(vec![accepted(), status, ours("Failed")]).await;
    let error = server
        .client()
        .deploy(&deployment(GROUP))
        .await
        .unwrap_err();

    assert_eq!(causes(&error), ["PrincipalNotFound: who?", "Sku: no"]);
    assert!(error.has_code("DeploymentFailed") && error.has_code("principalnotfound"));
    let sent = server.seen()[0].headers["x-ms-correlation-request-id"].replace('-', "");
    assert_eq!(error.correlation_id(), Some(sent.as_str()));
}

#[tokio::test]
async fn a_vague_failure_is_traced_through_nested_deployments() {
    let nested = format!("{GROUP}/providers/Microsoft.Resources/deployments/inner");
    let server = Server::script(vec![
        accepted(),
        failed(vague()),
        ours("Failed"),
        failed_operation(&nested, "Microsoft.Resources/deployments", vague()),
        failed_operation(
            "/vnet",
            "Microsoft.Network/virtualNetworks",
            json!({ "code": "InUse", "message": "no" }),
        ),
    ])
    .await;
    let error = server
        .client()
        .deploy(&deployment("/subscriptions/s1"))
        .await
        .unwrap_err();
    assert_eq!(causes(&error), ["InUse: no (at /vnet)"]);
    let seen = server.seen();
    assert_eq!(
        seen[3].path(),
        "/subscriptions/s1/providers/Microsoft.Resources/deployments/d1/operations"
    );
    assert_eq!(
        seen[4].path(),
        format!("{GROUP}/deployments/inner/operations")
    );
}

#[tokio::test]
async fn a_failure_stands_when_its_operations_cannot_be_read() {
    let server = Server::script(vec![
        accepted(),
        failed(vague()),
        ours("Failed"),
        refusal(403, "AuthorizationFailed"),
    ])
    .await;
    let error = server
        .client()
        .deploy(&deployment(GROUP))
        .await
        .unwrap_err();
    assert_eq!(
        causes(&error),
        ["DeploymentFailed: At least one operation failed."]
    );
}

#[tokio::test]
async fn what_if_needs_only_read_rights_and_flattens_its_deltas() {
    let leaf = |path: &str| json!({ "path": path, "propertyChangeType": "Modify", "before": 1, "after": 2 });
    let node = |path: &str, change: &str, children: Value| json!({ "path": path, "propertyChangeType": change, "children": children });
    let delta = json!([
        leaf("tags.7"),
        node(
            "properties.subnets",
            "Array",
            json!([node("0", "Modify", json!([leaf("name")]))])
        ),
        node(
            "grid",
            "Array",
            json!([node(
                "1",
                "Modify",
                json!([node("", "Array", json!([leaf("2")]))])
            )])
        ),
    ]);
    let result = ok(json!({ "status": "Succeeded", "properties": {
        "changes": [{ "resourceId": GROUP, "changeType": "Modify", "delta": delta }],
        "potentialChanges": [{ "resourceId": "[reference('x')]", "changeType": "Unsupported", "unsupportedReason": "why" }],
        "diagnostics": [{ "level": "Warning", "code": "ShortCircuited", "message": "skipped", "target": "/inner" }],
    } }));
    let server = Server::script(vec![
        raw(202, "").header("location", "{url}/result"),
        result,
    ])
    .await;
    let what_if = server.client().what_if(&deployment(GROUP)).await.unwrap();

    assert_eq!(server.calls(), "POST whatIf, GET result");
    assert_eq!(
        server.seen()[0].json()["properties"]["validationLevel"],
        "ProviderNoRbac"
    );
    let [certain, potential] = what_if.changes.as_slice() else {
        panic!("{what_if:?}")
    };
    let paths: Vec<_> = certain
        .delta
        .iter()
        .map(|delta| delta.path.as_str())
        .collect();
    assert_eq!(
        paths,
        ["tags.7", "properties.subnets[0].name", "grid[1][2]"]
    );
    assert!(potential.potential && !certain.potential);
    assert_eq!(potential.unsupported_reason.as_deref(), Some("why"));
    assert_eq!(what_if.notes, ["ShortCircuited: skipped (at /inner)"]);
}

#[tokio::test]
async fn a_failed_or_empty_what_if_is_never_no_change() {
    let cases = [
        (
            failed(json!({ "code": "InvalidTemplate", "message": "no" })),
            "InvalidTemplate: no",
        ),
        (
            raw(200, ""),
            "Azure's reply is unusable: it holds no what-if result",
        ),
    ];
    for (answer, message) in cases {
        let error = Server::script(vec![answer])
            .await
            .client()
            .what_if(&deployment(GROUP))
            .await
            .unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}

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
