//! The part of a resource that one deployment decides.

use serde_json::Value;

use crate::diff;
use crate::id::ResourceId;
use crate::plan::Deploy;
use crate::{catalog, json};

/// One resource as a deployment sends it.
#[derive(Clone, Copy)]
pub struct Sent<'a> {
    pub deploy: &'a Deploy,
    pub id: &'a ResourceId,
    /// As the template declares it.
    pub body: &'a Value,
}

impl<'a> Sent<'a> {
    pub fn all(deploy: &'a Deploy) -> impl Iterator<Item = Self> {
        (deploy.loaded.identified()).map(move |(id, resource)| Self {
            deploy,
            id,
            body: &resource.body,
        })
    }

    /// A live or declared body of the resource, less what this deployment leaves alone or reports
    /// apart: read-only fields, a place that is kept, and the inline children that it does not write.
    pub fn part_of(&self, body: &Value) -> Value {
        let resource_type = self.id.resource_type();
        let members = catalog::WRITABLE_MEMBERS.iter().filter_map(|&member| {
            let value = json::get(body, &[member]).filter(|value| !value.is_null())?;
            Some((member, value.clone()))
        });
        let mut part: Value = members.collect();
        for list in catalog::inline_lists(&resource_type) {
            self.keep_written_children(list, &mut part);
        }
        if self.deploy.places.iter().any(|place| place.id == *self.id) {
            remove_property(&mut part, "details");
        }
        catalog::strip_read_only(&resource_type, &mut part);
        part
    }

    /// Whether Azure has another value than one that was sent.
    pub fn is_contradicted_by(&self, live: &Value) -> bool {
        let unmet = diff::unmet(&self.id.resource_type(), &self.part_of(self.body), live);
        unmet.iter().any(|property| property.after.is_some())
    }

    fn keep_written_children(&self, list: &catalog::InlineList, part: &mut Value) {
        if json::get(self.body, &["properties"]).is_some_and(json::is_unknown) {
            return;
        }
        let Some(declared) = list.of(self.body) else {
            return remove_property(part, list.property);
        };
        let named = list.children(self.id, self.body);
        let is_written = |child: ResourceId| {
            named.iter().any(|(own, _)| *own == child) && self.deploy.sends_as_written(&child)
        };
        if declared
            .as_array()
            .is_some_and(|all| all.len() == named.len())
            && let Some(Value::Array(items)) = json::get_mut(part, &["properties", list.property])
        {
            items.retain(|item| list.child_id(self.id, item).is_none_or(is_written));
        }
    }
}

fn remove_property(body: &mut Value, name: &str) {
    if let Some(Value::Object(properties)) = json::get_mut(body, &["properties"]) {
        properties.retain(|key, _| !key.eq_ignore_ascii_case(name));
    }
}
