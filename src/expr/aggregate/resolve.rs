//! Turns an aggregate call as it was written into a typed [`AggregateCall`].
//!
//! Take `percentile_approx(price, 0.5)`. It is resolved in three steps:
//!
//! 1. The name's [`AggregateForm`] picks the function. Constant arguments, here the share 0.5, are
//!    evaluated and become part of the function, which leaves only `price` to read from each row.
//! 2. The remaining arguments are checked, and cast to the types that the function works on.
//! 3. Their types decide the types of the result and of the accumulator.

use std::rc::Rc;

use super::call::AggregateCall;
use super::collected::CollectedAggregate;
use super::function::AggregateFunction;
use super::quantiles::ApproxPercentile;
use super::registry::{self, AggregateForm};
use super::sketches::Sketch;
use super::syntax::AggregateSyntax;
use super::{approx_distinct, totals};
use crate::base::error::{Class, Error, Result};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Evaluator, Expr, ExprOp, functions, typing};

/// By default, the result of `percentile_approx` is off by at most one row in this many.
const DEFAULT_ACCURACY: i64 = 10_000;
const ACCURACY_MAX: i64 = i32::MAX as i64;

/// The default error of `approx_count_distinct`, and the only one that Weir supports.
const DISTINCT_COUNT_ERROR: f64 = 0.05;

impl AggregateCall {
    /// Like [`Self::new`], for a call without any clause.
    pub fn of(dialect: Dialect, name: &str, arguments: Vec<Expr>) -> Result<AggregateCall> {
        let syntax = AggregateSyntax {
            arguments,
            ..AggregateSyntax::default()
        };
        AggregateCall::new(dialect, name, syntax)
    }

    /// Resolves a call of a function for which [`is_aggregate`](super::is_aggregate) holds.
    pub fn new(dialect: Dialect, name: &str, mut syntax: AggregateSyntax) -> Result<AggregateCall> {
        let definition = registry::find(dialect, name).expect("the caller has seen an aggregate");
        let name = definition.name;
        functions::check_arity(name, &definition.arity, syntax.arguments.len())?;

        let resolver = AggregateResolver { dialect, name };
        resolver.check_within_group(&definition.form, &syntax)?;
        let function = resolver.function(definition.form.clone(), &mut syntax)?;
        let mut arguments = Vec::new();
        for argument in syntax.arguments {
            arguments.push(resolver.coerce(&function, argument)?);
        }

        let forgives_overflow = matches!(definition.form, AggregateForm::NullOnOverflow(_));
        let mut call = AggregateCall {
            data_type: result_type(dialect, &function, arguments[0].data_type),
            state_types: Vec::new(),
            function,
            name,
            arguments,
            filter: syntax.filter,
            distinct: false,
            forgives_overflow,
        };
        call.state_types = state_types(dialect, &call);
        // DISTINCT is costly, so it is dropped where it changes nothing, as in `max(DISTINCT x)`.
        call.distinct = syntax.distinct && !call.ignores_duplicates();
        Ok(call)
    }
}

/// The type of the result of `function`, whose first argument has the type `input`.
fn result_type(dialect: Dialect, function: &AggregateFunction, input: DataType) -> DataType {
    match function {
        AggregateFunction::Count | AggregateFunction::ApproxCountDistinct => DataType::BigInt,
        AggregateFunction::Sum => totals::sum_type(dialect, input),
        AggregateFunction::Avg => totals::average_type(dialect, input),
        AggregateFunction::CentralMoment(_) | AggregateFunction::Covariance(_) => DataType::Double,
        AggregateFunction::Sketch(_) => DataType::String,
        AggregateFunction::Min
        | AggregateFunction::Max
        | AggregateFunction::ValueAtExtreme(_)
        | AggregateFunction::FirstOrLast { .. }
        | AggregateFunction::PivotFirst
        | AggregateFunction::Bitwise(_)
        | AggregateFunction::Collected(_)
        | AggregateFunction::ApproxPercentile(_)
        | AggregateFunction::User(_) => input,
    }
}

/// The types of the values in the accumulator of `call`.
fn state_types(dialect: Dialect, call: &AggregateCall) -> Vec<DataType> {
    let input = call.arguments[0].data_type;
    let result = call.data_type;
    match &call.function {
        AggregateFunction::Sum
            if call.forgives_overflow || totals::sum_has_empty_flag(dialect, input) =>
        {
            vec![result, DataType::Boolean]
        }
        AggregateFunction::Count
        | AggregateFunction::Sum
        | AggregateFunction::Min
        | AggregateFunction::Max
        | AggregateFunction::PivotFirst
        | AggregateFunction::Bitwise(_) => vec![result],
        AggregateFunction::Avg => vec![totals::average_sum_type(dialect, input), DataType::BigInt],
        AggregateFunction::ValueAtExtreme(_) => vec![result, call.arguments[1].data_type],
        AggregateFunction::FirstOrLast { .. } => vec![result, DataType::Boolean],
        AggregateFunction::CentralMoment(statistic) => {
            vec![DataType::Double; statistic.state_width()]
        }
        AggregateFunction::Covariance(statistic) => vec![DataType::Double; statistic.state_width()],
        AggregateFunction::ApproxCountDistinct => vec![DataType::BigInt; approx_distinct::WORDS],
        AggregateFunction::Sketch(sketch) => vec![DataType::BigInt; sketch.cell_count()],
        // These accumulators are each packed into one string.
        AggregateFunction::Collected(_)
        | AggregateFunction::ApproxPercentile(_)
        | AggregateFunction::User(_) => {
            vec![DataType::String]
        }
    }
}

/// Checks and rewrites the arguments of one call.
#[derive(Clone, Copy)]
struct AggregateResolver {
    dialect: Dialect,
    /// The function's name, for messages.
    name: &'static str,
}

impl AggregateResolver {
    fn check_within_group(self, form: &AggregateForm, syntax: &AggregateSyntax) -> Result<()> {
        let given = syntax.order.len();
        let wanted = match form {
            AggregateForm::OrderedPercentile { .. } => 1,
            AggregateForm::Mode if syntax.arguments.is_empty() => 1,
            AggregateForm::List if self.dialect.is_spark() => given,
            _ => 0,
        };
        if given == wanted {
            return Ok(());
        }
        let name = self.name;
        let message = format!("`{name}` takes {wanted} keys in WITHIN GROUP, not {given}.");
        Err(Class::InvalidWithinGroupExpression.error(message))
    }

    /// The function that the call computes. Leaves in `syntax` only the arguments that are read
    /// from each row.
    fn function(
        self,
        form: AggregateForm,
        syntax: &mut AggregateSyntax,
    ) -> Result<AggregateFunction> {
        let arguments = &mut syntax.arguments;
        match form {
            AggregateForm::Plain(function) | AggregateForm::NullOnOverflow(function) => {
                Ok(function)
            }
            AggregateForm::OfCondition(function) => self.of_condition(function, arguments),
            AggregateForm::MeanOfPairs(position) => {
                let other = &arguments[1 - position];
                *arguments = vec![self.null_with(other, arguments[position].clone())?];
                Ok(AggregateFunction::Avg)
            }
            AggregateForm::First | AggregateForm::Last => Ok(AggregateFunction::FirstOrLast {
                last: matches!(form, AggregateForm::Last),
                skips_nulls: self.skips_nulls(syntax)?,
            }),
            AggregateForm::ApproxCountDistinct => self.approx_count_distinct(arguments),
            AggregateForm::Median => Ok(interpolated_percentile(0.5)),
            AggregateForm::Percentile => {
                let [share] = &arguments.split_off(1)[..] else {
                    return Err(Error::unsupported("`percentile` with frequencies"));
                };
                Ok(interpolated_percentile(self.share(share)?))
            }
            AggregateForm::ApproxPercentile => self.approx_percentile(arguments),
            AggregateForm::OrderedPercentile { interpolates } => {
                let (key, direction) = syntax.order.remove(0);
                let value = typing::numeric(self.dialect, self.name, key)?.cast(DataType::Double);
                let share = std::mem::replace(&mut arguments[0], value);
                Ok(AggregateFunction::Collected(
                    CollectedAggregate::Percentile {
                        share: self.share(&share)?,
                        interpolates,
                        descending: direction.descending,
                    },
                ))
            }
            AggregateForm::Mode => self.mode(syntax),
            AggregateForm::List => self.list(syntax),
            AggregateForm::Sketch(of_sizes) => self.sketch(of_sizes, arguments),
        }
    }

    /// `value`, but NULL wherever `guard` is, so that the aggregate skips those rows.
    fn null_with(self, guard: &Expr, value: Expr) -> Result<Expr> {
        let is_present = Expr::predicate(ExprOp::IsNotNull, vec![guard.clone()]);
        typing::case(self.dialect, vec![is_present, value])
    }

    fn of_condition(
        self,
        function: AggregateFunction,
        arguments: &mut Vec<Expr>,
    ) -> Result<AggregateFunction> {
        let what = format!("`{}`", self.name);
        let mut condition = typing::boolean(self.dialect, &what, arguments.remove(0))?;
        // COUNT skips only NULLs, so FALSE has to become one.
        if function == AggregateFunction::Count {
            condition = typing::case(self.dialect, vec![condition.clone(), condition])?;
        }
        arguments.push(condition);
        Ok(function)
    }

    /// Whether FIRST or LAST passes over NULLs. Flink's always do, and Spark's only when told to.
    fn skips_nulls(self, syntax: &mut AggregateSyntax) -> Result<bool> {
        let flag = take_second(&mut syntax.arguments);
        if syntax.ignores_nulls {
            return Ok(true);
        }
        let is_flagged = match flag {
            Some(flag) => self.constant(&flag, DataType::Boolean)? == Value::Bool(true),
            None => false,
        };
        Ok(is_flagged || !self.dialect.is_spark())
    }

    fn approx_count_distinct(self, arguments: &mut Vec<Expr>) -> Result<AggregateFunction> {
        if let Some(error) = take_second(arguments)
            && self.constant(&error, DataType::Double)? != Value::Float(DISTINCT_COUNT_ERROR)
        {
            let feature = format!("`{}` with another error than 0.05", self.name);
            return Err(Error::unsupported(feature));
        }
        // `xxhash64` has a hash even for NULL, which must not be counted.
        let hash = functions::resolve(self.dialect, "xxhash64", arguments.clone())?;
        arguments[0] = self.null_with(&arguments[0], hash)?;
        Ok(AggregateFunction::ApproxCountDistinct)
    }

    fn approx_percentile(self, arguments: &mut Vec<Expr>) -> Result<AggregateFunction> {
        let constants = arguments.split_off(1);
        let accuracy = match constants.get(1) {
            Some(accuracy) => self.accuracy(accuracy)?,
            None => DEFAULT_ACCURACY,
        };
        Ok(AggregateFunction::ApproxPercentile(ApproxPercentile {
            share: self.share(&constants[0])?,
            relative_error: 1.0 / accuracy as f64,
        }))
    }

    fn mode(self, syntax: &mut AggregateSyntax) -> Result<AggregateFunction> {
        if let Some(flag) = take_second(&mut syntax.arguments) {
            self.check_mode_flag(&flag)?;
        }
        let mut descending = false;
        if let Some((key, direction)) = syntax.order.pop() {
            syntax.arguments.push(key);
            descending = direction.descending;
        }
        Ok(AggregateFunction::Collected(CollectedAggregate::Mode {
            descending,
        }))
    }

    /// The flag asks that ties always go the same way. They do anyway, so it only has to be valid.
    fn check_mode_flag(self, flag: &Expr) -> Result<()> {
        if !flag.is_constant() {
            let message = "The flag of `mode` has to be a constant.";
            return Err(Class::NonFoldableArgument.error(message));
        }
        if Evaluator::constant(self.dialect, flag)?.is_null() {
            return Err(Class::DatatypeMismatch.error("The flag of `mode` cannot be NULL."));
        }
        if flag.data_type != DataType::Boolean {
            let message = "The flag of `mode` has to be true or false.";
            return Err(Class::UnexpectedInputType.error(message));
        }
        Ok(())
    }

    /// LISTAGG, which reads from each row the value and then the keys that order it.
    fn list(self, syntax: &mut AggregateSyntax) -> Result<AggregateFunction> {
        let written_separator = take_second(&mut syntax.arguments);
        let value = syntax.arguments.remove(0);
        let is_binary = value.data_type == DataType::Binary;
        let joined_type = if is_binary {
            DataType::Binary
        } else {
            DataType::String
        };

        let mut separator: Rc<str> = if self.dialect.is_spark() { "" } else { "," }.into();
        if let Some(written) = written_separator {
            // Bytes are joined only by bytes, and text only by text.
            if written.data_type != DataType::Null
                && (written.data_type == DataType::Binary) != is_binary
            {
                let what = format!("`{}`", self.name);
                return Err(typing::mismatch(self.dialect, &what, &[value, written]));
            }
            if let Value::Text(text) = self.constant(&written, joined_type)? {
                separator = text;
            }
        }

        syntax.arguments.push(value.cast(joined_type));
        let mut order = Vec::new();
        for (key, direction) in syntax.order.drain(..) {
            syntax.arguments.push(key);
            order.push(direction);
        }
        Ok(AggregateFunction::Collected(CollectedAggregate::List {
            separator,
            order,
        }))
    }

    fn sketch(
        self,
        of_sizes: fn(&[f64]) -> Result<Sketch>,
        arguments: &mut Vec<Expr>,
    ) -> Result<AggregateFunction> {
        let mut sizes = Vec::new();
        for size in arguments.split_off(1) {
            sizes.push(match self.constant(&size, DataType::Double)? {
                Value::Float(size) => size,
                // No sketch takes NaN for a size, so a NULL is refused in the sketch's own words.
                _ => f64::NAN,
            });
        }
        arguments[0] = functions::sketch_item(arguments[0].clone());
        Ok(AggregateFunction::Sketch(of_sizes(&sizes)?))
    }

    /// The value of the argument that says which percentile is wanted.
    fn share(self, argument: &Expr) -> Result<f64> {
        if let Value::Float(share @ 0.0..=1.0) = self.constant(argument, DataType::Double)? {
            return Ok(share);
        }
        let message = format!("`{}` needs a share from 0 to 1.", self.name);
        Err(Class::DatatypeMismatch.error(message))
    }

    fn accuracy(self, argument: &Expr) -> Result<i64> {
        if let Value::Int(accuracy @ 1..=ACCURACY_MAX) =
            self.constant(argument, DataType::BigInt)?
            && argument.data_type.is_integer()
        {
            return Ok(accuracy);
        }
        let name = self.name;
        let message =
            format!("The accuracy of `{name}` is a whole number from 1 to {ACCURACY_MAX}.");
        Err(Class::DatatypeMismatch.error(message).at(argument.span))
    }

    /// The value, as `data_type`, of an argument that has to be a constant.
    fn constant(self, argument: &Expr, data_type: DataType) -> Result<Value> {
        let converts = typing::common_type(self.dialect, argument.data_type, data_type).is_some();
        if !argument.is_constant() || !converts {
            let wanted = self.dialect.sql_type(data_type);
            let message = format!("`{}` needs a constant {wanted} here.", self.name);
            return Err(Class::DatatypeMismatch.error(message).at(argument.span));
        }
        Evaluator::constant(self.dialect, &argument.clone().cast(data_type))
    }

    /// Casts an argument to a type that `function` works on, or refuses it.
    fn coerce(self, function: &AggregateFunction, argument: Expr) -> Result<Expr> {
        use AggregateFunction::{
            ApproxPercentile, Avg, Bitwise, CentralMoment, Collected, Covariance, Sum,
        };
        use CollectedAggregate::Percentile;

        let AggregateResolver { dialect, name } = self;
        let given = argument.data_type;
        match function {
            Sum | Avg if given.is_interval() && dialect.is_spark() => Ok(argument),
            ApproxPercentile(_) if given.is_datetime() || given.is_interval() => Ok(argument),
            Sum | Avg | ApproxPercentile(_) => typing::numeric(dialect, name, argument),
            Collected(Percentile {
                interpolates: true, ..
            }) if given.is_interval() => Err(Error::unsupported(format!("`{name}` of intervals"))),
            CentralMoment(_) | Covariance(_) | Collected(Percentile { .. }) => {
                Ok(typing::numeric(dialect, name, argument)?.cast(DataType::Double))
            }
            Bitwise(_) if !given.is_integer() => Err(typing::mismatch(dialect, name, &[argument])),
            _ => Ok(argument),
        }
    }
}

fn interpolated_percentile(share: f64) -> AggregateFunction {
    AggregateFunction::Collected(CollectedAggregate::Percentile {
        share,
        interpolates: true,
        descending: false,
    })
}

/// Removes the optional second argument of a function that takes at most two.
fn take_second(arguments: &mut Vec<Expr>) -> Option<Expr> {
    if arguments.len() > 1 {
        arguments.pop()
    } else {
        None
    }
}
