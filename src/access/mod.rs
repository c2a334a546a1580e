//! What roles make of a model and of a plan. It asks Azure nothing, and knows no report.

mod permissions;
mod roles;

pub use roles::Roles;
