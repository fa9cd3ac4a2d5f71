//! Flink's functions that are more than a computation on one row's values.

use super::Analyzer;
use super::expression::ExpressionContext;
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, AggregateFunction, AggregateSyntax};
use crate::expr::functions::check_arity;
use crate::expr::{CastMode, ClockReading, Expr, ExprOp, typing};
use crate::sql::ast::{self, ExprKind};

/// Adds a call to those that its operator computes, and returns the call's column.
pub(super) type Collect<'c, A> = &'c mut dyn FnMut(&mut A, AggregateCall) -> Expr;

impl<'a> Analyzer<'a> {
    /// What reads a clock, a window or a pattern's rows. `None` for any other expression.
    pub(super) fn only_in_flink(
        &mut self,
        syntax: &'a ast::ParsedExpr,
        place: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Option<Expr>> {
        if self.dialect.is_spark() {
            return Ok(None);
        }
        if let Some(probe) = self.probe(syntax, place.scope)? {
            return Ok(Some(probe));
        }
        let name = match &syntax.kind {
            ExprKind::Call(call) => call.name.text.to_lowercase(),
            ExprKind::Column { table: None, name }
                if place.scope.find(self.dialect, None, name)?.is_none() =>
            {
                let keywords = ["current_timestamp", "localtimestamp", "current_date"];
                keywords
                    .into_iter()
                    .find(|word| name.text.eq_ignore_ascii_case(word))
                    .unwrap_or_default()
                    .into()
            }
            _ => return Ok(None),
        };
        let clock = |reading: ClockReading, to: DataType| {
            check_arity(&name, &(0..=0), syntax.args.len())?;
            Ok(Some(
                Expr::new(ExprOp::Clock(reading), Vec::new(), DataType::Instant(3)).cast(to),
            ))
        };
        match name.as_str() {
            "proctime" => clock(ClockReading::ProcessingTime, DataType::Instant(3)),
            "now" | "current_timestamp" | "current_row_timestamp" => {
                clock(ClockReading::Now, DataType::Instant(3))
            }
            "localtimestamp" => clock(ClockReading::Now, DataType::Timestamp(3)),
            "current_date" => clock(ClockReading::Now, DataType::Date),
            "current_watermark" => {
                check_arity(&name, &(1..=1), syntax.args.len())?;
                let time = self.expr(&syntax.args[0], place)?;
                let data_type = match time.data_type {
                    DataType::Instant(_) => DataType::Instant(3),
                    _ => DataType::Timestamp(3),
                };
                Ok(Some(Expr::new(
                    ExprOp::Clock(ClockReading::Watermark),
                    vec![time],
                    data_type,
                )))
            }
            // The table's watermarks are then only those that actions send.
            "source_watermark" => Ok(Some(Expr::literal(Value::Null, DataType::Timestamp(3)))),
            _ => self.window_property(&name, &syntax.args, place.scope),
        }
    }

    /// An aggregate of a GROUP BY. Flink computes a variance in doubles, and casts it to the type
    /// of its argument.
    pub(super) fn as_flink_computes(
        &mut self,
        name: &str,
        syntax: AggregateSyntax,
        collect: Collect<'_, Self>,
    ) -> Result<Expr> {
        let (call, value) = self.flink_aggregate(name, syntax)?;
        let column = collect(self, call);
        match value {
            Some(value) => {
                typing::explicit_cast(self.dialect, column, value.data_type, CastMode::Implicit)
            }
            None => Ok(column),
        }
    }

    /// An aggregate of an OVER frame or of a pattern's rows, where Flink computes a mean or a
    /// variance from sums.
    pub(super) fn as_flink_computes_over_rows(
        &mut self,
        name: &str,
        syntax: AggregateSyntax,
        collect: Collect<'_, Self>,
    ) -> Result<Expr> {
        let (call, value) = self.flink_aggregate(name, syntax)?;
        match (&call.function, value) {
            (&AggregateFunction::Spread(spread), Some(value)) => {
                self.variance_from_sums(&call, spread, value, collect)
            }
            _ if self.dialect.is_spark() => Ok(collect(self, call)),
            _ => Ok(collect(self, call.with_mean_from_sum())),
        }
    }

    /// The call, and for one of Flink's variances also its argument in the type of the result.
    fn flink_aggregate(
        &self,
        name: &str,
        syntax: AggregateSyntax,
    ) -> Result<(AggregateCall, Option<Expr>)> {
        let is_flink = !self.dialect.is_spark();
        if is_flink && name.eq_ignore_ascii_case("count") {
            check_arity("count", &(0..=1), syntax.arguments.len())?;
        }
        let written = syntax.arguments.first().cloned();
        let call = AggregateCall::new(self.dialect, name, syntax)?;
        let Some(value) =
            written.filter(|_| is_flink && matches!(call.function, AggregateFunction::Spread(_)))
        else {
            return Ok((call, None));
        };
        let result = self.variance_type(call.name, value.clone())?;
        Ok((call, Some(value.cast(result))))
    }
}
