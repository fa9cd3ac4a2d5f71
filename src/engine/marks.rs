//! The symbols that travel along a stream's channels. They are the same in every picture:
//!
//! | Symbol | Meaning |
//! |---|---|
//! | A lettered dot, coloured by key | A row. A hollow dot retracts an earlier row. |
//! | A numbered box | A buffer of several rows |
//! | A diamond | A watermark |
//! | A numbered bar | A checkpoint barrier |
//!
//! Each symbol is centred on the point that it is given.

use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, CheckpointId, Font, Point, Shape};

/// The CSS classes that colour a row by its key.
pub const KEY_COLOURS: [&str; 6] = [
    "key key0", "key key1", "key key2", "key key3", "key key4", "key key5",
];

/// The CSS class that colours whatever a subtask owns.
pub fn owner_colour(subtask: u32) -> &'static str {
    KEY_COLOURS[subtask as usize % KEY_COLOURS.len()].trim_start_matches("key ")
}

/// What a dot shows.
struct DotFace {
    letters: String,
    /// A position in [`KEY_COLOURS`], which wraps around.
    colour: usize,
}

impl DotFace {
    /// A key is shown by its last two digits if it ends in a number, and otherwise by its first
    /// letter. Neighbouring numbers, or letters, get different colours.
    fn of_key(key: &str) -> DotFace {
        let stem = key.trim_end_matches(|character: char| character.is_ascii_digit());
        let digits = &key[stem.len()..];
        let last_two = &digits[digits.len().saturating_sub(2)..];
        if let Ok(number) = last_two.parse() {
            return DotFace {
                letters: last_two.to_owned(),
                colour: number,
            };
        }
        match key.chars().next() {
            Some(first) => DotFace {
                letters: first.into(),
                colour: (first.to_ascii_lowercase() as usize).abs_diff('a' as usize),
            },
            None => DotFace {
                letters: String::new(),
                colour: 0,
            },
        }
    }

    fn draw(self, at: Point, hollow: bool) -> Shape {
        let disc_class = if hollow { "disc hollow" } else { "disc" };
        let text_class = if hollow { "on-hollow" } else { "on-fill" };
        let disc = rect(point(-9.0, -9.0), 18.0, 18.0, 9.0, disc_class);
        let colour = KEY_COLOURS[self.colour % KEY_COLOURS.len()];
        group(at, colour, vec![disc, centred(text_class, self.letters)])
    }
}

/// Writes a few letters in the middle of a symbol.
fn centred(class: &'static str, text: String) -> Shape {
    Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, class, text)
}

/// A row with a key. A retraction is drawn hollow.
pub fn dot(at: Point, key: &str, hollow: bool) -> Shape {
    DotFace::of_key(key).draw(at, hollow)
}

/// A row without a key, which shows the second of its event time instead.
pub fn timed_dot(at: Point, time_ms: i64, hollow: bool) -> Shape {
    let second = time_ms.div_euclid(1000).rem_euclid(60);
    let face = DotFace {
        letters: second.to_string(),
        colour: 0,
    };
    face.draw(at, hollow)
}

/// A row that shows a value in place of a key. All such rows have one colour.
pub fn valued_dot(at: Point, value: &str, hollow: bool) -> Shape {
    let face = DotFace {
        colour: 5,
        ..DotFace::of_key(value)
    };
    face.draw(at, hollow)
}

/// A buffer of several rows.
pub fn bundle(at: Point, rows: usize) -> Shape {
    let count = match rows {
        ..1000 => rows.to_string(),
        _ => format!("{}k", rows / 1000),
    };
    let ground = rect(point(-13.0, -9.0), 26.0, 18.0, 5.0, "disc");
    group(at, KEY_COLOURS[0], vec![ground, centred("on-fill", count)])
}

/// A watermark.
pub fn watermark(at: Point) -> Shape {
    let top = at.plus(0.0, -7.0);
    let right = at.plus(7.0, 0.0);
    let bottom = at.plus(0.0, 7.0);
    let left = at.plus(-7.0, 0.0);
    // The line goes over its first side again, so that the top corner is joined like the others.
    polyline([top, right, bottom, left, top, right], 2.0, "watermark")
}

pub fn barrier(at: Point, id: CheckpointId, height: f64) -> Shape {
    let number = id.to_string();
    let width = Font::SmallStrong.width(&number) + 8.0;
    let corner = point(-width / 2.0, -height / 2.0);
    let bar = rect(corner, width, height, 3.0, "barrier");
    group(at, "", vec![bar, centred("on-fill", number)])
}

/// The barrier of an unaligned checkpoint. Its two chevrons say that it overtakes rows.
pub fn priority_barrier(at: Point, id: CheckpointId, height: f64) -> Shape {
    let chevron = |x: f64| {
        let corners = [point(x, -6.0), point(x + 5.0, 0.0), point(x, 6.0)];
        polyline(corners, 2.0, "hurry")
    };
    let bar = barrier(Point::default(), id, height);
    let beside = Font::SmallStrong.width(&id.to_string()) / 2.0 + 6.0;
    group(at, "", vec![bar, chevron(beside), chevron(beside + 5.0)])
}

/// Flink's `CancelCheckpointMarker`, which is sent in place of the barrier of an aborted
/// checkpoint.
pub fn cancel_marker(at: Point, height: f64) -> Shape {
    let bar = rect(point(-7.0, -height / 2.0), 14.0, height, 3.0, "cancel");
    group(at, "", vec![bar, centred("barrier toned", "×".into())])
}

/// The place in a channel from which its sender routes keys to their new owners.
pub fn routing_switch(at: Point, height: f64) -> Shape {
    rect(at.plus(-3.0, -height / 2.0), 6.0, height, 3.0, "file-block")
}

/// Puts a dashed ring round a row that is going through the job for the second time.
pub fn replayed(at: Point, mark: Shape, is_replay: bool) -> Shape {
    if !is_replay {
        return mark;
    }
    let ring = rect(at.plus(-11.5, -11.5), 23.0, 23.0, 11.5, "replay");
    layer([ring, mark])
}

/// Flink's `WatermarkStatus`, which says that the sender has gone idle or is active again.
pub fn watermark_status(at: Point) -> Shape {
    let bar = |x: f64| rect(point(x, -6.0), 4.0, 12.0, 1.0, "full-stop");
    group(at, "", vec![bar(-5.0), bar(1.0)])
}

/// The end of a stream.
pub fn end_of_input(at: Point) -> Shape {
    rect(at.plus(-5.0, -5.0), 10.0, 10.0, 2.0, "full-stop")
}

/// Draws text on a rounded ground, and also returns its width. Unlike the symbols, a pill starts at
/// `at` and extends to the right.
pub fn pill(at: Point, tone: &'static str, text: &str) -> (Shape, f64) {
    let width = Font::SmallStrong.width(text) + 20.0;
    let ground = rect(point(0.0, -11.0), width, 22.0, 11.0, "tinted");
    let text = Font::SmallStrong.at(point(width / 2.0, 4.0), Anchor::Middle, "toned", text);
    (group(at, tone, vec![ground, text]), width)
}
