//! Where the token goes, and what logs and errors show.

use serde_json::json;

use super::server::{Answer, Server, file, ok, raw, refusal};
use super::{deployment, group, things};
use crate::arm::{Client, Error, StackOptions};

#[derive(Clone, Copy, Debug)]
enum Call {
    List,
    Post,
    Delete,
    Deploy,
    Stack,
    WhatIf,
    Alias,
}

impl Call {
    async fn make(self, client: &Client) -> Result<(), Error> {
        let deployment = deployment("/subscriptions/s1");
        match self {
            Self::List => client.list(things()).await.map(drop),
            Self::Post => client.post(things(), None).await.map(drop),
            Self::Delete => client.delete(&group(), "1").await,
            Self::Deploy => client.deploy(&deployment).await.map(drop),
            Self::Stack => client
                .deploy_stack(&deployment, &StackOptions::default())
                .await
                .map(drop),
            Self::WhatIf => client.what_if(&deployment).await.map(drop),
            Self::Alias => client.create_subscription("a", &json!({})).await.map(drop),
        }
    }
}

/// Each call, with each run of replies that would lead it to `link`.
fn lures(link: &str) -> Vec<(Call, Vec<Answer>)> {
    use Call::*;
    let accepted = |header, link| raw(202, "").header(header, link);
    let mut lures = Vec::new();
    for key in ["nextLink", "@nextLink"] {
        lures.push((List, vec![ok(json!({ "value": [], key: link }))]));
    }
    for status in [301, 302, 303, 307, 308] {
        for call in [List, Deploy] {
            lures.push((call, vec![raw(status, "").header("location", link)]));
        }
    }
    for call in [Post, Delete, Deploy, Stack, WhatIf, Alias] {
        lures.push((call, vec![accepted("azure-asyncoperation", link)]));
        lures.push((call, vec![accepted("location", link)]));
    }
    let here = || accepted("location", "{url}/status");
    lures.push((Delete, vec![here(), accepted("location", link)]));
    lures.push((Delete, vec![here(), raw(307, "").header("location", link)]));
    let both = accepted("azure-asyncoperation", "{url}/status").header("location", link);
    lures.push((WhatIf, vec![both, ok(json!({ "status": "Succeeded" }))]));
    lures
}

#[tokio::test]
async fn the_token_goes_to_no_other_origin() {
    let other = Server::script(vec![ok(json!({ "value": [] }))]).await;
    let address = other.url.trim_start_matches("http://");
    for origin in [
        other.url.clone(),
        format!("//{address}"),
        format!("{{url}}@{address}"),
    ] {
        for (index, (call, mut answers)) in lures(&format!("{origin}/x?s=SIGNATURE"))
            .into_iter()
            .enumerate()
        {
            answers.push(refusal(400, "NothingMore"));
            let client = Server::script(answers).await.client();
            let error = call.make(&client).await.unwrap_err();
            assert!(!format!("{error:?}").contains("SIGNATURE"), "{error:?}");
            assert_eq!(other.calls(), "", "{call:?}, lure {index}, at {origin}");
        }
    }
}

#[tokio::test]
async fn another_name_or_scheme_for_the_same_port_is_another_origin() {
    for origin in [
        "http://localhost",
        "https://127.0.0.1",
        "http://user@127.0.0.1",
    ] {
        let server = Server::http(move |seen| {
            let (_, port) = seen.headers["host"].split_once(':').unwrap();
            ok(json!({ "value": [], "nextLink": format!("{origin}:{port}/x") }))
        })
        .await;
        let error = server.client().list(things()).await.unwrap_err();
        assert!(matches!(error, Error::ForeignLink { .. }), "{error}");
        assert_eq!(server.calls(), "GET things");
    }
}

#[tokio::test]
async fn logs_and_errors_hold_no_token_signature_or_request_body() {
    let log = file("");
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap());
    // With a single subscriber, tracing lets another test's thread switch the log line off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _logging = tracing::subscriber::set_default(subscriber.finish());
    let server = Server::http(|seen| {
        let quote = format!(
            "{} {} was refused",
            seen.target, seen.headers["authorization"]
        );
        match seen.path() {
            "/status" => raw(
                400,
                &json!({ "error": { "code": "Echo", "message": quote } }).to_string(),
            ),
            "/things" => raw(202, "").header("location", "{url}/status?t=1&s=SIGNATURE"),
            _ => raw(413, &format!("<html>{quote}: {}</html>", seen.body)),
        }
    })
    .await;
    let client = server.client();
    let errors = [
        client.post(things(), None).await.unwrap_err(),
        client.deploy(&deployment("/")).await.unwrap_err(),
    ];

    let log = std::fs::read_to_string(&log).unwrap();
    assert_eq!(log.lines().count(), 3, "{log}");
    assert!(log.contains("GET /things (status) -> 400 in "), "{log}");
    let shown = format!("{log} {errors:?}");
    for secret in ["SIGNATURE", "hunter2", "sandbox-"] {
        assert!(!shown.contains(secret), "{shown}");
    }
}
