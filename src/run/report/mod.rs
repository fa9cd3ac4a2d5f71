//! The report of a finished run. Its fields are a promise to programs: they may be added to, and
//! never changed.

mod load;
mod stream;

use std::ops::Range;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Run, World, processes};
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::data::{Cell, Field, Value};
use crate::plan::outline::Outline;
use crate::plan::{ExplainMode, Script};
use crate::protocol::Note;
use crate::spark::Execution;
use crate::spark::physical::{
    Physical, PhysicalOp, Read, Scan, ScanSource, ShufflePartitioning, Split,
};

/// One row, as the dialect's `CAST(x AS STRING)` prints it.
pub type TextRow = Vec<Option<String>>;

/// What a run produced and decided. It serialises as the JSON described in `docs/scenarios.md`.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub(crate) columns: Vec<ReportColumn>,
    pub(crate) rows: Vec<TextRow>,
    digest: String,
    pub(crate) duration_ms: u64,
    pub(crate) warnings: Vec<String>,
    violations: Vec<Violation>,
    #[serde(flatten)]
    details: Details,
}

#[derive(Clone, Debug, Serialize)]
struct Violation {
    invariant: Invariant,
    at_ms: u64,
    message: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ReportColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Details {
    Batch {
        initial_plan: Vec<(u32, String)>,
        final_plan: Vec<(u32, String)>,
        shuffles: Vec<Json>,
        reads: Vec<Vec<Json>>,
        decisions: Vec<Decision>,
        estimates: Vec<Json>,
        scan_tasks: Vec<Json>,
        explain: String,
    },
    Stream {
        #[serde(flatten)]
        details: stream::StreamDetails,
        decisions: Vec<Decision>,
    },
    Processes(processes::ProcessesDetails),
}

#[derive(Clone, Debug, Serialize)]
struct Decision {
    rule: &'static str,
    applied: bool,
    reason: String,
    at_ms: u64,
}

impl Decision {
    fn of(note: Note) -> Option<Decision> {
        note.rule.map(|(rule, applied)| Decision {
            rule,
            applied,
            reason: note.sentence(),
            at_ms: note.at.millis(),
        })
    }
}

impl Report {
    /// The result, as the dialect's `CAST(x AS STRING)` prints it. For a stream, the table that the
    /// sink ends with. For processes, the snapshot.
    pub fn rows(&self) -> &[Vec<Option<String>>] {
        &self.rows
    }

    /// A hash of the outputs, applied decisions, checkpoints and recoveries, with their simulated
    /// times. It is the same on every platform.
    pub fn digest(&self) -> &str {
        &self.digest
    }
}

/// The report, or its error form.
pub fn report_json(outcome: &Result<Report>) -> String {
    let text = match outcome {
        Ok(report) => serde_json::to_string(report),
        Err(error) => serde_json::to_string(&json!({ "error": error })),
    };
    text.expect("a report is plain data")
}

impl Script {
    pub fn print_row<'a>(&self, cells: impl Iterator<Item = Cell<'a>>) -> TextRow {
        cells
            .zip(&self.fields)
            .map(|(cell, field)| self.dialect.print(cell, field.data_type))
            .collect()
    }
}

impl Run {
    /// How many rows, or changes to rows, have reached the outside.
    pub fn rows_shown(&self) -> u64 {
        match &self.world {
            World::Batch(execution) => execution
                .answer()
                .and_then(|stage| stage.measured())
                .map_or(0, |stats| stats.rows),
            World::Stream(job) => job.outside.changelog.len() as u64,
            World::Processes(network) => network.snapshot.parts_saved() as u64,
        }
    }

    /// How many rows can be seen from outside at this moment, and those at the `wanted` positions.
    pub fn result(&self, wanted: Range<usize>) -> (u64, Vec<TextRow>) {
        match &self.world {
            World::Batch(execution) => {
                let script = &execution.script;
                execution.answer().filter(|stage| stage.is_done()).map_or(
                    (0, Vec::new()),
                    |stage| {
                        let rows = stage
                            .collected()
                            .flat_map(|batch| (0..batch.rows()).map(move |row| (batch, row)));
                        let rows = rows
                            .take(wanted.end)
                            .skip(wanted.start)
                            .map(|(batch, row)| script.print_row(batch.cells(row)));
                        (stage.stats.rows, rows.collect())
                    },
                )
            }
            World::Stream(job) => {
                let (script, table) = (&job.blueprint.script, job.table());
                (
                    table.len() as u64,
                    table
                        .iter()
                        .take(wanted.end)
                        .skip(wanted.start)
                        .map(|row| script.print_row(row.iter().map(Value::cell)))
                        .collect(),
                )
            }
            World::Processes(network) => {
                let rows = processes::rows(network);
                (
                    rows.len() as u64,
                    rows.into_iter()
                        .take(wanted.end)
                        .skip(wanted.start)
                        .collect(),
                )
            }
        }
    }

    pub(crate) fn columns(&self) -> Vec<ReportColumn> {
        let Some(script) = self.script() else {
            return processes::COLUMNS
                .map(|name| ReportColumn {
                    name: name.into(),
                    type_name: "STRING".into(),
                })
                .into();
        };
        let column = |field: &Field| ReportColumn {
            name: field.name.clone(),
            type_name: script.dialect.column_type(field.data_type, field.length),
        };
        script.fields.iter().map(column).collect()
    }

    /// The report of a run that is over.
    pub fn report(&self) -> Result<Report> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let ((_, rows), duration_ms) = (self.result(0..usize::MAX), self.now().millis());
        let (details, history) = match &self.world {
            World::Batch(execution) => self.batch_details(execution),
            World::Stream(job) => {
                let (details, history) = stream::details(job, load::details(self, job));
                let decisions = self
                    .sink_note()
                    .into_iter()
                    .chain(self.notes_since(0))
                    .filter_map(Decision::of)
                    .collect();
                (Details::Stream { details, decisions }, history)
            }
            World::Processes(network) => {
                let (details, history) = processes::details(network);
                (Details::Processes(details), history)
            }
        };
        let missed = self
            .notes_since(0)
            .filter(|note| note.is_warning)
            .map(|note| note.sentence());
        let violation = |note: Note| {
            Some(Violation {
                invariant: note.breaks?,
                at_ms: note.at.millis(),
                message: note.sentence(),
            })
        };
        Ok(Report {
            violations: self.notes_since(0).filter_map(violation).collect(),
            columns: self.columns(),
            digest: format!(
                "{:016x}",
                xxhash_rust::xxh3::xxh3_64(&bytes_of(&(&rows, duration_ms, history)))
            ),
            warnings: self.warnings().into_iter().chain(missed).collect(),
            rows,
            duration_ms,
            details,
        })
    }

    /// The details, and the part of them that goes into the digest.
    fn batch_details(&self, execution: &Execution) -> (Details, Vec<u8>) {
        let labels = |plan: &std::rc::Rc<Physical>| -> Vec<_> {
            plan.all_nodes()
                .map(|(depth, node)| (depth, node.label()))
                .collect()
        };
        let plan = execution.current_plan();
        let shuffle = |node: &Physical| {
            let (id, partitioning) = node.as_shuffle_stage()?;
            let stats = execution.stages[id.index()].measured()?;
            let mut figures = json!({ "rows": stats.rows, "data_size": stats.data_size.0 });
            if !matches!(partitioning.scheme, ShufflePartitioning::Range(_)) {
                figures["partition_bytes"] =
                    stats.partition_bytes.iter().map(|size| size.0).collect();
            }
            Some(figures)
        };
        let reads = |node: &Physical| {
            if let PhysicalOp::ShuffleRead(reads) = &node.op {
                Some(reads.iter().map(read_spec).collect())
            } else {
                None
            }
        };

        let while_running: Vec<Decision> = self.notes_since(0).filter_map(Decision::of).collect();
        // The optimiser's rewrites count only through the plan that they lead to.
        let applied: Vec<_> = while_running
            .iter()
            .filter(|made| made.applied)
            .map(|made| (made.rule, made.at_ms))
            .collect();
        let history = bytes_of(&(applied, labels(plan)));
        let details = Details::Batch {
            initial_plan: labels(&execution.initial_plan),
            final_plan: labels(plan),
            shuffles: plan
                .all_nodes()
                .filter_map(|(_, node)| shuffle(node))
                .collect(),
            reads: plan
                .all_nodes()
                .filter_map(|(_, node)| reads(node))
                .collect(),
            decisions: self
                .planning_notes()
                .into_iter()
                .filter_map(Decision::of)
                .chain(while_running)
                .collect(),
            estimates: estimates(&execution.script.estimated_outline(), 0),
            scan_tasks: plan
                .all_nodes()
                .filter_map(|(_, node)| scan_tasks(node))
                .collect(),
            explain: execution.explain(ExplainMode::Simple),
        };
        (details, history)
    }
}

/// Sizes and counts are text, since they can pass what a JSON number holds.
fn estimates(node: &Outline, depth: u32) -> Vec<Json> {
    let Some(estimate) = &node.estimate else {
        return Vec::new();
    };
    let own = json!([
        depth,
        node.name,
        estimate.bytes.to_string(),
        estimate.rows.map(|rows| rows.to_string())
    ]);
    [own]
        .into_iter()
        .chain(
            node.inputs
                .iter()
                .flat_map(|input| estimates(input, depth + 1)),
        )
        .collect()
}

fn scan_tasks(node: &Physical) -> Option<Json> {
    let PhysicalOp::Scan(Scan {
        source: ScanSource::Files(scan),
        ..
    }) = &node.op
    else {
        return None;
    };
    let range = |split: &Split| json!([split.bytes.start, split.bytes.end - split.bytes.start]);
    Some(
        scan.tasks
            .iter()
            .map(|task| task.iter().map(range).collect::<Json>())
            .collect(),
    )
}

fn read_spec(read: &Read) -> Json {
    match read {
        Read::Coalesced { reducers } => json!(["coalesced", reducers.start, reducers.end]),
        Read::Skew { reducer, mappers } => json!(["skew", reducer, mappers.start, mappers.end]),
        Read::Local { mapper, reducers } => json!(["local", mapper, reducers.start, reducers.end]),
        Read::LocalCoalesced { mappers, reducers } => {
            json!(["local-coalesced", mappers.start, mappers.end, reducers])
        }
    }
}

/// Postcard writes lengths and integers by value, so the bytes are the same on 32 and 64 bits.
pub(super) fn bytes_of(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a report is plain data")
}

pub(super) fn object(texts: &[(&str, &str)], figures: &[(&str, u64)]) -> Json {
    let mut object = json!({});
    texts
        .iter()
        .for_each(|(name, text)| object[*name] = (*text).into());
    figures
        .iter()
        .for_each(|(name, figure)| object[*name] = (*figure).into());
    object
}
