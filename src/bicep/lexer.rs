//! Splits Bicep source into the few kinds of token that finding references needs.
//!
//! Comments and strings must end exactly where the compiler ends them, or a call could hide in
//! what only we take for a string. Anything doubtful is therefore an error.

/// How deeply strings may nest inside interpolations.
const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub struct Token {
    pub kind: Kind,
    pub line: usize,
    /// Whether a line break, other than one inside a comment, comes before it.
    pub starts_line: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Word(String),
    Text(Vec<Part>),
    Symbol(char),
}

/// A stretch of a string: literal text, or the tokens of one `${…}`.
#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Literal(String),
    Hole(Vec<Token>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Malformed {
    pub line: usize,
    pub what: &'static str,
}

/// The tokens of `source`, without comments, spaces and line breaks.
pub fn tokens(source: &str) -> Result<Vec<Token>, Malformed> {
    Lexer {
        rest: source,
        line: 1,
        breaks: 0,
    }
    .tokens(0)
}

impl Token {
    pub fn word(&self) -> Option<&str> {
        match &self.kind {
            Kind::Word(word) => Some(word),
            Kind::Text(_) | Kind::Symbol(_) => None,
        }
    }

    pub fn is(&self, symbol: char) -> bool {
        self.kind == Kind::Symbol(symbol)
    }
}

struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    /// How many gaps between tokens have held a line break.
    breaks: usize,
}

impl<'a> Lexer<'a> {
    /// Reads to the end of the source or, inside an interpolation, past its closing brace.
    fn tokens(&mut self, depth: usize) -> Result<Vec<Token>, Malformed> {
        if depth > MAX_DEPTH {
            return Err(self.malformed("strings are nested too deeply"));
        }
        let mut tokens = Vec::new();
        let mut braces = 0_usize;
        loop {
            let breaks = self.breaks;
            let Some(next) = self.skip_trivia()? else {
                break;
            };
            let (line, starts_line) = (self.line, self.breaks > breaks);
            let kind = if next.is_ascii_alphabetic() || next == '_' {
                Kind::Word(
                    self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')
                        .to_owned(),
                )
            } else if next == '\'' || next == '$' {
                self.string_or_dollars(depth)?
            } else {
                self.take(next.len_utf8());
                match next {
                    '}' if depth > 0 && braces == 0 => return Ok(tokens),
                    '}' => braces = braces.saturating_sub(1),
                    '{' => braces += 1,
                    _ => {}
                }
                Kind::Symbol(next)
            };
            tokens.push(Token {
                kind,
                line,
                starts_line,
            });
        }
        if depth > 0 {
            return Err(self.malformed("a `${` is not closed"));
        }
        Ok(tokens)
    }

    fn skip_trivia(&mut self) -> Result<Option<char>, Malformed> {
        loop {
            if self.take_while(char::is_whitespace).contains(['\n', '\r']) {
                self.breaks += 1;
            }
            if self.eat("//") {
                self.take_while(|c| c != '\n' && c != '\r');
            } else if self.eat("/*") {
                let end = self
                    .rest
                    .find("*/")
                    .ok_or(self.malformed("a comment is not closed"))?;
                self.take(end + 2);
            } else {
                return Ok(self.rest.chars().next());
            }
        }
    }

    fn string_or_dollars(&mut self, depth: usize) -> Result<Kind, Malformed> {
        let dollars = self.take_while(|c| c == '$').len();
        if self.eat("'''") {
            self.multiline(dollars, depth).map(Kind::Text)
        } else if dollars == 0 && self.eat("'") {
            self.single_line(depth).map(Kind::Text)
        } else {
            Ok(Kind::Symbol('$'))
        }
    }

    fn single_line(&mut self, depth: usize) -> Result<Vec<Part>, Malformed> {
        let (unclosed, breaks) = (
            self.malformed("a string is not closed on its line"),
            self.breaks,
        );
        let mut parts = Vec::new();
        while self.breaks == breaks {
            let plain = self.take_while(|c| !matches!(c, '\'' | '\\' | '$' | '\n' | '\r'));
            push_text(&mut parts, plain);
            if self.eat("'") {
                return Ok(parts);
            } else if self.eat("${") {
                parts.push(self.hole(depth)?);
            } else if self.eat("$") {
                push_text(&mut parts, "$");
            } else if self.eat("\\") {
                let escaped = self
                    .escape()
                    .ok_or(self.malformed("a string has an unknown escape"))?;
                push_text(&mut parts, &escaped.to_string());
            } else {
                break;
            }
        }
        Err(unclosed)
    }

    /// Reads a `'''` string. After `n` dollar signs, `n` of them and a brace open an interpolation.
    fn multiline(&mut self, dollars: usize, depth: usize) -> Result<Vec<Part>, Malformed> {
        let unclosed = self.malformed("a multi-line string is not closed");
        let mut parts = Vec::new();
        self.take_while(|c| c == '\r');
        self.eat("\n");
        while !self.rest.is_empty() {
            push_text(&mut parts, self.take_while(|c| c != '\'' && c != '$'));
            let quotes = self.take_while(|c| c == '\'');
            if let Some(text) = quotes.strip_suffix("'''") {
                push_text(&mut parts, text);
                return Ok(parts);
            }
            push_text(&mut parts, quotes);
            let signs = self.take_while(|c| c == '$');
            if dollars > 0 && signs.len() >= dollars && self.eat("{") {
                push_text(&mut parts, &signs[dollars..]);
                let before = self.rest;
                parts.push(self.hole(depth)?);
                // A compiler from before these interpolations would end the string there.
                if before[..before.len() - self.rest.len()].contains("'''") {
                    return Err(self.malformed("a multi-line string is inside another"));
                }
            } else {
                push_text(&mut parts, signs);
            }
        }
        Err(unclosed)
    }

    fn hole(&mut self, depth: usize) -> Result<Part, Malformed> {
        self.tokens(depth + 1).map(Part::Hole)
    }

    fn escape(&mut self) -> Option<char> {
        if self.eat("u{") {
            let digits = self.take_while(|c| c.is_ascii_hexdigit());
            let code = u32::from_str_radix(digits, 16).ok()?;
            return self
                .eat("}")
                .then(|| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        let escapes = [
            ("n", '\n'),
            ("r", '\r'),
            ("t", '\t'),
            ("\\", '\\'),
            ("'", '\''),
            ("$", '$'),
        ];
        escapes
            .into_iter()
            .find(|(written, _)| self.eat(written))
            .map(|(_, meant)| meant)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let found = self.rest.starts_with(prefix);
        if found {
            self.take(prefix.len());
        }
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }

    fn malformed(&self, what: &'static str) -> Malformed {
        Malformed {
            line: self.line,
            what,
        }
    }
}

fn push_text(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Literal(last)) => last.push_str(text),
        Some(Part::Hole(_)) | None => parts.push(Part::Literal(text.to_owned())),
    }
}
