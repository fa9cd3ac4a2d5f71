//! The operator that keeps a graph summary, for one partition of the edges or for all of them.

use super::components::{self, Relabelling};
use super::{edges, spanner};
use crate::base::error::Result;
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::{
    InputRow, InspectOperator, KeyedBatch, OperatorContext, OperatorTraits, OutputWatermark,
    StateLine, StreamOperator,
};
use crate::flink::state::{
    KeyNamespace, KeyedState, StateEntries, StateId, Timer, ValueState, state_value,
};
use crate::flink::time::EventTime;
use crate::labs::operator_event::{EdgeOutcome, LabOperatorEvent};
use crate::plan::dataflow::GraphAlgorithm;

/// How far label propagation has got.
#[derive(Default)]
struct PropagationProgress {
    rounds: i64,
    /// How many rounds have changed nothing. The first such round is the last.
    quiet_rounds: i64,
}

state_value!(PropagationProgress {
    rounds,
    quiet_rounds
});

/// Set once the rounds have begun.
const PROGRESS: ValueState<PropagationProgress> = ValueState::new(StateId::Operator(4));

/// A row's operands are the two ends of an edge.
#[derive(Clone, Copy)]
pub struct GraphSummaryOperator {
    pub algorithm: GraphAlgorithm,
    /// A partition emits nothing until it hands its summary over. The task that has all the edges
    /// emits at once what each of them changes.
    pub is_partition: bool,
    /// The time between two hand-overs, or between two rounds.
    pub period_ms: Option<i64>,
}

impl GraphSummaryOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let ends = [input.operands[0].clone(), input.operands[1].clone()];
        if ends.iter().any(Value::is_null) {
            return Ok(RowOutcome::Aggregated { changes: false });
        }
        let namespace = if self.is_partition {
            input.namespace
        } else {
            KeyNamespace::singleton()
        };
        let mut changes = Vec::new();
        let outcome = context
            .state_mut()
            .update(&namespace, |state| match self.algorithm {
                GraphAlgorithm::UnionFind => components::unite(state, &ends, &mut changes),
                GraphAlgorithm::Iteration => components::collect_edge(state, &ends, &mut changes),
                GraphAlgorithm::Spanner { stretch, .. } => spanner::add_edge(state, &ends, stretch),
            });

        if self.is_partition {
            self.plan_hand_over(namespace, context);
        } else if let (GraphAlgorithm::Spanner { .. }, EdgeOutcome::Kept) =
            (self.algorithm, &outcome)
        {
            context.emit(RowKind::Insert, input.operands);
        } else {
            emit_labels(changes, context);
        }
        let event = LabOperatorEvent::Edge { ends, outcome };
        context.report(event.clone());
        Ok(event.into_outcome())
    }

    /// A partition hands its summary over at the end of each period, and of the input.
    fn plan_hand_over(&self, namespace: KeyNamespace, context: &mut OperatorContext<'_>) {
        if let Some(period_ms) = self.period_ms {
            let end_of_period = context.processing_time().next_multiple_of(period_ms);
            context
                .timers()
                .register_processing_time(end_of_period, namespace.clone());
        }
        context.timers().register(EventTime::END, namespace);
    }

    fn plan_round(&self, context: &mut OperatorContext<'_>) {
        let due = context.processing_time().plus(self.period_ms.unwrap_or(1));
        context
            .timers()
            .register_processing_time(due, KeyNamespace::singleton());
    }

    fn run_round(&self, context: &mut OperatorContext<'_>) {
        let (round, changes) = context
            .state_mut()
            .update(&KeyNamespace::singleton(), |state| {
                let rounds = PROGRESS.get(state).unwrap_or_default().rounds + 1;
                let changes = components::propagate_labels(state);
                PROGRESS.set(
                    state,
                    PropagationProgress {
                        rounds,
                        quiet_rounds: changes.is_empty().into(),
                    },
                );
                (rounds, changes)
            });
        context.report(LabOperatorEvent::Round {
            round,
            changed: changes.len() as u64,
        });
        if !changes.is_empty() {
            self.plan_round(context);
        }
        emit_labels(changes, context);
    }
}

/// Emits a partition's summary as edges, and forgets it.
fn hand_over(namespace: &KeyNamespace, context: &mut OperatorContext<'_>) {
    let state = context.state_mut().take(namespace);
    let summary: Vec<Row> = components::labels(&state)
        .chain(edges::kept_edges(&state))
        .map(Row::from)
        .collect();
    if !summary.is_empty() {
        let key = namespace.key().values().to_vec();
        context.report(LabOperatorEvent::HandedOver {
            key,
            edges: summary.len() as u64,
        });
    }
    context.emit_inserts(summary);
}

fn emit_labels(changes: Vec<Relabelling>, context: &mut OperatorContext<'_>) {
    for Relabelling {
        vertex,
        before,
        after,
    } in changes
    {
        let before = before.map(|label| vec![vertex.clone(), label]);
        context.emit_change(before, Some(vec![vertex, after]));
    }
}

impl StreamOperator for GraphSummaryOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        if self.is_partition {
            hand_over(&timer.namespace, context);
        } else {
            self.run_round(context);
        }
        Ok(())
    }

    /// Label propagation is a batch algorithm, so its rounds begin only once it has all its input.
    fn finish(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        if self.algorithm != GraphAlgorithm::Iteration {
            return Ok(());
        }
        // After a restore the input ends a second time, and the rounds may be under way.
        let namespace = KeyNamespace::singleton();
        let has_begun = context
            .state()
            .get(&namespace)
            .is_some_and(|state| PROGRESS.get(&state).is_some());
        if !has_begun {
            context.state_mut().update(&namespace, |state| {
                PROGRESS.set(state, PropagationProgress::default())
            });
            self.plan_round(context);
        }
        Ok(())
    }

    /// The output of label propagation ends only when the labels have settled.
    fn output_watermark(&self, input: EventTime, state: &KeyedState) -> OutputWatermark {
        if self.algorithm != GraphAlgorithm::Iteration {
            return OutputWatermark::Follows { delay_ms: 0 };
        }
        if input < EventTime::END {
            return OutputWatermark::Own(input);
        }
        let progress = state
            .get(&KeyNamespace::singleton())
            .and_then(|state| PROGRESS.get(&state));
        let has_settled = progress.is_some_and(|progress| progress.quiet_rounds > 0);
        OutputWatermark::Own(if has_settled {
            EventTime::END
        } else {
            EventTime::NONE
        })
    }

    fn traits(&self) -> OperatorTraits {
        OperatorTraits {
            waits_for_time: self.is_partition || self.algorithm == GraphAlgorithm::Iteration,
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for GraphSummaryOperator {
    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        vec![match self.algorithm {
            GraphAlgorithm::UnionFind => {
                StateLine::count("label", components::labels(state).count())
            }
            _ => StateLine::count("edge", edges::kept_edges(state).count()),
        }]
    }

    /// With a period, a partition has handed everything over before its timer for the end fires.
    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, _: &StateEntries) -> bool {
        self.period_ms.is_none()
    }
}
