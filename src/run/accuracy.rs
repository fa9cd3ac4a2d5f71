//! How one result differs from another.
//!
//! A result is a multiset: the order of its rows means nothing, but the number of copies does. So
//! two results are compared by counting each distinct row on both sides. This measures what load
//! shedding has cost, and what a change of settings has done.

use super::result::TextRow;
use super::world::{Run, World};
use crate::base::sorting::Sorting;

/// Larger results are not compared, since printing them would hold up a frame.
pub const ROWS_MAX: u64 = 20_000;

/// How a result differs from the one that was expected.
pub struct Difference {
    /// How many rows the result has.
    pub rows: u64,
    /// The rows that the result has too often, once for each copy too many.
    pub extra: Vec<TextRow>,
    /// The rows that the result has too seldom, once for each copy that is missing.
    pub missing: Vec<TextRow>,
    /// The sum of the last column as a share of the expected sum, if that column holds numbers.
    pub total: Option<f64>,
}

impl Run {
    /// `None` if either run has failed, or has too many rows.
    pub fn difference_from(&self, expected: &Run) -> Option<Difference> {
        let is_comparable = |run: &Run| run.failure.is_none() && run.rows_shown() <= ROWS_MAX;
        if !is_comparable(self) || !is_comparable(expected) {
            return None;
        }
        Some(Difference::between(self.all_rows(), expected.all_rows()))
    }

    /// A run that ends with the exact result of a stream that may shed rows. `None` if the run has
    /// no load shedding, or has read too many rows.
    pub fn exact_twin(&self) -> Option<Run> {
        let World::Stream(stream) = &self.world else {
            return None;
        };
        let droppers = stream.labs().droppers();
        let rows_read: u64 = stream.job().execution_graph().offsets().iter().sum();
        if droppers.is_empty() || rows_read > ROWS_MAX {
            return None;
        }
        let has_shed = droppers.iter().any(|dropper| dropper.dropped() > 0);
        let twin = if has_shed {
            Box::new(stream.without_shedding())
        } else {
            stream.clone()
        };
        Some(Run::new(World::Stream(twin)))
    }
}

impl Difference {
    fn between(actual: Vec<TextRow>, expected: Vec<TextRow>) -> Difference {
        let mut difference = Difference {
            rows: actual.len() as u64,
            extra: Vec::new(),
            missing: Vec::new(),
            total: share_of_total(&actual, &expected),
        };

        // Sorting brings the copies of a row together, so that those of the two sides cancel out.
        let mut signed: Vec<(TextRow, i64)> = actual.into_iter().map(|row| (row, 1)).collect();
        signed.extend(expected.into_iter().map(|row| (row, -1)));
        signed.order();
        for copies in signed.chunk_by(|(a, _), (b, _)| a == b) {
            let (row, _) = &copies[0];
            let surplus: i64 = copies.iter().map(|(_, sign)| sign).sum();
            let list = if surplus > 0 {
                &mut difference.extra
            } else {
                &mut difference.missing
            };
            list.extend(std::iter::repeat_n(row, surplus.unsigned_abs() as usize).cloned());
        }
        difference
    }
}

fn share_of_total(actual: &[TextRow], expected: &[TextRow]) -> Option<f64> {
    let share = sum_of_last_column(actual)? / sum_of_last_column(expected)?;
    (share.is_finite() && share >= 0.0).then_some(share)
}

/// NULLs are left out. `None` if some other value is no number.
fn sum_of_last_column(rows: &[TextRow]) -> Option<f64> {
    let cells = rows.iter().filter_map(|row| row.last()?.as_ref());
    cells.map(|cell| cell.parse::<f64>().ok()).sum()
}
