//! azsync keeps a git repository and an Azure tenant in step.
//!
//! The interface is the command line; `docs/architecture.md` describes the modules.

mod arm;
mod catalog;
mod cli;
mod diagnostic;
mod diff;
mod id;
mod json;
mod path;
mod report;

pub use cli::run;
