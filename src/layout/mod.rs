//! Folder and file names to scopes and back, as AzOps lays them out. No I/O.

mod identity;
mod kind;
mod names;
mod scopes;
#[cfg(test)]
mod tests;

pub use identity::generated_id;
pub use kind::{FileKind, Language, classify, stem};
pub use names::{child_file_name, clean, deployment_name, resource_file_name, scope_folder_name};
pub use scopes::Layout;

pub use crate::generated::{is_generated, looks_generated, marker_kind};
