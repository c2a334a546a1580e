//! What earlier versions of AzOps wrote.

use super::*;

#[test]
fn the_layout_of_2020_is_refused_with_the_way_forward() {
    for state in ["root", "azops"] {
        let repo = Repo::new();
        let folder = format!("{state}/Tenant Root Group/contoso/.AzState");
        let group = json!({ "Type": "/providers/Microsoft.Management/managementGroups", "Name": "contoso" });
        repo.write_json(
            at(
                &folder,
                "Microsoft.Management-managementGroups_contoso.parameters.json",
            ),
            &parameters(json!({ "input": group })),
        )
        .commit();
        for arguments in [PUSH, &["push", "--all"]] {
            let run = repo
                .azsync(arguments)
                .fails_with("legacy-layout")
                .writes_nothing();
            assert_mentions(&run.diagnostic("legacy-layout")["hint"], "azsync pull");
        }
    }
}

#[test]
fn capitalised_keys_of_2021_are_read() {
    let repo = folders();
    let properties = &definition("old")["properties"];
    let input = json!({ "Name": "old", "ResourceType": DEFINITIONS, "Properties": properties });
    repo.write_json(
        at(
            CONTOSO,
            "microsoft.authorization_policydefinitions-old.parameters.json",
        ),
        &parameters(json!({ "input": input })),
    )
    .commit();
    repo.azsync(PUSH).succeeds();
    let stored = repo.resource(&id(CONTOSO_ID, DEFINITIONS, "old")).unwrap();
    assert_eq!(stored["properties"]["policyRule"], properties["policyRule"]);
}

#[test]
fn a_file_of_2021_without_an_api_version_asks_for_a_pull() {
    let repo = folders();
    let resource =
        json!({ "Type": ASSIGNMENTS, "Name": "old", "ApiVersion": "0000-00-00", "Properties": {} });
    let file = at(
        CONTOSO,
        "microsoft.authorization_policyassignments-old.json",
    );
    repo.write_json(&file, &template([resource])).commit();
    let run = repo
        .azsync(PUSH)
        .fails_with("outdated-file")
        .writes_nothing();
    assert_eq!(run.diagnostic("outdated-file")["path"], file);
    assert_mentions(&run.diagnostic("outdated-file")["hint"], "pull first");
}
