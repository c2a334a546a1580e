//! The graph of who waits for whom, which never holds a cycle.

use std::collections::BTreeSet;

use petgraph::acyclic::Acyclic;
use petgraph::data::Build;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::{Direction, algo};

/// Steps by their position, with an edge from each to those that wait for it.
pub struct Waits(Acyclic<DiGraph<(), ()>>);

impl Waits {
    pub fn new(steps: usize) -> Self {
        let mut graph = Acyclic::<DiGraph<(), ()>>::new();
        for _ in 0..steps {
            graph.add_node(());
        }
        Self(graph)
    }

    /// Adds the edge unless it closes a cycle.
    pub fn add(&mut self, first: usize, then: usize) -> bool {
        self.0
            .try_update_edge(NodeIndex::new(first), NodeIndex::new(then), ())
            .is_ok()
    }

    pub fn waits_of(&self, step: usize) -> impl Iterator<Item = usize> {
        self.0
            .neighbors_directed(NodeIndex::new(step), Direction::Incoming)
            .map(NodeIndex::index)
    }

    pub fn path(&self, from: usize, to: usize) -> Vec<usize> {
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
    pub fn sorted(&self) -> Vec<usize> {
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
