//! Moving through a run in either direction.
//!
//! The engine only steps forward. A second copy of the run, the *lookahead*, races ahead of the
//! playhead and leaves *keyframes* behind. Going back is restoring the last keyframe before the
//! wanted moment and replaying from there. Keyframes belong to the player; checkpoints belong to
//! the simulated world, and know nothing of them.

use super::{Run, World};
use crate::base::units::Bytes;
use crate::protocol::{Moment, Note};
use crate::scenario::LessonStep;
use crate::sim::Time;

const KEYFRAME_BUDGET: Bytes = Bytes(48 << 20);
const KEYFRAMES_MAX: usize = 256;
const FIRST_SPACING_STEPS: u64 = 32;
const SPACING_FOR_SIZE_STEPS_MAX: u64 = 2_048;
/// A generous guess.
const BYTES_PER_ITEM: u64 = 256;
/// A message in a channel is small, and its rows are counted apart.
const MESSAGES_PER_ITEM: usize = 4;
const MILESTONES_MAX: usize = 10_000;

pub struct Timeline {
    /// The run at the playhead, once [`Timeline::work`] has caught up.
    current: Run,
    playhead: Time,
    ahead: Run,
    /// In order of time, starting with the run before its first step.
    keyframes: Vec<(Run, Bytes)>,
    spacing_steps: u64,
    steps_to_keyframe: u64,
    /// The notable events that the lookahead has found, and how much of its trace it has searched
    /// for them.
    milestones: Vec<Note>,
    notes_read: usize,
}

impl Timeline {
    pub fn new(run: Run) -> Timeline {
        Timeline {
            current: run.clone(),
            playhead: Time::START,
            ahead: run.clone(),
            keyframes: vec![(run, Bytes(0))],
            spacing_steps: FIRST_SPACING_STEPS,
            steps_to_keyframe: FIRST_SPACING_STEPS,
            milestones: Vec::new(),
            notes_read: 0,
        }
    }

    pub fn current(&self) -> &Run {
        &self.current
    }

    /// The run at its end, once the lookahead has got there.
    pub fn finished(&self) -> Option<&Run> {
        self.ahead.is_over().then_some(&self.ahead)
    }

    /// The furthest that anything has run.
    pub fn furthest(&self) -> &Run {
        if self.current.now() > self.ahead.now() {
            &self.current
        } else {
            &self.ahead
        }
    }

    pub fn milestones(&self) -> &[Note] {
        &self.milestones
    }

    /// When an event of this kind happens for the `occurrence`-th time, counting from 1.
    pub fn time_of(&self, moment: Moment, occurrence: u32) -> Option<Time> {
        self.milestones
            .iter()
            .filter(|note| note.moment == Some(moment))
            .nth(occurrence as usize - 1)
            .map(|note| note.at)
    }

    /// The moment at which a step pauses, in milliseconds, once the lookahead has seen its event.
    pub fn moment_of(&self, step: &LessonStep) -> Option<u64> {
        let event = match step.pause_at? {
            Moment::Planned => Time::START,
            moment => self.time_of(moment, step.occurrence.map_or(1, Into::into))?,
        };
        Some(event.millis() + u64::from(step.after_ms))
    }

    pub fn seek(&mut self, time: Time) {
        self.playhead = time;
        let (keyframe, _) =
            &self.keyframes[self.keyframes.partition_point(|(run, _)| run.now() <= time) - 1];
        let nearest = if self.ahead.is_over() && self.ahead.now() <= time {
            &self.ahead
        } else {
            keyframe
        };
        let is_costly =
            matches!(&nearest.world, World::Batch(execution) if execution.is_costly_to_copy());
        if self.current.now() > time || (nearest.now() > self.current.now() && !is_costly) {
            self.current = nearest.clone();
        }
    }

    pub fn is_at_playhead(&self) -> bool {
        self.current
            .next_time()
            .is_none_or(|next| next > self.playhead)
    }

    pub fn has_work(&self) -> bool {
        !self.is_at_playhead() || !self.ahead.is_over()
    }

    pub fn catch_up(&mut self, may_go_on: impl FnMut() -> bool) {
        self.current.advance_to(self.playhead, may_go_on);
    }

    /// Brings the run up to the playhead and then moves the lookahead on, for as long as
    /// `may_go_on` allows.
    pub fn work(&mut self, mut may_go_on: impl FnMut() -> bool) {
        self.catch_up(&mut may_go_on);
        while !self.ahead.is_over() && may_go_on() {
            self.ahead.step();
            self.steps_to_keyframe -= 1;
            if self.steps_to_keyframe == 0 {
                self.add_keyframe();
            }
        }
        let room = MILESTONES_MAX - self.milestones.len();
        self.milestones.extend(
            self.ahead
                .notes_since(self.notes_read)
                .filter(|note| note.moment.is_some())
                .take(room),
        );
        self.notes_read = self.ahead.note_count();
    }

    /// Over budget, every second keyframe goes and later ones come half as often.
    fn add_keyframe(&mut self) {
        let items = items(&self.ahead);
        self.keyframes
            .push((self.ahead.clone(), Bytes(items * BYTES_PER_ITEM)));
        while self.keyframes.len() > KEYFRAMES_MAX
            || self
                .keyframes
                .iter()
                .map(|(_, weight)| *weight)
                .sum::<Bytes>()
                > KEYFRAME_BUDGET
        {
            self.keyframes = self.keyframes.drain(..).step_by(2).collect();
            self.spacing_steps = self.spacing_steps.saturating_mul(2);
        }
        // Copying a large run would otherwise take longer than stepping it does.
        self.steps_to_keyframe = self
            .spacing_steps
            .max(items.min(SPACING_FOR_SIZE_STEPS_MAX));
    }
}

/// How many things a keyframe alone keeps alive. Finished tasks' output does not count, since the
/// lookahead holds that anyway.
fn items(run: &Run) -> u64 {
    match &run.world {
        World::Batch(execution) => execution
            .stages
            .iter()
            .map(|stage| 1 + u64::from(stage.partitions) / 8)
            .sum(),
        World::Stream(job) => {
            let entries = job
                .deployment
                .tasks
                .iter()
                .filter_map(|task| task.state())
                .map(|state| state.entry_count() + state.timers().count());
            let channels = job.deployment.channels.iter().map(|channel| {
                1 + (channel.sent.len() + channel.backlog.len()) / MESSAGES_PER_ITEM
            });
            entries.chain(channels).sum::<usize>() as u64 + job.deployment.rows_in_flight()
        }
        World::Processes(network) => network
            .channels
            .iter()
            .map(|queue| 1 + queue.len() as u64)
            .sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;
    use crate::host::pictures::main_view;
    use crate::scenario::{Action, lessons};
    use crate::sim::Random;

    #[test]
    fn any_path_through_a_lesson_shows_what_a_straight_run_shows_and_ends_the_same() {
        let mut with_many_keyframes = 0;
        for (id, mut scenario) in lessons::all() {
            if scenario.mode.engine() == Engine::Flink {
                scenario
                    .settings
                    .insert("restart-strategy.type".into(), "exponential-delay".into());
                scenario.actions.push(Action::crash(
                    crate::run(&scenario).unwrap().duration_ms / 2,
                    None,
                ));
            }

            let straight = crate::run(&scenario).unwrap();
            let mut timeline = Timeline::new(Run::start(&scenario).unwrap());
            timeline.work(|| true);

            with_many_keyframes += usize::from(timeline.keyframes.len() > 3);

            let mut random = Random::new(1, id);
            for _ in 0..8 {
                let time = Time::from_millis(random.below(straight.duration_ms as u32).into());
                timeline.seek(time);
                timeline.work(|| true);
                let mut expected = Run::start(&scenario).unwrap();
                expected.advance_to(time, || true);
                assert_eq!(
                    main_view(timeline.current(), time),
                    main_view(&expected, time),
                    "{id} at {time}"
                );

                let mut resumed = timeline.current().clone();
                resumed.advance_to(Time::NEVER, || true);
                assert_eq!(
                    resumed.report().unwrap().digest(),
                    straight.digest(),
                    "{id} from {time}"
                );
            }
        }
        assert!(
            with_many_keyframes >= 5,
            "the lessons are too short to test going back"
        );
    }

    #[test]
    fn playing_a_batch_run_never_takes_a_step_twice_however_far_the_lookahead_has_got() {
        let scenario = lessons::all()
            .find(|(id, _)| *id == "skewed-join")
            .unwrap()
            .1;
        let mut straight = Run::start(&scenario).unwrap();
        let mut steps = 0;
        straight.advance_to(Time::NEVER, || {
            steps += 1;
            true
        });

        for lead in [0, steps / 2, steps] {
            let (mut timeline, mut budget, mut played) =
                (Timeline::new(Run::start(&scenario).unwrap()), 0..lead, 0);
            timeline.work(|| budget.next().is_some());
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
            assert_eq!(
                timeline.current().report().unwrap().digest(),
                straight.report().unwrap().digest()
            );
        }
    }
}
