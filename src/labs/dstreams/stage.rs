//! A stage of a micro-batch. It holds what is shuffled to it until all its senders have finished,
//! and then runs.
//!
//! Every row that it gives begins with the number of its batch.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::error::Result;
use crate::base::limits::RESULT_ROWS;
use crate::data::{DataType, Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::operators::{
    InputRow, JoinCondition, OperatorContext, StateDescriptor, StateEntry, StreamOperator,
    Summarizer, process,
};
use crate::flink::state::{KeyNamespace, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::Side;
use crate::plan::dataflow::{self, Batches, StageTask};
use crate::plan::program::{Block, BlockInput, Program, ProgramEffect};
use crate::sim::Duration;

/// By batch, for each input. The maps before them are a program's.
const SHUFFLED: [MapId; 2] = [MapId(1 << 20), MapId((1 << 20) + 1)];
/// By batch, while that is in the window: its rows, or how many they were.
const IN_WINDOW: MapId = MapId((1 << 20) + 2);
/// The count of a window, the value of UPDATE STATE, or the last batch in which a key had rows.
const SO_FAR: MapId = MapId((1 << 20) + 3);

pub struct StageOperator {
    pub plan: Rc<dataflow::BatchStage>,
    pub call_time: Duration,
    pub summarizer: Option<Summarizer>,
    /// For a join. A fixed table's rows are filed by their keys.
    pub pairing: Option<(JoinCondition, BTreeMap<Row, Vec<Row>>)>,
}

/// What one key's share of a batch comes to.
#[derive(Default)]
struct Outcome {
    rows: Vec<Row>,
    calls: u64,
    has_timed_out: bool,
    /// The next batch in which the key has work to do, even if it has no rows.
    next: Option<i64>,
}

impl StageOperator {
    fn run(
        &self,
        batch: i64,
        scope: &KeyNamespace,
        [rows, others]: [Vec<Row>; 2],
        context: &mut OperatorContext<'_>,
    ) -> Result<Outcome> {
        let (calls, keyed) = (rows.len() as u64, |rest: Row| {
            [scope.key.clone(), rest].concat()
        });
        Ok(match (&self.plan.task, &self.summarizer, &self.pairing) {
            (_, Some(summarizer), _) => Outcome {
                rows: summarizer
                    .of(rows, context.dialect)?
                    .into_iter()
                    .map(keyed)
                    .collect(),
                calls,
                ..Outcome::default()
            },
            (.., Some((pairing, fixed))) => {
                let others: Vec<&[Value]> = fixed
                    .get(&scope.key)
                    .unwrap_or(&others)
                    .iter()
                    .map(Vec::as_slice)
                    .collect();
                let mut pairs = Vec::new();
                for row in &rows {
                    let partners =
                        pairing.partners(scope, (Side::Left, row), &others, context.dialect)?;
                    pairs.extend(
                        partners
                            .into_iter()
                            .map(|at| pairing.joined(Side::Left, row, Some(others[at]))),
                    );
                    RESULT_ROWS.check(pairs.len() as u64)?;
                }
                Outcome {
                    rows: pairs,
                    calls,
                    ..Outcome::default()
                }
            }
            (StageTask::Recent(window), ..) => context
                .state
                .update(scope, |maps| recent(maps, *window, batch, rows)),
            (StageTask::Count(window), ..) => {
                let outcome = context
                    .state
                    .update(scope, |maps| count(maps, *window, batch, calls as i64));
                Outcome {
                    rows: outcome.rows.into_iter().map(keyed).collect(),
                    ..outcome
                }
            }
            (StageTask::UpdateState(program), ..) => {
                let value = update_state(program, scope, rows, context)?;
                // Every key that has state is called again in every batch, whether it has rows or
                // not.
                Outcome {
                    next: value.as_ref().map(|_| batch + 1),
                    rows: value.map(keyed).into_iter().collect(),
                    calls: 1,
                    has_timed_out: false,
                }
            }
            (
                StageTask::MapWithState {
                    program,
                    timeout_ms,
                },
                ..,
            ) => self.map_with_state((program, *timeout_ms), batch, scope, rows, context)?,
            _ => unreachable!("lowering gave it what it needs"),
        })
    }

    /// Only the keys of the batch are touched. The others are looked at when the state is
    /// checkpointed.
    fn map_with_state(
        &self,
        (program, timeout_ms): (&Program, Option<i64>),
        batch: i64,
        scope: &KeyNamespace,
        rows: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<Outcome> {
        let schedule = self.plan.schedule;
        let mut outcome = Outcome {
            calls: rows.len() as u64,
            ..Outcome::default()
        };
        let mut call =
            |block: Block, arguments: Row, context: &mut OperatorContext<'_>| -> Result<()> {
                let emitted = |effect: ProgramEffect| {
                    if let ProgramEffect::Emit(_, row) = effect {
                        Some(row)
                    } else {
                        None
                    }
                };
                outcome.rows.extend(
                    process::run(program, block, scope, arguments, context)?
                        .into_iter()
                        .filter_map(emitted),
                );
                Ok(())
            };
        let has_rows = !rows.is_empty();
        rows.into_iter()
            .try_for_each(|row| call(Block::Row, row, context))?;
        let Some((timeout_ms, every)) = timeout_ms.zip(schedule.checkpoint_every) else {
            return Ok(outcome);
        };
        let last_seen = context.state.update(scope, |maps| {
            let [before] = maps.numbers(SO_FAR);
            maps.remove(SO_FAR, Row::new());
            let last_seen =
                Some(if has_rows { batch } else { before }).filter(|_| !maps.is_empty())?;
            maps.set_numbers(SO_FAR, &[last_seen]);
            Some(last_seen)
        });
        let due =
            last_seen.map(|seen| ((seen + timeout_ms / schedule.interval_ms) / every + 1) * every);
        if due == Some(batch) {
            call(Block::Timeout, scope.key.clone(), context)?;
            context.state.take(scope);
            return Ok(Outcome {
                calls: 1,
                has_timed_out: true,
                ..outcome
            });
        }
        Ok(Outcome {
            next: due,
            ..outcome
        })
    }
}

impl Batches {
    fn next_slide(self, batch: i64) -> i64 {
        (batch / self.slide + 1) * self.slide
    }

    /// Takes out what has left the window by this batch. `None` if the window gives nothing now.
    fn slide(self, maps: &mut Maps, batch: i64) -> Option<Vec<Row>> {
        (batch % self.slide == 0)
            .then(|| maps.pop_up_to(IN_WINDOW, &Value::Int(batch - self.length)))
    }
}

fn recent(maps: &mut Maps, window: Batches, batch: i64, rows: Vec<Row>) -> Outcome {
    rows.into_iter()
        .for_each(|row| drop(maps.push(IN_WINDOW, vec![Value::Int(batch)], row)));
    let rows = window
        .slide(maps, batch)
        .map(|_| maps.rows(IN_WINDOW))
        .unwrap_or_default();
    Outcome {
        rows,
        next: maps
            .entries(IN_WINDOW)
            .next()
            .map(|_| window.next_slide(batch)),
        ..Outcome::default()
    }
}

/// Adds the batch that enters the window, and subtracts those that leave it.
fn count(maps: &mut Maps, window: Batches, batch: i64, entering: i64) -> Outcome {
    if entering > 0 {
        maps.push(
            IN_WINDOW,
            vec![Value::Int(batch)],
            vec![Value::Int(entering)],
        );
    }
    let (leaving, [before]) = (window.slide(maps, batch), maps.numbers(SO_FAR));
    let total = before + entering
        - leaving
            .iter()
            .flatten()
            .map(|count| count[0].cell().int())
            .sum::<i64>();
    maps.set_numbers(SO_FAR, &[total]);
    if total == 0 {
        maps.remove(SO_FAR, Row::new());
    }
    let calls = (entering as usize + leaving.iter().flatten().count()) as u64;
    let rows = leaving
        .filter(|_| total > 0)
        .map(|_| vec![Value::Int(total)])
        .into_iter()
        .collect();
    Outcome {
        rows,
        calls,
        has_timed_out: false,
        next: (total > 0).then(|| window.next_slide(batch)),
    }
}

/// The key's new value. With none, it is forgotten.
fn update_state(
    program: &Program,
    scope: &KeyNamespace,
    rows: Vec<Row>,
    context: &mut OperatorContext<'_>,
) -> Result<Option<Row>> {
    let given = BlockInput {
        arguments: scope.key.clone(),
        now: Some(context.now.micros()),
        watermark: None,
    };
    context.state.update(scope, |maps| {
        let mut memory = vec![maps.remove(SO_FAR, Row::new()).into_iter().collect(), rows];
        program.run(Block::Row, &given, &mut memory)?;
        Ok(memory[0]
            .pop()
            .inspect(|value: &Row| drop(maps.set_value(SO_FAR, value.clone()))))
    })
}

impl StreamOperator for StageOperator {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            time,
            row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let batch = self.plan.schedule.batch_at(time);
        let input = if self.summarizer.as_ref().is_none_or(Summarizer::takes_rows) {
            row
        } else {
            operands
        };
        context.state.update(&scope, |maps| {
            maps.push(SHUFFLED[port], vec![Value::Int(batch)], input)
        });
        context.state.set_timer(time, scope);
        Ok(RowOutcome::remarked(OperatorEvent::InBatch(batch)))
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        // The input ends only after the last batch has finished. What is planned for later ones
        // never happens.
        if context.progress == EventTime::END {
            return Ok(());
        }
        let (schedule, batch) = (self.plan.schedule, self.plan.schedule.batch_at(time));
        let inputs = context.state.update(scope, |maps| {
            SHUFFLED.map(|map| maps.pop_up_to(map, &Value::Int(batch)))
        });
        let taken = (inputs[0].len() + inputs[1].len()) as u64;
        let Outcome {
            rows,
            calls,
            has_timed_out,
            next,
        } = self.run(batch, scope, inputs, context)?;
        context.emit_all(
            rows.into_iter()
                .map(|row| (RowKind::Insert, [vec![Value::Int(batch)], row].concat())),
        );
        next.into_iter().for_each(|next| {
            context
                .state
                .set_timer(schedule.time_of(next), scope.clone())
        });
        (context.effort, context.extra_time) = (
            context.effort + 1,
            context.extra_time + self.call_time * calls,
        );
        let earlier = context.remarks.pop_if(
            |it| matches!(it, OperatorEvent::StageRan { batch: same, .. } if *same == batch),
        );
        let (mut rows, mut calls, mut timed_out) = (taken, calls, u64::from(has_timed_out));
        if let Some(OperatorEvent::StageRan {
            rows: more_rows,
            calls: more_calls,
            timed_out: others,
            ..
        }) = earlier
        {
            (rows, calls, timed_out) = (rows + more_rows, calls + more_calls, timed_out + others);
        }
        context.remarks.push(OperatorEvent::StageRan {
            batch,
            rows,
            calls,
            timed_out,
        });
        Ok(())
    }

    fn can_emit(&self, _: EventTime, _: &KeyNamespace, maps: &Maps) -> bool {
        SHUFFLED
            .iter()
            .any(|map| maps.entries(*map).next().is_some())
    }

    fn shelves(&self) -> &'static [StateDescriptor] {
        const SHELVES: [StateDescriptor; 3] = [
            StateDescriptor::of(IN_WINDOW, "in the window", 0),
            StateDescriptor::of(SHUFFLED[0], "shuffled", 0),
            StateDescriptor::of(SHUFFLED[1], "shuffled", 1),
        ];
        match (&self.plan.task, &self.summarizer) {
            (_, Some(summarizer)) if !summarizer.takes_rows() => &[],
            (StageTask::Recent(_), _) => &SHELVES[..2],
            (StageTask::Join { fixed: None, .. }, _) => &SHELVES[1..],
            _ => &SHELVES[1..2],
        }
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        match &self.plan.task {
            StageTask::MapWithState { program, .. } => process::holdings(program, maps),
            StageTask::UpdateState(program) => StateEntry::of_rows(
                &program.states[0].name,
                maps,
                SO_FAR,
                &program.states[0].columns,
            ),
            StageTask::Count(_) => maps
                .value(SO_FAR)
                .map(|total| StateEntry {
                    role: "total".into(),
                    values: vec![(total[0].clone(), DataType::BigInt)],
                })
                .into_iter()
                .collect(),
            _ => Vec::new(),
        }
    }
}
