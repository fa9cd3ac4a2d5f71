//! `CREATE AGGREGATE`: an aggregate that the user writes in SQL, after Law, Wang and Zaniolo
//! (2004). Neither Spark nor Flink has the statement, and it stands in for their aggregates in
//! Java.
//!
//! A group's first row runs the block INITIALIZE, each later row ITERATE, and the end TERMINATE.
//! This file makes an ordinary accumulator of that, for a window or a batch query, where a group's
//! result is the last value that the program returns. On a stream without a window, an operator
//! runs the same program instead, and emits each value as it is returned.
//!
//! Accumulators get merged, as in partial aggregation, and the user says how in a MERGE block.
//! Without one, the accumulator can only collect its rows, and runs the program over them at the
//! end.

use std::rc::Rc;

use super::program::{Block, BlockInput, Program};
use crate::base::error::Result;
use crate::data::{DataType, Row, Value, binary};
use crate::expr::aggregate::UserAggregateDefinition;

/// The definition of a user's aggregate.
pub struct UserAggregate {
    pub name: String,
    pub parameters: Vec<DataType>,
    /// With MERGE, the second half of its states are those of the other accumulator.
    pub program: Rc<Program>,
}

/// An accumulator, unpacked. With MERGE, it has a table for each state of the program, and then one
/// for the value last returned. Without MERGE, its only table holds the arguments of every row.
type Tables = Vec<Vec<Row>>;

/// An accumulator has to be a single value, so that it can be shuffled and checkpointed.
fn pack(tables: &Tables) -> Value {
    binary::value(&postcard::to_allocvec(tables).expect("rows are plain data"))
}

fn unpack(accumulator: &Value) -> Tables {
    let bytes = binary::bytes(accumulator.cell().text(), DataType::Binary);
    postcard::from_bytes(&bytes).expect("`pack` wrote it")
}

/// An accumulator that has seen no row is NULL.
fn unpack_if_started(accumulator: &Value) -> Option<Tables> {
    (!accumulator.is_null()).then(|| unpack(accumulator))
}

impl UserAggregate {
    /// Runs one block, and keeps the last value that it returns.
    fn run(&self, block: Block, arguments: Row, tables: &mut Tables) -> Result<()> {
        let given = BlockInput {
            arguments,
            ..BlockInput::default()
        };
        let mut returned = self.program.rows_of(block, &given, tables)?;
        if let Some(last) = returned.pop() {
            tables[self.program.states.len()] = vec![last];
        }
        Ok(())
    }

    /// Runs the program for one row: INITIALIZE if there are no tables yet, and otherwise ITERATE.
    fn accumulate(&self, tables: Option<Tables>, arguments: Row) -> Result<Tables> {
        let (block, mut tables) = match tables {
            Some(tables) => (Block::Iterate, tables),
            None => (
                Block::Initialize,
                vec![Vec::new(); self.program.states.len() + 1],
            ),
        };
        self.run(block, arguments, &mut tables)?;
        Ok(tables)
    }

    /// Runs the program over the rows that an accumulator without MERGE has collected.
    fn replay(&self, collected: Tables) -> Result<Option<Tables>> {
        let mut tables = None;
        for arguments in collected.into_iter().flatten() {
            tables = Some(self.accumulate(tables, arguments)?);
        }
        Ok(tables)
    }
}

impl UserAggregateDefinition for UserAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn merges(&self) -> bool {
        self.program.block(Block::Merge).is_some()
    }

    fn add(&self, accumulator: &Value, arguments: Row) -> Result<Value> {
        if self.merges() {
            return Ok(pack(
                &self.accumulate(unpack_if_started(accumulator), arguments)?,
            ));
        }
        let mut collected = unpack_if_started(accumulator).unwrap_or_else(|| vec![Vec::new()]);
        collected[0].push(arguments);
        Ok(pack(&collected))
    }

    fn merge(&self, accumulator: &Value, other: &Value) -> Result<Value> {
        if accumulator.is_null() {
            return Ok(other.clone());
        }
        if other.is_null() {
            return Ok(accumulator.clone());
        }
        let mut tables = unpack(accumulator);
        let mut others = unpack(other);
        if self.merges() {
            // The block sees the other accumulator's states in the second half of its own.
            let half = self.program.states.len() / 2;
            tables[half..2 * half].swap_with_slice(&mut others[..half]);
            self.run(Block::Merge, Row::new(), &mut tables)?;
            tables[half..2 * half].fill(Vec::new());
        } else {
            tables[0].append(&mut others[0]);
        }
        Ok(pack(&tables))
    }

    fn result(&self, accumulator: &Value) -> Result<Value> {
        let tables = match unpack_if_started(accumulator) {
            Some(collected) if !self.merges() => self.replay(collected)?,
            tables => tables,
        };
        let Some(mut tables) = tables else {
            return Ok(Value::Null);
        };
        self.run(Block::Terminate, Row::new(), &mut tables)?;
        let returned = tables
            .pop()
            .expect("the last table holds what was returned");
        Ok(returned.into_iter().flatten().next().unwrap_or(Value::Null))
    }
}
