//! Runs a program for each row and each timer: a process function, or a user aggregate without a
//! window.

use std::rc::Rc;

use super::event::OperatorEvent;
use super::{InputRow, OperatorContext, StateEntry, StreamOperator};
use crate::base::error::{Class, Result};
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::state::{KeyGroup, KeyNamespace, KeyedState, MapId, Maps};
use crate::flink::time::EventTime;
use crate::plan::program::{
    Block, BlockInput, Memory, Program, ProgramEffect, StateKind, sets_timer,
};

/// Marks a group of an aggregate that has had its first row. The program's own states come after
/// it.
const STARTED: MapId = MapId(0);

pub struct KeyedProcess {
    pub program: Rc<Program>,
    /// An aggregate is given its operands, and its rows are the key and a returned value.
    pub is_aggregate: bool,
}

/// A program's states in one key's scope. Each is read only when a statement asks for it.
struct Backed<'a> {
    program: &'a Program,
    state: &'a mut KeyedState,
    scope: &'a KeyNamespace,
}

pub fn map_of(state: usize) -> MapId {
    MapId(state as u32 + 1)
}

impl Backed<'_> {
    fn scope_of(&self, state: usize) -> KeyNamespace {
        if self.program.states[state].is_broadcast {
            KeyNamespace::whole(KeyGroup::EVERYWHERE)
        } else {
            self.scope.clone()
        }
    }
}

impl Memory for Backed<'_> {
    fn read(&mut self, state: usize) -> Vec<Row> {
        let (scope, map) = (self.scope_of(state), map_of(state));
        match self.program.states[state].kind {
            StateKind::Value => self.state.read_value(&scope, map).into_iter().collect(),
            _ => self
                .state
                .get(&scope)
                .map(|maps| maps.rows(map))
                .unwrap_or_default(),
        }
    }

    fn write(&mut self, state: usize, rows: Vec<Row>) {
        let (kind, map) = (self.program.states[state].kind, map_of(state));
        self.state.update(&self.scope_of(state), |maps| {
            let width = match kind {
                StateKind::List => return maps.set_rows(map, rows),
                StateKind::Value => 0,
                StateKind::Map(width) => width,
            };
            maps.set_rows(map, Vec::new());
            rows.into_iter()
                .for_each(|row| drop(maps.put(map, row[..width].to_vec(), row)));
        });
    }

    fn append(&mut self, state: usize, rows: Vec<Row>) {
        self.state.update(&self.scope_of(state), |maps| {
            rows.into_iter()
                .for_each(|row| drop(maps.push(map_of(state), Row::new(), row)))
        });
    }

    fn add(&mut self, state: usize, amount: i64) {
        self.state.add(&self.scope_of(state), map_of(state), amount);
    }
}

/// Runs one block on the state of `scope`, and gives what it asks for.
pub fn run(
    program: &Program,
    block: Block,
    scope: &KeyNamespace,
    arguments: Row,
    context: &mut OperatorContext<'_>,
) -> Result<Vec<ProgramEffect>> {
    let watermark = Some(context.progress)
        .filter(|time| time.is_finite())
        .map(EventTime::micros);
    let given = BlockInput {
        arguments,
        now: Some(context.now.micros()),
        watermark,
    };
    context.effort += 1;
    program.run(
        block,
        &given,
        &mut Backed {
            program,
            state: context.state,
            scope,
        },
    )
}

pub fn holdings(program: &Program, maps: &Maps) -> Vec<StateEntry> {
    let states = program.states.iter().enumerate();
    states
        .flat_map(|(position, state)| {
            StateEntry::of_rows(&state.name, maps, map_of(position), &state.columns)
        })
        .collect()
}

impl KeyedProcess {
    /// `due` is the time of the timer that runs it, if one does.
    fn call(
        &self,
        block: Block,
        scope: &KeyNamespace,
        arguments: Row,
        due: Option<EventTime>,
        context: &mut OperatorContext<'_>,
    ) -> Result<OperatorEvent> {
        let mut emitted = 0;
        for effect in run(&self.program, block, scope, arguments.clone(), context)? {
            emitted += u64::from(matches!(effect, ProgramEffect::Emit(..)));
            match effect {
                ProgramEffect::Emit(_, row) if self.is_aggregate => {
                    context.emit(RowKind::Insert, [scope.key.clone(), row].concat())
                }
                ProgramEffect::Emit(0, row) => context.emit(RowKind::Insert, row),
                ProgramEffect::Emit(side, row) => context.emit_aside(side, row),
                ProgramEffect::Timer {
                    fires,
                    micros,
                    is_set,
                    span,
                } => {
                    let time = EventTime::from_micros(micros);
                    match (fires, is_set) {
                        (_, true) if fires == block && Some(time) <= due => {
                            let message = "A timer sets one that is no later than itself, so they \
                                           would fire for ever.";
                            return Err(Class::WeirJobFailed.error(message).at(span));
                        }
                        // The last watermark is past every time, so a timer that sets the next
                        // would never stop.
                        (Block::Timer, true) if context.progress == EventTime::END => {}
                        (Block::Timer, true) => context.state.set_timer(time, scope.clone()),
                        (Block::Timer, false) => context.state.delete_timer(time, scope.clone()),
                        (_, true) => context.state.set_processing_timer(time, scope.clone()),
                        (_, false) => context.state.delete_processing_timer(time, scope.clone()),
                    }
                }
            }
        }
        let remark = OperatorEvent::Ran {
            key: scope.key.clone(),
            block,
            emitted,
        };
        context.remarks.push(remark.clone());
        Ok(remark)
    }

    fn last_block(&self) -> Option<Block> {
        [Block::End, Block::Terminate]
            .into_iter()
            .find(|block| self.program.block(*block).is_some())
    }

    fn on_own_timer(
        &self,
        block: Block,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        self.call(
            block,
            scope,
            [&scope.key[..], &[time.value()]].concat(),
            Some(time),
            context,
        )
        .map(drop)
    }
}

impl StreamOperator for KeyedProcess {
    fn on_row(
        &self,
        InputRow {
            port,
            scope,
            mut row,
            operands,
            ..
        }: InputRow,
        context: &mut OperatorContext<'_>,
    ) -> Result<RowOutcome> {
        let (block, arguments) = match port {
            1 => (Block::Broadcast, row),
            _ if self.is_aggregate && operands.iter().any(Value::is_null) => {
                return Ok(RowOutcome::Aggregated { changes: false });
            }
            _ if self.is_aggregate => match context
                .state
                .update(&scope, |maps| maps.set_value(STARTED, Row::new()))
            {
                None => (Block::Initialize, operands),
                Some(_) => (Block::Iterate, operands),
            },
            _ => {
                row.push(context.cause.time.map_or(Value::Null, EventTime::value));
                (Block::Row, row)
            }
        };
        if port == 0 && scope.group != KeyGroup::SUBTASK && self.last_block().is_some() {
            context.state.set_timer(EventTime::END, scope.clone());
        }
        self.call(block, &scope, arguments, None, context)
            .map(RowOutcome::remarked)
    }

    fn on_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        let Some(block) = self.last_block().filter(|_| time == EventTime::END) else {
            return self.on_own_timer(Block::Timer, time, scope, context);
        };
        self.call(
            block,
            scope,
            if self.is_aggregate {
                Row::new()
            } else {
                scope.key.clone()
            },
            None,
            context,
        )?;
        context.state.take(scope);
        Ok(())
    }

    fn on_processing_timer(
        &self,
        time: EventTime,
        scope: &KeyNamespace,
        context: &mut OperatorContext<'_>,
    ) -> Result<()> {
        self.on_own_timer(Block::ProcessingTimer, time, scope, context)
    }

    /// Operator state has no timers. A subtask that holds none has nothing to say, also after a
    /// restart at the end.
    fn on_end(&self, context: &mut OperatorContext<'_>) -> Result<()> {
        let own = KeyNamespace::whole(KeyGroup::SUBTASK);
        match self.last_block().is_some() && context.state.get(&own).is_some() {
            true => self.on_timer(EventTime::END, &own, context),
            false => Ok(()),
        }
    }

    fn waits_for_time(&self) -> bool {
        self.program.blocks.iter().any(|(block, _)| {
            matches!(
                block,
                Block::Timer | Block::ProcessingTimer | Block::End | Block::Terminate
            )
        })
    }

    fn may_tick_for_ever(&self) -> bool {
        self.program
            .block(Block::ProcessingTimer)
            .is_some_and(sets_timer)
    }

    fn holdings(&self, maps: &Maps) -> Vec<StateEntry> {
        holdings(&self.program, maps)
    }
}
