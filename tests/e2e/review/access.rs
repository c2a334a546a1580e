//! Who gains or loses which role, and where.

mod grants;
mod moves;
mod roles;
mod show;

use serde_json::{Value, json};

use crate::support::*;

const GRANTS: &str = "Microsoft.Authorization/roleAssignments";
const REQUESTS: &str = "Microsoft.Authorization/roleEligibilityScheduleRequests";
const ROLES: &str = "Microsoft.Authorization/roleDefinitions";
const IDENTITIES: &str = "Microsoft.ManagedIdentity/userAssignedIdentities";
pub(super) const READER: &str = "acdd72a7-3385-48ef-bd42-f606fba81ae7";
pub(super) const OWNER: &str = "8e3af657-a8ff-443c-a75c-2fe8c4bcb635";
const USER: &str = "77777777-9999-4999-8999-999999999999";

pub(super) fn grant(name: &str, role: &str) -> Value {
    let properties = json!({ "principalId": USER, "principalType": "User", "roleDefinitionId": id("", ROLES, role) });
    json!({ "type": GRANTS, "apiVersion": "2022-04-01", "name": name, "properties": properties })
}

pub(super) fn with(mut resource: Value, property: &str, value: impl Into<Value>) -> Value {
    resource["properties"][property] = value.into();
    resource
}

/// Sets a property of a file's first resource.
fn set(repo: &Repo, file: &str, property: &str, value: impl Into<Value>) {
    repo.edit_json(file, |file| {
        file["resources"][0]["properties"][property] = value.into()
    });
}

/// The sample tenant with more resources, pulled and marked as deployed.
fn pulled_with(resources: impl IntoIterator<Item = Value>) -> Repo {
    let repo = Repo::new();
    for resource in resources {
        repo.put_resource(resource);
    }
    repo.azsync(PULL).succeeds();
    repo.azsync(PUSH).succeeds();
    repo
}

/// Each entry as `grant Owner on rg-spare`.
fn access(run: &Run) -> Vec<String> {
    let line = |entry: &Value| {
        let (change, role) = (text(&entry["change"]), text(&entry["role"]));
        let scope = text(&entry["scope"]).rsplit('/').next().unwrap();
        format!("{change} {role} on {scope:.12}")
            .trim()
            .to_lowercase()
    };
    let all = run.report["access"].as_array().unwrap();
    all.iter().map(line).collect()
}

/// Commits, and expects the same access of the plan, the preview and the push. Returns the plan.
#[track_caller]
fn assert_alters(repo: &Repo, expected: &[&str]) -> Run {
    repo.commit();
    let runs = [PLAN, PREVIEW, PUSH].map(|command| (command, repo.azsync(command).succeeds()));
    for (command, run) in &runs {
        assert_eq!(access(run), expected, "{command:?}");
    }
    runs.into_iter().next().unwrap().1
}
