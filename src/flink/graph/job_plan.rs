//! Everything about a job that no crash or rescale can change: its graph, and its settings as they
//! have been checked and understood. Flink calls this an `ExecutionPlan`.

use std::ops::Range;
use std::rc::Rc;

use super::job_graph::JobGraph;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::base::settings::{self, HighAvailabilityMode, RuntimeMode};
use crate::base::sorting::Sorting;
use crate::base::zone::Zone;
use crate::data::Dialect;
use crate::flink::checkpoint::CheckpointConfig;
use crate::flink::connectors::source::Source;
use crate::flink::failover::Heartbeats;
use crate::flink::operators::TaskClocks;
use crate::flink::state::lsm::LsmOptions;
use crate::flink::state::{KeyGroupAssignment, Ownership};
use crate::flink::time::EventTime;
use crate::plan::Script;
use crate::protocol::{Place, RowId, Subtask, VertexId};
use crate::sim::{Duration, Time};

/// How many rows of each partition the page follows through the job.
const ROWS_FOLLOWED: u64 = 500;

/// The scale of an axis of time, for a job whose rows do not give it one.
const DEFAULT_GAP_MS: i64 = 1000;

pub struct JobPlan {
    pub script: Rc<Script>,
    pub dialect: Dialect,
    pub graph: JobGraph,
    pub seed: u64,
    pub is_batch: bool,
    /// How keys are assigned to subtasks.
    pub ownership: Ownership,
    /// `None` for state on the heap.
    pub lsm: Option<LsmOptions>,
    pub checkpoints: CheckpointConfig,
    pub heartbeats: Heartbeats,
    /// How often a source sends its watermark. With `None`, after every row.
    pub watermark_period: Option<Duration>,
    /// The most rows in one buffer of a channel.
    pub buffer_rows: usize,
    /// What it costs a task to send a row to another core.
    pub remote_row_time: Duration,
    /// How often a local aggregate without windows sends on its partial results.
    pub bundle_interval: Duration,

    /// The offsets of the rows that the page follows.
    pub followed: Range<u64>,
    /// The event time of the first row, near which times are shown in short.
    pub first_time: EventTime,
    /// The zone in which times are shown.
    pub clock_zone: Zone,
    /// The median gap between the event times of two rows, which gives an axis its scale.
    pub usual_gap_ms: i64,
    /// The event times of the first few rows, so that an axis need not grow as they come.
    pub first_times: Vec<EventTime>,
}

impl JobPlan {
    pub fn new(script: Rc<Script>, seed: u64, graph: JobGraph) -> Result<JobPlan> {
        let settings = &script.settings;
        let dialect = script.dialect;
        let is_batch = settings.get(&settings::RUNTIME_MODE) == RuntimeMode::Batch;

        let mut checkpoints = CheckpointConfig::new(settings, graph.required_checkpoint_interval)?;
        if graph.has_loop() {
            // The head of a loop records its back edge for one checkpoint at a time.
            checkpoints.max_concurrent = 1;
        }
        if is_batch {
            // Flink turns checkpoints off in batch mode, whatever the settings say.
            checkpoints.interval = None;
        }

        let start = EventTime(Time::START.wall_clock_ms());
        let clocks = TaskClocks {
            dialect,
            now: start,
            watermark: EventTime::NONE,
        };
        let (first_times, clock_zone) = match graph
            .sources()
            .find_map(|(_, source)| source.first_times(clocks))
        {
            Some((times, data_type)) => (times, dialect.zone_of(data_type)),
            None => (Vec::new(), dialect.zone),
        };
        let first_followed = u64::from(settings.get(&settings::FIRST_TRACED));

        Ok(JobPlan {
            dialect,
            graph,
            seed,
            is_batch,
            ownership: Ownership::of(settings),
            lsm: LsmOptions::of(settings),
            checkpoints,
            heartbeats: Heartbeats::new(settings)?,
            watermark_period: settings.get(&settings::WATERMARK_INTERVAL).unless_zero(),
            buffer_rows: settings.get(&settings::BUFFER_ROWS) as usize,
            remote_row_time: settings.get(&settings::HOP_TIME),
            bundle_interval: settings
                .get(&settings::MERGE_INTERVAL)
                .max(Duration::millis(1)),
            followed: first_followed..first_followed + ROWS_FOLLOWED,
            first_time: first_times.first().copied().unwrap_or(start),
            clock_zone,
            usual_gap_ms: median_gap_ms(&first_times).unwrap_or(DEFAULT_GAP_MS),
            first_times,
            script,
        })
    }

    /// How the rows that go to a vertex are put in key groups.
    pub fn key_groups(&self, vertex: VertexId) -> KeyGroupAssignment {
        KeyGroupAssignment {
            hashing: self.graph.vertex(vertex).hashing,
            groups: self.ownership.groups(),
        }
    }

    /// Refuses a number of subtasks that no vertex can have. Each needs a key group of its own.
    pub fn check_parallelism(&self, subtasks: u32) -> Result<()> {
        limits::PARALLELISM.check(subtasks.into())?;
        let groups = self.ownership.groups();
        if !(1..=groups).contains(&subtasks) {
            return Err(Class::InvalidConfValue.error(format!(
                "The parallelism is {subtasks}, and has to be from 1 to {groups}, the number of \
                 key groups."
            )));
        }
        Ok(())
    }

    /// Whether a standby JobManager can take over.
    pub fn is_highly_available(&self) -> bool {
        self.script.settings.get(&settings::HIGH_AVAILABILITY)
            == Some(HighAvailabilityMode::ZooKeeper)
    }

    /// Whether a run would go on for ever if nothing stopped it.
    pub fn is_endless(&self) -> bool {
        let mut operators = self.graph.keyed_operators();
        let has_endless_timers =
            operators.any(|(_, operator)| operator.logic().traits().may_tick_for_ever);
        let keeps_timers_going =
            |source: &Source| has_endless_timers && source.stays_open && !source.is_passive;
        self.graph
            .sources()
            .any(|(_, source)| source.is_endless() || keeps_timers_going(source))
    }

    /// How an action names a task.
    pub fn task_name(&self, task: Subtask) -> String {
        format!("{}.{}", self.graph.vertex(task.vertex).name, task.index)
    }

    /// Whether the page follows a row. It follows all that the user has added.
    pub fn is_followed(&self, origin: Option<RowId>) -> bool {
        match origin.map(|row| row.place) {
            Some(Place::Offset(offset)) => self.followed.contains(&offset),
            Some(Place::Added(_)) => true,
            None => false,
        }
    }

    /// The time between two rows of the slowest source, which is the scale on which the job is
    /// watched.
    pub fn slowest_row_interval(&self) -> Duration {
        self.graph
            .sources()
            .map(|(_, source)| source.pace.row)
            .max()
            .unwrap_or_default()
    }
}

fn median_gap_ms(times: &[EventTime]) -> Option<i64> {
    let gaps = times
        .array_windows()
        .map(|[earlier, later]| (later.0 - earlier.0).abs());
    let mut gaps: Vec<i64> = gaps.filter(|gap| *gap > 0).collect();
    gaps.order();
    gaps.get(gaps.len().saturating_sub(1) / 2).copied()
}
