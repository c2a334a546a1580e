//! Cuts a list into pages joined by links.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::faults::Fault;
use super::message::{Answer, Failure, Reply, Request};
use super::tenant::Tenant;

/// Where the next page starts. As in Azure it is an offset, not a snapshot.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Token {
    pub max_rows: usize,
    pub rows_to_skip: usize,
    /// Keeps the link after an empty page from repeating the one before it.
    pub page: u32,
}

impl Token {
    pub fn decode(text: &str) -> Result<Self, Failure> {
        let token = STANDARD
            .decode(text)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        token.ok_or_else(|| Failure::new(400, "InvalidSkipToken", "The skip token is invalid."))
    }

    pub fn encode(&self) -> String {
        STANDARD.encode(json!(self).to_string())
    }
}

/// One page of `items`. Only those on the page are rendered.
pub fn page<T>(
    tenant: &Tenant,
    request: &Request,
    items: impl IntoIterator<Item = T>,
    render: impl Fn(T) -> Value,
) -> Answer {
    let (value, link) = cut(tenant, request, items, render)?;
    Ok(Reply::ok(&match link {
        Some(link) => json!({ "value": value, "nextLink": link }),
        None => json!({ "value": value }),
    }))
}

/// The items of one page, and the link to the next.
pub fn cut<T>(
    tenant: &Tenant,
    request: &Request,
    items: impl IntoIterator<Item = T>,
    render: impl Fn(T) -> Value,
) -> Result<(Vec<Value>, Option<String>), Failure> {
    let token = request
        .parameter("$skiptoken")
        .map(Token::decode)
        .transpose()?
        .unwrap_or_default();
    let size = if request.fault == Some(Fault::EmptyPage) {
        0
    } else {
        tenant.options.page_size()
    };
    let mut items = items.into_iter().skip(token.rows_to_skip);
    let value: Vec<_> = items.by_ref().take(size).map(render).collect();
    if size > 0 && items.next().is_none() {
        return Ok((value, None));
    }
    let next = Token {
        max_rows: size,
        rows_to_skip: token.rows_to_skip + value.len(),
        page: token.page.wrapping_add(1),
    };
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(
        request
            .query
            .iter()
            .filter(|(name, _)| !name.eq_ignore_ascii_case("$skiptoken")),
    );
    query.append_pair("$skiptoken", &next.encode());
    Ok((
        value,
        Some(format!(
            "{}{}?{}",
            request.origin,
            request.raw_path,
            query.finish()
        )),
    ))
}
