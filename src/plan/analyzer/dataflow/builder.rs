//! Adds operators to the graph, and reads their outputs.
//!
//! Each reader of a stream gets columns with new ids, which match the stream's by position. So one
//! stream can be read many times, even by both sides of a join, and is still computed only once.

use std::rc::Rc;

use super::graph::{NewOperator, OpenedStream, OperatorSite, StreamHandle, UNTITLED, qualifier_of};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Field};
use crate::expr::{Attribute, NamedExpr};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::naming::number_duplicate_names;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::dataflow::{DataflowOperator, DataflowOperatorId, Outlet};
use crate::plan::{Node, Plan};

impl<'a> Analyzer<'a> {
    /// Adds an operator to the graph, and returns its main output.
    pub(super) fn add_operator(
        &mut self,
        operator: NewOperator,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let NewOperator {
            title,
            inputs,
            key,
            work,
            outputs,
            schedule,
        } = operator;
        let output = StreamHandle {
            outlet: Outlet {
                operator: DataflowOperatorId(self.graph.operators.len()),
                output: 0,
            },
            columns: outputs[0].clone(),
            key: Vec::new(),
            schedule,
        };
        let name = site.pipeline.name.text.as_str().into();
        self.graph.operators.push(DataflowOperator {
            name,
            title,
            span: site.span,
            inputs,
            key,
            work,
            outputs,
        });
        limits::BOXES
            .check(self.graph.operators.len() as u64)
            .map_err(|error| error.at(site.span))?;
        Ok(output)
    }

    /// Returns a plan that reads a stream, in columns that no other reader has.
    pub(super) fn read_stream(&mut self, stream: &StreamHandle) -> Rc<Plan> {
        let fields: Vec<Field> = stream.columns.iter().map(Field::from).collect();
        let columns = self.new_columns_with_lengths(&fields);
        self.stream_leaf(stream.outlet, columns)
    }

    /// Reads a stream as the input of the operator at `site`. Throughout a pipeline, the columns
    /// are qualified by the name of the pipeline's input.
    pub(super) fn open_stream(
        &mut self,
        stream: &StreamHandle,
        site: OperatorSite<'a>,
    ) -> OpenedStream {
        let rows = self.read_stream(stream);
        OpenedStream {
            scope: NameScope::new(qualifier_of(&site.pipeline.input), &rows.output),
            key: stream
                .key
                .iter()
                .map(|&position| rows.output[position].clone())
                .collect(),
            schedule: stream.schedule,
            rows,
        }
    }

    /// Adds a projection after the operator that has just been added. `items` read that operator's
    /// own output columns.
    pub(super) fn project_stream(
        &mut self,
        stream: StreamHandle,
        mut items: Vec<NamedExpr>,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        number_duplicate_names(&mut items);
        let plan = self
            .stream_leaf(stream.outlet, stream.columns)
            .then(Node::Project(items));
        let projection = NewOperator::plain(UNTITLED, plan, site).with_schedule(stream.schedule);
        self.add_operator(projection, site)
    }

    fn stream_leaf(&self, outlet: Outlet, columns: Vec<Attribute>) -> Rc<Plan> {
        let pipeline_name = self.graph.operators[outlet.operator.0].name.clone();
        Plan::with_output(Node::Stream(outlet, pipeline_name), Vec::new(), columns)
    }

    /// Creates a column with the name and the type of each of `columns`.
    pub(super) fn copy_columns(&mut self, columns: &[Attribute]) -> Vec<Attribute> {
        let fields: Vec<Field> = columns.iter().map(Field::from).collect();
        self.new_columns(&fields)
    }

    /// Returns `columns` followed by a new one.
    pub(super) fn with_new_column(
        &mut self,
        columns: &[Attribute],
        name: &str,
        data_type: DataType,
    ) -> Vec<Attribute> {
        let mut extended = columns.to_vec();
        extended.push(self.new_column(name, data_type));
        extended
    }

    /// Refuses to add a column called `name` to `columns` if they have one.
    pub(super) fn check_name_is_free(&self, columns: &[Attribute], name: &str) -> Result<()> {
        if columns
            .iter()
            .any(|column| self.dialect.same_name(&column.name, name))
        {
            let message = format!("There is already a column `{name}`.");
            return Err(Class::ColumnAlreadyExists.error(message));
        }
        Ok(())
    }
}
