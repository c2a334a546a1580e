//! `exportTemplate`: a resource group's resources as a template, without parameters.

use serde_json::{Value, json};

use super::{find, inline, is_tracked, members, read_only};
use crate::id::ResourceId;
use crate::json;
use crate::sandbox::message::{Answer, Failure, Reply, Request};
use crate::sandbox::operations::{Operations, Polling};
use crate::sandbox::providers;
use crate::sandbox::tenant::{self, Tenant};
use crate::template;

const MAX_RESOURCES: usize = 200;

pub fn export(
    tenant: &Tenant,
    operations: &mut Operations,
    group: &ResourceId,
    request: &Request,
) -> Answer {
    find(tenant, group)?;
    let wanted: Vec<_> = json::items(&request.body, &["resources"])
        .iter()
        .filter_map(Value::as_str)
        .map(tenant::key)
        .collect();
    let everything = wanted.iter().any(|key| key == "*");
    let count = if everything {
        tenant
            .resources
            .below(group.key())
            .filter(|object| is_tracked(object))
            .count()
    } else {
        wanted.len()
    };
    if !((1..=MAX_RESOURCES).contains(&count) || everything && count == 0) {
        return Err(Failure::new(
            400,
            "ExportTemplateResourceCountInvalid",
            format!("An export takes between 1 and {MAX_RESOURCES} resources."),
        ));
    }
    let chosen = tenant.resources.below(group.key()).filter(|object| {
        let is_extension = object.id.base().as_ref() != Some(group)
            || (object.id.parent().is_none() && !is_tracked(object));
        !is_extension
            && (everything
                || wanted
                    .iter()
                    .any(|key| tenant::is_within(object.id.key(), key)))
    });
    let (mut resources, mut errors) = (Vec::new(), Vec::new());
    for object in chosen {
        let version = std::iter::once(object.id.clone())
            .chain(object.id.ancestors().take_while(|outer| outer != group))
            .find_map(|id| providers::newest_version(tenant, &id.resource_type()));
        match version.filter(|_| {
            !tenant.is_denied(object.id.key()) && !object.kind.starts_with("microsoft.datafactory/")
        }) {
            Some(version) => declare(&object.id, object.body(), version, &mut resources),
            None => errors.push(
                Failure::new(
                    400,
                    "ExportTemplateProviderError",
                    format!(
                        "Could not get resources of the type '{}'.",
                        object.id.resource_type()
                    ),
                )
                .target(object.id.resource_type())
                .error(),
            ),
        }
    }
    let mut body = json!({ "template": {
        "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
        "contentVersion": "1.0.0.0", "parameters": {}, "variables": {}, "resources": resources,
    } });
    if !errors.is_empty() {
        let message =
            "Export template operation completed with errors. Some resources were not exported.";
        body["error"] = Failure::new(200, "ExportTemplateCompletedWithErrors", message)
            .details(errors)
            .error();
    }
    Ok(operations.start(
        request,
        Polling::Location,
        0,
        Reply::empty(202),
        move |_, _| Ok(Reply::ok(&body)),
    ))
}

/// Inline children appear twice: in their parent, and as resources of their own.
fn declare(id: &ResourceId, body: Value, version: &str, resources: &mut Vec<Value>) {
    let children = inline::children(id, &body);
    let mut declaration = members(template::escape(
        &json!({ "type": id.resource_type(), "apiVersion": version, "name": id.full_name() }),
    ));
    if let Some(parent) = id.parent() {
        let names = parent.full_name().replace('\'', "''").replace('/', "', '");
        declaration.insert(
            "dependsOn".into(),
            json!([format!(
                "[resourceId('{}', '{names}')]",
                parent.resource_type()
            )]),
        );
    }
    let writable = members(template::escape(&read_only::without(id, body)));
    declaration.extend(
        writable
            .into_iter()
            .filter(|(key, _)| !matches!(key.as_str(), "id" | "name" | "type")),
    );
    resources.push(declaration.into());
    for (child, body) in children {
        declare(&child, body, version, resources);
    }
}
