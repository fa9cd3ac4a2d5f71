//! The key groups of a move, each with its old owner, on its way down, or with its new one.

use super::ROOM;
use crate::base::units::counted;
use crate::engine::sheet::{DONE, LEFT, LIT, Sheet, WARNED};
use crate::flink::runtime::{Job, JobStatus};
use crate::flink::state::KeyGroup;
use crate::labs::load::{LoadEvent, Migration};
use crate::protocol::scene::{group, layer, point, rect};
use crate::protocol::{Anchor, Font, Point, Subtask};
use crate::sim::Time;

const GROUPS_MAX: usize = 16;
const CARD: (f64, f64) = (ROOM - 10.0, 64.0);
const TOP: f64 = 6.0;
const DROP: f64 = 136.0;

pub(super) fn draw(job: &Job, _: Option<Subtask>, now: Time, sheet: &mut Sheet) -> Option<()> {
    let begun = super::deeds(job).find_map(|event| {
        if let LoadEvent::MoveBegan { plan, .. } = event {
            Some(plan)
        } else {
            None
        }
    });
    let plan = begun.or(job.meter.watched.first())?;
    job.blueprint
        .graph
        .operator(plan.to.vertex)
        .filter(|operator| operator.layout().has_keys())?;
    let (leg, task) = (
        job.migration.as_ref().and_then(|it| it.leg.as_ref()),
        job.deployment.find(plan.to),
    );
    let held = task
        .and_then(|task| task.handover.as_ref())
        .map(|handover| match handover.pauses {
            true => "is paused".into(),
            false => format!("holds {}", counted(handover.held_rows(), "row")),
        });
    sheet.card(point(LEFT, TOP), CARD, None, "The old owners");
    let heading = format!(
        "{} {}",
        job.blueprint.task_name(plan.to),
        held.as_deref().unwrap_or_default()
    );
    sheet.card(
        point(LEFT, TOP + DROP),
        CARD,
        held.is_some().then_some(WARNED),
        &heading,
    );

    let progress = |group: KeyGroup| match (job.status, &job.migration) {
        (JobStatus::Down { until }, Some(Migration { left, .. })) if left.contains(&group) => {
            job.outages().next().map_or(0.0, |outage| {
                (now - outage.since).ratio(until - outage.since)
            })
        }
        _ if let Some(leg) =
            leg.filter(|leg| leg.groups.iter().any(|(moving, _)| *moving == group)) =>
        {
            leg.parcels
                .iter()
                .find(|parcel| parcel.group == group)
                .map_or(0.0, |parcel| parcel.progress(now))
        }
        _ => f64::from(job.deployment.layout.owners(plan.to.vertex).of(group) == plan.to.index),
    };
    let groups: Vec<u32> = plan
        .groups
        .clone()
        .step_by(plan.groups.clone().count().div_ceil(GROUPS_MAX))
        .collect();
    let pitch = ((CARD.0 - 14.0) / groups.len() as f64).min(58.0);
    let cell = |(place, number): (usize, &u32)| {
        let share = progress(KeyGroup(*number));
        let label = Font::Tiny.at(
            point(pitch / 2.0 - 2.0, 18.0),
            Anchor::Middle,
            "",
            Font::Tiny.fit(&number.to_string(), pitch - 4.0),
        );
        let shapes = vec![
            group(
                Point::default(),
                if share < 1.0 { LIT } else { DONE },
                vec![rect(Point::default(), pitch - 4.0, 28.0, 5.0, "box")],
            ),
            label,
        ];
        group(
            point(LEFT + 9.0 + pitch * place as f64, TOP + 27.0 + DROP * share),
            "message",
            shapes,
        )
    };
    sheet.add(layer(groups.iter().enumerate().map(cell)));
    let pauses =
        super::deeds(job).take_while(|event| !matches!(event, LoadEvent::MoveBegan { .. }));
    let longest = pauses
        .filter_map(|event| {
            if let LoadEvent::Moved { pause, .. } = event {
                Some(*pause)
            } else {
                None
            }
        })
        .max();
    sheet.strong(
        point(LEFT, 228.0),
        ROOM,
        "",
        &longest.map_or(String::new(), |pause| {
            format!("The longest pause has been {pause}.")
        }),
    );
    Some(())
}
