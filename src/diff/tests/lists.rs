use super::*;

/// A body with one list among its properties.
fn with(list: &str, items: Value) -> Value {
    json!({"properties": {list: items}})
}

fn named(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

/// The paths that differ in a plan, in a pulled file and in a template, less `properties.`.
fn views(list: &str, before: Value, after: Value) -> [String; 3] {
    let (before, after) = (with(list, before), with(list, after));
    [
        properties(&before, &after),
        in_meaning(&before, &after, Reading::Direct),
        unmet("A.B/c", &before, &after),
    ]
    .map(|found| paths_of(found).join(" ").replace("properties.", ""))
}

#[test]
fn an_item_put_in_front_is_one_difference() {
    for (list, key) in [
        ("rules", "name"),
        ("logs", "category"),
        ("logs", "categoryGroup"),
        ("policyDefinitions", "policyDefinitionReferenceId"),
    ] {
        let (before, after) = (json!([{key: "b"}]), json!([{key: "a"}, {key: "b"}]));
        assert_eq!(
            views(list, before, after),
            [&format!("{list}[a]"); 3].map(String::clone)
        );
    }
}

#[test]
fn a_new_order_shows_unless_it_means_nothing() {
    let swapped = |list| views(list, named(&["a", "b"]), named(&["b", "a"]));
    assert_eq!(swapped("securityRules"), [""; 3]);
    assert_eq!(swapped("pathRules"), ["pathRules"; 3]);
    assert_eq!(swapped("others"), ["others", "others", ""]);

    let nested = |holder| {
        let body = |names| json!({"routes": named(names)});
        views(holder, body(&["a", "b"]), body(&["b", "a"]))
    };
    assert_eq!(nested("settings"), ["settings.routes"; 3]);
    assert_eq!(nested("routing"), ["routing.routes", "routing.routes", ""]);
}

#[test]
fn for_a_template_plain_values_have_an_order_only_where_it_means_something() {
    let in_template = |list, before, after| views(list, before, after)[2].clone();
    let swapped = |list| in_template(list, json!(["a", "b"]), json!(["b", "a"]));
    assert_eq!(swapped("notScopes"), "");
    assert_eq!(swapped("dnsServers"), "dnsServers[0] dnsServers[1]");

    let keys = |keys: Value| json!({"keys": keys});
    let permitted = |before, after| in_template("permissions", keys(before), keys(after));
    assert_eq!(
        permitted(json!(["get", "list"]), json!(["List", "Get"])),
        ""
    );
    assert_eq!(
        permitted(json!([json::unknown(), "a"]), json!(["a", "b"])),
        ""
    );
    assert_eq!(
        permitted(json!(["a", "b"]), json!(["c", "a"])),
        "permissions.keys[1]"
    );
    assert_eq!(
        permitted(json!(["a", "a"]), json!(["b", "a"])),
        "permissions.keys[1]"
    );
    assert_eq!(
        permitted(json!(["a"]), json!(["b", "a"])),
        "permissions.keys"
    );

    let rules = json!([{"value": "10.0.0.1"}, {"id": "/subscriptions/S"}]);
    let live = json!([{"id": "/subscriptions/s"}, {"value": "10.0.0.1", "action": "Allow"}]);
    assert_eq!(in_template("ipRules", rules, live), "");
}

#[test]
fn items_about_different_things_are_not_compared_pair_by_pair() {
    let members = |folder: &str| {
        let member = |n| json!({"policyDefinitionId": format!("/providers/{folder}{n}"), "policyDefinitionReferenceId": "k"});
        Vec::from_iter((0..100).map(member))
    };
    let (old, new, comparisons) = (members("a"), members("b"), std::cell::Cell::new(0));
    let are_alike = |_: &Value, _: &Value| comparisons.replace(comparisons.get() + 1) < 0;
    let place = Place::at("properties.policyDefinitions");
    let matched = crate::diff::lists::by_key(Mode::Declared, place, (&old, &new), &are_alike);
    assert_eq!((matched.unwrap().pairs.len(), comparisons.get()), (100, 0));
}

#[test]
fn a_new_order_shows_beside_an_added_item() {
    let (before, after) = (named(&["a", "b"]), named(&["b", "c", "a"]));
    let found = properties(&with("steps", before), &with("steps", after));
    assert_eq!(
        json!(found),
        json!([
            {"path": "properties.steps", "before": ["a", "b"], "after": ["b", "a"]},
            {"path": "properties.steps[c]", "before": null, "after": {"name": "c"}},
        ])
    );
}

#[test]
fn items_with_one_key_are_all_compared() {
    let item = |value| json!({"name": "x", "value": value});
    let (both, swapped) = (json!([item(1), item(2)]), json!([item(2), item(1)]));
    assert_eq!(views("steps", both.clone(), swapped), ["steps"; 3]);
    assert_eq!(
        views("steps", both.clone(), json!([item(2)])),
        ["steps[0]"; 3]
    );
    assert_eq!(
        views("steps", both, json!([item(1), item(3)])),
        ["steps[1].value"; 3]
    );
}

#[test]
fn a_key_in_another_letter_case_is_the_same_item() {
    let found = views("subnets", named(&["Web"]), named(&["web"]));
    assert_eq!(found, ["subnets[Web].name", "", ""]);
}

#[test]
fn a_disabled_category_is_as_good_as_none_except_in_a_plan() {
    let off = json!([{"category": "a", "enabled": false}]);
    assert_eq!(views("logs", json!([]), off.clone()), ["logs[a]", "", ""]);
    assert_eq!(views("logs", off.clone(), json!([])), ["logs[a]", "", ""]);
    let (lacks, has) = (json!({"properties": {}}), with("logs", off.clone()));
    assert_eq!(in_meaning(&lacks, &has, Reading::Direct), []);
    assert_eq!(unmet("A.B/c", &has, &lacks), []);

    let in_a_parameter = views("parameters", json!({"logs": []}), json!({"logs": off}));
    assert_eq!(in_a_parameter, ["parameters.logs[a]"; 3]);
}

#[test]
fn a_member_of_a_set_is_found_under_the_key_that_azure_made_up() {
    let member = |id| json!({"policyDefinitionId": id});
    let keyed = |id, key| json!({"policyDefinitionId": id, "policyDefinitionReferenceId": key});
    let declared = with("policyDefinitions", json!([member("a"), member("b")]));
    let live = json!([keyed("b", "2"), keyed("c", "3"), keyed("a", "1")]);
    assert_eq!(
        paths_of(unmet("A.B/c", &declared, &with("policyDefinitions", live))),
        ["properties.policyDefinitions['3']"]
    );
}

#[test]
fn an_unknown_key_does_not_hide_the_other_items() {
    let policy = |object: Value, keys: &str| json!({"objectId": object, "keys": keys});
    let declared = json!([policy(json::unknown(), "get"), policy("a".into(), "get")]);
    let live = json!([policy("a".into(), "all"), policy("b".into(), "get")]);
    let [declared, live] = [declared, live].map(|items| with("accessPolicies", items));
    assert_eq!(
        paths_of(unmet("A.B/c", &declared, &live)),
        ["properties.accessPolicies[a].keys"]
    );
    assert_eq!(
        unchecked("A.B/c", &declared, &live).unknown,
        ["properties.accessPolicies[0].objectId"]
    );
}

#[test]
fn every_path_leads_to_its_value() {
    let keys = ["a.b", "7", "x]y", "it's", "a']b"];
    let body = |port: u8| {
        with(
            "rules",
            keys.iter()
                .map(|name| json!({"name": name, "port": [name, port]}))
                .collect(),
        )
    };
    let (before, after) = (body(1), body(2));
    let found = properties(&before, &after);
    assert_eq!(found.len(), keys.len());
    for (property, key) in found.iter().zip(keys) {
        let port = property.path.strip_suffix("[1]").unwrap();
        assert_eq!(nearest(&after, port), Some(&json!([key, 2])), "{port}");
    }
}

#[test]
fn a_path_stops_at_a_list_that_may_hide_its_item() {
    let items = named(&["a", json::MASK]);
    let body = with("rules", items.clone());
    assert_eq!(nearest(&body, "properties.rules[b].port"), Some(&items));
    assert_eq!(
        nearest(&with("rules", named(&["a"])), "properties.rules[b]"),
        None
    );
}

/// What becomes of a what-if that compared `rules` by position.
fn restated(declared: Value) -> Vec<String> {
    let before = with("rules", named(&["b"]));
    let after = with("rules", json!([{"name": "a"}, {"name": "b", "idle": 1}]));
    let reported = [
        "properties.rules[0].name",
        "properties.rules[1]",
        "zones[0]",
    ]
    .map(|path| Property {
        path: path.to_owned(),
        before: None,
        after: None,
    });
    let bodies = Bodies {
        declared: &with("rules", declared),
        before: &before,
        after: &after,
    };
    paths_of(by_key(
        reported.into(),
        &["properties.rules[1].idle"],
        bodies,
    ))
}

#[test]
fn a_what_if_is_restated_by_key_unless_a_key_is_secret() {
    assert_eq!(
        restated(named(&["a", "b"])),
        ["properties.rules[a]", "zones[0]"]
    );
    assert_eq!(
        restated(named(&[json::MASK, "b"])),
        [
            "properties.rules[0].name",
            "properties.rules[1]",
            "zones[0]"
        ]
    );
}
