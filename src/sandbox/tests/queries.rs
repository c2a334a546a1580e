//! Resource Graph's query language, on generated queries.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

/// Queries write nothing, so all cases share one tenant.
fn ask(query: &str) -> Reply {
    thread_local!(static AZURE: RefCell<Azure> = RefCell::new(Azure::new()));
    AZURE.with_borrow_mut(|azure| azure.query(query))
}

fn ids(query: &str) -> Vec<String> {
    let reply = ask(&format!("{query} | project id"));
    assert_eq!(reply.status, 200, "{query}");
    column(&reply.value()["data"], "id")
}

fn words(text: &'static str) -> impl Strategy<Value = String> {
    select(text.split(' ').collect::<Vec<_>>()).prop_map(str::to_owned)
}

fn scalar() -> BoxedStrategy<String> {
    let leaf = words(
        "id name type location tags sku.name zones[0] ['kind'] tags['env'] properties.none true \
         '' 'st' \"É\" @'a\\' '2024-01-01T00:00:00Z' 0 -1 7 14d 9223372036854775807",
    );
    let functions = "not isempty isnotempty isnull isnotnull tolower tostring todatetime ago hash";
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            (words(functions), inner.clone()).prop_map(|(name, a)| format!("{name}({a})")),
            [inner.clone(), inner.clone()].prop_map(|[a, b]| format!("({a} % {b})")),
            [inner.clone(), inner.clone()].prop_map(|[a, b]| format!("({a})[{b}]")),
            [inner.clone(), inner.clone(), inner]
                .prop_map(|[a, b, c]| format!("iff({a}, {b}, {c})")),
        ]
    })
    .boxed()
}

fn condition() -> BoxedStrategy<String> {
    let operators = "== != =~ !~ < <= > >= contains !contains startswith !endswith in !in in~ !in~";
    (scalar(), words(operators), scalar())
        .prop_map(|(a, operator, b)| format!("{a} {operator} ({b})"))
        .boxed()
}

fn query() -> impl Strategy<Value = String> {
    let operator = prop_oneof![
        condition().prop_map(|test| format!("where {test}")),
        scalar().prop_map(|value| format!("extend name = {value}")),
        (scalar(), words("asc desc")).prop_map(|(key, way)| format!("order by {key} {way}")),
        condition().prop_map(|test| format!("union (resourcecontainers | where {test})")),
        Just("project-away plan".to_owned()),
        (0..9).prop_map(|count| format!("take {count}")),
    ];
    let tables = "resources policyresources authorizationresources resourcechanges";
    (words(tables), prop::collection::vec(operator, 0..=3))
        .prop_map(|(table, operators)| [vec![table], operators].concat().join(" | "))
}

/// A query with a stretch of it replaced by punctuation or by any text at all.
fn damaged() -> impl Strategy<Value = String> {
    let junk = prop_oneof![r#"[-|()\[\],.=!~%@'"\\/\nu09d ]{0,4}"#, "(?s).{0,4}"];
    (query(), any::<Index>(), 0..6usize, junk).prop_map(|(query, at, length, junk)| {
        let mut characters: Vec<_> = query.chars().collect();
        let start = at.index(characters.len());
        characters.splice(start..characters.len().min(start + length), junk.chars());
        String::from_iter(characters)
    })
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_query_of_the_grammar_is_answered(query in query()) {
        ids(&query);
    }

    #[test]
    fn a_condition_and_its_negation_share_out_the_rows(test in condition()) {
        let mut both = ids(&format!("resources | where {test}"));
        both.extend(ids(&format!("resources | where not({test})")));
        both.sort();
        prop_assert_eq!(both, ids("resources | order by id asc"));
    }

    #[test]
    fn and_binds_tighter_than_or(a in condition(), b in condition(), c in condition()) {
        prop_assert_eq!(
            ids(&format!("resources | where {a} or {b} and {c}")),
            ids(&format!("resources | where {a} or {b} | where {c} or {a}"))
        );
    }

    /// Kusto reads JSON's escapes, but for those of a backspace and a form feed.
    #[test]
    fn a_literal_gives_back_its_text(text in r#"([^\x08\x0c]|['"\\|/\n\x00]){0,12}"#) {
        let reply = ask(&format!("resources | take 1 | project text = {}", json!(text)));
        prop_assert_eq!(column(&reply.value()["data"], "text"), [text]);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_query_is_answered_or_refused(query in damaged()) {
        let status = ask(&query).status;
        prop_assert!(status == 200 || status == 400);
    }
}
