//! Following a deployment or a stack that Azure has accepted to its end.
//!
//! For a while its status and its record can both be a 404, and the record can still be that of the
//! last deployment of its name. See <https://github.com/Azure/azure-cli/issues/28834>.

use chrono::{DateTime, FixedOffset};

use super::operation::{State, Watch};
use super::reply::{Reply, field, property, text};
use super::submit::{Ended, fault_of, has_link, made, same_id};
use super::transport::Request;
use super::{Client, Error, Lag, Reading, Route};

/// The PUT that Azure accepted, and its reply.
struct Accepted<'a> {
    request: &'a Request,
    first: &'a Reply,
}

/// What a read of the record showed.
enum Record {
    Ours(Reply),
    NotYet,
    Overwritten,
}

impl Client {
    pub(super) async fn follow(
        &self,
        route: &Route,
        request: &Request,
        first: Reply,
    ) -> Result<Ended, Error> {
        let accepted = Accepted {
            request,
            first: &first,
        };
        let reader = self.reader(route)?;
        let mut watch = Watch::new(&self.transport, request, &first);
        let mut patience = self.patience();
        // Until the record shows, either it or the status may be the first to tell.
        let mut asks_status = has_link(&first);
        let mut read = (!asks_status).then(|| Ok(first.clone()));
        loop {
            if asks_status {
                match watch.finish(first.clone()).await {
                    Ok(_) => {
                        drop(patience);
                        return Ok(self.after_success(&reader, &accepted, &watch).await);
                    }
                    Err(Error::Unconfirmed { .. } | Error::ForeignLink { .. }) => {}
                    Err(error) if error.is_absent() && error.has_code("DeploymentNotFound") => {}
                    Err(error @ Error::Rejected(_)) => {
                        return Ok(match accepted.sort(self.transport.send(&reader).await) {
                            Ok(Record::Ours(record)) => Ended::Failed(error, Some(record.body)),
                            _ => Ended::Failed(error, None),
                        });
                    }
                    Err(error) => return Err(error),
                }
            }
            let reply = match read.take() {
                Some(reply) => reply,
                None => self.transport.send(&reader).await,
            };
            let record = accepted.sort(reply);
            match record.map_err(|error| watch.unconfirmed(error))? {
                Record::Ours(record) => {
                    if let Some(ended) = ended(&record, &watch) {
                        return Ok(ended);
                    }
                    (asks_status, patience) = (false, self.patience());
                    read = Some(watch.poll(&reader).await);
                }
                Record::NotYet => {
                    let waited = patience.wait(Lag::behind(Reading::NoDeployment)).await;
                    waited.map_err(|gave_up| watch.unknown_because(gave_up.to_string()))?;
                    asks_status = watch.has_status(&first).await;
                    if asks_status {
                        patience = self.patience();
                    }
                }
                Record::Overwritten => {
                    let cause = "another run has since deployed under the same name";
                    return Err(watch.unknown_because(cause));
                }
            }
        }
    }

    /// The status has said that it succeeded, so the record is only wanted for its list of resources.
    async fn after_success(
        &self,
        reader: &Request,
        accepted: &Accepted<'_>,
        watch: &Watch<'_>,
    ) -> Ended {
        let mut patience = self.patience();
        loop {
            match accepted.sort(self.transport.send(reader).await) {
                Ok(Record::Ours(record)) => {
                    if let Some(ended) = ended(&record, watch) {
                        return ended;
                    }
                }
                Ok(Record::NotYet) => {}
                Ok(Record::Overwritten) | Err(_) => return Ended::Succeeded(None),
            }
            if patience.wait(Lag::behind(Reading::NoRecord)).await.is_err() {
                return Ended::Succeeded(None);
            }
        }
    }
}

impl Accepted<'_> {
    fn sort(&self, read: Result<Reply, Error>) -> Result<Record, Error> {
        let record = match read {
            Err(error) if error.is_absent() => return Ok(Record::NotYet),
            read => read?,
        };
        let [its, answered] =
            [&record, self.first].map(|reply| property(&reply.body, "correlationId"));
        if its.is_none()
            || answered.is_none()
            || same_id(its, answered)
            || made(self.request, &record)
        {
            return Ok(Record::Ours(record));
        }
        Ok(match written_at(&record).zip(written_at(self.first)) {
            Some((theirs, ours)) if theirs <= ours => Record::NotYet,
            _ => Record::Overwritten,
        })
    }
}

fn ended(record: &Reply, watch: &Watch<'_>) -> Option<Ended> {
    let body = || Some(record.body.clone());
    match State::of(record) {
        State::Running => None,
        State::Succeeded => Some(Ended::Succeeded(body())),
        State::Failed => Some(Ended::Failed(
            watch.failed(record, fault_of(&record.body)),
            body(),
        )),
    }
}

/// When Azure last wrote the record of a deployment, or else of a stack.
fn written_at(record: &Reply) -> Option<DateTime<FixedOffset>> {
    let of_stack = || text(field(&record.body, "systemData"), "lastModifiedAt");
    let time = property(&record.body, "timestamp").or_else(of_stack)?;
    DateTime::parse_from_rfc3339(time).ok()
}
