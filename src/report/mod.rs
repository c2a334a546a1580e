//! What a command found or did, and the terminal, Markdown and JSON views of it.
//!
//! Views decide nothing: all three show the one value in [`Report`].

mod model;

pub use model::*;
