//! The fields that a template may set and a read does not return.

use crate::json;

/// The fields that are write-only in any type, at any depth outside tags.
const ENDINGS: [&str; 7] = [
    "createmode",
    "customdata",
    "password",
    "protectedsettings",
    "secret",
    "securevalue",
    "sharedkey",
];

/// The write-only members of `properties`, by type.
#[rustfmt::skip]
const OF_TYPE: &[(&str, &[&str])] = &[
    ("Microsoft.KeyVault/vaults/secrets", &["value"]),
    ("Microsoft.Resources/deploymentScripts", &["storageAccountSettings"]),
    ("Microsoft.Sql/servers/databases", &["sampleName", "sourceDatabaseId", "restorePointInTime"]),
    ("Microsoft.Subscription/aliases", &["additionalProperties", "billingScope", "displayName", "workload"]),
    ("Microsoft.Web/sites", &["siteConfig"]),
    ("Microsoft.Web/sites/slots", &["siteConfig"]),
];

/// Whether the value at `path`, such as `properties.osProfile.adminPassword`, is or lies in such a field.
pub fn is_write_only(resource_type: &str, path: &str) -> bool {
    let path = path.to_lowercase();
    let Some(inner) = path.strip_prefix("properties.") else {
        return false;
    };
    let keys = || json::path::members(inner).take_while(|key| *key != "tags");
    let is_of_type = |member: &&str| keys().next() == Some(&member.to_lowercase());
    keys().any(|key| ENDINGS.iter().any(|ending| key.ends_with(ending)))
        || OF_TYPE.iter().any(|(kind, members)| {
            kind.eq_ignore_ascii_case(resource_type) && members.iter().any(is_of_type)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_write_only_by_its_name_or_by_its_type() {
        let site = "microsoft.web/sites";
        assert!(is_write_only("A.B/c", "properties.osProfile.adminPassword"));
        assert!(is_write_only(site, "properties.siteConfig.appSettings[0]"));
        assert!(!is_write_only("A.B/c", "properties.siteConfig"));
        assert!(!is_write_only(site, "properties.httpsOnly"));
        assert!(!is_write_only(site, "tags.secret"));
        assert!(!is_write_only("A.B/c", "properties.tags.secret"));
        assert!(!is_write_only("A.B/c", "properties.rules[a.secret].port"));
    }
}
