//! Flink's variances and standard deviations, which it computes in two ways that round differently.
//!
//! In a GROUP BY it runs Welford's method in doubles. In OVER and MATCH_RECOGNIZE it writes out the
//! textbook formula, `(Σx² - (Σx)² / n) / n`, with every step in the type of the result. So there
//! an INT's divisions drop their remainders and its squares can wrap around, and a FLOAT keeps only
//! seven digits.

use super::Analyzer;
use super::flink_functions::Collect;
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::aggregate::{AggregateCall, AggregateSyntax, Of, Variance};
use crate::expr::{Arithmetic, Comparison, Expr, functions, typing};

impl Analyzer<'_> {
    /// The type of `value`, or for a decimal the type of its mean.
    pub(super) fn variance_type(&self, name: &str, value: Expr) -> Result<DataType> {
        let value = typing::numeric(self.dialect, name, value)?;
        match value.data_type {
            DataType::Decimal(_) => {
                Ok(AggregateCall::of(self.dialect, "avg", vec![value])?.data_type)
            }
            other => Ok(other),
        }
    }

    /// `call` by the textbook formula. `value` is its argument in the type of the result.
    pub(super) fn variance_from_sums(
        &mut self,
        call: &AggregateCall,
        spread: Variance,
        value: Expr,
        collect: Collect<'_, Self>,
    ) -> Result<Expr> {
        let dialect = self.dialect;
        let result = value.data_type;
        let mut aggregate = |name: &str, argument: Expr| -> Result<Expr> {
            let syntax = AggregateSyntax {
                arguments: vec![argument],
                distinct: call.distinct,
                filter: call.filter.clone(),
                ..AggregateSyntax::default()
            };
            Ok(collect(self, AggregateCall::new(dialect, name, syntax)?))
        };
        let compute = |left: Expr, operator: Arithmetic, right: Expr| {
            typing::arithmetic(dialect, operator, left, right)
        };
        let square = |it: Expr| {
            compute(it.clone(), Arithmetic::Multiply, it).map(|square| square.cast(result))
        };

        let sum_of_squares = aggregate("sum", square(value.clone())?)?.cast(result);
        let sum = aggregate("sum", value.clone())?.cast(result);
        let count = aggregate("count", value)?;
        let correction = compute(square(sum)?, Arithmetic::Divide, count.clone().cast(result))?;
        let squared_distances =
            compute(sum_of_squares, Arithmetic::Subtract, correction)?.cast(result);

        let degrees_of_freedom = match spread {
            Variance::Variance(Of::Sample) | Variance::Deviation(Of::Sample) => {
                let one = Expr::literal(Value::Int(1), DataType::BigInt);
                let has_several =
                    typing::compare(dialect, Comparison::Greater, count.clone(), one.clone())?;
                typing::case(
                    dialect,
                    vec![has_several, compute(count, Arithmetic::Subtract, one)?],
                )?
            }
            _ => count.cast(result),
        };
        let variance =
            compute(squared_distances, Arithmetic::Divide, degrees_of_freedom)?.cast(result);
        match spread {
            Variance::Deviation(_) => {
                Ok(functions::resolve(dialect, "sqrt", vec![variance])?.cast(result))
            }
            _ => Ok(variance),
        }
    }
}
