//! Small pieces of text that all views share.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diff::Property;
use crate::json;

/// Text that stays on one line, in reading order, and cannot steer a terminal.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Control characters, line separators, and the marks that reorder or hide text.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// At most `limit` characters, the last an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(limit.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// `1 step`, `2 steps`, `3 properties`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// How often each item occurs.
pub fn tally<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

pub fn duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        _ => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// Both sides of a property, cut to about `limit` characters so that the difference still shows.
pub fn sides(property: &Property, limit: usize) -> (Option<String>, Option<String>) {
    let [before, after] = [&property.before, &property.after].map(|side| side.as_ref().map(value));
    let shared = match (&before, &after) {
        (Some(old), Some(new)) => old
            .chars()
            .zip(new.chars())
            .take_while(|(a, b)| a == b)
            .count(),
        _ => 0,
    };
    let long = before
        .iter()
        .chain(&after)
        .any(|side| side.chars().nth(limit).is_some());
    let skipped = if long {
        shared.saturating_sub(limit / 4)
    } else {
        0
    };
    let cut = |side: String| {
        let rest = shorten(&side.chars().skip(skipped).collect::<String>(), limit);
        plain(&if skipped > 0 {
            format!("…{rest}")
        } else {
            rest
        })
    };
    (before.map(cut), after.map(cut))
}

fn value(value: &Value) -> String {
    value
        .to_string()
        .replace(&json::unknown().to_string(), "(known after deployment)")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn control_and_bidi_characters_become_escapes() {
        assert_eq!(plain("a\n\u{1b}[2J\u{202e}é–"), r"a\n\u{1b}[2J\u{202e}é–");
    }

    #[test]
    fn long_values_are_cut_around_their_difference() {
        let side = |middle| Some(json!(format!("{0}{middle}{0}", "é".repeat(500))));
        let property = Property {
            path: "p".into(),
            before: side("old"),
            after: side("new"),
        };
        assert_eq!(
            sides(&property, 8),
            (Some("…ééoldéé…".into()), Some("…éénewéé…".into()))
        );
    }
}
