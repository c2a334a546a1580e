//! JSON values that may be unknown or secret in any part. Clones share their contents.

mod convert;
mod parts;
mod trace;

use std::rc::Rc;

use serde_json::Number;

use super::Secrets;
use super::limits::{Limit, STEP_BYTES};
use crate::json;
use parts::Parts;
pub use trace::{Digest, Draft, Source, Sources, Trace, Tracer};

/// A value in a template. It has no `Debug`, as it may be a secret.
#[derive(Clone)]
pub struct Val {
    pub data: Data,
    /// Whether all of it is secret. The accessors hand this down to items and members.
    pub secret: bool,
}

#[derive(Clone)]
pub enum Data {
    Null,
    Bool(bool),
    Int(i64),
    /// Any other number, as it was written.
    Decimal(Rc<Number>),
    Text(Rc<str>),
    Array(Rc<Parts<Val>>),
    Object(Rc<Parts<Member>>),
    /// An object of which only some members are known, such as `resourceGroup()`. The trace is that
    /// of the others.
    Partial(Rc<Parts<Member>>, Trace),
    Unknown(Trace),
}

pub type Member = (Rc<str>, Val);

impl Val {
    pub const NULL: Self = Self::plain(Data::Null);
    /// A value of which not even its making is known.
    pub const UNKNOWN: Self = Self::unknown(Trace::NONE);

    pub const fn unknown(trace: Trace) -> Self {
        Self::plain(Data::Unknown(trace))
    }

    const fn plain(data: Data) -> Self {
        Self {
            data,
            secret: false,
        }
    }

    pub fn array(items: impl IntoIterator<Item = Self>) -> Result<Self, Limit> {
        let parts = Parts::new(items.into_iter().collect(), |item| ("", item))?;
        Ok(Self::plain(Data::Array(parts)))
    }

    pub fn object<K: Into<Rc<str>>>(
        members: impl IntoIterator<Item = (K, Self)>,
    ) -> Result<Self, Limit> {
        let members = members.into_iter().map(|(key, value)| (key.into(), value));
        let parts = Parts::new(members.collect(), |(key, value): &Member| (key, value))?;
        Ok(Self::plain(Data::Object(parts)))
    }

    /// Turns an object into one that may have further members.
    pub fn partial(mut self, others: Trace) -> Self {
        if let Data::Object(members) = self.data {
            self.data = Data::Partial(members, others);
        }
        self
    }

    /// Says how the value is made, if nothing of it is known.
    pub fn traced(mut self, trace: impl FnOnce() -> Trace) -> Self {
        if let Data::Unknown(own) = &mut self.data {
            *own = trace();
        }
        self
    }

    pub fn secret_if(mut self, secret: bool) -> Self {
        self.secret |= secret;
        self
    }

    /// Makes a value of which nothing is known secret if any part of `sources` is.
    pub fn secret_if_made_of(self, sources: &[Self]) -> Self {
        let is_unknown = matches!(self.data, Data::Unknown(_));
        self.secret_if(is_unknown && sources.iter().any(Self::has_secret))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.data, Data::Object(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.data, Data::Array(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_) | Data::Partial(..))
    }

    pub fn has_unknown(&self) -> bool {
        match &self.data {
            Data::Array(items) => items.unknown,
            Data::Object(members) => members.unknown,
            _ => self.is_unknown(),
        }
    }

    pub fn has_secret(&self) -> bool {
        self.secret
            || match &self.data {
                Data::Array(items) => items.secret,
                Data::Object(members) | Data::Partial(members, _) => members.secret,
                _ => false,
            }
    }

    /// The steps it takes to go through all of it.
    pub fn weight(&self) -> usize {
        match &self.data {
            Data::Text(text) => 1 + text.len() / STEP_BYTES,
            Data::Decimal(number) => 1 + number.as_str().len() / STEP_BYTES,
            Data::Array(items) => items.weight,
            Data::Object(members) | Data::Partial(members, _) => members.weight,
            _ => 1,
        }
    }

    /// The steps it takes to go through its top level.
    pub fn breadth(&self) -> usize {
        match &self.data {
            Data::Array(items) => items.breadth,
            Data::Object(members) | Data::Partial(members, _) => members.breadth,
            _ => self.weight(),
        }
    }

    fn nesting(&self) -> usize {
        match &self.data {
            Data::Array(items) => items.nesting,
            Data::Object(members) | Data::Partial(members, _) => members.nesting,
            _ => 0,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.data {
            Data::Bool(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.data {
            Data::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match &self.data {
            Data::Int(number) => Some(*number as f64),
            Data::Decimal(number) => number.as_f64(),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The items of an array; none for anything else.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        let own = |item: &Self| item.clone().secret_if(self.secret);
        self.item_list().iter().map(own)
    }

    pub fn item(&self, index: usize) -> Option<Self> {
        Some(self.item_list().get(index)?.clone().secret_if(self.secret))
    }

    /// The known members of an object; none for anything else.
    pub fn members(&self) -> impl ExactSizeIterator<Item = Member> {
        let own = |(key, value): &Member| (key.clone(), value.clone().secret_if(self.secret));
        self.member_list().iter().map(own)
    }

    /// A member by its exact name, or else by its name in any letter case.
    pub fn entry(&self, name: &str) -> Option<Member> {
        let (Data::Object(members) | Data::Partial(members, _)) = &self.data else {
            return None;
        };
        let (key, value) = members.find(name)?;
        Some((key.clone(), value.clone().secret_if(self.secret)))
    }

    pub fn get(&self, name: &str) -> Option<Self> {
        Some(self.entry(name)?.1)
    }

    fn item_list(&self) -> &[Self] {
        match &self.data {
            Data::Array(items) => &items.list,
            _ => &[],
        }
    }

    fn member_list(&self) -> &[Member] {
        match &self.data {
            Data::Object(members) | Data::Partial(members, _) => &members.list,
            _ => &[],
        }
    }

    /// The kind of value, for a message.
    pub fn kind(&self) -> &'static str {
        match self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Int(_) => "an integer",
            Data::Decimal(_) => "a decimal number",
            Data::Text(_) => "a string",
            Data::Array(_) => "an array",
            Data::Object(_) | Data::Partial(..) => "an object",
            Data::Unknown(_) => "an unknown value",
        }
    }

    /// The value for a message: short, and never a secret.
    pub fn quoted(&self) -> String {
        match &self.data {
            _ if self.secret => json::MASK.to_owned(),
            Data::Text(text) => quote(text),
            Data::Bool(_) | Data::Int(_) | Data::Decimal(_) => {
                quote(&self.to_json(Secrets::Mask).to_string())
            }
            _ => self.kind().to_owned(),
        }
    }
}

/// A name for a message, on one line and cut short if need be.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 200;
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = characters.by_ref().take(SHOWN).collect();
    let more = characters.next().map_or("", |_| "…");
    format!("`{shown}{more}`")
}
