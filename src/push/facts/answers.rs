//! Asks Azure what a plan had to presume.

use std::collections::BTreeSet;

use futures::future::try_join_all;

use super::{by_id, collection, unread};
use crate::arm::{self, Client, Route};
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Answers, Collection, Definitions, Deletion, Questions};

pub async fn to(client: &Client, questions: &Questions) -> Result<Answers, Diagnostic> {
    let collections = questions.collections.iter().map(|collection| async move {
        let bodies = match client.list(route(collection)).await {
            Ok(bodies) => bodies,
            Err(error) if error.is_absent() => Vec::new(),
            Err(error) if is_refusal(&error) => return Ok(None),
            Err(error) => {
                let what = format!("cannot list `{}`", route(collection));
                return Err(error.diagnostic(Code::ReadFailed, what));
            }
        };
        Ok(Some((collection.clone(), by_id(bodies))))
    });
    let resources = questions.resources.iter().map(|(id, version)| async move {
        match client.read(id, version.as_deref()).await {
            Ok(body) => Ok(Some((id.clone(), body))),
            Err(error) if is_refusal(&error) => Ok(None),
            Err(error) => Err(unread(&error, id)),
        }
    });
    let (collections, resources) =
        tokio::try_join!(try_join_all(collections), try_join_all(resources))?;
    Ok(Answers {
        collections: collections.into_iter().flatten().collect(),
        resources: resources.into_iter().flatten().collect(),
    })
}

/// The roles, definitions and sets that the successors of these deletions need.
pub async fn definitions(
    client: &Client,
    deletions: &[&Deletion],
) -> Result<Definitions, Diagnostic> {
    let successors = deletions.iter().flat_map(|deletion| &deletion.successors);
    let needs: BTreeSet<_> = successors.flat_map(|successor| &successor.needs).collect();
    let reads = needs.into_iter().map(|id| async move {
        let mut read = client.read(id, None).await;
        // A role that its grant's scope does not know may still be the tenant's.
        let at_tenant = catalog::identity(id);
        if matches!(read, Ok(None)) && at_tenant != *id {
            read = client.read(&at_tenant, None).await;
        }
        match read {
            Ok(body) => Ok(Some((id.clone(), body))),
            Err(error) if is_refusal(&error) => Ok(None),
            Err(error) => Err(unread(&error, id)),
        }
    });
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

/// Whether Azure will not answer however often it is asked: about a management group that this push
/// has yet to create, say, or about eligible roles without a licence. Nothing is concluded from that.
fn is_refusal(error: &arm::Error) -> bool {
    error.is_denied() || matches!(error.status(), Some(400 | 403..=405 | 409))
}

fn route(Collection { at, resource_type }: &Collection) -> Route {
    let route = collection(at, resource_type);
    match catalog::scope_filter(resource_type) {
        Some(filter) => route.query("$filter", filter),
        None => route,
    }
}
