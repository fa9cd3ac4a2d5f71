//! Proves that the micro-batch operators behave as those of Spark Streaming do.
//!
//! Every test cuts the stream into batches of one second, by time of arrival. So the model can tell
//! each row's batch from its column `came`, and computes the batches one after another.

use super::*;

const BATCHED: &str = "d = a -> MAP k, v -> BATCH EVERY INTERVAL '1' SECOND";

fn batch_of(row: &Row) -> i64 {
    row.came / 1000 + 1
}

/// The rows of the `length` batches up to `batch`.
fn last(rows: &[Row], length: i64, batch: i64) -> Vec<Row> {
    rows.iter()
        .filter(|row| (batch - length + 1..=batch).contains(&batch_of(row)))
        .copied()
        .collect()
}

/// What `emits` makes of every `slide`th batch, with the batch's number as the first column.
fn each_batch(trial: &Trial, slide: i64, emits: &mut dyn FnMut(i64) -> Vec<Cells>) -> Vec<Cells> {
    let last_batch = batch_of(trial.a.last().unwrap());
    let mut rows = Vec::new();
    for batch in (slide..=last_batch).step_by(slide as usize) {
        for row in emits(batch) {
            rows.push([vec![batch], row].concat());
        }
    }
    rows
}

/// A figure of the stages, summed for each batch.
fn totals(report: &Value, figure: &str) -> Vec<Cells> {
    let mut totals = BTreeMap::new();
    for stage in measures(report, "stage", &["batch", figure]) {
        *totals.entry(stage[0]).or_insert(0) += stage[1];
    }
    totals
        .into_iter()
        .filter(|&(_, total)| total > 0)
        .map(|(batch, total)| vec![batch, total])
        .collect()
}

#[test]
fn each_batch_is_summed_up_alone() {
    for trial in trials(3) {
        for (summary, _) in SUMS {
            let sums = |key: &dyn Fn(&Row) -> Cells| -> Vec<Cells> {
                grouped(&trial.a, key)
                    .into_iter()
                    .map(|(key, rows)| [key, vec![sum(&rows)]].concat())
                    .collect()
            };
            trial.check(
                &format!("{BATCHED} -> KEY BY k -> {summary}"),
                sums(&|row| vec![batch_of(row), row.k]),
            );
            trial.check(
                &format!("{BATCHED} -> MAP v -> {summary}"),
                sums(&|row| vec![batch_of(row)]),
            );
        }
    }
}

#[test]
fn windows_of_batches() {
    for trial in trials(6) {
        for (length, slide) in [(1, 1), (3, 1), (4, 2), (2, 3)] {
            let window = format!("LAST {length} BATCHES EVERY {slide}");
            let rows = each_batch(&trial, slide, &mut |batch| {
                each(&last(&trial.a, length, batch), &|r| vec![vec![r.k, r.v]])
            });
            trial.check(&format!("{BATCHED} -> {window}"), rows);
            let counts = each_batch(&trial, slide, &mut |batch| {
                by_key(&last(&trial.a, length, batch))
                    .iter()
                    .map(|(k, rows)| vec![*k, rows.len() as i64])
                    .collect()
            });
            trial.check(
                &format!("{BATCHED} -> COUNT BY VALUE k FOR {window}"),
                counts.clone(),
            );
            trial.check(
                &format!("{BATCHED} -> {window} -> COUNT BY VALUE k"),
                counts,
            );
        }
    }
}

/// As with `updateStateByKey`, the function is called even for a key that has no new rows, and a
/// NULL result drops the key.
#[test]
fn update_state_calls_every_key_that_has_state_or_rows() {
    let script = format!(
        "{BATCHED} -> KEY BY k -> UPDATE STATE s INT =
           NULLIF(COALESCE((SELECT SUM(v) + 1 FROM new_rows), -1) + COALESCE(s, 0), 0) % 4"
    );
    for trial in trials(6) {
        let mut state = BTreeMap::<i64, i64>::new();
        let mut calls = Vec::new();
        let want = each_batch(&trial, 1, &mut |batch| {
            // A key without new rows counts down.
            let mut next: BTreeMap<i64, i64> = state.iter().map(|(&k, s)| (k, s - 1)).collect();
            for (k, rows) in by_key(&last(&trial.a, 1, batch)) {
                next.insert(k, sum(&rows) + 1 + state.get(&k).unwrap_or(&0));
            }
            if !next.is_empty() {
                calls.push(vec![batch, next.len() as i64]);
            }
            next.retain(|_, s| *s != 0);
            state = next.into_iter().map(|(k, s)| (k, s % 4)).collect();
            state.iter().map(|(&k, &s)| vec![k, s]).collect()
        });
        let report = trial.check(&script, want);
        assert_eq!(totals(&report, "calls"), calls);
    }
}

#[test]
fn map_with_state_forgets_idle_keys_in_checkpointed_batches() {
    for trial in trials(6) {
        let every = 1 + trial.seed as i64 / 2;
        let mut state = BTreeMap::new();
        let want = each_batch(&trial, 1, &mut |batch| {
            let mut out = Vec::new();
            for row in last(&trial.a, 1, batch) {
                let total = state.get(&row.k).map_or(0, |&(total, _)| total) + row.v;
                state.insert(row.k, (total, batch));
                out.push(vec![row.k, total, 0]);
            }
            let idle = state.extract_if(.., |_, (_, seen)| batch % every == 0 && batch - *seen > 1);
            out.extend(idle.map(|(k, (total, _))| vec![k, total, 1]));
            out
        });
        let timeouts = want.iter().map(|row| row[3]).sum::<i64>();
        let script = format!(
            "{BATCHED} CHECKPOINT EVERY {every} BATCHES
               -> KEY BY k
               -> MAP WITH STATE TIMEOUT INTERVAL '1' SECOND {{
                 VALUE n BIGINT;
                 ON ROW {{ ADD v TO n; EMIT k, n, 0 AS gone; }}
                 ON TIMEOUT {{ EMIT k, n, 1; }}
               }}"
        );
        assert_eq!(
            totals(&trial.check(&script, want), "timed_out")
                .iter()
                .map(|total| total[1])
                .sum::<i64>(),
            timeouts
        );
    }
}

#[test]
fn joins_pair_batches_windows_and_tables() {
    let pairs = |left: &[Row], right: &[Row]| {
        each(left, &|l| {
            each(right, &|r| {
                vec![vec![l.v, r.id]; usize::from(l.k == r.k && l.k != NULL)]
            })
        })
    };
    for mut trial in trials(6) {
        // Batches go on while their sources are idle.
        trial.settings["table.exec.source.idle-timeout"] =
            if trial.seed < 3 { "0" } else { "150 ms" }.into();
        // `b` ends first, and its window has to go on sliding.
        trial.a[29].came = trial.a[29].came.max(trial.b[19].came + 1010);
        for (window, length) in [("", 1), ("-> LAST 3 BATCHES", 3)] {
            let script = format!(
                "{BATCHED} {window};
                 e = b -> BATCH EVERY INTERVAL '1' SECOND {window};
                 x = d -> JOIN e ON d.k = e.k SELECT d.v, id"
            );
            trial.check(
                &script,
                each_batch(&trial, 1, &mut |batch| {
                    pairs(
                        &last(&trial.a, length, batch),
                        &last(&trial.b, length, batch),
                    )
                }),
            );
        }
        let script = format!("{BATCHED}; x = d -> JOIN b ON d.k = b.k SELECT d.v, id");
        for row in &mut trial.b {
            row.came = 0;
        }
        trial.check(
            &script,
            each_batch(&trial, 1, &mut |batch| {
                pairs(&last(&trial.a, 1, batch), &trial.b)
            }),
        );
    }
}

#[test]
fn a_batch_waits_for_the_one_before() {
    let mut trial = Trial::new(0, DELAY);
    trial.settings["weir.micro-batch.call-time"] = "700 ms".into();
    let script = format!("{BATCHED} -> KEY BY k -> MAP WITH STATE {{ ON ROW {{ EMIT v; }} }}");
    let batches = measures(
        &trial.run(&script),
        "batch",
        &["batch", "delay_ms", "took_ms"],
    );
    assert_eq!(batches.len() as i64, batch_of(&trial.a[29]));

    let mut free_at_ms = 0;
    let mut longest_delay_ms = 0;
    for batch in &batches {
        let [number, delay_ms, took_ms] = batch[..] else {
            unreachable!("three figures were asked for")
        };
        let due_ms = number * 1000;
        let wait_ms = (free_at_ms - due_ms).max(0);
        let work_ms = last(&trial.a, 1, number).len() as i64 * 700;
        assert!((delay_ms - wait_ms).abs() < 20, "{batch:?}, not {wait_ms}");
        assert!((took_ms - work_ms).abs() < 20, "{batch:?}, not {work_ms}");
        free_at_ms = due_ms + delay_ms + took_ms;
        longest_delay_ms = longest_delay_ms.max(delay_ms);
    }
    assert!(longest_delay_ms > 1000);
}

#[test]
fn batches_can_be_cut_again() {
    for trial in trials(3) {
        let script =
            format!("{BATCHED} -> MAP v -> BATCH EVERY INTERVAL '1' SECOND; SELECT SUM(v) FROM d");
        trial.check(&script, vec![vec![sum(&trial.a)]]);
    }
}

#[test]
fn batches_stop_when_the_time_is_up_though_checkpoints_go_on() {
    let mut trial = Trial::new(0, DELAY);
    trial.settings["weir.run.duration"] = "1 ms".into();
    trial.settings["execution.checkpointing.interval"] = "60 ms".into();
    trial.settings["weir.channel.latency"] = "100 ms".into();
    let report = trial.run(
        "x = a -> BATCH EVERY INTERVAL '0.1' SECOND CHECKPOINT EVERY 2 BATCHES -> LAST 3 BATCHES",
    );
    assert!(report["duration_ms"].as_u64().unwrap() < 5_000);
}
