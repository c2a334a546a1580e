//! What Azure holds for the resources of a push, before or after they are written.

use std::collections::BTreeMap;

use futures::future::join_all;
use serde_json::Value;

use super::facts;
use super::unnamed_grants::UnnamedGrants;
use crate::arm::{self, Client, Route};
use crate::catalog;
use crate::id::{ResourceId, Scope};
use crate::plan::{Answers, Collection, Deploy, Held, Live, Step};

/// The types whose list gives the same bodies as single reads. Resource Graph would not do: it lags,
/// and it leaves fields out.
const LISTED: [&str; 5] = [
    catalog::POLICY_ASSIGNMENT,
    catalog::POLICY_DEFINITION,
    catalog::POLICY_EXEMPTION,
    catalog::POLICY_SET,
    catalog::ROLE_ASSIGNMENT,
];

/// Fewer resources of one type and scope are read one by one, since a list may have many pages.
const WORTH_A_LIST: usize = 8;

#[derive(Clone, Default)]
pub struct Snapshot {
    /// None is a resource that does not exist. One that was not read has no entry.
    bodies: BTreeMap<ResourceId, Option<Value>>,
    /// As they were before the first write.
    pub unnamed_grants: UnnamedGrants,
}

/// The reads that failed.
pub type Failures = Vec<(ResourceId, arm::Error)>;

/// Ids to read, each with the API version of its file.
type Wanted<'a> = Vec<(&'a ResourceId, Option<&'a str>)>;

impl Snapshot {
    /// What the plan's checks have read already.
    pub fn of_facts(steps: &[Step], live: &Live, answers: &Answers) -> Self {
        let parents = steps
            .iter()
            .filter_map(Step::deploy)
            .flat_map(|deploy| &deploy.lists);
        let mut snapshot = Self::default();
        parents.for_each(|list| snapshot.set(&list.parent, None));
        snapshot.extend(live.resources.clone());
        let deploys = steps.iter().filter_map(Step::deploy);
        for (id, resource) in deploys.flat_map(|deploy| deploy.loaded.identified()) {
            // The answers are in the catalog's API version, and another one may give other properties.
            let list = List::of(id, resource.api_version.as_deref())
                .filter(|list| catalog::api_version(list.resource_type) == Some(list.api_version));
            let collection = list.zip(id.base()).map(|(list, at)| Collection {
                at,
                resource_type: list.resource_type,
            });
            if let Some(bodies) =
                collection.and_then(|collection| answers.collections.get(&collection))
            {
                snapshot.set(id, bodies.get(id).cloned());
            }
        }
        snapshot
    }

    pub fn state(&self, id: &ResourceId) -> Held<'_> {
        match self.bodies.get(id) {
            Some(Some(body)) => Held::Present(body),
            Some(None) => Held::Absent,
            None => Held::Unknown,
        }
    }

    pub fn body(&self, id: &ResourceId) -> Option<&Value> {
        self.bodies.get(id)?.as_ref()
    }

    pub fn present(&self) -> impl Iterator<Item = (&ResourceId, &Value)> {
        (self.bodies.iter()).filter_map(|(id, body)| Some((id, body.as_ref()?)))
    }

    /// Each resource that was read, with its body if it exists.
    pub fn read(&self) -> impl Iterator<Item = (&ResourceId, Option<&Value>)> {
        self.bodies.iter().map(|(id, body)| (id, body.as_ref()))
    }

    pub fn set(&mut self, id: &ResourceId, body: Option<Value>) {
        self.bodies.insert(id.clone(), body);
    }

    pub fn extend(&mut self, bodies: BTreeMap<ResourceId, Value>) {
        let present = bodies.into_iter().map(|(id, body)| (id, Some(body)));
        self.bodies.extend(present);
    }

    /// Takes over what a later snapshot says of these resources, also where it knows nothing.
    pub fn update(&mut self, ids: &[ResourceId], mut later: Self) {
        for id in ids {
            match later.bodies.remove(id) {
                Some(body) => self.set(id, body),
                None => drop(self.bodies.remove(id)),
            }
        }
    }

    /// Reads what the deployments declare and the snapshot lacks.
    pub async fn complete<'a>(
        &mut self,
        client: &Client,
        deploys: impl IntoIterator<Item = &'a Deploy>,
    ) -> Failures {
        let declared = deploys
            .into_iter()
            .flat_map(|deploy| deploy.loaded.identified());
        let wanted: BTreeMap<_, _> = declared
            .filter(|(id, _)| self.state(id) == Held::Unknown && catalog::is_comparable(id))
            .map(|(id, resource)| {
                (
                    id,
                    catalog::version_to_compare(id, resource.api_version.as_deref()),
                )
            })
            .collect();
        let (scopes, others): (Wanted, Wanted) =
            (wanted.into_iter()).partition(|(id, _)| id.as_scope().is_some());
        let mut failures = self.read_each(client, scopes).await;

        let is_in_new_scope = |(id, _): &(&ResourceId, _)| {
            id.ancestors()
                .any(|outer| self.state(&outer) == Held::Absent)
        };
        let (absent, others): (Wanted, Wanted) = others.into_iter().partition(is_in_new_scope);
        absent.into_iter().for_each(|(id, _)| self.set(id, None));
        let unlisted = self.read_lists(client, others).await;
        failures.extend(self.read_each(client, unlisted).await);
        failures
    }

    async fn read_each(&mut self, client: &Client, wanted: Wanted<'_>) -> Failures {
        let reads = wanted.iter().map(|(id, version)| client.read(id, *version));
        let mut failures = Vec::new();
        for (&(id, _), read) in wanted.iter().zip(join_all(reads).await) {
            match read {
                Ok(body) => self.set(id, body),
                // <https://github.com/Azure/azure-rest-api-specs/issues/9549>
                Err(error) if error.is_denied() && id.is_type(catalog::MANAGEMENT_GROUP) => {
                    self.set(id, None)
                }
                Err(error) => failures.push((id.clone(), error)),
            }
        }
        failures
    }

    /// Reads by list where that pays, and returns the rest.
    async fn read_lists<'a>(&mut self, client: &Client, wanted: Wanted<'a>) -> Wanted<'a> {
        let mut by_list = BTreeMap::<_, Wanted>::new();
        for (id, version) in wanted {
            let list = List::of(id, version);
            by_list.entry(list).or_default().push((id, version));
        }
        let reads = by_list.iter().map(|(list, members)| async move {
            let list = list.as_ref().filter(|_| members.len() >= WORTH_A_LIST)?;
            client.list(list.route()).await.ok().map(facts::by_id)
        });
        let listed = join_all(reads).await;
        let mut rest = Vec::new();
        for (members, listed) in by_list.into_values().zip(listed) {
            match listed {
                Some(mut bodies) => {
                    (members.into_iter()).for_each(|(id, _)| self.set(id, bodies.remove(id)))
                }
                None => rest.extend(members),
            }
        }
        rest
    }
}

/// The resources of one type that sit directly on one scope.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct List<'a> {
    scope: Scope,
    resource_type: &'static str,
    filter: &'static str,
    api_version: &'a str,
}

impl<'a> List<'a> {
    fn of(id: &ResourceId, api_version: Option<&'a str>) -> Option<Self> {
        let resource_type = LISTED.into_iter().find(|kind| id.is_type(kind))?;
        Some(Self {
            scope: id.base()?.as_scope()?,
            resource_type,
            filter: catalog::scope_filter(resource_type)?,
            api_version: api_version?,
        })
    }

    fn route(&self) -> Route {
        Route::new(&self.scope, self.api_version)
            .join("providers")
            .join(self.resource_type)
            .query("$filter", self.filter)
    }
}
