use super::*;
use crate::sandbox::graph::PATH;

impl Azure {
    pub(super) fn query(&mut self, query: &str) -> Reply {
        self.send(Method::Post, PATH, json!({ "query": query }))
    }

    fn found(&mut self, query: &str) -> Vec<String> {
        column(&self.query(query).value()["data"], "name")
    }

    /// Every page of a query that is read five rows at a time.
    fn pages(&mut self, query: &str) -> Vec<Value> {
        let (mut pages, mut token) = (Vec::new(), Value::Null);
        while pages.is_empty() || token.is_string() {
            let page = self
                .send(
                    Method::Post,
                    PATH,
                    json!({ "query": query, "options": { "$top": 5, "$skipToken": token } }),
                )
                .value();
            token = page["$skipToken"].clone();
            pages.push(page);
        }
        pages
    }
}

fn ids(pages: &[Value]) -> Vec<String> {
    pages
        .iter()
        .flat_map(|page| column(&page["data"], "id"))
        .collect()
}

#[test]
fn operators_select_and_shape_rows() {
    let storage = "Resources | where type =~ 'Microsoft.Storage/storageAccounts'";
    let cases: [(&str, &[&str]); 11] = [
        (
            "order by name asc",
            &["stcontosodata", "stforsok", "stlegacy"],
        ),
        ("sort by name | take 1", &["stlegacy"]),
        ("where name == 'STFORSOK'", &[]),
        ("where name in~ ('STFORSOK', \"it\\'s\")", &["stforsok"]),
        (
            "where name !in~ ('STFORSOK') and name != 'stlegacy'",
            &["stcontosodata"],
        ),
        (
            "where not(name contains 'O') or name startswith @'no\\'",
            &["stlegacy"],
        ),
        (
            "where isnotempty(tags.expires) and isempty(managedBy)",
            &["stcontosodata"],
        ),
        (
            "where resourceGroup == 'rg-försök' // a comment",
            &["stforsok"],
        ),
        (
            "where name endswith 'data' | project name = tolower(tostring(properties['networkAcls'].defaultAction))",
            &["deny"],
        ),
        ("extend name = apiVersion | limit 1", &["2024-01-01"]),
        (
            "take 0 | union (policyresources | where properties.policyType !~ 'custom' and type endswith 'definitions')",
            &["e56962a6-4747-49cd-b67b-bf8b01975c4c"],
        ),
    ];
    let mut azure = Azure::new();
    for (operators, names) in cases {
        assert_eq!(
            azure.found(&format!("{storage} | {operators}")),
            names,
            "{operators}"
        );
    }
}

#[test]
fn rows_have_resource_graphs_shape() {
    let mut azure = Azure::new();
    let row = azure
        .query("resourcecontainers | where name == 'rg-spare'")
        .value()["data"][0]
        .clone();
    assert_eq!(
        row["type"],
        "microsoft.resources/subscriptions/resourcegroups"
    );
    assert_eq!(
        (&row["kind"], row.get("sku"), row.get("apiVersion")),
        (&json!(""), Some(&Value::Null), None)
    );
    assert!(azure.found("union resources, authorizationresources, policyresources | where type contains 'locks'").is_empty());
}

#[test]
fn what_is_not_understood_is_a_bad_request() {
    let deep = format!(
        "resources | where {}true{}",
        "(".repeat(9999),
        ")".repeat(9999)
    );
    let mut azure = Azure::new();
    for query in [
        "",
        "where where",
        "locks",
        "resources | summarize count()",
        "resources | project id | where name == ''",
        "resources | where name == 'open",
        "resources | project-awayid",
        r"resources | where name == '\u+041'",
        &deep,
    ] {
        assert_eq!(azure.query(query).outcome(), "400 InvalidQuery", "{query}");
    }
}

#[test]
fn scopes_and_the_authorization_filter_decide_what_is_seen() {
    let group = |name| json!({ "managementGroups": [name] });
    let cases = [
        (group("contoso"), "AtScopeAndBelow", 6),
        (group("contoso"), "AtScopeExact", 1),
        (group("Contoso-Corp"), "AtScopeAndAbove", 2),
        (
            json!({ "subscriptions": [APPS.rsplit('/').next(), "unknown"] }),
            "AtScopeAndBelow",
            2,
        ),
        (
            json!({ "subscriptions": [APPS.rsplit('/').next()] }),
            "AtScopeAboveAndBelow",
            4,
        ),
    ];
    let mut azure = Azure::new();
    for (mut body, filter, count) in cases {
        body["query"] = "policyresources | where type endswith 'assignments'".into();
        body["options"] = json!({ "authorizationScopeFilter": filter });
        assert_eq!(
            azure.send(Method::Post, PATH, body.clone()).value()["totalRecords"],
            count,
            "{body}"
        );
    }
    for (scopes, outcome) in [
        ("subscriptions", "400 NoValidSubscriptionsInQueryRequest"),
        ("managementGroups", "403 AccessDenied"),
    ] {
        let body = json!({ "query": "resources", scopes: ["unknown"] });
        assert_eq!(azure.send(Method::Post, PATH, body).outcome(), outcome);
    }
}

#[test]
fn rows_lack_two_properties_that_a_direct_read_has() {
    let mut azure = Azure::new();
    for (table, kind, property) in [
        ("authorizationresources", "roleassignments", "description"),
        ("policyresources", "exemptions", "assignmentScopeValidation"),
    ] {
        let query = format!("{table} | where type endswith '{kind}'");
        let row = &azure.query(&query).value()["data"][0];
        let direct = azure.get(row["id"].as_str().unwrap()).value();
        assert_eq!(row["properties"].get(property), None);
        assert!(direct["properties"].get(property).is_some(), "{direct}");
    }
}

#[test]
fn a_sovereign_cloud_has_an_older_version_and_fewer_rows() {
    let mut azure = Azure::with(json!({ "sovereignGraph": true }));
    let mut ask = |version: &str, query: &str| {
        let url = format!("{PATH}?api-version={version}");
        azure.send(Method::Post, &url, json!({ "query": query }))
    };
    assert_eq!(
        ask("2024-04-01", "resources").outcome(),
        "404 InvalidResourceType"
    );
    for (query, count) in [
        ("authorizationresources", 0),
        ("policyresources | where type endswith 'exemptions'", 0),
        ("policyresources | where type endswith 'assignments'", 6),
    ] {
        assert_eq!(
            ask("2022-10-01", query).value()["totalRecords"],
            count,
            "{query}"
        );
    }
}

#[test]
fn an_exemptions_row_can_outlive_its_resource_but_not_its_own_deletion() {
    let mut azure = Azure::with(json!({ "graphKeepsExemptions": true }));
    let query = "policyresources | where name == 'w' | project name = properties.displayName";
    let exemption = format!("{}{AUTHORIZATION}/policyExemptions/w", table_id("t"));
    let exempt = |azure: &mut Azure, title: &str| {
        azure.put(&table_id("t"), json!({ "location": "northeurope" }));
        azure.put(
            &exemption,
            json!({ "properties": { "displayName": title } }),
        );
        azure.wait(1);
    };
    exempt(&mut azure, "first");
    azure.delete(&table_id("t"));
    azure.wait(86_400_000);
    assert_eq!(azure.get(&exemption).status, 404);
    assert_eq!(azure.found(query), ["first"]);
    exempt(&mut azure, "second");
    assert_eq!(azure.found(query), ["second"]);
    azure.delete(&exemption);
    assert!(azure.found(query).is_empty());
}

#[test]
fn only_an_ordered_query_pages_reliably() {
    let mut azure = Azure::new();
    let mut all = column(&azure.query("resources").value()["data"], "id");
    assert_ne!(ids(&azure.pages("resources")), all);
    all.sort();
    let pages = azure.pages("resources | order by id asc");
    assert_eq!(ids(&pages), all);
    assert_eq!(pages[0]["resultTruncated"], "false");
    assert_eq!(
        azure.pages("resources | limit 9")[0]["resultTruncated"],
        "true"
    );
}

#[test]
fn faults_shift_a_page_or_refuse_it() {
    let faulty = |kind| Azure::with(json!({ "faults": { "rate": 1, "kinds": [kind] } }));
    let pages = faulty("graph-shift").pages("resources | order by id asc");
    assert!(pages[0]["totalRecords"].as_u64() > Some(ids(&pages).len() as u64));
    assert_eq!(
        faulty("graph-too-large").query("resources").outcome(),
        "400 ResponsePayloadTooLarge"
    );
}

#[test]
fn a_reply_over_the_size_limit_is_refused() {
    let mut azure = Azure::new();
    let query = format!("resources | extend padding = '{}'", "x".repeat(1 << 20));
    assert_eq!(azure.query(&query).outcome(), "400 ResponsePayloadTooLarge");
}

#[test]
fn rows_and_history_lag_behind_writes() {
    let mut azure = Azure::with(json!({ "graphLagMs": 1000 }));
    let tag = "resources | where name == 't' | project name = tostring(tags.v)";
    let history = "resourcechanges | where todatetime(properties.changeAttributes.timestamp) > ago(1d) | project name = properties.changeType, changes = properties.changes";
    azure.put(&table_id("t"), json!({ "tags": { "v": "1" } }));
    assert!(azure.found(tag).is_empty() && azure.found(history).is_empty());
    azure.wait(1000);
    azure.put(&table_id("t"), json!({ "tags": { "v": "2" } }));
    azure.delete(&table_id("t"));
    assert_eq!(azure.found(tag), ["1"]);
    azure.wait(1000);
    assert!(azure.found(tag).is_empty());
    assert_eq!(azure.found(history), ["Create", "Update", "Delete"]);
    assert_eq!(
        azure.query(history).value()["data"][1]["changes"],
        json!({ "tags.v": { "previousValue": "1", "newValue": "2" } })
    );
}

#[test]
fn fifteen_queries_fit_in_five_seconds() {
    let mut azure = Azure::with(json!({ "quotas": true }));
    assert!((0..15).all(|_| azure.query("resources | take 0").status == 200));
    azure.wait(2500);
    let refused = azure.query("resources");
    assert_eq!(refused.outcome(), "429 RateLimiting");
    assert_eq!(
        refused.header_value("x-ms-user-quota-resets-after"),
        Some("00:00:03")
    );
    azure.wait(2500);
    assert_eq!(
        azure
            .query("resources")
            .header_value("x-ms-user-quota-remaining"),
        Some("14")
    );
}
