//! The role assignments that Azure has where a template makes some under names that only Azure knows.
//!
//! Such a name is mostly made of the principal of an identity. A list shows what a read by id cannot.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use serde_json::Value;

use super::{facts, verify};
use crate::arm::{Client, Route};
use crate::catalog::{self, ROLE_ASSIGNMENT};
use crate::id::{Name, ResourceId};
use crate::json;
use crate::model::Loaded;
use crate::plan::{Held, Step};
use crate::template::Resource;

/// By the scope or resource that they are on, and the API version. A list that failed has no entry.
#[derive(Clone, Default)]
pub struct UnnamedGrants(BTreeMap<(ResourceId, String), Listed>);

#[derive(Clone, Default)]
struct Listed {
    bodies: BTreeMap<ResourceId, Value>,
    /// The ids of the grants by role and principal. Each is also there without a principal.
    by_meaning: BTreeMap<(Name, Option<Name>), Vec<ResourceId>>,
}

impl UnnamedGrants {
    pub async fn list(client: &Client, steps: &[Step]) -> Self {
        let mut wanted = BTreeSet::new();
        for loaded in steps
            .iter()
            .filter_map(Step::deploy)
            .map(|deploy| &deploy.loaded)
        {
            let version = version(loaded);
            let grants = loaded.resources().filter(|found| is_unnamed_grant(found));
            wanted.extend(grants.filter_map(|grant| grant.base.clone().zip(version.clone())));
        }
        let lists = wanted.into_iter().map(|(base, version)| async move {
            let route = Route::new(&base, &version)
                .join("providers")
                .join(ROLE_ASSIGNMENT);
            let route = route.query("$filter", catalog::scope_filter(ROLE_ASSIGNMENT)?);
            let listed = Listed::on(&base, client.list(route).await.ok()?);
            Some(((base, version), listed))
        });
        Self(join_all(lists).await.into_iter().flatten().collect())
    }

    /// Those that were listed for a unit, in the API version that reads them back.
    pub fn of<'g>(&'g self, loaded: &Loaded) -> OfUnit<'g> {
        OfUnit {
            all: self,
            version: version(loaded),
        }
    }
}

pub struct OfUnit<'g> {
    all: &'g UnnamedGrants,
    version: Option<String>,
}

impl<'g> OfUnit<'g> {
    pub fn state(&self, id: &ResourceId) -> Held<'g> {
        match self.on(id.base().filter(|_| id.is_type(ROLE_ASSIGNMENT))) {
            Some(listed) => listed.bodies.get(id).map_or(Held::Absent, Held::Present),
            None => Held::Unknown,
        }
    }

    /// The grants that give the same role in the same place, and to this principal if there is one.
    pub fn like(
        &self,
        grant: &Resource,
        principal: Option<Name>,
    ) -> Vec<(&'g ResourceId, &'g Value)> {
        let found = || {
            let listed = self.on(grant.base.clone())?;
            let ids = listed.by_meaning.get(&(role(&grant.body)?, principal))?;
            Some(ids.iter().map(|id| (id, &listed.bodies[id])).collect())
        };
        found().unwrap_or_default()
    }

    fn on(&self, base: Option<ResourceId>) -> Option<&'g Listed> {
        self.all.0.get(&base.zip(self.version.clone())?)
    }
}

impl Listed {
    /// The list also has the grants that are inherited.
    fn on(base: &ResourceId, bodies: Vec<Value>) -> Self {
        let mut bodies = facts::by_id(bodies);
        bodies.retain(|id, _| id.base().as_ref() == Some(base));
        let mut by_meaning = BTreeMap::<_, Vec<_>>::new();
        for (id, body) in &bodies {
            for principal in BTreeSet::from([None, catalog::grantee(body)]) {
                if let Some(role) = role(body) {
                    by_meaning
                        .entry((role, principal))
                        .or_default()
                        .push(id.clone());
                }
            }
        }
        Self { bodies, by_meaning }
    }
}

pub fn is_unnamed_grant(resource: &Resource) -> bool {
    resource.id.is_none() && resource.has_written_type(ROLE_ASSIGNMENT)
}

fn version(loaded: &Loaded) -> Option<String> {
    verify::version_of_type(loaded, ROLE_ASSIGNMENT).map(str::to_owned)
}

fn role(grant: &Value) -> Option<Name> {
    let id = json::get_str(grant, &["properties", "roleDefinitionId"])?;
    id.rsplit('/').next().map(Name::new)
}
