//! A job as a space-time diagram, around the cut of one checkpoint.

use crate::base::sorting::Sorting;
use crate::engine::space_time::{
    self, Arrow, ArrowEnd, ArrowKind, ArrowRole, Diagram, DiagramLane, Incident, Spell,
};
use crate::flink::audit::traffic::{Cargo, Passage};
use crate::flink::audit::{CheckpointCut, CutPoint};
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, Handling, Protocol};
use crate::flink::failover::FailureCause;
use crate::flink::runtime::Job;
use crate::protocol::{CheckpointId, Scene, Subject, Subtask, Tone};
use crate::sim::{Duration, Time};

const LANES_OF_VERTEX: u32 = 3;
const ARROWS_MAX: usize = 400;
/// How much is shown of a job with no cut to look at, in rows of its slowest source.
const BEATS_SHOWN: u64 = 16;

pub fn stream_space_time(job: &Job, now: Time, selected: Option<Subject>) -> Scene {
    let chosen = if let Some(Subject::Checkpoint(id)) = selected {
        Some(id)
    } else {
        None
    };
    let with_record = |(id, cut): (&CheckpointId, _)| Some((job.coordinator.record(*id)?, cut));
    let cuts = || job.audit.cuts.iter().filter_map(with_record);
    let focus = cuts()
        .find(|(record, _)| Some(record.id) == chosen)
        .or_else(|| cuts().next_back());
    let focus: Option<(&CheckpointStats, &CheckpointCut)> =
        focus.map(|(record, cut): (_, &std::rc::Rc<CheckpointCut>)| (record, &**cut));
    let (from, to) = span(job, focus.map(|(record, _)| record), now);

    let mut tasks: Vec<Subtask> = job
        .deployment
        .tasks
        .iter()
        .map(|task| task.subtask)
        .collect();
    tasks.extend(
        focus
            .iter()
            .flat_map(|(_, cut)| cut.points.values().map(|point| point.task)),
    );
    tasks.retain(|task| task.index < LANES_OF_VERTEX);
    tasks.order();
    tasks.dedup();
    let point = |task: Subtask| {
        focus.and_then(|(_, cut)| {
            cut.points
                .values()
                .find(|point| point.task == task && point.round.is_some())
        })
    };

    let read = job
        .traffic
        .newest_first()
        .take_while(|passage| passage.read >= Some(from));
    let unread = job
        .deployment
        .channels
        .iter()
        .flat_map(|channel| job.deployment.passages(channel).take(ARROWS_MAX));
    let signal = if job.blueprint.checkpoints.protocol == Protocol::ChandyLamport {
        ArrowKind::Marker
    } else {
        ArrowKind::Barrier
    };
    let arrow = |passage: Passage| {
        let [from_lane, to_lane] =
            [passage.from, passage.to].map(|end| tasks.binary_search(&end).ok());
        let (kind, subject) = match passage.cargo {
            Cargo::Barrier(id) => (signal.clone(), Some(Subject::Checkpoint(id))),
            Cargo::Rows { origin, .. } => (ArrowKind::Message(None), origin.map(Subject::Row)),
        };
        let role = focus.map_or(ArrowRole::Ordinary, |(_, cut)| role(job, cut, &passage));
        let role = if passage.is_lost && role == ArrowRole::Ordinary && kind != signal {
            ArrowRole::Lost
        } else {
            role
        };
        let arrival = passage.read.map_or(
            ArrowEnd::Due(None),
            if passage.is_lost {
                ArrowEnd::Never
            } else {
                ArrowEnd::At
            },
        );
        Some(Arrow {
            from_lane: from_lane?,
            to_lane: to_lane?,
            sent: passage.written,
            arrival,
            kind,
            role,
            subject,
        })
    };
    let mut arrows: Vec<Arrow> = read
        .chain(unread)
        .filter(|passage| passage.written <= to)
        .filter_map(arrow)
        .collect();
    arrows.order_by_key(|arrow| std::cmp::Reverse((arrow.role, arrow.kind == signal)));
    arrows.truncate(ARROWS_MAX);

    let cut = focus.map(|(record, cut)| {
        let (tone, verdict) = match (record.outcome, cut.flaws.as_deref()) {
            (CheckpointStatus::Aborted(_, why), _) => (Tone::Quiet, why.verb()),
            (_, None) => (Tone::Barrier, "under way"),
            (_, Some([])) => (Tone::Progress, "consistent"),
            (_, Some(_)) => (Tone::Trouble, "not consistent"),
        };
        let times = tasks
            .iter()
            .map(|task| point(*task).map(|point| point.at))
            .collect();
        space_time::DiagramCut {
            label: format!("cut {}: {verdict}", record.id),
            tone,
            times,
        }
    });
    let lanes = tasks
        .iter()
        .map(|task| lane(job, *task, point(*task), focus.map(|(record, _)| record)))
        .collect();
    space_time::space_time(&Diagram {
        from,
        to,
        now,
        lanes,
        arrows,
        cut,
    })
}

/// From a little before the checkpoint's trigger. The scale stays put for as long as it can.
fn span(job: &Job, record: Option<&CheckpointStats>, now: Time) -> (Time, Time) {
    let crossing = job
        .deployment
        .channels
        .iter()
        .take(64)
        .map(|channel| channel.latency)
        .max()
        .unwrap_or_default();
    let least = (job.blueprint.beat() * BEATS_SHOWN).min(
        job.blueprint
            .checkpoints
            .interval
            .unwrap_or(Duration::millis(u64::MAX)),
    );
    let mut length = least.max(crossing * 4).max(Duration::millis(100));
    let earlier = |time: Time, by: Duration| Time::START + (time - (Time::START + by));
    let Some(record) = record else {
        return (earlier(now, length), now.max(Time::START + length));
    };
    let must_show = record
        .ended()
        .filter(|ended| now - *ended > length)
        .map_or(now, |ended| ended)
        - record.triggered;
    while length.scaled(0.8) < must_show {
        length = length.scaled(1.5);
    }
    let from = earlier(record.triggered, length.scaled(0.2));
    (from, from + length)
}

/// A row that was sent before the cut and read after it is stored, unless the auditor has found it
/// missing.
fn role(job: &Job, cut: &CheckpointCut, passage: &Passage) -> ArrowRole {
    let Cargo::Rows { .. } = passage.cargo else {
        return ArrowRole::Ordinary;
    };
    let point = |task: Subtask| cut.points.values().find(|point| point.task == task);
    let (Some(sender), Some(receiver)) = (point(passage.from), point(passage.to)) else {
        return ArrowRole::Ordinary;
    };
    let is_other_life = job.recoveries.iter().any(|done| {
        done.outage.includes(passage.to) && (done.at <= passage.written) != (done.at <= sender.at)
    });
    let is_missing = cut
        .flaws
        .iter()
        .flatten()
        .any(|flaw| (flaw.from, flaw.to) == (passage.from, passage.to) && !flaw.is_surplus);
    match (
        passage.written <= sender.at,
        passage.read.is_some_and(|read| read < receiver.at),
    ) {
        _ if is_other_life => ArrowRole::Ordinary,
        (true, false) if is_missing => ArrowRole::Lost,
        (true, false) => ArrowRole::Stored,
        (false, true) => ArrowRole::Orphan,
        _ => ArrowRole::Ordinary,
    }
}

fn lane(
    job: &Job,
    task: Subtask,
    point: Option<&CutPoint>,
    record: Option<&CheckpointStats>,
) -> DiagramLane {
    let spell = |from: Time, to: Option<Time>, tone: Tone, word: &str| Spell {
        from,
        to,
        tone,
        word: word.into(),
    };
    let (mut spells, mut incidents) = (Vec::new(), Vec::new());
    let waiting = job
        .deployment
        .find(task)
        .and_then(|it| it.gate.round())
        .filter(|round| point.is_none() && round.handling == Handling::Block);
    spells.extend(waiting.map(|round| spell(round.began, None, Tone::Barrier, "aligning")));
    if let Some((at, (began, sealed, handling))) =
        point.and_then(|point| Some((point.at, point.round?)))
    {
        let sealed = sealed.or(record.and_then(CheckpointStats::ended));
        spells.extend(
            (handling == Handling::Block && at > began)
                .then(|| spell(began, Some(at), Tone::Barrier, "aligning")),
        );
        spells.extend((sealed != Some(at)).then(|| spell(at, sealed, Tone::Decision, "recording")));
    }
    if job.blueprint.graph.source(task.vertex).is_some() {
        let past = record
            .filter(|it| it.halted > Duration::ZERO)
            .map(|it| (it.triggered, Some(it.triggered + it.halted)));
        let halt = job.halt.map(|halt| (halt.since, None)).or(past);
        spells.extend(halt.map(|(from, to)| spell(from, to, Tone::Trouble, "halted")));
    }
    let over = job
        .recoveries
        .iter()
        .rev()
        .take(8)
        .map(|done| (&done.outage, Some(done.at)));
    for (outage, end) in over
        .chain(job.outages().map(|outage| (outage, None)))
        .filter(|(outage, _)| outage.includes(task))
    {
        spells.push(spell(outage.since, end, Tone::Quiet, "down"));
        let crash = Incident {
            at: outage.since,
            tone: Tone::Trouble,
            label: "crash".into(),
        };
        incidents.extend((outage.cause == FailureCause::Crash(task)).then_some(crash));
    }
    DiagramLane {
        name: job.blueprint.task_name(task),
        subject: Some(Subject::Task(task)),
        spells,
        incidents,
    }
}
