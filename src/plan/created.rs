//! What a push makes, and Azure may not know everywhere at once.

use crate::id::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Created {
    ManagementGroup(Name),
    ResourceGroup(Name),
    /// Of a policy or a set.
    Definition(Name),
    Role(Name),
    Principal,
    /// A new place in the hierarchy for a subscription or a management group.
    Place,
}
