//! A pull does not take Azure's listings for the whole truth.

mod clouds;
mod governance;
mod hierarchy;

use serde_json::{Value, json};

use crate::support::*;

const DRIFT: &[&str] = &["drift", "--detailed-exitcode"];
const EXEMPTIONS: &str = "Microsoft.Authorization/policyExemptions";
const GRANTS: &str = "Microsoft.Authorization/roleAssignments";

fn root_id() -> String {
    CONTOSO_ID.replace("contoso", TENANT_ID)
}

/// The `properties` of a pulled template's resource.
fn properties(repo: &Repo, file: &str) -> Value {
    repo.read_json(file)["resources"][0]["properties"].take()
}
