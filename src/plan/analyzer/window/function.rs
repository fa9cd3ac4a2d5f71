//! Looks up the function before OVER, and checks its arguments.
//!
//! There are three families. Ranking functions number the rows. Navigation functions, such as `lag`
//! and `nth_value`, fetch a value from another row. And any aggregate can be applied to the frame.

use std::ops::RangeInclusive;

use crate::base::error::{Class, Result};
use crate::data::{DataType, Dialect, Value};
use crate::expr::aggregate::{AggregateCall, is_aggregate};
use crate::expr::functions::{self, check_arity};
use crate::expr::{CastMode, Evaluator, Expr, typing};
use crate::plan::WindowFunction;
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::sql::ast::FunctionCall;

/// Whether the function with this lowercase name exists only as a window function. Each of these
/// also needs an ORDER BY.
pub(in crate::plan::analyzer) fn needs_over_clause(name: &str) -> bool {
    ranking_function(name).is_some() || matches!(name, "ntile" | "lag" | "lead" | "nth_value")
}

/// Whether `function` gives rows that sort equal the same rank. Spark's class is `RankLike`.
pub(super) fn is_rank(function: &WindowFunction) -> bool {
    matches!(
        function,
        WindowFunction::Rank | WindowFunction::DenseRank | WindowFunction::PercentRank
    )
}

/// Looks up a ranking function that takes no arguments.
fn ranking_function(name: &str) -> Option<WindowFunction> {
    match name {
        "row_number" => Some(WindowFunction::RowNumber),
        "rank" => Some(WindowFunction::Rank),
        "dense_rank" => Some(WindowFunction::DenseRank),
        "percent_rank" => Some(WindowFunction::PercentRank),
        "cume_dist" => Some(WindowFunction::CumeDist),
        _ => None,
    }
}

impl<'a> Analyzer<'a> {
    /// Returns the function with the lowercase `name`, and the type of its result.
    pub(super) fn resolve_window_function(
        &mut self,
        name: &str,
        call: &'a FunctionCall,
        arguments: &[Expr],
        scope: &NameScope,
    ) -> Result<(WindowFunction, DataType)> {
        let dialect = self.dialect;
        let written = WrittenCall {
            dialect,
            name,
            arguments,
            ignores_nulls: call.ignores_nulls,
        };
        if let Some(function) = ranking_function(name) {
            return written.ranking(function);
        }
        match name {
            "ntile" => written.ntile(),
            "lag" => written.shift(FrameEnd::Start),
            "lead" => written.shift(FrameEnd::End),
            "nth_value" => written.nth_value(),
            "first" | "first_value" if dialect.is_spark() => {
                written.outermost_value(FrameEnd::Start)
            }
            "last" | "last_value" if dialect.is_spark() => written.outermost_value(FrameEnd::End),
            _ if call.distinct && dialect.is_spark() => {
                let message = "A window function cannot be DISTINCT.";
                Err(Class::DistinctWindowFunctionUnsupported.error(message))
            }
            _ if is_aggregate(dialect, name) => {
                let syntax = self.resolve_aggregate_clauses(call, arguments.to_vec(), scope)?;
                let aggregate = AggregateCall::new(dialect, name, syntax)?;
                let data_type = aggregate.data_type;
                Ok((WindowFunction::Aggregate(aggregate), data_type))
            }
            _ => {
                // A function that does not exist at all gets the usual error.
                functions::resolve(dialect, name, arguments.to_vec())?;
                let message = format!("`{name}` is neither an aggregate nor a window function.");
                Err(Class::UnsupportedExprForWindow.error(message))
            }
        }
    }
}

/// The end of the sorted rows toward which a navigation function looks.
#[derive(Clone, Copy, PartialEq)]
enum FrameEnd {
    Start,
    End,
}

/// The call of a ranking or a navigation function, with its arguments resolved.
struct WrittenCall<'c> {
    dialect: Dialect,
    name: &'c str,
    arguments: &'c [Expr],
    /// Whether IGNORE NULLS follows the call.
    ignores_nulls: bool,
}

impl WrittenCall<'_> {
    fn ranking(&self, function: WindowFunction) -> Result<(WindowFunction, DataType)> {
        self.check_arity(0..=0)?;
        let data_type = match function {
            WindowFunction::PercentRank | WindowFunction::CumeDist => DataType::Double,
            _ if self.dialect.is_spark() => DataType::Int,
            _ => DataType::BigInt,
        };
        Ok((function, data_type))
    }

    /// `ntile(buckets)`.
    fn ntile(&self) -> Result<(WindowFunction, DataType)> {
        self.check_arity(1..=1)?;
        let buckets = self.integer_argument(0, 1)?;
        Ok((WindowFunction::Ntile(buckets as u32), DataType::Int))
    }

    /// `lag(value, distance, default)` or `lead(...)`, with the last two arguments optional.
    fn shift(&self, toward: FrameEnd) -> Result<(WindowFunction, DataType)> {
        self.check_arity(1..=3)?;
        let value = self.arguments[0].clone();
        let data_type = value.data_type;
        let distance = if self.arguments.len() > 1 {
            self.integer_argument(1, i32::MIN)?
        } else {
            1
        };
        let default = match self.arguments.get(2) {
            Some(default) => default.clone(),
            None => Expr::literal(Value::Null, data_type),
        };
        let function = WindowFunction::Shift {
            value,
            rows: if toward == FrameEnd::Start {
                -distance
            } else {
                distance
            },
            default: typing::explicit_cast(self.dialect, default, data_type, CastMode::Implicit)?,
            skips_nulls: self.ignores_nulls,
        };
        Ok((function, data_type))
    }

    /// `nth_value(value, position)`.
    fn nth_value(&self) -> Result<(WindowFunction, DataType)> {
        self.check_arity(2..=2)?;
        let function = WindowFunction::Nth {
            value: self.arguments[0].clone(),
            position: self.integer_argument(1, 1)? as u32,
            from_end: false,
            skips_nulls: self.ignores_nulls,
        };
        Ok((function, self.arguments[0].data_type))
    }

    /// Spark's `first(value, ignore_nulls)` or `last(...)`, with the second argument optional.
    fn outermost_value(&self, end: FrameEnd) -> Result<(WindowFunction, DataType)> {
        self.check_arity(1..=2)?;
        let function = WindowFunction::Nth {
            value: self.arguments[0].clone(),
            position: 1,
            from_end: end == FrameEnd::End,
            skips_nulls: self.ignores_nulls || self.constant_argument(1) == Some(Value::Bool(true)),
        };
        Ok((function, self.arguments[0].data_type))
    }

    fn check_arity(&self, arity: RangeInclusive<usize>) -> Result<()> {
        check_arity(self.name, &arity, self.arguments.len())
    }

    /// The value of the argument at `position`, if it is given and is a constant.
    fn constant_argument(&self, position: usize) -> Option<Value> {
        let argument = self
            .arguments
            .get(position)
            .filter(|argument| argument.is_constant())?;
        Evaluator::constant(self.dialect, argument).ok()
    }

    /// The value of an argument that has to be a constant INT of at least `least`.
    fn integer_argument(&self, position: usize, least: i32) -> Result<i64> {
        if let Some(Value::Int(number)) = self.constant_argument(position)
            && self.arguments[position].data_type.is_integer()
            && (i64::from(least)..=i64::from(i32::MAX)).contains(&number)
        {
            return Ok(number);
        }
        Err(Class::DatatypeMismatch.error(format!(
            "Argument {} of `{}` has to be a constant whole number in range.",
            position + 1,
            self.name
        )))
    }
}
