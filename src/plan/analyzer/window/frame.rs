//! Resolves a window's frame: the rows around the current one that the function sees.
//!
//! A ROWS frame counts rows. A RANGE frame compares values of the sort key, so
//! `ORDER BY day RANGE 6 PRECEDING` starts at the first row whose `day` is at least the current
//! row's `day - 6`. Spark's rules are `ResolveWindowFrame` and `WindowFrameCoercion`.

use crate::base::error::{Class, Error, Result};
use crate::data::{DataType, Value};
use crate::expr::{Arithmetic, CastMode, Evaluator, Expr, typing};
use crate::plan::analyzer::Analyzer;
use crate::plan::{FrameBound, SortKey, WindowFunction};
use crate::sql::ast::{Bound, ParsedExpr, WindowFrame};

impl<'a> Analyzer<'a> {
    /// Returns the start and the end of a frame. The default frame reaches from the start of the
    /// partition to the last row that sorts equal to the current one. Without an ORDER BY all rows
    /// sort equal, so that is the whole partition.
    pub(super) fn resolve_frame(
        &mut self,
        frame: Option<&'a WindowFrame>,
        order: &[SortKey],
    ) -> Result<[FrameBound; 2]> {
        Ok(match frame {
            None => [FrameBound::Unbounded, FrameBound::Peers],
            Some(WindowFrame {
                by_rows: true,
                start,
                end,
            }) => [self.rows_bound(start)?, self.rows_bound(end)?],
            Some(WindowFrame {
                by_rows: false,
                start,
                end,
            }) => [
                self.range_bound(start, order)?,
                self.range_bound(end, order)?,
            ],
        })
    }

    fn rows_bound(&mut self, bound: &'a Bound) -> Result<FrameBound> {
        let (syntax, follows) = match bound {
            Bound::Unbounded => return Ok(FrameBound::Unbounded),
            Bound::Current => return Ok(FrameBound::Rows(0)),
            Bound::Offset { distance, follows } => (distance, *follows),
        };
        let (Value::Int(rows), DataType::Int) = self.evaluate_constant(syntax, "a frame")? else {
            return Err(mismatch(
                syntax,
                "A ROWS frame is measured in whole numbers of rows.",
            ));
        };
        Ok(FrameBound::Rows(if follows { rows } else { -rows }))
    }

    /// Turns a distance into an expression for the sort key's value at that end of the frame.
    fn range_bound(&mut self, bound: &'a Bound, order: &[SortKey]) -> Result<FrameBound> {
        let (syntax, follows) = match bound {
            Bound::Unbounded => return Ok(FrameBound::Unbounded),
            Bound::Current => return Ok(FrameBound::Peers),
            Bound::Offset { distance, follows } => (distance, *follows),
        };
        let (value, distance_type) = self.evaluate_constant(syntax, "a frame")?;
        let SortKey {
            expr: key,
            direction,
        } = match order {
            [only] if !value.is_null() => only,
            _ => {
                let message =
                    "A RANGE frame with a distance needs exactly one key in its ORDER BY.";
                return Err(mismatch(syntax, message));
            }
        };

        let mut distance = Expr::literal(value, distance_type);
        // Spark measures in the key's own type, so it rounds a distance that has more digits.
        if self.dialect.is_spark() && key.data_type.is_numeric() {
            let cast =
                typing::explicit_cast(self.dialect, distance, key.data_type, CastMode::Implicit)?;
            distance = Expr::literal(Evaluator::constant(self.dialect, &cast)?, key.data_type);
        }
        let key = match key.data_type {
            DataType::String => {
                return Err(mismatch(
                    syntax,
                    "A RANGE frame needs a number or a time to sort by.",
                ));
            }
            // An interval can end in the middle of a day.
            DataType::Date if !distance_type.is_integer() => {
                key.clone().cast(DataType::TimestampNtz(6))
            }
            // A narrow key could wrap around when the distance is added.
            integer if integer.is_integer() && !self.dialect.fails_on_overflow() => {
                key.clone().cast(DataType::BigInt)
            }
            _ => key.clone(),
        };

        // In a descending order, the rows that follow have smaller keys.
        let operator = if follows == direction.descending {
            Arithmetic::Subtract
        } else {
            Arithmetic::Add
        };
        let limit = typing::arithmetic(self.dialect, operator, key.clone(), distance)?;
        Ok(FrameBound::Range {
            key: key.cast(limit.data_type),
            limit,
        })
    }
}

/// Refuses a frame that is reversed, or that the function called `name` would ignore.
pub(super) fn check_frame(
    frame: &[FrameBound; 2],
    function: &WindowFunction,
    name: &str,
) -> Result<()> {
    if let [FrameBound::Rows(start), FrameBound::Rows(end)] = frame
        && start > end
    {
        return Err(Class::DatatypeMismatch.error("The frame ends before it starts."));
    }
    let reads_frame = matches!(
        function,
        WindowFunction::Aggregate(_) | WindowFunction::Nth { .. }
    );
    let ends_at_current_row = matches!(
        frame,
        [
            FrameBound::Unbounded,
            FrameBound::Peers | FrameBound::Rows(0)
        ]
    );
    if !reads_frame && !ends_at_current_row {
        let message = format!("`{name}` has a frame of its own, and takes no other.");
        return Err(Class::WeirInvalidQuery.error(message));
    }
    Ok(())
}

fn mismatch(distance: &ParsedExpr, message: &str) -> Error {
    Class::DatatypeMismatch.at(distance.span, message)
}
