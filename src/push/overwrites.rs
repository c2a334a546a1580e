//! The changes that were made in Azure and that a push undoes.
//!
//! A live value was changed in Azure if no version of a file that Azure may have been sent has it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::sent::Sent;
use super::snapshot::Snapshot;
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::diff::{self, Property, Reading};
use crate::history::Attempt;
use crate::id::ResourceId;
use crate::model::{Model, Origin};
use crate::path::RepoPath;
use crate::plan::{Action, Cause, Change, Deploy, Finding, Held, Inputs, Step, StepId, Wanted};
use crate::template::Presence;

/// The trees that Azure was given before this push.
#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub base: &'a Model<'a>,
    pub attempts: &'a [(&'a Attempt, Model<'a>)],
    /// Whether a push of the base is known to have succeeded. If not, the base is a guess.
    pub is_recorded: bool,
}

pub struct Overwrite {
    pub step: StepId,
    pub file: RepoPath,
    pub id: ResourceId,
    pub undone: Undone,
}

/// What was done to the resource in Azure.
pub enum Undone {
    /// The values at these paths were changed.
    Edit(Vec<String>),
    /// No file declares the values at these paths. Only the write shows whether they are lost.
    Undeclared(Vec<String>),
    Deletion,
    /// It was added to its parent's list.
    Addition,
}

/// One way in which a file has declared a resource.
struct Version {
    body: Value,
    /// A pulled file has all of a resource's values, and a template only those that it cares about.
    is_pulled: bool,
}

/// What each step would overwrite, given what Azure holds now.
pub fn find(
    steps: &[Step],
    inputs: &Inputs,
    deployed: Deployed,
    live: &Snapshot,
) -> Vec<Overwrite> {
    let mut found = Vec::new();
    for (step, deploy) in steps.iter().filter_map(|step| Some((step, step.deploy()?))) {
        let mut note = |id: &ResourceId, undone| {
            found.push(Overwrite {
                step: step.id,
                file: step.file().clone(),
                id: id.clone(),
                undone,
            })
        };
        let versions = deployed.versions(deploy, live);
        for sent in Sent::all(deploy) {
            if let Some((body, earlier)) = live.body(sent.id).zip(versions.get(sent.id)) {
                let paths = edited_paths(sent, earlier, body);
                let undeclared = undeclared_paths(sent, earlier, body, &paths);
                if !paths.is_empty() {
                    note(sent.id, Undone::Edit(paths));
                }
                if !undeclared.is_empty() {
                    note(sent.id, Undone::Undeclared(undeclared));
                }
            }
        }
        // A redeployment may be the first to send a file, and removes children only on request.
        if matches!(inputs.wanted, Wanted::Changes { .. }) {
            for id in deployed.missing(deploy, live) {
                if !inputs.stale.was_deleted(&id) && !catalog::expires(&id) {
                    note(&id, Undone::Deletion);
                }
            }
            let children = step.changes.iter().filter_map(removed_child);
            children
                .filter(|child| {
                    deploy.loaded.origin != Origin::Pulled && !deployed.had_written(child)
                })
                .filter(|child| {
                    child
                        .parent()
                        .is_some_and(|parent| versions.contains_key(&parent))
                })
                .for_each(|child| note(child, Undone::Addition));
        }
    }
    found
}

impl Deployed<'_> {
    /// The base, and each attempt that sent this file.
    fn models(&self, file: &RepoPath) -> impl Iterator<Item = &Model<'_>> {
        let attempts = self
            .attempts
            .iter()
            .filter(move |(attempt, _)| attempt.has_sent(file));
        [self.base]
            .into_iter()
            .chain(attempts.map(|(_, model)| model))
    }

    /// The earlier versions of each of a deployment's resources that exists.
    /// A copy counts only for its own file: it may hold a change that was pulled from Azure.
    fn versions(&self, deploy: &Deploy, live: &Snapshot) -> BTreeMap<ResourceId, Vec<Version>> {
        let now = &deploy.loaded;
        let ids = now.identified().map(|(id, _)| id);
        let ids = Vec::from_iter(ids.filter(|id| live.body(id).is_some()));
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for model in self.models(now.unit.path()).filter(|_| !ids.is_empty()) {
            // This makes sure that the unit's earlier self is among the answers.
            let own = model.units_of(now.unit.path());
            let own = own
                .iter()
                .filter(|unit| unit.path() == now.unit.path() && !model.is_unit_ignored(unit));
            let own = own.filter_map(|unit| model.load(unit).loaded());
            let own = Vec::from_iter(own.flat_map(|loaded| loaded.declarations()).map(Into::into));
            let mut found = [own, model.written_by_name(&ids)].concat();
            let ownerless = ids
                .iter()
                .filter(|id| !found.iter().any(|known| known.id == ***id));
            found.extend(Vec::from_iter(
                ownerless.flat_map(|id| model.pulled_declarations(id)),
            ));
            for declared in found {
                versions
                    .entry(declared.id.clone())
                    .or_default()
                    .push(Version {
                        body: declared.body.clone(),
                        is_pulled: !declared.is_written(),
                    });
            }
        }
        versions
    }

    /// The resources that the last push left in Azure, that are gone, and that the deployment makes again.
    fn missing(&self, deploy: &Deploy, live: &Snapshot) -> Vec<ResourceId> {
        let now = &deploy.loaded;
        // An attempt may itself have deleted them.
        if !self.is_recorded || !self.attempts.is_empty() || self.base.is_unit_ignored(&now.unit) {
            return Vec::new();
        }
        let units = self.base.units_of(now.unit.path());
        let own = units.iter().find(|unit| unit.path() == now.unit.path());
        let Some(earlier) = own.and_then(|unit| self.base.load(unit).loaded()) else {
            return Vec::new();
        };
        let is_made_again = |id: &ResourceId| {
            live.state(id) == Held::Absent
                && deploy.sends_as_written(id)
                && now.identified().any(|(own, _)| own == id)
        };
        let deployed = earlier.identified();
        deployed
            .filter(|(id, resource)| resource.presence == Presence::Deployed && is_made_again(id))
            .map(|(id, _)| id.clone())
            .collect()
    }

    fn had_written(&self, id: &ResourceId) -> bool {
        let mut models = [self.base]
            .into_iter()
            .chain(self.attempts.iter().map(|(_, model)| model));
        models.any(|model| model.known_owner_nearby(id).is_some())
    }
}

fn removed_child(change: &Change) -> Option<&ResourceId> {
    let is_child = matches!(change.cause, Some(Cause::List(..)));
    change
        .id()
        .filter(|_| is_child && change.action == Action::Delete)
}

/// The places where Azure differs from every earlier version, and will not stay as it is.
fn edited_paths(sent: Sent, earlier: &[Version], live: &Value) -> Vec<String> {
    let live = sent.part_of(live);
    let from = |body: &Value, is_pulled| departures(sent.id, &sent.part_of(body), is_pulled, &live);
    let mut earlier = earlier
        .iter()
        .map(|version| from(&version.body, version.is_pulled));
    let mut edits = earlier.next().unwrap_or_default();
    for other in earlier {
        edits.retain(|edit| touches(&other, &edit.path));
    }
    let from_now = from(sent.body, sent.deploy.loaded.origin == Origin::Pulled);
    edits.retain(|edit| match diff::nearest(sent.body, &edit.path) {
        Some(now) => touches(&from_now, &edit.path) && !keeps_list_edit(edit, now),
        None => edit.after.is_some() && (edit.before.is_some() || touches(&from_now, &edit.path)),
    });
    edits.into_iter().map(|edit| edit.path).collect()
}

/// The places where Azure has a value that no version declares, other than the `edited` ones.
fn undeclared_paths(
    sent: Sent,
    earlier: &[Version],
    live: &Value,
    edited: &[String],
) -> Vec<String> {
    let is_declared = |path: &String| {
        let mut bodies = earlier.iter().map(|version| &version.body);
        edited.contains(path) || bodies.any(|body| diff::nearest(body, path).is_some())
    };
    let added = additions(&sent.part_of(sent.body), &sent.part_of(live)).map(|added| added.path);
    added.filter(|path| !is_declared(path)).collect()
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
    let added =
        additions(declared, live).filter(|added| is_lost(added) && !touches(&found, &added.path));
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

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.values().all(is_empty),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether one of the differences is at `path`, within it or around it.
pub fn touches(differences: &[Property], path: &str) -> bool {
    let is_within = |inner: &str, outer: &str| {
        let rest = inner.strip_prefix(outer);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let path = path.to_lowercase();
    let mut paths = differences.iter().map(|found| found.path.to_lowercase());
    paths.any(|other| is_within(&path, &other) || is_within(&other, &path))
}

impl Overwrite {
    /// For a push that has yet to write. It is an error if the push must stop.
    pub fn foreseen(&self, must_stop: bool) -> Option<Diagnostic> {
        let warning = match self.undone {
            Undone::Undeclared(_) => return None,
            _ => self.warning("would undo"),
        };
        Some(match must_stop {
            false => warning.with_hint("to keep that change, make it in the file too"),
            true => warning.with_severity(Severity::Error).with_hint(
                "make that change in the file too (`--dry-run` shows Azure's values), or undo it in Azure; to overwrite it, push once with `Azsync.OnDrift` set to `warn`",
            ),
        })
    }

    /// For a push that has written, if the changes that the step `made` bear it out.
    pub fn confirmed(mut self, made: &[Change]) -> Option<Diagnostic> {
        let change = made.iter().find(|change| change.id() == Some(&self.id))?;
        let is_unseen = change.cause == Some(Cause::Result(Finding::NotCompared));
        let has_happened = match &mut self.undone {
            Undone::Undeclared(paths) => {
                // Azure itself may change a value that it computes, and does not drop one.
                let is_lost = |found: &&Property| match &found.after {
                    None | Some(Value::Bool(_)) => true,
                    Some(value) => is_empty(value),
                };
                let lost = Vec::from_iter(change.properties.iter().filter(is_lost).cloned());
                paths.retain(|path| touches(&lost, path));
                !paths.is_empty()
            }
            _ if is_unseen => true,
            // It was replaced.
            Undone::Edit(_) if change.action == Action::Create => true,
            Undone::Edit(paths) => {
                paths.retain(|path| touches(&change.properties, path));
                !paths.is_empty()
            }
            Undone::Deletion => change.action == Action::Create,
            Undone::Addition => change.action == Action::Delete,
        };
        has_happened.then(|| {
            self.warning("undid")
                .with_hint("if that was wanted, put it in the file and push again")
        })
    }

    fn warning(&self, verb: &str) -> Diagnostic {
        let id = &self.id;
        let values = |paths: &[String]| {
            let paths = Vec::from_iter(paths.iter().map(|path| format!("`{path}`")));
            format!("{} of `{id}`", paths.join(", "))
        };
        let undoes = |what| format!("this push {verb} a change that was made in Azure: {what}");
        let message = match &self.undone {
            Undone::Edit(paths) => undoes(values(paths)),
            Undone::Deletion => undoes(format!("the deletion of `{id}`")),
            Undone::Addition => undoes(format!("the creation of `{id}`")),
            Undone::Undeclared(paths) => format!(
                "this push reset what was set in Azure and in no file: {}",
                values(paths)
            ),
        };
        Diagnostic::warning(Code::ChangedInAzure, message).in_file(&self.file)
    }
}
