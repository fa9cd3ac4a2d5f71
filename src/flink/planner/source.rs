//! The leaves of a plan: Flink's `StreamExecTableSourceScan` and `StreamExecValues`.
//!
//! A stream's properties start here, from what its table declares. The format gives the changelog
//! mode, the PRIMARY KEY the unique key, and a WATERMARK or `PROCTIME()` the time attributes.

use std::rc::Rc;

use super::column_role::ColumnRole;
use super::extension::PlannerExtension;
use super::stream::{ChangelogKind, Stream};
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::data::Batch;
use crate::expr::{Attribute, NamedExpr, types_of};
use crate::flink::connectors::source::{Source, WatermarkRule};
use crate::flink::graph::{Head, Parallelism};
use crate::flink::time::Clock;
use crate::plan::{Node, Plan, Table};

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// Each partition has to make its own watermarks, so the rule moves into the source, and with
    /// it the computed columns that it may read. Flink does that in
    /// `PushWatermarkIntoTableSourceScanRule`.
    pub(super) fn translate_source(&mut self, plan: &Plan) -> Result<Stream> {
        let Node::Watermark { time, expr } = &plan.node else {
            return self.add_source(plan, None);
        };
        let (scan, columns) = match &plan.input().node {
            Node::Project(items) => (plan.input().input(), items.clone()),
            _ => (
                plan.input(),
                plan.output.iter().map(NamedExpr::passthrough).collect(),
            ),
        };
        let rule = WatermarkRule {
            stored: scan.output.clone(),
            columns: columns.clone(),
            time: time.clone(),
            expr: expr.clone(),
        };
        let mut stream = self
            .add_source(scan, Some(rule))?
            .projected(&plan.output, &columns);
        stream
            .roles
            .push((time.clone(), ColumnRole::Time(Clock::Event)));
        Ok(stream)
    }

    fn add_source(&mut self, leaf: &Plan, watermark: Option<WatermarkRule>) -> Result<Stream> {
        let settings = self.settings();
        let mut source = match &leaf.node {
            Node::Scan(table, columns) => Source::of_table(table, columns, settings, self.seed)?,
            Node::Values(rows) => Source::of_values(rows.clone(), settings),
            Node::OneRow => Source::of_values(Batch::unit(), settings),
            _ => Source::of_values(Batch::from_rows(types_of(&leaf.output), []), settings),
        };
        source.watermark = watermark;

        let own_parallelism = source
            .table
            .as_ref()
            .and_then(|table| table.connector().parallelism);
        let parallelism = own_parallelism.map_or(Parallelism::Job, Parallelism::Fixed);
        let title = format!("Source: {}", source.name());
        let vertex =
            self.builder
                .add_vertex("source", title, Head::Source(Rc::new(source)), parallelism);

        let mut stream = Stream::new(vertex, &leaf.output);
        if let Node::Scan(table, columns) = &leaf.node {
            stream.unique_key = primary_key(table, columns, &leaf.output);
            if table.connector().is_changelog {
                stream.changelog = ChangelogKind::Updating("a Debezium table");
            }
        }
        Ok(stream)
    }
}

/// The table's primary key among a scan's output, if it has one and the scan reads all of it.
fn primary_key(
    table: &Table,
    columns_read: &[usize],
    output: &[Attribute],
) -> Option<Vec<Attribute>> {
    let mut key = Vec::new();
    for column in &table.connector().primary_key {
        let position = columns_read.iter().position(|read| read == column)?;
        key.push(output[position].clone());
    }
    (!key.is_empty()).then_some(key)
}
