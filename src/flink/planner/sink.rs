//! Fits a query's changes to what its sink can take.

use std::rc::Rc;

use super::Lowering;
use super::stream::Stream;
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::settings::SinkKind;
use crate::data::Direction;
use crate::expr::Attribute;
use crate::flink::connectors::{Rolling, Sink};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::StatelessOperator;
use crate::plan::{Accepts, Guarantee, SortKey};
use crate::sim::Duration;

impl Lowering<'_> {
    pub(super) fn sink(&mut self, mut stream: Stream) -> Result<()> {
        let (settings, table) = (&self.script.settings, self.script.sink.as_ref());
        let is_kind = |kind: SinkKind| settings.get(&settings::SINK_KIND) == Some(kind);
        let refusal = |message: String| {
            Class::WeirInvalidQuery
                .error(message)
                .at(table.map(|it| it.name.span))
        };
        if self.is_batch && stream.updated_by.is_some() {
            let by = |column: &Attribute| SortKey {
                expr: column.expr(),
                direction: Direction::ASCENDING,
            };
            let keys: Vec<SortKey> = stream.layout.iter().map(by).collect();
            stream = self.hold_to_end(stream, &keys);
        }
        let accepts = table.map_or(Accepts::Everything, |table| table.accepts);
        if let Some(cause) = stream
            .updated_by
            .filter(|_| accepts == Accepts::Inserts || is_kind(SinkKind::Append))
        {
            let name = table.map_or("An append sink".into(), |table| {
                format!("The table `{}`", table.name.text)
            });
            return Err(refusal(format!(
                "{name} takes only inserts, and {cause} takes back rows that it has given. Write \
                 to an upsert sink, which has a primary key, or bound the query with a window."
            )));
        }

        let declared = table.map(|table| {
            table
                .primary_key
                .iter()
                .map(|&at| stream.layout[at].clone())
                .collect::<Vec<_>>()
        });
        let key = match declared
            .filter(|key| !key.is_empty())
            .or(stream.unique_key.clone())
        {
            _ if accepts != Accepts::Upserts && !is_kind(SinkKind::Upsert) => None,
            None => {
                return Err(refusal(
                    "An upsert sink needs a key, and the result has none. Select all the columns \
                     of the GROUP BY, or INSERT INTO a table with a PRIMARY KEY."
                        .into(),
                ));
            }
            key => key,
        };
        stream = self.enforce_constraints(stream);
        stream = self.materialized(stream, key.as_deref());

        let has_checkpoints = settings
            .get(&settings::CHECKPOINT_INTERVAL)
            .unwrap_or_default()
            > Duration::ZERO;
        // The setting overrules the connector. Without either, a result shows as Flink's client
        // shows it.
        let is_transactional = match (settings.get(&settings::SINK_KIND), table) {
            (Some(_), _) => is_kind(SinkKind::Transactional),
            (None, Some(table)) => table.guarantee.is_transactional(),
            (None, None) => has_checkpoints,
        };
        // A row that replaces another has to stay behind it, as a retraction has to.
        stream.updated_by = stream.updated_by.or(key.as_ref().map(|_| "an upsert"));
        let sink = Sink {
            is_transactional,
            rolling: self.rolling(),
            skips_update_before: stream.pairs_updates
                && key.as_ref().is_some_and(|key| stream.is_keyed_by(key)),
            upsert_key: key.map(|key| {
                key.iter()
                    .map(|column| column.position_in(&stream.layout))
                    .collect()
            }),
            required: self.required_columns(),
            keeps_rows: table.is_none_or(|table| table.keeps_rows),
            row_time: settings.get(&settings::SINK_ROW_TIME),
        };
        let exprs: Vec<_> = stream
            .columns()
            .iter()
            .map(|column| stream.reading(column))
            .collect();
        if exprs != stream.columns() {
            self.chain(
                &stream,
                StatelessOperator::Project {
                    layout: stream.layout.clone(),
                    exprs,
                },
            );
        }
        let title = table.map_or("Sink".into(), |table| format!("Sink: {}", table.name.text));
        let is_parallel = settings.get(&settings::SINK_PARALLEL)
            && stream
                .from
                .iter()
                .all(|sender| self.graph.vertex(sender.vertex).width == Parallelism::Job);
        let width = if is_parallel {
            Parallelism::Job
        } else {
            Parallelism::Fixed(1)
        };
        let vertex = self
            .graph
            .add("sink", title, Head::Sink(Rc::new(sink)), width);
        self.connect(&stream, vertex, 0, &Exchange::Forward);
        Ok(())
    }

    /// `None` unless the sink writes files that stay open across checkpoints.
    fn rolling(&self) -> Option<Rolling> {
        let is_overruled = self.script.settings.get(&settings::SINK_KIND).is_some();
        match self.script.sink.as_ref()?.guarantee {
            Guarantee::Files(Some(policy)) if !is_overruled => Some(Rolling {
                policy,
                dialect: self.dialect,
                fields: self.script.fields.clone(),
            }),
            _ => None,
        }
    }
}
