//! A repository with the management group templates of Microsoft's landing zone, byte for byte.
//!
//! It leaves out the variants for other clouds, the lite hierarchy, which is an alternative to the
//! full one, and the templates that need a subscription.

use std::fs;

use serde_json::{Map, Value, json};

use crate::support::*;

/// The name of the top group, with which the names of the others start.
const PREFIX: &str = "alz";

/// The groups that `mgmtGroups.json` makes below the top one, each with its parent. The top is "".
const GROUPS: [(&str, &str); 11] = [
    ("platform", ""),
    ("landingzones", ""),
    ("sandboxes", ""),
    ("decommissioned", ""),
    ("management", "platform"),
    ("connectivity", "platform"),
    ("identity", "platform"),
    ("security", "platform"),
    ("online", "landingzones"),
    ("corp", "landingzones"),
    ("local", "landingzones"),
];

/// The groups that an assignment goes to, by the start of its file's name, much as `eslzArm.json`
/// has it. The first entry that fits counts, and any other assignment goes to `landingzones`.
#[rustfmt::skip]
const ASSIGNED: [(&[&str], &[&str]); 9] = [
    (&["corp"], &["AUDIT-PeDns", "DENY-Hybrid", "DENY-PublicEndpoint", "DENY-PublicIpAddressOnNIC", "DINE-PrivateDNS"]),
    (&["identity"], &["DENY-PublicIpAddress"]),
    (&["identity", "landingzones"], &["DENY-MgmtPorts", "DENY-SubnetWithoutNsg"]),
    (&["platform"], &["DENYACTION"]),
    (&["platform", "landingzones"], &[
        "DINE-ChangeTracking", "DINE-MDFCDefenderSQL", "DINE-TrustedLaunch", "DINE-VMHybrid", "DINE-VMMonitoring",
        "DINE-VMSS", "ENFORCE-Backup", "ENFORCE-SubnetPrivate", "MODIFY-AUM",
    ]),
    (&["local"], &["ENFORCE-ALDO"]),
    (&["decommissioned"], &["ENFORCE-ALZ-Decommissioned"]),
    (&["sandboxes"], &["ENFORCE-ALZ-Sandbox"]),
    (&[""], &[
        "AUDIT-Resource", "AUDIT-Trusted", "AUDIT-Unused", "AUDIT-Zone", "DENY-Classic", "DENY-VMUnmanaged", "DINE-ASB",
        "DINE-ActivityLog", "DINE-Atp", "DINE-MD", "DINE-ResourceDiagnostics", "DINE-ServiceHealth", "ENFORCE-Acsb",
        "ENFORCE-Regulatory",
    ]),
];

/// A repository beside a tenant that has only its root group. The first commit is a pull of that
/// tenant, and the second, which is not pushed yet, adds the landing zone.
pub fn landing_zone() -> Repo {
    let repo = Repo::new();
    repo.edit_tenant(|tenant| {
        let root = tenant["managementGroups"][0].take();
        *tenant = json!({ "tenantId": TENANT_ID, "managementGroups": [root], "resources": [], "sandbox": tenant["sandbox"] });
    });
    repo.azsync(PULL).succeeds();

    add(&repo, "mgmtGroupStructure/mgmtGroups.json", None);
    for group in GROUPS.map(|(group, _)| group).into_iter().chain([""]) {
        repo.write_json(marker(&folder(group)), &generated([]));
    }
    for file in [
        "policyDefinitions/policies.json",
        "policyDefinitions/initiatives.json",
        "roleDefinitions/customRoleDefinitions.json",
        "roleAssignments/roleAssignment.json",
    ] {
        add(&repo, file, Some(""));
    }
    for entry in fs::read_dir(source("policyAssignments")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if name.ends_with(".json") {
            for group in groups_of(&name) {
                add(&repo, &format!("policyAssignments/{name}"), Some(group));
            }
        }
    }
    repo.commit();
    repo
}

/// The folder of a group, such as `corp`, or of the top one for "".
pub fn folder(group: &str) -> String {
    let parent = GROUPS.iter().find(|(name, _)| *name == group);
    let around = parent.map_or(ROOT_GROUP.to_owned(), |(_, parent)| folder(parent));
    format!("{around}/{0} ({0})", name(group))
}

/// The id of a group.
pub fn group_id(group: &str) -> String {
    format!(
        "/providers/Microsoft.Management/managementGroups/{}",
        name(group)
    )
}

fn name(group: &str) -> String {
    format!("{PREFIX}-{group}").trim_end_matches('-').to_owned()
}

fn source(path: &str) -> std::path::PathBuf {
    shared("data/real/landing-zones/managementGroupTemplates").join(path)
}

fn groups_of(assignment: &str) -> &'static [&'static str] {
    let fits = |starts: &[&str]| starts.iter().any(|start| assignment.starts_with(start));
    let entry = ASSIGNED.iter().find(|(_, starts)| fits(starts));
    entry.map_or(&["landingzones"], |(groups, _)| groups)
}

/// Copies a template into the folder of a group, or of the root, and writes its parameter file.
fn add(repo: &Repo, file: &str, group: Option<&str>) {
    let content = fs::read_to_string(source(file)).unwrap();
    let template: Value = json5::from_str(&content).unwrap();
    let mut values = values(group.unwrap_or_default());
    let is_wanted = |name: &str| {
        let declared = template["parameters"].get(name);
        declared.is_some_and(|declared| {
            declared.get("defaultValue").is_none() || name == "platformScope"
        })
    };
    values.retain(|name, _| is_wanted(name));
    let stem = file.rsplit('/').next().unwrap().trim_end_matches(".json");
    let folder = group.map_or(ROOT_GROUP.to_owned(), folder);
    repo.write(at(&folder, &format!("{stem}.json")), content)
        .write_json(
            at(&folder, &format!("{stem}.parameters.json")),
            &parameters(values.into()),
        );
}

/// A value for each parameter that some template needs. The resources that they name need not exist.
fn values(group: &str) -> Map<String, Value> {
    let management = "/subscriptions/aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa/resourceGroups/alz-mgmt";
    let workspace = id(
        management,
        "Microsoft.OperationalInsights/workspaces",
        "alz-law",
    );
    let values = json!({
        "topLevelManagementGroupPrefix": PREFIX,
        "scope": group_id(group),
        "platformScope": group_id("platform"),
        "location": "northeurope",
        "workspaceRegion": "northeurope",
        "logAnalyticsResourceId": workspace,
        "userWorkspaceResourceId": workspace,
        "laCategory": "allLogs",
        "emailContactAsc": "security@example.invalid",
        "dnsZoneResourceGroupId": management,
        "dataCollectionRuleResourceId": id(management, "Microsoft.Insights/dataCollectionRules", "alz-dcr"),
        "userAssignedIdentityResourceId": id(management, "Microsoft.ManagedIdentity/userAssignedIdentities", "alz-ama"),
        "ddosPlanResourceId": id(management, "Microsoft.Network/ddosProtectionPlans", "alz-ddos"),
        "resourceName": "alz-ama",
        "resourceType": "Microsoft.ManagedIdentity/userAssignedIdentities",
        "principalId": "77777777-9999-4999-8999-999999999999",
        "roleDefinitionId": "acdd72a7-3385-48ef-bd42-f606fba81ae7",
        "policyAssignmentName": "Enforce-SOC2",
        "policySetDefinitionId": "/providers/Microsoft.Authorization/policySetDefinitions/4054785f-702b-4a98-9215-009cbd58b141",
        "policySetDefinitionDisplayName": "SOC 2 Type 2",
        "policySetDefinitionDescription": "The controls of SOC 2 Type 2",
    });
    values.as_object().unwrap().clone()
}
