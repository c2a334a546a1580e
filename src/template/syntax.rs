//! The grammar of the text between `[` and `]`.

use std::rc::Rc;

use super::limits::{Fault, Limit, MAX_NESTING};

/// What a string in a template means.
#[derive(Debug, PartialEq, Eq)]
pub enum Text<'a> {
    Literal(&'a str),
    Expression(&'a str),
}

impl<'a> Text<'a> {
    pub fn of(text: &'a str) -> Self {
        match text.strip_prefix('[') {
            Some(rest) => match rest.strip_suffix(']') {
                Some(_) if rest.starts_with('[') => Self::Literal(rest),
                Some(source) => Self::Expression(source),
                None => Self::Literal(text),
            },
            None => Self::Literal(text),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    Int(i64),
    Text(Rc<str>),
    Call(Call),
}

/// `name(arguments).property[index]`. A user function's name includes its namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
    pub accessors: Vec<Expr>,
}

/// Parses an expression without its brackets. An error gives a position and quotes nothing, as
/// the text may be a password that only looks like an expression.
pub fn parse(source: &str) -> Result<Expr, Fault> {
    let mut parser = Parser {
        source,
        rest: source,
    };
    let expression = parser.expression(MAX_NESTING)?;
    match parser.peek() {
        None => Ok(expression),
        Some(_) => Err(parser.expected("the end of the expression")),
    }
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn expression(&mut self, levels: usize) -> Result<Expr, Fault> {
        match self.peek() {
            Some('\'') => self.text(),
            Some('-' | '+' | '0'..='9') => self.integer(),
            _ => self.call(levels.checked_sub(1).ok_or(Limit::Depth)?),
        }
    }

    fn call(&mut self, levels: usize) -> Result<Expr, Fault> {
        let name = self.function_name()?;
        let mut arguments = Vec::new();
        while !self.eat(')') {
            if !arguments.is_empty() {
                self.expect(',', "`,` or `)`")?;
            }
            arguments.push(self.expression(levels)?);
        }
        let mut accessors = Vec::new();
        loop {
            if self.eat('.') {
                accessors.push(Expr::Text(self.name("a property name")?.into()));
            } else if self.eat('[') {
                accessors.push(self.expression(levels)?);
                self.expect(']', "`]`")?;
            } else {
                return Ok(Expr::Call(Call {
                    name,
                    arguments,
                    accessors,
                }));
            }
        }
    }

    fn function_name(&mut self) -> Result<String, Fault> {
        let mut name = self
            .name("a function, a string in single quotes or an integer")?
            .to_owned();
        while self.eat('.') {
            name.extend([".", self.name("a function name")?]);
        }
        self.expect('(', "`(`")?;
        Ok(name)
    }

    fn text(&mut self) -> Result<Expr, Fault> {
        let mut text = String::new();
        // Two quotes in a row stand for one.
        while let Some(opened) = self.rest.strip_prefix('\'') {
            let Some((part, rest)) = opened.split_once('\'') else {
                return Err(self.expected("a closing `'` for the string"));
            };
            text.push_str(part);
            self.rest = rest;
            if rest.starts_with('\'') {
                text.push('\'');
            }
        }
        Ok(Expr::Text(text.into()))
    }

    fn integer(&mut self) -> Result<Expr, Fault> {
        let rest = self.rest[1..].trim_start_matches(|c: char| c.is_ascii_digit());
        match self.rest[..self.rest.len() - rest.len()].parse() {
            Ok(number) if !rest.starts_with('.') => {
                self.rest = rest;
                Ok(Expr::Int(number))
            }
            _ => Err(self.expected("an integer of at most 64 bits")),
        }
    }

    fn name(&mut self, what: &str) -> Result<&'a str, Fault> {
        self.peek();
        let rest = self
            .rest
            .trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '$'));
        let name = &self.rest[..self.rest.len() - rest.len()];
        if name.is_empty() {
            return Err(self.expected(what));
        }
        self.rest = rest;
        Ok(name)
    }

    /// Passes over white space and returns what follows.
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.peek() == Some(symbol);
        if found {
            self.rest = &self.rest[symbol.len_utf8()..];
        }
        found
    }

    fn expect(&mut self, symbol: char, what: &str) -> Result<(), Fault> {
        if self.eat(symbol) {
            return Ok(());
        }
        Err(self.expected(what))
    }

    fn expected(&self, what: &str) -> Fault {
        let read = &self.source[..self.source.len() - self.rest.len()];
        Fault::Syntax(if self.rest.is_empty() {
            format!("the expression ends where {what} is expected")
        } else {
            // Characters count from one, and the first is the bracket.
            let position = read.chars().count() + 2;
            format!("expected {what} at character {position} of the expression")
        })
    }
}
