//! One line of the answer to "who has access", or "whose access changes".

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::Roles;
use super::grant::{Grant, UNKNOWN};
use super::roles::Role;
use crate::json;
use crate::model::Model;

pub struct Entry {
    /// None for access that is merely there.
    pub direction: Option<Direction>,
    pub grant: Grant,
    /// Why, unless a file simply says so.
    pub because: Option<String>,
    /// Set by [`finish`], unless a changed role has set it.
    pub(super) role: Option<Role>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Grant,
    Widen,
    Revoke,
    Narrow,
}

impl Entry {
    pub(super) fn new(direction: Option<Direction>, grant: Grant, because: Option<String>) -> Self {
        let reasons = Vec::from_iter(because.as_deref().into_iter().chain(grant.doubt));
        Self {
            direction,
            because: (!reasons.is_empty()).then(|| reasons.join("; ")),
            grant,
            role: None,
        }
    }

    /// How the terms of one principal's role change: its condition, and its end.
    pub(super) fn of_terms(old: &Grant, new: &Grant) -> impl Iterator<Item = Self> + use<> {
        let changes = [condition_change(old, new), expiration_change(old, new)];
        let entry = |(direction, why)| Self::new(Some(direction), new.clone(), Some(why));
        changes
            .map(|change| change.map(entry))
            .into_iter()
            .flatten()
    }

    /// The role's name or, where that is not known, its GUID.
    pub fn role_name(&self) -> &str {
        let name = self.role.as_ref().and_then(|role| role.name.as_deref());
        let guid = self.grant.role.as_ref().map(|guid| guid.as_str());
        name.or(guid).unwrap_or(UNKNOWN)
    }

    /// None if the role's permissions are not known.
    pub fn is_privileged(&self) -> Option<bool> {
        self.role.as_ref()?.is_privileged
    }
}

/// Names the roles and identities, and puts first what is privileged, then what may be.
///
/// A landing zone grants to a hundred identities, which must not bury one grant to a person.
pub(super) fn finish(mut entries: Vec<Entry>, roles: &Roles, models: &[&Model]) -> Vec<Entry> {
    for entry in &mut entries {
        let look_up = || Some(roles.find(entry.grant.role.as_ref()?));
        entry.role = entry.role.take().or_else(look_up);
        entry.grant.find_identity(models);
    }
    entries.sort_by_cached_key(|entry| {
        let weight = entry.is_privileged().map_or(1, |is| if is { 0 } else { 2 });
        let role = entry.role_name().to_owned();
        (
            weight,
            entry.direction,
            entry.grant.identity_of.is_some(),
            role != "Owner",
            entry.grant.scope.clone(),
            role,
            entry.grant.key(),
        )
    });
    entries
}

/// Conditions are not interpreted, so one that changes counts as allowing more.
fn condition_change(old: &Grant, new: &Grant) -> Option<(Direction, String)> {
    let is_known = new.has_known_condition() || new.provenance.is_same_as(&old.provenance);
    match (&old.condition, &new.condition) {
        (before, after) if before == after && is_known => None,
        (None, _) => Some((Direction::Narrow, "a condition is added".to_owned())),
        (Some(before), None) => Some((
            Direction::Widen,
            format!("its condition is removed, which was `{before}`"),
        )),
        (Some(before), Some(_)) => Some((
            Direction::Widen,
            format!("its condition changes, and may allow more or less than `{before}`"),
        )),
    }
}

fn expiration_change(old: &Grant, new: &Grant) -> Option<(Direction, String)> {
    let (before, after) = (&old.expiration, &new.expiration);
    let end = |expiration| {
        let text = json::get_str(expiration, &["endDateTime"])?;
        text.parse::<DateTime<FixedOffset>>().ok()
    };
    let is_sooner = match end(before).zip(end(after)) {
        Some((before, after)) if before == after => return None,
        Some((before, after)) => after < before,
        // A duration starts again with each request.
        None if before == after && (after.is_null() || old.id == new.id) => return None,
        None => before.is_null(),
    };
    let at = |key| json::get_str(after, &[key]);
    let because = match (after, at("endDateTime"), at("duration")) {
        (Value::Null, ..) => "it no longer ends".to_owned(),
        (_, Some(time), _) => format!("it now ends at {time}"),
        (_, _, Some(duration)) => format!("it now ends after {duration}"),
        _ => "only Azure knows when it ends".to_owned(),
    };
    Some((
        if is_sooner {
            Direction::Narrow
        } else {
            Direction::Widen
        },
        because,
    ))
}
