//! The report of a finished run: what `weir run` prints as JSON, and what the JavaScript API
//! returns.
//!
//! Programs rely on a report's fields, so they may be added to, and never changed. All engines
//! share the fields of [`Report`], and each adds some of its own.
//!
//! The *digest* is a hash of the result and of what happened on the way to it, with the simulated
//! times. A shared link carries it, so whoever opens the link can tell whether they saw the same
//! run. Each engine spells out its part of the hash, its *history*, apart from its report fields,
//! so that a new field leaves every digest as it was.

mod batch;
mod decision;
mod digest;
mod load;
mod measures;
mod processes;
mod stream;

use serde::Serialize;
use serde_json::json;

use self::batch::BatchDetails;
use self::digest::History;
use self::processes::ProcessesDetails;
use self::stream::StreamDetails;
use super::result::{ResultColumn, TextRow};
use super::world::{Run, World};
use crate::base::error::Result;
use crate::base::invariant::Invariant;

/// What a run produced and decided. It serialises as the JSON described in `docs/scenarios.md`.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub(crate) columns: Vec<ResultColumn>,
    pub(crate) rows: Vec<TextRow>,
    digest: String,
    pub(crate) duration_ms: u64,
    pub(crate) warnings: Vec<String>,
    violations: Vec<Violation>,
    #[serde(flatten)]
    details: Details,
}

/// A moment at which the run broke an invariant.
#[derive(Clone, Debug, Serialize)]
struct Violation {
    invariant: Invariant,
    at_ms: u64,
    message: String,
}

/// The fields that only one engine has.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Details {
    Batch(BatchDetails),
    Stream(StreamDetails),
    Processes(ProcessesDetails),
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

/// A report as JSON, or an error as `{"error": …}`.
pub fn report_json(outcome: &Result<Report>) -> String {
    let text = match outcome {
        Ok(report) => serde_json::to_string(report),
        Err(error) => serde_json::to_string(&json!({ "error": error })),
    };
    text.expect("a report is plain data")
}

impl Run {
    /// The report of a run that is over, or the error that stopped the run.
    pub fn report(&self) -> Result<Report> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let rows = self.all_rows();
        let duration_ms = self.now().millis();
        let (details, history) = self.details();

        let mut warnings = self.warnings();
        let mut violations = Vec::new();
        for note in self.notes_since(0) {
            if note.is_warning {
                warnings.push(note.sentence());
            }
            if let Some(invariant) = note.breaks {
                violations.push(Violation {
                    invariant,
                    at_ms: note.at.millis(),
                    message: note.sentence(),
                });
            }
        }
        Ok(Report {
            columns: self.columns(),
            digest: digest::digest(&rows, duration_ms, &history),
            rows,
            duration_ms,
            warnings,
            violations,
            details,
        })
    }

    fn details(&self) -> (Details, History) {
        match &self.world {
            World::Batch(execution) => {
                let (details, history) = batch::details(self, execution);
                (Details::Batch(details), history)
            }
            World::Stream(stream) => {
                let (details, history) = stream::details(self, stream);
                (Details::Stream(details), history)
            }
            World::Processes(network) => {
                let (details, history) = processes::details(network);
                (Details::Processes(details), history)
            }
        }
    }
}
