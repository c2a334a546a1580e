//! Whole commands, run against a temporary git repository and the sandbox on loopback.

mod azops_cases;
mod bicep;
mod demo;
mod doctor;
mod drift;
mod serving;
mod sign_in;
mod support;
mod usage;
