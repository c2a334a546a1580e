//! Sending one request: the token, pacing, retries and the log line.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::Method;
use reqwest::header::{ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use url::Url;

use super::config::Timing;
use super::pace::{Cost, Pacer};
use super::reply::{CORRELATION_ID, Reply};
use super::sign_in::{Token, Tokens};
use super::{Config, Error, Route, http};

/// The connection to one ARM endpoint. A [`Request`] can only be made here, for that endpoint.
pub struct Transport {
    endpoint: Url,
    http: reqwest::Client,
    tokens: Tokens,
    sent: AtomicU64,
    has_answered: AtomicBool,
    pub pacer: Pacer,
    pub timing: Timing,
}

/// A request, ready to be sent any number of times. It has no `Debug`: its URL may be signed.
pub struct Request {
    method: Method,
    url: Url,
    /// What the log shows in place of the URL.
    label: String,
    body: Option<String>,
    pub cost: Cost,
    pub correlation_id: Option<String>,
    /// A success without a JSON object has been cut short.
    pub needs_body: bool,
}

impl Request {
    pub fn with_body(self, body: &Value) -> Self {
        Self {
            body: Some(body.to_string()),
            ..self
        }
    }

    pub fn expecting_body(self) -> Self {
        Self {
            needs_body: true,
            ..self
        }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn is_post(&self) -> bool {
        self.method == Method::POST
    }
}

/// How one try ended.
pub enum Attempt {
    Done(Reply),
    /// Another try would end the same way.
    Refused(Error),
    /// Another try may do better.
    Setback(Setback),
}

/// A failure that may pass.
pub struct Setback {
    error: Error,
    kind: SetbackKind,
    retry_after: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SetbackKind {
    /// The request may or may not have taken effect.
    Lost,
    Throttled,
    TokenRefused,
    /// No connection, but the endpoint has answered before.
    Disconnected,
    /// No connection ever: more likely a wrong address or proxy than a passing fault.
    Unreachable,
}

impl Setback {
    pub fn may_have_taken_effect(&self) -> bool {
        self.kind == SetbackKind::Lost
    }
}

impl Transport {
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self {
            endpoint: config.endpoint.clone(),
            http: http::client_for(&config.endpoint, config.authorities.as_deref())?,
            sent: AtomicU64::new(0),
            has_answered: AtomicBool::new(false),
            pacer: Pacer::new(config.concurrency),
            timing: config.timing,
            tokens: Tokens::new(config),
        })
    }

    pub fn request(&self, method: Method, route: &Route) -> Result<Request, Error> {
        Ok(Request {
            cost: Cost::of(&method),
            method,
            url: route.url(&self.endpoint)?,
            label: route.to_string(),
            body: None,
            correlation_id: None,
            needs_body: false,
        })
    }

    /// A GET of a link from a reply to `origin`. `purpose` names it in the log.
    pub fn follow(&self, link: &str, origin: &Request, purpose: &str) -> Result<Request, Error> {
        let url = self
            .endpoint
            .join(link)
            .map_err(|_| Error::malformed("a link is not a URL"))?;
        let has_user = !url.username().is_empty() || url.password().is_some();
        if url.origin() != self.endpoint.origin() || has_user {
            return Err(Error::ForeignLink {
                origin: url.origin().ascii_serialization(),
            });
        }
        Ok(Request {
            method: Method::GET,
            url,
            label: format!("{} ({purpose})", origin.label),
            body: None,
            cost: Cost::Read,
            correlation_id: origin.correlation_id.clone(),
            needs_body: false,
        })
    }

    /// Sends a request that is safe to repeat, until it succeeds or fails for good.
    pub async fn send(&self, request: &Request) -> Result<Reply, Error> {
        let mut retries = self.retries();
        let mut was_lost = false;
        loop {
            let setback = match self.attempt(request).await {
                Attempt::Done(reply) => return Ok(reply),
                // What is in the way may be this very request's first try.
                Attempt::Refused(error) if was_lost && error.has_any_code(BUSY) => Setback {
                    error,
                    kind: SetbackKind::Throttled,
                    retry_after: None,
                },
                Attempt::Refused(error) => return Err(error),
                Attempt::Setback(setback) => setback,
            };
            was_lost |= setback.may_have_taken_effect();
            retries.pause(setback).await?;
        }
    }

    /// Tries a request once.
    pub async fn attempt(&self, request: &Request) -> Attempt {
        let slot = self.pacer.admit(&request.url, request.cost).await;
        let token = match self.tokens.current().await {
            Ok(token) => token,
            Err(error) => return Attempt::Refused(error),
        };
        self.sent.fetch_add(1, Ordering::Relaxed);
        let started = Instant::now();
        let outcome = self.exchange(request, &token).await;
        let status = outcome
            .as_ref()
            .map_or("no reply".to_owned(), |reply| reply.status.to_string());
        let (label, took) = (request.label.escape_debug(), started.elapsed().as_millis());
        tracing::info!("{} {label} -> {status} in {took} ms", request.method);

        let reply = match outcome {
            Ok(reply) => reply,
            Err(error) => return Attempt::Setback(self.no_reply(error)),
        };
        self.has_answered.store(true, Ordering::Relaxed);
        slot.finish(&reply);
        let attempt = judge(request, reply);
        if matches!(&attempt, Attempt::Setback(setback) if setback.kind == SetbackKind::TokenRefused)
        {
            self.tokens.discard(&token).await;
        }
        attempt
    }

    pub fn retries(&self) -> Retries {
        let delays = ExponentialBuilder::new()
            .with_min_delay(self.timing.first_retry)
            .with_max_delay(self.timing.first_retry * 128)
            .without_max_times()
            .with_jitter();
        Retries {
            delays: delays.build(),
            kinds: Vec::new(),
            waited: Duration::ZERO,
        }
    }

    pub fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    async fn exchange(&self, request: &Request, token: &Token) -> reqwest::Result<Reply> {
        let mut builder = self
            .http
            .request(request.method.clone(), request.url.clone())
            .timeout(self.timing.request)
            .bearer_auth(token.expose_secret())
            .header(ACCEPT, "application/json")
            // ARM otherwise serves the management group hierarchy from a 30-minute cache.
            .header(CACHE_CONTROL, "no-cache");
        if let Some(id) = &request.correlation_id {
            builder = builder.header(CORRELATION_ID, id);
        }
        builder = match &request.body {
            Some(body) => builder
                .header(CONTENT_TYPE, "application/json")
                .body(body.clone()),
            None if request.is_post() => builder.header(CONTENT_LENGTH, 0),
            None => builder,
        };
        let mut response = builder.send().await?;
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        let bytes = response.bytes().await?;
        let body = if status.is_success() {
            parse(&String::from_utf8_lossy(&bytes))
        } else {
            parse(&redact(&String::from_utf8_lossy(&bytes), token))
        };
        Ok(Reply {
            status: status.as_u16(),
            headers,
            body,
        })
    }

    fn no_reply(&self, error: reqwest::Error) -> Setback {
        let kind = match (
            error.is_connect(),
            self.has_answered.load(Ordering::Relaxed),
        ) {
            (false, _) => SetbackKind::Lost,
            (true, true) => SetbackKind::Disconnected,
            (true, false) => SetbackKind::Unreachable,
        };
        let host = self.endpoint.authority().to_owned();
        let cause = http::root_cause(&error.without_url());
        Setback {
            error: Error::Network { host, cause },
            kind,
            retry_after: None,
        }
    }
}

/// Conflicts that end when another operation on the resource does.
const BUSY: &[&str] = &[
    "AnotherOperationInProgress",
    "Conflict",
    "DeploymentStackInNonTerminalState",
    "ResourceGroupBeingDeleted",
];

fn parse(body: &str) -> Value {
    let body = body.trim_start_matches('\u{feff}').trim();
    if body.is_empty() {
        return Value::Null;
    }
    serde_json::from_str(body).unwrap_or_else(|_| body.chars().take(200).collect::<String>().into())
}

/// An error may quote the request that caused it, with its token or a polling URL's signature.
fn redact(body: &str, token: &Token) -> String {
    static SIGNATURE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"((?:&|\?|\\u0026|&amp;)(?:[tcsh]|sig)=)[\w%.~+/=-]+")
            .expect("the pattern is valid")
    });
    let body = SIGNATURE.replace_all(body, "${1}***");
    match token.expose_secret() {
        // A stand-in such as `x` is no secret, and replacing it would garble the message.
        token if token.len() < 12 => body.into_owned(),
        token => body.replace(token, "***"),
    }
}

fn judge(request: &Request, reply: Reply) -> Attempt {
    let retry_after = reply.retry_after();
    let setback = |kind, error| {
        Attempt::Setback(Setback {
            error,
            kind,
            retry_after,
        })
    };
    let is_cut_short = reply
        .body
        .as_str()
        .is_some_and(|text| text.starts_with(['{', '[']));
    let lacks_body = reply.is_success() && request.needs_body && !reply.body.is_object();
    match reply.status {
        // A new token would be for the same tenant.
        401 if reply.has_any_code(&["InvalidAuthenticationTokenTenant"]) => {
            Attempt::Refused(reply.rejection())
        }
        401 => setback(SetbackKind::TokenRefused, reply.rejection()),
        429 => setback(SetbackKind::Throttled, reply.rejection()),
        408 | 500 | 502 | 503 | 504 => setback(SetbackKind::Lost, reply.rejection()),
        _ if is_cut_short || lacks_body => setback(
            SetbackKind::Lost,
            Error::malformed("its body is not complete JSON"),
        ),
        200..300 => Attempt::Done(reply),
        409 if retry_after.is_some() => setback(SetbackKind::Throttled, reply.rejection()),
        _ => Attempt::Refused(reply.rejection()),
    }
}

/// The patience left for one request.
pub struct Retries {
    delays: ExponentialBackoff,
    kinds: Vec<SetbackKind>,
    waited: Duration,
}

impl Retries {
    /// Waits before the next try, or gives the setback's error if there is to be none.
    pub async fn pause(&mut self, setback: Setback) -> Result<(), Error> {
        let most = match setback.kind {
            SetbackKind::Lost | SetbackKind::Disconnected => 8,
            SetbackKind::Throttled => 12,
            SetbackKind::TokenRefused | SetbackKind::Unreachable => 3,
        };
        self.kinds.push(setback.kind);
        let delay = self
            .delays
            .next()
            .max(setback.retry_after)
            .unwrap_or_default();
        self.waited += delay;
        if self
            .kinds
            .iter()
            .filter(|kind| **kind == setback.kind)
            .count()
            > most
            || self.waited > LONGEST_WAIT
        {
            return Err(setback.error);
        }
        sleep(delay).await;
        Ok(())
    }
}

const LONGEST_WAIT: Duration = Duration::from_secs(20 * 60);
