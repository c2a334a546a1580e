//! A pull does not take Azure's listings for the whole truth.
