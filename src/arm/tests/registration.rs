//! Registering providers and features, when asked to and when a deployment needs it.

use serde_json::{Value, json};

use super::server::{Answer, Server, ok, raw, refusal};
use super::{GROUP, deployment};
use crate::arm::{RegistrationState, StackOptions};
use crate::id::Name;

#[tokio::test]
async fn registering_a_provider_waits_until_it_is_registered() {
    let state = |state: &str| ok(json!({ "registrationState": state }));
    let server = Server::script(vec![
        state("Registering"),
        state("Registering"),
        state("Registered"),
    ])
    .await;
    server
        .client()
        .register_provider(&Name::new("s1"), "My.Space")
        .await
        .unwrap();
    assert_eq!(server.calls(), "POST register, GET My.Space, GET My.Space");
}

#[tokio::test]
async fn a_feature_ends_registered_or_waiting_for_approval() {
    let state = |state: &str| ok(json!({ "properties": { "state": state } }));
    for (last, expected) in [
        ("Registered", RegistrationState::Registered),
        ("Pending", RegistrationState::Pending),
    ] {
        let server = Server::script(vec![state("Registering"), state(last)]).await;
        assert_eq!(
            server
                .client()
                .register_feature(&Name::new("s1"), "My.Space", "Beta")
                .await
                .unwrap(),
            expected
        );
        let path = "/subscriptions/s1/providers/Microsoft.Features/providers/My.Space/features/Beta/register";
        assert_eq!(server.seen()[0].path(), path);
    }
}

fn missing() -> Value {
    let message = "The subscription registration is in 'Unregistered' state. The subscription must be registered to use namespace 'My.Space'.";
    let detail = json!({ "code": "MissingSubscriptionRegistration", "message": message, "target": "My.Space" });
    json!({ "code": "MissingSubscriptionRegistration", "message": message, "details": [detail] })
}

fn refused() -> Answer {
    raw(409, &json!({ "error": missing() }).to_string())
}

fn failed(details: Value) -> Answer {
    let error = json!({ "code": "DeploymentFailed", "message": "no", "details": details });
    ok(json!({ "properties": { "provisioningState": "Failed", "error": error } }))
}

fn registered() -> Answer {
    ok(json!({ "registrationState": "Registered" }))
}

#[tokio::test]
async fn a_deployment_that_missed_a_provider_is_repeated_once_that_is_registered() {
    let module =
        "/subscriptions/s2/resourceGroups/rg/providers/Microsoft.Resources/deployments/module";
    let nested = json!([{ "code": "DeploymentFailed", "target": module, "details": [missing()] }]);
    let cases = [
        (GROUP, refused(), "s1"),
        (GROUP, failed(json!([missing(), missing()])), "s1"),
        (GROUP, failed(nested.clone()), "s2"),
        ("/", failed(nested), "s2"),
    ];
    for (scope, first, subscription) in cases {
        let succeeded = ok(json!({ "properties": { "provisioningState": "Succeeded" } }));
        let server = Server::script(vec![first, registered(), succeeded]).await;
        server.client().deploy(&deployment(scope)).await.unwrap();
        assert_eq!(server.calls(), "PUT d1, POST register, PUT d1");
        assert_eq!(
            server.seen()[1].path(),
            format!("/subscriptions/{subscription}/providers/My.Space/register")
        );
    }
}

#[tokio::test]
async fn a_missing_provider_stays_the_error_where_registering_cannot_help() {
    let other = json!({ "code": "InvalidParameter", "message": "no" });
    let cases = [
        ("/", vec![refused()], "PUT d1".to_owned()),
        (
            GROUP,
            vec![failed(json!([missing(), other]))],
            "PUT d1".to_owned(),
        ),
        (
            GROUP,
            vec![refused(), refusal(403, "AuthorizationFailed")],
            "PUT d1, POST register".to_owned(),
        ),
        (
            GROUP,
            [refused(), registered()]
                .iter()
                .cycle()
                .take(7)
                .cloned()
                .collect(),
            "PUT d1, POST register, ".repeat(3) + "PUT d1",
        ),
    ];
    for (scope, answers, calls) in cases {
        let server = Server::script(answers).await;
        let error = server
            .client()
            .deploy_stack(&deployment(scope), &StackOptions::default())
            .await
            .unwrap_err();
        assert!(error.hint().unwrap().starts_with("register"), "{error}");
        assert_eq!(server.calls(), calls);
    }
}
