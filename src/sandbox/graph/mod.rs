//! Azure Resource Graph: scopes, paging by offset, and the refusal of replies that are too large.
//! See <https://docs.azure.cn/en-us/governance/resource-graph/concepts/paging-results>
//! and <https://github.com/microsoft/ARI/issues/199>

mod expression;
mod gaps;
pub mod history;
mod lexer;
mod parser;
mod pipeline;
mod rows;
mod tables;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::faults::Fault;
use super::message::{Answer, Failure, Reply, Request};
use super::paging::Token;
use super::tenant::{self, GROUPS, Tenant};
use crate::json;
use pipeline::Relation;
use rows::Row;
use tables::{Reach, Tables};

pub const PATH: &str = "/providers/Microsoft.ResourceGraph/resources";
const DEFAULT_ROWS: usize = 100;
const MAX_ROWS: usize = 1_000;
const MAX_SUBSCRIPTIONS: usize = 1_000;
const MAX_REPLY_BYTES: usize = 16_777_216;
const CACHED_RESULTS: usize = 64;

/// Keeps the results of recent queries, so that paging through one does not run it again.
#[derive(Default)]
pub struct Graph {
    results: VecDeque<(String, Arc<Relation>)>,
}

impl Graph {
    pub fn query(&mut self, tenant: &Tenant, request: &Request) -> Answer {
        gaps::check_api_version(tenant, request)?;
        let option =
            |name| json::get(&request.body, &["options", name]).filter(|value| !value.is_null());
        let number = |name| {
            option(name)
                .and_then(Value::as_u64)
                .and_then(|number| usize::try_from(number).ok())
        };
        let token = option("$skipToken")
            .and_then(Value::as_str)
            .map(Token::decode)
            .transpose()?;
        let size = number("$top")
            .or(token.as_ref().map(|token| token.max_rows))
            .unwrap_or(DEFAULT_ROWS);
        if !(1..=MAX_ROWS).contains(&size) {
            return Err(refusal(
                request,
                "InvalidQueryOptions",
                format!("$top must be between 1 and {MAX_ROWS}."),
            ));
        }
        let result = self.result(tenant, request, token.is_some())?;
        let token = token.unwrap_or_default();
        let offset = number("$skip").unwrap_or(token.rows_to_skip);
        let count = if request.fault == Some(Fault::EmptyPage) && !result.limited {
            0
        } else {
            size.min(tenant.options.graph_page_size.unwrap_or(size).max(1))
        };
        let (start, total) = shifted(&result, offset, request);
        let rows = &result.rows[start.min(result.rows.len())..];
        let (rows, more) = (&rows[..count.min(rows.len())], rows.len() > count);
        let as_table = option("resultFormat")
            .map_or(request.api_version() < "2021", |format| format == "table");
        let data = render(&result, rows, as_table);
        if data.len() > MAX_REPLY_BYTES
            || (request.fault == Some(Fault::GraphTooLarge) && rows.len() > 1)
        {
            return Err(refusal(
                request,
                "ResponsePayloadTooLarge",
                format!("Response payload size has exceeded the limit of {MAX_REPLY_BYTES}."),
            ));
        }
        let pageable = !result.limited && result.columns.iter().any(|column| column == "id");
        let mut body = format!(
            r#"{{"totalRecords":{total},"count":{},"data":{data},"facets":[],"resultTruncated":"{}""#,
            rows.len(),
            more && !pageable
        );
        if more && pageable {
            let next = Token {
                max_rows: size,
                rows_to_skip: offset + rows.len(),
                page: token.page.wrapping_add(1),
            };
            body += &format!(r#","$skipToken":"{}""#, next.encode());
        }
        Ok(Reply {
            body: body + "}",
            ..Reply::empty(200)
        })
    }

    fn result(
        &mut self,
        tenant: &Tenant,
        request: &Request,
        continued: bool,
    ) -> Result<Arc<Relation>, Failure> {
        let now = request.call.now;
        let text = json::get_str(&request.body, &["query"]).unwrap_or_default();
        let tables = Tables {
            tenant,
            scopes: scopes(tenant, request)?,
            reach: reach(request)?,
            now,
        };
        let lagging = tenant
            .lagging
            .iter()
            .filter(|entry| entry.until > now)
            .count();
        let Reach { above, below } = tables.reach;
        let key = format!(
            "{} {lagging} {above} {below} {:?} {text}",
            tenant.revision, tables.scopes
        );
        if continued
            && let Some((_, result)) = self.results.iter().find(|(cached, _)| *cached == key)
        {
            return Ok(result.clone());
        }
        let invalid = |detail| {
            refusal(
                request,
                "InvalidQuery",
                "Query is invalid. Please fix the error before retrying.",
            )
            .details([detail])
        };
        let query = parser::parse(text).map_err(|token| {
            invalid(json!({ "code": "ParserFailure", "message": "ParserFailure", "token": token }))
        })?;
        let result = pipeline::run(&query, &tables, now)
            .map_err(|(code, message)| invalid(json!({ "code": code, "message": message })))?;
        let result = Arc::new(result);
        self.results.truncate(CACHED_RESULTS - 1);
        self.results.push_front((key, result.clone()));
        Ok(result)
    }
}

/// Where a page really starts, and how many rows there seem to be.
///
/// Without an order, a row can repeat and another go missing. A shift acts as if an earlier row had just been deleted.
fn shifted(result: &Relation, offset: usize, request: &Request) -> (usize, usize) {
    let total = result.rows.len();
    match request.fault {
        _ if offset == 0 || offset >= total => (offset, total),
        Some(Fault::GraphShift) => (offset + 1, total - 1),
        _ if !result.ordered => (offset - 1, total),
        _ => (offset, total),
    }
}

/// The keys of the scopes asked for, less those that cannot be read.
fn scopes(tenant: &Tenant, request: &Request) -> Result<Vec<String>, Failure> {
    let keys = |name, prefix| -> Vec<_> {
        let names = json::items(&request.body, &[name]).iter();
        names
            .map(|name| {
                format!(
                    "{prefix}{}",
                    name.as_str().unwrap_or_default().to_lowercase()
                )
            })
            .collect()
    };
    let (mut scopes, groups) = (
        keys("subscriptions", "/subscriptions/"),
        keys("managementGroups", GROUPS),
    );
    if scopes.len() > MAX_SUBSCRIPTIONS || !(scopes.is_empty() || groups.is_empty()) {
        let message =
            format!("Name either management groups or at most {MAX_SUBSCRIPTIONS} subscriptions.");
        return Err(refusal(request, "InvalidScopes", message));
    }
    let names_subscriptions = !scopes.is_empty();
    scopes.extend(groups);
    let asked = scopes.len();
    scopes.retain(|scope| tenant.authorize(scope, request.call.now).is_ok());
    if (names_subscriptions && scopes.is_empty()) || are_members_denied(tenant, &scopes) {
        // See <https://github.com/Azure/aztfexport/issues/331>
        let message =
            "There must be at least one subscription that is eligible to contain resources.";
        return Err(refusal(
            request,
            "NoValidSubscriptionsInQueryRequest",
            message,
        ));
    }
    if asked > 0 && scopes.is_empty() {
        return Err(Failure::new(
            403,
            "AccessDenied",
            "Access is denied to the requested resource. The user might not have enough permission.",
        ));
    }
    Ok(scopes)
}

/// Whether the groups among `scopes` have subscriptions, and the caller can read none of them.
/// No recording shows such a query, so it is refused as one that names those subscriptions is.
fn are_members_denied(tenant: &Tenant, scopes: &[String]) -> bool {
    if tenant.options.denied.is_empty() {
        return false;
    }
    let mut members = tenant
        .subscriptions
        .values()
        .map(|subscription| tenant::key(&subscription.id()))
        .filter(|key| {
            tenant
                .lineage(key)
                .iter()
                .any(|above| scopes.contains(above))
        })
        .peekable();
    members.peek().is_some() && members.all(|key| tenant.is_denied(&key))
}

fn reach(request: &Request) -> Result<Reach, Failure> {
    let (above, below) =
        match json::get_str(&request.body, &["options", "authorizationScopeFilter"]) {
            None | Some("AtScopeAndBelow") => (false, true),
            Some("AtScopeAndAbove") => (true, false),
            Some("AtScopeExact") => (false, false),
            Some("AtScopeAboveAndBelow") => (true, true),
            Some(other) => {
                return Err(refusal(
                    request,
                    "InvalidQueryOptions",
                    format!("'{other}' is not an authorization scope filter."),
                ));
            }
        };
    Ok(Reach { above, below })
}

fn render(result: &Relation, rows: &[Row], as_table: bool) -> String {
    let columns: Vec<_> = result
        .columns
        .iter()
        .filter(|column| !result.unlisted.contains(column))
        .collect();
    let row = |row: &Row| {
        let cells = row.cells();
        let values = columns.iter().map(|column| cells.get(column).into_owned());
        if as_table {
            values.collect::<Value>()
        } else {
            columns
                .iter()
                .map(|column| (*column).clone())
                .zip(values)
                .collect::<Map<_, _>>()
                .into()
        }
    };
    let rows: Vec<_> = rows.iter().map(row).collect();
    if !as_table {
        return Value::from(rows).to_string();
    }
    let describe = |(index, name)| json!({ "name": name, "type": if rows.iter().all(|row: &Value| row.get::<usize>(index).is_some_and(Value::is_string)) { "string" } else { "object" } });
    let columns: Vec<_> = columns.iter().enumerate().map(describe).collect();
    json!({ "columns": columns, "rows": rows }).to_string()
}

/// Resource Graph's outer error says nothing; the cause is among the details.
fn refusal(request: &Request, code: &str, message: impl Into<String>) -> Failure {
    let outer = format!(
        "Please provide below info when asking for support: timestamp = {}, correlationId = {}.",
        request.call.now.text(),
        request.call.correlation_id
    );
    Failure::new(400, "BadRequest", outer)
        .details([json!({ "code": code, "message": message.into() })])
}
