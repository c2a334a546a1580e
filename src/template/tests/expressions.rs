//! Single expressions. The literal results were recorded from Microsoft's engine.

use super::*;
use crate::diagnostic::Code;
use crate::json::unknown;

#[test]
fn hashes_match_azure_bit_for_bit() {
    check_values(&[
        ("uniqueString('')", json!("aaaaaaaaaaaaa")),
        ("uniqueString('abc')", json!("cgtzqvhu4i23s")),
        ("uniqueString('0123456789abcdef')", json!("f6ktdlzzvrn3e")),
        ("uniqueString('Zürich', 'Ørsted')", json!("fuvmgzvpin6i6")),
        (
            "guid('a', 'b')",
            json!("2d796349-8c7e-55ec-9624-54ece82ed031"),
        ),
    ]);
}

#[test]
fn strings_behave_as_in_dotnet() {
    check_values(&[
        ("  CONCAT ( 'it''s' ,\n 1, true() ) ", json!("it's1True")),
        (
            "format('{0:D3}|{{|{1:#,##0.00}|{2}', -7, 12345, createArray(1, 'a'))",
            json!("-007|{|12,345.00|[1,'a']"),
        ),
        (
            "format('{0,5}|{1,-4}|{2:N0}|{3:X}', 'a', 1, 1234567, -1)",
            json!("    a|1   |1,234,567|FFFFFFFFFFFFFFFF"),
        ),
        ("format('{0:0.0}', json('2.25'))", json!("2.3")),
        ("toUpper('àbç straße')", json!("ÀBÇ STRAßE")),
        ("indexOf('😀x', 'X')", json!(2)),
        ("contains('Hello', 'hell')", json!(false)),
        ("uriComponentToString('a+b%2Bc')", json!("a b+c")),
        ("dataUriToString('data:,a+b')", json!("a b")),
        (
            "split('a b\tc  d\u{a0}e\u{1c}f', createArray())",
            json!(["a", "b", "c", "", "d", "e\u{1c}f"]),
        ),
        ("split('a b', createArray(''))", json!(["a b"])),
        (
            "split('a--b', createArray('-', '--'))",
            json!(["a", "", "b"]),
        ),
        ("padLeft(-7, 4, '0')", json!("00-7")),
        ("string(json('[1.0, 2.50]'))", json!("[1.0,2.5]")),
        ("less('a', 'B')", json!(true)),
        (
            "uri('https://example.com/a/b/', '../c?x=1')",
            json!("https://example.com/a/c?x=1"),
        ),
        (
            "base64ToJson(base64('{''one'': ''a''}'))",
            json!({ "one": "a" }),
        ),
    ]);
}

#[test]
fn collections_and_lambdas() {
    check_values(&[
        (
            "union(json('{p:{a:1,l:[1]}}'), json('{P:{a:null,l:[2]}}'))",
            json!({ "P": { "a": 1, "l": [2] } }),
        ),
        (
            "union(createArray(1, 2, 2), createArray(3, 1))",
            json!([1, 2, 3]),
        ),
        (
            "intersection(createArray(3, 1, 2, 2), createArray(2, 3, 4))",
            json!([3, 2]),
        ),
        (
            "shallowMerge(json('[{a:1},{A:2},{b:null}]'))",
            json!({ "a": 2, "b": null }),
        ),
        ("objectKeys(json('{b:1,C:2,a:3}'))", json!(["a", "b", "C"])),
        (
            "tryGet(json('{a:{}}'), 'A', 'missing', 'deep')",
            json!(null),
        ),
        (
            "groupBy(createArray('b', 'a', 'B'), lambda('x', lambdaVariables('x')))",
            json!({ "b": ["b", "B"], "a": ["a"] }),
        ),
        (
            "reduce(range(1, 4), 0, lambda('a', 'b', add(lambdaVariables('a'), lambdaVariables('B'))))",
            json!(10),
        ),
        (
            "sort(createArray(3, 1, 2), lambda('a', 'b', less(lambdaVariables('a'), lambdaVariables('b'))))",
            json!([1, 2, 3]),
        ),
        (
            "filter(range(5, 3), lambda('x', 'i', greater(lambdaVariables('i'), 0)))",
            json!([6, 7]),
        ),
    ]);
}

#[test]
fn addresses_dates_and_ids() {
    check_values(&[
        (
            "cidrSubnet('10.144.3.7/20', 26, 5)",
            json!("10.144.1.64/26"),
        ),
        (
            "cidrSubnet('fdad:3236:5555::/48', 52, 3)",
            json!("fdad:3236:5555:3000::/52"),
        ),
        ("cidrHost('10.144.0.0/16', 300)", json!("10.144.1.45")),
        ("parseCidr('10.1.2.3/24').lastUsable", json!("10.1.2.254")),
        (
            "dateTimeAdd('2024-01-31T00:00:00Z', 'P1M')",
            json!("2024-03-01T00:00:00Z"),
        ),
        (
            "dateTimeAdd('2020-04-07T14:53:14Z', 'P13M', 'o')",
            json!("2021-05-07T14:53:14.0000000+00:00"),
        ),
        (
            "dateTimeToEpoch('2023-05-02T15:16:13+02:00')",
            json!(1_683_033_373),
        ),
        (
            "resourceId('A.B/c/d', 'x', 'y')",
            json!(format!("{GROUP}/providers/A.B/c/x/d/y")),
        ),
        (
            "subscriptionResourceId('Microsoft.Resources/resourceGroups', 'rg')",
            json!(GROUP),
        ),
    ]);
}

#[test]
fn an_unknown_taints_only_what_depends_on_it() {
    check_values(&[
        ("concat('a', variables('u'))", unknown()),
        (
            "createObject('a', variables('u'), 'b', 1)",
            json!({ "a": unknown(), "b": 1 }),
        ),
        ("createObject(variables('u'), 1)", unknown()),
        (
            "length(concat(createArray(variables('u')), createArray(1)))",
            json!(2),
        ),
        (
            "union(createObject('a', variables('u')), createObject('b', 1)).b",
            json!(1),
        ),
        (
            "union(createObject('a', variables('u')), json('{a:{x:1}}')).a",
            unknown(),
        ),
        (
            "union(createArray(variables('u')), createArray(1))",
            unknown(),
        ),
        (
            "map(createArray(1, variables('u')), lambda('x', add(lambdaVariables('x'), 1)))",
            json!([2, unknown()]),
        ),
        (
            "filter(createArray(1), lambda('x', variables('u')))",
            unknown(),
        ),
        ("coalesce('a', variables('u'))", json!("a")),
        ("coalesce(variables('u'), 'a')", unknown()),
        ("contains(createArray(variables('u'), 1), 1)", json!(true)),
        ("contains(createArray(variables('u')), 1)", unknown()),
        ("and(variables('u'), false())", json!(false)),
        ("or(variables('u'), false())", unknown()),
        ("if(variables('u'), div(1, 0), 'b')", unknown()),
        ("if(true(), 'a', variables('u'))", json!("a")),
        ("resourceGroup().name", json!("rg")),
        ("resourceGroup().location", unknown()),
        ("contains(resourceGroup(), 'tags')", unknown()),
        ("tryGet(resourceGroup(), 'tags')", unknown()),
        ("listKeys(resourceId('A.B/c', 'x'), '1').keys[0]", unknown()),
    ]);
}

#[test]
fn what_cannot_be_evaluated_is_a_gap_and_unknown() {
    let table = [
        ("[div(1, 0)]", "`div` divides by zero", true),
        ("[json('{}').a]", "an object has no property `a`", true),
        (
            "[variables('nope')]",
            "the variable `nope` is not declared",
            true,
        ),
        (
            "[copyIndex()]",
            "`copyIndex` is used outside its loop",
            true,
        ),
        (
            "[toLower(1)]",
            "`toLower` takes a string as argument 1, not an integer",
            true,
        ),
        (
            "[managementGroup()]",
            "`managementGroup` works only in a deployment to a management group",
            true,
        ),
        (
            "[fromNextYear(1)]",
            "azsync does not know the function `fromNextYear`",
            false,
        ),
        (
            "[format('{0:P0}', 1)]",
            "azsync does not know the number format given to `format`",
            false,
        ),
    ];
    for (expression, message, invalid) in table {
        let expansion = try_expand(&probe(json!([expression, 1])), &json!({})).unwrap();
        let gap = Gap {
            message: message.to_owned(),
            pointer: "/outputs/it/value/0".to_owned(),
            invalid,
        };
        assert_eq!(expansion.gaps, [gap]);
        assert_eq!(expansion.outputs["it"], json!([unknown(), 1]));
    }
}

#[test]
fn broken_syntax_is_refused_with_its_position() {
    let table = [
        (
            "[concat('a', 'b']",
            "the expression ends where `,` or `)` is expected",
        ),
        (
            "[concat('a) ]",
            "expected a closing `'` for the string at character 9 of the expression",
        ),
        (
            "[a()] and [b()]",
            "expected the end of the expression at character 5 of the expression",
        ),
        (
            "[1.5]",
            "expected an integer of at most 64 bits at character 2 of the expression",
        ),
        ("[true]", "the expression ends where `(` is expected"),
    ];
    for (expression, message) in table {
        let refusals = try_expand(&probe(expression), &json!({})).unwrap_err();
        let found: Vec<_> = refusals
            .iter()
            .map(|it| (it.code, &*it.message, &it.place))
            .collect();
        assert_eq!(
            found,
            [(
                Code::InvalidExpression,
                message,
                &Place::Template("/outputs/it/value".to_owned())
            )]
        );
    }
}

#[test]
fn only_text_in_brackets_is_an_expression() {
    let written = json!(["[[a]", "[a] b", "[[a", { "[concat('k', 1)]": 1.50, "[[k]": null }]);
    let meant = json!(["[a]", "[a] b", "[[a", { "k1": 1.50, "[k]": null }]);
    assert_eq!(expand_at(GROUP, &probe(written)).outputs["it"], meant);
}

#[test]
fn user_functions_see_their_own_parameters() {
    let mut template = probe("[Corp.name('ST')]");
    template["functions"] = json!([{ "namespace": "corp", "members": { "name": {
        "parameters": [{ "name": "s", "type": "string" }, { "name": "n", "type": "int", "nullable": true }],
        "output": { "type": "string", "value": "[format('{0}{1}', toLower(parameters('s')), coalesce(parameters('n'), 7))]" },
    } } }]);
    assert_eq!(expand_at(GROUP, &template).outputs["it"], "st7");
}

#[test]
fn members_are_found_in_any_letter_case_the_exact_one_first() {
    for padding in [0, 100] {
        let mut object = json!({ "true": 1, "True": 2, "Émile": 3 });
        for n in 0..padding {
            object[n.to_string()] = json!(0);
        }
        let mut template = probe(json!([
            "[variables('o').true]",
            "[variables('o').True]",
            "[variables('o')['éMILE']]"
        ]));
        template["variables"]["o"] = object;
        assert_eq!(expand_at(GROUP, &template).outputs["it"], json!([1, 2, 3]));
    }
}
