//! Rows held as columns of equal length.

use std::ops::Range;
use std::rc::Rc;

use super::{Cell, Column, DataType, Row, Value};

/// Cloning a batch shares its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    columns: Vec<Rc<Column>>,
    /// Kept apart because `COUNT(*)` reads rows that have no column.
    rows: usize,
}

impl Batch {
    pub fn new(columns: Vec<Rc<Column>>, rows: usize) -> Batch {
        debug_assert!(columns.iter().all(|column| column.len() == rows));
        Batch { columns, rows }
    }

    /// The one row, with no columns, that a SELECT without FROM reads.
    pub fn unit() -> Batch {
        Batch::new(Vec::new(), 1)
    }

    pub fn from_rows<'a>(
        types: impl IntoIterator<Item = DataType>,
        rows: impl IntoIterator<Item = &'a Row>,
    ) -> Batch {
        let mut builder = BatchBuilder::new(types);
        rows.into_iter()
            .for_each(|row| builder.push(row.iter().map(Value::cell)));
        builder.finish()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[Rc<Column>] {
        &self.columns
    }

    pub fn types(&self) -> impl Iterator<Item = DataType> {
        self.columns.iter().map(|column| column.data_type())
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        self.columns.iter().map(move |column| column.get(row))
    }

    pub fn has_nulls(&self) -> bool {
        self.columns.iter().any(|column| column.has_nulls())
    }

    pub fn row(&self, row: usize) -> Row {
        self.cells(row).map(Cell::to_value).collect()
    }

    pub fn take(&self, rows: &[u32]) -> Batch {
        if rows.len() == self.rows && rows.iter().copied().eq(0..self.rows as u32) {
            return self.clone();
        }
        Batch::new(
            self.columns
                .iter()
                .map(|column| Rc::new(column.take(rows)))
                .collect(),
            rows.len(),
        )
    }

    pub fn slice(&self, rows: Range<usize>) -> Batch {
        if rows.len() == self.rows {
            return self.clone();
        }
        let mut builder = BatchBuilder::new(self.types());
        builder.append(self, rows);
        builder.finish()
    }

    /// The columns at these positions.
    pub fn select(&self, positions: &[usize]) -> Batch {
        Batch::new(
            positions
                .iter()
                .map(|&position| self.columns[position].clone())
                .collect(),
            self.rows,
        )
    }

    /// This batch's columns followed by those of `right`.
    pub fn beside(mut self, right: Batch) -> Batch {
        self.columns.extend(right.columns);
        self
    }

    /// Adds the rows of `other` at the end. A column is copied first only if it is shared.
    pub fn extend(&mut self, other: &Batch) {
        for (column, source) in self.columns.iter_mut().zip(&other.columns) {
            Rc::make_mut(column).append(source, 0..other.rows);
        }
        self.rows += other.rows;
    }
}

pub struct BatchBuilder {
    columns: Vec<Column>,
    rows: usize,
}

impl BatchBuilder {
    pub fn new(types: impl IntoIterator<Item = DataType>) -> BatchBuilder {
        BatchBuilder {
            columns: types.into_iter().map(Column::new).collect(),
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        self.columns
            .iter_mut()
            .zip(cells)
            .for_each(|(column, cell)| column.push(cell));
        self.rows += 1;
    }

    pub fn append(&mut self, source: &Batch, rows: Range<usize>) {
        for (column, source) in self.columns.iter_mut().zip(source.columns()) {
            column.append(source, rows.clone());
        }
        self.rows += rows.len();
    }

    pub fn finish(self) -> Batch {
        Batch::new(self.columns.into_iter().map(Rc::new).collect(), self.rows)
    }
}
