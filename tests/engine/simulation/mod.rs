//! Crosses every stateful operator with every exactly-once protocol, and with random faults and
//! schedules.
//!
//! A trial is a function of its number. `WEIR_SIMULATIONS` says how many to run, and a failure
//! prints its link.

mod boxes;
mod jobs;
mod policies;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use boxes::BOXES;
use jobs::{JOBS, Job, Promise, ROWS};
use serde_json::{Value, json};

use crate::support::{Dice, TextRow, list, number, report, rows, sorted, text};

const TABLES_TRIED: u64 = 12;

type Settings = &'static [(&'static str, &'static str)];

const ALIGNED: Settings = &[];
const UNALIGNED: Settings = &[("execution.checkpointing.unaligned.enabled", "true")];
const CHANDY_LAMPORT: Settings = &[("weir.checkpoint.protocol", "chandy-lamport")];
const EXACTLY_ONCE: [Settings; 6] = [
    ALIGNED,
    &[("execution.checkpointing.max-concurrent-checkpoints", "3")],
    UNALIGNED,
    &[
        ("execution.checkpointing.unaligned.enabled", "true"),
        (
            "execution.checkpointing.aligned-checkpoint-timeout",
            "120 ms",
        ),
    ],
    CHANDY_LAMPORT,
    &[("weir.checkpoint.protocol", "stop-the-world")],
];

struct Trial {
    job: Job,
    data: u64,
    scenario: Value,
    is_exactly_once: bool,
}

impl Trial {
    fn new(jobs: &[Job], number: u64, protocols: &[Settings]) -> Trial {
        let (job, mut dice) = (jobs[number as usize % jobs.len()], Dice::new(number));
        let (data, rate) = (dice.below(TABLES_TRIED), dice.pick(&[5, 10, 40]));
        let mut scenario = job.scenario(data);
        scenario["seed"] = number.into();
        scenario["settings"] = json!({
            "parallelism.default": dice.pick(&[1, 2, 2, 3, 5]),
            "pipeline.max-parallelism": dice.pick(&[8, 128]),
            "pipeline.operator-chaining.enabled": job.name == "lookup" || dice.below(3) > 0,
            "pipeline.auto-watermark-interval": dice.pick(&["0", "0", "150 ms"]),
            "table.optimizer.agg-phase-strategy": dice.pick(&["ONE_PHASE", "TWO_PHASE"]),
            "execution.checkpointing.interval": dice.pick(&["60 ms", "200 ms", "500 ms"]),
            "execution.checkpointing.min-pause": dice.pick(&["0", "0", "100 ms"]),
            "execution.checkpointing.timeout": dice.pick(&["10 min", "10 min", "3 s"]),
            "execution.checkpointing.tolerable-failed-checkpoints": 1000,
            "jobmanager.execution.failover-strategy": dice.pick(&["region", "region", "full"]),
            "restart-strategy.exponential-delay.initial-backoff": "50 ms",
            "high-availability.type": "zookeeper",
            "high-availability.zookeeper.client.session-timeout": dice.pick(&["0", "300 ms"]),
            "weir.source.rows-per-second": rate,
            "weir.channel.buffer-rows": dice.pick(&[1, 1, 3, 64]),
            "weir.channel.credits": dice.pick(&[1, 2, 10]),
            "weir.channel.latency": dice.pick(&["0 ms", "20 ms", "100 ms"]),
            "weir.channel.latency-spread": dice.pick(&[0.0, 0.9, 1.0]),
            "weir.sink.parallel": dice.below(3) < if job.name == "copy" { 2 } else { 1 },
            "weir.sink.row-time": dice.pick(&["0", "15 ms", "60 ms"]),
            "weir.chaos.enabled": dice.below(3) == 0,
        });
        for (key, value) in protocols[number as usize / jobs.len() % protocols.len()] {
            scenario["settings"][key] = json!(value);
        }
        let reading_ms = 500 + ROWS / 2 * 1000 / rate;
        let mut actions = job.actions(|| dice.below(reading_ms));
        // Most faults should find a checkpoint to go back to.
        let mut at_ms = dice.pick(&[0, 700, 700, 1200]);
        for _ in 0..1 + dice.below(5) {
            at_ms += dice.below(reading_ms * 2 / 3);
            actions.push(fault(at_ms, &mut dice));
        }
        scenario["actions"] = actions.into();
        Trial {
            job,
            data,
            scenario,
            is_exactly_once: true,
        }
    }

    /// This has dice of its own, so that a trial's number means the same job and faults with it and
    /// without.
    fn on_any_backend(mut self) -> Trial {
        let (mut dice, settings) = (
            Dice::new(!number(&self.scenario["seed"])),
            &mut self.scenario["settings"],
        );
        settings["state.backend.type"] = dice.pick(&["hashmap", "rocksdb"]).into();
        settings["weir.lsm.memtable-entries"] = dice.pick(&[1, 2, 5, 30]).into();
        settings["weir.lsm.compaction-files"] = dice.pick(&[0, 2, 2, 4]).into();
        settings["weir.lsm.compaction-time"] = dice.pick(&["0", "40 ms", "700 ms"]).into();
        settings["execution.checkpointing.incremental"] = (dice.below(3) > 0).into();
        self
    }

    /// Its report, and what is wrong with its rows. That is judged from them alone, without the
    /// engine's own audit.
    fn run(&self, undisturbed: &Undisturbed) -> Result<(Value, Option<String>), String> {
        let scenario = weir::Scenario::from_json(&self.scenario.to_string())
            .map_err(|error| error.to_string())?;
        let outcome = std::panic::catch_unwind(|| {
            weir::run(&scenario)
                .map(|report| json!(report))
                .map_err(|error| error.to_string())
        });
        let report = outcome.unwrap_or_else(|_| Err("the engine panicked".into()))?;
        let (got, late) = (sorted(rows(&report)), number(&report["late_rows"]));
        let fault = match self.job.promise {
            Promise::SameRows => {
                let want = undisturbed.rows(self.job, self.data);
                let odd = got.iter().zip(&want).find(|(got, want)| got != want);
                (got != want || late > 0).then(|| {
                    format!(
                        "{} rows for {}, {late} late; first to differ: {odd:?}",
                        got.len(),
                        want.len()
                    )
                })
            }
            Promise::EachIdOnce => {
                let ids: Vec<&str> = got
                    .iter()
                    .flat_map(|row| row[0].as_deref().unwrap_or_default().split(','))
                    .collect();
                let distinct = ids.iter().collect::<BTreeSet<_>>().len();
                (distinct != ids.len() || distinct as u64 + late != ROWS)
                    .then(|| format!("{} ids, {distinct} distinct, {late} late", ids.len()))
            }
        };
        // At least once, an upsert sink may delete a key again, which leaves its table as it was.
        let may_repeat = self.job.name == "upsert" && !self.is_exactly_once;
        let fault = fault.or_else(|| unsound_retraction(&report).filter(|_| !may_repeat));

        Ok((report, fault))
    }

    fn describe(&self, problem: &str) -> String {
        let link = weir::Scenario::from_json(&self.scenario.to_string())
            .map(|scenario| scenario.link())
            .unwrap_or_default();
        format!(
            "trial {}, {}: {problem}\nreplay it with `weir run`, or in the page: {link}",
            self.scenario["seed"], self.job.name
        )
    }
}

fn fault(at_ms: u64, dice: &mut Dice) -> Value {
    let (parallelism, plus_us) = (1 + dice.below(6), dice.below(1000));
    let mut fault = match dice.below(16) {
        0..5 => json!({ "do": "crash", "plus_us": plus_us }),
        5..9 => json!({ "do": "rescale", "parallelism": parallelism }),
        9 => json!({ "do": "rescale", "parallelism": parallelism, "savepoint": true }),
        10 => json!({ "do": "crash", "target": "coordinator" }),
        11 => {
            json!({ "do": "slow", "target": dice.pick(&["storage", "sink", "source"]), "factor": 8 })
        }
        _ => {
            json!({ "do": dice.pick(&["checkpoint", "savepoint", "abort-checkpoint", "lose-notification"]) })
        }
    };
    fault["at_ms"] = at_ms.into();
    fault
}

/// The final table would hide the retraction of a row that was never shown.
fn unsound_retraction(report: &Value) -> Option<String> {
    let mut shown: BTreeMap<String, i64> = BTreeMap::new();
    let takes_back_nothing = |change: &&Value| {
        let copies = shown
            .entry(json!(list(change)[1..]).to_string())
            .or_default();
        *copies += if text(&change[0]).starts_with('+') {
            1
        } else {
            -1
        };
        *copies < 0
    };
    list(&report["changelog"])
        .iter()
        .find(takes_back_nothing)
        .map(|change| format!("{change} retracts a row that is not there"))
}

/// The rows of each job and table, on one subtask, with no checkpoint and no fault.
#[derive(Default)]
struct Undisturbed(Mutex<BTreeMap<(&'static str, u64), Vec<TextRow>>>);

impl Undisturbed {
    fn rows(&self, job: Job, data: u64) -> Vec<TextRow> {
        let mut known = self.0.lock().unwrap();
        known
            .entry((job.name, data))
            .or_insert_with(|| sorted(rows(&report(&job.scenario(data)))))
            .clone()
    }
}

/// The situations that a run went through, so that a sample which misses one does not pass.
fn situations(report: &Value) -> Vec<String> {
    let checkpoints = list(&report["checkpoints"]);
    let of_recovery = |recovery: &Value| {
        let restored = checkpoints
            .iter()
            .find(|checkpoint| checkpoint["id"] == recovery["checkpoint"]);
        let from = restored.map_or("nothing".into(), |checkpoint| {
            let stored = if number(&checkpoint["in_flight_rows"]) > 0 {
                " with rows in flight"
            } else {
                ""
            };
            format!(
                "{} {}{stored}",
                text(&checkpoint["protocol"]),
                text(&checkpoint["kind"])
            )
        });
        let cause = if recovery["region"].is_null() {
            text(&recovery["cause"])
        } else {
            "region crash"
        };
        format!("{cause}, from {from}")
    };
    let aborts = checkpoints.iter().filter_map(|checkpoint| {
        Some(format!(
            "checkpoint {}",
            checkpoint["abort_reason"].as_str()?
        ))
    });
    list(&report["recoveries"])
        .iter()
        .map(of_recovery)
        .chain(aborts)
        .chain(policies::situations(report))
        .collect()
}

/// Unless told otherwise, each job meets each protocol `rounds` times. Gives the situations that
/// were met.
fn try_out(jobs: &[Job], rounds: usize, vary: fn(Trial) -> Trial) -> BTreeMap<String, u64> {
    let quick = (jobs.len() * EXACTLY_ONCE.len() * rounds) as u64;
    let trials = std::env::var("WEIR_SIMULATIONS").map_or(quick, |count| {
        count.parse().expect("WEIR_SIMULATIONS is a number")
    });
    let (next, undisturbed) = (AtomicU64::new(0), Undisturbed::default());
    let (met, failures) = (
        Mutex::new(BTreeMap::<String, u64>::new()),
        Mutex::new(Vec::new()),
    );
    let work = || {
        while let number = next.fetch_add(1, Ordering::Relaxed)
            && number < trials
            && failures.lock().unwrap().len() < 5
        {
            let trial = vary(Trial::new(jobs, number, &EXACTLY_ONCE).on_any_backend());
            let problem = trial
                .run(&undisturbed)
                .map_or_else(Some, |(report, fault)| {
                    situations(&report).into_iter().for_each(|situation| {
                        *met.lock().unwrap().entry(situation).or_default() += 1
                    });
                    fault.or(list(&report["violations"]).first().map(Value::to_string))
                });
            failures
                .lock()
                .unwrap()
                .extend(problem.map(|problem| trial.describe(&problem)));
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| drop(scope.spawn(work)))
    });
    let (met, failures) = (met.into_inner().unwrap(), failures.into_inner().unwrap());
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));

    println!("{trials} trials: {met:#?}");
    met
}

fn simulate(jobs: &[Job], rounds: usize, rare_situation: &str) {
    let met = try_out(jobs, rounds, |trial| trial);
    for situation in [
        "rescale, from unaligned checkpoint with rows in flight",
        "rescale, from chandy-lamport checkpoint with rows in flight",
        "rescale, from aligned savepoint",
        "crash, from stop-the-world checkpoint",
        "crash, from aligned checkpoint",
        "crash, from nothing",
        "coordinator-lost, from unaligned checkpoint with rows in flight",
        "checkpoint expired",
        "checkpoint cancelled",
        rare_situation,
    ] {
        assert!(
            met.contains_key(situation),
            "no trial met this: {situation}"
        );
    }
}

#[test]
fn no_protocol_loses_or_repeats_a_row_of_any_operator() {
    simulate(JOBS, 4, "region crash, from aligned checkpoint");
}

#[test]
fn no_protocol_loses_or_repeats_a_row_of_any_box() {
    // Only the head of a loop stores rows for an aligned checkpoint.
    simulate(
        BOXES,
        2,
        "rescale, from aligned checkpoint with rows in flight",
    );
}

/// In these, three concurrent checkpoints expire together behind the last rows.
#[test]
fn a_job_is_not_given_up_over_checkpoints_that_waited_for_the_same_rows() {
    for trial in [41_231, 59_655].map(|number| Trial::new(JOBS, number, &EXACTLY_ONCE)) {
        let (report, fault) = trial.run(&Undisturbed::default()).unwrap();
        assert_eq!(fault, None);
        assert!(
            situations(&report)
                .iter()
                .filter(|it| *it == "checkpoint expired")
                .count()
                >= 3
        );
    }
}

/// The trials, of a few rounds of all jobs, that end with wrong rows. The engine's own audit has to
/// notice each too.
fn wrong_results(protocol: Settings, broken: (&str, &str)) -> Vec<(Trial, Value, String)> {
    let (undisturbed, mut found) = (Undisturbed::default(), Vec::new());
    for mut trial in (0..JOBS.len() as u64 * 3).map(|number| Trial::new(JOBS, number, &[protocol]))
    {
        trial.scenario["settings"][broken.0] = broken.1.into();
        trial.is_exactly_once = false;
        let (report, fault) = trial
            .run(&undisturbed)
            .unwrap_or_else(|error| panic!("{}", trial.describe(&error)));
        if let Some(fault) = fault {
            let is_noticed = list(&report["violations"])
                .iter()
                .any(|violation| violation["invariant"] == "exactly-once");
            assert!(
                is_noticed,
                "{}",
                trial.describe(&format!("the audit missed this: {fault}"))
            );
            found.push((trial, report, fault));
        }
    }
    found
}

#[test]
fn at_least_once_is_found_to_count_rows_twice() {
    let found = wrong_results(ALIGNED, ("execution.checkpointing.mode", "AT_LEAST_ONCE"));
    let has_surplus = |(trial, report, _): &(Trial, Value, String)| {
        let ids = rows(report)
            .iter()
            .map(|row| row[0].as_deref().unwrap_or_default().split(',').count() as u64)
            .sum::<u64>();
        trial.job.promise == Promise::EachIdOnce && ids > ROWS
    };
    assert!(
        found.iter().any(has_surplus),
        "{} wrong results, and none with an id too many",
        found.len()
    );
}

#[test]
fn a_protocol_that_is_broken_on_purpose_is_found_out() {
    for (protocol, part) in [
        (ALIGNED, "alignment"),
        (UNALIGNED, "channel-state"),
        (CHANDY_LAMPORT, "channel-state"),
        (ALIGNED, "timers"),
    ] {
        let found = wrong_results(protocol, ("weir.checkpoint.leave-out", part));
        assert!(
            found.len() >= 3,
            "without {part}, only {} results are wrong",
            found.len()
        );
    }
}
