//! Measures a job, period by period, as a metrics reporter does.
//!
//! The runtime keeps running totals of rows and time. At the end of each period the meter takes the
//! difference from the last reading, which gives *rates*. It also keeps a *profile* of each
//! operator, a sum in which older periods weigh less and less, so that one odd period does not
//! mislead a policy.
//!
//! The meter only reads, and schedules no event, so measuring cannot move anything in time. It sees
//! that a period has ended when the job's next event comes.

use std::rc::Rc;

use super::event::KeyGroupMove;
use super::flow_count::FlowCount;
use super::row_key::key_groups_of;
use crate::flink::connectors::source::Source;
use crate::flink::graph::{JobPlan, OperatorId};
use crate::flink::network::{Payload, RowMeta};
use crate::flink::runtime::{ExecutionState, Job, JournalEntry, PendingInput, Task, Throughput};
use crate::protocol::{Place, VertexId};
use crate::sim::{Duration, Log, Time};

const SAMPLES_KEPT: usize = 600;

/// How much of a profile is left after each period.
const MEMORY: f64 = 0.7;

/// Where the latency of a row is taken. It always counts from the row's arrival at its source.
#[derive(Clone, Copy)]
pub enum LatencyPoint {
    /// At the furthest task that the row reaches. That is a sink, or an operator that holds the row
    /// back, such as a window.
    Furthest,
    /// At an operator whose state is moved, for a key that moves.
    Moved,
    /// At the same operator, for a key that stays.
    Unmoved,
}

/// The longest latency that has been seen at each [`LatencyPoint`].
type Latencies = [Option<Duration>; 3];

/// What one period was like. Rates are in rows per second, over all the sources.
#[derive(Clone, Debug)]
pub struct MeterSample {
    pub until: Time,
    /// The rate at which rows arrived.
    pub offered: f64,
    pub read: f64,
    /// The rate at which the model expects rows to be read.
    pub predicted: f64,
    /// The rows that have arrived, and have not been read.
    pub lag: u64,
    /// The longest latency at each [`LatencyPoint`].
    pub waits: Latencies,
    /// The share of the period for which the busiest task was at work.
    pub busiest: f64,
    /// The rows in the logs of all standbys.
    pub logged_rows: u64,
}

impl MeterSample {
    /// The longest latency of the period. `None` if no row came to that point.
    pub fn latency(&self, point: LatencyPoint) -> Option<Duration> {
        self.waits[point as usize]
    }
}

/// A period that has been measured, and still lacks the model's prediction to become a sample.
pub struct ClosedPeriod {
    until: Time,
    seconds: f64,
    offered: f64,
    read: f64,
    lag: u64,
}

#[derive(Clone)]
pub struct Meter {
    plan: Rc<JobPlan>,
    period_start: Time,
    samples: Log<MeterSample>,
    operators: Vec<OperatorGauge>,
    /// By vertex. Only those of the sources ever change.
    arrivals: Vec<ArrivalGauge>,
    /// By task, as the tasks were numbered at the end of the last period.
    tasks: Vec<TaskGauge>,
    latencies: Latencies,
    /// The moves of state that the scenario has.
    watched: Vec<KeyGroupMove>,
}

#[derive(Clone, Copy, Default)]
struct OperatorGauge {
    /// The totals at the end of the last period.
    reading: Throughput,
    rate: FlowCount,
    profile: FlowCount,
}

#[derive(Clone, Copy)]
struct ArrivalGauge {
    rate: f64,
    /// The end of the last period that brought any rows, and how many those were.
    last_arrival: Time,
    last_rows: u64,
}

#[derive(Clone, Copy)]
struct TaskGauge {
    /// The task's total busy time at the end of the last period.
    reading: Duration,
    /// The share of that period for which it was busy.
    busy: f64,
    /// The sum of those shares, with older periods weighing less.
    busy_of_late: f64,
}

/// Closing a period.
impl Meter {
    pub fn new(plan: Rc<JobPlan>) -> Meter {
        let no_arrivals = ArrivalGauge {
            rate: 0.0,
            last_arrival: Time::START,
            last_rows: 0,
        };
        Meter {
            period_start: Time::START,
            samples: Log::default(),
            operators: vec![OperatorGauge::default(); plan.graph.operators.len()],
            arrivals: vec![no_arrivals; plan.graph.vertices.len()],
            tasks: Vec::new(),
            latencies: Latencies::default(),
            watched: Vec::new(),
            plan,
        }
    }

    /// Updates every gauge with what has happened from the start of the period to `until`.
    pub fn close_period(&mut self, until: Time, job: &Job) -> ClosedPeriod {
        let since = std::mem::replace(&mut self.period_start, until);
        let seconds = (until - since).seconds();
        for (gauge, totals) in self
            .operators
            .iter_mut()
            .zip(job.observers().metrics.totals())
        {
            gauge.update(*totals, seconds);
        }

        let tasks = job.execution_graph().tasks().iter();
        self.tasks = tasks
            .map(|task| TaskGauge::read(task, self.tasks.get(task.id().0), since, until))
            .collect();

        let mut period = ClosedPeriod {
            until,
            seconds,
            offered: 0.0,
            read: 0.0,
            lag: 0,
        };
        for (vertex, source) in self.plan.graph.sources() {
            let queue = SourceQueue::measure(vertex, source, since, until, job);
            self.arrivals[vertex.0].update(queue.arrived, until);
            period.offered += queue.arrived as f64 / seconds;
            period.read += self.rate(self.plan.graph.operator_of_head(vertex)).rows_in;
            period.lag += queue.lag;
        }
        period
    }

    /// `capacity` is the highest rate at which the model thinks that the job can read.
    pub fn add_sample(&mut self, period: ClosedPeriod, capacity: f64, logged_rows: u64) {
        let ClosedPeriod {
            until,
            seconds,
            offered,
            read,
            lag,
        } = period;
        // What has piled up before is read as fast as the job can.
        let piled_up = self
            .samples
            .iter()
            .next_back()
            .map_or(0.0, |last| last.lag as f64 / seconds);
        self.samples.push(MeterSample {
            until,
            offered,
            read,
            predicted: capacity.min(offered + piled_up),
            lag,
            waits: std::mem::take(&mut self.latencies),
            busiest: self.tasks.iter().map(|task| task.busy).fold(0.0, f64::max),
            logged_rows,
        });
        self.samples.keep_last(SAMPLES_KEPT);
    }
}

/// Taking latencies.
impl Meter {
    /// Has the meter tell the keys that a move concerns from the others.
    pub fn watch(&mut self, planned: KeyGroupMove) {
        self.watched.push(planned);
    }

    pub fn watches(&self, vertex: VertexId) -> bool {
        self.watched
            .iter()
            .any(|planned| planned.to.vertex == vertex)
    }

    /// A task has read a buffer. The first row stands for all of it.
    pub fn on_buffer(&mut self, buffer: &Payload, now: Time) {
        if let Some(first) = buffer.changes().find_map(|changes| changes.meta.first()) {
            self.take_latency(LatencyPoint::Furthest, first, now);
        }
    }

    /// A stateful operator has handled what a journal says. A row that a move holds back has been
    /// read long before that, so only the journal shows what it has waited.
    pub fn on_journal(&mut self, vertex: VertexId, journal: &[JournalEntry]) {
        if !self.watches(vertex) {
            return;
        }
        let plan = self.plan.clone();
        for entry in journal {
            let PendingInput::Rows { port, changes, .. } = &entry.input else {
                continue;
            };
            for (meta, group) in changes
                .meta
                .iter()
                .zip(key_groups_of(changes, *port, vertex, &plan))
            {
                let is_moved = self.watched.iter().any(|planned| {
                    planned.to.vertex == vertex && planned.groups.contains(&group.0)
                });
                let point = if is_moved {
                    LatencyPoint::Moved
                } else {
                    LatencyPoint::Unmoved
                };
                self.take_latency(point, meta, entry.at);
            }
        }
    }

    fn take_latency(&mut self, point: LatencyPoint, row: &RowMeta, now: Time) {
        // A row that the user has added has no place in the source's timetable.
        if let Some(origin) = row.origin
            && let Place::Offset(offset) = origin.place
            && let Some(source) = self.plan.graph.source(origin.source)
        {
            let latency = now - source.due(origin.partition as usize, offset);
            let longest = &mut self.latencies[point as usize];
            *longest = (*longest).max(Some(latency));
        }
    }
}

/// Looking in.
impl Meter {
    /// When the period began that has not been closed yet.
    pub fn period_start(&self) -> Time {
        self.period_start
    }

    pub fn samples(&self) -> &Log<MeterSample> {
        &self.samples
    }

    /// An operator's counts of late, with older periods weighing less.
    pub fn profile(&self, operator: OperatorId) -> FlowCount {
        self.operators[operator.0].profile
    }

    /// An operator's counts per second, in the last period.
    pub fn rate(&self, operator: OperatorId) -> FlowCount {
        self.operators[operator.0].rate
    }

    /// The rows per second that arrive at each vertex from outside the job.
    pub fn offered(&self) -> Vec<f64> {
        self.arrivals.iter().map(|gauge| gauge.rate).collect()
    }

    /// The share of the last period for which a task was busy. `None` if it is newer than that.
    pub fn busy(&self, task: &Task) -> Option<f64> {
        Some(self.tasks.get(task.id().0)?.busy)
    }

    /// The sum of those shares over all periods, with older ones weighing less.
    pub fn busy_of_late(&self, task: &Task) -> Option<f64> {
        Some(self.tasks.get(task.id().0)?.busy_of_late)
    }

    /// The moves of state that the scenario has, whether or not their time has come.
    pub fn watched(&self) -> &[KeyGroupMove] {
        &self.watched
    }
}

impl OperatorGauge {
    fn update(&mut self, totals: Throughput, seconds: f64) {
        let gained = FlowCount::between(self.reading, totals);
        self.reading = totals;
        self.rate = gained.times(1.0 / seconds);
        // A window emits its rows all at once. If those faded, it would seem to emit fewer and
        // fewer until it next fires.
        let is_between_results = gained.rows_out == 0.0 && self.profile.rows_out > 0.0;
        let memory = if is_between_results { 1.0 } else { MEMORY };
        self.profile = gained.plus(self.profile.times(memory));
    }
}

impl ArrivalGauge {
    /// A burst is spread over the silence before it. During a silence, the rate can only be as high
    /// as if the same burst came again at once.
    fn update(&mut self, rows: u64, until: Time) {
        let silence = (until - self.last_arrival).seconds();
        if rows > 0 {
            *self = ArrivalGauge {
                rate: rows as f64 / silence,
                last_arrival: until,
                last_rows: rows,
            };
        } else {
            self.rate = self.rate.min(self.last_rows as f64 / silence);
        }
    }
}

impl TaskGauge {
    fn read(task: &Task, earlier: Option<&TaskGauge>, since: Time, until: Time) -> TaskGauge {
        // A task that has restarted since counts from zero again.
        let earlier = earlier.filter(|_| task.up_since() < since);
        let reading = task.work_clock().busy_time(until);
        let busy = if task.execution_state() == ExecutionState::Exited {
            0.0
        } else {
            let seconds_before = earlier.map_or(0.0, |gauge| gauge.reading.seconds());
            ((reading.seconds() - seconds_before) / (until - since).seconds()).clamp(0.0, 1.0)
        };
        let busy_of_late = busy + MEMORY * earlier.map_or(0.0, |gauge| gauge.busy_of_late);
        TaskGauge {
            reading,
            busy,
            busy_of_late,
        }
    }
}

/// The rows in front of one source, over all its partitions.
struct SourceQueue {
    /// During the period.
    arrived: u64,
    /// Unread at its end.
    lag: u64,
}

impl SourceQueue {
    fn measure(
        vertex: VertexId,
        source: &Source,
        since: Time,
        until: Time,
        job: &Job,
    ) -> SourceQueue {
        let mut queue = SourceQueue { arrived: 0, lag: 0 };
        for task in job.execution_graph().subtasks(vertex) {
            for split in task.splits() {
                let offset = if task.is_down() {
                    job.external().inbox.stopped_at(vertex, split.partition())
                } else {
                    split.position().offset
                };
                // A partition that was closed early gets no more rows, whatever its timetable says.
                let end = if task.is_drained() { offset } else { u64::MAX };
                let arrived_by = |time: Time| source.due_before(split.partition(), time).min(end);
                queue.arrived += arrived_by(until) - arrived_by(since);
                queue.lag += arrived_by(until).saturating_sub(offset);
            }
        }
        queue
    }
}
