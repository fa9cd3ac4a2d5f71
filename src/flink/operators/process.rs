//! Runs a user's program for each row and each timer: Flink's `KeyedProcessOperator`, and with a
//! second input its `CoBroadcastWithKeyedOperator`.
//!
//! This is the lowest level of the API. The program has the state and the timers that the other
//! operators are built from, and decides for itself when to emit. A user's aggregate without a
//! window runs here too, since it also says for itself when its rows come.

use std::rc::Rc;

use super::batch::{InputRow, KeyedBatch};
use super::context::OperatorContext;
use super::event::OperatorEvent;
use super::inspect::InspectOperator;
use super::interface::{OperatorTraits, StreamOperator};
use super::program_state;
use super::state_lines::StateLine;
use crate::base::error::{Class, Result};
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{
    KeyGroup, KeyNamespace, StateEntries, StateId, TimeDomain, Timer, ValueState,
};
use crate::flink::time::EventTime;
use crate::plan::program::{Block, Program, ProgramEffect, sets_timer};

/// The input whose rows every subtask gets.
const BROADCAST_PORT: usize = 1;
const MAIN_OUTPUT: usize = 0;

/// Marks a group of an aggregate that has had its first row.
const INITIALIZED: ValueState<()> = ValueState::new(StateId::Operator(0));

pub struct KeyedProcessOperator {
    pub program: Rc<Program>,
    /// An aggregate is given its operands, and emits rows that are the key and a returned value.
    pub is_aggregate: bool,
}

/// One run of one block.
struct BlockCall<'a> {
    block: Block,
    namespace: &'a KeyNamespace,
    arguments: Row,
    /// The time of the timer that runs it, if one does.
    timer_time: Option<EventTime>,
}

impl KeyedProcessOperator {
    fn process_row(
        &self,
        input: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let InputRow {
            port,
            namespace,
            mut row,
            operands,
            ..
        } = input;
        let (block, arguments) = if port == BROADCAST_PORT {
            (Block::Broadcast, row)
        } else if self.is_aggregate {
            if operands.iter().any(Value::is_null) {
                return Ok(RowOutcome::Aggregated { changes: false });
            }
            (
                context.state_mut().update(&namespace, next_aggregate_block),
                operands,
            )
        } else {
            row.push(
                context
                    .output_timestamp()
                    .map_or(Value::Null, EventTime::value),
            );
            (Block::Row, row)
        };

        // Each key runs the last block, by a timer that only the end of the input reaches.
        let has_key = port != BROADCAST_PORT && namespace.group() != KeyGroup::OPERATOR_STATE;
        if has_key && self.last_block().is_some() {
            context.timers().register(EventTime::END, namespace.clone());
        }
        let call = BlockCall {
            block,
            namespace: &namespace,
            arguments,
            timer_time: None,
        };
        Ok(RowOutcome::reported(self.run(call, context)?))
    }

    /// Runs a block and does what it asks for. Returns the event that it has reported.
    fn run(&self, call: BlockCall<'_>, context: &mut OperatorContext<'_>) -> Result<OperatorEvent> {
        let BlockCall {
            block,
            namespace,
            arguments,
            timer_time,
        } = call;
        let key = namespace.key().values();
        let mut emitted = 0;
        for effect in program_state::run_block(&self.program, block, namespace, arguments, context)?
        {
            match effect {
                ProgramEffect::Emit(output, row) => {
                    self.emit(output, key, row, context);
                    emitted += 1;
                }
                ProgramEffect::Timer {
                    fires,
                    micros,
                    is_set: false,
                    ..
                } => {
                    delete_timer(fires, EventTime::from_micros(micros), namespace, context);
                }
                ProgramEffect::Timer {
                    fires,
                    micros,
                    is_set: true,
                    span,
                } => {
                    let time = EventTime::from_micros(micros);
                    if fires == block && timer_time.is_some_and(|own| time <= own) {
                        let message = "A timer sets one that is no later than itself, so they \
                                       would fire for ever.";
                        return Err(Class::WeirJobFailed.error(message).at(span));
                    }
                    register_timer(fires, time, namespace, context);
                }
            }
        }
        let event = OperatorEvent::Ran {
            key: key.to_vec(),
            block,
            emitted,
        };
        context.report(event.clone());
        Ok(event)
    }

    fn emit(&self, output: usize, key: &[Value], row: Row, context: &mut OperatorContext<'_>) {
        if self.is_aggregate {
            context.emit(RowKind::Insert, [key, &row].concat());
        } else if output == MAIN_OUTPUT {
            context.emit(RowKind::Insert, row);
        } else {
            context.emit_to_side_output(output, row);
        }
    }

    /// The block that runs when the input has ended, if the program has one.
    fn last_block(&self) -> Option<Block> {
        [Block::End, Block::Terminate]
            .into_iter()
            .find(|block| self.program.block(*block).is_some())
    }

    fn run_last_block(
        &self,
        block: Block,
        namespace: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let arguments = if self.is_aggregate {
            Row::new()
        } else {
            namespace.key().values().to_vec()
        };
        self.run(
            BlockCall {
                block,
                namespace,
                arguments,
                timer_time: None,
            },
            context,
        )?;
        context.state_mut().take(namespace);
        Ok(())
    }
}

/// The first row of a group runs INITIALIZE, and each later one ITERATE.
fn next_aggregate_block(state: &mut StateEntries) -> Block {
    if INITIALIZED.get(state).is_some() {
        return Block::Iterate;
    }
    INITIALIZED.set(state, ());
    Block::Initialize
}

/// Sets a timer that runs the block `fires`.
fn register_timer(
    fires: Block,
    time: EventTime,
    namespace: &KeyNamespace,
    context: &mut OperatorContext<'_>,
) {
    match fires {
        // The last watermark is past every time, so timers that each set the next would never stop.
        Block::Timer if context.current_time() == EventTime::END => {}
        Block::Timer => context.timers().register(time, namespace.clone()),
        _ => context
            .timers()
            .register_processing_time(time, namespace.clone()),
    }
}

fn delete_timer(
    fires: Block,
    time: EventTime,
    namespace: &KeyNamespace,
    context: &mut OperatorContext<'_>,
) {
    match fires {
        Block::Timer => context.timers().delete(time, namespace.clone()),
        _ => context
            .timers()
            .delete_processing_time(time, namespace.clone()),
    }
}

impl StreamOperator for KeyedProcessOperator {
    fn process_batch(
        &self,
        batch: &mut KeyedBatch<'_>,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        batch.for_each_row(context, |input, context| self.process_row(input, context))
    }

    fn on_timer(&self, timer: &Timer, context: &mut OperatorContext<'_>) -> Result<()> {
        let namespace = &timer.namespace;
        let block = if timer.domain == TimeDomain::ProcessingTime {
            Block::ProcessingTimer
        } else if timer.time == EventTime::END
            && let Some(last) = self.last_block()
        {
            return self.run_last_block(last, namespace, context);
        } else {
            Block::Timer
        };
        let arguments = [namespace.key().values(), &[timer.time.value()]].concat();
        self.run(
            BlockCall {
                block,
                namespace,
                arguments,
                timer_time: Some(timer.time),
            },
            context,
        )?;
        Ok(())
    }

    /// Operator state has no timers, so its last block runs here. A subtask that holds none has
    /// nothing to emit, which also covers a restart after the block has run.
    fn finish(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        let own = KeyNamespace::of_group(KeyGroup::OPERATOR_STATE);
        match self.last_block() {
            Some(last) if context.state().get(&own).is_some() => {
                self.run_last_block(last, &own, context)
            }
            _ => Ok(()),
        }
    }

    fn traits(&self) -> OperatorTraits {
        let runs_by_time = |block: &Block| {
            matches!(
                block,
                Block::Timer | Block::ProcessingTimer | Block::End | Block::Terminate
            )
        };
        OperatorTraits {
            waits_for_time: self
                .program
                .blocks
                .iter()
                .any(|(block, _)| runs_by_time(block)),
            may_tick_for_ever: self
                .program
                .block(Block::ProcessingTimer)
                .is_some_and(sets_timer),
            ..OperatorTraits::default()
        }
    }
}

impl InspectOperator for KeyedProcessOperator {
    fn summarize_state(&self, state: &StateEntries) -> Vec<StateLine> {
        program_state::summarize(&self.program, state)
    }
}
