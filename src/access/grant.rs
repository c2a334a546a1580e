//! One role that one principal has at one scope, read from a role assignment or a request.

use serde_json::Value;

use super::roles::guid;
use crate::catalog::{self, ASSIGNMENT_REQUEST, ELIGIBILITY_REQUEST, ROLE_ASSIGNMENT};
use crate::id::{Name, ResourceId, Scope};
use crate::json;
use crate::model::{Loaded, Model};
use crate::path::RepoPath;
use crate::template::{Presence, Provenance, Resource};

/// The types that give a role.
pub(super) const TYPES: [&str; 3] = [ROLE_ASSIGNMENT, ELIGIBILITY_REQUEST, ASSIGNMENT_REQUEST];

/// What stands for a role or a condition that only Azure knows.
pub(super) const UNKNOWN: &str = "(unknown)";

/// The types whose outputs may be anybody's principal.
const SCRIPTS: [&str; 2] = [catalog::DEPLOYMENT, "Microsoft.Resources/deploymentScripts"];

/// A part that is secret, or that only Azure knows, is None.
#[derive(Clone, Default)]
pub struct Grant {
    pub(super) id: Option<ResourceId>,
    /// Its GUID.
    pub(super) role: Option<Name>,
    pub principal: Option<Name>,
    pub principal_type: Option<String>,
    /// The resource whose identity the principal is.
    pub identity_of: Option<ResourceId>,
    /// None is the tenant.
    pub scope: Option<ResourceId>,
    pub is_eligible: bool,
    pub condition: Option<String>,
    pub file: Option<RepoPath>,
    pub(super) request: Option<Request>,
    /// When a requested role ends, as the request says it. Null if it does not.
    pub(super) expiration: Value,
    /// What else only Azure knows of it.
    pub(super) doubt: Option<&'static str>,
    pub(super) provenance: Provenance,
}

/// What a request to Privileged Identity Management asks for.
/// <https://learn.microsoft.com/en-us/rest/api/authorization/role-eligibility-schedule-requests/create>
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Request {
    Assign,
    Update,
    Remove,
}

impl Grant {
    /// As Azure or a file has it under a known id.
    pub(super) fn of(id: &ResourceId, body: &Value) -> Self {
        Self {
            id: Some(id.clone()),
            scope: id.base(),
            ..Self::of_body(&id.resource_type(), body)
        }
    }

    /// As a unit declares it. None if the resource gives no role.
    pub(super) fn declared(loaded: &Loaded, resource: &Resource) -> Option<Self> {
        let resource_type = resource.actual_type().filter(|own| is_type(own))?;
        let mut grant = Self::of_body(&resource_type, &resource.body);
        let sources = resource.sources_of(&["properties", "principalId"]);
        if let [source] = &sources[..]
            && !SCRIPTS.iter().any(|script| source.is_type(script))
        {
            grant.identity_of = Some(source.clone());
        }
        let written = resource.resource_type.as_deref().unwrap_or_default();
        let names_its_scope = catalog::extension_type(written).is_some();
        (grant.scope, grant.doubt) = match (&resource.scope, &resource.id) {
            (None, _) => (
                loaded.deployment.scope.id(),
                Some("only Azure knows its scope; this is that of its deployment"),
            ),
            (Some(_), None) if names_its_scope => (
                resource.base.clone(),
                Some("it is on one resource in this scope, and only Azure knows its name"),
            ),
            (Some(_), id) => (
                id.as_ref()
                    .map_or_else(|| resource.base.clone(), ResourceId::base),
                (resource.presence == Presence::Maybe)
                    .then_some("only Azure knows whether it is deployed"),
            ),
        };
        Some(Self {
            id: resource.id.clone(),
            file: Some(loaded.unit.path().clone()),
            provenance: resource.provenance.clone(),
            ..grant
        })
    }

    /// The grants of a unit whose ids only Azure knows.
    pub(super) fn unnamed(loaded: &Loaded) -> impl Iterator<Item = Self> {
        let resources = loaded.resources().filter(|resource| resource.id.is_none());
        resources.filter_map(|resource| Self::declared(loaded, resource))
    }

    fn of_body(resource_type: &str, body: &Value) -> Self {
        let properties = json::get(body, &["properties"]).unwrap_or(&Value::Null);
        let known = |key| json::get_str(properties, &[key]).filter(|text| *text != json::MASK);
        let request = match known("requestType").map(str::to_lowercase).as_deref() {
            Some("adminremove" | "selfdeactivate") => Request::Remove,
            Some("adminupdate" | "adminextend" | "selfextend") => Request::Update,
            _ => Request::Assign,
        };
        let condition = match json::get(properties, &["condition"]) {
            None | Some(Value::Null) => None,
            Some(Value::String(text)) => Some(Vec::from_iter(text.split_whitespace()).join(" ")),
            Some(_) => Some(UNKNOWN.to_owned()),
        };
        let expiration = json::get(properties, &["scheduleInfo", "expiration"]).filter(|end| {
            json::get_str(end, &["type"])
                .is_none_or(|kind| !kind.eq_ignore_ascii_case("NoExpiration"))
        });
        Self {
            role: known("roleDefinitionId").map(guid),
            principal: known("principalId").map(guid),
            principal_type: known("principalType").map(str::to_owned),
            is_eligible: resource_type.eq_ignore_ascii_case(ELIGIBILITY_REQUEST),
            condition: condition.filter(|text| !text.is_empty()),
            request: (!resource_type.eq_ignore_ascii_case(ROLE_ASSIGNMENT)).then_some(request),
            expiration: expiration.cloned().unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Whether both are certain to give one role to one principal at one scope, on whatever condition.
    pub(super) fn is_same_role_as(&self, other: &Self) -> bool {
        let is_made_alike = self.provenance.is_same_as(&other.provenance);
        // Azure lets no assignment change its principal.
        let is_same_identity = self.id.is_some()
            && self.identity_of.is_some()
            && (&self.id, &self.identity_of) == (&other.id, &other.identity_of);
        self.key() == other.key()
            && (self.role.is_some() || is_made_alike)
            && (self.principal.is_some() || is_made_alike || is_same_identity)
            && (self.doubt.is_none() && other.doubt.is_none() || is_made_alike)
    }

    /// Whether two declarations ask for the same in all that a report shows.
    pub(super) fn is_repeat_of(&self, other: &Self) -> bool {
        self.key() == other.key()
            && self.identity_of == other.identity_of
            && self.condition == other.condition
            && self.request == other.request
            && self.expiration == other.expiration
    }

    /// What is equal in grants of the same role.
    pub(super) fn key(&self) -> Key {
        let (role, principal) = (self.role.clone(), self.principal.clone());
        (self.scope.clone(), role, principal, self.is_eligible)
    }

    /// Whether they are certain to have another role or principal.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        [
            (&self.role, &other.role),
            (&self.principal, &other.principal),
        ]
        .iter()
        .any(|pair| matches!(pair, (Some(own), Some(other)) if own != other))
    }

    pub(super) fn has_known_condition(&self) -> bool {
        !matches!(self.condition.as_deref(), Some(UNKNOWN | json::MASK))
    }

    /// Takes what it lacks from another account of the same grant.
    pub(super) fn completed_by(self, other: &Self) -> Self {
        if self.differs_from(other) {
            return self;
        }
        Self {
            role: self.role.or_else(|| other.role.clone()),
            principal: self.principal.or_else(|| other.principal.clone()),
            principal_type: self.principal_type.or_else(|| other.principal_type.clone()),
            identity_of: self.identity_of.or_else(|| other.identity_of.clone()),
            file: self.file.or_else(|| other.file.clone()),
            ..self
        }
    }

    /// Looks in the pulled files of some trees for the resource whose identity the principal is.
    pub(super) fn find_identity(&mut self, models: &[&Model]) {
        let may_be_one = (self.principal_type.as_deref())
            .is_none_or(|kind| kind.eq_ignore_ascii_case("ServicePrincipal"));
        if let (None, Some(principal), true) = (&self.identity_of, &self.principal, may_be_one) {
            let scope = self.scope.as_ref().map_or(Scope::Tenant, ResourceId::home);
            let mut models = models.iter();
            self.identity_of = models.find_map(|model| model.identity_of(principal, &scope));
        }
    }
}

/// A scope, a role, a principal, and whether that is only eligible.
pub(super) type Key = (Option<ResourceId>, Option<Name>, Option<Name>, bool);

pub(super) fn is_type(resource_type: &str) -> bool {
    TYPES
        .iter()
        .any(|own| own.eq_ignore_ascii_case(resource_type))
}
