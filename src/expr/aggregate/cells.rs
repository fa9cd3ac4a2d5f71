//! How an accumulator reads its input. The input may be a row of a batch or a slice of values in
//! keyed state, so it is passed as a function from a position to a cell, and nothing is copied.

use crate::data::{Cell, Value};

/// The values of one row, or of one accumulator, by position.
pub trait Cells<'a>: Fn(usize) -> Cell<'a> {}

impl<'a, F: Fn(usize) -> Cell<'a>> Cells<'a> for F {}

/// Replaces each value of the accumulator `state` by the one at the same position in `source`.
pub fn overwrite<'a>(state: &mut [Value], source: impl Cells<'a>) {
    for (position, slot) in state.iter_mut().enumerate() {
        *slot = source(position).to_value();
    }
}
