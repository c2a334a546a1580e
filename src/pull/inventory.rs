//! What is in Azure, as far as it has been read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::document;
use super::filters::Filters;
use super::object::{Kind, Object, Row, Source};
use super::outline::Outline;
use super::selection::{self, Verdict};
use super::versions::Versions;
use crate::diagnostic::Diagnostic;
use crate::id::{ResourceId, Scope};
use crate::settings::Settings;
use crate::{catalog, json};

pub struct Inventory<'a> {
    pub outline: Outline,
    pub versions: Versions,
    /// By [`catalog::identity`].
    pub objects: BTreeMap<ResourceId, Object>,
    /// The identities that a direct read did not find.
    pub absent: BTreeSet<ResourceId>,
    /// The identities that a direct read gave no answer for.
    pub unanswered: BTreeSet<ResourceId>,
    /// Each resource group that exists, and whether another service manages it.
    groups: BTreeMap<Scope, bool>,
    /// Listings that failed or were cut short, in a scope and its resource groups or else everywhere.
    gaps: BTreeSet<(Kind, Option<Scope>)>,
    settings: &'a Settings,
    filters: Filters,
}

impl<'a> Inventory<'a> {
    pub fn new(settings: &'a Settings, outline: Outline, filters: Filters) -> Self {
        Self {
            outline,
            versions: Versions::default(),
            objects: BTreeMap::new(),
            absent: BTreeSet::new(),
            unanswered: BTreeSet::new(),
            groups: BTreeMap::new(),
            gaps: BTreeSet::new(),
            settings,
            filters,
        }
    }

    /// Takes in those of the rows that are asked for. They replace what was read before.
    pub fn admit(&mut self, mut rows: Vec<Row>, source: Source) -> Result<(), Diagnostic> {
        rows.retain(|row| self.asked(row.kind, &row.id, &row.home) == Verdict::Wanted);
        for row in &rows {
            let text = |key| json::get_str(&row.value, &[key]).filter(|text| !text.is_empty());
            if row.kind == Kind::ResourceGroup {
                self.groups
                    .insert(row.home.clone(), text("managedBy").is_some());
            }
            if let (Kind::Resource, Source::Graph, Some(version)) =
                (row.kind, source, text("apiVersion"))
            {
                self.versions.note_indexed(&row.id, version);
            }
        }
        for object in self.filters.apply(rows, source)? {
            self.objects.insert(catalog::identity(&object.id), object);
        }
        Ok(())
    }

    /// Records that a direct read did not find `id`.
    pub fn forget(&mut self, id: &ResourceId) {
        self.objects.remove(&catalog::identity(id));
        self.absent.insert(catalog::identity(id));
        if let Some(scope) = id.as_scope() {
            self.groups.remove(&scope);
        }
    }

    pub fn note_gap(&mut self, kind: Kind, scope: Option<Scope>) {
        self.gaps.insert((kind, scope));
    }

    pub fn has_gap(&self, kind: Kind, home: &Scope) -> bool {
        let subscription = home.subscription().cloned().map(Scope::Subscription);
        [None, Some(home.clone()), subscription]
            .into_iter()
            .any(|scope| self.gaps.contains(&(kind, scope)))
    }

    pub fn has_group(&self, scope: &Scope) -> bool {
        self.groups.contains_key(scope)
    }

    /// Of a managed resource group only the policy objects are pulled, and the marker for their sake.
    pub fn verdict(&self, kind: Kind, id: &ResourceId, home: &Scope) -> Verdict {
        match (self.asked(kind, id, home), self.groups.get(home)) {
            (Verdict::Wanted, Some(true)) if kind == Kind::ResourceGroup && self.has_policy(id) => {
                Verdict::Wanted
            }
            (Verdict::Wanted, Some(true)) if kind != Kind::Policy => Verdict::LeftOut,
            (verdict, _) => verdict,
        }
    }

    /// The objects that should have a file, with their identities.
    pub fn wanted(&self) -> impl Iterator<Item = (&ResourceId, &Object)> {
        self.objects
            .iter()
            .filter(|(identity, object)| self.is_wanted(identity, object))
    }

    pub fn get(&self, identity: &ResourceId) -> Option<&Object> {
        self.objects
            .get(identity)
            .filter(|object| self.is_wanted(identity, object))
    }

    /// The content of an object's file. None if no API version is known for its type.
    pub fn document(&self, object: &Object) -> Option<Value> {
        Some(document::document(object, &self.versions.of(&object.id)?))
    }

    pub fn bytes(&self, object: &Object) -> Option<Vec<u8>> {
        self.document(object).as_ref().map(document::bytes)
    }

    /// Whether something that `id` lies in is known to be deleted. Resource Graph may still list `id`.
    pub fn is_orphaned(&self, id: &ResourceId) -> bool {
        !self.absent.is_empty() && id.ancestors().any(|above| self.absent.contains(&above))
    }

    fn is_wanted(&self, identity: &ResourceId, object: &Object) -> bool {
        let has_folder =
            !matches!(object.home, Scope::ResourceGroup { .. }) || self.has_group(&object.home);
        has_folder
            && !self.unanswered.contains(identity)
            && !self.versions.is_unread(identity)
            && !self.is_orphaned(identity)
            && self.verdict(object.kind, &object.id, &object.home) == Verdict::Wanted
    }

    fn asked(&self, kind: Kind, id: &ResourceId, home: &Scope) -> Verdict {
        selection::verdict(self.settings, &self.outline, kind, id, home)
    }

    fn has_policy(&self, group: &ResourceId) -> bool {
        self.objects
            .range(group..)
            .take_while(|(id, _)| id.key().starts_with(group.key()))
            .any(|(id, object)| object.kind == Kind::Policy && id.is_within(group))
    }
}
