//! Operators that look at one row at a time. They keep each row's kind, and never pair or cancel
//! rows.

use std::rc::Rc;

use crate::base::error::{Class, Result, Span};
use crate::base::limits;
use crate::data::{Batch, Column, DataType, Dialect, Row, Value, datetime};
use crate::expr::{Attribute, ClockReading, Evaluator, Expr, ExprOp, types_of};
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::network::Changes;
use crate::flink::time::{EventTime, WindowAssigner};
use crate::labs::load::PlaceId;
use crate::plan::WindowKind;
use crate::plan::dataflow::Elements;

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
    /// Gives each row once for each window of `time`, with that window's three `columns` added.
    Windows {
        layout: Vec<Attribute>,
        time: Expr,
        windowing: WindowAssigner,
        columns: [Attribute; 3],
    },
    /// Gives each row once for each of these lists of expressions.
    Expand {
        layout: Vec<Attribute>,
        copies: Vec<Vec<Expr>>,
    },
    /// Repeats each row as often as the column at this position says.
    Replicate(usize),
    /// Gives each row once for each of its elements, with that added as a column of this type.
    FlatMap {
        layout: Vec<Attribute>,
        elements: Elements,
        data_type: DataType,
    },
    /// Adds each row's event time as a column. The span is that of the box that needs it.
    Timestamp(Span),
    /// Sheds rows under overload. Which ones is the running job's affair.
    Drop(PlaceId),
}

/// What a task's clocks show.
#[derive(Clone, Copy)]
pub struct TaskClocks {
    pub dialect: Dialect,
    pub now: EventTime,
    pub watermark: EventTime,
}

impl TaskClocks {
    /// A bare `PROCTIME()` is not read: it stays NULL, and only marks its column.
    fn column(self, layout: &[Attribute], expr: &Expr, rows: &Batch) -> Result<Rc<Column>> {
        Evaluator {
            dialect: self.dialect,
            layout,
        }
        .column(self.filled_in(expr).as_ref().unwrap_or(expr), rows)
    }

    pub fn project<'e>(
        self,
        layout: &[Attribute],
        exprs: impl IntoIterator<Item = &'e Expr>,
        rows: &Batch,
    ) -> Result<Batch> {
        let columns = exprs
            .into_iter()
            .map(|expr| self.column(layout, expr, rows));
        Ok(Batch::new(columns.collect::<Result<_>>()?, rows.rows()))
    }

    /// `None` if it reads no clock.
    fn filled_in(self, expr: &Expr) -> Option<Expr> {
        fn reads_clock(expr: &Expr) -> bool {
            matches!(expr.op, ExprOp::Clock(_)) || expr.args.iter().any(reads_clock)
        }
        let reading = |part: &Expr| {
            let time = match part.op {
                ExprOp::Clock(ClockReading::Watermark) => self.watermark,
                ExprOp::Clock(_) => self.now,
                _ => return None,
            };
            let is_known = datetime::micros_in_range(time.micros());
            Some(Expr::literal(
                if is_known { time.value() } else { Value::Null },
                part.data_type,
            ))
        };
        (expr.op != ExprOp::Clock(ClockReading::ProcessingTime) && reads_clock(expr))
            .then(|| expr.rewrite(&mut { reading }))
    }
}

impl StatelessOperator {
    /// What an operator of a query is called after.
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
            | StatelessOperator::Drop(_) => None,
        }
    }
    pub fn apply(&self, changes: &Changes, readings: TaskClocks) -> Result<Changes> {
        Ok(match self {
            StatelessOperator::Project { layout, exprs } => Changes {
                rows: readings.project(layout, exprs, &changes.rows)?,
                meta: changes.meta.clone(),
            },
            StatelessOperator::Filter { layout, condition } => {
                let (evaluator, filled_in) = (
                    Evaluator {
                        dialect: readings.dialect,
                        layout,
                    },
                    readings.filled_in(condition),
                );
                changes.take(
                    &evaluator
                        .matching_rows(filled_in.as_ref().unwrap_or(condition), &changes.rows)?,
                )
            }
            StatelessOperator::Windows {
                layout,
                time,
                windowing,
                columns,
            } => with_windows(
                changes,
                &*readings.column(layout, time, &changes.rows)?,
                *windowing,
                columns,
            )?,
            StatelessOperator::Expand { layout, copies } => {
                let mut all = readings.project(layout, &copies[0], &changes.rows)?;
                for copy in &copies[1..] {
                    all.extend(&readings.project(layout, copy, &changes.rows)?);
                }
                let (rows, copies) = (changes.len() as u32, copies.len() as u32);
                let order: Vec<u32> = (0..rows)
                    .flat_map(|row| (0..copies).map(move |copy| copy * rows + row))
                    .collect();
                Changes {
                    rows: all,
                    meta: changes.meta.repeat(copies as usize),
                }
                .take(&order)
            }
            StatelessOperator::FlatMap {
                layout,
                elements,
                data_type,
            } => {
                let (Elements::Listed(exprs) | Elements::Pieces(exprs) | Elements::Sequence(exprs)) =
                    elements;
                let (given, mut rows, mut added) = (
                    readings.project(layout, exprs, &changes.rows)?,
                    Vec::new(),
                    Column::new(*data_type),
                );
                for row in 0..changes.len() {
                    let values = elements_of(elements, given.row(row))?;
                    rows.extend(values.iter().map(|_| row as u32));
                    values.iter().for_each(|value| added.push(value.cell()));
                    limits::ELEMENTS.check(rows.len() as u64)?;
                }
                changes.take(&rows).with_column(added)
            }
            StatelessOperator::Timestamp(span) => {
                let message = "This needs a row's event time, and one has none. A row gets it \
                               from its table's WATERMARK, and has none if the end of the input \
                               or a timer of processing time gave it.";
                let mut times = Column::new(DataType::Timestamp(3));
                for meta in &changes.meta {
                    times.push(
                        meta.time
                            .ok_or_else(|| Class::WeirJobFailed.at(*span, message))?
                            .value()
                            .cell(),
                    );
                }
                changes.clone().with_column(times)
            }
            StatelessOperator::Drop(_) => changes.clone(),
            StatelessOperator::Replicate(count) => {
                let counts = (0..).zip(changes.rows.columns()[*count].cells());
                changes.take(
                    &counts
                        .flat_map(|(row, count)| (0..count.int()).map(move |_| row))
                        .collect::<Vec<u32>>(),
                )
            }
        })
    }

    /// Why it drops the row at this position, if it does.
    pub fn objection(
        &self,
        changes: &Changes,
        row: usize,
        readings: TaskClocks,
    ) -> Option<RowOutcome> {
        let StatelessOperator::Filter { layout, condition } = self else {
            return None;
        };
        let alone = changes.rows.slice(row..row + 1);
        let fails = |part: &Expr| {
            readings
                .column(layout, part, &alone)
                .is_ok_and(|verdict| !verdict.get(0).is_true())
        };
        let part = condition.conjuncts().into_iter().find(fails)?;
        let read = layout
            .iter()
            .cloned()
            .zip(alone.row(0))
            .filter(|(column, _)| part.columns().any(|it| it == column));
        let values = read.collect();
        Some(RowOutcome::Filtered(Rc::new((part, values))))
    }
}

fn elements_of(elements: &Elements, given: Row) -> Result<Vec<Value>> {
    Ok(match (elements, &given[..]) {
        (Elements::Listed(_), _) => given,
        (Elements::Pieces(_), [Value::Text(text), Value::Text(separator)]) => text
            .split(&**separator)
            .filter(|piece| !piece.is_empty())
            .map(|piece| Value::Text(piece.into()))
            .collect(),
        (Elements::Sequence(_), &[Value::Int(first), Value::Int(last)]) => {
            limits::ELEMENTS.check(last.saturating_sub(first).max(0) as u64)?;
            (first..=last).map(Value::Int).collect()
        }
        _ => Vec::new(),
    })
}

fn with_windows(
    changes: &Changes,
    times: &Column,
    windowing: WindowAssigner,
    columns: &[Attribute],
) -> Result<Changes> {
    let (mut rows, mut added): (Vec<u32>, Vec<Row>) = Default::default();
    for (row, time) in (0..).zip(times.cells()).filter(|(_, time)| !time.is_null()) {
        let mut windows: Vec<_> = windowing
            .containing(EventTime::from_micros(time.int()))
            .collect();
        if let WindowKind::Hop { .. } = windowing.shape {
            windows.reverse();
        }
        for window in windows {
            rows.push(row);
            added.push(window.columns(windowing.zone)?.into());
        }
    }
    let repeated = changes.take(&rows);
    Ok(Changes {
        rows: repeated
            .rows
            .beside(Batch::from_rows(types_of(columns), &added)),
        ..repeated
    })
}
