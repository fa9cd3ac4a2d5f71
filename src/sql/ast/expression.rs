//! Expressions. Every node is a kind and a list of arguments, so code that walks a tree needs no
//! case for each kind.
//!
//! There are fewer kinds than SQL has forms. The parser writes `a <> b` as `NOT (a = b)`, and forms
//! such as `a || b`, `a LIKE b` and `EXTRACT(YEAR FROM d)` as calls of functions.

use std::rc::Rc;

use super::{Arithmetic, Comparison, Name, Query};
use crate::base::error::Span;
use crate::data::{DataType, Direction, Value};

#[derive(Clone, Debug)]
pub struct ParsedExpr {
    pub kind: ExprKind,
    pub args: Vec<ParsedExpr>,
    pub span: Span,
    /// The levels of the tree from here down. The parser limits it, so that later passes can
    /// recurse without overflowing the stack.
    pub height: u32,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Column {
        table: Option<Name>,
        name: Name,
    },
    /// `*` or `table.*` among the arguments of a call, where it stands for those columns.
    Star {
        table: Option<Name>,
        except: Vec<Name>,
    },
    Literal(Value, DataType),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// Compares one field of each of two rows, as part of `(a, b) = (1, 2)`.
    CompareFields(Comparison),
    And,
    Or,
    Not,
    Negate,
    IsNull,
    /// The arguments are the value, the lower bound and the upper bound.
    Between,
    /// The arguments are the value, and then the list.
    In,
    /// The arguments are pairs of a WHEN and its THEN, and last any ELSE. With `operand`, as in
    /// `CASE x WHEN 1 ...`, that comes before them all.
    Case {
        operand: bool,
    },
    /// CAST, or with `null_on_error` TRY_CAST.
    Cast {
        to: DataType,
        null_on_error: bool,
    },
    Call(Box<FunctionCall>),
    Subquery(SubqueryKind, Rc<Query>),
}

/// How an expression uses a subquery.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubqueryKind {
    /// A scalar subquery, which stands for the value in its one row and column.
    Value,
    Exists,
    /// The expression's arguments are the values before IN.
    In,
}

/// All of a call but its arguments. Only the analyzer knows whether the function is a scalar, an
/// aggregate or a window function, and so which of these clauses it may have.
#[derive(Clone, Debug)]
pub struct FunctionCall {
    pub name: Name,
    pub distinct: bool,
    /// `FILTER (WHERE ...)`.
    pub filter: Option<ParsedExpr>,
    /// Whether it says IGNORE NULLS.
    pub ignores_nulls: bool,
    /// `WITHIN GROUP (ORDER BY ...)`.
    pub within_group: Vec<(ParsedExpr, Direction)>,
    pub over: Option<OverClause>,
}

/// The window of a window function, which is either given by its `name` or written out.
#[derive(Clone, Debug, Default)]
pub struct OverClause {
    pub name: Option<Name>,
    pub partition_by: Vec<ParsedExpr>,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    pub frame: Option<WindowFrame>,
}

/// The rows around the current one that a window function sees.
#[derive(Clone, Debug)]
pub struct WindowFrame {
    /// Whether distances count rows, as with ROWS, or differences of the sort key, as with RANGE.
    pub by_rows: bool,
    pub start: Bound,
    pub end: Bound,
}

/// One end of a frame.
#[derive(Clone, Debug)]
pub enum Bound {
    /// The start of the partition, or its end.
    Unbounded,
    Current,
    /// `distance PRECEDING`, or `distance FOLLOWING`.
    Offset {
        distance: ParsedExpr,
        follows: bool,
    },
}
