//! Azure gives a role to a principal at a scope only once, whatever the grant is called.
//! <https://github.com/Azure/bicep/issues/18454>

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Edit, Obstacle, Waiter, Way, edits};
use crate::catalog::{self, ROLE_ASSIGNMENT};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::id::ResourceId;
use crate::json;
use crate::plan::holdings::{Bodies, Held, Holdings};
use crate::plan::{Cause, Change, Step};
use crate::template::{Presence, Resource};

/// The GUIDs of a role and a principal, in one spelling. Each is None if only Azure knows it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    role: Option<String>,
    principal: Option<String>,
}

/// A grant that a step makes.
struct NewGrant<'a> {
    step: usize,
    id: &'a ResourceId,
    grant: Grant,
    /// Whether it is certain to be made, with a known role and principal.
    is_certain: bool,
    /// For an unknown principal, those of all that the grant refers to, if Azure has named them.
    candidates: Option<Vec<String>>,
}

impl Grant {
    pub fn of(body: &Value) -> Self {
        Self {
            role: guid(body, &["properties", "roleDefinitionId"]),
            principal: guid(body, &["properties", "principalId"]),
        }
    }

    pub fn is_known(&self) -> bool {
        self.role.is_some() && self.principal.is_some()
    }

    /// Whether the two are certain to differ.
    pub fn differs_from(&self, other: &Self) -> bool {
        [
            (&self.role, &other.role),
            (&self.principal, &other.principal),
        ]
        .iter()
        .any(|pair| matches!(pair, (Some(own), Some(other)) if own != other))
    }
}

fn guid(body: &Value, path: &[&str]) -> Option<String> {
    let text = json::get_str(body, path).filter(|text| *text != json::MASK)?;
    let last = text.rsplit('/').find(|segment| !segment.is_empty())?;
    Some(last.to_lowercase().replace('-', ""))
}

/// Finds, for each new grant, the same one under another name.
pub fn clear(way: &mut Way) {
    let mut made = BTreeMap::new();
    for new in new_grants(way.steps, way.context.holdings) {
        for duplicate in &duplicates(way, &new) {
            clear_duplicate(way, &new, duplicate);
        }
        if new.is_certain {
            let key = (new.id.base(), new.grant.clone());
            let (first, step) = *made.entry(key).or_insert((new.id, new.step));
            if first != new.id {
                let (other, file) = (way.steps[step].file(), way.steps[new.step].file());
                let problem = duplicate(new.id, first, Severity::Error).in_file(file);
                let hint = format!("`{other}` declares that one: keep one of the two");
                way.problems.push(problem.with_hint(hint));
            }
        }
    }
}

/// Those that Azure does not have, or has with another role or principal.
fn new_grants<'a>(steps: &'a [Step], holdings: &Holdings) -> Vec<NewGrant<'a>> {
    let mut all = Vec::new();
    for (step, deploy) in steps.iter().map(Step::deploy).enumerate() {
        let declared = deploy.into_iter().flat_map(|work| work.loaded.identified());
        for (id, resource) in declared.filter(|(id, _)| id.is_type(ROLE_ASSIGNMENT)) {
            let current = holdings.current(ROLE_ASSIGNMENT, id);
            if current.is_some_and(|old| edits::between(id, old, &resource.body).is_none()) {
                continue;
            }
            let grant = Grant::of(&resource.body);
            let is_open = grant.principal.is_none();
            all.push(NewGrant {
                step,
                id,
                is_certain: grant.is_known() && resource.presence == Presence::Deployed,
                candidates: is_open.then(|| candidates(resource, holdings)).flatten(),
                grant,
            });
        }
    }
    all
}

/// The principals of the resources that a grant reads. One that does not exist yet will get a new one.
fn candidates(resource: &Resource, holdings: &Holdings) -> Option<Vec<String>> {
    let references = &resource.references;
    if references.is_empty() || references.iter().any(|id| id.is_type(catalog::DEPLOYMENT)) {
        return None;
    }
    let readings = Vec::from_iter(references.iter().map(|id| holdings.read(id, None)));
    let mut principals = Vec::new();
    for reading in readings {
        match reading {
            Held::Present(body) => principals.push(
                guid(body, &["identity", "principalId"])
                    .or_else(|| guid(body, &["properties", "principalId"]))?,
            ),
            Held::Absent => {}
            Held::Unknown => return None,
        }
    }
    Some(principals)
}

impl NewGrant<'_> {
    fn may_be(&self, other: &Grant) -> bool {
        let candidates = self.candidates.as_ref().zip(other.principal.as_ref());
        !self.grant.differs_from(other)
            && candidates.is_none_or(|(candidates, principal)| candidates.contains(principal))
    }
}

/// The other grants at the same scope or resource that may be the same one.
fn duplicates(way: &Way, new: &NewGrant) -> Bodies {
    let grant = new.id;
    let (holdings, base) = (way.context.holdings, grant.base());
    let is_neighbour =
        |id: &ResourceId| id != grant && id.is_type(ROLE_ASSIGNMENT) && id.base() == base;
    let listed = (base.as_ref()).and_then(|base| holdings.list(ROLE_ASSIGNMENT, base));
    let described =
        (holdings.are_presumed()).then(|| holdings.described(ROLE_ASSIGNMENT, &grant.scope()));
    let deleted = (way.deletions.iter().filter_map(Step::deletion))
        .filter(|_| listed.is_none())
        .map(|deletion| (&deletion.id, &deletion.body));
    let known = listed.or(described.as_deref()).into_iter().flatten();
    (known.chain(deleted))
        .filter(|(id, body)| new.may_be(&Grant::of(body)) && is_neighbour(id))
        .map(|(id, body)| (id.clone(), body.clone()))
        .collect()
}

fn clear_duplicate(way: &mut Way, new: &NewGrant, (id, body): (&ResourceId, &Value)) {
    let waiter = Waiter::Deployment(new.step);
    // This deletion is decided already, so a doubt is enough to put it first.
    if let Some(deletion) = way.deletion_of(id) {
        return way.put_first(deletion, waiter, Obstacle::SameGrant);
    }
    let file = way.steps[new.step].file();
    let hint = format!(
        "call the new grant `{}`; or remove the old one's pulled file in the same push, or delete it in Azure",
        id.name()
    );
    let dropping = dropping_step(way, id);
    if !new.is_certain || !Grant::of(body).is_known() {
        let is_likely = new.grant.role.is_some() && new.candidates.is_some() || dropping.is_some();
        let warning = duplicate(new.id, id, Severity::Warning).in_file(file);
        return way
            .problems
            .extend(is_likely.then(|| warning.with_hint(hint)));
    }
    let problem = match dropping.map(|step| way.replace(step, (id, body), Edit::GrantName)) {
        Some(Ok(deletion)) => return way.add_waiter(deletion, waiter),
        Some(Err(hindrance)) => Edit::GrantName.refusal(id, hindrance),
        None => duplicate(new.id, id, Severity::Error).with_hint(hint),
    };
    way.problems.push(problem.in_file(file));
}

/// The step whose file no longer declares a grant, if no other file asks for it.
fn dropping_step(way: &Way, id: &ResourceId) -> Option<usize> {
    let drops =
        |change: &Change| change.id() == Some(id) && change.cause == Some(Cause::NoLongerDeclared);
    let step = (way.steps.iter()).position(|step| step.changes.iter().any(drops))?;
    let desired = way.context.desired;
    let body = way.context.before.body(id).unwrap_or(&Value::Null);
    (desired.needed_by(id).is_empty() && desired.may_declare(id, body).is_empty()).then_some(step)
}

fn duplicate(new: &ResourceId, old: &ResourceId, severity: Severity) -> Diagnostic {
    let (refuses, gives) = match severity {
        Severity::Error => ("refuses", "gives"),
        Severity::Warning | Severity::Note => ("may refuse", "seems to give"),
    };
    let message = format!(
        "Azure {refuses} the grant `{}`: `{old}` {gives} the same role to the same principal",
        new.name()
    );
    Diagnostic::new(severity, Code::GrantExists, message)
}
