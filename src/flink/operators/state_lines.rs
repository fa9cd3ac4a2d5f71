//! An operator's state in the form in which the page lists it.

use crate::base::units::counted;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, types_of};

/// One key can hold millions of rows and a view shows a few, so the lines are made on demand.
pub type StateLines<'a> = Box<dyn Iterator<Item = StateLine> + 'a>;

/// One thing that an operator remembers for a key, as the page shows it.
pub struct StateLine {
    /// What the values are to the operator, such as "left" or "waiting".
    pub role: String,
    pub values: Vec<(Value, DataType)>,
}

impl StateLine {
    /// More rows than any view shows of one piece of state.
    pub const ROWS_MAX: usize = 8;

    /// A line that only says how many there are of something.
    pub fn count(noun: &str, count: usize) -> StateLine {
        StateLine {
            role: counted(count as u64, noun),
            values: Vec::new(),
        }
    }

    /// A stored row. Any values that the operator keeps after its `columns` are left out.
    pub fn row(role: &str, row: &[Value], columns: &[Attribute]) -> StateLine {
        let values = row.iter().cloned().zip(types_of(columns));
        StateLine {
            role: role.into(),
            values: values.collect(),
        }
    }

    /// A line for each of the first few of some stored rows.
    pub fn first_rows<'a>(
        role: &str,
        rows: impl IntoIterator<Item = &'a [Value]>,
        columns: &[Attribute],
    ) -> Vec<StateLine> {
        let first = rows.into_iter().take(StateLine::ROWS_MAX);
        first
            .map(|row| StateLine::row(role, row, columns))
            .collect()
    }
}

/// Rows of one input that an operator keeps for the same reason.
pub struct KeptRows<'a> {
    role: &'static str,
    /// Which input they came by.
    pub port: usize,
    pub rows: Box<dyn Iterator<Item = &'a [Value]> + 'a>,
}

impl<'a> KeptRows<'a> {
    pub fn new(
        role: &'static str,
        port: usize,
        rows: impl Iterator<Item = &'a [Value]> + 'a,
    ) -> KeptRows<'a> {
        KeptRows {
            role,
            port,
            rows: Box::new(rows),
        }
    }

    pub(super) fn into_lines(
        self,
        inputs: &'a [Vec<Attribute>],
    ) -> impl Iterator<Item = StateLine> {
        self.rows
            .map(move |row| StateLine::row(self.role, row, &inputs[self.port]))
    }
}
