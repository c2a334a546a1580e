//! A resource or scope as `show` tells of it.

use serde::Serialize;
use serde_json::Value;

use super::Names;
use super::phrase::{self, Part, Phrase};
use crate::id::{ResourceId, Scope};
use crate::model::Found;
use crate::path::RepoPath;

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Shown {
    /// `/` for the tenant.
    pub id: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    /// The file that owns it. Null for a scope that has only a folder.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub path: Option<RepoPath>,
    /// The other pulled files that describe it.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub copies: Vec<RepoPath>,
    /// What the owner evaluates to, which may hold the unknown marker. Null if nothing declares it.
    pub body: Value,
    /// The template or parameter file that goes with the owner.
    #[serde(skip)]
    pub companion: Option<RepoPath>,
}

impl From<Found> for Shown {
    fn from(found: Found) -> Self {
        let companion = (found.owner.iter().flat_map(|owner| owner.unit.files()))
            .find(|file| Some(*file) != found.file.as_ref())
            .cloned();
        let (id, resource_type) = match &found.id {
            Some(id) => (id.to_string(), id.resource_type()),
            None => (
                Scope::Tenant.to_string(),
                "Microsoft.Resources/tenants".to_owned(),
            ),
        };
        Self {
            id,
            resource_type,
            path: found.file,
            copies: found.copies,
            body: found
                .owner
                .as_ref()
                .map(|owner| owner.body.clone())
                .unwrap_or_default(),
            companion,
        }
    }
}

impl Shown {
    /// `subscription payments`, or `routeTables/rt in payments/network`.
    pub(super) fn title(&self, names: &Names) -> Phrase {
        match self.id.parse::<ResourceId>() {
            Ok(id) if id.as_scope().is_none() => phrase::resource(&id, names),
            _ => {
                let (kind, name) = names.place(&self.id);
                vec![Part::Words(kind), Part::Name(name)]
            }
        }
    }

    /// The body as JSON text, unless it says nothing, as that of a subscription's place does.
    pub(super) fn values(&self) -> Option<String> {
        let has_any = self.body.as_object().is_some_and(|all| !all.is_empty());
        has_any.then(|| format!("{:#}", self.body))
    }

    /// Each file, with what it is to the resource.
    pub(super) fn files(&self) -> impl Iterator<Item = (&'static str, &RepoPath)> {
        (self.path.iter().map(|file| ("edit", file)))
            .chain(self.companion.iter().map(|file| ("with", file)))
            .chain(self.copies.iter().map(|file| ("copy", file)))
    }
}
