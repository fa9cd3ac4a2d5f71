//! Connected components, in two ways. Both label each vertex with the least vertex of its
//! component.
//!
//! *Union-find* handles each edge as it comes, and then forgets it. *Label propagation* is how a
//! batch system such as Pregel does it: it keeps every edge, and passes labels along them in
//! rounds.

use super::edges;
use crate::data::Value;
use crate::flink::state::{MapState, StateEntries, StateId, state_value};
use crate::labs::operator_event::EdgeOutcome;

struct LabelledVertex {
    vertex: Value,
    label: Value,
}

state_value!(LabelledVertex { vertex, label });

/// By vertex.
const LABELS: MapState<Value, LabelledVertex> = MapState::new(StateId::Operator(0));
/// Each label with each of its vertices, to find those that a union relabels.
const MEMBERS: MapState<(Value, Value), ()> = MapState::new(StateId::Operator(1));

/// A change to the label of one vertex.
pub(super) struct Relabelling {
    pub vertex: Value,
    /// `None` if the vertex is new.
    pub before: Option<Value>,
    pub after: Value,
}

/// Each vertex and its label, by vertex. As edges, these make the same components as the graph.
pub fn labels(state: &StateEntries) -> impl Iterator<Item = [Value; 2]> {
    LABELS
        .values(state)
        .map(|LabelledVertex { vertex, label }| [vertex, label])
}

/// Union-find with every path compressed, so that a vertex points straight at its label.
pub(super) fn unite(
    state: &mut StateEntries,
    ends: &[Value; 2],
    changes: &mut Vec<Relabelling>,
) -> EdgeOutcome {
    let [a, b] = ends
        .each_ref()
        .map(|end| label_of(state, end).unwrap_or(end.clone()));
    let (least, other) = if a <= b { (a, b) } else { (b, a) };

    let mut moved = Vec::new();
    if least != other {
        moved.extend(
            MEMBERS
                .iter_under(state, other.clone())
                .map(|((_, member), ())| member),
        );
    }
    moved.extend(
        ends.iter()
            .filter(|end| label_of(state, end).is_none())
            .cloned(),
    );
    // Both ends of a loop are the same vertex.
    moved.dedup();
    for vertex in moved {
        changes.push(relabel(state, vertex, least.clone()));
    }
    if least == other {
        EdgeOutcome::Within(least)
    } else {
        EdgeOutcome::United([least, other])
    }
}

/// Keeps an edge for label propagation. A new vertex starts as its own label.
pub(super) fn collect_edge(
    state: &mut StateEntries,
    ends: &[Value; 2],
    changes: &mut Vec<Relabelling>,
) -> EdgeOutcome {
    for end in ends {
        if label_of(state, end).is_none() {
            changes.push(relabel(state, end.clone(), end.clone()));
        }
    }
    edges::keep(state, ends);
    EdgeOutcome::Kept
}

/// One round: every vertex takes the least label among its own and its neighbours', all at once.
pub(super) fn propagate_labels(state: &mut StateEntries) -> Vec<Relabelling> {
    let mut improved = Vec::new();
    for LabelledVertex { vertex, label } in LABELS.values(state) {
        let least = edges::neighbours(state, &vertex)
            .filter_map(|next| label_of(state, &next))
            .min();
        if let Some(least) = least.filter(|least| *least < label) {
            improved.push(LabelledVertex {
                vertex,
                label: least,
            });
        }
    }
    let mut changes = Vec::new();
    for LabelledVertex { vertex, label } in improved {
        changes.push(relabel(state, vertex, label));
    }
    changes
}

fn label_of(state: &StateEntries, vertex: &Value) -> Option<Value> {
    Some(LABELS.get(state, vertex.clone())?.label)
}

fn relabel(state: &mut StateEntries, vertex: Value, label: Value) -> Relabelling {
    let labelled = LabelledVertex {
        vertex: vertex.clone(),
        label: label.clone(),
    };
    let before = LABELS
        .put(state, vertex.clone(), labelled)
        .map(|old| old.label);
    if let Some(old_label) = &before {
        MEMBERS.remove(state, (old_label.clone(), vertex.clone()));
    }
    MEMBERS.put(state, (label.clone(), vertex.clone()), ());
    Relabelling {
        vertex,
        before,
        after: label,
    }
}
