//! The edits and deletions that Azure never accepts.

use serde_json::Value;

use crate::id::ResourceId;
use crate::sandbox::message::{Call, Failure};
use crate::sandbox::tenant::Tenant;

pub fn check_write(
    _tenant: &mut Tenant,
    _id: &ResourceId,
    _body: &Value,
    _previous: Option<&Value>,
    _call: &Call,
) -> Result<(), Failure> {
    Ok(())
}

pub fn check_deletion(_id: &ResourceId, _body: &Value) -> Result<(), Failure> {
    Ok(())
}
