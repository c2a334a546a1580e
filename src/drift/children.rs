//! Finds the inline children, such as subnets and rules, that Azure has and no file declares.

use serde_json::Value;

use super::declared::Wanted;
use crate::catalog::{self, InlineList};
use crate::diff::{self, Property};
use crate::id::ResourceId;
use crate::json;
use crate::model::{Lookup, Model};

/// The live children of one resource that no written file is known to declare.
#[derive(Default)]
pub struct Added {
    /// Those in the lists that the tree keeps. They are drift.
    pub undeclared: Vec<Property>,
    /// The paths of the lists with a child that a file may declare under a computed name.
    pub unclaimed: Vec<String>,
    /// The paths of those in the lists that the tree leaves to others.
    pub unlisted: Vec<String>,
}

pub fn added(model: &Model, parent: Wanted, live: &Value) -> Added {
    let mut added = Added::default();
    for list in catalog::inline_lists(&parent.id.resource_type()) {
        let list_path = diff::member_path("properties", list.property);
        let written = match diff::nearest(&parent.resource.body, &list_path) {
            Some(Value::Array(written)) => Some(&written[..]),
            None | Some(Value::Null) => None,
            // The list is unknown or secret, which is named with the other such values.
            Some(_) => continue,
        };
        let items = json::items(live, &["properties", list.property]);
        for (path, item) in diff::added_items(&list_path, written.unwrap_or_default(), items) {
            let Some(child) = list.child_id(parent.id, item) else {
                continue;
            };
            match model.written_owner(&child, item) {
                Lookup::Unknown(_) => added.unclaimed.push(list_path.clone()),
                Lookup::Found(_) if is_declared_elsewhere(model, parent, &child, item) => {}
                _ if written.is_none() && has_pulled_file(model, &child) => {}
                _ if written.is_none() && !is_kept_as_children(model, parent.id, list) => {
                    added.unlisted.push(path)
                }
                Lookup::Found(_) | Lookup::Absent => {
                    let mut shown = item.clone();
                    catalog::strip_read_only(&child.resource_type(), &mut shown);
                    added.undeclared.push(Property {
                        path,
                        before: None,
                        after: Some(shown),
                    });
                }
            }
        }
    }
    added.unclaimed.dedup();
    added
}

/// Whether written files declare the items of a list as resources of their own. Peerings never
/// count, as the other network's owner often makes them.
fn is_kept_as_children(model: &Model, parent: &ResourceId, list: &InlineList) -> bool {
    !list.kept_if_omitted
        && (model.children_nearby(parent, list).iter()).any(|child| child.is_written())
}

fn has_pulled_file(model: &Model, child: &ResourceId) -> bool {
    let pulled = model.pulled_declarations(child);
    pulled.iter().any(|found| !found.inline)
}

/// Whether a live item is declared outside its parent's own list.
///
/// The id does not settle it for an access policy, which shares it with the principal's other policies.
fn is_declared_elsewhere(model: &Model, parent: Wanted, child: &ResourceId, item: &Value) -> bool {
    let is_for_an_application = |policy: &Value| {
        json::get(policy, &["applicationId"]).is_some_and(|id| !id.is_null() && id != "")
    };
    model.declarations(child).iter().any(|found| {
        let is_in_own_list = found.inline && found.file() == parent.file;
        found.is_written()
            && !is_in_own_list
            && is_for_an_application(&found.body) == is_for_an_application(item)
    })
}
