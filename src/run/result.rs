//! A run's result, as a table of text.
//!
//! For a batch query that is the rows that the driver has collected. For a stream it is the table
//! that readers of the sink see at this moment. For processes it is the snapshot.

use std::ops::Range;

use serde::Serialize;

use super::world::{Run, World};
use crate::data::{Field, Value};
use crate::flink::runtime::Job;
use crate::snapshots::{ProcessNetwork, SystemPart};
use crate::spark::Execution;

/// One row, as the dialect's `CAST(x AS STRING)` prints it. `None` is NULL.
pub type TextRow = Vec<Option<String>>;

/// The columns of the result of processes.
const SNAPSHOT_COLUMNS: [&str; 3] = ["kind", "name", "state"];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ResultColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

impl Run {
    pub(crate) fn columns(&self) -> Vec<ResultColumn> {
        let Some(script) = self.script() else {
            let column = |name: &str| ResultColumn {
                name: name.into(),
                type_name: "STRING".into(),
            };
            return SNAPSHOT_COLUMNS.map(column).into();
        };
        let column = |field: &Field| ResultColumn {
            name: field.name.clone(),
            type_name: script.dialect.column_type(field.data_type, field.length),
        };
        script.fields.iter().map(column).collect()
    }

    /// How many rows, or changes to rows, have reached the outside. This is cheap to ask, and grows
    /// whenever the result changes.
    pub fn rows_shown(&self) -> u64 {
        match &self.world {
            World::Batch(execution) => {
                let stats = execution.result_stage().and_then(|stage| stage.measured());
                stats.map_or(0, |stats| stats.rows)
            }
            World::Stream(stream) => stream.job().external().sinks.change_count(),
            World::Processes(network) => network.snapshot.parts_saved() as u64,
        }
    }

    /// How many rows can be seen from outside at this moment, and those at the `wanted` positions.
    pub fn result(&self, wanted: Range<usize>) -> (u64, Vec<TextRow>) {
        match &self.world {
            World::Batch(execution) => collected_rows(execution, wanted),
            World::Stream(stream) => sink_rows(stream.job(), wanted),
            World::Processes(network) => snapshot_rows(network, wanted),
        }
    }

    pub(super) fn all_rows(&self) -> Vec<TextRow> {
        let (_, rows) = self.result(0..usize::MAX);
        rows
    }
}

/// A query shows nothing until its last stage is done.
fn collected_rows(execution: &Execution, wanted: Range<usize>) -> (u64, Vec<TextRow>) {
    let Some(stage) = execution.result_stage().filter(|stage| stage.is_done()) else {
        return (0, Vec::new());
    };
    let rows = stage
        .collected()
        .flat_map(|batch| (0..batch.rows()).map(move |row| (batch, row)));
    let printed =
        within(rows, wanted).map(|(batch, row)| execution.script.print_row(batch.cells(row)));
    (stage.stats.rows, printed.collect())
}

fn sink_rows(job: &Job, wanted: Range<usize>) -> (u64, Vec<TextRow>) {
    let plan = job.plan();
    let table = job.table(plan.graph.result_sink());
    let printed =
        within(table.iter(), wanted).map(|row| plan.script.print_row(row.iter().map(Value::cell)));
    (table.len() as u64, printed.collect())
}

/// The snapshot as it stands: a row for each process, and then for each channel.
fn snapshot_rows(network: &ProcessNetwork, wanted: Range<usize>) -> (u64, Vec<TextRow>) {
    let system = &*network.system;
    let row = |part: SystemPart| {
        let kind = match part {
            SystemPart::Process(_) => "process",
            SystemPart::Channel(_) => "channel",
        };
        vec![
            Some(kind.into()),
            Some(system.name(part).into()),
            network.snapshot.show(system, part),
        ]
    };
    let rows = within(system.parts(), wanted).map(row);
    (system.parts().count() as u64, rows.collect())
}

fn within<T>(items: impl Iterator<Item = T>, positions: Range<usize>) -> impl Iterator<Item = T> {
    items.take(positions.end).skip(positions.start)
}
