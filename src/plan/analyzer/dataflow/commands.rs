//! Resolves the statements inside a program's block.
//!
//! | Statement | What it does | In a Flink function |
//! |---|---|---|
//! | SET, ADD | Changes a VALUE | `ValueState`, `ReducingState` |
//! | INSERT, UPDATE, DELETE | Changes a LIST or a MAP | `ListState`, `MapState` |
//! | EMIT | Sends rows to the main output or a side output | `Collector`, `OutputTag` |
//! | SET TIMER, DELETE TIMER | Sets or deletes a timer | `TimerService` |
//! | IF | Chooses between two lists of statements | |

use super::expressions::StoreTarget;
use super::graph::invalid;
use super::program::{MAIN_OUTPUT, ProgramDraft};
use crate::base::error::{Result, did_you_mean};
use crate::data::{DataType, Value};
use crate::expr::{Expr, typing};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::program::{Block, Command, ProgramState, StateKind};
use crate::sql::ast::{Name, ParsedExpr, Query};
use crate::sql::dataflow::{CommandKind, ProgramStatement};

/// The kind of state that a statement can change.
#[derive(Clone, Copy)]
enum StateShape {
    /// A VALUE.
    Scalar,
    /// A LIST or a MAP.
    Rows,
}

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_commands(
        &mut self,
        statements: &'a [ProgramStatement],
        block: Block,
        draft: &mut ProgramDraft,
    ) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        for ProgramStatement { kind, span } in statements {
            commands.push(
                self.resolve_command(kind, block, draft)
                    .map_err(|error| error.at(*span))?,
            );
        }
        Ok(commands)
    }

    fn resolve_command(
        &mut self,
        syntax: &'a CommandKind,
        block: Block,
        draft: &mut ProgramDraft,
    ) -> Result<Command> {
        // Outside its queries, a statement can name only variables.
        let no_columns = &NameScope::default();
        match syntax {
            CommandKind::Set(name, value) => {
                let position = self.writable_state(name, StateShape::Scalar, block, draft)?;
                let value = self.resolve_value(value, no_columns)?;
                let data_type = draft.states[position].columns[0].data_type;
                let value =
                    self.cast_for_store(value, data_type, StoreTarget::Named(&name.text))?;
                Ok(Command::Set(position, value))
            }
            CommandKind::Add(name, amount) => {
                let position = self.writable_state(name, StateShape::Scalar, block, draft)?;
                let amount = self.resolve_value(amount, no_columns)?;
                check_is_counter(&draft.states[position])?;
                let amount =
                    self.cast_for_store(amount, DataType::BigInt, StoreTarget::Named(&name.text))?;
                Ok(Command::Add(position, amount))
            }
            CommandKind::Insert(name, query) => {
                let position = self.writable_state(name, StateShape::Rows, block, draft)?;
                let plan = self.resolve_local_query(query)?;
                let columns = &draft.states[position].columns;
                self.check_rows_fit(&plan.output, columns, &format!("`{}`", name.text))?;
                Ok(Command::Insert(position, plan))
            }
            CommandKind::Change {
                table,
                assignments,
                filter,
            } => self.resolve_update_or_delete(table, assignments, filter.as_ref(), block, draft),
            CommandKind::Emit(side_output, query) => {
                self.resolve_emit(side_output.as_ref(), query, draft)
            }
            CommandKind::If(condition, [then, otherwise]) => {
                let condition = self.resolve_condition(condition, no_columns, "IF")?;
                let then = self.resolve_commands(then, block, draft)?;
                let otherwise = self.resolve_commands(otherwise, block, draft)?;
                Ok(Command::If(condition, [then, otherwise]))
            }
            CommandKind::Timer {
                fires,
                time,
                is_set,
            } => {
                let time = self.resolve_timer_time(time, *fires, block, draft)?;
                Ok(Command::Timer {
                    fires: *fires,
                    time,
                    is_set: *is_set,
                })
            }
        }
    }

    /// Resolves an UPDATE, or without assignments a DELETE.
    fn resolve_update_or_delete(
        &mut self,
        table: &Name,
        assignments: &'a [(Name, ParsedExpr)],
        filter: Option<&'a ParsedExpr>,
        block: Block,
        draft: &ProgramDraft,
    ) -> Result<Command> {
        let position = self.writable_state(table, StateShape::Rows, block, draft)?;
        let columns = &draft.states[position].columns;
        let scope = NameScope::new(Some(&table.text), columns);
        let filter = match filter {
            Some(filter) => Some(self.resolve_condition(filter, &scope, "WHERE")?),
            None => None,
        };
        let values = match assignments {
            [] => None,
            _ => Some(self.resolve_assignments(assignments, columns, &scope)?),
        };
        Ok(Command::Change {
            state: position,
            filter,
            values,
        })
    }

    /// Resolves the time of a timer that `block` sets or deletes, and that would run `fires`.
    fn resolve_timer_time(
        &mut self,
        syntax: &'a ParsedExpr,
        fires: Block,
        block: Block,
        draft: &ProgramDraft,
    ) -> Result<Expr> {
        let time = self.resolve_value(syntax, &NameScope::default())?;
        if block == Block::Broadcast {
            return Err(invalid(
                "A timer belongs to a key, and a broadcast row has none.",
            ));
        }
        if !draft.has_block(fires) {
            let message = format!(
                "This timer would run an {} block, and there is none.",
                fires.words()
            );
            return Err(invalid(message));
        }
        if !time.data_type.is_timestamp() {
            return Err(typing::mismatch(self.dialect, "A timer", &[time]));
        }
        Ok(time)
    }

    /// Resolves EMIT. The first EMIT to an output names its columns, and their types are the common
    /// types of all EMITs to it.
    fn resolve_emit(
        &mut self,
        side_output: Option<&Name>,
        query: &'a Query,
        draft: &mut ProgramDraft,
    ) -> Result<Command> {
        let plan = self.resolve_local_query(query)?;
        let position = match side_output {
            Some(name) => side_output_position(name, draft)?,
            None => MAIN_OUTPUT,
        };
        let columns = &mut draft.outputs[position];
        if draft.has_declared_output {
            self.check_rows_fit(&plan.output, columns, "RETURN")?;
            return Ok(Command::Emit(position, plan));
        }

        if columns.is_empty() {
            *columns = self.copy_columns(&plan.output);
        }
        for (column, given) in columns.iter_mut().zip(&plan.output) {
            if let Some(common) =
                typing::common_type(self.dialect, column.data_type, given.data_type)
            {
                column.data_type = common;
            }
        }
        self.check_rows_fit(&plan.output, columns, "the first EMIT")?;
        Ok(Command::Emit(position, plan))
    }

    /// Returns the position of the state called `name`, if `block` may change it.
    fn writable_state(
        &self,
        name: &Name,
        shape: StateShape,
        block: Block,
        draft: &ProgramDraft,
    ) -> Result<usize> {
        let Name { text, span } = name;
        let refuse = |message: &str| Err(invalid(message).at(*span));
        let states = draft.own_states();
        let Some(position) = states
            .iter()
            .position(|state| self.dialect.same_name(&state.name, text))
        else {
            let hint = did_you_mean(text, states.iter().map(|state| &*state.name));
            return refuse(&format!("There is no state `{text}` to change.{hint}"));
        };
        let state = &states[position];

        match (shape, state.kind) {
            (StateShape::Scalar, StateKind::List | StateKind::Map(_)) => {
                return refuse(&format!(
                    "`{text}` has rows, which INSERT INTO, UPDATE and DELETE FROM change."
                ));
            }
            (StateShape::Rows, StateKind::Value) => {
                return refuse(&format!("`{text}` is one value, which SET and ADD change."));
            }
            _ => {}
        }
        if state.is_broadcast && block != Block::Broadcast {
            return refuse(
                "Only ON BROADCAST changes broadcast state, so that every subtask keeps the same \
                 copy.",
            );
        }
        if !state.is_broadcast && block == Block::Broadcast {
            return refuse(
                "A broadcast row has no key, so ON BROADCAST changes only broadcast state.",
            );
        }
        Ok(position)
    }
}

/// Returns the position of a side output among the program's outputs, and adds it at its first use.
fn side_output_position(name: &Name, draft: &mut ProgramDraft) -> Result<usize> {
    if let Some(index) = draft
        .side_outputs
        .iter()
        .position(|known| *known == name.text)
    {
        return Ok(MAIN_OUTPUT + 1 + index);
    }
    if draft.has_declared_output {
        return Err(invalid("Only PROCESS has side outputs.").at(name.span));
    }
    draft.side_outputs.push(name.text.clone());
    draft.outputs.push(Vec::new());
    Ok(draft.outputs.len() - 1)
}

/// ADD is a blind write: the state backend can store the amount without reading the old value. That
/// gives the right sum only if a state that was never set counts as 0.
fn check_is_counter(state: &ProgramState) -> Result<()> {
    let starts_at_zero = matches!(state.default, Value::Null | Value::Int(0));
    if state.columns[0].data_type != DataType::BigInt || !starts_at_zero {
        return Err(invalid(
            "ADD does not read what it adds to, so it needs a BIGINT that starts at 0.",
        ));
    }
    Ok(())
}
