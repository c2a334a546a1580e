//! Policy and roles, where Resource Graph or a provider says too much or too little.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::*;

const BUILT_IN: &str =
    "/providers/Microsoft.Authorization/policyDefinitions/e56962a6-4747-49cd-b67b-bf8b01975c4c";

/// The id and file of one grant each on a management group, a subscription and a resource group.
fn grants() -> [(String, String); 3] {
    [
        (CONTOSO_ID, CONTOSO, "8f09853a-1ba4-5760-80b1-2e97e440f272"),
        (APPS_ID, APPS, "cea18b46-f8b7-5dc7-bb32-2357a9172481"),
        (DATA_ID, DATA, "79cc9952-7316-5b30-9f63-9e78ac233a07"),
    ]
    .map(|(scope, folder, name)| {
        (
            id(scope, GRANTS, name),
            at(folder, &pulled_name(GRANTS, name)),
        )
    })
}

fn account_id() -> String {
    id(
        DATA_ID,
        "Microsoft.Storage/storageAccounts",
        "stcontosodata",
    )
}

fn set_in_azure(repo: &Repo, id: &str, property: &str, value: &str) {
    repo.edit_resource(id, |body| body["properties"][property] = value.into());
}

/// Deletes a resource through the API, which the tenant file alone would not tell Resource Graph.
fn delete_in_portal(repo: &mut Repo, id: &str) {
    let url = repo.serve();
    let host = url.trim_start_matches("http://").trim_end_matches('/');
    let mut stream = TcpStream::connect(host).unwrap();
    let headers = format!("host: {host}\r\nauthorization: Bearer x\r\nconnection: close");
    write!(
        stream,
        "DELETE {id}?api-version=2024-01-01 HTTP/1.1\r\n{headers}\r\n\r\n"
    )
    .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    repo.stop_serving();
}

#[test]
fn microsofts_own_assignments_get_no_file() {
    let repo = Repo::new();
    for kind in ["SystemHidden", "System", "Custom", "NotSpecified"] {
        let mut body = live(&root_id(), assignment(&format!("typed-{kind}"), BUILT_IN));
        body["properties"]["assignmentType"] = kind.into();
        repo.put_resource(body);
    }
    let run = repo.azsync(PULL).succeeds();
    let mut pulled = run.files();
    pulled.retain(|(_, path)| path.contains("typed-"));
    let [custom, unspecified] = ["typed-custom", "typed-notspecified"]
        .map(|name| at(ROOT_GROUP, &pulled_name(ASSIGNMENTS, name)));
    assert_eq!(pulled, [("add", &*custom), ("add", &unspecified)]);
    assert_eq!(run.codes(), NOTHING);
    repo.azsync(DRIFT).succeeds();
}

#[test]
fn a_committed_file_of_microsofts_assignment_is_no_drift_and_goes_without_a_deletion() {
    let mut hidden = assignment("sys.mfa-write", BUILT_IN);
    hidden["properties"]["assignmentType"] = "SystemHidden".into();
    let hidden_id = id(&root_id(), ASSIGNMENTS, "sys.mfa-write");
    let file = at(ROOT_GROUP, &pulled_name(ASSIGNMENTS, "sys.mfa-write"));
    let repo = Repo::new();
    repo.put_resource(live(&root_id(), hidden.clone()))
        .azsync(&["pull"])
        .succeeds();
    repo.write_json(&file, &generated([hidden])).commit();
    repo.write("README.md", "The tree is deployed.").deploy();
    set_in_azure(&repo, &hidden_id, "enforcementMode", "DoNotEnforce");
    // Nothing says that Azure answers a direct read of it.
    repo.sandbox_option("unreadable", json!([hidden_id]));

    repo.azsync(DRIFT).succeeds().changes_no_file();
    let run = repo.azsync(PULL).succeeds();
    assert_eq!(run.files(), [("delete", &*file)]);
    assert_mentions(&run.diagnostic("not-exported")["message"], "Microsoft");
    repo.azsync(PUSH).succeeds().writes_nothing();
    assert!(repo.resource(&hidden_id).is_some());
    assert_eq!(
        repo.azsync(PULL).succeeds().changes_no_file().codes(),
        NOTHING
    );
}

#[test]
fn what_resource_graph_leaves_out_is_pulled_compared_and_redeployed() {
    let described = grants().map(|(id, file)| (id, file, "description", ["Audit", "On call"]));
    let exemptions = [
        (PLATFORM_ID, PLATFORM, "platform-waiver"),
        (APPS_ID, APPS, "migration"),
    ];
    let validated = exemptions.map(|(scope, folder, name)| {
        let (id, file) = (
            id(scope, EXEMPTIONS, name),
            at(folder, &pulled_name(EXEMPTIONS, name)),
        );
        (
            id,
            file,
            "assignmentScopeValidation",
            ["Default", "DoNotValidate"],
        )
    });
    for (id, file, property, [first, second]) in described.into_iter().chain(validated) {
        let repo = Repo::new();
        // A date would have the object read directly for another reason.
        repo.edit_resource(&id, |body| body["properties"]["expiresOn"] = Value::Null);
        set_in_azure(&repo, &id, property, first);
        repo.azsync(PULL).succeeds();
        assert_eq!(properties(&repo, &file)[property], first);
        let run = repo.azsync(DRIFT).succeeds();
        assert!(run.requests.iter().all(|request| request.path != id));

        set_in_azure(&repo, &id, property, second);
        assert_eq!(repo.azsync(DRIFT).exits(2).files(), [("modify", &*file)]);
        assert_eq!(repo.azsync(PULL).succeeds().files(), [("modify", &*file)]);
        repo.azsync(&["push", &file]).succeeds();
        assert_eq!(repo.resource(&id).unwrap()["properties"][property], second);
    }
}

#[test]
fn a_denied_listing_of_grants_or_exemptions_removes_no_file() {
    let [(on_group, _), _, (on_resource_group, _)] = grants();
    for (scope, kind, gone) in [
        (CONTOSO_ID, GRANTS, on_group),
        (APPS_ID, GRANTS, on_resource_group),
        (APPS_ID, EXEMPTIONS, id(APPS_ID, EXEMPTIONS, "migration")),
    ] {
        let repo = Repo::pulled();
        repo.remove_resource(&gone)
            .sandbox_option("unreadable", json!([format!("{scope}/providers/{kind}")]));
        let run = repo.azsync(PULL).exits(3).changes_no_file();
        assert_eq!(run.codes(), ["listing-incomplete"]);
        assert_mentions(&run.diagnostic("listing-incomplete")["message"], scope);

        repo.sandbox_option("unreadable", json!([]));
        assert_eq!(repo.azsync(PULL).succeeds().files()[0].0, "delete");
    }
}

#[test]
fn a_grant_that_only_its_listing_lacks_keeps_its_file() {
    let repo = Repo::pulled();
    repo.sandbox_option("hidden", json!(grants().map(|(id, _)| id)));
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn an_exemption_that_outlives_its_resource_in_resource_graph_has_no_file() {
    let file = at(DATA, &pulled_name(EXEMPTIONS, "storage-waiver"));
    for (mut repo, had_file) in [(Repo::new(), false), (Repo::pulled(), true)] {
        assert_eq!(repo.exists(&file), had_file);
        repo.sandbox_option("graphKeepsExemptions", true);
        delete_in_portal(&mut repo, &account_id());
        repo.azsync(PULL).succeeds();
        assert!(!repo.exists(&file));
        repo.azsync(DRIFT).succeeds();
    }
}

#[test]
fn a_first_pull_confirms_the_policy_on_single_resources() {
    let repo = Repo::new();
    repo.put_resource(live(&account_id(), assignment("on-account", BUILT_IN)))
        .remove_resource(&account_id());
    repo.azsync(PULL).succeeds();
    assert!(!repo.exists(at(DATA, &pulled_name(ASSIGNMENTS, "on-account"))));
    assert!(!repo.exists(at(DATA, &pulled_name(EXEMPTIONS, "storage-waiver"))));
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn without_a_licence_there_is_one_warning_and_the_files_of_eligible_roles_stay() {
    let schedule = json!({
        "type": "Microsoft.Authorization/roleEligibilitySchedules", "name": TENANT_ID,
        "properties": { "scope": APPS_ID, "principalId": TENANT_ID, "roleDefinitionId": TENANT_ID },
    });
    let repo = Repo::new();
    repo.put_resource(live(APPS_ID, schedule))
        .setting("Core.SkipPim", false)
        .commit();
    let run = repo.azsync(PULL).succeeds();
    assert!(
        run.files()
            .iter()
            .any(|(_, path)| path.contains("roleeligibility"))
    );

    repo.sandbox_option("noPimLicence", true);
    for command in [DRIFT, PULL, &["pull", "--rebuild"]] {
        let run = repo.azsync(command).succeeds().changes_no_file();
        assert_eq!(run.codes(), ["no-pim-licence"]);
    }
}

#[test]
fn a_definition_is_deployed_at_a_version_that_knows_its_properties() {
    const EXTERNAL: &str = "externalEvaluationEnforcementSettings";
    let settings = json!({ "missingTokenAction": "audit" });
    let repo = Repo::new();
    repo.edit_resource(&id(CONTOSO_ID, DEFINITIONS, "Require-Tag"), |body| {
        body["properties"][EXTERNAL] = settings.clone()
    });
    repo.azsync(PULL).succeeds();
    for (name, version, external) in [
        ("require-tag", "2025-03-01", settings),
        ("append-cost-center", "2023-04-01", Value::Null),
    ] {
        let file = at(CONTOSO, &pulled_name(DEFINITIONS, name));
        let run = repo.azsync(&["push", &file]).succeeds();
        let sent = &run.writes()[0].body["properties"];
        assert_eq!(sent["template"]["resources"][0]["apiVersion"], version);
        assert_eq!(
            sent["parameters"]["input"]["value"]["properties"][EXTERNAL],
            external
        );
    }
}
