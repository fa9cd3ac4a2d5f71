//! The edges that a summary keeps. They have no direction.

use crate::data::Value;
use crate::flink::state::{ListState, MapState, StateEntries, StateId};

/// Each edge from both of its ends, so that the neighbours of a vertex are one range.
const NEIGHBOURS: MapState<(Value, Value), ()> = MapState::new(StateId::Operator(2));
/// Each edge once, in the order in which they were kept.
const EDGES: ListState<(Value, Value)> = ListState::new(StateId::Operator(3));

pub(super) fn keep(state: &mut StateEntries, [a, b]: &[Value; 2]) {
    NEIGHBOURS.put(state, (a.clone(), b.clone()), ());
    NEIGHBOURS.put(state, (b.clone(), a.clone()), ());
    EDGES.add(state, (a.clone(), b.clone()));
}

pub(super) fn neighbours(state: &StateEntries, vertex: &Value) -> impl Iterator<Item = Value> {
    NEIGHBOURS
        .iter_under(state, vertex.clone())
        .map(|((_, neighbour), ())| neighbour)
}

/// The ends of each kept edge, oldest first.
pub fn kept_edges(state: &StateEntries) -> impl Iterator<Item = [Value; 2]> {
    EDGES.iter(state).map(<[Value; 2]>::from)
}
