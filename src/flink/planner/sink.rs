//! Fits a query's changes to what its sink can take: Flink's `StreamExecSink`.
//!
//! - An *append* sink, such as a file, cannot remove a row. A query with updates is refused.
//! - A *retract* sink takes every kind of change as it comes.
//! - An *upsert* sink overwrites rows by a key, so the last change of each key has to be the right
//!   one. It is if that key is the stream's upsert key. Otherwise a retraction could arrive after
//!   the row that replaces it, and delete that row, so a `SinkUpsertMaterializer` goes first.

use std::rc::Rc;

use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream};
use super::stream_planner::StreamPlanner;
use crate::base::error::{Class, Error, Result};
use crate::base::settings::{self, SinkKind, UpsertMaterialize};
use crate::expr::{Attribute, types_of};
use crate::flink::connectors::{Rolling, Sink};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{MaterializerInput, SinkUpsertMaterializer, Stamp};
use crate::plan::{Accepts, Guarantee};
use crate::sim::Duration;

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// Writes a stream to the table of the script's INSERT, or else shows it as the result.
    pub fn add_sink(&mut self, mut stream: Stream) -> Result<()> {
        if self.is_batch && stream.has_updates() {
            stream = self.add_final_table(stream);
        }
        self.check_sink_takes_changes(&stream)?;
        let upsert_key = self.sink_upsert_key(&stream)?;
        stream = self.enforce_constraints(stream);
        if let Some(key) = self.key_to_materialize(&stream, upsert_key.as_deref()) {
            stream = self.add_upsert_materializer(stream, &key);
        }
        if upsert_key.is_some() {
            // A row that replaces another has to stay behind it, as a retraction has to.
            stream.changelog = stream.changelog.or(ChangelogKind::Updating("an upsert"));
        }

        let columns = stream.materialized_columns();
        if columns != stream.columns() {
            self.builder.chain(&stream, stream.projection(columns));
        }
        let sink = self.configure_sink(&stream, upsert_key.as_deref());
        let title = match &self.script.sink {
            Some(table) => format!("Sink: {}", table.name.text),
            None => "Sink".into(),
        };
        let is_parallel = self.settings().get(&settings::SINK_PARALLEL)
            && self.builder.has_job_parallelism(&stream);
        let parallelism = if is_parallel {
            Parallelism::Job
        } else {
            Parallelism::Fixed(1)
        };
        let vertex = self
            .builder
            .add_vertex("sink", title, Head::Sink(Rc::new(sink)), parallelism);
        self.builder.connect(&stream, vertex, 0, &Exchange::Forward);
        Ok(())
    }

    fn check_sink_takes_changes(&self, stream: &Stream) -> Result<()> {
        let ChangelogKind::Updating(cause) = stream.changelog else {
            return Ok(());
        };
        if self.sink_accepts() != Accepts::Inserts
            && self.stated_sink_kind() != Some(SinkKind::Append)
        {
            return Ok(());
        }
        let sink = match &self.script.sink {
            Some(table) => format!("The table `{}`", table.name.text),
            None => "An append sink".into(),
        };
        Err(self.sink_refusal(format!(
            "{sink} takes only inserts, and {cause} takes back rows that it has given. Write to \
             an upsert sink, which has a primary key, or bound the query with a window."
        )))
    }

    /// The key by which the sink replaces rows, if it does: its primary key, or else the stream's
    /// own.
    fn sink_upsert_key(&self, stream: &Stream) -> Result<Option<Vec<Attribute>>> {
        if self.sink_accepts() != Accepts::Upserts
            && self.stated_sink_kind() != Some(SinkKind::Upsert)
        {
            return Ok(None);
        }
        match self
            .sink_primary_key(stream)
            .or_else(|| stream.unique_key.clone())
        {
            Some(key) => Ok(Some(key)),
            None => Err(self.sink_refusal(
                "An upsert sink needs a key, and the result has none. Select all the columns of \
                 the GROUP BY, or INSERT INTO a table with a PRIMARY KEY.",
            )),
        }
    }

    /// The key of the materializer, if `table.exec.sink.upsert-materialize` calls for one.
    fn key_to_materialize(
        &self,
        stream: &Stream,
        upsert_key: Option<&[Attribute]>,
    ) -> Option<Vec<Attribute>> {
        let mode = self.settings().get(&settings::UPSERT_MATERIALIZE);
        if mode == UpsertMaterialize::None {
            return None;
        }
        if mode == UpsertMaterialize::Force
            && !self.is_batch
            && let Some(primary_key) = self.sink_primary_key(stream)
        {
            return Some(primary_key);
        }
        let key = upsert_key?;
        let is_needed = stream.has_updates() && !stream.has_upsert_key(key);
        is_needed.then(|| key.to_vec())
    }

    fn add_upsert_materializer(&mut self, stream: Stream, key: &[Attribute]) -> Stream {
        // Flink plans no `-U` for an upsert sink that has the query's own key.
        let changes =
            if self.sink_accepts() == Accepts::Upserts && can_drop_update_before(&stream, key) {
                MaterializerInput::Upserts
            } else {
                MaterializerInput::Retractions
            };
        let node = StatefulNode::new(
            "upsert",
            "Materialise",
            Stamp::None,
            SinkUpsertMaterializer(changes),
        );
        let input = OperatorInput::of_rows(&stream, key.iter().map(Attribute::expr).collect());
        let output = self.add_keyed(node, vec![input], &stream.layout);
        Stream {
            changelog: ChangelogKind::Updating("an upsert"),
            ..output
        }
    }

    fn configure_sink(&self, stream: &Stream, upsert_key: Option<&[Attribute]>) -> Sink {
        Sink {
            column_types: types_of(&stream.layout).collect(),
            is_transactional: self.is_sink_transactional(),
            rolling: self.sink_rolling(),
            upsert_key: upsert_key.map(|key| stream.positions_of(key)),
            skips_update_before: upsert_key.is_some_and(|key| can_drop_update_before(stream, key)),
            required: self.not_null_columns(),
            keeps_rows: self
                .script
                .sink
                .as_ref()
                .is_none_or(|table| table.keeps_rows),
            row_time: self.settings().get(&settings::SINK_ROW_TIME),
        }
    }

    /// The setting overrules the connector. Without either, a result shows as Flink's SQL client
    /// shows it: at each checkpoint, if there are checkpoints.
    fn is_sink_transactional(&self) -> bool {
        if let Some(kind) = self.stated_sink_kind() {
            return kind == SinkKind::Transactional;
        }
        if let Some(table) = &self.script.sink {
            return table.guarantee.is_transactional();
        }
        let interval = self.settings().get(&settings::CHECKPOINT_INTERVAL);
        interval.and_then(Duration::unless_zero).is_some()
    }

    /// `None` unless the sink writes files that stay open across checkpoints.
    fn sink_rolling(&self) -> Option<Rolling> {
        let is_overruled = self.stated_sink_kind().is_some();
        match self.script.sink.as_ref()?.guarantee {
            Guarantee::Files(Some(policy)) if !is_overruled => Some(Rolling {
                policy,
                dialect: self.script.dialect,
                fields: self.script.fields.clone(),
            }),
            _ => None,
        }
    }

    /// The stream's columns that make up the sink's primary key, if it declares one.
    fn sink_primary_key(&self, stream: &Stream) -> Option<Vec<Attribute>> {
        let positions = &self.script.sink.as_ref()?.primary_key;
        let key = positions
            .iter()
            .map(|&position| stream.layout[position].clone());
        (!positions.is_empty()).then(|| key.collect())
    }

    fn sink_accepts(&self) -> Accepts {
        self.script
            .sink
            .as_ref()
            .map_or(Accepts::Everything, |table| table.accepts)
    }

    fn stated_sink_kind(&self) -> Option<SinkKind> {
        self.settings().get(&settings::SINK_KIND)
    }

    fn sink_refusal(&self, message: impl Into<String>) -> Error {
        let span = self.script.sink.as_ref().map(|table| table.name.span);
        Class::WeirInvalidQuery.error(message).at(span)
    }
}

/// A `-U` is needless if a `+U` is sure to follow and overwrite the same key.
fn can_drop_update_before(stream: &Stream, key: &[Attribute]) -> bool {
    stream.pairs_updates && stream.has_upsert_key(key)
}
