//! Adds live children to a template: the one exception to sending what the user wrote.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{ListGuard, unsafe_list};
use crate::arm::Deployment;
use crate::diagnostic::Diagnostic;
use crate::id::ResourceId;
use crate::plan::Deploy;
use crate::{json, template};

/// ARM's limit on one expression.
const LONGEST_EXPRESSION: usize = 24_576;

/// The deployment to send, given the live bodies of the parents that it writes.
pub fn carry_over(
    deploy: &Deploy,
    live: &BTreeMap<ResourceId, Value>,
) -> Result<Deployment, Diagnostic> {
    let mut deployment = deploy.loaded.deployment.clone();
    let mut declarations = BTreeMap::<_, Vec<_>>::new();
    for guard in &deploy.lists {
        let items = live
            .get(&guard.parent)
            .map(|body| guard.carried(body))
            .unwrap_or_default();
        declarations
            .entry((&guard.pointer, guard.list.property))
            .or_default()
            .push((guard, items));
    }
    for ((pointer, property), parents) in declarations {
        let Some((guard, _)) = parents.iter().find(|(_, items)| !items.is_empty()) else {
            continue;
        };
        let is_loop = deploy
            .loaded
            .resources()
            .filter(|resource| resource.pointer == *pointer)
            .count()
            > 1;
        let declaration = deployment
            .template
            .pointer_mut(pointer)
            .ok_or("the template is itself computed");
        declaration
            .and_then(|declaration| add(declaration, property, &parents, is_loop))
            .map_err(|why| {
                let file = deploy.loaded.unit.path();
                unsafe_list(
                    guard.list,
                    file,
                    guard
                        .elsewhere
                        .values()
                        .chain(&guard.unnamed)
                        .next()
                        .unwrap_or(file),
                    why,
                )
            })?;
    }
    Ok(deployment)
}

type Refusal = &'static str;

fn add(
    declaration: &mut Value,
    property: &str,
    parents: &[(&ListGuard, Vec<Value>)],
    is_loop: bool,
) -> Result<(), Refusal> {
    let (guard, items) = &parents[0];
    // A nested template may be evaluated twice, and no escape is right for both cases.
    if guard.pointer.contains("/template/")
        && parents
            .iter()
            .flat_map(|(_, items)| items)
            .any(|item| template::escape(item) != *item)
    {
        return Err(
            "one of them holds text in square brackets, which a nested template may evaluate",
        );
    }
    let extra = if is_loop {
        by_name(declaration, parents)?
    } else {
        data(&json!(items))
    };
    let properties = member(declaration, "properties")?;
    if let Some(computed) = properties.as_str().and_then(inner) {
        let list =
            format!("concat(coalesce(tryGet({computed}, '{property}'), createArray()), {extra})");
        return set(
            properties,
            &format!("union({computed}, createObject('{property}', {list}))"),
        );
    }
    let loops = json::get_mut(properties, &["copy"])
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    if let Some(copy) = { loops }.find(|copy| {
        json::get_str(copy, &["name"]).is_some_and(|name| name.eq_ignore_ascii_case(property))
    }) {
        let (count, input) = (
            expression(member(copy, "count")?)?,
            expression(member(copy, "input")?)?,
        );
        let index = format!("copyIndex('{property}')");
        set(
            member(copy, "count")?,
            &format!("add({count}, length({extra}))"),
        )?;
        return set(
            member(copy, "input")?,
            &format!("if(less({index}, {count}), {input}, {extra}[sub({index}, {count})])"),
        );
    }
    match member(properties, property)? {
        list @ Value::Null if !is_loop => *list = items.iter().map(template::escape).collect(),
        Value::Array(list) if !is_loop => list.extend(items.iter().map(template::escape)),
        list => set(
            list,
            &format!(
                "concat(coalesce({}, createArray()), {extra})",
                expression(list)?
            ),
        )?,
    }
    Ok(())
}

/// For a declaration in a loop: an expression that picks each parent's own items by its name.
fn by_name(declaration: &Value, parents: &[(&ListGuard, Vec<Value>)]) -> Result<String, Refusal> {
    let mut table = Map::new();
    for (guard, items) in parents {
        if table
            .insert(guard.parent.name().to_lowercase(), json!(items))
            .is_some()
        {
            return Err("a loop makes several parents of one name");
        }
    }
    let name = expression(json::get(declaration, &["name"]).unwrap_or(&Value::Null))?;
    Ok(format!(
        "coalesce(tryGet({}, toLower(last(split({name}, '/')))), createArray())",
        data(&table.into())
    ))
}

/// A member in any letter case, added as null if it is missing.
fn member<'v>(object: &'v mut Value, name: &str) -> Result<&'v mut Value, Refusal> {
    if object.is_null() {
        *object = json!({});
    }
    let members = object
        .as_object_mut()
        .ok_or("the parent is not written as an object")?;
    let key = json::entry(members, name)
        .map_or(name, |(key, _)| key)
        .to_owned();
    Ok(members.entry(key).or_insert(Value::Null))
}

fn set(value: &mut Value, expression: &str) -> Result<(), Refusal> {
    if expression.len() + 2 > LONGEST_EXPRESSION {
        return Err("they do not fit into one template expression");
    }
    *value = format!("[{expression}]").into();
    Ok(())
}

/// The expression between the brackets of a template string.
fn inner(text: &str) -> Option<&str> {
    text.strip_prefix('[')?
        .strip_suffix(']')
        .filter(|inner| !inner.starts_with('['))
}

/// An expression for plain data.
fn data(value: &Value) -> String {
    format!("json({})", quoted(&value.to_string()))
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// One expression that means the same as a piece of a template.
fn expression(value: &Value) -> Result<String, Refusal> {
    let text = |text: &str| match inner(text) {
        Some(expression) => expression.to_owned(),
        None if text.starts_with("[[") && text.ends_with(']') => quoted(&text[1..]),
        None => quoted(text),
    };
    Ok(match value {
        Value::String(written) => text(written),
        Value::Array(items) => format!(
            "createArray({})",
            items
                .iter()
                .map(expression)
                .collect::<Result<Vec<_>, _>>()?
                .join(", ")
        ),
        Value::Object(_) if json::get(value, &["copy"]).is_some() => {
            return Err("the list has a loop inside a loop");
        }
        Value::Object(members) => {
            let pairs = members
                .iter()
                .map(|(key, value)| Ok(format!("{}, {}", text(key), expression(value)?)));
            format!(
                "createObject({})",
                pairs.collect::<Result<Vec<_>, Refusal>>()?.join(", ")
            )
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => data(value),
    })
}
