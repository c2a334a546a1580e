//! Arithmetic, comparison and conversion.

use std::cmp::Ordering;

use serde_json::Number;

use super::Reach::{Own, Whole};
use super::{Args, Entry, MANY};
use crate::template::limits::Fault;
use crate::template::value::{Data, Val};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("equals", 2, 2, Own, equals),
    ("not", 1, 1, Whole, |args| {
        Ok((!args
            .get(0)
            .as_bool()
            .ok_or_else(|| args.expected(0, "a boolean"))?)
        .into())
    }),
    ("true", 0, 0, Whole, |_| Ok(true.into())),
    ("false", 0, 0, Whole, |_| Ok(false.into())),
    ("null", 0, 0, Whole, |_| Ok(Val::NULL)),
    ("less", 2, 2, Whole, |args| {
        Ok(compare(args)?.is_lt().into())
    }),
    ("lessorequals", 2, 2, Whole, |args| {
        Ok(compare(args)?.is_le().into())
    }),
    ("greater", 2, 2, Whole, |args| {
        Ok(compare(args)?.is_gt().into())
    }),
    ("greaterorequals", 2, 2, Whole, |args| {
        Ok(compare(args)?.is_ge().into())
    }),
    ("add", 2, 2, Whole, |args| calculate(args, i64::checked_add)),
    ("sub", 2, 2, Whole, |args| calculate(args, i64::checked_sub)),
    ("mul", 2, 2, Whole, |args| calculate(args, i64::checked_mul)),
    ("div", 2, 2, Whole, |args| calculate(args, i64::checked_div)),
    ("mod", 2, 2, Whole, |args| calculate(args, i64::checked_rem)),
    ("min", 1, MANY, Whole, |args| extreme(args, Ordering::Less)),
    ("max", 1, MANY, Whole, |args| {
        extreme(args, Ordering::Greater)
    }),
    ("int", 1, 1, Whole, int),
    ("float", 1, 1, Whole, float),
    ("bool", 1, 1, Whole, boolean),
];

fn equals(args: &Args) -> Result<Val, Fault> {
    let (a, b) = (args.get(0), args.get(1));
    // Bicep compares with null all the time, and that needs no look inside.
    if (a.is_null() || b.is_null()) && !a.is_unknown() && !b.is_unknown() {
        return Ok(Val::from(a.is_null() && b.is_null()).secret_if(a.secret || b.secret));
    }
    if a.has_unknown() || b.has_unknown() {
        return Ok(Val::UNKNOWN);
    }
    args.spend(a.weight() + b.weight())?;
    let equal = a.fingerprint() == b.fingerprint();
    Ok(Val::from(equal).secret_if(a.has_secret() || b.has_secret()))
}

fn compare(args: &Args) -> Result<Ordering, Fault> {
    let (a, b) = (args.get(0), args.get(1));
    let order = match (a.as_str(), b.as_str()) {
        (Some(a), Some(b)) => Some(collate(a, b)),
        _ => compare_numbers(&a, &b),
    };
    order.ok_or_else(|| args.fault("compares two numbers or two strings"))
}

fn compare_numbers(a: &Val, b: &Val) -> Option<Ordering> {
    match (a.as_int(), b.as_int()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_float()?.partial_cmp(&b.as_float()?),
    }
}

/// English collation: marks, digits, then letters, with case only to break a tie, lower first.
fn collate(a: &str, b: &str) -> Ordering {
    let letters = |text| {
        let folded = str::chars(text).flat_map(char::to_lowercase);
        folded.map(|c| (c.is_alphanumeric(), c))
    };
    let cases = |text| str::chars(text).map(char::is_uppercase);
    letters(a)
        .cmp(letters(b))
        .then_with(|| cases(a).cmp(cases(b)))
}

fn calculate(args: &Args, operation: fn(i64, i64) -> Option<i64>) -> Result<Val, Fault> {
    let (a, b) = (args.int(0)?, args.int(1)?);
    let problem = if b == 0 {
        "divides by zero"
    } else {
        "overflows 64 bits"
    };
    Ok(operation(a, b).ok_or_else(|| args.fault(problem))?.into())
}

fn extreme(args: &Args, wanted: Ordering) -> Result<Val, Fault> {
    let numbers = match args.values {
        [array] if array.is_array() => array.items().collect(),
        numbers => numbers.to_vec(),
    };
    let fault = || args.fault("takes numbers, or one array of them");
    let mut best = numbers.first().ok_or_else(fault)?;
    for number in &numbers {
        if compare_numbers(number, best).ok_or_else(fault)? == wanted {
            best = number;
        }
    }
    Ok(best.clone())
}

fn int(args: &Args) -> Result<Val, Fault> {
    let value = args.get(0);
    let number = value
        .as_int()
        .or_else(|| value.as_str()?.trim().parse().ok());
    Ok(number
        .ok_or_else(|| args.fault("takes an integer, or a string that holds one"))?
        .into())
}

fn float(args: &Args) -> Result<Val, Fault> {
    let value = args.get(0);
    let number = value
        .as_float()
        .or_else(|| value.as_str()?.trim().parse().ok());
    let number = number.and_then(Number::from_f64);
    Ok(number
        .ok_or_else(|| args.fault("takes a number, or a string that holds one"))?
        .into())
}

fn boolean(args: &Args) -> Result<Val, Fault> {
    let flag = match &args.get(0).data {
        Data::Bool(flag) => Some(*flag),
        Data::Int(number) => Some(*number != 0),
        Data::Text(text) => text.trim().to_lowercase().parse().ok(),
        _ => None,
    };
    Ok(flag
        .ok_or_else(|| args.fault("takes an integer, `true` or `false`"))?
        .into())
}
