//! The operators that handle each row by itself: MAP, FILTER, FLAT MAP, TIMESTAMP, SPLIT and UNION.
//!
//! They stand for `map`, `filter`, `flatMap`, side outputs and `union` in Flink's DataStream API.
//! They also work on micro-batches, and then their output comes in the same batches as their input.

use super::expressions::StoreTarget;
use super::graph::{
    NewOperator, OpenedStream, OperatorSite, StreamHandle, TIME_TYPE, UNTITLED, invalid,
};
use crate::base::error::{Class, Result, comma_list};
use crate::data::{DataType, Field};
use crate::expr::functions::check_arity;
use crate::expr::{Attribute, Expr, types_of, typing};
use crate::plan::analyzer::Analyzer;
use crate::plan::dataflow::{Elements, OperatorWork};
use crate::plan::{Node, Plan};
use crate::sql::ast::{Name, ParsedExpr, SelectItem};

impl<'a> Analyzer<'a> {
    pub(super) fn resolve_map(
        &mut self,
        input: StreamHandle,
        items: &'a [SelectItem],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows,
            scope,
            schedule,
            ..
        } = self.open_unkeyed(input, site)?;
        let items = self.resolve_row_items(items, &scope, "MAP")?;
        let map = NewOperator::plain("Map", rows.then(Node::Project(items)), site);
        self.add_operator(map.with_schedule(schedule), site)
    }

    pub(super) fn resolve_filter(
        &mut self,
        input: StreamHandle,
        condition: &'a ParsedExpr,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows,
            scope,
            schedule,
            ..
        } = self.open_unkeyed(input, site)?;
        let condition = self.resolve_condition(condition, &scope, "FILTER")?;
        let filter = NewOperator::plain("Filter", rows.then(Node::Filter(condition)), site);
        self.add_operator(filter.with_schedule(schedule), site)
    }

    /// Resolves `FLAT MAP column IN function(arguments)`, which emits a row once for each element.
    /// Without a function, the arguments themselves are the elements.
    pub(super) fn resolve_flat_map(
        &mut self,
        input: StreamHandle,
        column: &Name,
        function: Option<&Name>,
        arguments: &'a [ParsedExpr],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows,
            scope,
            schedule,
            ..
        } = self.open_unkeyed(input, site)?;
        let mut values = Vec::new();
        for argument in arguments {
            values.push(self.resolve_value(argument, &scope)?);
        }
        let (elements, data_type) = self.flat_map_elements(function, values)?;
        let columns = self.with_named_column(&rows, column, data_type)?;
        let flat_map = NewOperator::new("Flat map", rows, OperatorWork::FlatMap(elements), columns);
        self.add_operator(flat_map.with_schedule(schedule), site)
    }

    /// Returns where the elements of a FLAT MAP come from, and their type.
    fn flat_map_elements(
        &self,
        function: Option<&Name>,
        values: Vec<Expr>,
    ) -> Result<(Elements, DataType)> {
        let Some(function) = function else {
            let values = typing::unify(self.dialect, "FLAT MAP", values)?;
            let data_type = values[0].data_type;
            return Ok((Elements::Listed(values), data_type));
        };
        let arguments_as = |data_type: DataType| -> Result<Vec<Expr>> {
            check_arity(&function.text, &(2..=2), values.len())?;
            let target = StoreTarget::ArgumentOf(&function.text);
            values
                .iter()
                .map(|value| self.cast_for_store(value.clone(), data_type, target))
                .collect()
        };
        match function.text.to_lowercase().as_str() {
            "split" => Ok((
                Elements::Pieces(arguments_as(DataType::String)?),
                DataType::String,
            )),
            "sequence" => Ok((
                Elements::Sequence(arguments_as(DataType::BigInt)?),
                DataType::BigInt,
            )),
            _ => {
                let message = "FLAT MAP takes its values from SPLIT(text, separator), \
                               SEQUENCE(first, last) or a list in parentheses.";
                Err(invalid(message).at(function.span))
            }
        }
    }

    /// Resolves `TIMESTAMP AS column`, which appends each row's event time to it.
    pub(super) fn resolve_timestamp(
        &mut self,
        input: StreamHandle,
        column: &Name,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream { rows, schedule, .. } = self.open_unkeyed(input, site)?;
        let columns = self.with_named_column(&rows, column, TIME_TYPE)?;
        let timestamp = NewOperator::new(UNTITLED, rows, OperatorWork::Timestamp, columns);
        self.add_operator(timestamp.with_schedule(schedule), site)
    }

    /// Resolves SPLIT, which has a side output for each condition. A row that meets none of them
    /// goes to the main output.
    pub(super) fn resolve_split(
        &mut self,
        input: StreamHandle,
        routes: &'a [(ParsedExpr, Name)],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows,
            scope,
            schedule,
            ..
        } = self.open_unkeyed(input, site)?;
        let mut conditions = Vec::new();
        for (condition, _) in routes {
            conditions.push(self.resolve_condition(condition, &scope, "WHEN")?);
        }
        let columns = rows.output.clone();
        let mut split = NewOperator::new(
            "Split",
            rows,
            OperatorWork::Split(conditions),
            columns.clone(),
        );
        split.outputs.extend(vec![columns; routes.len()]);
        let output = self.add_operator(split.with_schedule(schedule), site)?;
        self.bind_side_outputs(&output, routes.iter().map(|(_, name)| name))?;
        Ok(output)
    }

    /// Resolves UNION. Its output comes in micro-batches only if all its inputs do.
    pub(super) fn resolve_union(
        &mut self,
        input: StreamHandle,
        others: &[Name],
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let OpenedStream {
            rows, mut schedule, ..
        } = self.open_unkeyed(input, site)?;
        let mut inputs = vec![rows.clone()];
        for name in others {
            let other = self.resolve_stream(name, site)?;
            self.check_same_types(&other.columns, &rows.output)
                .map_err(|error| error.at(name.span))?;
            if other.schedule.is_none() {
                schedule = None;
            }
            inputs.push(self.read_stream(&other));
        }
        let fields: Vec<Field> = rows.output.iter().map(Field::from).collect();
        let plan = Plan::with_output(Node::Union, inputs, self.new_columns_with_lengths(&fields));
        let union = NewOperator::plain(UNTITLED, plan, site);
        self.add_operator(union.with_schedule(schedule), site)
    }

    /// As in Flink's DataStream API, and unlike in SQL, a union casts nothing.
    fn check_same_types(&self, given: &[Attribute], wanted: &[Attribute]) -> Result<()> {
        if types_of(given).eq(types_of(wanted)) {
            return Ok(());
        }
        let describe = |column: &Attribute| {
            format!(
                "{} {}",
                column.name,
                self.dialect.sql_type(column.data_type)
            )
        };
        let message = format!(
            "A union needs rows of one type. These are ({}), and the others ({}).",
            comma_list(given.iter().map(describe)),
            comma_list(wanted.iter().map(describe))
        );
        Err(Class::IncompatibleColumnType.error(message))
    }
}
