//! Facts about resource types, as data. It does no I/O.

mod inline;
mod kinds;

pub use inline::{InlineList, inline_list_of, inline_lists};
pub use kinds::*;
