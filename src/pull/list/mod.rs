//! The first stage: reads the hierarchy, and lists the objects in it in bulk.
//!
//! A listing that fails is recorded as a gap, so that it never counts as an absence.

mod bulk;
mod children;
mod hierarchy;
mod listings;
mod missing;
mod queries;
mod reader;

pub use self::children::children;
use super::azure::Azure;
use super::live::{Filters, LiveTenant};
use super::problems::Problems;
use crate::diagnostic::Diagnostic;
use crate::id::{ResourceId, Scope};
use crate::model::Model;

/// Lists all that the settings ask for within `scopes`, except child resources.
///
/// `recent` holds the ids that pushes have lately written.
pub async fn tenant<'a>(
    azure: Azure<'_>,
    model: &Model<'a>,
    scopes: &[Scope],
    recent: &[ResourceId],
    filters: Filters,
    problems: &mut Problems,
) -> Result<LiveTenant<'a>, Diagnostic> {
    azure.begin("Reading management groups and subscriptions", 0);
    let mut unread = Problems::default();
    let (is_own_tenant, hierarchy) = tokio::join!(
        crate::tenant::check(&model.layout, azure.client),
        hierarchy::read(azure.client, model, scopes, recent, &mut unread)
    );
    // In another tenant every scope is missing, which is not worth saying.
    is_own_tenant?;
    for problem in unread.diagnostics {
        problems.warn_incomplete(problem);
    }
    let mut live = LiveTenant::new(model.settings, hierarchy?, filters);
    bulk::read(azure, recent, &mut live, problems).await?;
    Ok(live)
}
