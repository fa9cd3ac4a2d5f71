//! What an operator has handled, in its order, so that a second copy of its state can be brought to
//! the same point.
//!
//! An operator's state follows from its input, the order of that input, and its clocks. An entry
//! holds all three.

use std::rc::Rc;

use crate::base::error::Result;
use crate::base::small_map::SmallMap;
use crate::base::sorting::{Sorting, tree};
use crate::base::zone::Zone;
use crate::data::Row;
use crate::flink::graph::JobPlan;
use crate::flink::network::Changes;
use crate::flink::operators::{KeyedOperator, StateDistribution};
use crate::flink::runtime::{PendingInput, StepOutput, Task, TaskRole, cost};
use crate::flink::state::KeyedState;
use crate::flink::time::{EventTime, Watermark};
use crate::protocol::Subtask;
use crate::sim::{Duration, Time};

/// More than any zone's clocks move.
const CLOCK_CHANGE_MS: i64 = 2 * 3_600_000;

#[derive(Clone)]
pub(crate) struct Handled {
    pub cause: PendingInput,
    pub watermark: Watermark,
    pub at: Time,
    /// Whether the step ended before all due timers had fired.
    pub is_unfinished: bool,
    /// When it was found to have left no trace in the state.
    pub spent_at: Option<Time>,
}

impl Handled {
    pub fn rows(&self) -> Option<(usize, &Changes)> {
        if let PendingInput::Rows { port, changes, .. } = &self.cause {
            Some((*port, changes))
        } else {
            None
        }
    }

    pub fn row_count(&self) -> u64 {
        self.rows().map_or(0, |(_, changes)| changes.len() as u64)
    }

    /// The same, with only the rows at these positions.
    pub fn with_rows(&self, positions: &[u32]) -> Handled {
        let only = |(port, changes): (usize, &Changes)| PendingInput::Rows {
            input: None,
            port,
            changes: changes.take(positions),
        };
        Handled {
            cause: self.rows().map_or_else(|| self.cause.clone(), only),
            ..*self
        }
    }

    /// Handles it again, on `state`. What that gives has been sent before, and is dropped. Gives
    /// the time that it takes.
    pub fn redo(
        &self,
        subtask: Subtask,
        state: &mut KeyedState,
        blueprint: &JobPlan,
    ) -> Result<Duration> {
        let operator: Rc<KeyedOperator> = blueprint
            .graph
            .operator(subtask.vertex)
            .expect("only an operator has a journal")
            .clone();
        let mut twin = Task::new(
            subtask,
            TaskRole::Keyed(operator, std::mem::take(state)),
            None,
            false,
            Default::default(),
        );
        let (mut work, mut next) = (StepOutput::default(), Some(self.cause.clone()));
        twin.watermark = self.watermark;
        while let Some(unread) = next {
            twin.run_operator(unread, blueprint, self.at, &mut work)?;
            next = twin.unread.pop_front().filter(|_| !self.is_unfinished);
        }
        twin.tend_files(self.at);
        let spent = twin.time_for(&work, cost::MESSAGE, blueprint);
        if let TaskRole::Keyed(_, redone) = twin.role {
            *state = redone;
        }
        Ok(spent)
    }
}

/// Tells which rows a state could still depend on.
pub(super) struct Liveness<'a> {
    operator: &'a KeyedOperator,
    /// For each key that has state or a timer, the earliest time that one of its windows holds.
    horizons: SmallMap<Row, EventTime>,
}

impl<'a> Liveness<'a> {
    pub fn of(operator: &'a KeyedOperator, state: &'a KeyedState) -> Liveness<'a> {
        let slack = if operator
            .logic()
            .window_assigner()
            .is_some_and(|it| it.zone != Zone::UTC)
        {
            CLOCK_CHANGE_MS
        } else {
            0
        };
        let mut firsts: Vec<(Row, EventTime)> = Vec::new();
        for scope in state
            .namespaces()
            .map(|(scope, _)| scope)
            .chain(state.timers().iter().map(|(.., scope)| scope.clone()))
        {
            let first = scope.window().map_or(EventTime::NONE, |it| {
                it.last().plus(1 + it.start.0 - it.end.0 - slack)
            });
            firsts.push((scope.key().values().to_vec(), first));
        }
        firsts.order();
        firsts.dedup_by(|(a, _), (b, _)| a == b);
        Liveness {
            operator,
            horizons: tree(firsts),
        }
    }

    /// Of an entry with one row. False for one without any.
    pub fn is_spent(&self, entry: &Handled) -> bool {
        let Some((_, changes)) = entry.rows().filter(|(port, _)| {
            self.operator.layout().distributions[*port] != StateDistribution::Broadcast
        }) else {
            return false;
        };
        let time =
            self.operator
                .layout()
                .time(&changes.rows, 0, EventTime(entry.at.wall_clock_ms()));
        self.horizons
            .get(&self.operator.layout().key_values(&changes.rows, 0))
            .is_none_or(|first| time.is_some_and(|time| time < *first))
    }
}
