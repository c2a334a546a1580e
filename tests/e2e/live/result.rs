//! The result of a push is what happened in Azure.
