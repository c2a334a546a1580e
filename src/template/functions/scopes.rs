//! The functions that describe where a template is deployed, and those that build resource ids.

use uuid::Uuid;

use super::Reach::{Own, Whole};
use super::{Args, Entry, MANY};
use crate::id::Scope;
use crate::template::limits::{Fault, Limit};
use crate::template::placement::{MANAGEMENT_GROUPS, RESOURCE_GROUPS, Target};
use crate::template::value::{Source, Trace, Tracer, Val};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("resourceid", 2, MANY, Whole, resource_id),
    (
        "subscriptionresourceid",
        2,
        MANY,
        Whole,
        subscription_resource_id,
    ),
    (
        "managementgroupresourceid",
        2,
        MANY,
        Whole,
        group_resource_id,
    ),
    ("tenantresourceid", 2, MANY, Whole, |args| {
        Ok(Relative::parse(args, &args.texts()?, 0)?.below(""))
    }),
    ("extensionresourceid", 3, MANY, Whole, |args| {
        let texts = args.texts()?;
        Ok(Relative::parse(args, &texts[1..], 0)?.below(texts[0].trim_end_matches('/')))
    }),
    ("resourcegroup", 0, 0, Own, resource_group),
    ("subscription", 0, 0, Own, subscription),
    ("managementgroup", 0, 0, Own, management_group),
    ("tenant", 0, 0, Own, tenant),
    ("deployment", 0, 0, Own, deployment),
    ("environment", 0, 0, Own, |args| {
        let run = args.frame.run;
        let cloud = run.adopt(run.context.surroundings.environment())?;
        Ok(open(
            &run.tracer,
            cloud,
            &run.tracer.derive("environment", []),
        )?)
    }),
];

/// The arguments of an id function: some that name the scope, a type, and a name for each level.
struct Relative<'a> {
    leading: &'a [&'a str],
    kind: &'a str,
    names: &'a [&'a str],
}

impl<'a> Relative<'a> {
    fn parse(args: &Args, texts: &'a [&'a str], most_leading: usize) -> Result<Self, Fault> {
        let at = texts.iter().position(|text| text.contains('/'));
        let at = at.filter(|at| *at <= most_leading);
        let at = at.ok_or_else(|| args.fault("has no resource type where one belongs"))?;
        let (kind, names) = (texts[at].trim_end_matches('/'), &texts[at + 1..]);
        let segments: usize = names.iter().map(|name| name.split('/').count()).sum();
        if kind.split('/').count() != segments + 1 {
            return Err(args.fault("takes one name for each level of the resource type"));
        }
        Ok(Self {
            leading: &texts[..at],
            kind,
            names,
        })
    }

    fn below(&self, base: &str) -> Val {
        let (namespace, levels) = self.kind.split_once('/').unwrap_or((self.kind, ""));
        let mut id = format!("{base}/providers/{namespace}/");
        let names = self.names.iter().flat_map(|name| name.split('/'));
        // Microsoft's engine drops a level whose name is empty.
        let levels = levels
            .split('/')
            .zip(names)
            .filter(|(_, name)| !name.is_empty());
        id += &levels
            .flat_map(<[&str; 2]>::from)
            .collect::<Vec<_>>()
            .join("/");
        id.into()
    }
}

fn target<'a>(args: &'a Args) -> &'a Target {
    &args.frame.deployment.target
}

fn resource_id(args: &Args) -> Result<Val, Fault> {
    let texts = args.texts()?;
    let id = Relative::parse(args, &texts, 2)?;
    let in_group =
        |subscription: &str, group| format!("/subscriptions/{subscription}/resourceGroups/{group}");
    let base = match (id.leading, &target(args).scope) {
        ([subscription, group], _) => return Ok(id.below(&in_group(subscription, group))),
        (_, None) => return Ok(Val::UNKNOWN),
        ([group], Some(Scope::ResourceGroup { subscription, .. })) => {
            in_group(subscription.as_str(), group)
        }
        ([subscription], _) if Uuid::try_parse(subscription).is_ok() => {
            format!("/subscriptions/{subscription}")
        }
        ([_], _) => {
            return Err(args.fault("takes a subscription id first outside a resource group"));
        }
        (_, Some(Scope::Tenant | Scope::ManagementGroup(_))) => String::new(),
        (_, Some(scope)) => scope.to_string(),
    };
    Ok(id.below(&base).secret_if(target(args).secret))
}

fn subscription_resource_id(args: &Args) -> Result<Val, Fault> {
    let texts = args.texts()?;
    let (id, target) = (Relative::parse(args, &texts, 1)?, target(args));
    let (subscription, secret) = match (id.leading, &target.subscription) {
        ([subscription], _) => (*subscription, false),
        (_, Some(subscription)) => (subscription.as_str(), target.secret),
        (_, None) if target.scope.is_some() => return Ok(id.below("")),
        (_, None) => return Ok(Val::UNKNOWN),
    };
    let base = format!("/subscriptions/{subscription}");
    let id = match id.names {
        [name] if id.kind.eq_ignore_ascii_case(RESOURCE_GROUPS) => {
            format!("{base}/resourceGroups/{name}").into()
        }
        _ => id.below(&base),
    };
    Ok(id.secret_if(secret))
}

fn group_resource_id(args: &Args) -> Result<Val, Fault> {
    let texts = args.texts()?;
    let (id, target) = (Relative::parse(args, &texts, 1)?, target(args));
    match (id.leading, &target.scope) {
        ([group], _) => Ok(id.below(&Scope::ManagementGroup(group.into()).to_string())),
        (_, Some(scope @ Scope::ManagementGroup(_))) => {
            Ok(id.below(&scope.to_string()).secret_if(target.secret))
        }
        (_, Some(_)) => Err(misplaced(args, "a management group")),
        (_, None) => Ok(Val::UNKNOWN),
    }
}

fn misplaced(args: &Args, scope: &str) -> Fault {
    args.fault(&format!("works only in a deployment to {scope}"))
}

fn resource_group(args: &Args) -> Result<Val, Fault> {
    let (scope, name) = match &target(args).scope {
        Some(scope @ Scope::ResourceGroup { name, .. }) => (scope, name),
        Some(_) => return Err(misplaced(args, "a resource group")),
        None => return Ok(Val::UNKNOWN),
    };
    let mut known = vec![
        ("id", scope.to_string().into()),
        ("name", name.as_str().into()),
        ("type", RESOURCE_GROUPS.into()),
    ];
    // A group cannot move, so a template that declares it says where it is.
    let declared = args.frame.run.group_locations.borrow().get(scope).cloned();
    known.extend(
        declared
            .filter(|location| !location.is_unknown())
            .map(|location| ("location", location)),
    );
    Ok(describe(args, scope, known)?.secret_if(target(args).secret))
}

fn subscription(args: &Args) -> Result<Val, Fault> {
    let target = target(args);
    let id = match &target.subscription {
        Some(id) => id,
        None if target.scope.is_some() => {
            return Err(misplaced(args, "a subscription or resource group"));
        }
        None => return Ok(Val::UNKNOWN),
    };
    let scope = Scope::Subscription(id.clone());
    let mut known = vec![
        ("id", scope.to_string().into()),
        ("subscriptionId", id.as_str().into()),
    ];
    let tenant = args.frame.run.context.tenant_id.as_deref();
    known.extend(tenant.map(|tenant| ("tenantId", tenant.into())));
    Ok(describe(args, &scope, known)?.secret_if(target.secret))
}

fn management_group(args: &Args) -> Result<Val, Fault> {
    let (scope, name) = match &target(args).scope {
        Some(scope @ Scope::ManagementGroup(name)) => (scope, name),
        Some(_) => return Err(misplaced(args, "a management group")),
        None => return Ok(Val::UNKNOWN),
    };
    let known = vec![
        ("id", scope.to_string().into()),
        ("name", name.as_str().into()),
        ("type", MANAGEMENT_GROUPS.into()),
    ];
    Ok(describe(args, scope, known)?.secret_if(target(args).secret))
}

fn tenant(args: &Args) -> Result<Val, Fault> {
    let known = match args.frame.run.context.tenant_id.as_deref() {
        Some(id) => vec![
            ("id", format!("/tenants/{id}").into()),
            ("tenantId", id.into()),
        ],
        None => Vec::new(),
    };
    describe(args, &Scope::Tenant, known)
}

/// What is `known` of a scope, and whatever the surroundings add.
fn describe(args: &Args, scope: &Scope, known: Vec<(&str, Val)>) -> Result<Val, Fault> {
    let run = args.frame.run;
    let known = Val::object(known)?;
    args.spend(known.weight())?;
    let trace = match scope.id() {
        Some(id) => run.tracer.read("scope", Source::Scope(id), &[]),
        None => run.tracer.derive("tenant", []),
    };
    let details = run.adopt(run.context.surroundings.scope_details(scope))?;
    let details = open(&run.tracer, details, &trace)?;
    let added = details
        .members()
        .filter(|(name, _)| known.get(name).is_none());
    let mut members = Vec::from_iter(known.members().chain(added));
    // No push changes these, whatever it does to the scope.
    let lasting = match scope {
        Scope::ResourceGroup { .. } => Some("location"),
        Scope::Subscription(_) => Some("tenantId"),
        Scope::Tenant | Scope::ManagementGroup(_) => None,
    };
    if let Some(name) = lasting.filter(|name| known.get(name).or(details.get(name)).is_none()) {
        members.push((name.into(), run.unknown(name, [&scope.to_string().into()])));
    }
    Ok(Val::object(members)?.partial(trace))
}

/// Lets each object in an answer have members that were left out. Tags are taken as complete.
fn open(tracer: &Tracer, value: Val, trace: &Trace) -> Result<Val, Limit> {
    if !value.is_object() {
        return Ok(value.traced(|| trace.clone()));
    }
    let mut members = Vec::new();
    for (name, member) in value.members() {
        let member = if &*name != "tags" && member.is_object() {
            let whole = Val::unknown(trace.clone());
            let inner = tracer.derive("member", [&whole, &name.clone().into()]);
            open(tracer, member, &inner)?
        } else {
            member
        };
        members.push((name, member));
    }
    Ok(Val::object(members)?.partial(trace.clone()))
}

fn deployment(args: &Args) -> Result<Val, Fault> {
    let deployment = &args.frame.deployment;
    let version = args.frame.template.value.entry("contentVersion");
    let template = Val::object(version)?.partial(Trace::NONE);
    let properties = Val::object([("template", template)])?.partial(Trace::NONE);
    let mut members = vec![
        ("name", deployment.name.clone()),
        ("properties", properties),
    ];
    if !matches!(deployment.target.scope, Some(Scope::ResourceGroup { .. })) {
        members.push(("location", deployment.location.clone()));
    }

    Ok(Val::object(members)?)
}
