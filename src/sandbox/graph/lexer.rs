//! Splits a Resource Graph query into tokens.

use std::str::Chars;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    /// A name or a word operator, such as `type`, `in~` or `!contains`.
    Word(String),
    Text(String),
    Integer(i64),
    /// A span of time such as `14d`, in milliseconds.
    Span(i64),
    Symbol(&'static str),
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 18] = [
    "==", "=~", "!=", "!~", "<=", ">=", "<", ">", "=", "|", "(", ")", "[", "]", ",", ".", "%", "-",
];

/// The tokens of `query`, or the text at which it stops making sense.
pub fn tokens(query: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut rest = query.trim_start();
    while !rest.is_empty() {
        if rest.starts_with("//") {
            rest = rest.split_once('\n').map_or("", |(_, after)| after);
        } else {
            let (token, after) =
                token(rest).ok_or_else(|| rest.chars().take(20).collect::<String>())?;
            tokens.push(token);
            rest = after;
        }
        rest = rest.trim_start();
    }
    Ok(tokens)
}

fn token(text: &str) -> Option<(Token, &str)> {
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Some((Token::Symbol(symbol), &text[symbol.len()..]));
    }
    match text.chars().next()? {
        '\'' | '"' => string(text, true),
        '@' => string(&text[1..], false),
        '0'..='9' => number(text),
        '!' | '_' | 'a'..='z' | 'A'..='Z' => {
            let mut end = 1 + word_length(&text[1..]);
            if text[end..].starts_with('~') {
                end += 1;
            } else if &text[..end] == "project" && text[end..].starts_with('-') {
                end += 1 + word_length(&text[end + 1..]);
            }
            Some((Token::Word(text[..end].to_owned()), &text[end..]))
        }
        _ => None,
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .unwrap_or(text.len())
}

fn number(text: &str) -> Option<(Token, &str)> {
    let (word, rest) = text.split_at(word_length(text));
    let digits = word.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let number: i64 = digits.parse().ok()?;
    let unit = match &word[digits.len()..] {
        "" => return Some((Token::Integer(number), rest)),
        "s" => 1_000,
        "m" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    };
    Some((Token::Span(number.checked_mul(unit)?), rest))
}

/// Reads a quoted string. A verbatim one (`@'…'`) has no escapes, and doubles its quote.
fn string(text: &str, escapes: bool) -> Option<(Token, &str)> {
    let mut characters = text.chars();
    let quote = characters.next().filter(|c| matches!(c, '\'' | '"'))?;
    let mut value = String::new();
    loop {
        match characters.next()? {
            '\n' => return None,
            '\\' if escapes => value.push(escape(&mut characters)?),
            c if c != quote => value.push(c),
            _ if !escapes && characters.as_str().starts_with(quote) => {
                value.extend(characters.next())
            }
            _ => return Some((Token::Text(value), characters.as_str())),
        }
    }
}

fn escape(characters: &mut Chars) -> Option<char> {
    match characters.next()? {
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'u' => {
            let digits: String = characters.take(4).collect();
            let code = u16::from_be_bytes(hex::FromHex::from_hex(digits).ok()?);
            char::from_u32(code.into())
        }
        c @ ('\\' | '\'' | '"') => Some(c),
        _ => None,
    }
}
