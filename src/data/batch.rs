//! A batch: some rows, held as columns of equal length. Batches are what operators pass to each
//! other.
//!
//! Columns are shared behind `Rc`. Projecting a batch, or cloning a whole run in order to rewind
//! to it later, therefore copies pointers and no values.

use std::ops::Range;
use std::rc::Rc;

use super::{Cell, Column, DataType, Row, Value};

/// Rows in columnar form, like Spark's `ColumnarBatch` and Flink's `VectorizedColumnBatch`.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    columns: Vec<Rc<Column>>,
    /// The row count is stored, because `COUNT(*)` reads batches that have no columns.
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
        for row in rows {
            builder.push(row.iter().map(Value::cell));
        }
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

    /// The values of one row, borrowed from the columns.
    pub fn cells(&self, row: usize) -> impl Iterator<Item = Cell<'_>> {
        self.columns.iter().map(move |column| column.get(row))
    }

    pub fn has_nulls(&self) -> bool {
        self.columns.iter().any(|column| column.has_nulls())
    }

    /// An owned copy of one row.
    pub fn row(&self, row: usize) -> Row {
        self.cells(row).map(Cell::to_value).collect()
    }

    /// The given rows in the given order, as in [`Column::take`].
    pub fn take(&self, rows: &[u32]) -> Batch {
        let is_identity = rows.len() == self.rows && rows.iter().copied().eq(0..self.rows as u32);
        if is_identity {
            return self.clone();
        }
        let columns = self.columns.iter().map(|column| Rc::new(column.take(rows)));
        Batch::new(columns.collect(), rows.len())
    }

    /// A range of the rows. They are copied, unless the range is the whole batch.
    pub fn slice(&self, rows: Range<usize>) -> Batch {
        if rows.len() == self.rows {
            return self.clone();
        }
        let mut builder = BatchBuilder::new(self.types());
        builder.append(self, rows);
        builder.finish()
    }

    /// Projects the batch onto the columns at these positions.
    pub fn select(&self, positions: &[usize]) -> Batch {
        let columns = positions.iter().map(|&index| self.columns[index].clone());
        Batch::new(columns.collect(), self.rows)
    }

    /// This batch's columns followed by those of `right`.
    pub fn concat_columns(mut self, right: Batch) -> Batch {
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

/// Collects rows into a [`Batch`], one at a time or a range at a time.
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
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.push(cell);
        }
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
