//! What the team can do, and the order in which it does it.
//!
//! A game deals every action once, in a random order, so that a few seeds reach them all. Between two actions
//! the team may push, pull, change Azure or go on in the other clone.

use super::checks::Verdict;
use super::edits::Edit;
use super::git::Commit;
use super::harness::Team;
use super::oracle::Author;
use super::state::Origin::{Pulled, Written};
use super::state::{Id, Kind, Tree, file_name, folder_of};
use crate::support::PULL;

const PUSH: &[&str] = &["push", "--max-deletes", "1000"];

/// An action tells whether it found something to do, or which promise azsync broke.
pub type Played = Result<bool, String>;

#[derive(Clone, Copy)]
enum Action {
    /// A person's commit on `main`.
    Commit(Edit),
    Portal(fn(&mut Team) -> Option<()>),
    Other(fn(&mut Team) -> Played),
}

#[rustfmt::skip]
const DEALT: &[(&str, Action)] = &[
    ("edit a pulled file", Action::Commit(Team::edit_pulled_file)),
    ("edit a copy", Action::Commit(Team::edit_copy)),
    ("edit a template", Action::Commit(Team::edit_template)),
    ("add a rule to a list", Action::Commit(Team::add_rule_to_list)),
    ("remove a rule from a list", Action::Commit(Team::remove_rule_from_list)),
    ("add a template", Action::Commit(Team::add_template)),
    ("add a stack", Action::Commit(Team::add_stack)),
    ("add a rule in its own template", Action::Commit(Team::add_rule_template)),
    ("take a pulled resource over", Action::Commit(Team::take_over)),
    ("add a resource to a template", Action::Commit(Team::add_resource)),
    ("drop a resource from a template", Action::Commit(Team::drop_resource)),
    ("rename a template", Action::Commit(Team::rename_template)),
    ("remove a template", Action::Commit(Team::remove_template)),
    ("remove a pulled file", Action::Commit(Team::remove_pulled_file)),
    ("remove a group's folder", Action::Commit(Team::remove_group)),
    ("change a value in Azure", Action::Portal(Team::change_value_in_azure)),
    ("add a group in Azure", Action::Portal(Team::add_group_in_azure)),
    ("add a rule in Azure", Action::Portal(Team::add_rule_in_azure)),
    ("rename the management group in Azure", Action::Portal(Team::rename_management_group)),
    ("revert a person's commit", Action::Other(|team| Ok(team.revert_person(4)))),
    ("revert a pull", Action::Other(Team::revert_pull)),
    ("open a branch", Action::Other(|team| { let pulls = team.dice.bool(); team.open_branch(pulls) })),
    ("open a branch that pulls", Action::Other(|team| team.open_branch(true))),
    ("fail a push", Action::Other(Team::fail_push)),
    ("redeploy a path", Action::Other(Team::redeploy_path)),
    ("redeploy everything", Action::Other(|team| team.redeploy(""))),
    ("redeploy a stack that would delete", Action::Other(Team::redeploy_shrunken_stack)),
    ("break up a group's folder", Action::Other(Team::break_up_group)),
    ("push and pull until nothing is left", Action::Other(Team::converge)),
];

// These happen between the dealt actions, or as a part of one.
const FULL_PUSH: &str = "push";
const PULL_ON_MAIN: &str = "pull on main";
const SWITCH: &str = "switch to the other clone";
pub const EDIT_PULLED: &str = "edit what a branch pulled";
pub const DROP_PULLED: &str = "drop what a branch pulled";
pub const MERGE_COMMIT: &str = "merge with a merge commit";
pub const SQUASH: &str = "squash with git's message";
pub const SQUASH_TITLE: &str = "squash with only a title";
pub const REBASE: &str = "merge by rebase";
const MOVE_GROUP: &str = "move a group's folder into a subfolder";
const REMOVE_GROUP_FILE: &str = "remove only a group's own file";

/// The name of everything that the team can do.
pub fn names() -> impl Iterator<Item = &'static str> {
    DEALT.iter().map(|(name, _)| *name).chain([
        FULL_PUSH,
        PULL_ON_MAIN,
        SWITCH,
        EDIT_PULLED,
        DROP_PULLED,
        MERGE_COMMIT,
        SQUASH,
        SQUASH_TITLE,
        REBASE,
        MOVE_GROUP,
        REMOVE_GROUP_FILE,
    ])
}

/// The course of a game.
impl Team {
    pub fn play(&mut self) -> Verdict {
        self.pull()?;
        self.commits.clear();
        self.push()?;
        // Templates, a stack and their copies are there from the start.
        for edit in [Self::add_template, Self::add_stack, Self::add_rule_template] {
            self.commit_edit(edit);
        }
        self.push()?;
        self.pull()?;

        let mut deck = DEALT.to_vec();
        self.dice.shuffle(&mut deck);
        for (name, action) in deck {
            self.perform(name, action)?;
            self.interlude()?;
        }
        self.merge_branch();
        self.converge().map(drop)
    }

    fn perform(&mut self, name: &'static str, action: Action) -> Verdict {
        let happened = match action {
            Action::Commit(edit) => self.commit_edit(edit),
            Action::Portal(change) => change(self).is_some(),
            Action::Other(other) => other(self)?,
        };
        if happened {
            self.tally.add(name);
        }
        Ok(())
    }

    fn interlude(&mut self) -> Verdict {
        match self.dice.u8(..20) {
            0..4 => self.push()?,
            4..6 => self.pull()?,
            6..9 => self.use_portal()?,
            9..11 => {
                self.switch_clone();
                self.tally.add(SWITCH);
            }
            11..17 => self.merge_branch(),
            _ => {}
        }
        Ok(())
    }

    pub fn use_portal(&mut self) -> Verdict {
        let changes = DEALT.iter();
        let change = self.pick(changes.filter(|(_, action)| matches!(action, Action::Portal(_))));
        change.map_or(Ok(()), |(name, action)| self.perform(name, *action))
    }

    pub fn any_edit(&mut self, tree: &Tree) -> Option<String> {
        let edits = DEALT.iter().filter_map(|(_, action)| match action {
            Action::Commit(edit) => Some(edit),
            Action::Portal(_) | Action::Other(_) => None,
        });
        self.pick(edits)?(self, tree)
    }
}

/// Work with azsync.
impl Team {
    pub fn push(&mut self) -> Verdict {
        self.push_while_failing(None).map(drop)
    }

    /// Runs a full push, and returns whether it was green.
    fn push_while_failing(&mut self, failing: Option<&Id>) -> Played {
        self.clear_leftovers()?;
        self.tally.add(FULL_PUSH);
        let push = match failing {
            Some(id) => self.azsync_failing(id, PUSH),
            None => self.azsync(PUSH),
        };
        self.checks().does_no_harm(&push)?;
        self.checks().tells_what_happened(&push)?;
        let earlier = self.oracle.clone();
        self.oracle.observe(&push.before, &push.after);
        if failing.is_some() && push.run.code != Some(0) {
            self.checks().fails_clearly(&push.run)?;
            self.oracle.attempt(&push);
            return Ok(false);
        }
        self.checks().is_green(&push.run)?;
        self.checks().matches_tree(&push, &earlier)?;
        self.oracle.settle();
        Ok(true)
    }

    /// A pull can put a file into the folder of a group that a person has removed. The push must then stop,
    /// and somebody removes that file too.
    fn clear_leftovers(&mut self) -> Verdict {
        for group in self.oracle.groups_with_leftovers() {
            self.expect_refusal(PUSH)?;
            let removal = &self.oracle.pending.removals[&(Pulled, group)];
            let folder = folder_of(&removal.declaration.file).to_owned();
            self.repo().remove(self.oracle.head.path(&folder));
            let commit = self.commit(&format!("removes what is left in {folder}"));
            self.land(commit, Author::Person);
        }
        Ok(())
    }

    fn expect_refusal(&mut self, arguments: &[&str]) -> Verdict {
        let push = self.azsync(arguments);
        self.checks().is_refused(&push.run)
    }

    /// Pushes two more commits while one changed resource fails. Often the team then reverts, and pulls.
    fn fail_push(&mut self) -> Played {
        self.commit_edit(Self::any_edit);
        let last = self.pick([Self::edit_pulled_file, Self::edit_template, Self::any_edit]);
        self.commit_edit(last.unwrap());
        let touched = self.oracle.pending.touched.clone();
        let Some((_, id)) = self.pick(touched) else {
            return Ok(false);
        };
        let is_green = self.push_while_failing(Some(&id.top_level()))?;
        self.have_second_thoughts()?;
        Ok(!is_green)
    }

    /// May revert the last commit and one more, and may pull.
    fn have_second_thoughts(&mut self) -> Verdict {
        for (odds, reach) in [(0.8, 1), (0.3, 4)] {
            if self.dice.f32() < odds {
                self.revert_person(reach);
            }
        }
        if self.dice.bool() {
            self.pull()?;
        }
        Ok(())
    }

    /// Redeploys a file that is no copy, or its folder. Often somebody has just edited that file.
    fn redeploy_path(&mut self) -> Played {
        let edit = self.pick([Self::edit_pulled_file, Self::edit_template]);
        let old = self.oracle.head.clone();
        let is_edited = self.dice.bool() && self.commit_edit(edit.unwrap());
        let tree = self.oracle.head.clone();
        let files = (tree.owners())
            .filter(|(_, id, owner)| !id.is(Kind::ManagementGroup) && (is_edited || !owner.inline))
            .map(|(_, _, owner)| &owner.file)
            .filter(|file| !is_edited || old.files.get(*file) != tree.files.get(*file));
        let Some(file) = self.pick(files) else {
            return Ok(false);
        };
        let selection = if self.dice.bool() {
            file.clone()
        } else {
            format!("{}/", folder_of(file))
        };
        let happened = self.redeploy(&selection)?;
        if is_edited {
            self.have_second_thoughts()?;
        }
        Ok(happened)
    }

    fn redeploy_shrunken_stack(&mut self) -> Played {
        self.commit_edit(Self::drop_resource_from_deleting_stack);
        let (live, oracle) = (self.live(), &self.oracle);
        let templates = oracle.head.all(Written).map(|(_, owner)| owner);
        let stack = { templates }.find(|owner| oracle.stack_would_delete(owner, &live));
        match stack.map(|stack| stack.file.clone()) {
            Some(file) => self.redeploy(&file),
            None => Ok(false),
        }
    }

    /// Redeploys the files whose short paths start with `selection`.
    fn redeploy(&mut self, selection: &str) -> Played {
        let (tree, live) = (self.oracle.head.clone(), self.live());
        let selected = || (tree.owners()).filter(|(_, _, owner)| owner.file.starts_with(selection));
        let will_exist = |id: Id| live.has(&id) || selected().any(|(_, other, _)| *other == id);
        if !selected().all(|(_, id, _)| id.container().is_none_or(will_exist)) {
            return Ok(false);
        }
        let path = tree.path(selection);
        let target = match selection {
            "" => "--all",
            _ => path.trim_end_matches('/'),
        };
        if selected().any(|(_, _, owner)| self.oracle.stack_would_delete(owner, &live)) {
            self.expect_refusal(&["push", target])?;
            return Ok(true);
        }
        let push = self.azsync(&["push", target]);
        self.checks().is_green(&push.run)?;
        self.checks().redeploys(&push, selection)?;
        self.checks().tells_what_happened(&push)?;
        self.oracle.observe(&push.before, &push.after);
        self.oracle.attempt(&push);
        Ok(true)
    }

    /// Separates a group from its own file or from its place. The push must stop, and the change is undone.
    ///
    /// The two commits cancel out, so the oracle is told of neither.
    fn break_up_group(&mut self) -> Played {
        let (tree, live) = (self.oracle.head.clone(), self.live());
        let is_settled = |id: &Id| live.has(id) && self.oracle.was_deployed(Pulled, id);
        // The folder must declare something besides the group, and not only in a copy or a stale file.
        let is_plain = |origin, id: &Id| origin == Written || !self.oracle.ever_in_template(id);
        let groups = (tree.owners())
            .filter(|(origin, id, _)| is_plain(*origin, id) && live.has(id))
            .filter_map(|(_, id, _)| id.container())
            .filter(|id| id.is(Kind::Group) && tree.has(Pulled, id) && is_settled(id));
        let Some(group) = self.pick(Vec::from_iter(groups)) else {
            return Ok(false);
        };
        let file = &tree.get(Pulled, &group).unwrap().file;
        let folder = folder_of(file);
        if self.dice.bool() {
            let moved = format!("{}/team/{}", folder_of(folder), file_name(folder));
            self.repo().rename(tree.path(folder), tree.path(&moved));
            self.commit(&format!("moves {folder} to {moved}"));
            self.tally.add(MOVE_GROUP);
        } else {
            self.repo().remove(tree.path(file));
            self.commit(&format!("removes only {file}"));
            self.tally.add(REMOVE_GROUP_FILE);
        }
        self.expect_refusal(PUSH)?;
        self.repo().git(&["revert", "--no-edit", "HEAD"]);
        self.tell("A person reverts that.");
        Ok(true)
    }

    pub fn pull(&mut self) -> Verdict {
        self.tally.add(PULL_ON_MAIN);
        if let Some(commit) = self.run_pull()? {
            self.land(commit, Author::Pull);
        }
        Ok(())
    }

    /// Pulls where the work tree equals the tip of `main`. Returns the commit, if there was anything to pull.
    pub fn run_pull(&mut self) -> Result<Option<Commit>, String> {
        let pull = self.azsync(PULL);
        self.checks().is_green(&pull.run)?;
        let tree = self.tree();
        self.checks().keeps_changes(&tree)?;
        self.oracle.see(&tree);
        if pull.run.files().is_empty() {
            return Ok(None);
        }
        Ok(Some(self.last_commit(true, "the pull")))
    }

    fn converge(&mut self) -> Played {
        self.push()?;
        if self.dice.bool() {
            self.drift()?;
        }
        self.pull()?;
        let live = self.live();
        self.checks().mirrors(&live)?;
        let push = self.azsync(PUSH);
        self.checks().has_nothing_to_do(&push.run, "steps")?;
        self.oracle.settle();
        let pull = self.azsync(PULL);
        self.checks().has_nothing_to_do(&pull.run, "files")?;
        self.drift()?;
        Ok(true)
    }

    fn drift(&mut self) -> Verdict {
        let drift = self.azsync(&["drift"]);
        self.checks().finds_drift(&drift)
    }
}
