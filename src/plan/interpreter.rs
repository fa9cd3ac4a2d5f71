//! Runs one block of a program, command by command.
//!
//! A command changes the program's state at once, so that later commands see it. What it does to
//! the world outside, emitting a row or setting a timer, is only collected and returned. That is
//! why the same interpreter can serve a stream operator, an accumulator and a micro-batch.

use super::local::LocalExecutor;
use super::program::{
    Block, BlockInput, Command, Memory, Program, ProgramEffect, ProgramState, StateKind,
};
use super::{Plan, exprs};
use crate::base::error::{Class, Result};
use crate::base::sorting::Sorting;
use crate::data::{Batch, Row, Value};
use crate::expr::{Expr, types_of};

impl Program {
    /// Runs `block`, and returns its effects in order. A block that the program lacks does nothing.
    pub fn run(
        &self,
        block: Block,
        given: &BlockInput,
        memory: &mut dyn Memory,
    ) -> Result<Vec<ProgramEffect>> {
        let mut interpreter = Interpreter {
            program: self,
            local: LocalExecutor::new(self, given, memory),
            effects: Vec::new(),
        };
        interpreter.execute_all(self.block(block).unwrap_or_default())?;
        Ok(interpreter.effects)
    }

    /// Runs `block`, and returns only the rows that it emits.
    pub fn rows_of(
        &self,
        block: Block,
        given: &BlockInput,
        memory: &mut dyn Memory,
    ) -> Result<Vec<Row>> {
        let effects = self.run(block, given, memory)?;
        let rows = effects.into_iter().filter_map(|effect| match effect {
            ProgramEffect::Emit(_, row) => Some(row),
            ProgramEffect::Timer { .. } => None,
        });
        Ok(rows.collect())
    }
}

struct Interpreter<'a> {
    program: &'a Program,
    /// Evaluates queries and expressions, and holds the state.
    local: LocalExecutor<'a>,
    effects: Vec<ProgramEffect>,
}

impl Interpreter<'_> {
    fn execute_all(&mut self, commands: &[Command]) -> Result<()> {
        for command in commands {
            self.execute(command)?;
        }
        Ok(())
    }

    fn execute(&mut self, command: &Command) -> Result<()> {
        match command {
            Command::Insert(state, query) => self.insert(*state, query)?,
            Command::Change {
                state,
                filter,
                values,
            } => {
                self.update_or_delete(*state, filter.as_ref(), values.as_deref())?;
            }
            Command::Set(state, value) => {
                let rows = match self.local.value(value)? {
                    Value::Null => Vec::new(),
                    value => vec![vec![value]],
                };
                self.local.memory.write(*state, rows);
            }
            Command::Add(state, amount) => {
                if let Value::Int(amount) = self.local.value(amount)? {
                    self.local.memory.add(*state, amount);
                }
            }
            Command::Emit(output, query) => {
                let rows = self
                    .local
                    .rows_as(query, types_of(&self.program.outputs[*output]))?;
                self.effects.extend(
                    rows.into_iter()
                        .map(|row| ProgramEffect::Emit(*output, row)),
                );
            }
            Command::If(condition, [then, otherwise]) => {
                let holds = self.local.value(condition)?.cell().is_true();
                self.execute_all(if holds { then } else { otherwise })?;
            }
            Command::Timer {
                fires,
                time,
                is_set,
            } => match self.local.value(time)? {
                Value::Int(micros) => self.effects.push(ProgramEffect::Timer {
                    fires: *fires,
                    micros,
                    is_set: *is_set,
                    span: time.span,
                }),
                _ if *is_set => {
                    let message = "A timer is set for NULL. A row has a `row_time` only if its \
                                   table has a WATERMARK.";
                    return Err(Class::WeirJobFailed.error(message).at(time.span));
                }
                // No timer is ever set for NULL, so there is none to delete.
                _ => {}
            },
        }
        Ok(())
    }

    fn insert(&mut self, state: usize, query: &Plan) -> Result<()> {
        let ProgramState { columns, kind, .. } = &self.program.states[state];
        let rows = self.local.rows_as(query, types_of(columns))?;
        if *kind == StateKind::List {
            self.local.memory.append(state, rows);
        } else {
            let all = [self.local.memory.read(state), rows].concat();
            self.write(state, all);
        }
        Ok(())
    }

    /// Replaces each row that meets `filter` by `values`, or deletes it if there are none.
    fn update_or_delete(
        &mut self,
        state: usize,
        filter: Option<&Expr>,
        values: Option<&[Expr]>,
    ) -> Result<()> {
        let columns = &self.program.states[state].columns;
        let mut rows = self.local.memory.read(state);
        let table = Batch::from_rows(types_of(columns), &rows);
        let every_row = exprs::boolean(true);
        let chosen = self
            .local
            .matching(filter.unwrap_or(&every_row), columns, &table)?;
        if let Some(values) = values {
            let updated = self.local.project(values, columns, &table.take(&chosen))?;
            for (index, &position) in chosen.iter().enumerate() {
                rows[position as usize] = updated.row(index);
            }
        } else {
            let kept = (0..)
                .zip(rows)
                .filter(|(position, _)| chosen.binary_search(position).is_err());
            rows = kept.map(|(_, row)| row).collect();
        }
        self.write(state, rows);
        Ok(())
    }

    /// Stores all rows of a state. Those of a MAP are sorted by key, and the last of each key wins.
    fn write(&mut self, state: usize, mut rows: Vec<Row>) {
        if let StateKind::Map(key_columns) = self.program.states[state].kind {
            // The sort is stable and `dedup_by` keeps the first, so the newest rows go in front.
            rows.reverse();
            rows.order_by(|a, b| a[..key_columns].cmp(&b[..key_columns]));
            rows.dedup_by(|a, b| a[..key_columns] == b[..key_columns]);
        }
        self.local.memory.write(state, rows);
    }
}
