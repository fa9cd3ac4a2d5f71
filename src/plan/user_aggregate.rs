//! `CREATE AGGREGATE`, after Law, Wang and Zaniolo (2004), as an accumulator with one result.
//!
//! That is its form in a window or a batch query, where a group gives one row: the last value that
//! it returns. On a stream without a window, an operator runs the same program, and each value goes
//! out as it is returned.

use std::any::Any;
use std::rc::Rc;

use super::program::{Block, BlockInput, Program};
use crate::base::error::Result;
use crate::data::{DataType, Row, Value, binary};
use crate::expr::aggregate::{UserAggregateDefinition, UserAggregateFunction};

pub struct UserAggregate {
    pub name: String,
    pub parameters: Vec<DataType>,
    /// With MERGE, the second half of its states are those of the other accumulator.
    pub program: Rc<Program>,
}

/// The rows of each state, and then the value last returned. Without MERGE, the arguments of every
/// row instead.
type Tables = Vec<Vec<Row>>;

fn pack(tables: &Tables) -> Value {
    binary::value(&postcard::to_allocvec(tables).expect("rows are plain data"))
}

fn unpack(state: &Value) -> Tables {
    postcard::from_bytes(&binary::bytes(state.cell().text(), DataType::Binary))
        .expect("`pack` wrote it")
}

impl UserAggregate {
    pub fn of(user: &UserAggregateFunction) -> &UserAggregate {
        (&*user.0 as &dyn Any)
            .downcast_ref()
            .expect("there is no other definition")
    }

    fn run(&self, block: Block, arguments: Row, tables: &mut Tables) -> Result<()> {
        if let Some(returned) = self
            .program
            .rows_of(
                block,
                &BlockInput {
                    arguments,
                    ..BlockInput::default()
                },
                tables,
            )?
            .pop()
        {
            tables[self.program.states.len()] = vec![returned];
        }
        Ok(())
    }

    /// The first row runs INITIALIZE instead of ITERATE.
    fn take_in(&self, tables: Option<Tables>, arguments: Row) -> Result<Tables> {
        let block = if tables.is_some() {
            Block::Iterate
        } else {
            Block::Initialize
        };
        let mut tables = tables.unwrap_or_else(|| vec![Vec::new(); self.program.states.len() + 1]);
        self.run(block, arguments, &mut tables).map(|()| tables)
    }
}

impl UserAggregateDefinition for UserAggregate {
    fn name(&self) -> &str {
        &self.name
    }

    fn merges(&self) -> bool {
        self.program.block(Block::Merge).is_some()
    }

    fn add(&self, state: &Value, arguments: Row) -> Result<Value> {
        match self.merges() {
            true => Ok(pack(
                &self.take_in((!state.is_null()).then(|| unpack(state)), arguments)?,
            )),
            false => self.merge(state, &pack(&vec![vec![arguments]])),
        }
    }

    fn merge(&self, state: &Value, other: &Value) -> Result<Value> {
        if state.is_null() || other.is_null() {
            return Ok(state.max(other).clone());
        }
        let (mut tables, mut theirs, half) =
            (unpack(state), unpack(other), self.program.states.len() / 2);
        if self.merges() {
            tables[half..2 * half].swap_with_slice(&mut theirs[..half]);
            self.run(Block::Merge, Row::new(), &mut tables)?;
            tables[half..2 * half].fill(Vec::new());
        } else {
            tables[0].append(&mut theirs[0]);
        }
        Ok(pack(&tables))
    }

    fn result(&self, state: &Value) -> Result<Value> {
        let mut tables = (!state.is_null()).then(|| unpack(state));
        for arguments in tables
            .take_if(|_| !self.merges())
            .into_iter()
            .flatten()
            .flatten()
        {
            tables = Some(self.take_in(tables, arguments)?);
        }
        let Some(mut tables) = tables else {
            return Ok(Value::Null);
        };
        self.run(Block::Terminate, Row::new(), &mut tables)?;
        Ok(tables
            .pop()
            .into_iter()
            .flatten()
            .flatten()
            .next()
            .unwrap_or(Value::Null))
    }
}
