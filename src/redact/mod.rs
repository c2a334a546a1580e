//! The one masking of secrets, which every report passes before anything shows it.
//!
//! A secret is known in three ways. It may be the value of a secure parameter, which Azure quotes in
//! errors and what-if and returns in live bodies. It may stand where a template puts such a value,
//! whatever it is now: see `places`. Or it may plainly look like one: see `patterns`.

mod outline;
mod passwords;
mod patterns;
mod places;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

pub use self::patterns::find;
pub use self::places::Places;
use crate::diagnostic::Diagnostic;
use crate::diff::Property;
use crate::id::ResourceId;
use crate::json::{self, MASK};

/// A shorter value would match all sorts of text, and so give itself away.
const SHORTEST: usize = 4;

/// Masks secrets in the parts of a report. It has no `Debug`, because it holds them.
pub struct Redactor {
    secrets: BTreeSet<String>,
    places: Places,
    /// Texts that happen to hold one of the secrets, and are never masked in part.
    public: BTreeSet<String>,
}

impl Redactor {
    /// `secrets` are the values of secure parameters.
    pub fn new(mut secrets: BTreeSet<String>) -> Self {
        // A word such as `Enabled`, which a secure object may hold, is everywhere and no secret.
        secrets.retain(|secret| secret.len() >= SHORTEST && !passwords::is_switch(secret));
        Self {
            secrets,
            places: Places::default(),
            // To mask a part of the mask itself would give away a secret such as `secret`.
            public: BTreeSet::from([MASK.to_owned()]),
        }
    }

    /// Also masks whatever stands in these places.
    pub fn with_places(self, places: Places) -> Self {
        Self { places, ..self }
    }

    /// Leaves these ids whole. The files spell them out, so they come from no secret, and to mask a
    /// part of one would only tell what the secret is.
    pub fn except_in<'i>(mut self, ids: impl IntoIterator<Item = &'i ResourceId>) -> Self {
        let holds_one = |id: &&str| self.secrets.iter().any(|secret| id.contains(secret));
        let ids = ids.into_iter().map(ResourceId::as_str).filter(holds_one);
        self.public.extend(ids.map(str::to_owned));
        self
    }

    /// Masks the secrets in a sentence, an id or a path, and keeps the rest of it.
    pub fn text(&self, text: &mut String) {
        let parts = self
            .occurrences(text)
            .chain(patterns::in_message(text))
            .collect();
        mask_parts(text, parts);
    }

    /// Masks the secrets in an id or a file's path that comes from Azure, where names have no letter case.
    pub fn name(&self, name: &mut String) {
        let folded = name.to_ascii_lowercase();
        let mut parts = Vec::new();
        for secret in &self.secrets {
            let secret = secret.to_ascii_lowercase();
            parts.extend(
                folded
                    .match_indices(&secret)
                    .map(|(at, _)| at..at + secret.len()),
            );
        }
        mask_parts(name, parts);
    }

    /// Masks the message and the notes. A hint is azsync's own text, and a snippet quotes only a key.
    pub fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        self.text(&mut diagnostic.message);
        diagnostic.notes.iter_mut().for_each(|note| self.text(note));
    }

    /// Masks the differences of one resource, which is given by its id or, failing that, its type.
    pub fn properties(&self, resource: &str, properties: &mut [Property]) {
        self.places.conceal(resource, properties);
        properties
            .iter_mut()
            .for_each(|property| self.property(property));
    }

    /// Masks the secrets in the whole body of a resource, and keeps the rest of it.
    pub fn body(&self, resource: &str, body: &mut Value) {
        self.places.conceal_body(resource, body);
        let recognised = patterns::find(body).into_iter();
        let recognised = recognised.map(|(_, text)| text.to_owned()).collect();
        mask_texts(body, &recognised);
        self.value(body);
    }

    /// Masks both sides of a difference, and its path.
    fn property(&self, property: &mut Property) {
        let Property {
            path,
            before,
            after,
        } = property;
        // Where one side comes from a secure parameter, the other is most likely a secret too.
        let is_secure = before.iter().chain(&*after).any(json::holds_secret);
        let has_both = before.is_some() && after.is_some();
        for side in before.iter_mut().chain(after) {
            // A side is masked whole, because a recognised secret often stands beside others.
            if is_secure && has_both && !json::is_unknown(side) || patterns::is_in(path, side) {
                *side = MASK.into();
            } else {
                self.value(side);
            }
        }
        self.text(path);
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let parts = self.occurrences(text).collect();
                mask_parts(text, parts);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.value(member)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Where the text holds the value of a secure parameter.
    fn occurrences(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let places = |wanted| {
            text.match_indices(wanted)
                .map(|(at, found): (_, &str)| at..at + found.len())
        };
        let public = self.public.iter().map(String::as_str);
        let public = Vec::from_iter(public.flat_map(places));
        let is_public = move |part: &Range<usize>| {
            (public.iter()).any(|whole| whole.start <= part.start && part.end <= whole.end)
        };
        let secrets = self.secrets.iter().map(String::as_str);
        secrets
            .flat_map(places)
            .filter(move |part| !is_public(part))
    }
}

fn mask_texts(value: &mut Value, texts: &BTreeSet<String>) {
    match value {
        Value::String(text) if texts.contains(text) => *value = MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_texts(item, texts)),
        Value::Object(members) => members
            .values_mut()
            .for_each(|member| mask_texts(member, texts)),
        Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// Replaces parts of a text by the mask. Parts that overlap become one mask.
fn mask_parts(text: &mut String, mut parts: Vec<Range<usize>>) {
    if parts.is_empty() {
        return;
    }
    parts.sort_by_key(|part| part.start);
    let (mut masked, mut done) = (String::new(), 0);
    for part in parts {
        if part.start >= done {
            masked.push_str(&text[done..part.start]);
            masked.push_str(MASK);
        }
        done = done.max(part.end);
    }
    masked.push_str(&text[done..]);
    *text = masked;
}

/// Masks a difference that is known to be a secret, so that it shows only which sides it has.
pub fn mask_sides(property: &mut Property) {
    for side in property.before.iter_mut().chain(&mut property.after) {
        *side = MASK.into();
    }
}
