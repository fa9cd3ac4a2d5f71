//! Proves that no load policy changes a job's rows, by running the same trials under random
//! policies.
//!
//! Partitioners, autoscalers, state migration and standbys all change where and when a row is
//! processed. None may change the result. Load shedding is left out, because dropping rows is its
//! purpose.

use serde_json::{Value, json};

use super::dataflows::DATAFLOWS;
use super::job::ROWS;
use super::queries::QUERIES;
use super::search::{assert_met, search};
use super::trial::{ALIGNED, CHANDY_LAMPORT, Trial, UNALIGNED, Undisturbed};
use crate::support::{Dice, crash, list, number, report, text, with_actions, with_setting};

fn under_policies(mut trial: Trial) -> Trial {
    let mut dice = Dice::new(trial.number().rotate_left(32) + 1);
    pick_policies(&mut trial.scenario["settings"], &mut dice);

    let tasks = stateful_tasks(&trial.scenario);
    let tasks: Vec<&str> = tasks.iter().map(String::as_str).collect();
    if tasks.is_empty() {
        return trial;
    }
    let settings = &mut trial.scenario["settings"];
    slow_one_operator(settings, &tasks, &mut dice);
    let reading_ms = ROWS / 2 * 1000 / number(&settings["weir.source.rows-per-second"]);
    let moves_and_crashes = moves_and_crashes(&tasks, reading_ms, &mut dice);

    // A fault that restarts everything would wipe out the traces of most mistakes, so only one
    // trial in three keeps its own faults.
    let actions = trial.scenario["actions"].as_array_mut().unwrap();
    if dice.below(3) > 0 {
        actions.retain(|action| action["do"] == "add-row");
    }
    actions.extend(moves_and_crashes);
    trial
}

fn pick_policies(settings: &mut Value, dice: &mut Dice) {
    settings["pipeline.max-parallelism"] = 8.into();
    settings["parallelism.default"] = dice.pick(&[2, 2, 3]).into();
    settings["weir.measure.period"] = "200 ms".into();
    settings["weir.optimize.reorder"] = true.into();

    let partitioners = [
        "hash",
        "hash",
        "round-robin",
        "two-choices",
        "hybrid-whole",
        "hybrid-spread",
    ];
    settings["weir.partitioner"] = dice.pick(&partitioners).into();
    settings["weir.partitioner.error"] = 0.2.into();
    settings["weir.partitioner.support"] = 0.4.into();
    settings["weir.partitioner.merge-interval"] = "150 ms".into();

    let autoscalers = ["off", "off", "off", "off", "ds2", "threshold"];
    settings["weir.autoscaler"] = dice.pick(&autoscalers).into();
    settings["weir.autoscaler.interval"] = "600 ms".into();

    let ownerships = [
        "key-groups",
        "key-groups",
        "key-groups",
        "key-groups",
        "modulo",
        "consistent",
    ];
    settings["weir.ownership"] = dice.pick(&ownerships).into();

    let migrations = [
        "stop-and-restart",
        "partial-pause",
        "pro-active",
        "fluid",
        "fluid",
    ];
    settings["weir.migration.strategy"] = dice.pick(&migrations).into();
    settings["weir.migration.groups-per-step"] = dice.pick(&[1, 3]).into();
    settings["weir.migration.group-time"] = dice.pick(&["0", "40 ms", "150 ms"]).into();

    let standbys = [
        "off",
        "passive",
        "active",
        "upstream-backup",
        "upstream-backup",
    ];
    settings["weir.standby"] = dice.pick(&standbys).into();
    settings["weir.standby.copy-rows"] = dice.pick(&[1, 4, 9]).into();
    settings["weir.standby.detection-time"] = dice.pick(&["0", "120 ms"]).into();
}

/// The names of the tasks that may have key groups to move. A run of one millisecond tells what
/// they are called.
fn stateful_tasks(scenario: &Value) -> Vec<String> {
    let undisturbed = with_actions(scenario, json!([]));
    let brief = report(&with_setting(&undisturbed, "weir.run.duration", "1 ms"));
    let unkeyed = ["source", "sink", "calc", "partial"];
    list(&brief["load"]["tasks"])
        .iter()
        .map(|task| text(&task["name"]).to_owned())
        .filter(|name| !unkeyed.iter().any(|prefix| name.starts_with(prefix)))
        .collect()
}

/// Makes a bottleneck for the policies to react to.
fn slow_one_operator(settings: &mut Value, tasks: &[&str], dice: &mut Dice) {
    let operator = dice.pick(tasks).split('.').next().unwrap();
    let row_time_ms = dice.pick(&[1, 20, 90]);
    settings["weir.operator.row-time"] = format!("{operator}: {row_time_ms} ms").into();
    settings["weir.operator.slot"] = dice.pick(&["", "", "source: 1, sink: 1"]).into();
}

/// One to three moves of four key groups. A crash follows each, either at once or a while later.
fn moves_and_crashes(tasks: &[&str], reading_ms: u64, dice: &mut Dice) -> Vec<Value> {
    let mut actions = Vec::new();
    let move_count = 1 + dice.below(3);
    for _ in 0..move_count {
        let move_ms = dice.below(reading_ms + 300);
        let first_group = dice.below(5);
        actions.push(json!({
            "do": "move",
            "at_ms": move_ms,
            "target": dice.pick(tasks),
            "first_group": first_group,
            "last_group": first_group + 3,
        }));
        let crash_ms = dice.pick(&[move_ms, move_ms + reading_ms / 3]) + dice.below(250);
        actions.push(crash(dice.pick(tasks), crash_ms));
    }
    actions
}

/// Replays one trial of the search.
#[track_caller]
fn assert_passes(trial: Trial) {
    let trial = under_policies(trial.on_any_backend());
    let outcome = trial.run(&Undisturbed::default()).unwrap();
    assert_eq!(outcome.mistake, None);
}

#[test]
fn no_policy_changes_the_rows_of_any_query_or_dataflow() {
    let required = [
        "autoscaler",
        "ownership",
        "partitioner",
        "a move that held rows",
        "a crash in a move",
        "a takeover that replayed rows",
    ];
    for jobs in [QUERIES, DATAFLOWS] {
        let met = search(jobs, 2, under_policies);
        assert_met(&met, &required);
    }
}

/// In this trial, the rows of an upsert go on to a parallel sink that commits.
#[test]
fn a_move_does_not_let_a_key_s_versions_overtake_each_other() {
    assert_passes(Trial::pinned(QUERIES, "upsert", CHANDY_LAMPORT, 1940));
}

/// In these trials, a sink with more work than time shares its slot with a source.
#[test]
fn a_task_with_endless_work_lets_the_others_of_its_slot_have_their_turn() {
    assert_passes(Trial::pinned(DATAFLOWS, "update state", ALIGNED, 530));
    assert_passes(Trial::pinned(DATAFLOWS, "update state", UNALIGNED, 1370));
}
