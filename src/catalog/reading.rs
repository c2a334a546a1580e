//! Which types Azure does not return after a write, and which it returns late.

use super::{DIAGNOSTIC_SETTING, RESOURCE_GROUP, is_governance, is_operation};
use crate::id::ResourceId;

/// The types that have a PUT and no GET in <https://github.com/Azure/bicep-types-az>. Some can be deleted.
const WITHOUT_GET: [&str; 15] = [
    "Microsoft.Advisor/configurations",
    "Microsoft.ApiManagement/service/gateways/apis",
    "Microsoft.ApiManagement/service/groups/users",
    "Microsoft.ApiManagement/service/notifications/recipientEmails",
    "Microsoft.ApiManagement/service/notifications/recipientUsers",
    "Microsoft.ApiManagement/service/products/apis",
    "Microsoft.ApiManagement/service/products/groups",
    "Microsoft.ApiManagement/service/workspaces/groups/users",
    "Microsoft.ApiManagement/service/workspaces/notifications/recipientEmails",
    "Microsoft.ApiManagement/service/workspaces/notifications/recipientUsers",
    "Microsoft.Sql/servers/databases/dataMaskingPolicies/rules",
    "Microsoft.Web/sites/functions/keys",
    "Microsoft.Web/sites/slots/functions/keys",
    "Microsoft.Web/staticSites/builds/config",
    "Microsoft.Web/staticSites/config",
];

/// The types that Azure may keep under another name than the one that was written.
/// <https://github.com/Azure/azure-rest-api-specs/issues/20765>
const RENAMED: [&str; 2] = [
    "Microsoft.Web/sites/slots/virtualNetworkConnections",
    "Microsoft.Web/sites/virtualNetworkConnections",
];

/// Whether a GET of the id shows what a deployment wrote there.
pub fn can_be_read_back(id: &ResourceId) -> bool {
    let mut unreadable = WITHOUT_GET.iter().chain(&RENAMED);
    !is_operation(id) && !unreadable.any(|kind| id.is_type(kind))
}

/// Whether reads of the type are known to miss a write for minutes.
/// <https://github.com/hashicorp/terraform-provider-azurerm/issues/9379>,
/// <https://github.com/hashicorp/terraform-provider-azurerm/issues/30249>
pub fn shows_late(id: &ResourceId) -> bool {
    let kind = id.resource_type().to_lowercase();
    is_governance(id)
        || kind.starts_with("microsoft.management/")
        || id.is_type(DIAGNOSTIC_SETTING)
        || id.is_type(RESOURCE_GROUP)
}
