//! Decides when a checkpoint may start, and counts its acknowledgements.

use std::collections::BTreeSet;

use super::{
    AbortReason, CheckpointStats, CheckpointStatus, CheckpointTrigger, CompletedCheckpoint, Policy,
    SubtaskState,
};
use crate::base::small_map::SmallMap;
use crate::protocol::CheckpointId;
use crate::sim::{Duration, Log, Time};

/// A task's word that its part is in storage.
#[derive(Clone)]
pub struct Acknowledgement {
    pub id: CheckpointId,
    pub part: SubtaskState,
    pub first_barrier: Time,
    pub alignment: Duration,
    pub blocked: Duration,
    pub overtaken_rows: u64,
}

/// Why a checkpoint that is due does not start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// As many are pending as may be, and this is the oldest. The request waits.
    Pending(CheckpointId),
    /// The job is stopping at this savepoint. The request waits.
    Stopping(CheckpointId),
    /// The minimum pause lasts until then. The request is dropped.
    TooSoon(Time),
    /// Some task is down, or still works through the rows that it restored. The request waits.
    Recovering,
    /// Some key groups are between two owners. The request waits.
    Moving,
    /// A task has finished, and the settings allow no checkpoint after that.
    TaskFinished,
}

#[derive(Clone, Default)]
pub struct CheckpointCoordinator {
    pub history: Log<CheckpointStats>,
    /// The files that each pending checkpoint has so far.
    pending: SmallMap<CheckpointId, Vec<SubtaskState>>,
    requests: BTreeSet<CheckpointTrigger>,
    /// The last parts of the tasks that have exited. Every later checkpoint takes them over.
    carried: Vec<SubtaskState>,
    last_completion: Option<Time>,
    newest_completed: Option<CheckpointId>,
    expired_in_a_row: u32,
}

impl CheckpointCoordinator {
    pub fn record(&self, id: CheckpointId) -> Option<&CheckpointStats> {
        self.history.since((id.0 as usize).checked_sub(1)?).next()
    }

    pub fn record_mut(&mut self, id: CheckpointId) -> &mut CheckpointStats {
        self.history
            .get_mut(id.0 as usize - 1)
            .expect("ids are given out in order")
    }

    /// Oldest first.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = CheckpointId> {
        self.pending.keys().copied()
    }

    /// What has been acknowledged of a pending checkpoint.
    pub fn parts(&self, id: CheckpointId) -> Option<&[SubtaskState]> {
        self.pending.get(&id).map(Vec::as_slice)
    }

    /// False if the same request was waiting already. Of two rescales that wait, only the later
    /// matters.
    pub fn request(&mut self, occasion: CheckpointTrigger) -> bool {
        self.requests
            .retain(|waiting| !(waiting.stops_job() && occasion.stops_job()));
        self.requests.insert(occasion)
    }

    pub fn withdraw(&mut self, occasion: CheckpointTrigger) {
        self.requests.remove(&occasion);
    }

    /// Whether a checkpoint of this occasion waits or is pending.
    pub fn is_under_way(&self, occasion: CheckpointTrigger) -> bool {
        self.requests.contains(&occasion)
            || self
                .pending()
                .any(|id| self.record(id).is_some_and(|it| it.occasion == occasion))
    }

    pub fn next_request(&self) -> Option<CheckpointTrigger> {
        self.requests.last().copied()
    }

    /// What stands in the way of starting a checkpoint now, of the things that the coordinator
    /// knows by itself.
    pub fn objection(
        &self,
        occasion: CheckpointTrigger,
        policy: &Policy,
        now: Time,
    ) -> Option<Refusal> {
        if let Some(last) = self
            .pending()
            .find(|id| self.record(*id).is_some_and(|it| it.occasion.stops_job()))
        {
            return Some(Refusal::Stopping(last));
        }
        let is_forced = occasion.is_savepoint() && policy.protocol.allows_overlap();
        let is_full = self.pending.len() >= policy.most_pending as usize && !is_forced;
        let pause_ends = self.last_completion.map(|at| at + policy.min_pause);
        match self.pending().next() {
            Some(oldest) if is_full => Some(Refusal::Pending(oldest)),
            _ => pause_ends
                .filter(|end| occasion == CheckpointTrigger::Periodic && now < *end)
                .map(Refusal::TooSoon),
        }
    }

    /// `running` is the number of tasks that have not exited.
    pub fn start(
        &mut self,
        occasion: CheckpointTrigger,
        policy: &Policy,
        running: u32,
        now: Time,
    ) -> CheckpointId {
        let id = CheckpointId(self.history.len() as u32 + 1);
        self.withdraw(occasion);
        self.history.push(CheckpointStats::new(
            id,
            occasion,
            policy.protocol_for(occasion),
            running,
            now,
        ));
        self.record_mut(id).size = self.carried.iter().map(SubtaskState::size).sum();
        self.pending.insert(id, self.carried.clone());
        id
    }

    /// Takes in one task's part, and gives the checkpoint if that was the last. One that comes too
    /// late is ignored.
    pub fn acknowledge(&mut self, word: Acknowledgement, now: Time) -> Option<CompletedCheckpoint> {
        let Acknowledgement {
            id,
            part,
            first_barrier,
            alignment,
            blocked,
            overtaken_rows,
        } = word;
        self.pending.get_mut(&id)?.push(part.clone());
        let record = self.record_mut(id);
        record.acknowledged += 1;
        record.size += part.size();
        record.in_flight_rows += part.in_flight_rows();
        record.in_flight_size += part.in_flight_size();
        record.overtaken_rows += overtaken_rows;
        record.start_delay = record.start_delay.max(first_barrier - record.triggered);
        record.alignment = record.alignment.max(alignment);
        record.blocked = record.blocked.max(blocked);
        if record.acknowledged < record.needed {
            return None;
        }
        record.outcome = CheckpointStatus::Completed(now);
        let occasion = record.occasion;
        self.last_completion = Some(now);
        if Some(id) > self.newest_completed {
            self.newest_completed = Some(id);
            self.expired_in_a_row = 0;
        }
        Some(CompletedCheckpoint {
            id,
            occasion,
            parts: self.pending.remove(&id)?.into(),
        })
    }

    /// Gives a checkpoint up, if it is pending. Its parts are no consistent cut, and are thrown
    /// away.
    pub fn abort(
        &mut self,
        id: CheckpointId,
        why: AbortReason,
        rows_queued: u64,
        now: Time,
    ) -> Option<CheckpointStats> {
        self.pending.remove(&id)?;
        let record = self.record_mut(id);
        (record.outcome, record.rows_queued) = (CheckpointStatus::Aborted(now, why), rows_queued);
        Some(record.clone())
    }

    /// Counts an expired checkpoint. If more have now expired in a row than are tolerated, gives
    /// their number and starts the count again. A crash does not reset the count.
    ///
    /// An abort for any other reason is no failure. Nor is the expiry of a savepoint, or of a
    /// checkpoint that is older than a completed one.
    pub fn count_expiry(&mut self, id: CheckpointId, policy: &Policy) -> Option<u32> {
        if self.record(id)?.occasion.is_savepoint() || Some(id) < self.newest_completed {
            return None;
        }
        self.expired_in_a_row += 1;
        if self.expired_in_a_row <= policy.tolerable_failures {
            return None;
        }
        Some(std::mem::take(&mut self.expired_in_a_row))
    }

    /// A rescaled job has a new checkpoint coordinator, which has seen no checkpoint expire.
    pub fn on_rescale(&mut self) {
        self.expired_in_a_row = 0;
    }

    pub fn carry(&mut self, part: SubtaskState) {
        self.carried.push(part);
    }

    /// The tasks that `restarts` picks out run again, and so write parts of their own.
    pub fn on_failover(&mut self, restarts: impl Fn(&SubtaskState) -> bool) {
        self.carried.retain(|part| !restarts(part));
        self.requests.retain(|request| {
            !matches!(
                request,
                CheckpointTrigger::Periodic | CheckpointTrigger::Final
            )
        });
    }

    /// A successor knows nothing but the next id. The history is kept for the report.
    pub fn successor(&self) -> CheckpointCoordinator {
        CheckpointCoordinator {
            history: self.history.clone(),
            ..CheckpointCoordinator::default()
        }
    }
}
