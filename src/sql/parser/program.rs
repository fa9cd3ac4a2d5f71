//! The programs of process functions and of `CREATE AGGREGATE`: state, and blocks of SQL statements
//! that use it.

use super::Parser;
use crate::base::error::Result;
use crate::data::DataType;
use crate::sql::ast::{Name, Query, QueryBody, Select};
use crate::sql::boxes::{
    Block, CommandKind, CreateAggregate, ProgramDeclaration, ProgramStatement, StateDeclaration,
    StateKind,
};

impl Parser<'_> {
    /// From after `CREATE AGGREGATE`.
    pub(super) fn create_aggregate(&mut self) -> Result<CreateAggregate> {
        let (name, parameters) = (self.any_name()?, self.typed_names()?);
        self.expect("RETURNS")?;
        Ok(CreateAggregate {
            name,
            parameters,
            returns: self.data_type()?,
            program: self.program()?,
        })
    }

    fn typed_names(&mut self) -> Result<Vec<(Name, DataType)>> {
        self.list(|parser| Ok((parser.any_name()?, parser.data_type()?)))
    }

    pub(super) fn program(&mut self) -> Result<ProgramDeclaration> {
        let (start, mut states, mut blocks) = (self.peek().span, Vec::new(), Vec::new());
        self.expect("{")?;
        while !self.eat("}") {
            let start = self.peek().span;
            if let Some((block, _)) = Block::ALL.into_iter().find(|(_, words)| self.eat(words)) {
                let span = self.since(start);
                self.eat(":");
                blocks.push((block, span, self.commands()?));
            } else if !self.eat(";") {
                states.push(self.state()?);
            }
        }
        Ok(ProgramDeclaration {
            states,
            blocks,
            span: self.since(start),
        })
    }

    fn state(&mut self) -> Result<StateDeclaration> {
        let is_broadcast = self.eat("BROADCAST");
        let Some(word) = ["VALUE", "LIST", "TABLE", "MAP"]
            .into_iter()
            .find(|word| self.eat(word))
        else {
            return Err(self.expected(
                "state (VALUE, LIST, TABLE or MAP), a block such as ON ROW or ITERATE, or `}`",
            ));
        };
        let name = self.any_name()?;
        if word == "VALUE" {
            let columns = vec![(name.clone(), self.data_type()?)];
            return Ok(StateDeclaration {
                name,
                kind: StateKind::Value,
                columns,
                default: self.clause("DEFAULT")?,
                is_broadcast,
            });
        }
        let (mut columns, mut kind) = (self.typed_names()?, StateKind::List);
        if word == "MAP" {
            kind = StateKind::Map(columns.len());
            columns.extend(self.after("TO", Self::typed_names)?.into_iter().flatten());
        }
        Ok(StateDeclaration {
            name,
            kind,
            columns,
            default: None,
            is_broadcast,
        })
    }

    fn commands(&mut self) -> Result<Vec<ProgramStatement>> {
        self.expect("{")?;
        self.nested(|parser| {
            let mut commands = Vec::new();
            while !parser.eat("}") {
                if !parser.eat(";") {
                    commands.push(parser.command()?);
                }
            }
            Ok(commands)
        })
    }

    fn command(&mut self) -> Result<ProgramStatement> {
        let start = self.peek().span;
        if self.eat("IF") {
            let (condition, then) = (self.expression()?, self.commands()?);
            let otherwise = match self.eat("ELSE") {
                true if self.at("IF") => vec![self.nested(Self::command)?],
                true => self.commands()?,
                false => Vec::new(),
            };
            return Ok(ProgramStatement {
                kind: CommandKind::If(condition, [then, otherwise]),
                span: self.since(start),
            });
        }
        let command = ProgramStatement {
            kind: self.simple_command()?,
            span: self.since(start),
        };
        if self.at("}") || self.eat(";") {
            Ok(command)
        } else {
            Err(self.expected("`;` or `}`"))
        }
    }

    fn simple_command(&mut self) -> Result<CommandKind> {
        let timers = [
            ("SET TIMER AT", Block::Timer, true),
            ("DELETE TIMER AT", Block::Timer, false),
            ("SET PROCESSING TIMER AT", Block::ProcessingTimer, true),
            ("DELETE PROCESSING TIMER AT", Block::ProcessingTimer, false),
        ];
        Ok(
            if let Some((_, fires, is_set)) = timers.into_iter().find(|(words, ..)| self.eat(words))
            {
                CommandKind::Timer {
                    fires,
                    time: self.expression()?,
                    is_set,
                }
            } else if self.eat("EMIT") || self.eat("INSERT INTO RETURN") {
                CommandKind::Emit(self.after("TO", Self::side_output)?, self.rows_to_emit()?)
            } else if self.eat("INSERT INTO") {
                CommandKind::Insert(self.any_name()?, self.query()?)
            } else if self.eat("UPDATE") {
                let table = self.any_name()?;
                self.expect("SET")?;
                let assignments = self.comma_separated(Self::assignment)?;
                CommandKind::Change {
                    table,
                    assignments,
                    filter: self.clause("WHERE")?,
                }
            } else if self.eat("DELETE FROM") {
                CommandKind::Change {
                    table: self.any_name()?,
                    assignments: Vec::new(),
                    filter: self.clause("WHERE")?,
                }
            } else if self.eat("SET") {
                self.assignment()
                    .map(|(name, value)| CommandKind::Set(name, value))?
            } else if self.eat("ADD") {
                let amount = self.expression()?;
                self.expect("TO")?;
                CommandKind::Add(self.any_name()?, amount)
            } else {
                return Err(
                    self.expected("EMIT, SET, ADD, INSERT INTO, UPDATE, DELETE FROM, IF or `}`")
                );
            },
        )
    }

    /// A query, or just the values of one row.
    fn rows_to_emit(&mut self) -> Result<Query> {
        if self.at_query() && !self.at("(") {
            return self.query();
        }
        let start = self.peek().span;
        let select = Select {
            items: self.select_items()?,
            ..Select::default()
        };
        Ok(Query::of(
            QueryBody::Select(Box::new(select)),
            self.since(start),
        ))
    }
}
