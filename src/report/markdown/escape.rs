//! The only ways for untrusted text to enter Markdown.
//!
//! GitHub finds mentions, links and emoji after it has parsed the Markdown, so a backslash is no
//! defence against them. Only code is.

use std::sync::LazyLock;

use regex::Regex;

use crate::report::text::{plain, shorten};

/// The most characters of a name or path, and of a message.
const NAME: usize = 400;
const MESSAGE: usize = 1000;

/// A code span.
pub fn code(text: &str) -> String {
    let text = shorten(&plain(text), NAME);
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let padded = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let space = if padded { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A sentence in which ordinary words stay prose and everything else is code. It must not start a line.
pub fn prose(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r"(?<open>\(?)`(?<quoted>[^`]+)`(?<close>[,;:.?)]*)";
        let word = r"(?<word>\(?(?:[A-Za-z][A-Za-z']*(?:-[A-Za-z]+)*|[0-9]{1,6})[,;:.?)]*)";
        Regex::new(&format!(
            r"(?:{quoted}|{word}|(?<other>[^ ]+?)(?<end>[,;:.]?))(?: |$)"
        ))
        .expect("the pattern is valid")
    });
    let text = shorten(
        &text.lines().map(plain).collect::<Vec<_>>().join(" "),
        MESSAGE,
    );
    let pieces =
        PIECE
            .captures_iter(&text)
            .map(|piece| match (piece.name("quoted"), piece.name("word")) {
                (Some(quoted), _) => format!(
                    "{}{}{}",
                    &piece["open"],
                    code(quoted.as_str()),
                    &piece["close"]
                ),
                (None, Some(word)) => word.as_str().to_owned(),
                (None, None) => code(&piece["other"]) + &piece["end"],
            });
    pieces.collect::<Vec<_>>().join(" ")
}

/// A table row of cells that are already Markdown. A pipe ends a cell even inside code.
pub fn table_row(cells: &[String]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', r"\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// Code inside HTML, such as a `<summary>`.
pub fn html_code(text: &str) -> String {
    let text = shorten(&plain(text), NAME);
    format!(
        "<code>{}</code>",
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    )
}

/// A fenced block.
pub fn block(language: &str, lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    let text: String = lines.map(|line| plain(line.as_ref()) + "\n").collect();
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}

/// The inside of a quoted Mermaid label.
pub fn mermaid_label(text: &str) -> String {
    let escape = |character: char| match character {
        ' ' | '-' | '.' | '/' | '…' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    shorten(&plain(text), 48).chars().map(escape).collect()
}

fn longest_ticks(text: &str) -> usize {
    text.split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0)
}
