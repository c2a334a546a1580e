//! Points out the nested deployments in complete mode. No guard sees what they delete.
//!
//! That mode deletes whatever a resource group holds and the template does not declare:
//! <https://learn.microsoft.com/en-us/azure/azure-resource-manager/templates/deployment-modes>
//! Microsoft allows it only for the outermost template, and does not say what Azure does with another:
//! <https://azure.microsoft.com/en-us/documentation/articles/resource-group-linked-templates>

use super::{Action, Cause, Change, Target};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::Scope;
use crate::model::Loaded;
use crate::template::Resource;
use crate::{catalog, json};

/// An unknown change for each. One whose contents are unknown has such a change already.
pub fn changes(loaded: &Loaded) -> impl Iterator<Item = Change> {
    let with_contents = modules(loaded).filter(|(module, _)| !module.opaque);
    with_contents.map(|(module, _)| {
        let unnamed = || Target::Described(catalog::DEPLOYMENT.to_owned());
        let target = module.id.clone().map_or_else(unnamed, Target::Id);
        Change::of(target, Action::Unknown).because(Cause::CompleteMode)
    })
}

pub fn warnings(loaded: &Loaded) -> impl Iterator<Item = Diagnostic> {
    modules(loaded).map(|(module, is_certain)| {
        let subject = match &module.id {
            Some(id) => format!("the nested deployment `{}`", id.name()),
            None => "a nested deployment".to_owned(),
        };
        let verb = if is_certain { "is" } else { "may be" };
        let place = match &module.scope {
            Some(Scope::ResourceGroup { subscription, name }) => {
                format!("the resource group `{name}` of the subscription `{subscription}`")
            }
            Some(scope) => format!("`{scope}`"),
            None => "a resource group that only Azure knows".to_owned(),
        };
        let message = format!(
            "{subject} {verb} in complete mode, so Azure may delete all that it does not declare in {place}"
        );
        Diagnostic::warning(Code::CompleteMode, message)
            .in_file(loaded.unit.path())
            .with_hint("`Azsync.Protect` and the limit on deletions do not cover that; set `mode` to `Incremental`, and use a stack to delete")
    })
}

/// Each that is sent and may be in complete mode, and whether its mode is known.
fn modules(loaded: &Loaded) -> impl Iterator<Item = (&Resource, bool)> {
    loaded.expansion.resources.iter().filter_map(|resource| {
        let is_sent = resource.presence.may_be_deployed();
        let mode = json::get(&resource.body, &["properties", "mode"])
            .filter(|_| is_sent && resource.has_written_type(catalog::DEPLOYMENT))?;
        let is_complete = (mode.as_str()).is_some_and(|mode| mode.eq_ignore_ascii_case("Complete"));
        (is_complete || !json::is_known(mode)).then_some((resource, is_complete))
    })
}
