//! What Azure holds where a template puts a secret is masked, however a difference spells the place.

use serde_json::Map;

use super::*;
use crate::template::{self, Context};

const GROUP: &str = "/subscriptions/s/resourceGroups/g";
const SECRET: &str = "[parameters('s')]";

/// The places of one resource, whose parameter `s` comes from a key vault.
fn places(resource_type: &str, name: &str, properties: Value) -> Places {
    let file = json!({
        "parameters": { "s": { "type": "securestring" } },
        "resources": [{ "type": resource_type, "apiVersion": "1", "name": name, "properties": properties }],
    });
    let given = Map::from_iter([("s".to_owned(), json!({ "reference": {} }))]);
    let context = Context::offline(GROUP.parse().unwrap());
    let mut places = Places::default();
    places.add(&template::expand(&file, &given, &context).unwrap().resources[0]);
    places
}

fn app() -> Places {
    let env = json!([
        { "name": "LEVEL", "value": "debug" },
        { "name": "TOKEN", "value": SECRET },
    ]);
    let options =
        json!([{ "name": "DB_PASSWORD", "value": "typed" }, { "name": "A", "value": "b" }]);
    places(
        "A.B/c",
        "app",
        json!({ "seed": SECRET, "env": env, "options": options }),
    )
}

/// The `before` of each row `[path, before, after]` once the rows are masked.
fn shown(places: Places, resource: &str, rows: &Value) -> Value {
    let property = |row: &Value| Property {
        path: row[0].as_str().unwrap().to_owned(),
        before: row.get(1).cloned(),
        after: row.get(2).cloned(),
    };
    let mut properties = Vec::from_iter(rows.as_array().unwrap().iter().map(property));
    let id = format!("{GROUP}/providers/{resource}");
    redactor(&[])
        .with_places(places)
        .properties(&id, &mut properties);
    properties.into_iter().map(|row| row.before).collect()
}

#[test]
fn only_the_secret_place_is_masked() {
    let item = |name: &str, value: &str| json!({ "name": name, "value": value });
    for (row, expected) in [
        (json!(["properties.Seed", "live"]), json!(MASK)),
        (json!(["properties.seeds", "live"]), json!("live")),
        (json!(["properties.env['a[1]'].value", "live"]), json!(MASK)),
        (
            json!(["properties", { "seed": "live", "a": 1 }]),
            json!({ "seed": MASK, "a": 1 }),
        ),
        (
            json!(["properties.env[TOKEN].value", "live", "new"]),
            json!(MASK),
        ),
        (
            json!(["properties.env[LEVEL].value", "info", "other"]),
            json!("info"),
        ),
        (
            json!(["properties.env[0].value", "live", "new"]),
            json!(MASK),
        ),
        (
            json!(["properties.env[1].value", "info", "debug"]),
            json!("info"),
        ),
        (
            json!(["properties.env[0]", item("TOKEN", "live")]),
            item("TOKEN", MASK),
        ),
        (
            json!(["properties.env[1]", item("OTHER", "live")]),
            item("OTHER", MASK),
        ),
        (
            json!(["properties.env[1]", item("LEVEL", "live")]),
            item("LEVEL", "live"),
        ),
        (
            json!([
                "properties.env",
                [item("TOKEN", "live"), item("LEVEL", "info")]
            ]),
            json!([item("TOKEN", MASK), item("LEVEL", "info")]),
        ),
        (
            json!(["properties.options[0].value", "live", "typed"]),
            json!(MASK),
        ),
        (json!(["properties.options[1].value", "a", "b"]), json!("a")),
    ] {
        assert_eq!(
            shown(app(), "A.B/c/app", &json!([row]))[0],
            expected,
            "{row}"
        );
    }
    let elsewhere = json!([["properties.seed", "live"]]);
    assert_eq!(shown(app(), "A.B/c/other", &elsewhere), json!(["live"]));
}

#[test]
fn a_list_that_has_shifted_shows_no_secret() {
    let rows = json!([
        ["properties.env[0].name", "TOKEN", "LEVEL"],
        ["properties.env[0].value", "live", "debug"]
    ]);
    assert_eq!(shown(app(), "A.B/c/app", &rows), json!(["TOKEN", MASK]));
}

#[test]
fn without_a_template_a_setting_is_masked_unless_its_name_is_known_to_be_plain() {
    for (rows, expected) in [
        (
            json!([["properties.env[DB_PASSWORD].value", "$live"]]),
            MASK,
        ),
        (
            json!([["properties.env[db.password].value", "$live"]]),
            MASK,
        ),
        (json!([["properties.env[LEVEL].value", "info"]]), "info"),
        (json!([["properties.env[0].value", "live"]]), MASK),
        (
            json!([["a[0].value", "live"], ["a[0].name", "DB_PASSWORD", "B"]]),
            MASK,
        ),
        (
            json!([["properties.policyRule.if.allOf[0].value", "a"]]),
            "a",
        ),
    ] {
        assert_eq!(
            shown(Places::default(), "A.B/c/app", &rows)[0],
            expected,
            "{rows}"
        );
    }
}

#[test]
fn a_childs_secret_is_masked_on_its_own_and_in_its_parent() {
    let (tables, routes) = (
        "Microsoft.Network/routeTables",
        "Microsoft.Network/routeTables/routes",
    );
    let inline = json!({ "routes": [{ "name": "r", "properties": { "seed": SECRET } }] });
    for places in [
        places(tables, "t", inline),
        places(routes, "t/r", json!({ "seed": SECRET })),
    ] {
        for (resource, path) in [
            ("t/routes/r", "properties.seed"),
            ("t", "properties.routes[r].properties.seed"),
        ] {
            let rows = json!([[path, "live"]]);
            assert_eq!(
                shown(places.clone(), &format!("{tables}/{resource}"), &rows)[0],
                MASK,
                "{path}"
            );
        }
    }
}

#[test]
fn a_resource_of_unknown_name_may_be_any_of_its_type_in_its_scope() {
    let places = places("A.B/c", "[newGuid()]", json!({ "seed": SECRET }));
    let rows = json!([["properties.seed", "live"]]);
    assert_eq!(shown(places.clone(), "A.B/c/any", &rows)[0], MASK);
    let elsewhere = "/subscriptions/s/resourceGroups/h/providers/A.B/c/any";
    assert!(!places.has_any(&elsewhere.parse().unwrap()));
    assert_eq!(shown(places, "A.B/d/any", &rows)[0], "live");
}

#[test]
fn a_body_has_a_secret_only_where_it_has_a_text_of_its_own() {
    let id = format!("{GROUP}/providers/A.B/c/app").parse().unwrap();
    for (seed, count) in [
        (json!("live"), 1),
        (json!(""), 0),
        (json!(true), 0),
        (json!("${var}"), 0),
    ] {
        let body = json!({ "properties": { "seed": seed, "other": "a" } });
        assert_eq!(app().find(&id, &body).len(), count, "{body}");
    }
}

#[test]
fn a_setting_that_a_later_version_declares_as_plain_is_shown() {
    let added = json!({ "name": "NEW", "value": "plain" });
    let mut both = app();
    both.extend(&places("A.B/c", "app", json!({ "env": [added] })));
    let rows = json!([["properties.env[NEW]", added]]);
    assert_eq!(shown(both, "A.B/c/app", &rows)[0], added);
}
