//! One resource of a template, as far as it is known before its body is evaluated.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::evaluate::Env;
use super::limits::Limit;
use super::nested::Outputs;
use super::node::Node;
use super::placement::Placement;
use super::run::Run;
use super::value::{Trace, Tracer, Val};
use super::{Presence, Resource};
use crate::id::ResourceId;

/// What listing one resource costs, in steps and in size, apart from its texts.
const RESOURCE_WEIGHT: usize = 24;

/// A resource, or one iteration of its loop.
pub struct Instance {
    pub node: Node,
    /// Its key in a template with symbolic names.
    pub symbol: Option<Rc<str>>,
    pub iteration: Option<Iteration>,
    /// The full type and name, with those of its parents.
    pub kind: Val,
    pub name: Val,
    pub api_version: Val,
    pub placement: Placement,
    /// Even if it is secret.
    pub id: Option<ResourceId>,
    pub presence: Presence,
    /// What is unknown of its condition and count, and of those of the deployments around it. Else null.
    pub condition: Val,
    /// Set for a nested deployment whose template has been evaluated.
    pub outputs: OnceCell<Outputs>,
    /// Itself and, for a nested deployment, what it deploys.
    pub listed: RefCell<Vec<Resource>>,
    pub awaited: RefCell<BTreeSet<usize>>,
    pub started: Cell<bool>,
}

#[derive(Clone)]
pub struct Iteration {
    pub name: Rc<str>,
    /// `None` if the count is unknown.
    pub index: Option<usize>,
    /// What `copyIndex()` gives.
    pub value: Val,
    /// How many iterations of a serial loop run at a time.
    pub batch: Option<usize>,
}

impl Instance {
    pub fn is_secret(&self) -> bool {
        self.kind.secret || self.name.secret || self.placement.target.secret
    }

    pub fn is_type(&self, kind: &str) -> bool {
        let own = self.kind.as_str();
        own.is_some_and(|own| own.eq_ignore_ascii_case(kind))
    }

    /// How its type, name, place and condition are made.
    pub fn trace(&self, tracer: &Tracer) -> Trace {
        let place = &self.placement.place;
        tracer.derive("resource", [&self.kind, &self.name, place, &self.condition])
    }

    pub fn is_deployed(&self) -> bool {
        self.presence.may_be_deployed()
    }
}

/// Evaluates what says which resource `node` declares, and whether it is deployed.
pub fn identify(
    env: &Env,
    node: &Node,
    iteration: Option<Iteration>,
    parent: Option<&Instance>,
) -> Result<Instance, Limit> {
    let uncounted = iteration
        .as_ref()
        .is_some_and(|iteration| iteration.index.is_none());
    let own_condition = env.condition(node)?;
    let presence = match own_condition.as_bool() {
        Some(false) => Presence::Skipped,
        _ if node.is_set("existing") => Presence::Existing,
        Some(true) if !uncounted => Presence::Deployed,
        Some(true) | None => Presence::Maybe,
    };
    let (run, outer_condition) = (env.frame.run, &env.frame.deployment.condition);
    let condition = match presence {
        Presence::Maybe => {
            let index = iteration.iter().map(|iteration| &iteration.value);
            run.unknown("condition", index.chain([outer_condition, &own_condition]))
        }
        Presence::Deployed | Presence::Existing | Presence::Skipped => outer_condition.clone(),
    };
    // Azure evaluates the name of a skipped resource, unless the template has symbolic names.
    // See <https://github.com/Azure/bicep/issues/10596>
    // and <https://github.com/Azure/bicep/issues/13937>
    let is_skipped = presence == Presence::Skipped;
    let is_symbolic = env.frame.template.get("languageVersion").is_some();
    let env = &if is_skipped && is_symbolic {
        env.quietly()
    } else {
        *env
    };
    let (mut kind, mut name, api_version) = heading(env, node)?;
    let env = &match presence {
        Presence::Deployed => *env,
        Presence::Maybe | Presence::Existing => env.uncertain(),
        Presence::Skipped => env.quietly(),
    };
    let is_relative = kind
        .as_str()
        .is_some_and(|kind| !kind.split('/').next().unwrap_or_default().contains('.'));
    let placement = match parent {
        Some(parent) if is_relative => {
            (kind, name) = (
                join(run, &parent.kind, &kind),
                join(run, &parent.name, &name),
            );
            parent.placement.clone()
        }
        _ => Placement::of(env, node, kind.as_str().unwrap_or_default())?,
    };
    let id = match (kind.as_str(), name.as_str()) {
        (Some(kind), Some(name)) if !uncounted => placement.id(kind.trim_end_matches('/'), name),
        _ => Ok(None),
    };
    if id.is_err() {
        let (name, kind) = (name.quoted(), kind.quoted());
        let message = format!("the name {name} does not fit the type {kind}");

        env.invalid(message, node)?;
    }
    let id = id.ok().flatten();
    let texts = placement.weight() + kind.weight() + name.weight() + api_version.weight();
    env.frame.run.budget.keep(RESOURCE_WEIGHT + 2 * texts)?;

    Ok(Instance {
        node: node.clone(),
        symbol: None,
        iteration,
        kind,
        name,
        api_version,
        placement,
        id,
        presence,
        condition,
        outputs: OnceCell::new(),
        listed: RefCell::default(),
        awaited: RefCell::default(),
        started: Cell::new(false),
    })
}

/// The type, name and API version as declared: each a string, or unknown.
fn heading(env: &Env, node: &Node) -> Result<(Val, Val, Val), Limit> {
    let unknown = (Val::UNKNOWN, Val::UNKNOWN, Val::UNKNOWN);
    if !node.value.is_object() {
        if !node.value.is_unknown() {
            env.invalid("a resource must be an object".to_owned(), node)?;
        }
        return Ok(unknown);
    }
    if node
        .get("extension")
        .or_else(|| node.get("import"))
        .is_some()
    {
        // The resources of an extension, such as Microsoft Graph, are not ARM's and have no ids.
        return Ok((
            env.member(node, "type")?.unwrap_or(unknown.0),
            unknown.1,
            unknown.2,
        ));
    }
    let text = |member: &str| match env.member(node, member)? {
        Some(value) if value.as_str().is_some() || value.is_unknown() => Ok(value),
        Some(value) => match value.as_int() {
            Some(number) => Ok(Val::from(number.to_string()).secret_if(value.secret)),
            None => env.invalid(
                format!("`{member}` must be a string, not {}", value.kind()),
                node,
            ),
        },
        None if member == "apiVersion" && env.frame.template.get("apiProfile").is_some() => {
            Ok(Val::UNKNOWN)
        }
        None => env.invalid(format!("the resource has no `{member}`"), node),
    };
    Ok((text("type")?, text("name")?, text("apiVersion")?))
}

fn join(run: &Run, parent: &Val, child: &Val) -> Val {
    match (parent.as_str(), child.as_str()) {
        (Some(first), Some(last)) => {
            Val::from(format!("{first}/{last}")).secret_if(parent.secret || child.secret)
        }
        _ => run.unknown("child", [parent, child]),
    }
}
