//! The one table of how Azure lags behind itself: the sign, what it follows, and for how long.

use std::time::Duration;

/// One way in which Azure is late.
#[derive(Debug, PartialEq, Eq)]
pub struct Lag {
    pub(super) sign: Sign,
    /// It is lag only after one of these. With none, it always is.
    pub follows: &'static [Deed],
    pub(super) patience: Duration,
    /// What completes "waiting for".
    pub awaited: &'static str,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Sign {
    /// An error with one of the codes, and with the words in its message.
    Error {
        codes: &'static [&'static str],
        words: &'static str,
        naming: Naming,
    },
    Reading(Reading),
}

/// Whether an error's message must name what is new.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Naming {
    No,
    Yes,
    /// Only if it names any management group.
    IfAnyGroup,
}

/// What a read shows when it is behind a write that Azure accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    NoDeployment,
    NoRecord,
    NoResource,
    /// Of a type that is known to show late.
    NoLateResource,
    OldValues,
    Registering,
}

/// Something that a push did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deed {
    NewManagementGroup,
    NewResourceGroup,
    NewDefinition,
    NewRole,
    NewPrincipal,
    Move,
    RemovedLock,
    RemovedGrant,
    RemovedAssignment,
    RemovedFromSet,
    Deployment,
    Registration,
}

#[rustfmt::skip]
pub(super) static TABLE: [Lag; 20] = {
    use {Deed::*, Naming::*, Reading::*};
    [
        // <https://github.com/Azure/azure-cli/issues/28834>, <https://github.com/Azure/bicep-registry-modules/issues/6981>
        lag(Sign::Reading(NoDeployment), &[Deployment], minutes(20), "Azure to show the deployment"),
        lag(Sign::Reading(NoRecord), &[Deployment], seconds(10), "Azure to list what it deployed"),
        // <https://github.com/hashicorp/terraform-provider-azurerm/issues/18268>
        lag(Sign::Reading(NoResource), &[Deployment], seconds(25), "Azure to show what it deployed"),
        lag(Sign::Reading(NoLateResource), &[Deployment], minutes(10), "Azure to show what it deployed"),
        lag(Sign::Reading(OldValues), &[Deployment], seconds(20), "Azure to show the new values"),
        // <https://learn.microsoft.com/en-us/azure/azure-resource-manager/management/resource-providers-and-types>
        lag(Sign::Reading(Registering), &[Registration], minutes(2), "a provider to be registered"),
        // The message names the assignment, not the definition.
        // <https://github.com/Azure/Enterprise-Scale/issues/902>
        lag(error(&["InvalidCreatePolicyAssignmentRequest"], "out of scope", No),
            &[NewDefinition, NewManagementGroup, Move], minutes(30), "Azure Policy to see the definition from this scope"),
        // <https://github.com/Azure/azure-policy/issues/918>
        lag(error(&["PolicyDefinitionNotFound", "PolicySetDefinitionNotFound"], "", Yes),
            &[NewDefinition], minutes(30), "Azure Policy to know the new definition"),
        lag(error(&["RoleDefinitionDoesNotExist"], "", Yes), &[NewRole], minutes(10), "Azure to know the new role"),
        lag(error(&["PrincipalNotFound"], "", No), &[NewPrincipal], minutes(10), "Azure to know the new identity"),
        // <https://github.com/Azure/ResourceModules/issues/981>
        lag(error(&["AuthorizationFailed", "LinkedAuthorizationFailed", "ManagementGroupNotFound"], "", Yes),
            &[NewManagementGroup], minutes(10), "access to the new management group"),
        // <https://github.com/Azure/Azure-Landing-Zones/issues/4194>
        lag(error(&["InvalidTemplateDeployment"], "Authorization failed", Yes),
            &[NewManagementGroup], minutes(10), "access to the new management group"),
        // <https://github.com/Azure/CanadaPubSecALZ/issues/129>
        lag(error(&["BadRequest"], "is required on the management group or its ancestors", IfAnyGroup),
            &[NewManagementGroup], minutes(10), "access to the new management group"),
        // <https://github.com/hashicorp/terraform-provider-azurerm/issues/4682>
        lag(error(&["ResourceGroupNotFound"], "", Yes), &[NewResourceGroup], minutes(10), "Azure to know the new resource group"),
        // <https://github.com/hashicorp/terraform-provider-azurerm/issues/5025>
        lag(error(&["ScopeLocked"], "", No), &[RemovedLock], minutes(5), "a removed lock to stop applying"),
        // <https://github.com/Azure/azure-rest-api-specs/issues/7691>
        lag(error(&["InvalidDeletePolicyDefinitionRequest", "InvalidDeletePolicySetDefinitionRequest"], "", No),
            &[RemovedAssignment, RemovedFromSet], minutes(5), "Azure to see that the definition is no longer in use"),
        lag(error(&["InvalidPolicyDefinitionIdUpdate"], "", No),
            &[RemovedAssignment], minutes(5), "Azure to forget the removed policy assignment"),
        lag(error(&["RoleAssignmentExists", "RoleAssignmentUpdateNotPermitted", "RoleDefinitionHasAssignments"], "", No),
            &[RemovedGrant], minutes(5), "Azure to forget the removed role assignment"),
        // <https://learn.microsoft.com/en-us/azure/azure-resource-manager/templates/deployment-history-deletions>
        lag(error(&["DeploymentQuotaExceeded"], "", No), &[], minutes(2), "Azure to prune the deployment history"),
        lag(error(&[CONCURRENT_WRITE], "", No), &[], minutes(2), "another write to end"),
    ]
};

/// Azure asks for a retry. <https://github.com/pulumi/pulumi-azure-native/pull/4765>
pub(super) const CONCURRENT_WRITE: &str = "ConflictingConcurrentWriteNotAllowed";

impl Lag {
    /// The lag that a reading is the sign of.
    pub fn behind(reading: Reading) -> &'static Self {
        let found = TABLE.iter().find(|lag| lag.sign == Sign::Reading(reading));
        found.expect("the table has a row for each reading")
    }

    /// What it follows, in words.
    pub(super) fn causes(&self) -> String {
        let deeds: Vec<_> = self.follows.iter().map(|deed| deed.words()).collect();
        deeds.join(", or ")
    }
}

impl Deed {
    fn words(self) -> &'static str {
        match self {
            Self::NewManagementGroup => "a new management group",
            Self::NewResourceGroup => "a new resource group",
            Self::NewDefinition => "a new policy definition or set",
            Self::NewRole => "a new role",
            Self::NewPrincipal => "a new identity",
            Self::Move => "a move in the hierarchy",
            Self::RemovedLock => "the removal of a lock",
            Self::RemovedGrant => "the removal of a role assignment",
            Self::RemovedAssignment => "the removal of a policy assignment",
            Self::RemovedFromSet => "the edit or removal of a policy set",
            Self::Deployment => "a deployment",
            Self::Registration => "a registration",
        }
    }
}

/// A length of time in words.
pub(super) fn span(time: Duration) -> String {
    match time.as_secs() {
        1 => "1 second".to_owned(),
        seconds @ 120.. if seconds % 60 == 0 => format!("{} minutes", seconds / 60),
        seconds => format!("{seconds} seconds"),
    }
}

const fn lag(
    sign: Sign,
    follows: &'static [Deed],
    patience: Duration,
    awaited: &'static str,
) -> Lag {
    Lag {
        sign,
        follows,
        patience,
        awaited,
    }
}

const fn error(codes: &'static [&'static str], words: &'static str, naming: Naming) -> Sign {
    Sign::Error {
        codes,
        words,
        naming,
    }
}

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

const fn minutes(count: u64) -> Duration {
    seconds(60 * count)
}
