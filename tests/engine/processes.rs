//! Proves that the `processes` mode is Chandy and Lamport's snapshot algorithm.
//!
//! The first tests replay the two examples of their paper (1985), move by move. The next check its
//! theorem on random graphs of banks: the saved state may never have occurred, but the run can be
//! reordered so that it passes through that state. The checks use only the report's list of events,
//! and so do not depend on the engine's own audit.

use std::collections::{BTreeMap, BTreeSet};

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::{Value, json};

use crate::support::{assert_contains, error, lesson, list, report, text, with_setting};

/// The paper's first example: two processes pass one token back and forth.
const TOKEN: &str = "process p has 1 token\nprocess q\nchannel c: p -> q\nchannel c': q -> p";
/// The paper's second example: two state machines that exchange the messages M and M'.
const STATE_MACHINES: &str = "
process p in A
  A -> B sends M on c
  B -> A receives M' on c'
process q in C
  C -> D sends M' on c'
  D -> C receives M on c
channel c: p -> q
channel c': q -> p";

fn seeded(system: &str, seed: u64) -> Value {
    json!({ "version": 1, "mode": "processes", "system": system, "seed": seed })
}

/// A system that makes only these moves, a second apart, as in "record p, send c". A third word is
/// the position in the channel of the message to deliver.
fn by_hand(system: &str, moves: &str) -> Value {
    let mut actions = Vec::new();
    for (second, one_move) in (1..).zip(moves.split(", ")) {
        let words: Vec<&str> = one_move.split(' ').collect();
        let mut action = json!({ "at_ms": second * 1000, "do": words[0], "target": words[1] });
        if let Some(position) = words.get(2) {
            action["position"] = position.parse::<u32>().unwrap().into();
        }
        actions.push(action);
    }
    let mut scenario = set(&seeded(system, 0), "schedule", "hand");
    scenario["actions"] = actions.into();
    scenario
}

fn set(scenario: &Value, name: &str, value: impl Into<Value>) -> Value {
    with_setting(scenario, &format!("weir.processes.{name}"), value)
}

/// The snapshot on one line: the state of each process, and then the messages in each channel. A
/// part that is not recorded yet is `?`.
fn saved(report: &Value) -> String {
    let part = |row: &Value| format!("{}={}", text(&row[1]), row[2].as_str().unwrap_or("?"));
    list(&report["rows"])
        .iter()
        .map(part)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The invariants that the engine's own audit found broken.
fn broken(report: &Value) -> Vec<&str> {
    list(&report["violations"])
        .iter()
        .map(|violation| text(&violation["invariant"]))
        .collect()
}

#[test]
fn without_markers_the_one_token_is_found_twice_or_not_at_all() {
    let looked = |moves| report(&set(&by_hand(TOKEN, moves), "markers", false));
    let two = looked("record p, send c, record c, record q, record c'");
    assert_eq!(saved(&two), "p=1 token q=0 tokens c=[1 token] c'=[]");
    assert_eq!(broken(&two), ["consistent-cut", "tokens-conserved"]);
    assert_eq!(
        two["violations"][1]["message"],
        "The snapshot holds 2 tokens, and the system has 1 token. It counts twice the 1 token \
         sent on c at 2.00 s."
    );

    let none = looked("record c, send c, record p, record q, record c'");
    assert_eq!(saved(&none), "p=0 tokens q=0 tokens c=[] c'=[]");
    assert_eq!(broken(&none).len(), 2);
    assert_eq!(none["snapshot"]["miscounted"], json!([0]));

    let lucky = looked("send c, record p, record c, record q, record c'");
    assert_eq!(broken(&lucky).len(), 0);
    assert_eq!(lucky["snapshot"]["total"], 1);
}

#[test]
fn with_markers_the_one_token_is_found_once_wherever_it_is() {
    let mut snapshots = BTreeSet::new();
    for seed in 0..200 {
        let starters = ["p", "q", "p, q", "any"][seed as usize % 4];
        let report = report(&set(&seeded(TOKEN, seed), "starters", starters));
        assert_eq!(report["snapshot"]["total"], 1, "seed {seed}");
        assert_eq!(report["warnings"], json!([]), "seed {seed}");
        snapshots.insert(saved(&report));
    }
    // The token has been found in each process and in each channel.
    assert_eq!(snapshots.len(), 4, "{snapshots:?}");
}

#[test]
fn the_marker_example_saves_a_state_that_occurs_only_with_the_sends_swapped() {
    let paper = report(&by_hand(
        STATE_MACHINES,
        "record p, send c, send c', deliver c', deliver c, deliver c'",
    ));
    assert_eq!(saved(&paper), "p=A q=D c=[] c'=[M']");
    assert_eq!(paper["snapshot"]["occurred_ms"], Value::Null);
    assert_eq!(paper["warnings"], json!([]));
    // The marker is message 0, M is 1, and M' is 2.
    let events = json!([["send", 2], ["send", 1], ["receive", 2]]);
    assert_eq!(
        paper["reordered"],
        json!({ "events": events, "before_cut": 1, "passes_through": true })
    );

    let swapped = report(&by_hand(
        STATE_MACHINES,
        "record p, send c', send c, deliver c', deliver c, deliver c'",
    ));
    assert_eq!(saved(&swapped), saved(&paper));
    assert_eq!(swapped["snapshot"]["occurred_ms"], 2000);
}

#[test]
fn a_marker_behind_a_message_that_has_to_wait_still_arrives() {
    for seed in 0..100 {
        let report = report(&set(&seeded(STATE_MACHINES, seed), "messages", seed % 5));
        assert_eq!(report["warnings"], json!([]), "{seed}");
        assert_eq!(report["reordered"]["passes_through"], true, "{seed}");
    }
}

#[test]
fn a_marker_behind_a_message_that_no_rule_receives_is_said_to_be_held_up() {
    let deaf = seeded(
        "process p in A\n A -> A sends M on p->q\nprocess q in B\nchannel p -> q",
        0,
    );
    assert_eq!(
        report(&set(&deaf, "starters", "p"))["warnings"],
        json!([
            "The marker on p->q is held up behind M. q is in state B, where no rule receives M."
        ])
    );
}

#[test]
fn a_message_passes_the_marker_only_with_fifo_off_and_is_then_an_orphan() {
    let scenario = by_hand(
        TOKEN,
        "record p, send c, deliver c 2, deliver c, deliver c'",
    );
    let orderly = report(&scenario);
    assert_eq!(
        orderly["warnings"],
        json!(["Nothing was delivered on c. The channel is FIFO, and the marker is ahead."])
    );
    assert_eq!(orderly["snapshot"]["total"], 1);

    let unruly = report(&set(&scenario, "fifo", false));
    assert_eq!(saved(&unruly), "p=1 token q=1 token c=[] c'=[]");
    assert!(
        text(&unruly["violations"][0]["message"])
            .contains("before it is sent. The 1 token sent on c at 2.00 s")
    );
    assert_eq!(unruly["reordered"]["passes_through"], false);
}

#[test]
fn a_snapshot_that_cannot_reach_a_process_says_so() {
    let line = seeded(
        "process a has $9\nprocess b\nprocess c\nchannel a -> b -> c",
        0,
    );
    let stuck = report(&set(&line, "starters", "b"));
    assert!(
        text(&stuck["warnings"][0])
            .starts_with("The snapshot cannot end. No path of channels leads from b to a")
    );
    assert_eq!(stuck["snapshot"]["completed_ms"], Value::Null);
    assert_eq!(stuck["rows"][0][2], Value::Null);
    assert_eq!(
        report(&set(&line, "starters", "b, a"))["snapshot"]["total"],
        9
    );
}

/// Banks that transfer money. They stand on a ring, so that any reaches all, with random chords,
/// parallel channels and loops.
struct Banks {
    balances: Vec<i64>,
    channels: Vec<Channel>,
    scenario: Value,
}

#[derive(Clone, Copy)]
struct Channel {
    from: usize,
    to: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Transfer {
    id: u64,
    channel: usize,
    amount: i64,
}

impl Banks {
    fn random(seed: u64) -> Banks {
        let mut random = Pcg32::seed_from_u64(seed);
        let mut below = |bound: usize| random.next_u32() as usize % bound;
        let count = 2 + below(6);
        let balances: Vec<i64> = (0..count).map(|_| 1 + below(200) as i64).collect();

        let mut channels = Vec::new();
        for from in 0..count {
            channels.push(Channel {
                from,
                to: (from + 1) % count,
            });
        }
        for _ in 0..below(10) {
            channels.push(Channel {
                from: below(count),
                to: below(count),
            });
        }
        let starter_count = 1 + below(3);
        let starters: Vec<String> = (0..starter_count)
            .map(|_| format!("p{}", below(count)))
            .collect();

        let mut system = String::new();
        for (n, balance) in balances.iter().enumerate() {
            system += &format!("process p{n} has ${balance}\n");
        }
        for (n, Channel { from, to }) in channels.iter().enumerate() {
            system += &format!("channel c{n}: p{from} -> p{to}\n");
        }
        let scenario = set(&seeded(&system, seed), "starters", starters.join(","));
        let scenario = set(&scenario, "messages", 30);
        Banks {
            balances,
            channels,
            scenario,
        }
    }

    fn total(&self) -> i64 {
        self.balances.iter().sum()
    }

    /// A cut is consistent if no message is received before it but sent after it, and the
    /// snapshot's channels hold exactly the messages that were sent before it and not yet received.
    fn is_cut_consistent(&self, report: &Value) -> bool {
        let mut in_flight = Vec::new();
        for (channel, &Channel { from, to }) in self.channels.iter().enumerate() {
            let sent = messages_before_recording(report, from, "send", channel);
            let received = messages_before_recording(report, to, "receive", channel);
            let has_orphan = received.iter().any(|id| !sent.contains(id));
            if has_orphan {
                return false;
            }
            in_flight.extend(sent.into_iter().filter(|id| !received.contains(id)));
        }
        let stored = list(&report["snapshot"]["in_flight"]);
        in_flight.len() == stored.len() && stored.iter().all(|id| in_flight.contains(&id))
    }

    /// Replays the reordered run, which has to keep FIFO order and never overdraw. Returns its
    /// state at the cut, as [`saved`] prints it.
    fn replay(&self, report: &Value) -> String {
        let transfers = transfers(report);
        let events = list(&report["reordered"]["events"]);
        assert_eq!(events.len(), 2 * transfers.len());

        let mut balances = self.balances.clone();
        let mut queues = vec![Vec::new(); self.channels.len()];
        let mut at_cut = print_state(&balances, &queues);
        for (events_done, event) in (1_u64..).zip(events) {
            let transfer = transfers[&event[1].as_u64().unwrap()];
            let Channel { from, to } = self.channels[transfer.channel];
            let queue = &mut queues[transfer.channel];
            if event[0] == "send" {
                balances[from] -= transfer.amount;
                queue.push(transfer);
                assert!(balances[from] >= 0);
            } else {
                balances[to] += transfer.amount;
                assert_eq!(queue.remove(0), transfer);
            }
            if report["reordered"]["before_cut"] == events_done {
                at_cut = print_state(&balances, &queues);
            }
        }
        let before_cut = report["reordered"]["before_cut"].as_u64().unwrap();
        assert!(before_cut <= events.len() as u64);
        at_cut
    }
}

/// The ids of the messages that `process` sent, or else received, on a channel before it recorded
/// its state.
fn messages_before_recording<'a>(
    report: &'a Value,
    process: usize,
    kind: &str,
    channel: usize,
) -> Vec<&'a Value> {
    // The only event whose target is a process is that process's recording.
    list(&report["events"])
        .iter()
        .take_while(|event| event["target"] != format!("p{process}"))
        .filter(|event| event["event"] == kind && event["target"] == format!("c{channel}"))
        .filter(|event| event["content"] != "marker")
        .map(|event| &event["id"])
        .collect()
}

/// Every transfer of a run, by the id of its message.
fn transfers(report: &Value) -> BTreeMap<u64, Transfer> {
    // This reads the number in `c3` or in `$1,200`.
    let digits = |value: &Value| text(value)[1..].replace(',', "").parse::<i64>().unwrap();
    let mut transfers = BTreeMap::new();
    for event in list(&report["events"]) {
        if event["event"] == "send" && event["content"] != "marker" {
            let id = event["id"].as_u64().unwrap();
            let channel = digits(&event["target"]) as usize;
            let amount = digits(&event["content"]);
            transfers.insert(
                id,
                Transfer {
                    id,
                    channel,
                    amount,
                },
            );
        }
    }
    transfers
}

fn print_state(balances: &[i64], queues: &[Vec<Transfer>]) -> String {
    let mut parts = Vec::new();
    for (n, balance) in balances.iter().enumerate() {
        parts.push(format!("p{n}=${balance}"));
    }
    for (n, queue) in queues.iter().enumerate() {
        let amounts: Vec<String> = queue
            .iter()
            .map(|transfer| format!("${}", transfer.amount))
            .collect();
        parts.push(format!("c{n}=[{}]", amounts.join(", ")));
    }
    parts.join(" ")
}

#[test]
fn on_any_graph_the_cut_is_consistent_and_the_reordered_run_passes_through_the_snapshot() {
    let mut with_messages = 0;
    let mut never_occurred = 0;
    for seed in 0..400 {
        let banks = Banks::random(seed);
        let report = report(&banks.scenario);
        assert!(banks.is_cut_consistent(&report), "seed {seed}");
        assert_eq!(banks.replay(&report), saved(&report), "seed {seed}");
        assert_eq!(report["snapshot"]["total"], banks.total(), "seed {seed}");
        assert_eq!(report["warnings"], json!([]), "seed {seed}");
        assert_eq!(report["reordered"]["passes_through"], true, "seed {seed}");

        if report["snapshot"]["in_flight"] != json!([]) {
            with_messages += 1;
        }
        if report["snapshot"]["occurred_ms"].is_null() {
            never_occurred += 1;
        }
    }
    // The theorem says little unless the sample holds the hard cases.
    println!("{with_messages} saved a message, and {never_occurred} never occurred");
    assert!(with_messages > 300);
    assert!(never_occurred > 100);
}

#[test]
fn without_fifo_or_markers_it_breaks_and_the_checker_reports_exactly_those_runs() {
    for setting in ["fifo", "markers"] {
        let mut failures = 0;
        for seed in 0..400 {
            let context = format!("{setting} off, seed {seed}");
            let banks = Banks::random(seed);
            let report = report(&set(&banks.scenario, setting, false));
            let is_reported = |invariant| broken(&report).contains(&invariant);

            let is_conserved = report["snapshot"]["total"] == banks.total();
            assert_eq!(is_reported("tokens-conserved"), !is_conserved, "{context}");

            let is_consistent = banks.is_cut_consistent(&report);
            assert_eq!(is_reported("consistent-cut"), !is_consistent, "{context}");
            if is_consistent {
                assert_eq!(report["reordered"]["passes_through"], true, "{context}");
            } else {
                failures += 1;
            }
        }
        println!("{setting} off: {failures} inconsistent");
        assert!((100..400).contains(&failures), "{setting} off: {failures}");
    }
}

#[test]
fn the_lesson_counts_three_hundred_dollars_in_a_state_that_never_was_and_breaks_by_either_knob() {
    let scenario = lesson("chandy-lamport");
    let sound = report(&scenario);
    assert_eq!(sound["snapshot"]["total"], 300);
    assert_eq!(sound["snapshot"]["occurred_ms"], Value::Null);
    for knob in ["fifo", "markers"] {
        let unsound = report(&set(&scenario, knob, false));
        assert!(broken(&unsound).contains(&"tokens-conserved"), "{knob}");
    }

    // A link to it replays the same run.
    let link = weir::Scenario::from_json(&scenario.to_string())
        .unwrap()
        .link();
    let replayed = weir::run(&weir::Scenario::from_link(&link).unwrap()).unwrap();
    assert_eq!(replayed.digest(), sound["digest"]);
}

#[test]
fn each_step_of_the_lesson_saves_what_its_text_says() {
    let lesson = lesson("chandy-lamport");
    let of_step = |step: &Value| {
        let option = list(&lesson["choices"][0]["options"])
            .iter()
            .find(|option| option["name"] == step["choose"]["Example"]);
        let mut scenario = seeded(text(&option.unwrap()["sql"]), 0);
        scenario["settings"] = step["settings"].clone();
        scenario["actions"] = step["actions"].clone();
        saved(&report(&scenario))
    };
    let expected = [
        "p=1 token q=0 tokens c=[1 token] c'=[]",
        "p=0 tokens q=0 tokens c=[] c'=[]",
        "p=A q=D c=[] c'=[M']",
        "p=A q=D c=[] c'=[M']",
        "p=1 token q=1 token c=[] c'=[]",
    ];
    assert_eq!(
        list(&lesson["steps"])[1..6]
            .iter()
            .map(of_step)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_mistake_in_the_system_is_named_with_its_place() {
    let crowd: String = (0..17).map(|n| format!("process p{n}\n")).collect();
    let cases = [
        (
            "process ann\nchannel ann -> anne",
            "no process `anne`. Did you mean `ann`?",
            2,
            16,
        ),
        ("process p\nprocess p", "already a process called `p`", 2, 9),
        (
            "process p\nprocess q\nchannel p <-> q -> p",
            "already a channel called `q->p`",
            3,
            15,
        ),
        ("process p has $-5", "less than nothing", 1, 15),
        ("process p has $1.50", "whole number", 1, 15),
        (
            "process p has 99999999999999999999999 tokens",
            "at most 1000000000",
            1,
            15,
        ),
        ("process p has 5", "`tokens` after the number", 1, 16),
        (
            "process p has $5\nprocess q has 1 token",
            "either tokens or money",
            2,
            15,
        ),
        ("process p in A\nprocess q", "Either every process", 2, 9),
        ("process p\nprocess q\np -> q", "put `channel` first", 3, 1),
        (
            "process p in A\n A -> B sends M on c\nprocess q in C\nchannel c: q -> p",
            "`p` cannot send on `c`",
            2,
            20,
        ),
        ("proces p", "found `proces`", 1, 1),
        (&crowd, "at most 16 processes", 17, 9),
    ];
    for (system, words, line, column) in cases {
        let error = error(&seeded(system, 0));
        assert_contains(text(&error["message"]), words);
        assert_eq!(error["line"], json!(line), "{error}");
        assert_eq!(error["column"], json!(column), "{error}");
    }
}

#[test]
fn a_mistake_elsewhere_in_the_scenario_is_named() {
    let with = |field: &str, value: Value| {
        let mut scenario = seeded(TOKEN, 0);
        scenario[field] = value;
        scenario
    };
    let acting = |action: Value| with("actions", json!([action]));
    let cases = [
        (
            by_hand(TOKEN, "send c, send p"),
            "Action 2, at 2000 ms, cannot be taken. There is no channel `p`. That is a process.",
        ),
        (
            acting(json!({ "at_ms": 1, "do": "crash" })),
            "only `send`, `deliver` and `record`",
        ),
        (
            acting(json!({ "at_ms": 1, "do": "send", "target": "c", "message": "M" })),
            "send an `amount`",
        ),
        (
            acting(json!({ "at_ms": 1, "do": "send", "target": "c", "amount": -3 })),
            "`-3`",
        ),
        (
            set(&seeded(TOKEN, 0), "starters", "p, r"),
            "There is no process `r`",
        ),
        (
            set(&seeded(TOKEN, 0), "messages", 1_000_000),
            "from 0 to 5000",
        ),
        (with("sql", json!("SELECT 1")), "has `system`, and no `sql`"),
        (with("mode", json!("batch")), "missing field `sql`"),
        (seeded("# nothing", 0), "has no process"),
    ];
    for (scenario, words) in cases {
        let error = error(&scenario);
        assert_contains(text(&error["message"]), words);
    }
}

#[test]
fn a_move_that_cannot_be_made_changes_nothing_and_warns() {
    let report = report(&by_hand(
        TOKEN,
        "send c', deliver c, record c, record p, record p",
    ));
    let expected = [
        "q holds 0 tokens",
        "is empty",
        "its marker decides",
        "already",
        "still to be delivered on c.",
    ];
    assert_eq!(list(&report["warnings"]).len(), expected.len());
    for (warning, words) in list(&report["warnings"]).iter().zip(expected) {
        assert!(text(warning).contains(words), "{warning}");
    }
    assert_eq!(saved(&report), "p=1 token q=? c=? c'=?");
}
