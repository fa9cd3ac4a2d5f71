//! Proves that feedback edges lose no row, let no watermark overtake one, and can be checkpointed.
//!
//! The channels are slow, so that many rows are in the loop whenever a watermark or a barrier
//! arrives.

use super::*;

/// Each row goes round, and counts `v` down, until `v` is no longer positive.
const COUNTDOWN: &str = "c = a -> MAP id, v -> LOOP FEEDBACK again COUNTER lap;
    x = c -> MAP id, v - 1 AS v, lap -> SPLIT WHEN v > 0 TO again";

/// Rows take time to go round, so that many are on their way at once.
fn slow_trials() -> Vec<Trial> {
    let mut trials = trials(6);
    for trial in &mut trials {
        trial.settings["weir.channel.latency"] = "70 ms".into();
    }
    trials
}

#[test]
fn rows_circle_until_they_leave() {
    for trial in slow_trials() {
        trial.check(
            COUNTDOWN,
            each(&trial.a, &|row| {
                vec![vec![row.id, (row.v - 1).min(0), (row.v - 1).max(0)]]
            }),
        );
        let laps = each(&trial.a, &|row| {
            (0..row.v.max(1))
                .map(|lap| vec![row.id, row.v - lap, lap])
                .collect()
        });
        trial.check(&format!("{COUNTDOWN}; SELECT * FROM c"), laps);
    }
}

#[test]
fn an_inner_loop_counts_afresh_on_each_outer_lap() {
    let script = "
        o = a -> MAP id, v % 4 AS v -> LOOP FEEDBACK far COUNTER big;
        i = o -> LOOP FEEDBACK near COUNTER small;
        x = i -> SPLIT WHEN small < big TO near -> MAP id, v, big -> SPLIT WHEN big < v TO far;
        SELECT id, big, small FROM i";
    for trial in slow_trials() {
        let laps = |row: &Row| {
            (0..=row.v % 4)
                .flat_map(|big| (0..=big).map(move |small| vec![row.id, big, small]))
                .collect()
        };
        trial.check(script, each(&trial.a, &laps));
    }
}

#[test]
fn keyed_state_inside_a_loop_sees_every_lap() {
    let script = "
        c = a -> MAP v -> LOOP FEEDBACK again;
        x = c
          -> KEY BY v
          -> PROCESS {
            VALUE n BIGINT;
            ON ROW { ADD 1 TO n; EMIT v, n; IF v > 0 { EMIT TO again v - 1 AS v; } }
          }";
    for trial in slow_trials() {
        let visits = |v: i64| {
            (1..=trial.a.iter().filter(|row| row.v >= v).count() as i64).map(move |n| vec![v, n])
        };
        trial.check(script, (0..9).flat_map(visits).collect());
    }
}

#[test]
fn no_watermark_overtakes_a_row_in_the_loop() {
    let script = format!(
        "{COUNTDOWN}
           -> WINDOW TUMBLE(INTERVAL '1' SECOND)
           -> AGGREGATE COUNT(*) AS n
           -> MAP window_start, n"
    );
    for trial in slow_trials() {
        let windows = grouped(&trial.a, &|row| vec![row.t / 1000 * 1000]);
        trial.check(
            &script,
            windows
                .iter()
                .map(|(start, rows)| vec![start[0], rows.len() as i64])
                .collect(),
        );
    }
}

#[test]
fn a_loop_is_idle_only_while_it_is_empty() {
    let window =
        "WINDOW TUMBLE(INTERVAL '1' SECOND) -> AGGREGATE COUNT(*) AS n -> MAP window_start, n";
    for mut trial in slow_trials() {
        trial.settings["weir.source.stay-open"] = true.into();
        trial.settings["table.exec.source.idle-timeout"] = "2 s".into();
        trial.settings["weir.channel.latency"] = "600 ms".into();
        let fired = |rows: &[Row]| -> Vec<Cells> {
            let windows = grouped(rows, &|row| vec![row.t / 1000 * 1000]);
            let latest = rows.iter().map(|row| row.t).max();
            let counts = windows
                .iter()
                .map(|(start, rows)| vec![start[0], rows.len() as i64]);
            counts
                .filter(|window| Some(window[0] + 999 + DELAY) <= latest)
                .collect()
        };
        trial.check(&format!("{COUNTDOWN} -> {window}"), fired(&trial.a));

        // The watermark of `b` must wait for the rows of `a` in the loop, and then no longer.
        for row in &mut trial.b {
            row.t += 20_000;
            row.came = row.id * 1900;
        }
        let script = format!(
            "{COUNTDOWN} -> MAP id -> UNION y -> {window}; y = b -> MAP id; SELECT * FROM x"
        );
        trial.check(&script, fired(&[&trial.a[..], &trial.b].concat()));

        trial.settings["table.exec.source.idle-timeout"] = "0".into();
        let report = trial.run(&format!("{COUNTDOWN} -> {window}"));
        assert!(
            !crate::support::warns(&report, "until its loop is empty"),
            "{}",
            report["warnings"]
        );
    }
}

#[test]
fn a_checkpoint_logs_the_rows_that_are_in_the_loop() {
    for mut trial in slow_trials() {
        trial.settings["execution.checkpointing.interval"] = "500 ms".into();
        let report = trial.run(COUNTDOWN);
        let snapshots = measures(&report, "loop", &["entered", "exited", "logged"]);
        for snapshot in &snapshots {
            let [entered, exited, logged] = snapshot[..] else {
                unreachable!("three figures were asked for")
            };
            assert_eq!(entered, exited + logged, "{snapshots:?}");
        }
        let logged = measures(&report, "loop", &["logged"]).concat();
        assert!(logged.iter().any(|&rows| rows > 0), "{snapshots:?}");
        assert_eq!(report["deadlocked"], false);

        // A head that waits for the barrier of its back edge waits for its own barrier.
        trial.settings["weir.loop.align-back-edge"] = true.into();
        assert_eq!(trial.run(COUNTDOWN)["deadlocked"], true);
    }
}

#[test]
fn a_loop_with_few_buffers_fills_up() {
    let script = "
        c = a -> MAP 5 AS v -> LOOP FEEDBACK again;
        x = c -> FLAT MAP n IN (1, 2) -> MAP v - 1 AS v -> SPLIT WHEN v > 0 TO again;
        SELECT COUNT(*) FROM x";
    let mut trial = Trial::new(0, DELAY);
    trial.settings["weir.channel.credits"] = 1.into();
    assert_eq!(
        trial.check(script, vec![vec![30 * 32]])["deadlocked"],
        false
    );
    trial.settings["weir.loop.back-edge-credits"] = 1.into();
    assert_eq!(trial.run(script)["deadlocked"], true);
}
