//! Date functions, with .NET's formats in the invariant culture.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, TimeDelta, Timelike};

use super::Reach::Whole;
use super::{Args, Entry};
use crate::template::limits::Fault;
use crate::template::value::Val;

pub(super) const FUNCTIONS: &[Entry] = &[
    ("datetimeadd", 2, 3, Whole, add),
    ("datetimefromepoch", 1, 1, Whole, from_epoch),
    ("datetimetoepoch", 1, 1, Whole, |args| {
        Ok(moment(args)?.timestamp().into())
    }),
];

type Moment = DateTime<FixedOffset>;

/// The `Z` is plain text here: the time keeps the offset that it came with.
const DEFAULT_FORMAT: &str = "yyyy-MM-ddTHH:mm:ssZ";

fn add(args: &Args) -> Result<Val, Fault> {
    let duration =
        duration(args.text(1)?).ok_or_else(|| args.fault("takes an ISO 8601 duration"))?;
    let sum = moment(args)?.checked_add_signed(duration);
    let sum = sum
        .filter(is_in_range)
        .ok_or_else(|| args.fault("leaves the calendar"))?;
    let pattern = if args.has(2) {
        args.text(2)?
    } else {
        DEFAULT_FORMAT
    };
    args.spend(pattern.len())?;
    Ok(format(&sum, pattern)
        .ok_or_else(|| args.unsupported("the date format"))?
        .into())
}

fn from_epoch(args: &Args) -> Result<Val, Fault> {
    let value = args.get(0);
    let seconds = value.as_int().or_else(|| value.as_str()?.parse().ok());
    let moment = seconds.and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    let moment = moment
        .map(|moment| moment.fixed_offset())
        .filter(is_in_range);
    let text = moment.and_then(|moment| format(&moment, DEFAULT_FORMAT));
    Ok(text
        .ok_or_else(|| args.fault("takes the seconds since 1970"))?
        .into())
}

/// The years 1 to 9999.
fn is_in_range(moment: &Moment) -> bool {
    (-62_135_596_800..253_402_300_800).contains(&moment.timestamp())
}

/// The first argument. Without an offset it is in UTC.
fn moment(args: &Args) -> Result<Moment, Fault> {
    const DATES: [&str; 4] = ["%Y-%m-%d", "%Y%m%d", "%m/%d/%Y", "%Y/%m/%d"];
    const TIMES: [&str; 6] = [
        "T%H:%M:%S%.f",
        " %H:%M:%S%.f",
        "T%H%M%S",
        "T%H:%M",
        " %H:%M",
        " %I:%M:%S %p",
    ];
    let text = args.text(0)?.trim();
    args.spend(DATES.len() * TIMES.len())?;
    let with_time = |pattern: String| {
        let local = || {
            Some(
                NaiveDateTime::parse_from_str(text, &pattern)
                    .ok()?
                    .and_utc()
                    .into(),
            )
        };
        DateTime::parse_from_str(text, &format!("{pattern}%#z"))
            .ok()
            .or_else(local)
    };
    let midnight = |date| {
        let date = NaiveDate::parse_from_str(text, date).ok()?;
        Some(date.and_hms_opt(0, 0, 0)?.and_utc().into())
    };
    let parse = |date| {
        let timed = TIMES
            .iter()
            .find_map(|time| with_time(format!("{date}{time}")));
        timed.or_else(|| midnight(date))
    };
    let parsed = DATES.into_iter().find_map(parse);
    parsed
        .filter(is_in_range)
        .ok_or_else(|| args.unsupported("the form of the date"))
}

/// As in .NET, a year is 365 days, and a month that is left over is 30.
fn duration(text: &str) -> Option<TimeDelta> {
    const DAY: f64 = 86_400.0;
    let (sign, text) = text
        .strip_prefix('-')
        .map_or((1.0, text), |rest| (-1.0, rest));
    let text = text.strip_prefix('P').filter(|rest| !rest.is_empty())?;
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let [years, months, weeks, days] = amounts(date, ['Y', 'M', 'W', 'D'])?;
    let [hours, minutes, seconds] = amounts(time, ['H', 'M', 'S'])?;
    let days =
        (years + (months / 12.0).floor()) * 365.0 + months % 12.0 * 30.0 + weeks * 7.0 + days;
    let seconds = days * DAY + hours * 3600.0 + minutes * 60.0 + seconds;
    TimeDelta::try_milliseconds((sign * seconds * 1000.0).round() as i64)
}

/// The number before each of the `units`, which may be left out but not reordered.
fn amounts<const N: usize>(mut text: &str, units: [char; N]) -> Option<[f64; N]> {
    let mut amounts = [0.0; N];
    for (amount, unit) in amounts.iter_mut().zip(units) {
        if let Some((number, rest)) = text.split_once(unit) {
            let is_plain = number.chars().all(|c| c.is_ascii_digit() || c == '.');
            *amount = number.parse().ok().filter(|_| is_plain)?;
            text = rest;
        }
    }
    text.is_empty().then_some(amounts)
}

fn format(moment: &Moment, pattern: &str) -> Option<String> {
    let utc = moment.to_utc().fixed_offset();
    let (moment, mut rest) = match pattern {
        "" => (moment, DEFAULT_FORMAT),
        "d" => (moment, "MM/dd/yyyy"),
        "D" => (moment, "dddd, dd MMMM yyyy"),
        "g" => (moment, "MM/dd/yyyy HH:mm"),
        "G" => (moment, "MM/dd/yyyy HH:mm:ss"),
        "o" | "O" => (moment, "yyyy-MM-ddTHH:mm:ss.fffffffzzz"),
        "r" | "R" => (&utc, "ddd, dd MMM yyyy HH:mm:ss 'GMT'"),
        "s" => (moment, "yyyy-MM-ddTHH:mm:ss"),
        "t" => (moment, "HH:mm"),
        "T" => (moment, "HH:mm:ss"),
        "u" => (&utc, "yyyy-MM-dd HH:mm:ssZ"),
        other if other.len() == 1 => return None,
        custom => (moment, custom),
    };
    let mut text = String::new();
    while let Some(symbol) = rest.chars().next() {
        let after = &rest[symbol.len_utf8()..];
        let (piece, remaining) = match symbol {
            '\'' | '"' => after
                .split_once(symbol)
                .map(|(quoted, rest)| (quoted.to_owned(), rest))?,
            '\\' => {
                let escaped = after.chars().next()?;
                (escaped.to_string(), &after[escaped.len_utf8()..])
            }
            '%' => (String::new(), after),
            _ => {
                let remaining = rest.trim_start_matches(symbol);
                (
                    field(moment, &rest[..rest.len() - remaining.len()])?,
                    remaining,
                )
            }
        };
        text += &piece;
        rest = remaining;
    }
    Some(text)
}

/// The text for a run of one character in a format.
fn field(moment: &Moment, run: &str) -> Option<String> {
    let strftime = match run {
        "yyyy" => "%Y",
        "yy" => "%y",
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "dddd" => "%A",
        "ddd" => "%a",
        "dd" => "%d",
        "d" => "%-d",
        "HH" => "%H",
        "H" => "%-H",
        "hh" => "%I",
        "h" => "%-I",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "tt" => "%p",
        "zzz" | "K" => "%:z",
        _ if run.starts_with('f') => {
            return format!("{:09}", moment.nanosecond())
                .get(..run.len())
                .map(str::to_owned);
        }
        _ if run.starts_with(|c| "yMdHhmstzKFg".contains(c)) => return None,
        plain => return Some(plain.to_owned()),
    };
    Some(moment.format(strftime).to_string())
}
