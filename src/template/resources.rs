//! Lists the resources of a template, works out their ids, and then evaluates their bodies.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use super::dependencies::Table;
use super::evaluate::{Binding, Env, Reads};
use super::frame::Frame;
use super::limits::{Limit, STEP_BYTES};
use super::nested::Outputs;
use super::node::Node;
use super::placement::{DEPLOYMENTS, Placement, RESOURCE_GROUPS};
use super::value::Val;
use super::{Presence, Resource};
use crate::id::ResourceId;

/// The members of a resource that are for the deployment engine, not for the provider.
const DIRECTIVES: [&str; 16] = [
    "apiVersion",
    "comments",
    "condition",
    "copy",
    "dependsOn",
    "existing",
    "extension",
    "import",
    "metadata",
    "name",
    "resourceGroup",
    "resources",
    "scope",
    "subscriptionId",
    "type",
    "@options",
];

/// What listing one resource costs, in steps and in size, apart from its texts.
const RESOURCE_WEIGHT: usize = 24;

/// A resource, or one turn of its loop.
pub struct Instance {
    pub node: Node,
    /// Its key in a template with symbolic names.
    pub symbol: Option<Rc<str>>,
    pub turn: Option<Turn>,
    /// The full type and name, with those of its parents.
    pub kind: Val,
    pub name: Val,
    pub api_version: Val,
    pub placement: Placement,
    /// Even if it is secret.
    pub id: Option<ResourceId>,
    pub presence: Presence,
    /// Set for a nested deployment whose template has been evaluated.
    pub outputs: OnceCell<Outputs>,
    /// Itself and, for a nested deployment, what it deploys.
    pub listed: RefCell<Vec<Resource>>,
    pub awaited: RefCell<BTreeSet<usize>>,
    started: Cell<bool>,
}

#[derive(Clone)]
pub struct Turn {
    pub name: Rc<str>,
    /// `None` if the count is unknown.
    pub index: Option<usize>,
    /// How many turns of a serial loop run at a time.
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

    pub fn is_deployed(&self) -> bool {
        matches!(self.presence, Presence::Deployed | Presence::Maybe)
    }
}

impl Frame<'_> {
    pub fn deploy_resources(&self) -> Result<(), Limit> {
        let mut instances = Vec::new();
        self.list_resources(&self.template, None, &mut instances)?;
        let table = Table::new(instances, self)?;
        let table = self.table.get_or_init(|| table);
        table.resolve_dependencies(self)?;
        // In this order a deployment's outputs are there before they are read.
        for position in table
            .order()
            .unwrap_or_else(|_| (0..table.instances.len()).collect())
        {
            self.deploy(&table.instances[position])?;
        }
        table.record_dependencies(self)
    }

    /// Runs `evaluate` with what is in scope for a resource in this `turn` of its loop.
    pub fn in_turn<T>(
        &self,
        turn: Option<&Turn>,
        reads: &Reads,
        evaluate: impl FnOnce(Env) -> T,
    ) -> T {
        let Some(turn) = turn else {
            return evaluate(self.env(reads));
        };
        let binding = Binding {
            name: &turn.name,
            value: turn.index.map_or(Val::UNKNOWN, Val::from),
            outer: None,
        };
        let mut env = self.env(reads).in_loop(&binding);
        env.resource_loop = Some(&binding.value);
        env.certain &= turn.index.is_some();
        evaluate(env)
    }

    /// Adds the resources of a template, or the children of the resource at the position `parent`.
    fn list_resources(
        &self,
        owner: &Node,
        parent: Option<usize>,
        instances: &mut Vec<Instance>,
    ) -> Result<(), Limit> {
        let _deeper = self.run.budget.descend(6)?;
        let Some(all) = owner.get("resources") else {
            return Ok(());
        };
        let mut declared: Vec<_> = all.items().map(|node| (None, node)).collect();
        declared.extend(all.members().map(|(symbol, node)| (Some(symbol), node)));
        if all.value.is_unknown() || all.value.as_str().is_some() {
            declared.push((None, all));
        }
        for (symbol, node) in declared {
            let inherited = parent.and_then(|parent| instances[parent].turn.clone());
            for turn in self.turns(&node, inherited)? {
                let reads = Reads::default();
                let parent = parent.map(|parent| &instances[parent]);
                let mut instance = self.in_turn(turn.as_ref(), &reads, |env| {
                    identify(&env, &node, turn.clone(), parent)
                })?;
                instance.symbol = symbol.clone();
                instances.push(instance);
                self.list_resources(&node, Some(instances.len() - 1), instances)?;
            }
        }
        Ok(())
    }

    fn turns(&self, resource: &Node, inherited: Option<Turn>) -> Result<Vec<Option<Turn>>, Limit> {
        self.run.budget.spend(resource.value.breadth())?;
        let Some(copy) = resource.get("copy") else {
            let unbatched = |turn| Turn {
                batch: None,
                ..turn
            };
            return Ok(vec![inherited.map(unbatched)]);
        };
        let reads = Reads::default();
        let env = self.env(&reads);
        let setting = |name| Ok::<_, Limit>(env.member(&copy, name)?.unwrap_or(Val::NULL));
        let (name, mode, size) = (setting("name")?, setting("mode")?, setting("batchSize")?);
        let is_serial = mode
            .as_str()
            .is_some_and(|mode| mode.eq_ignore_ascii_case("serial"));
        let size = size.as_int().and_then(|size| usize::try_from(size).ok());
        let name: Rc<str> = name.as_str().unwrap_or_default().into();
        let turn = |index| {
            Some(Turn {
                name: name.clone(),
                index,
                batch: is_serial.then(|| size.unwrap_or(1).max(1)),
            })
        };
        Ok(match env.count(&copy)? {
            Some((count, _)) => (0..count).map(|index| turn(Some(index))).collect(),
            None => vec![turn(None)],
        })
    }

    /// Evaluates the body of a resource, unless that has been started.
    pub fn deploy(&self, instance: &Instance) -> Result<(), Limit> {
        if instance.started.replace(true) {
            return Ok(());
        }
        let _deeper = self.run.budget.descend(6)?;
        let reads = Reads::default();
        let mut resource = self.describe(instance)?;
        let mut inner = Vec::new();
        if instance.is_deployed() {
            let body = self.in_turn(instance.turn.as_ref(), &reads, |mut env| {
                env.certain &= instance.presence == Presence::Deployed;
                if !instance.is_type(DEPLOYMENTS) {
                    return body(&env, &instance.node);
                }
                let nested = env.nested_deployment(instance)?;
                resource.opaque = nested.resources.is_none();
                inner = nested.resources.unwrap_or_default();
                Ok(nested.body)
            })?;
            self.note_group_location(instance, &body);
            resource.body = self.run.render(&body)?;
        }
        resource.references = reads.ids.take().into_iter().collect();
        self.run.budget.keep(resource.references.len())?;
        instance.awaited.borrow_mut().extend(reads.awaited.take());
        inner.insert(0, *resource);
        instance.listed.replace(inner);
        Ok(())
    }

    fn describe(&self, instance: &Instance) -> Result<Box<Resource>, Limit> {
        let shown = |value: &Val| {
            let text = value.as_str().filter(|_| self.run.may_show(value.secret));
            text.map(str::to_owned)
        };
        let target = &instance.placement.target;
        let pointer = self.run.spell(&instance.node.pointer)?;
        self.run.budget.keep(pointer.len() / STEP_BYTES)?;
        Ok(Box::new(Resource {
            id: self.shown_id(instance),
            resource_type: shown(&instance.kind),
            api_version: shown(&instance.api_version),
            presence: match instance.presence {
                Presence::Deployed if !self.deployment.certain => Presence::Maybe,
                presence => presence,
            },
            body: serde_json::Map::new().into(),
            depends_on: Vec::new(),
            references: Vec::new(),
            deployments: self.deployment.around.clone(),
            scope: target
                .scope
                .clone()
                .filter(|_| self.run.may_show(target.secret)),
            pointer,
            // A resource of unknown type may be a deployment.
            opaque: instance.is_deployed() && instance.kind.as_str().is_none(),
        }))
    }

    pub fn shown_id(&self, instance: &Instance) -> Option<ResourceId> {
        instance
            .id
            .clone()
            .filter(|_| self.run.may_show(instance.is_secret()))
    }

    /// Lets a module read the location of a resource group that its parent creates.
    fn note_group_location(&self, instance: &Instance, body: &Val) {
        if instance.is_type(RESOURCE_GROUPS)
            && instance.presence == Presence::Deployed
            && let Some(group) = instance.id.as_ref().and_then(ResourceId::as_scope)
            && let Some(location) = body.get("location")
        {
            self.run
                .group_locations
                .borrow_mut()
                .insert(group, location);
        }
    }
}

/// Whether a member of a resource is part of its body.
pub fn is_sent(member: &str) -> bool {
    !DIRECTIVES
        .iter()
        .any(|name| name.eq_ignore_ascii_case(member))
}

fn body(env: &Env, resource: &Node) -> Result<Val, Limit> {
    if !resource.value.is_object() {
        return Ok(Val::UNKNOWN);
    }
    env.object(resource, is_sent)
}

fn identify(
    env: &Env,
    node: &Node,
    turn: Option<Turn>,
    parent: Option<&Instance>,
) -> Result<Instance, Limit> {
    let uncounted = turn.as_ref().is_some_and(|turn| turn.index.is_none());
    let presence = match env.condition(node)? {
        Some(false) => Presence::Skipped,
        _ if node.is_set("existing") => Presence::Existing,
        Some(true) if !uncounted => Presence::Deployed,
        Some(true) | None => Presence::Maybe,
    };
    let (mut kind, mut name, api_version) = heading(env, node)?;
    let is_relative = kind
        .as_str()
        .is_some_and(|kind| !kind.split('/').next().unwrap_or_default().contains('.'));
    let placement = match parent {
        Some(parent) if is_relative => {
            (kind, name) = (join(&parent.kind, &kind), join(&parent.name, &name));
            parent.placement.clone()
        }
        _ => Placement::of(env, node, kind.as_str().unwrap_or_default())?,
    };
    let id = match (kind.as_str(), name.as_str()) {
        (Some(kind), Some(name)) if !uncounted => placement.id(kind.trim_end_matches('/'), name),
        _ => Ok(None),
    };
    if id.is_err() && presence != Presence::Skipped {
        let (name, kind) = (name.quoted(), kind.quoted());
        let message = format!("the name {name} does not fit the type {kind}");
        let env = if presence == Presence::Deployed {
            *env
        } else {
            env.uncertain()
        };
        env.invalid(message, node)?;
    }
    let id = id.ok().flatten();
    let id_weight = id.as_ref().map_or(0, |id| id.as_str().len() / STEP_BYTES);
    let texts = id_weight + kind.weight() + name.weight() + api_version.weight();
    env.frame.run.budget.keep(RESOURCE_WEIGHT + texts)?;
    env.frame.run.budget.spend(node.value.breadth())?;
    Ok(Instance {
        node: node.clone(),
        symbol: None,
        turn,
        kind,
        name,
        api_version,
        placement,
        id,
        presence,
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
        // Such as Microsoft Graph's: these are not ARM resources, and have no ids.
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

fn join(parent: &Val, child: &Val) -> Val {
    match (parent.as_str(), child.as_str()) {
        (Some(first), Some(last)) => {
            Val::from(format!("{first}/{last}")).secret_if(parent.secret || child.secret)
        }
        _ => Val::UNKNOWN,
    }
}
