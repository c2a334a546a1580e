//! The built-in functions whose arguments are all evaluated, and how unknowns and secrets pass
//! through them.

mod collections;
mod dates;
mod encoding;
mod format;
pub mod lambdas;
mod network;
mod numbers;
mod scopes;
mod text;

pub use collections::access;

use super::frame::Frame;
use super::limits::{Fault, STEP_BYTES, check_length};
use super::value::{Trace, Val, quote};

/// How much of its arguments a function's result depends on.
#[derive(Clone, Copy)]
enum Reach {
    /// All: one unknown or secret part of an argument makes the result so.
    Whole,
    /// Their top level: it moves items and members about, and each keeps its own state.
    Surface,
    /// The function sees to unknowns and secrets itself.
    Own,
}

type Function = fn(&Args) -> Result<Val, Fault>;

/// A function's name in lower case, the fewest and the most arguments, its reach and its code.
type Entry = (&'static str, usize, usize, Reach, Function);

const MANY: usize = usize::MAX;

const TABLES: [&[Entry]; 7] = [
    text::FUNCTIONS,
    collections::FUNCTIONS,
    numbers::FUNCTIONS,
    scopes::FUNCTIONS,
    encoding::FUNCTIONS,
    dates::FUNCTIONS,
    network::FUNCTIONS,
];

/// The functions whose answers differ from one deployment or tenant to the next.
const ASKED: [&str; 7] = [
    "utcNow",
    "newGuid",
    "deployer",
    "providers",
    "pickZones",
    "roleDefinitions",
    "externalInputs",
];

/// Those of them that give the next deployment the same answer.
const LASTING: [&str; 3] = ["providers", "pickZones", "roleDefinitions"];

/// Calls the function `name`, which is in lower case.
pub fn call(frame: &Frame, name: &str, spelled: &str, values: &[Val]) -> Result<Val, Fault> {
    let mut entries = TABLES.into_iter().flatten();
    let Some(&(_, fewest, most, reach, function)) = entries.find(|entry| entry.0 == name) else {
        return match ASKED.iter().find(|asked| asked.eq_ignore_ascii_case(name)) {
            Some(asked) if LASTING.contains(asked) => {
                let trace = || frame.run.tracer.derive(name, values);
                Ok(frame.run.ask(asked, values)?.traced(trace))
            }
            Some(asked) => Ok(frame.run.ask(asked, values)?),
            None => Err(Fault::Unsupported(format!(
                "azsync does not know the function {}",
                quote(spelled)
            ))),
        };
    };
    let args = Args {
        frame,
        name: spelled,
        values,
    };
    if !(fewest..=most).contains(&values.len()) {
        let count = values.len();
        return Err(args.fault(&format!("cannot take {count} argument(s)")));
    }
    let any = |test: fn(&Val) -> bool| values.iter().any(test);
    let (unknown, secret, cost): (_, _, fn(&Val) -> usize) = match reach {
        Reach::Whole => (any(Val::has_unknown), any(Val::has_secret), Val::weight),
        Reach::Surface => (
            any(Val::is_unknown),
            any(|value| value.secret),
            Val::breadth,
        ),
        Reach::Own => (false, false, |_| 0),
    };
    if unknown {
        return Ok(Val::unknown(trace(frame, name, values)));
    }
    args.spend(values.iter().map(cost).sum())?;
    let result = function(&args)?;
    check_length(result.weight().saturating_mul(STEP_BYTES))?;
    args.spend(cost(&result))?;
    // These trace their results themselves: what `tryGet` finds does not depend on what lies beside it.
    if name == "tryget" || values.is_empty() {
        return Ok(result.secret_if(secret));
    }
    Ok(result
        .traced(|| trace(frame, name, values))
        .secret_if(secret))
}

/// The trace of a function's unknown result. An id also depends on where the template is deployed.
fn trace(frame: &Frame, name: &str, values: &[Val]) -> Trace {
    let place = name
        .ends_with("resourceid")
        .then_some(&frame.deployment.place);
    frame.run.tracer.derive(name, values.iter().chain(place))
}

/// The arguments of one call. Its faults name kinds of value, never a value.
struct Args<'a> {
    frame: &'a Frame<'a>,
    name: &'a str,
    values: &'a [Val],
}

impl Args<'_> {
    /// An argument; null if it is left out.
    fn get(&self, position: usize) -> Val {
        self.values.get(position).cloned().unwrap_or(Val::NULL)
    }

    fn text(&self, position: usize) -> Result<&str, Fault> {
        let text = self.values.get(position).and_then(Val::as_str);
        text.ok_or_else(|| self.expected(position, "a string"))
    }

    fn texts(&self) -> Result<Vec<&str>, Fault> {
        (0..self.values.len())
            .map(|position| self.text(position))
            .collect()
    }

    fn int(&self, position: usize) -> Result<i64, Fault> {
        let number = self.get(position).as_int();
        number.ok_or_else(|| self.expected(position, "an integer"))
    }

    fn array(&self, position: usize) -> Result<Val, Fault> {
        let array = Some(self.get(position)).filter(Val::is_array);
        array.ok_or_else(|| self.expected(position, "an array"))
    }

    fn object(&self, position: usize) -> Result<Val, Fault> {
        let object = Some(self.get(position)).filter(Val::is_object);
        object.ok_or_else(|| self.expected(position, "an object"))
    }

    fn has(&self, position: usize) -> bool {
        position < self.values.len()
    }

    fn expected(&self, position: usize, kind: &str) -> Fault {
        let (number, found) = (position + 1, self.get(position).kind());
        self.fault(&format!("takes {kind} as argument {number}, not {found}"))
    }

    fn fault(&self, problem: &str) -> Fault {
        Fault::Invalid(format!("{} {problem}", quote(self.name)))
    }

    /// For what .NET may understand and we do not.
    fn unsupported(&self, what: &str) -> Fault {
        Fault::Unsupported(format!(
            "azsync does not know {what} given to {}",
            quote(self.name)
        ))
    }

    fn spend(&self, steps: usize) -> Result<(), Fault> {
        Ok(self.frame.run.budget.spend(steps)?)
    }
}

/// The name of every function here.
#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    let tabled = TABLES.into_iter().flatten().map(|entry| entry.0);
    tabled.chain(ASKED).chain(lambdas::NAMES)
}
