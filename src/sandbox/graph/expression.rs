//! Scalar expressions of a query, and their values for one row.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

use chrono::DateTime;
use serde_json::Value;

use super::rows::Cells;
use crate::sandbox::clock::Time;

#[derive(Debug)]
pub enum Expression {
    Literal(Value),
    Column(String),
    Path(Box<Expression>, Vec<Expression>),
    Call(Function, Vec<Expression>),
    /// True if the comparison holds for any of the right-hand values.
    Compare(Comparison, Box<Expression>, Vec<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
}

#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    Equal,
    EqualNoCase,
    Less,
    Greater,
    AtMost,
    AtLeast,
    Contains,
    StartsWith,
    EndsWith,
}

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Not,
    IsEmpty,
    IsNotEmpty,
    IsNull,
    IsNotNull,
    ToLower,
    ToString,
    ToDateTime,
    Ago,
    Hash,
    Remainder,
    Iff,
}

impl Expression {
    pub fn value<'a>(&'a self, cells: &'a Cells, now: Time) -> Cow<'a, Value> {
        let truth = |truth| Cow::Owned(Value::Bool(truth));
        match self {
            Self::Literal(value) => Cow::Borrowed(value),
            Self::Column(name) => cells.get(name),
            Self::Path(base, steps) => {
                let base = base.value(cells, now);
                let found =
                    steps
                        .iter()
                        .try_fold(&*base, |value, step| match &*step.value(cells, now) {
                            Value::String(key) => value.get(key),
                            index => value.get(usize::try_from(index.as_u64()?).ok()?),
                        });
                Cow::Owned(found.cloned().unwrap_or_default())
            }
            Self::Call(function, arguments) => {
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|argument| argument.value(cells, now))
                    .collect();
                Cow::Owned(function.apply(&arguments, now).unwrap_or_default())
            }
            Self::Compare(comparison, left, right) => {
                let left = left.value(cells, now);
                truth(
                    right
                        .iter()
                        .any(|right| comparison.holds(&left, &right.value(cells, now))),
                )
            }
            Self::And(parts) => truth(parts.iter().all(|part| part.holds(cells, now))),
            Self::Or(parts) => truth(parts.iter().any(|part| part.holds(cells, now))),
        }
    }

    pub fn holds(&self, cells: &Cells, now: Time) -> bool {
        *self.value(cells, now) == Value::Bool(true)
    }

    /// The first column that the expression reads and that is not among `columns`.
    pub fn unknown_column(&self, columns: &[String]) -> Option<&str> {
        let (first, rest) = match self {
            Self::Literal(_) => return None,
            Self::Column(name) => return (!columns.contains(name)).then_some(name),
            Self::Path(first, rest) | Self::Compare(_, first, rest) => (Some(&**first), rest),
            Self::Call(_, rest) | Self::And(rest) | Self::Or(rest) => (None, rest),
        };
        first
            .into_iter()
            .chain(rest)
            .find_map(|part| part.unknown_column(columns))
    }

    /// What Kusto calls a column that the query did not name.
    pub fn default_name(&self) -> String {
        match self {
            Self::Column(name) | Self::Literal(Value::String(name)) => name.clone(),
            Self::Path(base, steps) => {
                let parts: Vec<_> = std::iter::once(&**base)
                    .chain(steps)
                    .map(Self::default_name)
                    .collect();
                parts.join("_")
            }
            Self::Call(Function::ToString | Function::ToDateTime, arguments) => {
                arguments.iter().map(Self::default_name).collect()
            }
            _ => "Column1".to_owned(),
        }
    }
}

impl Comparison {
    /// The comparison that an operator stands for, whether it is negated, and whether a list follows.
    pub fn named(operator: &str) -> Option<(Self, bool, bool)> {
        let (operator, negated) = match operator {
            "!=" => ("==", true),
            "!~" => ("=~", true),
            _ => operator
                .strip_prefix('!')
                .map_or((operator, false), |plain| (plain, true)),
        };
        let comparison = match operator {
            "==" | "in" => Self::Equal,
            "=~" | "in~" => Self::EqualNoCase,
            "<" => Self::Less,
            ">" => Self::Greater,
            "<=" => Self::AtMost,
            ">=" => Self::AtLeast,
            "contains" => Self::Contains,
            "startswith" => Self::StartsWith,
            "endswith" => Self::EndsWith,
            _ => return None,
        };
        Some((comparison, negated, operator.starts_with("in")))
    }

    fn holds(self, left: &Value, right: &Value) -> bool {
        let folded = |test: fn(&str, &str) -> bool| {
            test(&text(left).to_lowercase(), &text(right).to_lowercase())
        };
        let ordered = |test: fn(Ordering) -> bool| {
            !left.is_null() && !right.is_null() && test(order(left, right))
        };
        match self {
            Self::Equal => order(left, right).is_eq(),
            Self::EqualNoCase => folded(|left, right| left == right),
            Self::Less => ordered(Ordering::is_lt),
            Self::Greater => ordered(Ordering::is_gt),
            Self::AtMost => ordered(Ordering::is_le),
            Self::AtLeast => ordered(Ordering::is_ge),
            Self::Contains => folded(|left, right| left.contains(right)),
            Self::StartsWith => folded(|left, right| left.starts_with(right)),
            Self::EndsWith => folded(|left, right| left.ends_with(right)),
        }
    }
}

impl Function {
    pub fn named(name: &str, arguments: usize) -> Option<Self> {
        Some(match (name, arguments) {
            ("not", 1) => Self::Not,
            ("isempty", 1) => Self::IsEmpty,
            ("isnotempty", 1) => Self::IsNotEmpty,
            ("isnull", 1) => Self::IsNull,
            ("isnotnull", 1) => Self::IsNotNull,
            ("tolower", 1) => Self::ToLower,
            ("tostring", 1) => Self::ToString,
            ("todatetime", 1) => Self::ToDateTime,
            ("ago", 1) => Self::Ago,
            ("hash", 1) => Self::Hash,
            ("iff" | "iif", 3) => Self::Iff,
            _ => return None,
        })
    }

    /// `None` where Kusto gives null.
    fn apply(self, arguments: &[Cow<Value>], now: Time) -> Option<Value> {
        let first = &**arguments.first()?;
        Some(match self {
            Self::Not => (!first.as_bool()?).into(),
            Self::IsEmpty => text(first).is_empty().into(),
            Self::IsNotEmpty => (!text(first).is_empty()).into(),
            Self::IsNull => first.is_null().into(),
            Self::IsNotNull => (!first.is_null()).into(),
            Self::ToLower => text(first).to_lowercase().into(),
            Self::ToString => text(first).into(),
            Self::ToDateTime => Time(
                DateTime::parse_from_rfc3339(first.as_str()?)
                    .ok()?
                    .timestamp_millis(),
            )
            .text()
            .into(),
            Self::Ago => now.plus(first.as_i64()?.checked_neg()?).text().into(),
            Self::Hash => {
                let mut hasher = DefaultHasher::new();
                text(first).hash(&mut hasher);
                hasher.finish().cast_signed().into()
            }
            Self::Remainder => first
                .as_i64()?
                .checked_rem_euclid(arguments.get(1)?.as_i64()?)?
                .into(),
            Self::Iff => arguments
                .get(if *first == true { 1 } else { 2 })?
                .clone()
                .into_owned(),
        })
    }
}

/// Integers by value and before all else, which goes by its text, with regard to case.
pub fn order(left: &Value, right: &Value) -> Ordering {
    match (left.as_i64(), right.as_i64()) {
        (Some(left), Some(right)) => left.cmp(&right),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
        (None, None) => text(left).cmp(&text(right)),
    }
}

fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => Cow::Borrowed(""),
        Value::String(text) => Cow::Borrowed(text),
        other => Cow::Owned(other.to_string()),
    }
}
