//! Seeded fuzzing of all that a stranger's link can reach: the link decoder, the scenario reader,
//! and SQL from the lexer to the first steps of its run. Whatever the input, the answer is a run or
//! an error, and never a panic or a freeze.
//!
//! `WEIR_FUZZ_SEED` and `WEIR_FUZZ_ROUNDS` make a longer search. What it finds goes into
//! `found.rs`.

mod found;
mod mutate;

use std::panic::catch_unwind;
use std::sync::mpsc::channel;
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

const QUICK_ROUNDS: u64 = 1_500;
/// Enough to finish a recorded case. A mutant may run for ever.
const STEPS_MAX: u32 = 300;
/// Far more than those steps take, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(20);
/// As `.cargo/config.toml` gives the wasm.
const STACK_BYTES: usize = 8 << 20;
const RECORDINGS: [&str; 6] = [
    include_str!("../../tests/recordings/spark-sql.jsonl"),
    include_str!("../../tests/recordings/spark-more.jsonl"),
    include_str!("../../tests/recordings/spark-scalars.jsonl"),
    include_str!("../../tests/recordings/flink-sql.jsonl"),
    include_str!("../../tests/recordings/flink-more.jsonl"),
    include_str!("../../tests/recordings/flink-scalars.jsonl"),
];

fn for_a_while() -> impl FnMut() -> bool {
    let mut steps = 0..STEPS_MAX;
    move || steps.next().is_some()
}

/// Runs a scenario a little way, and tells and draws what happened. False if it is refused.
fn exercise(scenario: &Scenario) -> bool {
    let Ok(mut run) = Run::start(scenario) else {
        return false;
    };
    if run.advance_to(Time::NEVER, for_a_while()) {
        drop(run.report());
    }
    run.notes_since(0).for_each(drop);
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

/// Gives each input that `make` draws to `take`, which says whether it was accepted.
fn search(target: &'static str, make: impl Fn(&mut Mutator) -> String, take: fn(&str) -> bool) {
    let given = |name| {
        std::env::var(name)
            .ok()
            .map(|text| text.parse::<u64>().expect("it is a whole number"))
    };
    let (seed, rounds) = (
        given("WEIR_FUZZ_SEED").unwrap_or(0),
        given("WEIR_FUZZ_ROUNDS").unwrap_or(QUICK_ROUNDS),
    );
    let ((ask, inputs), (answer, outcomes)) = (channel::<String>(), channel());
    let work = move || {
        inputs
            .iter()
            .try_for_each(|input| answer.send(catch_unwind(|| take(&input))).ok())
    };
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(work)
        .unwrap();

    let (mut mutator, mut accepted, mut panics) = (Mutator::new(seed, target), 0, Vec::new());
    for input in (0..rounds).map(|_| make(&mut mutator)) {
        ask.send(input.clone()).unwrap();
        match outcomes.recv_timeout(PATIENCE) {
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
        Scenario::from_json(&serde_json::from_str::<Value>(line).unwrap()["scenario"].to_string())
    };
    RECORDINGS
        .iter()
        .flat_map(|text| text.lines())
        .map(|line| scenario(line).unwrap())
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
        let (scenario, donor) = (mutator.pick(&corpus), mutator.pick(&corpus));
        json!(Scenario {
            sql: mutator.sql(&scenario.sql, &donor.sql),
            ..scenario.clone()
        })
        .to_string()
    };
    search("sql", make, |text| {
        exercise(&Scenario::from_json(text).unwrap())
    });
}

#[test]
fn systems_of_processes() {
    let lesson = lessons::find("chandy-lamport").unwrap();
    let make = |mutator: &mut Mutator| {
        json!(Scenario {
            system: mutator.sql(&lesson.system, &lesson.system),
            ..lesson.clone()
        })
        .to_string()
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
        let (scenario, view) = (
            mutator.pick(&corpus),
            LinkView {
                at_ms: Some(900),
                step: 1,
                ..LinkView::default()
            },
        );
        let payload = mutator.json(json!({ "scenario": scenario, "view": view }));
        let mut deflated = compress_to_vec(payload.as_bytes(), 1);
        // Sealed after the damage, or the checksum would turn nearly all of them away.
        match mutator.below(4) {
            0 => mutator.text(&link::seal(&deflated)),
            1 => link::seal(mutator.bytes(&mut deflated)),
            2 => format!("#lesson=changelog{}", mutator.text(options)),
            _ => link::seal(&deflated),
        }
    };
    search("link", make, |text| link::decode(text).is_ok_and(visit));
}
