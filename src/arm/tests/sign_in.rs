//! Signing in against loopback token servers. The Azure CLI and managed identity read the
//! process's own environment, so only whole-command tests run them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::future::join_all;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::group;
use super::server::{Answer, Server, file, in_turn, ok, raw, refusal};
use crate::arm::{Auth, Client, Config, Error};

/// An Entra ID and an ARM on loopback, and the variables that lead to them.
struct Stage {
    entra: Server,
    arm: Server,
    variables: BTreeMap<String, String>,
    announced: Arc<Mutex<Vec<String>>>,
}

impl Stage {
    async fn new(entra: Vec<Answer>, arm: Vec<Answer>) -> Self {
        let (entra, arm) = (
            Server::https(in_turn(entra)).await,
            Server::script(arm).await,
        );
        let variables = [
            ("AZURE_AUTHORITY_HOST", entra.url.as_str()),
            (
                "SSL_CERT_FILE",
                entra.authority.as_ref().unwrap().path().to_str().unwrap(),
            ),
            ("AZSYNC_ARM_ENDPOINT", &arm.url),
            ("AZURE_TENANT_ID", "tenant"),
            ("AZURE_CLIENT_ID", "app"),
        ];
        let variables = variables
            .map(|(name, value)| (name.into(), value.into()))
            .into();
        Self {
            entra,
            arm,
            variables,
            announced: Arc::default(),
        }
    }

    async fn willing() -> Self {
        Self::new(
            vec![token("one", 3600), token("two", 3600)],
            vec![ok(json!({}))],
        )
        .await
    }

    fn client(&self, more: &[(&str, &str)]) -> Client {
        let mut variables = self.variables.clone();
        variables.extend(
            more.iter()
                .map(|&(name, value)| (name.into(), value.into())),
        );
        let mut config = Config::from_variables(&variables, Auth::Auto).unwrap();
        config.timing.first_retry = Duration::from_micros(10);
        let announced = Arc::clone(&self.announced);
        config.on_token = Some(Arc::new(move |token| {
            announced.lock().unwrap().push(token.into())
        }));
        Client::new(config).unwrap()
    }

    fn tokens_at_arm(&self) -> Vec<String> {
        self.arm
            .seen()
            .iter()
            .map(|seen| seen.headers["authorization"].replace("Bearer ", ""))
            .collect()
    }

    fn sent_to_entra(&self, field: &str) -> Vec<String> {
        self.entra
            .seen()
            .iter()
            .map(|seen| seen.form()[field].clone())
            .collect()
    }
}

const SECRET: (&str, &str) = ("AZURE_CLIENT_SECRET", "hunter2&=");

fn token(token: &str, seconds: u32) -> Answer {
    ok(json!({ "token_type": "Bearer", "expires_in": seconds, "access_token": token }))
}

fn entra_refusal(description: &str) -> Answer {
    raw(
        401,
        &json!({ "error": "invalid_client", "error_description": description }).to_string(),
    )
}

async fn call(client: &Client) -> Result<(), Error> {
    client.get(&group(), "1").await.map(drop)
}

#[tokio::test]
async fn concurrent_callers_share_one_sign_in() {
    let stage = Stage::willing().await;
    let client = stage.client(&[SECRET]);
    assert!(
        join_all((0..5).map(|_| call(&client)))
            .await
            .iter()
            .all(Result::is_ok)
    );

    let [request] = &stage.entra.seen()[..] else {
        panic!("{}", stage.entra.calls())
    };
    assert_eq!(request.target, "/tenant/oauth2/v2.0/token");
    let form = json!({
        "client_id": "app",
        "client_secret": SECRET.1,
        "grant_type": "client_credentials",
        "scope": "https://management.azure.com/.default",
    });
    assert_eq!(json!(request.form()), form);
    assert_eq!(stage.tokens_at_arm(), ["one"; 5]);
    assert_eq!(*stage.announced.lock().unwrap(), ["one"]);
}

#[tokio::test]
async fn a_token_is_renewed_when_it_expires() {
    let stage = Stage::new(
        vec![token("one", 0), token("two", 3600)],
        vec![ok(json!({}))],
    )
    .await;
    let client = stage.client(&[SECRET]);
    for _ in 0..3 {
        call(&client).await.unwrap();
    }
    assert_eq!(stage.tokens_at_arm(), ["one", "two", "two"]);
}

#[tokio::test]
async fn a_token_that_is_still_good_outlasts_a_failed_renewal() {
    let stage = Stage::new(
        vec![token("one", 3600), entra_refusal("no")],
        vec![ok(json!({}))],
    )
    .await;
    let client = stage.client(&[SECRET]);
    call(&client).await.unwrap();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(3400)).await;
    tokio::time::resume();
    call(&client).await.unwrap();
    assert_eq!(
        (stage.tokens_at_arm(), stage.entra.seen().len()),
        (vec!["one".into(); 2], 2)
    );
}

#[tokio::test]
async fn a_wrong_secret_is_tried_once_and_explained() {
    let stage = Stage::new(
        vec![entra_refusal(
            "AADSTS7000215: Invalid secret.\r\nTrace ID: 1",
        )],
        vec![ok(json!({}))],
    )
    .await;
    let client = stage.client(&[SECRET]);
    for outcome in join_all((0..3).map(|_| call(&client))).await {
        let message =
            "cannot sign in with a client secret: AADSTS7000215: Invalid secret. Trace ID: 1";
        assert_eq!(outcome.unwrap_err().to_string(), message);
    }
    assert_eq!((stage.entra.seen().len(), stage.arm.seen().len()), (1, 0));
}

#[tokio::test]
async fn a_secret_goes_to_no_untrusted_authority() {
    let stage = Stage::willing().await;
    let error = call(&stage.client(&[SECRET, ("SSL_CERT_FILE", "")]))
        .await
        .unwrap_err();
    assert!(error.hint().unwrap().contains("SSL_CERT_FILE"), "{error:?}");
    assert_eq!(stage.entra.calls(), "");
}

#[tokio::test]
async fn a_token_service_that_redirects_gets_no_secret_sent_on() {
    let other = Server::script(vec![token("theirs", 3600)]).await;
    let moved = || vec![raw(307, "").header("location", &other.url)];
    let stage = Stage::new(moved(), vec![ok(json!({}))]).await;
    let github = Server::script(moved()).await;
    for client in [stage.client(&[SECRET]), github_client(&stage, &github, "")] {
        let error = call(&client).await.unwrap_err();
        assert!(matches!(error, Error::SignIn { .. }), "{error}");
    }
    assert_eq!((stage.entra.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn a_ready_token_is_used_as_it_is() {
    let stage = Stage::willing().await;
    call(&stage.client(&[SECRET, ("AZSYNC_ACCESS_TOKEN", "opaque\n")]))
        .await
        .unwrap();
    assert_eq!(
        (stage.tokens_at_arm(), stage.entra.calls()),
        (vec!["opaque".into()], String::new())
    );
    let error = call(&stage.client(&[("AZSYNC_ACCESS_TOKEN", "Bearer opaque")]))
        .await
        .unwrap_err();
    assert!(
        error.hint().unwrap().contains("without `Bearer`"),
        "{error:?}"
    );
}

#[tokio::test]
async fn a_certificate_signs_an_assertion_that_its_public_key_verifies() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::default()
        .self_signed(&key)
        .unwrap();
    let pem = file(
        &format!(
            "Bag Attributes\n{}{}",
            certificate.pem(),
            key.serialize_pem()
        )
        .replace('\n', "\r\n"),
    );
    let stage = Stage::willing().await;
    call(&stage.client(&[(
        "AZURE_CLIENT_CERTIFICATE_PATH",
        pem.path().to_str().unwrap(),
    )]))
    .await
    .unwrap();

    let mut validation = Validation::new(Algorithm::PS256);
    validation.set_audience(&[format!("{}/tenant/oauth2/v2.0/token", stage.entra.url)]);
    let public = DecodingKey::from_rsa_pem(key.public_key_pem().as_bytes()).unwrap();
    let assertion = jsonwebtoken::decode::<Value>(
        &stage.sent_to_entra("client_assertion")[0],
        &public,
        &validation,
    )
    .unwrap();
    assert_eq!(
        assertion.header.x5t_s256,
        Some(URL_SAFE_NO_PAD.encode(Sha256::digest(certificate.der())))
    );
    assert_eq!(
        [&assertion.claims["iss"], &assertion.claims["sub"]],
        ["app"; 2]
    );

    let keyless = file(&certificate.pem());
    let client = stage.client(&[(
        "AZURE_CLIENT_CERTIFICATE_PATH",
        keyless.path().to_str().unwrap(),
    )]);
    assert!(
        call(&client)
            .await
            .unwrap_err()
            .to_string()
            .ends_with("it holds no unencrypted private key")
    );
}

#[tokio::test]
async fn workload_identity_reads_its_file_for_each_sign_in() {
    let stage = Stage::new(vec![token("one", 0)], vec![ok(json!({}))]).await;
    let projected = file("first\n");
    let client = stage.client(&[(
        "AZURE_FEDERATED_TOKEN_FILE",
        projected.path().to_str().unwrap(),
    )]);
    call(&client).await.unwrap();
    std::fs::write(&projected, "second").unwrap();
    call(&client).await.unwrap();
    assert_eq!(stage.sent_to_entra("client_assertion"), ["first", "second"]);
}

fn github_client(stage: &Stage, github: &Server, cloud: &str) -> Client {
    stage.client(&[
        (
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            &format!("{}/oidc?api-version=2.0", github.url),
        ),
        ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner"),
        ("ARM_ENVIRONMENT", cloud),
    ])
}

#[tokio::test]
async fn a_refused_token_is_replaced_through_a_new_oidc_token() {
    let github = Server::script(vec![
        raw(503, ""),
        ok(json!({ "value": "jwt1" })),
        ok(json!({ "value": "jwt2" })),
    ])
    .await;
    let arm = vec![refusal(401, "ExpiredAuthenticationToken"), ok(json!({}))];
    let stage = Stage::new(vec![token("one", 3600), token("two", 3600)], arm).await;
    call(&github_client(&stage, &github, "")).await.unwrap();

    assert_eq!(github.seen()[0].headers["authorization"], "Bearer runner");
    assert_eq!(stage.sent_to_entra("client_assertion"), ["jwt1", "jwt2"]);
    assert_eq!(stage.tokens_at_arm(), ["one", "two"]);
    assert_eq!(
        *stage.announced.lock().unwrap(),
        ["jwt1", "one", "jwt2", "two"]
    );
}

#[tokio::test]
async fn each_cloud_asks_for_its_own_audience_and_scope() {
    let cases = [
        ("AzureCloud", "AzureADTokenExchange", "management.azure.com"),
        (
            "AzureUSGovernment",
            "AzureADTokenExchangeUSGov",
            "management.core.usgovcloudapi.net",
        ),
        (
            "AzureChinaCloud",
            "AzureADTokenExchangeChina",
            "management.chinacloudapi.cn",
        ),
    ];
    for (cloud, audience, resource) in cases {
        let (github, stage) = (
            Server::script(vec![ok(json!({ "value": "jwt" }))]).await,
            Stage::willing().await,
        );
        call(&github_client(&stage, &github, cloud)).await.unwrap();
        assert_eq!(
            github.seen()[0].target,
            format!("/oidc?api-version=2.0&audience=api%3A%2F%2F{audience}")
        );
        assert_eq!(
            stage.sent_to_entra("scope"),
            [format!("https://{resource}/.default")]
        );
    }
}

#[tokio::test]
async fn a_refused_oidc_token_is_described_by_its_subject() {
    let claims =
        json!({ "iss": "https://ci.test", "sub": "repo:o/r:pull_request", "aud": "api://x" });
    let jwt = format!(
        "head.{}.signature",
        URL_SAFE_NO_PAD.encode(claims.to_string())
    );
    let github = Server::script(vec![ok(json!({ "value": jwt }))]).await;
    let stage = Stage::new(
        vec![entra_refusal("AADSTS700213: No match.")],
        vec![ok(json!({}))],
    )
    .await;
    let error = call(&github_client(&stage, &github, "")).await.unwrap_err();
    let hint = "the application needs a federated credential with issuer `https://ci.test`, subject \
                `repo:o/r:pull_request` and audience `api://x`";
    assert_eq!(error.hint(), Some(hint));
}

#[tokio::test]
async fn azure_pipelines_trades_its_job_token_for_an_assertion() {
    let (pipelines, stage) = (
        Server::script(vec![ok(json!({ "oidcToken": "jwt" }))]).await,
        Stage::willing().await,
    );
    let client = stage.client(&[
        ("SYSTEM_OIDCREQUESTURI", &format!("{}/oidc", pipelines.url)),
        ("SYSTEM_ACCESSTOKEN", "job"),
        ("AZURE_SERVICE_CONNECTION_ID", "connection"),
    ]);
    call(&client).await.unwrap();
    let request = &pipelines.seen()[0];
    assert_eq!(
        [&request.method, &request.target],
        [
            "POST",
            "/oidc?api-version=7.1&serviceConnectionId=connection"
        ]
    );
    assert_eq!(
        [
            &request.headers["authorization"],
            &request.headers["x-tfs-fedauthredirect"]
        ],
        ["Bearer job", "Suppress"]
    );
    assert_eq!(stage.sent_to_entra("client_assertion"), ["jwt"]);
}
