//! Flink's INSERT: as the last statement it is the job, and before that it gives a table rows to
//! read.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Analyzer;
use crate::base::error::{Class, Error, Result};
use crate::base::sorting;
use crate::data::{DataType, Direction, Row, Value};
use crate::expr::{Attribute, ClockReading, Comparison, Evaluator, Expr, ExprOp};
use crate::plan::catalog::RelationDefinition;
use crate::plan::connector::{self, INSERTED};
use crate::plan::table::TableOptions;
use crate::plan::window::WindowCalls;
use crate::plan::{
    Analyzed, FrameBound, Node, Plan, SinkTable, SortKey, Table, WindowCall, WindowFunction,
};
use crate::sql::ast::{Name, Query};

fn not_a_table(name: &Name) -> Error {
    Class::ExpectTableNotView.at(
        name.span,
        format!("`{}` is a view, and not a table.", name.text),
    )
}

impl<'a> Analyzer<'a> {
    pub fn insert_into_sink(
        &mut self,
        name: &Name,
        columns: &[Name],
        query: &'a Query,
    ) -> Result<(Analyzed, SinkTable)> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, .. } = &entry.definition else {
            return Err(not_a_table(name));
        };
        let (sink, fields) = SinkTable::declared(self.dialect, create, &mut self.warnings)?;
        Ok((
            self.stored_in(&name.text, &fields, columns, query)?,
            SinkTable {
                name: name.clone(),
                ..sink
            },
        ))
    }

    /// Turns the rows of an upsert table into changes, by keeping the last of each key.
    pub(super) fn latest_of_each_key(&mut self, rows: Rc<Plan>, key: &[Name]) -> Rc<Plan> {
        let partition = rows
            .output
            .iter()
            .filter(|column| key.iter().any(|name| *name.text == *column.name))
            .map(Attribute::expr)
            .collect();
        let arrival = self.named(
            "arrival",
            Expr::new(
                ExprOp::Clock(ClockReading::ProcessingTime),
                Vec::new(),
                DataType::Instant(3),
            ),
        );
        let order = vec![SortKey {
            expr: arrival.column.expr(),
            direction: Direction {
                descending: true,
                nulls_first: false,
            },
        }];
        let column = self.new_column("newness", DataType::BigInt);
        let is_newest = Expr::predicate(
            ExprOp::Compare(Comparison::Equal),
            vec![
                column.expr(),
                Expr::literal(Value::Int(1), DataType::BigInt),
            ],
        );
        let calls = vec![WindowCall {
            function: WindowFunction::RowNumber,
            frame: [FrameBound::Unbounded, FrameBound::Peers],
            column,
        }];
        rows.adding([arrival])
            .then(Node::Window(WindowCalls {
                partition,
                order,
                calls,
            }))
            .filtered(vec![is_newest])
            .keeping(&rows.output)
    }

    /// The rows of all such statements follow each other in one partition.
    pub(super) fn insert_values(
        &mut self,
        name: &Name,
        columns: &[Name],
        query: &'a Query,
    ) -> Result<()> {
        let entry = self.declared.require(self.dialect, name)?;
        let RelationDefinition::Table { create, loaded } = &entry.definition else {
            return Err(not_a_table(name));
        };
        let mut table = match loaded.take() {
            Some(table) => Rc::unwrap_or_clone(table),
            None => connector::load_for_insert(
                &TableOptions {
                    dialect: self.dialect,
                    create,
                },
                self.files,
                &mut self.warnings,
            )?,
        };
        if table
            .feed
            .as_ref()
            .is_some_and(|feed| feed.generator.is_some())
        {
            return Err(
                Class::WeirInvalidQuery.at(name.span, "A `datagen` table can only be read.")
            );
        }
        let plan = self
            .stored_in(&table.name, &table.fields, columns, query)?
            .plan;
        let (Node::Project(items), Node::Values(values)) = (&plan.node, &plan.input().node) else {
            return Err(Error::unsupported(
                "several jobs in one script: only the last INSERT can run a query",
            ));
        };
        connector::append_inserted(
            &mut table,
            Evaluator {
                dialect: self.dialect,
                layout: &plan.input().output,
            }
            .project(items, values)?,
        );
        if table.feed().keeps_last_of_key {
            keep_last_of_each_key(&mut table);
        }
        loaded.replace(Some(Rc::new(table)));
        Ok(())
    }
}

/// As a database does on an upsert.
fn keep_last_of_each_key(table: &mut Table) {
    let key = table.feed().primary_key.clone();
    for inserted in table
        .partitions
        .iter_mut()
        .filter(|partition| partition.file == INSERTED)
    {
        let keys = inserted.rows.select(&key);
        let last: BTreeMap<Row, u32> =
            sorting::tree((0..keys.rows()).map(|row| (keys.row(row), row as u32)));
        inserted.rows = inserted.rows.take(&sorting::distinct(last.into_values()));
    }
}
