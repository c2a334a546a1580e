//! Starting a deployment, following it to its end, and finding why it failed.

use std::time::Duration;

use serde_json::{Value, json};

use super::server::{Answer, Delivery, Server, broken, ok, raw, refusal};
use super::{GROUP, deployment, group};
use crate::arm::{Client, Error, StackOptions};

fn resource(correlation: &str, state: &str) -> Answer {
    ok(json!({ "properties": {
        "correlationId": correlation,
        "provisioningState": state,
        "outputResources": [{ "id": GROUP }, { "symbolicName": "outsideArm" }],
        "resources": [{ "id": GROUP }],
    } }))
}

pub(super) fn ours(state: &str) -> Answer {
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

pub(super) fn failed(error: Value) -> Answer {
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

pub(super) fn causes(error: &Error) -> Vec<String> {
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
