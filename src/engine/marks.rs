//! The visual language: a row is a lettered dot, a watermark a diamond, and a barrier a numbered
//! bar.

use crate::flink::time::EventTime;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, CheckpointId, Font, Point, Shape};

pub const KEY_COLOURS: [&str; 6] = [
    "key key0", "key key1", "key key2", "key key3", "key key4", "key key5",
];

pub fn owner_colour(subtask: u32) -> &'static str {
    KEY_COLOURS[subtask as usize % KEY_COLOURS.len()].trim_start_matches("key ")
}

/// What stands for a key on its dot: its first letter, or the last digits of a key that ends in a
/// number.
fn initials(key: &str) -> (String, usize) {
    let digits = &key[key
        .trim_end_matches(|character: char| character.is_ascii_digit())
        .len()..];
    let last_two = &digits[digits.len().saturating_sub(2)..];
    match (last_two.parse(), key.chars().next()) {
        (Ok(number), _) => (last_two.to_owned(), number),
        (_, Some(first)) => (
            first.into(),
            (first.to_ascii_lowercase() as usize).abs_diff('a' as usize),
        ),
        _ => (String::new(), 0),
    }
}

/// A row. One that takes an earlier row back is hollow.
pub fn dot(at: Point, key: &str, hollow: bool) -> Shape {
    let (letters, colour) = initials(key);
    lettered(at, letters, colour, hollow)
}

/// A row without a key, which shows the second of its event time instead.
pub fn timed_dot(at: Point, time: EventTime, hollow: bool) -> Shape {
    lettered(
        at,
        time.0.div_euclid(1000).rem_euclid(60).to_string(),
        0,
        hollow,
    )
}

/// A row that shows the end of a value.
pub fn valued_dot(at: Point, value: &str, hollow: bool) -> Shape {
    lettered(at, initials(value).0, 5, hollow)
}

fn lettered(at: Point, letters: String, colour: usize, hollow: bool) -> Shape {
    let disc = rect(
        point(-9.0, -9.0),
        18.0,
        18.0,
        9.0,
        if hollow { "disc hollow" } else { "disc" },
    );
    let letters = Font::SmallStrong.at(
        point(0.0, 4.0),
        Anchor::Middle,
        if hollow { "on-hollow" } else { "on-fill" },
        letters,
    );
    group(
        at,
        KEY_COLOURS[colour % KEY_COLOURS.len()],
        vec![disc, letters],
    )
}

/// A buffer of several rows.
pub fn bundle(at: Point, rows: usize) -> Shape {
    let count = if rows < 1000 {
        rows.to_string()
    } else {
        format!("{}k", rows / 1000)
    };
    let count = Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, "on-fill", count);
    group(
        at,
        KEY_COLOURS[0],
        vec![rect(point(-13.0, -9.0), 26.0, 18.0, 5.0, "disc"), count],
    )
}

pub fn diamond(at: Point) -> Shape {
    let corners = [
        (0.0, -7.0),
        (7.0, 0.0),
        (0.0, 7.0),
        (-7.0, 0.0),
        (0.0, -7.0),
        (7.0, 0.0),
    ];
    polyline(corners.map(|(x, y)| at.plus(x, y)), 2.0, "watermark")
}

pub fn barrier(at: Point, id: CheckpointId, height: f64) -> Shape {
    let number = id.to_string();
    let width = Font::SmallStrong.width(&number) + 8.0;
    let bar = rect(
        point(-width / 2.0, -height / 2.0),
        width,
        height,
        3.0,
        "barrier",
    );
    group(
        at,
        "",
        vec![
            bar,
            Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, "on-fill", number),
        ],
    )
}

/// An unaligned barrier, whose point says that it overtakes.
pub fn express_barrier(at: Point, id: CheckpointId, height: f64) -> Shape {
    let side = Font::SmallStrong.width(&id.to_string()) / 2.0 + 6.0;
    let arrow = |x: f64| {
        polyline(
            [(x, -6.0), (x + 5.0, 0.0), (x, 6.0)].map(|(x, y)| point(x, y)),
            2.0,
            "hurry",
        )
    };
    group(
        at,
        "",
        vec![
            barrier(Point::default(), id, height),
            arrow(side),
            arrow(side + 5.0),
        ],
    )
}

/// In place of the barrier of a checkpoint that has been given up.
pub fn cancel_marker(at: Point, height: f64) -> Shape {
    let cross = Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, "barrier toned", "×");
    group(
        at,
        "",
        vec![
            rect(point(-7.0, -height / 2.0), 14.0, height, 3.0, "cancel"),
            cross,
        ],
    )
}

/// Where a sender began to route by new owners.
pub fn switch(at: Point, height: f64) -> Shape {
    rect(at.plus(-3.0, -height / 2.0), 6.0, height, 3.0, "file-block")
}

/// A dashed ring says that a row is going through the job for the second time.
pub fn replayed(at: Point, mark: Shape, is_replay: bool) -> Shape {
    if !is_replay {
        return mark;
    }
    layer([
        rect(at.plus(-11.5, -11.5), 23.0, 23.0, 11.5, "replay"),
        mark,
    ])
}

/// Word that the sender has gone idle, or is back.
pub fn pause(at: Point) -> Shape {
    group(
        at,
        "",
        [-5.0, 1.0]
            .map(|x| rect(point(x, -6.0), 4.0, 12.0, 1.0, "full-stop"))
            .into(),
    )
}

/// The end of a stream.
pub fn full_stop(at: Point) -> Shape {
    rect(at.plus(-5.0, -5.0), 10.0, 10.0, 2.0, "full-stop")
}

/// Text on a rounded ground, from `at` rightwards and centred on it vertically. Also gives its
/// width.
pub fn pill(at: Point, tone: &'static str, text: &str) -> (Shape, f64) {
    let width = Font::SmallStrong.width(text) + 20.0;
    let text = Font::SmallStrong.at(point(width / 2.0, 4.0), Anchor::Middle, "toned", text);
    (
        group(
            at,
            tone,
            vec![rect(point(0.0, -11.0), width, 22.0, 11.0, "tinted"), text],
        ),
        width,
    )
}
