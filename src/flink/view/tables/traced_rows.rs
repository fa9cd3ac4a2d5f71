//! The rows that a job follows, and what became of each.

use crate::base::small_map::SmallMap;
use crate::flink::audit::row_trace::{RowOutcome, RowTrace};
use crate::flink::runtime::Job;
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::names::Names;
use crate::flink::view::notes::row_traces;
use crate::protocol::{Note, RowId};

/// A row that a source has read.
#[derive(Clone, PartialEq)]
pub struct RowLine {
    pub id: RowId,
    pub name: String,
    pub values: String,
    /// `None` while no operator has handled it.
    pub outcome: Option<Note>,
}

/// The two traces of a row that its line shows.
struct RowJourney<'a> {
    read: &'a RowTrace,
    outcome: Option<&'a RowTrace>,
}

/// In the order in which the rows were first read.
pub fn rows(job: &Job, extension: &dyn ViewExtension) -> Vec<RowLine> {
    let mut order: Vec<RowId> = Vec::new();
    let mut journeys: SmallMap<RowId, RowJourney<'_>> = SmallMap::default();
    for timed in job.observers().row_traces.iter() {
        let trace = &timed.event;
        let Some(id) = trace.origin else {
            continue;
        };
        if let RowOutcome::Read(_) = trace.outcome {
            if !journeys.contains_key(&id) {
                order.push(id);
            }
            // After a crash the row is read again, and its journey starts anew.
            journeys.insert(
                id,
                RowJourney {
                    read: trace,
                    outcome: None,
                },
            );
        } else if let Some(journey) = journeys.get_mut(&id) {
            // Later traces are of the rows that this one caused. They matter less, unless one is
            // late.
            if journey.outcome.is_none() || trace.outcome.is_late() {
                journey.outcome = Some(trace);
            }
        }
    }

    let names = Names(job.plan());
    let line = |id: RowId| {
        let RowJourney { read, outcome } = journeys[&id];
        let replayed = if read.is_replay { ", replayed" } else { "" };
        RowLine {
            id,
            name: names.row_name(id) + replayed,
            values: names.source_row(id.source, &read.key),
            outcome: outcome.map(|trace| row_traces::note(trace, names, extension)),
        }
    };
    order.into_iter().map(line).collect()
}
