//! Spark Streaming's operations, on batches of one second.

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

/// What `gives` makes of every `slide`th batch, with the batch as the first column.
fn each_batch(trial: &Trial, slide: i64, gives: &mut dyn FnMut(i64) -> Vec<Cells>) -> Vec<Cells> {
    let batches = (1..=batch_of(&trial.a[29])).filter(|batch| batch % slide == 0);
    batches
        .flat_map(|batch| {
            gives(batch)
                .into_iter()
                .map(move |row| [vec![batch], row].concat())
        })
        .collect()
}

/// A figure of the stages, summed for each batch.
fn totals(report: &Value, figure: &str) -> Vec<Cells> {
    let mut totals = BTreeMap::new();
    measures(report, "stage", &["batch", figure])
        .iter()
        .for_each(|stage| *totals.entry(stage[0]).or_insert(0) += stage[1]);
    totals
        .into_iter()
        .filter(|total| total.1 > 0)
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

#[test]
fn update_state_calls_every_key_that_has_state_or_rows() {
    let script = format!(
        "{BATCHED} -> KEY BY k -> UPDATE STATE s INT = NULLIF(COALESCE((SELECT SUM(v) + 1 FROM \
         new_rows), -1) + COALESCE(s, 0), 0) % 4"
    );
    for trial in trials(6) {
        let (mut state, mut calls) = (BTreeMap::new(), Vec::new());
        let want = each_batch(&trial, 1, &mut |batch| {
            let mut next: BTreeMap<i64, i64> = state.iter().map(|(&k, s)| (k, s - 1)).collect();
            next.extend(
                by_key(&last(&trial.a, 1, batch))
                    .iter()
                    .map(|(k, rows)| (*k, sum(rows) + 1 + state.get(k).unwrap_or(&0))),
            );
            calls.extend((!next.is_empty()).then(|| vec![batch, next.len() as i64]));
            state = next
                .into_iter()
                .filter(|entry| entry.1 != 0)
                .map(|(k, s)| (k, s % 4))
                .collect();
            state.iter().map(|(&k, &s)| vec![k, s]).collect()
        });
        assert_eq!(totals(&trial.check(&script, want), "calls"), calls);
    }
}

#[test]
fn map_with_state_forgets_idle_keys_in_checkpointed_batches() {
    for trial in trials(6) {
        let (every, mut state) = (1 + trial.seed as i64 / 2, BTreeMap::new());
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
            "{BATCHED} CHECKPOINT EVERY {every} BATCHES -> KEY BY k -> MAP WITH STATE TIMEOUT \
             INTERVAL '1' SECOND
             {{ VALUE n BIGINT; ON ROW {{ ADD v TO n; EMIT k, n, 0 AS gone; }} ON TIMEOUT {{ EMIT \
             k, n, 1; }} }}"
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
                "{BATCHED} {window}; e = b -> BATCH EVERY INTERVAL '1' SECOND {window}; x = d -> \
                 JOIN e ON d.k = e.k SELECT d.v, id"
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
        trial.b.iter_mut().for_each(|row| row.came = 0);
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
    let report = trial.run(&format!(
        "{BATCHED} -> KEY BY k -> MAP WITH STATE {{ ON ROW {{ EMIT v; }} }}"
    ));
    let (batches, mut free_at) = (
        measures(&report, "batch", &["batch", "delay_ms", "took_ms"]),
        0,
    );
    for batch in &batches {
        let (delay, work) = (
            0.max(free_at - batch[0] * 1000),
            last(&trial.a, 1, batch[0]).len() as i64 * 700,
        );
        assert!(
            (batch[1] - delay).abs() < 20 && (batch[2] - work).abs() < 20,
            "{batch:?}, not {delay} and {work}"
        );
        free_at = batch[0] * 1000 + batch[1] + batch[2];
    }
    assert!(
        batches.len() as i64 == batch_of(&trial.a[29])
            && batches.iter().any(|batch| batch[1] > 1000)
    );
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
