//! What can go wrong in a call to Azure, and what to tell the user about it.

use std::fmt::{self, Display};
use std::time::Duration;

use super::fault::{Cause, Fault};
use super::submit::NAME_IN_USE;
use crate::diagnostic::{Code, Diagnostic};

/// A failed call. It holds no token, signed URL or request body.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Config { message: String, hint: String },
    #[error("cannot sign in with {method}: {cause}")]
    SignIn {
        method: &'static str,
        cause: String,
        hint: String,
    },
    #[error("no complete reply from {host}: {cause}")]
    Network { host: String, cause: String },
    /// Azure refused a request, or carried it out and reported failure.
    #[error("{0}")]
    Rejected(Box<Rejection>),
    #[error("Azure's reply is unusable: {0}")]
    Malformed(String),
    #[error("Azure's reply links to {origin}, which is not the ARM endpoint, and was not followed")]
    ForeignLink { origin: String },
    #[error("`{path}` is not an address in Azure")]
    Unaddressable { path: String },
    #[error("Azure has not finished after {} s", waited.as_secs())]
    TimedOut {
        waited: Duration,
        correlation_id: Option<String>,
    },
    /// The operation may have begun, and may yet succeed.
    #[error("the request was sent, but its outcome is unknown: {cause}")]
    Unconfirmed {
        cause: String,
        correlation_id: Option<String>,
    },
}

/// An error that Azure reported.
#[derive(Clone, Debug)]
pub struct Rejection {
    /// `None` for an operation that was accepted and then failed.
    pub status: Option<u16>,
    pub fault: Fault,
    pub correlation_id: Option<String>,
}

impl Error {
    /// The HTTP status of a refused request.
    pub fn status(&self) -> Option<u16> {
        self.rejection()?.status
    }

    /// Whether Azure reported `code`, at any depth.
    pub fn has_code(&self, code: &str) -> bool {
        self.rejection()
            .is_some_and(|rejection| rejection.fault.has_code(code))
    }

    /// The innermost errors that Azure reported.
    pub fn causes(&self) -> Vec<Cause> {
        self.rejection()
            .map(|rejection| rejection.fault.causes())
            .unwrap_or_default()
    }

    /// Whether the caller lacks access. Azure says the same of a management group or subscription
    /// that does not exist.
    /// See <https://github.com/hashicorp/terraform-provider-azurerm/issues/6091>
    pub fn is_denied(&self) -> bool {
        self.status() == Some(403) || self.has_any_code(DENIED)
    }

    /// Whether the thing asked for does not exist, as opposed to a 404 for a bad type, a bad API
    /// version, a hidden subscription, or from something that is not ARM.
    pub fn is_absent(&self) -> bool {
        let is_from_arm = |rejection: &Rejection| {
            let Cause { code, message, .. } = &rejection.fault.cause;
            !code.is_empty() || (message.is_empty() && rejection.correlation_id.is_some())
        };
        self.status() == Some(404)
            && self.rejection().is_some_and(is_from_arm)
            && !self.is_denied()
            && !self.has_any_code(BAD_ADDRESS)
    }

    /// Whether Azure broke down or gave no answer in time, which says nothing about the request.
    pub fn is_breakdown(&self) -> bool {
        let is_breakdown = |cause: &Cause| {
            let code = cause.code.to_lowercase();
            code == "internalservererror" || code.ends_with("timeout")
        };
        let causes = self.causes();
        matches!(self, Self::TimedOut { .. } | Self::Unconfirmed { .. })
            || self.status().is_some_and(|status| status >= 500)
            || (!causes.is_empty() && causes.iter().all(is_breakdown))
    }

    /// The id under which Azure logged the request.
    pub fn correlation_id(&self) -> Option<&str> {
        match self {
            Self::Rejected(rejection) => rejection.correlation_id.as_deref(),
            Self::TimedOut { correlation_id, .. } | Self::Unconfirmed { correlation_id, .. } => {
                correlation_id.as_deref()
            }
            Self::Config { .. }
            | Self::SignIn { .. }
            | Self::Network { .. }
            | Self::Malformed(_)
            | Self::ForeignLink { .. }
            | Self::Unaddressable { .. } => None,
        }
    }

    /// This error as the reason why `what` happened, such as "cannot read subscription x".
    pub fn diagnostic(&self, code: Code, what: impl Display) -> Diagnostic {
        let causes = self.causes();
        let message = if causes.is_empty() {
            format!("{what}: {self}")
        } else {
            what.to_string()
        };
        self.annotate(Diagnostic::error(code, message), &causes)
    }

    fn annotate(&self, mut diagnostic: Diagnostic, causes: &[Cause]) -> Diagnostic {
        for cause in causes.iter().take(MOST_CAUSES) {
            diagnostic = diagnostic.with_note(format!("azure: {cause}"));
        }
        if causes.len() > MOST_CAUSES {
            diagnostic = diagnostic.with_note(format!(
                "azure: and {} more errors",
                causes.len() - MOST_CAUSES
            ));
        }
        if let Some(id) = self.correlation_id() {
            diagnostic = diagnostic.with_note(format!("correlation id: {id}"));
        }
        match self.hint() {
            Some(hint) => diagnostic.with_hint(hint),
            None => diagnostic,
        }
    }

    /// What the user can do, where the error tells.
    pub fn hint(&self) -> Option<&str> {
        match self {
            Self::Config { hint, .. } | Self::SignIn { hint, .. } => Some(hint),
            Self::Network { .. } => Some(
                "check the network, `HTTPS_PROXY` and `AZSYNC_ARM_ENDPOINT`; behind a proxy that \
                 inspects TLS, set `SSL_CERT_FILE`",
            ),
            Self::Rejected(rejection) => self
                .hint_by_code()
                .or(rejection.status.and_then(hint_by_status)),
            Self::Malformed(_) => Some("run the command again"),
            Self::ForeignLink { .. } => Some(
                "the token is sent only to the ARM endpoint; check `AZSYNC_ARM_ENDPOINT` and \
                 `ARM_ENVIRONMENT`",
            ),
            Self::Unaddressable { .. } => Some("a name cannot be empty, `.` or `..`"),
            Self::TimedOut { .. } => Some(
                "Azure may still be working on it: look in the activity log before running the \
                 command again; `AZSYNC_OPERATION_TIMEOUT` sets the limit in seconds",
            ),
            Self::Unconfirmed { .. } => {
                Some("look up the correlation id in the activity log, then run the command again")
            }
        }
    }

    fn hint_by_code(&self) -> Option<&'static str> {
        HINTS
            .iter()
            .find(|(codes, _)| self.has_any_code(codes))
            .map(|(_, hint)| *hint)
    }

    pub(super) fn config(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Config {
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub(super) fn malformed(problem: impl Into<String>) -> Self {
        Self::Malformed(problem.into())
    }

    pub(super) fn has_any_code(&self, codes: &[&str]) -> bool {
        codes.iter().any(|code| self.has_code(code))
    }

    pub(super) fn rejection(&self) -> Option<&Rejection> {
        if let Self::Rejected(rejection) = self {
            Some(rejection)
        } else {
            None
        }
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        match error {
            Error::Config { .. } | Error::SignIn { .. } => {
                error.annotate(Diagnostic::error(Code::SignIn, error.to_string()), &[])
            }
            _ => error.diagnostic(Code::AzureRequest, "a request to Azure failed"),
        }
    }
}

impl Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.fault.causes().as_slice(), self.status) {
            ([], Some(status @ 300..400)) => {
                write!(
                    formatter,
                    "Azure answered with a redirect (HTTP {status}), which is never followed"
                )
            }
            ([], Some(status)) => write!(formatter, "Azure answered HTTP {status}"),
            ([], None) => write!(formatter, "Azure reported a failure and gave no reason"),
            ([only], _) => write!(formatter, "{only}"),
            ([first, rest @ ..], _) => write!(formatter, "{first} (and {} more)", rest.len()),
        }
    }
}

const MOST_CAUSES: usize = 10;

const DENIED: &[&str] = &[
    "AuthorizationFailed",
    "LinkedAuthorizationFailed",
    "SubscriptionNotFound",
    "InvalidAuthenticationTokenTenant",
];

const BAD_ADDRESS: &[&str] = &[
    "InvalidResourceType",
    "InvalidResourceNamespace",
    "InvalidApiVersionParameter",
    "ResourceTypeNotSupported",
    "NoRegisteredProviderFound",
    "MissingSubscription",
    "MissingSubscriptionRegistration",
];

const HINTS: &[(&[&str], &str)] = &[
    (
        &["InvalidDeploymentLocation"],
        "a deployment's name stays tied to the region of its first use: set \
         `Core.DefaultDeploymentRegion` to the region that Azure names, or delete the old entry \
         from the deployment history, which removes no resource",
    ),
    (
        NAME_IN_USE,
        "another run is deploying under the same name: wait for it to end, or cancel it, then run \
         the command again",
    ),
    (
        &["DeploymentQuotaExceeded"],
        "the scope's deployment history is full: delete old entries, and check that no \
         `CanNotDelete` lock stops Azure from pruning it",
    ),
    (
        &["DeploymentStackOutOfSync"],
        "review the stack's managed resources, then set `bypassStackOutOfSyncError` in its stack file",
    ),
    (
        &["ScopeLocked"],
        "remove the lock on the scope that Azure names, then run the command again",
    ),
    (
        &["MissingSubscriptionRegistration"],
        "register the resource provider in the subscription, for example in a \
         `resourceproviders.json` file; that needs the provider's `register/action` right",
    ),
    (
        &["RequestDisallowedByPolicy"],
        "change the resource to meet the policy, or exempt it",
    ),
    (
        &["InvalidAuthenticationTokenTenant"],
        "the subscription belongs to another tenant: check `AZURE_TENANT_ID`",
    ),
    (
        DENIED,
        "check that the scope exists, and that the signed-in identity has a role on it",
    ),
];

fn hint_by_status(status: u16) -> Option<&'static str> {
    match status {
        401 => Some(
            "Azure does not accept the token: check `ARM_ENVIRONMENT`, and renew \
             `AZSYNC_ACCESS_TOKEN` if it is set",
        ),
        429 => Some("Azure is throttling this identity: run the command again later"),
        500.. => {
            Some("the fault is on Azure's side and outlasted the retries: run the command again")
        }
        _ => None,
    }
}
