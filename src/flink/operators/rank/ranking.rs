//! The rows of a key in order of rank, which both kinds of top-N keep: Flink's `TopNBuffer`.

use crate::data::{Direction, Row, Value, sort_key_value};
use crate::flink::state::{MapState, SortPosition, StateEntries, StateId};

/// Best first. An operator that ranks keeps nothing else, so this has all of a key's entries.
pub(super) const RANKED: MapState<SortPosition, Row> = MapState::new(StateId::Operator(0));

/// How rows are ranked, and which ranks are wanted. A row's operands are its sort keys.
pub struct Ranking {
    pub directions: Vec<Direction>,
    /// The best rank that is wanted. Ranks count from 1.
    pub first: u64,
    /// The worst rank that is wanted: the N of top-N.
    pub last: u64,
    /// Whether a tie goes to the newer row.
    pub prefers_newer: bool,
}

impl Ranking {
    /// One value that sorts as the row does.
    pub(super) fn sort_key(&self, operands: &[Value]) -> Value {
        sort_key_value(operands, &self.directions)
    }

    pub(super) fn insert(
        &self,
        state: &mut StateEntries,
        sort_key: Value,
        row: Row,
    ) -> SortPosition {
        if self.prefers_newer {
            RANKED.insert_before_equals(state, sort_key, row)
        } else {
            RANKED.insert_after_equals(state, sort_key, row)
        }
    }

    /// Whether there are more rows than ranks.
    pub(super) fn overflows(&self, state: &StateEntries) -> bool {
        state.len() as u64 > self.last
    }

    /// The rank of the row at a position. `None` if it is below the last that is wanted.
    pub(super) fn rank_of(&self, state: &StateEntries, wanted: &SortPosition) -> Option<u64> {
        let mut ranked = (1..=self.last).zip(RANKED.iter(state));
        let (rank, _) = ranked.find(|(_, (position, _))| position == wanted)?;
        Some(rank)
    }
}

/// A row as it is emitted.
pub(super) fn with_rank(row: &[Value], rank: u64) -> Row {
    [row, &[Value::Int(rank as i64)]].concat()
}
