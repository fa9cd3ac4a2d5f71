//! Programs: state, and blocks of SQL statements that read it, change it and emit rows.
//!
//! They are Weir's own, and stand in for the Java or Scala that a user of the real engines would
//! write, since a page cannot run that:
//!
//! ```text
//! PROCESS {
//!   VALUE seen BIGINT DEFAULT 0;
//!   ON ROW { ADD 1 TO seen; IF seen = 3 { EMIT person; } }
//! }
//! ```
//!
//! Flink's `KeyedProcessFunction`, user-defined aggregates and the state functions of Spark
//! Streaming are all programs here. They differ in which blocks they have, and in the [`Memory`]
//! that their state lives in. This file has the analyzed form, and [`super::interpreter`] runs it.

use std::rc::Rc;

use super::{Plan, Subquery};
use crate::base::error::Span;
use crate::data::{Dialect, Row, Value};
use crate::expr::{Attribute, Expr};
pub use crate::sql::dataflow::{Block, StateKind};

/// A program with every name resolved. States and outputs are referred to by their positions.
pub struct Program {
    pub dialect: Dialect,
    pub states: Vec<ProgramState>,
    pub blocks: Vec<(Block, Vec<Command>)>,
    /// The columns of the main output, and then those of each side output.
    pub outputs: Vec<Vec<Attribute>>,
    pub subqueries: Vec<Subquery>,
}

impl Program {
    /// The commands of `block`, if the program has that block.
    pub fn block(&self, block: Block) -> Option<&[Command]> {
        let (_, commands) = self.blocks.iter().find(|(known, _)| *known == block)?;
        Some(commands)
    }
}

/// The declaration of one state, like Flink's `StateDescriptor`.
#[derive(Clone)]
pub struct ProgramState {
    pub name: Rc<str>,
    pub kind: StateKind,
    pub columns: Vec<Attribute>,
    /// What a VALUE reads as while it is not set.
    pub default: Value,
    /// Whether every subtask has the same copy, instead of each key having its own.
    pub is_broadcast: bool,
}

/// One statement of a block.
pub enum Command {
    /// Adds the rows of a query to a LIST or a MAP.
    Insert(usize, Rc<Plan>),
    /// An UPDATE, in which each row that meets the filter becomes `values`, or without them a
    /// DELETE.
    Change {
        state: usize,
        filter: Option<Expr>,
        values: Option<Vec<Expr>>,
    },
    /// Sets a VALUE. NULL clears it.
    Set(usize, Expr),
    /// Adds to a VALUE, which the memory may be able to do without reading it.
    Add(usize, Expr),
    /// Sends the rows of a query to an output.
    Emit(usize, Rc<Plan>),
    /// The commands for when the condition is TRUE, and those for when it is not.
    If(Expr, [Vec<Command>; 2]),
    /// Sets or deletes a timer that runs the block `fires`.
    Timer {
        fires: Block,
        time: Expr,
        is_set: bool,
    },
}

/// Whether any of `commands` can set a timer.
pub fn sets_timer(commands: &[Command]) -> bool {
    commands.iter().any(|command| match command {
        Command::If(_, [then, otherwise]) => sets_timer(then) || sets_timer(otherwise),
        Command::Timer { is_set, .. } => *is_set,
        _ => false,
    })
}

/// What a block can read besides its state.
#[derive(Default)]
pub struct BlockInput {
    /// The values of the block's variables, such as the columns of the current row.
    pub arguments: Row,
    /// The processing time in microseconds, where there is a clock.
    pub now: Option<i64>,
    /// The watermark in microseconds, once there is one.
    pub watermark: Option<i64>,
}

/// What a block does to the world outside its state.
pub enum ProgramEffect {
    /// A row for the output at this position.
    Emit(usize, Row),
    /// A timer is set or deleted. `span` is the place of its time in the script, for errors.
    Timer {
        fires: Block,
        micros: i64,
        is_set: bool,
        span: Option<Span>,
    },
}

/// Where a program's states live. Each is a list of rows, and a VALUE has one row of one column, or
/// none. A state backend overrides `append` and `add` if it can do them without a read.
pub trait Memory {
    fn read(&mut self, state: usize) -> Vec<Row>;
    fn write(&mut self, state: usize, rows: Vec<Row>);

    fn append(&mut self, state: usize, rows: Vec<Row>) {
        let all = [self.read(state), rows].concat();
        self.write(state, all);
    }

    /// Adds to a BIGINT VALUE, which starts at 0 and wraps around on overflow.
    fn add(&mut self, state: usize, amount: i64) {
        let held = self
            .read(state)
            .first()
            .map_or(0, |row| row[0].cell().int());
        self.write(state, vec![vec![Value::Int(held.wrapping_add(amount))]]);
    }
}

/// The simplest memory has the rows of each state at that state's position.
impl Memory for Vec<Vec<Row>> {
    fn read(&mut self, state: usize) -> Vec<Row> {
        self[state].clone()
    }

    fn write(&mut self, state: usize, rows: Vec<Row>) {
        self[state] = rows;
    }
}
