//! The same trials under random policies. Shedding aside, none may change a job's rows.

use serde_json::{Value, json};

use super::boxes::BOXES;
use super::jobs::JOBS;
use super::{Trial, try_out};
use crate::support::{Dice, list, number, report, text, with_actions};

pub fn situations(report: &Value) -> Vec<String> {
    let rules = list(&report["decisions"])
        .iter()
        .filter(|it| it["applied"] == true)
        .map(|it| text(&it["rule"]).to_owned());
    let of_measure = |it: &Value| match text(&it["kind"]) {
        "move" if number(&it["held_rows"]) > 0 => Some("a move that held rows".to_owned()),
        "move"
            if list(&report["recoveries"])
                .iter()
                .any(|done| done["at_ms"] == it["at_ms"] && done["cause"] == "crash") =>
        {
            Some("a crash in a move".into())
        }
        "takeover" if number(&it["replayed_rows"]) > 0 => {
            Some("a takeover that replayed rows".into())
        }
        _ => None,
    };
    rules
        .chain(list(&report["measures"]).iter().filter_map(of_measure))
        .collect()
}

fn under_policies(mut trial: Trial) -> Trial {
    let mut dice = Dice::new(number(&trial.scenario["seed"]).rotate_left(32) + 1);
    let settings = &mut trial.scenario["settings"];
    settings["pipeline.max-parallelism"] = 8.into();
    settings["parallelism.default"] = dice.pick(&[2, 2, 3]).into();
    settings["weir.measure.period"] = "200 ms".into();
    settings["weir.optimize.reorder"] = true.into();
    settings["weir.partitioner"] = dice
        .pick(&[
            "hash",
            "hash",
            "round-robin",
            "two-choices",
            "hybrid-whole",
            "hybrid-spread",
        ])
        .into();
    settings["weir.partitioner.error"] = 0.2.into();
    settings["weir.partitioner.support"] = 0.4.into();
    settings["weir.partitioner.merge-interval"] = "150 ms".into();
    settings["weir.autoscaler"] = dice
        .pick(&["off", "off", "off", "off", "ds2", "threshold"])
        .into();
    settings["weir.autoscaler.interval"] = "600 ms".into();
    settings["weir.ownership"] = dice
        .pick(&[
            "key-groups",
            "key-groups",
            "key-groups",
            "key-groups",
            "modulo",
            "consistent",
        ])
        .into();
    settings["weir.migration.strategy"] = dice
        .pick(&[
            "stop-and-restart",
            "partial-pause",
            "pro-active",
            "fluid",
            "fluid",
        ])
        .into();
    settings["weir.migration.groups-per-step"] = dice.pick(&[1, 3]).into();
    settings["weir.migration.group-time"] = dice.pick(&["0", "40 ms", "150 ms"]).into();
    settings["weir.standby"] = dice
        .pick(&[
            "off",
            "passive",
            "active",
            "upstream-backup",
            "upstream-backup",
        ])
        .into();
    settings["weir.standby.copy-rows"] = dice.pick(&[1, 4, 9]).into();
    settings["weir.standby.detection-time"] = dice.pick(&["0", "120 ms"]).into();

    // A brief run tells what the job's tasks are called.
    let mut brief = with_actions(&trial.scenario, json!([]));
    brief["settings"]["weir.run.duration"] = "1 ms".into();
    let brief = report(&brief);
    let all = list(&brief["load"]["tasks"])
        .iter()
        .map(|task| text(&task["name"]));
    let tasks: Vec<&str> = all
        .filter(|name| {
            !["source", "sink", "calc", "partial"]
                .iter()
                .any(|it| name.starts_with(it))
        })
        .collect();
    if tasks.is_empty() {
        return trial;
    }
    let operator = dice.pick(&tasks).split('.').next().unwrap();
    let settings = &mut trial.scenario["settings"];
    settings["weir.operator.row-time"] =
        format!("{operator}: {} ms", dice.pick(&[1, 20, 90])).into();
    settings["weir.operator.slot"] = dice.pick(&["", "", "source: 1, sink: 1"]).into();
    let (reading_ms, mut actions) = (
        24_000 / number(&settings["weir.source.rows-per-second"]),
        Vec::new(),
    );
    for _ in 0..1 + dice.below(3) {
        let (at_ms, first) = (dice.below(reading_ms + 300), dice.below(5));
        actions.push(json!({ "do": "move", "at_ms": at_ms, "target": dice.pick(&tasks), "first_group": first, "last_group": first + 3 }));
        let crash_ms = dice.pick(&[at_ms, at_ms + reading_ms / 3]) + dice.below(250);
        actions.push(json!({ "do": "crash", "at_ms": crash_ms, "target": dice.pick(&tasks) }));
    }
    // A fault that restarts everything would wipe out the traces of most mistakes.
    let own = trial.scenario["actions"].as_array_mut().unwrap();
    let keeps_faults = dice.below(3) == 0;
    own.retain(|action| keeps_faults || action["do"] == "add-row");
    own.extend(actions);
    trial
}

#[test]
fn no_policy_changes_the_rows_of_any_operator_or_box() {
    for jobs in [JOBS, BOXES] {
        let met = try_out(jobs, 2, under_policies);
        for situation in [
            "autoscaler",
            "ownership",
            "partitioner",
            "a move that held rows",
            "a crash in a move",
            "a takeover that replayed rows",
        ] {
            assert!(
                met.contains_key(situation),
                "no trial met this: {situation}"
            );
        }
    }
}

/// Here the rows of an upsert go on to a parallel sink that commits.
#[test]
fn a_move_does_not_let_a_key_s_versions_overtake_each_other() {
    let trial = under_policies(Trial::new(JOBS, 1940, &super::EXACTLY_ONCE).on_any_backend());
    assert_eq!(trial.run(&super::Undisturbed::default()).unwrap().1, None);
}

/// Here a sink with more work than time shares its slot with a source.
#[test]
fn a_task_with_endless_work_lets_the_others_of_its_slot_have_their_turn() {
    for number in [530, 1370] {
        let trial =
            under_policies(Trial::new(BOXES, number, &super::EXACTLY_ONCE).on_any_backend());
        assert_eq!(trial.run(&super::Undisturbed::default()).unwrap().1, None);
    }
}
