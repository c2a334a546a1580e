//! The ways in which Azure writes one value differently, and where each of them applies.
//!
//! Microsoft's what-if reports many of them as changes: <https://github.com/Azure/arm-template-whatif>

use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use serde_json::Value;
use uuid::Uuid;

use super::{Mode, Reading};
use crate::catalog::{self, ListRule, Order};
use crate::id::ResourceId;
use crate::json;

/// Where a value stands in a body.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The key of the value, or of the list that holds it.
    key: &'a str,
    /// The key of the object that it is a member of. It is empty at the top of a body.
    holder: &'a str,
    /// Who chose its own key.
    parent: Content,
    pub content: Content,
}

/// Who decides how the values in a part of a body are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// The resource provider, which may answer in a spelling of its own.
    Azure,
    /// The user. Azure keeps every character of a tag's value.
    Tags,
    /// The user, in free-form data such as a policy rule or the value of a parameter.
    UserData,
}

impl<'a> Place<'a> {
    /// The place of a path such as `properties.subnets[web].name`.
    pub fn at(path: &'a str) -> Self {
        let root = Self {
            key: "",
            holder: "",
            parent: Content::Azure,
            content: Content::Azure,
        };
        json::path::members(path).fold(root, Self::member)
    }

    pub fn member(self, key: &'a str) -> Self {
        let content = match self.content {
            Content::Azure if key.eq_ignore_ascii_case("tags") => Content::Tags,
            Content::Azure if catalog::holds_user_data(key) => Content::UserData,
            content => content,
        };
        Place {
            key,
            holder: self.key,
            parent: self.content,
            content,
        }
    }

    /// How the list in this place is compared.
    pub fn list_rule<'v>(self, items: impl Iterator<Item = &'v Value> + Clone) -> ListRule {
        let mut rule = catalog::list_rule(self.key, items);
        let is_own = ["properties", "siteConfig"]
            .iter()
            .any(|holder| holder.eq_ignore_ascii_case(self.holder));
        if self.parent != Content::Azure {
            // Azure keeps a user's data as it is, and only the user knows what it means.
            (rule.order, rule.is_complete, rule.padding) = (Order::Significant, true, None);
        } else if !is_own && rule.order == Order::Irrelevant {
            // Deeper in a body, a list of the same name may be something else.
            rule.order = Order::Uncertain;
        }
        rule
    }

    /// Whether the key is one of the provider's, and not that of a tag or of a user's data.
    pub fn is_named_by_azure(self) -> bool {
        self.parent == Content::Azure
    }

    /// Whether the list in this place is a set, even if its items have no keys.
    pub fn is_unordered(self) -> bool {
        self.parent == Content::Azure && catalog::is_unordered(self.holder, self.key)
    }

    /// Whether a list that a template leaves out of the object in this place is an empty one.
    pub fn has_lists_empty_if_omitted(self) -> bool {
        self.content == Content::Azure && catalog::has_lists_empty_if_omitted(self.key)
    }

    /// Whether the key says that a person chose the wording of the value.
    fn is_free_text(self) -> bool {
        #[rustfmt::skip]
        const ENDINGS: &[&str] = &[
            "description", "displayname", "notes", "message", "rolename", "username", "login", "password",
            "secret", "key", "path",
        ];
        let key = self.key.to_ascii_lowercase();
        ENDINGS.iter().any(|ending| key.ends_with(ending))
    }

    fn is(self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key)
    }
}

/// Whether two values that are not equal mean the same. `None` is a value that is left out.
pub fn is_same(
    mode: Mode,
    place: Place<'_>,
    before: Option<&Value>,
    after: Option<&Value>,
) -> bool {
    let is_respelled = |(before, after)| {
        SPELLINGS
            .iter()
            .any(|(reach, are_alike)| reach.covers(mode, place) && are_alike(place, before, after))
    };
    match mode {
        Mode::Exact => false,
        Mode::Same(_) | Mode::Declared => {
            is_unset(mode, place, before) && is_unset(mode, place, after)
                || is_location_not_kept(place, after)
                || before.zip(after).is_some_and(is_respelled)
        }
    }
}

/// The id or address that an item is about, in a form that no spelling changes.
/// Two items with different gists differ, which is far cheaper to tell than by comparing them.
pub fn gist(item: &Value) -> Option<(&'static str, String)> {
    let member = |key| Some((key, json::get_str(item, &[key])?));
    let (key, text) = (item.as_str().map(|text| ("", text))).or_else(|| {
        ["policyDefinitionId", "id", "value"]
            .into_iter()
            .find_map(member)
    })?;
    let is_address = text.contains('.')
        && (text.bytes()).all(|byte| byte.is_ascii_digit() || b"./".contains(&byte));
    let gist = match text.starts_with('/') {
        true => text.trim_end_matches('/').rsplit('/').next()?,
        false => Some(text).filter(|_| is_address)?,
    };
    Some((key, gist.to_lowercase()))
}

type Spelling = fn(Place<'_>, &Value, &Value) -> bool;

const SPELLINGS: &[(Reach, Spelling)] = &[
    (Reach::OutsideTags, number_with_a_fraction),
    (Reach::Provider, region),
    (Reach::Provider, word_in_any_case),
    (Reach::Provider, guid_in_any_case),
    (Reach::Provider, time),
    (Reach::Provider, resource_id),
    (Reach::Provider, quoted),
    // A tag can hold only text, so the number 80 in a file is the tag "80" and no other.
    (Reach::Tags, quoted),
    (Reach::Graph, rewritten_time),
    // Only the next three make the views differ. A pull takes Azure's spelling into a pulled file,
    // and a preview shows an edit once, so there a doubtful case is shown. Nothing ever rewrites a
    // template, which would drift for good over a host name that Azure put in lower case.
    (Reach::TemplateProvider, text_in_any_case),
    (Reach::TemplateUserData, resource_id),
    (Reach::TemplateUserData, quoted),
];

/// Where a spelling applies.
#[derive(Clone, Copy)]
enum Reach {
    OutsideTags,
    /// In the resource provider's own properties.
    Provider,
    Tags,
    /// In any part of a body that was read through Resource Graph.
    Graph,
    /// In the provider's own properties, when a template is compared.
    TemplateProvider,
    /// In free-form data other than tags, when a template is compared.
    TemplateUserData,
}

impl Reach {
    fn covers(self, mode: Mode, place: Place<'_>) -> bool {
        match self {
            Self::OutsideTags => place.content != Content::Tags,
            Self::Provider => place.content == Content::Azure,
            Self::Tags => place.content == Content::Tags,
            Self::Graph => mode == Mode::Same(Reading::Graph),
            Self::TemplateProvider => mode == Mode::Declared && place.content == Content::Azure,
            Self::TemplateUserData => mode == Mode::Declared && place.content == Content::UserData,
        }
    }
}

/// Azure gives a value that is not set as nothing, as null, or as an empty value.
fn is_unset(mode: Mode, place: Place<'_>, value: Option<&Value>) -> bool {
    let Some(value) = value else { return true };
    let is_one_of = |keys: &[&str]| keys.iter().any(|key| place.is(key));
    match (mode, value) {
        // A template often passes an empty value for "none". An empty tag is a tag all the same.
        (Mode::Declared, Value::String(text)) => text.is_empty() && place.content != Content::Tags,
        (Mode::Declared, Value::Array(items)) => items.is_empty(),
        _ if place.parent != Content::Azure => false,
        (_, Value::Null) => true,
        (_, Value::String(text)) => text.is_empty() && is_one_of(&["description", "notes"]),
        (_, Value::Object(members)) => {
            members.is_empty() && is_one_of(&["tags", "properties", "metadata", "expiration"])
        }
        // An empty list of inline children removes them, and one that is left out may keep them.
        (_, Value::Array(_) | Value::Bool(_) | Value::Number(_)) => false,
    }
}

/// Many types take a `location` and answer without one. No resource can lose its region.
fn is_location_not_kept(place: Place<'_>, live: Option<&Value>) -> bool {
    place.is("location")
        && place.holder.is_empty()
        && live.is_none_or(|live| live.is_null() || live == "")
}

fn texts<'v>(one: &'v Value, other: &'v Value) -> Option<(&'v str, &'v str)> {
    one.as_str().zip(other.as_str())
}

/// `1.0` and `1`. Two whole numbers are never compared as floats, since large ones do not fit.
fn number_with_a_fraction(_: Place<'_>, one: &Value, other: &Value) -> bool {
    (one.is_f64() || other.is_f64()) && one.as_f64().is_some() && one.as_f64() == other.as_f64()
}

/// `West Europe` and `westeurope`, under a key such as `location` or `primaryLocation`.
fn region(place: Place<'_>, one: &Value, other: &Value) -> bool {
    let plain = |text: &str| text.to_ascii_lowercase().replace(' ', "");
    (place.is("location") || place.key.ends_with("Location"))
        && texts(one, other)
            .is_some_and(|(one, other)| is_word(&plain(one)) && plain(one) == plain(other))
}

/// `enabled` and `Enabled`: Azure has its own letter case for the values of an enumeration.
fn word_in_any_case(place: Place<'_>, one: &Value, other: &Value) -> bool {
    one.as_str().is_some_and(is_word) && text_in_any_case(place, one, other)
}

fn is_word(text: &str) -> bool {
    text.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Any text in another letter case, unless its key says that a person chose the wording.
fn text_in_any_case(place: Place<'_>, one: &Value, other: &Value) -> bool {
    texts(one, other).is_some_and(|(one, other)| one.eq_ignore_ascii_case(other))
        && !place.is_free_text()
}

fn guid_in_any_case(place: Place<'_>, one: &Value, other: &Value) -> bool {
    text_in_any_case(place, one, other)
        && one
            .as_str()
            .is_some_and(|text| Uuid::try_parse(text).is_ok())
}

/// `2030-01-01T00:00:00` and `2030-01-01T00:00:00.000Z`: Azure takes a time without a zone for UTC.
///
/// A plain date is its midnight only under a key such as `startDate`, since an API version looks the same.
fn time(place: Place<'_>, one: &Value, other: &Value) -> bool {
    let is_about_time = || {
        let key = place.key.to_ascii_lowercase();
        ["date", "time", "expir"]
            .iter()
            .any(|word| key.contains(word))
    };
    let read = |text| exact_time(text).or_else(|| midnight(text).filter(|_| is_about_time()));
    texts(one, other).is_some_and(|(one, other)| read(one).is_some() && read(one) == read(other))
        && !place.is_free_text()
}

/// Ids have no letter case, and a role's id starts with whichever scope it was read at.
fn resource_id(place: Place<'_>, one: &Value, other: &Value) -> bool {
    let Some((one, other)) = texts(one, other) else {
        return false;
    };
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    if place.is("roleDefinitionId") {
        return one.rsplit('/').next() == other.rsplit('/').next();
    }
    let identity = |text: &str| Some(catalog::identity(&text.parse::<ResourceId>().ok()?));
    (one.starts_with("/subscriptions/") || one.starts_with("/providers/"))
        && (one == other || identity(&one).is_some_and(|id| Some(id) == identity(&other)))
}

/// `"80"` and `80`, or `"true"` and `true`.
fn quoted(_: Place<'_>, one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::String(text), Value::Number(number))
        | (Value::Number(number), Value::String(text)) => text == number.as_str(),
        (Value::String(text), Value::Bool(flag)) | (Value::Bool(flag), Value::String(text)) => {
            text.parse() == Ok(*flag)
        }
        _ => false,
    }
}

/// Whether Resource Graph would show `written` as `live`: <https://github.com/Azure/AzOps/issues/751>
///
/// A date without a time counts only as an API version. Elsewhere it may be a time that AzOps cut
/// short, and only a direct read can tell.
fn rewritten_time(place: Place<'_>, written: &Value, live: &Value) -> bool {
    let Some((written, live)) = texts(written, live) else {
        return false;
    };
    let as_version = || Some(midnight(written)?.timestamp_millis());
    let written = instant(written).or_else(|| as_version().filter(|_| place.is("apiVersion")));
    written.is_some() && written == instant(live)
}

/// Whether Resource Graph may have changed a value's meaning: it respells the times in a user's
/// text, and makes midnight of a plain date.
pub fn may_be_rewritten(body: &Value) -> bool {
    const DAY: i64 = 24 * 60 * 60 * 1000;
    fn search(value: &Value, in_user_data: bool) -> bool {
        match value {
            Value::String(text) => {
                instant(text).is_some_and(|time| in_user_data || time % DAY == 0)
            }
            Value::Array(items) => items.iter().any(|item| search(item, in_user_data)),
            Value::Object(members) => members
                .iter()
                .any(|(key, member)| search(member, in_user_data || catalog::holds_user_data(key))),
            Value::Null | Value::Bool(_) | Value::Number(_) => false,
        }
    }
    search(body, false)
}

/// A time in milliseconds, which is all that Resource Graph keeps.
fn instant(text: &str) -> Option<i64> {
    Some(exact_time(text)?.timestamp_millis())
}

fn midnight(date: &str) -> Option<DateTime<Utc>> {
    let date = NaiveDate::parse_from_str(date, "%Y-%m-%d").ok()?;
    Some(date.and_hms_opt(0, 0, 0)?.and_utc())
}

fn exact_time(text: &str) -> Option<DateTime<Utc>> {
    if text.as_bytes().get(10) != Some(&b'T') {
        return None;
    }
    DateTime::parse_from_rfc3339(text)
        .map(|time| time.to_utc())
        .or_else(|_| text.parse::<NaiveDateTime>().map(|time| time.and_utc()))
        .ok()
}
