//! US Government and China, where Resource Graph is older and may lack roles and exemptions.

use super::*;

fn in_cloud(name: &str) -> Repo {
    let mut repo = Repo::new();
    repo.env("ARM_ENVIRONMENT", name)
        .sandbox_option("sovereignGraph", true);
    repo
}

#[test]
fn every_cloud_gives_the_same_tree() {
    let expected = Repo::pulled().files();
    for cloud in ["AzureUSGovernment", "china"] {
        let repo = in_cloud(cloud);
        assert_eq!(repo.azsync(PULL).succeeds().codes(), NOTHING);
        assert_eq!(repo.files(), expected, "{cloud}");
        repo.azsync(DRIFT).succeeds();
    }
}

#[test]
fn a_role_that_only_a_resource_group_can_use_is_pulled_and_followed() {
    const ROLES: &str = "Microsoft.Authorization/roleDefinitions";
    let role = json!({
        "type": ROLES, "name": TENANT_ID,
        "properties": { "roleName": "Narrow", "type": "CustomRole", "assignableScopes": [DATA_ID] },
    });
    let (role_id, file) = (
        id(APPS_ID, ROLES, TENANT_ID),
        at(DATA, &pulled_name(ROLES, TENANT_ID)),
    );
    let repo = in_cloud("AzureUSGovernment");
    repo.put_resource(live(APPS_ID, role))
        .azsync(PULL)
        .succeeds();
    assert_eq!(properties(&repo, &file)["roleName"], "Narrow");
    repo.remove_resource(&role_id);
    assert_eq!(repo.azsync(PULL).succeeds().files(), [("delete", &*file)]);
}

#[test]
fn a_pull_asks_for_no_version_that_the_cloud_does_not_offer() {
    let offered = [
        (DEFINITIONS, "2021-06-01"),
        (ASSIGNMENTS, "2022-06-01"),
        (EXEMPTIONS, "2022-07-01-preview"),
    ];
    let repo = in_cloud("AzureChinaCloud");
    for (kind, version) in offered {
        repo.edit_tenant(|tenant| tenant["apiVersions"][kind] = json!([version]));
    }
    repo.azsync(PULL).succeeds();
    for id in [
        id(CONTOSO_ID, DEFINITIONS, "Require-Tag"),
        id(CONTOSO_ID, ASSIGNMENTS, "baseline"),
    ] {
        repo.edit_resource(&id, |body| body["properties"]["description"] = "New".into());
    }
    let run = repo.azsync(PULL).succeeds();
    for (kind, version) in offered {
        let mut reads = run
            .requests
            .iter()
            .filter(|read| read.path.contains(kind))
            .peekable();
        assert!(reads.peek().is_some(), "{kind}");
        assert!(
            reads.all(|read| text(&read.query).contains(version)),
            "{kind}"
        );
    }
}

#[test]
fn a_pulled_definition_is_deployed_at_an_older_version_in_china() {
    let file = at(CONTOSO, &pulled_name(DEFINITIONS, "require-tag"));
    for (cloud, version) in [("china", "2021-06-01"), ("usgovernment", "2023-04-01")] {
        let mut repo = in_cloud(cloud);
        // With `--sandbox`, templates are evaluated as in the public cloud.
        repo.serve();
        repo.azsync(PULL).succeeds();
        let run = repo.azsync(&["push", &file]).succeeds();
        let template = &run.writes()[0].body["properties"]["template"];
        assert_eq!(template["resources"][0]["apiVersion"], version);
    }
}
