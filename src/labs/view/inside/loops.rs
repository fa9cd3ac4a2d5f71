//! A loop's rows: those going round, those being logged, and the sums of each checkpoint.

use super::Sight;
use crate::base::units::counted;
use crate::engine::marks;
use crate::engine::sheet::{LEFT, LIT, Sheet, WARNED, figures};
use crate::flink::checkpoint::{InFlight, SubtaskState};
use crate::flink::network::Changes;
use crate::flink::operators::event::OperatorEvent;
use crate::labs::LabOperatorEvent;
use crate::labs::iteration::Deadlock;
use crate::protocol::Point;
use crate::protocol::scene::point;

const CARD: (f64, f64) = (430.0, 66.0);
const DOTS_MAX: usize = 18;
const CHECKPOINTS_MAX: usize = 10;

/// A card with a dot for each row, which shows its first column.
fn rows_card<'a>(
    sight: Sight<'_>,
    sheet: &mut Sheet,
    (at, tone): (Point, Option<&'static str>),
    heading: &str,
    runs: impl Iterator<Item = &'a Changes>,
) {
    sheet.card(at, CARD, tone, heading);
    let rows = runs.flat_map(|run| (0..run.len()).map(move |row| (run, row)));
    for (place, (run, row)) in (0..).zip(rows.take(DOTS_MAX)) {
        let first = run.rows.columns().first().and_then(|it| {
            sight
                .job
                .blueprint
                .dialect
                .print(it.get(row), it.data_type())
        });
        sheet.add(marks::dot(
            at.plus(19.0 + 23.0 * f64::from(place), 43.0),
            &first.unwrap_or_default(),
            false,
        ));
    }
}

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let (job, channels) = (sight.job, &sight.job.deployment.channels);
    let circuit = job
        .blueprint
        .graph
        .loops
        .iter()
        .find(|it| it.head == sight.vertex)?;
    let heads = || job.deployment.subtasks(sight.vertex);
    let back = || {
        heads()
            .flat_map(|head| &head.inputs[head.forward_inputs..])
            .map(|it| &channels[*it])
    };
    let on_back_edge: u64 = back().map(|it| it.rows_in_flight()).sum();
    let heading = format!(
        "The back edge has {}, of {} in the loop",
        counted(on_back_edge, "row"),
        job.rows_circling(circuit)
    );
    let is_full = matches!(job.deadlock, Some(Deadlock::FullBuffers(_)));
    let runs = back()
        .flat_map(|channel| channel.unread())
        .flat_map(|(payload, _)| payload.changes());
    rows_card(
        sight,
        sheet,
        (point(LEFT, 12.0), is_full.then_some(WARNED)),
        &heading,
        runs,
    );

    let logging = heads()
        .filter(|head| head.saving.is_some())
        .find_map(|head| head.gate.round());
    let (heading, log): (String, Vec<InFlight>) = match (logging, job.storage.latest()) {
        (Some(round), _) => {
            let so_far = heads()
                .flat_map(|head| &head.saving)
                .flat_map(|saving| saving.in_flight.clone());
            (
                format!("The log of checkpoint {} is open", round.barrier.id),
                so_far.collect(),
            )
        }
        (None, Some(latest)) => {
            let parts = latest
                .parts
                .iter()
                .filter(|part| part.task.vertex == sight.vertex);
            (
                format!("The log of checkpoint {}, in storage", latest.id),
                parts.flat_map(SubtaskState::read_in_flight).collect(),
            )
        }
        (None, None) => ("The log is closed until a barrier comes".into(), Vec::new()),
    };
    rows_card(
        sight,
        sheet,
        (point(LEFT, 88.0), logging.map(|_| LIT)),
        &heading,
        log.iter().map(|run| &run.changes),
    );

    if let Some(deadlock) = &job.deadlock {
        let reason = match deadlock {
            Deadlock::Alignment { .. } => "The head waits for the barrier that it has yet to send.",
            Deadlock::FullBuffers(_) => "Every buffer in the loop is full, so no task reads.",
        };
        sheet.card(point(LEFT, 164.0), (CARD.0, 48.0), Some(WARNED), "Deadlock");
        sheet.small(
            point(LEFT + 9.0, 200.0),
            CARD.0 - 18.0,
            "trouble toned",
            reason,
        );
    }
    let line = |(.., remark): (_, _, &OperatorEvent)| match *remark {
        OperatorEvent::Extension(LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        }) => Some(("", figures([id.0.into(), entered, exited, logged]))),
        _ => None,
    };
    let mut lines: Vec<_> = Sight {
        chosen: None,
        ..sight
    }
    .remarks()
    .filter_map(line)
    .take(CHECKPOINTS_MAX)
    .collect();
    lines.reverse();
    sheet.table(
        point(484.0, 26.0),
        &[
            ("checkpoint", 88.0),
            ("entered", 72.0),
            ("exited", 68.0),
            ("logged", 68.0),
        ],
        &lines,
    );
    Some(())
}
