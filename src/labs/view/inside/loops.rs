//! The head of a loop: the rows on its back edge, and its log of them.
//!
//! The head cannot align a barrier with its back edge, since that barrier has to pass the head
//! first. So it logs the rows that come round until the barrier does, and the log is part of the
//! checkpoint. The table checks the sum: the rows that had entered the loop are those that had left
//! it, and those that were logged.

use super::focus::OperatorFocus;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::engine::marks;
use crate::engine::sheet::{CARD_ACTIVE, CARD_TROUBLED, LEFT, Sheet, figures};
use crate::flink::checkpoint::{InFlightRows, SubtaskState};
use crate::flink::network::{Changes, Channel, Payload};
use crate::labs::LabOperatorEvent;
use crate::labs::iteration::{self, Deadlock};
use crate::labs::planner::Loop;
use crate::labs::view::drawing::{SheetLine, dot_label};
use crate::protocol::scene::point;
use crate::protocol::{CheckpointId, Point};

const CARD_WIDTH: f64 = 430.0;
const CARD_SIZE: (f64, f64) = (CARD_WIDTH, 66.0);
const DOTS_MAX: usize = 18;
const CHECKPOINTS_MAX: usize = 10;

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let heads = focus.on_all_of(focus.vertex);
    let cycle = focus
        .labs
        .plan()
        .loops()
        .iter()
        .find(|cycle| cycle.head == focus.vertex)?;
    let mut sheet = Sheet::default();
    draw_back_edge(&mut sheet, heads, cycle);
    draw_log(&mut sheet, heads);
    if let Some(deadlock) = focus.labs.deadlock() {
        draw_deadlock(&mut sheet, deadlock);
    }
    draw_checkpoints(&mut sheet, heads);
    Some(sheet)
}

fn draw_back_edge(sheet: &mut Sheet, heads: OperatorFocus<'_>, cycle: &Loop) {
    let graph = heads.job.execution_graph();
    let indexes = heads
        .tasks()
        .flat_map(|head| head.input_gate().back_edges());
    let channels: Vec<&Channel> = indexes.map(|&index| &graph.network()[index]).collect();
    let on_back_edge = channels
        .iter()
        .map(|channel| channel.rows_in_flight())
        .sum();
    let in_loop = iteration::rows_circling(cycle, graph);
    let heading = format!(
        "The back edge has {}, of {in_loop} in the loop",
        counted(on_back_edge, "row")
    );

    let at = point(LEFT, 12.0);
    let is_full = matches!(heads.labs.deadlock(), Some(Deadlock::FullBuffers(_)));
    sheet.card(at, CARD_SIZE, is_full.then_some(CARD_TROUBLED), &heading);
    let rows = channels
        .iter()
        .flat_map(|channel| channel.payloads())
        .flat_map(Payload::changes);
    draw_dots(sheet, at, rows, heads.plan().dialect);
}

/// The log that is being written, or else that of the latest checkpoint.
fn draw_log(sheet: &mut Sheet, heads: OperatorFocus<'_>) {
    let at = point(LEFT, 88.0);
    let dialect = heads.plan().dialect;
    if let Some(id) = checkpoint_being_logged(heads) {
        sheet.card(
            at,
            CARD_SIZE,
            Some(CARD_ACTIVE),
            &format!("The log of checkpoint {id} is open"),
        );
        let log = heads
            .tasks()
            .filter_map(|head| head.checkpointer().recorded_rows())
            .flatten();
        draw_dots(sheet, at, log.map(|rows| &rows.changes), dialect);
    } else if let Some(latest) = heads.job.external().storage.latest() {
        sheet.card(
            at,
            CARD_SIZE,
            None,
            &format!("The log of checkpoint {}, in storage", latest.id),
        );
        let log: Vec<InFlightRows> = latest
            .states_of(heads.vertex)
            .flat_map(SubtaskState::read_in_flight)
            .collect();
        draw_dots(sheet, at, log.iter().map(|rows| &rows.changes), dialect);
    } else {
        sheet.card(
            at,
            CARD_SIZE,
            None,
            "The log is closed until a barrier comes",
        );
    }
}

fn checkpoint_being_logged(heads: OperatorFocus<'_>) -> Option<CheckpointId> {
    let checkpointers = heads.tasks().map(|head| head.checkpointer());
    let mut logging = checkpointers.filter(|checkpointer| checkpointer.recorded_rows().is_some());
    let alignment = logging.find_map(|checkpointer| checkpointer.handler().alignment())?;
    Some(alignment.barrier.id)
}

/// A dot for each of the first few rows, on a card.
fn draw_dots<'a>(
    sheet: &mut Sheet,
    card: Point,
    batches: impl Iterator<Item = &'a Changes>,
    dialect: Dialect,
) {
    let labels = batches
        .flat_map(|changes| (0..changes.len()).map(move |row| dot_label(changes, row, dialect)));
    for (column, label) in (0..).zip(labels.take(DOTS_MAX)) {
        let at = card.plus(19.0 + 23.0 * f64::from(column), 43.0);
        sheet.add(marks::dot(at, &label, false));
    }
}

fn draw_deadlock(sheet: &mut Sheet, deadlock: &Deadlock) {
    let reason = match deadlock {
        Deadlock::Alignment { .. } => "The head waits for the barrier that it has yet to send.",
        Deadlock::FullBuffers(_) => "Every buffer in the loop is full, so no task reads.",
    };
    sheet.card(
        point(LEFT, 164.0),
        (CARD_WIDTH, 48.0),
        Some(CARD_TROUBLED),
        "Deadlock",
    );
    sheet.small(
        point(LEFT + 9.0, 200.0),
        CARD_WIDTH - 18.0,
        "trouble toned",
        reason,
    );
}

fn draw_checkpoints(sheet: &mut Sheet, heads: OperatorFocus<'_>) {
    let newest_first = heads.lab_events().filter_map(|event| match *event {
        LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        } => Some(("", figures([id.0.into(), entered, exited, logged]))),
        _ => None,
    });
    let mut lines: Vec<SheetLine> = newest_first.take(CHECKPOINTS_MAX).collect();
    lines.reverse();
    let columns = [
        ("checkpoint", 88.0),
        ("entered", 72.0),
        ("exited", 68.0),
        ("logged", 68.0),
    ];
    sheet.table(point(484.0, 26.0), &columns, &lines);
}
