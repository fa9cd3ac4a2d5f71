//! How evenly a partitioner shares an operator's rows out.
//!
//! On the left is a bar for each subtask, in which the rows of the hottest key stand out. Under
//! hashing they are all in one bar, and a partitioner that spreads keys breaks them up. On the
//! right is one sender's table of keys.

use std::cmp::Reverse;

use super::common::{LINES_MAX, first_vertex_with_keys};
use crate::base::sorting::Sorting;
use crate::base::units::{counted, percent, thousands};
use crate::data::Row;
use crate::engine::sheet::{HEIGHT, LEFT, Sheet};
use crate::flink::graph::{EdgeId, JobPlan};
use crate::labs::StreamRun;
use crate::labs::load::Spreader;
use crate::labs::view::drawing::{SheetLine, trouble_if};
use crate::labs::view::names::key_on_edge;
use crate::protocol::scene::{layer, point, rect};
use crate::protocol::{Anchor, Font, Shape};

const BARS_WIDTH: f64 = 270.0;
const TOP: f64 = 52.0;
const BOTTOM: f64 = HEIGHT - 24.0;
/// Bars that are no further apart than this have no room for their numbers.
const NUMBER_ROOM: f64 = 18.0;

/// The key that one sender has sent most of over an edge.
#[derive(Clone, Copy)]
struct HotKey<'a> {
    edge: EdgeId,
    key: &'a Row,
}

pub(super) fn draw(stream: &StreamRun) -> Option<Sheet> {
    let job = stream.job();
    let plan = job.plan();
    let spreader = all_spreaders(stream).next();
    let vertex = match spreader {
        Some(spreader) => plan.graph.edge(spreader.edge()).to,
        None => first_vertex_with_keys(&plan.graph)?,
    };
    let subtasks = job.execution_graph().subtasks(vertex);
    let loads: Vec<u64> = subtasks
        .iter()
        .map(|task| task.metrics().rows_in())
        .collect();

    let mut sheet = Sheet::default();
    draw_loads(&mut sheet, &loads, spreader.and_then(hottest_key), stream);
    match spreader {
        Some(spreader) => draw_keys(&mut sheet, spreader, plan),
        None => sheet.small(
            point(310.0, 18.0),
            210.0,
            "muted",
            "Each key has one subtask.",
        ),
    }
    Some(sheet)
}

fn all_spreaders(stream: &StreamRun) -> impl Iterator<Item = &Spreader> {
    let tasks = stream.job().execution_graph().tasks();
    tasks
        .iter()
        .flat_map(|task| stream.labs().spreaders(task.subtask()))
}

fn hottest_key(spreader: &Spreader) -> Option<HotKey<'_>> {
    let followed = spreader.followed().iter();
    let (key, _) = followed.max_by_key(|(_, sent)| sent.iter().sum::<u64>())?;
    Some(HotKey {
        edge: spreader.edge(),
        key,
    })
}

impl HotKey<'_> {
    /// How many of the key's rows all senders together have sent to a subtask.
    fn rows_sent_to(self, receiver: usize, stream: &StreamRun) -> u64 {
        let senders = all_spreaders(stream).filter(|spreader| spreader.edge() == self.edge);
        let counts = senders.filter_map(|spreader| spreader.followed().get(self.key));
        counts.map(|by_receiver| by_receiver[receiver]).sum()
    }
}

/// `loads` has the rows that each subtask has taken in.
fn draw_loads(sheet: &mut Sheet, loads: &[u64], hottest: Option<HotKey<'_>>, stream: &StreamRun) {
    let total = loads.iter().sum::<u64>().max(1) as f64;
    let most = loads.iter().copied().max().unwrap_or(0) as f64;
    let subtasks = counted(loads.len() as u64, "subtask");
    let heading = format!("The busiest of {subtasks} has {}", percent(most / total));
    sheet.strong(point(LEFT, 18.0), BARS_WIDTH, "", &heading);
    let legend = match hottest {
        Some(HotKey { edge, key }) => format!(
            "the rows of {}",
            key_on_edge(stream.job().plan(), edge, key)
        ),
        None => String::new(),
    };
    sheet.small(point(LEFT, 36.0), BARS_WIDTH, "trouble toned", &legend);

    let pitch = BARS_WIDTH / loads.len() as f64;
    // The scale reaches at least half of all rows, so that an even spread looks low.
    let height_per_row = (BOTTOM - TOP) / most.max(total / 2.0);
    let mut bars = Vec::new();
    for (subtask, &rows) in loads.iter().enumerate() {
        let x = LEFT + pitch * subtask as f64;
        let bar = |rows: u64, class: &'static str| -> Shape {
            let height = rows as f64 * height_per_row;
            rect(point(x, BOTTOM - height), pitch * 0.8, height, 2.0, class)
        };
        // Rows that have been sent may not have been taken in yet.
        let hot_rows = hottest
            .map_or(0, |hot| hot.rows_sent_to(subtask, stream))
            .min(rows);
        let mut shapes = vec![bar(rows, "bar"), bar(hot_rows, "bar held-up")];
        if pitch > NUMBER_ROOM {
            let below = point(x + pitch * 0.4, HEIGHT - 9.0);
            shapes.push(Font::Tiny.at(below, Anchor::Middle, "muted", subtask.to_string()));
        }
        bars.push(layer(shapes));
    }
    sheet.add(layer(bars));
}

/// The table of lossy counting if the sender keeps one, and else the keys that it has sent most of.
fn draw_keys(sheet: &mut Sheet, spreader: &Spreader, plan: &JobPlan) {
    let counter = spreader.counter();
    let mut keys: Vec<(&Row, u64)>;
    let columns: &[(&str, f64)];
    if counter.rows() > 0 {
        keys = counter
            .table()
            .iter()
            .map(|(key, entry)| (key, entry.count))
            .collect();
        columns = &[
            ("key", 58.0),
            ("counted", 60.0),
            ("copies", 50.0),
            ("missed ≤", 62.0),
        ];
    } else {
        keys = spreader
            .followed()
            .iter()
            .map(|(key, sent)| (key, sent.iter().sum()))
            .collect();
        columns = &[("key", 58.0), ("rows", 60.0), ("copies", 50.0)];
    }
    keys.order_by_key(|(_, count)| Reverse(*count));

    // This table has no caption, and so has room for one more line.
    let shown = keys.into_iter().take(LINES_MAX + 1);
    let lines: Vec<SheetLine> = shown
        .map(|(key, count)| key_line(key, count, spreader, plan))
        .collect();
    sheet.table(point(304.0, 18.0), columns, &lines);
}

fn key_line(key: &Row, count: u64, spreader: &Spreader, plan: &JobPlan) -> SheetLine {
    // Each subtask that has had a row of the key holds a copy of its state.
    let copies = spreader
        .followed()
        .get(key)
        .map(|sent| sent.iter().filter(|&&rows| rows > 0).count());
    let missed = spreader
        .counter()
        .table()
        .get(key)
        .map(|entry| entry.missed);
    let cells = vec![
        key_on_edge(plan, spreader.edge(), key),
        thousands(count),
        copies.map_or(String::new(), |copies| copies.to_string()),
        missed.map_or(String::new(), thousands),
    ];
    (trouble_if(spreader.is_heavy(key)), cells)
}
