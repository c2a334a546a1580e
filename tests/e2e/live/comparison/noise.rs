//! What Azure does to a resource by itself is no drift, and no cause for a warning after a push.

use super::*;

const SETTINGS: &str = "Microsoft.Insights/diagnosticSettings";
const BUDGETS: &str = "Microsoft.Consumption/budgets";
const SCRIPTS: &str = "Microsoft.Resources/deploymentScripts";

/// A pushed vault with a diagnostic setting, and the setting's id.
fn with_setting(logs: Value) -> (Repo, String) {
    let mut setting = resource(SETTINGS, "audit", json!({ "logs": logs }));
    setting["scope"] = format!("{VAULTS}/kv").into();
    setting["dependsOn"] = json!(["kv"]);
    let repo = pushed([resource(VAULTS, "kv", json!({})), setting]);
    (repo, id(&id(SPARE_ID, VAULTS, "kv"), SETTINGS, "audit"))
}

#[test]
fn a_category_that_azure_adds_is_drift_only_once_it_is_enabled() {
    for (member, written, added) in [
        ("category", "AuditEvent", "AzurePolicyEvaluationDetails"),
        ("categoryGroup", "audit", "allLogs"),
    ] {
        let (repo, setting) = with_setting(json!([{ member: written, "enabled": true }]));
        let live = repo.resource(&setting).unwrap();
        assert_eq!(live["properties"]["logs"][1][member], added);
        assert_no_drift(&repo);

        repo.edit_resource(&setting, |setting| {
            list(setting, "logs")[0]["enabled"] = false.into();
            list(setting, "logs")[1]["enabled"] = true.into();
            list(setting, "metrics")[0]["enabled"] = true.into();
        });
        assert_eq!(
            drifted(&repo),
            [
                format!("properties.logs[{written}].enabled"),
                format!("properties.logs[{added}]"),
                "properties.metrics[AllMetrics]".to_owned(),
            ]
        );
    }
}

#[test]
fn a_time_in_utc_and_a_dropped_location_are_no_drift_but_other_values_are() {
    let period = json!({ "startDate": "2027-01-01", "endDate": "2030-06-30T12:00:00" });
    let repo = pushed([
        resource(BUDGETS, "monthly", json!({ "timePeriod": period })),
        route_table("rt"),
    ]);
    let budget = id(SPARE_ID, BUDGETS, "monthly");
    let live = repo.resource(&budget).unwrap();
    assert_eq!(live.get("location"), None);
    assert_eq!(
        live["properties"]["timePeriod"]["endDate"],
        "2030-06-30T12:00:00Z"
    );
    assert_no_drift(&repo);

    repo.edit_resource(&budget, |budget| {
        budget["properties"]["timePeriod"]["endDate"] = "2030-06-30T12:00:00+01:00".into();
    })
    .edit_resource(&table_id("rt"), |table| {
        table["location"] = "westeurope".into()
    });
    assert_eq!(
        drifted(&repo),
        ["properties.timePeriod.endDate", "location"]
    );
}

#[test]
fn an_expired_script_is_named_and_is_no_drift() {
    let script = resource(SCRIPTS, "seed", json!({ "retentionInterval": "PT1H" }));
    let id = id(SPARE_ID, SCRIPTS, "seed");
    let repo = pushed([script]);
    repo.edit_resource(&id, |script| {
        script["properties"]["retentionInterval"] = "P1D".into()
    });
    assert_eq!(drifted(&repo), ["properties.retentionInterval"]);

    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();
    let run = assert_no_drift(repo.remove_resource(&id));
    assert_mentions(&run.diagnostic("not-compared")["notes"][0], &id);

    // Now only the pulled file declares it.
    let run = assert_no_drift(repo.remove(spare("main.json")));
    assert_mentions(&run.diagnostic("not-compared")["notes"][0], &id);
}

#[test]
fn a_read_only_field_in_an_older_file_is_no_drift_and_is_sent_as_it_stands() {
    let accounts = "Microsoft.Storage/storageAccounts";
    let stats = |time| json!({ "lastSyncTime": time });
    let properties = json!({ "accessTier": "Hot", "geoReplicationStats": stats("noon") });
    let (id, file) = (
        id(SPARE_ID, accounts, "st"),
        spare(&pulled_name(accounts, "st")),
    );
    let repo = Repo::new();
    repo.put_resource(live(SPARE_ID, resource(accounts, "st", properties)));
    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();
    assert!(!repo.read(&file).contains("geoReplicationStats"));

    repo.edit_json(&file, |file| {
        file["resources"][0]["properties"]["geoReplicationStats"] = stats("dawn");
    })
    .deploy();
    let sent = repo.resource(&id).unwrap();
    assert_eq!(sent["properties"]["geoReplicationStats"], stats("dawn"));
    repo.edit_resource(&id, |account| {
        account["properties"]["geoReplicationStats"] = stats("dusk");
    });
    assert_no_drift(&repo);
}
