//! What can stand in a FROM clause: a name, a subquery, a table function, a join of two of these,
//! or one of them followed by a clause that reshapes it.

use super::{Alias, Name, ParsedExpr, Query};
use crate::base::error::Span;
use crate::data::Direction;

#[derive(Debug)]
pub struct TableReference {
    pub kind: TableKind,
    pub alias: Option<Alias>,
    pub span: Span,
}

#[derive(Debug)]
pub enum TableKind {
    Named(Name),
    Query(Box<Query>),
    /// A subquery that can read the columns of the tables before it.
    Lateral(Box<Query>),
    /// A table function, such as `range(10)` or `TUMBLE(TABLE t, ...)`.
    Function {
        name: Name,
        arguments: Vec<Argument>,
    },
    Join {
        left: Box<TableReference>,
        right: Box<TableReference>,
        kind: JoinKind,
        on: JoinOn,
    },
    Pivot(Box<TableReference>, Pivot),
    Unpivot(Box<TableReference>, Unpivot),
    /// `FOR SYSTEM_TIME AS OF`: the table as it was at that time.
    AsOf(Box<TableReference>, ParsedExpr),
    Recognize(Box<TableReference>, Box<MatchRecognizeClause>),
}

/// An argument of a table function, with its name if it was written `NAME => value`.
#[derive(Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: ArgumentValue,
}

#[derive(Debug)]
pub enum ArgumentValue {
    /// `TABLE t`, with the columns of its PARTITION BY.
    Table(TableReference, Vec<Name>),
    /// `DESCRIPTOR(column)`, which passes a column's name and not its values.
    Descriptor(Name),
    Expr(ParsedExpr),
}

/// Which rows a join emits, like Catalyst's `JoinType`. The last two cannot be written: only the
/// optimizer makes them, out of subqueries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Cross,
    LeftOuter,
    RightOuter,
    FullOuter,
    /// Emits each left row that has a match, once.
    LeftSemi,
    /// Emits each left row that has no match.
    LeftAnti,
    /// A left join that fails if a row has two matches, for a subquery that is used as a value.
    LeftSingle,
    /// Emits each left row once, with whether it has a match, for an EXISTS that is used as a
    /// value.
    Existence,
}

/// How a join says which rows match.
#[derive(Debug)]
pub enum JoinOn {
    Nothing,
    Condition(ParsedExpr),
    /// The sides must be equal in these columns.
    Using(Vec<Name>),
    /// The sides must be equal in all the columns whose names they share.
    Natural,
}

/// `PIVOT (aggregates FOR keys IN (cases))`, which turns rows into columns.
#[derive(Debug)]
pub struct Pivot {
    /// Each with its alias.
    pub aggregates: Vec<(ParsedExpr, Option<Name>)>,
    pub keys: Vec<Name>,
    /// For each new column, a value of each key, and the column's alias.
    pub cases: Vec<(Vec<ParsedExpr>, Option<Name>)>,
}

/// `UNPIVOT (values FOR label IN (sources))`, which turns columns into rows.
#[derive(Debug)]
pub struct Unpivot {
    /// Whether it says INCLUDE NULLS.
    pub keeps_nulls: bool,
    pub values: Vec<Name>,
    pub label: Name,
    /// For each new row, a column for each of the values, and what the row is labelled.
    pub sources: Vec<(Vec<Name>, Option<Name>)>,
}

/// `MATCH_RECOGNIZE (...)`, which searches rows as a regular expression searches characters.
#[derive(Debug)]
pub struct MatchRecognizeClause {
    pub partition_by: Vec<ParsedExpr>,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    /// The values to emit for each match, with their names.
    pub measures: Vec<(ParsedExpr, Name)>,
    pub skip: Skip<Name>,
    /// The variables that have to match one after another.
    pub pattern: Vec<(Name, Quantifier)>,
    /// How long a match may take.
    pub within: Option<ParsedExpr>,
    /// The condition that a row has to meet for each variable.
    pub definitions: Vec<(Name, ParsedExpr)>,
}

/// `AFTER MATCH SKIP`: where the search resumes after a match.
#[derive(Clone, Debug)]
pub enum Skip<Variable> {
    PastLastRow,
    /// At the row after the match's first, so that matches can overlap.
    ToNextRow,
    ToFirst(Variable),
    ToLast(Variable),
}

/// How many consecutive rows a pattern's variable takes, as in `B+` or `B{2,5}`.
#[derive(Clone, Copy, Debug)]
pub struct Quantifier {
    pub least: u32,
    pub most: Option<u32>,
    /// Whether a `?` follows, which asks for as few rows as possible.
    pub is_reluctant: bool,
}

impl Quantifier {
    pub fn is_optional(self) -> bool {
        self.least == 0 && self.most == Some(1)
    }

    /// Whether the variable takes every row that fits it, even one that would fit the next variable
    /// too. In Flink a plain `?` does not.
    pub fn is_greedy(self) -> bool {
        let is_exact = self.most == Some(self.least);
        !self.is_reluctant && !self.is_optional() && !is_exact
    }
}
