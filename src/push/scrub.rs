//! Takes the values of secure parameters out of what Azure said. Azure's errors and what-if quote them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::json::MASK;
use crate::report::Step;

/// A shorter value would match all sorts of text, and so give itself away.
const SHORTEST: usize = 4;

pub fn scrub(secrets: &BTreeSet<String>, steps: &mut [Step], diagnostics: &mut [Diagnostic]) {
    let secrets = longest_first(secrets);
    for diagnostic in diagnostics {
        let details = &mut **diagnostic;
        details
            .notes
            .iter_mut()
            .chain([&mut details.message])
            .for_each(|text| mask_text(text, &secrets));
    }
    for change in steps.iter_mut().flat_map(|step| &mut step.changes) {
        change
            .note
            .iter_mut()
            .chain([&mut change.resource])
            .for_each(|text| mask_text(text, &secrets));
        for property in &mut change.properties {
            mask_text(&mut property.path, &secrets);
            // A value that has become a secret was most likely one before.
            if property
                .after
                .as_ref()
                .is_some_and(crate::json::holds_secret)
                && property.before.is_some()
            {
                property.before = Some(MASK.into());
            }
            property
                .before
                .iter_mut()
                .chain(&mut property.after)
                .for_each(|value| mask_value(value, &secrets));
        }
    }
}

pub fn mask_secrets(value: &mut Value, secrets: &[String]) {
    mask_value(value, &longest_first(secrets));
}

fn longest_first<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut secrets: Vec<_> = secrets
        .into_iter()
        .map(String::as_str)
        .filter(|secret| secret.len() >= SHORTEST)
        .collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets
}

fn mask_value(value: &mut Value, secrets: &[&str]) {
    match value {
        Value::String(text) => mask_text(text, secrets),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(item, secrets)),
        Value::Object(members) => members
            .values_mut()
            .for_each(|member| mask_value(member, secrets)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn mask_text(text: &mut String, secrets: &[&str]) {
    for secret in secrets {
        if text.contains(secret) {
            *text = text.replace(secret, MASK);
        }
    }
}
