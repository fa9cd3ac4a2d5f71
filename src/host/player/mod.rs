//! What the page is showing, as plain Rust: the draft, the run on screen and the playhead.
//!
//! The components only draw this and call its verbs, so all of its behaviour is tested without a
//! browser.

mod comparison;
pub mod completion;
mod cue;
mod editing;
mod figures;
mod file;
mod hunt;
mod links;
mod loaded;
mod playback;
mod rival;
mod steps;
#[cfg(test)]
mod work_is_kept;

use std::cell::OnceCell;
use std::rc::Rc;

pub use comparison::ComparisonVerdict;
pub use cue::Autoplay;
pub use hunt::Hunt;
pub use links::DigestCheck;
pub use loaded::{LoadedRun, UnfitAction};
pub use playback::SPEED_EXPONENTS;
pub use rival::ComparedRun;

use crate::base::error::{Class, Error};
use crate::draft::Draft;
use crate::scenario::link::{LinkView, StartMode};
use crate::scenario::{LessonStep, Scenario};
use crate::sim::Time;

pub struct Player {
    draft: Draft,
    /// Why the draft cannot run. The last good run stays on screen meanwhile.
    refusal: Option<Error>,
    /// Why the scenario file could not be read when the draft was last run.
    file_mistake: Option<Error>,
    has_unapplied_edit: bool,
    doubts: OnceCell<Vec<String>>,
    /// Why the latest action was not taken.
    pub action_refusal: Option<Error>,
    pub loaded: Option<LoadedRun>,
    /// The shown scenario of the draft, as it was when `loaded` was made from it.
    loaded_from: Option<Rc<Scenario>>,
    pub rival: Option<ComparedRun>,
    pub hunt: Option<Hunt>,
    /// Whether the current step's moment is still to be looked up.
    step_is_pending: bool,
    position_ms: f64,
    pub is_playing: bool,
    pause_at_ms: Option<u64>,
    chosen_speed: Option<f64>,
}

impl Player {
    /// Runs a draft, from the moment and at the speed that `view` asks for.
    pub fn new(draft: Draft, view: &LinkView) -> Player {
        let mut player = Player {
            refusal: None,
            file_mistake: draft.file_mistake(),
            has_unapplied_edit: false,
            doubts: OnceCell::new(),
            action_refusal: None,
            loaded: None,
            loaded_from: None,
            rival: None,
            hunt: None,
            step_is_pending: false,
            position_ms: view.at_ms.unwrap_or(0) as f64,
            is_playing: view.at_ms.is_none(),
            pause_at_ms: None,
            chosen_speed: view.speed.map(playback::nearest_offered_speed),
            draft,
        };
        if view.staging.start == Some(StartMode::Edit) {
            let advice = "This has not been run, because Weir stopped the last time. Edit it, or \
                          press Ctrl+Enter.";
            player.give_up(Class::WeirInvalidScenario.error(advice));
            return player;
        }
        player.step_is_pending = view.at_ms.is_none() && player.step_has_a_cue();
        player.load();
        player.compare(view.compare.clone());
        player
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// The scenario as typed, which may be wrong, at the current step.
    pub fn scenario(&self) -> &Scenario {
        self.draft.shown()
    }

    pub fn current_step(&self) -> Option<&LessonStep> {
        self.scenario().steps.get(self.draft.step())
    }

    /// Puts the draft on screen, at the playhead, if it can run.
    fn load(&mut self) {
        self.hunt = None;
        self.has_unapplied_edit = false;
        self.doubts.take();
        self.file_mistake = self.draft.file_mistake();
        let scenario = self.draft.shown().clone();
        if self.file_mistake.is_some() && scenario.source().is_empty() {
            let advice =
                "The scenario file has a mistake, so nothing has run. Mend it in the File tab.";
            return self.give_up(Class::WeirInvalidScenario.error(advice));
        }
        let mut outcome = LoadedRun::new(scenario.clone());
        // A wrong action in a link or a file is a mistake to report. One that an edit has outdated
        // is only in the way.
        if outcome.is_err() && !scenario.actions.is_empty() && !self.draft.is_as_written() {
            outcome = LoadedRun::without_unfit_actions(&scenario);
        }
        match outcome {
            Ok(loaded) => {
                self.loaded = Some(loaded);
                self.loaded_from = Some(scenario);
                self.refusal = None;
            }
            Err(refusal) => self.refusal = Some(refusal),
        }
        self.compare(self.contrast());
    }

    /// Lets go of the run and all its memory. The draft stays.
    pub fn give_up(&mut self, reason: Error) {
        self.loaded = None;
        self.loaded_from = None;
        self.rival = None;
        self.hunt = None;
        self.refusal = Some(reason);
        self.is_playing = false;
    }

    /// Whether the run on screen is that of the draft as it is now.
    fn is_up_to_date(&self) -> bool {
        self.loaded_from
            .as_ref()
            .is_some_and(|scenario| Rc::ptr_eq(scenario, self.draft.shown()))
    }

    /// Whether something has been typed that has not been run yet.
    pub fn has_unapplied_edit(&self) -> bool {
        self.has_unapplied_edit
    }

    /// Why the draft was refused, or why its query fails when it runs.
    pub fn problem(&self) -> Option<&Error> {
        let on_screen = self
            .loaded
            .as_ref()
            .filter(|loaded| loaded.scenario.source() == self.scenario().source());
        self.refusal
            .as_ref()
            .or_else(|| on_screen?.timeline.finished()?.failure.as_ref())
    }

    pub fn file_mistake(&self) -> Option<&Error> {
        self.file_mistake.as_ref()
    }

    /// The draft's actions that the run on screen leaves out.
    pub fn set_aside(&self) -> &[UnfitAction] {
        self.loaded
            .as_ref()
            .filter(|_| !self.is_stale())
            .map_or(&[], |loaded| &loaded.set_aside)
    }

    /// The moment that is drawn.
    pub fn now(&self) -> Time {
        self.loaded
            .as_ref()
            .map_or(Time::from_millis(self.position_ms()), |loaded| {
                self.now_in(&loaded.timeline)
            })
    }
}

#[cfg(test)]
impl Player {
    /// The player of a link.
    fn at(link: &str) -> Player {
        let shared = crate::scenario::link::decode(link).unwrap();
        Player::new(Draft::open(shared.clone()), &shared.view)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::invariant::Invariant;
    use crate::host::facts::facts;
    use crate::protocol::{Moment, StageId, Subject};
    use crate::run::{TextRow, World};
    use crate::scenario::{Action, lessons, link};

    fn lesson(id: &str) -> Player {
        Player::at(&link::to_lesson(id, 0))
    }

    fn settle(player: &mut Player) {
        while player.is_active() {
            player.tick(50.0, || true);
        }
    }

    fn last_title(player: &Player) -> String {
        player
            .loaded
            .as_ref()
            .unwrap()
            .timeline
            .current()
            .notes_since(0)
            .last()
            .unwrap()
            .title
    }

    #[test]
    fn every_step_of_every_lesson_finds_its_moment() {
        for (id, scenario) in lessons::all() {
            let mut player = lesson(id);
            for (number, step) in scenario.steps.iter().enumerate() {
                player.go_to_step(number);
                settle(&mut player);
                let at_end = Some(player.position_ms()) == player.end_ms();
                let plays_through = matches!(step.pause_at, None | Some(Moment::Finished));
                assert_eq!(
                    (at_end, player.misses_step()),
                    (plays_through, false),
                    "{id}, step {number}"
                );
            }
        }
    }

    #[test]
    fn undoing_a_fork_brings_back_the_actions_that_it_dropped() {
        let mut player = lesson("barriers");
        for at_ms in [12_000, 20_000, 7_000] {
            player.seek(at_ms);
            player.act(|at_ms| Action::crash(at_ms, None));
        }
        let mut undone = || {
            player.undo_action();
            player
                .scenario()
                .actions
                .iter()
                .map(Action::at_ms)
                .collect::<Vec<_>>()
        };
        assert_eq!(
            [undone(), undone(), undone()],
            [vec![12_000, 20_000], vec![12_000], vec![]]
        );
    }

    #[test]
    fn a_link_to_a_step_opens_with_its_settings() {
        let mut walked = lesson("one-task");
        walked.go_to_step(2);
        assert_eq!(
            Player::at("#lesson=one-task&step=3").scenario(),
            walked.scenario()
        );
    }

    #[test]
    fn a_link_to_a_step_after_a_crash_makes_that_crash() {
        let mut player = Player::at("#lesson=coordinator-dies&step=4");
        settle(&mut player);
        assert_eq!(
            (last_title(&player).as_str(), player.misses_step()),
            ("Restored from checkpoint 2.", false)
        );
    }

    #[test]
    fn the_alignment_step_shows_rows_waiting_behind_a_barrier() {
        let mut player = lesson("barriers");
        player.go_to_step(2);
        settle(&mut player);
        let World::Stream(job) = &player.loaded.as_ref().unwrap().timeline.current().world else {
            panic!()
        };
        let held = job.deployment.tasks.iter().flat_map(|task| {
            task.inputs
                .iter()
                .enumerate()
                .filter(|(input, _)| task.gate.is_blocked(*input))
        });
        assert!(
            held.map(|(_, &channel)| job.deployment.channels[channel].rows_arrived(player.now()))
                .sum::<usize>()
                > 0
        );
    }

    #[test]
    fn a_failed_edit_keeps_the_last_good_run_and_points_into_the_query() {
        let mut player = lesson("adaptive-join");
        let good = player.scenario().clone();
        player.type_in(|draft| draft.set_query("SELECT regoin FROM shops".into()));
        player.apply();
        assert_eq!(*player.loaded.as_ref().unwrap().scenario, good);
        assert_eq!(player.problem().unwrap().class, Class::UnresolvedColumn);
        assert_eq!(
            player
                .problem_in_query()
                .unwrap()
                .of(player.draft.script().query()),
            "regoin"
        );
        assert_eq!(
            link::decode(&player.share(LinkView::default()))
                .unwrap()
                .scenario,
            *player.scenario()
        );
    }

    #[test]
    fn a_crash_happens_at_the_playhead_forks_the_future_and_can_be_undone() {
        let mut player = lesson("barriers");
        for at_ms in [12_000, 7_000] {
            player.seek(at_ms);
            player.act(|at_ms| Action::crash(at_ms, Some("sink".into())));
        }
        player.seek(7_000);
        settle(&mut player);
        assert_eq!(
            player
                .scenario()
                .actions
                .iter()
                .map(Action::at_ms)
                .collect::<Vec<_>>(),
            [7_000]
        );

        let mut reopened = Player::at(&player.share(LinkView::default()));
        settle(&mut reopened);
        assert_eq!(
            (reopened.now(), last_title(&reopened)),
            (player.now(), last_title(&player))
        );

        player.undo_action();
        assert_eq!(
            player
                .scenario()
                .actions
                .iter()
                .map(Action::at_ms)
                .collect::<Vec<_>>(),
            [12_000]
        );
        player.undo_action();
        assert_eq!(*player.scenario(), lessons::find("barriers").unwrap());
    }

    #[test]
    fn the_crash_step_makes_its_own_crash_whatever_was_done_before() {
        let mut player = lesson("barriers");
        player.act(|at_ms| Action::crash(at_ms, None));
        player.type_in(|draft| {
            draft.set_query("SELECT page, COUNT(*) FROM clicks GROUP BY page".into())
        });
        player.apply();
        player.go_to_step(4);
        settle(&mut player);
        assert_eq!(
            player.scenario().actions,
            [Action::crash(player.position_ms(), None)]
        );
    }

    #[test]
    fn a_step_says_when_an_edit_has_done_away_with_its_moment() {
        let mut player = lesson("adaptive-join");
        player.go_to_step(3);
        settle(&mut player);
        assert!(!player.misses_step());
        assert!(
            player
                .share(LinkView::default())
                .starts_with("#lesson=adaptive-join&step=4&at=")
        );
        player.set_setting("spark.sql.adaptive.localShuffleReader.enabled", "false");
        settle(&mut player);
        assert!(player.misses_step());
    }

    #[test]
    fn a_crash_is_held_against_the_run_without_it() {
        let mut player = lesson("barriers");
        let mut verdict = |key, value| {
            player.set_setting(key, value);
            player.go_to_step(4);
            settle(&mut player);
            player
                .loaded
                .as_ref()
                .unwrap()
                .verdict()
                .unwrap()
                .sentence
                .clone()
        };
        assert!(
            verdict("weir.sink.kind", "")
                .starts_with("It ends with the same 20 rows as without the crash")
        );
        assert_eq!(
            verdict("weir.sink.kind", "plain"),
            "It ends with 2 rows more than without the crash."
        );
    }

    #[test]
    fn a_rule_is_turned_off_and_on_again_also_against_the_script() {
        let mut player = lesson("sql-to-stages");
        let prunes = |player: &Player| {
            let script = player
                .loaded
                .as_ref()
                .unwrap()
                .timeline
                .current()
                .script()
                .unwrap();
            script
                .passes
                .iter()
                .any(|pass| pass.rule == "ColumnPruning")
        };
        player.toggle_rule("ColumnPruning");
        assert!(!prunes(&player));
        player.toggle_rule("ColumnPruning");
        assert_eq!(*player.scenario(), lessons::find("sql-to-stages").unwrap());

        let setup = format!(
            "SET spark.sql.optimizer.excludedRules = ColumnPruning;\n{}",
            player.draft.script().setup()
        );
        player.type_in(|draft| draft.set_setup(setup));
        player.apply();
        assert!(!prunes(&player));
        player.toggle_rule("ColumnPruning");
        assert!(prunes(&player));
    }

    #[test]
    fn slowing_a_stage_that_has_ended_goes_back_to_its_start() {
        let mut player = lesson("adaptive-join");
        settle(&mut player);
        let calm_end = player.end_ms();
        player.slow_stage(StageId(0), 3.try_into().unwrap());
        assert_eq!(
            player
                .scenario()
                .actions
                .iter()
                .map(Action::at_ms)
                .collect::<Vec<_>>(),
            [40]
        );
        settle(&mut player);
        assert!(player.end_ms() > calm_end);
    }

    #[test]
    fn a_step_chooses_its_script_and_its_actions_and_gives_them_back() {
        for id in ["watermarks", "window-never-fires"] {
            let mut player = lesson(id);
            let (first, last) = (player.scenario().clone(), player.scenario().steps.len() - 1);
            player.go_to_step(last);
            assert_ne!(*player.scenario(), first);
            assert_eq!(
                Player::at(&link::to_lesson(id, last as u32)).scenario(),
                player.scenario()
            );
            player.go_to_step(0);
            assert_eq!(
                (player.scenario(), player.draft.script().query()),
                (&first, lesson(id).draft.script().query())
            );
        }
    }

    #[test]
    fn a_row_that_cannot_be_read_is_refused_and_changes_nothing() {
        let mut player = lesson("window-never-fires");
        player.act(|at_ms| Action::AddRow {
            at_ms,
            table: "clicks".into(),
            partition: None,
            row: "api,soon".into(),
        });
        assert!(
            player
                .action_refusal
                .as_ref()
                .unwrap()
                .message
                .contains("soon")
        );
        assert_eq!(
            (player.is_stale(), player.scenario().actions.len()),
            (false, 0)
        );
    }

    #[test]
    fn the_batch_answer_has_the_late_row_and_the_added_one() {
        let mut player = lesson("late-or-not");
        player.seek(8_000);
        player.act(|_| Action::AddRow {
            at_ms: 8_000,
            table: "clicks".into(),
            partition: None,
            row: "api,2025-05-01 09:00:14".into(),
        });
        settle(&mut player);
        let verdict = player.loaded.as_ref().unwrap().batch_verdict().unwrap();
        let counts = |rows: &[TextRow]| {
            rows.iter()
                .map(|row| row[1].clone().unwrap())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            (counts(&verdict.extra), counts(&verdict.missing)),
            (vec!["3".into()], vec!["4".into(), "2".into()])
        );
    }

    #[test]
    fn a_search_puts_the_failure_that_it_finds_on_screen_or_says_that_there_is_none() {
        let mut player = lesson("barriers");
        player.set_setting("weir.sink.kind", "plain");
        player.find_failure(Some(Invariant::ExactlyOnce));
        settle(&mut player);
        assert!(matches!(player.hunt, Some(Hunt::Found { runs: 2.., .. })));
        assert_eq!(
            (
                last_title(&player).as_str(),
                player.scenario().actions.len()
            ),
            ("Rows will show twice.", 1)
        );

        player.set_setting("weir.sink.kind", "");
        assert!(player.hunt.is_none());
        player.find_failure(Some(Invariant::ExactlyOnce));
        settle(&mut player);
        assert!(matches!(player.hunt, Some(Hunt::Held { .. })));
    }

    #[test]
    fn the_crash_of_a_task_that_an_edit_has_removed_is_set_aside_until_the_task_is_back() {
        let mut player = lesson("barriers");
        player.act(|at_ms| Action::crash(at_ms, Some("window.1".into())));
        let running_actions =
            |player: &Player| player.loaded.as_ref().unwrap().scenario.actions.len();
        player.set_setting("parallelism.default", "1");
        assert_eq!(
            (
                player.problem(),
                running_actions(&player),
                player.set_aside().len()
            ),
            (None, 0, 1)
        );
        player.set_setting("parallelism.default", "");
        assert_eq!(
            (
                player.problem(),
                running_actions(&player),
                player.set_aside().len()
            ),
            (None, 1, 0)
        );
    }

    #[test]
    fn a_failure_search_among_processes_can_be_undone() {
        let mut player = lesson("chandy-lamport");
        player.go_to_step(3);
        player.set_setting("weir.processes.fifo", "false");
        let by_hand = player.scenario().clone();
        player.find_failure(Some(Invariant::ConsistentCut));
        settle(&mut player);
        assert!(matches!(player.hunt, Some(Hunt::Found { .. })));
        assert_ne!(player.scenario().actions, by_hand.actions);
        let finished = player.loaded.as_ref().unwrap().timeline.finished().unwrap();
        assert!(finished.has_broken(Invariant::ConsistentCut));
        player.undo_action();
        assert_eq!(*player.scenario(), by_hand);
    }

    #[test]
    fn a_row_that_was_selected_in_a_table_that_is_gone_selects_nothing() {
        let mut player = lesson("stream-joins");
        settle(&mut player);
        let World::Stream(job) = &player.loaded.as_ref().unwrap().timeline.current().world else {
            panic!()
        };
        let rows: Vec<_> = job
            .fates
            .iter()
            .filter_map(|fate| fate.event.origin)
            .collect();
        player.type_in(|draft| draft.set_query("SELECT 1".into()));
        player.apply();
        let run = player.loaded.as_ref().unwrap().timeline.current();
        let last = Subject::Row(rows.into_iter().max().unwrap());
        assert_ne!(facts(run, Some(last), player.now()).unwrap().subject, last);
    }
}
