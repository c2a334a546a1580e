//! Gives each declared parameter its value, and refuses what is missing, undeclared or not allowed.

use std::collections::HashMap;
use std::rc::Rc;

use super::evaluate::Reads;
use super::frame::{Frame, Symbol};
use super::limits::Limit;
use super::node::Node;
use super::value::{Data, Source, Trace, Val, quote};
use super::{Place, Refusal};
use crate::diagnostic::Code;
use crate::diagnostic::nearest;
use crate::id::ResourceId;

/// The parameters given to a template: an object of `{"value": …}` and the like, or unknown.
pub enum Arguments {
    /// The inner object of a parameter file.
    File(Node),
    /// The evaluated `parameters` of a nested deployment.
    Nested(Node),
}

impl Arguments {
    fn node(&self) -> &Node {
        match self {
            Self::File(node) | Self::Nested(node) => node,
        }
    }

    fn place(&self, pointer: String) -> Place {
        match self {
            Self::File(_) => Place::Parameters(pointer),
            Self::Nested(_) => Place::Template(pointer),
        }
    }
}

impl Frame<'_> {
    /// Sets every parameter but those that take their default value.
    pub fn bind(&self, arguments: &Arguments) -> Result<(), Limit> {
        let all = arguments.node();
        let given: HashMap<_, _> = all
            .members()
            .map(|(name, entry)| (name.to_lowercase(), entry))
            .collect();
        let undeclared: Vec<_> = all
            .members()
            .filter(|(name, _)| self.parameters.get(name).is_none())
            .collect();
        let mut missing = Vec::new();
        for parameter in &self.parameters.list {
            match given.get(&parameter.name.to_lowercase()) {
                Some(entry) => self.bind_one(parameter, entry, arguments)?,
                None if all.value.is_unknown() => parameter.set(Val::UNKNOWN),
                None if parameter.node.entry("defaultValue").is_some() => {}
                None if self.is_nullable(&parameter.node) => parameter.set(Val::NULL),
                None => missing.push(parameter),
            }
        }
        for parameter in missing {
            parameter.set(Val::UNKNOWN);
            self.refuse_missing(parameter, &undeclared, arguments)?;
        }
        for (name, entry) in &undeclared {
            self.refuse_undeclared(name, entry, arguments)?;
        }
        Ok(())
    }

    fn bind_one(
        &self,
        parameter: &Symbol,
        entry: &Node,
        arguments: &Arguments,
    ) -> Result<(), Limit> {
        let name = quote(&parameter.name);
        let invalid = |message| {
            let certain = self.deployment.certain;
            self.run.gap(message, &parameter.node.pointer, certain)
        };
        let value = match (entry.entry("value"), entry.get("reference")) {
            (_, Some(secret)) => self.vault_secret(secret.value)?,
            (Some(value), None) => value.value,
            (None, None) if entry.value.is_unknown() => {
                self.run.unknown("argument", [&entry.value])
            }
            (None, None) if entry.get("expression").is_some() => Val::UNKNOWN,
            (None, None) => {
                invalid(format!(
                    "the parameter {name} is given without `value` or `reference`"
                ))?;
                Val::UNKNOWN
            }
        };
        // Bicep passes null to a module to ask for the default value.
        if value.is_null() && parameter.node.entry("defaultValue").is_some() {
            if matches!(arguments, Arguments::File(_)) && !self.is_nullable(&parameter.node) {
                invalid(format!("the parameter {name} is null, but not nullable"))?;
            }
            return Ok(());
        }
        let place = arguments.place(self.run.spell(&entry.pointer)?);
        let value = self.accept(parameter, value, place)?;
        let may_be_null =
            matches!(value.data, Data::Unknown(_)) && entry.get("reference").is_none();
        if may_be_null && parameter.node.get("defaultValue").is_some() {
            parameter.unless_null.get_or_init(|| value);
        } else {
            parameter.set(value);
        }
        Ok(())
    }

    /// The value of a parameter's `reference` to a key vault.
    fn vault_secret(&self, reference: Val) -> Result<Val, Limit> {
        let source = || {
            // Without a version it is the latest, and bringing in a new one is a common aim of a push.
            let version = reference.get("secretVersion")?;
            version.as_str().filter(|version| !version.is_empty())?;
            let vault: ResourceId = reference
                .get("keyVault")?
                .get("id")?
                .as_str()?
                .parse()
                .ok()?;
            vault
                .child("secrets", reference.get("secretName")?.as_str()?)
                .ok()
        };
        let arguments = std::slice::from_ref(&reference);
        let trace = || match source().filter(|_| !reference.has_secret()) {
            Some(id) => (self.run.tracer).read("keyVault", Source::VaultSecret(id), arguments),
            None => Trace::NONE,
        };
        Ok(self
            .run
            .ask("keyVault", arguments)?
            .traced(trace)
            .secret_if(true))
    }

    pub fn default_value(&self, parameter: &Symbol) -> Result<Val, Limit> {
        let Some(default) = parameter.node.get("defaultValue") else {
            return Ok(Val::NULL);
        };
        if let Some(given) = parameter.unless_null.get() {
            let default = self.env(&Reads::default()).quietly().value(&default)?;
            let trace = || self.run.tracer.derive("coalesce", [given, &default]);
            return Ok(given.clone().traced(trace));
        }
        let value = self.env(&Reads::default()).value(&default)?;
        let place = Place::Template(self.run.spell(&default.pointer)?);
        self.accept(parameter, value, place)
    }

    /// Checks a value against the parameter's type, and marks what is secret in it.
    fn accept(&self, parameter: &Symbol, value: Val, place: Place) -> Result<Val, Limit> {
        let subject = format!("the parameter {}", quote(&parameter.name));
        let checked = self.conform(&parameter.node, value, subject)?;
        for violation in checked.violations {
            match violation.allowed {
                Some(allowed) => {
                    let refusal = Refusal {
                        code: Code::ValueNotAllowed,
                        message: violation.message,
                        hint: Some(format!("the allowed values are {allowed}")),
                        place: place.clone(),
                    };
                    self.refuse(refusal, &parameter.node)?;
                }
                None => {
                    let (at, certain) = (&parameter.node.pointer, self.deployment.certain);
                    self.run.gap(violation.message, at, certain)?;
                }
            }
        }
        Ok(checked.value)
    }

    fn refuse_missing(
        &self,
        parameter: &Symbol,
        undeclared: &[(Rc<str>, Node)],
        arguments: &Arguments,
    ) -> Result<(), Limit> {
        let secret = arguments.node().value.secret;
        let candidates = undeclared.iter().filter(|_| !secret);
        let similar = self.suggest(&parameter.name, candidates.map(|(name, _)| &**name))?;
        let (at, remedy) = match arguments {
            Arguments::File(_) => (&parameter.node, "set it in the parameter file"),
            Arguments::Nested(node) => (node, "pass it to the nested deployment"),
        };
        let refusal = Refusal {
            code: Code::MissingParameter,
            message: format!("the parameter {} has no value", quote(&parameter.name)),
            hint: Some(match similar {
                Some(similar) => format!("{} is given: is it misspelled?", quote(similar)),
                None => format!("{remedy}, or give it a `defaultValue`"),
            }),
            place: Place::Template(self.run.spell(&at.pointer)?),
        };
        self.refuse(refusal, &parameter.node)
    }

    fn refuse_undeclared(
        &self,
        name: &str,
        entry: &Node,
        arguments: &Arguments,
    ) -> Result<(), Limit> {
        let declared = self.parameters.list.iter().map(|symbol| &*symbol.name);
        let shown = Val::from(name).secret_if(arguments.node().value.secret);
        let refusal = Refusal {
            code: Code::UnknownParameter,
            message: format!("the template declares no parameter {}", shown.quoted()),
            hint: Some(match self.suggest(name, declared)? {
                Some(similar) => format!("did you mean {}?", quote(similar)),
                None => "remove it, or declare it in the template".to_owned(),
            }),
            place: arguments.place(self.run.spell(&entry.pointer)?),
        };
        self.refuse(refusal, entry)
    }

    /// The nearest name. Comparing two names takes the product of their lengths.
    fn suggest<'n>(
        &self,
        name: &str,
        candidates: impl Iterator<Item = &'n str>,
    ) -> Result<Option<&'n str>, Limit> {
        let candidates: Vec<_> = candidates.collect();
        let cost = |candidate: &&str| 1 + candidate.len().saturating_mul(name.len()) / 32;
        self.run.budget.spend(candidates.iter().map(cost).sum())?;
        Ok(nearest(name, candidates))
    }
}
