//! One step's requests to Azure.

use std::collections::BTreeMap;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures::future::try_join_all;
use serde_json::{Map, Value};

use super::{facts, verify};
use crate::arm::{self, Client, FeatureState, StackOptions, Unmanage};
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::{Name, ResourceId, Scope};
use crate::plan::{Created, Deletion, Deploy, Registration, Step, Work};
use crate::report::Observer;

/// How long Azure may take to know everywhere what this push created.
const REPLICATION: Duration = Duration::from_secs(10 * 60);

/// A step that has ended. It failed if a diagnostic is an error.
#[derive(Default)]
pub struct Done {
    /// What Azure says it wrote.
    pub resources: Vec<ResourceId>,
    /// What Azure held afterwards, for each resource that could be read back.
    pub read_back: BTreeMap<ResourceId, Value>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The push that a step belongs to.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub client: &'a Client,
    pub steps: &'a [Step],
    pub observer: Observer<'a>,
}

pub async fn step(run: Run<'_>, step: &Step) -> Done {
    let client = run.client;
    let result = match &step.work {
        Work::Deploy(work) => deploy(client, work).await,
        Work::Delete(deletion) => delete(client, deletion).await.map(|()| Done::default()),
        Work::Register {
            subscription,
            registrations,
        } => register(client, subscription, registrations).await,
        Work::CreateSubscription { alias, properties } => {
            create_subscription(client, alias, properties).await
        }
    };
    let done = result.unwrap_or_else(|problem| Done {
        diagnostics: vec![problem],
        ..Done::default()
    });
    Done {
        diagnostics: done
            .diagnostics
            .into_iter()
            .map(|diagnostic| diagnostic.in_file(step.file()))
            .collect(),
        ..done
    }
}

async fn deploy(client: &Client, deploy: &Deploy) -> Result<Done, Diagnostic> {
    // Read again, as an earlier step may have changed the children since the plan was checked.
    let deployment = deploy.request(&facts::for_request(client, deploy).await?)?;
    let send = || async {
        match &deploy.loaded.stack {
            Some((_, options)) => {
                if deploy.detaches_first {
                    let detaching = StackOptions {
                        on_unmanage: Unmanage::DetachAll,
                        ..options.clone()
                    };
                    client.deploy_stack(&deployment, &detaching).await?;
                }
                client.deploy_stack(&deployment, options).await
            }
            None => client.deploy(&deployment).await,
        }
    };
    let patience = ExponentialBuilder::new()
        .with_max_delay(Duration::from_secs(20))
        .without_max_times()
        .with_total_delay(Some(REPLICATION));
    let deployed = send
        .retry(patience)
        .when(|error| {
            deploy
                .created
                .iter()
                .any(|created| is_not_replicated(created, error))
        })
        .await;
    let deployed = deployed.map_err(|error| {
        error.diagnostic(
            Code::DeploymentFailed,
            format!("`{}` failed at `{}`", deployment.name, deployment.scope),
        )
    })?;
    let (read_back, diagnostics) = verify::read_back(client, deploy, &deployed.resources).await;
    Ok(Done {
        resources: deployed.resources,
        read_back,
        diagnostics,
    })
}

/// Whether the error is how Azure says that it has not yet heard of something new.
/// <https://github.com/Azure/ResourceModules/issues/981>, <https://github.com/Azure/azure-policy/issues/918>
pub fn is_not_replicated(created: &Created, error: &arm::Error) -> bool {
    let (codes, name): (&[&str], _) = match created {
        Created::ManagementGroup(name) => (
            &[
                "AuthorizationFailed",
                "LinkedAuthorizationFailed",
                "ManagementGroupNotFound",
            ],
            name.key(),
        ),
        Created::Definition(name) => (
            &[
                "PolicyDefinitionNotFound",
                "PolicySetDefinitionNotFound",
                "RoleDefinitionDoesNotExist",
            ],
            name.key(),
        ),
        Created::Principal => (&["PrincipalNotFound"], ""),
    };
    // Azure writes a role's GUID without its dashes.
    let plain = |text: &str| text.to_lowercase().replace('-', "");
    codes.iter().any(|code| error.has_code(code))
        && error
            .causes()
            .iter()
            .any(|cause| plain(&cause.message).contains(&plain(name)))
}

async fn delete(
    client: &Client,
    Deletion {
        id,
        api_version,
        detach,
        ..
    }: &Deletion,
) -> Result<(), Diagnostic> {
    let deleted = async {
        if !id.is_type(catalog::STACK) {
            return client
                .delete(id, &client.version_for(id, api_version.as_deref()).await?)
                .await;
        }
        let Some(stack) = client.stack(id).await? else {
            return Ok(());
        };
        let action = if *detach {
            Unmanage::DetachAll
        } else {
            stack.options.on_unmanage
        };
        client.delete_stack(id, action, false).await
    };
    deleted
        .await
        .map_err(|error| error.diagnostic(Code::DeletionFailed, format!("cannot delete `{id}`")))
}

async fn register(
    client: &Client,
    subscription: &Name,
    registrations: &[Registration],
) -> Result<Done, Diagnostic> {
    let all = registrations.iter().map(|registration| async move {
        let failed = |error: arm::Error, name: &str| {
            error.diagnostic(
                Code::RegistrationFailed,
                format!("cannot register `{name}`"),
            )
        };
        match registration {
            Registration::Provider { namespace } => client
                .register_provider(subscription, namespace)
                .await
                .map(|()| None)
                .map_err(|error| failed(error, namespace)),
            Registration::Feature { namespace, name } => {
                let state = client
                    .register_feature(subscription, namespace, name)
                    .await
                    .map_err(|error| failed(error, name))?;
                let pending = Diagnostic::warning(
                    Code::FeaturePending,
                    format!("the feature `{namespace}/{name}` waits for Microsoft's approval"),
                );
                Ok(matches!(state, FeatureState::Pending).then_some(pending))
            }
        }
    });
    Ok(Done {
        diagnostics: try_join_all(all).await?.into_iter().flatten().collect(),
        ..Done::default()
    })
}

async fn create_subscription(
    client: &Client,
    alias: &str,
    properties: &Map<String, Value>,
) -> Result<Done, Diagnostic> {
    let failed = |error: arm::Error| {
        error.diagnostic(
            Code::SubscriptionFailed,
            format!("cannot create the subscription `{alias}`"),
        )
    };
    let name = properties
        .get("displayName")
        .and_then(Value::as_str)
        .unwrap_or(alias);
    if client
        .subscriptions()
        .await
        .map_err(failed)?
        .iter()
        .any(|known| Name::new(&known.display_name) == Name::new(name))
    {
        let warning = Diagnostic::warning(
            Code::SubscriptionExists,
            format!("a subscription is already called `{name}`, so none was created"),
        );
        return Ok(Done {
            diagnostics: vec![warning.with_hint("pull to get its folder, and remove this file")],
            ..Done::default()
        });
    }
    let created = client
        .create_subscription(alias, &properties.clone().into())
        .await
        .map_err(failed)?;
    Ok(Done {
        resources: Scope::Subscription(created).id().into_iter().collect(),
        ..Done::default()
    })
}
