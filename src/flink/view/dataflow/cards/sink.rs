//! The lines of a sink's card: how many rows are at each stage of its two-phase commit.

use super::task_card::{FIRST_LINE, PAD, TaskCard};
use crate::base::units::thousands;
use crate::flink::connectors::SinkWriter;
use crate::protocol::scene::point;
use crate::protocol::{Font, Shape};

const LINE_HEIGHT: f64 = 21.0;
/// A card that is no taller than this leaves out the rows that are not committed.
const ONE_LINE_HEIGHT_MAX: f64 = 100.0;
const RIGHT_PAD: f64 = 4.0;

pub(super) fn lines(card: &TaskCard<'_>, writer: &SinkWriter) -> Vec<Shape> {
    let line = |number: u8, font: Font, class: &'static str, rows: u64, stage: &str| {
        let at = point(PAD, FIRST_LINE + LINE_HEIGHT * f64::from(number) + 2.0);
        font.within(
            at,
            card.frame.width - PAD - RIGHT_PAD,
            class,
            &format!("{} {stage}", thousands(rows)),
        )
    };

    let sink = writer.sink();
    let (rows, stage) = if !sink.keeps_rows {
        (card.task.metrics().rows_in(), "discarded")
    } else if sink.is_transactional {
        (rows_shown(card), "committed")
    } else {
        (rows_shown(card), "written")
    };
    let mut shapes = vec![line(0, Font::Strong, "progress toned", rows, stage)];

    if sink.is_transactional && card.frame.height > ONE_LINE_HEIGHT_MAX {
        let hidden = [
            (writer.prepared_rows(), "prepared"),
            (writer.open().len(), "open"),
        ];
        for (number, (rows, stage)) in (1..).zip(hidden) {
            let class = if rows > 0 { "" } else { "muted" };
            shapes.push(line(number, Font::Body, class, rows as u64, stage));
        }
    }
    shapes
}

/// A sink's only subtask also stands for any others that it had before a rescale.
fn rows_shown(card: &TaskCard<'_>) -> u64 {
    let subtask = card.task.subtask();
    let by_writer = card.job.external().sinks.get(subtask.vertex).rows_shown();
    let own = by_writer.filter(|(writer, _)| *writer == subtask.index || card.is_only_subtask());
    own.map(|(_, rows)| rows).sum()
}
