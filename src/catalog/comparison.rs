//! What a comparison has to know about a type: the keys of its lists, and what Azure adds or drops.

use serde_json::Value;

use crate::id::ResourceId;
use crate::json;

/// How the items of a list are told apart, and what counts as a difference between two such lists.
#[derive(Clone, Copy)]
pub struct ListRule {
    /// The members that can name an item. The first that an item has is its key.
    pub keys: &'static [&'static str],
    /// A member that is a further part of the key, in the items that have it.
    pub qualifier: Option<&'static str>,
    pub order: Order,
    /// Whether a template lists every item, so that one more in Azure is a difference. Other lists
    /// may hold children that are declared on their own, or items that Azure manages.
    pub is_complete: bool,
    pub padding: Option<Padding>,
}

/// What the order of a list's items means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Nothing: the items have priorities, or all of them apply.
    Irrelevant,
    /// It may mean something, and Azure may also answer in an order of its own.
    Uncertain,
    Significant,
}

/// Items that Azure adds to a list by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Padding {
    /// Each category that a diagnostic setting leaves out.
    /// <https://github.com/hashicorp/terraform-provider-azurerm/issues/5673>
    DisabledCategories,
    /// The last of a site's access restrictions, which states its default action.
    /// <https://github.com/Azure/arm-template-whatif/issues/82>
    CatchAllRule,
}

impl Padding {
    pub fn includes(self, item: &Value) -> bool {
        let text = |key| json::get_str(item, &[key]);
        match self {
            Self::DisabledCategories => {
                json::get(item, &["enabled"]).is_some_and(|on| on == false || on == "false")
                    && CATEGORIES.keys.iter().any(|key| text(key).is_some())
            }
            Self::CatchAllRule => {
                text("ipAddress") == Some("Any")
                    && matches!(text("name"), Some("Allow all" | "Deny all"))
            }
        }
    }
}

/// The rule of a list that is not in the table.
const NAMED: ListRule = ListRule {
    keys: &["name"],
    qualifier: None,
    order: Order::Uncertain,
    is_complete: false,
    padding: None,
};
const CHILDREN: ListRule = ListRule {
    order: Order::Irrelevant,
    ..NAMED
};
const SET: ListRule = ListRule {
    is_complete: true,
    ..CHILDREN
};
const SEQUENCE: ListRule = ListRule {
    order: Order::Significant,
    ..SET
};
const CATEGORIES: ListRule = ListRule {
    keys: &["category", "categoryGroup"],
    padding: Some(Padding::DisabledCategories),
    ..SET
};

/// The rules, each with the names of the lists that follow it.
#[rustfmt::skip]
const LISTS: &[(ListRule, &[&str])] = &[
    (CHILDREN, &[
        "backendAddressPools", "inboundNatRules", "natRules", "peerings", "privateEndpointConnections",
        "routes", "securityRules", "subnets", "virtualNetworkPeerings",
    ]),
    // One principal can have a policy of its own, and one more for each application that acts for it.
    (ListRule { keys: &["objectId"], qualifier: Some("applicationId"), ..CHILDREN }, &["accessPolicies"]),
    (CATEGORIES, &["logs", "metrics"]),
    (ListRule { keys: &["policyDefinitionReferenceId"], ..SET }, &["policyDefinitions"]),
    (ListRule { padding: Some(Padding::CatchAllRule), ..SET }, &["ipSecurityRestrictions", "scmIpSecurityRestrictions"]),
    (SET, &[
        "applicationRuleCollections", "customRules", "loadBalancingRules", "natRuleCollections",
        "networkRuleCollections", "outboundRules", "policyDefinitionGroups", "probes", "ruleCollections",
    ]),
    (ListRule { order: Order::Uncertain, ..SET }, &["httpListeners", "requestRoutingRules", "rules"]),
    // The first path that matches wins, and the others run one after another.
    (SEQUENCE, &["customize", "initContainers", "pathRules", "stages", "steps"]),
];

/// The rule of the list called `name`. Another type may have a list of that name whose items lack the key.
pub fn list_rule<'v>(name: &str, items: impl Iterator<Item = &'v Value> + Clone) -> ListRule {
    let is_called = |listed: &&str| listed.eq_ignore_ascii_case(name);
    let fits = |rule: &ListRule| {
        let has = |item, key| json::get(item, &[key]).is_some();
        rule.keys == NAMED.keys
            || items.clone().all(|item| !has(item, "name"))
            || (items.clone()).any(|item| rule.keys.iter().any(|key| has(item, key)))
    };
    LISTS
        .iter()
        .find(|(rule, names)| names.iter().any(is_called) && fits(rule))
        .map_or(NAMED, |(rule, _)| *rule)
}

/// Whether a list of items without keys is one whose order means nothing. `holder` is the key around it.
///
/// Any other keeps its order, as DNS servers and a command's arguments must.
pub fn is_unordered(holder: &str, name: &str) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "addressPrefixes", "allowedMethods", "allowedOrigins", "assignableScopes", "contactEmails",
        "destinationAddresses", "destinationAddressPrefixes", "destinationFqdns", "destinationIpGroups",
        "destinationPortRanges", "destinationPorts", "groupNames", "ipProtocols", "ipRules", "notScopes",
        "policyDefinitionReferenceIds", "resourceAccessRules", "serviceEndpoints", "sourceAddresses",
        "sourceAddressPrefixes", "sourceIpGroups", "sourcePortRanges", "targetFqdns", "virtualNetworkRules",
        "zones",
    ];
    // A role's actions, and what an access policy permits.
    holder.eq_ignore_ascii_case("permissions")
        || NAMES.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether the object `name` holds lists that a template declares to be empty by leaving them out.
/// An access policy or a role permits only what it lists.
pub fn has_lists_empty_if_omitted(name: &str) -> bool {
    name.eq_ignore_ascii_case("permissions")
}

/// The lists among a type's properties that a template declares to be empty by leaving them out.
pub fn lists_empty_if_omitted(resource_type: &str) -> &'static [&'static str] {
    match resource_type.eq_ignore_ascii_case(super::DIAGNOSTIC_SETTING) {
        true => &["logs", "metrics"],
        false => &[],
    }
}

/// Whether the value at `path` is or lies in a part of a site's configuration that holds secrets.
/// A read gives a null or an empty value in its place, and whatever it gives is not to be shown.
pub fn is_withheld(resource_type: &str, path: &str) -> bool {
    #[rustfmt::skip]
    const PARTS: [&str; 8] = [
        "appSettings", "azureStorageAccounts", "connectionStrings", "machineKey", "metadata",
        "publishingUsername", "push", "sasUrl",
    ];
    let is_part = |member: &str| PARTS.iter().any(|part| part.eq_ignore_ascii_case(member));
    is_site_config(resource_type)
        && json::path::members(path)
            .take_while(|member| !member.eq_ignore_ascii_case("tags"))
            .any(is_part)
}

/// Whether Azure removes the resource by itself. A script goes once its `retentionInterval` has passed:
/// <https://learn.microsoft.com/en-us/rest/api/resources/deployment-scripts/create>
pub fn expires(id: &ResourceId) -> bool {
    id.is_type("Microsoft.Resources/deploymentScripts")
}

/// Whether a GET gives back what a template wrote to this id.
///
/// Tags have one, and so do four parts of a site's configuration. The other parts hold secrets, and are
/// read by a POST that a reader may not send. A GET of them answers 405: <https://github.com/Azure/arm-template-whatif/issues/65>
pub fn is_comparable(id: &ResourceId) -> bool {
    const READABLE: [&str; 4] = [SIGN_IN_SETTINGS, "logs", "slotConfigNames", "web"];
    if is_site_config(&id.resource_type()) {
        return READABLE
            .iter()
            .any(|name| name.eq_ignore_ascii_case(id.name()));
    }
    id.is_type("Microsoft.Resources/tags") || super::can_be_read_back(id)
}

/// The API version in which to read a resource that a template wrote in the version `written`.
///
/// A site's sign-in settings could be written before they had a GET.
pub fn version_to_compare<'v>(id: &ResourceId, written: Option<&'v str>) -> Option<&'v str> {
    let is_sign_in =
        is_site_config(&id.resource_type()) && id.name().eq_ignore_ascii_case(SIGN_IN_SETTINGS);
    written.max(is_sign_in.then_some("2022-03-01"))
}

const SIGN_IN_SETTINGS: &str = "authsettingsV2";

fn is_site_config(resource_type: &str) -> bool {
    [
        "Microsoft.Web/sites/config",
        "Microsoft.Web/sites/slots/config",
    ]
    .iter()
    .any(|kind| kind.eq_ignore_ascii_case(resource_type))
}
