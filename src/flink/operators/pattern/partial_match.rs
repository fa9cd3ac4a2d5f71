//! One way to read the latest rows as the start of a pattern: Flink's `ComputationState`.

use std::ops::Range;

use crate::data::{Row, Value};
use crate::flink::state::StateValue;

/// Consecutive rows, and how they are shared out between the pattern's variables. The rows
/// themselves are kept once for all partial matches, as in Flink's `SharedBuffer`.
#[derive(Clone)]
pub(super) struct PartialMatch {
    /// The number of its first row.
    pub start: i64,
    /// How many rows each variable has taken, up to the present one.
    taken: Vec<i64>,
}

impl PartialMatch {
    pub fn starting_at(start: i64) -> PartialMatch {
        PartialMatch {
            start,
            taken: Vec::new(),
        }
    }

    /// The variable that took its last row, or the first if it has no row yet.
    pub fn present_variable(&self) -> usize {
        self.taken.len().saturating_sub(1)
    }

    /// The same with one more row, which `variable` takes.
    pub fn taking(&self, variable: usize) -> PartialMatch {
        let mut longer = self.clone();
        longer.taken.resize(variable + 1, 0);
        longer.taken[variable] += 1;
        longer
    }

    /// The numbers of all its rows.
    pub fn rows(&self) -> Range<i64> {
        self.start..self.first_row_of(self.taken.len())
    }

    /// The numbers of the rows that one variable has taken.
    pub fn rows_of(&self, variable: usize) -> Range<i64> {
        self.first_row_of(variable)..self.first_row_of(variable + 1)
    }

    pub fn count_of(&self, variable: usize) -> i64 {
        self.taken[variable]
    }

    fn first_row_of(&self, variable: usize) -> i64 {
        self.start + self.taken.iter().take(variable).sum::<i64>()
    }
}

impl StateValue for PartialMatch {
    type View<'a> = PartialMatch;

    fn into_row(self) -> Row {
        std::iter::once(self.start)
            .chain(self.taken)
            .map(Value::Int)
            .collect()
    }

    fn view(row: &[Value]) -> PartialMatch {
        let taken = row[1..].iter().map(|count| count.cell().int());
        PartialMatch {
            start: row[0].cell().int(),
            taken: taken.collect(),
        }
    }

    fn from_row(row: Row) -> PartialMatch {
        PartialMatch::view(&row)
    }
}
