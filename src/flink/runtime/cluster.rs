//! The tasks of a job as the JobManager sees them: something to call.
//!
//! A [`Cluster`] borrows the execution graph and its environment for the length of one event. It
//! has the actions that concern many tasks at once, and it lends out a single task for all others.

use std::collections::BTreeMap;

use super::environment::Environment;
use super::execution_graph::ExecutionGraph;
use super::task::{BarrierProcessor, MailboxProcessor, StreamTask, TurnRules};
use crate::base::error::Result;
use crate::flink::checkpoint::{CheckpointEvent, CompletedCheckpoint, OperatorSnapshot};
use crate::flink::connectors::source::Addition;
use crate::flink::extension::{Extension, TurnDecision};
use crate::flink::failover::Outage;
use crate::flink::graph::JobPlan;
use crate::flink::network::TaskId;
use crate::flink::time::EventTime;
use crate::protocol::{CheckpointId, VertexId};
use crate::sim::Time;

pub struct Cluster<'a> {
    pub plan: &'a JobPlan,
    pub graph: &'a mut ExecutionGraph,
    pub env: &'a mut Environment,
    pub extension: &'a mut dyn Extension,
}

/// Running tasks.
impl Cluster<'_> {
    pub fn now(&self) -> Time {
        self.env.now()
    }

    pub fn stream_task(&mut self, id: TaskId) -> StreamTask<'_> {
        let (task, network, placement) = self.graph.lend(id);
        StreamTask::new(
            task,
            network,
            placement,
            self.plan,
            self.env,
            self.extension,
        )
    }

    /// One task's side of checkpoints.
    pub fn barriers(&mut self, id: TaskId) -> BarrierProcessor<'_> {
        BarrierProcessor::new(self.stream_task(id))
    }

    /// Lets a task take one turn, unless it is down, busy or stalled.
    pub(super) fn wake(&mut self, id: TaskId, rules: TurnRules) -> Result<()> {
        if !self.graph.task(id).can_take_turn(self.now()) {
            return Ok(());
        }
        match self.extension.before_turn(id, self.graph, self.env)? {
            TurnDecision::Proceed => {
                MailboxProcessor::new(self.stream_task(id), rules).take_turn()?
            }
            TurnDecision::FlushOnly => self.stream_task(id).flush_outputs(),
            TurnDecision::Skip => {}
        }
        Ok(())
    }

    pub fn wake_all(&mut self) {
        let now = self.now();
        for task in self.graph.tasks() {
            self.env.wake(task.id(), now);
        }
    }

    /// Tells the tasks, the channels and storage how slow they are to be, and lets them all try
    /// again.
    pub fn apply_slowdowns(&mut self) {
        self.graph.apply_slowdowns(&self.env.external.slowdowns);
        self.wake_all();
        for write in self.env.external.storage.take_stalled_writes() {
            self.env.write_snapshot(write, &self.plan.checkpoints);
        }
    }
}

/// Sources and sinks.
impl Cluster<'_> {
    /// Adds to one partition of a source, or with `None` to all. Returns false if every partition
    /// that it is meant for has ended.
    pub(super) fn feed(
        &mut self,
        source: VertexId,
        partition: Option<usize>,
        addition: &Addition,
    ) -> bool {
        let inbox = &mut self.env.external.inbox;
        let mut is_taken = false;
        for task in self.graph.subtasks(source) {
            for (input, split) in task.splits().iter().enumerate() {
                let has_ended = task.watermark_valve().input(input).time == EventTime::END
                    || inbox.is_closed(source, split.partition());
                if !has_ended && partition.is_none_or(|wanted| wanted == split.partition()) {
                    inbox.add(
                        source,
                        split.partition(),
                        split.position().offset,
                        addition.clone(),
                    );
                    is_taken = true;
                }
            }
        }
        self.wake_all();
        is_taken
    }

    /// Ends every partition where it stands. Returns false if none was open.
    pub(super) fn close_sources(&mut self) -> bool {
        let open = self
            .graph
            .tasks()
            .iter()
            .filter(|task| task.head().source().is_some() && !task.is_drained());
        let sources: Vec<VertexId> = open.map(|task| task.subtask().vertex).collect();
        let mut has_closed_any = false;
        for source in sources {
            has_closed_any |= self.feed(source, None, &Addition::Close);
        }
        has_closed_any
    }

    /// Has the sinks commit what they prepared up to a completed checkpoint. With `None`, at the
    /// end of a job without checkpoints, they commit all that they have.
    pub fn commit_sinks(&mut self, completed: Option<CheckpointId>) {
        let now = self.now();
        let mut rows = BTreeMap::new();
        for writer in self.graph.sink_writers_mut() {
            let sink = writer.subtask().vertex;
            let table = self.env.external.sinks.get_mut(sink);
            *rows.entry(sink).or_default() += match completed {
                Some(id) => writer.commit(id, table, now),
                None => writer.commit_all(table, now),
            };
        }
        self.log_commit(completed, rows);
    }

    /// Commits the transactions that a restored checkpoint holds, whichever subtask prepared them.
    /// The failure may have come between the checkpoint's completion and the sinks' hearing of it.
    pub fn commit_restored_transactions(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        outage: &Outage,
    ) {
        let now = self.now();
        let mut rows = BTreeMap::new();
        for (vertex, _) in self.plan.graph.sinks() {
            let table = self.env.external.sinks.get_mut(vertex);
            for state in checkpoint
                .states_of(vertex)
                .filter(|state| outage.includes(state.subtask()))
            {
                let OperatorSnapshot::Sink(sink) = state.read() else {
                    unreachable!("a sink saves its transactions")
                };
                for transaction in &sink.prepared {
                    *rows.entry(vertex).or_default() +=
                        table.commit(state.subtask().index, transaction, now);
                }
            }
        }
        self.log_commit(Some(checkpoint.id), rows);
    }

    fn log_commit(&mut self, id: Option<CheckpointId>, rows_by_sink: BTreeMap<VertexId, u64>) {
        self.extension.on_commit(id, self.env);
        for (sink, rows) in rows_by_sink {
            if rows > 0 {
                self.env
                    .record(CheckpointEvent::Committed { sink, id, rows });
            }
        }
    }
}

/// Calling the auditor.
impl Cluster<'_> {
    pub fn audit_checkpoint(&mut self, checkpoint: &CompletedCheckpoint) {
        let now = self.now();
        let observers = &mut self.env.observers;
        let cut = observers.audit.check_cut(
            checkpoint,
            self.graph,
            &self.env.external.sinks,
            &observers.traffic,
            now,
        );
        self.extension
            .on_checkpoint_completed(checkpoint, &cut, self.graph, self.env);
        self.env.record_violations(cut.violation(checkpoint.id));
    }

    pub fn audit_restore(&mut self, checkpoint: Option<CheckpointId>, outage: &Outage) {
        let sinks = &self.env.external.sinks;
        let violations = self.env.observers.audit.check_restore(
            checkpoint,
            outage,
            &self.plan.graph,
            self.graph,
            sinks,
        );
        self.env.record_violations(violations);
    }

    /// The job has replayed all that it ever will.
    pub(super) fn audit_upserts(&mut self) {
        let violations = self
            .env
            .observers
            .audit
            .check_upserts(&self.plan.graph, &self.env.external.sinks);
        self.env.record_violations(violations);
    }

    /// The job has finished.
    pub(super) fn audit_end(&mut self) {
        self.audit_upserts();
        let violations = self
            .env
            .observers
            .audit
            .check_all_shown(self.graph, &self.env.external.sinks);
        self.env.record_violations(violations);
    }
}
