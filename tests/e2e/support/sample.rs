//! The folders and ids of the sample tenant, `fixtures/tenant.json`, and templates to deploy into it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

macro_rules! folder {
    ($($part:literal),*) => {
        concat!("root/tenant root group (11111111-1111-4111-8111-111111111111)" $(, "/", $part)*)
    };
}
macro_rules! connectivity {
    ($($part:literal)?) => {
        folder!(
            "contoso (contoso)/platform coreshared eu (contoso-platform)",
            "connectivity prod (aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa)" $(, $part)?
        )
    };
}
macro_rules! apps {
    ($($part:literal)?) => {
        folder!(
            "contoso (contoso)/landing zones (contoso-lz)/corp (contoso-corp)",
            "corp apps prod01 (bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb)" $(, $part)?
        )
    };
}

pub const TENANT_ID: &str = "11111111-1111-4111-8111-111111111111";

// Management groups.
pub const ROOT_GROUP: &str = folder!();
pub const CONTOSO: &str = folder!("contoso (contoso)");
pub const CONTOSO_ID: &str = "/providers/Microsoft.Management/managementGroups/contoso";
pub const PLATFORM: &str = folder!("contoso (contoso)/platform coreshared eu (contoso-platform)");
pub const PLATFORM_ID: &str = "/providers/Microsoft.Management/managementGroups/contoso-platform";
pub const CORP: &str = folder!("contoso (contoso)/landing zones (contoso-lz)/corp (contoso-corp)");
pub const CORP_ID: &str = "/providers/Microsoft.Management/managementGroups/contoso-corp";

// A subscription under PLATFORM. It and its resource group are locked against deletion.
pub const CONNECTIVITY: &str = connectivity!();
pub const CONNECTIVITY_ID: &str = "/subscriptions/aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa";
pub const HUB: &str = connectivity!("rg-hub");
pub const HUB_ID: &str =
    "/subscriptions/aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa/resourceGroups/rg-hub";

// A subscription under CORP, one resource group with resources and an empty one. None is locked.
pub const APPS: &str = apps!();
pub const APPS_ID: &str = "/subscriptions/bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb";
pub const DATA: &str = apps!("rg-data");
pub const DATA_ID: &str =
    "/subscriptions/bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb/resourceGroups/rg-data";
pub const SPARE: &str = apps!("rg-spare");
pub const SPARE_ID: &str =
    "/subscriptions/bbbbbbbb-bbbb-4bbb-8bbb-bbbbbbbbbbbb/resourceGroups/rg-spare";

pub const ROUTE_TABLES: &str = "Microsoft.Network/routeTables";

/// The path of `name` in `folder`.
pub fn at(folder: &str, name: &str) -> String {
    format!("{folder}/{name}")
}

/// The id of a resource in `scope`.
pub fn id(scope: &str, resource_type: &str, name: &str) -> String {
    format!("{scope}/providers/{resource_type}/{name}")
}

/// A hand-written template that declares `resources`.
pub fn template(resources: impl IntoIterator<Item = Value>) -> Value {
    json!({
        "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
        "contentVersion": "1.0.0.0",
        "resources": resources.into_iter().collect::<Vec<_>>(),
    })
}

/// A parameter file that gives each member of the object `values`.
pub fn parameters(values: Value) -> Value {
    let values = values.as_object().expect("values by name").iter();
    json!({
        "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#",
        "contentVersion": "1.0.0.0",
        "parameters": values.map(|(name, value)| (name, json!({ "value": value }))).collect::<Value>(),
    })
}

/// The simplest resource for a resource group.
pub fn route_table(name: &str) -> Value {
    json!({ "type": ROUTE_TABLES, "apiVersion": "2024-05-01", "name": name, "location": "northeurope", "properties": {} })
}

/// A file in `fixtures/`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(name)
}

/// A path in the data beside the repository. Tests that use it are ignored by default.
pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(path)
}
