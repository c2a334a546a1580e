//! Where the parts of a resource come from that an expansion does not show: its unknown and secret values.

use std::collections::BTreeSet;
use std::fmt;

use super::value::{Data, Digest, Draft, Source, Sources, Trace, Tracer, Val};
use crate::id::ResourceId;

/// What the unknown and secret parts of one resource are made of.
#[derive(Clone, Default, PartialEq)]
pub struct Provenance {
    identity: Option<Fingerprint>,
    values: Option<Fingerprint>,
    sources: Vec<ResourceId>,
    principals: Vec<ResourceId>,
    body: Flow,
}

/// Stands for inputs that may be secret. It can be compared, and never shown or stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint(Digest);

/// What flows into one part of a body.
#[derive(Clone, Default, PartialEq)]
enum Flow {
    #[default]
    Nothing,
    Whole(Sources),
    /// By the name of a member, or the position of an item.
    Parts(Vec<(String, Flow)>),
}

impl Provenance {
    /// `identity` is the trace of the resource's type, name, place and condition.
    pub(super) fn new(tracer: &Tracer, identity: &Trace, body: &Val) -> Self {
        let mut draft = tracer.draft("body");
        draft.trace(identity);
        let body = Flow::of(tracer, body, &mut draft);
        let all = draft.finish();
        let sources = all.sources().into_iter().flat_map(|sources| sources.iter());
        let (principals, sources): (Vec<_>, Vec<_>) =
            sources.partition(|source| matches!(source, Source::Principal(_)));
        let ids = |sources: Vec<&Source>| sources.into_iter().map(Source::id).cloned().collect();
        Self {
            identity: identity.digest().map(Fingerprint),
            values: all.digest().map(Fingerprint),
            sources: ids(sources),
            principals: ids(principals),
            body,
        }
    }

    /// Tells a resource whose id is unknown from the others. None if its id may differ each time.
    pub fn identity(&self) -> Option<Fingerprint> {
        self.identity
    }

    /// Equal for two that make their unknown and secret parts of the same inputs in the same way, so that
    /// these are equal unless one of the [`Self::sources`] or [`Self::principals`] changes.
    /// None if they may differ each time.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        self.values
    }

    /// Says that the template's inputs may differ each time.
    pub fn forget_fingerprint(&mut self) {
        self.values = None;
    }

    /// Whether both have one fingerprint.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.values.is_some() && self.values == other.values
    }

    /// The resources, scopes and key vault secrets that those parts are read from.
    pub fn sources(&self) -> &[ResourceId] {
        &self.sources
    }

    /// The resources of which they read only the ids of the identity.
    pub fn principals(&self) -> &[ResourceId] {
        &self.principals
    }

    pub(super) fn resources_at(&self, path: &[&str]) -> Vec<ResourceId> {
        let mut found = BTreeSet::new();
        self.body.collect(path, &mut found);
        found.into_iter().cloned().collect()
    }
}

impl fmt::Debug for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provenance").finish_non_exhaustive()
    }
}

impl Flow {
    /// Also adds each unknown or secret part of `value` to `draft`, with its place.
    fn of(tracer: &Tracer, value: &Val, draft: &mut Draft) -> Self {
        if value.secret || value.is_unknown() {
            let trace = tracer.derive("part", [value]);
            draft.trace(&trace);
            return trace.sources().cloned().map_or(Self::Nothing, Self::Whole);
        }
        let is_hidden = |part: &Val| part.has_unknown() || part.has_secret();
        let mut hidden: Vec<_> = match &value.data {
            Data::Array(_) => (value.items().enumerate())
                .filter(|(_, item)| is_hidden(item))
                .map(|(position, item)| (position.to_string(), item))
                .collect(),
            _ => (value.members())
                .filter(|(_, member)| is_hidden(member))
                .map(|(name, member)| (name.to_string(), member))
                .collect(),
        };
        hidden.sort_by(|one, other| one.0.cmp(&other.0));
        draft.value(&hidden.len().into());
        let mut parts = Vec::new();
        for (name, part) in hidden {
            draft.text(&name);
            parts.push((name, Self::of(tracer, &part, draft)));
        }
        Self::Parts(parts)
    }

    fn collect<'f>(&'f self, path: &[&str], found: &mut BTreeSet<&'f ResourceId>) {
        match self {
            Self::Nothing => {}
            Self::Whole(sources) => {
                found.extend(sources.iter().filter_map(|source| match source {
                    Source::Resource(id) | Source::Principal(id) => Some(id),
                    Source::Scope(_) | Source::VaultSecret(_) => None,
                }))
            }
            Self::Parts(parts) => {
                for (name, part) in parts {
                    match path {
                        [] => part.collect(path, found),
                        [first, rest @ ..] if first.eq_ignore_ascii_case(name) => {
                            part.collect(rest, found)
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
