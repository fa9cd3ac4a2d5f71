//! Under a job's dataflow: its longest chain, its checkpoints, who owns its key groups, and who
//! leads it.

use super::notes::faults::coordinator_name;
use crate::base::settings;
use crate::base::units::{Bytes, cost, counted, percent};
use crate::engine::marks;
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus};
use crate::flink::failover::FailoverPhase;
use crate::flink::graph::{OperatorId, Placement};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::{Job, JobComponent, JobStatus, Slowdown};
use crate::flink::state::KeyGroup;
use crate::labs::view::policy::has_policy;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject, VertexId};
use crate::sim::Time;

const GAP: f64 = 10.0;
const PAD: f64 = 14.0;
const STRIP_HEIGHT: f64 = 48.0;
const CARD_HEIGHT: f64 = 72.0;
/// Where a strip's contents begin, after its name.
const INDENT: f64 = 112.0;

const KEYS_DRAWN_MAX: usize = 12;

/// Those that the job has a use for, from `at` downwards. Also gives where the picture ends.
pub fn strips(job: &Job, now: Time, at: Point, width: f64) -> (Vec<Shape>, f64) {
    let has_checkpoints =
        job.blueprint.checkpoints.interval.is_some() || job.coordinator.history.len() > 0;
    let has_leaders = job
        .blueprint
        .script
        .settings
        .get(&settings::HIGH_AVAILABILITY)
        .is_some()
        || job.takeover.is_some();
    let strips = [
        chain(job, width).map(|strip| (strip, STRIP_HEIGHT)),
        job.former
            .as_ref()
            .and_then(|before| key_groups(job, before, width))
            .map(|strip| (strip, CARD_HEIGHT)),
        (has_checkpoints || matches!(job.status, JobStatus::Down { .. }))
            .then(|| (checkpoints(job, now, width), STRIP_HEIGHT)),
        has_leaders.then(|| (leadership(job, now, width), CARD_HEIGHT)),
    ];
    let mut y = at.y;
    let place = |(strip, height): (Shape, f64)| {
        y += height + GAP;
        group(point(at.x, y - height - GAP), "", vec![strip])
    };
    let shapes: Vec<Shape> = strips.into_iter().flatten().map(place).collect();
    let end = y + if shapes.is_empty() { 0.0 } else { 6.0 };
    (shapes, end)
}

/// A card that selects the coordinator.
fn card(
    key: &str,
    class: &'static str,
    at: Point,
    (width, height): (f64, f64),
    shapes: Vec<Shape>,
) -> Shape {
    let shapes = [
        vec![rect(Point::default(), width, height, 8.0, "card")],
        shapes,
    ]
    .concat();
    Shape::Group {
        at,
        class,
        key: Some(key.into()),
        subject: Some(Subject::Coordinator),
        label: Some(key.into()),
        shapes,
    }
}

/// Under a policy, the task with most chained operators, as they now run. Each branch is a group of
/// its own.
fn chain(job: &Job, width: f64) -> Option<Shape> {
    let graph = &job.blueprint.graph;
    let links_of = |vertex: VertexId| {
        let starts = [OperatorId(vertex.0)].into_iter().chain(
            graph
                .edges_from(vertex)
                .map(|(edge, _)| graph.edge_station(edge)),
        );
        starts.map(|start| {
            job.controls.chains[start.0].iter().filter(|link| {
                link.name.as_ref().is_some_and(|name| !name.is_empty())
                    || matches!(link.step, StatelessOperator::Drop(_))
            })
        })
    };
    let length = |vertex: &VertexId| links_of(*vertex).flatten().count();
    let vertex = graph
        .ids()
        .filter(|_| has_policy(job))
        .max_by_key(length)
        .filter(|vertex| length(vertex) > 1)?;
    let title = Font::Strong.within(
        point(PAD, 28.5),
        INDENT - PAD - 4.0,
        "muted",
        &format!("In {}", graph.vertex(vertex).name),
    );
    let (mut shapes, mut x) = (Vec::new(), INDENT);
    for links in links_of(vertex) {
        for link in links {
            let (tone, words) = match (&link.step, job.meter.profile[link.station?.0]) {
                (StatelessOperator::Drop(place), _) => match job.controls.droppers[place.0].share {
                    0.0 => ("quiet", "drop 0%".into()),
                    share => ("trouble", format!("drop {}", percent(share))),
                },
                (_, count) => (
                    "decision",
                    format!("{} · {}", link.name.as_deref()?, cost(count.cost())),
                ),
            };
            let ((pill, length), key) = (
                marks::pill(Point::default(), tone, &words),
                Some(format!("link {}", link.station?.0)),
            );
            let at = point(x, STRIP_HEIGHT / 2.0);
            x += length + 4.0;
            shapes.extend((x < width).then_some(Shape::Group {
                at,
                class: "",
                key,
                subject: None,
                label: None,
                shapes: vec![pill],
            }));
        }
        x += 18.0;
    }
    Some(layer([
        rect(Point::default(), width, STRIP_HEIGHT, 8.0, "card"),
        title,
        layer(shapes),
    ]))
}

fn checkpoints(job: &Job, now: Time, width: f64) -> Shape {
    let middle = STRIP_HEIGHT / 2.0;
    let mut shapes = vec![Font::Strong.at(
        point(PAD, middle + 4.5),
        Anchor::Start,
        "muted",
        "Checkpoints",
    )];
    let (tone, status) = status(job, now);
    let mut room = width - INDENT - 2.0 * PAD - Font::SmallStrong.width(&status);
    shapes.push(Font::SmallStrong.at(point(width - PAD, middle + 4.0), Anchor::End, tone, status));

    let fits = |(tone, text): &(&'static str, String)| {
        room -= marks::pill(Point::default(), tone, text).1 + 8.0;
        room >= 0.0
    };
    let shown: Vec<_> = job
        .coordinator
        .history
        .iter()
        .rev()
        .take(3)
        .map(summary)
        .take_while(fits)
        .collect();
    let mut x = INDENT;
    for (tone, text) in shown.into_iter().rev() {
        let (pill, pill_width) = marks::pill(point(x, middle), tone, &text);
        shapes.push(pill);
        x += pill_width + 8.0;
    }
    card(
        "checkpoints",
        "",
        Point::default(),
        (width, STRIP_HEIGHT),
        shapes,
    )
}

fn summary(record: &CheckpointStats) -> (&'static str, String) {
    let name = if record.occasion.is_savepoint() {
        format!("savepoint {}", record.id)
    } else {
        record.id.to_string()
    };
    match (record.outcome, record.in_flight_rows) {
        (CheckpointStatus::Completed(_), 0) => {
            ("progress", format!("✓ {name} complete · {}", record.size))
        }
        (CheckpointStatus::Completed(_), rows) => (
            "progress",
            format!("✓ {name} complete · {} in flight", counted(rows, "row")),
        ),
        (CheckpointStatus::Pending, _) => (
            "barrier",
            format!(
                "{name} pending · {} of {} acknowledged",
                record.acknowledged, record.needed
            ),
        ),
        (CheckpointStatus::Aborted(_, why), _) => ("trouble", format!("{name} {}", why.verb())),
    }
}

fn status(job: &Job, now: Time) -> (&'static str, String) {
    let judged = job
        .storage
        .latest()
        .and_then(|latest| Some((latest.id, job.audit.cuts.get(&latest.id)?.flaws.as_ref()?)));
    match (job.status, judged) {
        (JobStatus::Down { until: Time::NEVER }, _) => {
            ("trouble toned", "the job has failed".into())
        }
        (JobStatus::Down { until }, _) => {
            ("trouble toned", format!("restarting in {}", until - now))
        }
        _ if job.takeover.is_some() => ("trouble toned", "no coordinator".into()),
        _ if job.drag_of(JobComponent::Storage) == Slowdown::Stalled => {
            ("trouble toned", "storage is stalled".into())
        }
        (_, Some((id, flaws))) if !flaws.is_empty() => {
            ("trouble toned", format!("× cut {id} is not consistent"))
        }
        (_, Some((id, _))) => ("progress toned", format!("✓ cut {id} is consistent")),
        (_, None) => ("muted", "a crash now starts again".into()),
    }
}

/// The owners before the latest rescale over those after it. Each key has moved down from the one
/// to the other.
fn key_groups(job: &Job, before: &Placement, width: f64) -> Option<Shape> {
    let (after, all) = (&job.deployment.layout, job.blueprint.ownership.groups());
    let mut keyed = job
        .blueprint
        .graph
        .operators()
        .filter(|(_, operator)| operator.layout().has_keys());
    let (vertex, _) = keyed.find(|(vertex, _)| before.owners(*vertex) != after.owners(*vertex))?;
    let (old, new) = (before.owners(vertex), after.owners(vertex));
    let x = |group: u32| INDENT + (width - INDENT - PAD) * f64::from(group) / f64::from(all);
    let moved = format!("{} of {all} move", old.moved_in(new)?);
    let mut shapes = vec![
        rect(Point::default(), width, CARD_HEIGHT, 8.0, "card"),
        Font::Strong.at(point(PAD, 31.0), Anchor::Start, "muted", "Key groups"),
        Font::Small.within(point(PAD, 50.0), INDENT - PAD - 2.0, "muted", &moved),
    ];
    for (owners, y, verb) in [(old, 7.0, "was"), (new, 47.0, "now")] {
        for (run, subtask) in owners.runs() {
            let (first, last) = run.into_inner();
            let (at, length) = (
                point(x(first) + 1.0, y),
                (x(last + 1) - x(first) - 2.0).max(0.5),
            );
            let words = [
                format!("{verb} subtask {subtask}: {first}–{last}"),
                format!("{subtask}: {first}–{last}"),
                subtask.to_string(),
            ];
            let words = words
                .into_iter()
                .find(|words| Font::Small.width(words) + 8.0 < length);
            let label = words
                .map(|words| Font::Small.at(point(length / 2.0, 13.0), Anchor::Middle, "", words));
            let bar = [rect(Point::default(), length, 18.0, 4.0, "task-bar")]
                .into_iter()
                .chain(label)
                .collect();
            shapes.push(group(at, marks::owner_colour(subtask), bar));
        }
    }
    let has_moved = |group: &u32| old.of(KeyGroup(*group)) != new.of(KeyGroup(*group));
    let groups: Vec<u32> = (0..all).filter(has_moved).collect();
    for run in groups.chunk_by(|a, b| a + 1 == *b) {
        shapes.push(rect(
            point(x(run[0]), 26.0),
            x(run[run.len() - 1] + 1) - x(run[0]),
            20.0,
            0.0,
            "moved",
        ));
    }
    let states = job
        .deployment
        .subtasks(vertex)
        .filter_map(|task| task.state());
    let mut last_x = f64::MIN;
    for (scope, _) in states.flat_map(|state| state.namespaces().take(KEYS_DRAWN_MAX)) {
        let at = point(
            x(scope.group().0).clamp(INDENT + 9.0, width - PAD - 9.0),
            36.0,
        );
        if at.x - last_x >= 19.0 {
            last_x = at.x;
            shapes.push(marks::dot(
                at,
                &job.blueprint.key(vertex, &scope.key().values()[..1]),
                false,
            ));
        }
    }
    Some(layer(shapes))
}

/// The two coordinators, the pointers in ZooKeeper, and the files that those point to.
fn leadership(job: &Job, now: Time, width: f64) -> Shape {
    const LINK: f64 = 22.0;
    let (is_available, size) = (
        job.is_highly_available(),
        ((width - 2.0 * LINK - GAP) / 4.0, CARD_HEIGHT),
    );
    let phase = job
        .takeover
        .map(|takeover| (takeover.phase, takeover.end_of(takeover.phase) - now));
    let latest = job
        .storage
        .latest()
        .map_or("no checkpoint".into(), |latest| {
            format!("checkpoint {}", latest.id)
        });
    let (leader, next) = (
        coordinator_name(job.leader),
        coordinator_name(job.leader + 1),
    );
    let pending = job
        .coordinator
        .pending()
        .next()
        .map_or(String::new(), |id| format!(", {id} pending"));
    let lines = |first: &str, second: &str| [first.to_owned(), second.to_owned()];
    let leading = match phase {
        Some((FailoverPhase::Unnoticed | FailoverPhase::Electing, _)) => (
            "task outlined trouble",
            lines("crashed", "its memory is gone"),
        ),
        Some((FailoverPhase::Reading, _)) => (
            "outlined decision",
            lines("elected", "follows the pointers"),
        ),
        Some((FailoverPhase::RequestingSlots, _)) => (
            "outlined decision",
            lines(
                &format!(
                    "asks for {}",
                    counted(job.deployment.slots().into(), "slot")
                ),
                &latest,
            ),
        ),
        Some((FailoverPhase::Deploying, _)) => {
            ("outlined decision", lines("deploys the tasks", &latest))
        }
        None => ("", lines("leader", &format!("{latest}{pending}"))),
    };
    let absent = || ("stopped", lines("none without high", "availability"));
    let standby = match phase {
        _ if !is_available => absent(),
        Some((FailoverPhase::Electing, _)) => {
            ("outlined decision", lines("stands for election", ""))
        }
        _ => ("", lines("standby", "knows nothing")),
    };
    let zookeeper = match phase {
        _ if !is_available => absent(),
        Some((FailoverPhase::Unnoticed, left)) => (
            "outlined trouble",
            [
                format!("session ends in {left}"),
                format!("→ job, {latest}"),
            ],
        ),
        Some((FailoverPhase::Electing, _)) => (
            "outlined decision",
            ["leader: none".into(), format!("→ job, {latest}")],
        ),
        _ => (
            "",
            [format!("leader: {leader}"), format!("→ job, {latest}")],
        ),
    };
    let files = job.storage.latest().map_or(latest, |it| {
        format!(
            "checkpoint {} · {}",
            it.id,
            it.parts.iter().map(|part| part.size()).sum::<Bytes>()
        )
    });
    let is_read = matches!(phase, Some((FailoverPhase::Reading, _)));
    let storage = (
        if is_read { "outlined decision" } else { "" },
        lines(
            if is_available {
                "the job graph"
            } else {
                "no job graph"
            },
            &files,
        ),
    );

    let next = if is_available {
        capitalised(&next)
    } else {
        "Standby".into()
    };
    let cards = [
        (next, standby, GAP),
        (capitalised(&leader), leading, LINK),
        ("ZooKeeper".into(), zookeeper, LINK),
        ("Storage".into(), storage, 0.0),
    ];
    let (mut shapes, mut x) = (Vec::new(), 0.0);
    for (title, (class, [first, second]), gap) in cards {
        let room = size.0 - 2.0 * 12.0;
        let words = vec![
            Font::Strong.within(point(12.0, 22.0), room, "", &title),
            Font::SmallStrong.within(
                point(12.0, 42.0),
                room,
                if class.contains("outlined") {
                    "toned"
                } else {
                    "muted"
                },
                &first,
            ),
            Font::Small.within(point(12.0, 60.0), room + 6.0, "muted", &second),
        ];
        shapes.push(card(&title, class, point(x, 0.0), size, words));
        x += size.0 + gap;
        if gap == LINK && is_available {
            let tip = point(x - 4.0, CARD_HEIGHT / 2.0);
            shapes.push(polyline(
                [
                    tip.plus(8.0 - LINK, 0.0),
                    tip,
                    tip.plus(-5.0, -4.0),
                    tip,
                    tip.plus(-5.0, 4.0),
                ],
                1.5,
                "break",
            ));
        }
    }
    layer(shapes)
}
