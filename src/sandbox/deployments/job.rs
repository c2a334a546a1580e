//! A deployment request that ARM has accepted: its template, parameters and first expansion.

use serde_json::{Map, Value, json};

use super::history;
use super::surroundings::Live;
use crate::id::{ResourceId, Scope};
use crate::json;
use crate::sandbox::message::{Call, Failure, Request};
use crate::sandbox::providers;
use crate::sandbox::tenant::Tenant;
use crate::template::{self, Context, Expansion, Presence, Resource, Secrets};

const MAX_RESOURCES: usize = 800;

/// It has no `Debug`, as it holds secure parameters.
pub struct Job {
    pub id: ResourceId,
    pub location: Option<String>,
    pub template: Value,
    parameters: Map<String, Value>,
    /// The resources as far as they are known before anything is deployed.
    pub first: Expansion,
}

/// How much of Azure an expansion may see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    WhatIf,
    Accepting,
    Running,
}

impl Job {
    pub fn accept(tenant: &Tenant, id: &ResourceId, request: &Request) -> Result<Self, Failure> {
        let given =
            |name| json::get(&request.body, &["properties", name]).filter(|value| !value.is_null());
        let location = json::get_str(&request.body, &["location"]);
        history::check_address(tenant, id, location, request.call.now)?;
        if location.is_some()
            && id.is_type(super::TYPE)
            && matches!(id.scope(), Scope::ResourceGroup { .. })
        {
            return Err(Failure::new(
                400,
                "InvalidDeployment",
                format!(
                    "The 'location' property is not allowed for '{}' at resource group scope.",
                    id.name()
                ),
            ));
        }
        if id.is_type(super::TYPE)
            && !given("mode")
                .and_then(Value::as_str)
                .is_some_and(|mode| mode.eq_ignore_ascii_case("Incremental"))
        {
            return Err(Failure::new(
                400,
                "InvalidDeploymentMode",
                "The sandbox deploys in the mode 'Incremental' only.",
            ));
        }
        let template = given("template")
            .filter(|template| template.is_object())
            .ok_or_else(|| Failure::bad_content("properties.template must be an object"))?;
        let parameters = given("parameters").map_or(Some(Map::new()), |parameters| {
            parameters.as_object().cloned()
        });
        let mut parameters = parameters
            .filter(|given| given.values().all(Value::is_object))
            .ok_or_else(|| {
                Failure::bad_content("each of properties.parameters must be an object")
            })?;
        parameters
            .values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|given| given.retain(|key, value| key != "reference" || !value.is_null()));
        let first = Expansion {
            reads_unknown_resource: false,
            resources: Vec::new(),
            outputs: Value::Null,
            gaps: Vec::new(),
            secrets: Vec::new(),
        };
        let mut job = Self {
            id: id.clone(),
            location: location.map(str::to_owned),
            template: template.clone(),
            parameters,
            first,
        };
        job.first = job.expand(tenant, Stage::Accepting, &request.call)?;
        job.check(&request.call)?;
        Ok(job)
    }

    pub fn expand(&self, tenant: &Tenant, stage: Stage, call: &Call) -> Result<Expansion, Failure> {
        let live = Live {
            tenant,
            stage,
            call,
        };
        let context = Context {
            scope: self.id.scope(),
            deployment_name: self.id.name().to_owned(),
            tenant_id: Some(tenant.id.clone()),
            location: self.location.clone(),
            surroundings: &live,
            secrets: if stage == Stage::WhatIf {
                Secrets::Mask
            } else {
                Secrets::Reveal
            },
        };
        let expansion =
            template::expand(&self.template, &self.parameters, &context).map_err(|refusals| {
                let messages: Vec<_> = refusals
                    .iter()
                    .map(|refusal| refusal.message.as_str())
                    .collect();
                self.invalid(&messages.join("; "))
            })?;
        match expansion
            .gaps
            .iter()
            .find(|gap| gap.invalid && stage == Stage::Accepting)
        {
            Some(gap) => Err(self.invalid(&format!("{} (at {})", gap.message, gap.pointer))),
            None => Ok(expansion),
        }
    }

    /// The ids that the template is known to deploy.
    pub fn declared(&self) -> impl Iterator<Item = &ResourceId> {
        self.first
            .resources
            .iter()
            .filter(|resource| is_live(resource))
            .filter_map(|resource| resource.id.as_ref())
    }

    /// The parameters as the history shows them: a secure one has no value.
    pub fn shown_parameters(&self) -> Value {
        let value = |name: &str| {
            json::entry(&self.parameters, name).and_then(|(_, given)| json::get(given, &["value"]))
        };
        typed(&self.template, "parameters", value).into()
    }

    /// The outputs, with their names mangled as Azure does: `WEBSITE_URL` becomes `websitE_URL`.
    pub fn shown_outputs(&self, outputs: &Value) -> Value {
        let mangle = |name: String| {
            let capitals = name.chars().take_while(char::is_ascii_uppercase).count();
            let (start, rest) = name.split_at(if capitals > 1 && capitals < name.len() {
                capitals - 1
            } else {
                capitals
            });
            start.to_lowercase() + rest
        };
        let shown = typed(&self.template, "outputs", |name| {
            json::get(outputs, &[name]).filter(|value| json::is_known(value))
        });
        shown
            .into_iter()
            .map(|(name, output)| (mangle(name), output))
            .collect()
    }

    pub fn invalid(&self, cause: &str) -> Failure {
        Failure::new(
            400,
            "InvalidTemplate",
            format!(
                "Deployment template validation failed: '{}'.",
                self.scrub(cause)
            ),
        )
    }

    /// A message without the secure values that it may quote.
    pub fn scrub(&self, message: &str) -> String {
        let secrets = template::secure_values(&self.template, &self.parameters);
        let secrets = secrets
            .iter()
            .chain(&self.first.secrets)
            .filter(|secret| !secret.is_empty());
        secrets.fold(message.to_owned(), |message, secret| {
            message.replace(secret, "***")
        })
    }

    fn check(&self, call: &Call) -> Result<(), Failure> {
        let resources = || {
            self.first
                .resources
                .iter()
                .filter(|resource| is_live(resource))
        };
        if resources()
            .filter(|resource| resource.deployments.is_empty())
            .count()
            > MAX_RESOURCES
        {
            return Err(self.invalid(&format!(
                "a template may have at most {MAX_RESOURCES} resources"
            )));
        }
        if resources().any(|resource| {
            json::get_str(
                &resource.body,
                &["properties", "templateLink", "relativePath"],
            )
            .is_some()
        }) {
            return Err(
                self.invalid("a relativePath needs a template that was itself given by a link")
            );
        }
        resources()
            .filter_map(|resource| resource.api_version.as_ref())
            .try_for_each(|version| providers::check_api_version(version, call.now))
    }
}

/// Whether a resource will, or may, be deployed.
pub fn is_live(resource: &Resource) -> bool {
    matches!(resource.presence, Presence::Deployed | Presence::Maybe)
}

/// The declarations of one section, each with its type and, if it cannot hold a secret, its value.
fn typed<'a>(
    template: &Value,
    section: &str,
    value: impl Fn(&str) -> Option<&'a Value>,
) -> Map<String, Value> {
    let declarations = json::get(template, &[section])
        .and_then(Value::as_object)
        .into_iter()
        .flatten();
    let show = |(name, declaration): (&String, &Value)| {
        let (kind, may_show) = match json::get_str(declaration, &["type"])
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "string" => ("String", true),
            "int" => ("Int", true),
            "bool" => ("Bool", true),
            // A user-defined type can have secure members.
            "array" => ("Array", json::get(declaration, &["items"]).is_none()),
            "object" => (
                "Object",
                ["properties", "additionalProperties", "discriminator"]
                    .iter()
                    .all(|key| json::get(declaration, &[key]).is_none()),
            ),
            "securestring" => ("SecureString", false),
            _ => ("SecureObject", false),
        };
        let mut shown = json!({ "type": kind });
        if let Some(value) = value(name).filter(|_| may_show) {
            shown["value"] = value.clone();
        }
        (name.clone(), shown)
    };
    declarations.map(show).collect()
}
