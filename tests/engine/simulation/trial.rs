//! One trial: how its number becomes a scenario, and how its result is judged.
//!
//! Some tests replay a trial by its job, protocol and number, because it once found a fault. So the
//! order in which the dice are thrown here must not change. A new kind of choice gets dice of its
//! own, as in [`Trial::on_any_backend`].

use std::collections::{BTreeMap, BTreeSet};
use std::panic::catch_unwind;
use std::sync::Mutex;

use serde_json::{Value, json};
use weir::Scenario;

use super::job::{Job, Promise, ROWS};
use crate::support::{Dice, TextRow, list, number, report, rows, sorted, text};

/// How many different sets of tables the trials read. With few, many trials share one undisturbed
/// run.
const TABLE_SEEDS: u64 = 12;

/// The settings that select a checkpoint protocol.
pub type Protocol = &'static [(&'static str, &'static str)];

pub const ALIGNED: Protocol = &[];
pub const CONCURRENT: Protocol = &[("execution.checkpointing.max-concurrent-checkpoints", "3")];
pub const UNALIGNED: Protocol = &[("execution.checkpointing.unaligned.enabled", "true")];
const ALIGNED_UNTIL_TIMEOUT: Protocol = &[
    ("execution.checkpointing.unaligned.enabled", "true"),
    (
        "execution.checkpointing.aligned-checkpoint-timeout",
        "120 ms",
    ),
];
pub const CHANDY_LAMPORT: Protocol = &[("weir.checkpoint.protocol", "chandy-lamport")];
pub const STOP_THE_WORLD: Protocol = &[("weir.checkpoint.protocol", "stop-the-world")];

pub const EXACTLY_ONCE: [Protocol; 6] = [
    ALIGNED,
    CONCURRENT,
    UNALIGNED,
    ALIGNED_UNTIL_TIMEOUT,
    CHANDY_LAMPORT,
    STOP_THE_WORLD,
];

/// A job with its tables, settings and faults.
pub struct Trial {
    pub job: Job,
    pub scenario: Value,
    table_seed: u64,
    is_exactly_once: bool,
}

/// How a trial that ran to its end turned out.
pub struct Outcome {
    pub report: Value,
    /// What is wrong with the rows. It is judged from them alone, without the engine's own audit.
    pub mistake: Option<String>,
}

impl Trial {
    /// Consecutive numbers go through every job under one protocol, then under the next. All else
    /// is drawn at random.
    pub fn new(jobs: &[Job], number: u64, protocols: &[Protocol]) -> Trial {
        let job = jobs[number as usize % jobs.len()];
        let protocol = protocols[number as usize / jobs.len() % protocols.len()];
        Trial::draw(job, protocol, number)
    }

    /// A trial that stays the same when jobs are added to the list.
    pub fn pinned(jobs: &[Job], name: &str, protocol: Protocol, number: u64) -> Trial {
        let job = jobs
            .iter()
            .find(|job| job.name == name)
            .expect("a job has this name");
        Trial::draw(*job, protocol, number)
    }

    fn draw(job: Job, protocol: Protocol, number: u64) -> Trial {
        let mut dice = Dice::new(number);
        let table_seed = dice.below(TABLE_SEEDS);
        let rows_per_second = dice.pick(&[5, 10, 40]);

        let mut scenario = job.scenario(table_seed);
        scenario["seed"] = number.into();
        scenario["settings"] = random_settings(job, rows_per_second, &mut dice);
        for &(key, value) in protocol {
            scenario["settings"][key] = value.into();
        }
        scenario["actions"] = random_actions(job, rows_per_second, &mut dice).into();
        Trial {
            job,
            scenario,
            table_seed,
            is_exactly_once: true,
        }
    }

    pub fn number(&self) -> u64 {
        number(&self.scenario["seed"])
    }

    /// Picks a state backend. This has dice of its own, so that a trial's number means the same job
    /// and faults with it and without.
    pub fn on_any_backend(mut self) -> Trial {
        let mut dice = Dice::new(!self.number());
        let settings = &mut self.scenario["settings"];
        settings["state.backend.type"] = dice.pick(&["hashmap", "rocksdb"]).into();
        settings["weir.lsm.memtable-entries"] = dice.pick(&[1, 2, 5, 30]).into();
        settings["weir.lsm.compaction-files"] = dice.pick(&[0, 2, 2, 4]).into();
        settings["weir.lsm.compaction-time"] = dice.pick(&["0", "40 ms", "700 ms"]).into();
        settings["execution.checkpointing.incremental"] = (dice.below(3) > 0).into();
        self
    }

    /// Adds a setting under which the protocol is not exactly-once.
    pub fn broken_by(mut self, key: &str, value: &str) -> Trial {
        self.scenario["settings"][key] = value.into();
        self.is_exactly_once = false;
        self
    }

    /// Runs and judges the trial. A panic becomes an error, so that the failure can print its link.
    pub fn run(&self, undisturbed: &Undisturbed) -> Result<Outcome, String> {
        let scenario = self.parsed()?;
        let run = || match weir::run(&scenario) {
            Ok(report) => Ok(json!(report)),
            Err(error) => Err(error.to_string()),
        };
        let report = catch_unwind(run).unwrap_or_else(|_| Err("the engine panicked".into()))?;
        let mistake = self.judge(&report, undisturbed).err();
        Ok(Outcome { report, mistake })
    }

    fn judge(&self, report: &Value, undisturbed: &Undisturbed) -> Result<(), String> {
        let got = sorted(rows(report));
        let late_rows = number(&report["late_rows"]);
        match self.job.promise {
            Promise::SameRows => {
                let want = undisturbed.rows(self.job, self.table_seed);
                check_same_rows(&got, &want, late_rows)?;
            }
            Promise::EachIdOnce => check_each_id_once(&got, late_rows)?,
        }
        // At least once, an upsert sink may delete a key again, which leaves its table as it was.
        if self.job.name == "upsert" && !self.is_exactly_once {
            return Ok(());
        }
        check_retractions(report)
    }

    /// The message of a failure, with the link that replays it.
    pub fn describe(&self, problem: &str) -> String {
        let link = self
            .parsed()
            .map(|scenario| scenario.link())
            .unwrap_or_default();
        format!(
            "trial {}, {}: {problem}\nreplay it with `weir run`, or in the page: {link}",
            self.number(),
            self.job.name
        )
    }

    fn parsed(&self) -> Result<Scenario, String> {
        Scenario::from_json(&self.scenario.to_string()).map_err(|error| error.to_string())
    }
}

/// Tiny buffers, few credits and short intervals make a job of a few dozen rows meet the
/// backpressure and the races of a large one.
fn random_settings(job: Job, rows_per_second: u64, dice: &mut Dice) -> Value {
    // With no shuffle and a parallel sink, a job has several failover regions.
    let parallel_sinks_in_three = if job.name == "copy" { 2 } else { 1 };
    json!({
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
        "weir.source.rows-per-second": rows_per_second,
        "weir.channel.buffer-rows": dice.pick(&[1, 1, 3, 64]),
        "weir.channel.credits": dice.pick(&[1, 2, 10]),
        "weir.channel.latency": dice.pick(&["0 ms", "20 ms", "100 ms"]),
        "weir.channel.latency-spread": dice.pick(&[0.0, 0.9, 1.0]),
        "weir.sink.parallel": dice.below(3) < parallel_sinks_in_three,
        "weir.sink.row-time": dice.pick(&["0", "15 ms", "60 ms"]),
        "weir.chaos.enabled": dice.below(3) == 0,
    })
}

/// The job's own actions, and then one to five faults.
fn random_actions(job: Job, rows_per_second: u64, dice: &mut Dice) -> Vec<Value> {
    // The two tables are read side by side, and each has half of the rows.
    let reading_ms = 500 + ROWS / 2 * 1000 / rows_per_second;
    let mut actions = job.actions(|| dice.below(reading_ms));

    // Most faults should find a checkpoint to go back to.
    let mut at_ms = dice.pick(&[0, 700, 700, 1200]);
    let fault_count = 1 + dice.below(5);
    for _ in 0..fault_count {
        at_ms += dice.below(reading_ms * 2 / 3);
        actions.push(random_fault(at_ms, dice));
    }
    actions
}

fn random_fault(at_ms: u64, dice: &mut Dice) -> Value {
    let parallelism = 1 + dice.below(6);
    let plus_us = dice.below(1000);
    let mut fault = match dice.below(16) {
        0..5 => json!({ "do": "crash", "plus_us": plus_us }),
        5..9 => json!({ "do": "rescale", "parallelism": parallelism }),
        9 => json!({ "do": "rescale", "parallelism": parallelism, "savepoint": true }),
        10 => json!({ "do": "crash", "target": "coordinator" }),
        11 => {
            let target = dice.pick(&["storage", "sink", "source"]);
            json!({ "do": "slow", "target": target, "factor": 8 })
        }
        _ => {
            let commands = [
                "checkpoint",
                "savepoint",
                "abort-checkpoint",
                "lose-notification",
            ];
            json!({ "do": dice.pick(&commands) })
        }
    };
    fault["at_ms"] = at_ms.into();
    fault
}

fn check_same_rows(got: &[TextRow], want: &[TextRow], late_rows: u64) -> Result<(), String> {
    if got == want && late_rows == 0 {
        return Ok(());
    }
    let difference = got.iter().zip(want).find(|(got, want)| got != want);
    Err(format!(
        "{} rows for {}, {late_rows} late; first to differ: {difference:?}",
        got.len(),
        want.len()
    ))
}

fn check_each_id_once(got: &[TextRow], late_rows: u64) -> Result<(), String> {
    let ids = ids(got);
    let distinct = ids.iter().collect::<BTreeSet<_>>().len();
    let is_any_repeated = distinct != ids.len();
    let are_all_accounted_for = distinct as u64 + late_rows == ROWS;
    if is_any_repeated || !are_all_accounted_for {
        return Err(format!(
            "{} ids, {distinct} distinct, {late_rows} late",
            ids.len()
        ));
    }
    Ok(())
}

/// The ids that the first column lists, with commas between them.
pub fn ids(rows: &[TextRow]) -> Vec<&str> {
    let lists = rows.iter().map(|row| row[0].as_deref().unwrap_or_default());
    lists.flat_map(|ids| ids.split(',')).collect()
}

/// Replays the changelog, because the final table would hide the retraction of a row that was never
/// emitted.
fn check_retractions(report: &Value) -> Result<(), String> {
    let mut table: BTreeMap<String, u64> = BTreeMap::new();
    for change in list(&report["changelog"]) {
        let row = json!(list(change)[1..]).to_string();
        let copies = table.entry(row).or_default();
        if text(&change[0]).starts_with('+') {
            *copies += 1;
        } else if *copies > 0 {
            *copies -= 1;
        } else {
            return Err(format!("{change} retracts a row that is not there"));
        }
    }
    Ok(())
}

/// The reference results: each job's rows on one subtask, with no checkpoint and no fault. They are
/// cached by the job's name and the seed of its tables.
#[derive(Default)]
pub struct Undisturbed(Mutex<BTreeMap<(&'static str, u64), Vec<TextRow>>>);

impl Undisturbed {
    fn rows(&self, job: Job, table_seed: u64) -> Vec<TextRow> {
        let run = || sorted(rows(&report(&job.scenario(table_seed))));
        let mut cache = self.0.lock().unwrap();
        cache
            .entry((job.name, table_seed))
            .or_insert_with(run)
            .clone()
    }
}
