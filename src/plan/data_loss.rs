//! Warns of a write that replaces a resource without the data that Azure's reads leave out.
//!
//! No source says whether Azure then keeps that data or clears it.

use serde_json::Value;

use super::Step;
use super::before::Before;
use super::holdings::{Held, Holdings};
use crate::diagnostic::{Code, Diagnostic};
use crate::id::ResourceId;
use crate::json;
use crate::model::Origin;

/// A type that holds shared keys, and the lists that lead from its body to the items that have one.
/// From version 2024-10-01 on, a read of a VPN gateway leaves them out.
/// <https://github.com/Azure/bicep-types-az/tree/main/generated/network/microsoft.network/2024-10-01>
#[rustfmt::skip]
const KEYED: [(&str, &[&str]); 4] = [
    ("Microsoft.Network/expressRouteCircuits", &["peerings"]),
    ("Microsoft.Network/expressRouteCircuits/peerings", &[]),
    ("Microsoft.Network/vpnGateways", &["connections", "vpnLinkConnections"]),
    ("Microsoft.Network/vpnGateways/vpnConnections", &["vpnLinkConnections"]),
];

/// A read of a job has none of these parts, and a write creates or replaces the whole job.
const JOB: &str = "Microsoft.StreamAnalytics/streamingjobs";
const JOB_PARTS: [&str; 3] = ["inputs", "outputs", "transformation"];

pub fn warnings(step: &Step, before: &Before, holdings: &Holdings) -> Vec<Diagnostic> {
    let Some(loaded) = step.deploy().map(|deploy| &deploy.loaded) else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    for (id, resource) in loaded.identified() {
        let lists = KEYED.iter().find(|(kind, _)| id.is_type(kind));
        let is_unknown = json::get(&resource.body, &["properties"]).is_some_and(json::is_unknown);
        if is_unknown || lists.is_none() && !id.is_type(JOB) {
            continue;
        }
        let live = match holdings.read(id, resource.api_version.as_deref()) {
            Held::Present(body) => Some(body),
            Held::Unknown if before.declares(id) || loaded.origin != Origin::Written => None,
            Held::Unknown | Held::Absent => continue,
        };
        let warning = match lists {
            Some((_, lists)) => lost_keys(step, id, &resource.body, live, lists),
            None => lost_job_parts(step, id, &resource.body),
        };
        warnings.extend(warning.map(|warning| warning.in_file(step.file())));
    }
    warnings
}

fn lost_keys(
    step: &Step,
    id: &ResourceId,
    body: &Value,
    live: Option<&Value>,
    lists: &[&str],
) -> Option<Diagnostic> {
    let mut names = Vec::new();
    if let [list, inner @ ..] = lists {
        let declared = json::items(body, &["properties", list]);
        let live = live.map(|live| json::items(live, &["properties", list]));
        let has = |items: &[Value], item: &Value| items.iter().any(|own| is_named(own, name(item)));
        let is_deleted = |item: &Value| {
            let mut deleted = step.deleted();
            deleted.any(|child| child.is_within(id) && is_named(item, child.name()))
        };
        let existing = (declared.iter()).filter(|item| live.is_none_or(|live| has(live, item)));
        // The live children that the file does not name are sent back as they were read.
        let carried =
            (live.into_iter().flatten()).filter(|item| !has(declared, item) && !is_deleted(item));
        let keyless = existing
            .chain(carried)
            .filter(|item| lacks_key(item, inner));
        names.extend(keyless.map(name));
    } else if lacks_key(body, lists) {
        names.push(id.name());
    }
    let message = format!(
        "`{id}` is sent without the shared key of `{}`, so Azure may clear or change that key",
        names.join("`, `")
    );
    let hint = "if there is a key, declare `sharedKey` from a secure parameter, or set it again after the push";
    (!names.is_empty()).then(|| Diagnostic::warning(Code::MayLoseData, message).with_hint(hint))
}

/// Whether a body, or an item at the end of these lists, has no key. An unknown value may hold one.
fn lacks_key(body: &Value, lists: &[&str]) -> bool {
    let is_unknown =
        json::is_unknown(body) || json::get(body, &["properties"]).is_some_and(json::is_unknown);
    match lists {
        [] => !is_unknown && is_missing(body, "sharedKey"),
        [list, inner @ ..] => {
            (json::items(body, &["properties", list]).iter()).any(|item| lacks_key(item, inner))
        }
    }
}

fn lost_job_parts(step: &Step, id: &ResourceId, body: &Value) -> Option<Diagnostic> {
    let is_a_child = |part: &str| {
        let kind = format!("{JOB}/{}s", part.trim_end_matches('s'));
        (step.resources.iter()).any(|child| child.is_within(id) && child.is_type(&kind))
    };
    let lacking: Vec<_> = (JOB_PARTS.into_iter())
        .filter(|part| is_missing(body, part) && !is_a_child(part))
        .collect();
    let message = format!(
        "`{id}` is sent without `{}`, so Azure may remove what the job has there",
        lacking.join("`, `")
    );
    let hint = "declare the whole job in a template, or list this file in `Azsync.Ignore`";
    (!lacking.is_empty()).then(|| Diagnostic::warning(Code::MayLoseData, message).with_hint(hint))
}

fn is_missing(body: &Value, property: &str) -> bool {
    json::get(body, &["properties", property]).is_none_or(Value::is_null)
}

fn name(item: &Value) -> &str {
    json::get_str(item, &["name"]).unwrap_or("(unknown)")
}

fn is_named(item: &Value, wanted: &str) -> bool {
    name(item).eq_ignore_ascii_case(wanted)
}
