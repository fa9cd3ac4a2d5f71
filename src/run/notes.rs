//! The one place where events become sentences. The log, the report and the timeline's marks all
//! read these.

use super::{Run, World};
use crate::flink::view::notes::sinks::guarantee;
use crate::protocol::{Note, Tone};
use crate::spark::view::event_notes::note;

impl Run {
    /// What the optimiser did, and what a stream's sink promises, before anything ran.
    pub fn planning_notes(&self) -> Vec<Note> {
        let mut notes = self
            .script()
            .map(|script| crate::engine::optimizer_notes::notes(script))
            .unwrap_or_default();
        notes.extend(self.sink_note());
        notes
    }

    /// The guarantee of the table that a stream writes to, and its reason.
    pub fn sink_note(&self) -> Option<Note> {
        let World::Stream(job) = &self.world else {
            return None;
        };
        guarantee(&job.blueprint)
    }

    /// What stopped the query, if anything has.
    pub fn failure_note(&self) -> Option<Note> {
        self.failure.as_ref().map(|error| Note {
            at: self.now(),
            ..Tone::Trouble.note("The query failed.", &error.message)
        })
    }

    pub fn note_count(&self) -> usize {
        match &self.world {
            World::Batch(execution) => execution.trace.len(),
            World::Stream(job) => job.trace.len(),
            World::Processes(network) => network.trace.len(),
        }
    }

    /// A note for each event so far, from position `start` on.
    pub fn notes_since(&self, start: usize) -> Box<dyn Iterator<Item = Note> + '_> {
        match &self.world {
            World::Batch(execution) => Box::new(execution.trace.since(start).map(|timed| Note {
                at: timed.at,
                ..note(&timed.event, execution.script.dialect)
            })),
            World::Stream(job) => Box::new(job.trace.since(start).map(|timed| Note {
                at: timed.at,
                ..crate::flink::view::notes::events::note(&timed.event, &job.blueprint)
            })),
            World::Processes(network) => Box::new(network.trace.since(start).map(|timed| Note {
                at: timed.at,
                ..crate::snapshots::view::event_notes::note(&timed.event, &network.system)
            })),
        }
    }
}
