//! The connection that the two reading stages share.

use futures::future::join_all;

use super::live::Versions;
use super::object::ObjectKind;
use super::problems::Problems;
use crate::arm::Client;
use crate::diagnostic::{Code, Diagnostic};
use crate::id::ResourceId;
use crate::report::{Event, Observer};

/// How many reads wait for the client at a time. The client decides how many of them are sent.
pub const IN_FLIGHT: usize = 64;

/// A client, and the observer that is told how the reads advance.
#[derive(Clone, Copy)]
pub struct Azure<'a> {
    pub client: &'a Client,
    pub observer: Observer<'a>,
}

impl Azure<'_> {
    /// Announces a batch of `total` reads.
    pub fn begin(self, label: &str, total: usize) {
        (self.observer)(Event::Stage { label, total });
    }

    /// Announces that `count` reads have finished.
    pub fn advance(self, count: usize) {
        (self.observer)(Event::Advanced(count));
    }

    /// Chooses an API version for the type of each id. A provider that gives no answer stops the
    /// pull, unless the type is that of an ordinary resource.
    pub async fn choose_versions(
        self,
        versions: &mut Versions,
        ids: impl Iterator<Item = &ResourceId>,
        problems: &mut Problems,
    ) -> Result<(), Diagnostic> {
        let types = versions.unchosen(ids);
        let answers = join_all(
            types
                .keys()
                .map(|name| self.client.api_versions(name.as_str())),
        )
        .await;
        for ((name, id), answer) in types.into_iter().zip(answers) {
            let what = format!("cannot read the API versions of `{name}`");
            match answer.map_err(|error| error.diagnostic(Code::ReadFailed, what)) {
                Ok(offered) => versions.choose(name, &offered),
                Err(problem) if ObjectKind::of(id) == ObjectKind::Resource => {
                    problems.warn_incomplete(
                        problem.with_note("the files of this type are left as they are"),
                    );
                    versions.note_unread(name);
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(())
    }
}
