//! The places in resources that templates feed from secrets. What Azure holds there is a secret too,
//! even if it was changed since, or came from a key vault and was never known.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::{passwords, patterns};
use crate::diff::{self, Property};
use crate::id::ResourceId;
use crate::json::MASK;
use crate::template::Resource;
use crate::{catalog, json};

/// The lists whose items are settings with a `name` and a `value`, in lower case.
const SETTING_LISTS: [&str; 4] = ["appsettings", "env", "environmentvariables", "secrets"];

/// What templates say about the secrets of their resources.
#[derive(Clone, Default)]
pub struct Places {
    /// By the identity of a resource or, if that is unknown, by its type. Both are in lower case.
    declared: BTreeMap<String, Declared>,
}

#[derive(Clone, Default)]
struct Declared {
    /// Bodies with a mask in each secret place.
    outlines: Vec<Value>,
    /// The name and the value of each setting in the bodies, masked likewise.
    settings: Vec<(String, Value)>,
}

impl Places {
    /// Notes the secret places of a resource, and the settings in it that are no secrets.
    pub fn add(&mut self, resource: &Resource) {
        let mut outline = resource
            .secret_outline
            .as_ref()
            .unwrap_or(&resource.body)
            .clone();
        let mut settings = Vec::new();
        gather_settings(&mut outline, &mut settings);
        let has_secret = json::holds_secret(&outline);
        if !has_secret && settings.is_empty() {
            return;
        }
        let mut note = |key, outline: Value| {
            let declared: &mut Declared = self.declared.entry(key).or_default();
            declared.outlines.extend(has_secret.then_some(outline));
            declared.settings.extend(settings.iter().cloned());
        };
        let Some(id) = &resource.id else {
            let resource_type = resource.resource_type.as_deref().map(str::to_lowercase);
            return resource_type.map_or((), |key| note(key, outline));
        };
        // A child shows both on its own and in its parent's list, wherever it was declared.
        for (child, item) in catalog::inline_children(id, &outline) {
            note(key(&child), item.clone());
        }
        if let Some((list, parent)) = catalog::inline_list_of(&id.resource_type()).zip(id.parent())
        {
            let item = json!({ "name": id.name(), "properties": outline["properties"] });
            note(
                key(&parent),
                json!({ "properties": { list.property: [item] } }),
            );
        }
        note(key(id), outline);
    }

    /// Whether any place in a resource is known to be secret.
    pub fn has_any(&self, id: &ResourceId) -> bool {
        let declared = self.of(id.as_str());
        declared.iter().any(|one| !one.outlines.is_empty())
    }

    /// The path and the value of each secret place in which a body of this resource has a text.
    pub fn find(&self, id: &ResourceId, body: &Value) -> Vec<(String, Value)> {
        let mut masked = body.clone();
        for declared in self.of(id.as_str()) {
            declared.mask("", &mut masked);
        }
        let differing = diff::properties(body, &masked).into_iter();
        differing
            .filter_map(|property| Some((property.path, property.before.filter(holds_text)?)))
            .collect()
    }

    /// Masks what the differences of one resource show of its secret places.
    pub(super) fn conceal(&self, resource: &str, properties: &mut [Property]) {
        let declared = self.of(resource);
        let (plain, renamed) = (plain_values(&declared), renamed_items(properties));
        for property in properties {
            let item = patterns::without_value(&property.path);
            let setting = item.and_then(|item| Some((list_of(item)?, renamed.get(item))));
            let mut sides = property.before.iter().chain(&property.after);
            // A path such as `env[0].value` does not say which setting it is. A value that a template
            // declares for a plain one tells, and so does the `name` if that differs too.
            let may_be_password = match setting {
                Some((_, None)) if sides.any(|side| plain.contains(side)) => continue,
                Some((_, Some(&has_secret_name))) => has_secret_name,
                Some((list, None)) => SETTING_LISTS.contains(&list.to_lowercase().as_str()),
                None => false,
            };
            for side in property.before.iter_mut().chain(&mut property.after) {
                if may_be_password {
                    mask(side);
                }
                declared
                    .iter()
                    .for_each(|one| one.mask(&property.path, side));
            }
        }
    }

    /// What is declared of a resource, given by its id or its type.
    fn of(&self, resource: &str) -> Vec<&Declared> {
        if self.declared.is_empty() {
            return Vec::new();
        }
        let keys = match resource.parse::<ResourceId>() {
            Ok(id) => vec![key(&id), id.resource_type().to_lowercase()],
            Err(_) => vec![resource.to_lowercase()],
        };
        keys.iter()
            .filter_map(|key| self.declared.get(key))
            .collect()
    }
}

impl Declared {
    fn mask(&self, path: &str, value: &mut Value) {
        for outline in &self.outlines {
            mask_like(outline, path, value);
        }
    }
}

fn key(id: &ResourceId) -> String {
    catalog::identity(id).key().to_owned()
}

/// Collects the settings in an outline, and masks those that are named like secrets.
fn gather_settings(outline: &mut Value, settings: &mut Vec<(String, Value)>) {
    if let Some(name) = outline
        .as_object()
        .and_then(patterns::setting_name)
        .map(str::to_owned)
        && let Some(value) = json::get_mut(outline, &["value"])
    {
        let is_switch = value.is_boolean() || value.as_str().is_some_and(passwords::is_switch);
        if patterns::is_secret_name(&name) && !is_switch {
            *value = MASK.into();
        }
        settings.push((name, value.clone()));
    }
    let gather = |part| gather_settings(part, settings);
    match outline {
        Value::Array(items) => items.iter_mut().for_each(gather),
        Value::Object(members) => members.values_mut().for_each(gather),
        _ => {}
    }
}

/// The declared values of the settings that no template calls secret.
fn plain_values<'d>(declared: &[&'d Declared]) -> HashSet<&'d Value> {
    let settings = || declared.iter().flat_map(|one| &one.settings);
    let secret = settings().filter(|(_, value)| json::holds_secret(value));
    let secret: HashSet<_> = secret.map(|(name, _)| name.to_lowercase()).collect();
    let (of_secrets, plain): (Vec<_>, Vec<_>) =
        settings().partition(|(name, _)| secret.contains(&name.to_lowercase()));
    let mut plain: HashSet<_> = plain.into_iter().map(|(_, value)| value).collect();
    for (_, value) in of_secrets {
        plain.remove(value);
    }
    // A secret may have been emptied too.
    plain.retain(|value| *value != "");
    plain
}

/// The items whose `name` is among the differences, as it is when a list has shifted, each with
/// whether one of its two names is a secret's.
fn renamed_items(properties: &[Property]) -> HashMap<String, bool> {
    let renamed = |property: &Property| {
        let item = property.path.strip_suffix(".name")?;
        let sides = property.before.iter().chain(&property.after);
        let has_secret_name = sides
            .filter_map(Value::as_str)
            .any(patterns::is_secret_name);
        Some((item.to_owned(), has_secret_name))
    };
    properties.iter().filter_map(renamed).collect()
}

/// The name of the list, if `item` is a path that ends in a position: `env` for `properties.env[0]`.
fn list_of(item: &str) -> Option<&str> {
    let (list, position) = item.strip_suffix(']')?.rsplit_once('[')?;
    position.parse::<usize>().ok()?;
    list.rsplit('.').next()
}

/// Masks the parts of `value`, which stands at `path` below `outline`, that are masked there.
fn mask_like(outline: &Value, path: &str, value: &mut Value) {
    let path = path.strip_prefix('.').unwrap_or(path);
    match outline {
        _ if outline == MASK => mask(value),
        Value::Object(members) => {
            for (key, member) in members {
                if let Some(rest) = after_key(path, key) {
                    mask_like(member, rest, value);
                } else if let Some(part) = json::get_mut(value, &[key]).filter(|_| path.is_empty())
                {
                    mask_like(member, "", part);
                }
            }
        }
        Value::Array(items) => {
            for item in items.iter().filter(|item| json::holds_secret(item)) {
                if let Some(rest) = after_item(path, item, items) {
                    if !rest.is_empty() || may_be_the_same(item, value) {
                        mask_like(item, rest, value);
                    }
                } else if let Some(parts) = value.as_array_mut().filter(|_| path.is_empty()) {
                    let same = parts.iter_mut().filter(|part| may_be_the_same(item, part));
                    same.for_each(|part| mask_like(item, "", part));
                }
            }
        }
        _ => {}
    }
}

fn mask(value: &mut Value) {
    if !value.is_null() && value != "" && !json::is_unknown(value) {
        *value = MASK.into();
    }
}

/// The rest of a path that starts with this key, which may itself hold dots.
fn after_key<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let (start, rest) = path.split_at_checked(key.len())?;
    let is_whole = rest.is_empty() || rest.starts_with(['.', '[']);
    (is_whole && !key.is_empty() && start.eq_ignore_ascii_case(key)).then_some(rest)
}

/// The rest of a path that may start with this item of a list. Only the name of another item rules
/// it out: Azure's order need not be the template's, and some lists are keyed by another member.
fn after_item<'p>(path: &'p str, item: &Value, list: &[Value]) -> Option<&'p str> {
    let (selector, rest) = match path.strip_prefix("['") {
        Some(quoted) => quoted.split_once("']")?,
        None => path.strip_prefix('[')?.split_once(']')?,
    };
    let is_position = !path.starts_with("['") && selector.parse::<usize>().is_ok();
    let is_named = |item| name_of(item).is_some_and(|name| name.eq_ignore_ascii_case(selector));
    (is_position || is_named(item) || !list.iter().any(is_named)).then_some(rest)
}

fn may_be_the_same(item: &Value, other: &Value) -> bool {
    let names = name_of(item).zip(name_of(other));
    names.is_none_or(|(one, other)| one.eq_ignore_ascii_case(other))
}

fn name_of(item: &Value) -> Option<&str> {
    json::get_str(item, &["name"]).filter(|name| *name != MASK)
}

fn holds_text(value: &Value) -> bool {
    match value {
        Value::String(text) => !passwords::is_stand_in(text),
        Value::Array(items) => items.iter().any(holds_text),
        Value::Object(members) => members.values().any(holds_text),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}
