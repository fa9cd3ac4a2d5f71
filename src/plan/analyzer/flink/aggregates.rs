//! Plans Flink's means, variances and standard deviations so that they round as Flink's do.
//!
//! Flink computes a variance in two ways. In a GROUP BY it runs Welford's method in doubles. In
//! OVER and MATCH_RECOGNIZE it writes out the textbook formula, `(Σx² - (Σx)² / n) / n`, with every
//! step in the type of the result. So there an INT's divisions drop their remainders and its
//! squares can wrap around, and a FLOAT keeps only seven digits.
//!
//! Calcite writes that formula out in `StandardConvertletTable`.

use crate::base::error::Result;
use crate::data::{DataType, Dialect, Value};
use crate::expr::aggregate::{
    AggregateCall, AggregateFunction, AggregateSyntax, MomentStatistic, VarianceBasis,
};
use crate::expr::functions::{self, check_arity};
use crate::expr::{Arithmetic, CastMode, Comparison, Expr, typing};
use crate::plan::analyzer::Analyzer;

/// Adds a call to those that its operator computes, and returns the column of its result.
type CallExtractor<'e, 'a> = &'e mut dyn FnMut(&mut Analyzer<'a>, AggregateCall) -> Expr;

/// A call of a variance or a standard deviation.
struct VarianceCall {
    kind: MomentStatistic,
    /// The argument, cast to the type of the result.
    value: Expr,
}

impl<'a> Analyzer<'a> {
    /// Plans an aggregate of a GROUP BY. A variance is computed in doubles, and then cast to the
    /// type of the result.
    pub(in crate::plan::analyzer) fn plan_flink_group_aggregate(
        &mut self,
        name: &str,
        syntax: AggregateSyntax,
        extract: CallExtractor<'_, 'a>,
    ) -> Result<Expr> {
        let (call, variance) = resolve_call(self.dialect, name, syntax)?;
        let result = extract(self, call);
        match variance {
            Some(VarianceCall { value, .. }) => {
                typing::explicit_cast(self.dialect, result, value.data_type, CastMode::Implicit)
            }
            None => Ok(result),
        }
    }

    /// Plans an aggregate of an OVER frame or of a pattern's rows, where Flink computes a mean or a
    /// variance from sums.
    pub(in crate::plan::analyzer) fn plan_flink_over_aggregate(
        &mut self,
        name: &str,
        syntax: AggregateSyntax,
        extract: CallExtractor<'_, 'a>,
    ) -> Result<Expr> {
        let (call, variance) = resolve_call(self.dialect, name, syntax)?;
        match variance {
            Some(variance) => self.variance_from_sums(&call, variance, extract),
            None => Ok(extract(self, call.with_mean_from_sum())),
        }
    }

    /// Computes `call` by the textbook formula, from three simpler aggregates.
    fn variance_from_sums(
        &mut self,
        call: &AggregateCall,
        VarianceCall { kind, value }: VarianceCall,
        extract: CallExtractor<'_, 'a>,
    ) -> Result<Expr> {
        let dialect = self.dialect;
        let result_type = value.data_type;
        let mut aggregate = |name: &str, argument: Expr| -> Result<Expr> {
            let syntax = AggregateSyntax {
                arguments: vec![argument],
                distinct: call.distinct,
                filter: call.filter.clone(),
                ..AggregateSyntax::default()
            };
            Ok(extract(self, AggregateCall::new(dialect, name, syntax)?))
        };
        let subtract = |left, right| typing::arithmetic(dialect, Arithmetic::Subtract, left, right);
        let divide = |left, right| typing::arithmetic(dialect, Arithmetic::Divide, left, right);
        let square = |operand: Expr| -> Result<Expr> {
            let product =
                typing::arithmetic(dialect, Arithmetic::Multiply, operand.clone(), operand)?;
            Ok(product.cast(result_type))
        };

        let sum_of_squares = aggregate("sum", square(value.clone())?)?.cast(result_type);
        let sum = aggregate("sum", value.clone())?.cast(result_type);
        let count = aggregate("count", value)?;
        let correction = divide(square(sum)?, count.clone().cast(result_type))?;
        let squared_deviations = subtract(sum_of_squares, correction)?.cast(result_type);

        let degrees_of_freedom = match kind {
            // A sample divides by n - 1, and has no variance if it is a single row.
            MomentStatistic::Variance(VarianceBasis::Sample)
            | MomentStatistic::Deviation(VarianceBasis::Sample) => {
                let one = Expr::literal(Value::Int(1), DataType::BigInt);
                let has_several =
                    typing::compare(dialect, Comparison::Greater, count.clone(), one.clone())?;
                typing::case(dialect, vec![has_several, subtract(count, one)?])?
            }
            _ => count.cast(result_type),
        };
        let variance = divide(squared_deviations, degrees_of_freedom)?.cast(result_type);
        if let MomentStatistic::Deviation(_) = kind {
            return Ok(functions::resolve(dialect, "sqrt", vec![variance])?.cast(result_type));
        }
        Ok(variance)
    }
}

/// Looks an aggregate up, and describes it further if it is a variance or a standard deviation.
fn resolve_call(
    dialect: Dialect,
    name: &str,
    syntax: AggregateSyntax,
) -> Result<(AggregateCall, Option<VarianceCall>)> {
    // Spark has `count(a, b)`, but Flink does not.
    if name.eq_ignore_ascii_case("count") {
        check_arity("count", &(0..=1), syntax.arguments.len())?;
    }
    let first_argument = syntax.arguments.first().cloned();
    let call = AggregateCall::new(dialect, name, syntax)?;
    let (&AggregateFunction::CentralMoment(kind), Some(value)) = (&call.function, first_argument)
    else {
        return Ok((call, None));
    };
    let result_type = variance_type(dialect, call.name, value.clone())?;
    Ok((
        call,
        Some(VarianceCall {
            kind,
            value: value.cast(result_type),
        }),
    ))
}

/// A variance has the type of its argument, or for a decimal the type of the argument's mean.
fn variance_type(dialect: Dialect, name: &str, value: Expr) -> Result<DataType> {
    let value = typing::numeric(dialect, name, value)?;
    match value.data_type {
        DataType::Decimal(_) => Ok(AggregateCall::of(dialect, "avg", vec![value])?.data_type),
        other => Ok(other),
    }
}
