//! A stage of a micro-batch's job: what Spark runs between two shuffles.
//!
//! A stream operator handles a row when it comes. A stage only collects what is shuffled to it,
//! until the watermark says that all its senders have finished the batch. It then runs, key by key.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::batch_window::{ROWS_IN_WINDOW, TOTAL, slide_count, slide_rows};
use super::key_outcome::KeyOutcome;
use super::receiver::in_batch;
use super::stateful::{KEY_VALUE, MapWithState, update_state};
use crate::base::error::Result;
use crate::base::limits::RESULT_ROWS;
use crate::data::{DataType, Dialect, Row, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::window::WindowedFunction;
use crate::flink::operators::{
    InputRow, InspectOperator, JoinCondition, KeptRows, KeyedBatch, OperatorContext, OperatorEvent,
    StateLine, StreamOperator, program_state,
};
use crate::flink::state::{Key, KeyNamespace, MultiMapState, StateEntries, StateId, Timer};
use crate::flink::time::EventTime;
use crate::labs::operator_event::LabOperatorEvent;
use crate::plan::Side;
use crate::plan::dataflow::{BatchStage, StageTask};
use crate::sim::Duration;

/// For each input, the rows that have been shuffled to the stage, by batch.
const SHUFFLED: [MultiMapState<i64, Row>; 2] = [
    MultiMapState::new(StateId::Wrapper(0)),
    MultiMapState::new(StateId::Wrapper(1)),
];

/// Emits rows that begin with the number of their batch.
pub struct StageOperator {
    pub plan: Rc<BatchStage>,
    /// What one call of the user's function takes.
    pub call_time: Duration,
    /// For [`StageTask::Summarize`].
    pub function: Option<Box<dyn WindowedFunction>>,
    /// For [`StageTask::Join`].
    pub join: Option<StageJoin>,
}

/// An inner join within one batch, with a second stream or with a fixed table.
pub struct StageJoin {
    pub condition: JoinCondition,
    /// The rows of the fixed table, by their keys.
    pub table: BTreeMap<Row, Vec<Row>>,
}

impl StageJoin {
    fn run(&self, key: &Key, left: &[Row], right: &[Row], dialect: Dialect) -> Result<Vec<Row>> {
        let right = self.table.get(key.values()).map_or(right, Vec::as_slice);
        let right: Vec<&[Value]> = right.iter().map(Vec::as_slice).collect();
        let mut pairs = Vec::new();
        for row in left {
            for partner in self
                .condition
                .partners(key, Side::Left, row, &right, dialect)?
            {
                pairs.push(self.condition.joined(Side::Left, row, right[partner]));
            }
            RESULT_ROWS.check(pairs.len() as u64)?;
        }
        Ok(pairs)
    }
}

impl StageOperator {
    /// Whether it keeps whole rows, and not the operands of aggregate calls.
    fn takes_rows(&self) -> bool {
        self.function
            .as_ref()
            .is_none_or(|function| function.takes_rows())
    }

    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let batch = self.plan.schedule.batch_at(input.time);
        let values = if self.takes_rows() {
            input.row
        } else {
            input.operands
        };
        context.state_mut().update(&input.namespace, |state| {
            SHUFFLED[input.port].add(state, batch, values)
        });
        context.timers().register(input.time, input.namespace);
        Ok(LabOperatorEvent::InBatch(batch).into_outcome())
    }

    /// Runs the stage for one key. `right` has the rows of a join's second input.
    fn run(
        &self,
        batch: i64,
        namespace: &KeyNamespace,
        rows: Vec<Row>,
        right: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<KeyOutcome> {
        let key = namespace.key();
        let calls = rows.len() as u64;
        Ok(match &self.plan.task {
            StageTask::Summarize(_) => {
                let function = self
                    .function
                    .as_ref()
                    .expect("the planner makes the function");
                let rows = function.results_of(rows, context.dialect())?;
                KeyOutcome {
                    rows,
                    calls,
                    ..KeyOutcome::default()
                }
                .with_key(key)
            }
            StageTask::Join { .. } => {
                let join = self.join.as_ref().expect("the planner makes the join");
                let rows = join.run(key, &rows, &right, context.dialect())?;
                KeyOutcome {
                    rows,
                    calls,
                    ..KeyOutcome::default()
                }
            }
            StageTask::Recent(window) => context
                .state_mut()
                .update(namespace, |state| slide_rows(state, *window, batch, rows)),
            StageTask::Count(window) => {
                let slide = |state: &mut StateEntries| {
                    slide_count(state, *window, batch, rows.len() as i64)
                };
                context.state_mut().update(namespace, slide).with_key(key)
            }
            StageTask::UpdateState(program) => {
                update_state(program, batch, namespace, rows, context)?.with_key(key)
            }
            StageTask::MapWithState {
                program,
                timeout_ms,
            } => {
                let function = MapWithState {
                    program,
                    timeout_ms: *timeout_ms,
                    schedule: self.plan.schedule,
                };
                function.run(batch, namespace, rows, context)?
            }
        })
    }
}

/// Adds one key's work to the step's report on its batch, so that the log has one line for all
/// keys.
fn report_work(batch: i64, rows: u64, outcome: &KeyOutcome, context: &mut OperatorContext<'_>) {
    let calls = outcome.calls;
    let timed_out = u64::from(outcome.has_timed_out);
    match context.latest_report_mut() {
        Some(OperatorEvent::Extension(LabOperatorEvent::StageRan {
            batch: reported,
            rows: all_rows,
            calls: all_calls,
            timed_out: all_timed_out,
        })) if *reported == batch => {
            *all_rows += rows;
            *all_calls += calls;
            *all_timed_out += timed_out;
        }
        _ => context.report(LabOperatorEvent::StageRan {
            batch,
            rows,
            calls,
            timed_out,
        }),
    }
}

impl StreamOperator for StageOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        // The input ends only after the last batch has finished. What is planned for later batches
        // never happens.
        if context.current_time() == EventTime::END {
            return Ok(());
        }
        let namespace = &timer.namespace;
        let schedule = self.plan.schedule;
        let batch = schedule.batch_at(timer.time);
        let [rows, right] = context.state_mut().update(namespace, |state| {
            SHUFFLED.map(|shuffled| shuffled.pop_while(state, |own| own <= batch))
        });
        let row_count = (rows.len() + right.len()) as u64;

        let outcome = self.run(batch, namespace, rows, right, context)?;
        context.emit_inserts(outcome.rows.iter().map(|row| in_batch(batch, row)));
        if let Some(next) = outcome.next_batch {
            context
                .timers()
                .register(schedule.time_of(next), namespace.clone());
        }
        context.add_effort();
        context.spend(self.call_time * outcome.calls);
        report_work(batch, row_count, &outcome, context);
        Ok(())
    }
}

impl InspectOperator for StageOperator {
    fn kept_rows<'a>(&self, state: &'a StateEntries) -> Vec<KeptRows<'a>> {
        let shuffled = |port: usize| KeptRows::new("shuffled", port, SHUFFLED[port].values(state));
        match &self.plan.task {
            _ if !self.takes_rows() => Vec::new(),
            StageTask::Recent(_) => vec![
                KeptRows::new("in the window", 0, ROWS_IN_WINDOW.values(state)),
                shuffled(0),
            ],
            StageTask::Join { fixed: None, .. } => vec![shuffled(0), shuffled(1)],
            _ => vec![shuffled(0)],
        }
    }

    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        match &self.plan.task {
            StageTask::MapWithState { program, .. } => program_state::summarize(program, state),
            StageTask::UpdateState(program) => {
                let declared = &program.states[0];
                StateLine::first_rows(&declared.name, KEY_VALUE.get(state), &declared.columns)
            }
            StageTask::Count(_) if let Some(total) = TOTAL.get(state) => {
                vec![StateLine {
                    role: "total".into(),
                    values: vec![(Value::Int(total), DataType::BigInt)],
                }]
            }
            _ => Vec::new(),
        }
    }

    fn timer_emits(&self, _: EventTime, _: &KeyNamespace, state: &StateEntries) -> bool {
        SHUFFLED.iter().any(|shuffled| !shuffled.is_empty(state))
    }
}
