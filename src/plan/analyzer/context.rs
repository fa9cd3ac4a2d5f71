//! What an expression may contain, which depends on the clause that it stands in.
//!
//! `SUM(x)` is allowed in a SELECT list and is an error in WHERE. Where it is allowed, it still
//! cannot be evaluated on one row: it needs an operator of its own, below the projection. So the
//! analyzer *extracts* the call, and leaves a column in its place:
//!
//! ```text
//! SUM(x) / COUNT(*)   ==>   #4 / #5,  with the extracted calls  SUM(x) AS #4, COUNT(*) AS #5
//! ```
//!
//! Window functions are extracted in the same way. Calcite does this for aggregates in
//! `AggConverter`. Spark does it for window functions in `ExtractWindowExpressions`, and for
//! aggregates only during physical planning.

use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::expr::aggregate::NamedCall;
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::plan::SortKey;
use crate::plan::window::WindowCalls;
use crate::sql::ast::{Name, OverClause, Select};

/// The place of an expression: which names it can use, and which kinds of call it may contain.
pub(super) struct ExpressionContext<'c, 'a> {
    pub scope: &'c NameScope,
    pub aliases: Aliases<'c>,
    /// The definitions of the WINDOW clause. `None` where window functions are not allowed.
    pub named_windows: Option<&'a [(Name, OverClause)]>,
    extraction: Extraction<'c>,
}

/// What becomes of a call that needs an operator of its own.
enum Extraction<'c> {
    /// The call is added to this list.
    Into(&'c mut ExtractedCalls),
    /// The call is an error of this class, whose message names the clause.
    Refused { class: Class, clause: &'static str },
}

/// Whether the names that a SELECT list defines can be used, and what wins if a column of the input
/// has the same name.
#[derive(Clone, Copy)]
pub(super) enum Aliases<'c> {
    Hidden,
    /// The alias wins, as in ORDER BY.
    BeforeColumns(&'c [NamedExpr]),
    /// The input's column wins, as in Spark's GROUP BY.
    AfterColumns(&'c [NamedExpr]),
}

impl<'c, 'a> ExpressionContext<'c, 'a> {
    /// A place that sees one row of the input, such as WHERE. An aggregate there is an error of the
    /// given class, whose message names `clause`.
    pub fn scalar(scope: &'c NameScope, class: Class, clause: &'static str) -> Self {
        ExpressionContext {
            scope,
            aliases: Aliases::Hidden,
            named_windows: None,
            extraction: Extraction::Refused { class, clause },
        }
    }

    /// A place that allows aggregates but no window functions, such as HAVING.
    pub fn aggregating(scope: &'c NameScope, extracted: &'c mut ExtractedCalls) -> Self {
        ExpressionContext {
            scope,
            aliases: Aliases::Hidden,
            named_windows: None,
            extraction: Extraction::Into(extracted),
        }
    }

    /// A place that allows both: the SELECT list, QUALIFY or ORDER BY.
    pub fn of_select(
        scope: &'c NameScope,
        select: &'a Select,
        extracted: &'c mut ExtractedCalls,
    ) -> Self {
        ExpressionContext {
            named_windows: Some(&select.windows),
            ..ExpressionContext::aggregating(scope, extracted)
        }
    }

    pub fn with_aliases(self, aliases: Aliases<'c>) -> Self {
        ExpressionContext { aliases, ..self }
    }

    /// The list to add an extracted call to, or the error if this place allows no aggregates.
    pub fn extracted_calls(&mut self) -> Result<&mut ExtractedCalls> {
        match &mut self.extraction {
            Extraction::Into(extracted) => Ok(extracted),
            Extraction::Refused { class, clause } => {
                Err(class.error(format!("An aggregate function cannot be used in {clause}.")))
            }
        }
    }
}

/// The calls that have been extracted from the expressions of one SELECT.
#[derive(Default)]
pub(super) struct ExtractedCalls {
    pub aggregates: Vec<NamedCall>,
    pub grouping_calls: Vec<GroupingCall>,
    /// One entry for each distinct pair of PARTITION BY and ORDER BY.
    pub windows: Vec<WindowCalls>,
}

/// The functions that tell which grouping set a result row belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GroupingFunction {
    /// `grouping(key)` is 1 if the set leaves the key out, and otherwise 0.
    Grouping,
    /// `grouping_id(keys)` has such a bit for each key.
    GroupingId,
}

impl GroupingFunction {
    pub fn named(name: &str) -> Option<GroupingFunction> {
        [Self::Grouping, Self::GroupingId]
            .into_iter()
            .find(|function| function.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Grouping => "grouping",
            Self::GroupingId => "grouping_id",
        }
    }
}

/// A call of `grouping` or `grouping_id`. Its value is defined once the grouping sets are known.
pub(super) struct GroupingCall {
    pub function: GroupingFunction,
    pub column: Attribute,
    /// The keys that the call asks about. An empty list means all of them.
    pub keys: Vec<Expr>,
}

impl ExtractedCalls {
    pub fn aggregate_columns(&self) -> Vec<Attribute> {
        self.aggregates
            .iter()
            .map(|aggregate| aggregate.column.clone())
            .collect()
    }

    pub fn window_columns(&self) -> Vec<Attribute> {
        self.windows.iter().flat_map(WindowCalls::columns).collect()
    }

    /// Whether `expr` reads the result of a window function.
    pub fn is_windowed(&self, expr: &Expr) -> bool {
        reads_any(expr, &self.window_columns())
    }

    /// Whether `expr` reads the result of any extracted call, and so has no value until the rows
    /// have been grouped.
    pub fn is_read_by(&self, expr: &Expr) -> bool {
        let is_result = |column: &Attribute| {
            let mut window_calls = self.windows.iter().flat_map(|window| &window.calls);
            self.aggregates.iter().any(|call| call.column == *column)
                || self
                    .grouping_calls
                    .iter()
                    .any(|call| call.column == *column)
                || window_calls.any(|call| call.column == *column)
        };
        expr.columns().any(is_result)
    }
}

/// The resolved clauses of a SELECT that are evaluated after GROUP BY. At first they read the
/// input's columns and those of the extracted calls.
pub(super) struct OutputClauses {
    pub items: Vec<NamedExpr>,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    /// The keys of DISTRIBUTE BY, followed by those of ORDER BY.
    pub order: Vec<SortKey>,
    pub extracted: ExtractedCalls,
}

/// Whether `expr` reads at least one of `columns`.
pub(super) fn reads_any(expr: &Expr, columns: &[Attribute]) -> bool {
    expr.columns().any(|column| columns.contains(column))
}
