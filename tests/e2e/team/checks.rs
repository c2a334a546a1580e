//! The promises that each command must keep. Each is counted when it has something to judge.

use std::collections::BTreeSet;

use super::Tally;
use super::harness::Command;
use super::oracle::{Oracle, Removal, changed};
use super::state::Origin::{Pulled, Written};
use super::state::{Declaration, Id, Kind, Live, Origin, Stack, Tree, file_name, items};
use crate::support::{Run, text};

/// The error says which promise was broken, and how.
pub type Verdict = Result<(), String>;

const GREEN: &str = "a command that nothing hinders is green";
const REFUSED: &str = "a push that would do harm is refused before any write";
const FAILS_CLEARLY: &str = "a push that Azure fails exits with 1 and names the step";
const CHANGE_DEPLOYED: &str = "a push deploys a person's change";
const ATTEMPT_UNDONE: &str = "a push makes up for an attempt that was taken back";
const OWNER_HOLDS: &str = "after a push Azure has each owner's value";
const COPY_EDIT_DEPLOYED: &str = "an edit to a copy is deployed with a warning";
const ONLY_CHANGES: &str = "a push deploys only files that a person changed";
const DELETION_WANTED: &str = "a push deletes only what a person removed";
const REMOVAL_DELETES: &str = "a removal that asks for a deletion gets it";
const REMOVAL_NAMED: &str = "any other removed resource is gone or named";
const REDEPLOY_KEEPS: &str = "a redeployment deletes nothing";
const REDEPLOY_RESTORES: &str = "a redeployment gives each selected owner its value";
const REDEPLOY_SKIPS: &str = "a redeployment skips copies, stale files and the unselected";
const RESULT_IS_WHOLE: &str = "the result of a push has each change that it made";
const OVERWRITE_NAMED: &str = "a push names each change from the portal that it undoes";
const PORTAL_BLAMED_RIGHTLY: &str = "a push blames the portal only for values from the portal";
const PULL_KEEPS_TEMPLATES: &str = "a pull leaves templates alone";
const PULL_KEEPS_CHANGES: &str = "a pull keeps a person's change to a pulled file";
const PULL_MATCHES: &str = "after a push and a pull the pulled files match Azure";
const NOTHING_TO_DO: &str = "a second push or pull has nothing to do";
const DRIFT_IS_REAL: &str = "drift reports only what differs from its owner";
const DRIFT_IS_FOUND: &str = "drift reports a template that Azure differs from";

pub const ALL: [&str; 23] = [
    GREEN,
    REFUSED,
    FAILS_CLEARLY,
    CHANGE_DEPLOYED,
    ATTEMPT_UNDONE,
    OWNER_HOLDS,
    COPY_EDIT_DEPLOYED,
    ONLY_CHANGES,
    DELETION_WANTED,
    REMOVAL_DELETES,
    REMOVAL_NAMED,
    REDEPLOY_KEEPS,
    REDEPLOY_RESTORES,
    REDEPLOY_SKIPS,
    RESULT_IS_WHOLE,
    OVERWRITE_NAMED,
    PORTAL_BLAMED_RIGHTLY,
    PULL_KEEPS_TEMPLATES,
    PULL_KEEPS_CHANGES,
    PULL_MATCHES,
    NOTHING_TO_DO,
    DRIFT_IS_REAL,
    DRIFT_IS_FOUND,
];

pub struct Checks<'a> {
    pub oracle: &'a Oracle,
    pub tally: &'a mut Tally,
}

impl Checks<'_> {
    pub fn is_green(&mut self, run: &Run) -> Verdict {
        self.require(GREEN, run.code == Some(0), || outcome(run))
    }

    pub fn is_refused(&mut self, run: &Run) -> Verdict {
        let holds = run.code == Some(1) && run.writes().is_empty() && !run.codes().is_empty();
        self.require(REFUSED, holds, || outcome(run))
    }

    pub fn fails_clearly(&mut self, run: &Run) -> Verdict {
        let has_failed_step = items(&run.report["steps"]).any(|step| step["outcome"] == "failed");
        let holds = run.code == Some(1) && has_failed_step;
        self.require(FAILS_CLEARLY, holds, || outcome(run))
    }

    /// Judges what a full push did to Azure, whether or not it succeeded.
    pub fn does_no_harm(&mut self, push: &Command) -> Verdict {
        let (oracle, pending) = (self.oracle, &self.oracle.pending);
        for id in changed(&push.before, &push.after) {
            if !push.after.has(id) {
                let holds = oracle.may_delete(id, &push.after);
                self.require(DELETION_WANTED, holds, || push.fate(id))?;
            } else if pending.attempts.is_empty() {
                let holds = [Pulled, Written]
                    .into_iter()
                    .filter_map(|origin| oracle.head.get(origin, id))
                    .map(|declaration| &declaration.file)
                    .any(|file| {
                        pending.edited.contains(file) || pending.changed_back.contains(file)
                    });
                self.require(ONLY_CHANGES, holds, || push.fate(id))?;
            }
        }
        Ok(())
    }

    /// Judges what a push or a redeployment says of itself, whether or not it succeeded.
    pub fn tells_what_happened(&mut self, push: &Command) -> Verdict {
        let (oracle, report) = (self.oracle, &push.run.report);
        let rows = items(&report["steps"]).flat_map(|step| items(&step["changes"]));
        let rows = rows.filter(|row| row["change"] != "unchanged");
        let shown =
            BTreeSet::from_iter(rows.map(|row| Id::new(text(&row["resource"])).top_level()));
        let warnings =
            items(&report["diagnostics"]).filter(|found| found["code"] == "changed-in-azure");
        let blamed = warnings.filter_map(|found| text(&found["message"]).rsplit('`').nth(1));
        let blamed = BTreeSet::from_iter(blamed.map(|id| Id::new(id).top_level()));
        let was_in = |origin, id: &Id| {
            push.before
                .value(id)
                .is_some_and(|value| oracle.was_ever_in(origin, value))
        };
        let is_from_portal = |id: &Id| {
            push.before
                .value(id)
                .is_some_and(|value| value.starts_with("portal"))
        };

        for id in changed(&push.before, &push.after) {
            // A policy assignment is not listed among the contents of its deleted group.
            let went_with_group = id
                .container()
                .is_some_and(|group| !push.after.has(&group) && shown.contains(&group));
            let holds = shown.contains(&id.top_level()) || went_with_group;
            self.require(RESULT_IS_WHOLE, holds, || push.fate(id))?;
            // Without a deployed version, nothing tells the portal's value from the one to be edited.
            let has_version = [Pulled, Written]
                .into_iter()
                .any(|origin| oracle.was_deployed(origin, &id.top_level()));
            if is_from_portal(id) && !was_in(Pulled, id) && push.after.has(id) && has_version {
                self.require(OVERWRITE_NAMED, blamed.contains(&id.top_level()), || {
                    push.fate(id)
                })?;
            }
        }
        // To its owner, a deployed edit to a copy is as foreign as a change in the portal.
        let is_owners = |id| was_in(Written, id) && oracle.lately_in_template(id);
        let is_foreign = |id| is_from_portal(id) || oracle.ever_in_template(id) && !is_owners(id);
        for id in &blamed {
            let mut parts = push
                .before
                .values
                .keys()
                .filter(|part| part.top_level() == *id);
            self.require(PORTAL_BLAMED_RIGHTLY, parts.any(is_foreign), || {
                push.fate(id)
            })?;
        }
        Ok(())
    }

    /// Judges Azure after a green full push. `earlier` is the oracle as it was before that push.
    pub fn matches_tree(&mut self, push: &Command, earlier: &Oracle) -> Verdict {
        for (origin, id, owner) in earlier.head.owners() {
            self.has_owners_value(push, earlier, origin, id, owner)?;
        }
        for ((origin, id), removal) in &earlier.pending.removals {
            self.follows_removal(push, earlier, *origin, id, removal)?;
        }
        Ok(())
    }

    /// Judges a green redeployment of the files that start with `selection`.
    pub fn redeploys(&mut self, push: &Command, selection: &str) -> Verdict {
        let oracle = self.oracle;
        for id in push.before.values.keys() {
            self.require(REDEPLOY_KEEPS, push.after.has(id), || push.fate(id))?;
        }
        for (origin, id, owner) in oracle.head.owners() {
            let (before, after) = (push.before.value(id), push.after.value(id));
            let is_selected = owner.file.starts_with(selection);
            let detail = || format!("{}, and {} says {}", push.fate(id), owner.file, owner.value);
            let is_plain = before.is_some() && !oracle.ever_in_template(id);
            if is_selected && (origin == Written || is_plain) {
                self.require(REDEPLOY_RESTORES, after == Some(&owner.value), detail)?;
            } else if is_selected && oracle.stale.contains(id)
                || !is_selected && !oracle.may_deploy_copy(id)
            {
                self.require(REDEPLOY_SKIPS, after == before, detail)?;
            }
        }
        Ok(())
    }

    /// Judges the tree that a pull made of the head.
    pub fn keeps_changes(&mut self, pulled: &Tree) -> Verdict {
        let (oracle, head) = (self.oracle, &self.oracle.head);
        for (_, Declaration { file, .. }) in head.all(Written) {
            let holds = head.files.get(file) == pulled.files.get(file);
            self.require(PULL_KEEPS_TEMPLATES, holds, || format!("{file} changed"))?;
        }
        for (origin, id) in &oracle.pending.touched {
            // A copy may follow what an attempt sent through its template.
            let is_taken_back = oracle.is_taken_back(Pulled, id) && !oracle.in_template(id);
            if *origin == Pulled && (oracle.is_changed(Pulled, id) || is_taken_back) {
                let (was, is) = (head.value(Pulled, id), pulled.value(Pulled, id));
                self.require(PULL_KEEPS_CHANGES, was == is, || {
                    format!("in its file, {id} went from {} to {}", show(was), show(is))
                })?;
            }
        }
        Ok(())
    }

    /// Judges the head after a pull that had no change of a person to keep.
    pub fn mirrors(&mut self, live: &Live) -> Verdict {
        let head = &self.oracle.head;
        for id in live.values.keys().chain(head.all(Pulled).map(|(id, _)| id)) {
            let (file, azure) = (head.value(Pulled, id), live.value(id));
            self.require(PULL_MATCHES, file == azure, || {
                format!("{id} is {} in Azure, {} in files", show(azure), show(file))
            })?;
        }
        Ok(())
    }

    /// `list` is the member of the report that must be empty.
    pub fn has_nothing_to_do(&mut self, run: &Run, list: &str) -> Verdict {
        self.is_green(run)?;
        let is_empty = run.report[list].as_array().is_some_and(Vec::is_empty);
        self.require(NOTHING_TO_DO, is_empty && run.writes().is_empty(), || {
            format!("it has {list}, or it wrote to Azure")
        })
    }

    /// Judges drift while the head is deployed. Findings are compared by their top-level resource.
    pub fn finds_drift(&mut self, drift: &Command) -> Verdict {
        self.is_green(&drift.run)?;
        let (head, live) = (&self.oracle.head, &drift.after);
        let (mut required, mut allowed) = (BTreeSet::new(), BTreeSet::new());
        for (origin, id, owner) in head.owners() {
            let differs = live.value(id) != Some(&owner.value);
            if differs && origin == Written {
                required.insert(id.top_level());
            } else if differs && !self.oracle.stale.contains(id) {
                allowed.insert(id.top_level());
            }
        }
        for id in live.values.keys().filter(|id| !head.has(Written, id)) {
            if !head.has(Pulled, id) || head.has(Written, &id.top_level()) {
                allowed.insert(id.top_level());
            }
        }
        let is_renamed = allowed.contains(&Id::management_group());
        let found: BTreeSet<_> = items(&drift.run.report["files"])
            .filter(|finding| !(is_renamed && finding["change"] == "move"))
            .map(|finding| Id::new(text(&finding["resource"])).top_level())
            // The root group's file lists the groups below it by their display names.
            .filter(|id| !(is_renamed && id.is(Kind::ManagementGroup)))
            .collect();
        for id in &required {
            self.require(DRIFT_IS_FOUND, found.contains(id), || format!("not {id}"))?;
        }
        let real = &required | &allowed;
        let unreal = Vec::from_iter(found.difference(&real).map(Id::to_string));
        self.require(DRIFT_IS_REAL, unreal.is_empty(), || {
            format!("it reports {unreal:?}")
        })
    }

    fn has_owners_value(
        &mut self,
        push: &Command,
        earlier: &Oracle,
        origin: Origin,
        id: &Id,
        owner: &Declaration,
    ) -> Verdict {
        let live = push.after.value(id);
        let matches = live == Some(&owner.value);
        let detail = || format!("{}, and {} says {}", push.fate(id), owner.file, owner.value);
        let is_excused = self.oracle.is_excused(origin, id, live);
        let is_sent = |value| earlier.pending.sent.get(id).map(Option::as_ref) == Some(value);

        if origin == Pulled && earlier.in_template(id) {
            // This is a copy whose template has just gone, or an item that only the copy lists.
            return Ok(());
        }
        if origin == Written && push.deployed(&owner.file) {
            let promise = if earlier.is_taken_back(origin, id) {
                ATTEMPT_UNDONE
            } else {
                OWNER_HOLDS
            };
            return self.require(promise, matches, detail);
        }
        if earlier.is_changed(origin, id) && !is_sent(Some(&owner.value)) {
            return self.require(CHANGE_DEPLOYED, matches, detail);
        }
        let copy = earlier.head.value(Pulled, id);
        let copy = copy.filter(|copy| **copy != owner.value);
        if copy.is_some() && earlier.is_changed(Pulled, id) && earlier.was_deployed(Pulled, id) {
            let warnings = push.run.report["diagnostics"].to_string();
            let holds =
                (live == copy || is_sent(copy)) && warnings.contains(file_name(&owner.file));
            return self.require(COPY_EDIT_DEPLOYED, holds, || {
                format!("{}; its copy says {}", detail(), show(copy))
            });
        }
        let has_pulled_file = earlier.head.has(Pulled, id);
        if earlier.is_taken_back(origin, id) || has_pulled_file && earlier.is_taken_back(Pulled, id)
        {
            let is_undone = copy.is_some() && live == copy || !is_sent(live);
            return self.require(ATTEMPT_UNDONE, matches || is_excused && is_undone, detail);
        }
        self.require(OWNER_HOLDS, matches || is_excused, detail)
    }

    fn follows_removal(
        &mut self,
        push: &Command,
        earlier: &Oracle,
        origin: Origin,
        id: &Id,
        removal: &Removal,
    ) -> Verdict {
        let removed = &removal.declaration;
        let was_deployed = earlier.was_deployed(origin, id)
            || origin == Written && earlier.pending.delivered.contains(id);
        let was_sent = origin == Written && earlier.pending.sent.contains_key(id);
        let is_copy = origin == Pulled && earlier.in_template(id);
        let went_with_parent = removed.inline && !earlier.head.has(origin, &id.top_level());
        let is_owned = earlier.head.has(Written, id);
        if !(was_deployed || was_sent) || is_copy || went_with_parent || is_owned {
            return Ok(());
        }
        if !push.before.has(id) {
            return Ok(());
        }
        let asks_for_deletion = match (origin, removed.stack) {
            (Pulled, _) => !id.is(Kind::SecurityGroup) && !earlier.ever_in_template(id),
            (Written, _) if removed.inline => true,
            (Written, Some(stack)) => stack == Stack::Deletes,
            (Written, None) => removal.with_file,
        };
        let is_gone = !push.after.has(id);
        // A person who edits the copy and removes the template may mean to keep the resource.
        let copy = earlier.head.get(Pulled, id);
        let is_disputed = origin == Written
            && (earlier.pending.touched.contains(&(Pulled, id.clone()))
                || copy.is_some_and(|copy| {
                    !copy.inline && earlier.pending.edited.contains(&copy.file)
                }));
        if asks_for_deletion && was_deployed && !is_disputed {
            return self.require(REMOVAL_DELETES, is_gone, || {
                format!("{id} of {} is still there", removed.file)
            });
        }
        let mut reports = earlier.pending.attempts.iter().chain([&push.run.stdout]);
        let is_named = reports.any(|report| {
            report.contains(id.name()) || is_disputed && report.contains(file_name(&removed.file))
        });
        self.require(REMOVAL_NAMED, is_gone || is_named, || {
            format!("{id} of {} is left in silence", removed.file)
        })
    }

    fn require(
        &mut self,
        promise: &'static str,
        holds: bool,
        detail: impl FnOnce() -> String,
    ) -> Verdict {
        self.tally.add(promise);
        if holds {
            Ok(())
        } else {
            Err(format!("broke \"{promise}\": {}", detail()))
        }
    }
}

pub fn show(value: Option<&String>) -> &str {
    value.map_or("(absent)", String::as_str)
}

fn outcome(run: &Run) -> String {
    let codes = items(&run.report["diagnostics"]).map(|diagnostic| text(&diagnostic["code"]));
    format!(
        "exit {:?} after {} writes, with {:?}",
        run.code,
        run.writes().len(),
        Vec::from_iter(codes)
    )
}
