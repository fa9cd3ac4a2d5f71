//! The graph of operators under construction, and the streams that connect them.
//!
//! Resolving an operator takes a [`StreamHandle`] and returns one for the operator's output, as a
//! method of Flink's `DataStream` does. Every operator goes through the same steps: it *opens* its
//! input, resolves its expressions against that [`OpenedStream`], and adds a [`NewOperator`] to the
//! graph. The methods for those steps are in `builder.rs`.

use std::rc::Rc;

use crate::base::error::{Class, Error, Span};
use crate::data::DataType;
use crate::expr::{Attribute, NamedExpr};
use crate::plan::Plan;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::dataflow::{DataflowOperator, DataflowOperatorId, OperatorWork, Outlet, Schedule};
use crate::sql::ast::{Name, TableKind, TableReference};
use crate::sql::dataflow::Pipeline;

/// The type of a row's event time, of a timer's time, and of a window's bounds.
pub(super) const TIME_TYPE: DataType = DataType::TimestampNtz(3);

/// The title of an operator that needs none of its own, such as a helper that the analyzer adds.
pub(super) const UNTITLED: &str = "";

/// The operators of all pipelines of a script. Flink's counterpart is `StreamGraph`.
#[derive(Default)]
pub struct PipelineGraph<'a> {
    /// The operators, by their ids.
    pub operators: Vec<DataflowOperator>,
    /// The pipelines that are being resolved. Each reads the one after it.
    pub(super) in_progress: Vec<&'a Pipeline>,
    pub(super) open_loops: Vec<OpenLoop<'a>>,
}

/// A LOOP whose feedback edge is still to be connected.
pub(super) struct OpenLoop<'a> {
    pub head: DataflowOperatorId,
    pub feedback: &'a Name,
}

/// One output of an operator, with what the next operator has to know of it. Flink's counterpart is
/// `DataStream`, or `KeyedStream` if it has a key.
#[derive(Clone)]
pub struct StreamHandle {
    pub(super) outlet: Outlet,
    pub(super) columns: Vec<Attribute>,
    /// The positions of the key among `columns`. It is empty except straight after a KEY BY.
    pub(super) key: Vec<usize>,
    /// Set if the stream comes in micro-batches.
    pub(super) schedule: Option<Schedule>,
}

/// Where an operator was written.
#[derive(Clone, Copy)]
pub(super) struct OperatorSite<'a> {
    pub pipeline: &'a Pipeline,
    pub span: Span,
}

/// A stream, as one operator reads it.
pub(super) struct OpenedStream {
    pub rows: Rc<Plan>,
    /// The columns of `rows`, for the operator's expressions.
    pub scope: NameScope,
    /// The key's columns among those of `rows`.
    pub key: Vec<Attribute>,
    pub schedule: Option<Schedule>,
}

/// An operator to add to the graph.
pub(super) struct NewOperator {
    pub title: &'static str,
    pub inputs: Vec<Rc<Plan>>,
    /// The columns by which the first input is partitioned.
    pub key: Vec<Attribute>,
    pub work: OperatorWork,
    /// The columns of the main output, and then those of each side output.
    pub outputs: Vec<Vec<Attribute>>,
    /// Set if the outputs come in micro-batches.
    pub schedule: Option<Schedule>,
}

impl NewOperator {
    /// An operator with one input, one output and no key.
    pub fn new(
        title: &'static str,
        input: Rc<Plan>,
        work: OperatorWork,
        output: Vec<Attribute>,
    ) -> Self {
        NewOperator {
            title,
            inputs: vec![input],
            key: Vec::new(),
            work,
            outputs: vec![output],
            schedule: None,
        }
    }

    /// An operator that does nothing but evaluate `plan`, such as a projection or a filter.
    pub fn plain(title: &'static str, plan: Rc<Plan>, site: OperatorSite<'_>) -> Self {
        let output = plan.output.clone();
        NewOperator::new(title, plan.at(site.span), OperatorWork::Plain, output)
    }

    pub fn keyed_by(self, key: Vec<Attribute>) -> Self {
        NewOperator { key, ..self }
    }

    pub fn with_schedule(self, schedule: Option<Schedule>) -> Self {
        NewOperator { schedule, ..self }
    }
}

/// The name that qualifies the columns of a table reference: its alias, or else its own name.
pub(super) fn qualifier_of(table: &TableReference) -> Option<&str> {
    match (&table.alias, &table.kind) {
        (Some(alias), _) => Some(&alias.name.text),
        (None, TableKind::Named(name)) => Some(&name.text),
        (None, _) => None,
    }
}

/// Passes `columns` through, leaving out each one whose name an earlier one has.
pub(super) fn first_of_each_name(columns: &[Attribute]) -> Vec<NamedExpr> {
    let mut items: Vec<NamedExpr> = Vec::new();
    for column in columns {
        if items
            .iter()
            .all(|earlier| earlier.column.name != column.name)
        {
            items.push(NamedExpr::passthrough(column));
        }
    }
    items
}

/// An error in the use of the notation. Spark and Flink have no class for it.
pub(super) fn invalid(message: impl Into<String>) -> Error {
    Class::WeirInvalidQuery.error(message)
}
