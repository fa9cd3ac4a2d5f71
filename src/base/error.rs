//! Diagnostics: what went wrong, under which name, and where in the user's text.
//!
//! An [`Error`] is for a mistake in a scenario, or for a query that fails as it would on the real
//! engine. A mistake in Weir itself is a panic. Like Spark's `SparkThrowable`, each error has a
//! stable [`Class`] for programs and tests, and a message for people:
//!
//! ```text
//! Class::DivideByZero.at(span, "Division by zero.")
//! ```
//!
//! The code that finds a problem often does not know where it was written. It leaves the span out,
//! and the first caller that does know adds it with [`Error::at`]. The line and the column are
//! worked out last, by whoever has the text.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A name is suggested only if at most half of its letters would have to be edited.
const LIKENESS_MIN: f64 = 0.5;

/// A range of bytes in the user's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span {
            start: self.start,
            end: last.end,
        }
    }

    /// The part of `text` that this span covers.
    pub fn of(self, text: &str) -> &str {
        &text[self.start..self.end]
    }
}

impl From<std::ops::Range<usize>> for Span {
    fn from(range: std::ops::Range<usize>) -> Self {
        Span {
            start: range.start,
            end: range.end,
        }
    }
}

/// The kind of a failure. Names without the `Weir` prefix are Spark's error conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Class {
    AggregateExpressionRequiredForPivot,
    AmbiguousReference,
    ArithmeticOverflow,
    AssignmentArityMismatch,
    CannotDecodeUrl,
    CannotMergeIncompatibleDataType,
    CannotParseTimestamp,
    CannotResolveStarExpand,
    CastInvalidInput,
    CastOverflow,
    CastOverflowInTableInsert,
    ColumnAlreadyExists,
    ColumnNotDefinedInTable,
    ConversionInvalidInput,
    CreateViewColumnArityMismatch,
    DatatypeMismatch,
    DatatypeMissingSize,
    DatetimeFieldOutOfBounds,
    DatetimeOverflow,
    DistinctWindowFunctionUnsupported,
    DivideByZero,
    DuplicatedCteNames,
    ExceedLimitLength,
    ExpectTableNotView,
    GroupByAggregate,
    GroupByPosAggregate,
    GroupByPosOutOfRange,
    GroupingColumnMismatch,
    GroupingIdColumnMismatch,
    IllegalDayOfWeek,
    IncompatibleColumnType,
    IncompatibleDataForTable,
    InconsistentBehaviorCrossVersion,
    InsertColumnArityMismatch,
    IntervalArithmeticOverflow,
    IntervalDividedByZero,
    InvalidArrayIndex,
    InvalidConfValue,
    InvalidDatetimePattern,
    InvalidEscapeChar,
    InvalidExtractField,
    InvalidFormat,
    InvalidIndexOfZero,
    InvalidInlineTable,
    InvalidIntervalFormat,
    InvalidLimitLikeExpression,
    InvalidNumericLiteralRange,
    InvalidParameterValue,
    InvalidRecursiveReference,
    InvalidRegexpReplace,
    InvalidSqlSyntax,
    InvalidSubqueryExpression,
    InvalidTimezone,
    InvalidTypedLiteral,
    InvalidUrl,
    InvalidUsageOfStarWithTableIdentifierInCount,
    InvalidWhereCondition,
    InvalidWithinGroupExpression,
    JoinConditionIsNotBooleanType,
    MalformedCharacterCoding,
    MalformedRecordInParsing,
    MissingAggregation,
    MissingGroupBy,
    MissingWindowSpecification,
    NestedAggregateFunction,
    NonFoldableArgument,
    NumColumnsMismatch,
    NumericValueOutOfRange,
    OrderByPosOutOfRange,
    ParseEmptyStatement,
    ParseSyntaxError,
    PathNotFound,
    PivotValueDataTypeMismatch,
    QualifyRequiresWindowFunction,
    RecursionLevelLimitExceeded,
    RecursionRowLimitExceeded,
    RecursiveView,
    RemainderByZero,
    ScalarSubqueryIsInGroupByOrAggregateFunction,
    ScalarSubqueryTooManyRows,
    SecondFunctionArgumentNotInteger,
    TableOrViewAlreadyExists,
    TableOrViewNotFound,
    TempTableOrViewAlreadyExists,
    TrailingCommaInSelect,
    UnclosedBracketedComment,
    UnexpectedInputType,
    UnionNotSupportedInRecursiveCte,
    UnpivotValueDataTypeMismatch,
    UnpivotValueSizeMismatch,
    UnresolvableTableValuedFunction,
    UnresolvedAllInGroupBy,
    UnresolvedColumn,
    UnresolvedRoutine,
    UnresolvedUsingColumnForJoin,
    UnsupportedDatatype,
    UnsupportedExprForOperator,
    UnsupportedExprForWindow,
    UnsupportedFeature,
    UnsupportedGroupingExpression,
    UnsupportedSubqueryExpressionCategory,
    UserRaisedException,
    WindowFunctionFrameNotOrdered,
    WindowFunctionNotAllowedInClause,
    WindowFunctionWithoutOverClause,
    WrongNumArgs,
    /// The command cannot write where it was told to.
    #[cfg(not(target_arch = "wasm32"))]
    WeirCannotWrite,
    /// A data file cannot be read as a table.
    WeirInvalidData,
    WeirInvalidLink,
    /// The real engine refuses this too, but has no error condition to name it by.
    WeirInvalidQuery,
    WeirInvalidScenario,
    /// A streaming job stopped for good.
    WeirJobFailed,
    /// One of Weir's stated limits was passed.
    WeirLimit,
    WeirUnknownSetting,
    /// The real engine accepts this and Weir does not implement it.
    WeirUnsupported,
}

impl Class {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self, message.into())
    }

    pub fn at(self, span: Span, message: impl Into<String>) -> Error {
        self.error(message).at(span)
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Why a scenario was refused, or why its query failed.
///
/// It serialises as the `error` object of a report: `class`, `message`, `line` and `column`.
#[derive(Clone, Debug, PartialEq, Serialize)]
// The fields are boxed, because every `?` would otherwise have code to copy them all.
#[serde(transparent)]
pub struct Error(Box<Diagnostic>);

/// The fields of an [`Error`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub(crate) class: Class,
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) span: Option<Span>,
    pub(crate) line: Option<u32>,
    pub(crate) column: Option<u32>,
}

impl Deref for Error {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut Diagnostic {
        &mut self.0
    }
}

impl Error {
    #[cold]
    #[inline(never)]
    fn new(class: Class, message: String) -> Error {
        Error(Box::new(Diagnostic {
            class,
            message,
            span: None,
            line: None,
            column: None,
        }))
    }

    /// Refuses something that the real engine accepts. `feature` completes the sentence "Weir does
    /// not support ... yet."
    pub(crate) fn unsupported(feature: impl fmt::Display) -> Error {
        Class::WeirUnsupported.error(format!("Weir does not support {feature} yet."))
    }

    /// Places the error, unless code nearer to the cause already has.
    pub(crate) fn at(mut self, span: impl Into<Option<Span>>) -> Error {
        self.span = self.span.or(span.into());
        self
    }

    /// Replaces the error's span, even if it has one.
    pub(crate) fn with_span(mut self, span: Option<Span>) -> Error {
        self.span = span;
        self
    }

    pub(crate) fn with_class(mut self, class: Class) -> Error {
        self.class = class;
        self
    }

    pub(crate) fn with_message(mut self, message: String) -> Error {
        self.message = message;
        self
    }

    pub(crate) fn into_message(self) -> String {
        self.0.message
    }

    /// Works out the line and column, both from 1, of the error's span in `text`.
    pub(crate) fn located_in(mut self, text: &str) -> Error {
        if let Some(before) = self.span.and_then(|span| text.get(..span.start)) {
            let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
            self.line = Some(before.matches('\n').count() as u32 + 1);
            self.column = Some(before[line_start..].chars().count() as u32 + 1);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "[{}] {}", self.class, self.message)?;
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(formatter, " (line {line}, column {column})"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Suggests the candidate nearest to a name that was not found, as " Did you mean `x`?". Returns an
/// empty string if none is near. Of equally near candidates, the last wins.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let name = name.to_lowercase();
    let likeness =
        |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
    let nearest = candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness >= LIKENESS_MIN)
        .max_by(|(one, _), (other, _)| one.total_cmp(other));
    match nearest {
        Some((_, nearest)) => format!(" Did you mean `{nearest}`?"),
        None => String::new(),
    }
}

/// Writes `items` with commas between them.
pub fn comma_list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    texts(&mut items.into_iter().map(|item| item.to_string())).join(", ")
}

/// Collects texts through a trait object. All callers then share one loop, which keeps the page's
/// download small.
#[inline(never)]
pub fn texts(items: &mut dyn Iterator<Item = String>) -> Vec<String> {
    items.collect()
}
