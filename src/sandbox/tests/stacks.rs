use super::*;

fn stack(name: &str) -> String {
    format!("{SPARE}/providers/Microsoft.Resources/deploymentStacks/{name}")
}

fn request(tables: &[&str], action: &str, deny: Value) -> Value {
    let template = template(tables.iter().map(|name| table(name)).collect());
    json!({ "properties": { "template": template, "actionOnUnmanage": { "resources": action }, "denySettings": deny } })
}

fn open(tables: &[&str], action: &str) -> Value {
    request(tables, action, json!({ "mode": "none" }))
}

#[test]
fn what_a_stack_loses_is_deleted_or_detached() {
    let cases: [(_, &[&str], &[&str]); 2] = [
        ("delete", &["a"], &[]),
        ("detach", &["a", "b"], &["a", "b"]),
    ];
    for (action, after_update, after_deletion) in cases {
        let (mut azure, contents) = (Azure::new(), format!("{SPARE}/resources"));
        assert_eq!(
            azure.put(&stack("s"), open(&["a", "b"], action)).outcome(),
            "200 succeeded"
        );
        azure.put(&stack("s"), open(&["a"], action));
        assert_eq!(azure.names(&contents), after_update);
        assert_eq!(
            column(
                &azure.get(&stack("s")).value()["properties"]["resources"],
                "id"
            ),
            [table_id("a")]
        );
        assert_eq!(
            azure
                .delete(&format!("{}?unmanageAction.Resources={action}", stack("s")))
                .outcome(),
            "200 succeeded"
        );
        assert_eq!(azure.names(&contents), after_deletion);
        assert_eq!(azure.get(&stack("s")).status, 404);
    }
}

#[test]
fn a_failed_update_deletes_nothing() {
    let mut azure = Azure::with(json!({ "failing": [table_id("bad")] }));
    azure.put(&stack("s"), open(&["a"], "delete"));
    assert_eq!(
        azure.put(&stack("s"), open(&["bad"], "delete")).outcome(),
        "200 InvalidParameter"
    );
    assert_eq!(
        azure.get(&stack("s")).value()["properties"]["provisioningState"],
        "failed"
    );
    assert_eq!(azure.get(&table_id("a")).status, 200);
}

#[test]
fn deny_settings_bind_everyone_but_the_stack_and_the_excluded() {
    let caller = crate::sandbox::tenant::CALLER;
    let cases = [
        (json!({ "mode": "denyDelete" }), [200, 403]),
        (json!({ "mode": "DenyWriteAndDelete" }), [403, 403]),
        (
            json!({ "mode": "denyWriteAndDelete", "excludedActions": ["Microsoft.Network/routeTables/write"] }),
            [200, 403],
        ),
        (
            json!({ "mode": "denyWriteAndDelete", "excludedPrincipals": [caller] }),
            [200, 200],
        ),
    ];
    for (deny, statuses) in cases {
        let mut azure = Azure::new();
        azure.put(&stack("s"), request(&["a"], "delete", deny.clone()));
        assert_eq!(
            [
                azure.put(&table_id("a"), table("")).status,
                azure.delete(&table_id("a")).status
            ],
            statuses,
            "{deny}"
        );
        assert_eq!(
            azure
                .put(&stack("s"), request(&["b"], "delete", deny))
                .outcome(),
            "200 succeeded"
        );
        assert_eq!(azure.get(&table_id("a")).status, 404);
    }
}

#[test]
fn stacks_exist_at_three_scopes() {
    let mut body = open(&[], "detach");
    body["location"] = "westus".into();
    for (scope, status) in [("", 404), (&format!("{GROUPS}/contoso"), 200), (APPS, 200)] {
        let url = format!("{scope}/providers/Microsoft.Resources/deploymentStacks/s");
        assert_eq!(
            Azure::new().put(&url, body.clone()).status,
            status,
            "{scope}"
        );
    }
}
