//! Windows, triggers and their summaries.

use super::*;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Hop(i64, i64),
    Session(i64),
    Global,
}

const SHAPES: [(&str, Shape); 4] = [
    ("TUMBLE(INTERVAL '3' SECOND)", Shape::Hop(3000, 3000)),
    (
        "HOP(INTERVAL '2' SECOND, INTERVAL '5' SECOND)",
        Shape::Hop(2000, 5000),
    ),
    ("SESSION(INTERVAL '1' SECOND)", Shape::Session(1000)),
    ("GLOBAL", Shape::Global),
];

#[derive(Clone, Copy, PartialEq)]
enum Cadence {
    Never,
    Rows(usize),
    EachSecond,
}

use Cadence::{EachSecond, Never, Rows};

/// The clause, its early cadence, whether it fires on time, and its late cadence.
type Trigger = (&'static str, Cadence, bool, Cadence);

const TRIGGERS: [Trigger; 7] = [
    ("", Never, true, Rows(1)),
    (
        "TRIGGER AT WATERMARK EARLY EVERY 1 ROW",
        Rows(1),
        true,
        Rows(1),
    ),
    (
        "TRIGGER AT WATERMARK EARLY EVERY 2 ROWS LATE EVERY 1 ROW",
        Rows(2),
        true,
        Rows(1),
    ),
    (
        "TRIGGER AT WATERMARK EARLY EVERY INTERVAL '1' SECOND LATE EVERY 2 ROWS",
        EachSecond,
        true,
        Rows(2),
    ),
    (
        "TRIGGER AT WATERMARK LATE EVERY INTERVAL '1' SECOND",
        Never,
        true,
        EachSecond,
    ),
    ("TRIGGER EVERY 3 ROWS", Rows(3), false, Rows(3)),
    (
        "TRIGGER EVERY INTERVAL '1' SECOND",
        EachSecond,
        false,
        EachSecond,
    ),
];

const END: i64 = i64::MAX / 2;

#[derive(Default)]
struct Window {
    key: i64,
    start: i64,
    end: i64,
    rows: Vec<Row>,
    /// Since its last pane.
    fresh: Vec<Row>,
    /// The panes that its next one replaces.
    given: Vec<Cells>,
}

struct Model {
    shape: Shape,
    trigger: Trigger,
    lateness: i64,
    refinement: &'static str,
    watermark: i64,
    /// Each as sign, key, start, end, pane and sum.
    changes: Vec<Cells>,
    too_late: Vec<Cells>,
}

impl Model {
    fn run(&mut self, rows: &[Row]) {
        let (mut windows, mut second) = (Vec::<Window>::new(), 0);
        for row in rows {
            if std::mem::replace(&mut second, row.came / 1000) < second {
                windows
                    .iter_mut()
                    .for_each(|window| self.give_if(window, |cadence| cadence == EachSecond));
            }
            self.add(row, &mut windows);
            self.advance(self.watermark.max(row.t - DELAY), &mut windows);
        }
        self.advance(i64::MAX, &mut windows);
    }

    fn add(&mut self, row: &Row, windows: &mut Vec<Window>) {
        let spans = match self.shape {
            Shape::Hop(slide, size) => starts(row.t, slide, size)
                .iter()
                .map(|&start| (start, start + size))
                .collect(),
            Shape::Session(gap) => vec![(row.t, row.t + gap)],
            Shape::Global => vec![(0, END)],
        };
        let (merges, mut is_kept) = (matches!(self.shape, Shape::Session(_)), false);
        for (start, end) in spans {
            let mut new = Window {
                key: row.k,
                start,
                end,
                rows: vec![*row],
                fresh: vec![*row],
                given: vec![],
            };
            let meets = |old: &mut Window| {
                if merges {
                    old.start <= end && start <= old.end
                } else {
                    old.start == start
                }
            };
            for old in windows.extract_if(.., |old| old.key == row.k && meets(old)) {
                (new.start, new.end) = (new.start.min(old.start), new.end.max(old.end));
                new.rows.extend(old.rows);
                new.fresh.extend(old.fresh);
                new.given.extend(old.given);
            }
            if new.end - 1 + self.lateness > self.watermark {
                let fresh = new.fresh.len();
                self.give_if(
                    &mut new,
                    |cadence| matches!(cadence, Rows(count) if fresh >= count),
                );
                windows.push(new);
                is_kept = true;
            }
        }
        self.too_late.extend((!is_kept).then(|| vec![row.k, row.v]));
    }

    fn advance(&mut self, to: i64, windows: &mut Vec<Window>) {
        let from = std::mem::replace(&mut self.watermark, to);
        windows.retain_mut(|window| {
            let (last, is_let_go) = (window.end - 1, window.end - 1 + self.lateness <= to);
            if from < last && last <= to && (self.trigger.2 || self.lateness == 0) {
                self.give(window, 1);
            } else if is_let_go {
                self.give(window, 2);
            }
            !is_let_go
        });
    }

    fn give_if(&mut self, window: &mut Window, is_due: impl Fn(Cadence) -> bool) {
        let (cadence, pane) = if window.end - 1 > self.watermark {
            (self.trigger.1, 0)
        } else {
            (self.trigger.3, 2)
        };
        if is_due(cadence) {
            self.give(window, pane);
        }
    }

    fn give(&mut self, window: &mut Window, pane: i64) {
        let fresh = std::mem::take(&mut window.fresh);
        if fresh.is_empty() {
            return;
        }
        let total = sum(if self.refinement == "DISCARDING" {
            &fresh
        } else {
            &window.rows
        });
        let pane = vec![window.key, window.start, window.end, pane, total];
        self.changes
            .extend(window.given.drain(..).map(|old| [vec![-1], old].concat()));
        self.changes.push([&[1], &pane[..]].concat());
        window
            .given
            .extend((self.refinement == "RETRACTING").then_some(pane));
    }
}

#[test]
fn panes_follow_trigger_lateness_and_refinement() {
    let mut seen = BTreeMap::new();
    for seed in 0..336 {
        let mut trial = Trial::new(seed, 7000);
        let ((window, shape), trigger) = (SHAPES[seed as usize % 4], TRIGGERS[seed as usize % 7]);
        let refinement = trial
            .dice
            .pick(&["ACCUMULATING", "DISCARDING", "RETRACTING"]);
        let (summary, is_keyed) = (trial.dice.pick(&SUMS).0, trial.dice.below(4) > 0);
        let seconds = if shape == Shape::Global {
            0
        } else {
            trial.dice.pick(&[0, 1, 3])
        };
        if !is_keyed {
            trial.a.iter_mut().for_each(|row| row.k = 0);
        }
        let (changes, too_late) = (Vec::new(), Vec::new());
        let mut model = Model {
            shape,
            trigger,
            lateness: seconds * 1000,
            refinement,
            watermark: -1,
            changes,
            too_late,
        };
        model.run(&trial.a);

        let key = if is_keyed { "-> KEY BY k" } else { "" };
        let span = if shape == Shape::Global {
            format!("0, {END}")
        } else {
            "window_start, window_end".into()
        };
        let (k, clause) = (if is_keyed { "k" } else { "0" }, trigger.0);
        let lateness = match shape {
            Shape::Global => if clause.is_empty() {
                "TRIGGER AT WATERMARK"
            } else {
                ""
            }
            .to_owned(),
            _ => format!("ALLOWED LATENESS INTERVAL '{seconds}' SECOND"),
        };
        let script = |late: &str| {
            format!(
                "x = a -> MAP k, v {key} -> WINDOW {window} {clause} {lateness} {refinement} \
                 {late} -> {summary}; SELECT {k}, {span}, pane, v FROM x"
            )
        };
        let report = trial.run(&script(""));
        model
            .changes
            .iter()
            .for_each(|change| *seen.entry((change[0], change[4])).or_insert(0) += 1);
        trial.compare(&script(""), changelog(&report), model.changes);
        assert_eq!(
            report["late_rows"],
            model.too_late.len(),
            "{}",
            describe(&trial.scenario(&script("")))
        );
        if seed % 5 == 0 && shape != Shape::Global {
            let script = script("LATE ROWS TO tardy")
                .split("; ")
                .next()
                .unwrap()
                .to_owned()
                + "; SELECT * FROM tardy";
            assert_eq!(trial.check(&script, model.too_late)["late_rows"], 0);
        }
    }
    assert_eq!(
        seen.len(),
        6,
        "every kind of pane is given and taken back: {seen:?}"
    );
}

#[test]
fn only_process_keeps_every_row() {
    for (trial, (summary, keeps_rows)) in trials(9)
        .iter()
        .zip(SUMS.into_iter().flat_map(|sum| [sum; 3]))
    {
        let windows = grouped(&trial.a, &|row| vec![row.k, row.t / 5000 * 5000]);
        let script = format!(
            "x = a -> MAP v, k -> KEY BY k -> WINDOW TUMBLE(INTERVAL '5' SECOND) -> {summary} -> \
             TIMESTAMP AS e"
        );
        let pane = |(at, rows): (&Cells, &Vec<Row>)| {
            vec![
                at[0],
                at[1],
                at[1] + 5000,
                at[1] + 4999,
                sum(rows),
                at[1] + 4999,
            ]
        };
        let report = trial.check(&script, windows.iter().map(pane).collect());
        let sizes = windows
            .values()
            .map(|rows| rows.len() as i64)
            .map(|rows| vec![rows, if keeps_rows { rows } else { 1 }]);
        trial.compare(
            &script,
            measures(&report, "pane", &["rows", "entries"]),
            sizes.collect(),
        );
    }
}

#[test]
fn count_windows_and_running_summaries() {
    for trial in trials(3) {
        // Without a window, each row sums up all before it.
        for (window, size, slide) in [
            ("COUNT(3)", 3, 3),
            ("COUNT(5, 2)", 5, 2),
            ("COUNT(2, 3)", 2, 3),
            ("", 99, 1),
        ] {
            let window = if window.is_empty() {
                String::new()
            } else {
                format!("-> WINDOW {window}")
            };
            let sums = |rows: &[Row]| -> Cells {
                (slide..=rows.len())
                    .step_by(slide)
                    .map(|end| sum(&rows[end.saturating_sub(size)..end]))
                    .collect()
            };
            for (summary, _) in SUMS {
                let keyed = by_key(&trial.a)
                    .into_iter()
                    .flat_map(|(k, rows)| sums(&rows).into_iter().map(move |s| vec![k, s]));
                trial.check(
                    &format!("x = a -> MAP k, v -> KEY BY k {window} -> {summary}"),
                    keyed.collect(),
                );
                let whole = sums(&trial.a).into_iter().map(|total| vec![total]);
                trial.check(
                    &format!("x = a -> MAP v {window} -> {summary}"),
                    whole.collect(),
                );
            }
        }
    }
}

#[test]
fn summaries_see_rows_in_order_of_arrival() {
    for trial in trials(6) {
        let windows = grouped(&trial.a, &|row| vec![row.k, row.t / 8000]);
        let window = "x = a -> KEY BY k -> WINDOW TUMBLE(INTERVAL '8' SECOND)";
        let fold = |rows: &Vec<Row>| {
            vec![
                rows[0].id,
                rows[1..]
                    .iter()
                    .fold(rows[0].v, |v, row| (v * 3 + row.v) % 101),
            ]
        };
        let script =
            format!("{window} -> REDUCE (p, q) SET v = (p.v * 3 + q.v) % 101 -> MAP id, v");
        trial.check(&script, windows.values().map(fold).collect());
        let first_two = windows
            .values()
            .flat_map(|rows| rows.iter().take(2).map(|row| vec![row.id]));
        trial.check(
            &format!("{window} -> PROCESS (SELECT id FROM window_rows LIMIT 2) -> MAP id"),
            first_two.collect(),
        );
    }
}

#[test]
fn processing_time_windows_go_by_arrival() {
    for mut trial in trials(6) {
        trial.settings["weir.source.stay-open"] = true.into();
        let mut sums = BTreeMap::<Cells, i64>::new();
        for row in &trial.a {
            starts(row.came + 60_000, 1000, 3000)
                .iter()
                .for_each(|start| *sums.entry(vec![row.k, start % 60_000]).or_default() += row.v);
        }
        trial.check(
            "x = a -> KEY BY k -> WINDOW HOP(INTERVAL '1' SECOND, INTERVAL '3' SECOND) ON \
             PROCESSING TIME
               -> AGGREGATE SUM(v) AS s -> MAP k, SECOND(window_start) * 1000, s",
            sums.into_iter()
                .map(|(window, total)| vec![window[0], window[1], total])
                .collect(),
        );
        let sessions = trial
            .a
            .chunk_by(|before, row| row.came - before.came < 250)
            .map(|rows| vec![sum(rows)]);
        let script = "x = a -> WINDOW SESSION(INTERVAL '0.25' SECOND) ON PROCESSING TIME -> \
                      AGGREGATE SUM(v) AS s -> MAP s";
        trial.check(script, sessions.collect());
    }
}
