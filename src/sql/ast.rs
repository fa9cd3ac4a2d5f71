//! The syntax tree: what was written, with no name looked up and no type known.

use super::boxes::{CreateAggregate, Pipeline};
use crate::base::error::Span;
use crate::data::{DataType, Direction, Length, Value};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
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
    Drop {
        name: Name,
        may_be_missing: bool,
    },
    Explain(ExplainMode, Query),
    Pipeline(Box<Pipeline>),
    CreateAggregate(Box<CreateAggregate>),
    Query(Query),
}

/// How closely `ANALYZE TABLE` looks.
#[derive(Debug)]
pub enum Analysis {
    Size,
    Rows,
    Columns(Vec<Name>),
    AllColumns,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExplainMode {
    Simple,
    Extended,
    Cost,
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
    Replace,
    Keep,
}

#[derive(Debug)]
pub struct CreateTable {
    pub name: Name,
    pub existing: IfExists,
    pub columns: Vec<(Name, ColumnDefinition)>,
    pub watermark: Option<(Name, ParsedExpr)>,
    pub primary_key: Vec<Name>,
    pub not_null: Vec<String>,
    /// The columns that are `METADATA VIRTUAL`.
    pub read_only: Vec<String>,
    /// Spark's `USING csv` and `LOCATION` arrive here too, as `format` and `path`.
    pub options: Vec<Property>,
    /// Whether it was declared as a temporary view, which no catalog keeps statistics for.
    pub is_view: bool,
    pub partitioned_by: Vec<Name>,
    /// The query of `CREATE TABLE ... AS`.
    pub query: Option<Query>,
}

#[derive(Debug)]
pub enum ColumnDefinition {
    Stored(DataType, Length),
    Computed(ParsedExpr),
}

#[derive(Debug)]
pub struct Query {
    pub with: Vec<(Alias, Query)>,
    pub is_recursive: bool,
    pub body: QueryBody,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    /// Whether that order holds only within each partition, as after SORT BY.
    pub sorts_locally: bool,
    pub distribute_by: Vec<ParsedExpr>,
    pub limit: Option<ParsedExpr>,
    pub offset: Option<ParsedExpr>,
    pub span: Span,
}

impl Query {
    /// A query with no clause around its body.
    pub fn of(body: QueryBody, span: Span) -> Query {
        let (with, is_recursive, order_by, sorts_locally, distribute_by, limit, offset) =
            Default::default();
        Query {
            with,
            is_recursive,
            body,
            order_by,
            sorts_locally,
            distribute_by,
            limit,
            offset,
            span,
        }
    }
}

#[derive(Debug)]
pub enum QueryBody {
    Select(Box<Select>),
    Values(Vec<Vec<ParsedExpr>>),
    Set {
        operator: SetOperator,
        sides: Box<[QueryBody; 2]>,
        all: bool,
        span: Span,
    },
    Nested(Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Default)]
pub struct Select {
    pub hints: Vec<Hint>,
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    pub from: Option<TableReference>,
    pub filter: Option<ParsedExpr>,
    pub group_by: Vec<ParsedExpr>,
    /// Each set as positions in `group_by`. ROLLUP and CUBE are spelt out.
    pub grouping_sets: Option<Vec<Vec<usize>>>,
    pub having: Option<ParsedExpr>,
    pub windows: Vec<(Name, OverClause)>,
    pub qualify: Option<ParsedExpr>,
}

/// A window: given by its `name`, or written out.
#[derive(Clone, Debug, Default)]
pub struct OverClause {
    pub name: Option<Name>,
    pub partition_by: Vec<ParsedExpr>,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    pub frame: Option<WindowFrame>,
}

#[derive(Clone, Debug)]
pub struct WindowFrame {
    /// ROWS, as against RANGE.
    pub by_rows: bool,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Debug)]
pub enum Bound {
    Unbounded,
    Current,
    Offset { distance: ParsedExpr, follows: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubqueryKind {
    Value,
    Exists,
    /// The expression's arguments are the values before IN.
    In,
}

#[derive(Debug)]
pub struct Hint {
    pub name: Name,
    pub arguments: Vec<ParsedExpr>,
}

#[derive(Debug)]
pub enum SelectItem {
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

/// `AS name (columns)`.
#[derive(Debug)]
pub struct Alias {
    pub name: Name,
    pub columns: Vec<Name>,
}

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

/// `MATCH_RECOGNIZE (...)`.
#[derive(Debug)]
pub struct MatchRecognizeClause {
    pub partition_by: Vec<ParsedExpr>,
    pub order_by: Vec<(ParsedExpr, Direction)>,
    pub measures: Vec<(ParsedExpr, Name)>,
    pub skip: Skip<Name>,
    pub pattern: Vec<(Name, Quantifier)>,
    pub within: Option<ParsedExpr>,
    pub definitions: Vec<(Name, ParsedExpr)>,
}

/// Where the search goes on after a match.
#[derive(Clone, Debug)]
pub enum Skip<Variable> {
    PastLastRow,
    ToNextRow,
    ToFirst(Variable),
    ToLast(Variable),
}

/// How many rows in a row a pattern's variable takes.
#[derive(Clone, Copy, Debug)]
pub struct Quantifier {
    pub least: u32,
    pub most: Option<u32>,
    pub is_reluctant: bool,
}

impl Quantifier {
    pub fn is_optional(self) -> bool {
        (self.least, self.most) == (0, Some(1))
    }

    /// Whether it keeps every row that fits it from the next variable. In Flink a plain `?` does
    /// not.
    pub fn is_greedy(self) -> bool {
        !self.is_reluctant && !self.is_optional() && self.most != Some(self.least)
    }
}

/// `PIVOT (aggregates FOR keys IN (cases))`.
#[derive(Debug)]
pub struct Pivot {
    pub aggregates: Vec<(ParsedExpr, Option<Name>)>,
    pub keys: Vec<Name>,
    /// For each new column, a value of each key.
    pub cases: Vec<(Vec<ParsedExpr>, Option<Name>)>,
}

/// `UNPIVOT (values FOR label IN (sources))`.
#[derive(Debug)]
pub struct Unpivot {
    pub keeps_nulls: bool,
    pub values: Vec<Name>,
    pub label: Name,
    /// For each new row, a column for each value.
    pub sources: Vec<(Vec<Name>, Option<Name>)>,
}

/// An argument of a table function, with its name if it was written `NAME => value`.
#[derive(Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: ArgumentValue,
}

#[derive(Debug)]
pub enum ArgumentValue {
    /// With the columns of its PARTITION BY.
    Table(TableReference, Vec<Name>),
    Descriptor(Name),
    Expr(ParsedExpr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Cross,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    LeftAnti,
    /// A left join that fails if a row has two matches: a subquery used as a value.
    LeftSingle,
    /// Gives each left row once, with whether it has a match: an EXISTS used as a value.
    Existence,
}

#[derive(Debug)]
pub enum JoinOn {
    Nothing,
    Condition(ParsedExpr),
    Using(Vec<Name>),
    Natural,
}

#[derive(Clone, Debug)]
pub struct ParsedExpr {
    pub kind: ExprKind,
    pub args: Vec<ParsedExpr>,
    pub span: Span,
    /// The levels of the tree below here, which the parser limits so that later passes can recurse.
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
    /// Of one field each of two rows, as in `(a, b) = (1, 2)`.
    CompareFields(Comparison),
    And,
    Or,
    Not,
    Negate,
    IsNull,
    /// Value, low, high.
    Between,
    /// Value, then the list.
    In,
    /// Pairs of WHEN and THEN, then the ELSE if the count is odd. With `operand`, that comes first.
    Case {
        operand: bool,
    },
    Cast {
        to: DataType,
        null_on_error: bool,
    },
    Call(Box<FunctionCall>),
    Subquery(SubqueryKind, std::rc::Rc<Query>),
}

#[derive(Clone, Debug)]
pub struct FunctionCall {
    pub name: Name,
    pub distinct: bool,
    pub filter: Option<ParsedExpr>,
    pub ignores_nulls: bool,
    pub within_group: Vec<(ParsedExpr, Direction)>,
    pub over: Option<OverClause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Spark's `div`.
    IntegerDivide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    /// `<=>`: equal, or both NULL.
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Arithmetic {
    pub fn symbol(self) -> &'static str {
        match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Remainder => "%",
            Arithmetic::IntegerDivide => "div",
        }
    }
}

impl Comparison {
    pub fn symbol(self) -> &'static str {
        match self {
            Comparison::Equal => "=",
            Comparison::NullSafeEqual => "<=>",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        }
    }
}

impl Statement {
    pub fn pipeline(&self) -> Option<&Pipeline> {
        if let StatementKind::Pipeline(pipeline) = &self.kind {
            Some(pipeline)
        } else {
            None
        }
    }
}
