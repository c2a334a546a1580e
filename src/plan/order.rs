//! Which step waits for which.
//!
//! What a step needs comes first. AzOps's order fills in only where that says nothing, and never
//! against it. Only needs that cannot all be met are a cycle: resources that exist already may
//! refer to each other.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::acyclic::Acyclic;
use petgraph::data::Build;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::{Direction, algo};

use super::account::Account;
use super::changes::Before;
use super::source::Source;
use super::{Deploy, Fresh, Registration, Step, Work, ids_in};
use crate::diagnostic::Diagnostic;
use crate::id::{ResourceId, Scope};
use crate::path::RepoPath;
use crate::template::Presence;
use crate::{catalog, json, layout};

/// Puts the steps in an order that they can run in, and says what each waits for.
pub fn arrange(
    mut steps: Vec<Step>,
    head: &Source,
    before: &Before,
    account: &mut Account,
) -> Vec<Step> {
    sort_as_azops(&mut steps, head);
    let needs = needs(&steps, before);
    let mut graph = Waits::new(steps.len());
    for need in &needs {
        if !graph.add(need.on, need.step) && need.strict {
            account.report([cycle(&steps, &graph, need)]);
        }
    }
    for (first, then) in preferences(&steps, head) {
        graph.add(first, then);
    }
    note_needs(&mut steps, &needs, before);
    let order = graph.sorted();
    let mut after: Vec<BTreeSet<usize>> = (0..steps.len())
        .map(|step| graph.waits_of(step).collect())
        .collect();
    for (first, then) in turns(&steps, &order, head) {
        after[then].insert(first);
    }
    for (position, &step) in order.iter().enumerate() {
        steps[step].shown.id = position + 1;
    }
    for (step, waits) in after.into_iter().enumerate() {
        steps[step].shown.after = waits
            .iter()
            .map(|&other| steps[other].shown.id)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
    }
    steps.sort_by_key(|step| step.shown.id);
    steps
}

/// Deletions run last, kind by kind and dependants first, and only if all else succeeded.
pub fn append_deletions(steps: &mut Vec<Step>, mut deletions: Vec<Step>) {
    let rank = |step: &Step| {
        step.deletion()
            .map(|deletion| catalog::deletion_rank(&deletion.id))
    };
    deletions.sort_by_cached_key(|step| (rank(step), step.shown.resources.clone()));
    let mut graph = Waits::new(deletions.len());
    let ids: BTreeMap<_, _> = deletions
        .iter()
        .enumerate()
        .filter_map(|(index, step)| Some((step.deletion()?.id.clone(), index)))
        .collect();
    for (user, step) in deletions.iter().enumerate() {
        let used = step
            .deletion()
            .into_iter()
            .flat_map(|deletion| ids_in(&deletion.body))
            .flat_map(with_ancestors);
        for &used in used
            .filter_map(|id| ids.get(&id))
            .filter(|&&used| used != user && rank(&deletions[used]) == rank(step))
        {
            graph.add(user, used);
        }
    }
    let first = steps.len() + 1;
    let order = graph.sorted();
    for (position, &step) in order.iter().enumerate() {
        deletions[step].shown.id = first + position;
    }
    for step in 0..deletions.len() {
        let earlier_rank = deletions
            .iter()
            .map(rank)
            .filter(|other| *other < rank(&deletions[step]))
            .max();
        let earlier =
            (0..deletions.len()).filter(|&other| Some(rank(&deletions[other])) == earlier_rank);
        let waits: BTreeSet<_> = earlier
            .chain(graph.waits_of(step))
            .map(|other| deletions[other].shown.id)
            .collect();
        deletions[step].shown.after = (1..first).chain(waits).collect();
    }
    deletions.sort_by_key(|step| step.shown.id);
    steps.append(&mut deletions);
}

/// Subscriptions, features and providers, then deployments by folder, `.order` and name.
fn sort_as_azops(steps: &mut [Step], head: &Source) {
    let mut lists = BTreeMap::<RepoPath, Vec<String>>::new();
    steps.sort_by_cached_key(|step| {
        let phase = match &step.work {
            Work::CreateSubscription { .. } => 0,
            Work::Register { registrations, .. }
                if matches!(registrations[..], [Registration::Feature { .. }, ..]) =>
            {
                1
            }
            Work::Register { .. } => 2,
            Work::Deploy(_) | Work::Delete(_) => 3,
        };
        let folder = step.file().folder();
        let listed = lists
            .entry(folder.clone())
            .or_insert_with(|| order_file(head, &folder));
        let files = || step.shown.template.iter().chain(&step.shown.parameters);
        let place = listed
            .iter()
            .position(|name| files().any(|file| file.name().to_lowercase() == *name));
        // Listed files come before all else in their folder; `/` sorts before any name.
        let key = place.map_or_else(
            || collation(step.file().as_str()),
            |_| collation(&format!("{folder}/")),
        );
        (phase, key, place, step.file().clone())
    });
}

/// Close to .NET's culture order: without regard to case, and punctuation before digits before letters.
fn collation(path: &str) -> Vec<(usize, char)> {
    const PUNCTUATION: &str = " _-,;:!?.'\"()[]{}@*/\\&#%";
    path.to_lowercase()
        .chars()
        .map(|c| (PUNCTUATION.find(c).unwrap_or(PUNCTUATION.len()), c))
        .collect()
}

fn order_file(head: &Source, folder: &RepoPath) -> Vec<String> {
    let file = head
        .tree
        .files_in(folder)
        .find(|file| layout::classify(file) == layout::FileKind::Order);
    let text = file
        .and_then(|file| json::text(file, &head.tree.read(file).ok()?).ok())
        .unwrap_or_default();
    text.lines()
        .map(|line| line.trim().to_lowercase())
        .collect()
}

/// `step` needs `id`, which `on` declares.
struct Need {
    step: usize,
    on: usize,
    id: ResourceId,
    /// The step cannot succeed any earlier.
    strict: bool,
}

/// Every need, the strict ones first.
fn needs(steps: &[Step], before: &Before) -> Vec<Need> {
    let mut providers = BTreeMap::<ResourceId, Vec<(usize, bool)>>::new();
    for (index, step) in steps.iter().enumerate() {
        for (id, is_new) in provided(step, before) {
            providers.entry(id).or_default().push((index, is_new));
        }
    }
    let mut needs = Vec::new();
    for (step, waiting) in steps.iter().enumerate() {
        for id in needed(waiting) {
            let found = providers.get(&id).map_or(&[][..], Vec::as_slice);
            if found.iter().all(|&(on, _)| on != step) {
                needs.extend(found.iter().map(|&(on, strict)| Need {
                    step,
                    on,
                    id: id.clone(),
                    strict,
                }));
            }
        }
    }
    needs.sort_by_key(|need| !need.strict);
    needs
}

/// What a step makes available, and whether it is missing until then.
fn provided(step: &Step, before: &Before) -> Vec<(ResourceId, bool)> {
    let Some(deploy) = step.deploy() else {
        return Vec::new();
    };
    let mut ids = Vec::new();
    for (id, _) in deploy.loaded.identified() {
        ids.push((
            catalog::identity(id),
            !before.declares(id) && (!deploy.loaded.generated || id.as_scope().is_some()),
        ));
        // A subscription sees the definitions of a management group only once it is in it.
        let placed = id
            .is_type(catalog::SUBSCRIPTION_LINK)
            .then(|| Scope::Subscription(id.name().into()).id());
        ids.extend(placed.flatten().map(|subscription| (subscription, false)));
    }
    ids
}

/// The step's scope and all that its resources lie in or refer to.
fn needed(step: &Step) -> BTreeSet<ResourceId> {
    let mut ids: Vec<_> = step.shown.scope.id().into_iter().collect();
    let resources = step
        .deploy()
        .into_iter()
        .flat_map(|deploy| &deploy.loaded.expansion.resources);
    for resource in resources.filter(|resource| resource.presence != Presence::Skipped) {
        ids.extend(
            resource
                .id
                .iter()
                .chain(&resource.references)
                .map(catalog::identity),
        );
        ids.extend(
            resource
                .id
                .as_ref()
                .map(ResourceId::scope)
                .or(resource.scope.clone())
                .and_then(|scope| scope.id()),
        );
        let mut body = resource.body.clone();
        catalog::strip_read_only(
            resource.resource_type.as_deref().unwrap_or_default(),
            &mut body,
        );
        ids.extend(ids_in(&body));
    }
    ids.into_iter().flat_map(with_ancestors).collect()
}

fn with_ancestors(id: ResourceId) -> impl Iterator<Item = ResourceId> {
    id.ancestors().chain([id])
}

/// Orders that are wanted but not needed, the most important first.
fn preferences(steps: &[Step], head: &Source) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    let all = || steps.iter().enumerate();
    for (index, step) in all() {
        if let Work::Register { .. } = step.work {
            let subscription = step.shown.scope.id();
            let is_there = |other: &Step| {
                subscription
                    .as_ref()
                    .is_some_and(|id| needed(other).contains(id))
            };
            pairs.extend(
                all()
                    .skip(index + 1)
                    .filter(|(_, other)| is_there(other))
                    .map(|(other, _)| (index, other)),
            );
        }
        for (id, resource) in step
            .deploy()
            .into_iter()
            .flat_map(|deploy| deploy.loaded.identified())
        {
            let touches = |other: &Step, wanted: &dyn Fn(&ResourceId) -> bool| {
                other.shown.resources.iter().any(wanted)
            };
            // A read-only lock refuses every write below it, so it comes after them.
            if id.is_type(catalog::LOCK)
                && json::get_str(&resource.body, &["properties", "level"])
                    .is_some_and(|level| level.eq_ignore_ascii_case("ReadOnly"))
                && let Some(locked) = id.base()
            {
                pairs.extend(
                    all()
                        .filter(|(_, other)| touches(other, &|id| id.is_within(&locked)))
                        .map(|(other, _)| (other, index)),
                );
            }
            // A management group's file may still list a subscription that its own file moves away.
            if id.is_type(catalog::SUBSCRIPTION_LINK)
                && head
                    .layout
                    .marker_of(&Scope::Subscription(id.name().into()))
                    == Some(step.file())
            {
                let places = |other: &ResourceId| {
                    other.name().eq_ignore_ascii_case(id.name())
                        && other.is_type(catalog::SUBSCRIPTION_LINK)
                };
                pairs.extend(
                    all()
                        .filter(|(_, other)| touches(other, &places))
                        .map(|(other, _)| (other, index)),
                );
            }
        }
    }
    pairs.extend(folder_turns(steps, &Vec::from_iter(0..steps.len()), head));
    pairs.retain(|(first, then)| first != then);
    pairs
}

/// The pairs that must not overlap, each in the direction of `order`.
fn turns(steps: &[Step], order: &[usize], head: &Source) -> Vec<(usize, usize)> {
    let mut pairs = folder_turns(steps, order, head);
    let mut holders = BTreeMap::new();
    // A step whose resources are not all known waits for all before it, and all after it for it.
    let (mut barrier, mut since_barrier) = (None, Vec::new());
    for &step in order {
        pairs.extend(barrier.map(|barrier| (barrier, step)));
        let deploy = steps[step].deploy();
        if deploy.is_some_and(|deploy| !deploy.loaded.expansion.is_complete()) {
            pairs.extend(since_barrier.drain(..).map(|earlier| (earlier, step)));
            barrier = Some(step);
        } else {
            since_barrier.push(step);
        }
        for held in deploy.map(held).unwrap_or_default() {
            pairs.extend(holders.insert(held, step).map(|holder| (holder, step)));
        }
    }
    pairs
}

/// What a deployment needs to itself: its name, its nested ones and its resources' top-level parents.
fn held(deploy: &Deploy) -> BTreeSet<ResourceId> {
    let deployment = &deploy.loaded.deployment;
    let written = deploy
        .loaded
        .expansion
        .resources
        .iter()
        .filter(|resource| matches!(resource.presence, Presence::Deployed | Presence::Maybe));
    let top_level = written.filter_map(|resource| {
        std::iter::successors(resource.id.clone(), ResourceId::parent).last()
    });
    top_level
        .map(|id| catalog::identity(&id))
        .chain(
            deployment
                .scope
                .resource(catalog::DEPLOYMENT, &deployment.name)
                .ok(),
        )
        .collect()
}

/// The hand-written templates of a folder take turns. With the setting, the `.x` files of one template share a turn.
fn folder_turns(steps: &[Step], order: &[usize], head: &Source) -> Vec<(usize, usize)> {
    let parallel = head
        .settings
        .parallel_deploy_multiple_template_parameter_files;
    let mut folders = BTreeMap::<RepoPath, Vec<Vec<usize>>>::new();
    for &step in order.iter().filter(|&&step| {
        steps[step]
            .deploy()
            .is_some_and(|deploy| !deploy.loaded.generated)
    }) {
        let turns = folders.entry(steps[step].file().folder()).or_default();
        match turns.last_mut() {
            Some(turn)
                if parallel && steps[turn[0]].shown.template == steps[step].shown.template =>
            {
                turn.push(step)
            }
            _ => turns.push(vec![step]),
        }
    }
    let neighbours = folders.values().flat_map(|turns| turns.windows(2));
    neighbours
        .flat_map(|pair| {
            pair[0]
                .iter()
                .flat_map(|&first| pair[1].iter().map(move |&then| (first, then)))
        })
        .collect()
}

/// Tells each deployment what this push makes for it, which Azure may take a while to know everywhere.
fn note_needs(steps: &mut [Step], needs: &[Need], before: &Before) {
    let mut makes_principal = false;
    let mut made = Vec::new();
    for (index, deploy) in steps
        .iter()
        .enumerate()
        .filter_map(|(index, step)| Some((index, step.deploy()?)))
    {
        made.extend(
            deploy
                .loaded
                .identified()
                .map(|(id, _)| (index, id.clone(), false)),
        );
        makes_principal |= deploy.loaded.resources().any(|resource| {
            catalog::has_principal(resource.resource_type.as_deref(), &resource.body)
        });
    }
    let at_tenant: BTreeSet<_> = made
        .iter()
        .filter(|(step, ..)| steps[*step].shown.scope == Scope::Tenant)
        .map(|(_, id, _)| id.clone())
        .collect();
    for (index, id, from_other) in made
        .into_iter()
        .chain(needs.iter().map(|need| (need.step, need.id.clone(), true)))
    {
        let Work::Deploy(deploy) = &mut steps[index].work else {
            continue;
        };
        deploy.builds_on_others |= from_other;
        if id.is_type(catalog::MANAGEMENT_GROUP)
            && (!before.declares(&id) || at_tenant.contains(&id))
            && (from_other || deploy.loaded.identified().count() > 1)
        {
            deploy.fresh.insert(Fresh::ManagementGroup);
        } else if [
            catalog::POLICY_DEFINITION,
            catalog::POLICY_SET,
            catalog::ROLE_DEFINITION,
        ]
        .iter()
        .any(|kind| id.is_type(kind))
        {
            deploy.fresh.extend(
                (from_other || deploy.loaded.identified().count() > 1).then_some(Fresh::Definition),
            );
        }
    }
    for step in steps.iter_mut().filter(|_| makes_principal) {
        let Work::Deploy(deploy) = &mut step.work else {
            continue;
        };
        // A principal that this push creates has no id that a file could spell out.
        let is_computed =
            |body| json::get(body, &["properties", "principalId"]).is_some_and(json::is_unknown);
        if deploy
            .loaded
            .resources()
            .any(|resource| resource.opaque || is_computed(&resource.body))
        {
            deploy.fresh.insert(Fresh::Principal);
        }
    }
}

fn cycle(steps: &[Step], graph: &Waits, need: &Need) -> Diagnostic {
    let mut files: Vec<_> = graph
        .path(need.step, need.on)
        .iter()
        .rev()
        .map(|&step| format!("`{}`", steps[step].file().name()))
        .collect();
    files.insert(0, format!("`{}`", steps[need.step].file().name()));
    Diagnostic::error(
        "cycle",
        format!("these files wait for each other: {}", files.join(" -> ")),
    )
    .in_file(steps[need.step].file())
    .with_note(format!(
        "it needs {}, which {} declares",
        need.id,
        steps[need.on].file()
    ))
    .with_hint("move one of the references into a file of its own, or into a later push")
}

/// Steps by their position, with an edge from each to those that wait for it.
struct Waits(Acyclic<DiGraph<(), ()>>);

impl Waits {
    fn new(steps: usize) -> Self {
        let mut graph = Acyclic::<DiGraph<(), ()>>::new();
        for _ in 0..steps {
            graph.add_node(());
        }
        Self(graph)
    }

    /// Adds the edge unless it closes a cycle.
    fn add(&mut self, first: usize, then: usize) -> bool {
        self.0
            .try_update_edge(NodeIndex::new(first), NodeIndex::new(then), ())
            .is_ok()
    }

    fn waits_of(&self, step: usize) -> impl Iterator<Item = usize> {
        self.0
            .neighbors_directed(NodeIndex::new(step), Direction::Incoming)
            .map(NodeIndex::index)
    }

    fn path(&self, from: usize, to: usize) -> Vec<usize> {
        let found = algo::astar(
            self.0.inner(),
            NodeIndex::new(from),
            |node| node.index() == to,
            |_| 1,
            |_| 0,
        );
        found
            .map(|(_, path)| path.into_iter().map(NodeIndex::index).collect())
            .unwrap_or_default()
    }

    /// Each step after those it waits for, and otherwise by position.
    fn sorted(&self) -> Vec<usize> {
        let mut waiting: Vec<_> = (0..self.0.node_count())
            .map(|step| self.waits_of(step).count())
            .collect();
        let mut ready: BTreeSet<_> = (0..waiting.len())
            .filter(|&step| waiting[step] == 0)
            .collect();
        let mut order = Vec::new();
        while let Some(step) = ready.pop_first() {
            order.push(step);
            for next in self.0.neighbors(NodeIndex::new(step)).map(NodeIndex::index) {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(next));
            }
        }
        order
    }
}
