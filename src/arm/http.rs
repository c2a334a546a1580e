//! Building HTTP clients that follow no redirect, and describing their failures without URLs.

use std::path::Path;
use std::time::Duration;

use reqwest::{Certificate, ClientBuilder, redirect};
use url::Url;

use super::Error;
use super::config::is_loopback;

/// A client for requests to the origin of `url`.
pub fn client_for(url: &Url, authorities: Option<&Path>) -> Result<reqwest::Client, Error> {
    if url.scheme() == "http" {
        return plain_client();
    }
    let mut builder = builder();
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if let Some(path) = authorities {
        builder = builder.tls_certs_merge(read_authorities(path)?);
    }
    build(builder)
}

/// A client for plain http on this machine: no proxy, and no time spent loading a CA store.
pub fn plain_client() -> Result<reqwest::Client, Error> {
    build(builder().no_proxy().tls_certs_only([]))
}

/// The innermost cause of an error. The outer layers add nothing but the URL, which may be signed.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut cause = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string().trim().to_owned()
}

fn builder() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("azsync/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
}

fn build(builder: ClientBuilder) -> Result<reqwest::Client, Error> {
    builder.build().map_err(|error| {
        Error::config(
            format!("cannot set up https: {}", root_cause(&error)),
            "install the system's CA certificates, or set `SSL_CERT_FILE` to a PEM file of them",
        )
    })
}

fn read_authorities(path: &Path) -> Result<Vec<Certificate>, Error> {
    let refuse = |cause: String| {
        Error::config(
            format!("cannot read `SSL_CERT_FILE` ({}): {cause}", path.display()),
            "set it to a PEM file of CA certificates, or unset it",
        )
    };
    let bytes = std::fs::read(path).map_err(|error| refuse(error.to_string()))?;
    Certificate::from_pem_bundle(&bytes).map_err(|error| refuse(root_cause(&error)))
}
