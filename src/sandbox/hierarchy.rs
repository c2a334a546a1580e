//! Management groups, subscriptions and the aliases that create them.

use std::collections::HashMap;

use serde_json::{Value, json};
use uuid::Uuid;

use super::access::forbidden;
use super::graph::history;
use super::message::{Answer, Call, Failure, Reply, Request};
use super::paging;
use super::tenant::{self, GROUPS, Group, Position, Subscription, Tenant};
use crate::id::{ResourceId, Scope};
use crate::json;

pub const GROUP_TYPE: &str = "Microsoft.Management/managementGroups";

/// A child of a management group.
#[derive(Clone, Copy)]
pub enum Member<'a> {
    Group(&'a Group),
    Subscription(&'a Subscription),
}

/// The children of each group, by the group's name in lower case.
pub struct Members<'a>(HashMap<String, Vec<Member<'a>>>);

pub fn is_group(key: &str) -> bool {
    key.strip_prefix(GROUPS)
        .is_some_and(|name| !name.contains('/'))
}

pub fn list_tenants(tenant: &Tenant) -> Reply {
    let entry = json!({ "id": format!("/tenants/{}", tenant.id), "tenantId": tenant.id, "tenantCategory": "Home", "displayName": "Sandbox" });
    Reply::ok(&json!({ "value": [entry] }))
}

pub fn list_subscriptions(tenant: &Tenant, request: &Request) -> Answer {
    let listed = tenant
        .subscriptions
        .values()
        .filter(|found| tenant.is_listed(&tenant::key(&found.id())));
    let (value, link) = paging::cut(tenant, request, listed, |found| {
        subscription_body(tenant, found)
    })?;
    let mut body = json!({ "count": { "type": "Total", "value": value.len() }, "value": value });
    if let Some(link) = link {
        body["nextLink"] = link.into();
    }
    Ok(Reply::ok(&body))
}

pub fn list_groups(tenant: &Tenant, request: &Request) -> Answer {
    // A custom role has been seen to get an empty list.
    // See <https://github.com/Azure/azure-rest-api-specs/issues/9140>
    let listed = tenant
        .groups
        .values()
        .filter(|_| !tenant.options.empty_group_list)
        .filter(|group| Member::Group(group).is_listed(tenant, "", &request.call));
    let (value, link) = paging::cut(tenant, request, listed, |group| {
        let properties = json!({ "tenantId": tenant.id, "displayName": group.display_name });
        json!({ "id": group.id(), "type": GROUP_TYPE, "name": group.name, "properties": properties })
    })?;
    Ok(Reply::ok(&json!({ "value": value, "@nextLink": link })))
}

pub fn get_group(tenant: &Tenant, name: &str, request: &Request) -> Answer {
    let group = tenant.group(name).ok_or_else(|| forbidden(&request.path))?;
    let mut body = group_body(tenant, group);
    if request
        .parameter("$expand")
        .is_some_and(|what| what.eq_ignore_ascii_case("children"))
    {
        let scope = tenant::key(&group.id());
        let members = Members::new(tenant, |member| {
            member.is_listed(tenant, &scope, &request.call)
        });
        body["properties"]["children"] = members
            .tree(group, request.is_set("$recurse"))
            .unwrap_or_default();
    }
    Ok(Reply::ok(&body))
}

pub fn list_descendants(tenant: &Tenant, name: &str, request: &Request) -> Answer {
    let scope = format!("{GROUPS}{name}");
    let members = Members::new(tenant, |member| {
        member.is_listed(tenant, &scope, &request.call)
    });
    paging::page(tenant, request, members.descendants(name), |member| {
        let (name, display_name) = member.names();
        let kind = match member {
            Member::Group(_) => GROUP_TYPE.to_owned(),
            Member::Subscription(_) => format!("{GROUP_TYPE}/subscriptions"),
        };
        let parent = json!({ "id": member.parent(tenant).map(Group::id) });
        json!({ "id": member.id(), "type": kind, "name": name, "properties": { "displayName": display_name, "parent": parent } })
    })
}

pub fn group_body(tenant: &Tenant, group: &Group) -> Value {
    let parent = tenant.parent(group).map(|parent| json!({ "id": parent.id(), "name": parent.name, "displayName": parent.display_name }));
    let details = json!({ "version": 0, "updatedTime": "0001-01-01T00:00:00", "updatedBy": null, "parent": parent });
    let properties =
        json!({ "tenantId": tenant.id, "displayName": group.display_name, "details": details });
    json!({ "id": group.id(), "type": GROUP_TYPE, "name": group.name, "properties": properties })
}

pub fn subscription_body(tenant: &Tenant, subscription: &Subscription) -> Value {
    let mut body = json!({
        "id": subscription.id(), "authorizationSource": "RoleBased", "managedByTenants": [],
        "subscriptionId": subscription.subscription_id, "tenantId": tenant.id,
        "displayName": subscription.display_name, "state": subscription.state,
        "subscriptionPolicies": { "locationPlacementId": "Public_2014-09-01", "quotaId": subscription.quota_id, "spendingLimit": "Off" },
    });
    if !subscription.tags.is_empty() {
        body["tags"] = subscription.tags.clone().into();
    }
    body
}

/// A subscription as a child of a group, if it is in that group.
pub fn membership_body(tenant: &Tenant, id: &ResourceId) -> Option<Value> {
    let subscription = tenant.subscriptions.get(&id.name().to_lowercase())?;
    let group = tenant
        .group_above(subscription)
        .filter(|group| tenant::group_of(id.key()) == Some(&group.name.to_lowercase()))?;
    let properties = json!({ "tenant": tenant.id, "displayName": subscription.display_name, "parent": { "id": group.id() }, "state": "Active" });
    Some(
        json!({ "id": id, "type": format!("{GROUP_TYPE}/subscriptions"), "name": id.name(), "properties": properties }),
    )
}

/// Creates, renames or moves a group. What the body leaves out stays as it is.
pub fn put_group(
    tenant: &mut Tenant,
    id: &ResourceId,
    body: &Value,
    call: &Call,
) -> Result<(), Failure> {
    let mut group = match tenant.group(id.name()) {
        Some(group) => group.clone(),
        None => Group {
            name: id.name().to_owned(),
            display_name: id.name().to_owned(),
            parent: tenant.group(&tenant.id).map(|root| root.name.clone()),
            position: Position::Last,
        },
    };
    if let Some(display_name) = json::get_str(body, &["properties", "displayName"]) {
        display_name.clone_into(&mut group.display_name);
    }
    if let Some(parent) = json::get_str(body, &["properties", "details", "parent", "id"])
        .filter(|parent| !parent.is_empty())
    {
        let parent = reachable_group(tenant, parent, call)?;
        if tenant
            .chain(Some(parent))
            .any(|above| above.name == group.name)
        {
            return Err(Failure::new(
                400,
                "BadRequest",
                format!(
                    "The management group '{}' cannot be moved below itself.",
                    group.name
                ),
            ));
        }
        group.parent = Some(parent.name.clone());
    }
    if tenant.group(id.name()).is_none() {
        tenant.start_replicating(id.key(), call.now);
    }
    history::track(tenant, id, call, |tenant| {
        tenant.groups.insert(group.name.to_lowercase(), group);
    });
    Ok(())
}

pub fn check_group_is_empty(tenant: &Tenant, id: &ResourceId) -> Result<(), Failure> {
    if id.name().eq_ignore_ascii_case(&tenant.id)
        || !Members::new(tenant, |_| true)
            .descendants(id.name())
            .is_empty()
    {
        return Err(Failure::new(
            400,
            "BadRequest",
            format!(
                "The management group '{}' is the root or has children, and cannot be deleted.",
                id.name()
            ),
        ));
    }
    Ok(())
}

/// Moves a subscription into a group, or with none to the root.
pub fn move_subscription(
    tenant: &mut Tenant,
    subscription: &str,
    group: Option<&str>,
    call: &Call,
) -> Result<(), Failure> {
    let group = tenant
        .group(group.unwrap_or(&tenant.id))
        .map(|group| group.name.clone());
    edit_subscription(tenant, subscription, call, |found| {
        found.management_group = group
    })
}

pub fn edit_subscription(
    tenant: &mut Tenant,
    subscription: &str,
    call: &Call,
    edit: impl FnOnce(&mut Subscription),
) -> Result<(), Failure> {
    let id = Scope::Subscription(subscription.into())
        .id()
        .ok_or_else(|| forbidden(subscription))?;
    tenant.authorize(id.key(), call.now)?;
    history::track(tenant, &id, call, |tenant| {
        tenant
            .subscriptions
            .entry(subscription.to_lowercase())
            .and_modify(edit);
    });
    Ok(())
}

/// The subscription that a new alias names: an existing one, or one made now.
pub fn subscription_for_alias(
    tenant: &mut Tenant,
    alias: &ResourceId,
    body: &Value,
    call: &Call,
) -> Result<String, Failure> {
    let text =
        |path: &[&str]| json::get_str(&body["properties"], path).filter(|text| !text.is_empty());
    let group =
        text(&["additionalProperties", "managementGroupId"]).or(text(&["managementGroupId"]));
    let group = group
        .map(|id| reachable_group(tenant, id, call).map(|group| group.name.clone()))
        .transpose()?;
    if let Some(existing) = text(&["subscriptionId"]) {
        edit_subscription(tenant, existing, call, |found| {
            found.management_group = group.or(found.management_group.take())
        })?;
        return Ok(existing.to_owned());
    }
    if text(&["billingScope"]).is_none() {
        return Err(Failure::new(
            400,
            "InvalidSubscriptionCreationRequest",
            "A billing scope or a subscription id is required.",
        ));
    }
    let seed = format!("{} {}", alias.key(), tenant.subscriptions.len());
    let subscription = Subscription {
        subscription_id: Uuid::new_v5(&Uuid::NAMESPACE_URL, seed.as_bytes()).to_string(),
        display_name: text(&["displayName"]).unwrap_or(alias.name()).to_owned(),
        management_group: group.or_else(|| Some(tenant.id.clone())),
        state: tenant::enabled(),
        quota_id: tenant::enterprise_agreement(),
        tags: json::get(body, &["properties", "additionalProperties", "tags"])
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default(),
        providers: [].into(),
        features: [].into(),
        position: Position::Last,
    };
    let name = subscription.subscription_id.clone();
    let id = subscription
        .id()
        .parse()
        .expect("a GUID names a subscription");
    history::track(tenant, &id, call, |tenant| {
        tenant.subscriptions.insert(name.clone(), subscription);
    });
    Ok(name)
}

/// The group that a body names, by id or by bare name.
fn reachable_group<'a>(tenant: &'a Tenant, id: &str, call: &Call) -> Result<&'a Group, Failure> {
    let key = tenant::key(id);
    let name = tenant::group_of(&key).unwrap_or(&key);
    tenant.authorize(&format!("{GROUPS}{name}"), call.now)?;
    tenant.group(name).ok_or_else(|| forbidden(id))
}

impl<'a> Member<'a> {
    pub fn id(self) -> String {
        match self {
            Self::Group(group) => group.id(),
            Self::Subscription(subscription) => subscription.id(),
        }
    }

    fn names(self) -> (&'a str, &'a str) {
        match self {
            Self::Group(group) => (&group.name, &group.display_name),
            Self::Subscription(subscription) => {
                (&subscription.subscription_id, &subscription.display_name)
            }
        }
    }

    fn parent(self, tenant: &'a Tenant) -> Option<&'a Group> {
        match self {
            Self::Group(group) => tenant.parent(group),
            Self::Subscription(subscription) => tenant.group_above(subscription),
        }
    }

    fn is_listed(self, tenant: &Tenant, scope: &str, call: &Call) -> bool {
        let key = tenant::key(&self.id());
        tenant.is_listed_at(&key, scope) && !tenant.is_replicating(&key, call.now)
    }
}

impl<'a> Members<'a> {
    pub fn new(tenant: &'a Tenant, keep: impl Fn(Member) -> bool) -> Self {
        let all = tenant
            .groups
            .values()
            .map(Member::Group)
            .chain(tenant.subscriptions.values().map(Member::Subscription));
        let mut members = HashMap::<_, Vec<_>>::new();
        for member in all.filter(|member| keep(*member)) {
            if let Some(parent) = member.parent(tenant) {
                members
                    .entry(parent.name.to_lowercase())
                    .or_default()
                    .push(member);
            }
        }
        Self(members)
    }

    pub fn descendants(&self, name: &str) -> Vec<Member<'a>> {
        let mut found = self.of(name).to_vec();
        let mut next = 0;
        while let Some(&member) = found.get(next) {
            if let Member::Group(group) = member {
                found.extend(self.of(&group.name));
            }
            next += 1;
        }
        found
    }

    fn of(&self, name: &str) -> &[Member<'a>] {
        self.0.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// A group's `children`. A leaf has no such key.
    fn tree(&self, group: &Group, recurse: bool) -> Option<Value> {
        let render = |&member: &Member| {
            let (name, display_name) = member.names();
            let mut child = json!({ "id": member.id(), "type": "/subscriptions", "name": name, "displayName": display_name });
            if let Member::Group(group) = member {
                child["type"] = GROUP_TYPE.into();
                if let Some(children) = recurse.then(|| self.tree(group, true)).flatten() {
                    child["children"] = children;
                }
            }
            child
        };
        let members = self.of(&group.name);
        (!members.is_empty()).then(|| members.iter().map(render).collect())
    }
}
