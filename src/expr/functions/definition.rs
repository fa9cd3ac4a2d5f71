//! What a scalar function consists of, the builder that the tables define one with, and the loop
//! that evaluates a call.
//!
//! A definition reads from top to bottom: [`in_both`], [`in_spark`] or [`in_flink`], then the help,
//! then the body, and then any properties in which the function departs from the usual.

use std::fmt;
use std::ops::RangeInclusive;

use super::invocation::Invocation;
use super::signature::Signature;
use crate::base::error::Result;
use crate::base::settings::Engine;
use crate::data::{Batch, Cell, Column, DataType, Dialect, Value};
use crate::expr::Expr;

/// A scalar function. Two are equal if their names are.
pub struct Function {
    /// In lower case.
    pub name: &'static str,
    /// `None` if both engines have it.
    pub only_in: Option<Engine>,
    /// One line for the reference and for the editor's completion.
    pub help: &'static str,
    /// How many arguments a call may have.
    pub(super) arity: RangeInclusive<usize>,
    pub(super) body: FunctionBody,
    pub(super) check: Option<ArgumentCheck>,
    pub(super) flink_coercion: FlinkCoercion,
    column_kernel: Option<ColumnKernel>,
    makes_nulls: fn(&[Expr]) -> bool,
    is_commutative: bool,
    notation: Notation,
    result_length: ResultLength,
}

#[derive(Clone, Copy)]
pub enum FunctionBody {
    /// Computed row by row, and NULL if any argument is.
    Strict(Signature, Kernel),
    /// Computed row by row, NULLs included.
    Lenient(Signature, Kernel),
    /// Replaced by another expression during analysis.
    Rewrite(CallRewrite),
}

/// Computes the function for one row.
type Kernel = fn(&Invocation<'_>) -> Result<Value>;

/// Computes the function for a whole batch without making a value of each row, or declines with
/// `None`. It must agree with the row's kernel.
type ColumnKernel = fn(&Batch, DataType) -> Option<Column>;

/// Builds, from a call's arguments, the expression that the call is short for.
type CallRewrite = fn(Dialect, Vec<Expr>) -> Result<Expr>;

/// Refuses a call during analysis, for a better reason than the types of its arguments.
type ArgumentCheck = fn(Dialect, &[Expr]) -> Result<()>;

/// How plans and messages write a call.
#[derive(Clone, Copy)]
pub enum Notation {
    /// `name(a, b)`
    Call,
    /// `~a`
    Prefix,
    /// `(a || b)`
    Infix,
    /// `CAST(a AS CHAR(3))`
    Cast,
    /// `a LIKE b`
    Like,
    /// `extract(YEAR FROM a)`
    Extract,
}

/// How Flink derives the n of a result's CHAR(n) or VARCHAR(n) from the arguments.
#[derive(Clone, Copy)]
pub enum ResultLength {
    /// The result is a STRING.
    Any,
    Exactly(u32),
    AtMost(u32),
    SameAsFirst,
    /// At most as long as the first argument.
    PartOfFirst,
    /// At most as long as the last argument.
    PartOfLast,
    /// As long as the first two arguments together.
    Concatenation,
    /// At most as long as the first two arguments together.
    PartOfConcatenation,
    /// The result is one of the arguments from this position on.
    OneOfArguments {
        from: usize,
    },
    /// Exactly as long as the second argument says.
    CastToChar,
    /// At most as long as the second argument says.
    CastToVarchar,
}

/// Which of the conversions that a signature makes are allowed in Flink, which is stricter than
/// Spark.
#[derive(Clone, Copy, PartialEq)]
pub enum FlinkCoercion {
    /// Numbers and times may be widened. A bare NULL is refused, and so is a BIGINT for an INT.
    Usual,
    /// As usual, but the function works out the type of a bare NULL.
    TypesBareNull,
    /// As usual, but the function takes a BIGINT where an INT would do.
    NarrowsBigInt,
    /// The signature alone decides, as for the JSON functions, which print any value.
    Unchecked,
}

/// The first half of a definition. Giving it a body makes it a [`Function`].
pub struct FunctionHeading {
    name: &'static str,
    only_in: Option<Engine>,
    arity: RangeInclusive<usize>,
    help: &'static str,
}

/// Starts the definition of a function that both engines have.
pub const fn in_both(name: &'static str, arity: RangeInclusive<usize>) -> FunctionHeading {
    FunctionHeading {
        name,
        only_in: None,
        arity,
        help: "",
    }
}

/// Starts the definition of a function that only Spark has, or has in this form.
pub const fn in_spark(name: &'static str, arity: RangeInclusive<usize>) -> FunctionHeading {
    FunctionHeading {
        only_in: Some(Engine::Spark),
        ..in_both(name, arity)
    }
}

/// Starts the definition of a function that only Flink has, or has in this form.
pub const fn in_flink(name: &'static str, arity: RangeInclusive<usize>) -> FunctionHeading {
    FunctionHeading {
        only_in: Some(Engine::Flink),
        ..in_both(name, arity)
    }
}

impl FunctionHeading {
    /// Sets the line of help. A function that is in no table, and that only a rewrite calls, needs
    /// none.
    pub const fn help(mut self, help: &'static str) -> FunctionHeading {
        self.help = help;
        self
    }

    /// Defines a function that is NULL if any argument is. Its kernel never sees a NULL.
    pub const fn strict(self, signature: Signature, kernel: Kernel) -> Function {
        self.with_body(FunctionBody::Strict(signature, kernel))
    }

    /// Defines a function whose kernel deals with NULLs itself.
    pub const fn lenient(self, signature: Signature, kernel: Kernel) -> Function {
        self.with_body(FunctionBody::Lenient(signature, kernel))
    }

    /// Defines a function that is short for another expression.
    pub const fn rewrite(self, rewrite: CallRewrite) -> Function {
        self.with_body(FunctionBody::Rewrite(rewrite))
    }

    const fn with_body(self, body: FunctionBody) -> Function {
        Function {
            name: self.name,
            only_in: self.only_in,
            help: self.help,
            arity: self.arity,
            body,
            check: None,
            flink_coercion: FlinkCoercion::Usual,
            column_kernel: None,
            makes_nulls: |_| false,
            is_commutative: false,
            notation: Notation::Call,
            result_length: ResultLength::Any,
        }
    }
}

/// The properties that a table can add to a definition.
impl Function {
    /// Declares that the result can be NULL although no argument is, be it only without ANSI mode.
    /// The optimizer relies on this: without it, a test for NULL on the result may be dropped.
    pub(super) const fn nullable(self) -> Function {
        self.nullable_if(|_| true)
    }

    /// Like [`Self::nullable`], for only those calls whose arguments pass `test`.
    pub(super) const fn nullable_if(mut self, test: fn(&[Expr]) -> bool) -> Function {
        self.makes_nulls = test;
        self
    }

    /// Adds a check that runs before the signature.
    pub(super) const fn checked_by(mut self, check: ArgumentCheck) -> Function {
        self.check = Some(check);
        self
    }

    /// Adds a fast path for whole batches.
    pub(super) const fn by_column(mut self, kernel: ColumnKernel) -> Function {
        self.column_kernel = Some(kernel);
        self
    }

    /// Declares that neither the order nor the grouping of the arguments matters.
    pub(super) const fn commutative(mut self) -> Function {
        self.is_commutative = true;
        self
    }

    pub(super) const fn written_as(mut self, notation: Notation) -> Function {
        self.notation = notation;
        self
    }

    pub(super) const fn result_length(mut self, rule: ResultLength) -> Function {
        self.result_length = rule;
        self
    }

    pub(super) const fn flink_coercion(mut self, coercion: FlinkCoercion) -> Function {
        self.flink_coercion = coercion;
        self
    }
}

impl Function {
    pub(super) fn is_in(&self, dialect: Dialect) -> bool {
        self.only_in.is_none_or(|engine| engine == dialect.engine)
    }

    /// Whether a NULL in any argument makes the result NULL.
    pub(in crate::expr) fn is_strict(&self) -> bool {
        matches!(self.body, FunctionBody::Strict(..))
    }

    /// Whether a call with these arguments can be NULL although none of them is.
    pub(in crate::expr) fn makes_nulls(&self, args: &[Expr]) -> bool {
        (self.makes_nulls)(args)
    }

    pub(in crate::expr) fn is_commutative(&self) -> bool {
        self.is_commutative
    }

    pub(in crate::expr) fn notation(&self) -> Notation {
        self.notation
    }

    pub(in crate::expr) fn length_rule(&self) -> ResultLength {
        self.result_length
    }

    /// Evaluates the function for each row of `args`, which has one column for each argument.
    pub(in crate::expr) fn call(
        &self,
        dialect: Dialect,
        args: &Batch,
        result: DataType,
    ) -> Result<Column> {
        let (FunctionBody::Strict(_, kernel) | FunctionBody::Lenient(_, kernel)) = self.body else {
            unreachable!("{} was rewritten by the analyzer", self.name)
        };
        if let Some(column_kernel) = self.column_kernel
            && let Some(column) = column_kernel(args, result)
        {
            return Ok(column);
        }

        let may_skip_rows = self.is_strict() && args.has_nulls();
        let mut column = Column::new(result);
        for row in 0..args.rows() {
            if may_skip_rows && args.cells(row).any(Cell::is_null) {
                column.push(Cell::Null);
                continue;
            }
            let call = Invocation {
                dialect,
                args,
                row,
                result,
            };
            // Kernels fail as ANSI mode does. What legacy mode makes of that is decided only here.
            match kernel(&call) {
                Ok(value) => column.push(value.cell()),
                Err(error) if dialect.nulls_on_error(&error) => column.push(Cell::Null),
                Err(error) => return Err(error),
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

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}
