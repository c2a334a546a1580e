//! `format()`: .NET's composite formatting, with its common number formats.

use super::Args;
use super::text::{display, units};
use crate::template::limits::{Fault, check_length};
use crate::template::value::Val;

pub(super) fn format(args: &Args) -> Result<Val, Fault> {
    let mut rest = args.text(0)?;
    let mut text = String::new();
    while let Some(at) = rest.find(['{', '}']) {
        text += &rest[..at];
        rest = &rest[at..];
        if rest.starts_with("{{") || rest.starts_with("}}") {
            text += &rest[..1];
            rest = &rest[2..];
            continue;
        }
        let placeholder = rest.strip_prefix('{').and_then(|open| open.split_once('}'));
        let (placeholder, after) =
            placeholder.ok_or_else(|| args.fault("has an unpaired brace"))?;
        text += &fill(args, placeholder)?;
        check_length(text.len())?;
        rest = after;
    }
    Ok((text + rest).into())
}

/// The text for `index[,width][:format]`.
fn fill(args: &Args, placeholder: &str) -> Result<String, Fault> {
    let malformed = || args.fault("has a malformed placeholder");
    let (head, pattern) = placeholder.split_once(':').unwrap_or((placeholder, ""));
    let (index, width) = head.split_once(',').unwrap_or((head, "0"));
    let index: usize = index.trim_end().parse().map_err(|_| malformed())?;
    let width: i32 = width.trim().parse().map_err(|_| malformed())?;
    let value = args.values[1..].get(index);
    let value = value.ok_or_else(|| args.fault("has a placeholder without an argument"))?;
    args.spend(1)?;
    let text = if value.is_array() || value.is_object() {
        display(value).replace('"', "'")
    } else if pattern.is_empty() || value.as_float().is_none() {
        display(value)
    } else {
        number(value, pattern).ok_or_else(|| args.unsupported("the number format"))?
    };
    let padding = (width.unsigned_abs() as usize).saturating_sub(units(&text));
    check_length(padding)?;
    let padding = " ".repeat(padding);
    Ok(if width < 0 {
        text + &padding
    } else {
        padding + &text
    })
}

/// The layout of a number's digits.
struct Digits {
    whole: usize,
    fewest_decimals: usize,
    most_decimals: usize,
    grouped: bool,
}

fn number(value: &Val, pattern: &str) -> Option<String> {
    let (letter, precision) = pattern.split_at_checked(1)?;
    if !letter.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return Some(lay_out(value, &custom(pattern)?));
    }
    let precision = match precision {
        "" => None,
        digits => Some(usize::from(digits.parse::<u8>().ok()?)),
    };
    let width = precision.unwrap_or(1);
    let fixed = |whole, decimals, grouped| Digits {
        whole,
        fewest_decimals: decimals,
        most_decimals: decimals,
        grouped,
    };
    match letter {
        "x" => Some(format!("{:0width$x}", value.as_int()?)),
        "X" => Some(format!("{:0width$X}", value.as_int()?)),
        "d" | "D" => value
            .as_int()
            .map(|_| lay_out(value, &fixed(width.max(1), 0, false))),
        "f" | "F" => Some(lay_out(value, &fixed(1, precision.unwrap_or(2), false))),
        "n" | "N" => Some(lay_out(value, &fixed(1, precision.unwrap_or(2), true))),
        "g" | "G" if precision.is_none() => Some(display(value)),
        _ => None,
    }
}

/// A pattern such as `000` or `#,##0.00`.
fn custom(pattern: &str) -> Option<Digits> {
    let (whole, decimals) = pattern.split_once('.').unwrap_or((pattern, ""));
    let is_digit = |c| matches!(c, '0' | '#');
    let digits = whole.replace(',', "");
    let plain = digits.chars().chain(decimals.chars()).all(is_digit);
    (plain && !whole.starts_with(',') && !whole.ends_with(',')).then(|| Digits {
        whole: digits.trim_start_matches('#').len(),
        fewest_decimals: decimals.trim_end_matches('#').len(),
        most_decimals: decimals.len(),
        grouped: whole.contains(','),
    })
}

/// Works on the decimal text, because .NET rounds halves away from zero.
fn lay_out(value: &Val, layout: &Digits) -> String {
    let text = display(value);
    let (sign, magnitude) = text
        .strip_prefix('-')
        .map_or(("", &*text), |rest| ("-", rest));
    let (whole, decimals) = magnitude.split_once('.').unwrap_or((magnitude, ""));
    let kept = decimals
        .chars()
        .chain(std::iter::repeat('0'))
        .take(layout.most_decimals);
    let mut digits: Vec<char> = "0".chars().chain(whole.chars()).chain(kept).collect();
    if decimals
        .chars()
        .nth(layout.most_decimals)
        .is_some_and(|next| next >= '5')
    {
        for digit in digits.iter_mut().rev() {
            *digit = if *digit == '9' {
                '0'
            } else {
                char::from(*digit as u8 + 1)
            };
            if *digit != '0' {
                break;
            }
        }
    }
    let digits: String = digits.into_iter().collect();
    let (whole, decimals) = digits.split_at(digits.len() - layout.most_decimals);
    let whole = whole.trim_start_matches('0');
    let whole = "0".repeat(layout.whole.saturating_sub(whole.len())) + whole;
    let decimals = &decimals[..decimals
        .trim_end_matches('0')
        .len()
        .max(layout.fewest_decimals)];
    let mut text = sign.to_owned();
    for (position, digit) in whole.chars().enumerate() {
        if layout.grouped && position > 0 && (whole.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    if !decimals.is_empty() {
        text.extend([".", decimals]);
    }
    text
}
