//! The programs of Weir's own `dataflow` notation and of its `CREATE AGGREGATE`: declarations of
//! state, and blocks of statements that use it.
//!
//! ```text
//! {
//!   VALUE failures BIGINT DEFAULT 0;
//!   ON ROW { IF NOT ok { ADD 1 TO failures; SET TIMER AT row_time + INTERVAL '1' MINUTE; } }
//!   ON TIMER { EMIT person, failures; }
//! }
//! ```
//!
//! The parser takes any block in any program. The analyzer knows which of them make sense where.

use super::cursor::Parser;
use crate::base::error::Result;
use crate::data::DataType;
use crate::sql::ast::{Name, Query, QueryBody, Select};
use crate::sql::dataflow::{
    Block, CommandKind, CreateAggregate, ProgramDeclaration, ProgramStatement, StateDeclaration,
    StateKind,
};

/// What can follow SET or DELETE to mean a timer, and the block that such a timer runs.
const TIMERS: [(&str, Block); 2] = [
    ("TIMER AT", Block::Timer),
    ("PROCESSING TIMER AT", Block::ProcessingTimer),
];

impl Parser<'_> {
    /// `name (parameter type, ...) RETURNS type program`, after CREATE AGGREGATE.
    pub fn create_aggregate(&mut self) -> Result<CreateAggregate> {
        let name = self.name()?;
        let parameters = self.typed_names()?;
        self.expect("RETURNS")?;
        let returns = self.data_type()?;
        let program = self.program()?;
        Ok(CreateAggregate {
            name,
            parameters,
            returns,
            program,
        })
    }

    /// `(name type, ...)`.
    fn typed_names(&mut self) -> Result<Vec<(Name, DataType)>> {
        self.list(|parser| Ok((parser.name()?, parser.data_type()?)))
    }

    /// `{ ... }`, with states and blocks in any order.
    pub fn program(&mut self) -> Result<ProgramDeclaration> {
        let start = self.here();
        self.expect("{")?;
        let block_openings = Block::ALL.map(|(block, words)| (words, block));
        let mut states = Vec::new();
        let mut blocks = Vec::new();
        while !self.eat("}") {
            let item_start = self.here();
            if let Some(block) = self.eat_choice(&block_openings) {
                let opening = self.since(item_start);
                self.eat(":");
                blocks.push((block, opening, self.commands()?));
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

    /// `[BROADCAST]`, and then `VALUE name type [DEFAULT x]`, `LIST name (columns)` or
    /// `MAP name (keys) [TO (columns)]`. TABLE is another word for LIST.
    fn state(&mut self) -> Result<StateDeclaration> {
        let is_broadcast = self.eat("BROADCAST");
        if self.eat("VALUE") {
            let name = self.name()?;
            let columns = vec![(name.clone(), self.data_type()?)];
            let default = self.optional_expression("DEFAULT")?;
            return Ok(StateDeclaration {
                name,
                kind: StateKind::Value,
                columns,
                default,
                is_broadcast,
            });
        }
        let is_map = self.eat("MAP");
        if !is_map && !self.eat_any(&["LIST", "TABLE"]) {
            let wanted =
                "state (VALUE, LIST, TABLE or MAP), a block such as ON ROW or ITERATE, or `}`";
            return Err(self.expected(wanted));
        }
        let name = self.name()?;
        let mut columns = self.typed_names()?;
        let kind = if is_map {
            StateKind::Map(columns.len())
        } else {
            StateKind::List
        };
        if is_map && self.eat("TO") {
            columns.extend(self.typed_names()?);
        }
        Ok(StateDeclaration {
            name,
            kind,
            columns,
            default: None,
            is_broadcast,
        })
    }

    /// `{ command; command; ... }`.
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
        let start = self.here();
        let is_if = self.eat("IF");
        let kind = if is_if {
            self.if_command()?
        } else {
            self.simple_command()?
        };
        let span = self.since(start);
        // An IF ends at its brace, and needs no semicolon. Neither does the last command of a
        // block.
        if !is_if && !self.at("}") && !self.eat(";") {
            return Err(self.expected("`;` or `}`"));
        }
        Ok(ProgramStatement { kind, span })
    }

    /// `condition { ... } [ELSE { ... } | ELSE IF ...]`, after IF.
    fn if_command(&mut self) -> Result<CommandKind> {
        let condition = self.expression()?;
        let then = self.commands()?;
        let otherwise = if !self.eat("ELSE") {
            Vec::new()
        } else if self.at("IF") {
            vec![self.nested(Self::command)?]
        } else {
            self.commands()?
        };
        Ok(CommandKind::If(condition, [then, otherwise]))
    }

    fn simple_command(&mut self) -> Result<CommandKind> {
        if let Some(timer) = self.timer_command()? {
            return Ok(timer);
        }
        // An aggregate returns a value by inserting it into RETURN, as in the paper that it
        // follows.
        if self.eat_any(&["EMIT", "INSERT INTO RETURN"]) {
            let output = self.optional("TO", Self::side_output)?;
            Ok(CommandKind::Emit(output, self.rows_to_emit()?))
        } else if self.eat("INSERT INTO") {
            let table = self.name()?;
            Ok(CommandKind::Insert(table, self.query()?))
        } else if self.eat("UPDATE") {
            let table = self.name()?;
            self.expect("SET")?;
            let assignments = self.comma_separated(Self::assignment)?;
            let filter = self.optional_expression("WHERE")?;
            Ok(CommandKind::Change {
                table,
                assignments,
                filter,
            })
        } else if self.eat("DELETE FROM") {
            let table = self.name()?;
            let filter = self.optional_expression("WHERE")?;
            Ok(CommandKind::Change {
                table,
                assignments: Vec::new(),
                filter,
            })
        } else if self.eat("SET") {
            let (state, value) = self.assignment()?;
            Ok(CommandKind::Set(state, value))
        } else if self.eat("ADD") {
            let amount = self.expression()?;
            self.expect("TO")?;
            Ok(CommandKind::Add(self.name()?, amount))
        } else {
            Err(self.expected("EMIT, SET, ADD, INSERT INTO, UPDATE, DELETE FROM, IF or `}`"))
        }
    }

    /// `SET | DELETE`, and then `[PROCESSING] TIMER AT time`, if that comes next.
    fn timer_command(&mut self) -> Result<Option<CommandKind>> {
        let is_set = self.at("SET");
        let verb = if is_set { "SET" } else { "DELETE" };
        for (timer, fires) in TIMERS {
            if self.eat(&format!("{verb} {timer}")) {
                let time = self.expression()?;
                return Ok(Some(CommandKind::Timer {
                    fires,
                    time,
                    is_set,
                }));
            }
        }
        Ok(None)
    }

    /// A query, or just the values of one row, which become a SELECT without FROM.
    fn rows_to_emit(&mut self) -> Result<Query> {
        // A query in parentheses is a scalar subquery, and so the first of those values.
        if self.at_query() && !self.at("(") {
            return self.query();
        }
        let start = self.here();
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
