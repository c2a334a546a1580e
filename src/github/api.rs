//! The little of GitHub's API that the Action uses: one comment, and one pull request.
//!
//! The token goes only to the API's own address: no redirect or link in a reply is followed.

use std::path::Path;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use crate::arm;

const PAGE: usize = 100;

/// A client for one repository.
pub struct Client {
    http: reqwest::Client,
    api: Url,
    /// `OWNER/NAME`.
    repository: String,
    token: SecretString,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Setup(#[from] arm::Error),
    #[error("GitHub gave no usable answer: {0}")]
    Transport(String),
    #[error("GitHub answered {status}: {message}")]
    Refused { status: StatusCode, message: String },
}

#[derive(Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub html_url: String,
}

/// What a pull request should say.
pub struct Proposal<'a> {
    pub branch: &'a str,
    pub target: &'a str,
    pub title: &'a str,
    pub description: &'a str,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    /// None once the account is deleted.
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: String,
}

impl Client {
    pub fn new(
        api: &str,
        repository: &str,
        token: SecretString,
        authorities: Option<&Path>,
    ) -> Result<Self, Error> {
        let api = arm::secure_url("GITHUB_API_URL", api)?;
        Ok(Self {
            http: arm::client_for(&api, authorities)?,
            api,
            repository: repository.to_owned(),
            token,
        })
    }

    /// Edits our comment that starts with `marker`, or else adds one.
    pub async fn comment(&self, pull_request: u64, marker: &str, text: &str) -> Result<(), Error> {
        let body = json!({ "body": format!("{marker}\n{text}") });
        let comments = format!("issues/{pull_request}/comments");
        // A retry looks again first, as a reply may have been lost after the comment was added.
        retried(async || {
            let (method, path) = match self.own_comment(&comments, marker).await? {
                Some(id) => (Method::PATCH, format!("issues/comments/{id}")),
                None => (Method::POST, comments.clone()),
            };
            self.send::<IgnoredAny>(method, self.url(&path), Some(&body))
                .await
                .map(drop)
        })
        .await
    }

    /// Rewrites the open pull request of the branch, or else opens one.
    pub async fn propose(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Error> {
        let Proposal {
            branch,
            target,
            title,
            description,
        } = *proposal;
        retried(async || match self.open_pull_request(branch, target).await? {
            Some(open) => {
                let body = json!({ "title": title, "body": description });
                self.send(Method::PATCH, self.url(&format!("pulls/{}", open.number)), Some(&body)).await
            }
            None => {
                let body = json!({ "title": title, "body": description, "head": branch, "base": target });
                self.send(Method::POST, self.url("pulls"), Some(&body)).await
            }
        })
        .await
    }

    /// Closes the open pull request of the branch, if it has one.
    pub async fn withdraw(&self, branch: &str, target: &str) -> Result<Option<PullRequest>, Error> {
        retried(
            async || match self.open_pull_request(branch, target).await? {
                Some(open) => {
                    let url = self.url(&format!("pulls/{}", open.number));
                    self.send(Method::PATCH, url, Some(&json!({ "state": "closed" })))
                        .await
                }
                None => Ok(None),
            },
        )
        .await
    }

    async fn open_pull_request(
        &self,
        branch: &str,
        target: &str,
    ) -> Result<Option<PullRequest>, Error> {
        // With the owner, a fork's branch of the same name does not match.
        let owner = self.repository.split('/').next().unwrap_or_default();
        let mut url = self.url("pulls");
        url.query_pairs_mut().extend_pairs([
            ("state", "open"),
            ("head", &format!("{owner}:{branch}")),
            ("base", target),
        ]);
        let open: Vec<PullRequest> = self.send(Method::GET, url, None).await?;
        Ok(open.into_iter().next())
    }

    /// Anyone can start a comment with the marker, so its author must be us as well.
    async fn own_comment(&self, comments: &str, marker: &str) -> Result<Option<u64>, Error> {
        let mut marked = Vec::new();
        for page in 1.. {
            let mut url = self.url(comments);
            url.set_query(Some(&format!("per_page={PAGE}&page={page}")));
            let listed: Vec<Comment> = self.send(Method::GET, url, None).await?;
            let last = listed.len() < PAGE;
            marked.extend(listed.into_iter().filter(|comment| {
                comment
                    .body
                    .as_ref()
                    .is_some_and(|body| body.starts_with(marker))
            }));
            if last {
                break;
            }
        }
        if marked.is_empty() {
            return Ok(None);
        }
        let login = self.login().await?;
        let ours = |user: &User| {
            login
                .as_ref()
                .map_or(user.kind == "Bot", |login| *login == user.login)
        };
        Ok(marked
            .iter()
            .find(|comment| comment.user.as_ref().is_some_and(ours))
            .map(|comment| comment.id))
    }

    /// None for the token of a workflow or an app, which may not ask and writes as a bot.
    async fn login(&self) -> Result<Option<String>, Error> {
        match self
            .send::<User>(Method::GET, self.below_api("user"), None)
            .await
        {
            Ok(user) => Ok(Some(user.login)),
            Err(Error::Refused {
                status: StatusCode::FORBIDDEN,
                ..
            }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn url(&self, path: &str) -> Url {
        self.below_api(&format!("repos/{}/{path}", self.repository))
    }

    fn below_api(&self, path: &str) -> Url {
        let mut url = self.api.clone();
        url.set_path(&format!("{}/{path}", self.api.path().trim_end_matches('/')));
        url
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        let transport = |error: reqwest::Error| Error::Transport(arm::root_cause(&error));
        let mut request = self
            .http
            .request(method, url)
            .bearer_auth(self.token.expose_secret());
        request = request
            .header("accept", "application/vnd.github+json")
            .timeout(Duration::from_secs(60));
        if let Some(body) = body {
            request = request.json(body);
        }
        let reply = request.send().await.map_err(transport)?;
        let status = reply.status();
        if status.is_success() {
            return reply.json().await.map_err(transport);
        }
        let reason: Value = reply.json().await.unwrap_or_default();
        let messages = [&reason["message"], &reason["errors"][0]["message"]]
            .into_iter()
            .filter_map(Value::as_str);
        Err(Error::Refused {
            status,
            message: messages.collect::<Vec<_>>().join(": "),
        })
    }
}

async fn retried<T>(attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    let passing = |error: &Error| match error {
        Error::Setup(_) => false,
        Error::Transport(_) => true,
        Error::Refused { status, .. } => {
            status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS
        }
    };
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(500))
        .with_max_times(4);
    (|| attempt()).retry(pauses).when(passing).await
}
