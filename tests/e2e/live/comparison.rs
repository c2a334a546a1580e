//! Drift is neither noisy nor silent.
