//! Aggregate functions, as small accumulators that batch and stream operators share.
//!
//! An accumulator is a few plain values. They are what a partial aggregate shuffles and what keyed
//! state stores, so an average is kept as a sum and a count: those merge, where two averages would
//! not.

mod approx_distinct;
mod collected;
mod groups;
mod moments;
mod quantiles;
mod resolve;
mod sketches;
mod totals;
mod user;

use std::cmp::Ordering;

pub use collected::CollectedAggregate;
pub use groups::GroupsAccumulator;
pub use moments::{Of, Variance};
pub use resolve::{AggregateSyntax, is_aggregate, names};
pub use sketches::Sketch;
pub use user::{UserAggregateDefinition, UserAggregateFunction};

use super::{Attribute, Expr, ExprOp, Naming};
use crate::base::error::Result;
use crate::data::{Cell, DataType, Dialect, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum AggregateFunction {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    /// The first argument, in the row where the second is least or greatest.
    ValueAt(Ordering),
    /// The value of the first or the last row.
    End {
        last: bool,
        skips_nulls: bool,
    },
    /// The one value that a pivot has for a case.
    Only,
    Bits(Bits),
    Spread(moments::Variance),
    Relation(moments::Covariance),
    /// Of the argument's hash.
    ApproxCountDistinct,
    Collected(CollectedAggregate),
    ApproxPercentile(quantiles::ApproxPercentile),
    /// Of the argument as a string.
    Sketch(Sketch),
    User(UserAggregateFunction),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bits {
    And,
    Or,
    Xor,
}

/// What an accumulator is to Spark. Of an aggregate's calls, the one that comes last here settles
/// its algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum BufferStorage {
    /// Slots that a hash table can update in place.
    #[default]
    Fixed,
    /// Too variable for those, so the rows are sorted and one group is held at a time.
    Variable,
    /// A growing object, kept in an ordinary hash map.
    Object,
}

/// An aggregate function applied to its arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: AggregateFunction,
    pub name: &'static str,
    pub arguments: Vec<Expr>,
    pub filter: Option<Expr>,
    pub distinct: bool,
    /// Whether a sum that overflows gives NULL, as `try_sum` does.
    pub forgives_overflow: bool,
    pub data_type: DataType,
    /// The types of the accumulator's values.
    pub state_types: Vec<DataType>,
}

/// An aggregate call, and the column that its results become.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedCall {
    pub call: AggregateCall,
    pub column: Attribute,
}

/// The values of one row, or of one accumulator, by position.
pub trait Cells<'a>: Fn(usize) -> Cell<'a> {}

impl<'a, F: Fn(usize) -> Cell<'a>> Cells<'a> for F {}

impl AggregateCall {
    /// The `value` of the one row that meets `filter`.
    pub fn only(value: Expr, filter: Expr) -> AggregateCall {
        let (function, data_type) = (AggregateFunction::Only, value.data_type);
        let (arguments, filter, state_types) = (vec![value], Some(filter), vec![data_type]);
        AggregateCall {
            function,
            name: "pivotfirst",
            arguments,
            filter,
            distinct: false,
            forgives_overflow: false,
            data_type,
            state_types,
        }
    }

    /// A call of an aggregate that the script defines.
    pub fn of_user(
        user: UserAggregateFunction,
        syntax: AggregateSyntax,
        data_type: DataType,
    ) -> AggregateCall {
        let AggregateSyntax {
            arguments,
            filter,
            distinct,
            ..
        } = syntax;
        AggregateCall {
            function: AggregateFunction::User(user),
            name: "user aggregate",
            arguments,
            filter,
            distinct,
            forgives_overflow: false,
            data_type,
            state_types: vec![DataType::String],
        }
    }

    pub fn user(&self) -> Option<&UserAggregateFunction> {
        if let AggregateFunction::User(user) = &self.function {
            Some(user)
        } else {
            None
        }
    }

    pub fn shown_name(&self) -> &str {
        self.user().map_or(self.name, |user| user.0.name())
    }

    pub fn describe(&self, naming: Naming) -> String {
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        let filter = self.filter.as_ref().map_or(String::new(), |filter| {
            format!(" FILTER (WHERE {})", naming.expr(filter))
        });
        format!(
            "{}({distinct}{}){filter}",
            self.shown_name(),
            naming.exprs(&self.arguments)
        )
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.arguments.iter().chain(&self.filter)
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.arguments.iter_mut().chain(&mut self.filter)
    }

    /// What to compute from each row: the arguments, then the filter. Where that fails they are
    /// NULL, and not computed at all.
    pub fn inputs(&self) -> Vec<Expr> {
        let guarded = |argument: &Expr| match &self.filter {
            Some(filter) => Expr::new(
                ExprOp::Case,
                vec![filter.clone(), argument.clone()],
                argument.data_type,
            ),
            None => argument.clone(),
        };
        self.arguments
            .iter()
            .map(guarded)
            .chain(self.filter.clone())
            .collect()
    }

    /// Whether the accumulator grows with the rows, so that it has to be kept outside a hash
    /// table's fixed slots.
    pub fn collects(&self) -> bool {
        matches!(
            self.function,
            AggregateFunction::Collected(_) | AggregateFunction::ApproxPercentile(_)
        )
    }

    pub fn storage(&self) -> BufferStorage {
        match self
            .state_types
            .iter()
            .any(|part| part.is_string_or_binary())
        {
            _ if self.collects() => BufferStorage::Object,
            true => BufferStorage::Variable,
            false => BufferStorage::Fixed,
        }
    }

    /// Whether it gives the same result however often each row is repeated.
    pub fn ignores_duplicates(&self) -> bool {
        use AggregateFunction::{End, Max, Min};
        self.distinct
            || matches!(
                self.function,
                Min | Max | End { .. } | AggregateFunction::Bits(Bits::And | Bits::Or)
            )
    }

    /// Whether the order in which rows arrive can change its result.
    pub fn depends_on_order(&self) -> bool {
        use AggregateFunction::{Avg, Count, Max, Min, Sum};
        match self.function {
            Count | Min | Max | AggregateFunction::Bits(_) => false,
            Sum | Avg | AggregateFunction::Spread(_) => self.arguments[0].data_type.is_floating(),
            _ => true,
        }
    }

    /// The accumulator of a group that has no rows yet.
    pub fn initial(&self) -> Vec<Value> {
        let empty = |(part, data_type): (usize, &DataType)| match (&self.function, part, data_type)
        {
            (AggregateFunction::Spread(_) | AggregateFunction::Relation(_), ..) => {
                Value::Float(0.0)
            }
            (
                AggregateFunction::Count
                | AggregateFunction::ApproxCountDistinct
                | AggregateFunction::Sketch(_),
                ..,
            )
            | (AggregateFunction::Avg, 1, _) => Value::Int(0),
            (AggregateFunction::Sum, 1, _) => Value::Bool(true),
            (AggregateFunction::End { .. }, 1, _) => Value::Bool(false),
            _ => Value::Null,
        };
        self.state_types.iter().enumerate().map(empty).collect()
    }

    /// Takes in one row's arguments.
    #[inline]
    pub fn add<'a>(
        &self,
        dialect: Dialect,
        state: &mut [Value],
        row: impl Cells<'a>,
    ) -> Result<()> {
        match &self.function {
            AggregateFunction::End { skips_nulls, .. } if !(*skips_nulls && row(0).is_null()) => {
                self.keep(
                    state,
                    |part| if part == 0 { row(0) } else { Cell::Bool(true) },
                );
            }
            AggregateFunction::ValueAt(_) => self.keep(state, row),
            _ if (0..self.arguments.len()).any(|position| row(position).is_null()) => {}
            AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Avg => {
                totals::add(
                    self,
                    dialect,
                    state,
                    (row(0), self.arguments[0].data_type),
                    1,
                )?;
            }
            AggregateFunction::Spread(_) if dialect.is_spark() => {
                moments::add(state, row(0).float())
            }
            AggregateFunction::Spread(_) => moments::add_or_remove(state, row(0).float(), 1.0),
            AggregateFunction::Relation(_) => {
                moments::add_pair(state, row(0).float(), row(1).float())
            }
            AggregateFunction::ApproxCountDistinct => {
                approx_distinct::add(state, row(0).int() as u64)
            }
            AggregateFunction::Sketch(sketch) => sketch.add(state, row(0).text()),
            AggregateFunction::User(UserAggregateFunction(user)) => {
                state[0] = user.add(
                    &state[0],
                    (0..self.arguments.len())
                        .map(|at| row(at).to_value())
                        .collect(),
                )?;
            }
            _ => self.keep(state, row),
        }
        Ok(())
    }

    /// An AVG as Flink computes it once its planner has rewritten it to `SUM / COUNT`. Any other
    /// call stays as it is.
    ///
    /// An AVG by itself adds up in a BIGINT or a DOUBLE. A SUM adds up in the type of its argument,
    /// so the total of an INT can wrap around, and that of a FLOAT keeps only seven digits.
    pub fn with_mean_from_sum(mut self) -> AggregateCall {
        if self.function == AggregateFunction::Avg
            && (self.data_type.is_integer() || self.data_type.is_floating())
        {
            self.state_types[0] = self.data_type;
        }
        self
    }

    /// Takes a value back out of a count, a sum, an average or a variance.
    pub fn retract(&self, dialect: Dialect, state: &mut [Value], value: Cell<'_>) -> Result<()> {
        if let AggregateFunction::Spread(_) = self.function {
            moments::add_or_remove(state, value.float(), -1.0);
            return Ok(());
        }
        totals::add(
            self,
            dialect,
            state,
            (value, self.arguments[0].data_type),
            -1,
        )
    }

    /// Takes in another accumulator of the same call.
    pub fn merge<'a>(
        &self,
        dialect: Dialect,
        state: &mut [Value],
        other: impl Cells<'a>,
    ) -> Result<()> {
        match &self.function {
            AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Avg => {
                totals::merge(self, dialect, state, other)?;
            }
            AggregateFunction::Spread(_) => moments::merge(state, other),
            AggregateFunction::Relation(_) => moments::merge_pairs(state, other),
            AggregateFunction::ApproxCountDistinct => approx_distinct::merge(state, other),
            AggregateFunction::Sketch(sketch) => sketch.merge(state, other),
            AggregateFunction::User(UserAggregateFunction(user)) => {
                state[0] = user.merge(&state[0], &other(0).to_value())?
            }
            _ => self.keep(state, other),
        }
        Ok(())
    }

    /// For the functions that hold on to one candidate: takes the `offered` one if it is better.
    fn keep<'a>(&self, state: &mut [Value], offered: impl Cells<'a>) {
        let beats = |part: usize, wanted: Ordering| {
            !offered(part).is_null()
                && (state[part].is_null() || offered(part).compare(state[part].cell()) == wanted)
        };
        let is_better = match (&self.function, &state[0], offered(0)) {
            (AggregateFunction::Min, ..) => beats(0, Ordering::Less),
            (AggregateFunction::Max, ..) => beats(0, Ordering::Greater),
            // On a tie the later row wins, as in Spark.
            (AggregateFunction::ValueAt(wanted), ..) => {
                beats(1, *wanted) || beats(1, Ordering::Equal)
            }
            (AggregateFunction::End { last, .. }, ..) => {
                offered(1).is_true() && (*last || !state[1].cell().is_true())
            }
            (AggregateFunction::Bits(operator), &Value::Int(held), Cell::Int(bits)) => {
                state[0] = Value::Int(match operator {
                    Bits::And => held & bits,
                    Bits::Or => held | bits,
                    Bits::Xor => held ^ bits,
                });
                false
            }
            (_, held, _) => held.is_null(),
        };
        if is_better {
            state
                .iter_mut()
                .enumerate()
                .for_each(|(part, held)| *held = offered(part).to_value());
        }
    }

    pub fn result(&self, dialect: Dialect, state: &[Value]) -> Result<Value> {
        Ok(match &self.function {
            AggregateFunction::Avg => totals::average(self, dialect, state)?,
            AggregateFunction::Spread(spread) => spread.of(state),
            AggregateFunction::Relation(relation) => relation.of(state),
            AggregateFunction::ApproxCountDistinct => Value::Int(approx_distinct::estimate(state)),
            AggregateFunction::Sketch(sketch) => Value::Text(sketch.to_text(state).into()),
            AggregateFunction::User(UserAggregateFunction(user)) => user.result(&state[0])?,
            _ => state[0].clone(),
        })
    }
}
