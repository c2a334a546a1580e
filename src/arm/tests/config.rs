//! Choosing the cloud, endpoint and credential. No client is made here, so nothing connects.

use crate::arm::sign_in::Credential;
use crate::arm::{Auth, Config, Error};

/// Reads variables written as `A=1 B=2`.
fn read(variables: &str, auth: Auth) -> Result<Config, Error> {
    let pairs = variables
        .split_whitespace()
        .map(|pair| pair.split_once('=').unwrap());
    Config::from_variables(
        &pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        auth,
    )
}

const APP: &str = "AZURE_TENANT_ID=t ARM_CLIENT_ID=c";
const GITHUB: &str =
    "ACTIONS_ID_TOKEN_REQUEST_URL=https://ci.test/?a ACTIONS_ID_TOKEN_REQUEST_TOKEN=r";
const PIPELINES: &str = "SYSTEM_OIDCREQUESTURI=https://ci.test/ SYSTEM_ACCESSTOKEN=r";

#[test]
fn the_variables_choose_one_credential() {
    let cases = [
        (String::new(), "the Azure CLI"),
        (
            format!("ARM_TENANT_ID=t ARM_CLIENT_ID= ARM_CLIENT_SECRET= {GITHUB}"),
            "the Azure CLI",
        ),
        (
            "IDENTITY_ENDPOINT=http://127.0.0.1:1/ IDENTITY_HEADER=h".into(),
            "the Azure CLI",
        ),
        (
            format!("{APP} AZURE_CLIENT_SECRET=s AZSYNC_ACCESS_TOKEN=x"),
            "the token in AZSYNC_ACCESS_TOKEN",
        ),
        (
            format!("{APP} ARM_TENANT_ID=T ARM_CLIENT_SECRET=s {GITHUB}"),
            "a client secret",
        ),
        (
            format!("{APP} AZURE_CLIENT_CERTIFICATE_PATH=a.pem"),
            "a certificate",
        ),
        (
            format!("{APP} AZURE_FEDERATED_TOKEN_FILE=a"),
            "workload identity",
        ),
        (format!("{APP} ARM_CLIENT_SECRET= {GITHUB}"), "GitHub OIDC"),
        (
            format!("{APP} ARM_CLIENT_SECRET=$(SECRET) AZURE_SERVICE_CONNECTION_ID=s {PIPELINES}"),
            "Azure Pipelines OIDC",
        ),
    ];
    for (variables, method) in cases {
        assert_eq!(
            read(&variables, Auth::Auto).unwrap().sign_in_method(),
            method,
            "{variables}"
        );
    }
}

#[test]
fn a_mistake_names_its_remedy_and_never_a_secret() {
    let cases = [
        (
            format!("{APP} AZURE_CLIENT_SECRET=hunter2 ARM_CLIENT_SECRET=HUNTER2"),
            "`AZURE_CLIENT_SECRET` and `ARM_CLIENT_SECRET`",
        ),
        (
            format!("{APP} ARM_TENANT_ID=other"),
            "`AZURE_TENANT_ID` and `ARM_TENANT_ID`",
        ),
        (
            "AZURE_CLIENT_ID=c AZURE_CLIENT_SECRET=hunter2".into(),
            "needs `AZURE_TENANT_ID`",
        ),
        (
            "AZURE_TENANT_ID=t AZURE_CLIENT_SECRET=hunter2".into(),
            "needs `AZURE_CLIENT_ID`",
        ),
        (format!("{APP} GITHUB_ACTIONS=true"), "id-token: write"),
        (APP.into(), "unset the client id"),
        (
            format!("{APP} AZURE_SERVICE_CONNECTION_ID=s"),
            "SYSTEM_ACCESSTOKEN",
        ),
        (
            format!("{APP} {GITHUB} AZURE_AUTHORITY_HOST=http://127.0.0.1:1"),
            "not an https address",
        ),
        ("ARM_ENVIRONMENT=Mars".into(), "AzureChinaCloud"),
        (
            "ARM_ENVIRONMENT=china AZURE_ENVIRONMENT=AzureCloud".into(),
            "different values",
        ),
        ("AZSYNC_ARM_ENDPOINT=http://arm.test".into(), "unencrypted"),
        (
            "AZSYNC_ARM_ENDPOINT=http://127.0.0.1.arm.test".into(),
            "unencrypted",
        ),
        (
            "AZSYNC_ARM_ENDPOINT=https://me:hunter2@arm.test".into(),
            "user name or password",
        ),
        (
            "AZSYNC_OPERATION_TIMEOUT=0".into(),
            "whole number of seconds",
        ),
    ];
    for (variables, expected) in cases {
        let error = format!("{:?}", read(&variables, Auth::Auto).err());
        assert!(
            error.contains(expected) && !error.to_lowercase().contains("hunter2"),
            "{variables}: {error}"
        );
    }
}

#[test]
fn half_of_managed_identitys_pair_of_variables_is_refused() {
    for variables in ["IDENTITY_ENDPOINT=http://127.0.0.1:1/", "IDENTITY_HEADER=h"] {
        let error = read(variables, Auth::ManagedIdentity).err().unwrap();
        assert!(error.to_string().starts_with("only one of"), "{error}");
    }
}

#[test]
fn each_cloud_has_its_own_addresses() {
    let cases = [
        ("", "management.azure.com", "login.microsoftonline.com"),
        (
            "azureusgovernment",
            "management.usgovcloudapi.net",
            "login.microsoftonline.us",
        ),
        (
            "AzureChinaCloud",
            "management.chinacloudapi.cn",
            "login.chinacloudapi.cn",
        ),
    ];
    for (cloud, endpoint, authority) in cases {
        let config = read(
            &format!("{APP} ARM_CLIENT_SECRET=s ARM_ENVIRONMENT={cloud}"),
            Auth::Auto,
        )
        .unwrap();
        let Credential::Application(application) = &config.credential else {
            panic!("{cloud}")
        };
        assert_eq!(config.endpoint().as_str(), format!("https://{endpoint}/"));
        assert_eq!(
            application.authority.as_str(),
            format!("https://{authority}/")
        );
    }
}
