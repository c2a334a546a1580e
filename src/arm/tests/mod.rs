//! The client against scripted loopback servers. Only `recorded` uses Azure's own replies; the
//! rest are invented, in the shapes that Microsoft documents.

mod config;
mod deployments;
mod graph;
mod lag;
mod pacing;
mod recorded;
mod registration;
mod requests;
mod secrecy;
mod server;
mod sign_in;
mod stacks;
mod tenant;
mod what_if;

use serde_json::json;

use super::{Deployment, Route};
use crate::id::ResourceId;

const GROUP: &str = "/subscriptions/s1/resourceGroups/rg";

fn group() -> ResourceId {
    GROUP.parse().unwrap()
}

fn things() -> Route {
    Route::new("/things", "1")
}

fn deployment(scope: &str) -> Deployment {
    Deployment {
        scope: scope.parse().unwrap(),
        name: "d1".into(),
        location: "westeurope".into(),
        template: json!({ "resources": [] }),
        parameters: json!({ "password": { "value": "hunter2" } })
            .as_object()
            .unwrap()
            .clone(),
    }
}
