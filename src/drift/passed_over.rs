//! The resources whose pulled files are no evidence of drift: copies, stale files, and scripts.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::left_out::{LeftOut, Reason};
use crate::catalog;
use crate::diagnostic::{Code, Diagnostic};
use crate::history::StaleFiles;
use crate::id::ResourceId;
use crate::model::{Lookup, Model};
use crate::path::RepoPath;

pub struct PassedOver<'a> {
    model: &'a Model<'a>,
    stale: StaleFiles,
    /// The stale files that were asked about, each with a resource that makes it so.
    met: RefCell<BTreeMap<RepoPath, ResourceId>>,
    /// The resources that were asked about, and that come and go by themselves.
    expiring: RefCell<BTreeSet<ResourceId>>,
}

impl<'a> PassedOver<'a> {
    pub fn new(model: &'a Model<'a>, stale: StaleFiles) -> Self {
        Self {
            model,
            stale,
            met: RefCell::default(),
            expiring: RefCell::default(),
        }
    }

    /// Whether a difference between a resource and its pulled file, or the lack of such a file, is left out.
    pub fn contains(&self, id: &ResourceId) -> bool {
        // Where what a template wrote cannot be read back, its copy is all there is to compare.
        let is_copy = matches!(self.model.written_owner(id, &Value::Null), Lookup::Found(_))
            && catalog::is_comparable(id);
        if !is_copy && catalog::expires(id) {
            self.expiring.borrow_mut().insert(id.clone());
            return true;
        }
        is_copy || self.is_stale(id)
    }

    /// Says which files were not compared in full, as nothing else owns what they hold.
    pub(super) fn finish(self) -> (Vec<Diagnostic>, LeftOut) {
        let mut left_out = LeftOut::default();
        for id in self.expiring.into_inner() {
            let pulled = self.model.pulled_declarations(&id);
            left_out.resource(
                Reason::Expires,
                &id,
                pulled.first().map(|found| found.file()),
            );
        }
        let stale = self.met.into_inner().into_iter().map(|(file, id)| {
            let message = format!("`{id}` is not compared: a push has changed it through another file since this one was pulled");
            Diagnostic::warning(Code::Stale, message).in_file(file).with_hint("run `azsync pull`")
        });
        (stale.collect(), left_out)
    }

    fn is_stale(&self, id: &ResourceId) -> bool {
        let declarations = self.model.declarations(id);
        let stale = if id.is_type(catalog::SUBSCRIPTION_LINK) && !declarations.is_empty() {
            // A push that moves a subscription leaves its old place behind in one pulled file or two.
            let mut places = self.model.places_of(&id.name().into()).into_iter();
            places.find(|place| self.stale.was_deleted(&place.id))
        } else {
            declarations
                .into_iter()
                .find(|found| !found.is_written() && self.stale.has(id, &found.body))
        };
        let mut met = self.met.borrow_mut();
        stale
            .inspect(|found| drop(met.insert(found.file().clone(), found.id.clone())))
            .is_some()
    }
}
