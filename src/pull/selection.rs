//! Which objects the settings and `--scope` ask for.

use super::object::Kind;
use super::outline::{Outline, Standing};
use crate::id::{ResourceId, Scope};
use crate::settings::Settings;

/// What a pull does about one object, or about its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Wanted,
    /// The settings leave it out, so `--rebuild` removes its file.
    LeftOut,
    /// Its management group has been deleted.
    Gone,
    /// This pull knows nothing about it.
    Untouched,
}

pub fn verdict(
    settings: &Settings,
    outline: &Outline,
    kind: Kind,
    id: &ResourceId,
    home: &Scope,
) -> Verdict {
    let is_own_marker = matches!(kind, Kind::ManagementGroup | Kind::Subscription);
    let is_resource = matches!(kind, Kind::Resource | Kind::Child);
    match outline.standing(home) {
        Standing::Gone => Verdict::Gone,
        Standing::Outside | Standing::Unread => Verdict::Untouched,
        Standing::Read | Standing::Skipped | Standing::Above if is_own_marker => Verdict::Wanted,
        Standing::Above => Verdict::Untouched,
        // No listing has these, so a file for one was put there by somebody.
        _ if is_resource && !is_in_resource_group(id) => Verdict::Untouched,
        Standing::Read
            if reads(settings, kind, home) && (!is_resource || has_type(settings, kind, id)) =>
        {
            Verdict::Wanted
        }
        Standing::Read | Standing::Skipped | Standing::LeftOut => Verdict::LeftOut,
    }
}

/// Whether the settings ask for this kind of object anywhere.
pub fn reads_kind(settings: &Settings, kind: Kind) -> bool {
    match kind {
        Kind::ManagementGroup | Kind::Subscription | Kind::SubscriptionTags => true,
        Kind::ResourceGroup => !settings.skip_resource_group,
        Kind::Policy => !settings.skip_policy,
        Kind::RoleDefinition | Kind::RoleAssignment => !settings.skip_role,
        Kind::Eligibility => !settings.skip_pim,
        Kind::Lock => !settings.skip_lock,
        Kind::Resource => !settings.skip_resource_group && !settings.skip_resource,
        Kind::Child => reads_kind(settings, Kind::Resource) && !settings.skip_child_resource,
    }
}

/// Whether the settings ask for this kind of object in this scope.
pub fn reads(settings: &Settings, kind: Kind, home: &Scope) -> bool {
    let Scope::ResourceGroup { subscription, name } = home else {
        return reads_kind(settings, kind);
    };
    let has_resources = || includes(&settings.include_resources_in_resource_group, name.as_str());
    reads_kind(settings, kind)
        && !settings.skip_resource_group
        && includes(
            &settings.subscriptions_to_include_resource_groups,
            subscription.as_str(),
        )
        && match kind {
            Kind::Resource => has_resources(),
            Kind::Child => {
                has_resources()
                    && includes(
                        &settings.subscriptions_to_include_child_resource,
                        subscription.as_str(),
                    )
            }
            _ => true,
        }
}

pub fn is_in_resource_group(id: &ResourceId) -> bool {
    matches!(
        id.base().and_then(|base| base.as_scope()),
        Some(Scope::ResourceGroup { .. })
    )
}

/// An exported child is included with the resource that it belongs to, and skipped with it or by itself.
pub fn has_type(settings: &Settings, kind: Kind, id: &ResourceId) -> bool {
    let own = id.resource_type();
    let owner = match kind {
        Kind::Child => own.split('/').take(2).collect::<Vec<_>>().join("/"),
        _ => own.clone(),
    };
    let is_skipped = |name: &str| {
        settings
            .skip_resource_type
            .iter()
            .any(|skipped| skipped.eq_ignore_ascii_case(name))
    };
    includes(&settings.include_resource_type, &owner) && !is_skipped(&owner) && !is_skipped(&own)
}

fn includes(list: &[String], name: &str) -> bool {
    list.iter()
        .any(|listed| listed == "*" || listed.to_lowercase() == name.to_lowercase())
}
