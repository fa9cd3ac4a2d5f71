//! Everything around a job's tasks that a crash does not touch: the clock, the event queue, the
//! log, the systems outside the job, and those who watch it.

use std::rc::Rc;

use super::cost;
use super::event::JobEvent;
use super::metrics::OperatorMetrics;
use super::trace::{MissedAction, TraceEvent};
use crate::flink::audit::row_trace::RowTrace;
use crate::flink::audit::traffic::Traffic;
use crate::flink::audit::{Audit, AuditViolation};
use crate::flink::checkpoint::{Acknowledgement, CheckpointConfig, CheckpointStorage};
use crate::flink::connectors::ExternalSinks;
use crate::flink::connectors::source::Inbox;
use crate::flink::graph::{ChainedOperator, JobPlan};
use crate::flink::network::{Delivery, TaskId};
use crate::flink::slowdown::{JobComponent, Slowdown, Slowdowns};
use crate::sim::{Duration, Rank, Scheduler, Time, Trace};

/// Past this many events, the log leaves routine ones out.
const EVENTS_KEPT: usize = 5_000;

/// Past this many traces, rows are no longer followed.
const ROW_TRACES_KEPT: usize = 50_000;

#[derive(Clone)]
pub struct Environment {
    scheduler: Scheduler<JobEvent>,
    log: Trace<TraceEvent>,
    /// The stateless operators behind each vertex's head, and then those on each edge, in the order
    /// in which they now run.
    chains: Rc<Vec<Vec<ChainedOperator>>>,
    pub external: ExternalSystems,
    pub observers: Observers,
}

/// The world outside the job. A restart rolls none of it back, which is why exactly-once is hard.
#[derive(Clone)]
pub struct ExternalSystems {
    pub storage: CheckpointStorage,
    pub sinks: ExternalSinks,
    /// What the user has added to the sources' partitions.
    pub inbox: Inbox,
    pub slowdowns: Slowdowns,
}

/// These only watch. Nothing that a task does depends on them.
#[derive(Clone)]
pub struct Observers {
    pub audit: Audit,
    pub traffic: Traffic,
    pub metrics: OperatorMetrics,
    pub row_traces: Trace<RowTrace>,
}

impl Observers {
    pub(super) fn record_row_traces(&mut self, traces: Vec<RowTrace>, now: Time) {
        let room = ROW_TRACES_KEPT - self.row_traces.len();
        for trace in traces.into_iter().take(room) {
            self.row_traces.record(now, trace);
        }
    }
}

impl Environment {
    pub(super) fn new(plan: &JobPlan) -> Environment {
        let graph = &plan.graph;
        let vertex_chains = graph.vertices.iter().map(|vertex| vertex.chain.clone());
        let edge_chains = graph.edges.iter().map(|edge| edge.chain.clone());
        Environment {
            scheduler: Scheduler::default(),
            log: Trace::default(),
            chains: Rc::new(vertex_chains.chain(edge_chains).collect()),
            external: ExternalSystems {
                storage: CheckpointStorage::default(),
                sinks: ExternalSinks::new(graph.sinks().map(|(vertex, _)| vertex)),
                inbox: Inbox::default(),
                slowdowns: Slowdowns::default(),
            },
            observers: Observers {
                audit: Audit::default(),
                traffic: Traffic::default(),
                metrics: OperatorMetrics::new(graph.operators.len()),
                row_traces: Trace::default(),
            },
        }
    }

    pub fn now(&self) -> Time {
        self.scheduler.now()
    }

    pub fn next_event_time(&self) -> Option<Time> {
        self.scheduler.next_time()
    }

    /// The events to come, earliest first.
    pub fn pending_events(&self) -> impl Iterator<Item = (Time, &JobEvent)> {
        self.scheduler.pending()
    }

    /// Takes the earliest event, and moves the clock to it.
    pub(super) fn pop_event(&mut self) -> Option<JobEvent> {
        self.scheduler.pop()
    }

    /// Events of the same moment happen in the order in which they were scheduled. But those from
    /// outside come after all the job's own, so that an action at a moment finds the job as the
    /// page shows it at that moment.
    pub fn schedule(&mut self, at: Time, event: JobEvent) {
        let rank = if event.is_external() {
            Rank::LAST
        } else {
            Rank::FIRST
        };
        self.scheduler.schedule(at, rank, event);
    }

    pub fn schedule_in(&mut self, delay: Duration, event: JobEvent) {
        self.schedule(self.now() + delay, event);
    }

    pub fn cancel(&mut self, is_cancelled: impl Fn(&JobEvent) -> bool) {
        self.scheduler.retain(|event| !is_cancelled(event));
    }

    pub fn wake(&mut self, task: TaskId, at: Time) {
        self.schedule(at, JobEvent::Wake(task));
    }

    /// Wakes the receiver of a channel when what has been sent to it arrives, if anything was.
    pub fn wake_for(&mut self, delivery: Option<Delivery>) {
        if let Some(Delivery { receiver, at }) = delivery {
            self.wake(receiver, at);
        }
    }

    /// Puts a task's snapshot in storage, and then acknowledges it. The task reads on meanwhile:
    /// this is the *asynchronous phase* of its checkpoint.
    pub(super) fn write_snapshot(&mut self, ack: Acknowledgement, config: &CheckpointConfig) {
        match self.external.slowdowns.of(JobComponent::Storage) {
            Slowdown::Stalled => self.external.storage.stall_write(ack),
            slowdown => {
                let writing = slowdown.stretch(config.storage_time(ack.state.size()));
                self.schedule_in(writing + cost::CALL, JobEvent::Acknowledge(ack));
            }
        }
    }

    pub fn log(&self) -> &Trace<TraceEvent> {
        &self.log
    }

    pub fn record(&mut self, event: impl Into<TraceEvent>) {
        let event = event.into();
        let now = self.now();
        if self.log.len() < EVENTS_KEPT || !event.is_routine() {
            self.log.record(now, event);
        }
        if self.log.len() == EVENTS_KEPT {
            self.log.record(now, TraceEvent::LogThinned);
        }
    }

    pub fn record_missed_action(&mut self, why: MissedAction) {
        self.record(TraceEvent::ActionMissed {
            at_ms: self.now().millis(),
            why,
        });
    }

    /// Counts each violation, and logs the first few of each guarantee.
    pub(super) fn record_violations(
        &mut self,
        violations: impl IntoIterator<Item = AuditViolation>,
    ) {
        for violation in violations {
            if self.observers.audit.count(&violation) {
                self.record(TraceEvent::Violated(Box::new(violation)));
            }
        }
    }

    /// By the operator at which each chain begins.
    pub fn chains(&self) -> &Rc<Vec<Vec<ChainedOperator>>> {
        &self.chains
    }

    /// For an extension that reorders a chain while the job runs.
    pub fn chains_mut(&mut self) -> &mut [Vec<ChainedOperator>] {
        Rc::make_mut(&mut self.chains).as_mut_slice()
    }
}
