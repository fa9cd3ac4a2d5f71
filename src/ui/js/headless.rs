//! The engine for JavaScript, with no page, so that it also runs in Node. `www/package/run.ts`
//! wraps it.
//!
//! A call into wasm blocks its caller, so long work is cut into slices. Each of `seek`, `step` and
//! `finish` does one slice, and is to be called again until it returns true.

use js_sys::JSON;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::base::error::{Class, Error, Result};
use crate::protocol::{Moment, Note};
use crate::run::{Run, scenario_of_link};
use crate::scenario::Scenario;
use crate::scenario::link::{self, LinkView, Shared};
use crate::sim::Time;
use crate::ui::browser::budget;

/// A long run gives its caller a turn this often.
const SLICE_MS: f64 = 30.0;
/// About how many bytes of memory each byte of a data file takes, at the peak of reading it.
const MEMORY_PER_FILE_BYTE: usize = 6;

/// One scenario with a playhead. It keeps no keyframes, so going back replays from the start.
#[wasm_bindgen]
pub struct Session {
    opened: Shared,
    /// The run before its first event.
    start: Run,
    /// The run at the playhead.
    current: Run,
    playhead_ms: u64,
    /// The copy that runs to the end for the report, so that asking for one moves nothing.
    ahead: Run,
}

/// A line of the log, as JavaScript gets it.
#[derive(Serialize)]
struct SessionEvent {
    at_ms: u64,
    kind: Option<Moment>,
    title: String,
    why: String,
}

impl From<Note> for SessionEvent {
    fn from(note: Note) -> SessionEvent {
        SessionEvent {
            at_ms: note.at.millis(),
            kind: note.moment,
            title: note.title,
            why: note.why,
        }
    }
}

/// An error is thrown as a plain object.
impl From<Error> for JsValue {
    fn from(error: Error) -> JsValue {
        to_plain_object(&error).unwrap_or_else(|failure| failure)
    }
}

fn to_plain_object(value: &impl Serialize) -> Result<JsValue, JsValue> {
    Ok(value.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

/// Reads a scenario object by way of JSON, because `serde-wasm-bindgen` would pass over a misspelt
/// field in silence.
pub fn read_scenario(scenario: &JsValue) -> Result<Scenario> {
    if scenario.is_object()
        && let Ok(json) = JSON::stringify(scenario)
        && let Some(json) = json.as_string()
    {
        return Scenario::from_json(&json);
    }
    let message = "A scenario is a plain object with `version`, `mode` and `sql`.";
    Err(Class::WeirInvalidScenario.error(message))
}

/// Runs towards `time` for one slice, and returns whether the run has got there.
pub fn advance_a_slice(run: &mut Run, time: Time) -> Result<bool> {
    let has_arrived = run.advance_to(time, budget::for_the_next(SLICE_MS));
    budget::check_memory()?;
    Ok(has_arrived)
}

#[wasm_bindgen]
impl Session {
    /// Plans a scenario object, or the scenario in a link.
    #[wasm_bindgen(constructor)]
    pub fn new(source: &JsValue) -> Result<Session> {
        let mut opened = match source.as_string() {
            Some(link) => link::decode(&link)?,
            None => Shared::new(read_scenario(source)?, LinkView::default()),
        };
        let file_bytes: usize = opened.scenario.files.values().map(String::len).sum();
        budget::reserve(file_bytes.saturating_mul(MEMORY_PER_FILE_BYTE));

        opened.scenario = scenario_of_link(&opened)?;
        let start = Run::start(&opened.scenario)?;
        Ok(Session {
            playhead_ms: opened.view.at_ms.unwrap_or(0),
            current: start.clone(),
            ahead: start.clone(),
            start,
            opened,
        })
    }

    /// The playhead, or the end of the run if that comes first.
    pub fn time_ms(&self) -> f64 {
        let time_ms = if self.is_over() {
            self.current.now().millis()
        } else {
            self.playhead_ms
        };
        time_ms as f64
    }

    pub fn is_over(&self) -> bool {
        self.current.is_over()
    }

    pub fn seek(&mut self, time_ms: f64) -> Result<bool> {
        let target_ms = time_ms as u64;
        let target = Time::from_millis(target_ms);
        if target < self.current.now() {
            self.current = self.start.clone();
        }
        let has_arrived = advance_a_slice(&mut self.current, target)?;
        self.playhead_ms = if has_arrived {
            target_ms
        } else {
            self.current.now().millis()
        };
        Ok(has_arrived)
    }

    pub fn event_count(&self) -> usize {
        self.current.note_count()
    }

    /// Runs to the end of the first millisecond by which there are more events than `seen`.
    pub fn step(&mut self, seen: usize) -> Result<bool> {
        let mut may_go_on = budget::for_the_next(SLICE_MS);
        let is_searching = |run: &Run| run.note_count() == seen && !run.is_over();
        while is_searching(&self.current) && may_go_on() {
            self.current.step();
        }
        let has_found = !is_searching(&self.current);

        let reached_ms = self.current.now().millis().max(self.playhead_ms);
        let has_finished_millisecond = self.seek(reached_ms as f64)?;
        Ok(has_found && has_finished_millisecond)
    }

    /// The events up to the playhead, without the first `seen`.
    pub fn events_since(&self, seen: usize) -> Result<JsValue, JsValue> {
        let notes = self
            .current
            .notes_since(seen)
            .chain(self.current.failure_note());
        let events: Vec<SessionEvent> = notes.map(SessionEvent::from).collect();
        to_plain_object(&events)
    }

    /// The rows of the result at the playhead.
    pub fn rows(&self) -> Result<JsValue, JsValue> {
        let (_, rows) = self.current.result(0..usize::MAX);
        to_plain_object(&rows)
    }

    /// Works towards the report, without moving the playhead.
    pub fn finish(&mut self) -> Result<bool> {
        if self.current.now() > self.ahead.now() {
            self.ahead = self.current.clone();
        }
        advance_a_slice(&mut self.ahead, Time::NEVER)
    }

    /// The report of the whole run. Call it only after `finish` has returned true.
    pub fn report(&self) -> Result<JsValue, JsValue> {
        let mut report = self.ahead.report()?;
        if let Some(linked_digest) = &self.opened.view.digest
            && let Some(warning) = link::disagreement(linked_digest, report.digest())
        {
            report.warnings.push(warning);
        }
        to_plain_object(&report)
    }

    /// The fragment that opens this scenario at the playhead, with its digest if that is known.
    pub fn link(&self) -> String {
        let finished = [&self.ahead, &self.current]
            .into_iter()
            .find(|run| run.is_over());
        let report = finished.and_then(|run| run.report().ok());
        let at_ms = self.time_ms() as u64;
        // A link that names no moment plays by itself, and one that names moment 0 does not.
        let names_moment = at_ms > 0 || self.opened.view.at_ms.is_some();
        let view = LinkView {
            at_ms: names_moment.then_some(at_ms),
            digest: report.map(|report| report.digest().to_owned()),
            ..self.opened.view.clone()
        };
        link::shortest(&self.opened.scenario, &view)
    }
}
