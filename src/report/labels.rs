//! Short names for resources, files and steps. None of them is escaped yet.

use serde_json::Value;

use super::{Action, Expanded, FileChange, Step};
use crate::id::ResourceId;
use crate::model::layout::has_pulled_name;
use crate::path::RepoPath;

/// The id without its scope and namespaces: `virtualNetworks/hub/subnets/app`.
pub fn resource(id: &ResourceId) -> String {
    let resource_type = id.resource_type();
    let name = id.full_name();
    let levels = resource_type.split('/').skip(1).zip(name.split('/'));
    let own = levels
        .flat_map(<[&str; 2]>::from)
        .collect::<Vec<_>>()
        .join("/");
    match id.base().filter(|base| base.as_scope().is_none()) {
        Some(extended) => format!("{}/{own}", resource(&extended)),
        None => own,
    }
}

/// The folder of a file, with a final `/`.
pub fn folder(file: &RepoPath) -> String {
    match file.folder() {
        root if root.is_root() => "./".to_owned(),
        folder => format!("{folder}/"),
    }
}

/// The file that tells a step from others: several can share a template, none a parameter file.
pub fn file(step: &Step) -> Option<&RepoPath> {
    let stem = |path: &RepoPath| {
        path.name()
            .rsplit_once('.')
            .map(|(stem, _)| stem.to_owned())
    };
    match (&step.template, &step.parameters) {
        (Some(template), Some(parameters)) => {
            let own = stem(parameters).map(|stem| stem.trim_end_matches(".parameters").to_owned());
            Some(if own == stem(template) {
                template
            } else {
                parameters
            })
        }
        (template, parameters) => template
            .as_ref()
            .or(parameters.as_ref())
            .or(step.stack.as_ref()),
    }
}

/// The name of a file, unless it is a pulled one, whose name only repeats the resource.
pub fn written_name(file: &RepoPath) -> Option<&str> {
    (!has_pulled_name(file)).then(|| file.name())
}

/// Why the step is in the plan, without a pulled file's long name.
pub fn reason(step: &Step) -> String {
    match file(step).filter(|file| has_pulled_name(file)) {
        Some(file) => step.reason.replace(file.name(), "its file"),
        None => step.reason.clone(),
    }
}

/// What a step is about: the one resource that it deletes or that was exported, or else its file.
pub fn step(step: &Step) -> String {
    match (step.action, &step.resources[..], file(step)) {
        (Action::Delete, [id], _) | (_, [id, ..], None) => resource(id),
        (_, [id], Some(file)) if has_pulled_name(file) => resource(id),
        (_, _, Some(file)) => file.name().to_owned(),
        (_, [], None) => step
            .name
            .clone()
            .unwrap_or_else(|| format!("step {}", step.id)),
    }
}

/// `by ana@contoso.com at 2026-03-01T09:30:00Z`, as far as known.
pub fn authorship(file: &FileChange) -> Option<String> {
    match (&file.changed_by, &file.changed_at) {
        (Some(author), Some(time)) => Some(format!("by {author} at {time}")),
        (Some(author), None) => Some(format!("by {author}")),
        (None, time) => time.as_ref().map(|time| format!("at {time}")),
    }
}

/// Each resource's body under its id, and then the outputs if there are any.
pub fn expansion<'a>(resources: &'a [Expanded], outputs: &'a Value) -> Vec<(String, &'a Value)> {
    let heading =
        |resource: &Expanded| match (resource.id.as_str(), resource.resource_type.as_str()) {
            (Some(id), _) => id.to_owned(),
            (None, known) => format!("{} (id unknown)", known.unwrap_or("resource")),
        };
    let mut parts: Vec<_> = resources
        .iter()
        .map(|resource| (heading(resource), &resource.body))
        .collect();
    if outputs
        .as_object()
        .is_some_and(|outputs| !outputs.is_empty())
    {
        parts.push(("outputs".to_owned(), outputs));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resources_are_named_without_scope_and_namespace() {
        for (below, label) in [
            ("", "resourceGroups/g"),
            (
                "/providers/Microsoft.Network/virtualNetworks/v/subnets/a",
                "virtualNetworks/v/subnets/a",
            ),
            (
                "/providers/Microsoft.Web/sites/w/providers/Microsoft.Authorization/locks/l",
                "sites/w/locks/l",
            ),
        ] {
            let id = format!("/subscriptions/s/resourceGroups/g{below}");
            assert_eq!(resource(&id.parse().unwrap()), label);
        }
    }
}
