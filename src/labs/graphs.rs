//! Summaries of a stream of edges: connected components, and spanners.
//!
//! Neither keeps all the edges. Components need only a label for each vertex. A spanner keeps an
//! edge only if its ends are not already near each other. Both summaries are themselves lists of
//! edges, so partitions can each make their own, and one more task merges those by treating them as
//! its input.

use std::collections::VecDeque;

use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::event::{EdgeOutcome, OperatorEvent};
use crate::flink::operators::{InputRow, OperatorContext, StateEntry, StreamOperator};
use crate::flink::state::{KeyNamespace, KeyedState, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::dataflow::GraphAlgorithm;

/// Each vertex and its label, by vertex.
pub const LABELS: MapId = MapId(0);
/// The same by label, to find those that a union relabels.
const MEMBERS: MapId = MapId(1);
/// Each kept edge, from both of its ends.
const NEIGHBOURS: MapId = MapId(2);
/// The same in the order in which they were kept.
pub const EDGES: MapId = MapId(3);
/// The rounds so far, and 1 once one has changed nothing.
const ROUNDS: MapId = MapId(4);

pub struct GraphSummaryOperator {
    pub algorithm: GraphAlgorithm,
    /// A partition says nothing until it hands its summary over. The others say at once what each
    /// edge changes.
    pub is_partition: bool,
    pub period_ms: Option<i64>,
}

/// A vertex, its label before and its label after.
type Relabelling = (Value, Option<Value>, Value);

fn label_of(maps: &Maps, vertex: &Value) -> Option<Value> {
    Some(maps.get(LABELS, vec![vertex.clone()])?[1].clone())
}

fn relabel(maps: &mut Maps, vertex: Value, label: Value) -> Relabelling {
    let before = maps
        .put(
            LABELS,
            vec![vertex.clone()],
            vec![vertex.clone(), label.clone()],
        )
        .and_then(|mut row| row.pop());
    before
        .iter()
        .for_each(|old| drop(maps.remove(MEMBERS, vec![old.clone(), vertex.clone()])));
    maps.put(MEMBERS, vec![label.clone(), vertex.clone()], Row::new());
    (vertex, before, label)
}

/// The second halves of the pairs in `map` that begin with `first`.
fn beside<'a>(maps: &'a Maps, map: MapId, first: &'a Value) -> impl Iterator<Item = &'a Value> {
    maps.entries_from(map, vec![first.clone()])
        .map_while(move |(pair, _)| (pair[0] == *first).then(|| &pair[1]))
}

/// Union-find with every path compressed, so that a vertex points straight at the least of its
/// component.
fn unite(maps: &mut Maps, ends: &[Value; 2]) -> (EdgeOutcome, Vec<Relabelling>) {
    let [a, b] = ends
        .each_ref()
        .map(|end| label_of(maps, end).unwrap_or(end.clone()));
    let (least, other) = if a <= b { (a, b) } else { (b, a) };
    let mut moved: Vec<Value> = beside(maps, MEMBERS, &other)
        .filter(|_| least != other)
        .cloned()
        .collect();
    moved.extend(
        ends.iter()
            .filter(|end| label_of(maps, end).is_none())
            .cloned(),
    );
    moved.dedup();
    let changes = moved
        .into_iter()
        .map(|vertex| relabel(maps, vertex, least.clone()))
        .collect();
    (
        if least == other {
            EdgeOutcome::Within(least)
        } else {
            EdgeOutcome::United([least, other])
        },
        changes,
    )
}

/// A shortest path of at most `hops` kept edges, found breadth first.
fn path(maps: &Maps, [from, to]: &[Value; 2], hops: u32) -> Option<Vec<Value>> {
    let (mut came_from, mut frontier) = (Maps::default(), VecDeque::from([(from, 0)]));
    came_from.put(LABELS, vec![from.clone()], Row::new());
    while let Some((vertex, distance)) = frontier.pop_front() {
        if vertex == to {
            let back = std::iter::successors(Some(to), |vertex| {
                came_from.get(LABELS, vec![(*vertex).clone()])?.first()
            });
            return Some(
                back.cloned()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                    .collect(),
            );
        }
        for next in beside(maps, NEIGHBOURS, vertex).filter(|_| distance < hops) {
            if came_from.get(LABELS, vec![next.clone()]).is_none() {
                came_from.put(LABELS, vec![next.clone()], vec![vertex.clone()]);
                frontier.push_back((next, distance + 1));
            }
        }
    }
    None
}

fn keep(maps: &mut Maps, [a, b]: &[Value; 2]) -> EdgeOutcome {
    maps.put(NEIGHBOURS, vec![a.clone(), b.clone()], Row::new());
    maps.put(NEIGHBOURS, vec![b.clone(), a.clone()], Row::new());
    maps.push(EDGES, Row::new(), vec![a.clone(), b.clone()]);
    EdgeOutcome::Kept
}

/// Every vertex takes the least label among its own and its neighbours', all at the same time.
fn round(maps: &mut Maps) -> Vec<Relabelling> {
    let better = |row: Row| {
        let least = beside(maps, NEIGHBOURS, &row[0])
            .filter_map(|next| label_of(maps, next))
            .min()?;
        (least < row[1]).then(|| (row[0].clone(), least))
    };
    let changes: Vec<(Value, Value)> = maps.rows(LABELS).into_iter().filter_map(better).collect();
    changes
        .into_iter()
        .map(|(vertex, label)| relabel(maps, vertex, label))
        .collect()
}

fn announce(changes: Vec<Relabelling>, context: &mut OperatorContext<'_>) {
    for (vertex, before, after) in changes {
        context.emit_change(
            before.map(|before| vec![vertex.clone(), before]),
            Some(vec![vertex, after]),
        );
    }
}

impl GraphSummaryOperator {
    fn hand_over(&self, scope: &KeyNamespace, context: &mut OperatorContext<'_>) {
        let maps = context.state.take(scope);
        let edges = [maps.rows(LABELS), maps.rows(EDGES)].concat();
        context
            .remarks
            .extend((!edges.is_empty()).then(|| OperatorEvent::HandedOver {
                key: scope.key.clone(),
                edges: edges.len() as u64,
            }));
        context.emit_all(edges.into_iter().map(|edge| (RowKind::Insert, edge)));
    }

    fn plan_round(&self, context: &mut OperatorContext<'_>) {
        context.state.set_processing_timer(
            context.now.plus(self.period_ms.unwrap_or(1)),
            KeyNamespace::ONLY,
        );
    }
}

impl StreamOperator for GraphSummaryOperator {
    fn on_row(
        &self,
        InputRow {
            scope, operands, ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        if operands.iter().any(Value::is_null) {
            return Ok(RowOutcome::Aggregated { changes: false });
        }
        let (scope, ends) = (
            if self.is_partition {
                scope
            } else {
                KeyNamespace::ONLY
            },
            [operands[0].clone(), operands[1].clone()],
        );
        let (outcome, changes) = context.state.update(&scope, |maps| match self.algorithm {
            GraphAlgorithm::UnionFind => unite(maps, &ends),
            GraphAlgorithm::Spanner { stretch, .. } => (
                path(maps, &ends, stretch).map_or_else(|| keep(maps, &ends), EdgeOutcome::Excused),
                Vec::new(),
            ),
            GraphAlgorithm::Iteration => {
                let mut changes = Vec::new();
                for end in &ends {
                    changes.extend(
                        label_of(maps, end)
                            .is_none()
                            .then(|| relabel(maps, end.clone(), end.clone())),
                    );
                }
                (keep(maps, &ends), changes)
            }
        });
        if self.is_partition {
            context.state.set_timer(EventTime::END, scope.clone());
            self.period_ms.into_iter().for_each(|it| {
                context
                    .state
                    .set_processing_timer(context.now.next_multiple_of(it), scope.clone())
            });
        } else if let (GraphAlgorithm::Spanner { .. }, EdgeOutcome::Kept) =
            (self.algorithm, &outcome)
        {
            context.emit(RowKind::Insert, operands);
        } else {
            announce(changes, context);
        }
        let remark = OperatorEvent::Edge { ends, outcome };
        context.remarks.push(remark.clone());
        Ok(RowOutcome::remarked(remark))
    }

    fn on_timer(
        &self,
        _: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        self.hand_over(scope, context);
        Ok(())
    }

    fn on_processing_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        if self.is_partition {
            return self.on_timer(time, scope, context);
        }
        let (number, changes) = context.state.update(scope, |maps| {
            let ([rounds], changes) = (maps.numbers(ROUNDS), round(maps));
            maps.set_numbers(ROUNDS, &[rounds + 1, changes.is_empty().into()]);
            (rounds + 1, changes)
        });
        context.remarks.push(OperatorEvent::Round {
            round: number,
            changed: changes.len() as u64,
        });
        if !changes.is_empty() {
            self.plan_round(context);
        }
        announce(changes, context);
        Ok(())
    }

    /// A batch algorithm needs all its input.
    fn on_end(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        let is_first = |maps: &mut Maps| {
            maps.value(ROUNDS).is_none() && {
                maps.set_numbers(ROUNDS, &[0, 0]);
                true
            }
        };
        if self.algorithm == GraphAlgorithm::Iteration
            && context.state.update(&KeyNamespace::ONLY, is_first)
        {
            self.plan_round(context);
        }
        Ok(())
    }

    fn own_watermark(&self, input: EventTime, state: &KeyedState) -> Option<EventTime> {
        let has_settled = || {
            state
                .get(&KeyNamespace::ONLY)
                .is_some_and(|maps| maps.numbers::<2>(ROUNDS)[1] == 1)
        };
        (self.algorithm == GraphAlgorithm::Iteration).then(|| {
            if input < EventTime::END || has_settled() {
                input
            } else {
                EventTime::NONE
            }
        })
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, _: &Maps) -> bool {
        self.period_ms.is_none()
    }

    fn waits_for_time(&self) -> bool {
        self.is_partition || self.algorithm == GraphAlgorithm::Iteration
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        let (noun, map) = if self.algorithm == GraphAlgorithm::UnionFind {
            ("label", LABELS)
        } else {
            ("edge", EDGES)
        };
        vec![StateEntry::count(noun, maps.entries(map).count())]
    }
}
