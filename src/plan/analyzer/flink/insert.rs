//! Flink's INSERT, which means two things in a script.
//!
//! As the last statement it is the job, and its table is the sink. Before that, it takes VALUES and
//! gives a source its rows: Weir connects to nothing, so these stand in for what the Kafka topic or
//! the database would hold. Flink plans a sink in `DynamicSinkUtils.convertSinkToRel`.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::error::{Class, Error, Result};
use crate::base::sorting;
use crate::data::{DataType, Direction, Row, Value};
use crate::expr::{Attribute, ClockReading, Comparison, Evaluator, Expr, ExprOp};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::statement::not_a_table;
use crate::plan::catalog::RelationDefinition;
use crate::plan::table::CreateTableOptions;
use crate::plan::window::WindowCalls;
use crate::plan::{
    Analyzed, FrameBound, Node, Plan, SinkTable, SortKey, Table, WindowCall, WindowFunction,
    connector,
};
use crate::sql::ast::{Name, Query};

impl<'a> Analyzer<'a> {
    /// Analyzes the INSERT that ends a script. The query's columns are fitted to the sink's.
    pub fn insert_into_sink(
        &mut self,
        name: &Name,
        column_list: &[Name],
        query: &'a Query,
    ) -> Result<(Analyzed, SinkTable)> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, .. } = &entry.definition else {
            return Err(not_a_table(name));
        };
        let (mut sink, fields) = SinkTable::declared(self.dialect, create, &mut self.warnings)?;
        // An error about the sink should point at the INSERT, and not at the CREATE.
        sink.name = name.clone();
        let query = self.resolve_insert_query(&name.text, &fields, column_list, query)?;
        Ok((query, sink))
    }

    /// Executes an `INSERT ... VALUES` before the job. The rows of all such statements follow each
    /// other in one partition of the table.
    pub(in crate::plan::analyzer) fn insert_source_rows(
        &mut self,
        name: &Name,
        column_list: &[Name],
        query: &'a Query,
    ) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            return Err(not_a_table(name));
        };
        let mut table = match loaded.take() {
            Some(table) => Rc::unwrap_or_clone(table),
            None => {
                let options = CreateTableOptions {
                    dialect: self.dialect,
                    create,
                };
                connector::load_for_insert(&options, self.files, &mut self.warnings)?
            }
        };
        if table
            .connector
            .as_ref()
            .is_some_and(|connector| connector.generator.is_some())
        {
            return Err(
                Class::WeirInvalidQuery.at(name.span, "A `datagen` table can only be read.")
            );
        }

        let plan = self
            .resolve_insert_query(&table.name, &table.fields, column_list, query)?
            .plan;
        let source = plan.input();
        let (Node::Project(casts), Node::Values(values)) = (&plan.node, &source.node) else {
            let feature = "several jobs in one script: only the last INSERT can run a query";
            return Err(Error::unsupported(feature));
        };
        let evaluator = Evaluator {
            dialect: self.dialect,
            layout: &source.output,
        };
        connector::append_inserted(&mut table, evaluator.project(casts, values)?);
        if table.connector().keeps_last_row_per_key {
            keep_last_row_of_each_key(&mut table);
        }
        loaded.replace(Some(Rc::new(table)));
        Ok(())
    }

    /// Turns the rows of an upsert source into a changelog, in which a new row for a key retracts
    /// the old one. Flink has an operator for this, `StreamExecChangelogNormalize`. Weir plans the
    /// equivalent deduplication: `ROW_NUMBER() OVER (PARTITION BY key ORDER BY PROCTIME() DESC) =
    /// 1`.
    pub(in crate::plan::analyzer) fn deduplicate_by_key(
        &mut self,
        rows: &Rc<Plan>,
        key: &[Name],
    ) -> Rc<Plan> {
        let is_key = |column: &&Attribute| key.iter().any(|name| *name.text == *column.name);
        let proctime = ExprOp::Clock(ClockReading::ProcessingTime);
        let arrival = self.alias(
            "arrival",
            Expr::new(proctime, Vec::new(), DataType::TimestampLtz(3)),
        );
        let row_number = self.new_column("newness", DataType::BigInt);

        let newest_first = SortKey {
            expr: arrival.column.expr(),
            direction: Direction {
                descending: true,
                nulls_first: false,
            },
        };
        let window = WindowCalls {
            partition: rows
                .output
                .iter()
                .filter(is_key)
                .map(Attribute::expr)
                .collect(),
            order: vec![newest_first],
            calls: vec![WindowCall {
                function: WindowFunction::RowNumber,
                frame: [FrameBound::Unbounded, FrameBound::Peers],
                column: row_number.clone(),
            }],
        };
        let one = Expr::literal(Value::Int(1), DataType::BigInt);
        let is_newest = Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            vec![row_number.expr(), one],
        );
        rows.adding([arrival])
            .then(Node::Window(window))
            .filtered(vec![is_newest])
            .keeping(&rows.output)
    }
}

/// Drops each inserted row whose primary key a later row has too, as a database does on an upsert.
fn keep_last_row_of_each_key(table: &mut Table) {
    let key_columns = table.connector().primary_key.clone();
    for partition in &mut table.files {
        if !partition.is_inserted() {
            continue;
        }
        let keys = partition.rows.select(&key_columns);
        let mut last_row_by_key: BTreeMap<Row, u32> = BTreeMap::new();
        for row in 0..keys.rows() {
            last_row_by_key.insert(keys.row(row), row as u32);
        }
        partition.rows = partition
            .rows
            .take(&sorting::distinct(last_row_by_key.into_values()));
    }
}
