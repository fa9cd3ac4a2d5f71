//! All about a job that no crash can change.

use std::ops::Range;
use std::rc::Rc;

use super::job_graph::JobGraph;
use crate::base::error::Result;
use crate::base::settings;
use crate::base::settings::RuntimeMode;
use crate::base::sorting::Sorting;
use crate::base::zone::Zone;
use crate::data::Dialect;
use crate::flink::checkpoint::Policy;
use crate::flink::failover::Heartbeats;
use crate::flink::operators::TaskClocks;
use crate::flink::planner::lower;
use crate::flink::state::{KeyGroupAssignment, Ownership, lsm};
use crate::flink::time::EventTime;
use crate::labs::LabOperator;
use crate::labs::load::Policies;
use crate::plan::Script;
use crate::protocol::{Place, RowId, Subtask, VertexId};
use crate::sim::{Duration, Time};

/// Of each partition. Rows that are added are followed too.
const ROWS_FOLLOWED: u64 = 500;

pub struct JobPlan {
    pub script: Rc<Script>,
    pub dialect: Dialect,
    pub graph: JobGraph,
    pub seed: u64,
    pub ownership: Ownership,
    pub policies: Policies,
    pub buffer_rows: usize,
    pub checkpoints: Policy,
    pub heartbeats: Heartbeats,
    /// `None` to send one after every row.
    pub watermark_period: Option<Duration>,

    pub is_batch: bool,
    pub has_batches: bool,
    /// `None` for state on the heap.
    pub lsm: Option<lsm::LsmOptions>,
    /// The offsets of the rows whose fates are kept.
    pub followed: Range<u64>,
    /// The event time of the first row, near which times are shown in short, and the zone to show
    /// them in.
    pub first_time: EventTime,
    pub clock_zone: Zone,
    /// Between the event times of two rows, which gives an axis its scale.
    pub usual_gap_ms: i64,
    /// Of the first few rows, so that an axis need not grow as they come.
    pub first_times: Vec<EventTime>,
}

impl JobPlan {
    pub fn new(script: Rc<Script>, seed: u64) -> Result<JobPlan> {
        let (settings, dialect) = (&script.settings, script.dialect);

        let mut graph = lower(&script, seed)?;
        if graph.writes_lake_table() {
            // What follows a lake table is what its readers see, and they see a commit only after
            // its checkpoint.
            graph.make_sink_transactional();
        }
        let is_batch = settings.get(&settings::RUNTIME_MODE) == RuntimeMode::Batch;
        let start = EventTime(Time::START.wall_clock_ms());
        let first = graph.sources().find_map(|(_, source)| {
            source.first_times(TaskClocks {
                dialect,
                now: start,
                watermark: EventTime::NONE,
            })
        });
        let first_followed = u64::from(settings.get(&settings::FIRST_TRACED));
        let mut checkpoints = Policy::new(settings, graph.writes_lake_table())?;
        if !graph.loops.is_empty() {
            // A loop's head logs for one checkpoint at a time.
            checkpoints.most_pending = 1;
        }
        if is_batch {
            // Flink turns checkpoints off in batch mode, whatever the settings say.
            checkpoints.interval = None;
        }
        let has_batches = graph
            .lab_operators
            .values()
            .any(|operator| matches!(operator, LabOperator::Receiver(_)));
        let policies = Policies::new(settings, graph.loops.is_empty() && !has_batches)?;
        Ok(JobPlan {
            dialect,
            has_batches,
            lsm: lsm::LsmOptions::of(settings),
            graph,
            seed,
            ownership: Ownership::of(settings),
            policies,
            buffer_rows: settings.get(&settings::BUFFER_ROWS) as usize,
            checkpoints,
            heartbeats: Heartbeats::new(settings)?,
            watermark_period: settings.get(&settings::WATERMARK_INTERVAL).unless_zero(),

            is_batch,
            followed: first_followed..first_followed + ROWS_FOLLOWED,
            first_time: first.as_ref().map_or(start, |(times, _)| times[0]),
            usual_gap_ms: first
                .as_ref()
                .and_then(|(times, _)| median_gap_ms(times))
                .unwrap_or(1000),
            first_times: first.iter().flat_map(|(times, _)| times.clone()).collect(),
            clock_zone: first.map_or(dialect.zone, |(_, data_type)| dialect.zone_of(data_type)),
            script: script.clone(),
        })
    }

    /// How the keys of the rows that go to a vertex are filed.
    pub fn grouping(&self, vertex: VertexId) -> KeyGroupAssignment {
        KeyGroupAssignment {
            hashing: self.graph.vertex(vertex).hashing,
            groups: self.ownership.groups(),
        }
    }

    /// Whether a run would go on for ever if nothing stopped it.
    pub fn is_endless(&self) -> bool {
        let ticks = self
            .graph
            .operators()
            .any(|(_, operator)| operator.logic().traits().may_tick_for_ever);
        self.graph.sources().any(|(_, source)| {
            source.is_endless() || (ticks && source.stays_open && !source.is_passive)
        })
    }

    /// How an action names a task.
    pub fn task_name(&self, task: Subtask) -> String {
        format!("{}.{}", self.graph.vertex(task.vertex).name, task.index)
    }

    pub fn is_followed(&self, origin: Option<RowId>) -> bool {
        origin.is_some_and(|row| {
            if let Place::Offset(offset) = row.place {
                self.followed.contains(&offset)
            } else {
                true
            }
        })
    }

    /// The time between two rows of the slowest source, which is the scale on which the job is
    /// watched.
    pub fn beat(&self) -> Duration {
        self.graph
            .sources()
            .map(|(_, source)| source.pace.row)
            .max()
            .unwrap_or_default()
    }
}

fn median_gap_ms(times: &[EventTime]) -> Option<i64> {
    let mut gaps: Vec<i64> = times
        .windows(2)
        .map(|pair| (pair[1].0 - pair[0].0).abs())
        .filter(|gap| *gap > 0)
        .collect();
    gaps.order();
    gaps.get(gaps.len().saturating_sub(1) / 2).copied()
}
