//! Typed expressions, evaluated a batch at a time, and the functions and accumulators that they
//! call.

pub mod aggregate;
mod arithmetic;
mod cast;
pub mod char_padding;
mod display;
mod equivalence;
mod eval;
pub mod functions;
mod kernels;
mod length;
mod time_arithmetic;
pub mod typing;

use std::rc::Rc;

pub use display::Naming;
pub use eval::Evaluator;

use crate::base::error::Span;
use crate::data::{DataType, Length, Value};
pub use crate::sql::ast::{Arithmetic, Comparison, SubqueryKind};

/// Tells a column from every other in a script, whatever its name and wherever rules move it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColumnId(pub u64);

impl ColumnId {
    /// One of the columns that the planner makes of this one. It is shown with the same number.
    pub fn part(self, part: u32) -> ColumnId {
        ColumnId(self.0 | (u64::from(part) << 32))
    }
}

/// A column that an operator produces.
#[derive(Clone, Debug)]
pub struct Attribute {
    pub id: ColumnId,
    pub name: Rc<str>,
    pub data_type: DataType,
    pub length: Length,
}

impl PartialEq for Attribute {
    fn eq(&self, other: &Attribute) -> bool {
        self.id == other.id
    }
}

impl Attribute {
    pub fn expr(&self) -> Expr {
        Expr::new(ExprOp::Column(self.clone()), Vec::new(), self.data_type)
    }

    pub fn position_in(&self, layout: &[Attribute]) -> usize {
        layout
            .iter()
            .position(|column| column == self)
            .expect("plans read only columns that their inputs produce")
    }
}

pub fn types_of(columns: &[Attribute]) -> impl Iterator<Item = DataType> {
    columns.iter().map(|column| column.data_type)
}

/// An expression, and the column that its values become.
#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub expr: Expr,
    pub column: Attribute,
}

impl Named {
    /// Passes a column through unchanged.
    pub fn same(column: &Attribute) -> Named {
        Named {
            expr: column.expr(),
            column: column.clone(),
        }
    }

    pub fn is_passthrough(&self) -> bool {
        self.expr.as_column() == Some(&self.column)
    }
}

pub fn columns_of(items: &[Named]) -> Vec<Attribute> {
    items.iter().map(|item| item.column.clone()).collect()
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub op: ExprOp,
    pub args: Vec<Expr>,
    pub data_type: DataType,
    /// Where the user wrote it, so that a failure while running can be underlined too. Equality
    /// ignores it.
    pub span: Option<Span>,
    /// What Spark calls the call that this was made of, whose name rewriting may have lost.
    /// Equality ignores it too.
    pub call_name: Option<Rc<String>>,
}

/// By the time an expression is built, its arguments have been cast to the types that its operator
/// works on.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprOp {
    Column(Attribute),
    Literal(Value),
    Cast(CastMode),
    Arithmetic(Arithmetic),
    Negate,
    Compare(Comparison),
    And,
    Or,
    Not,
    IsNull,
    IsNotNull,
    /// Value, then the list.
    In,
    /// Pairs of condition and result, then the ELSE if the count is odd.
    Case,
    Coalesce,
    /// Marks an operand that was written once and is used twice, as by BETWEEN.
    Shared,
    Function(&'static functions::Function),
    /// Its arguments are what it reads of the row: the values before IN, then the outer columns.
    Subquery(SubqueryId, SubqueryKind),
    /// Read from the task that handles the row. Until a task puts its reading in, it is NULL.
    Clock(ClockReading),
    /// Stands only in a program, which puts its value in before each use.
    Variable(Variable),
}

/// Each is a position: among what a block is given, or among the program's states.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    Argument(usize),
    State(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockReading {
    /// `PROCTIME()`: the time at whichever operator first looks at it.
    ProcessingTime,
    Now,
    /// `CURRENT_WATERMARK` of the argument.
    Watermark,
}

/// Names one of a script's subqueries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubqueryId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CastMode {
    /// Added by the analyser.
    Implicit,
    Explicit,
    /// `TRY_CAST`: NULL instead of an error.
    Try,
    /// Of a number that a box keeps: an error where Flink's cast would wrap around or give NULL.
    Stored,
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.op == other.op && self.data_type == other.data_type && self.args == other.args
    }
}

impl Expr {
    pub fn new(op: ExprOp, args: Vec<Expr>, data_type: DataType) -> Expr {
        Expr {
            op,
            args,
            data_type,
            span: None,
            call_name: None,
        }
    }

    pub fn literal(value: Value, data_type: DataType) -> Expr {
        Expr::new(ExprOp::Literal(value), Vec::new(), data_type)
    }

    pub fn predicate(op: ExprOp, args: Vec<Expr>) -> Expr {
        Expr::new(op, args, DataType::Boolean)
    }

    pub fn cast(self, to: DataType) -> Expr {
        let span = self.span;
        if self.data_type == to {
            self
        } else {
            Expr {
                span,
                ..Expr::new(ExprOp::Cast(CastMode::Implicit), vec![self], to)
            }
        }
    }

    /// Marks it as used twice, unless there is nothing in it to compute twice.
    pub fn shared(self) -> Expr {
        let (data_type, span) = (self.data_type, self.span);
        if self.is_constant() {
            self
        } else {
            Expr {
                span,
                ..Expr::new(ExprOp::Shared, vec![self], data_type)
            }
        }
    }

    pub fn as_column(&self) -> Option<&Attribute> {
        if let ExprOp::Column(column) = &self.op {
            Some(column)
        } else {
            None
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprOp::Literal(value) = &self.op {
            Some(value)
        } else {
            None
        }
    }

    /// This node and all below it, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            stack
                .pop()
                .inspect(|node| stack.extend(node.args.iter().rev()))
        })
    }

    /// Every column read, once for each time it is read.
    pub fn columns(&self) -> impl Iterator<Item = &Attribute> {
        self.nodes().filter_map(Expr::as_column)
    }

    pub fn reads_only(&self, available: &[Attribute]) -> bool {
        self.columns().all(|column| available.contains(column))
    }

    pub fn is_constant(&self) -> bool {
        !self.nodes().any(|node| {
            matches!(
                node.op,
                ExprOp::Column(_) | ExprOp::Subquery(..) | ExprOp::Clock(_) | ExprOp::Variable(_)
            )
        })
    }

    pub fn height(&self) -> u64 {
        1 + self.args.iter().map(Expr::height).max().unwrap_or(0)
    }

    /// Replaces each outermost node for which `replace` has an answer.
    pub fn rewrite(&self, replace: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        replace(self).unwrap_or_else(|| {
            self.with_args(self.args.iter().map(|arg| arg.rewrite(replace)).collect())
        })
    }

    pub fn with_args(&self, args: Vec<Expr>) -> Expr {
        Expr {
            op: self.op.clone(),
            args,
            data_type: self.data_type,
            span: self.span,
            call_name: None,
        }
    }

    /// Replaces the columns that `definitions` produce by the expressions that produce them.
    pub fn inline(&self, definitions: &[Named]) -> Expr {
        self.rewrite(&mut |node| {
            let column = node.as_column()?;
            definitions
                .iter()
                .find(|item| item.column == *column)
                .map(|item| item.expr.clone())
        })
    }

    /// The parts of `a AND b AND c`.
    pub fn conjuncts(&self) -> Vec<Expr> {
        match self.op {
            ExprOp::And => {
                let placed = |part: Expr| Expr {
                    span: part.span.or(self.span),
                    ..part
                };
                self.args
                    .iter()
                    .flat_map(Expr::conjuncts)
                    .map(placed)
                    .collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// All parts joined by AND, left to right; `None` if there are none.
    pub fn conjunction(mut parts: Vec<Expr>) -> Option<Expr> {
        if parts.len() > 1 {
            Some(Expr::predicate(ExprOp::And, parts))
        } else {
            parts.pop()
        }
    }

    /// Whether a NULL in any argument makes the result NULL.
    pub fn passes_null_on(&self) -> bool {
        match &self.op {
            ExprOp::Cast(_) | ExprOp::Arithmetic(_) | ExprOp::Negate | ExprOp::Not => true,
            ExprOp::Compare(comparison) => *comparison != Comparison::NullSafeEqual,
            ExprOp::Function(function) => function.passes_null_on(),
            _ => false,
        }
    }

    /// Whether the result can be NULL, given which columns can. Like Spark, it says so of every
    /// division.
    pub fn is_nullable(&self, column_is: &impl Fn(&Attribute) -> bool) -> bool {
        let nullable = |arg: &Expr| arg.is_nullable(column_is);
        match &self.op {
            ExprOp::Column(column) => column_is(column),
            ExprOp::Literal(value) => value.is_null(),
            ExprOp::IsNull | ExprOp::IsNotNull | ExprOp::Compare(Comparison::NullSafeEqual) => {
                false
            }
            ExprOp::Arithmetic(
                Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::IntegerDivide,
            ) => true,
            ExprOp::Subquery(_, kind) => *kind != SubqueryKind::Exists,
            ExprOp::Cast(CastMode::Try)
            | ExprOp::Clock(ClockReading::Watermark)
            | ExprOp::Variable(_) => true,
            ExprOp::Cast(_) if cast::can_give_null(self.args[0].data_type, self.data_type) => true,
            ExprOp::Cast(_) | ExprOp::Arithmetic(_)
                if matches!(self.data_type, DataType::Decimal(_)) =>
            {
                true
            }
            ExprOp::Coalesce => self.args.iter().all(nullable),
            ExprOp::Case => {
                self.args.len().is_multiple_of(2)
                    || self.args.chunks(2).any(|arm| nullable(&arm[arm.len() - 1]))
            }
            ExprOp::Function(function) if (function.makes_nulls)(&self.args) => true,
            _ => self.args.iter().any(nullable),
        }
    }
}
