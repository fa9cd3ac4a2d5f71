//! The registry of scalar functions. The analyser and the reference page both read it.

/// The signature of a function whose parameters have fixed types, as in
/// `takes!(String, Int => String)`.
macro_rules! takes {
    ($($parameter:ident),* => $($result:tt)+) => {
        |_, args| {
            crate::expr::functions::fixed(args, &[$(crate::data::DataType::$parameter),*], crate::data::DataType::$($result)+)
        }
    };
}

mod bits;
mod calendar;
mod call;
mod codes;
mod conditional;
mod conversions;
mod decimal_pattern;
mod encodings;
mod failures;
pub mod flink;
mod formatting;
mod hashes;
mod intervals;
mod json;
mod like;
mod maths;
mod missing;
mod names;
mod pictures;
mod recent;
mod regex;
mod rounding;
mod searching;
mod sketches;
mod strings;
mod time_fields;
mod time_text;
mod times;
mod urls;
mod zones;

use std::ops::RangeInclusive;
use std::rc::Rc;

use call::Arguments;
pub use sketches::sketch_item;

use super::{Evaluator, Expr, ExprOp, typing};
use crate::base::error::{Class, Error, Result, comma_list, did_you_mean};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::data::{Batch, Cell, Column, DataType, Dialect, Value};

/// Calls that read each other's aliases can double the length of a name at each step.
const LONGEST_CALL_NAME: usize = 10_000;

pub struct Function {
    pub name: &'static str,
    /// `None` if both engines have it.
    pub only_in: Option<Engine>,
    pub arity: RangeInclusive<usize>,

    pub help: &'static str,
    /// Whether it can give NULL for arguments that are not, be it only without ANSI mode.
    pub makes_nulls: fn(&[Expr]) -> bool,
    body: Body,
    /// Refuses a call during planning, for a better reason than the types of its arguments.
    check: Check,
    by_column: ColumnKernel,
}

/// Casts a call's arguments to what the function works on, and gives the type of its result.
type Signature = fn(Dialect, Vec<Expr>) -> Typed;
type Typed = Option<(Vec<Expr>, DataType)>;
type Check = fn(Dialect, &[Expr]) -> Result<()>;
type Kernel = fn(&Arguments<'_>) -> Result<Value>;
/// Does a whole batch without making a value of each row, or leaves it to the row's kernel.
type ColumnKernel = fn(&Batch, DataType) -> Option<Column>;

#[derive(Clone, Copy)]
enum Body {
    /// Computed row by row, and NULL if any argument is.
    Strict(Signature, Kernel),
    /// Computed row by row, NULLs included.
    Lenient(Signature, Kernel),
    /// Short for another expression.
    Rewrite(fn(Dialect, Vec<Expr>) -> Result<Expr>),
}

impl Function {
    const fn new(
        name: &'static str,
        arity: RangeInclusive<usize>,
        help: &'static str,
        body: Body,
    ) -> Function {
        Function {
            name,
            only_in: None,
            arity,
            help,
            makes_nulls: |_| false,
            body,
            check: |_, _| Ok(()),
            by_column: |_, _| None,
        }
    }

    const fn spark(
        name: &'static str,
        arity: RangeInclusive<usize>,
        help: &'static str,
        body: Body,
    ) -> Function {
        Function::new(name, arity, help, body).only(Engine::Spark)
    }

    const fn flink(
        name: &'static str,
        arity: RangeInclusive<usize>,
        help: &'static str,
        body: Body,
    ) -> Function {
        Function::new(name, arity, help, body).only(Engine::Flink)
    }

    const fn checked_by(mut self, check: Check) -> Function {
        self.check = check;
        self
    }

    const fn by_column(mut self, kernel: ColumnKernel) -> Function {
        self.by_column = kernel;
        self
    }

    const fn only(mut self, engine: Engine) -> Function {
        self.only_in = Some(engine);
        self
    }

    const fn making_nulls(self) -> Function {
        self.making_nulls_if(|_| true)
    }

    const fn making_nulls_if(mut self, test: fn(&[Expr]) -> bool) -> Function {
        self.makes_nulls = test;
        self
    }

    pub fn passes_null_on(&self) -> bool {
        matches!(self.body, Body::Strict(..))
    }

    /// A call of this function, with the arguments cast to what it works on.
    fn typed(&'static self, dialect: Dialect, args: Vec<Expr>) -> Result<Expr> {
        check_arity(self.name, &self.arity, args.len())?;
        (self.check)(dialect, &args)?;
        match self.body {
            Body::Rewrite(rewrite) => rewrite(dialect, args),
            Body::Strict(signature, _) | Body::Lenient(signature, _) => {
                match signature(dialect, args.clone()) {
                    Some((typed, result)) => {
                        if !dialect.is_spark() {
                            flink::check_conversions(dialect, self.name, &args, &typed)?;
                        }
                        Ok(Expr::new(ExprOp::Function(self), typed, result))
                    }
                    None => Err(typing::mismatch(
                        dialect,
                        &format!("`{}`", self.name),
                        &args,
                    )),
                }
            }
        }
    }

    pub fn call(&self, dialect: Dialect, args: &Batch, result: DataType) -> Result<Column> {
        let (Body::Strict(_, kernel) | Body::Lenient(_, kernel)) = self.body else {
            unreachable!("{} was rewritten by the analyser", self.name)
        };
        if let Some(column) = (self.by_column)(args, result) {
            return Ok(column);
        }
        let (mut column, may_pass_null) = (
            Column::new(result),
            self.passes_null_on() && args.has_nulls(),
        );
        for row in 0..args.rows() {
            if may_pass_null && args.cells(row).any(Cell::is_null) {
                column.push(Cell::Null);
                continue;
            }
            match kernel(&Arguments {
                dialect,
                args,
                row,
                result,
            }) {
                Err(error) if dialect.forgives(&error) => column.push(Cell::Null),
                outcome => column.push(outcome?.cell()),
            }
        }
        Ok(column)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

pub fn all() -> impl Iterator<Item = &'static Function> {
    [
        conditional::FUNCTIONS,
        failures::FUNCTIONS,
        conversions::FUNCTIONS,
        maths::FUNCTIONS,
        rounding::FUNCTIONS,
        bits::FUNCTIONS,
        hashes::FUNCTIONS,
        sketches::FUNCTIONS,
        strings::FUNCTIONS,
        searching::FUNCTIONS,
        like::FUNCTIONS,
        regex::FUNCTIONS,
        formatting::FUNCTIONS,
        pictures::FUNCTIONS,
        codes::FUNCTIONS,
        encodings::FUNCTIONS,
        urls::FUNCTIONS,
        json::FUNCTIONS,
        times::FUNCTIONS,
        time_fields::FUNCTIONS,
        calendar::FUNCTIONS,
        time_text::FUNCTIONS,
        zones::FUNCTIONS,
        intervals::FUNCTIONS,
        flink::strings::FUNCTIONS,
        flink::addresses::FUNCTIONS,
        flink::predicates::FUNCTIONS,
        flink::calendar::FUNCTIONS,
        flink::time_text::FUNCTIONS,
        flink::json_reading::FUNCTIONS,
        flink::json_building::FUNCTIONS,
    ]
    .into_iter()
    .flatten()
}

/// Types a call of the function `name`.
pub fn resolve(dialect: Dialect, name: &str, args: Vec<Expr>) -> Result<Expr> {
    let name = name.to_lowercase();
    let available = || {
        all().filter(move |function| {
            function
                .only_in
                .is_none_or(|engine| engine == dialect.engine)
        })
    };
    let Some(function) = available().find(|function| function.name == name) else {
        if missing::is_function(dialect, &name) {
            return Err(Error::unsupported(format!("the function `{name}`")));
        }
        let known = available()
            .map(|function| function.name)
            .chain(super::aggregate::names(dialect).map(|(name, _)| name));
        let hint = did_you_mean(&name, known);
        if !dialect.is_spark() && all().any(|function| function.name == name) {
            return Err(Class::UnresolvedRoutine
                .error(format!("`{name}` is Spark's, and Flink has none.{hint}")));
        }
        return Err(
            Class::UnresolvedRoutine.error(format!("Weir knows no function `{name}`.{hint}"))
        );
    };
    if missing::is_form(&name, &args) {
        let types = comma_list(args.iter().map(|arg| dialect.sql_type(arg.data_type)));
        return Err(Error::unsupported(format!("`{name}` of {types}")));
    }
    let call_name = dialect
        .is_spark()
        .then(|| names::of_call(dialect, &name, &args));
    let call_name = call_name
        .filter(|name| name.len() <= LONGEST_CALL_NAME)
        .map(Rc::new);
    Ok(Expr {
        call_name,
        ..function.typed(dialect, args)?
    })
}

pub fn check_arity(name: &str, arity: &RangeInclusive<usize>, given: usize) -> Result<()> {
    let wanted = match (*arity.start(), *arity.end()) {
        _ if arity.contains(&given) => return Ok(()),
        (1, 1) => "1 argument".into(),
        (least, most) if least == most => format!("{least} arguments"),
        (least, usize::MAX) => format!("{least} or more arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    Err(Class::WrongNumArgs.error(format!("`{name}` takes {wanted}, not {given}.")))
}

/// The signature of a function whose parameters have fixed types. The last type repeats.
fn fixed(args: Vec<Expr>, parameters: &[DataType], result: DataType) -> Typed {
    let converted = |(position, arg): (usize, Expr)| {
        let (from, to) = (
            arg.data_type,
            parameters[position.min(parameters.len() - 1)],
        );
        let implicit = from == to
            || matches!(from, DataType::Null | DataType::String)
            || to == DataType::String
            || (from.is_numeric() && to.is_numeric())
            || (from.is_datetime() && to.is_datetime());
        implicit.then(|| arg.cast(to))
    };
    Some((
        args.into_iter()
            .enumerate()
            .map(converted)
            .collect::<Option<_>>()?,
        result,
    ))
}

/// Like [`fixed`], but if every string given is a BINARY, the function works on bytes and gives
/// bytes.
fn text_or_bytes(args: Vec<Expr>, parameters: &[DataType], result: DataType) -> Typed {
    let parameter = |position: usize| parameters[position.min(parameters.len() - 1)];
    let mut strings = args
        .iter()
        .enumerate()
        .filter(|(position, _)| parameter(*position) == DataType::String);
    let on_bytes = strings.all(|(_, arg)| arg.data_type == DataType::Binary);
    let chosen = |of: DataType| {
        if on_bytes && of == DataType::String {
            DataType::Binary
        } else {
            of
        }
    };
    fixed(
        args,
        &parameters.iter().copied().map(chosen).collect::<Vec<_>>(),
        chosen(result),
    )
}

/// The value of an argument that reads no column, such as a unit or a number of places.
fn constant(dialect: Dialect, arg: &Expr) -> Option<Value> {
    arg.is_constant()
        .then(|| Evaluator::constant(dialect, arg).ok())?
}

/// A string as a result. A kernel that can multiply its input's length checks that before it builds
/// the string.
fn text(text: &str) -> Result<Value> {
    Ok(Value::Text(text.into()))
}

/// A string that may have outgrown the arguments it was made of.
fn grown_text(grown: &str) -> Result<Value> {
    limits::STRING_BYTES.check(grown.len() as u64)?;
    text(grown)
}
