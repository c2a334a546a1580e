//! Commits and the working directory as read-only trees of files, and what has been deployed.
//!
//! Trees are compared by content alone: neither the index nor rename detection decides what
//! changed. Nothing here opens a connection or writes a file of the working directory.

mod commit;
mod error;
mod ledger;
mod pulls;
mod range;
mod repo;
mod sparse;
mod stat_cache;
#[cfg(test)]
mod tests;
mod tree;
mod working;

pub use commit::TRAILER as PULL_TRAILER;
pub use error::Error;
pub use ledger::Ledger;
pub use range::{Range, RangeRequest};
pub use repo::{CommitId, Repo, relative_to};
pub use tree::{ContentId, Tree};
