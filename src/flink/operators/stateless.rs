//! Operators that need only one row at a time, such as Flink's `Calc`, `Expand` and `Correlate`.
//!
//! They have no state, so they are chained into the task before them, and work on whole columns.
//! Each output row has the kind of the row that it came from. A retraction therefore takes the same
//! way as the row that it retracts, and nothing here has to pair or cancel rows.

use std::rc::Rc;

use super::clocks::TaskClocks;
use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::data::{Batch, Column, DataType, Row, Value};
use crate::expr::{Attribute, Expr, types_of};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::network::Changes;
use crate::flink::time::{EventTime, Window, WindowAssigner};
use crate::plan::WindowKind;
use crate::plan::dataflow::Elements;

/// A `layout` is the columns of the operator's input, which its expressions refer to.
#[derive(Clone)]
pub enum StatelessOperator {
    Project {
        layout: Vec<Attribute>,
        exprs: Vec<Expr>,
    },
    Filter {
        layout: Vec<Attribute>,
        condition: Expr,
    },
    /// Emits each row once for each window of `time`, with that window's three `columns` added.
    /// This is Flink's `AlignedWindowTableFunctionOperator`.
    Windows {
        layout: Vec<Attribute>,
        time: Expr,
        windowing: WindowAssigner,
        columns: [Attribute; 3],
    },
    /// Emits each row once for each of these lists of expressions, as GROUPING SETS needs.
    Expand {
        layout: Vec<Attribute>,
        copies: Vec<Vec<Expr>>,
    },
    /// Repeats each row as often as the column at this position says.
    Replicate(usize),
    /// Emits each row once for each of its elements, with that added as a column of this type.
    FlatMap {
        layout: Vec<Attribute>,
        elements: Elements,
        data_type: DataType,
    },
    /// Adds each row's event time as a column. The span is that of the code that needs it.
    Timestamp(Span),
    /// A filter that the extension has put here. The running job asks it which rows go on.
    ExtensionFilter(ExtensionFilterId),
}

/// Tells an extension which of its filters some rows have reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExtensionFilterId(pub usize);

impl StatelessOperator {
    /// What an operator of a query is named after.
    pub fn kind(&self) -> &'static str {
        match self {
            StatelessOperator::Filter { .. } => "filter",
            StatelessOperator::Project { .. } => "map",
            _ => "expand",
        }
    }

    /// The columns of its input, if it reads them by name.
    pub fn layout(&self) -> Option<&[Attribute]> {
        match self {
            StatelessOperator::Project { layout, .. }
            | StatelessOperator::Filter { layout, .. }
            | StatelessOperator::Windows { layout, .. }
            | StatelessOperator::Expand { layout, .. }
            | StatelessOperator::FlatMap { layout, .. } => Some(layout),
            StatelessOperator::Replicate(_)
            | StatelessOperator::Timestamp(_)
            | StatelessOperator::ExtensionFilter(_) => None,
        }
    }

    pub fn apply(&self, changes: &Changes, clocks: TaskClocks) -> Result<Changes> {
        let rows = &changes.rows;
        match self {
            StatelessOperator::Project { layout, exprs } => Ok(Changes {
                rows: clocks.project(layout, exprs, rows)?,
                meta: changes.meta.clone(),
            }),
            StatelessOperator::Filter { layout, condition } => {
                Ok(changes.take(&clocks.matching_rows(layout, condition, rows)?))
            }
            StatelessOperator::Windows {
                layout,
                time,
                windowing,
                columns,
            } => {
                let times = clocks.column(layout, time, rows)?;
                with_windows(changes, &times, *windowing, columns)
            }
            StatelessOperator::Expand { layout, copies } => expand(changes, layout, copies, clocks),
            StatelessOperator::Replicate(column) => {
                Ok(replicate(changes, &rows.columns()[*column]))
            }
            StatelessOperator::FlatMap {
                layout,
                elements,
                data_type,
            } => {
                let (Elements::Listed(exprs) | Elements::Pieces(exprs) | Elements::Sequence(exprs)) =
                    elements;
                let arguments = clocks.project(layout, exprs, rows)?;
                flat_map(changes, elements, &arguments, *data_type)
            }
            StatelessOperator::Timestamp(span) => with_timestamps(changes, *span),
            StatelessOperator::ExtensionFilter(_) => Ok(changes.clone()),
        }
    }

    /// Why a filter drops the row at this position, if it does: the first part of its condition
    /// that fails, and the values that this part reads.
    pub fn objection(
        &self,
        changes: &Changes,
        row: usize,
        clocks: TaskClocks,
    ) -> Option<RowOutcome> {
        let StatelessOperator::Filter { layout, condition } = self else {
            return None;
        };
        let alone = changes.rows.slice(row..row + 1);
        let fails = |part: &Expr| {
            clocks
                .column(layout, part, &alone)
                .is_ok_and(|holds| !holds.get(0).is_true())
        };
        let failed = condition.conjuncts().into_iter().find(fails)?;

        let values = layout.iter().cloned().zip(alone.row(0));
        let values_read = values
            .filter(|(column, _)| failed.columns().any(|read| read == column))
            .collect();
        Some(RowOutcome::Filtered(Rc::new((failed, values_read))))
    }
}

fn with_windows(
    changes: &Changes,
    times: &Column,
    assigner: WindowAssigner,
    columns: &[Attribute],
) -> Result<Changes> {
    let mut sources: Vec<u32> = Vec::new();
    let mut bounds: Vec<Row> = Vec::new();
    for (row, time) in (0..).zip(times.cells()) {
        if time.is_null() {
            continue;
        }
        let mut windows: Vec<Window> = assigner
            .containing(EventTime::from_micros(time.int()))
            .collect();
        // Flink lists hopping windows from the latest to the earliest.
        if let WindowKind::Hop { .. } = assigner.shape {
            windows.reverse();
        }
        for window in windows {
            sources.push(row);
            bounds.push(window.columns(assigner.zone)?.into());
        }
    }
    let Changes { rows, meta } = changes.take(&sources);
    Ok(Changes {
        rows: rows.concat_columns(Batch::from_rows(types_of(columns), &bounds)),
        meta,
    })
}

/// Computes each copy for the whole batch, and then brings the copies of each row together.
fn expand(
    changes: &Changes,
    layout: &[Attribute],
    copies: &[Vec<Expr>],
    clocks: TaskClocks,
) -> Result<Changes> {
    let mut rows = clocks.project(layout, &copies[0], &changes.rows)?;
    for copy in &copies[1..] {
        rows.extend(&clocks.project(layout, copy, &changes.rows)?);
    }
    let copy_by_copy = Changes {
        rows,
        meta: changes.meta.repeat(copies.len()),
    };

    let row_count = changes.len() as u32;
    let copies_of = |row: u32| (0..copies.len() as u32).map(move |copy| copy * row_count + row);
    let row_by_row: Vec<u32> = (0..row_count).flat_map(copies_of).collect();
    Ok(copy_by_copy.take(&row_by_row))
}

fn replicate(changes: &Changes, counts: &Column) -> Changes {
    let mut sources: Vec<u32> = Vec::new();
    for (row, count) in (0..).zip(counts.cells()) {
        sources.extend((0..count.int()).map(|_| row));
    }
    changes.take(&sources)
}

fn flat_map(
    changes: &Changes,
    elements: &Elements,
    arguments: &Batch,
    data_type: DataType,
) -> Result<Changes> {
    let mut sources: Vec<u32> = Vec::new();
    let mut added = Column::new(data_type);
    for row in 0..changes.len() {
        for element in elements_of(elements, arguments.row(row))? {
            sources.push(row as u32);
            added.push(element.cell());
        }
        limits::ELEMENTS.check(sources.len() as u64)?;
    }
    Ok(changes.take(&sources).with_column(added))
}

fn elements_of(elements: &Elements, arguments: Row) -> Result<Vec<Value>> {
    match (elements, &arguments[..]) {
        (Elements::Listed(_), _) => Ok(arguments),
        (Elements::Pieces(_), [Value::Text(text), Value::Text(separator)]) => {
            let pieces = text.split(&**separator).filter(|piece| !piece.is_empty());
            Ok(pieces.map(|piece| Value::Text(piece.into())).collect())
        }
        (Elements::Sequence(_), &[Value::Int(first), Value::Int(last)]) => {
            limits::ELEMENTS.check(last.saturating_sub(first).max(0) as u64)?;
            Ok((first..=last).map(Value::Int).collect())
        }
        // An argument is NULL.
        _ => Ok(Vec::new()),
    }
}

fn with_timestamps(changes: &Changes, span: Span) -> Result<Changes> {
    let mut times = Column::new(DataType::TimestampNtz(3));
    for meta in &changes.meta {
        let Some(time) = meta.time else {
            let message = "This needs a row's event time, and one has none. A row gets it from \
                           its table's WATERMARK, and has none if the end of the input or a timer \
                           of processing time gave it.";
            return Err(Class::WeirJobFailed.at(span, message));
        };
        times.push(time.value().cell());
    }
    Ok(changes.clone().with_column(times))
}
