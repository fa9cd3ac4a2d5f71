//! The stateless operators that a task runs on the output of its head: Flink's `OperatorChain`.
//!
//! A filter or a projection needs no task of its own. *Chained* behind another operator, it gets
//! its rows by a function call, and they cross no channel.
//!
//! ```text
//!   head ─► the vertex's chain ─┬─► one edge's chain ──────► that edge
//!     │                         ├─► another edge's chain ──► that edge
//!     │                         └─► or a local aggregate ──► every edge
//!     └─ a side output ───────────► its edge's chain ──────► that edge
//! ```

use super::step::{HeadOutput, RoutedElement, StepContext, StepOutput};
use crate::base::error::Result;
use crate::data::Row;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::extension::Extension;
use crate::flink::graph::{ChainedOperator, OperatorId};
use crate::flink::network::{Changes, StreamElement};
use crate::flink::operators::{
    ExtensionFilterId, LocalAggregateBundle, OperatorEvent, StatelessOperator, TaskClocks,
};
use crate::flink::runtime::environment::Environment;
use crate::flink::slowdown::Slowdown;
use crate::flink::time::EventTime;
use crate::sim::{Duration, Time};

/// The side number of an operator's main output.
const MAIN_OUTPUT: usize = 0;

/// What the chain remembers. None of it is in any snapshot.
#[derive(Clone)]
pub struct OperatorChain {
    /// The first phase of the aggregate that the task feeds, if that has two.
    bundle: Option<LocalAggregateBundle>,
    /// When the bundle next sends on the partial results that no watermark will.
    bundle_flush_due: Option<Time>,
    sent_watermark: EventTime,
    /// Whether the task has told its receivers not to wait for it.
    has_sent_idle: bool,
}

/// What the chained operators can reach while they run.
pub(super) struct ChainRun<'a> {
    pub context: StepContext<'a>,
    /// What an expression that reads a clock sees.
    pub clocks: TaskClocks,
    pub slowdown: Slowdown,
    pub step: &'a mut StepOutput,
    pub env: &'a mut Environment,
    pub extension: &'a mut dyn Extension,
}

impl OperatorChain {
    pub(super) fn new(bundle: Option<LocalAggregateBundle>) -> OperatorChain {
        OperatorChain {
            bundle,
            bundle_flush_due: None,
            sent_watermark: EventTime::NONE,
            has_sent_idle: false,
        }
    }

    /// Takes the output of the head through the chain, and adds what is left to the step.
    pub(super) fn process(&mut self, output: HeadOutput, mut run: ChainRun<'_>) -> Result<()> {
        let vertex = run.context.task.vertex;
        let head = run.context.plan.graph.operator_of_head(vertex);
        let has_branches = !run.context.plan.graph.vertex(vertex).branches.is_empty();
        for (side, changes) in &output.side_outputs {
            run.branch(*side, changes)?;
        }
        for element in output.elements {
            match element {
                StreamElement::Watermark(watermark) => {
                    self.sent_watermark = watermark.time;
                    self.emit(element, &mut run)?;
                }
                StreamElement::Idle(is_idle) => {
                    self.has_sent_idle = is_idle;
                    self.emit(element, &mut run)?;
                }
                StreamElement::Rows(changes) => {
                    // A chained operator sees the watermark that has gone out ahead of its rows.
                    run.clocks.watermark = self.sent_watermark;
                    run.env
                        .observers
                        .metrics
                        .count(head, 0, changes.len() as u64, Duration::ZERO);
                    let changes = run.apply_chain(head, changes)?;
                    if has_branches {
                        run.branch(MAIN_OUTPUT, &changes)?;
                    } else {
                        self.emit(StreamElement::Rows(changes), &mut run)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Sends an element down every edge, through the bundle if there is one.
    fn emit(&mut self, element: StreamElement, run: &mut ChainRun<'_>) -> Result<()> {
        let Some(bundle) = &mut self.bundle else {
            run.step
                .elements
                .push(RoutedElement::for_all_edges(element));
            return Ok(());
        };
        let mut passed = Vec::new();
        bundle.pass(element, run.context.plan.dialect, &mut passed)?;
        run.step
            .elements
            .extend(passed.into_iter().map(RoutedElement::for_all_edges));
        Ok(())
    }

    /// Empties the bundle, and returns its partial results if it had any.
    pub(super) fn flush_bundle(&mut self) -> Option<StreamElement> {
        self.bundle.as_mut()?.flush()
    }

    /// Plans a flush, if the bundle holds results that no watermark will send on and none is
    /// planned. Returns its time.
    pub(super) fn plan_bundle_flush(&mut self, now: Time, interval: Duration) -> Option<Time> {
        let waits_for_clock = self
            .bundle
            .as_ref()
            .is_some_and(LocalAggregateBundle::waits_for_clock);
        if !waits_for_clock || self.bundle_flush_due.is_some() {
            return None;
        }
        self.bundle_flush_due = Some(now.next_multiple_of(interval));
        self.bundle_flush_due
    }

    /// Returns true, once, when the planned flush is due.
    pub(super) fn take_due_bundle_flush(&mut self, now: Time) -> bool {
        self.bundle_flush_due.take_if(|due| *due <= now).is_some()
    }

    pub fn bundle_flush_due(&self) -> Option<Time> {
        self.bundle_flush_due
    }

    /// The latest watermark that the task has passed on.
    pub fn sent_watermark(&self) -> EventTime {
        self.sent_watermark
    }

    pub fn has_sent_idle(&self) -> bool {
        self.has_sent_idle
    }
}

impl ChainRun<'_> {
    /// Gives the rows of one of the head's outputs to each edge that carries that output.
    fn branch(&mut self, side: usize, changes: &Changes) -> Result<()> {
        let graph = &self.context.plan.graph;
        let first_element = self.step.elements.len();
        let first_trace = self.step.row_traces.len();
        for &edge in &graph.vertex(self.context.task.vertex).branches {
            if graph.edge(edge).side == side {
                let rows = self.apply_chain(graph.operator_of_edge(edge), changes.clone())?;
                self.step.elements.push(RoutedElement {
                    edge: Some(edge),
                    element: StreamElement::Rows(rows),
                });
            }
        }

        // A row that takes one branch has not been filtered out, whatever the others did with it.
        let mut traces = self.step.row_traces.split_off(first_trace);
        let sent = self.step.elements[first_element..]
            .iter()
            .filter_map(|routed| routed.element.rows());
        let sent_rows = sent.flat_map(|changes| &changes.meta);
        traces.retain(|trace| {
            let was_filtered = matches!(trace.outcome, RowOutcome::Filtered(_));
            !was_filtered || sent_rows.clone().all(|meta| meta.origin != trace.origin)
        });
        self.step.row_traces.extend(traces);
        Ok(())
    }

    /// Takes rows through the chain that begins at `start`: a vertex's head, or an edge.
    fn apply_chain(&mut self, start: OperatorId, mut changes: Changes) -> Result<Changes> {
        let chains = self.env.chains().clone();
        for chained in &chains[start.0] {
            changes = self.apply(chained, &changes)?;
        }
        Ok(changes)
    }

    fn apply(&mut self, chained: &ChainedOperator, changes: &Changes) -> Result<Changes> {
        let (passed, is_free) = match chained.operator {
            StatelessOperator::ExtensionFilter(filter) => {
                self.apply_extension_filter(filter, changes)
            }
            _ => (self.apply_own(&chained.operator, changes)?, false),
        };
        // An operator that only arranges columns for the next one is not measured.
        if let Some(id) = chained.id {
            let row_time = if is_free {
                Duration::ZERO
            } else {
                self.context.plan.graph.operator_info(id).row_time
            };
            let spent = self.slowdown.stretch(row_time * changes.len() as u64);
            self.step.cost.chained_time += spent;
            self.env
                .observers
                .metrics
                .count(id, changes.len() as u64, passed.len() as u64, spent);
        }
        Ok(passed)
    }

    fn apply_own(&mut self, operator: &StatelessOperator, changes: &Changes) -> Result<Changes> {
        let passed = operator.apply(changes, self.clocks)?;
        if passed.len() < changes.len() {
            for row in self.context.followed_rows(changes) {
                if let Some(outcome) = operator.objection(changes, row, self.clocks) {
                    self.step.row_traces.push(self.context.trace(
                        changes.meta[row],
                        Row::new(),
                        outcome,
                    ));
                }
            }
        }
        Ok(passed)
    }

    /// Returns the rows that are left, and whether the filter cost nothing.
    fn apply_extension_filter(
        &mut self,
        filter: ExtensionFilterId,
        changes: &Changes,
    ) -> (Changes, bool) {
        let Some(filtered) = self.extension.filter_rows(filter, changes) else {
            return (changes.clone(), true);
        };
        for row in self.context.followed_rows(changes) {
            if filtered.kept.binary_search(&(row as u32)).is_err() {
                let outcome =
                    RowOutcome::reported(OperatorEvent::Extension(filtered.reason.clone()));
                self.step.row_traces.push(self.context.trace(
                    changes.meta[row],
                    Row::new(),
                    outcome,
                ));
            }
        }
        (changes.take(&filtered.kept), filtered.is_free)
    }
}
