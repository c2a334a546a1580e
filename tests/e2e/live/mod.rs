//! Azure as it is: late, strict and not quite the same in every answer.

mod comparison;
mod jams;
mod lag;
pub mod landing_zone;
mod listings;
mod result;
