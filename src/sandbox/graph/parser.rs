//! Parses the subset of the Kusto query language that the sandbox understands.

use serde_json::Value;

use super::expression::{Comparison, Expression, Function};
use super::lexer::{self, Token};

/// Bounds both the parser's recursion and the depth of the tree that it builds.
const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub struct Query {
    /// Absent when the query opens with `union`.
    pub table: Option<String>,
    pub operators: Vec<Operator>,
}

#[derive(Debug)]
pub enum Operator {
    Where(Expression),
    Extend(Vec<(String, Expression)>),
    Project(Vec<(String, Expression)>),
    ProjectAway(Vec<String>),
    Order(Vec<(Expression, Direction)>),
    Union(Vec<Query>),
    Limit(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Direction {
    Ascending,
    Descending,
}

/// A syntax error holds the token at fault.
type Parsed<T> = Result<T, String>;

pub fn parse(text: &str) -> Parsed<Query> {
    let mut tokens = lexer::tokens(text)?;
    tokens.reverse();
    let mut parser = Parser { tokens, depth: 0 };
    let query = parser.query()?;
    if parser.tokens.is_empty() {
        Ok(query)
    } else {
        Err(parser.unexpected())
    }
}

struct Parser {
    /// The next token is the last.
    tokens: Vec<Token>,
    depth: usize,
}

impl Parser {
    fn query(&mut self) -> Parsed<Query> {
        let mut operators = Vec::new();
        let table = if self.eat("union") {
            operators.push(Operator::Union(self.list(Self::leg)?));
            None
        } else if [
            "where", "project", "extend", "limit", "take", "order", "sort",
        ]
        .iter()
        .any(|word| self.at(word))
        {
            operators.push(self.operator()?);
            Some("resources".to_owned())
        } else {
            Some(self.word()?)
        };
        while self.eat("|") {
            operators.push(self.operator()?);
        }
        Ok(Query { table, operators })
    }

    fn operator(&mut self) -> Parsed<Operator> {
        Ok(match self.word()?.as_str() {
            "where" => Operator::Where(self.expression()?),
            "extend" => Operator::Extend(self.list(Self::column)?),
            "project" => Operator::Project(self.list(Self::column)?),
            "project-away" => Operator::ProjectAway(self.list(Self::word)?),
            "union" => Operator::Union(self.list(Self::leg)?),
            "order" | "sort" => {
                self.expect("by")?;
                Operator::Order(self.list(Self::sort_key)?)
            }
            "limit" | "take" => match self.tokens.pop() {
                Some(Token::Integer(count)) => {
                    Operator::Limit(usize::try_from(count).unwrap_or(usize::MAX))
                }
                _ => return Err("limit".to_owned()),
            },
            other => return Err(other.to_owned()),
        })
    }

    fn leg(&mut self) -> Parsed<Query> {
        if !self.eat("(") {
            return Ok(Query {
                table: Some(self.word()?),
                operators: Vec::new(),
            });
        }
        let query = self.nested(Self::query)?;
        self.expect(")")?;
        Ok(query)
    }

    fn column(&mut self) -> Parsed<(String, Expression)> {
        let first = self.expression()?;
        match first {
            Expression::Column(name) if self.eat("=") => Ok((name, self.expression()?)),
            _ => Ok((first.default_name(), first)),
        }
    }

    /// Kusto sorts downwards unless told otherwise.
    fn sort_key(&mut self) -> Parsed<(Expression, Direction)> {
        let key = self.expression()?;
        if self.eat("asc") {
            return Ok((key, Direction::Ascending));
        }
        self.eat("desc");
        Ok((key, Direction::Descending))
    }

    fn expression(&mut self) -> Parsed<Expression> {
        self.nested(|parser| {
            parser.joined("or", Expression::Or, |parser| {
                parser.joined("and", Expression::And, Self::comparison)
            })
        })
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Expression>) -> Expression,
        part: fn(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Expression> {
        let first = part(self)?;
        if !self.at(word) {
            return Ok(first);
        }
        let mut parts = vec![first];
        while self.eat(word) {
            parts.push(part(self)?);
        }
        Ok(join(parts))
    }

    fn comparison(&mut self) -> Parsed<Expression> {
        let left = Box::new(self.remainder()?);
        let Some((comparison, negated, is_list)) = self.next_text().and_then(Comparison::named)
        else {
            return Ok(*left);
        };
        self.tokens.pop();
        let right = if is_list {
            self.expect("(")?;
            self.arguments()?
        } else {
            vec![self.remainder()?]
        };
        let test = Expression::Compare(comparison, left, right);
        Ok(if negated {
            Expression::Call(Function::Not, vec![test])
        } else {
            test
        })
    }

    fn remainder(&mut self) -> Parsed<Expression> {
        let left = self.path()?;
        if !self.eat("%") {
            return Ok(left);
        }
        Ok(Expression::Call(
            Function::Remainder,
            vec![left, self.path()?],
        ))
    }

    fn path(&mut self) -> Parsed<Expression> {
        let base = self.primary()?;
        let mut steps = Vec::new();
        loop {
            if self.eat(".") {
                steps.push(Expression::Literal(self.word()?.into()));
            } else if self.eat("[") {
                steps.push(self.expression()?);
                self.expect("]")?;
            } else if steps.is_empty() {
                return Ok(base);
            } else {
                return Ok(Expression::Path(Box::new(base), steps));
            }
        }
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let unexpected = self.unexpected();
        Ok(match self.tokens.pop() {
            Some(Token::Text(text)) => Expression::Literal(text.into()),
            Some(Token::Integer(number) | Token::Span(number)) => {
                Expression::Literal(number.into())
            }
            Some(Token::Word(name)) if self.eat("(") => {
                let arguments = self.arguments()?;
                Expression::Call(
                    Function::named(&name, arguments.len()).ok_or(name)?,
                    arguments,
                )
            }
            Some(Token::Word(name)) => match name.parse() {
                Ok(truth) => Expression::Literal(Value::Bool(truth)),
                Err(_) => Expression::Column(name),
            },
            Some(Token::Symbol("(")) => {
                let inner = self.expression()?;
                self.expect(")")?;
                inner
            }
            Some(Token::Symbol("[")) => match self.tokens.pop() {
                Some(Token::Text(name)) if self.eat("]") => Expression::Column(name),
                _ => return Err(unexpected),
            },
            Some(Token::Symbol("-")) => match self.tokens.pop() {
                Some(Token::Integer(number)) => Expression::Literal((-number).into()),
                _ => return Err(unexpected),
            },
            Some(Token::Symbol(_)) | None => return Err(unexpected),
        })
    }

    /// One or more expressions, and the bracket that closes them.
    fn arguments(&mut self) -> Parsed<Vec<Expression>> {
        let arguments = self.list(Self::expression)?;
        self.expect(")")?;
        Ok(arguments)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, inner: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.unexpected());
        }
        self.depth += 1;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }

    fn word(&mut self) -> Parsed<String> {
        let unexpected = self.unexpected();
        match self.tokens.pop() {
            Some(Token::Word(word)) => Ok(word),
            _ => Err(unexpected),
        }
    }

    fn next_text(&self) -> Option<&str> {
        match self.tokens.last()? {
            Token::Word(word) => Some(word),
            Token::Symbol(symbol) => Some(symbol),
            Token::Text(_) | Token::Integer(_) | Token::Span(_) => None,
        }
    }

    fn at(&self, text: &str) -> bool {
        self.next_text() == Some(text)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.at(text) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn unexpected(&self) -> String {
        match self.tokens.last() {
            None => "<EOF>".to_owned(),
            Some(Token::Word(text) | Token::Text(text)) => text.clone(),
            Some(Token::Symbol(symbol)) => (*symbol).to_owned(),
            Some(Token::Integer(number) | Token::Span(number)) => number.to_string(),
        }
    }
}
