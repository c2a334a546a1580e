//! What a push makes, and Azure may not know everywhere at once.

use crate::id::Name;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Created {
    ManagementGroup(Name),
    /// Of a policy, a set or a role.
    Definition(Name),
    Principal,
}
