//! A run's log, as sentences.
//!
//! An engine records events, which hold only figures. An event becomes a [`Note`] when somebody
//! asks, so a run that nobody watches formats no text. The page's log, the report and the marks on
//! the timeline all read their notes from here, and so cannot disagree.

use super::world::{Run, World};
use crate::engine::optimizer_notes;
use crate::protocol::{Note, Tone};
use crate::sim::Trace;
use crate::{flink, snapshots, spark};

impl Run {
    /// What was settled before anything ran: the optimizer's rewrites, and what a stream's sink
    /// guarantees.
    pub fn planning_notes(&self) -> Vec<Note> {
        let mut notes = match self.script() {
            Some(script) => optimizer_notes::notes(script),
            None => Vec::new(),
        };
        notes.extend(self.sink_note());
        notes
    }

    /// The guarantee of the table that a stream writes to, and its reason.
    pub(super) fn sink_note(&self) -> Option<Note> {
        let World::Stream(stream) = &self.world else {
            return None;
        };
        flink::view::notes::sinks::guarantee(stream.job().plan())
    }

    /// What stopped the query, if anything has.
    pub fn failure_note(&self) -> Option<Note> {
        let error = self.failure.as_ref()?;
        let note = Tone::Trouble.note("The query failed.", &error.message);
        Some(Note {
            at: self.now(),
            ..note
        })
    }

    /// How many events the log has so far.
    pub fn note_count(&self) -> usize {
        match &self.world {
            World::Batch(execution) => execution.trace.len(),
            World::Stream(stream) => stream.job().log().len(),
            World::Processes(network) => network.trace.len(),
        }
    }

    /// A note for each event so far, from position `start` on.
    pub fn notes_since(&self, start: usize) -> Box<dyn Iterator<Item = Note> + '_> {
        match &self.world {
            World::Batch(execution) => narrate(&execution.trace, start, |event| {
                spark::view::event_notes::note(event, execution.script.dialect)
            }),
            World::Stream(stream) => narrate(stream.job().log(), start, |event| {
                flink::view::notes::events::note(event, stream.job().plan(), stream.labs())
            }),
            World::Processes(network) => narrate(&network.trace, start, |event| {
                snapshots::view::event_notes::note(event, &network.system)
            }),
        }
    }
}

/// Turns each event from position `start` on into a note that has the event's time.
fn narrate<'a, E: Clone>(
    log: &'a Trace<E>,
    start: usize,
    note_of: impl Fn(&E) -> Note + 'a,
) -> Box<dyn Iterator<Item = Note> + 'a> {
    Box::new(log.since(start).map(move |timed| Note {
        at: timed.at,
        ..note_of(&timed.event)
    }))
}
