//! State that lasts from batch to batch: Spark Streaming's `updateStateByKey` and `mapWithState`.
//!
//! The first calls its function for every key that has state, in every batch, so a batch costs more
//! as the state grows. The second calls its function only for the rows of the batch. It looks at
//! the other keys only when the state is checkpointed, so only then can a key time out.

use super::key_outcome::KeyOutcome;
use crate::base::error::Result;
use crate::data::Row;
use crate::flink::operators::{OperatorContext, program_state};
use crate::flink::state::{KeyNamespace, StateId, ValueState};
use crate::plan::dataflow::Schedule;
use crate::plan::program::{Block, BlockInput, Program, ProgramEffect};

/// The value that UPDATE STATE has for a key.
pub(super) const KEY_VALUE: ValueState<Row> = ValueState::new(StateId::Wrapper(5));
/// The last batch in which a key of MAP WITH STATE had rows.
const LAST_SEEN: ValueState<i64> = ValueState::new(StateId::Wrapper(6));

/// Computes a key's new value from its old one and its new rows. A key left with none is forgotten.
pub(super) fn update_state(
    program: &Program,
    batch: i64,
    namespace: &KeyNamespace,
    rows: Vec<Row>,
    context: &mut OperatorContext<'_>,
) -> Result<KeyOutcome> {
    let input = BlockInput {
        arguments: namespace.key().values().to_vec(),
        now: Some(context.processing_time().micros()),
        watermark: None,
    };
    context.state_mut().update(namespace, |state| {
        // The program's two states are the key's value and its new rows.
        let mut memory = vec![Vec::from_iter(KEY_VALUE.take(state)), rows];
        program.run(Block::Row, &input, &mut memory)?;

        let mut outcome = KeyOutcome {
            calls: 1,
            ..KeyOutcome::default()
        };
        if let Some(value) = memory[0].pop() {
            KEY_VALUE.set(state, value.clone());
            outcome.rows.push(value);
            outcome.next_batch = Some(batch + 1);
        }
        Ok(outcome)
    })
}

pub(super) struct MapWithState<'a> {
    pub program: &'a Program,
    /// How long a key may have no rows before it is dropped.
    pub timeout_ms: Option<i64>,
    pub schedule: Schedule,
}

impl MapWithState<'_> {
    pub fn run(
        &self,
        batch: i64,
        namespace: &KeyNamespace,
        rows: Vec<Row>,
        context: &mut OperatorContext<'_>,
    ) -> Result<KeyOutcome> {
        let mut outcome = KeyOutcome {
            calls: rows.len() as u64,
            ..KeyOutcome::default()
        };
        let seen_in = (!rows.is_empty()).then_some(batch);
        for row in rows {
            outcome
                .rows
                .extend(self.call(Block::Row, namespace, row, context)?);
        }

        let timeout_batch = self.timeout_batch(namespace, seen_in, context);
        if timeout_batch != Some(batch) {
            return Ok(KeyOutcome {
                next_batch: timeout_batch,
                ..outcome
            });
        }
        let key = namespace.key().values().to_vec();
        outcome
            .rows
            .extend(self.call(Block::Timeout, namespace, key, context)?);
        context.state_mut().take(namespace);
        Ok(KeyOutcome {
            calls: 1,
            has_timed_out: true,
            ..outcome
        })
    }

    /// Notes when a key last had rows, and returns the first checkpointed batch after its time is
    /// up. `None` if keys do not time out, or if this one has no state.
    fn timeout_batch(
        &self,
        namespace: &KeyNamespace,
        seen_in: Option<i64>,
        context: &mut OperatorContext<'_>,
    ) -> Option<i64> {
        let timeout_batches = self.timeout_ms? / self.schedule.interval_ms;
        let every = self.schedule.checkpoint_every?;
        let last_seen = context.state_mut().update(namespace, |state| {
            let seen_before = LAST_SEEN.take(state);
            if state.is_empty() {
                return None;
            }
            let last_seen = seen_in.or(seen_before).unwrap_or(0);
            LAST_SEEN.set(state, last_seen);
            Some(last_seen)
        })?;
        Some(((last_seen + timeout_batches) / every + 1) * every)
    }

    /// Runs a block, and returns the rows that it emits.
    fn call(
        &self,
        block: Block,
        namespace: &KeyNamespace,
        arguments: Row,
        context: &mut OperatorContext<'_>,
    ) -> Result<Vec<Row>> {
        let effects = program_state::run_block(self.program, block, namespace, arguments, context)?;
        let emitted = |effect: ProgramEffect| match effect {
            ProgramEffect::Emit(_, row) => Some(row),
            ProgramEffect::Timer { .. } => None,
        };
        Ok(effects.into_iter().filter_map(emitted).collect())
    }
}
