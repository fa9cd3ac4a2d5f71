//! `ANALYZE TABLE`, which reads a table once and keeps the statistics that the cost-based optimizer
//! needs. The counterparts are Spark's `AnalyzeTableCommand` and `AnalyzeColumnCommand`.

use super::Table;
use super::statistics::{ColumnStatistics, Extent, TableStatistics, position_on_number_line};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Length, unsafe_row};
use crate::expr::aggregate::{AggregateCall, GroupsAccumulator};
use crate::expr::{Attribute, ColumnId, Evaluator};

impl Table {
    /// Counts the rows, and describes the columns at these positions. What an earlier ANALYZE found
    /// out about other columns stays.
    pub fn analyze(&mut self, dialect: Dialect, positions: &[usize]) -> Result<()> {
        let mut columns = match self.statistics.take() {
            Some(earlier) => earlier.columns,
            None => vec![None; self.fields.len()],
        };
        for &position in positions {
            columns[position] = Some(self.analyze_column(dialect, position)?);
        }
        self.statistics = Some(TableStatistics {
            rows: self.rows(),
            columns,
        });
        Ok(())
    }

    fn analyze_column(&self, dialect: Dialect, position: usize) -> Result<ColumnStatistics> {
        let data_type = self.fields[position].data_type;
        let cells = || {
            self.files
                .iter()
                .flat_map(|file| file.rows.columns()[position].cells())
        };
        let extent = Extent::of(cells());
        let values = self.rows() - extent.nulls;
        let distinct = self
            .approximate_distinct_values(dialect, position)?
            .min(values);

        let bytes = if data_type == DataType::String && values > 0 {
            cells().map(characters).sum::<u64>().div_ceil(values)
        } else {
            unsafe_row::default_size(data_type)
        };
        let least = position_on_number_line(&extent.least, data_type);
        let greatest = position_on_number_line(&extent.greatest, data_type);
        Ok(ColumnStatistics {
            distinct: distinct.into(),
            nulls: extent.nulls.into(),
            range: least.zip(greatest),
            bytes,
        })
    }

    /// Spark counts distinct values with a HyperLogLog sketch, so its figure can be a few percent
    /// off. Weir has to be off by as much to arrive at the same plans.
    fn approximate_distinct_values(&self, dialect: Dialect, position: usize) -> Result<u64> {
        let layout = [Attribute {
            id: ColumnId(0),
            name: "".into(),
            data_type: self.fields[position].data_type,
            length: Length::Any,
        }];
        let call = AggregateCall::of(dialect, "approx_count_distinct", vec![layout[0].expr()])?;
        let evaluator = Evaluator {
            dialect,
            layout: &layout,
        };
        let mut inputs = Vec::new();
        for file in &self.files {
            inputs.push(evaluator.batch(&call.inputs(), &file.rows.select(&[position]))?);
        }
        let count = GroupsAccumulator::over(&call, dialect, inputs)?;
        Ok(count.cell().int() as u64)
    }
}

fn characters(cell: Cell<'_>) -> u64 {
    match cell {
        Cell::Text(text) => text.chars().count() as u64,
        _ => 0,
    }
}
