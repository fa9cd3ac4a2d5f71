//! The player as the page uses it: lessons, steps, actions and searches.
//!
//! Each test calls the verbs that a click would, and plays frames until nothing moves.

use super::{Player, SearchStatus};
use crate::base::error::Class;
use crate::base::invariant::Invariant;
use crate::flink::runtime::Job;
use crate::host::LoadedRun;
use crate::host::facts::facts;
use crate::protocol::{Moment, StageId, Subject};
use crate::run::{TextRow, World};
use crate::scenario::link::{self, LinkView};
use crate::scenario::{Action, lessons};

const FRAME_MS: f64 = 50.0;

fn lesson(id: &str) -> Player {
    Player::at(&link::to_lesson(id, 0))
}

fn loaded(player: &Player) -> &LoadedRun {
    player.loaded.as_ref().unwrap()
}

fn job(player: &Player) -> &Job {
    match &loaded(player).current().world {
        World::Stream(stream) => stream.job(),
        _ => panic!("the run is not a stream"),
    }
}

/// The title of the newest line of the log.
fn last_title(player: &Player) -> String {
    loaded(player)
        .current()
        .notes_since(0)
        .last()
        .unwrap()
        .title
}

fn action_times(player: &Player) -> Vec<u64> {
    player
        .scenario()
        .actions
        .iter()
        .map(Action::at_ms)
        .collect()
}

fn run_query(player: &mut Player, query: &str) {
    player.type_in(|draft| draft.set_query(query.into()));
    player.apply();
}

fn add_click(player: &mut Player, row: &str) {
    player.act(|at_ms| Action::AddRow {
        at_ms,
        table: "clicks".into(),
        partition: None,
        row: row.into(),
    });
}

#[test]
fn every_step_of_every_lesson_finds_its_moment() {
    for (id, scenario) in lessons::all() {
        let mut player = lesson(id);
        for (number, step) in scenario.steps.iter().enumerate() {
            player.go_to_step(number);
            player.settle(FRAME_MS);
            let is_at_end = Some(player.position_ms()) == player.end_ms();
            let plays_through = matches!(step.pause_at, None | Some(Moment::Finished));
            assert_eq!(is_at_end, plays_through, "{id}, step {number}");
            assert!(!player.misses_step(), "{id}, step {number}");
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
    player.undo_action();
    assert_eq!(action_times(&player), [12_000, 20_000]);
    player.undo_action();
    assert_eq!(action_times(&player), [12_000]);
    player.undo_action();
    assert!(action_times(&player).is_empty());
}

#[test]
fn a_link_to_a_step_opens_with_its_settings() {
    let mut walked = lesson("one-task");
    walked.go_to_step(2);
    let linked = Player::at("#lesson=one-task&step=3");
    assert_eq!(linked.scenario(), walked.scenario());
}

#[test]
fn a_link_to_a_step_after_a_crash_makes_that_crash() {
    let mut player = Player::at("#lesson=coordinator-dies&step=4");
    player.settle(FRAME_MS);
    assert_eq!(last_title(&player), "Restored from checkpoint 2.");
    assert!(!player.misses_step());
}

#[test]
fn the_alignment_step_shows_rows_waiting_behind_a_barrier() {
    let mut player = lesson("barriers");
    player.go_to_step(2);
    player.settle(FRAME_MS);

    let graph = job(&player).execution_graph();
    let mut rows_waiting = 0;
    for task in graph.tasks() {
        for (input, &channel) in task.inputs().iter().enumerate() {
            if task.checkpointer().handler().is_blocked(input) {
                rows_waiting += graph.network()[channel].rows_arrived(player.now());
            }
        }
    }
    assert!(rows_waiting > 0);
}

#[test]
fn a_failed_edit_keeps_the_last_good_run_and_points_into_the_query() {
    let mut player = lesson("adaptive-join");
    let good = player.scenario().clone();
    run_query(&mut player, "SELECT regoin FROM shops");
    assert_eq!(*loaded(&player).scenario, good);
    assert_eq!(player.problem().unwrap().class, Class::UnresolvedColumn);

    let span = player.problem_in_query().unwrap();
    assert_eq!(span.of(player.draft.script().query()), "regoin");
    let shared = link::decode(&player.share(LinkView::default())).unwrap();
    assert_eq!(shared.scenario, *player.scenario());
}

#[test]
fn a_crash_happens_at_the_playhead_forks_the_future_and_can_be_undone() {
    let mut player = lesson("barriers");
    for at_ms in [12_000, 7_000] {
        player.seek(at_ms);
        player.act(|at_ms| Action::crash(at_ms, Some("sink".into())));
    }
    player.seek(7_000);
    player.settle(FRAME_MS);
    assert_eq!(action_times(&player), [7_000]);

    let mut reopened = Player::at(&player.share(LinkView::default()));
    reopened.settle(FRAME_MS);
    assert_eq!(reopened.now(), player.now());
    assert_eq!(last_title(&reopened), last_title(&player));

    player.undo_action();
    assert_eq!(action_times(&player), [12_000]);
    player.undo_action();
    assert_eq!(*player.scenario(), lessons::find("barriers").unwrap());
}

#[test]
fn the_crash_step_makes_its_own_crash_whatever_was_done_before() {
    let mut player = lesson("barriers");
    player.act(|at_ms| Action::crash(at_ms, None));
    run_query(
        &mut player,
        "SELECT page, COUNT(*) FROM clicks GROUP BY page",
    );
    player.go_to_step(4);
    player.settle(FRAME_MS);
    assert_eq!(
        player.scenario().actions,
        [Action::crash(player.position_ms(), None)]
    );
}

#[test]
fn a_step_says_when_an_edit_has_done_away_with_its_moment() {
    let mut player = lesson("adaptive-join");
    player.go_to_step(3);
    player.settle(FRAME_MS);
    assert!(!player.misses_step());
    let fragment = player.share(LinkView::default());
    assert!(fragment.starts_with("#lesson=adaptive-join&step=4&at="));

    player.set_setting("spark.sql.adaptive.localShuffleReader.enabled", "false");
    player.settle(FRAME_MS);
    assert!(player.misses_step());
}

#[test]
fn a_crash_is_compared_with_the_run_without_it() {
    let mut player = lesson("barriers");
    let mut verdict_with_sink = |kind| {
        player.set_setting("weir.sink.kind", kind);
        player.go_to_step(4);
        player.settle(FRAME_MS);
        loaded(&player).verdict().unwrap().sentence.clone()
    };
    let as_in_script = verdict_with_sink("");
    assert!(as_in_script.starts_with("It ends with the same 20 rows as without the crash"));
    let plain = verdict_with_sink("plain");
    assert_eq!(plain, "It ends with 2 rows more than without the crash.");
}

#[test]
fn a_rule_is_turned_off_and_on_again_also_against_the_script() {
    let prunes = |player: &Player| {
        let script = loaded(player).current().script().unwrap();
        script
            .passes
            .iter()
            .any(|pass| pass.rule == "ColumnPruning")
    };
    let mut player = lesson("sql-to-stages");
    player.toggle_rule("ColumnPruning");
    assert!(!prunes(&player));
    player.toggle_rule("ColumnPruning");
    assert_eq!(*player.scenario(), lessons::find("sql-to-stages").unwrap());

    let exclusion = "SET spark.sql.optimizer.excludedRules = ColumnPruning;";
    let setup = format!("{exclusion}\n{}", player.draft.script().setup());
    player.type_in(|draft| draft.set_setup(setup));
    player.apply();
    assert!(!prunes(&player));
    player.toggle_rule("ColumnPruning");
    assert!(prunes(&player));
}

#[test]
fn slowing_a_stage_that_has_ended_goes_back_to_its_start() {
    let mut player = lesson("adaptive-join");
    player.settle(FRAME_MS);
    let undisturbed_end_ms = player.end_ms();

    player.slow_stage(StageId(0), 3.try_into().unwrap());
    assert_eq!(action_times(&player), [40]);
    player.settle(FRAME_MS);
    assert!(player.end_ms() > undisturbed_end_ms);
}

#[test]
fn a_step_chooses_its_script_and_its_actions_and_gives_them_back() {
    for id in ["watermarks", "window-never-fires"] {
        let mut player = lesson(id);
        let at_first_step = player.scenario().clone();
        let last_step = at_first_step.steps.len() - 1;
        player.go_to_step(last_step);
        assert_ne!(*player.scenario(), at_first_step);
        let linked = Player::at(&link::to_lesson(id, last_step as u32));
        assert_eq!(linked.scenario(), player.scenario());

        player.go_to_step(0);
        assert_eq!(*player.scenario(), at_first_step);
        assert_eq!(
            player.draft.script().query(),
            lesson(id).draft.script().query()
        );
    }
}

#[test]
fn a_row_that_cannot_be_read_is_refused_and_changes_nothing() {
    let mut player = lesson("window-never-fires");
    add_click(&mut player, "api,soon");
    let refusal = player.action_refusal.as_ref().unwrap();
    assert!(refusal.message.contains("soon"));
    assert!(!player.is_stale());
    assert!(player.scenario().actions.is_empty());
}

#[test]
fn the_batch_answer_has_the_late_row_and_the_added_one() {
    let mut player = lesson("late-or-not");
    player.seek(8_000);
    add_click(&mut player, "api,2025-05-01 09:00:14");
    player.settle(FRAME_MS);

    let counts = |rows: &[TextRow]| -> Vec<String> {
        rows.iter().map(|row| row[1].clone().unwrap()).collect()
    };
    let verdict = loaded(&player).batch_verdict().unwrap();
    assert_eq!(counts(&verdict.extra), ["3"]);
    assert_eq!(counts(&verdict.missing), ["4", "2"]);
}

#[test]
fn a_search_puts_the_failure_that_it_finds_on_screen_or_says_that_there_is_none() {
    let mut player = lesson("barriers");
    player.set_setting("weir.sink.kind", "plain");
    player.find_failure(Some(Invariant::ExactlyOnce));
    player.settle(FRAME_MS);
    assert!(matches!(
        player.failure_search,
        Some(SearchStatus::Found { runs: 2.., .. })
    ));
    assert_eq!(last_title(&player), "Rows will show twice.");
    assert_eq!(player.scenario().actions.len(), 1);

    player.set_setting("weir.sink.kind", "");
    assert!(player.failure_search.is_none());
    player.find_failure(Some(Invariant::ExactlyOnce));
    player.settle(FRAME_MS);
    assert!(matches!(
        player.failure_search,
        Some(SearchStatus::Held { .. })
    ));
}

#[test]
fn the_crash_of_a_task_that_an_edit_has_removed_is_set_aside_until_the_task_is_back() {
    let mut player = lesson("barriers");
    player.act(|at_ms| Action::crash(at_ms, Some("window.1".into())));

    player.set_setting("parallelism.default", "1");
    assert_eq!(player.problem(), None);
    assert_eq!(loaded(&player).scenario.actions.len(), 0);
    assert_eq!(player.unfit_actions().len(), 1);

    player.set_setting("parallelism.default", "");
    assert_eq!(player.problem(), None);
    assert_eq!(loaded(&player).scenario.actions.len(), 1);
    assert_eq!(player.unfit_actions().len(), 0);
}

#[test]
fn a_failure_search_among_processes_can_be_undone() {
    let mut player = lesson("chandy-lamport");
    player.go_to_step(3);
    player.set_setting("weir.processes.fifo", "false");
    let by_hand = player.scenario().clone();

    player.find_failure(Some(Invariant::ConsistentCut));
    player.settle(FRAME_MS);
    assert!(matches!(
        player.failure_search,
        Some(SearchStatus::Found { .. })
    ));
    assert_ne!(player.scenario().actions, by_hand.actions);
    let finished = loaded(&player).timeline.finished().unwrap();
    assert!(finished.has_broken(Invariant::ConsistentCut));

    player.undo_action();
    assert_eq!(*player.scenario(), by_hand);
}

#[test]
fn a_row_that_was_selected_in_a_table_that_is_gone_selects_nothing() {
    let mut player = lesson("stream-joins");
    player.settle(FRAME_MS);
    let traced_rows = job(&player)
        .observers()
        .row_traces
        .iter()
        .filter_map(|trace| trace.event.origin);
    let selected = Subject::Row(traced_rows.max().unwrap());

    run_query(&mut player, "SELECT 1");
    let shown = facts(loaded(&player).current(), Some(selected), player.now()).unwrap();
    assert_ne!(shown.subject, selected);
}
