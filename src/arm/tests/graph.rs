//! Resource Graph's paging.

use serde_json::{Value, json};

use super::server::{Answer, Server, ok, raw};
use crate::arm::{Error, GraphQuery, GraphScope, kql_string};
use crate::id::Name;

/// A page whose rows have one letter each as their id.
fn page(ids: &str, total: u32, token: Option<&str>) -> Answer {
    let rows: Vec<_> = ids.chars().map(|id| json!({ "id": id })).collect();
    ok(
        json!({ "totalRecords": total, "data": rows, "resultTruncated": "false", "$skipToken": token }),
    )
}

async fn read(server: &Server, subscriptions: usize) -> Result<(String, bool), Error> {
    let names = (0..subscriptions)
        .map(|number| Name::new(number.to_string()))
        .collect();
    let query = GraphQuery {
        query: "resources | order by id asc".into(),
        scope: GraphScope::Subscriptions(names),
    };
    let mut ids = String::new();
    let keep = |rows: Vec<Value>| ids.extend(rows.iter().map(|row| row["id"].as_str().unwrap()));
    let summary = server.client().graph(&query, keep).await?;
    Ok((ids, summary.complete))
}

#[tokio::test]
async fn a_listing_is_read_until_it_adds_up() {
    let first = |ids, total| page(ids, total, Some("t"));
    let last = |ids, total| page(ids, total, None);
    let cases = [
        ("no rows", vec![last("", 0)], ""),
        ("steady", vec![first("ab", 4), last("cd", 4)], "abcd"),
        (
            "an empty page",
            vec![first("ab", 3), first("", 3), last("c", 3)],
            "abc",
        ),
        ("a row repeats", vec![first("ab", 3), last("Bc", 3)], "abc"),
        (
            "a row is skipped",
            vec![first("ab", 4), last("d", 4), first("ab", 4), last("cd", 4)],
            "abdc",
        ),
        (
            "`a` is deleted",
            vec![first("ab", 4), last("d", 3), first("bc", 3)],
            "abdc",
        ),
        (
            "`a` is created",
            vec![first("bc", 3), last("cd", 4), first("ab", 4)],
            "bcda",
        ),
    ];
    for (case, answers, ids) in cases {
        let requests = answers.len();
        let server = Server::script(answers).await;
        assert_eq!(
            read(&server, 1).await.unwrap(),
            (ids.into(), true),
            "{case}"
        );
        assert_eq!(server.seen().len(), requests, "{case}");
    }
}

#[tokio::test]
async fn a_listing_that_does_not_add_up_is_called_incomplete() {
    let answers = [
        page("a", 2, None),
        ok(json!({ "totalRecords": 1, "data": [{ "id": "a" }], "resultTruncated": "true" })),
        page("a", 1, None).header("x-ms-tenant-subscription-limit-hit", "true"),
    ];
    for answer in answers {
        assert_eq!(
            read(&Server::script(vec![answer]).await, 1).await.unwrap(),
            ("a".into(), false)
        );
    }
}

#[tokio::test]
async fn a_long_listing_is_read_by_offsets_and_where_those_slip_by_tokens() {
    const TOTAL: u64 = 3_500;
    for (slip, by_token) in [(0, 0), (1, 1)] {
        let server = Server::http(move |seen| {
            let options = &seen.json()["options"];
            let token = options["$skipToken"].as_str().map(|token| token.parse().unwrap());
            let skip = options["$skip"].as_u64().map(|skip| skip + slip);
            assert!(token.is_none() || skip.is_none());
            let start = token.or(skip).unwrap_or(0);
            let end = TOTAL.min(start + 1_000);
            let rows: Vec<_> = (start..end).map(|n| json!({ "id": format!("{n},") })).collect();
            ok(json!({ "totalRecords": TOTAL, "data": rows, "$skipToken": (end < TOTAL).then(|| end.to_string()) }))
        })
        .await;
        let (ids, complete) = read(&server, 1).await.unwrap();
        assert_eq!((ids.matches(',').count() as u64, complete), (TOTAL, true));
        assert_eq!(server.seen().len(), 4 + 3 * by_token);
    }
}

#[tokio::test]
async fn a_token_that_loops_is_an_error() {
    let error = read(&Server::script(vec![page("a", 2, Some("t"))]).await, 1)
        .await
        .unwrap_err();
    assert!(matches!(error, Error::Malformed(_)), "{error}");
}

#[tokio::test]
async fn a_page_that_is_too_large_is_asked_for_in_smaller_ones() {
    let error = json!({ "error": { "code": "BadRequest", "details": [{ "code": "ResponsePayloadTooLarge" }] } });
    let too_large = raw(400, &error.to_string());
    let server = Server::script(vec![
        page("a", 2, Some("t")),
        too_large.clone(),
        page("b", 2, None),
        too_large,
    ])
    .await;
    assert_eq!(read(&server, 1).await.unwrap(), ("ab".into(), true));
    let options = json!({ "resultFormat": "objectArray", "$top": 500, "$skipToken": "t" });
    assert_eq!(server.seen()[2].json()["options"], options);
    assert!(
        read(&server, 1)
            .await
            .unwrap_err()
            .has_code("ResponsePayloadTooLarge")
    );
}

#[tokio::test]
async fn subscriptions_go_a_thousand_at_a_time_and_none_never_means_all() {
    let server = Server::script(vec![page("a", 1, None), page("ab", 2, None)]).await;
    assert_eq!(read(&server, 0).await.unwrap(), (String::new(), true));
    assert_eq!(read(&server, 1001).await.unwrap(), ("ab".into(), true));
    let sizes: Vec<_> = server
        .seen()
        .iter()
        .map(|seen| seen.json()["subscriptions"].as_array().unwrap().len())
        .collect();
    assert_eq!(sizes, [1000, 1]);
}

#[tokio::test]
async fn management_groups_go_ten_at_a_time() {
    let server = Server::script(vec![page("a", 1, None)]).await;
    let names = ('a'..='k').map(|name| Name::new(name.to_string()));
    let query = GraphQuery {
        query: "policyresources".into(),
        scope: GraphScope::ManagementGroups(names.collect()),
    };
    assert!(server.client().graph(&query, drop).await.unwrap().complete);
    assert_eq!(server.seen()[1].json()["managementGroups"], json!(["k"]));
}

#[test]
fn text_stays_inside_its_literal() {
    assert_eq!(kql_string("é\\' | take 1\n"), r"'é\\\' | take 1\n'");
}
