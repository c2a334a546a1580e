mod lists;

use serde_json::json;

use super::*;

fn paths(before: Value, after: Value) -> Vec<String> {
    paths_of(properties(&before, &after))
}

fn paths_of(properties: Vec<Property>) -> Vec<String> {
    properties
        .into_iter()
        .map(|property| property.path)
        .collect()
}

#[test]
fn only_leaves_that_differ_are_listed() {
    let before = json!({"tags": {"b": "1", "c": ""}, "zones": ["1"], "kind": "x"});
    let after = json!({"kind": "x", "tags": {"a": null, "b": "2"}, "zones": ["1", "2"]});
    assert_eq!(
        paths(before, after),
        ["tags.a", "tags.b", "tags.c", "zones[1]"]
    );
}

#[test]
fn what_azure_adds_or_respells_is_not_unmet() {
    let declared = json!({"location": "West Europe", "tags": {"env": "Prod", "gone": "x"}, "properties": {
        "etag": "old", "access": "allow", "port": "80", "key": json::MASK, "peer": json::unknown(), "none": [],
        "pools": [{"name": "a", "priority": 100}, {"name": "b"}]}});
    let live = json!({"location": "westeurope", "tags": {"env": "prod", "added": "x"}, "properties": {
        "etag": "new", "access": "Allow", "port": 80, "key": "k", "default": true,
        "pools": [{"name": "other"}, {"name": "A", "priority": 200}]}});
    let paths: Vec<_> = unmet("A.B/c", &declared, &live)
        .into_iter()
        .map(|property| property.path)
        .collect();
    assert_eq!(
        paths,
        [
            "properties.pools[a].priority",
            "properties.pools[b]",
            "tags.env",
            "tags.gone"
        ]
    );
}

#[test]
fn a_path_leads_through_dotted_keys_and_stops_at_a_mask() {
    let body = json!({"tags": {"a.b": "x"}, "properties": {"list": [{"all": json::MASK}]}});
    assert_eq!(nearest(&body, "tags.a.b"), Some(&json!("x")));
    assert_eq!(
        nearest(&body, "Properties.list[0].all.inner"),
        Some(&json!(json::MASK))
    );
    assert_eq!(nearest(&body, "properties.list[1]"), None);
}

#[test]
fn an_unknown_value_is_one_difference() {
    assert_eq!(
        paths(
            json!({"sku": {"name": "a"}}),
            json!({"sku": json::unknown()})
        ),
        ["sku"]
    );
}

/// Whether the values differ for a pulled file, for a template, and in a what-if.
fn verdicts(path: &str, written: Value, live: Value) -> [bool; 3] {
    let body = |value: &Value| {
        path.rsplit('.')
            .fold(value.clone(), |inner, key| json!({key: inner}))
    };
    assert_eq!(paths(body(&written), body(&live)), [path]);
    [
        !in_meaning(&body(&written), &body(&live), Reading::Direct).is_empty(),
        !unmet("A.B/c", &body(&written), &body(&live)).is_empty(),
        !means_the_same(path, &live, &written),
    ]
}

#[test]
fn every_view_takes_azures_spelling_for_the_same_value() {
    let role = "/providers/Microsoft.Authorization/roleDefinitions/r";
    for (path, written, live) in [
        ("properties.state", json!("enabled"), json!("Enabled")),
        ("sku.name", json!("standard_lrs"), json!("Standard_LRS")),
        ("properties.port", json!("80"), json!(80)),
        ("properties.on", json!(true), json!("true")),
        ("properties.share", json!(1.0), json!(1)),
        ("location", json!("West Europe"), json!("westeurope")),
        (
            "properties.primaryLocation",
            json!("West Europe"),
            json!("westeurope"),
        ),
        (
            "properties.peer",
            json!("/subscriptions/A"),
            json!("/subscriptions/a"),
        ),
        (
            "properties.role",
            json!(role),
            json!(format!("/subscriptions/s{role}")),
        ),
        (
            "properties.start",
            json!("2030-01-01T08:00:00"),
            json!("2030-01-01T08:00:00Z"),
        ),
        (
            "properties.start",
            json!("2030-01-01T09:00:00+01:00"),
            json!("2030-01-01T08:00:00.000Z"),
        ),
        (
            "properties.endDate",
            json!("2030-01-01"),
            json!("2030-01-01T00:00:00Z"),
        ),
        (
            "properties.tenantId",
            json!("AAAAAAAA-0000-4000-8000-000000000001"),
            json!("aaaaaaaa-0000-4000-8000-000000000001"),
        ),
        ("tags.floor", json!(3), json!("3")),
    ] {
        assert_eq!(verdicts(path, written, live), [false; 3], "{path}");
    }
}

#[test]
fn no_view_takes_a_tag_or_a_persons_wording_for_noise() {
    for (path, written, live) in [
        ("tags.location", "Building A", "BUILDINGA"),
        ("tags.location", "Building A", "building a"),
        ("properties.tags.location", "Building A", "building a"),
        ("properties.tags.version", "1.0", "1"),
        ("tags.until", "2030-01-01T08:00:00", "2030-01-01T08:00:00Z"),
        (
            "properties.start",
            "2030-01-01T08:00:00",
            "2030-01-01T08:00:00.0001Z",
        ),
        (
            "properties.apiVersion",
            "2030-01-01T00:00:00Z",
            "2030-01-01",
        ),
        // A workflow's trigger without `Z` runs in its own time zone.
        (
            "properties.definition.startTime",
            "2030-01-01T08:00:00",
            "2030-01-01T08:00:00Z",
        ),
        ("tags.state", "enabled", "Enabled"),
        ("tags.owner", "/subscriptions/A", "/subscriptions/a"),
        ("properties.allocation", "Team A", "teama"),
        ("properties.displayName", "audit", "Audit"),
        ("properties.description", "For ops", "For Ops"),
        (
            "properties.parameters.location.value",
            "West Europe",
            "westeurope",
        ),
    ] {
        assert_eq!(
            verdicts(path, written.into(), live.into()),
            [true; 3],
            "{path}"
        );
    }
    let missing = unmet("A.B/c", &json!({"tags": {"empty": ""}}), &json!({}));
    assert_eq!(missing[0].path, "tags.empty");
}

#[test]
fn only_the_resources_own_location_may_go_missing() {
    let written =
        json!({"location": "x", "tags": {"location": "x"}, "properties": {"location": "x"}});
    let live = json!({"location": null, "tags": {}, "properties": {}});
    for found in [
        unmet("A.B/c", &written, &live),
        in_meaning(&written, &live, Reading::Direct),
    ] {
        assert_eq!(paths_of(found), ["properties.location", "tags.location"]);
    }
}

#[test]
fn only_a_template_is_spared_a_doubtful_spelling() {
    for (path, written, live) in [
        (
            "properties.host",
            json!("App.Example"),
            json!("app.example"),
        ),
        ("properties.settings.port", json!(80), json!("80")),
    ] {
        assert_eq!(verdicts(path, written, live), [true, false, true], "{path}");
    }
}

#[test]
fn spelling_is_no_difference_in_items_that_moved_down_a_list() {
    let file = json!({"rules": [{"name": "b", "Location": "West Europe"}]});
    let live = json!({"rules": [{"name": "a"}, {"name": "b", "location": "westeurope"}]});
    let found = in_meaning(&file, &live, Reading::Direct);
    assert_eq!(
        Vec::from_iter(found.iter().map(|property| &property.path)),
        ["rules[a]"]
    );
}
