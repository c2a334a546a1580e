//! Asks Azure what a plan had to presume.

use futures::future::try_join_all;

use super::{by_id, unread};
use crate::arm::{self, Client, Route};
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Answers, Collection, Questions};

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

/// Whether Azure will not answer however often it is asked: about a management group that this push
/// has yet to create, say, or about eligible roles without a licence. Nothing is concluded from that.
fn is_refusal(error: &arm::Error) -> bool {
    error.is_denied() || matches!(error.status(), Some(400 | 403..=405 | 409))
}

fn route(Collection { at, resource_type }: &Collection) -> Route {
    let version = match *resource_type {
        catalog::ELIGIBILITY_SCHEDULE => "2020-10-01",
        other => catalog::api_version(other).unwrap_or_default(),
    };
    let route = Route::new(at, version)
        .join("providers")
        .join(resource_type);
    match *resource_type {
        // One list has every lock of a subscription.
        catalog::LOCK => route,
        catalog::ROLE_ASSIGNMENT | catalog::ELIGIBILITY_SCHEDULE => {
            route.query("$filter", "atScope()")
        }
        _ => route.query("$filter", "atExactScope()"),
    }
}
