//! Whole commands, run against a temporary git repository and the sandbox on loopback.

mod support;
mod usage;
