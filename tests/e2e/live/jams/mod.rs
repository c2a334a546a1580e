//! No commit jams the pushes after it.

mod firewalls;
mod grants;
mod identities;
mod leftovers;
mod locks;
mod policy;
mod special_types;
mod successors;

use serde_json::{Value, json};

use crate::support::*;

const GRANTS: &str = "Microsoft.Authorization/roleAssignments";
const IDENTITIES: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";
const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
const OWNER: &str = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";
const USER: &str = "77777777-9999-4999-8999-999999999999";

/// The sample tenant's folders, where removing a template deletes its resources.
fn deleting() -> Repo {
    let repo = folders();
    repo.setting("Core.CustomTemplateResourceDeletion", true)
        .commit();
    repo
}

/// The sample tenant with more resources, pulled with its locks and marked as deployed.
fn pulled_with(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::new();
    for resource in resources {
        repo.put_resource(resource);
    }
    repo.setting("Core.SkipLock", false).commit();
    repo.azsync(PULL).succeeds();
    repo.azsync(PUSH).succeeds();
    repo
}

/// A repository in which the user is a reader of the spare group, and that grant's pulled file.
fn reader() -> (Repo, String) {
    let repo = pulled_with([live(SPARE_ID, grant("old", READER))]);
    (repo, spare(&pulled_name(GRANTS, "old")))
}

fn grant_id(name: &str) -> String {
    id(SPARE_ID, GRANTS, name)
}

/// The role that a grant has in Azure, or the empty text.
fn live_role(repo: &Repo, name: &str) -> String {
    let body = repo.resource(&grant_id(name)).unwrap_or_default();
    let role = text(&body["properties"]["roleDefinitionId"]);
    role.rsplit('/').next().unwrap().to_owned()
}

fn other_definition() -> String {
    id(CONTOSO_ID, DEFINITIONS, "append-cost-center")
}

fn role(guid: &str) -> String {
    id("", "Microsoft.Authorization/roleDefinitions", guid)
}

fn grant(name: &str, guid: &str) -> Value {
    json!({ "type": GRANTS, "apiVersion": "2022-04-01", "name": name, "properties": { "principalId": USER, "roleDefinitionId": role(guid) } })
}

fn lock(level: &str) -> Value {
    json!({ "type": LOCKS, "apiVersion": "2020-05-01", "name": "hold", "properties": { "level": level } })
}

/// Sets a property of a file's first resource.
fn set(repo: &Repo, file: &str, property: &str, value: impl Into<Value>) {
    repo.edit_json(file, |file| {
        file["resources"][0]["properties"][property] = value.into()
    });
}

fn revert(repo: &Repo) {
    repo.git(&["revert", "--no-edit", "HEAD"]);
}

/// Commits, and pushes in vain.
#[track_caller]
fn refused(repo: &Repo, code: &str) -> Run {
    repo.commit();
    repo.azsync(PUSH).fails_with(code).writes_nothing()
}

/// Commits, and pushes while Azure refuses to write one resource.
#[track_caller]
fn push_and_fail_at(repo: &Repo, id: &str) {
    repo.sandbox_option("failing", json!([id])).commit();
    repo.azsync(PUSH).fails_with("deployment-failed");
    repo.sandbox_option("failing", json!([]));
}

/// Neither a push nor a pull has anything left to do.
#[track_caller]
fn assert_settled(repo: &Repo) {
    repo.azsync(PUSH).succeeds().writes_nothing();
    repo.azsync(PULL).succeeds();
    repo.azsync(PUSH).succeeds().writes_nothing();
    repo.azsync(&["drift"]).succeeds().changes_no_file();
}
