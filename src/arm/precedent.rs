//! Tells lag from a real error, by what came before it.

use super::Error;
use super::fault::{Cause, Fault};
use super::lag::{self, Deed, Lag, Naming, Sign};
use crate::id::Name;

/// Something that was done before a request, and that Azure may not know everywhere yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Precedent {
    pub deed: Deed,
    /// The name of what is new.
    pub name: Option<Name>,
}

impl Error {
    /// The lag that explains all of this error. Of several, the one that lasts longest.
    pub fn lag(&self, precedents: &[Precedent]) -> Option<&'static Lag> {
        let mut found = Vec::new();
        let is_explained = explain(&self.rejection()?.fault, precedents, &mut found);
        let longest = found.into_iter().max_by_key(|lag| lag.patience);
        longest.filter(|_| is_explained)
    }

    /// For an error that would be lag after something that is not known to have happened, what that is.
    pub fn lag_hint(&self) -> Option<String> {
        let causes = self.causes();
        let lag = lag::TABLE.iter().find(|lag| {
            !lag.follows.is_empty() && causes.iter().any(|cause| lag.naming(cause).is_some())
        })?;
        Some(format!(
            "Azure also answers so for up to {} after {}; if there was one lately, run the command again later",
            lag::span(lag.patience),
            lag.causes()
        ))
    }
}

/// Collects the lag behind each branch of an error, and says whether no branch is a real error.
fn explain(fault: &Fault, precedents: &[Precedent], found: &mut Vec<&'static Lag>) -> bool {
    let mut table = lag::TABLE.iter();
    if let Some(lag) = table.find(|lag| lag.explains(&fault.cause, precedents)) {
        found.push(lag);
        return true;
    }
    if fault.details.is_empty() {
        // What refers to a refused resource does not find it.
        return fault.cause.code.ends_with("NotFound") || fault.is_vague();
    }
    let mut details = fault.details.iter();
    details.all(|detail| explain(detail, precedents, found))
}

impl Lag {
    fn explains(&self, cause: &Cause, precedents: &[Precedent]) -> bool {
        let Some(naming) = self.naming(cause) else {
            return false;
        };
        let message = cause.message.to_lowercase();
        let must_name = match naming {
            Naming::No => false,
            Naming::Yes => true,
            Naming::IfAnyGroup => message.contains("/managementgroups/"),
        };
        let is_named = |name: &Name| names(&message, name.key());
        let precedes = |Precedent { deed, name }: &Precedent| {
            self.follows.contains(deed) && (!must_name || name.as_ref().is_some_and(is_named))
        };
        self.follows.is_empty() || precedents.iter().any(precedes)
    }

    /// What an error has to name, if it has the code and the words of this lag.
    fn naming(&self, cause: &Cause) -> Option<&Naming> {
        let Sign::Error {
            codes,
            words,
            naming,
        } = &self.sign
        else {
            return None;
        };
        let has_code = |code: &&str| code.eq_ignore_ascii_case(&cause.code);
        let has_words = || cause.message.to_lowercase().contains(&words.to_lowercase());
        (codes.iter().any(has_code) && has_words()).then_some(naming)
    }
}

/// Whether the name is a whole segment of an id or a quoted word. It may also be a part of a
/// deployment's name or an ordinary word, and neither counts.
fn names(message: &str, name: &str) -> bool {
    let stands_alone = |(at, name): (usize, &str)| {
        let goes_on = |next: char| next.is_alphanumeric() || "-_".contains(next);
        message[..at].ends_with(['/', '\'', '"'])
            && !message[at + name.len()..].starts_with(goes_on)
    };
    // Azure writes a role's GUID without its dashes.
    let guid = uuid::Uuid::try_parse(name).map(|guid| guid.simple().to_string());
    message.match_indices(name).any(stands_alone) || guid.is_ok_and(|guid| message.contains(&guid))
}
