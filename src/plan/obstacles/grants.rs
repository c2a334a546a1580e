//! Azure gives a role to a principal at a scope only once, whatever the grant is called.
//! <https://github.com/Azure/bicep/issues/18454>

use std::collections::BTreeMap;

use serde_json::Value;
use uuid::Uuid;

use super::principals::Sources;
use super::{Edit, Obstacle, Waiter, Way, edits};
use crate::catalog::{self, ROLE_ASSIGNMENT};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::id::ResourceId;
use crate::json;
use crate::plan::holdings::Bodies;
use crate::plan::{Cause, Change, Live, StackFate, Step};
use crate::template::Presence;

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
    body: &'a Value,
    grant: Grant,
    /// Whether it is certain to be made, with a known role and principal.
    is_certain: bool,
    /// Where an unknown principal comes from, if Azure has said.
    sources: Option<Sources<'a>>,
}

impl Grant {
    pub fn of(body: &Value) -> Self {
        Self {
            role: json::get_str(body, &["properties", "roleDefinitionId"]).and_then(guid),
            principal: catalog::grantee(body).and_then(|principal| guid(principal.as_str())),
        }
    }

    /// The name of the role's definition, if that is a GUID.
    pub fn role_name(&self) -> Option<String> {
        Some(Uuid::parse_str(self.role.as_ref()?).ok()?.to_string())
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

/// The GUID in which a text ends, in one spelling. None for a secret.
pub fn guid(text: &str) -> Option<String> {
    let last = text.rsplit('/').find(|segment| !segment.is_empty());
    let last = last.filter(|_| text != json::MASK)?;
    Some(last.to_lowercase().replace('-', ""))
}

/// Finds, for each new grant, the same one under another name.
pub fn clear(way: &mut Way) {
    let mut made = BTreeMap::new();
    for new in new_grants(way) {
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
fn new_grants<'a>(way: &Way<'a>) -> Vec<NewGrant<'a>> {
    let (steps, holdings) = (way.steps, way.context.holdings);
    let mut all = Vec::new();
    for (step, deploy) in steps.iter().map(Step::deploy).enumerate() {
        let declared = deploy.into_iter().flat_map(|work| work.loaded.identified());
        for (id, resource) in declared.filter(|(id, _)| id.is_type(ROLE_ASSIGNMENT)) {
            let current = holdings.current(ROLE_ASSIGNMENT, id);
            let stays = |old| edits::between(id, old, &resource.body).is_none();
            if current.is_some_and(stays) && way.deletion_of(id).is_none() {
                continue;
            }
            let grant = Grant::of(&resource.body);
            let is_open = grant.principal.is_none();
            all.push(NewGrant {
                step,
                id,
                is_certain: grant.is_known() && resource.presence == Presence::Deployed,
                sources: is_open.then(|| Sources::of(resource, way)).flatten(),
                body: &resource.body,
                grant,
            });
        }
    }
    all
}

impl NewGrant<'_> {
    fn may_be(&self, other: &Grant) -> bool {
        let sources = self.sources.as_ref().zip(other.principal.as_ref());
        !self.grant.differs_from(other)
            && sources.is_none_or(|(sources, principal)| sources.name(principal))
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

fn clear_duplicate(way: &mut Way, new: &NewGrant, old: (&ResourceId, &Value)) {
    let (id, body) = old;
    let waiter = Waiter::Deployment(new.step);
    // This deletion is decided already, so a doubt is enough to put it first.
    if let Some(deletion) = way.deletion_of(id) {
        way.add_successor(deletion, new.step, (new.id, new.body));
        return way.put_first(deletion, waiter, Obstacle::SameGrant);
    }
    let dropping = dropping_step(way, id);
    let problem = if new.is_certain && Grant::of(body).is_known() {
        match dropping.map(|step| way.replace(step, old, Edit::GrantName)) {
            Some(Ok(deletion)) => return way.add_waiter(deletion, waiter),
            Some(Err(hindrance)) => Edit::GrantName.refusal(id, hindrance),
            None => duplicate(new.id, id, Severity::Error).with_hint(remedy(way, id)),
        }
    } else if new.grant.role.is_some() && new.sources.is_some() || dropping.is_some() {
        // A working grant is not deleted for one that is likely to be refused.
        let severity = match way.deletion_of(new.id) {
            Some(_) => Severity::Error,
            None => Severity::Warning,
        };
        (duplicate(new.id, id, Severity::Warning).with_severity(severity))
            .with_hint(remedy(way, id))
    } else {
        return;
    };
    let file = way.steps[new.step].file();
    way.problems
        .push(way.with_cause(problem, old).in_file(file));
}

/// What to do about a duplicate that the push leaves alone, which depends on the file that it has.
fn remedy(way: &Way, old: &ResourceId) -> String {
    let declarations = way.context.desired.head.declarations_nearby(old);
    let name = old.name();
    match (
        declarations.iter().find(|found| found.is_written()),
        declarations.first(),
    ) {
        (Some(owner), _) => format!("`{}` declares that one: keep one of the two", owner.file()),
        (None, Some(pulled)) => format!(
            "call the new grant `{name}`, or remove `{}` in the same push",
            pulled.file().name()
        ),
        (None, None) => {
            format!("delete `{name}` in Azure and push again, or give the new grant that name")
        }
    }
}

/// The step whose file no longer declares a grant, if no other file asks for it.
fn dropping_step(way: &Way, id: &ResourceId) -> Option<usize> {
    let drops = |change: &Change| {
        let is_dropped = matches!(
            change.cause,
            Some(Cause::NoLongerDeclared | Cause::Stack(StackFate::Deleted))
        );
        is_dropped && change.id() == Some(id)
    };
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

/// Reports the caller's own grants that would go first. Without one it may be unable to make the new one.
pub fn check_own_grants(steps: &[Step], live: &Live) -> Vec<Diagnostic> {
    let refusal = |step: &Step| {
        let id = &step.deletion()?.id;
        let caller = live.caller.as_ref()?;
        let is_own =
            id.is_type(ROLE_ASSIGNMENT) && catalog::grantee(live.resources.get(id)?)? == *caller;
        let message = format!(
            "`{id}` is a grant of the identity that is pushing, and deleting it first could lock this push out"
        );
        let hint = "add the new grant under a new name first, and then remove this one; if it gives the same role, keep the name or push as another identity";
        is_own.then(|| {
            Diagnostic::error(Code::EditRefused, message)
                .in_file(step.file())
                .with_hint(hint)
        })
    };
    let early = steps.iter().filter(|step| step.goes_first());
    early.filter_map(refusal).collect()
}
