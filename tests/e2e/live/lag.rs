//! A push waits for Azure to agree with itself.
