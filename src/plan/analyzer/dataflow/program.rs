//! Resolves a program: the code in braces that stands for a user's function in Java or Scala.
//!
//! A program declares *states*, and then has *blocks* of SQL statements. Each block runs on one
//! kind of event, as the methods `processElement` and `onTimer` of Flink's `KeyedProcessFunction`
//! do: ON ROW for a row, ON TIMER for a timer. Inside a block,
//!
//! - the block's arguments, such as the columns of the current row, are *variables*;
//! - a VALUE state is a variable too;
//! - a LIST or a MAP state is a table that queries can read.
//!
//! PROCESS, MAP WITH STATE and CREATE AGGREGATE all have programs. They differ in which blocks are
//! allowed and in what each block is given, and say so with a list of [`BlockSignature`]s. The
//! statements inside a block are resolved in `commands.rs`.

use std::mem::take;
use std::rc::Rc;

use super::expressions::StoreTarget;
use super::graph::invalid;
use crate::base::error::{Class, Result, Span, comma_list};
use crate::data::{DataType, Field, Row, Value};
use crate::expr::{Attribute, Evaluator, Expr, ExprOp, NamedExpr, Variable, types_of};
use crate::plan::Plan;
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::catalog::RelationDefinition;
use crate::plan::local::{self, LocalExecutor};
use crate::plan::program::{Block, BlockInput, Command, Program, ProgramState, StateKind};
use crate::sql::ast::{Name, Query};
use crate::sql::dataflow::{ProgramDeclaration, StateDeclaration};

/// The position of the main output among a program's outputs. The side outputs follow it.
pub(super) const MAIN_OUTPUT: usize = 0;

/// A block that a program may have, with the arguments that the block is given.
pub(super) struct BlockSignature {
    block: Block,
    arguments: Vec<Attribute>,
}

impl BlockSignature {
    pub fn new(block: Block, arguments: &[Attribute]) -> BlockSignature {
        BlockSignature {
            block,
            arguments: arguments.to_vec(),
        }
    }
}

/// What is known of a program while its blocks are being resolved.
pub(super) struct ProgramDraft {
    /// The declared states. An aggregate with a MERGE block adds those of the other accumulator.
    pub states: Vec<ProgramState>,
    /// How many states the program declares.
    declared_states: usize,
    /// The blocks that the program has.
    blocks: Vec<Block>,
    /// The columns of each output. They are empty until the first EMIT to that output.
    pub outputs: Vec<Vec<Attribute>>,
    /// The names of the side outputs, in the order of their first use.
    pub side_outputs: Vec<String>,
    /// Whether the program has a declared result type. Otherwise its EMITs decide the types.
    pub has_declared_output: bool,
}

impl ProgramDraft {
    pub fn has_block(&self, block: Block) -> bool {
        self.blocks.contains(&block)
    }

    pub fn has_main_output(&self) -> bool {
        !self.outputs[MAIN_OUTPUT].is_empty()
    }

    /// The states that statements can change: all but those of the other accumulator.
    pub fn own_states(&self) -> &[ProgramState] {
        &self.states[..self.declared_states]
    }
}

impl<'a> Analyzer<'a> {
    /// Starts a program by resolving its declarations of state.
    pub(super) fn declare_states(
        &mut self,
        syntax: &'a ProgramDeclaration,
    ) -> Result<ProgramDraft> {
        let names = syntax.states.iter().map(|state| &state.name);
        self.check_distinct(names, Class::ColumnAlreadyExists)?;
        let mut draft = ProgramDraft {
            states: Vec::new(),
            declared_states: syntax.states.len(),
            blocks: syntax.blocks.iter().map(|(block, ..)| *block).collect(),
            outputs: vec![Vec::new()],
            side_outputs: Vec::new(),
            has_declared_output: false,
        };
        for state in &syntax.states {
            if state.is_broadcast && !draft.has_block(Block::Broadcast) {
                let message =
                    "Broadcast state is written by an ON BROADCAST block, and there is none.";
                return Err(invalid(message).at(state.name.span));
            }
            draft.states.push(self.resolve_state(state)?);
        }
        Ok(draft)
    }

    fn resolve_state(&mut self, syntax: &'a StateDeclaration) -> Result<ProgramState> {
        let name = &syntax.name.text;
        let mut state = new_state(name, syntax.kind, self.declare_columns(&syntax.columns)?);
        state.is_broadcast = syntax.is_broadcast;
        if let Some(default) = &syntax.default {
            let value = self.resolve_value(default, &NameScope::default())?;
            let value =
                self.cast_for_store(value, state.columns[0].data_type, StoreTarget::Named(name))?;
            state.default = Evaluator::constant(self.dialect, &value)?;
        }
        Ok(state)
    }

    /// Creates the columns of a state, or the parameters of an aggregate.
    pub(super) fn declare_columns(
        &mut self,
        declared: &[(Name, DataType)],
    ) -> Result<Vec<Attribute>> {
        self.check_distinct(
            declared.iter().map(|(name, _)| name),
            Class::ColumnAlreadyExists,
        )?;
        let mut columns = Vec::new();
        for (name, data_type) in declared {
            columns.push(self.new_column(&name.text, *data_type));
        }
        Ok(columns)
    }

    /// Resolves a program's blocks, which leaves its outputs in `draft`. `owner` says in words what
    /// has the program, for the error about a block that is not among the `signatures`.
    pub(super) fn resolve_program(
        &mut self,
        syntax: &'a ProgramDeclaration,
        draft: &mut ProgramDraft,
        signatures: &[BlockSignature],
        owner: &str,
    ) -> Result<Program> {
        let mut blocks: Vec<(Block, Vec<Command>)> = Vec::new();
        for &(block, span, ref statements) in &syntax.blocks {
            let Some(signature) = signatures.iter().find(|signature| signature.block == block)
            else {
                let allowed =
                    comma_list(signatures.iter().map(|signature| signature.block.words()));
                let message = format!(
                    "{owner} has no {}. Its blocks are {allowed}.",
                    block.words()
                );
                return Err(invalid(message).at(span));
            };
            if blocks.iter().any(|(earlier, _)| *earlier == block) {
                let message = format!("There is already an {} block.", block.words());
                return Err(invalid(message).at(span));
            }
            self.check_no_state_hidden(syntax, signature)?;

            let states = if block == Block::Merge {
                draft.states.clone()
            } else {
                draft.own_states().to_vec()
            };
            // A broadcast row has no key, so its block cannot find any keyed state.
            let visible_states = states
                .iter()
                .enumerate()
                .filter(|(_, state)| state.is_broadcast || block != Block::Broadcast);
            let commands = self.in_block(visible_states, &signature.arguments, |this| {
                this.resolve_commands(statements, block, draft)
            })?;
            blocks.push((block, commands));
        }
        self.finish_program(
            take(&mut draft.states),
            blocks,
            draft.outputs.clone(),
            syntax.span,
        )
    }

    /// A VALUE state and an argument are both variables, so they cannot share a name.
    fn check_no_state_hidden(
        &self,
        syntax: &ProgramDeclaration,
        signature: &BlockSignature,
    ) -> Result<()> {
        for StateDeclaration { name, kind, .. } in &syntax.states {
            let has_same_name =
                |argument: &Attribute| self.dialect.same_name(&argument.name, &name.text);
            if *kind == StateKind::Value && signature.arguments.iter().any(has_same_name) {
                let message = format!(
                    "{} already has a variable `{}`.",
                    signature.block.words(),
                    name.text
                );
                return Err(Class::ColumnAlreadyExists.at(name.span, message));
            }
        }
        Ok(())
    }

    /// Runs `resolve` inside a block that can name these arguments and states. Each state comes
    /// with its position in the program.
    pub(super) fn in_block<'s, T>(
        &mut self,
        states: impl Iterator<Item = (usize, &'s ProgramState)>,
        arguments: &[Attribute],
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.catalog = self.declared.clone();
        self.variables.clear();
        self.is_in_program = true;
        for (position, argument) in arguments.iter().enumerate() {
            self.declare_variable(argument.clone(), Variable::Argument(position));
        }
        for (position, state) in states {
            if state.kind == StateKind::Value {
                let column = self.new_column(&state.name, state.columns[0].data_type);
                self.declare_variable(column, Variable::State(position));
            } else {
                let name = Name {
                    text: state.name.to_string(),
                    span: Span::default(),
                };
                let fields = state.columns.iter().map(Field::from).collect();
                self.catalog
                    .add(&name, RelationDefinition::State { position, fields });
            }
        }

        let result = resolve(self);

        self.catalog = self.declared.clone();
        self.variables.clear();
        self.is_in_program = false;
        result
    }

    fn declare_variable(&mut self, column: Attribute, variable: Variable) {
        let expr = Expr::new(ExprOp::Variable(variable), Vec::new(), column.data_type);
        self.variables.push(NamedExpr { expr, column });
    }

    /// Assembles a program, and moves into it the subqueries that its blocks have used.
    pub(super) fn finish_program(
        &mut self,
        states: Vec<ProgramState>,
        blocks: Vec<(Block, Vec<Command>)>,
        outputs: Vec<Vec<Attribute>>,
        span: Span,
    ) -> Result<Program> {
        let subqueries = take(&mut self.subqueries);
        for subquery in &subqueries {
            check_runs_in_block(&subquery.plan)
                .map_err(|error| error.at(subquery.plan.span).at(span))?;
        }
        Ok(Program {
            dialect: self.dialect,
            states,
            blocks,
            outputs,
            subqueries,
        })
    }

    /// Resolves a query inside a block.
    pub(super) fn resolve_local_query(&mut self, query: &'a Query) -> Result<Rc<Plan>> {
        let plan = self.resolve_query(query)?.at(query.span);
        check_runs_in_block(&plan).map_err(|error| error.at(query.span))?;
        Ok(plan)
    }

    /// Runs `plan` at once, on the executor of programs, and returns all its rows. This reads a
    /// table that an operator needs whole before the job starts.
    pub(super) fn evaluate_now(&mut self, plan: &Plan) -> Result<Vec<Row>> {
        let subqueries = take(&mut self.subqueries);
        let reads_tables = true;
        for subquery in &subqueries {
            local::check(&subquery.plan, reads_tables)?;
        }
        local::check(plan, reads_tables)?;
        let program = Program {
            dialect: self.dialect,
            states: Vec::new(),
            blocks: Vec::new(),
            outputs: Vec::new(),
            subqueries,
        };
        let mut no_state: Vec<Vec<Row>> = Vec::new();
        LocalExecutor::new(&program, &BlockInput::default(), &mut no_state)
            .rows_as(plan, types_of(&plan.output))
    }
}

/// A state that is not broadcast and has no default.
pub(super) fn new_state(name: &str, kind: StateKind, columns: Vec<Attribute>) -> ProgramState {
    ProgramState {
        name: name.into(),
        kind,
        columns,
        default: Value::Null,
        is_broadcast: false,
    }
}

/// A block's queries run inside one subtask, so they can read the program's state but no tables.
fn check_runs_in_block(plan: &Plan) -> Result<()> {
    let reads_tables = false;
    local::check(plan, reads_tables)
}
