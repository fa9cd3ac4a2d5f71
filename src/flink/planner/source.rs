//! The leaves of a plan: tables, with their computed columns and watermarks, and VALUES.

use std::rc::Rc;

use super::stream::{ColumnRole, Stream};
use super::{Lowering, processing_times};
use crate::base::error::Result;
use crate::data::Batch;
use crate::expr::{Attribute, Named, types_of};
use crate::flink::connectors::{Source, WatermarkRule};
use crate::flink::graph::{Head, Parallelism};
use crate::flink::time::Clock;
use crate::plan::{Node, Plan};

impl Lowering<'_> {
    /// Each partition makes its own watermarks, so computed columns and the rule both belong inside
    /// the source.
    pub(super) fn source(&mut self, plan: &Plan) -> Result<Stream> {
        let Node::Watermark { time, expr } = &plan.node else {
            return self.read(plan, None);
        };
        let (scan, columns) = match &plan.input().node {
            Node::Project(items) => (plan.input().input(), items.clone()),
            _ => (plan.input(), plan.output.iter().map(Named::same).collect()),
        };
        let rule = WatermarkRule {
            stored: scan.output.clone(),
            columns: columns.clone(),
            time: time.clone(),
            expr: expr.clone(),
        };
        let copied: Vec<Option<&Attribute>> =
            columns.iter().map(|item| item.expr.as_column()).collect();
        let mut stream = self.read(scan, Some(rule))?.renamed(&plan.output, &copied);
        stream.roles.extend(
            processing_times(&columns).chain([(time.clone(), ColumnRole::Time(Clock::Event))]),
        );
        Ok(stream)
    }

    fn read(&mut self, leaf: &Plan, watermark: Option<WatermarkRule>) -> Result<Stream> {
        let (settings, mut stream) = (
            &self.script.settings,
            Stream {
                layout: leaf.output.clone(),
                ..Stream::default()
            },
        );
        let mut width = Parallelism::Job;
        let source = match &leaf.node {
            Node::Scan(table, columns) => {
                let feed = table.feed();
                let column = |stored: &usize| {
                    Some(leaf.output[columns.iter().position(|read| read == stored)?].clone())
                };
                stream.unique_key = feed
                    .primary_key
                    .iter()
                    .map(column)
                    .collect::<Option<Vec<_>>>()
                    .filter(|key| !key.is_empty());
                stream.updated_by = feed.is_changelog.then_some("a Debezium table");
                width = feed.parallelism.map_or(width, Parallelism::Fixed);
                Source::of_table(table, columns, settings, self.seed)?
            }
            Node::Values(rows) => Source::of_values(rows.clone(), settings),
            Node::OneRow => Source::of_values(Batch::unit(), settings),
            _ => Source::of_values(Batch::from_rows(types_of(&leaf.output), []), settings),
        };
        let title = format!("Source: {}", source.name());
        stream.from = vec![
            self.graph
                .add(
                    "source",
                    title,
                    Head::Source(Rc::new(Source {
                        watermark,
                        ..source
                    })),
                    width,
                )
                .into(),
        ];
        Ok(stream)
    }
}
