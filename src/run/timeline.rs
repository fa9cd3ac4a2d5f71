//! Moving through a run in either direction.
//!
//! An engine only steps forward. So a second copy of the run, the *lookahead*, races ahead of the
//! playhead, and leaves clones of itself behind, called *keyframes*. To go back is to take the last
//! keyframe before the wanted moment, and to replay from there. A run is deterministic, so the
//! replay does exactly what happened the first time.
//!
//! ```text
//!   keyframes   ◆───────◆───────◆───────◆───────◆────► lookahead
//!                               └───► playhead
//! ```
//!
//! Keyframes resemble Flink's checkpoints, but are not part of the simulation: a checkpoint belongs
//! to the simulated job, and a keyframe holds that whole job, with its checkpoints.
//!
//! The lookahead also finds the run's notable events, its *milestones*, before the playhead gets to
//! them. That is how the page marks them on its slider, and how a lesson knows where to pause.

use super::world::{Run, World};
use crate::base::units::Bytes;
use crate::flink::runtime::{ExecutionGraph, Task};
use crate::protocol::{Moment, Note};
use crate::scenario::LessonStep;
use crate::sim::Time;

/// The memory that all keyframes together may keep alive.
const KEYFRAME_BUDGET: Bytes = Bytes(48 << 20);
const KEYFRAMES_MAX: usize = 256;
/// The steps between two keyframes, until there are too many.
const FIRST_SPACING_STEPS: u64 = 32;
/// The size of a run spaces its keyframes out, but no further than this.
const SPACING_FOR_SIZE_STEPS_MAX: u64 = 2_048;
const MILESTONES_MAX: usize = 10_000;

/// A generous guess at the size of one thing that a run holds, such as a row or a state entry.
const BYTES_PER_ITEM: u64 = 256;
/// A message in a channel is small, and its rows are counted apart.
const MESSAGES_PER_ITEM: usize = 4;
/// What a stage keeps for one partition is smaller still.
const PARTITIONS_PER_ITEM: u64 = 8;

pub struct Timeline {
    /// The moment that is wanted.
    playhead: Time,
    /// The run at the playhead, once [`Timeline::work`] has caught up.
    current: Run,
    lookahead: Run,
    keyframes: Keyframes,
    milestones: Vec<Note>,
    /// How many of the lookahead's notes have been searched for milestones.
    notes_searched: usize,
}

impl Timeline {
    pub fn new(run: Run) -> Timeline {
        Timeline {
            playhead: Time::START,
            current: run.clone(),
            lookahead: run.clone(),
            keyframes: Keyframes::new(run),
            milestones: Vec::new(),
            notes_searched: 0,
        }
    }

    pub fn current(&self) -> &Run {
        &self.current
    }

    /// The run at its end, once the lookahead has got there.
    pub fn finished(&self) -> Option<&Run> {
        self.lookahead.is_over().then_some(&self.lookahead)
    }

    /// Whichever copy of the run has got furthest.
    pub fn furthest(&self) -> &Run {
        if self.current.now() > self.lookahead.now() {
            &self.current
        } else {
            &self.lookahead
        }
    }

    /// The notable events that the lookahead has found so far.
    pub fn milestones(&self) -> &[Note] {
        &self.milestones
    }

    /// When an event of this kind happens for the `occurrence`-th time, counting from 1.
    pub fn time_of(&self, moment: Moment, occurrence: u32) -> Option<Time> {
        let mut occurrences = self
            .milestones
            .iter()
            .filter(|note| note.moment == Some(moment));
        Some(occurrences.nth(occurrence as usize - 1)?.at)
    }

    /// The moment at which a step pauses, in milliseconds, once the lookahead has seen its event.
    pub fn moment_of(&self, step: &LessonStep) -> Option<u64> {
        let event = match step.pause_at? {
            Moment::Planned => Time::START,
            moment => self.time_of(moment, step.occurrence.map_or(1, Into::into))?,
        };
        Some(event.millis() + u64::from(step.after_ms))
    }

    /// Moves the playhead, and picks the best run to replay from. It takes no step.
    pub fn seek(&mut self, time: Time) {
        self.playhead = time;
        let nearest = match self.finished() {
            Some(finished) if finished.now() <= time => finished,
            _ => self.keyframes.last_by(time),
        };
        let must_go_back = self.current.now() > time;
        let is_shortcut = nearest.now() > self.current.now() && !is_costly_to_copy(nearest);
        if must_go_back || is_shortcut {
            self.current = nearest.clone();
        }
    }

    pub fn is_at_playhead(&self) -> bool {
        self.current
            .next_time()
            .is_none_or(|next| next > self.playhead)
    }

    pub fn has_work(&self) -> bool {
        !self.is_at_playhead() || !self.lookahead.is_over()
    }

    /// Brings the current run up to the playhead, for as long as `may_go_on` allows.
    pub fn catch_up(&mut self, may_go_on: impl FnMut() -> bool) {
        self.current.advance_to(self.playhead, may_go_on);
    }

    /// Catches up, and then moves the lookahead on, for as long as `may_go_on` allows.
    pub fn work(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.catch_up(&mut may_go_on);
        while !self.lookahead.is_over() && may_go_on() {
            self.lookahead.step();
            self.keyframes.after_step(&self.lookahead);
        }
        self.collect_milestones();
    }

    fn collect_milestones(&mut self) {
        let room = MILESTONES_MAX - self.milestones.len();
        let new_notes = self.lookahead.notes_since(self.notes_searched);
        self.milestones
            .extend(new_notes.filter(|note| note.moment.is_some()).take(room));
        self.notes_searched = self.lookahead.note_count();
    }
}

fn is_costly_to_copy(run: &Run) -> bool {
    matches!(&run.world, World::Batch(execution) if execution.is_costly_to_copy())
}

/// Clones of a run, spread evenly over its steps, within a budget.
///
/// The length of a run is not known in advance. So whenever the budget is exceeded, every second
/// keyframe is dropped, and later ones are taken half as often.
struct Keyframes {
    /// In order of time. The first is the run before its first step, and is never dropped.
    frames: Vec<Keyframe>,
    spacing_steps: u64,
    steps_until_next: u64,
}

struct Keyframe {
    run: Run,
    /// An estimate of the memory that it alone keeps alive.
    size: Bytes,
}

impl Keyframes {
    fn new(run: Run) -> Keyframes {
        Keyframes {
            frames: vec![Keyframe {
                run,
                size: Bytes(0),
            }],
            spacing_steps: FIRST_SPACING_STEPS,
            steps_until_next: FIRST_SPACING_STEPS,
        }
    }

    /// The last keyframe that is no later than `time`.
    fn last_by(&self, time: Time) -> &Run {
        let later = self.frames.partition_point(|frame| frame.run.now() <= time);
        &self.frames[later - 1].run
    }

    /// Counts a step of the lookahead, and takes a keyframe if one is due.
    fn after_step(&mut self, lookahead: &Run) {
        self.steps_until_next -= 1;
        if self.steps_until_next > 0 {
            return;
        }
        let items = items_held(lookahead);
        self.frames.push(Keyframe {
            run: lookahead.clone(),
            size: Bytes(items * BYTES_PER_ITEM),
        });
        while self.is_over_budget() {
            self.frames = self.frames.drain(..).step_by(2).collect();
            self.spacing_steps = self.spacing_steps.saturating_mul(2);
        }
        // Copying a large run would otherwise take longer than stepping it does.
        self.steps_until_next = self
            .spacing_steps
            .max(items.min(SPACING_FOR_SIZE_STEPS_MAX));
    }

    fn is_over_budget(&self) -> bool {
        let size: Bytes = self.frames.iter().map(|frame| frame.size).sum();
        self.frames.len() > KEYFRAMES_MAX || size > KEYFRAME_BUDGET
    }
}

/// How many things a keyframe of this run alone keeps alive. The output of finished tasks does not
/// count, since the lookahead holds that anyway.
fn items_held(run: &Run) -> u64 {
    match &run.world {
        World::Batch(execution) => {
            let stages = execution.stages.iter();
            stages
                .map(|stage| 1 + u64::from(stage.partitions) / PARTITIONS_PER_ITEM)
                .sum()
        }
        World::Stream(stream) => items_in_job(stream.job().execution_graph()),
        World::Processes(network) => network
            .channels
            .iter()
            .map(|queue| 1 + queue.len() as u64)
            .sum(),
    }
}

fn items_in_job(graph: &ExecutionGraph) -> u64 {
    let mut items = 0;
    for state in graph.tasks().iter().filter_map(Task::keyed_state) {
        items += state.entry_count() + state.timers().count();
    }
    for channel in graph.network().channels() {
        items += 1 + (channel.sent().len() + channel.backlog().len()) / MESSAGES_PER_ITEM;
    }
    items as u64 + graph.network().rows_in_flight()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;
    use crate::host::pictures::main_view;
    use crate::scenario::{Action, Scenario, lessons};
    use crate::sim::Random;

    fn crash_halfway(scenario: &mut Scenario) {
        scenario
            .settings
            .insert("restart-strategy.type".into(), "exponential-delay".into());
        let calm = crate::run(scenario).unwrap();
        scenario
            .actions
            .push(Action::crash(calm.duration_ms / 2, None));
    }

    #[test]
    fn any_path_through_a_lesson_shows_what_a_straight_run_shows_and_ends_the_same() {
        let mut lessons_with_many_keyframes = 0;
        for (id, mut scenario) in lessons::all() {
            if scenario.mode.engine() == Engine::Flink {
                crash_halfway(&mut scenario);
            }
            let straight = crate::run(&scenario).unwrap();
            let mut timeline = Timeline::new(Run::start(&scenario).unwrap());
            timeline.work(|| true);
            if timeline.keyframes.frames.len() > 3 {
                lessons_with_many_keyframes += 1;
            }

            let mut random = Random::new(1, id);
            for _ in 0..8 {
                let time = Time::from_millis(random.below(straight.duration_ms as u32).into());
                timeline.seek(time);
                timeline.work(|| true);
                let mut expected = Run::start(&scenario).unwrap();
                expected.advance_to(time, || true);
                let shown = main_view(timeline.current(), time);
                assert_eq!(shown, main_view(&expected, time), "{id} at {time}");

                let mut resumed = timeline.current().clone();
                resumed.advance_to(Time::NEVER, || true);
                let report = resumed.report().unwrap();
                assert_eq!(report.digest(), straight.digest(), "{id} from {time}");
            }
        }
        assert!(
            lessons_with_many_keyframes >= 5,
            "the lessons are too short to test going back"
        );
    }

    #[test]
    fn playing_a_batch_run_never_takes_a_step_twice_however_far_the_lookahead_has_got() {
        let (_, scenario) = lessons::all().find(|(id, _)| *id == "skewed-join").unwrap();
        let mut straight = Run::start(&scenario).unwrap();
        let mut steps = 0;
        straight.advance_to(Time::NEVER, || {
            steps += 1;
            true
        });
        let expected = straight.report().unwrap();

        for lead in [0, steps / 2, steps] {
            let mut timeline = Timeline::new(Run::start(&scenario).unwrap());
            let mut lead_steps = 0..lead;
            timeline.work(|| lead_steps.next().is_some());

            let mut played = 0;
            for ms in 0..=straight.now().millis() + 1 {
                timeline.seek(Time::from_millis(ms));
                timeline.catch_up(|| {
                    played += 1;
                    true
                });
            }
            assert!(
                played <= steps,
                "{played} steps for {steps}, with a lead of {lead}"
            );
            let report = timeline.current().report().unwrap();
            assert_eq!(report.digest(), expected.digest());
        }
    }
}
