//! Where the templates of a tree put secrets.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Loaded, Loading, Model, Origin, Unit};
use crate::path::RepoPath;
use crate::redact::Places;

/// What the text of a unit holds, in lower case, if it handles a secret.
const SECRET_WORDS: [&str; 5] = [
    "securestring",
    "secureobject",
    "secure(",
    "getsecret(",
    "listkeys(",
];

/// What the written units of a tree say about secrets.
#[derive(Default)]
pub struct WrittenSecrets {
    pub places: Places,
    /// The units that handle a secret and cannot be evaluated, so that its place is unknown.
    pub unreadable: Vec<RepoPath>,
}

impl Model<'_> {
    /// The secret places of the whole tree. No Bicep file is compiled unless it handles a secret.
    pub fn written_secrets(&self) -> &WrittenSecrets {
        self.cache.secrets.get_or_init(|| {
            let handles_secret = |unit: &Unit| {
                let text = self.local_text_of(unit);
                SECRET_WORDS.iter().any(|word| text.contains(word))
            };
            let mut units = self.written_units();
            units.retain(|unit| !unit.is_bicep() || handles_secret(unit));
            self.prepare(&units);
            let mut secrets = WrittenSecrets::default();
            for unit in &units {
                match self.load(unit) {
                    Loading::Loaded(loaded) => loaded.note_secrets(&mut secrets.places),
                    Loading::NoTemplate | Loading::MissingTemplate => {}
                    Loading::Refused(problems) if self.awaits_variants(unit, &problems) => {}
                    Loading::Refused(_) | Loading::Unreadable(_) => secrets
                        .unreadable
                        .extend(handles_secret(unit).then(|| unit.path().clone())),
                }
            }
            secrets
        })
    }

    /// The secret places of these units and, where one is a copy, of its owner.
    pub fn secret_places<'l>(&self, units: impl IntoIterator<Item = &'l Rc<Loaded>>) -> Places {
        let (mut places, mut pulled) = (Places::default(), Vec::new());
        for loaded in units {
            loaded.note_secrets(&mut places);
            if loaded.origin == Origin::Pulled {
                pulled.extend(loaded.declarations().into_iter().map(|found| found.id));
            }
        }
        let owners = pulled.iter().filter_map(|id| self.known_owner_nearby(id));
        let owners = BTreeSet::from_iter(owners.map(|owner| owner.unit.clone()));
        for loaded in owners.iter().filter_map(|unit| self.load(unit).loaded()) {
            loaded.note_secrets(&mut places);
        }
        places
    }
}

impl Loaded {
    fn note_secrets(&self, places: &mut Places) {
        self.resources().for_each(|resource| places.add(resource));
    }
}
