//! The tenant file: what "Azure" holds and how it behaves, read and changed behind azsync's back.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Repo;
use super::server::Sandbox;

impl Repo {
    pub fn tenant_file(&self) -> PathBuf {
        self.outside("tenant.json")
    }

    /// Replaces the tenant with a copy of `file`.
    pub fn use_tenant(&self, file: &Path) -> &Self {
        fs::write(self.tenant_file(), fs::read(file).unwrap()).unwrap();
        self.sandbox_option("logRequests", true)
    }

    pub fn tenant(&self) -> Value {
        assert!(
            self.sandbox.is_none(),
            "the sandbox owns the tenant file until `stop_serving`"
        );
        serde_json::from_slice(&fs::read(self.tenant_file()).unwrap()).unwrap()
    }

    pub fn edit_tenant(&self, edit: impl FnOnce(&mut Value)) -> &Self {
        let mut tenant = self.tenant();
        edit(&mut tenant);
        fs::write(self.tenant_file(), tenant.to_string()).unwrap();
        self
    }

    /// Sets one of the sandbox's options, such as `denied`, `failing` or `graphLagMs`.
    pub fn sandbox_option(&self, name: &str, value: impl Into<Value>) -> &Self {
        self.edit_tenant(|tenant| tenant["sandbox"][name] = value.into())
    }

    /// The body of a resource, whose id may be in any case.
    pub fn resource(&self, id: &str) -> Option<Value> {
        resources(&mut self.tenant())
            .iter()
            .find(|resource| has_id(resource, id))
            .cloned()
    }

    /// Adds a resource or replaces it. The body has `id`, `name` and `type`, as a GET returns them.
    pub fn put_resource(&self, body: Value) -> &Self {
        self.edit_tenant(|tenant| {
            resources(tenant).retain(|resource| !has_id(resource, body["id"].as_str().unwrap()));
            resources(tenant).push(body);
        })
    }

    pub fn edit_resource(&self, id: &str, edit: impl FnOnce(&mut Value)) -> &Self {
        self.edit_tenant(|tenant| {
            edit(
                resources(tenant)
                    .iter_mut()
                    .find(|resource| has_id(resource, id))
                    .expect(id),
            )
        })
    }

    pub fn remove_resource(&self, id: &str) -> &Self {
        assert!(self.resource(id).is_some(), "no resource {id}");
        self.edit_tenant(|tenant| resources(tenant).retain(|resource| !has_id(resource, id)))
    }

    /// Starts `azsync sandbox` and returns its URL. Later commands reach it as they would Azure, without
    /// `--sandbox`, so they use the real deployed ref, and what it keeps in memory lasts between them.
    pub fn serve(&mut self) -> String {
        let sandbox = Sandbox::start(
            self.bare_command(&["sandbox", "-q"])
                .arg(self.tenant_file()),
        );
        self.sandbox.insert(sandbox).url.clone()
    }

    /// Stops the sandbox process, which saves the tenant.
    pub fn stop_serving(&mut self) {
        self.sandbox.take().expect("a running sandbox").stop();
    }

    pub fn request_log(&self) -> Vec<u8> {
        fs::read(self.outside("tenant.json.requests.jsonl")).unwrap_or_default()
    }
}

fn resources(tenant: &mut Value) -> &mut Vec<Value> {
    tenant["resources"].as_array_mut().unwrap()
}

fn has_id(resource: &Value, id: &str) -> bool {
    resource["id"]
        .as_str()
        .is_some_and(|own| own.to_lowercase() == id.to_lowercase())
}
