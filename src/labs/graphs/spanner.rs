//! A greedy *spanner*: a subgraph in which no distance is more than `stretch` times the true one.
//!
//! An edge is left out if the kept edges already join its ends in at most `stretch` hops. Any path
//! can then replace that edge by the detour.

use std::collections::{BTreeMap, VecDeque};

use super::edges;
use crate::data::Value;
use crate::flink::state::StateEntries;
use crate::labs::operator_event::EdgeOutcome;

pub(super) fn add_edge(state: &mut StateEntries, ends: &[Value; 2], stretch: u32) -> EdgeOutcome {
    if let Some(detour) = shortest_path(state, ends, stretch) {
        return EdgeOutcome::Excused(detour);
    }
    edges::keep(state, ends);
    EdgeOutcome::Kept
}

/// The vertices of a shortest path of at most `hops_max` kept edges, found breadth first.
fn shortest_path(
    state: &StateEntries,
    [from, to]: &[Value; 2],
    hops_max: u32,
) -> Option<Vec<Value>> {
    let mut reached_from: BTreeMap<Value, Option<Value>> = BTreeMap::from([(from.clone(), None)]);
    let mut frontier = VecDeque::from([(from.clone(), 0)]);
    while let Some((vertex, hops)) = frontier.pop_front() {
        if vertex == *to {
            let backwards =
                std::iter::successors(Some(to.clone()), |vertex| reached_from[vertex].clone());
            let mut path: Vec<Value> = backwards.collect();
            path.reverse();
            return Some(path);
        }
        if hops == hops_max {
            continue;
        }
        for neighbour in edges::neighbours(state, &vertex) {
            if !reached_from.contains_key(&neighbour) {
                reached_from.insert(neighbour.clone(), Some(vertex.clone()));
                frontier.push_back((neighbour, hops + 1));
            }
        }
    }
    None
}
