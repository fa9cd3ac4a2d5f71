//! Measures a job, period by period. It only reads, and sets no tick, so it cannot move anything in
//! time.

use super::{Handled, KeyGroupMove};
use crate::flink::graph::JobPlan;
use crate::flink::network::RowMeta;
use crate::flink::runtime::{ExecutionState, Job, PendingInput, Task};
use crate::protocol::{Place, VertexId};
use crate::sim::{Duration, Log, Time};

const SAMPLES_KEPT: usize = 600;
/// How much of the profile is left after each period.
const MEMORY: f64 = 0.7;

#[derive(Clone, Copy, Debug, Default)]
pub struct FlowCount {
    pub rows_in: f64,
    pub rows_out: f64,
    pub seconds: f64,
}

impl FlowCount {
    pub(super) fn plus(self, other: FlowCount, times: f64) -> FlowCount {
        FlowCount {
            rows_in: self.rows_in + other.rows_in * times,
            rows_out: self.rows_out + other.rows_out * times,
            seconds: self.seconds + other.seconds * times,
        }
    }

    /// In seconds for each row taken in. Time spent waiting is no part of it.
    pub fn cost(self) -> f64 {
        if self.rows_in > 0.0 {
            self.seconds / self.rows_in
        } else {
            0.0
        }
    }

    /// Rows out for each row in.
    pub fn selectivity(self) -> f64 {
        if self.rows_in > 0.0 {
            self.rows_out / self.rows_in
        } else {
            1.0
        }
    }
}

/// From a row's arrival at its source to where?
#[derive(Clone, Copy)]
pub enum LatencyPoint {
    /// To the furthest task that it gets to. That is the sink, or an operator that holds it back,
    /// such as a window.
    Furthest,
    /// To an operator whose state is moved, for a key that moves, and for one that does not.
    Moved,
    Unmoved,
}

/// One period. Rates are in rows a second, of the sources.
#[derive(Clone, Debug)]
pub struct MeterSample {
    pub until: Time,
    pub offered: f64,
    pub read: f64,
    /// What the model expects to be read.
    pub predicted: f64,
    /// The rows that have arrived, and have not been read.
    pub lag: u64,
    /// The longest, by [`LatencyPoint`].
    pub waits: [Option<Duration>; 3],
    /// The share of the period that the busiest task was at work.
    pub busiest: f64,
    pub logged_rows: u64,
}

#[derive(Clone, Default)]
pub struct Meter {
    pub samples: Log<MeterSample>,
    /// By station: the counts of late, with older periods weighing less.
    pub profile: Vec<FlowCount>,
    /// By station: what the last period brought, for each second.
    pub rates: Vec<FlowCount>,
    /// By vertex: the rows a second that come to a source. A burst is spread over the silence
    /// before it.
    pub offered: Vec<f64>,
    /// By task: the share of it that each was busy.
    pub busy: Vec<f64>,
    /// By task: the same, with older periods weighing less.
    pub(super) busy_of_late: Vec<f64>,
    /// The moves of state that the scenario has.
    pub watched: Vec<KeyGroupMove>,
    pub(super) since: Time,
    /// By vertex: the end of the last period that brought rows, and how many those were.
    last_arrivals: Vec<(Time, u64)>,
    counts_before: Vec<FlowCount>,
    busy_before: Vec<Duration>,
    waits: [Option<Duration>; 3],
}

impl Meter {
    pub fn new(JobPlan { graph, .. }: &JobPlan) -> Meter {
        let none = vec![FlowCount::default(); graph.stations.len()];
        Meter {
            profile: none.clone(),
            rates: none.clone(),
            counts_before: none,
            offered: vec![0.0; graph.vertices.len()],
            last_arrivals: vec![(Time::START, 0); graph.vertices.len()],
            ..Meter::default()
        }
    }

    fn note_arrivals(&mut self, VertexId(source): VertexId, rows: u64, until: Time) {
        let (last, rows_then) = self.last_arrivals[source];
        let rate = |rows: u64| rows as f64 / (until - last).seconds();
        if rows > 0 {
            (self.offered[source], self.last_arrivals[source]) = (rate(rows), (until, rows));
        } else {
            self.offered[source] = self.offered[source].min(rate(rows_then));
        }
    }

    pub fn watches(&self, vertex: VertexId) -> bool {
        self.watched
            .iter()
            .any(|planned| planned.to.vertex == vertex)
    }

    pub fn saw(&mut self, wait: LatencyPoint, row: &RowMeta, blueprint: &JobPlan, now: Time) {
        let waited = row.origin.and_then(|row| {
            let Place::Offset(offset) = row.place else {
                return None;
            };
            Some(
                now - blueprint
                    .graph
                    .source(row.source)?
                    .due(row.partition as usize, offset),
            )
        });
        self.waits[wait as usize] = self.waits[wait as usize].max(waited);
    }

    pub(crate) fn saw_handled(
        &mut self,
        vertex: VertexId,
        handled: &[Handled],
        blueprint: &JobPlan,
    ) {
        let Some(operator) = blueprint
            .graph
            .operator(vertex)
            .filter(|_| self.watches(vertex))
        else {
            return;
        };
        for entry in handled {
            let PendingInput::Rows { port, changes, .. } = &entry.cause else {
                continue;
            };
            for (row, meta) in changes.meta.iter().enumerate() {
                let group = operator
                    .layout()
                    .key(*port, &changes.rows, row, blueprint.grouping(vertex))
                    .group();
                let is_moved = self
                    .watched
                    .iter()
                    .any(|it| it.to.vertex == vertex && it.groups.contains(&group.0));
                self.saw(
                    if is_moved {
                        LatencyPoint::Moved
                    } else {
                        LatencyPoint::Unmoved
                    },
                    meta,
                    blueprint,
                    entry.at,
                );
            }
        }
    }
}

impl Job {
    pub(super) fn take_sample(&mut self, until: Time) {
        let Job {
            meter,
            blueprint,
            deployment,
            controls,
            inbox,
            ..
        } = self;
        let (since, seconds) = (meter.since, (until - meter.since).seconds());
        for (station, count) in controls.counts.iter().enumerate() {
            let gained = count.plus(
                std::mem::replace(&mut meter.counts_before[station], *count),
                -1.0,
            );
            meter.rates[station] = FlowCount::default().plus(gained, 1.0 / seconds);
            // A window gives its rows all at once, and would otherwise seem to give fewer and fewer
            // until the next.
            let known = meter.profile[station];
            let is_between_results = gained.rows_out == 0.0 && known.rows_out > 0.0;
            meter.profile[station] =
                gained.plus(known, if is_between_results { 1.0 } else { MEMORY });
        }
        let (mut lag, mut offered, mut read) = (0, 0.0, 0.0);
        for (vertex, source) in blueprint.graph.sources() {
            let mut arrived = 0;
            for (task, cursor) in deployment
                .tasks_of(vertex)
                .flat_map(|(_, task)| task.cursors().iter().map(move |it| (task, it)))
            {
                let (partition, is_down) = (cursor.partition, task.is_down());
                let offset = if is_down {
                    inbox.stopped_at(vertex, partition)
                } else {
                    cursor.position.offset
                };
                let due = |time: Time| {
                    source.due_before(partition, time).min(if task.is_drained {
                        offset
                    } else {
                        u64::MAX
                    })
                };
                (arrived, lag) = (
                    arrived + due(until) - due(since),
                    lag + due(until).saturating_sub(offset),
                );
            }
            meter.note_arrivals(vertex, arrived, until);
            (offered, read) = (
                offered + arrived as f64 / seconds,
                read + meter.rates[vertex.0].rows_in,
            );
        }
        let busy: Vec<Duration> = deployment
            .tasks
            .iter()
            .map(|task| task.load(until).busy)
            .collect();
        let share = |(id, task): (usize, &Task)| {
            let before = meter
                .busy_before
                .get(id)
                .filter(|_| task.up_since < since && task.life != ExecutionState::Exited);
            let before = before.map_or(
                if task.life == ExecutionState::Exited {
                    busy[id].seconds()
                } else {
                    0.0
                },
                |it| it.seconds(),
            );
            ((busy[id].seconds() - before) / seconds).clamp(0.0, 1.0)
        };
        meter.busy = deployment.tasks.iter().enumerate().map(share).collect();
        let earlier = |id: usize| {
            meter
                .busy_of_late
                .get(id)
                .filter(|_| deployment.tasks[id].up_since < since)
        };
        meter.busy_of_late = meter
            .busy
            .iter()
            .enumerate()
            .map(|(id, share)| share + MEMORY * earlier(id).unwrap_or(&0.0))
            .collect();
        (meter.since, meter.busy_before) = (until, busy);
        let standbys = deployment
            .tasks
            .iter()
            .filter_map(|task| task.standby.as_ref());
        let mut sample = MeterSample {
            until,
            offered,
            read,
            predicted: 0.0,
            lag,
            waits: std::mem::take(&mut meter.waits),
            busiest: meter.busy.iter().copied().fold(0.0, f64::max),
            logged_rows: standbys.map(|standby| standby.logged_rows).sum(),
        };
        // What has piled up is read as fast as the job can.
        sample.predicted = self.capacity().min(
            sample.offered
                + self
                    .meter
                    .samples
                    .iter()
                    .next_back()
                    .map_or(0.0, |last| last.lag as f64 / seconds),
        );
        self.meter.samples.push(sample);
        self.meter.samples.keep_last(SAMPLES_KEPT);
    }
}
