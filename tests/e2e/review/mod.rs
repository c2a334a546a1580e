//! What a reviewer is shown, and that the approved plan is the one applied.

mod access;
mod order;
mod takeover;
mod unknowns;
