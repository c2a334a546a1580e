//! Evaluates the JSON of a template: strings, keys, conditions and `copy` loops.

use std::rc::Rc;

use super::evaluate::{Binding, Env};
use super::limits::{Fault, Limit};
use super::node::Node;
use super::syntax::{self, Text};
use super::value::{Data, Val};

/// Azure's own limit on the iterations of a loop.
const MAX_COPIES: usize = 800;

/// How often a loop runs.
pub enum Count {
    Known {
        count: usize,
        secret: bool,
    },
    /// `index` stands for that of each iteration.
    Unknown {
        index: Val,
    },
}

impl Env<'_> {
    /// Evaluates a part of the template. A string that has no value is reported, and unknown.
    pub fn value(&self, node: &Node) -> Result<Val, Limit> {
        let _deeper = self.frame.run.budget.descend(1)?;
        let value = match &node.value.data {
            Data::Text(text) => self.string(text, node)?,
            Data::Array(_) => {
                let mut items = Vec::new();
                for item in node.items() {
                    items.push(self.value(&item)?);
                }
                Val::array(items)?
            }
            Data::Object(_) => self.object(node, |_| true)?,
            _ => node.value.clone(),
        };
        Ok(value.secret_if(node.value.secret))
    }

    /// Evaluates the member `name` of `node`, if it has one.
    pub fn member(&self, node: &Node, name: &str) -> Result<Option<Val>, Limit> {
        node.get(name).map(|node| self.value(&node)).transpose()
    }

    /// Evaluates the members of an object whose names, as written, are `wanted`.
    pub fn object(&self, node: &Node, wanted: impl Fn(&str) -> bool) -> Result<Val, Limit> {
        self.frame.run.budget.spend(node.value.breadth())?;
        let mut members = Vec::new();
        for (key, member) in node.members().filter(|(key, _)| wanted(key)) {
            if Self::is_loop_list(&key, &member) {
                self.property_loops(&member, &mut members)?;
            } else {
                members.push((self.string(&key, &member)?, self.value(&member)?));
            }
        }
        self.assemble(members, node)
    }

    fn property_loops(&self, list: &Node, members: &mut Vec<(Val, Val)>) -> Result<(), Limit> {
        for definition in list.items() {
            let name = self.member(&definition, "name")?.unwrap_or(Val::NULL);
            members.push((name, self.repeat(&definition)?));
        }
        Ok(())
    }

    /// An object is unknown if a key is, and secret if a key is.
    fn assemble(&self, members: Vec<(Val, Val)>, node: &Node) -> Result<Val, Limit> {
        let secret = node.value.secret || members.iter().any(|(key, _)| key.secret);
        let mut named = Vec::with_capacity(members.len());
        for (key, value) in &members {
            match &key.data {
                Data::Text(name) => named.push((name.clone(), value.clone())),
                _ if key.is_unknown() => {
                    return Ok(self.unknown_object(&members).secret_if(secret));
                }
                _ => {
                    let found = key.kind();
                    return self.invalid(format!("a key must be a string, not {found}"), node);
                }
            }
        }
        Ok(Val::object(named)?.secret_if(secret))
    }

    fn unknown_object(&self, members: &[(Val, Val)]) -> Val {
        let parts = members.iter().flat_map(|(key, value)| [key, value]);
        let secret = members.iter().any(|(_, value)| value.has_secret());
        self.frame.run.unknown("object", parts).secret_if(secret)
    }

    fn string(&self, text: &Rc<str>, node: &Node) -> Result<Val, Limit> {
        let late_calls = self.reads.late_calls.get();
        let value = self.text(text).or_else(|fault| self.report(fault, node))?;
        // The first evaluation of a loop passes over an expression that reads a resource.
        let is_late = self.reads.late_calls.get() > late_calls;
        if self.is_loop_input && !is_late && !node.value.secret {
            return self.again(&value, node);
        }
        Ok(value)
    }

    fn text(&self, text: &Rc<str>) -> Result<Val, Fault> {
        let budget = &self.frame.run.budget;
        match Text::of(text) {
            Text::Literal(same) if same.len() == text.len() => Ok(text.clone().into()),
            Text::Literal(unescaped) => {
                let value = Val::from(unescaped);
                budget.spend(value.weight())?;
                Ok(value)
            }
            Text::Expression(source) => {
                budget.spend(source.len() / 16)?;
                self.evaluate(&syntax::parse(source)?)
            }
        }
    }

    /// Evaluates the strings and keys in what the string at `node` came to.
    ///
    /// Microsoft's engine first puts the results of a loop's `input` in the loop's place, and then
    /// evaluates the template that it got. A secret is left as it is, since what it evaluates to, or
    /// why it does not, would tell of its text.
    fn again(&self, value: &Val, node: &Node) -> Result<Val, Limit> {
        let _deeper = self.frame.run.budget.descend(1)?;
        match &value.data {
            _ if value.secret => Ok(value.clone()),
            Data::Text(text) => self
                .text(text)
                .or_else(|fault| self.report(of_second_evaluation(fault), node)),
            Data::Array(_) => {
                let mut items = Vec::new();
                for item in value.items() {
                    items.push(self.again(&item, node)?);
                }
                Val::array(items)
            }
            Data::Object(_) => {
                let mut members = Vec::new();
                for (key, member) in value.members() {
                    members.push((self.again(&key.into(), node)?, self.again(&member, node)?));
                }
                self.assemble(members, node)
            }
            _ => Ok(value.clone()),
        }
    }

    /// Reports a fault at `node`, whose value is then unknown.
    pub fn report(&self, fault: Fault, node: &Node) -> Result<Val, Limit> {
        // A secret can be evaluated again by an outer-scoped template, and names are quoted.
        let hidden = || "a secret value is read as an expression, which has no value".to_owned();
        let fault = match fault {
            Fault::Exceeded(limit) => return Err(limit),
            _ if self.quiet => return Ok(Val::UNKNOWN),
            Fault::Syntax(_) | Fault::Invalid(_) if node.value.secret => Fault::Invalid(hidden()),
            Fault::Unsupported(_) if node.value.secret => Fault::Unsupported(hidden()),
            fault => fault,
        };
        self.frame.run.report(fault, &node.pointer, self.certain)?;
        Ok(Val::UNKNOWN)
    }

    /// Reports what Microsoft's engine would refuse at `node`, whose value is then unknown.
    pub fn invalid(&self, message: String, node: &Node) -> Result<Val, Limit> {
        if !self.quiet {
            self.frame.run.gap(message, &node.pointer, self.certain)?;
        }
        Ok(Val::UNKNOWN)
    }

    /// The `condition` of a resource or output: a boolean, or unknown.
    pub fn condition(&self, node: &Node) -> Result<Val, Limit> {
        let Some(condition) = node.get("condition") else {
            return Ok(true.into());
        };
        let value = self.value(&condition)?;
        if value.as_bool().is_none() && !value.is_unknown() {
            let found = value.kind();
            let message = format!("`condition` must be a boolean, not {found}");
            return self.invalid(message, &condition);
        }
        Ok(value)
    }

    /// Whether a member is a list of loops, each of which makes a member in its place.
    pub fn is_loop_list(key: &str, member: &Node) -> bool {
        key.eq_ignore_ascii_case("copy") && member.value.is_array()
    }

    /// The array that a loop over a property, variable or output makes.
    pub fn repeat(&self, definition: &Node) -> Result<Val, Limit> {
        let _deeper = self.frame.run.budget.descend(2)?;
        let Some(input) = definition.entry("input") else {
            return self.invalid("the loop has no `input`".to_owned(), definition);
        };
        let name = definition.text("name");
        let count = self.count(definition)?;
        let iteration = |env: &Self, index| {
            let iteration = Binding {
                name: name.as_deref().unwrap_or_default(),
                value: index,
                outer: env.loops,
            };
            let mut inside = env.in_loop(&iteration);
            inside.is_loop_input = true;
            inside.value(&input)
        };
        let (count, secret) = match count {
            Count::Known { count, secret } => (count, secret),
            Count::Unknown { index } => {
                // Evaluating one iteration finds the resources that the loop reads.
                let item = iteration(&self.quietly(), index.clone())?;
                let all = self.frame.run.unknown("loop", [&index, &item]);
                return Ok(all.secret_if(item.has_secret()));
            }
        };
        let mut items = Vec::new();
        for index in 0..count {
            items.push(iteration(self, index.into())?);
        }
        Ok(Val::array(items)?.secret_if(secret))
    }

    /// The `count` of a loop.
    pub fn count(&self, definition: &Node) -> Result<Count, Limit> {
        let count = self.member(definition, "count")?.unwrap_or(Val::NULL);
        self.frame.run.budget.spend(count.breadth())?;
        let number = count
            .as_int()
            .or_else(|| count.as_str()?.parse().ok())
            .and_then(|number| usize::try_from(number).ok())
            .filter(|number| *number <= MAX_COPIES);
        if number.is_none() && !count.is_unknown() {
            let found = count.quoted();
            let message = format!("a loop's `count` must be from 0 to {MAX_COPIES}, not {found}");
            self.invalid(message, definition)?;
        }
        let name = definition.value.get("name").unwrap_or(Val::NULL);
        Ok(match number {
            Some(number) => Count::Known {
                count: number,
                secret: count.secret,
            },
            None => Count::Unknown {
                index: self.frame.run.unknown("index", [&name, &count]),
            },
        })
    }
}

/// Says why text that the template never spells as an expression is read as one. Broken syntax there
/// refuses nothing, as the live service may not share this habit of the engine's.
fn of_second_evaluation(fault: Fault) -> Fault {
    let explain = |message| format!("the result of a loop's `input` is evaluated again: {message}");
    match fault {
        Fault::Syntax(message) | Fault::Invalid(message) => Fault::Invalid(explain(message)),
        Fault::Unsupported(message) => Fault::Unsupported(explain(message)),
        Fault::Exceeded(_) => fault,
    }
}
