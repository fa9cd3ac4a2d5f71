//! Statements, which are the parts of a script between its semicolons. All but the last set the
//! scene, and the last is the query to run.

use super::{Name, ParsedExpr, Query};
use crate::base::error::Span;
use crate::data::{DataType, Length};
use crate::sql::dataflow::{CreateAggregate, Pipeline};

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

impl Statement {
    /// The pipeline that this statement defines, if it is one.
    pub fn pipeline(&self) -> Option<&Pipeline> {
        match &self.kind {
            StatementKind::Pipeline(pipeline) => Some(pipeline),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub enum StatementKind {
    Set(Property),
    CreateTable(Box<CreateTable>),
    CreateView {
        name: Name,
        columns: Vec<Name>,
        existing: IfExists,
        query: Query,
    },
    /// `INSERT INTO` or `INSERT OVERWRITE`. Without `columns`, the query fills all of them.
    Insert {
        table: Name,
        columns: Vec<Name>,
        overwrites: bool,
        query: Query,
    },
    Analyze {
        table: Name,
        depth: Analysis,
    },
    /// `DROP TABLE` or `DROP VIEW`, where IF EXISTS says that it `may_be_missing`.
    Drop {
        name: Name,
        may_be_missing: bool,
    },
    Explain(ExplainMode, Query),
    /// A pipeline of Weir's own `dataflow` notation, or a `MERGE INTO`, which is parsed as one.
    Pipeline(Box<Pipeline>),
    /// Weir's own `CREATE AGGREGATE`.
    CreateAggregate(Box<CreateAggregate>),
    Query(Query),
}

/// How closely `ANALYZE TABLE ... COMPUTE STATISTICS` looks.
#[derive(Debug)]
pub enum Analysis {
    /// `NOSCAN`.
    Size,
    Rows,
    /// `FOR COLUMNS a, b`.
    Columns(Vec<Name>),
    /// `FOR ALL COLUMNS`.
    AllColumns,
}

/// What Spark's EXPLAIN shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExplainMode {
    /// The physical plan.
    Simple,
    /// The parsed, analyzed, optimized and physical plans.
    Extended,
    /// The optimized plan with its estimates, and the physical plan.
    Cost,
    /// The physical plan as an outline, followed by the details of each operator.
    Formatted,
}

/// A setting, or an option of a table.
#[derive(Debug)]
pub struct Property {
    pub key: Name,
    pub value: Name,
}

/// What a CREATE does when the name is taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IfExists {
    Fail,
    /// `OR REPLACE`.
    Replace,
    /// `IF NOT EXISTS`.
    Keep,
}

/// `CREATE TABLE` in either dialect. The parser has already merged in what a LIKE inherits.
#[derive(Debug)]
pub struct CreateTable {
    pub name: Name,
    pub existing: IfExists,
    pub columns: Vec<(Name, ColumnDefinition)>,
    /// `WATERMARK FOR column AS expression`.
    pub watermark: Option<(Name, ParsedExpr)>,
    pub primary_key: Vec<Name>,
    /// The columns that are `NOT NULL`.
    pub not_null: Vec<String>,
    /// The columns that are `METADATA VIRTUAL`.
    pub read_only: Vec<String>,
    /// Spark's `USING csv` and `LOCATION` arrive here too, as `format` and `path`.
    pub options: Vec<Property>,
    /// Whether it was declared as a temporary view, for which no catalog keeps statistics.
    pub is_view: bool,
    pub partitioned_by: Vec<Name>,
    /// The query of `CREATE TABLE ... AS`.
    pub query: Option<Query>,
}

impl CreateTable {
    /// A table of which only the name has been read so far.
    pub(in crate::sql) fn named(name: Name, existing: IfExists) -> CreateTable {
        CreateTable {
            name,
            existing,
            columns: Vec::new(),
            watermark: None,
            primary_key: Vec::new(),
            not_null: Vec::new(),
            read_only: Vec::new(),
            options: Vec::new(),
            is_view: false,
            partitioned_by: Vec::new(),
            query: None,
        }
    }
}

#[derive(Debug)]
pub enum ColumnDefinition {
    Stored(DataType, Length),
    /// Flink's `name AS expression`, which is computed from the stored columns as they are read.
    Computed(ParsedExpr),
}
