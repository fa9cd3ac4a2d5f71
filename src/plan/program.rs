//! Programs: state, and blocks of SQL statements that read it, change it and emit rows.
//!
//! Process functions, user aggregates and the state functions of micro-batches are all these. They
//! differ in which blocks they have, and in the [`Memory`] that their state lives in.

use std::rc::Rc;

use super::local::Local;
use super::{Plan, Subquery};
use crate::base::error::{Class, Result, Span};
use crate::base::sorting::Sorting;
use crate::data::{Batch, DataType, Dialect, Row, Value};
use crate::expr::{Attribute, Expr, types_of};
pub use crate::sql::boxes::{Block, StateKind};

pub struct Program {
    pub dialect: Dialect,
    pub states: Vec<ProgramState>,
    pub blocks: Vec<(Block, Vec<Command>)>,
    /// The main one, then the side outputs.
    pub outputs: Vec<Vec<Attribute>>,
    pub subqueries: Vec<Subquery>,
}

#[derive(Clone)]
pub struct ProgramState {
    pub name: Rc<str>,
    pub kind: StateKind,
    pub columns: Vec<Attribute>,
    /// What a VALUE reads as while it is not set.
    pub default: Value,
    pub is_broadcast: bool,
}

/// A state is named by its position.
pub enum Command {
    Insert(usize, Rc<Plan>),
    /// Each row that meets the filter becomes `values`, or without any is deleted.
    Change {
        state: usize,
        filter: Option<Expr>,
        values: Option<Vec<Expr>>,
    },
    Set(usize, Expr),
    Add(usize, Expr),
    Emit(usize, Rc<Plan>),
    If(Expr, [Vec<Command>; 2]),
    Timer {
        fires: Block,
        time: Expr,
        is_set: bool,
    },
}

/// What a block does to the world outside its state.
pub enum ProgramEffect {
    Emit(usize, Row),
    Timer {
        fires: Block,
        micros: i64,
        is_set: bool,
        span: Option<Span>,
    },
}

/// The rows of each state. A VALUE has one row of one column, or none.
pub trait Memory {
    fn read(&mut self, state: usize) -> Vec<Row>;
    fn write(&mut self, state: usize, rows: Vec<Row>);

    fn append(&mut self, state: usize, rows: Vec<Row>) {
        let all = [self.read(state), rows].concat();
        self.write(state, all);
    }

    fn add(&mut self, state: usize, amount: i64) {
        let held = self
            .read(state)
            .first()
            .map_or(0, |row| row[0].cell().int());
        self.write(state, vec![vec![Value::Int(held.wrapping_add(amount))]]);
    }
}

impl Memory for Vec<Vec<Row>> {
    fn read(&mut self, state: usize) -> Vec<Row> {
        self[state].clone()
    }

    fn write(&mut self, state: usize, rows: Vec<Row>) {
        self[state] = rows;
    }
}

/// What a block is given.
#[derive(Default)]
pub struct BlockInput {
    pub arguments: Row,
    /// In microseconds, if there is one.
    pub now: Option<i64>,
    pub watermark: Option<i64>,
}

impl Program {
    pub fn block(&self, block: Block) -> Option<&[Command]> {
        self.blocks
            .iter()
            .find(|(known, _)| *known == block)
            .map(|(_, commands)| &commands[..])
    }

    /// A block that the program does not have does nothing.
    pub fn run(
        &self,
        block: Block,
        given: &BlockInput,
        memory: &mut dyn Memory,
    ) -> Result<Vec<ProgramEffect>> {
        let (mut local, mut effects) = (Local::new(self, given, memory), Vec::new());
        self.carry_out(
            self.block(block).unwrap_or_default(),
            &mut local,
            &mut effects,
        )?;
        Ok(effects)
    }

    /// The rows that a block emits.
    pub fn rows_of(
        &self,
        block: Block,
        given: &BlockInput,
        memory: &mut dyn Memory,
    ) -> Result<Vec<Row>> {
        let emitted = |effect: ProgramEffect| {
            if let ProgramEffect::Emit(_, row) = effect {
                Some(row)
            } else {
                None
            }
        };
        Ok(self
            .run(block, given, memory)?
            .into_iter()
            .filter_map(emitted)
            .collect())
    }

    fn carry_out(
        &self,
        commands: &[Command],
        local: &mut Local<'_>,
        effects: &mut Vec<ProgramEffect>,
    ) -> Result<()> {
        for command in commands {
            match command {
                Command::Insert(state, query) => {
                    let ProgramState { columns, kind, .. } = &self.states[*state];
                    let rows = local.rows_as(query, types_of(columns))?;
                    if *kind == StateKind::List {
                        local.memory.append(*state, rows);
                    } else {
                        let all = [local.memory.read(*state), rows].concat();
                        local.memory.write(*state, kind.arranged(all));
                    }
                }
                Command::Change {
                    state,
                    filter,
                    values,
                } => self.change(*state, filter, values, local)?,
                Command::Set(state, value) => {
                    let value = Some(local.value(value)?).filter(|value| !value.is_null());
                    local
                        .memory
                        .write(*state, value.map(|value| vec![value]).into_iter().collect());
                }
                Command::Add(state, amount) => {
                    if let Value::Int(amount) = local.value(amount)? {
                        local.memory.add(*state, amount);
                    }
                }
                Command::Emit(output, query) => {
                    let rows = local.rows_as(query, types_of(&self.outputs[*output]))?;
                    effects.extend(
                        rows.into_iter()
                            .map(|row| ProgramEffect::Emit(*output, row)),
                    );
                }
                Command::If(condition, branches) => {
                    let holds = local.value(condition)?.cell().is_true();
                    self.carry_out(&branches[usize::from(!holds)], local, effects)?;
                }
                &Command::Timer {
                    fires,
                    ref time,
                    is_set,
                } => match local.value(time)? {
                    Value::Int(micros) => effects.push(ProgramEffect::Timer {
                        fires,
                        micros,
                        is_set,
                        span: time.span,
                    }),
                    _ if is_set => {
                        let message = "A timer is set for NULL. A row has a `row_time` only if \
                                       its table has a WATERMARK.";
                        return Err(Class::WeirJobFailed.error(message).at(time.span));
                    }
                    _ => {}
                },
            }
        }
        Ok(())
    }

    fn change(
        &self,
        state: usize,
        filter: &Option<Expr>,
        values: &Option<Vec<Expr>>,
        local: &mut Local<'_>,
    ) -> Result<()> {
        let (ProgramState { columns, kind, .. }, mut rows) =
            (&self.states[state], local.memory.read(state));
        let table = Batch::from_rows(types_of(columns), &rows);
        let always = Expr::literal(Value::Bool(true), DataType::Boolean);
        let chosen = local.matching(filter.as_ref().unwrap_or(&always), columns, &table)?;
        if let Some(values) = values {
            let changed = local.project(values, columns, &table.take(&chosen))?;
            chosen
                .iter()
                .enumerate()
                .for_each(|(at, row)| rows[*row as usize] = changed.row(at));
        } else {
            let kept = (0..)
                .zip(rows)
                .filter(|(at, _)| chosen.binary_search(at).is_err());
            rows = kept.map(|(_, row)| row).collect();
        }
        local.memory.write(state, kind.arranged(rows));
        Ok(())
    }
}

impl StateKind {
    /// A map's rows are in the order of their keys, and the last of each key counts.
    fn arranged(self, mut rows: Vec<Row>) -> Vec<Row> {
        if let StateKind::Map(width) = self {
            rows.reverse();
            rows.order_by(|a, b| a[..width].cmp(&b[..width]));
            rows.dedup_by(|a, b| a[..width] == b[..width]);
        }
        rows
    }
}

pub fn sets_timer(commands: &[Command]) -> bool {
    commands.iter().any(|command| match command {
        Command::If(_, branches) => branches.iter().any(|branch| sets_timer(branch)),
        command => matches!(command, Command::Timer { is_set: true, .. }),
    })
}
