//! Signing in, and keeping the token fresh for the length of a run.

mod assertion;
mod credential;
mod exchange;

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::{Config, Error};
use crate::id::Name;
pub use credential::Credential;
use exchange::Grant;

/// An access token. It need not be a JWT, and nothing is allowed because of its claims.
pub type Token = Arc<SecretString>;

/// The one token that all requests share.
pub struct Tokens {
    config: Config,
    /// Locked during a sign-in, so that concurrent callers wait for its outcome.
    latest: Mutex<Option<Outcome>>,
}

struct Outcome {
    token: Result<Token, Error>,
    renew_at: Instant,
    expires_at: Instant,
}

impl Tokens {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            latest: Mutex::new(None),
        }
    }

    /// The token to use now, after signing in if there is none or it is about to expire.
    pub async fn current(&self) -> Result<Token, Error> {
        let mut latest = self.latest.lock().await;
        if let Some(outcome) = latest
            .as_ref()
            .filter(|outcome| Instant::now() < outcome.renew_at)
        {
            return outcome.token.clone();
        }
        let grant = exchange::sign_in(&self.config).await;
        let now = Instant::now();
        let outcome = match (grant, latest.take()) {
            (Ok(Grant { token, lifetime }), _) => Outcome {
                token: Ok(Arc::new(token)),
                renew_at: now + useful_life(lifetime),
                expires_at: now + lifetime,
            },
            // Renewal starts early, so the old token can outlast a passing failure.
            (Err(_), Some(old)) if now < old.expires_at => Outcome {
                renew_at: now + FAILURE_MEMORY,
                ..old
            },
            (Err(error), _) => Outcome {
                token: Err(error),
                renew_at: now + FAILURE_MEMORY,
                expires_at: now,
            },
        };
        latest.insert(outcome).token.clone()
    }

    /// Forgets a token that Azure refused, unless it has been replaced already.
    pub async fn discard(&self, refused: &Token) {
        let is_refused = |token: &Token| Arc::ptr_eq(token, refused);
        self.latest
            .lock()
            .await
            .take_if(|outcome| outcome.token.as_ref().is_ok_and(is_refused));
    }
}

/// The `oid` claim of a token that is a JWT. It is not validated, so it may only make azsync more careful.
pub fn object_id(token: &Token) -> Option<Name> {
    let payload = token.expose_secret().split('.').nth(1)?;
    let payload = BASE64_URL_SAFE_NO_PAD
        .decode(payload.trim_end_matches('='))
        .ok()?;
    let claims: serde_json::Value = serde_json::from_slice(&payload).ok()?;
    claims.get("oid")?.as_str().map(Name::new)
}

/// How long a failed sign-in answers for all callers, so that a wrong secret is tried once.
const FAILURE_MEMORY: Duration = Duration::from_secs(10);

/// Renews five minutes early, but not on every request when a token is issued nearly spent.
fn useful_life(lifetime: Duration) -> Duration {
    lifetime
        .saturating_sub(Duration::from_secs(300))
        .max(lifetime / 2)
}

fn announce(config: &Config, token: &SecretString) {
    if let Some(hook) = &config.on_token {
        hook(token.expose_secret());
    }
}
