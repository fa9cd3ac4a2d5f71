//! Queries. A query is a *body*, which makes the rows, inside the clauses that apply to all of
//! them:
//!
//! ```text
//! WITH t AS (...)   SELECT ... UNION SELECT ...   ORDER BY x LIMIT 3
//!                   \--------- body ----------/
//! ```
//!
//! That is why the ORDER BY above sorts the whole union, and not just its second SELECT.

use super::{Alias, Name, OverClause, ParsedExpr, TableReference};
use crate::base::error::Span;
use crate::data::Direction;

#[derive(Debug)]
pub struct Query {
    /// The common table expressions, each of which can read those before it.
    pub with: Vec<(Alias, Query)>,
    /// Whether it is a `WITH RECURSIVE`, in which each can also read itself.
    pub is_recursive: bool,
    pub body: QueryBody,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    /// Whether that order holds only within each partition, as after Spark's SORT BY.
    pub sorts_locally: bool,
    /// The keys by which Spark's DISTRIBUTE BY shuffles the rows.
    pub distribute_by: Vec<ParsedExpr>,
    pub limit: Option<ParsedExpr>,
    pub offset: Option<ParsedExpr>,
    pub span: Span,
}

impl Query {
    /// A query with no clause around its body.
    pub fn of(body: QueryBody, span: Span) -> Query {
        Query {
            with: Vec::new(),
            is_recursive: false,
            body,
            order_by: Vec::new(),
            sorts_locally: false,
            distribute_by: Vec::new(),
            limit: None,
            offset: None,
            span,
        }
    }
}

#[derive(Debug)]
pub enum QueryBody {
    Select(Box<Select>),
    /// `VALUES`, with the expressions of each row.
    Values(Vec<Vec<ParsedExpr>>),
    /// With `all`, duplicates are kept. `span` is that of the operator's word.
    Set {
        operator: SetOperator,
        sides: Box<[QueryBody; 2]>,
        all: bool,
        span: Span,
    },
    /// A query in parentheses, which can have clauses of its own.
    Nested(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetOperator {
    Union,
    Intersect,
    /// EXCEPT, which can also be written MINUS.
    Except,
}

/// One SELECT, with its clauses in the order in which they are written.
#[derive(Debug, Default)]
pub struct Select {
    pub hints: Vec<Hint>,
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub from: Option<TableReference>,
    /// The WHERE.
    pub filter: Option<ParsedExpr>,
    pub group_by: Vec<ParsedExpr>,
    /// Each set as positions in `group_by`. ROLLUP and CUBE have been spelt out as such sets.
    pub grouping_sets: Option<Vec<Vec<usize>>>,
    pub having: Option<ParsedExpr>,
    /// The named windows of a WINDOW clause.
    pub windows: Vec<(Name, OverClause)>,
    /// The filter that applies after window functions.
    pub qualify: Option<ParsedExpr>,
}

/// One hint from inside `/*+ ... */`, such as `BROADCAST(t)`.
#[derive(Debug)]
pub struct Hint {
    pub name: Name,
    pub arguments: Vec<ParsedExpr>,
}

#[derive(Debug)]
pub enum SelectItem {
    /// `*` or `table.*`, without the columns of Spark's `EXCEPT (...)`.
    Star {
        table: Option<Name>,
        except: Vec<Name>,
        span: Span,
    },
    Expr {
        expr: ParsedExpr,
        alias: Option<Name>,
    },
}
