//! A typed column of values.

use std::ops::Range;

use super::words::WordWriter;
use super::{Cell, DataType};

/// A row number that stands for no row. Taking it gives NULL, which is how outer joins pad.
pub const NO_ROW: u32 = u32::MAX;

/// A column's values, in one of five physical forms. The slot of a NULL holds a placeholder.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Decimal(Vec<i128>),
    /// All strings end to end; string `i` lies between `offsets[i]` and `offsets[i + 1]`.
    Text {
        text: String,
        offsets: Vec<usize>,
    },
}

impl Values {
    pub fn of_strings(bytes: WordWriter, offsets: Vec<usize>) -> Values {
        Values::Text {
            text: String::from_utf8(bytes.finish()).expect("whole strings were copied"),
            offsets,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    data_type: DataType,
    values: Values,
    /// Which rows are NULL. It ends at the last NULL, so that a column without any pays nothing.
    nulls: Vec<bool>,
}

impl Column {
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
        cells.into_iter().for_each(|cell| column.push(cell));
        column
    }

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

    /// What a kernel has computed from the values of `inputs`, placeholders included. It is NULL
    /// where any of them is.
    pub fn computed(data_type: DataType, values: Values, inputs: &[&Column]) -> Column {
        let column = Column::without_nulls(data_type, values);
        if !inputs.iter().any(|input| input.has_nulls()) {
            return column;
        }
        let mut rows: Vec<u32> = (0..column.len() as u32).collect();
        for input in inputs {
            rows.iter_mut()
                .zip(&input.nulls)
                .for_each(|(row, &is_null)| *row = if is_null { NO_ROW } else { *row });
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

    /// For each row, whether it is NULL, or whether it is not.
    pub fn null_test(&self, wants_null: bool) -> Column {
        let mut verdicts = vec![!wants_null; self.len()];
        verdicts
            .iter_mut()
            .zip(&self.nulls)
            .for_each(|(verdict, is_null)| *verdict ^= is_null);
        Column::without_nulls(DataType::Boolean, Values::Bool(verdicts))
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

    pub fn append(&mut self, source: &Column, rows: Range<usize>) {
        let held = self.len();
        match (&mut self.values, &source.values) {
            (Values::Bool(values), Values::Bool(more)) => {
                values.extend_from_slice(&more[rows.clone()])
            }
            (Values::Int(values), Values::Int(more)) => {
                values.extend_from_slice(&more[rows.clone()])
            }
            (Values::Float(values), Values::Float(more)) => {
                values.extend_from_slice(&more[rows.clone()])
            }
            (Values::Decimal(values), Values::Decimal(more)) => {
                values.extend_from_slice(&more[rows.clone()])
            }
            (
                Values::Text { text, offsets },
                Values::Text {
                    text: more,
                    offsets: theirs,
                },
            ) => {
                let (from, to) = (theirs[rows.start], text.len());
                text.push_str(&more[from..theirs[rows.end]]);
                offsets.extend(
                    theirs[rows.start + 1..rows.end + 1]
                        .iter()
                        .map(|end| end - from + to),
                );
            }
            // A bare NULL has a form of its own.
            _ => return rows.for_each(|row| self.push(source.get(row))),
        }
        let nulls = trimmed(
            source
                .nulls
                .get(rows.start..rows.end.min(source.nulls.len()))
                .unwrap_or_default(),
        );
        if !nulls.is_empty() {
            self.nulls.resize(held, false);
            self.nulls.extend_from_slice(nulls);
        }
    }

    /// The given rows, in the given order.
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
            nulls.extend(
                rows.iter()
                    .map(|&row| row == NO_ROW || self.is_null(row as usize)),
            );
            nulls.truncate(trimmed(&nulls).len());
        }
        Column {
            data_type: self.data_type,
            values,
            nulls,
        }
    }
}

fn trimmed(nulls: &[bool]) -> &[bool] {
    &nulls[..nulls
        .iter()
        .rposition(|is_null| *is_null)
        .map_or(0, |last| last + 1)]
}

fn gather<T: Copy + Default>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter()
        .map(|&row| values.get(row as usize).copied().unwrap_or_default())
        .collect()
}

fn gather_text(text: &str, offsets: &[usize], rows: &[u32]) -> Values {
    let mut gathered = WordWriter::with_capacity((1 + text.len() / offsets.len()) * rows.len());
    let mut ends = vec![0; rows.len() + 1];
    for (end, &row) in ends[1..].iter_mut().zip(rows) {
        if row != NO_ROW {
            gathered.copy(
                text.as_bytes(),
                offsets[row as usize]..offsets[row as usize + 1],
            );
        }
        *end = gathered.written();
    }
    Values::of_strings(gathered, ends)
}
