mod passwords;
mod places;

use serde_json::json;

use super::*;

fn redactor(secrets: &[&str]) -> Redactor {
    Redactor::new(secrets.iter().map(|&secret| secret.to_owned()).collect())
}

#[test]
fn a_message_loses_its_secrets_and_nothing_else() {
    let redactor = redactor(&["made-up", "up-too", "secret", "abc", "Enabled"]);
    for (message, expected) in [
        ("no `made-up` here", "no `(secret)` here"),
        ("made-up-too, abc", "(secret), abc"),
        ("it is (secret)", "it is (secret)"),
        ("it is Enabled", "it is Enabled"),
        (
            "'Name=x;AccountKey=bm90LWEta2V5Cg==' is wrong",
            "'Name=x;(secret)' is wrong",
        ),
        (
            "bad: -----BEGIN PRIVATE KEY-----\nbm90\nLWEt",
            "bad: (secret)",
        ),
    ] {
        let mut text = message.to_owned();
        redactor.text(&mut text);
        assert_eq!(text, expected);
    }
}

#[test]
fn an_id_that_a_file_spells_out_stays_whole() {
    let id = "/subscriptions/s/resourceGroups/admin-prod";
    let mut text = format!("`{id}` has admin");
    let redactor = redactor(&["admin"]).except_in([&id.parse().unwrap()]);
    redactor.text(&mut text);
    assert_eq!(text, format!("`{id}` has (secret)"));
}

#[test]
fn a_difference_shows_no_secret_on_either_side() {
    let key = "AccountKey=bm90LWEta2V5Cg==";
    for (path, sides, expected) in [
        ("tags.a", json!([key, "none"]), json!([MASK, "none"])),
        (
            "tags.a",
            json!(["a", "is made-up"]),
            json!(["a", "is (secret)"]),
        ),
        ("tags.a", json!(["old", MASK]), json!([MASK, MASK])),
        ("tags.a", json!([MASK, "live"]), json!([MASK, MASK])),
        (
            "tags.a",
            json!([MASK, json::unknown()]),
            json!([MASK, json::unknown()]),
        ),
        (
            "properties.password",
            json!(["a", "b"]),
            json!([MASK, MASK]),
        ),
        (
            "parameters.password.value",
            json!(["a", ""]),
            json!([MASK, ""]),
        ),
        (
            "parameters.sqlPassword.defaultValue",
            json!(["a", "b"]),
            json!([MASK, MASK]),
        ),
        (
            "properties.logins",
            json!([[], [{"user": "ops", "password": {"value": "a"}}]]),
            json!([[], MASK]),
        ),
    ] {
        let mut property = Property {
            path: path.to_owned(),
            before: Some(sides[0].clone()),
            after: Some(sides[1].clone()),
        };
        redactor(&["made-up"]).property(&mut property);
        assert_eq!(
            json!([property.before, property.after]),
            expected,
            "{sides}"
        );
    }
}
