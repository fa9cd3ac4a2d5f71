//! Searches for a run that breaks an invariant, such as exactly-once.
//!
//! This is deterministic simulation testing, in small. A run depends on nothing but its scenario,
//! so the search only has to vary the scenario, and what it finds can be shared and watched. For
//! each seed it makes one *calm* run, with no crash of its own. That run tells when checkpoints
//! complete, and the next runs each add one crash at or near such a moment:
//!
//! ```text
//!   seed 7:  calm, crash at 412 ms, crash at 1,009 ms, crash at 1,010 ms, …
//!   seed 8:  calm, crash at …
//! ```
//!
//! Processes cannot crash, so for them only the seed varies, and with it the order of their moves.

use super::targets::refusal;
use super::world::{Run, World};
use crate::base::error::{Error, Result};
use crate::base::invariant::Invariant;
use crate::base::settings;
use crate::base::sorting::Sorting;
use crate::flink::checkpoint::CheckpointStatus;
use crate::flink::runtime::Job;
use crate::protocol::Note;
use crate::scenario::{Action, Mode, Scenario};
use crate::sim::Random;

/// How many runs a search makes, unless it is told otherwise.
pub const USUAL_RUNS: u32 = 200;
/// For each seed, the search crashes the job around the completion of this many checkpoints.
const CHECKPOINTS_TRIED: usize = 3;
/// It also crashes the job at this many random moments.
const MOMENTS_TRIED: usize = 4;

pub struct FailureSearch {
    pub invariant: Invariant,
    /// How many runs have been started, including the current one.
    pub runs: u32,
    pub most_runs: u32,
    /// How many runs ended and had something to check.
    pub runs_judged: u32,
    /// A warning for each setting that another overrides. Without them, a search that finds nothing
    /// would seem to vouch for those settings.
    pub overrides: Vec<String>,
    first_failure: Option<Error>,
    /// The scenario at the current seed, without a crash of the search's own.
    calm: Scenario,
    /// The crash times still to be tried with that seed, latest first. `None` until its calm run
    /// has ended.
    crash_times_ms: Option<Vec<u64>>,
    /// What is being tried, and how far it has run.
    scenario: Scenario,
    run: Run,
}

/// How a search ended.
pub enum Finding {
    /// This scenario breaks the invariant.
    Broken {
        scenario: Box<Scenario>,
        violation: Note,
    },
    /// The invariant held in every run that could be judged.
    Held,
    /// No run could be judged, for this reason.
    Moot(Error),
}

impl Run {
    /// The invariants that are checked while this run goes on.
    pub fn invariants(&self) -> Vec<Invariant> {
        match &self.world {
            World::Batch(_) => Vec::new(),
            World::Stream(_) => vec![Invariant::ConsistentCut, Invariant::ExactlyOnce],
            World::Processes(network) if network.system.total() > 0 => {
                vec![Invariant::ConsistentCut, Invariant::TokensConserved]
            }
            World::Processes(_) => vec![Invariant::ConsistentCut],
        }
    }

    pub fn has_broken(&self, invariant: Invariant) -> bool {
        match &self.world {
            World::Batch(_) => false,
            World::Stream(stream) => {
                let audit = &stream.job().observers().audit;
                match invariant {
                    Invariant::ConsistentCut => audit.inconsistent_cuts() > 0,
                    Invariant::ExactlyOnce => audit.miscounts() > 0,
                    Invariant::TokensConserved => false,
                }
            }
            World::Processes(network) => network.checker.has_found(invariant),
        }
    }

    /// Whether it means anything that the run has kept an invariant. A run that completes no
    /// snapshot has no inconsistent one, for example.
    fn can_be_judged(&self, invariant: Invariant) -> bool {
        if self.failure.is_some() {
            return false;
        }
        match &self.world {
            World::Batch(_) => false,
            World::Stream(stream) => {
                let has_checkpoint = !stream.job().external().storage.checkpoints().is_empty();
                invariant == Invariant::ExactlyOnce || has_checkpoint
            }
            World::Processes(network) => network.snapshot.completed().is_some(),
        }
    }
}

impl FailureSearch {
    /// The first run is of the scenario as it is.
    pub fn new(scenario: &Scenario, invariant: Invariant, most_runs: u32) -> Result<FailureSearch> {
        let run = Run::start(scenario)?;
        if !run.invariants().contains(&invariant) {
            return Err(refusal(format!(
                "This scenario has no such invariant as \"{}\".",
                invariant.claim()
            )));
        }
        if let World::Stream(stream) = &run.world
            && !stream.job().would_restart()
        {
            let key = settings::CHECKPOINT_INTERVAL.key;
            return Err(refusal(format!(
                "This job has no restart strategy, so any crash simply ends it. Set `{key}` first."
            )));
        }

        let mut overrides = Vec::from_iter(run.loop_warning());
        overrides.extend(run.settings().overrides());
        Ok(FailureSearch {
            invariant,
            runs: 1,
            most_runs,
            runs_judged: 0,
            overrides,
            first_failure: None,
            calm: scenario.clone(),
            crash_times_ms: None,
            scenario: scenario.clone(),
            run,
        })
    }

    /// Searches on while `may_go_on` allows. `None` if the search is not over yet.
    pub fn work(&mut self, mut may_go_on: impl FnMut() -> bool) -> Option<Finding> {
        while may_go_on() {
            if self.run.has_broken(self.invariant) {
                return Some(self.counterexample());
            }
            if !self.run.is_over() {
                self.run.step();
                continue;
            }
            self.count_finished_run();
            if self.runs >= self.most_runs {
                return Some(self.give_up());
            }
            if let Err(refusal) = self.start_next_run() {
                return Some(Finding::Moot(refusal));
            }
        }
        None
    }

    fn counterexample(&self) -> Finding {
        let mut notes = self.run.notes_since(0);
        let violation = notes.find(|note| note.breaks == Some(self.invariant));
        Finding::Broken {
            scenario: Box::new(self.scenario.clone()),
            violation: violation.expect("the first violation is always logged"),
        }
    }

    fn count_finished_run(&mut self) {
        if self.run.can_be_judged(self.invariant) {
            self.runs_judged += 1;
        }
        if self.first_failure.is_none() {
            self.first_failure = self.run.failure.clone();
        }
    }

    fn give_up(&mut self) -> Finding {
        if self.runs_judged > 0 {
            return Finding::Held;
        }
        let unchecked = || refusal("No run completed a snapshot, so none could be checked.");
        Finding::Moot(self.first_failure.take().unwrap_or_else(unchecked))
    }

    fn start_next_run(&mut self) -> Result<()> {
        let scenario = self.next_scenario();
        self.runs += 1;
        self.run = Run::start(&scenario)?;
        self.scenario = scenario;
        Ok(())
    }

    /// The next crash to try with the current seed, or else the calm run of the next seed.
    fn next_scenario(&mut self) -> Scenario {
        let crash_times = self
            .crash_times_ms
            .get_or_insert_with(|| match &self.run.world {
                World::Stream(calm) => crash_times_ms(calm.job(), self.calm.seed),
                World::Batch(_) | World::Processes(_) => Vec::new(),
            });
        if let Some(at_ms) = crash_times.pop() {
            let mut scenario = self.calm.clone();
            scenario.actions.push(Action::crash(at_ms, None));
            return scenario;
        }

        self.crash_times_ms = None;
        self.calm.seed = self.calm.seed.wrapping_add(1);
        if self.calm.mode == Mode::Processes {
            // Moves that the user has made fit no other seed.
            self.calm.actions.clear();
            self.calm
                .settings
                .insert(settings::SCHEDULE.key.into(), "seed".into());
        }
        self.calm.clone()
    }
}

/// The moments at which to crash a job that has run calmly to its end, latest first.
///
/// Two moments have the most at stake. Just before a checkpoint completes, the most work is lost.
/// Just after, the sinks have not yet committed what the checkpoint holds.
fn crash_times_ms(calm: &Job, seed: u64) -> Vec<u64> {
    let mut completions = Vec::new();
    for stats in calm.checkpoints().coordinator().history().iter() {
        if let CheckpointStatus::Completed(at) = stats.status {
            completions.push(at.millis());
        }
    }

    let mut random = Random::new(seed, "crash points");
    let mut times = Vec::new();
    for _ in 0..CHECKPOINTS_TRIED.min(completions.len()) {
        let completed_ms = completions[random.below(completions.len() as u32) as usize];
        times.extend([completed_ms - 1, completed_ms]);
    }
    let length_ms = calm.now().millis() as f64;
    for _ in 0..MOMENTS_TRIED {
        // The random factor is between 0 and 2.
        times.push((length_ms * random.around_one(1.0) / 2.0) as u64);
    }
    times.order_by(|a, b| b.cmp(a));
    times.dedup();
    times
}
