//! The functions that read a resource: `reference`, `references`, `resourceInfo` and `list…`.

use super::Presence;
use super::dependencies::Naming;
use super::evaluate::{Env, misuse};
use super::instance::Instance;
use super::limits::{Fault, Limit};
use super::nested::Outputs;
use super::placement::DEPLOYMENTS;
use super::value::{Source, Trace, Val};
use crate::id::{ResourceId, Scope};

const POLICY_ASSIGNMENTS: &str = "Microsoft.Authorization/policyAssignments";
const SCRIPTS: &str = "Microsoft.Resources/deploymentScripts";
const STACKS: &str = "Microsoft.Resources/deploymentStacks";

/// The resource that an argument names.
#[derive(Default)]
struct Subject<'a> {
    id: Option<ResourceId>,
    /// Its position and itself, if this template declares it.
    declared: Option<(usize, &'a Instance)>,
    by_symbol: bool,
    secret: bool,
}

impl<'a> Env<'a> {
    /// `None` if `name` is not one of these functions.
    pub fn runtime_function(
        &self,
        name: &str,
        spelled: &str,
        arguments: &[Val],
    ) -> Result<Option<Val>, Fault> {
        if !matches!(name, "reference" | "references" | "resourceinfo") && !name.starts_with("list")
        {
            return Ok(None);
        }
        let _deeper = self.frame.run.budget.descend(2)?;
        let [first, rest @ ..] = arguments else {
            return Err(misuse(spelled, "the name or id of a resource"));
        };
        self.frame.run.budget.spend(4 * first.weight())?;
        self.reads.late_calls.update(|calls| calls + 1);
        let is_full = |mode: &Val| {
            mode.as_str()
                .is_some_and(|mode| mode.eq_ignore_ascii_case("full"))
        };
        let full = rest.iter().any(is_full);
        let subject = self.subject(first)?;
        let value = match name {
            "reference" => {
                let waits = rest.is_empty() || subject.by_symbol;
                let part = if full { "" } else { ".properties" };
                let trace = || self.trace(name, &subject, rest).of_part(part.to_owned());
                self.reference(&subject, full, waits)?.traced(trace)
            }
            "references" => self.references(first, full)?,
            "resourceinfo" => resource_info(&subject)?,
            "listoutputswithsecurevalues" => {
                self.note(&subject, subject.by_symbol);
                self.outputs(&subject)?
                    .map_or(Val::UNKNOWN, |outputs| outputs.values.clone())
            }
            _ => (self.list(spelled, &subject, rest)?).traced(|| self.trace(name, &subject, rest)),
        };
        Ok(Some(value.secret_if(subject.secret)))
    }

    /// The trace of what `function` reads. Any step of a push may give a deployment other outputs, and
    /// a script whose result has expired runs again.
    fn trace(&self, function: &str, subject: &Subject, arguments: &[Val]) -> Trace {
        let is_deployment = |id: &ResourceId| {
            [DEPLOYMENTS, STACKS, SCRIPTS]
                .iter()
                .any(|kind| id.is_type(kind))
        };
        match &subject.id {
            Some(id) if !subject.secret && !is_deployment(id) => {
                let source = Source::Resource(id.clone());
                self.frame.run.tracer.read(function, source, arguments)
            }
            _ => Trace::NONE,
        }
    }

    fn subject(&self, argument: &Val) -> Result<Subject<'a>, Limit> {
        let Some(name) = argument.as_str() else {
            return Ok(Subject::default());
        };
        let id = name.parse::<ResourceId>().ok();
        let in_group = id.as_ref().and_then(|id| self.in_own_group(id));
        let name = in_group.as_ref().map_or(name, ResourceId::as_str);
        let id = in_group.clone().or(id);
        let mut subject = Subject {
            id,
            secret: argument.secret,
            ..Subject::default()
        };
        if let Some(table) = self.frame.table.get()
            && let Some((naming, positions)) = table.find(name)
        {
            self.frame.run.budget.spend(positions.len())?;
            let mut candidates = positions
                .iter()
                .map(|&position| (position, &table.instances[position]))
                .filter(|(_, instance)| instance.presence != Presence::Skipped);
            if let (Some((position, instance)), None) = (candidates.next(), candidates.next()) {
                subject.id = instance.id.clone();
                subject.declared = Some((position, instance));
                subject.by_symbol = naming == Naming::Symbol;
                subject.secret |= instance.is_secret();
            }
        }
        Ok(subject)
    }

    /// The resource of this deployment's management group that an id without a scope means.
    ///
    /// `resourceId()` leaves the group out, and Microsoft's landing zone reads its assignments so:
    /// <https://github.com/Azure/Enterprise-Scale/tree/main/eslzArm/managementGroupTemplates/policyAssignments>
    /// An id that the tenant may have, such as a built-in definition's, stays the tenant's unless
    /// the template declares its namesake in the group.
    fn in_own_group(&self, id: &ResourceId) -> Option<ResourceId> {
        let group = self.frame.deployment.target.scope.as_ref()?;
        if !matches!(group, Scope::ManagementGroup(_)) || id.scope() != Scope::Tenant {
            return None;
        }
        let in_group: ResourceId = format!("{group}{id}").parse().ok()?;
        let is_declared = |id: &ResourceId| {
            let table = self.frame.table.get();
            table.is_some_and(|table| table.find(id.as_str()).is_some())
        };
        let is_meant = id.is_type(POLICY_ASSIGNMENTS) || is_declared(&in_group);
        (is_meant && !is_declared(id)).then_some(in_group)
    }

    fn note(&self, subject: &Subject, waits: bool) {
        let run = self.frame.run;
        let is_own = (subject.declared).is_some_and(|(_, own)| own.presence != Presence::Existing);
        match subject.id.clone().filter(|_| run.may_show(subject.secret)) {
            Some(id) => drop(self.reads.ids.borrow_mut().insert(id)),
            None if is_own => {}
            None => run.reads_unknown_resource.set(true),
        }
        let awaited = subject.declared.filter(|_| waits);
        self.reads
            .awaited
            .borrow_mut()
            .extend(awaited.map(|(position, _)| position));
    }

    fn reference(&self, subject: &Subject<'a>, full: bool, waits: bool) -> Result<Val, Limit> {
        self.note(subject, waits);
        let run = self.frame.run;
        let resource = match (self.outputs(subject)?, &subject.id) {
            (Some(outputs), _) => {
                let properties =
                    Val::object([("outputs", outputs.typed.clone())])?.partial(Trace::NONE);
                Val::object([("properties", properties)])?.partial(Trace::NONE)
            }
            (None, Some(id)) => run.adopt(run.context.surroundings.resource(id))?,
            (None, None) => Val::UNKNOWN,
        };
        if full {
            return Ok(resource);
        }
        Ok(resource.get("properties").unwrap_or(Val::UNKNOWN))
    }

    /// The outputs of a deployment in this template, which is evaluated now if it has not been.
    fn outputs(&self, subject: &Subject<'a>) -> Result<Option<&'a Outputs>, Limit> {
        match subject.declared {
            Some((_, instance)) if instance.is_type(DEPLOYMENTS) => {
                self.frame.deploy(instance)?;
                Ok(instance.outputs.get())
            }
            _ => Ok(None),
        }
    }

    /// `reference` for each iteration of a loop that is deployed.
    fn references(&self, symbol: &Val, full: bool) -> Result<Val, Limit> {
        let table = self.frame.table.get();
        let found = table
            .zip(symbol.as_str())
            .and_then(|(table, name)| table.find(name));
        let (Some(table), Some((_, positions))) = (table, found) else {
            return Ok(Val::UNKNOWN);
        };
        let (mut values, mut counted) = (Vec::new(), true);
        for &position in positions {
            let instance = &table.instances[position];
            let subject = Subject {
                id: instance.id.clone(),
                declared: Some((position, instance)),
                by_symbol: true,
                secret: instance.is_secret(),
            };
            // Whether a skipped iteration leaves a hole in the array is not documented.
            counted &= matches!(instance.presence, Presence::Deployed | Presence::Existing);
            values.push(
                self.reference(&subject, full, true)?
                    .traced(|| self.trace("references", &subject, &[full.into()]))
                    .secret_if(subject.secret),
            );
        }
        if counted {
            Val::array(values)
        } else {
            Ok(Val::UNKNOWN)
        }
    }

    /// What a `list…` function returns is mostly keys, so it is secret.
    fn list(&self, function: &str, subject: &Subject, rest: &[Val]) -> Result<Val, Limit> {
        self.note(subject, false);
        let Some(id) = &subject.id else {
            return Ok(Val::UNKNOWN.secret_if(true));
        };
        let arguments = [&[id.as_str().into()], rest].concat();
        Ok(self.frame.run.ask(function, &arguments)?.secret_if(true))
    }
}

fn resource_info(subject: &Subject) -> Result<Val, Limit> {
    let Some((_, instance)) = subject.declared else {
        return Ok(Val::UNKNOWN);
    };
    let id = subject.id.as_ref();
    Val::object([
        ("id", id.map_or(Val::UNKNOWN, |id| id.as_str().into())),
        ("name", instance.name.clone()),
        ("type", instance.kind.clone()),
        ("apiVersion", instance.api_version.clone()),
    ])
}
