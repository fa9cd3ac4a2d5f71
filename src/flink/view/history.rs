//! A job as a space-time diagram, around the cut of one checkpoint.
//!
//! Each task is a lane along which time runs, and each message is an arrow between two lanes. The
//! cut joins the moments at which the tasks saved their state. A row whose arrow crosses the cut
//! forwards was in flight, and the checkpoint has to hold it. One that crosses backwards is an
//! *orphan*: its receiver has saved it, and its sender will send it again.
//!
//! `engine/space_time` draws the diagram. This module finds what goes in it.

use std::cmp::Reverse;

use crate::base::sorting::{self, Sorting};
use crate::engine::space_time::{
    self, Arrow, ArrowEnd, ArrowKind, ArrowRole, Diagram, DiagramCut, DiagramLane, Incident,
    LaneInterval,
};
use crate::flink::audit::traffic::{Cargo, Passage};
use crate::flink::audit::{CheckpointCut, CutPoint};
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, Handling, Protocol};
use crate::flink::failover::FailureCause;
use crate::flink::runtime::{Job, Task};
use crate::protocol::{Scene, Subject, Subtask, Tone};
use crate::sim::{Duration, Time};

const LANES_PER_VERTEX: u32 = 3;
const ARROWS_MAX: usize = 400;
const RECOVERIES_SHOWN: usize = 8;

/// The diagram is as long as the slowest source takes for this many rows, or one checkpoint
/// interval.
const ROWS_SHOWN: u64 = 16;
/// It is at least long enough for a message to cross this many channels.
const CROSSINGS_SHOWN: u64 = 4;
/// The channels whose latency is looked at for that.
const CHANNELS_SAMPLED: usize = 64;
const LENGTH_MIN: Duration = Duration::millis(100);
/// The shares of the diagram that come before a checkpoint's trigger, and after it.
const SHARE_BEFORE_TRIGGER: f64 = 0.2;
const SHARE_AFTER_TRIGGER: f64 = 0.8;
/// By how much the diagram grows when a checkpoint outlasts it.
const GROWTH: f64 = 1.5;

/// Shows the cut of the `selected` checkpoint, or else of the newest.
pub fn stream_space_time(job: &Job, now: Time, selected: Option<Subject>) -> Scene {
    let shown = ShownCut::choose(job, selected);
    let (from, to) = time_range(job, shown, now);
    let tasks = lane_tasks(job, shown);
    space_time::space_time(&Diagram {
        from,
        to,
        now,
        lanes: tasks.iter().map(|task| lane(job, *task, shown)).collect(),
        arrows: arrows(job, &tasks, shown, from, to),
        cut: shown.map(|shown| shown.line(&tasks)),
    })
}

/// The checkpoint that the diagram is about, as the coordinator and the auditor know it.
#[derive(Clone, Copy)]
struct ShownCut<'a> {
    stats: &'a CheckpointStats,
    cut: &'a CheckpointCut,
}

impl<'a> ShownCut<'a> {
    fn choose(job: &'a Job, selected: Option<Subject>) -> Option<ShownCut<'a>> {
        let coordinator = job.checkpoints().coordinator();
        let cuts = job.observers().audit.cuts().iter();
        let mut all = cuts.filter_map(|(id, cut)| {
            Some(ShownCut {
                stats: coordinator.stats(*id)?,
                cut,
            })
        });
        let chosen = all
            .clone()
            .find(|shown| selected == Some(Subject::Checkpoint(shown.stats.id)));
        chosen.or_else(|| all.next_back())
    }

    fn point(self, task: Subtask) -> Option<&'a CutPoint> {
        self.cut.points().values().find(|point| point.task == task)
    }

    /// A task that had exited has a point too, but took no snapshot.
    fn snapshot_point(self, task: Subtask) -> Option<&'a CutPoint> {
        self.point(task).filter(|point| point.barriers.is_some())
    }

    fn line(self, tasks: &[Subtask]) -> DiagramCut {
        let (tone, verdict) = match (self.stats.status, self.cut.flaws()) {
            (CheckpointStatus::Aborted(_, reason), _) => (Tone::Quiet, reason.verb()),
            (_, None) => (Tone::Barrier, "under way"),
            (_, Some([])) => (Tone::Progress, "consistent"),
            (_, Some(_)) => (Tone::Trouble, "not consistent"),
        };
        let times = tasks
            .iter()
            .map(|task| Some(self.snapshot_point(*task)?.at))
            .collect();
        DiagramCut {
            label: format!("cut {}: {verdict}", self.stats.id),
            tone,
            times,
        }
    }

    /// What a message of rows is to the cut. `None` if it does not cross the cut.
    fn role_of_rows(self, job: &Job, passage: &Passage) -> Option<ArrowRole> {
        let sender = self.point(passage.from)?;
        let receiver = self.point(passage.to)?;
        let has_restart_between = job.failover().recoveries().iter().any(|recovery| {
            recovery.outage.includes(passage.to)
                && (recovery.at <= passage.written) != (recovery.at <= sender.at)
        });
        if has_restart_between {
            return None;
        }

        let is_sent_before = passage.written <= sender.at;
        let is_read_before = passage.read.is_some_and(|read| read < receiver.at);
        match (is_sent_before, is_read_before) {
            (true, false) if self.lacks_rows_of(passage) => Some(ArrowRole::Lost),
            (true, false) => Some(ArrowRole::Stored),
            (false, true) => Some(ArrowRole::Orphan),
            _ => None,
        }
    }

    /// Whether the auditor has found rows of this message's channel to be missing.
    fn lacks_rows_of(self, passage: &Passage) -> bool {
        let mut flaws = self.cut.flaws().unwrap_or_default().iter();
        flaws.any(|flaw| flaw.from == passage.from && flaw.to == passage.to && !flaw.is_surplus)
    }
}

/// The first and last moment of the diagram. It begins a little before the checkpoint's trigger,
/// and keeps its scale for as long as it can.
fn time_range(job: &Job, shown: Option<ShownCut<'_>>, now: Time) -> (Time, Time) {
    let mut length = usual_length(job);
    let earlier = |time: Time, by: Duration| Time::START + (time - (Time::START + by));
    let Some(ShownCut { stats, .. }) = shown else {
        return (earlier(now, length), now.max(Time::START + length));
    };

    // The diagram follows the clock until the checkpoint has been over for a while.
    let last_needed = stats
        .ended()
        .filter(|ended| now - *ended > length)
        .unwrap_or(now);
    while length.scaled(SHARE_AFTER_TRIGGER) < last_needed - stats.triggered {
        length = length.scaled(GROWTH);
    }
    let from = earlier(stats.triggered, length.scaled(SHARE_BEFORE_TRIGGER));
    (from, from + length)
}

fn usual_length(job: &Job) -> Duration {
    let plan = job.plan();
    let mut length = plan.slowest_row_interval() * ROWS_SHOWN;
    if let Some(interval) = plan.checkpoints.interval {
        length = length.min(interval);
    }
    let channels = job
        .execution_graph()
        .network()
        .channels()
        .iter()
        .take(CHANNELS_SAMPLED);
    let crossing = channels
        .map(|channel| channel.latency())
        .max()
        .unwrap_or_default();
    length.max(crossing * CROSSINGS_SHOWN).max(LENGTH_MIN)
}

/// The tasks that get a lane, in order. The cut may have some that a rescale has since removed.
fn lane_tasks(job: &Job, shown: Option<ShownCut<'_>>) -> Vec<Subtask> {
    let deployed = job.execution_graph().tasks().iter().map(Task::subtask);
    let in_cut = shown
        .iter()
        .flat_map(|shown| shown.cut.points().values())
        .map(|point| point.task);
    sorting::distinct(
        deployed
            .chain(in_cut)
            .filter(|task| task.index < LANES_PER_VERTEX),
    )
}

fn arrows(
    job: &Job,
    tasks: &[Subtask],
    shown: Option<ShownCut<'_>>,
    from: Time,
    to: Time,
) -> Vec<Arrow> {
    let read = job
        .observers()
        .traffic
        .newest_first()
        .take_while(|passage| passage.read >= Some(from));
    let channels = job.execution_graph().network().channels().iter();
    let unread = channels.flat_map(|channel| Passage::all_in(channel).into_iter().take(ARROWS_MAX));
    let passages = read.chain(unread).filter(|passage| passage.written <= to);
    let mut arrows: Vec<Arrow> = passages
        .filter_map(|passage| arrow(job, &passage, tasks, shown))
        .collect();

    // If there are too many, those that concern the cut are kept first, and then the barriers.
    arrows
        .order_by_key(|arrow| Reverse((arrow.role, !matches!(arrow.kind, ArrowKind::Message(_)))));
    arrows.truncate(ARROWS_MAX);
    arrows
}

/// `None` unless both ends of the message have a lane.
fn arrow(
    job: &Job,
    passage: &Passage,
    tasks: &[Subtask],
    shown: Option<ShownCut<'_>>,
) -> Option<Arrow> {
    let from_lane = tasks.binary_search(&passage.from).ok()?;
    let to_lane = tasks.binary_search(&passage.to).ok()?;
    let arrival = match passage.read {
        None => ArrowEnd::Due(None),
        Some(at) if passage.is_lost => ArrowEnd::Never(at),
        Some(at) => ArrowEnd::At(at),
    };
    let (kind, role, subject) = match passage.cargo {
        Cargo::Barrier(id) => {
            let kind = match job.plan().checkpoints.protocol {
                Protocol::ChandyLamport => ArrowKind::Marker,
                _ => ArrowKind::Barrier,
            };
            (kind, ArrowRole::Ordinary, Some(Subject::Checkpoint(id)))
        }
        Cargo::Rows { origin, .. } => {
            let role_apart_from_cut = if passage.is_lost {
                ArrowRole::Lost
            } else {
                ArrowRole::Ordinary
            };
            let role = shown.and_then(|shown| shown.role_of_rows(job, passage));
            (
                ArrowKind::Message(None),
                role.unwrap_or(role_apart_from_cut),
                origin.map(Subject::Row),
            )
        }
    };
    Some(Arrow {
        from_lane,
        to_lane,
        sent: passage.written,
        arrival,
        kind,
        role,
        subject,
    })
}

fn lane(job: &Job, task: Subtask, shown: Option<ShownCut<'_>>) -> DiagramLane {
    let mut lane = DiagramLane {
        name: job.plan().task_name(task),
        subject: Some(Subject::Task(task)),
        intervals: barrier_spells(job, task, shown),
        incidents: Vec::new(),
    };
    if job.plan().graph.source(task.vertex).is_some() {
        lane.intervals.extend(halt_spell(job, shown));
    }

    let recoveries = job
        .failover()
        .recoveries()
        .iter()
        .rev()
        .take(RECOVERIES_SHOWN);
    let past = recoveries.map(|recovery| (&recovery.outage, Some(recovery.at)));
    let present = job.outages().map(|outage| (outage, None));
    for (outage, end) in past
        .chain(present)
        .filter(|(outage, _)| outage.includes(task))
    {
        lane.intervals
            .push(spell(outage.since, end, Tone::Quiet, "down"));
        if outage.cause == FailureCause::Crash(task) {
            lane.incidents.push(Incident {
                at: outage.since,
                tone: Tone::Trouble,
                label: "crash".into(),
            });
        }
    }
    lane
}

/// A task aligns up to its snapshot, and records from its snapshot to its last barrier.
fn barrier_spells(job: &Job, task: Subtask, shown: Option<ShownCut<'_>>) -> Vec<LaneInterval> {
    let mut spells = Vec::new();
    if let Some(shown) = shown
        && let Some(&CutPoint {
            at,
            barriers: Some(barriers),
            ..
        }) = shown.point(task)
    {
        if barriers.handling == Handling::Block && at > barriers.first {
            spells.push(spell(barriers.first, Some(at), Tone::Barrier, "aligning"));
        }
        let recorded_until = barriers.last.or(shown.stats.ended());
        if recorded_until != Some(at) {
            spells.push(spell(at, recorded_until, Tone::Decision, "recording"));
        }
    } else if let Some(task) = job.execution_graph().find(task)
        && let Some(alignment) = task.checkpointer().handler().alignment()
        && alignment.handling == Handling::Block
    {
        spells.push(spell(alignment.began, None, Tone::Barrier, "aligning"));
    }
    spells
}

/// The sources' present pause, or else the one that the shown checkpoint caused.
fn halt_spell(job: &Job, shown: Option<ShownCut<'_>>) -> Option<LaneInterval> {
    if let Some(pause) = job.checkpoints().source_pause() {
        return Some(spell(pause.since(), None, Tone::Trouble, "halted"));
    }
    let stats = shown?.stats;
    let end = stats.triggered + stats.halted.unless_zero()?;
    Some(spell(stats.triggered, Some(end), Tone::Trouble, "halted"))
}

/// `to` is `None` for a spell that has not ended.
fn spell(from: Time, to: Option<Time>, tone: Tone, word: &str) -> LaneInterval {
    LaneInterval {
        from,
        to,
        tone,
        label: word.into(),
    }
}
