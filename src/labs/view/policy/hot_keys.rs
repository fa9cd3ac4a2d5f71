//! Each subtask's share of an operator's rows, with the hottest key's part of it, and one sender's
//! table of keys.

use std::cmp::Reverse;

use super::LINES_MAX;
use crate::base::sorting::Sorting;
use crate::base::units::{counted, percent, thousands};
use crate::data::Row;
use crate::engine::sheet::{HEIGHT, LEFT, Sheet};
use crate::flink::runtime::Job;
use crate::labs::load::Spreader;
use crate::protocol::scene::{layer, point, rect};
use crate::protocol::{Anchor, Font, Subtask};
use crate::sim::Time;

const BARS_WIDTH: f64 = 270.0;
const TOP: f64 = 52.0;
const BOTTOM: f64 = HEIGHT - 24.0;

pub(super) fn draw(job: &Job, _: Option<Subtask>, _: Time, sheet: &mut Sheet) -> Option<()> {
    let (blueprint, all) = (&job.blueprint, || {
        job.deployment.tasks.iter().flat_map(|task| &task.spreaders)
    });
    let spreader = all().next();
    let hashed = || {
        blueprint
            .graph
            .operators()
            .find(|(_, operator)| operator.layout().has_keys())
            .map(|(vertex, _)| vertex)
    };
    let vertex = spreader
        .map(|it| blueprint.graph.edge(it.edge).to)
        .or_else(hashed)?;
    let loads: Vec<u64> = job
        .deployment
        .tasks_of(vertex)
        .map(|(_, task)| task.rows_in)
        .collect();
    let (total, most) = (
        loads.iter().sum::<u64>().max(1) as f64,
        loads.iter().copied().max().unwrap_or(0) as f64,
    );
    let hottest = spreader
        .and_then(|it| {
            it.followed
                .iter()
                .max_by_key(|(_, sent)| sent.iter().sum::<u64>())
        })
        .map(|(key, _)| key);
    let hot_rows = |subtask: usize| {
        all()
            .filter(|it| Some(it.edge) == spreader.map(|it| it.edge))
            .filter_map(|it| Some(it.followed.get(hottest?)?[subtask]))
            .sum::<u64>()
    };

    sheet.strong(
        point(LEFT, 18.0),
        BARS_WIDTH,
        "",
        &format!(
            "The busiest of {} has {}",
            counted(loads.len() as u64, "subtask"),
            percent(most / total)
        ),
    );
    let legend = spreader
        .zip(hottest)
        .map(|(it, key)| format!("the rows of {}", blueprint.key_on(it.edge, key)));
    sheet.small(
        point(LEFT, 36.0),
        BARS_WIDTH,
        "trouble toned",
        &legend.unwrap_or_default(),
    );
    let (pitch, scale) = (
        BARS_WIDTH / loads.len() as f64,
        (BOTTOM - TOP) / most.max(total / 2.0),
    );
    let bar = |(subtask, rows): (usize, &u64)| {
        let (x, height, hot) = (
            LEFT + pitch * subtask as f64,
            *rows as f64 * scale,
            hot_rows(subtask).min(*rows) as f64 * scale,
        );
        let number = (pitch > 18.0).then(|| {
            Font::Tiny.at(
                point(x + pitch * 0.4, HEIGHT - 9.0),
                Anchor::Middle,
                "muted",
                subtask.to_string(),
            )
        });
        let parts = [(height, "bar"), (hot, "bar held-up")].map(|(height, class)| {
            rect(point(x, BOTTOM - height), pitch * 0.8, height, 2.0, class)
        });
        layer(parts.into_iter().chain(number))
    };
    sheet.add(layer(loads.iter().enumerate().map(bar)));
    match spreader {
        Some(spreader) => keys(job, spreader, sheet),
        None => sheet.small(
            point(310.0, 18.0),
            210.0,
            "muted",
            "Each key has one subtask.",
        ),
    }
    Some(())
}

/// The counting table if it keeps one, and else the keys that it has sent most of.
fn keys(job: &Job, spreader: &Spreader, sheet: &mut Sheet) {
    let (is_counting, table) = (spreader.counter.rows > 0, &spreader.counter.table);
    let mut keys: Vec<(&Row, u64)> = match is_counting {
        true => table
            .iter()
            .map(|(key, entry)| (key, entry.count))
            .collect(),
        false => spreader
            .followed
            .iter()
            .map(|(key, sent)| (key, sent.iter().sum()))
            .collect(),
    };
    keys.order_by_key(|(_, count)| Reverse(*count));
    let line = |&(key, count): &(&Row, u64)| {
        let copies = spreader
            .followed
            .get(key)
            .map(|sent| sent.iter().filter(|rows| **rows > 0).count().to_string());
        let missed = table.get(key).map(|entry| thousands(entry.missed));
        let cells = vec![
            job.blueprint.key_on(spreader.edge, key),
            thousands(count),
            copies.unwrap_or_default(),
            missed.unwrap_or_default(),
        ];
        (
            if spreader.heavy.contains_key(key) {
                "trouble toned"
            } else {
                ""
            },
            cells,
        )
    };
    let columns = [
        ("key", 58.0),
        (if is_counting { "counted" } else { "rows" }, 60.0),
        ("copies", 50.0),
        ("missed ≤", 62.0),
    ];
    sheet.table(
        point(304.0, 18.0),
        &columns[..3 + usize::from(is_counting)],
        &keys
            .iter()
            .take(LINES_MAX + 1)
            .map(line)
            .collect::<Vec<_>>(),
    );
}
