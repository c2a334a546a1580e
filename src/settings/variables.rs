//! `%NAME%` in a key or a value.

use std::collections::BTreeMap;

/// Parts of the names of variables that may hold a credential.
const SENSITIVE: [&str; 7] = [
    "SECRET",
    "TOKEN",
    "PASSWORD",
    "CERTIFICATE",
    "CREDENTIAL",
    "_KEY_",
    "_PAT_",
];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unexpanded {
    #[error("the variable `{0}` is not set")]
    Unset(String),
    /// Settings end up in reports and in requests.
    #[error("the variable `{0}` may hold a credential, so no setting can use it")]
    Sensitive(String),
}

/// Replaces each `%NAME%`. An empty variable counts as unset, and any other `%` is text.
pub fn expand(text: &str, variables: &BTreeMap<String, String>) -> Result<String, Unexpanded> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        expanded += before;
        rest = match after.split_once('%').filter(|(name, _)| is_name(name)) {
            Some((name, _)) if is_sensitive(name) => {
                return Err(Unexpanded::Sensitive(name.to_owned()));
            }
            Some((name, rest)) => {
                expanded +=
                    get(variables, name).ok_or_else(|| Unexpanded::Unset(name.to_owned()))?;
                rest
            }
            None => {
                expanded.push('%');
                after
            }
        };
    }
    Ok(expanded + rest)
}

/// A variable as spelled or, as Azure Pipelines exports it, in upper case with `_` for `.`.
pub fn get<'a>(variables: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    let value = variables
        .get(name)
        .or_else(|| variables.get(&exported(name)))?;
    (!value.is_empty()).then_some(value)
}

fn exported(name: &str) -> String {
    name.to_uppercase().replace('.', "_")
}

fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_.-".contains(letter))
}

fn is_sensitive(name: &str) -> bool {
    let name = format!("_{}_", exported(name));
    name == "_IDENTITY_HEADER_" || SENSITIVE.iter().any(|part| name.contains(part))
}
