//! Queries for the roles and policy of a tree, which must stay cheap.
//!
//! They serve explanations, and never decide a deletion. Of the files that are named like pulled
//! ones, they read only those that are named after the type in question.

use std::rc::Rc;

use super::declaration::type_word;
use super::index::Area;
use super::{Declaration, Model};
use crate::catalog::ROLE_DEFINITION;
use crate::id::{Name, Scope};

impl Model<'_> {
    /// The declaration that owns a custom role.
    pub fn role_definition(&self, guid: &Name) -> Option<Rc<Declaration>> {
        let id = Scope::Tenant
            .resource(ROLE_DEFINITION, guid.as_str())
            .ok()?;
        self.survey(Area::NonPulledNames);
        self.survey(Area::NamedAfter(ROLE_DEFINITION));
        // Every file that grants a role names this type, but only a definition has such scopes.
        self.evaluate_bicep([vec![
            type_word(ROLE_DEFINITION),
            "assignablescopes".to_owned(),
        ]]);
        (self.evaluated(&id).into_iter()).min_by_key(|found| !found.is_written())
    }
}
