//! The expression tree, and the ways to build, walk and rewrite one.
//!
//! Every node has the same shape: an operator, a list of arguments and a type. A walk or a rewrite
//! is therefore written once, and needs no case for each kind of node.

use std::rc::Rc;

use super::attribute::Attribute;
use super::functions::Function;
use crate::base::error::Span;
use crate::data::{DataType, Value};
use crate::sql::ast::{Arithmetic, Comparison, SubqueryKind};

/// A typed expression. Equality compares `op`, `args` and `data_type`, and ignores the rest.
#[derive(Clone, Debug)]
pub struct Expr {
    pub op: ExprOp,
    pub args: Vec<Expr>,
    pub data_type: DataType,
    /// Where the user wrote it, so that a failure while running can be underlined too.
    pub span: Option<Span>,
    /// Spark's column name for the function call that this node came from. The node itself may no
    /// longer show that call, as when `nvl(a, b)` has become a COALESCE.
    pub call_name: Option<Rc<String>>,
}

/// What a node computes. By the time the node is built, its arguments have been cast to the types
/// that the operator works on.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprOp {
    Column(Attribute),
    Literal(Value),
    /// Converts its argument to the node's type.
    Cast(CastMode),
    Arithmetic(Arithmetic),
    Negate,
    Compare(Comparison),
    /// Has two or more arguments.
    And,
    /// Has two or more arguments.
    Or,
    Not,
    IsNull,
    IsNotNull,
    /// The arguments are the value, then the list.
    In,
    /// The arguments are pairs of a condition and a result, then the ELSE if the count is odd.
    Case,
    Coalesce,
    /// Marks an operand that was written once and is used twice, as by BETWEEN. It evaluates to its
    /// argument.
    Shared,
    Function(&'static Function),
    /// The arguments are what the subquery reads of the row: the values before IN, then the outer
    /// columns.
    Subquery(SubqueryId, SubqueryKind),
    /// A time that the task handling the row fills in. Until a task has done so, it is NULL.
    Clock(ClockReading),
    /// Occurs only in a user's program, which fills in the value before each use.
    Variable(Variable),
}

/// Why a cast is there, which decides what it does with a value that does not convert.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CastMode {
    /// Added by the analyzer. Column names do not show it.
    Implicit,
    /// Written as `CAST`.
    Explicit,
    /// Written as `TRY_CAST`, which returns NULL instead of failing.
    Try,
    /// Converts a number that a dataflow operator keeps in its state. It fails where Flink's cast
    /// would wrap around or return NULL.
    Stored,
}

/// A time that only a running stream task knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockReading {
    /// `PROCTIME()`: the time at whichever operator first looks at it.
    ProcessingTime,
    Now,
    /// `CURRENT_WATERMARK` of the argument.
    Watermark,
}

/// A variable of a user's program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    /// The argument at this position among those of the running block.
    Argument(usize),
    /// The state at this position among those of the program.
    State(usize),
}

/// Names one of a script's subqueries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubqueryId(pub u32);

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.op == other.op && self.data_type == other.data_type && self.args == other.args
    }
}

impl Expr {
    /// A node over arguments that already have the right types. [`typing`](super::typing) has
    /// the constructors that check and cast them.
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

    /// A node whose type is BOOLEAN.
    pub fn predicate(op: ExprOp, args: Vec<Expr>) -> Expr {
        Expr::new(op, args, DataType::Boolean)
    }

    /// Adds an implicit cast, unless the expression has that type already.
    pub fn cast(self, to: DataType) -> Expr {
        if self.data_type == to {
            return self;
        }
        self.wrapped_in(ExprOp::Cast(CastMode::Implicit), to)
    }

    /// Marks the expression as used twice, unless there is nothing in it to compute twice.
    pub fn shared(self) -> Expr {
        if self.is_constant() {
            return self;
        }
        let data_type = self.data_type;
        self.wrapped_in(ExprOp::Shared, data_type)
    }

    /// Puts a node that the user did not write above this one, at the same place in the query.
    fn wrapped_in(self, op: ExprOp, data_type: DataType) -> Expr {
        let span = self.span;
        let mut wrapper = Expr::new(op, vec![self], data_type);
        wrapper.span = span;
        wrapper
    }

    pub fn as_column(&self) -> Option<&Attribute> {
        match &self.op {
            ExprOp::Column(column) => Some(column),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.op {
            ExprOp::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// This node and all below it, parents first and from left to right.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.args.iter().rev());
            Some(node)
        })
    }

    /// Every column read, once for each time it is read.
    pub fn columns(&self) -> impl Iterator<Item = &Attribute> {
        self.nodes().filter_map(Expr::as_column)
    }

    /// Whether every column read is among those `available`.
    pub fn reads_only(&self, available: &[Attribute]) -> bool {
        self.columns().all(|column| available.contains(column))
    }

    /// Whether the value can be computed during planning. Spark calls this `foldable`.
    pub fn is_constant(&self) -> bool {
        let varies = |node: &Expr| {
            matches!(
                node.op,
                ExprOp::Column(_) | ExprOp::Subquery(..) | ExprOp::Clock(_) | ExprOp::Variable(_)
            )
        };
        !self.nodes().any(varies)
    }

    /// The number of nodes on the longest path down to a leaf.
    pub fn height(&self) -> u64 {
        1 + self.args.iter().map(Expr::height).max().unwrap_or(0)
    }

    /// Replaces each outermost node for which `replace` has an answer. A replacement is not
    /// searched again.
    pub fn rewrite(&self, replace: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        if let Some(replacement) = replace(self) {
            return replacement;
        }
        let args = self.args.iter().map(|arg| arg.rewrite(replace)).collect();
        self.with_args(args)
    }

    /// The same operator over other arguments. The call's name spells out the old arguments, so it
    /// is dropped.
    pub fn with_args(&self, args: Vec<Expr>) -> Expr {
        Expr {
            op: self.op.clone(),
            args,
            data_type: self.data_type,
            span: self.span,
            call_name: None,
        }
    }

    /// Replaces the columns that `definitions` produce by the expressions that produce them. This
    /// is how an expression moves from above a projection to below it.
    pub fn inline(&self, definitions: &[NamedExpr]) -> Expr {
        self.rewrite(&mut |node| {
            let column = node.as_column()?;
            let definition = definitions.iter().find(|item| item.column == *column)?;
            Some(definition.expr.clone())
        })
    }

    /// The parts of `a AND b AND c`, which the optimizer can move one by one. A part with no place
    /// of its own in the query takes that of the AND.
    pub fn conjuncts(&self) -> Vec<Expr> {
        if self.op != ExprOp::And {
            return vec![self.clone()];
        }
        let mut parts: Vec<Expr> = self.args.iter().flat_map(Expr::conjuncts).collect();
        for part in &mut parts {
            part.span = part.span.or(self.span);
        }
        parts
    }

    /// All parts joined by AND, left to right; `None` if there are none.
    pub fn conjunction(mut parts: Vec<Expr>) -> Option<Expr> {
        if parts.len() > 1 {
            Some(Expr::predicate(ExprOp::And, parts))
        } else {
            parts.pop()
        }
    }
}

/// One branch of a CASE.
pub(super) struct CaseArm<'a> {
    /// `None` for the ELSE.
    pub condition: Option<&'a Expr>,
    pub result: &'a Expr,
}

/// The branches in the arguments of an [`ExprOp::Case`].
pub(super) fn case_arms(args: &[Expr]) -> impl Iterator<Item = CaseArm<'_>> {
    args.chunks(2).map(|arm| match arm {
        [condition, result] => CaseArm {
            condition: Some(condition),
            result,
        },
        _ => CaseArm {
            condition: None,
            result: &arm[0],
        },
    })
}

impl Attribute {
    /// The expression that reads this column.
    pub fn expr(&self) -> Expr {
        Expr::new(ExprOp::Column(self.clone()), Vec::new(), self.data_type)
    }
}

/// An expression, and the column that its values become. Spark calls this a `NamedExpression`.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedExpr {
    pub expr: Expr,
    pub column: Attribute,
}

impl NamedExpr {
    /// Passes a column through unchanged.
    pub fn passthrough(column: &Attribute) -> NamedExpr {
        NamedExpr {
            expr: column.expr(),
            column: column.clone(),
        }
    }

    pub fn is_passthrough(&self) -> bool {
        self.expr.as_column() == Some(&self.column)
    }
}

/// The columns that `items` produce.
pub fn columns_of(items: &[NamedExpr]) -> Vec<Attribute> {
    items.iter().map(|item| item.column.clone()).collect()
}
