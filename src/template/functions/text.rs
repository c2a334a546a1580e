//! String functions. Lengths and positions count UTF-16 units, as in .NET.

use serde_json::Value;

use super::Reach::{Own, Surface, Whole};
use super::{Args, Entry, MANY, format};
use crate::template::Secrets;
use crate::template::limits::{Fault, check_length};
use crate::template::value::{Data, Val};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("concat", 1, MANY, Surface, concat),
    ("format", 1, MANY, Whole, format::format),
    ("string", 1, 1, Whole, |args| {
        Ok(display(&args.get(0)).into())
    }),
    ("tolower", 1, 1, Whole, |args| {
        Ok(lower(args.text(0)?).into())
    }),
    ("toupper", 1, 1, Whole, |args| {
        Ok(upper(args.text(0)?).into())
    }),
    ("trim", 1, 1, Whole, |args| Ok(args.text(0)?.trim().into())),
    ("substring", 1, 3, Whole, substring),
    ("replace", 3, 3, Whole, replace),
    ("padleft", 2, 3, Whole, pad_left),
    ("startswith", 2, 2, Whole, |args| {
        Ok(upper(args.text(0)?)
            .starts_with(&upper(args.text(1)?))
            .into())
    }),
    ("endswith", 2, 2, Whole, |args| {
        Ok(upper(args.text(0)?).ends_with(&upper(args.text(1)?)).into())
    }),
    ("indexof", 2, 2, Whole, |args| index_of(args, false)),
    ("lastindexof", 2, 2, Whole, |args| index_of(args, true)),
    ("split", 2, 2, Whole, split),
    ("join", 2, 2, Whole, join),
    ("fail", 1, 1, Own, |args| {
        Err(args.fault(&format!("is called with {}", args.get(0).quoted())))
    }),
];

/// A value as `string()` gives it.
pub fn display(value: &Val) -> String {
    match &value.data {
        Data::Null => String::new(),
        Data::Bool(true) => "True".to_owned(),
        Data::Bool(false) => "False".to_owned(),
        Data::Text(text) => text.to_string(),
        Data::Decimal(number) => number
            .as_f64()
            .map_or_else(|| number.to_string(), |n| n.to_string()),
        _ => {
            let mut json = value.to_json(Secrets::Reveal);
            shorten_decimals(&mut json);
            json.to_string()
        }
    }
}

/// Microsoft's engine reads decimals as doubles, so `2.50` comes back as `2.5`.
fn shorten_decimals(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => *value = number.as_f64().into(),
        Value::Array(items) => items.iter_mut().for_each(shorten_decimals),
        Value::Object(members) => members.values_mut().for_each(shorten_decimals),
        _ => {}
    }
}

pub fn upper(text: &str) -> String {
    text.chars()
        .map(|c| only(c.to_uppercase()).unwrap_or(c))
        .collect()
}

fn lower(text: &str) -> String {
    text.chars()
        .map(|c| only(c.to_lowercase()).unwrap_or(c))
        .collect()
}

/// .NET changes case one character for one, so `ß` stays.
fn only(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
    if characters.len() == 1 {
        characters.next()
    } else {
        None
    }
}

pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// At most `length` units from `start` on.
pub fn slice(text: &str, start: usize, length: usize) -> String {
    let units: Vec<_> = text.encode_utf16().skip(start).take(length).collect();
    String::from_utf16_lossy(&units)
}

fn scalar(args: &Args, value: &Val) -> Result<String, Fault> {
    if value.is_array() || value.is_object() {
        return Err(args.fault(&format!("cannot make text of {}", value.kind())));
    }
    Ok(display(value))
}

fn concat(args: &Args) -> Result<Val, Fault> {
    if args.values.iter().any(Val::is_array) {
        if !args
            .values
            .iter()
            .all(|value| value.is_array() || value.is_null())
        {
            return Err(args.fault("takes either arrays or strings, not both"));
        }
        return Ok(Val::array(args.values.iter().flat_map(Val::items))?);
    }
    let mut text = String::new();
    for value in args.values {
        text += &scalar(args, value)?;
        check_length(text.len())?;
    }
    Ok(text.into())
}

fn substring(args: &Args) -> Result<Val, Fault> {
    let text = args.text(0)?;
    let outside = || args.fault("reaches outside its string");
    let count = |position| usize::try_from(args.int(position)?).map_err(|_| outside());
    let start = if args.has(1) { count(1)? } else { 0 };
    let rest = units(text).checked_sub(start).ok_or_else(outside)?;
    let length = if args.has(2) { count(2)? } else { rest };
    if length > rest {
        return Err(outside());
    }
    Ok(slice(text, start, length).into())
}

fn replace(args: &Args) -> Result<Val, Fault> {
    let (text, old, new) = (args.text(0)?, args.text(1)?, args.text(2)?);
    if old.is_empty() {
        return Err(args.fault("cannot replace an empty string"));
    }
    let count = text.matches(old).count();
    args.spend(count / 4)?;
    check_length(count.saturating_mul(new.len()))?;
    Ok(text.replace(old, new).into())
}

fn pad_left(args: &Args) -> Result<Val, Fault> {
    let text = scalar(args, &args.get(0))?;
    let width =
        usize::try_from(args.int(1)?).map_err(|_| args.fault("takes no negative length"))?;
    let padding = if args.has(2) { args.text(2)? } else { " " };
    if units(padding) != 1 {
        return Err(args.fault("pads with exactly one character"));
    }
    check_length(width)?;
    Ok((padding.repeat(width.saturating_sub(units(&text))) + &text).into())
}

/// Ignores letter case in a string, but not in an array.
fn index_of(args: &Args, last: bool) -> Result<Val, Fault> {
    let within = args.get(0);
    let position = if within.is_array() {
        let wanted = args.get(1).fingerprint();
        let is_wanted = |item: Val| item.fingerprint() == wanted;
        let mut items = within.items();
        if last {
            items.rposition(is_wanted)
        } else {
            items.position(is_wanted)
        }
    } else {
        let (text, wanted) = (upper(args.text(0)?), upper(args.text(1)?));
        match (last, wanted.is_empty()) {
            (true, true) => Some(units(&text).saturating_sub(1)),
            (true, false) => text.rfind(&wanted).map(|at| units(&text[..at])),
            (false, _) => text.find(&wanted).map(|at| units(&text[..at])),
        }
    };
    Ok(position.map_or((-1_i64).into(), Val::from))
}

/// Where several delimiters match, the first in the list counts.
fn split(args: &Args) -> Result<Val, Fault> {
    let (text, given) = (args.text(0)?, args.get(1));
    let listed: Vec<_> = if given.is_array() {
        given.items().collect()
    } else {
        vec![given.clone()]
    };
    let delimiters: Option<Vec<_>> = listed.iter().map(Val::as_str).collect();
    let delimiters =
        delimiters.ok_or_else(|| args.expected(1, "a string or an array of strings"))?;
    args.spend(text.len().saturating_mul(given.weight()) / 8)?;
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, character) in text.char_indices() {
        let matches =
            |delimiter: &&&str| !delimiter.is_empty() && text[at..].starts_with(**delimiter);
        // Given no delimiter at all, .NET splits at white space.
        let length = match delimiters[..] {
            [] => character.is_whitespace().then(|| character.len_utf8()),
            _ => delimiters.iter().find(matches).map(|found| found.len()),
        };
        if let Some(length) = length.filter(|_| at >= start) {
            args.spend(2)?;
            parts.push(Val::from(&text[start..at]));
            start = at + length;
        }
    }
    parts.push(text[start..].into());
    Ok(Val::array(parts)?)
}

fn join(args: &Args) -> Result<Val, Fault> {
    let (items, delimiter) = (args.array(0)?, args.text(1)?);
    check_length(items.items().len().saturating_mul(delimiter.len()))?;
    let parts: Result<Vec<_>, _> = items.items().map(|item| scalar(args, &item)).collect();
    Ok(parts?.join(delimiter).into())
}
