//! The names of the aggregate functions, and the typing of a call.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::moments::Of::{Population, Sample};
use super::moments::{Covariance, CovariancePart, Variance};
use super::quantiles::ApproxPercentile;
use super::{
    AggregateCall, AggregateFunction, Bits, CollectedAggregate, Sketch, approx_distinct, totals,
};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::data::{DataType, Dialect, Direction, Value};
use crate::expr::functions::{self, check_arity};
use crate::expr::typing::{self, mismatch};
use crate::expr::{Evaluator, Expr, ExprOp, Naming};

/// Of `percentile_approx`, whose result is off by at most one row in this many.
const DEFAULT_ACCURACY: i64 = 10_000;
const ACCURACY_MAX: i64 = i32::MAX as i64;

/// A call as it was written, with its parts typed.
#[derive(Default)]
pub struct AggregateSyntax {
    pub arguments: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ignores_nulls: bool,
    /// The keys of `WITHIN GROUP (ORDER BY ...)`.
    pub order: Vec<(Expr, Direction)>,
}

/// How a name's arguments become a function's.
#[derive(Clone)]
enum Form {
    Plain(AggregateFunction),
    Forgiving(AggregateFunction),
    OfCondition(AggregateFunction),
    /// Of the argument at this position, in the rows where neither is NULL.
    OfPairs(AggregateFunction, usize),
    End {
        last: bool,
    },
    Median,
    Percentile,
    ApproxPercentile,
    OrderedPercentile {
        interpolates: bool,
    },
    Mode,
    List,
    /// Makes the sketch of the arguments after the first.
    Sketch(fn(&[f64]) -> Result<Sketch>),
}

/// Names with the same meaning, how many arguments they take, their form and a line of help.
type Entry = (&'static str, RangeInclusive<usize>, Form, &'static str);

/// Those that Flink has too. It computes a spread from sums, which can be taken back.
const IN_FLINK: &str = "count sum min max avg first_value last_value listagg variance var_samp \
                        var_pop stddev stddev_samp stddev_pop count_min count_min_within \
                        hyperloglog";

#[rustfmt::skip]
const FUNCTIONS: &[Entry] = {
    use super::AggregateFunction as F;
    use Form::{OfCondition, OfPairs, Plain};
    &[
        ("count", 1..=usize::MAX, Plain(F::Count), "The rows in which no argument is NULL."),
        ("sum", 1..=1, Plain(F::Sum), "The sum."),
        ("min", 1..=1, Plain(F::Min), "The least value."),
        ("max", 1..=1, Plain(F::Max), "The greatest value."),
        ("avg", 1..=1, Plain(F::Avg), "The mean."),
        ("mean", 1..=1, Plain(F::Avg), "The mean."),
        ("try_sum", 1..=1, Form::Forgiving(F::Sum), "The sum, or NULL if it overflows."),
        ("try_avg", 1..=1, Form::Forgiving(F::Avg), "The mean, or NULL if the sum overflows."),
        ("count_if", 1..=1, OfCondition(F::Count), "The rows that meet a condition."),
        ("bool_and every", 1..=1, OfCondition(F::Min), "Whether every row meets a condition."),
        ("bool_or any some", 1..=1, OfCondition(F::Max), "Whether some row meets a condition."),
        ("min_by", 2..=2, Plain(F::ValueAt(Ordering::Less)), "A value from the row where another is least."),
        ("max_by", 2..=2, Plain(F::ValueAt(Ordering::Greater)), "A value from the row where another is greatest."),
        ("first first_value any_value", 1..=2, Form::End { last: false }, "The first row's value."),
        ("last last_value", 1..=2, Form::End { last: true }, "The last row's value."),
        ("bit_and", 1..=1, Plain(F::Bits(Bits::And)), "The bits that every value has."),
        ("bit_or", 1..=1, Plain(F::Bits(Bits::Or)), "The bits that some value has."),
        ("bit_xor", 1..=1, Plain(F::Bits(Bits::Xor)), "The bits that an odd number of values have."),
        ("variance var_samp", 1..=1, Plain(F::Spread(Variance::Variance(Sample))), "The variance of a sample."),
        ("var_pop", 1..=1, Plain(F::Spread(Variance::Variance(Population))), "The variance of a population."),
        ("stddev stddev_samp std", 1..=1, Plain(F::Spread(Variance::Deviation(Sample))), "A sample's deviation."),
        ("stddev_pop", 1..=1, Plain(F::Spread(Variance::Deviation(Population))), "A population's deviation."),
        ("skewness", 1..=1, Plain(F::Spread(Variance::Skewness)), "The skewness."),
        ("kurtosis", 1..=1, Plain(F::Spread(Variance::Kurtosis)), "The excess kurtosis."),
        ("covar_samp", 2..=2, Plain(F::Relation(Covariance::Covariance(Sample))), "A sample's covariance."),
        ("covar_pop", 2..=2, Plain(F::Relation(Covariance::Covariance(Population))), "A population's covariance."),
        ("corr", 2..=2, Plain(F::Relation(Covariance::Correlation)), "Pearson's correlation."),
        ("regr_slope", 2..=2, Plain(F::Relation(Covariance::Slope)), "The slope of the least-squares line of (y, x)."),
        ("regr_intercept", 2..=2, Plain(F::Relation(Covariance::Intercept)), "That line's intercept."),
        ("regr_r2", 2..=2, Plain(F::Relation(Covariance::Determination)), "The share of variance that it explains."),
        ("regr_sxy", 2..=2, Plain(F::Relation(Covariance::Moment(CovariancePart::Both))), "The pairs' sum of centred products."),
        ("regr_syy", 2..=2, Plain(F::Relation(Covariance::Moment(CovariancePart::First))), "Their sum of centred squares of y."),
        ("regr_sxx", 2..=2, Plain(F::Relation(Covariance::Moment(CovariancePart::Second))), "Their sum of centred squares of x."),
        ("regr_count", 2..=2, Plain(F::Count), "The pairs that it is fitted to."),
        ("regr_avgy", 2..=2, OfPairs(F::Avg, 0), "The mean y of those pairs."),
        ("regr_avgx", 2..=2, OfPairs(F::Avg, 1), "The mean x of those pairs."),
        ("approx_count_distinct", 1..=2, Plain(F::ApproxCountDistinct), "The distinct values, within about 5%."),
        ("median", 1..=1, Form::Median, "The middle value."),
        ("percentile", 2..=3, Form::Percentile, "A percentile, interpolated."),
        ("percentile_approx approx_percentile", 2..=3, Form::ApproxPercentile, "A value near a percentile."),
        ("percentile_cont", 1..=1, Form::OrderedPercentile { interpolates: true }, "Interpolated, `WITHIN GROUP`."),
        ("percentile_disc", 1..=1, Form::OrderedPercentile { interpolates: false }, "Of one row, `WITHIN GROUP`."),
        ("mode", 0..=2, Form::Mode, "The commonest value."),
        ("listagg string_agg", 1..=2, Form::List, "The values joined by a separator, ordered `WITHIN GROUP`."),
        ("count_min", 3..=3, Form::Sketch(|it| Sketch::count_min(it[0], it[1])),
            "Weir's own: a count-min sketch of a width and a depth."),
        ("count_min_within", 3..=3, Form::Sketch(|it| Sketch::count_min_within(it[0], it[1])),
            "Weir's own: a count-min sketch for an error, as a share of all rows, and the risk of passing it."),
        ("hyperloglog", 2..=2, Form::Sketch(|it| Sketch::hyperloglog(it[0])),
            "Weir's own: a HyperLogLog sketch with this many registers."),
    ]
};

fn entries(dialect: Dialect) -> impl Iterator<Item = (&'static str, &'static Entry)> {
    let all = FUNCTIONS
        .iter()
        .flat_map(|entry| entry.0.split(' ').map(move |name| (name, entry)));
    all.filter(move |(name, _)| {
        dialect.is_spark() || IN_FLINK.split(' ').any(|shared| shared == *name)
    })
}

/// Each of the dialect's aggregate functions, with its line of help.
pub fn names(dialect: Dialect) -> impl Iterator<Item = (&'static str, &'static str)> {
    entries(dialect).map(|(name, entry)| (name, entry.3))
}

pub fn is_aggregate(dialect: Dialect, name: &str) -> bool {
    names(dialect).any(|(known, _)| known.eq_ignore_ascii_case(name))
}

impl AggregateSyntax {
    /// The name that Spark gives the call's column, with the defaults of its arguments spelt out.
    pub fn column_name(&self, name: &str, naming: Naming) -> String {
        let name = name.to_lowercase().replace("string_agg", "listagg");
        let default = match (name.as_str(), self.arguments.len()) {
            ("percentile", 2) => ", 1",
            ("percentile_approx" | "approx_percentile", 2) => ", 10000",
            ("listagg", 1) => ", NULL",
            _ => "",
        };
        let key = |(key, direction): &(Expr, Direction)| match name.as_str() {
            "listagg" => format!("{} {direction}", naming.expr(key)),
            _ => {
                naming.expr(key)
                    + if direction.descending == (name == "mode") {
                        ""
                    } else {
                        " DESC"
                    }
            }
        };
        let clause = |opening: &str, inside: String| {
            if inside.is_empty() {
                inside
            } else {
                format!(" {opening} {inside})")
            }
        };
        let (distinct, arguments) = (
            if self.distinct { "DISTINCT " } else { "" },
            naming.exprs(&self.arguments),
        );
        let order = clause(
            "WITHIN GROUP (ORDER BY",
            comma_list(self.order.iter().map(key)),
        );
        format!(
            "{name}({distinct}{arguments}{default}){order}{}",
            clause("FILTER (WHERE", naming.exprs(&self.filter))
        )
    }
}

impl AggregateCall {
    /// A call without any clause, of a function for which [`is_aggregate`] holds.
    pub fn of(dialect: Dialect, name: &str, arguments: Vec<Expr>) -> Result<AggregateCall> {
        AggregateCall::new(
            dialect,
            name,
            AggregateSyntax {
                arguments,
                ..AggregateSyntax::default()
            },
        )
    }

    pub fn new(dialect: Dialect, name: &str, mut syntax: AggregateSyntax) -> Result<AggregateCall> {
        let found = entries(dialect).find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (name, (_, arity, form, _)) = found.expect("the caller has seen an aggregate");
        check_arity(name, arity, syntax.arguments.len())?;
        let function = Call { dialect, name }.function(form.clone(), &mut syntax)?;
        let AggregateSyntax {
            arguments,
            distinct,
            filter,
            ..
        } = syntax;
        let arguments = Call { dialect, name }.coerced(&function, arguments)?;
        let (input, forgives_overflow) =
            (arguments[0].data_type, matches!(form, Form::Forgiving(_)));
        let (data_type, state_types) = match &function {
            AggregateFunction::Count => (DataType::BigInt, vec![DataType::BigInt]),
            AggregateFunction::Sum if forgives_overflow => {
                let (sum, _) = totals::types(dialect, false, input);
                (sum, vec![sum, DataType::Boolean])
            }
            AggregateFunction::Sum => totals::types(dialect, false, input),
            AggregateFunction::Avg => totals::types(dialect, true, input),
            AggregateFunction::Min
            | AggregateFunction::Max
            | AggregateFunction::Only
            | AggregateFunction::Bits(_) => (input, vec![input]),
            AggregateFunction::ValueAt(_) => (input, vec![input, arguments[1].data_type]),
            AggregateFunction::End { .. } => (input, vec![input, DataType::Boolean]),
            AggregateFunction::Spread(spread) => {
                (DataType::Double, vec![DataType::Double; spread.parts()])
            }
            AggregateFunction::Relation(relation) => {
                (DataType::Double, vec![DataType::Double; relation.parts()])
            }
            AggregateFunction::ApproxCountDistinct => (
                DataType::BigInt,
                vec![DataType::BigInt; approx_distinct::WORDS],
            ),
            AggregateFunction::Collected(_)
            | AggregateFunction::ApproxPercentile(_)
            | AggregateFunction::User(_) => (input, vec![DataType::String]),
            AggregateFunction::Sketch(sketch) => (
                DataType::String,
                vec![DataType::BigInt; sketch.cell_count()],
            ),
        };
        let call = AggregateCall {
            function,
            name,
            arguments,
            filter,
            distinct: false,
            forgives_overflow,
            data_type,
            state_types,
        };
        Ok(AggregateCall {
            distinct: distinct && !call.ignores_duplicates(),
            ..call
        })
    }
}

#[derive(Clone, Copy)]
struct Call {
    dialect: Dialect,
    name: &'static str,
}

impl Call {
    /// Leaves in `syntax` only the arguments that are read from each row.
    fn function(self, form: Form, syntax: &mut AggregateSyntax) -> Result<AggregateFunction> {
        let (
            Call { dialect, name },
            AggregateSyntax {
                arguments, order, ..
            },
        ) = (self, &mut *syntax);
        let keys_wanted = match form {
            Form::OrderedPercentile { .. } => 1,
            Form::Mode => usize::from(arguments.is_empty()),
            Form::List if dialect.is_spark() => order.len(),
            _ => 0,
        };
        if order.len() != keys_wanted {
            let message = format!(
                "`{name}` takes {keys_wanted} keys in WITHIN GROUP, not {}.",
                order.len()
            );
            return Err(Class::InvalidWithinGroupExpression.error(message));
        }
        let descending = order
            .first()
            .is_some_and(|(_, direction)| direction.descending);
        let percentile = |share: &Expr, interpolates: bool| -> Result<AggregateFunction> {
            Ok(AggregateFunction::Collected(
                CollectedAggregate::Percentile {
                    share: self.share(share)?,
                    interpolates,
                    descending,
                },
            ))
        };
        let present = |value: &Expr| Expr::predicate(ExprOp::IsNotNull, vec![value.clone()]);
        Ok(match form {
            Form::Plain(AggregateFunction::ApproxCountDistinct) => {
                if let Some(error) = arguments.split_off(1).pop()
                    && self.constant(&error, DataType::Double)? != Value::Float(0.05)
                {
                    return Err(Error::unsupported(format!(
                        "`{name}` with another error than 0.05"
                    )));
                }
                let hash = functions::resolve(dialect, "xxhash64", arguments.clone())?;
                *arguments = vec![typing::case(dialect, vec![present(&arguments[0]), hash])?];
                AggregateFunction::ApproxCountDistinct
            }
            Form::Plain(function) | Form::Forgiving(function) => function,
            Form::OfCondition(function) => {
                let condition =
                    typing::boolean(dialect, &format!("`{name}`"), arguments.remove(0))?;
                let counted = function == AggregateFunction::Count;
                arguments.push(if counted {
                    typing::case(dialect, vec![condition; 2])?
                } else {
                    condition
                });
                function
            }
            Form::OfPairs(function, position) => {
                let arms = vec![
                    present(&arguments[1 - position]),
                    arguments[position].clone(),
                ];
                *arguments = vec![typing::case(dialect, arms)?];
                function
            }
            Form::End { last } => {
                let flag = arguments
                    .split_off(1)
                    .pop()
                    .map(|flag| self.constant(&flag, DataType::Boolean));
                let skips_nulls = syntax.ignores_nulls
                    || flag.transpose()? == Some(Value::Bool(true))
                    || !dialect.is_spark();
                AggregateFunction::End { last, skips_nulls }
            }
            Form::Sketch(sketch) => {
                let size = |size: &Expr| match self.constant(size, DataType::Double)? {
                    Value::Float(size) => Ok(size),
                    _ => Ok(f64::NAN),
                };
                let sizes = arguments
                    .split_off(1)
                    .iter()
                    .map(size)
                    .collect::<Result<Vec<f64>>>()?;
                arguments[0] = functions::sketch_item(arguments[0].clone());
                AggregateFunction::Sketch(sketch(&sizes)?)
            }
            Form::Median => percentile(&Expr::literal(Value::Float(0.5), DataType::Double), true)?,
            Form::Percentile if arguments.len() == 3 => {
                return Err(Error::unsupported("`percentile` with frequencies"));
            }
            Form::Percentile => percentile(&arguments.split_off(1)[0], true)?,
            Form::ApproxPercentile => {
                let constants = arguments.split_off(1);
                let accuracy = constants
                    .get(1)
                    .map_or(Ok(DEFAULT_ACCURACY), |accuracy| self.accuracy(accuracy))?;
                let share = self.share(&constants[0])?;
                AggregateFunction::ApproxPercentile(ApproxPercentile {
                    share,
                    relative_error: 1.0 / accuracy as f64,
                })
            }
            Form::OrderedPercentile { interpolates } => {
                let values =
                    typing::numeric(dialect, name, order.remove(0).0)?.cast(DataType::Double);
                percentile(&std::mem::replace(&mut arguments[0], values), interpolates)?
            }
            Form::Mode => {
                // Ties always go the same way here, so the flag that asks for that has only to be
                // valid.
                match arguments.drain(arguments.len().min(1)..).next() {
                    Some(flag) if !flag.is_constant() => {
                        return Err(Class::NonFoldableArgument
                            .error("The flag of `mode` has to be a constant."));
                    }
                    Some(flag) if Evaluator::constant(dialect, &flag)?.is_null() => {
                        return Err(
                            Class::DatatypeMismatch.error("The flag of `mode` cannot be NULL.")
                        );
                    }
                    Some(flag) if flag.data_type != DataType::Boolean => {
                        return Err(Class::UnexpectedInputType
                            .error("The flag of `mode` has to be true or false."));
                    }
                    _ => {}
                }
                arguments.extend(order.pop().map(|(key, _)| key));
                AggregateFunction::Collected(CollectedAggregate::Mode { descending })
            }
            Form::List => {
                let usual = if dialect.is_spark() { "" } else { "," };
                let is_binary = arguments[0].data_type == DataType::Binary;
                let joined = if is_binary {
                    DataType::Binary
                } else {
                    DataType::String
                };
                let separator = arguments.split_off(1).pop();
                if let Some(separator) = &separator
                    && separator.data_type != DataType::Null
                    && (separator.data_type == DataType::Binary) != is_binary
                {
                    return Err(mismatch(
                        dialect,
                        &format!("`{name}`"),
                        &[arguments[0].clone(), separator.clone()],
                    ));
                }
                let separator = separator.map(|separator| self.constant(&separator, joined));
                let separator = if let Some(Value::Text(text)) = separator.transpose()? {
                    text
                } else {
                    usual.into()
                };
                let (keys, order): (Vec<Expr>, _) = order.drain(..).unzip();
                *arguments = [vec![arguments[0].clone().cast(joined)], keys].concat();
                AggregateFunction::Collected(CollectedAggregate::List { separator, order })
            }
        })
    }

    fn share(self, argument: &Expr) -> Result<f64> {
        match self.constant(argument, DataType::Double)? {
            Value::Float(share @ 0.0..=1.0) => Ok(share),
            _ => Err(Class::DatatypeMismatch
                .error(format!("`{}` needs a share from 0 to 1.", self.name))),
        }
    }

    fn accuracy(self, argument: &Expr) -> Result<i64> {
        match self.constant(argument, DataType::BigInt)? {
            Value::Int(accuracy @ 1..=ACCURACY_MAX) if argument.data_type.is_integer() => {
                Ok(accuracy)
            }
            _ => {
                let message = format!(
                    "The accuracy of `{}` is a whole number from 1 to {ACCURACY_MAX}.",
                    self.name
                );
                Err(Class::DatatypeMismatch
                    .error(message)
                    .with_span(argument.span))
            }
        }
    }

    fn constant(self, argument: &Expr, data_type: DataType) -> Result<Value> {
        if !argument.is_constant()
            || typing::common_type(self.dialect, argument.data_type, data_type).is_none()
        {
            let wanted = self.dialect.sql_type(data_type);
            let error = Class::DatatypeMismatch
                .error(format!("`{}` needs a constant {wanted} here.", self.name));
            return Err(error.with_span(argument.span));
        }
        Evaluator::constant(self.dialect, &argument.clone().cast(data_type))
    }

    fn coerced(self, function: &AggregateFunction, arguments: Vec<Expr>) -> Result<Vec<Expr>> {
        let Call { dialect, name } = self;
        let coerce = |argument: Expr| match (function, argument.data_type) {
            (AggregateFunction::Sum | AggregateFunction::Avg, DataType::String)
                if !dialect.is_spark() =>
            {
                Err(mismatch(dialect, name, &[argument]))
            }
            (AggregateFunction::Sum | AggregateFunction::Avg, DataType::Interval(_))
                if dialect.is_spark() =>
            {
                Ok(argument)
            }
            (AggregateFunction::Sum | AggregateFunction::Avg, _) => {
                typing::numeric(dialect, name, argument)
            }
            (
                AggregateFunction::Collected(CollectedAggregate::Percentile {
                    interpolates: true,
                    ..
                }),
                DataType::Interval(_),
            ) => Err(Error::unsupported(format!("`{name}` of intervals"))),
            (AggregateFunction::Bits(_), other) if !other.is_integer() => {
                Err(mismatch(dialect, name, &[argument]))
            }
            (AggregateFunction::ApproxPercentile(_), other) => {
                if other.is_datetime() || other.is_interval() {
                    Ok(argument)
                } else {
                    typing::numeric(dialect, name, argument)
                }
            }
            (
                AggregateFunction::Spread(_)
                | AggregateFunction::Relation(_)
                | AggregateFunction::Collected(CollectedAggregate::Percentile { .. }),
                _,
            ) => Ok(typing::numeric(dialect, name, argument)?.cast(DataType::Double)),
            _ => Ok(argument),
        };
        arguments.into_iter().map(coerce).collect()
    }
}
