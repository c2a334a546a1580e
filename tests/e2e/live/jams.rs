//! No commit jams the pushes after it.
