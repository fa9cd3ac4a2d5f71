//! The table of aggregate functions by name. The analyzer, the editor's completion and
//! `docs/reference.md` all read it.
//!
//! A row gives a name its [`AggregateForm`], which says how `resolve.rs` turns the written
//! arguments into one of the kinds of accumulator. A new name for a kind that exists needs only a
//! row here.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::function::{AggregateFunction, BitwiseOperator};
use super::moments::VarianceBasis::{Population, Sample};
use super::moments::{MomentStatistic, PairStatistic};
use super::sketches::Sketch;
use crate::base::error::Result;
use crate::data::Dialect;

/// One name that a query can call.
pub struct AggregateDefinition {
    pub name: &'static str,
    /// How many arguments a call may have.
    pub arity: RangeInclusive<usize>,
    pub form: AggregateForm,
    help: &'static str,
    /// Spark's dialect has every function, and Flink's only some.
    is_in_flink: bool,
}

/// How the written arguments of a call become a function and the arguments that it reads.
#[derive(Clone)]
pub enum AggregateForm {
    /// The function, over the arguments as they are.
    Plain(AggregateFunction),
    /// Like `Plain`, but a sum that overflows becomes NULL.
    NullOnOverflow(AggregateFunction),
    /// The function, over one argument that has to be a condition.
    OfCondition(AggregateFunction),
    /// The mean of the argument at this position, over the rows where neither of two is NULL.
    MeanOfPairs(usize),
    /// `(value [, ignore_nulls])`.
    First,
    /// `(value [, ignore_nulls])`.
    Last,
    /// `(value [, relative_error])`.
    ApproxCountDistinct,
    Median,
    /// `(value, share)`.
    Percentile,
    /// `(value, share [, accuracy])`.
    ApproxPercentile,
    /// `(share) WITHIN GROUP (ORDER BY value)`.
    OrderedPercentile {
        interpolates: bool,
    },
    /// `(value [, is_deterministic])`, or `() WITHIN GROUP (ORDER BY value)`.
    Mode,
    /// `(value [, separator]) [WITHIN GROUP (ORDER BY keys)]`.
    List,
    /// `(value, sizes...)`. The function makes a sketch of those sizes.
    Sketch(fn(&[f64]) -> Result<Sketch>),
}

const FUNCTIONS: &[AggregateDefinition] = {
    use AggregateForm::{MeanOfPairs, NullOnOverflow, OfCondition, OrderedPercentile, Plain};
    use AggregateFunction::{Avg, Bitwise, Count, Max, Min, Sum, ValueAtExtreme};
    &[
        in_both("count", 1..=usize::MAX, Plain(Count))
            .help("The rows in which no argument is NULL."),
        in_both("sum", 1..=1, Plain(Sum)).help("The sum."),
        in_both("min", 1..=1, Plain(Min)).help("The least value."),
        in_both("max", 1..=1, Plain(Max)).help("The greatest value."),
        in_both("avg", 1..=1, Plain(Avg)).help("The mean."),
        in_spark("mean", 1..=1, Plain(Avg)).help("The mean."),
        in_spark("try_sum", 1..=1, NullOnOverflow(Sum)).help("The sum, or NULL if it overflows."),
        in_spark("try_avg", 1..=1, NullOnOverflow(Avg))
            .help("The mean, or NULL if the sum overflows."),
        in_spark("count_if", 1..=1, OfCondition(Count)).help("The rows that meet a condition."),
        in_spark("bool_and", 1..=1, OfCondition(Min)).help("Whether every row meets a condition."),
        in_spark("every", 1..=1, OfCondition(Min)).help("Whether every row meets a condition."),
        in_spark("bool_or", 1..=1, OfCondition(Max)).help("Whether some row meets a condition."),
        in_spark("any", 1..=1, OfCondition(Max)).help("Whether some row meets a condition."),
        in_spark("some", 1..=1, OfCondition(Max)).help("Whether some row meets a condition."),
        in_spark("min_by", 2..=2, Plain(ValueAtExtreme(Ordering::Less)))
            .help("A value from the row where another is least."),
        in_spark("max_by", 2..=2, Plain(ValueAtExtreme(Ordering::Greater)))
            .help("A value from the row where another is greatest."),
        in_spark("first", 1..=2, AggregateForm::First).help("The first row's value."),
        in_both("first_value", 1..=2, AggregateForm::First).help("The first row's value."),
        in_spark("any_value", 1..=2, AggregateForm::First).help("The first row's value."),
        in_spark("last", 1..=2, AggregateForm::Last).help("The last row's value."),
        in_both("last_value", 1..=2, AggregateForm::Last).help("The last row's value."),
        in_spark("bit_and", 1..=1, Plain(Bitwise(BitwiseOperator::And)))
            .help("The bits that every value has."),
        in_spark("bit_or", 1..=1, Plain(Bitwise(BitwiseOperator::Or)))
            .help("The bits that some value has."),
        in_spark("bit_xor", 1..=1, Plain(Bitwise(BitwiseOperator::Xor)))
            .help("The bits that an odd number of values have."),
        in_both(
            "variance",
            1..=1,
            of_column(MomentStatistic::Variance(Sample)),
        )
        .help("The variance of a sample."),
        in_both(
            "var_samp",
            1..=1,
            of_column(MomentStatistic::Variance(Sample)),
        )
        .help("The variance of a sample."),
        in_both(
            "var_pop",
            1..=1,
            of_column(MomentStatistic::Variance(Population)),
        )
        .help("The variance of a population."),
        in_both(
            "stddev",
            1..=1,
            of_column(MomentStatistic::Deviation(Sample)),
        )
        .help("A sample's deviation."),
        in_both(
            "stddev_samp",
            1..=1,
            of_column(MomentStatistic::Deviation(Sample)),
        )
        .help("A sample's deviation."),
        in_spark("std", 1..=1, of_column(MomentStatistic::Deviation(Sample)))
            .help("A sample's deviation."),
        in_both(
            "stddev_pop",
            1..=1,
            of_column(MomentStatistic::Deviation(Population)),
        )
        .help("A population's deviation."),
        in_spark("skewness", 1..=1, of_column(MomentStatistic::Skewness)).help("The skewness."),
        in_spark("kurtosis", 1..=1, of_column(MomentStatistic::Kurtosis))
            .help("The excess kurtosis."),
        in_spark(
            "covar_samp",
            2..=2,
            of_pairs(PairStatistic::Covariance(Sample)),
        )
        .help("A sample's covariance."),
        in_spark(
            "covar_pop",
            2..=2,
            of_pairs(PairStatistic::Covariance(Population)),
        )
        .help("A population's covariance."),
        in_spark("corr", 2..=2, of_pairs(PairStatistic::Correlation))
            .help("Pearson's correlation."),
        in_spark("regr_slope", 2..=2, of_pairs(PairStatistic::Slope))
            .help("The slope of the least-squares line of (y, x)."),
        in_spark("regr_intercept", 2..=2, of_pairs(PairStatistic::Intercept))
            .help("That line's intercept."),
        in_spark("regr_r2", 2..=2, of_pairs(PairStatistic::Determination))
            .help("The share of variance that it explains."),
        in_spark("regr_sxy", 2..=2, of_pairs(PairStatistic::SumXy))
            .help("The pairs' sum of centred products."),
        in_spark("regr_syy", 2..=2, of_pairs(PairStatistic::SumYy))
            .help("Their sum of centred squares of y."),
        in_spark("regr_sxx", 2..=2, of_pairs(PairStatistic::SumXx))
            .help("Their sum of centred squares of x."),
        in_spark("regr_count", 2..=2, Plain(Count)).help("The pairs that it is fitted to."),
        in_spark("regr_avgy", 2..=2, MeanOfPairs(0)).help("The mean y of those pairs."),
        in_spark("regr_avgx", 2..=2, MeanOfPairs(1)).help("The mean x of those pairs."),
        in_spark(
            "approx_count_distinct",
            1..=2,
            AggregateForm::ApproxCountDistinct,
        )
        .help("The distinct values, within about 5%."),
        in_spark("median", 1..=1, AggregateForm::Median).help("The middle value."),
        in_spark("percentile", 2..=3, AggregateForm::Percentile)
            .help("A percentile, interpolated."),
        in_spark("percentile_approx", 2..=3, AggregateForm::ApproxPercentile)
            .help("A value near a percentile."),
        in_spark("approx_percentile", 2..=3, AggregateForm::ApproxPercentile)
            .help("A value near a percentile."),
        in_spark(
            "percentile_cont",
            1..=1,
            OrderedPercentile { interpolates: true },
        )
        .help("Interpolated, `WITHIN GROUP`."),
        in_spark(
            "percentile_disc",
            1..=1,
            OrderedPercentile {
                interpolates: false,
            },
        )
        .help("Of one row, `WITHIN GROUP`."),
        in_spark("mode", 0..=2, AggregateForm::Mode).help("The commonest value."),
        in_both("listagg", 1..=2, AggregateForm::List)
            .help("The values joined by a separator, ordered `WITHIN GROUP`."),
        in_spark("string_agg", 1..=2, AggregateForm::List)
            .help("The values joined by a separator, ordered `WITHIN GROUP`."),
        in_both("count_min", 3..=3, AggregateForm::Sketch(count_min))
            .help("Weir's own: a count-min sketch of a width and a depth."),
        in_both(
            "count_min_within",
            3..=3,
            AggregateForm::Sketch(count_min_within),
        )
        .help(
            "Weir's own: a count-min sketch for an error, as a share of all rows, and the risk of \
             passing it.",
        ),
        in_both("hyperloglog", 2..=2, AggregateForm::Sketch(hyperloglog))
            .help("Weir's own: a HyperLogLog sketch with this many registers."),
    ]
};

const fn in_spark(
    name: &'static str,
    arity: RangeInclusive<usize>,
    form: AggregateForm,
) -> AggregateDefinition {
    AggregateDefinition {
        name,
        arity,
        form,
        help: "",
        is_in_flink: false,
    }
}

const fn in_both(
    name: &'static str,
    arity: RangeInclusive<usize>,
    form: AggregateForm,
) -> AggregateDefinition {
    let mut definition = in_spark(name, arity, form);
    definition.is_in_flink = true;
    definition
}

const fn of_column(statistic: MomentStatistic) -> AggregateForm {
    AggregateForm::Plain(AggregateFunction::CentralMoment(statistic))
}

const fn of_pairs(statistic: PairStatistic) -> AggregateForm {
    AggregateForm::Plain(AggregateFunction::Covariance(statistic))
}

fn count_min(sizes: &[f64]) -> Result<Sketch> {
    Sketch::count_min(sizes[0], sizes[1])
}

fn count_min_within(shares: &[f64]) -> Result<Sketch> {
    Sketch::count_min_within(shares[0], shares[1])
}

fn hyperloglog(sizes: &[f64]) -> Result<Sketch> {
    Sketch::hyperloglog(sizes[0])
}

impl AggregateDefinition {
    /// Sets the function's line in the reference.
    const fn help(mut self, help: &'static str) -> AggregateDefinition {
        self.help = help;
        self
    }
}

fn definitions(dialect: Dialect) -> impl Iterator<Item = &'static AggregateDefinition> {
    FUNCTIONS
        .iter()
        .filter(move |definition| dialect.is_spark() || definition.is_in_flink)
}

/// The dialect's aggregate function of this name, in any letter case.
pub fn find(dialect: Dialect, name: &str) -> Option<&'static AggregateDefinition> {
    definitions(dialect).find(|definition| definition.name.eq_ignore_ascii_case(name))
}

pub fn is_aggregate(dialect: Dialect, name: &str) -> bool {
    find(dialect, name).is_some()
}

/// The name of each of the dialect's aggregate functions, with its line of help.
pub fn names(dialect: Dialect) -> impl Iterator<Item = (&'static str, &'static str)> {
    definitions(dialect).map(|definition| (definition.name, definition.help))
}
