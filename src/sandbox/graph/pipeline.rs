//! Runs a parsed query over the tenant's tables.

use std::cmp::Ordering;

use super::expression::{self, Expression};
use super::parser::{Direction, Operator, Query};
use super::rows::Row;
use super::tables::Tables;
use crate::sandbox::clock::Time;

/// Resource Graph's documented limit.
const MAX_UNION_LEGS: usize = 3;

/// Rows on their way through a query.
#[derive(Default)]
pub struct Relation {
    pub rows: Vec<Row>,
    pub columns: Vec<String>,
    /// Columns that are returned only if the query projects them.
    pub unlisted: Vec<String>,
    pub ordered: bool,
    /// A limit was applied, so the result cannot be paged.
    pub limited: bool,
}

/// Why a well-formed query cannot run: a code and a message.
pub type Invalid = (&'static str, String);

pub fn run(query: &Query, tables: &Tables, now: Time) -> Result<Relation, Invalid> {
    if legs(query) > MAX_UNION_LEGS + usize::from(query.table.is_none()) {
        return Err((
            "DisallowedMaxNumberOfRemoteTables",
            format!("A query may have at most {MAX_UNION_LEGS} union legs."),
        ));
    }
    let mut relation = match &query.table {
        Some(name) => tables.read(name).ok_or_else(|| {
            (
                "DisallowedLogicalTableName",
                format!("Table {name} is invalid, unsupported or disallowed."),
            )
        })?,
        None => Relation::default(),
    };
    for operator in &query.operators {
        match operator {
            Operator::Where(test) => {
                relation.check(test)?;
                relation.rows.retain(|row| test.holds(&row.cells(), now));
            }
            Operator::Extend(columns) => relation.extend(columns, now)?,
            Operator::Project(columns) => {
                relation.extend(columns, now)?;
                relation.columns = columns.iter().map(|(name, _)| name.clone()).collect();
                relation.unlisted.clear();
            }
            Operator::ProjectAway(names) => {
                relation.columns.retain(|column| !names.contains(column))
            }
            Operator::Order(keys) => relation.sort(keys, now)?,
            Operator::Union(legs) => {
                for leg in legs {
                    relation.append(run(leg, tables, now)?);
                }
            }
            Operator::Limit(count) => {
                relation.rows.truncate(*count);
                relation.limited = true;
            }
        }
    }
    Ok(relation)
}

fn legs(query: &Query) -> usize {
    let of = |operator: &Operator| match operator {
        Operator::Union(queries) => queries.iter().map(|leg| 1 + legs(leg)).sum(),
        _ => 0,
    };
    query.operators.iter().map(of).sum()
}

impl Relation {
    fn check(&self, expression: &Expression) -> Result<(), Invalid> {
        match expression.unknown_column(&self.columns) {
            Some(name) => Err((
                "Operator_FailedToResolveEntity",
                format!("Failed to resolve scalar expression named '{name}'"),
            )),
            None => Ok(()),
        }
    }

    fn extend(&mut self, columns: &[(String, Expression)], now: Time) -> Result<(), Invalid> {
        for (name, expression) in columns {
            self.check(expression)?;
            self.unlisted.retain(|unlisted| unlisted != name);
            if matches!(expression, Expression::Column(source) if source == name) {
                continue;
            }
            for row in &mut self.rows {
                let value = expression.value(&row.cells(), now).into_owned();
                row.set(name, value);
            }
            if !self.columns.contains(name) {
                self.columns.push(name.clone());
            }
        }
        Ok(())
    }

    fn sort(&mut self, keys: &[(Expression, Direction)], now: Time) -> Result<(), Invalid> {
        keys.iter().try_for_each(|(key, _)| self.check(key))?;
        let values = |row: &Row| -> Vec<_> {
            let cells = row.cells();
            keys.iter()
                .map(|(key, _)| key.value(&cells, now).into_owned())
                .collect()
        };
        let mut keyed: Vec<_> = self.rows.drain(..).map(|row| (values(&row), row)).collect();
        keyed.sort_by(|(left, _), (right, _)| {
            let mut orders =
                keys.iter()
                    .zip(left.iter().zip(right))
                    .map(|((_, direction), (left, right))| match direction {
                        Direction::Ascending => expression::order(left, right),
                        Direction::Descending => expression::order(right, left),
                    });
            orders
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal)
        });
        self.rows = keyed.into_iter().map(|(_, row)| row).collect();
        self.ordered = true;
        Ok(())
    }

    fn append(&mut self, mut other: Self) {
        self.widen(&other.columns);
        other.widen(&self.columns);
        self.rows.append(&mut other.rows);
        self.unlisted.append(&mut other.unlisted);
        self.ordered = false;
    }

    /// Adds, as nulls, the columns that only the other side of a union has.
    fn widen(&mut self, columns: &[String]) {
        for column in columns {
            if !self.columns.contains(column) {
                self.rows
                    .iter_mut()
                    .for_each(|row| row.set(column, serde_json::Value::Null));
                self.columns.push(column.clone());
            }
        }
    }
}
