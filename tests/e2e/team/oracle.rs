//! What has happened since the last green push, and what follows from it.
//!
//! The oracle never reads git's history or azsync's refs. The team tells it of each commit that reaches the
//! first-parent line of `main`, and who made it. It sees the tenant before and after each push.

use std::collections::{BTreeMap, BTreeSet};

use super::harness::Command;
use super::state::Origin::{Pulled, Written};
use super::state::{Declaration, Id, Kind, Live, Origin, Stack, Tree, file_name};

/// Who made a commit.
#[derive(Clone, Copy)]
pub enum Author<'a> {
    Person,
    Pull,
    RevertOfPull,
    /// A merge commit or a squash of a branch that began with a pull.
    Both(&'a BranchPull),
}

/// A branch before its pull, after it, and after the people's commits that followed.
pub struct BranchPull {
    pub before: Tree,
    pub after: Tree,
    pub tip: Tree,
}

/// A declaration that a person took out of the tree.
#[derive(Clone)]
pub struct Removal {
    pub declaration: Declaration,
    /// Whether the whole file went.
    pub with_file: bool,
}

#[derive(Clone, Default)]
pub struct Oracle {
    /// The tip of `main`.
    pub head: Tree,
    pub pending: Pending,
    /// Values that Azure may keep although the declaration says otherwise. None is a missing resource.
    excuses: BTreeMap<(Origin, Id), Option<String>>,
    /// Resources that a push changed or deleted through a template, since their pulled file last changed.
    pub stale: BTreeSet<Id>,
    /// Resources that a template has declared at any time.
    ever_written: BTreeSet<Id>,
    /// Values that a file has held at any time.
    ever_held: BTreeSet<(Origin, String)>,
}

/// What a green full push settles.
#[derive(Clone, Default)]
pub struct Pending {
    /// The values that count as deployed: those of the last green push, and those of the pulls since.
    baseline: BTreeMap<(Origin, Id), String>,
    /// The declarations that a person added, changed or removed.
    pub touched: BTreeSet<(Origin, Id)>,
    pub removals: BTreeMap<(Origin, Id), Removal>,
    /// The files that a person changed.
    pub edited: BTreeSet<String>,
    /// The files that the revert of a pull changed back.
    pub changed_back: BTreeSet<String>,
    /// For each resource of a template, the files that have declared it, from the deployed commit on.
    templates: BTreeMap<Id, BTreeSet<String>>,
    /// The report of each failed push and each redeployment.
    pub attempts: Vec<String>,
    /// What those attempts changed in Azure.
    pub sent: BTreeMap<Id, Option<String>>,
    /// The resources of the templates that those attempts deployed with success.
    pub delivered: BTreeSet<Id>,
}

/// What the oracle is told.
impl Oracle {
    /// Notes a commit on the first-parent line of `main`.
    pub fn commit(&mut self, tree: Tree, author: Author, live: &Live) {
        let old = std::mem::replace(&mut self.head, tree.clone());
        self.see(&tree);
        let keys = old.declarations.keys().chain(tree.declarations.keys());
        for (origin, id) in keys.collect::<BTreeSet<_>>() {
            let (was, is) = (old.get(*origin, id), tree.get(*origin, id));
            let Some(file) = is.or(was).map(|declaration| &declaration.file) else {
                continue;
            };
            if old.files.get(file) == tree.files.get(file) {
                continue;
            }
            if *origin == Pulled {
                self.stale.remove(id);
            }
            if *origin == Written || author.edited_on_branch(file) {
                self.pending.edited.insert(file.clone());
            }
            if old.value(*origin, id) == tree.value(*origin, id) {
                continue;
            }
            self.pending.removals.remove(&(*origin, id.clone()));
            match author {
                Author::RevertOfPull => self.change_back(id, file, live),
                _ if *origin == Pulled && author.pulled(id, &tree) => {
                    self.take_as_deployed(id, live)
                }
                _ => self.note_change(*origin, id, file, was),
            }
        }
        self.note_templates();
    }

    /// Notes that somebody changed a resource in the portal.
    pub fn portal(&mut self, id: &Id, value: &str) {
        self.excuse(Pulled, id, Some(value));
        self.excuse(Written, id, Some(value));
        self.stale.remove(id);
    }

    /// Notes the values of a tree, which may be that of a branch.
    pub fn see(&mut self, tree: &Tree) {
        let all = tree.declarations.iter();
        self.ever_held
            .extend(all.map(|((origin, _), found)| (*origin, found.value.clone())));
    }

    /// Notes what a push or a redeployment did to Azure, whether or not it succeeded.
    pub fn observe(&mut self, before: &Live, after: &Live) {
        for id in changed(before, after) {
            let value = after.value(id);
            self.pending.sent.insert(id.clone(), value.cloned());
            self.excuses.retain(|(_, excused), _| excused != id);
            self.stale.remove(id);
            let Some(copy) = self.head.get(Pulled, id) else {
                continue;
            };
            if value == Some(&copy.value) {
                if self.may_deploy_copy(id) {
                    self.excuse(Written, id, value.map(String::as_str));
                }
            } else if self.in_template(id) && !self.pending.edited.contains(&copy.file) {
                self.stale.insert(id.clone());
            }
        }
        // A copy promises nothing about Azure, even once its template is gone.
        let pulled = self.head.all(Pulled).map(|(id, _)| id.clone());
        for id in Vec::from_iter(pulled.filter(|id| self.in_template(id))) {
            self.excuse(Pulled, &id, after.value(&id).map(String::as_str));
        }
    }

    /// Notes a failed push or a redeployment.
    pub fn attempt(&mut self, push: &Command) {
        self.pending.attempts.push(push.run.stdout.clone());
        for (id, owner) in self.head.all(Written) {
            if push.deployed(&owner.file) {
                self.pending.delivered.insert(id.clone());
            }
        }
    }

    /// Notes that the head is deployed in full.
    pub fn settle(&mut self) {
        let declarations = self.head.declarations.iter();
        self.pending = Pending {
            baseline: declarations
                .map(|(key, declaration)| (key.clone(), declaration.value.clone()))
                .collect(),
            ..Pending::default()
        };
        self.note_templates();
    }

    fn note_change(&mut self, origin: Origin, id: &Id, file: &str, was: Option<&Declaration>) {
        self.pending.touched.insert((origin, id.clone()));
        self.pending.edited.insert(file.to_owned());
        if let Some(was) = was
            && !self.head.has(origin, id)
        {
            let removal = Removal {
                declaration: was.clone(),
                with_file: !self.head.files.contains_key(file),
            };
            self.pending.removals.insert((origin, id.clone()), removal);
        }
    }

    /// The revert of a pull deploys the values that it changes back, unless they are copies or may be stale.
    fn change_back(&mut self, id: &Id, file: &str, live: &Live) {
        self.pending.changed_back.insert(file.to_owned());
        if self.head.has(Pulled, id) && live.has(id) && !self.ever_in_template(id) {
            self.pending.touched.insert((Pulled, id.clone()));
        } else {
            self.take_as_deployed(id, live);
        }
    }

    /// What a pull wrote is not pushed, even if Azure has changed since the pull ran.
    fn take_as_deployed(&mut self, id: &Id, live: &Live) {
        let key = (Pulled, id.clone());
        self.pending.touched.remove(&key);
        match self.head.value(Pulled, id) {
            Some(value) => self.pending.baseline.insert(key, value.clone()),
            None => self.pending.baseline.remove(&key),
        };
        self.excuse(Pulled, id, live.value(id).map(String::as_str));
    }

    fn excuse(&mut self, origin: Origin, id: &Id, value: Option<&str>) {
        self.excuses
            .insert((origin, id.clone()), value.map(str::to_owned));
    }

    fn note_templates(&mut self) {
        for (id, declaration) in self.head.all(Written) {
            let files = self.pending.templates.entry(id.clone()).or_default();
            files.insert(declaration.file.clone());
            self.ever_written.insert(id.clone());
        }
    }
}

/// What the oracle concludes.
impl Oracle {
    /// Whether a template has declared the resource or its security group, from the deployed commit on.
    pub fn in_template(&self, id: &Id) -> bool {
        let templates = &self.pending.templates;
        templates.contains_key(id) || templates.contains_key(&id.top_level())
    }

    /// The same, at any time.
    pub fn ever_in_template(&self, id: &Id) -> bool {
        self.ever_written.contains(id) || self.ever_written.contains(&id.top_level())
    }

    /// Whether a template has declared it in the deployed commit or since.
    pub fn lately_in_template(&self, id: &Id) -> bool {
        self.pending.templates.contains_key(id)
    }

    pub fn was_ever_in(&self, origin: Origin, value: &str) -> bool {
        self.ever_held.contains(&(origin, value.to_owned()))
    }

    pub fn was_deployed(&self, origin: Origin, id: &Id) -> bool {
        self.pending.baseline.contains_key(&(origin, id.clone()))
    }

    /// Whether a person has left this declaration different from what counts as deployed.
    pub fn is_changed(&self, origin: Origin, id: &Id) -> bool {
        let key = (origin, id.clone());
        self.pending.touched.contains(&key)
            && self.pending.baseline.get(&key) != self.head.value(origin, id)
    }

    /// Whether a person changed this declaration, and an attempt has sent another value than it has now.
    pub fn is_taken_back(&self, origin: Origin, id: &Id) -> bool {
        let sent = self.pending.sent.get(id);
        self.pending.touched.contains(&(origin, id.clone()))
            && sent.is_some_and(|sent| sent.as_ref() != self.head.value(origin, id))
    }

    /// Whether Azure may hold `value` although the owner says otherwise.
    pub fn is_excused(&self, owner: Origin, id: &Id, value: Option<&String>) -> bool {
        let excuse = self.excuses.get(&(owner, id.clone()));
        excuse.is_some_and(|excuse| excuse.as_ref() == value)
    }

    /// Whether a person's edit lets a push send the value that the pulled copy of this resource has.
    pub fn may_deploy_copy(&self, id: &Id) -> bool {
        let (Some(copy), Some(owner)) = (self.head.get(Pulled, id), self.head.get(Written, id))
        else {
            return false;
        };
        if copy.inline && !owner.inline {
            self.pending.touched.contains(&(Pulled, id.clone()))
        } else {
            self.pending.edited.contains(&copy.file)
        }
    }

    /// Whether a full push may delete this resource.
    pub fn may_delete(&self, id: &Id, after: &Live) -> bool {
        if self.head.has(Written, id) {
            return false;
        }
        let goes_with_container = id
            .container()
            .is_some_and(|container| !after.has(&container) && self.may_delete(&container, after));
        goes_with_container
            || self.pulled_file_is_removed(id)
            || self.template_is_removed(id)
            || self.edited_list_lacks(id)
    }

    /// The resource groups that a person removed, and whose folders still declare something.
    pub fn groups_with_leftovers(&self) -> BTreeSet<Id> {
        let declared = self.head.declarations.keys();
        declared
            .filter_map(|(_, id)| id.container())
            .filter(|container| container.is(Kind::Group) && self.pulled_file_is_removed(container))
            .collect()
    }

    /// Whether deploying this template would make its stack delete a resource.
    pub fn stack_would_delete(&self, template: &Declaration, live: &Live) -> bool {
        let prefix = format!("azops-{}", file_name(&template.file).replace(".json", "-"));
        let stacks = live.stacks.iter();
        template.stack == Some(Stack::Deletes)
            && stacks
                .filter(|(name, _)| name.starts_with(&prefix))
                .flat_map(|(_, managed)| managed)
                .any(|id| live.has(id) && !self.head.has(Written, id))
    }

    /// Whether a careful reviewer would let this commit in: it declares nothing twice, and nothing new in a
    /// group that may not be there. Azure would rightly refuse those, and each push from then on would fail.
    pub fn approves(&self, tree: &Tree, author: Author, live: &Live) -> bool {
        let pulls_deleted_group = tree.all(Pulled).any(|(id, _)| {
            let is_new_group = id.is(Kind::Group) && !self.head.has(Pulled, id);
            is_new_group && author.pulled(id, tree) && !live.has(id)
        });
        let known = self.orphans(&self.head, live);
        !tree.is_ambiguous
            && !pulls_deleted_group
            && !self.edits_what_a_stack_gives_up(tree, author, live)
            && self.orphans(tree, live).is_subset(&known)
    }

    /// Whether one push would both edit a pulled file and take its resource out of a stack. The two ask for
    /// opposite things, so azsync refuses the push or keeps all that the stack has.
    fn edits_what_a_stack_gives_up(&self, tree: &Tree, author: Author, live: &Live) -> bool {
        let managed: BTreeSet<_> = live.stacks.values().flatten().collect();
        tree.all(Pulled).any(|(id, Declaration { file, .. })| {
            let is_edited = self.pending.edited.contains(file)
                || !matches!(author, Author::Pull)
                    && self.head.files.get(file) != tree.files.get(file);
            is_edited && managed.contains(id) && !tree.has(Written, id)
        })
    }

    /// The resources of a tree whose container may be missing after a push.
    fn orphans(&self, tree: &Tree, live: &Live) -> BTreeSet<(Origin, Id)> {
        let will_exist = |id: &Id| {
            let stays = id.is(Kind::Group) || (live.has(id) && !self.in_template(id));
            tree.has(Written, id) || (tree.has(Pulled, id) && stays)
        };
        let declarations = tree.declarations.iter();
        declarations
            .filter(|((_, id), declaration)| {
                !declaration.inline && id.container().is_some_and(|id| !will_exist(&id))
            })
            .map(|(key, _)| key.clone())
            .collect()
    }

    fn pulled_file_is_removed(&self, id: &Id) -> bool {
        (id.is(Kind::Group) || id.is(Kind::Assignment))
            && self.pending.removals.contains_key(&(Pulled, id.clone()))
    }

    fn template_is_removed(&self, id: &Id) -> bool {
        let Some(removal) = self.pending.removals.get(&(Written, id.clone())) else {
            return false;
        };
        let mut files = self.pending.templates[id].iter();
        match removal.declaration.stack {
            Some(stack) => stack == Stack::Deletes,
            None => files.any(|file| !self.head.files.contains_key(file)),
        }
    }

    /// Whether a person took this rule out of a pulled list, or edited a template whose list lacks it.
    fn edited_list_lacks(&self, id: &Id) -> bool {
        let template = self.head.get(Written, &id.top_level());
        let is_edited = template.is_some_and(|parent| self.pending.edited.contains(&parent.file));
        id.is(Kind::Rule)
            && (is_edited || self.pending.removals.contains_key(&(Pulled, id.clone())))
    }
}

impl BranchPull {
    /// Whether the pull changed any file from the state that this tree has it in.
    pub fn changes_a_file_of(&self, tree: &Tree) -> bool {
        let (before, after) = (&self.before.files, &self.after.files);
        (before.keys().chain(after.keys())).any(|file| {
            before.get(file) != after.get(file) && before.get(file) == tree.files.get(file)
        })
    }
}

impl Author<'_> {
    /// Whether a pull gave this resource the value that its pulled file has in `tree`.
    fn pulled(self, id: &Id, tree: &Tree) -> bool {
        match self {
            Self::Person | Self::RevertOfPull => false,
            Self::Pull => true,
            Self::Both(branch) => {
                let value = branch.after.value(Pulled, id);
                value != branch.before.value(Pulled, id) && value == tree.value(Pulled, id)
            }
        }
    }

    fn edited_on_branch(self, file: &str) -> bool {
        matches!(self, Self::Both(branch) if branch.after.files.get(file) != branch.tip.files.get(file))
    }
}

/// The resources that were created, changed or deleted between two moments.
pub fn changed<'a>(before: &'a Live, after: &'a Live) -> BTreeSet<&'a Id> {
    let ids = before.values.keys().chain(after.values.keys());
    ids.filter(|id| before.value(id) != after.value(id))
        .collect()
}
