//! Find me a failure: tries seeds and crash points until a run breaks an invariant.

use super::{Run, World};
use crate::base::error::{Class, Error, Result};
use crate::base::invariant::Invariant;
use crate::base::settings;
use crate::base::sorting::Sorting;
use crate::flink::checkpoint::CheckpointStatus;
use crate::protocol::Note;
use crate::scenario::{Action, Mode, Scenario};
use crate::sim::{Random, Time};

pub const USUAL_RUNS: u32 = 200;
/// For each seed: the checkpoints around whose completion it crashes, and the moments that it picks
/// besides.
const CHECKPOINTS_TRIED: usize = 3;
const MOMENTS_TRIED: usize = 4;

pub struct FailureSearch {
    pub invariant: Invariant,
    /// Including the one in hand.
    pub runs: u32,
    pub most_runs: u32,
    /// Those that ended and had something to check.
    pub runs_judged: u32,
    /// The settings that others override. Without these warnings, a search that finds nothing would
    /// seem to vouch for them.
    pub overrides: Vec<String>,
    first_failure: Option<Error>,
    /// Without a crash of the search's own, at the seed in hand.
    calm: Scenario,
    /// Those that are still to be tried with that seed, in milliseconds. `None` until its calm run
    /// has ended.
    crash_points: Option<Vec<u64>>,
    trial: (Scenario, Run),
}

pub enum Finding {
    Broken {
        scenario: Box<Scenario>,
        violation: Note,
    },
    /// In every run that could be judged.
    Held,
    /// None could be.
    Moot(Error),
}

impl Run {
    /// Those that can be checked of it.
    pub fn invariants(&self) -> Vec<Invariant> {
        match &self.world {
            World::Batch(_) => Vec::new(),
            World::Stream(_) => vec![Invariant::ConsistentCut, Invariant::ExactlyOnce],
            World::Processes(network) => [Invariant::ConsistentCut]
                .into_iter()
                .chain((network.system.total() > 0).then_some(Invariant::TokensConserved))
                .collect(),
        }
    }

    /// Whether its having kept an invariant says anything.
    fn can_be_judged(&self, invariant: Invariant) -> bool {
        self.failure.is_none()
            && match &self.world {
                World::Stream(job) => {
                    invariant == Invariant::ExactlyOnce || !job.storage.held.is_empty()
                }
                World::Processes(network) => network.snapshot.completed().is_some(),
                World::Batch(_) => false,
            }
    }

    pub fn has_broken(&self, invariant: Invariant) -> bool {
        match (&self.world, invariant) {
            (World::Stream(job), Invariant::ConsistentCut) => job.audit.inconsistent_cuts > 0,
            (World::Stream(job), Invariant::ExactlyOnce) => job.audit.miscounts > 0,
            (World::Processes(network), _) => network.checker.has_found(invariant),
            _ => false,
        }
    }
}

impl FailureSearch {
    /// The scenario is first run as it is.
    pub fn new(scenario: &Scenario, invariant: Invariant, most_runs: u32) -> Result<FailureSearch> {
        let run = Run::start(scenario)?;
        let refusal = |message: String| Err(Class::WeirInvalidScenario.error(message));
        if !run.invariants().contains(&invariant) {
            return refusal(format!(
                "This scenario has no such invariant as \"{}\".",
                invariant.claim()
            ));
        }
        if let World::Stream(job) = &run.world
            && !job.would_restart()
        {
            let key = settings::CHECKPOINT_INTERVAL.key;
            return refusal(format!(
                "This job has no restart strategy, so any crash simply ends it. Set `{key}` first."
            ));
        }
        let overrides = run
            .overridden_by_loop()
            .into_iter()
            .chain(run.settings().overrides())
            .collect();
        let (calm, trial) = (scenario.clone(), (scenario.clone(), run));
        Ok(FailureSearch {
            invariant,
            runs: 1,
            most_runs,
            runs_judged: 0,
            overrides,
            first_failure: None,
            calm,
            crash_points: None,
            trial,
        })
    }

    /// Searches on while `may_go_on` allows. `None` if it is not done.
    pub fn work(&mut self, mut may_go_on: impl FnMut() -> bool) -> Option<Finding> {
        while may_go_on() {
            let (scenario, run) = &mut self.trial;
            if run.has_broken(self.invariant) {
                let violation = run
                    .notes_since(0)
                    .find(|note| note.breaks == Some(self.invariant));
                let violation = violation.expect("the first violation is always told");
                return Some(Finding::Broken {
                    scenario: Box::new(scenario.clone()),
                    violation,
                });
            } else if !run.is_over() {
                run.step();
            } else {
                self.runs_judged += u32::from(run.can_be_judged(self.invariant));
                self.first_failure = self.first_failure.take().or(run.failure.clone());
                if self.runs >= self.most_runs {
                    let unchecked = || {
                        Class::WeirInvalidScenario
                            .error("No run completed a snapshot, so none could be checked.")
                    };
                    return Some(if self.runs_judged > 0 {
                        Finding::Held
                    } else {
                        Finding::Moot(self.first_failure.take().unwrap_or_else(unchecked))
                    });
                }
                let next = self.next_scenario();
                self.runs += 1;
                match Run::start(&next) {
                    Ok(run) => self.trial = (next, run),
                    Err(refusal) => return Some(Finding::Moot(refusal)),
                }
            }
        }
        None
    }

    fn next_scenario(&mut self) -> Scenario {
        let points = self
            .crash_points
            .get_or_insert_with(|| crash_points(&self.trial.1, self.calm.seed));
        if let Some(at_ms) = points.pop() {
            let actions = self
                .calm
                .actions
                .iter()
                .cloned()
                .chain([Action::crash(at_ms, None)])
                .collect();
            return Scenario {
                actions,
                ..self.calm.clone()
            };
        }
        (self.calm.seed, self.crash_points) = (self.calm.seed.wrapping_add(1), None);
        // Moves that were made by hand fit no other seed.
        if self.calm.mode == Mode::Processes {
            self.calm.actions.clear();
            self.calm
                .settings
                .insert(settings::SCHEDULE.key.into(), "seed".into());
        }
        self.calm.clone()
    }
}

/// Latest first. The most is at stake just before a checkpoint completes, and between that and its
/// commit.
fn crash_points(calm: &Run, seed: u64) -> Vec<u64> {
    let World::Stream(job) = &calm.world else {
        return Vec::new();
    };
    let completed = job.coordinator.history.iter().filter_map(|it| {
        if let CheckpointStatus::Completed(at) = it.outcome {
            Some(at)
        } else {
            None
        }
    });
    let (completions, mut random): (Vec<u64>, _) = (
        completed.map(Time::millis).collect(),
        Random::new(seed, "crash points"),
    );
    let mut points = Vec::new();
    for _ in 0..CHECKPOINTS_TRIED.min(completions.len()) {
        let at_ms = completions[random.below(completions.len() as u32) as usize];
        points.extend([at_ms - 1, at_ms]);
    }
    points.extend(
        (0..MOMENTS_TRIED)
            .map(|_| (calm.now().millis() as f64 * random.around_one(1.0) / 2.0) as u64),
    );
    points.order_by(|a, b| b.cmp(a));
    points.dedup();
    points
}
