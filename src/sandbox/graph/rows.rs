//! One row of a query. It refers to its object, whose body is parsed only if a column needs it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use serde_json::Value;

use super::gaps;
use crate::id::Scope;
use crate::sandbox::tenant::{self, Object};

pub struct Row {
    object: Arc<Object>,
    origin: Arc<Origin>,
    /// Columns that the query made or replaced.
    computed: Vec<(String, Value)>,
}

/// What all the rows of one type share.
pub struct Origin {
    pub tenant_id: String,
    /// The `type` column.
    pub kind: String,
    pub api_version: String,
}

/// A row while it is being read.
pub struct Cells<'a> {
    row: &'a Row,
    body: OnceCell<Value>,
}

impl Row {
    pub fn new(object: Arc<Object>, origin: Arc<Origin>) -> Self {
        Self {
            object,
            origin,
            computed: Vec::new(),
        }
    }

    pub fn set(&mut self, column: &str, value: Value) {
        self.computed.retain(|(name, _)| name != column);
        self.computed.push((column.to_owned(), value));
    }

    pub fn cells(&self) -> Cells<'_> {
        Cells {
            row: self,
            body: OnceCell::new(),
        }
    }
}

impl Cells<'_> {
    /// An unset string column is empty, and an unset object column is null.
    pub fn get(&self, column: &str) -> Cow<'_, Value> {
        let Row {
            object,
            origin,
            computed,
        } = self.row;
        if let Some((_, value)) = computed.iter().find(|(name, _)| name == column) {
            return Cow::Borrowed(value);
        }
        let stored = || {
            self.body
                .get_or_init(|| gaps::row_body(object))
                .get(column)
                .filter(|value| !value.is_null())
        };
        let text = |text: &str| Cow::Owned(text.into());
        match column {
            "id" => text(object.id.as_str()),
            "type" => text(&origin.kind),
            "tenantId" => text(&origin.tenant_id),
            "apiVersion" => text(&origin.api_version),
            "subscriptionId" => text(tenant::subscription_of(object.id.key()).unwrap_or_default()),
            "resourceGroup" => match object.id.as_scope().unwrap_or_else(|| object.id.scope()) {
                Scope::ResourceGroup { name, .. } => text(name.key()),
                Scope::Tenant | Scope::ManagementGroup(_) | Scope::Subscription(_) => text(""),
            },
            "name" => stored().map_or_else(|| text(object.id.name()), Cow::Borrowed),
            "kind" | "location" | "managedBy" => stored().map_or_else(|| text(""), Cow::Borrowed),
            _ => stored().map_or(Cow::Owned(Value::Null), Cow::Borrowed),
        }
    }
}
