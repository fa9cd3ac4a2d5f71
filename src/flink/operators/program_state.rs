//! Runs one block of a user's program on keyed state.
//!
//! A program declares VALUE, LIST and MAP states, and its statements see each as a small table.
//! Here those become a `ValueState`, a `ListState` or a `MapState` of rows.

use super::context::OperatorContext;
use super::state_lines::StateLine;
use crate::base::error::Result;
use crate::data::{Row, Value};
use crate::flink::state::{
    KeyGroup, KeyNamespace, KeyedState, ListState, MapState, StateEntries, StateId, ValueState,
};
use crate::flink::time::EventTime;
use crate::plan::program::{Block, BlockInput, Memory, Program, ProgramEffect, StateKind};

/// Runs a block on the state of `namespace`, and returns what it asks for: rows and timers.
pub fn run_block(
    program: &Program,
    block: Block,
    namespace: &KeyNamespace,
    arguments: Row,
    context: &mut OperatorContext<'_>,
) -> Result<Vec<ProgramEffect>> {
    let watermark = Some(context.current_time()).filter(|time| time.is_finite());
    let input = BlockInput {
        arguments,
        now: Some(context.processing_time().micros()),
        watermark: watermark.map(EventTime::micros),
    };
    context.add_effort();
    program.run(
        block,
        &input,
        &mut KeyedMemory {
            program,
            state: context.state_mut(),
            namespace,
        },
    )
}

/// The rows of the state that a program declares at `position`.
pub fn rows_of<'a>(
    program: &Program,
    position: usize,
    state: &'a StateEntries,
) -> Box<dyn Iterator<Item = &'a [Value]> + 'a> {
    let id = id_of(position);
    match program.states[position].kind {
        StateKind::Value => Box::new(ValueState::<Row>::new(id).get(state).into_iter()),
        StateKind::List => Box::new(ListState::<Row>::new(id).iter(state)),
        StateKind::Map(_) => Box::new(MapState::<Row, Row>::new(id).values(state)),
    }
}

/// The first few rows of each of a program's states.
pub fn summarize(program: &Program, state: &StateEntries) -> Vec<StateLine> {
    let mut lines = Vec::new();
    for (position, declared) in program.states.iter().enumerate() {
        let rows = rows_of(program, position, state);
        lines.extend(StateLine::first_rows(
            &declared.name,
            rows,
            &declared.columns,
        ));
    }
    lines
}

/// The id 0 is left to the operator that runs the program.
fn id_of(position: usize) -> StateId {
    StateId::Operator(position as u32 + 1)
}

/// A program's states for one key. Each is read only when a statement asks for it.
struct KeyedMemory<'a> {
    program: &'a Program,
    state: &'a mut KeyedState,
    namespace: &'a KeyNamespace,
}

impl KeyedMemory<'_> {
    fn namespace_of(&self, position: usize) -> KeyNamespace {
        if self.program.states[position].is_broadcast {
            KeyNamespace::of_group(KeyGroup::BROADCAST_STATE)
        } else {
            self.namespace.clone()
        }
    }
}

impl Memory for KeyedMemory<'_> {
    fn read(&mut self, position: usize) -> Vec<Row> {
        let namespace = self.namespace_of(position);
        if self.program.states[position].kind == StateKind::Value {
            let handle = ValueState::<Row>::new(id_of(position));
            return Vec::from_iter(self.state.read_value(&namespace, &handle));
        }
        match self.state.get(&namespace) {
            Some(state) => rows_of(self.program, position, &state)
                .map(<[Value]>::to_vec)
                .collect(),
            None => Vec::new(),
        }
    }

    fn write(&mut self, position: usize, mut rows: Vec<Row>) {
        let id = id_of(position);
        let kind = self.program.states[position].kind;
        self.state
            .update(&self.namespace_of(position), |state| match kind {
                StateKind::Value => {
                    let value = ValueState::<Row>::new(id);
                    value.take(state);
                    if let Some(row) = rows.pop() {
                        value.set(state, row);
                    }
                }
                StateKind::List => ListState::<Row>::new(id).update(state, rows),
                StateKind::Map(key_width) => {
                    let map = MapState::<Row, Row>::new(id);
                    map.clear(state);
                    for row in rows {
                        map.put(state, row[..key_width].to_vec(), row);
                    }
                }
            });
    }

    fn append(&mut self, position: usize, rows: Vec<Row>) {
        let list = ListState::<Row>::new(id_of(position));
        self.state.update(&self.namespace_of(position), |state| {
            for row in rows {
                list.add(state, row);
            }
        });
    }

    fn add(&mut self, position: usize, amount: i64) {
        self.state.add(
            &self.namespace_of(position),
            &ValueState::new(id_of(position)),
            amount,
        );
    }
}
