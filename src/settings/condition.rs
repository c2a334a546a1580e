//! The expression in a `!Condition`.

use std::collections::BTreeMap;
use std::env::consts::OS;
use std::slice;

use super::variables;

const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("the condition has `{0}` where it needs a term")]
    Term(String),
    #[error("the condition has `{0}` where it needs an operator")]
    Operator(String),
    #[error("the condition ends too early")]
    Unfinished,
    #[error("the condition is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

/// The terms, each with whether it holds.
pub type Terms = [(&'static str, bool); 5];

pub fn terms(variables: &BTreeMap<String, String>) -> Terms {
    let is_set = |name| variables::get(variables, name).is_some();
    [
        ("OSWindows", OS == "windows"),
        ("OSLinux", OS == "linux"),
        ("OSMacOS", OS == "macos"),
        ("EnvGithubAction", is_set("GITHUB_ACTION")),
        (
            "EnvAzDevPipeline",
            is_set("System.CollectionId") && is_set("System.DefaultWorkingDirectory"),
        ),
    ]
}

/// As in PowerShell, `-and`, `-or` and `-xor` bind equally, from left to right.
pub fn holds(condition: &str, terms: &Terms) -> Result<bool, Invalid> {
    let spaced = condition
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace('-', " -");
    let words: Vec<_> = spaced.split_whitespace().collect();
    Parser {
        words: words.iter(),
        terms,
    }
    .chain(None, 0)
}

struct Parser<'a> {
    words: slice::Iter<'a, &'a str>,
    terms: &'a Terms,
}

impl Parser<'_> {
    /// Operands joined by operators, up to the word `end` or the end of the text.
    fn chain(&mut self, end: Option<&str>, depth: usize) -> Result<bool, Invalid> {
        let mut result = self.operand(depth)?;
        loop {
            let word = self.words.next().copied();
            if word == end {
                return Ok(result);
            }
            let word = word.ok_or(Invalid::Unfinished)?;
            match word.to_lowercase().as_str() {
                "-and" => result &= self.operand(depth)?,
                "-or" => result |= self.operand(depth)?,
                "-xor" => result ^= self.operand(depth)?,
                _ => return Err(Invalid::Operator(word.to_owned())),
            }
        }
    }

    fn operand(&mut self, depth: usize) -> Result<bool, Invalid> {
        if depth > MAX_DEPTH {
            return Err(Invalid::TooDeep);
        }
        match *self.words.next().ok_or(Invalid::Unfinished)? {
            "(" => self.chain(Some(")"), depth + 1),
            word if word.eq_ignore_ascii_case("-not") => Ok(!self.operand(depth + 1)?),
            word => (self.terms.iter())
                .find(|(term, _)| term.eq_ignore_ascii_case(word))
                .map(|(_, holds)| *holds)
                .ok_or_else(|| Invalid::Term(word.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TERMS: Terms = [
        ("T", true),
        ("F", false),
        ("Yes", true),
        ("No", false),
        ("OSLinux", true),
    ];

    #[test]
    fn operators_bind_from_left_to_right() {
        for (condition, expected) in [
            ("T -or T -and F", false),
            ("T -or (T -and F)", true),
            ("-not T -or T", true),
            ("-NOT(t -Or f)", false),
            ("T -xor T -xor oslinux", true),
        ] {
            assert_eq!(holds(condition, &TERMS), Ok(expected), "{condition}");
        }
    }

    #[test]
    fn a_broken_condition_says_what_is_wrong() {
        for (condition, expected) in [
            ("", Invalid::Unfinished),
            ("(T", Invalid::Unfinished),
            ("T)", Invalid::Operator(")".into())),
            ("T and F", Invalid::Operator("and".into())),
            ("T -or OSLinus", Invalid::Term("OSLinus".into())),
            (&"(".repeat(100_000), Invalid::TooDeep),
            (&"-not ".repeat(100_000), Invalid::TooDeep),
        ] {
            assert_eq!(holds(condition, &TERMS), Err(expected));
        }
    }

    /// A condition and its value.
    fn conditions() -> impl Strategy<Value = (String, bool)> {
        let term =
            prop::sample::select(TERMS.to_vec()).prop_map(|(term, value)| (term.to_owned(), value));
        term.prop_recursive(6, 40, 2, |inner| {
            prop_oneof![
                inner
                    .clone()
                    .prop_map(|(text, value)| (format!("-not ({text})"), !value)),
                (inner.clone(), 0..3usize, inner).prop_map(|((left, a), choice, (right, b))| {
                    let (operator, value) =
                        [("-and", a && b), ("-or", a || b), ("-xor", a != b)][choice];
                    (format!("{left} {operator} ({right})"), value)
                }),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_condition_has_the_value_it_was_built_with((text, value) in conditions()) {
            prop_assert_eq!(holds(&text, &TERMS), Ok(value));
        }

        #[test]
        fn any_text_is_refused_or_can_be_negated(text in "(T|F|-and|-or|-xor|-not|[() ]| |\\PC){0,8}") {
            if let Ok(value) = holds(&text, &TERMS) {
                prop_assert_eq!(holds(&format!("-not ({text})"), &TERMS), Ok(!value));
            }
        }
    }
}
