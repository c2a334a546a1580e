//! Finds the passwords in connection strings and URLs, and tells a password from what stands in for one.
//!
//! A password may start with any character. So a text is taken for one unless all of it has the
//! shape of an expression, a reference or a placeholder.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::patterns;

/// No password is longer, in bytes. Looking no further keeps the work on a hostile text linear.
const LONGEST: usize = 4096;

/// A pattern that ignores white space and letter case.
macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident = $source:literal) => {
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(concat!("(?xis)", $source)).expect("the pattern is valid"));
    };
}

pattern! {
    /// What is replaced by a password later, or says where one is kept.
    STAND_IN = r#"^ (?:
          \[+ \s* [a-z][a-z0-9_.]* \s* \( .* \]                # [parameters('x')], also escaped
        | @ \{? [a-z][a-z0-9_.]* \( (?: \) | ' | [a-z]+ [(=] ) .*  # @{body('x')}, @Microsoft.KeyVault(SecretUri=…)
        | [$\#]? \{\{ [^{}]+ \}\} \}?                          # {{name}}
        | [$\#] \{ [a-z_][a-z0-9_.:-]* \} \#?                  # ${name}, #{name}#
        | \$ \( [a-z_][a-z0-9_.-]* (?: \) | \x20 .* )          # $(name), $(command …)
        | \$ (?: (?-i: [A-Z_]{2,} ) | [a-z_]* (?: password | pwd ) | env: [a-z0-9_]+ )
        | % [a-z_]{2,} % | %s | __ [a-z_]+ __
        | \{+ [0-9]{1,2} \}+                                   # {0}
        | [<{\[]+ [a-z\x20_-]* (?: pass | pwd | secret | key | value ) [a-z\x20_-]* [>}\]]+
        | (?: keyvault | secret ) ref: .+
        | https:// [a-z0-9-]+ \.vault\. [a-z.]+ /secrets/ .+
        | /subscriptions/ .+
    )"#
}

pattern! {
    /// The end of a quoted text in an expression or a program, to which the password is then joined.
    END_OF_LITERAL = r#"^ [{"'\\]* ["'] (?:
        \s* , \s* [a-z][a-z0-9_.]* \( | \s+ [+&] | \+ \s | \+ [a-z_.]+ (?: [+)] | $ ) | \) [\])},;] | \s* $
    )"#
}

pattern! {
    /// What may be the key of a password, with the separator before it.
    PASSWORD_KEY = r"
        (?<before> [;,] \s* | [?&] | \s | ^ )
        (?<key> (?<prefix> [a-z0-9_.-]* ) (?: password | passwd | pwd | secret ) )
        (?<sign> \s* = \x20* )
    "
}

pattern! {
    /// An operator of a Kusto query, after which `Password=` names a column.
    QUERY = r"\| \s* (?: extend | project | summarize ) \b"
}

pattern! {
    /// Another key, which shows that a text is a connection string and no sentence or program.
    CONNECTION_KEY = r"
          (?: ^ | [\s;'] ) (?: server | host | dbname | database | user | username | uid ) = [^=\s]
        | (?: ^ | [;'] ) \s* (?: server | host | data\x20source | user\x20id | driver ) \s* = [^=]
    "
}

pattern! {
    /// A password in quotes or braces, within which the closing sign is doubled, or else a bare one.
    PASSWORD = r#"^ (?:
          " (?: [^"] | "" )* " | ' (?: [^'] | '' )* ' | \{ (?: [^}] | \}\} )* \}
        | =* [^;\s=] [^;\s]*
    )"#
}

pattern! {
    /// A user and a password in a URL. Either may hold an `@`, and the password a `/`.
    IN_URL = r#":// [^\s/:?\#;,"'\[]* : (?<password> [^\s/]+ | [^\s"'@]+ ) @ [a-z0-9\[]"#
}

pattern! {
    /// A host and a port in place of a user and a password. Before a path, the host is taken for one
    /// only on the web, if its name has a dot, or if a query follows.
    HOST_AND_PORT = r#"^ (?:
          [a-z0-9+]* :// [^:]* : [0-9]{1,5} (?: [,;"'] | (?: / [^@]* )? [?;] \w+ = )
        | (?: https? :// [^:]* | [a-z0-9+]* :// [^:]* \. [^:]* ) : [0-9]{1,5} [/?\#]
    )"#
}

/// Whether a whole value is empty, or only stands in for a secret.
pub fn is_stand_in(text: &str) -> bool {
    let text = text.trim();
    text.is_empty()
        || STAND_IN
            .find(text)
            .is_some_and(|found| found.len() == text.len())
}

/// Whether a value turns something on or off, as that of `requirePassword` or a policy's effect does.
pub fn is_switch(text: &str) -> bool {
    const WORDS: &str = "0 1 true false yes no on off none enabled disabled required optional \
        append audit auditIfNotExists deny deployIfNotExists manual modify";
    WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(text))
}

/// Where a text has passwords, each with its key or its user.
pub fn in_text(text: &str) -> impl Iterator<Item = Range<usize>> {
    after_keys(text).chain(in_urls(text))
}

fn after_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_connection = LazyLock::new(move || CONNECTION_KEY.is_match(text));
    let is_query = LazyLock::new(move || QUERY.is_match(text));
    PASSWORD_KEY.captures_iter(text).filter_map(move |found| {
        let (key, start) = (found.name("key")?, found.name("sign")?.end());
        let rest = ahead(text, start);
        let password = PASSWORD.find(rest)?.as_str();
        let is_empty = password.trim_matches(['"', '\'', '{', '}', '&']).is_empty();
        let is_column =
            || found["before"].starts_with(',') && !rest.starts_with(['"', '\'']) && *is_query;
        let is_password = names_a_password(&found, password)
            && (is_assignment(&found, password) && !is_column() || *is_connection)
            && !is_empty
            && !starts_with_stand_in(rest);
        is_password.then(|| key.start()..start + password.len())
    })
}

/// Whether a key is that of a secret, given its value.
fn names_a_password(found: &Captures<'_>, value: &str) -> bool {
    match &found["key"] {
        // These are a password in a connection string, and a folder in an environment.
        "PWD" | "OLDPWD" => !value.starts_with('/') || found["before"].starts_with(';'),
        key => patterns::is_secret_name(key) && (found["prefix"].is_empty() || !is_switch(value)),
    }
}

/// Whether a key is given its value as in a list of settings, an environment or a command line.
/// Elsewhere it may as well be a word of a sentence or a program.
fn is_assignment(found: &Captures<'_>, value: &str) -> bool {
    let (before, key) = (&found["before"], &found["key"]);
    let stands_alone = before.is_empty() || before.starts_with(';');
    let is_listed = before.starts_with([',', '?', '&']);
    let is_option_or_variable = key.starts_with('-') || key.contains('_');
    let may_compare = value.starts_with('=');
    &found["sign"] == "=" && (stands_alone || (is_listed || is_option_or_variable) && !may_compare)
}

fn in_urls(text: &str) -> impl Iterator<Item = Range<usize>> {
    IN_URL.captures_iter(text).filter_map(|found| {
        let (start, password) = (found.get(0)?.start(), found.name("password")?);
        let scheme = text[..start].trim_end_matches(|last: char| last.is_ascii_alphanumeric());
        let is_other = HOST_AND_PORT.is_match(&text[scheme.len()..password.end()])
            || starts_with_stand_in(ahead(text, password.start()));
        (!is_other).then_some(start + "://".len()..password.end())
    })
}

/// The part of a text in which a password that starts at `start` ends.
fn ahead(text: &str, start: usize) -> &str {
    &text[start..text.floor_char_boundary(start + LONGEST)]
}

/// Whether the value at the start of a text, in quotes or not, only stands in for a password.
fn starts_with_stand_in(text: &str) -> bool {
    let unquoted = text.trim_start_matches(['\\', '"', '\'']);
    let is_whole = |found: regex::Match<'_>| {
        let next = unquoted[found.end()..].chars().next();
        next.is_none_or(|next| next.is_whitespace() || ";&@,/\\\"'".contains(next))
    };
    END_OF_LITERAL.is_match(text) || STAND_IN.find(unquoted).is_some_and(is_whole)
}
