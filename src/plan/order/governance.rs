//! The written files that declare only policy and roles. Their ids say all that they need of each
//! other, so they do not take turns with the other files of their folder.

use crate::catalog::{
    DEPLOYMENT, POLICY_ASSIGNMENT, POLICY_DEFINITION, POLICY_EXEMPTION, POLICY_SET,
    ROLE_ASSIGNMENT, ROLE_DEFINITION,
};
use crate::model::Loaded;
use crate::template::{Fingerprint, Presence, Resource};
use crate::{diff, json};

/// A lock is not among them, nor a request for an eligible role: their order has an effect.
const KINDS: [&str; 6] = [
    POLICY_ASSIGNMENT,
    POLICY_DEFINITION,
    POLICY_EXEMPTION,
    POLICY_SET,
    ROLE_ASSIGNMENT,
    ROLE_DEFINITION,
];

/// Where one of them names another that must exist first.
const LINKS: [&str; 3] = [
    "policyAssignmentId",
    "policyDefinitionId",
    "roleDefinitionId",
];

/// Whether the unit's needs are all the order that it takes. A stack may also delete, which no id shows.
pub fn needs_no_turn(loaded: &Loaded) -> bool {
    let mut resources = loaded.resources().peekable();
    resources.peek().is_some()
        && resources.all(|resource| is_one_of(resource, &KINDS))
        && loaded.stack.is_none()
        && !hides_a_need(loaded)
        // Nothing refers to a grant or a module, so it is enough to tell these from their like.
        && unnamed(loaded).all(|resource| {
            is_one_of(resource, &[ROLE_ASSIGNMENT, DEPLOYMENT])
                && resource.scope.is_some()
                && resource.provenance.identity().is_some()
        })
}

/// Whether only Azure knows a definition, role or assignment that the unit uses.
pub fn hides_a_need(loaded: &Loaded) -> bool {
    loaded.resources().any(|resource| {
        let set = diff::nearest(&resource.body, "properties.policyDefinitions");
        let members = set.into_iter().flat_map(|set| {
            set.as_array()
                .map_or(std::slice::from_ref(set), Vec::as_slice)
        });
        let holders = diff::nearest(&resource.body, "properties")
            .into_iter()
            .chain(members);
        let mut links =
            holders.flat_map(|holder| LINKS.iter().filter_map(|link| diff::nearest(holder, link)));
        resource.opaque || is_one_of(resource, &KINDS) && !links.all(json::is_known)
    })
}

/// What stands for the ids of the unit's resources and modules that only Azure can name.
pub fn unnamed_ids(loaded: &Loaded) -> impl Iterator<Item = Fingerprint> {
    unnamed(loaded).filter_map(|resource| resource.provenance.identity())
}

fn unnamed(loaded: &Loaded) -> impl Iterator<Item = &Resource> {
    loaded.expansion.resources.iter().filter(|resource| {
        resource.id.is_none() && matches!(resource.presence, Presence::Deployed | Presence::Maybe)
    })
}

fn is_one_of(resource: &Resource, kinds: &[&str]) -> bool {
    let own = resource.resource_type.as_deref().unwrap_or_default();
    kinds.iter().any(|kind| kind.eq_ignore_ascii_case(own))
}
