//! JSON values that may be unknown or secret in any part. Clones share their contents.

use std::fmt::Write;
use std::rc::Rc;

use serde_json::{Number, Value};

use super::Secrets;
use super::limits::{Limit, MAX_NESTING, MAX_WEIGHT, STEP_BYTES};
use crate::json;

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
    /// An object of which only some members are known, such as `resourceGroup()`.
    Partial(Rc<Parts<Member>>),
    Unknown,
}

pub type Member = (Rc<str>, Val);

/// The contents of an array or object, with sums over them that would be slow to find again.
pub struct Parts<T> {
    list: Vec<T>,
    weight: usize,
    nesting: usize,
    unknown: bool,
    secret: bool,
}

impl<T> Parts<T> {
    fn new(list: Vec<T>, split: fn(&T) -> (&str, &Val)) -> Result<Rc<Self>, Limit> {
        let (mut weight, mut nesting, mut unknown, mut secret) = (1, 1, false, false);
        for (key, value) in list.iter().map(split) {
            weight += key.len() / STEP_BYTES + value.weight();
            nesting = nesting.max(value.nesting() + 1);
            unknown |= value.has_unknown();
            secret |= value.has_secret();
            if weight > MAX_WEIGHT {
                return Err(Limit::Size);
            }
        }
        if nesting > MAX_NESTING {
            return Err(Limit::Depth);
        }
        Ok(Rc::new(Self {
            list,
            weight,
            nesting,
            unknown,
            secret,
        }))
    }
}

impl Val {
    pub const NULL: Self = Self::plain(Data::Null);
    pub const UNKNOWN: Self = Self::plain(Data::Unknown);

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
    pub fn partial(mut self) -> Self {
        if let Data::Object(members) = self.data {
            self.data = Data::Partial(members);
        }
        self
    }

    pub fn from_json(value: &Value) -> Result<Self, Limit> {
        Self::convert(value, MAX_NESTING)
    }

    fn convert(value: &Value, levels: usize) -> Result<Self, Limit> {
        let inner = |value| Self::convert(value, levels.checked_sub(1).ok_or(Limit::Depth)?);
        match value {
            Value::Null => Ok(Self::NULL),
            Value::Bool(flag) => Ok((*flag).into()),
            Value::Number(number) => Ok(number.clone().into()),
            Value::String(text) => Ok(text.as_str().into()),
            Value::Array(items) => {
                let mut converted = Vec::with_capacity(items.len());
                for item in items {
                    converted.push(inner(item)?);
                }
                Self::array(converted)
            }
            Value::Object(_) if json::is_unknown(value) => Ok(Self::UNKNOWN),
            Value::Object(members) => {
                let mut converted = Vec::with_capacity(members.len());
                for (key, value) in members {
                    converted.push((key.as_str(), inner(value)?));
                }
                Self::object(converted)
            }
        }
    }

    pub fn to_json(&self, secrets: Secrets) -> Value {
        match &self.data {
            Data::Unknown => json::unknown(),
            Data::Partial(_) if secrets == Secrets::Mask => json::unknown(),
            _ if self.secret && secrets == Secrets::Mask => json::MASK.into(),
            Data::Null => Value::Null,
            Data::Bool(flag) => (*flag).into(),
            Data::Int(number) => (*number).into(),
            Data::Decimal(number) => Value::Number(Number::clone(number)),
            Data::Text(text) => text.as_ref().into(),
            Data::Array(items) => {
                let mut converted = Vec::with_capacity(items.list.len());
                for item in &items.list {
                    converted.push(item.to_json(secrets));
                }
                Value::Array(converted)
            }
            Data::Object(members) | Data::Partial(members) => {
                let mut converted = serde_json::Map::new();
                for (key, value) in &members.list {
                    converted.insert(key.to_string(), value.to_json(secrets));
                }
                Value::Object(converted)
            }
        }
    }

    pub fn secret_if(mut self, secret: bool) -> Self {
        self.secret |= secret;
        self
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
        matches!(self.data, Data::Unknown | Data::Partial(_))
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
                Data::Object(members) | Data::Partial(members) => members.secret,
                _ => false,
            }
    }

    /// The steps it takes to go through all of it.
    pub fn weight(&self) -> usize {
        match &self.data {
            Data::Text(text) => 1 + text.len() / STEP_BYTES,
            Data::Decimal(number) => 1 + number.as_str().len() / STEP_BYTES,
            Data::Array(items) => items.weight,
            Data::Object(members) | Data::Partial(members) => members.weight,
            _ => 1,
        }
    }

    /// The steps it takes to go through its top level.
    pub fn breadth(&self) -> usize {
        match &self.data {
            Data::Array(items) => 1 + items.list.len(),
            Data::Object(members) | Data::Partial(members) => {
                let key = |(key, _): &Member| 1 + key.len() / STEP_BYTES;
                1 + members.list.iter().map(key).sum::<usize>()
            }
            _ => self.weight(),
        }
    }

    fn nesting(&self) -> usize {
        match &self.data {
            Data::Array(items) => items.nesting,
            Data::Object(members) | Data::Partial(members) => members.nesting,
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
        let find = |same: fn(&str, &str) -> bool| {
            self.member_list().iter().rfind(|(key, _)| same(key, name))
        };
        let (key, value) = find(str::eq).or_else(|| find(same_name))?;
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
            Data::Object(members) | Data::Partial(members) => &members.list,
            _ => &[],
        }
    }

    /// A text that two values share exactly if `equals()` holds for them.
    pub fn fingerprint(&self) -> String {
        let mut text = String::new();
        self.write_fingerprint(&mut text);
        text
    }

    fn write_fingerprint(&self, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = match &self.data {
            Data::Null => write!(out, "null,"),
            Data::Bool(flag) => write!(out, "{flag},"),
            Data::Int(number) => write!(out, "{number},"),
            Data::Decimal(number) => match number.as_f64() {
                Some(number) => write!(out, "{number},"),
                None => write!(out, "{number},"),
            },
            Data::Text(text) => write!(out, "{}:{text}", text.len()),
            Data::Array(items) => {
                out.push('[');
                for item in &items.list {
                    item.write_fingerprint(out);
                }
                write!(out, "]")
            }
            Data::Object(members) => {
                let mut sorted: Vec<_> = members.list.iter().collect();
                sorted.sort_by_key(|(key, _)| key);
                out.push('{');
                for (key, value) in sorted {
                    let _ = write!(out, "{}:{key}", key.len());
                    value.write_fingerprint(out);
                }
                write!(out, "}}")
            }
            Data::Partial(_) | Data::Unknown => write!(out, "?"),
        };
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
            Data::Object(_) | Data::Partial(_) => "an object",
            Data::Unknown => "an unknown value",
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

fn same_name(a: &str, b: &str) -> bool {
    let fold = |text| str::chars(text).flat_map(char::to_lowercase);
    fold(a).eq(fold(b))
}

impl From<bool> for Val {
    fn from(flag: bool) -> Self {
        Self::plain(Data::Bool(flag))
    }
}

impl From<i64> for Val {
    fn from(number: i64) -> Self {
        Self::plain(Data::Int(number))
    }
}

impl From<usize> for Val {
    fn from(count: usize) -> Self {
        i64::try_from(count).unwrap_or(i64::MAX).into()
    }
}

impl From<Number> for Val {
    fn from(number: Number) -> Self {
        match number.as_i64() {
            Some(integer) => integer.into(),
            None => Self::plain(Data::Decimal(Rc::new(number))),
        }
    }
}

impl From<Rc<str>> for Val {
    fn from(text: Rc<str>) -> Self {
        Self::plain(Data::Text(text))
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Self {
        Rc::<str>::from(text).into()
    }
}

impl From<String> for Val {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}
