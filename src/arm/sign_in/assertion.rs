//! The signed statements that an application trades for a token. Each sign-in gets a new one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::credential::Application;
use super::exchange::Failure;
use crate::arm::{Config, http};

/// Where an assertion comes from.
#[derive(Clone, Debug)]
pub enum Assertion {
    /// Signed here, with a PEM file of a certificate and its RSA key.
    Certificate(PathBuf),
    /// Read from a file that the platform keeps fresh.
    File(PathBuf),
    GitHub {
        url: Url,
        bearer: SecretString,
    },
    Pipelines {
        url: Url,
        bearer: SecretString,
    },
}

impl Assertion {
    pub(super) async fn obtain(
        &self,
        application: &Application,
        config: &Config,
    ) -> Result<SecretString, Failure> {
        let client = |url| http::client_for(url, config.authorities.as_deref());
        match self {
            Self::Certificate(path) => sign(path, application).map_err(|cause| {
                Failure::new(
                    format!("cannot use {}: {cause}", path.display()),
                    "give a PEM file with the certificate and its unencrypted RSA key; \
                     `openssl pkcs12 -in FILE.pfx -out FILE.pem -nodes` makes one",
                )
            }),
            Self::File(path) => match std::fs::read_to_string(path) {
                Ok(text) => Ok(text.trim().into()),
                Err(error) => Err(Failure::new(
                    format!("cannot read {}: {error}", path.display()),
                    "check `AZURE_FEDERATED_TOKEN_FILE`",
                )),
            },
            Self::GitHub { url, bearer } => {
                let client = client(url)?;
                let request = || client.get(url.clone()).bearer_auth(bearer.expose_secret());
                fetch(request, "value", config).await.map_err(|cause| {
                    Failure::new(cause, "give the job `permissions: id-token: write`")
                })
            }
            Self::Pipelines { url, bearer } => {
                let client = client(url)?;
                let request = || {
                    client
                        .post(url.clone())
                        .bearer_auth(bearer.expose_secret())
                        .header(CONTENT_TYPE, "application/json")
                        .header(CONTENT_LENGTH, 0)
                        // Otherwise a bad token is answered with a redirect to a sign-in page.
                        .header("X-TFS-FedAuthRedirect", "Suppress")
                };
                fetch(request, "oidcToken", config).await.map_err(|cause| {
                    Failure::new(
                        cause,
                        "check the service connection's id, and that the pipeline may use it",
                    )
                })
            }
        }
    }

    /// What to check when Entra ID refuses `token`, which came from this source.
    pub(super) fn remedy(&self, token: &SecretString) -> String {
        match self {
            Self::Certificate(_) => {
                "check that the certificate is uploaded to the application and has not expired"
                    .into()
            }
            Self::File(_) | Self::GitHub { .. } | Self::Pipelines { .. } => {
                let claims = claims(token.expose_secret()).unwrap_or_default();
                let claim = |name: &str| {
                    let value = &claims[name];
                    value.as_str().or(value[0].as_str()).unwrap_or("unknown")
                };
                format!(
                    "the application needs a federated credential with issuer `{}`, subject `{}` \
                     and audience `{}`",
                    claim("iss"),
                    claim("sub"),
                    claim("aud"),
                )
            }
        }
    }
}

fn claims(token: &str) -> Option<Value> {
    let payload = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    serde_json::from_slice(&payload).ok()
}

/// Asks a CI system for its OIDC token, which is the reply's `field`.
async fn fetch(
    request: impl Fn() -> reqwest::RequestBuilder,
    field: &str,
    config: &Config,
) -> Result<SecretString, String> {
    let attempt = || async {
        let reply = request().timeout(Duration::from_secs(30)).send().await?;
        reply.error_for_status()?.json::<Value>().await
    };
    let body = attempt
        .retry(
            ExponentialBuilder::new()
                .with_min_delay(config.timing.first_retry)
                .with_max_times(5),
        )
        .when(|error| {
            error
                .status()
                .is_none_or(|status| status.is_server_error() || status == 429)
        })
        .await
        .map_err(|error| {
            format!(
                "the request for an OIDC token failed: {}",
                http::root_cause(&error.without_url())
            )
        })?;
    let token = body[field]
        .as_str()
        .ok_or("the reply holds no OIDC token")?;
    Ok(token.into())
}

fn sign(
    path: &Path,
    application: &Application,
) -> Result<SecretString, Box<dyn std::error::Error>> {
    let blocks = pem::parse_many(std::fs::read(path)?)?;
    let find = |tags: &[&str]| blocks.iter().find(|block| tags.contains(&block.tag()));
    let certificate = find(&["CERTIFICATE"]).ok_or("it holds no PEM certificate")?;
    let key =
        find(&["PRIVATE KEY", "RSA PRIVATE KEY"]).ok_or("it holds no unencrypted private key")?;

    let mut header = Header::new(Algorithm::PS256);
    header.x5t_s256 = Some(URL_SAFE_NO_PAD.encode(Sha256::digest(certificate.contents())));
    header.x5c = Some(vec![STANDARD.encode(certificate.contents())]);
    let now = chrono::Utc::now().timestamp();
    let claims = json!({
        "aud": application.authority.join(&format!("/{}/oauth2/v2.0/token", application.tenant))?.as_str(),
        "iss": application.client,
        "sub": application.client,
        "jti": uuid::Uuid::new_v4().to_string(),
        "iat": now,
        "nbf": now,
        "exp": now + 600,
    });
    let key = EncodingKey::from_rsa_pem(pem::encode(key).as_bytes())?;
    Ok(jsonwebtoken::encode(&header, &claims, &key)?.into())
}
