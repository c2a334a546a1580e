//! Array and object functions. An unknown or secret part stays one part wherever it can.

use std::collections::{HashMap, HashSet};

use super::Reach::{Own, Surface, Whole};
use super::text::{slice, units, upper};
use super::{Args, Entry, MANY};
use crate::template::limits::{Fault, Limit};
use crate::template::run::Run;
use crate::template::value::{Data, Member, Val};

pub(super) const FUNCTIONS: &[Entry] = &[
    ("createarray", 0, MANY, Own, |args| {
        Ok(Val::array(args.values.iter().cloned())?)
    }),
    ("createobject", 0, MANY, Own, create_object),
    ("tryget", 2, MANY, Own, try_get),
    ("coalesce", 1, MANY, Own, coalesce),
    ("contains", 2, 2, Own, contains),
    ("empty", 1, 1, Own, |args| {
        measure(args, |length| (length == 0).into())
    }),
    ("length", 1, 1, Own, |args| measure(args, Val::from)),
    ("array", 1, 1, Surface, |args| {
        Ok(args.array(0).or_else(|_| Val::array([args.get(0)]))?)
    }),
    ("first", 1, 1, Surface, |args| end(args, false)),
    ("last", 1, 1, Surface, |args| end(args, true)),
    ("take", 2, 2, Surface, |args| part(args, 0, count(args)?)),
    ("skip", 2, 2, Surface, |args| {
        part(args, count(args)?, usize::MAX)
    }),
    ("indexfromend", 2, 2, Surface, |args| {
        from_end(&args.array(0)?, args.int(1)?)
            .ok_or_else(|| args.fault("reaches outside its array"))
    }),
    ("tryindexfromend", 2, MANY, Surface, |args| {
        let item = from_end(&args.get(0), args.int(1)?).unwrap_or(Val::NULL);
        follow(args, item, &args.values[2..])
    }),
    ("range", 2, 2, Whole, range),
    ("flatten", 1, 1, Surface, flatten),
    ("items", 1, 1, Surface, items),
    ("objectkeys", 1, 1, Surface, |args| {
        Ok(Val::array(
            sorted(&args.object(0)?)
                .into_iter()
                .map(|(key, _)| key.into()),
        )?)
    }),
    ("union", 1, MANY, Surface, union),
    ("distinct", 1, 1, Surface, |args| {
        distinct(args, args.array(0)?.items().collect())
    }),
    ("intersection", 1, MANY, Whole, intersection),
    ("shallowmerge", 1, 1, Surface, shallow_merge),
];

/// `value.key` or `value[key]`.
pub fn access(run: &Run, value: &Val, key: &Val) -> Result<Val, Fault> {
    look_into(run, value, key)?.ok_or_else(|| {
        let part = if key.as_int().is_some() {
            "item"
        } else {
            "property"
        };
        Fault::Invalid(format!("{} has no {part} {}", value.kind(), key.quoted()))
    })
}

fn look_into(run: &Run, value: &Val, key: &Val) -> Result<Option<Val>, Limit> {
    let found = match &key.data {
        Data::Text(name) => {
            run.budget.spend(key.weight())?;
            value.get(name)
        }
        Data::Int(index) => usize::try_from(*index)
            .ok()
            .and_then(|index| value.item(index)),
        _ => None,
    };
    let is_unknown = value.is_unknown() || key.is_unknown();
    let unknown = || is_unknown.then(|| Val::unknown(run.tracer.member(value, key)));
    Ok(found
        .or_else(unknown)
        .map(|part| part.secret_if(key.secret)))
}

fn try_get(args: &Args) -> Result<Val, Fault> {
    follow(args, args.get(0), &args.values[1..])
}

/// Follows `keys` as far as they lead; null if they lead nowhere.
fn follow(args: &Args, mut value: Val, keys: &[Val]) -> Result<Val, Fault> {
    for key in keys {
        let absent = Val::NULL.secret_if(value.secret || key.secret);
        value = look_into(args.frame.run, &value, key)?.unwrap_or(absent);
    }
    Ok(value)
}

fn create_object(args: &Args) -> Result<Val, Fault> {
    let (pairs, []) = args.values.as_chunks::<2>() else {
        return Err(args.fault("takes pairs of a name and a value"));
    };
    let (mut members, mut names) = (Vec::new(), HashSet::new());
    for (position, [name, value]) in pairs.iter().enumerate() {
        if name.is_unknown() {
            return Ok(Val::UNKNOWN);
        }
        args.spend(name.weight())?;
        let text = args.text(2 * position)?;
        if !names.insert(text) {
            return Err(args.fault(&format!("is given the name {} twice", name.quoted())));
        }
        members.push((text, value.clone()));
    }
    Ok(Val::object(members)?.secret_if(pairs.iter().any(|[name, _]| name.secret)))
}

fn coalesce(args: &Args) -> Result<Val, Fault> {
    let first = args.values.iter().find(|value| !value.is_null());
    let mut passed = args.values.iter().take_while(|value| value.is_null());
    let secret = passed.any(|value| value.secret);
    Ok(first.cloned().unwrap_or(Val::NULL).secret_if(secret))
}

fn contains(args: &Args) -> Result<Val, Fault> {
    let (within, wanted) = (args.get(0), args.get(1));
    let mut secret = within.secret || wanted.has_secret();
    args.spend(
        wanted.weight()
            + if within.is_array() {
                within.weight()
            } else {
                within.breadth()
            },
    )?;
    let (found, unsure) = match &within.data {
        _ if wanted.has_unknown() => (false, true),
        Data::Unknown(_) => (false, true),
        Data::Text(text) => (text.contains(args.text(1)?), false),
        Data::Object(_) | Data::Partial(..) => {
            (within.get(args.text(1)?).is_some(), within.is_unknown())
        }
        Data::Array(_) => {
            secret |= within.has_secret();
            let wanted = wanted.fingerprint();
            (
                within.items().any(|item| item.fingerprint() == wanted),
                within.has_unknown(),
            )
        }
        _ => return Err(args.expected(0, "a string, an array or an object")),
    };
    if unsure && !found {
        return Ok(Val::UNKNOWN);
    }
    Ok(Val::from(found).secret_if(secret))
}

fn measure(args: &Args, result: fn(usize) -> Val) -> Result<Val, Fault> {
    let value = args.get(0);
    let length = match &value.data {
        Data::Unknown(_) | Data::Partial(..) => return Ok(Val::UNKNOWN),
        Data::Null => 0,
        Data::Text(text) => {
            args.spend(value.weight())?;
            units(text)
        }
        Data::Array(_) => value.items().len(),
        Data::Object(_) => value.members().len(),
        _ => return Err(args.expected(0, "a string, an array or an object")),
    };
    Ok(result(length).secret_if(value.secret))
}

fn end(args: &Args, last: bool) -> Result<Val, Fault> {
    let position = |length: usize| if last { length.saturating_sub(1) } else { 0 };
    if let Ok(text) = args.text(0) {
        return Ok(slice(text, position(units(text)), 1).into());
    }
    let array = args.array(0)?;
    Ok(array
        .item(position(array.items().len()))
        .unwrap_or(Val::NULL))
}

fn count(args: &Args) -> Result<usize, Fault> {
    Ok(usize::try_from(args.int(1)?).unwrap_or(0))
}

fn part(args: &Args, start: usize, length: usize) -> Result<Val, Fault> {
    match args.text(0) {
        Ok(text) => Ok(slice(text, start, length).into()),
        Err(_) => Ok(Val::array(args.array(0)?.items().skip(start).take(length))?),
    }
}

fn from_end(array: &Val, distance: i64) -> Option<Val> {
    array.item(
        array
            .items()
            .len()
            .checked_sub(usize::try_from(distance).ok()?)?,
    )
}

fn range(args: &Args) -> Result<Val, Fault> {
    let (start, count) = (args.int(0)?, args.int(1)?);
    match start.checked_add(count) {
        Some(end) if (0..=10_000).contains(&count) && end <= i64::from(i32::MAX) => {
            Ok(Val::array((start..end).map(Val::from))?)
        }
        _ => Err(args.fault("makes up to 10000 integers of 32 bits")),
    }
}

/// The items of the one argument, which must all be of one `kind`; `None` if one is unknown.
fn nested(args: &Args, kind: &str, fits: fn(&Val) -> bool) -> Result<Option<Vec<Val>>, Fault> {
    let items: Vec<_> = args.array(0)?.items().collect();
    if items.iter().any(Val::is_unknown) {
        return Ok(None);
    }
    if !items.iter().all(fits) {
        return Err(args.fault(&format!("takes an array of {kind}")));
    }
    args.spend(items.iter().map(Val::breadth).sum())?;
    Ok(Some(items))
}

fn flatten(args: &Args) -> Result<Val, Fault> {
    let Some(arrays) = nested(args, "arrays", Val::is_array)? else {
        return Ok(Val::UNKNOWN);
    };
    Ok(Val::array(arrays.iter().flat_map(Val::items))?)
}

fn sorted(object: &Val) -> Vec<Member> {
    let mut members: Vec<_> = object.members().collect();
    members.sort_by_cached_key(|(key, _)| upper(key));
    members
}

fn items(args: &Args) -> Result<Val, Fault> {
    let mut pairs = Vec::new();
    for (key, value) in sorted(&args.object(0)?) {
        args.spend(3)?;
        pairs.push(Val::object([("key", key.into()), ("value", value)])?);
    }
    Ok(Val::array(pairs)?)
}

fn distinct(args: &Args, items: Vec<Val>) -> Result<Val, Fault> {
    if items.iter().any(Val::has_unknown) {
        return Ok(Val::UNKNOWN);
    }
    args.spend(items.iter().map(Val::weight).sum())?;
    // Dropping an item reveals that it equals another, which matters if either is secret.
    let (mut seen, count) = (HashSet::new(), items.len());
    let secret = items.iter().any(Val::has_secret);
    let kept = Val::array(
        items
            .into_iter()
            .filter(|item| seen.insert(item.fingerprint())),
    )?;
    let dropped = kept.items().len() < count;
    Ok(kept.secret_if(secret && dropped))
}

fn union(args: &Args) -> Result<Val, Fault> {
    let given = || args.values.iter().filter(|value| !value.is_null());
    if given().all(Val::is_array) {
        return distinct(args, given().flat_map(Val::items).collect());
    }
    if !given().all(Val::is_object) {
        return Err(args.fault("takes either arrays or objects"));
    }
    given().try_fold(Val::NULL, |merged, next| merge(args, &merged, next))
}

/// Objects merge at every depth and null replaces nothing. A member that is given again moves to
/// the end, in its new spelling.
fn merge(args: &Args, old: &Val, new: &Val) -> Result<Val, Fault> {
    let _deeper = args.frame.run.budget.descend(1)?;
    if new.is_null() {
        return Ok(old.clone().secret_if(new.secret));
    }
    if new.is_object() && old.is_unknown() {
        return Ok(args.frame.run.unknown("union", [old, new]));
    }
    if new.is_unknown() {
        return Ok((new.clone()).traced(|| args.frame.run.tracer.derive("union", [old, new])));
    }
    if !(new.is_object() && old.is_object()) {
        return Ok(new.clone());
    }
    args.spend(old.breadth() + new.breadth())?;
    let mut members: Vec<_> = old.members().map(Some).collect();
    let keys = old.members().map(|(key, _)| upper(&key));
    let positions: HashMap<_, _> = keys.zip(0..).collect();
    for (key, value) in new.members() {
        let earlier = positions
            .get(&upper(&key))
            .and_then(|&at: &usize| members[at].take());
        let value = match earlier {
            Some((_, earlier)) => merge(args, &earlier, &value)?,
            None => value,
        };
        members.push(Some((key, value)));
    }
    Ok(Val::object(members.into_iter().flatten())?.secret_if(old.secret || new.secret))
}

fn intersection(args: &Args) -> Result<Val, Fault> {
    let first = args.get(0);
    let is_like_first = |value: &Val| {
        value.is_array() == first.is_array() && (value.is_array() || value.is_object())
    };
    if !args.values.iter().all(is_like_first) {
        return Err(args.fault("takes either arrays or objects"));
    }
    let parts = |value: &Val| -> Vec<Member> {
        value
            .items()
            .map(|item| ("".into(), item))
            .chain(value.members())
            .collect()
    };
    let key = |(name, value): &Member| (name.clone(), value.fingerprint());
    let mut common = parts(&first);
    for other in args.values {
        let mut present: HashSet<_> = parts(other).iter().map(key).collect();
        common.retain(|part| present.remove(&key(part)));
    }
    if first.is_array() {
        return Ok(Val::array(common.into_iter().map(|(_, item)| item))?);
    }
    Ok(Val::object(common)?)
}

/// A member that is given again keeps its place and its first spelling.
fn shallow_merge(args: &Args) -> Result<Val, Fault> {
    let Some(objects) = nested(args, "objects", |item| item.is_object() || item.is_null())? else {
        return Ok(Val::UNKNOWN);
    };
    let (mut members, mut positions) = (Vec::<Member>::new(), HashMap::new());
    for (key, value) in objects.iter().flat_map(Val::members) {
        let position = *positions.entry(upper(&key)).or_insert(members.len());
        match members.get_mut(position) {
            Some(member) => member.1 = value,
            None => members.push((key, value)),
        }
    }
    Ok(Val::object(members)?.secret_if(objects.iter().any(|object| object.secret)))
}
