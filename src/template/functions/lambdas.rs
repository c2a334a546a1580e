//! The functions that take a `lambda()`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::text::upper;
use crate::template::evaluate::{Binding, Env, misuse};
use crate::template::limits::Fault;
use crate::template::syntax::{Call, Expr};
use crate::template::value::{Data, Val};

pub const NAMES: [&str; 8] = [
    "filter",
    "groupby",
    "lambda",
    "map",
    "mapvalues",
    "reduce",
    "sort",
    "toobject",
];

/// Calls the function `name`, which is one of [`NAMES`].
pub fn call(env: &Env, name: &str, call: &Call) -> Result<Val, Fault> {
    let _deeper = env.frame.run.budget.descend(3)?;
    let wrong = || misuse(&call.name, "a collection and a lambda");
    let (source, rest) = call.arguments.split_first().ok_or_else(wrong)?;
    let (initial, rest) = match (name, rest) {
        ("lambda", _) => {
            return Err(Fault::invalid(
                "`lambda` is only an argument of other functions",
            ));
        }
        ("reduce", [initial, rest @ ..]) => (env.evaluate(initial)?, rest),
        _ => (Val::NULL, rest),
    };
    let lambdas: Option<Vec<_>> = rest
        .iter()
        .map(|argument| Lambda::of(env, argument))
        .collect();
    let (lambdas, source) = (lambdas.ok_or_else(wrong)?, env.evaluate(source)?);
    if source.is_unknown() {
        // Calling the lambda once finds the resources that it reads.
        let mut sources = vec![source];
        for lambda in &lambdas {
            sources.push(lambda.try_on(&sources[0])?);
        }
        let result = env
            .frame
            .run
            .unknown(name, sources.iter().chain([&initial]));
        return Ok(result.secret_if_made_of(&sources));
    }
    let result = match (name, &lambdas[..]) {
        ("mapvalues", [lambda]) if source.is_object() => map_values(&source, lambda),
        _ if !source.is_array() => Err(wrong()),
        ("map", [lambda]) => map(&source, lambda),
        ("filter", [lambda]) => filter(&source, lambda),
        ("reduce", [lambda]) => reduce(&source, initial, lambda),
        ("sort", [lambda]) => sort(&source, lambda),
        ("groupby", [key]) => group_by(&source, key),
        ("toobject", [key]) => to_object(&source, key, None),
        ("toobject", [key, value]) => to_object(&source, key, Some(value)),
        _ => Err(wrong()),
    };
    Ok(result?.secret_if(source.secret))
}

#[derive(Clone, Copy)]
struct Lambda<'a> {
    env: Env<'a>,
    names: &'a [Expr],
    body: &'a Expr,
    /// Whether it is applied only to see what it reads.
    trial: bool,
}

impl<'a> Lambda<'a> {
    fn of(env: &Env<'a>, argument: &'a Expr) -> Option<Self> {
        match argument {
            Expr::Call(call) if call.name.eq_ignore_ascii_case("lambda") => {
                let (body, names) = call.arguments.split_last()?;
                Some(Self {
                    env: *env,
                    names,
                    body,
                    trial: false,
                })
            }
            _ => None,
        }
    }

    /// Applies it to values that stand for those of any item of an unknown collection.
    fn try_on(&self, source: &Val) -> Result<Val, Fault> {
        let variables = [0_usize, 1, 2].map(|position| {
            // The name tells it from the variable of a lambda around this one.
            let name = match self.names.get(position) {
                Some(Expr::Text(name)) => name.clone().into(),
                _ => Val::NULL,
            };
            (self.env.frame.run).unknown("variable", [source, &position.into(), &name])
        });
        let on_trial = Self {
            trial: true,
            ..*self
        };
        on_trial.apply(&variables)
    }

    fn apply(&self, values: &[Val]) -> Result<Val, Fault> {
        self.bind(&self.env, self.names, values)
    }

    fn bind(&self, env: &Env, names: &[Expr], values: &[Val]) -> Result<Val, Fault> {
        match (names, values) {
            ([], _) if self.trial => env.attempt(self.body),
            ([], _) => env.evaluate(self.body),
            ([Expr::Text(name), names @ ..], [value, values @ ..]) => {
                let variable = Binding {
                    name,
                    value: value.clone(),
                    outer: env.lambda_variables,
                };
                self.bind(&env.with_variable(&variable), names, values)
            }
            _ => Err(misuse(
                "lambda",
                "a name for each value that it is given, then an expression",
            )),
        }
    }

    /// The boolean that it returns; `None` if that is unknown.
    fn test(&self, values: &[Val], secret: &mut bool) -> Result<Option<bool>, Fault> {
        let verdict = self.apply(values)?;
        *secret |= verdict.secret;
        if verdict.as_bool().is_none() && !verdict.is_unknown() {
            return Err(Fault::Invalid(format!(
                "the lambda must return a boolean, not {}",
                verdict.kind()
            )));
        }
        Ok(verdict.as_bool())
    }

    /// The string that it returns; `None` if that is unknown.
    fn key(&self, item: &Val, secret: &mut bool) -> Result<Option<Rc<str>>, Fault> {
        let key = self.apply(std::slice::from_ref(item))?;
        self.env.frame.run.budget.spend(key.weight())?;
        *secret |= key.secret;
        match key.data {
            Data::Text(text) => Ok(Some(text)),
            _ if key.is_unknown() => Ok(None),
            _ => Err(Fault::Invalid(format!(
                "the lambda must return a string, not {}",
                key.kind()
            ))),
        }
    }
}

fn map(source: &Val, lambda: &Lambda) -> Result<Val, Fault> {
    let mut mapped = Vec::new();
    for (index, item) in source.items().enumerate() {
        mapped.push(lambda.apply(&[item, index.into()])?);
    }
    Ok(Val::array(mapped)?)
}

fn map_values(source: &Val, lambda: &Lambda) -> Result<Val, Fault> {
    let mut mapped = Vec::new();
    for (key, value) in source.members() {
        mapped.push((key, lambda.apply(&[value])?));
    }
    Ok(Val::object(mapped)?)
}

fn filter(source: &Val, lambda: &Lambda) -> Result<Val, Fault> {
    let (mut kept, mut secret) = (Vec::new(), false);
    for (index, item) in source.items().enumerate() {
        match lambda.test(&[item.clone(), index.into()], &mut secret)? {
            Some(true) => kept.push(item),
            Some(false) => {}
            None => return Ok(Val::UNKNOWN),
        }
    }
    Ok(Val::array(kept)?.secret_if(secret))
}

fn reduce(source: &Val, mut result: Val, lambda: &Lambda) -> Result<Val, Fault> {
    for (index, item) in source.items().enumerate() {
        result = lambda.apply(&[result, item, index.into()])?;
    }
    Ok(result)
}

/// A stable insertion sort: the library's sorts may panic if the lambda is no total order.
fn sort(source: &Val, is_before: &Lambda) -> Result<Val, Fault> {
    let (mut sorted, mut secret) = (Vec::<Val>::new(), false);
    for item in source.items() {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            match is_before.test(&[item.clone(), sorted[middle].clone()], &mut secret)? {
                Some(true) => high = middle,
                Some(false) => low = middle + 1,
                None => return Ok(Val::UNKNOWN),
            }
        }
        is_before
            .env
            .frame
            .run
            .budget
            .spend((sorted.len() - low) / 256)?;
        sorted.insert(low, item);
    }
    Ok(Val::array(sorted)?.secret_if(secret))
}

fn group_by(source: &Val, lambda: &Lambda) -> Result<Val, Fault> {
    let (mut groups, mut positions, mut secret) = (Vec::new(), HashMap::new(), false);
    for item in source.items() {
        let Some(key) = lambda.key(&item, &mut secret)? else {
            return Ok(Val::UNKNOWN);
        };
        let position = *positions.entry(upper(&key)).or_insert(groups.len());
        if position == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[position].1.push(item);
    }
    let mut members = Vec::new();
    for (key, items) in groups {
        members.push((key, Val::array(items)?));
    }
    Ok(Val::object(members)?.secret_if(secret))
}

fn to_object(source: &Val, key: &Lambda, value: Option<&Lambda>) -> Result<Val, Fault> {
    let (mut members, mut seen, mut secret) = (Vec::new(), HashSet::new(), false);
    for item in source.items() {
        let Some(key) = key.key(&item, &mut secret)? else {
            return Ok(Val::UNKNOWN);
        };
        if !seen.insert(upper(&key)) {
            return Err(Fault::invalid("`toObject` is given the same key twice"));
        }
        members.push(match value {
            Some(lambda) => (key, lambda.apply(&[item])?),
            None => (key, item),
        });
    }
    Ok(Val::object(members)?.secret_if(secret))
}
