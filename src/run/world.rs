//! A run at one moment, and the step that moves it on.
//!
//! Each engine is a discrete-event simulation: it knows the time of its next event, and a step
//! handles that event. So a caller can stop between any two steps, which is how the page stays
//! responsive on one thread.

use std::rc::Rc;

use crate::base::error::{Error, Result};
use crate::base::settings::{self, SettingInfo, Settings};
use crate::flink::graph::JobGraph;
use crate::labs::StreamRun;
use crate::plan::Script;
use crate::sim::Time;
use crate::snapshots::ProcessNetwork;
use crate::spark::Execution;

/// A scenario, run up to some moment. A clone shares its rows and state with the original, so it is
/// cheap, and the two go on independently.
#[derive(Clone)]
pub struct Run {
    pub world: World,
    /// The error that stopped the query, if one has.
    pub failure: Option<Error>,
}

/// The simulated cluster of one of the three engines.
#[derive(Clone)]
pub enum World {
    Batch(Box<Execution>),
    Stream(Box<StreamRun>),
    Processes(Box<ProcessNetwork>),
}

/// Moving on.
impl Run {
    pub(super) fn new(world: World) -> Run {
        Run {
            world,
            failure: None,
        }
    }

    /// The time of the latest step.
    pub fn now(&self) -> Time {
        match &self.world {
            World::Batch(execution) => execution.now(),
            World::Stream(stream) => stream.job().now(),
            World::Processes(network) => network.now(),
        }
    }

    /// The time of the next step. `None` once the run is over.
    pub fn next_time(&self) -> Option<Time> {
        if self.failure.is_some() {
            return None;
        }
        match &self.world {
            World::Batch(execution) => execution.next_time(),
            World::Stream(stream) => stream.job().next_time(),
            World::Processes(network) => network.next_time(),
        }
    }

    pub fn is_over(&self) -> bool {
        self.next_time().is_none()
    }

    /// Does one bounded piece of work. An error ends the run, and is kept as its failure.
    pub fn step(&mut self) {
        let outcome: Result<()> = match &mut self.world {
            World::Batch(execution) => execution.step(),
            World::Stream(stream) => stream.step(),
            World::Processes(network) => {
                network.step();
                Ok(())
            }
        };
        if let Err(error) = outcome {
            let sql = self.script().map_or("", |script| &script.sql);
            self.failure = Some(error.located_in(sql));
        }
    }

    /// Takes every step up to and including `time`, asking `may_go_on` before each. Returns true if
    /// the run got there.
    pub fn advance_to(&mut self, time: Time, mut may_go_on: impl FnMut() -> bool) -> bool {
        while self.next_time().is_some_and(|next| next <= time) {
            if !may_go_on() {
                return false;
            }
            self.step();
        }
        true
    }
}

/// What the run was started with.
impl Run {
    /// `None` for processes, which have no SQL.
    pub fn script(&self) -> Option<&Rc<Script>> {
        match &self.world {
            World::Batch(execution) => Some(&execution.script),
            World::Stream(stream) => Some(&stream.job().plan().script),
            World::Processes(_) => None,
        }
    }

    pub fn settings(&self) -> &Settings {
        match &self.world {
            World::Batch(execution) => &execution.script.settings,
            World::Stream(stream) => &stream.job().plan().script.settings,
            World::Processes(network) => &network.settings,
        }
    }

    /// A setting's value, as text. Two settings of a stream are left to its connectors unless they
    /// are stated, and for those this is what the connectors chose.
    pub fn in_force(&self, setting: &SettingInfo) -> Option<&str> {
        let stated = self.settings().text(setting);
        let World::Stream(stream) = &self.world else {
            return stated;
        };
        let graph = &stream.job().plan().graph;
        if setting.key == settings::SINK_KIND.key {
            // To the setting, a "transactional upsert" sink is simply transactional.
            return graph.sink(graph.result_sink()).kind().split(' ').next();
        }
        if setting.key == settings::STAY_OPEN.key && stated.is_none() {
            return Some(if has_open_source(graph) {
                "true"
            } else {
                "false"
            });
        }
        stated
    }

    /// A sentence for each thing in the scenario that has no effect.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.loop_warning());
        match self.script() {
            Some(script) => warnings.extend_from_slice(&script.warnings),
            None => warnings.extend(self.settings().warnings()),
        }
        warnings
    }

    /// Warns if a setting lets checkpoints overlap, and a loop keeps them from doing so.
    pub(super) fn loop_warning(&self) -> Option<String> {
        let World::Stream(stream) = &self.world else {
            return None;
        };
        let setting = &settings::CONCURRENT_CHECKPOINTS;
        let allowed = self.settings().get(setting);
        if allowed <= 1 || !stream.job().plan().graph.has_loop() {
            return None;
        }
        let key = setting.key;
        Some(format!(
            "`{key}` = `{allowed}` has no effect, because a loop takes one checkpoint at a time."
        ))
    }
}

/// Whether a source waits for more after its last row. A table that is only looked up does not
/// count.
fn has_open_source(graph: &JobGraph) -> bool {
    graph
        .sources()
        .any(|(_, source)| source.stays_open && !source.is_passive)
}
