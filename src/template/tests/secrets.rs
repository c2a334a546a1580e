//! What derives from a secure parameter is masked, and is in no message.

use super::*;
use crate::json::{self, MASK};

#[test]
fn what_derives_from_a_secret_is_masked_and_nothing_else() {
    check_values(&[
        ("base64(concat('a:', parameters('s')))", json!(MASK)),
        ("length(parameters('s'))", json!(MASK)),
        ("split(parameters('s'), '-')[0]", json!(MASK)),
        ("string(createObject('a', parameters('s')))", json!(MASK)),
        (
            "if(startsWith(parameters('s'), 'h'), 'yes', 'no')",
            json!(MASK),
        ),
        ("createObject(parameters('s'), 1)", json!(MASK)),
        (
            "toObject(createArray(parameters('s')), lambda('x', lambdaVariables('x')))",
            json!(MASK),
        ),
        (
            "createObject('a', parameters('s'), 'b', 1)",
            json!({ "a": MASK, "b": 1 }),
        ),
        (
            "union(json('{p:{a:1}}'), createObject('p', createObject('b', parameters('s'))))",
            json!({ "p": { "a": 1, "b": MASK } }),
        ),
        (
            "last(createArray(parameters('s'), 'plain'))",
            json!("plain"),
        ),
    ]);
}

#[test]
fn a_secret_name_hides_the_id_unless_secrets_are_revealed() {
    let mut template = probe(0);
    template["resources"] = json!([
        resource("[parameters('s')]", json!({})),
        resource(
            "b",
            json!({ "dependsOn": ["[parameters('s')]"], "tags": "[reference(parameters('s'))]" })
        ),
    ]);
    let masked = expand_at(GROUP, &template);
    assert_eq!(ids(&masked), ["?", "A.B/c/b"]);
    assert!(!format!("{masked:?}").contains(SECRET));
    let revealing = Context {
        secrets: Secrets::Reveal,
        ..context(GROUP)
    };
    assert_eq!(
        ids(&expand(&template, &Map::new(), &revealing).unwrap())[0],
        format!("A.B/c/{SECRET}")
    );
}

#[test]
fn secrets_stay_masked_on_their_way_through_modules() {
    let inner = json!({
        "parameters": { "plain": { "type": "string" }, "secure": { "type": "secureString" } },
        "resources": [resource("x", json!({ "tags": ["[parameters('plain')]", "[parameters('secure')]"] }))],
        "outputs": { "key": { "type": "secureString", "value": "made-inside" }, "open": { "type": "int", "value": 1 } },
    });
    let mut template = probe(json!([
        "[reference('m').outputs.key.value]",
        "[listOutputsWithSecureValues('m', '1')]"
    ]));
    template["resources"] = json!([module(
        "m",
        inner,
        &json!({ "plain": "[parameters('s')]", "secure": "a-literal" })
    )]);
    let expansion = expand_at(GROUP, &template);
    let passed = json!({ "plain": { "value": MASK }, "secure": { "value": MASK } });
    assert_eq!(
        expansion.resources[0].body["properties"]["parameters"],
        passed
    );
    assert_eq!(expansion.resources[1].body["tags"], json!([MASK, MASK]));
    assert_eq!(
        expansion.outputs["it"],
        json!([MASK, { "key": MASK, "open": 1 }])
    );
    assert_eq!(expansion.secrets, [SECRET, "made-inside", "a-literal"]);
}

#[test]
fn a_type_can_make_one_member_secure() {
    let template = json!({
        "definitions": { "key": { "type": "secureString" } },
        "parameters": { "p": { "type": "array", "items": { "additionalProperties": { "$ref": "#/definitions/key" }, "properties": { "user": {} } } } },
        "resources": [],
        "outputs": { "it": { "value": "[parameters('p')]" } },
    });
    let expansion = try_expand(
        &template,
        &json!({ "p": [{ "user": "me", "key": SECRET }] }),
    )
    .unwrap();
    assert_eq!(
        expansion.outputs["it"],
        json!([{ "user": "me", "key": MASK }])
    );
    assert_eq!(expansion.secrets, [SECRET]);
}

#[test]
fn no_message_holds_a_secret() {
    let outer = |name: &str| {
        let properties = json!({ "template": { "resources": [resource(name, json!({}))] } });
        resource(
            "m",
            json!({ "type": "Microsoft.Resources/deployments", "properties": properties }),
        )
    };
    let tagged = |expression: &str| resource("x", json!({ "tags": expression }));
    let choosy = json!({ "parameters": { "p": { "type": "string", "allowedValues": ["a"] } }, "resources": [] });
    let mistakes = [
        tagged("[json('{}')[parameters('s')]]"),
        tagged("[variables(parameters('s'))]"),
        tagged("[json(parameters('s'))]"),
        tagged("[fail(parameters('s'))]"),
        tagged("[createObject(parameters('s'), 1, parameters('s'), 2)]"),
        resource("[concat(parameters('s'), '/x')]", json!({})),
        resource("x", json!({ "scope": "[parameters('s')]" })),
        resource("x", json!({ "dependsOn": ["[parameters('s')]"] })),
        resource(
            "x",
            json!({ "copy": { "name": "l", "count": "[parameters('s')]" } }),
        ),
        outer("[concat('[variables(''', parameters('s'), ''')]')]"),
        module("m", choosy, &json!({ "p": "[parameters('s')]" })),
    ];
    for mistake in mistakes {
        let mut template = probe(0);
        template["resources"] = json!([mistake]);
        let result = try_expand(&template, &json!({}));
        assert!(
            !result
                .as_ref()
                .is_ok_and(|expansion| expansion.gaps.is_empty()),
            "{mistake}"
        );
        assert!(!format!("{result:?}").contains(SECRET), "{result:?}");
    }
}

#[test]
fn secure_values_are_known_even_if_the_template_is_refused() {
    let template = json!({
        "parameters": { "o": { "type": "secureObject" }, "missing": { "type": "int" }, "plain": { "type": "string" } },
        "resources": [],
    });
    let values = given(&json!({ "o": { "list": ["short", SECRET, ""] }, "plain": "public" }));
    assert_eq!(secure_values(&template, &values), [SECRET, "short"]);
}

#[test]
fn encoded_secrets_are_scrubbed_too() {
    let expansion = expand_at(GROUP, &probe("[base64(parameters('s'))]"));
    assert_eq!(expansion.secrets, ["aHVudGVyMi1QYTU1", SECRET]);
}

#[test]
fn a_secret_is_masked_on_its_way_to_a_linked_template() {
    let properties = json!({ "templateLink": { "id": "/spec" }, "parameters": given(&json!({ "a": "[parameters('s')]", "b": "plain" })) });
    let mut template = probe(0);
    template["resources"] = json!([resource(
        "m",
        json!({ "type": "Microsoft.Resources/deployments", "properties": properties })
    )]);
    let body = expand_at(GROUP, &template).resources.remove(0).body;
    assert_eq!(
        body["properties"]["parameters"],
        json!({ "a": { "value": MASK }, "b": { "value": "plain" } })
    );
}

#[test]
fn the_outline_of_a_body_masks_even_a_secret_that_only_azure_knows() {
    let unknown = json::unknown();
    for (value, outline) in [
        (json!("[parameters('s')]"), json!(MASK)),
        (json!("[concat('a=', parameters('s'))]"), json!(MASK)),
        (json!("[json(parameters('s')).a]"), json!(MASK)),
        (
            json!("[if(empty(utcNow()), parameters('s'), '')]"),
            json!(MASK),
        ),
        (
            json!("[map(json(parameters('s')), lambda('x', 1))]"),
            json!(MASK),
        ),
        (
            json!("[listKeys(utcNow(), '1').keys[0].value]"),
            json!(MASK),
        ),
        (json!({ "[utcNow()]": "[parameters('s')]" }), json!(MASK)),
        (
            json!("[createObject('a', parameters('s'), 'b', utcNow()).b]"),
            unknown.clone(),
        ),
    ] {
        let mut template = probe(0);
        let tags = json!({ "it": value, "key": "[parameters('s')]" });
        template["resources"] = json!([resource("a", json!({ "tags": tags }))]);
        let from_a_vault = Map::from_iter([("s".to_owned(), json!({ "reference": {} }))]);
        let expansion = expand(&template, &from_a_vault, &context(GROUP)).unwrap();
        let resource = &expansion.resources[0];
        assert_eq!(resource.body["tags"]["it"], unknown, "{value}");
        assert_eq!(
            resource.secret_outline.as_ref().unwrap()["tags"]["it"],
            outline,
            "{value}"
        );
    }
}
