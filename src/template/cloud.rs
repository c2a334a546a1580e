//! What `environment()` says of each Azure cloud.

use serde_json::{Value, json};

/// The well-known fields of `environment()` in `AzureCloud`, `AzureUSGovernment` or
/// `AzureChinaCloud`, named in any letter case. A template that reads another gets an unknown.
pub fn environment(cloud: &str) -> Option<Value> {
    let cloud = CLOUDS
        .iter()
        .find(|known| known.name.eq_ignore_ascii_case(cloud))?;
    Some(json!({
        "name": cloud.name,
        "portal": format!("https://{}", cloud.portal),
        "resourceManager": format!("https://{}/", cloud.resource_manager),
        "authentication": {
            "loginEndpoint": format!("https://{}/", cloud.login),
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": {
            "acrLoginServer": cloud.registry,
            "keyvaultDns": cloud.key_vault,
            "sqlServerHostname": cloud.sql,
            "storage": cloud.storage,
        },
    }))
}

struct Cloud {
    name: &'static str,
    portal: &'static str,
    resource_manager: &'static str,
    login: &'static str,
    registry: &'static str,
    key_vault: &'static str,
    sql: &'static str,
    storage: &'static str,
}

const CLOUDS: [Cloud; 3] = [
    Cloud {
        name: "AzureCloud",
        portal: "portal.azure.com",
        resource_manager: "management.azure.com",
        login: "login.microsoftonline.com",
        registry: ".azurecr.io",
        key_vault: ".vault.azure.net",
        sql: ".database.windows.net",
        storage: "core.windows.net",
    },
    Cloud {
        name: "AzureUSGovernment",
        portal: "portal.azure.us",
        resource_manager: "management.usgovcloudapi.net",
        login: "login.microsoftonline.us",
        registry: ".azurecr.us",
        key_vault: ".vault.usgovcloudapi.net",
        sql: ".database.usgovcloudapi.net",
        storage: "core.usgovcloudapi.net",
    },
    Cloud {
        name: "AzureChinaCloud",
        portal: "portal.azure.cn",
        resource_manager: "management.chinacloudapi.cn",
        login: "login.chinacloudapi.cn",
        registry: ".azurecr.cn",
        key_vault: ".vault.azure.cn",
        sql: ".database.chinacloudapi.cn",
        storage: "core.chinacloudapi.cn",
    },
];
