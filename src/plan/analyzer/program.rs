//! Resolves programs: their state, the variables that each block is given, and their statements.

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Error, Result, Span, comma_list, did_you_mean};
use crate::base::units::counted;
use crate::data::{DataType, Field, Value};
use crate::expr::aggregate::is_aggregate;
use crate::expr::{
    Attribute, CastMode, Evaluator, Expr, ExprOp, Named, Variable, functions, typing,
};
use crate::plan::catalog::RelationDefinition;
use crate::plan::program::{Block, Command, Program, ProgramState, StateKind};
use crate::plan::{Node, Plan, UserAggregate, local};
use crate::sql::ast::{self, Name, Query};
use crate::sql::boxes::{self, CommandKind, CreateAggregate};

/// The qualifier that names a variable where a column has the same name.
pub(super) const THIS: &str = "this";

/// A program, as far as it has been resolved.
#[derive(Default)]
pub(super) struct PartialProgram {
    pub states: Vec<ProgramState>,
    pub outputs: Vec<Vec<Attribute>>,
    /// The names of its side outputs.
    pub sides: Vec<String>,
    /// The blocks that it has.
    blocks: Vec<Block>,
    /// Whether its outputs have been declared, and are not made by what it emits.
    is_typed: bool,
}

fn refusal(message: impl Into<String>) -> Error {
    Class::WeirInvalidQuery.error(message)
}

impl<'a> Analyzer<'a> {
    pub(super) fn create_aggregate(&mut self, create: &'a CreateAggregate) -> Result<()> {
        let CreateAggregate {
            name,
            parameters,
            returns,
            program: syntax,
        } = create;
        let is_built_in =
            functions::all().any(|function| function.name.eq_ignore_ascii_case(&name.text));
        if is_built_in
            || is_aggregate(self.dialect, &name.text)
            || self.user_aggregate(&name.text).is_some()
        {
            return Err(
                refusal(format!("There is already a function `{}`.", name.text)).at(name.span),
            );
        }
        let arguments = self.typed_columns(parameters)?;
        let outputs = vec![vec![self.new_column(&name.text, *returns)]];
        let mut draft = PartialProgram {
            outputs,
            is_typed: true,
            ..self.declare(syntax)?
        };
        if let Some(missing) = [Block::Initialize, Block::Iterate]
            .into_iter()
            .find(|it| !draft.blocks.contains(it))
        {
            return Err(
                refusal(format!("An aggregate needs an {} block.", missing.words())).at(name.span),
            );
        }
        if draft.blocks.contains(&Block::Merge) {
            let other = |state: &ProgramState| ProgramState {
                name: format!("other_{}", state.name).into(),
                ..state.clone()
            };
            draft
                .states
                .extend(draft.states.iter().map(other).collect::<Vec<_>>());
        }
        let blocks: [(Block, &[Attribute]); 4] = [
            (Block::Initialize, &arguments),
            (Block::Iterate, &arguments),
            (Block::Terminate, &[]),
            (Block::Merge, &[]),
        ];
        let program = Rc::new(self.program(syntax, &mut draft, &blocks, "An aggregate")?);
        let parameters = parameters.iter().map(|(_, data_type)| *data_type).collect();
        self.aggregates.push(Rc::new(UserAggregate {
            name: name.text.clone(),
            parameters,
            program,
        }));
        Ok(())
    }

    pub(super) fn user_aggregate(&self, name: &str) -> Option<Rc<UserAggregate>> {
        self.aggregates
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(name))
            .cloned()
    }

    fn typed_columns(&mut self, columns: &[(Name, DataType)]) -> Result<Vec<Attribute>> {
        self.check_distinct(
            columns.iter().map(|(name, _)| name),
            Class::ColumnAlreadyExists,
        )?;
        Ok(columns
            .iter()
            .map(|(name, data_type)| self.new_column(&name.text, *data_type))
            .collect())
    }

    /// `value` as a `to`, if that takes no CAST. `what` is where it goes: a name, or words that
    /// quote one.
    pub(super) fn stored_as(&self, value: Expr, to: DataType, what: &str) -> Result<Expr> {
        if !self.is_stored_as_it_is(&value, to) {
            let [from, to] = [value.data_type, to].map(|it| typing::a_type(self.dialect, it));
            let what = if what.contains('`') {
                what.to_owned()
            } else {
                format!("`{what}`")
            };
            let error =
                Class::DatatypeMismatch.error(format!("{what} is {to}, and this is {from}."));
            return Err(error.at(value.span));
        }
        let is_exact = to.is_integer() || matches!(to, DataType::Decimal(_));
        if is_exact && value.data_type.is_numeric() && value.data_type != to {
            return Ok(Expr {
                span: value.span,
                ..Expr::new(ExprOp::Cast(CastMode::Stored), vec![value], to)
            });
        }
        Ok(Expr {
            span: value.span,
            ..typing::explicit_cast(self.dialect, value, to, CastMode::Implicit)?
        })
    }

    /// Refuses rows that do not fit `wanted`, column by column.
    pub(super) fn check_fit(
        &self,
        given: &[Attribute],
        wanted: &[Attribute],
        what: &str,
    ) -> Result<()> {
        if given.len() != wanted.len() {
            let (given, wanted) = (
                counted(given.len() as u64, "column"),
                comma_list(wanted.iter().map(|it| &it.name)),
            );
            return Err(Class::NumColumnsMismatch
                .error(format!("This has {given}, and {what} has these: {wanted}.")));
        }
        given.iter().zip(wanted).try_for_each(|(from, to)| {
            self.stored_as(from.expr(), to.data_type, &to.name)
                .map(drop)
        })
    }

    pub(super) fn declare(
        &mut self,
        syntax: &'a boxes::ProgramDeclaration,
    ) -> Result<PartialProgram> {
        self.check_distinct(
            syntax.states.iter().map(|state| &state.name),
            Class::ColumnAlreadyExists,
        )?;
        let (mut states, blocks) = (
            Vec::new(),
            syntax
                .blocks
                .iter()
                .map(|(block, ..)| *block)
                .collect::<Vec<_>>(),
        );
        for &boxes::StateDeclaration {
            ref name,
            kind,
            ref columns,
            ref default,
            is_broadcast,
        } in &syntax.states
        {
            if is_broadcast && !blocks.contains(&Block::Broadcast) {
                return Err(refusal(
                    "Broadcast state is written by an ON BROADCAST block, and there is none.",
                )
                .at(name.span));
            }
            let columns = self.typed_columns(columns)?;
            let default = default.as_ref().map(|default| {
                let value = self.scalar(default, &NameScope::default())?;
                Evaluator::constant(
                    self.dialect,
                    &self.stored_as(value, columns[0].data_type, &name.text)?,
                )
            });
            let default = default.transpose()?.unwrap_or(Value::Null);
            states.push(ProgramState {
                name: name.text.as_str().into(),
                kind,
                columns,
                default,
                is_broadcast,
            });
        }
        Ok(PartialProgram {
            states,
            blocks,
            outputs: vec![Vec::new()],
            ..PartialProgram::default()
        })
    }

    /// `allowed` are the blocks that `what` can have, each with the variables that it is given.
    pub(super) fn program(
        &mut self,
        syntax: &'a boxes::ProgramDeclaration,
        draft: &mut PartialProgram,
        allowed: &[(Block, &[Attribute])],
        what: &str,
    ) -> Result<Program> {
        let mut blocks: Vec<(Block, Vec<Command>)> = Vec::new();
        for (block, span, commands) in &syntax.blocks {
            let Some((_, arguments)) = allowed.iter().find(|(known, _)| known == block) else {
                let known = comma_list(allowed.iter().map(|(block, _)| block.words()));
                return Err(refusal(format!(
                    "{what} has no {}. Its blocks are {known}.",
                    block.words()
                ))
                .at(*span));
            };
            if blocks.iter().any(|(earlier, _)| earlier == block) {
                return Err(
                    refusal(format!("There is already an {} block.", block.words())).at(*span),
                );
            }
            let own = if draft.blocks.contains(&Block::Merge) && *block != Block::Merge {
                2
            } else {
                1
            };
            let states = draft.states[..draft.states.len() / own].to_vec();
            let is_hidden = |state: &&boxes::StateDeclaration| {
                state.kind == StateKind::Value
                    && arguments
                        .iter()
                        .any(|it| self.dialect.same_name(&it.name, &state.name.text))
            };
            if let Some(boxes::StateDeclaration { name, .. }) = syntax.states.iter().find(is_hidden)
            {
                let message = format!("{} already has a variable `{}`.", block.words(), name.text);
                return Err(Class::ColumnAlreadyExists.at(name.span, message));
            }
            // A broadcast row has no key, by which to find any other state.
            let states = states
                .iter()
                .enumerate()
                .filter(|(_, it)| it.is_broadcast || *block != Block::Broadcast);
            blocks.push((
                *block,
                self.within(states, arguments, |this| {
                    this.commands(commands, *block, draft)
                })?,
            ));
        }
        self.finish_program(
            std::mem::take(&mut draft.states),
            blocks,
            draft.outputs.clone(),
            syntax.span,
        )
    }

    pub(super) fn finish_program(
        &mut self,
        states: Vec<ProgramState>,
        blocks: Vec<(Block, Vec<Command>)>,
        outputs: Vec<Vec<Attribute>>,
        span: Span,
    ) -> Result<Program> {
        let subqueries = std::mem::take(&mut self.subqueries);
        subqueries.iter().try_for_each(|it| {
            local::check(&it.plan, false).map_err(|error| error.at(it.plan.span).at(span))
        })?;
        Ok(Program {
            dialect: self.dialect,
            states,
            blocks,
            outputs,
            subqueries,
        })
    }

    /// Analyses with these arguments in reach, and these states, each by its position in the
    /// program.
    pub(super) fn within<'s, T>(
        &mut self,
        states: impl Iterator<Item = (usize, &'s ProgramState)>,
        arguments: &[Attribute],
        inner: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let variable = |column: &Attribute, variable: Variable| Named {
            expr: Expr::new(ExprOp::Variable(variable), Vec::new(), column.data_type),
            column: column.clone(),
        };
        (self.catalog, self.is_in_program) = (self.declared.clone(), true);
        self.variables = arguments
            .iter()
            .enumerate()
            .map(|(at, it)| variable(it, Variable::Argument(at)))
            .collect();
        for (
            position,
            ProgramState {
                name,
                kind,
                columns,
                ..
            },
        ) in states
        {
            if *kind == StateKind::Value {
                self.variables.push(variable(
                    &self.columns.make(name, columns[0].data_type),
                    Variable::State(position),
                ));
            } else {
                let (name, fields) = (
                    Name {
                        text: name.to_string(),
                        span: Span::default(),
                    },
                    columns.iter().map(Field::from),
                );
                self.catalog.add(
                    &name,
                    RelationDefinition::State {
                        position,
                        fields: fields.collect(),
                    },
                );
            }
        }
        let inner = inner(self);
        (self.catalog, self.variables, self.is_in_program) =
            (self.declared.clone(), Vec::new(), false);
        inner
    }

    pub(super) fn scalar(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        scope: &NameScope,
    ) -> Result<Expr> {
        self.expr(
            syntax,
            &mut ExpressionContext::row(scope, Class::WeirInvalidQuery, "this place"),
        )
    }

    pub(super) fn local_query(&mut self, query: &'a Query) -> Result<Rc<Plan>> {
        let plan = self.query(query)?.at(query.span);
        local::check(&plan, false)
            .map(|()| plan)
            .map_err(|error| error.at(query.span))
    }

    /// Each of `columns`, as it is or as the assignments set it.
    pub(super) fn assigned(
        &mut self,
        assignments: &'a [(Name, ast::ParsedExpr)],
        columns: &[Attribute],
        scope: &NameScope,
    ) -> Result<Vec<Expr>> {
        self.check_distinct(
            assignments.iter().map(|(name, _)| name),
            Class::ColumnAlreadyExists,
        )?;
        let mut values: Vec<Expr> = columns.iter().map(Attribute::expr).collect();
        for (name, value) in assignments {
            let (column, value) = (
                NameScope::new(None, columns).require(self.dialect, name)?,
                self.scalar(value, scope)?,
            );
            values[column.position_in(columns)] =
                self.stored_as(value, column.data_type, &name.text)?;
        }
        Ok(values)
    }

    fn commands(
        &mut self,
        syntax: &'a [boxes::ProgramStatement],
        block: Block,
        draft: &mut PartialProgram,
    ) -> Result<Vec<Command>> {
        let command = |it: &'a boxes::ProgramStatement| {
            self.command(&it.kind, block, draft)
                .map_err(|error| error.at(it.span))
        };
        syntax.iter().map(command).collect()
    }

    fn command(
        &mut self,
        syntax: &'a CommandKind,
        block: Block,
        draft: &mut PartialProgram,
    ) -> Result<Command> {
        let nothing = &NameScope::default();
        Ok(match syntax {
            CommandKind::Insert(name, query) => {
                let (state, plan) = (
                    self.written(name, false, block, draft)?,
                    self.local_query(query)?,
                );
                self.check_fit(
                    &plan.output,
                    &draft.states[state].columns,
                    &format!("`{}`", name.text),
                )?;
                Command::Insert(state, plan)
            }
            CommandKind::Change {
                table,
                assignments,
                filter,
            } => {
                let state = self.written(table, false, block, draft)?;
                let (columns, scope) = (
                    &draft.states[state].columns,
                    NameScope::new(Some(&table.text), &draft.states[state].columns),
                );
                let filter = filter
                    .as_ref()
                    .map(|filter| self.condition(filter, &scope, "WHERE"))
                    .transpose()?;
                let values =
                    (!assignments.is_empty()).then(|| self.assigned(assignments, columns, &scope));
                Command::Change {
                    state,
                    filter,
                    values: values.transpose()?,
                }
            }
            CommandKind::Set(name, value) | CommandKind::Add(name, value) => {
                let (state, value) = (
                    self.written(name, true, block, draft)?,
                    self.scalar(value, nothing)?,
                );
                let ProgramState {
                    columns, default, ..
                } = &draft.states[state];
                let is_counter = columns[0].data_type == DataType::BigInt
                    && matches!(default, Value::Null | Value::Int(0));
                let is_addition = matches!(syntax, CommandKind::Add(..));
                if is_addition && !is_counter {
                    return Err(refusal(
                        "ADD does not read what it adds to, so it needs a BIGINT that starts at 0.",
                    ));
                }
                let value = self.stored_as(value, columns[0].data_type, &name.text)?;
                if is_addition {
                    Command::Add(state, value)
                } else {
                    Command::Set(state, value)
                }
            }
            CommandKind::Emit(side, query) => self.emit(side.as_ref(), query, draft)?,
            CommandKind::If(condition, [then, otherwise]) => {
                let condition = self.condition(condition, nothing, "IF")?;
                Command::If(
                    condition,
                    [
                        self.commands(then, block, draft)?,
                        self.commands(otherwise, block, draft)?,
                    ],
                )
            }
            &CommandKind::Timer {
                fires,
                ref time,
                is_set,
            } => {
                let time = self.scalar(time, nothing)?;
                if block == Block::Broadcast {
                    return Err(refusal(
                        "A timer belongs to a key, and a broadcast row has none.",
                    ));
                } else if !draft.blocks.contains(&fires) {
                    return Err(refusal(format!(
                        "This timer would run an {} block, and there is none.",
                        fires.words()
                    )));
                } else if !time.data_type.is_timestamp() {
                    return Err(typing::mismatch(self.dialect, "A timer", &[time]));
                }
                Command::Timer {
                    fires,
                    time,
                    is_set,
                }
            }
        })
    }

    /// The state that a statement changes.
    fn written(
        &self,
        name: &Name,
        is_value: bool,
        block: Block,
        draft: &PartialProgram,
    ) -> Result<usize> {
        let own = &draft.states[..draft.states.len()
            / if draft.blocks.contains(&Block::Merge) {
                2
            } else {
                1
            }];
        let found = own
            .iter()
            .position(|state| self.dialect.same_name(&state.name, &name.text));
        let problem = match found.map(|at| &own[at]) {
            None => {
                let hint = did_you_mean(&name.text, own.iter().map(|state| &*state.name));
                format!("There is no state `{}` to change.{hint}", name.text)
            }
            Some(state) if (state.kind == StateKind::Value) != is_value => match is_value {
                true => format!(
                    "`{}` has rows, which INSERT INTO, UPDATE and DELETE FROM change.",
                    name.text
                ),
                false => format!("`{}` is one value, which SET and ADD change.", name.text),
            },
            Some(state) if state.is_broadcast && block != Block::Broadcast => {
                "Only ON BROADCAST changes broadcast state, so that every subtask keeps the same \
                 copy."
                    .into()
            }
            Some(state) if !state.is_broadcast && block == Block::Broadcast => {
                "A broadcast row has no key, so ON BROADCAST changes only broadcast state.".into()
            }
            Some(_) => return Ok(found.unwrap_or_default()),
        };
        Err(refusal(problem).at(name.span))
    }

    /// The first EMIT to an output names its columns, and all of them together give the types.
    fn emit(
        &mut self,
        side: Option<&Name>,
        query: &'a Query,
        draft: &mut PartialProgram,
    ) -> Result<Command> {
        let plan = self.local_query(query)?;
        if let Some(side) = side.filter(|side| !draft.sides.contains(&side.text)) {
            if draft.is_typed {
                return Err(refusal("Only PROCESS has side outputs.").at(side.span));
            }
            draft.sides.push(side.text.clone());
            draft.outputs.push(Vec::new());
        }
        let number = side
            .and_then(|side| draft.sides.iter().position(|known| *known == side.text))
            .map_or(0, |at| at + 1);
        let output = &mut draft.outputs[number];
        if output.is_empty() {
            output.extend(
                plan.output
                    .iter()
                    .map(|column| self.new_column(&column.name, column.data_type)),
            );
        }
        for (column, given) in output
            .iter_mut()
            .zip(&plan.output)
            .filter(|_| !draft.is_typed)
        {
            column.data_type = typing::common_type(self.dialect, column.data_type, given.data_type)
                .unwrap_or(column.data_type);
        }
        self.check_fit(
            &plan.output,
            output,
            if draft.is_typed {
                "RETURN"
            } else {
                "the first EMIT"
            },
        )?;
        Ok(Command::Emit(number, plan))
    }

    /// The table that a LIST or a MAP is to a query.
    pub(super) fn state_table(&mut self, position: usize, fields: &[Field]) -> Rc<Plan> {
        let output = fields
            .iter()
            .map(|field| self.new_column(&field.name, field.data_type))
            .collect();
        Plan::with_output(Node::State(position), Vec::new(), output)
    }
}
