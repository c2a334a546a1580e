//! What unknown and secret values are made of.

use super::*;

const READ: &str = "reference(resourceId('A.B/c', 'source'), '1')";

fn last_resource(template: &Value, values: &Value) -> Resource {
    let mut expansion = try_expand(template, values).unwrap();
    expansion.resources.pop().unwrap()
}

fn sources(resource: &Resource, path: &[&str]) -> Vec<String> {
    resource.sources_of(path).iter().map(short).collect()
}

/// A template with the parameters `p` and `s`, which is secret, and one resource with these members.
fn declaring(members: Value) -> Value {
    json!({
        "parameters": {
            "p": { "type": "string", "defaultValue": "one" },
            "s": { "type": "secureString", "defaultValue": SECRET },
        },
        "resources": [resource("it", members)],
    })
}

/// `READ` in the expression reads another resource.
fn holding(expression: &str) -> Value {
    let value = format!("[{}]", expression.replace("READ", READ));
    declaring(json!({ "properties": { "value": value } }))
}

fn is_same(one: (&Value, Value), other: (&Value, Value)) -> bool {
    let [one, other] = [one, other].map(|(template, values)| last_resource(template, &values));
    one.provenance.is_same_as(&other.provenance)
}

/// Checks that the resource is made as before, unless the parameter `name` changes.
#[track_caller]
fn check_follows(name: &str, template: &Value) {
    let other = if name == "p" { "s" } else { "p" };
    let is_same_with =
        |name: &str| is_same((template, json!({})), (template, json!({ name: "two" })));
    assert!(is_same_with(other), "{template}");
    assert!(!is_same_with(name), "{template}");
}

#[test]
fn each_property_has_its_own_sources() {
    let read = |name: &str| format!("[reference(resourceId('A.B/c', '{name}'), '1').id]");
    let template = declaring(json!({ "properties": {
        "principalId": read("identity"),
        "list": ["known", read("listed")],
        "key": "[listKeys(resourceId('A.B/c', 'keyed'), '1').keys[0].value]",
        "tags": "[resourceGroup().tags]",
        "known": "[parameters('p')]",
    } }));
    let it = last_resource(&template, &json!({}));
    for (path, expected) in [
        (&["properties", "PrincipalID"][..], &["A.B/c/identity"][..]),
        (
            &["properties", "principalId", "within"],
            &["A.B/c/identity"],
        ),
        (&["properties", "list"], &["A.B/c/listed"]),
        (&["properties", "list", "0"], &[]),
        (&["properties", "key"], &["A.B/c/keyed"]),
        (&["properties", "tags"], &[]),
        (&["properties", "known"], &[]),
        (&["absent"], &[]),
    ] {
        assert_eq!(sources(&it, path), expected, "{path:?}");
    }
}

#[test]
fn sources_pass_through_the_outputs_and_parameters_of_modules() {
    let principal = |name: &str| {
        let id = format!("resourceId('A.B/c', '{name}')");
        json!({ "type": "string", "value": format!("[reference({id}, '1', 'full').identity.principalId]") })
    };
    let maker = json!({
        "resources": [resource("app", json!({})), resource("job", json!({}))],
        "outputs": { "app": principal("app"), "job": principal("job") },
    });
    let user = json!({
        "parameters": { "grants": { "type": "array" } },
        "variables": { "grant": "[coalesce(parameters('grants'), createArray())[0]]" },
        "resources": [resource("[guid(variables('grant').principalId)]", json!({
            "properties": { "principalId": "[toLower(tryGet(variables('grant'), 'principalId'))]" },
        }))],
    });
    let grants = json!({ "grants": [{
        "principalId": "[reference('maker').outputs.app.value]",
        "description": "[reference('maker').outputs.job.value]",
    }] });
    let template =
        json!({ "resources": [module("maker", maker, &json!({})), module("user", user, &grants)] });
    let grant = last_resource(&template, &json!({}));
    assert_eq!(
        sources(&grant, &["properties", "principalId"]),
        ["A.B/c/app"]
    );
}

#[test]
fn an_unknown_value_follows_its_inputs_and_no_others() {
    for expression in [
        "reference(resourceId('A.B/c', parameters('p')), '1').id",
        "READ[parameters('p')]",
        "tryGet(READ, 'a', parameters('p'))",
        "concat(READ.id, parameters('p'))",
        "coalesce(READ.id, parameters('p'))",
        "if(READ.flag, 'a', parameters('p'))",
        "if(equals(READ.id, parameters('p')), 'a', 'b')",
        "and(READ.flag, equals(READ.id, parameters('p')))",
        "union(createObject('a', parameters('p')), createObject('a', READ.id))",
        "union(createObject('a', READ[parameters('p')]), createObject('a', createObject()))",
        "map(READ.list, lambda('x', concat(lambdaVariables('x'), parameters('p'))))",
        "reduce(READ.list, parameters('p'), lambda('a', 'x', lambdaVariables('a')))",
        "createObject(READ.id, parameters('p'))",
        "resourceId('A.B/c', concat(READ.id, parameters('p')))",
        "listKeys(resourceId('A.B/c', 'x'), '1', createObject('a', parameters('p'))).key",
        "resourceGroup().tags[parameters('p')]",
        "concat(resourceGroup().location, tenant().tenantId, parameters('p'))",
        "concat(environment().suffixes.storage, parameters('p'))",
        "pickZones('A.B', 'c', parameters('p'))",
    ] {
        check_follows("p", &holding(expression));
    }
    let input = "[concat(string(copyIndex('list')), parameters('p'))]";
    let list = json!({ "name": "list", "count": format!("[{READ}.count]"), "input": input });
    check_follows("p", &declaring(json!({ "properties": { "copy": [list] } })));
    let keyed = json!({ format!("[{READ}.id]"): "[parameters('p')]" });
    check_follows("p", &declaring(json!({ "tags": keyed })));
}

#[test]
fn a_secret_follows_its_value() {
    for expression in [
        "parameters('s')",
        "concat(parameters('s'), READ.id)",
        "createObject(parameters('s'), 1)",
    ] {
        check_follows("s", &holding(expression));
    }
    let named = declaring(json!({ "name": "[parameters('s')]" }));
    check_follows("s", &named);
}

#[test]
fn a_secret_from_a_key_vault_follows_its_name_and_needs_a_version() {
    let vault = format!("{GROUP}/providers/Microsoft.KeyVault/vaults/kv");
    let in_version = |name: &str, version: Option<&str>| {
        let reference =
            json!({ "keyVault": { "id": vault }, "secretName": name, "secretVersion": version });
        let parameters = Map::from_iter([("s".to_owned(), json!({ "reference": reference }))]);
        let expansion = expand(&holding("parameters('s')"), &parameters, &context(GROUP));
        expansion.unwrap().resources.remove(0).provenance
    };
    let from = |name| in_version(name, Some("1"));
    assert!(!from("a").is_same_as(&in_version("a", Some("2"))));
    assert!(!in_version("a", None).is_same_as(&in_version("a", None)));
    assert!(from("a").is_same_as(&from("a")) && !from("a").is_same_as(&from("b")));
    let secret: ResourceId = format!("{vault}/secrets/a").parse().unwrap();
    assert_eq!(from("a").sources(), [secret]);
}

#[test]
fn the_id_of_an_identity_is_told_from_the_rest_of_its_resource() {
    let full = "reference(resourceId('A.B/c', 'source'), '1', 'Full')";
    let identity =
        "reference(resourceId('Microsoft.ManagedIdentity/userAssignedIdentities', 'id'), '1')";
    for (expression, expected) in [
        (format!("{full}.identity.principalId"), (0, 1)),
        (
            format!("tryGet(tryGet({full}, 'identity'), 'principalId')"),
            (0, 1),
        ),
        (format!("{identity}.clientId"), (0, 1)),
        (
            format!("concat({full}.identity.principalId, READ.id)"),
            (1, 1),
        ),
        (format!("{full}.identity"), (1, 0)),
        (format!("{full}['identity.principalId']"), (1, 0)),
        (format!("first({full}).identity.principalId"), (1, 0)),
        ("READ.identity.principalId".to_owned(), (1, 0)),
        ("READ.principalId".to_owned(), (1, 0)),
    ] {
        let made = last_resource(&holding(&expression), &json!({})).provenance;
        assert_eq!(
            (made.sources().len(), made.principals().len()),
            expected,
            "{expression}"
        );
    }
}

#[test]
fn what_says_which_resource_it_is_counts_too() {
    let unknown = "[resourceGroup().tags[parameters('p')]]";
    for members in [
        json!({ "name": unknown }),
        json!({ "condition": unknown }),
        json!({ "scope": unknown }),
        json!({ "resourceGroup": unknown }),
        json!({ "copy": { "name": "all", "count": unknown } }),
    ] {
        check_follows("p", &declaring(members.clone()));

        let inner = json!({ "resources": [resource("inner", json!({}))] });
        let mut around = module("around", inner, &json!({}));
        for (key, value) in members.as_object().unwrap() {
            around[key] = value.clone();
        }
        if members.get("name").is_none() {
            check_follows("p", &declaring(around));
        }
    }
}

#[test]
fn an_unknown_argument_may_be_null_and_so_follows_the_default_value() {
    let inner = json!({
        "parameters": {
            "given": { "type": "string", "defaultValue": "[parameters('other')]" },
            "other": { "type": "string" },
        },
        "resources": [resource("inner", json!({ "kind": "[parameters('given')]" }))],
    });
    let values = json!({ "given": format!("[{READ}.id]"), "other": "[parameters('p')]" });
    check_follows("p", &declaring(module("around", inner, &values)));
}

#[test]
fn values_that_are_made_in_other_ways_differ() {
    for (one, other) in [
        ("READ.a", "READ.b"),
        ("READ.a.b", "READ['a.b']"),
        ("toLower(READ.a)", "toUpper(READ.a)"),
        ("concat(READ.a, 'b', 'c')", "concat(READ.a, 'bc')"),
        ("if(READ.a, 1, 2)", "if(READ.a, 2, 1)"),
        ("and(READ.a, READ.b)", "or(READ.a, READ.b)"),
        ("createArray(READ.a, READ.b)", "createArray(READ.b, READ.a)"),
        (
            "READ",
            "reference(resourceId('A.B/c', 'source'), '1', 'full')",
        ),
        ("subscription().tags", "resourceGroup().tags"),
        (
            "map(READ.a, lambda('x', 'i', lambdaVariables('x')))",
            "map(READ.a, lambda('x', 'i', lambdaVariables('i')))",
        ),
    ] {
        let [one, other] = [one, other].map(holding);
        assert!(is_same((&one, json!({})), (&one, json!({}))), "{one}");
        assert!(!is_same((&one, json!({})), (&other, json!({}))), "{one}");
    }
}

#[test]
fn what_may_differ_each_time_is_never_the_same() {
    for expression in [
        "utcNow()",
        "utcNow(READ.format)",
        "concat(READ.id, newGuid())",
        "first(createArray(newGuid()))",
        "if(READ.flag, 'a', utcNow())",
        "deployer().objectId",
        "deployment().properties.templateLink",
        "noSuchFunction(READ.id)",
        "variables(READ.name)",
        "reference(READ.otherId, '1').id",
        "reference(resourceId('Microsoft.Resources/deployments', 'other'), '1').outputs",
        "reference(resourceId('Microsoft.Resources/deploymentScripts', 's'), '1').outputs",
        "listAccountSas(resourceId('A.B/c', 'x'), '1', createObject('expiry', utcNow()))",
    ] {
        let template = holding(expression);
        let twice = is_same((&template, json!({})), (&template, json!({})));
        assert!(!twice, "{expression}");
    }
}

#[test]
fn too_many_sources_leave_a_value_unknown_and_its_template_evaluated() {
    let read = "reference(resourceId('A.B/c', string(lambdaVariables('n'))), '1').id";
    let joined = format!("concat(lambdaVariables('all'), {read})");
    let template = holding(&format!(
        "reduce(range(0, 2000), '', lambda('all', 'n', {joined}))"
    ));
    let it = last_resource(&template, &json!({}));
    assert_eq!((it.opaque, it.references.len()), (false, 2000));
    assert!(!it.provenance.is_same_as(&it.provenance));
}
