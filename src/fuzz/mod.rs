//! Seeded fuzzing of all that a stranger's link can reach: the link decoder, the scenario reader,
//! and SQL from the lexer to the first steps of its run. Whatever the input, the answer is a run or
//! an error, and never a panic or a freeze.
//!
//! Each test takes valid inputs, such as lessons and recorded queries, and damages them a little
//! with a [`Mutator`]. The draws are seeded, so a failure can be repeated.
//!
//! `WEIR_FUZZ_SEED` and `WEIR_FUZZ_ROUNDS` make a longer search. What it finds goes into
//! `found.rs`.

mod found;
mod mutate;

use std::panic::catch_unwind;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use miniz_oxide::deflate::compress_to_vec;
use mutate::Mutator;
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::host::pictures::main_view;
use crate::host::player::Player;
use crate::run::Run;
use crate::scenario::link::{self, LinkView, Shared};
use crate::scenario::{Mode, Scenario, lessons};
use crate::sim::Time;

/// How many inputs each test tries in an ordinary run of the suite.
const QUICK_ROUNDS: u64 = 1_500;
/// This many steps finish a recorded case. A mutant may run for ever.
const STEPS_MAX: u32 = 300;
/// An input counts as a freeze after this long, which is far more than those steps take even on a
/// busy machine.
const PATIENCE: Duration = Duration::from_secs(20);
/// The size of stack that `.cargo/config.toml` gives the wasm.
const STACK_BYTES: usize = 8 << 20;
const RECORDINGS: [&str; 6] = [
    include_str!("../../tests/recordings/spark-sql.jsonl"),
    include_str!("../../tests/recordings/spark-more.jsonl"),
    include_str!("../../tests/recordings/spark-scalars.jsonl"),
    include_str!("../../tests/recordings/flink-sql.jsonl"),
    include_str!("../../tests/recordings/flink-more.jsonl"),
    include_str!("../../tests/recordings/flink-scalars.jsonl"),
];

/// Returns a check that lets a run take [`STEPS_MAX`] steps.
fn for_a_while() -> impl FnMut() -> bool {
    let mut steps = 0..STEPS_MAX;
    move || steps.next().is_some()
}

/// Runs a scenario a little way, and then reports, narrates and draws it. Returns false if the
/// scenario is refused.
fn exercise(scenario: &Scenario) -> bool {
    let Ok(mut run) = Run::start(scenario) else {
        return false;
    };
    if run.advance_to(Time::NEVER, for_a_while()) {
        let _report = run.report();
    }
    let _notes: Vec<_> = run.notes_since(0).collect();
    main_view(&run, run.now());
    true
}

/// Opens a link as the page does.
fn visit(shared: Shared) -> bool {
    let mut player = Player::new(Draft::open(shared.clone()), &shared.view);
    player.tick(50.0, for_a_while());
    player.go_to_step(player.draft().step() + 1);
    player.tick(50.0, for_a_while());
    player.loaded.is_some()
}

fn number_from_environment(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().expect("it is a whole number"))
}

/// A thread that tries inputs. A frozen thread cannot be stopped, but another can stop waiting for
/// it.
struct FuzzWorker {
    inputs: Sender<String>,
    /// Whether each input was accepted, or else the panic that it caused.
    outcomes: Receiver<thread::Result<bool>>,
}

impl FuzzWorker {
    fn spawn(accepts: fn(&str) -> bool) -> FuzzWorker {
        let (inputs, to_try) = channel::<String>();
        let (reply, outcomes) = channel();
        let work = move || {
            for input in to_try {
                if reply.send(catch_unwind(|| accepts(&input))).is_err() {
                    return;
                }
            }
        };
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        builder.spawn(work).unwrap();
        FuzzWorker { inputs, outcomes }
    }
}

/// Passes each input that `make` draws to `accepts`, which must neither panic nor freeze.
///
/// Some inputs must be accepted and some refused. Otherwise the mutants are too wild or too tame to
/// test anything.
fn search(target: &'static str, make: impl Fn(&mut Mutator) -> String, accepts: fn(&str) -> bool) {
    let seed = number_from_environment("WEIR_FUZZ_SEED").unwrap_or(0);
    let rounds = number_from_environment("WEIR_FUZZ_ROUNDS").unwrap_or(QUICK_ROUNDS);
    let worker = FuzzWorker::spawn(accepts);
    let mut mutator = Mutator::new(seed, target);
    let mut accepted = 0;
    let mut panics = Vec::new();
    for _ in 0..rounds {
        let input = make(&mut mutator);
        worker.inputs.send(input.clone()).unwrap();
        match worker.outcomes.recv_timeout(PATIENCE) {
            Ok(Ok(is_accepted)) => accepted += u64::from(is_accepted),
            Ok(Err(_)) => panics.push(input),
            Err(_) => panic!("with seed {seed}, this would freeze the page:\n{input}"),
        }
    }
    assert!(
        panics.is_empty(),
        "with seed {seed}, these panicked:\n{}",
        panics.join("\n")
    );
    assert!(
        (rounds / 50..rounds).contains(&accepted),
        "{accepted} of {rounds} were accepted: the mutants are poor"
    );
}

fn recorded() -> Vec<Scenario> {
    let scenario = |line| {
        let recording: Value = serde_json::from_str(line).unwrap();
        Scenario::from_json(&recording["scenario"].to_string()).unwrap()
    };
    RECORDINGS
        .iter()
        .flat_map(|text| text.lines())
        .map(scenario)
        .collect()
}

/// Lessons that take no time to plan, since they make no large tables.
fn light_lessons() -> Vec<Scenario> {
    lessons::all()
        .map(|(_, lesson)| lesson)
        .filter(|lesson| lesson.mode != Mode::Batch)
        .collect()
}

#[test]
fn sql() {
    let corpus = recorded();
    let make = |mutator: &mut Mutator| {
        let mut scenario = mutator.pick(&corpus).clone();
        let donor = mutator.pick(&corpus);
        scenario.sql = mutator.sql(&scenario.sql, &donor.sql);
        json!(scenario).to_string()
    };
    search("sql", make, |text| {
        exercise(&Scenario::from_json(text).unwrap())
    });
}

#[test]
fn systems_of_processes() {
    let lesson = lessons::find("chandy-lamport").unwrap();
    let make = |mutator: &mut Mutator| {
        let mut scenario = lesson.clone();
        scenario.system = mutator.sql(&lesson.system, &lesson.system);
        json!(scenario).to_string()
    };
    search("processes", make, |text| {
        exercise(&Scenario::from_json(text).unwrap())
    });
}

#[test]
fn scenarios_in_toml() {
    let corpus = [
        include_str!("../../www/lessons/bad-clock.toml"),
        include_str!("../../www/lessons/watermarks.toml"),
    ];
    let make = |mutator: &mut Mutator| {
        let text = *mutator.pick(&corpus);
        mutator.text(text)
    };
    search("toml", make, |text| {
        Scenario::from_toml(text).is_ok_and(|scenario| exercise(&scenario))
    });
}

#[test]
fn scenarios_in_json() {
    let corpus = [light_lessons(), recorded()];
    let make = |mutator: &mut Mutator| {
        let kind = mutator.pick(&corpus);
        let scenario = mutator.pick(kind).clone();
        let varied = json!(mutator.with_setting_and_action(scenario));
        mutator.json(varied)
    };
    search("json", make, |text| {
        Scenario::from_json(text).is_ok_and(|scenario| exercise(&scenario))
    });
}

#[test]
fn links() {
    let corpus = light_lessons();
    let options = "&step=2&at=1500&view=main&details=rows&speed=2&digest=0123456789abcdef&present&\
                   bare&start=auto";
    let make = |mutator: &mut Mutator| {
        let scenario = mutator.pick(&corpus);
        let view = LinkView {
            at_ms: Some(900),
            step: 1,
            ..LinkView::default()
        };
        let payload = mutator.json(json!({ "scenario": scenario, "view": view }));
        let mut deflated = compress_to_vec(payload.as_bytes(), 1);
        // Most are sealed after the damage, or the checksum would turn nearly all of them away.
        match mutator.below(4) {
            0 => mutator.text(&link::seal(&deflated)),
            1 => link::seal(mutator.flip_bit(&mut deflated)),
            2 => format!("#lesson=changelog{}", mutator.text(options)),
            _ => link::seal(&deflated),
        }
    };
    search("link", make, |text| link::decode(text).is_ok_and(visit));
}
