//! Names, scopes and resource ids. They compare without regard to case and keep their spelling.
//!
//! No other module splits an id.

mod name;
mod resource;
mod scope;

pub use name::Name;
pub use resource::{InvalidId, ResourceId};
pub use scope::Scope;

#[cfg(test)]
mod tests;
