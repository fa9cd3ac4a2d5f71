//! Proves that windows, triggers and their summaries do what `docs/dataflow.md` says.
//!
//! The first test holds the engine against [`Model`], a small interpreter of the Dataflow model
//! (Akidau et al., 2015). That paper splits a window's behaviour into three choices. The *shape*
//! says where in event time rows are grouped. The *trigger* says when a result, called a pane, is
//! emitted. The *refinement* says how a pane relates to the window's earlier ones.

use std::collections::BTreeSet;
use std::ops::Range;

use Cadence::{EachSecond, Never, Rows};

use super::*;

/// Lengths are in milliseconds.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Hop { slide: i64, size: i64 },
    Session { gap: i64 },
    Global,
}

const SHAPES: [(&str, Shape); 4] = [
    (
        "TUMBLE(INTERVAL '3' SECOND)",
        Shape::Hop {
            slide: 3000,
            size: 3000,
        },
    ),
    (
        "HOP(INTERVAL '2' SECOND, INTERVAL '5' SECOND)",
        Shape::Hop {
            slide: 2000,
            size: 5000,
        },
    ),
    ("SESSION(INTERVAL '1' SECOND)", Shape::Session { gap: 1000 }),
    ("GLOBAL", Shape::Global),
];

/// Where the global window ends. Only the end of the input gets there.
const END: i64 = i64::MAX / 2;

/// How often a trigger fires.
#[derive(Clone, Copy, PartialEq)]
enum Cadence {
    Never,
    Rows(usize),
    EachSecond,
}

#[derive(Clone, Copy)]
struct Trigger {
    clause: &'static str,
    /// How it fires before the watermark has reached the window's end.
    early: Cadence,
    fires_at_watermark: bool,
    late: Cadence,
}

impl Trigger {
    const fn at_watermark(clause: &'static str, early: Cadence, late: Cadence) -> Trigger {
        Trigger {
            clause,
            early,
            fires_at_watermark: true,
            late,
        }
    }

    const fn repeating(clause: &'static str, cadence: Cadence) -> Trigger {
        Trigger {
            clause,
            early: cadence,
            fires_at_watermark: false,
            late: cadence,
        }
    }
}

const TRIGGERS: [Trigger; 7] = [
    Trigger::at_watermark("", Never, Rows(1)),
    Trigger::at_watermark("TRIGGER AT WATERMARK EARLY EVERY 1 ROW", Rows(1), Rows(1)),
    Trigger::at_watermark(
        "TRIGGER AT WATERMARK EARLY EVERY 2 ROWS LATE EVERY 1 ROW",
        Rows(2),
        Rows(1),
    ),
    Trigger::at_watermark(
        "TRIGGER AT WATERMARK EARLY EVERY INTERVAL '1' SECOND LATE EVERY 2 ROWS",
        EachSecond,
        Rows(2),
    ),
    Trigger::at_watermark(
        "TRIGGER AT WATERMARK LATE EVERY INTERVAL '1' SECOND",
        Never,
        EachSecond,
    ),
    Trigger::repeating("TRIGGER EVERY 3 ROWS", Rows(3)),
    Trigger::repeating("TRIGGER EVERY INTERVAL '1' SECOND", EachSecond),
];

#[derive(Clone, Copy, PartialEq)]
enum Refinement {
    /// A pane sums up all of the window's rows.
    Accumulating,
    /// A pane sums up the rows since the previous pane.
    Discarding,
    /// A pane sums up all rows, and the panes that it replaces are retracted first.
    Retracting,
}

const REFINEMENTS: [(&str, Refinement); 3] = [
    ("ACCUMULATING", Refinement::Accumulating),
    ("DISCARDING", Refinement::Discarding),
    ("RETRACTING", Refinement::Retracting),
];

/// When a pane is emitted, in the order of [`PANES`].
#[derive(Clone, Copy)]
enum Timing {
    Early,
    OnTime,
    Late,
}

struct Window {
    key: i64,
    span: Range<i64>,
    rows: Vec<Row>,
    /// The rows since its last pane.
    fresh: Vec<Row>,
    /// The panes that its next pane retracts. A merged session can have several.
    emitted: Vec<Cells>,
}

impl Window {
    /// The window is complete once the watermark has reached this time.
    fn last_time(&self) -> i64 {
        self.span.end - 1
    }

    fn absorb(&mut self, other: Window) {
        self.span.start = self.span.start.min(other.span.start);
        self.span.end = self.span.end.max(other.span.end);
        self.rows.extend(other.rows);
        self.fresh.extend(other.fresh);
        self.emitted.extend(other.emitted);
    }
}

/// A window operator that sums `v`, with all its windows in one list.
struct Model {
    shape: Shape,
    trigger: Trigger,
    refinement: Refinement,
    lateness_ms: i64,
    watermark: i64,
    /// The output. Each change is a sign, and then the key, start, end, timing and sum of a pane.
    changes: Vec<Cells>,
    /// The key and value of each row that no window took.
    too_late: Vec<Cells>,
}

impl Model {
    fn run(&mut self, rows: &[Row]) {
        let mut windows = Vec::new();
        let mut previous_second = 0;
        for row in rows {
            // The processing-time timers of the seconds that have passed fire before the row
            // arrives.
            let second = row.came / 1000;
            if second > previous_second {
                for window in &mut windows {
                    self.emit_if(window, |cadence| cadence == EachSecond);
                }
            }
            previous_second = second;

            self.add(row, &mut windows);
            self.advance(self.watermark.max(row.t - DELAY), &mut windows);
        }
        self.advance(i64::MAX, &mut windows);
    }

    /// The windows to which a row of this time is assigned, before any merging.
    fn assign(&self, time: i64) -> Vec<Range<i64>> {
        let (starts, size) = match self.shape {
            Shape::Hop { slide, size } => (starts(time, slide, size), size),
            Shape::Session { gap } => (vec![time], gap),
            Shape::Global => (vec![0], END),
        };
        starts
            .into_iter()
            .map(|start| start..start + size)
            .collect()
    }

    fn add(&mut self, row: &Row, windows: &mut Vec<Window>) {
        let mut is_taken = false;
        for span in self.assign(row.t) {
            // The row opens a window of its own, which absorbs the old ones that it belongs with.
            let belongs = |old: &Range<i64>| match self.shape {
                Shape::Session { .. } => old.start <= span.end && span.start <= old.end,
                Shape::Hop { .. } | Shape::Global => old.start == span.start,
            };
            let mut window = Window {
                key: row.k,
                span: span.clone(),
                rows: vec![*row],
                fresh: vec![*row],
                emitted: Vec::new(),
            };
            for old in windows.extract_if(.., |old| old.key == row.k && belongs(&old.span)) {
                window.absorb(old);
            }
            if self.is_expired(&window) {
                continue;
            }
            let fresh = window.fresh.len();
            self.emit_if(
                &mut window,
                |cadence| matches!(cadence, Rows(count) if fresh >= count),
            );
            windows.push(window);
            is_taken = true;
        }
        if !is_taken {
            self.too_late.push(vec![row.k, row.v]);
        }
    }

    fn is_expired(&self, window: &Window) -> bool {
        window.last_time() + self.lateness_ms <= self.watermark
    }

    /// Fires the windows that the watermark completes, and drops those that have expired. No row is
    /// lost: a window emits its fresh rows before it goes, whatever its trigger.
    fn advance(&mut self, watermark: i64, windows: &mut Vec<Window>) {
        let previous = std::mem::replace(&mut self.watermark, watermark);
        let fires_on_time = self.trigger.fires_at_watermark || self.lateness_ms == 0;
        for window in windows.iter_mut() {
            let is_just_complete = previous < window.last_time() && window.last_time() <= watermark;
            if is_just_complete && fires_on_time {
                self.emit(window, Timing::OnTime);
            } else if self.is_expired(window) {
                self.emit(window, Timing::Late);
            }
        }
        windows.retain(|window| !self.is_expired(window));
    }

    /// Emits an early or a late pane, if the trigger's cadence for that phase is due.
    fn emit_if(&mut self, window: &mut Window, is_due: impl Fn(Cadence) -> bool) {
        let is_early = window.last_time() > self.watermark;
        if is_early && is_due(self.trigger.early) {
            self.emit(window, Timing::Early);
        } else if !is_early && is_due(self.trigger.late) {
            self.emit(window, Timing::Late);
        }
    }

    fn emit(&mut self, window: &mut Window, timing: Timing) {
        let fresh = std::mem::take(&mut window.fresh);
        if fresh.is_empty() {
            return;
        }
        let total = match self.refinement {
            Refinement::Discarding => sum(&fresh),
            Refinement::Accumulating | Refinement::Retracting => sum(&window.rows),
        };
        for replaced in window.emitted.drain(..) {
            self.changes.push([&[-1], &replaced[..]].concat());
        }
        let pane = vec![
            window.key,
            window.span.start,
            window.span.end,
            timing as i64,
            total,
        ];
        self.changes.push([&[1], &pane[..]].concat());
        if self.refinement == Refinement::Retracting {
            window.emitted.push(pane);
        }
    }
}

/// Draws one kind of window, and holds the engine against the model. Returns the changes that both
/// emitted.
fn check_random_window(seed: u64) -> Vec<Cells> {
    // The rows are further out of order than the watermark allows for, so some are late.
    let mut trial = Trial::new(seed, 7000);
    // Since 4 and 7 share no factor, each 28 seeds pair every shape with every trigger.
    let (shape_clause, shape) = SHAPES[seed as usize % 4];
    let trigger = TRIGGERS[seed as usize % 7];
    let (refinement_clause, refinement) = trial.dice.pick(&REFINEMENTS);
    let (summary, _) = trial.dice.pick(&SUMS);
    let is_keyed = trial.dice.below(4) > 0;
    let is_global = shape == Shape::Global;
    let lateness_seconds = if is_global {
        0
    } else {
        trial.dice.pick(&[0, 1, 3])
    };
    if !is_keyed {
        for row in &mut trial.a {
            row.k = 0;
        }
    }

    let mut model = Model {
        shape,
        trigger,
        refinement,
        lateness_ms: lateness_seconds * 1000,
        watermark: -1,
        changes: Vec::new(),
        too_late: Vec::new(),
    };
    model.run(&trial.a);

    // A global window has no bounds to select, takes no lateness, and needs its trigger stated.
    let clause = trigger.clause;
    let (bounds, firing) = if is_global {
        let clause = if clause.is_empty() {
            "TRIGGER AT WATERMARK"
        } else {
            clause
        };
        (format!("0, {END}"), clause.to_owned())
    } else {
        let firing = format!("{clause} ALLOWED LATENESS INTERVAL '{lateness_seconds}' SECOND");
        ("window_start, window_end".to_owned(), firing)
    };
    let key_by = if is_keyed { "-> KEY BY k" } else { "" };
    let key = if is_keyed { "k" } else { "0" };
    let window =
        format!("x = a -> MAP k, v {key_by} -> WINDOW {shape_clause} {firing} {refinement_clause}");

    let script = format!("{window} -> {summary}; SELECT {key}, {bounds}, pane, v FROM x");
    let report = trial.run(&script);
    trial.compare(&script, changelog(&report), model.changes.clone());
    let context = describe(&trial.scenario(&script));
    assert_eq!(report["late_rows"], model.too_late.len(), "{context}");

    // With a side output, the same rows go there, and none counts as dropped.
    if seed.is_multiple_of(5) && !is_global {
        let script = format!("{window} LATE ROWS TO tardy -> {summary}; SELECT * FROM tardy");
        assert_eq!(trial.check(&script, model.too_late)["late_rows"], 0);
    }
    model.changes
}

#[test]
fn panes_follow_trigger_lateness_and_refinement() {
    let mut seen = BTreeSet::new();
    for change in (0..336).flat_map(check_random_window) {
        let sign = change[0];
        let timing = change[4];
        seen.insert((sign, timing));
    }
    assert_eq!(
        seen.len(),
        6,
        "each kind of pane is emitted and retracted: {seen:?}"
    );
}

#[test]
fn only_process_keeps_every_row() {
    for trial in trials(9) {
        let (summary, keeps_rows) = SUMS[trial.seed as usize / 3];
        let script = format!(
            "x = a -> MAP v, k -> KEY BY k -> WINDOW TUMBLE(INTERVAL '5' SECOND)
               -> {summary} -> TIMESTAMP AS e"
        );
        let mut panes = Vec::new();
        let mut state_sizes = Vec::new();
        for (window, rows) in grouped(&trial.a, &|row| vec![row.k, row.t / 5000 * 5000]) {
            let key = window[0];
            let start = window[1];
            let last_time = start + 4999;
            panes.push(vec![
                key,
                start,
                start + 5000,
                last_time,
                sum(&rows),
                last_time,
            ]);

            let row_count = rows.len() as i64;
            let entries = if keeps_rows { row_count } else { 1 };
            state_sizes.push(vec![row_count, entries]);
        }
        let report = trial.check(&script, panes);
        let measured = measures(&report, "pane", &["rows", "entries"]);
        trial.compare(&script, measured, state_sizes);
    }
}

/// After each `slide` rows, the sum of the last `size`.
fn sliding_sums(rows: &[Row], size: usize, slide: usize) -> Vec<i64> {
    let ends = (slide..=rows.len()).step_by(slide);
    ends.map(|end| sum(&rows[end.saturating_sub(size)..end]))
        .collect()
}

#[test]
fn count_windows_and_running_summaries() {
    for trial in trials(3) {
        for (window, size, slide) in [
            ("-> WINDOW COUNT(3)", 3, 3),
            ("-> WINDOW COUNT(5, 2)", 5, 2),
            ("-> WINDOW COUNT(2, 3)", 2, 3),
            // Without a window, each row sums up all before it.
            ("", 99, 1),
        ] {
            let mut keyed = Vec::new();
            for (key, rows) in by_key(&trial.a) {
                for total in sliding_sums(&rows, size, slide) {
                    keyed.push(vec![key, total]);
                }
            }
            let totals = sliding_sums(&trial.a, size, slide);
            let unkeyed: Vec<Cells> = totals.into_iter().map(|total| vec![total]).collect();

            for (summary, _) in SUMS {
                let script = format!("x = a -> MAP k, v -> KEY BY k {window} -> {summary}");
                trial.check(&script, keyed.clone());
                let script = format!("x = a -> MAP v {window} -> {summary}");
                trial.check(&script, unkeyed.clone());
            }
        }
    }
}

/// Neither summary is commutative, so any other order would change its result.
#[test]
fn summaries_see_rows_in_order_of_arrival() {
    let window = "x = a -> KEY BY k -> WINDOW TUMBLE(INTERVAL '8' SECOND)";
    for trial in trials(6) {
        let mut reduced = Vec::new();
        let mut first_two = Vec::new();
        for rows in grouped(&trial.a, &|row| vec![row.k, row.t / 8000]).values() {
            let folded = rows[1..]
                .iter()
                .fold(rows[0].v, |v, row| (v * 3 + row.v) % 101);
            reduced.push(vec![rows[0].id, folded]);
            first_two.extend(rows.iter().take(2).map(|row| vec![row.id]));
        }
        let script =
            format!("{window} -> REDUCE (p, q) SET v = (p.v * 3 + q.v) % 101 -> MAP id, v");
        trial.check(&script, reduced);
        let script = format!("{window} -> PROCESS (SELECT id FROM window_rows LIMIT 2) -> MAP id");
        trial.check(&script, first_two);
    }
}

#[test]
fn processing_time_windows_go_by_arrival() {
    for mut trial in trials(6) {
        trial.settings["weir.source.stay-open"] = true.into();

        // The first windows start before the job does, so the model counts from a minute earlier.
        let mut sums = BTreeMap::<(i64, i64), i64>::new();
        for row in &trial.a {
            for start in starts(row.came + 60_000, 1000, 3000) {
                *sums.entry((row.k, start % 60_000)).or_default() += row.v;
            }
        }
        let hops = sums
            .into_iter()
            .map(|((key, start), total)| vec![key, start, total]);
        let script = "x = a
                        -> KEY BY k
                        -> WINDOW HOP(INTERVAL '1' SECOND, INTERVAL '3' SECOND) ON PROCESSING TIME
                        -> AGGREGATE SUM(v) AS s
                        -> MAP k, SECOND(window_start) * 1000, s";
        trial.check(script, hops.collect());

        let sessions = trial.a.chunk_by(|before, row| row.came - before.came < 250);
        let script = "x = a
                        -> WINDOW SESSION(INTERVAL '0.25' SECOND) ON PROCESSING TIME
                        -> AGGREGATE SUM(v) AS s
                        -> MAP s";
        trial.check(script, sessions.map(|rows| vec![sum(rows)]).collect());
    }
}
