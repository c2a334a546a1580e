//! Which types Azure does not return after a write.
