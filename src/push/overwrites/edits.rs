//! Which values of a live resource were changed in Azure, and will not stay as they are.

use serde_json::Value;

use super::trees::Version;
use crate::catalog;
use crate::diff::{self, Property, Reading};
use crate::id::ResourceId;
use crate::model::Origin;
use crate::push::sent::Sent;

/// The paths of the values that a deployment may overwrite.
#[derive(Default)]
pub struct Edits {
    pub certain: Vec<String>,
    /// A template declares them and Azure lacks them. Perhaps Azure never returns them.
    pub missing: Vec<String>,
    /// No file declares them. Perhaps they are Azure's defaults.
    pub undeclared: Vec<String>,
}

/// The places where Azure differs from every earlier version and from what is sent now.
pub fn overwritten_by(sent: Sent, earlier: &[Version], live: &Value) -> Edits {
    let (id, live, now) = (sent.id, sent.part_of(live), sent.part_of(sent.body));
    let earlier = Vec::from_iter(earlier.iter().map(|version| Version {
        body: sent.part_of(&version.body),
        ..*version
    }));
    let is_pulled = sent.deploy.loaded.origin == Origin::Pulled;
    let from_now = departures(id, &now, is_pulled, &live);
    let is_overwritten = |edit: &Property| match diff::nearest(&now, &edit.path) {
        Some(now) => diff::touches(&from_now, &edit.path) && !keeps_list_edit(edit, now),
        None => {
            edit.after.is_some() && (edit.before.is_some() || diff::touches(&from_now, &edit.path))
        }
    };
    let is_returned = |edit: &Property| {
        let value = edit.before.as_ref().unwrap_or(&Value::Null);
        edit.after.is_some()
            || earlier.iter().any(|version| version.is_pulled)
            || edit.path == "tags"
            || catalog::is_lost_if_omitted(id, &edit.path, value)
    };
    let mut edits = Edits::default();
    for edit in made_in_azure(id, &earlier, &live)
        .into_iter()
        .filter(is_overwritten)
    {
        match is_returned(&edit) {
            true => edits.certain.push(edit.path),
            false => edits.missing.push(edit.path),
        }
    }
    let was_declared = |path: &String| {
        earlier
            .iter()
            .any(|version| diff::nearest(&version.body, path).is_some())
    };
    let added = additions(&now, &live).map(|added| added.path);
    edits.undeclared = added
        .filter(|path| !edits.certain.contains(path) && !was_declared(path))
        .collect();
    edits
}

/// The places where Azure differs from every earlier version. `after` is Azure's value.
pub fn made_in_azure(id: &ResourceId, earlier: &[Version], live: &Value) -> Vec<Property> {
    let mut from_each = earlier
        .iter()
        .map(|version| departures(id, &version.body, version.is_pulled, live));
    let mut edits = from_each.next().unwrap_or_default();
    for other in from_each {
        edits.retain(|edit| diff::touches(&other, &edit.path));
    }
    edits
}

/// The places where Azure differs from what is sent now.
pub fn departures_from(sent: Sent, live: &Value) -> Vec<Property> {
    let is_pulled = sent.deploy.loaded.origin == Origin::Pulled;
    departures(
        sent.id,
        &sent.part_of(sent.body),
        is_pulled,
        &sent.part_of(live),
    )
}

/// The values that Azure has and a body lacks.
fn additions(declared: &Value, live: &Value) -> impl Iterator<Item = Property> + use<> {
    let differences = diff::in_meaning(declared, live, Reading::Direct).into_iter();
    differences.filter(|found| {
        found.before.is_none() && found.after.as_ref().is_some_and(|value| !is_empty(value))
    })
}

/// The declared values that Azure does not have, and the further ones that a write would remove.
fn departures(id: &ResourceId, declared: &Value, is_pulled: bool, live: &Value) -> Vec<Property> {
    // The files of children are made from exports, which leave much out.
    let is_whole = is_pulled
        && id.parent().is_none()
        && id.as_scope().is_none()
        && !catalog::is_governance(id);
    let is_lost = |added: &Property| {
        let value = added.after.as_ref();
        is_whole || value.is_some_and(|value| catalog::is_lost_if_omitted(id, &added.path, value))
    };
    let mut found = diff::drifted(&id.resource_type(), declared, live);
    let added = additions(declared, live)
        .filter(|added| is_lost(added) && !diff::touches(&found, &added.path));
    let added = Vec::from_iter(added);
    found.extend(added);
    found
}

/// Whether a new list has the items that were added in Azure, and lacks those that were taken out there.
fn keeps_list_edit(edit: &Property, now: &Value) -> bool {
    let (Some(Value::Array(live)), Value::Array(now)) = (&edit.after, now) else {
        return false;
    };
    let old = edit.before.as_ref().and_then(Value::as_array);
    let old = old.map_or(&[][..], Vec::as_slice);
    let has = |list: &[Value], item| {
        list.iter()
            .any(|other| diff::means_the_same(&edit.path, other, item))
    };
    live.iter().all(|item| has(old, item) || has(now, item))
        && old.iter().all(|item| has(live, item) || !has(now, item))
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
