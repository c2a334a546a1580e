//! The spelling and API version that each type is written with.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog;
use crate::id::{Name, ResourceId};
use crate::pull::object::{ELIGIBILITY, ObjectKind, TAGS};

const TAGS_VERSION: &str = "2021-04-01";

/// Ids spell these types in several ways, and files always in this one.
const SPELLINGS: [&str; 7] = [
    catalog::LOCK,
    catalog::POLICY_ASSIGNMENT,
    catalog::POLICY_DEFINITION,
    catalog::POLICY_EXEMPTION,
    catalog::POLICY_SET,
    catalog::ROLE_ASSIGNMENT,
    catalog::ROLE_DEFINITION,
];

/// A resource type as a file spells it, with its API version.
#[derive(Clone)]
pub struct VersionedType {
    pub name: String,
    pub api_version: String,
}

/// The API version of each type.
#[derive(Default)]
pub struct Versions {
    /// The version that Resource Graph read each type with, which its rows therefore fit.
    indexed: BTreeMap<Name, String>,
    chosen: BTreeMap<Name, Option<String>>,
    /// The types whose provider gave no answer.
    unread: BTreeSet<Name>,
}

impl Versions {
    /// Records the version with which Resource Graph read a resource.
    pub fn note_indexed(&mut self, id: &ResourceId, version: &str) {
        let newest = self.indexed.entry(id.resource_type().into()).or_default();
        if version > newest.as_str() {
            version.clone_into(newest);
        }
    }

    /// The types of these ids that have no version yet, each with one of its ids.
    pub fn unchosen<'i>(
        &self,
        ids: impl Iterator<Item = &'i ResourceId>,
    ) -> BTreeMap<Name, &'i ResourceId> {
        ids.map(|id| (listed_type(id), id))
            .filter(|(name, _)| !self.chosen.contains_key(name) && !self.unread.contains(name))
            .collect()
    }

    /// Chooses among the versions that a type's provider offers, which are given best first.
    pub fn choose(&mut self, name: Name, offered: &[String]) {
        let indexed = self.indexed.get(&name);
        let version = indexed
            .filter(|version| offered.contains(version))
            .or(offered.first())
            .or(indexed)
            .map(String::as_str)
            .or(catalog::api_version(name.as_str()))
            .map(str::to_owned);
        self.chosen.insert(name, version);
    }

    /// Records that a type's provider gave no answer.
    pub fn note_unread(&mut self, name: Name) {
        self.unread.insert(name);
    }

    /// Whether the provider of this id's type gave no answer.
    pub fn is_unread(&self, id: &ResourceId) -> bool {
        !self.unread.is_empty() && self.unread.contains(&listed_type(id))
    }

    /// The type and version for this id's file, or `None` for a type that no provider lists.
    pub fn of(&self, id: &ResourceId) -> Option<VersionedType> {
        let (name, api_version) = match ObjectKind::of(id) {
            ObjectKind::Eligibility => (
                ELIGIBILITY.to_owned(),
                catalog::ELIGIBILITY_VERSION.to_owned(),
            ),
            ObjectKind::SubscriptionTags => (TAGS.to_owned(), TAGS_VERSION.to_owned()),
            kind => {
                let listed = listed_type(id);
                let known = SPELLINGS
                    .iter()
                    .find(|known| known.eq_ignore_ascii_case(listed.as_str()));
                let name = match kind {
                    ObjectKind::Subscription => catalog::SUBSCRIPTION_LINK,
                    _ => known.copied().unwrap_or(listed.as_str()),
                };
                (name.to_owned(), self.chosen.get(&listed)?.clone()?)
            }
        };
        Some(VersionedType { name, api_version })
    }
}

fn listed_type(id: &ResourceId) -> Name {
    match ObjectKind::of(id) {
        ObjectKind::Subscription => catalog::MANAGEMENT_GROUP.into(),
        _ => id.resource_type().into(),
    }
}
