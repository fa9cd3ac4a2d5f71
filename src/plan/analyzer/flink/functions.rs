//! Flink's expressions whose values do not come from the current row alone.
//!
//! Such an expression reads a clock, the watermark, the bounds of a group window, or the rows that
//! a pattern has matched. The table of scalar functions cannot describe any of these, so they are
//! resolved here, before that table is searched. Flink declares them in `FlinkSqlOperatorTable` and
//! `BuiltInFunctionDefinitions`.

use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::functions::check_arity;
use crate::expr::{ClockReading, Expr, ExprOp};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::context::ExpressionContext;
use crate::sql::ast::{ExprKind, ParsedExpr};

/// The functions that can be called without parentheses.
const NILADIC_FUNCTIONS: [&str; 3] = ["current_timestamp", "localtimestamp", "current_date"];

impl<'a> Analyzer<'a> {
    /// Resolves one of these expressions, or returns `None` if `syntax` is an ordinary one.
    pub(in crate::plan::analyzer) fn resolve_flink_expr(
        &mut self,
        syntax: &'a ParsedExpr,
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Option<Expr>> {
        if let Some(probe) = self.extract_probe(syntax, context.scope)? {
            return Ok(Some(probe));
        }
        match &syntax.kind {
            ExprKind::Call(call) => {
                self.resolve_time_function(&call.name.text.to_lowercase(), &syntax.args, context)
            }
            // A column hides a function of the same name.
            ExprKind::Column { table: None, name }
                if context.scope.find(self.dialect, None, name)?.is_none() =>
            {
                let is_named = |function: &&str| function.eq_ignore_ascii_case(&name.text);
                match NILADIC_FUNCTIONS.into_iter().find(is_named) {
                    Some(function) => self.resolve_time_function(function, &[], context),
                    None => Ok(None),
                }
            }
            _ => Ok(None),
        }
    }

    fn resolve_time_function(
        &mut self,
        name: &str,
        arguments: &'a [ParsedExpr],
        context: &mut ExpressionContext<'_, 'a>,
    ) -> Result<Option<Expr>> {
        let read_clock = |reading: ClockReading, data_type: DataType| -> Result<Expr> {
            check_arity(name, &(0..=0), arguments.len())?;
            let instant = Expr::new(
                ExprOp::Clock(reading),
                Vec::new(),
                DataType::TimestampLtz(3),
            );
            Ok(instant.cast(data_type))
        };
        let expr = match name {
            "proctime" => read_clock(ClockReading::ProcessingTime, DataType::TimestampLtz(3))?,
            "now" | "current_timestamp" | "current_row_timestamp" => {
                read_clock(ClockReading::Now, DataType::TimestampLtz(3))?
            }
            "localtimestamp" => read_clock(ClockReading::Now, DataType::TimestampNtz(3))?,
            "current_date" => read_clock(ClockReading::Now, DataType::Date)?,
            "current_watermark" => {
                check_arity(name, &(1..=1), arguments.len())?;
                let time = self.resolve_expr(&arguments[0], context)?;
                let data_type = match time.data_type {
                    DataType::TimestampLtz(_) => DataType::TimestampLtz(3),
                    _ => DataType::TimestampNtz(3),
                };
                Expr::new(
                    ExprOp::Clock(ClockReading::Watermark),
                    vec![time],
                    data_type,
                )
            }
            // No row raises a NULL watermark, so the table has only those that the scenario's
            // actions send.
            "source_watermark" => Expr::literal(Value::Null, DataType::TimestampNtz(3)),
            _ => return self.resolve_window_property(name, arguments, context.scope),
        };
        Ok(Some(expr))
    }
}
