//! The counts by scope and type that a large plan leads with.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Report;
use super::rows::Row;
use super::summary::counts;
use super::text::{count, tally};
use crate::id::{Name, Scope};

/// The most lines, and the most types on one.
const SCOPES: usize = 8;
const TYPES: usize = 3;

/// One scope, or all those that have no line of their own.
pub struct Line {
    pub place: Place,
    /// `3 to create, 1 to delete`.
    pub changes: String,
    /// The commonest types without their namespaces, each with its count.
    pub types: Vec<(usize, String)>,
    /// `4 others`.
    pub rest: Option<String>,
}

pub enum Place {
    Scope(String),
    /// `12 other scopes`.
    Others(String),
}

/// The scopes with the most changes first. A subscription's line includes its resource groups.
pub fn lines(report: &Report, rows: &[Row]) -> Vec<Line> {
    let mut by_scope: BTreeMap<Scope, Vec<&Row>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row.is_counted()) {
        let outer = row.scope.subscription().cloned().map(Scope::Subscription);
        let scope = outer.unwrap_or_else(|| row.scope.clone());
        by_scope.entry(scope).or_default().push(row);
    }
    let mut scopes = Vec::from_iter(by_scope);
    scopes.sort_by_key(|(_, rows)| Reverse(rows.len()));
    let others = match scopes.len() > SCOPES {
        true => scopes.split_off(SCOPES - 1),
        false => Vec::new(),
    };
    let own = |(scope, rows): &(Scope, Vec<&Row>)| {
        line(report, Place::Scope(report.names.short(scope)), rows)
    };
    let mut lines = Vec::from_iter(scopes.iter().map(own));
    if !others.is_empty() {
        let place = Place::Others(count(others.len(), "other scope"));
        let rows = Vec::from_iter(others.into_iter().flat_map(|(_, rows)| rows));
        lines.push(line(report, place, &rows));
    }
    lines
}

fn line(report: &Report, place: Place, rows: &[&Row]) -> Line {
    let without_namespace = |row: &&Row| {
        let (_, levels) = row.resource_type.as_deref()?.split_once('/')?;
        Some(Name::from(levels))
    };
    let types = tally(rows.iter().filter_map(without_namespace)).into_iter();
    let mut types = Vec::from_iter(types.map(|(name, number)| (number, name.to_string())));
    types.sort_by_key(|(number, _)| Reverse(*number));
    types.truncate(TYPES);
    let rest = rows.len() - types.iter().map(|(number, _)| number).sum::<usize>();
    Line {
        place,
        changes: counts(report, rows, str::to_owned).join(", "),
        rest: (rest > 0).then(|| count(rest, "other")),
        types,
    }
}
