//! A column: many values of one type, side by side in memory. It plays the part of `ColumnVector`
//! in Spark and Flink.
//!
//! The many SQL types share five physical forms, so a loop over `i64` serves TINYINT, BIGINT, DATE
//! and TIMESTAMP alike. Strings lie end to end in one buffer, as in Apache Arrow, so a column needs
//! the same few allocations however many rows it has. This is `['ab', NULL, 'cde', 'f']`:
//!
//! ```text
//! text     a b c d e f
//! offsets  0 2 2 5 6        string i is text[offsets[i]..offsets[i + 1]]
//! nulls    false true       ends at the last NULL
//! ```
//!
//! A NULL has a placeholder among the values. A kernel can therefore compute every row without a
//! branch, and mark the NULLs afterwards with [`Column::from_kernel`]. Filters, joins and sorts do
//! not move values as they work: they collect row numbers, and then call [`Column::take`] once.

use std::ops::Range;

use super::words::WordWriter;
use super::{Cell, DataType};

/// A row number that stands for no row. [`Column::take`] turns it into NULL, which is how an outer
/// join pads its unmatched rows.
pub const NO_ROW: u32 = u32::MAX;

/// A column's values, in one of five physical forms. The placeholder for a NULL is `false`, zero or
/// the empty string.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Bool(Vec<bool>),
    /// Integers of every width, dates, times, timestamps and intervals.
    Int(Vec<i64>),
    /// DOUBLE, and FLOAT widened to 64 bits.
    Float(Vec<f64>),
    /// Unscaled digits. The scale is in the column's type.
    Decimal(Vec<i128>),
    /// All strings end to end; string `i` lies between `offsets[i]` and `offsets[i + 1]`.
    Text {
        text: String,
        offsets: Vec<usize>,
    },
}

impl Values {
    /// Wraps strings that were written end to end. `offsets` has 0, then the end of each string.
    pub fn from_strings(bytes: WordWriter, offsets: Vec<usize>) -> Values {
        Values::Text {
            text: String::from_utf8(bytes.finish()).expect("whole strings were copied"),
            offsets,
        }
    }
}

/// The values of one column of a batch, with their SQL type.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    data_type: DataType,
    values: Values,
    /// Which rows are NULL. It ends at the last NULL, so that a column without any pays nothing.
    nulls: Vec<bool>,
}

impl Column {
    /// An empty column, in the physical form that `data_type` uses.
    pub fn new(data_type: DataType) -> Column {
        let values = match data_type {
            DataType::Null | DataType::Boolean => Values::Bool(Vec::new()),
            DataType::Float | DataType::Double => Values::Float(Vec::new()),
            DataType::Decimal(_) => Values::Decimal(Vec::new()),
            DataType::String | DataType::Binary => Values::Text {
                text: String::new(),
                offsets: vec![0],
            },
            _ => Values::Int(Vec::new()),
        };
        Column::without_nulls(data_type, values)
    }

    pub fn without_nulls(data_type: DataType, values: Values) -> Column {
        Column {
            data_type,
            values,
            nulls: Vec::new(),
        }
    }

    pub fn from_cells<'a>(
        data_type: DataType,
        cells: impl IntoIterator<Item = Cell<'a>>,
    ) -> Column {
        let mut column = Column::new(data_type);
        for cell in cells {
            column.push(cell);
        }
        column
    }

    /// A column that has the same value in every row, as a literal does.
    pub fn repeat(data_type: DataType, cell: Cell<'_>, rows: usize) -> Column {
        let values = match cell {
            Cell::Null => return Column::from_cells(data_type, std::iter::repeat_n(cell, rows)),
            Cell::Bool(value) => Values::Bool(vec![value; rows]),
            Cell::Int(value) => Values::Int(vec![value; rows]),
            Cell::Float(value) => Values::Float(vec![value; rows]),
            Cell::Decimal(value) => Values::Decimal(vec![value; rows]),
            Cell::Text(value) => Values::Text {
                text: value.repeat(rows),
                offsets: (0..rows + 1).map(|row| row * value.len()).collect(),
            },
        };
        Column::without_nulls(data_type, values)
    }

    /// Wraps the `values` that a kernel has computed from `inputs`, placeholders included. A row of
    /// the result is NULL if it is NULL in any input.
    pub fn from_kernel(data_type: DataType, values: Values, inputs: &[&Column]) -> Column {
        let column = Column::without_nulls(data_type, values);
        if !inputs.iter().any(|input| input.has_nulls()) {
            return column;
        }
        // Going through `take` also resets whatever the kernel made of the placeholders.
        let mut rows: Vec<u32> = (0..column.len() as u32).collect();
        for input in inputs {
            for (row, &is_null) in rows.iter_mut().zip(&input.nulls) {
                *row = if is_null { NO_ROW } else { *row };
            }
        }
        column.take(&rows)
    }

    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    pub fn values(&self) -> &Values {
        &self.values
    }

    pub fn has_nulls(&self) -> bool {
        !self.nulls.is_empty()
    }

    /// `IS NULL` for every row if `wants_null`, and otherwise `IS NOT NULL`.
    pub fn null_test(&self, wants_null: bool) -> Column {
        // Start from the answer for a value, and flip it wherever there is a NULL.
        let mut answers = vec![!wants_null; self.len()];
        for (answer, is_null) in answers.iter_mut().zip(&self.nulls) {
            *answer ^= is_null;
        }
        Column::without_nulls(DataType::Boolean, Values::Bool(answers))
    }

    pub fn len(&self) -> usize {
        match &self.values {
            Values::Bool(values) => values.len(),
            Values::Int(values) => values.len(),
            Values::Float(values) => values.len(),
            Values::Decimal(values) => values.len(),
            Values::Text { offsets, .. } => offsets.len() - 1,
        }
    }

    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        row < self.nulls.len() && self.nulls[row]
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        if self.is_null(row) {
            return Cell::Null;
        }
        match &self.values {
            Values::Bool(values) => Cell::Bool(values[row]),
            Values::Int(values) => Cell::Int(values[row]),
            Values::Float(values) => Cell::Float(values[row]),
            Values::Decimal(values) => Cell::Decimal(values[row]),
            Values::Text { text, offsets } => Cell::Text(&text[offsets[row]..offsets[row + 1]]),
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Adds one row. Panics if `cell` has another physical form than the column.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) {
        match (&mut self.values, cell) {
            (Values::Bool(values), Cell::Bool(value)) => values.push(value),
            (Values::Int(values), Cell::Int(value)) => values.push(value),
            (Values::Float(values), Cell::Float(value)) => values.push(value),
            (Values::Decimal(values), Cell::Decimal(value)) => values.push(value),
            (Values::Text { text, offsets }, Cell::Text(value)) => {
                text.push_str(value);
                offsets.push(text.len());
            }
            (_, Cell::Null) => self.push_null(),
            _ => unreachable!(
                "{cell:?} does not belong in a column of {:?}",
                self.data_type
            ),
        }
    }

    fn push_null(&mut self) {
        self.nulls.resize(self.len(), false);
        self.nulls.push(true);
        match &mut self.values {
            Values::Bool(values) => values.push(false),
            Values::Int(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Decimal(values) => values.push(0),
            Values::Text { text, offsets } => offsets.push(text.len()),
        }
    }

    /// Copies a range of the rows of `source` to the end of this column.
    pub fn append(&mut self, source: &Column, rows: Range<usize>) {
        let old_len = self.len();
        match (&mut self.values, &source.values) {
            (Values::Bool(to), Values::Bool(from)) => to.extend_from_slice(&from[rows.clone()]),
            (Values::Int(to), Values::Int(from)) => to.extend_from_slice(&from[rows.clone()]),
            (Values::Float(to), Values::Float(from)) => to.extend_from_slice(&from[rows.clone()]),
            (Values::Decimal(to), Values::Decimal(from)) => {
                to.extend_from_slice(&from[rows.clone()]);
            }
            (
                Values::Text { text, offsets },
                Values::Text {
                    text: source_text,
                    offsets: source_offsets,
                },
            ) => {
                let old_start = source_offsets[rows.start];
                let new_start = text.len();
                text.push_str(&source_text[old_start..source_offsets[rows.end]]);
                let ends = &source_offsets[rows.start + 1..rows.end + 1];
                offsets.extend(ends.iter().map(|end| end - old_start + new_start));
            }
            // The forms differ if the source has the type of a bare NULL, which fits any column.
            _ => {
                for row in rows {
                    self.push(source.get(row));
                }
                return;
            }
        }

        let flagged_rows = rows.start..rows.end.min(source.nulls.len());
        let nulls = up_to_last_null(source.nulls.get(flagged_rows).unwrap_or_default());
        if !nulls.is_empty() {
            self.nulls.resize(old_len, false);
            self.nulls.extend_from_slice(nulls);
        }
    }

    /// A new column of the given rows, in the given order. A row may repeat, and [`NO_ROW`] becomes
    /// NULL.
    pub fn take(&self, rows: &[u32]) -> Column {
        let values = match &self.values {
            Values::Bool(values) => Values::Bool(gather(values, rows)),
            Values::Int(values) => Values::Int(gather(values, rows)),
            Values::Float(values) => Values::Float(gather(values, rows)),
            Values::Decimal(values) => Values::Decimal(gather(values, rows)),
            Values::Text { text, offsets } => gather_text(text, offsets, rows),
        };
        let mut nulls = Vec::new();
        if self.has_nulls() || rows.contains(&NO_ROW) {
            let is_null = |&row: &u32| row == NO_ROW || self.is_null(row as usize);
            nulls.extend(rows.iter().map(is_null));
            nulls.truncate(up_to_last_null(&nulls).len());
        }
        Column {
            data_type: self.data_type,
            values,
            nulls,
        }
    }
}

fn up_to_last_null(nulls: &[bool]) -> &[bool] {
    match nulls.iter().rposition(|is_null| *is_null) {
        Some(last) => &nulls[..last + 1],
        None => &[],
    }
}

/// Picks values by row number. [`NO_ROW`] is out of bounds, so the bounds check that is needed
/// anyway also supplies the placeholder.
fn gather<T: Copy + Default>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter()
        .map(|&row| values.get(row as usize).copied().unwrap_or_default())
        .collect()
}

fn gather_text(text: &str, offsets: &[usize], rows: &[u32]) -> Values {
    let average_length = 1 + text.len() / offsets.len();
    let mut gathered = WordWriter::with_capacity(average_length * rows.len());
    let mut new_offsets = vec![0; rows.len() + 1];
    for (end, &row) in new_offsets[1..].iter_mut().zip(rows) {
        if row != NO_ROW {
            let row = row as usize;
            gathered.push_range(text.as_bytes(), offsets[row]..offsets[row + 1]);
        }
        *end = gathered.written();
    }
    Values::from_strings(gathered, new_offsets)
}
