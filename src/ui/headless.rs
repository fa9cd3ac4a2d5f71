//! The engine for JavaScript, with no page, so that it also runs in Node. `www/package/run.ts`
//! wraps it.
//!
//! A method that gives a `bool` does one slice of work, and is to be called again until it gives
//! true.

use js_sys::JSON;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use super::budget;
use crate::base::error::{Class, Error, Result};
use crate::protocol::{Moment, Note};
use crate::run::{Run, scenario_of_link};
use crate::scenario::Scenario;
use crate::scenario::link::{self, LinkView, Shared};
use crate::sim::Time;

/// A long run gives its caller a turn this often.
const SLICE_MS: f64 = 30.0;
/// About what reading a file takes at its peak.
const ROOM_PER_FILE_BYTE: usize = 6;

#[wasm_bindgen]
pub struct Session {
    opened: Shared,
    start: Run,
    current: Run,
    playhead_ms: u64,
    /// The copy that runs to the end for the report, so that asking for one moves nothing.
    ahead: Run,
}

#[derive(Serialize)]
struct Event {
    at_ms: u64,
    kind: Option<Moment>,
    title: String,
    why: String,
}

impl From<Error> for JsValue {
    fn from(error: Error) -> JsValue {
        plain(&error).unwrap_or_else(|failure| failure)
    }
}

fn plain(value: &impl Serialize) -> Result<JsValue, JsValue> {
    Ok(value.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

/// By way of JSON, because `serde-wasm-bindgen` would pass over a misspelt field in silence.
pub fn read_scenario(scenario: &JsValue) -> Result<Scenario> {
    let json = Some(scenario)
        .filter(|scenario| scenario.is_object())
        .and_then(|scenario| JSON::stringify(scenario).ok()?.as_string());
    Scenario::from_json(&json.ok_or_else(|| {
        Class::WeirInvalidScenario
            .error("A scenario is a plain object with `version`, `mode` and `sql`.")
    })?)
}

pub fn advance_a_slice(run: &mut Run, time: Time) -> Result<bool> {
    let has_arrived = run.advance_to(time, budget::for_the_next(SLICE_MS));
    budget::check_memory().map(|()| has_arrived)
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
        budget::reserve(
            opened
                .scenario
                .files
                .values()
                .map(String::len)
                .sum::<usize>()
                .saturating_mul(ROOM_PER_FILE_BYTE),
        );
        opened.scenario = scenario_of_link(&opened)?;
        let start = Run::start(&opened.scenario)?;
        let playhead_ms = opened.view.at_ms.unwrap_or(0);
        Ok(Session {
            opened,
            current: start.clone(),
            ahead: start.clone(),
            start,
            playhead_ms,
        })
    }

    pub fn time_ms(&self) -> f64 {
        (if self.is_over() {
            self.current.now().millis()
        } else {
            self.playhead_ms
        }) as f64
    }

    pub fn is_over(&self) -> bool {
        self.current.is_over()
    }

    pub fn seek(&mut self, time_ms: f64) -> Result<bool> {
        let time = Time::from_millis(time_ms as u64);
        if time < self.current.now() {
            self.current = self.start.clone();
        }
        let has_arrived = advance_a_slice(&mut self.current, time)?;
        self.playhead_ms = if has_arrived {
            time_ms as u64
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
        Ok(self.seek(self.current.now().millis().max(self.playhead_ms) as f64)? && has_found)
    }

    pub fn events_since(&self, seen: usize) -> Result<JsValue, JsValue> {
        let event = |Note {
                         at,
                         moment,
                         title,
                         why,
                         ..
                     }| Event {
            at_ms: at.millis(),
            kind: moment,
            title,
            why,
        };
        plain(
            &self
                .current
                .notes_since(seen)
                .chain(self.current.failure_note())
                .map(event)
                .collect::<Vec<_>>(),
        )
    }

    pub fn rows(&self) -> Result<JsValue, JsValue> {
        plain(&self.current.result(0..usize::MAX).1)
    }

    pub fn finish(&mut self) -> Result<bool> {
        if self.current.now() > self.ahead.now() {
            self.ahead = self.current.clone();
        }
        advance_a_slice(&mut self.ahead, Time::NEVER)
    }

    /// Only once it has finished.
    pub fn report(&self) -> Result<JsValue, JsValue> {
        let mut report = self.ahead.report()?;
        let warning = self
            .opened
            .view
            .digest
            .as_ref()
            .and_then(|theirs| link::disagreement(theirs, report.digest()));
        report.warnings.extend(warning);
        plain(&report)
    }

    pub fn link(&self) -> String {
        let report = [&self.ahead, &self.current]
            .into_iter()
            .find(|run| run.is_over())
            .and_then(|run| run.report().ok());
        let at_ms = Some(self.time_ms() as u64)
            .filter(|at_ms| *at_ms > 0 || self.opened.view.at_ms.is_some());
        let digest = report.map(|report| report.digest().to_owned());
        link::shortest(
            &self.opened.scenario,
            &LinkView {
                at_ms,
                digest,
                ..self.opened.view.clone()
            },
        )
    }
}
