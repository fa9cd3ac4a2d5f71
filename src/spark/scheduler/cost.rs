//! What batch work costs in simulated time. It depends on rows and bytes alone, never on how the
//! code is written.
//!
//! These figures are part of the scenario format: changing one moves the moment that a shared link
//! opens at.

use crate::expr::{Expr, ExprOp};
use crate::sim::Duration;

pub const PLANNING: Duration = Duration::millis(40);
pub const TASK_LAUNCH: Duration = Duration::millis(30);

pub const SCAN_ROW: Duration = Duration::micros(2);
pub const COMPUTE_ROW: Duration = Duration::micros(1);
/// Each call of a function, on top of its row.
const CALL: Duration = Duration::micros(4);
pub const HASH_ROW: Duration = Duration::micros(3);
pub const MERGE_ROW: Duration = Duration::micros(2);
pub const SORT_ROW: Duration = Duration::micros(8);
/// Each pair of rows that a join looks at.
pub const PAIR: Duration = Duration::micros(1);

pub const SHUFFLE_WRITE_BYTE: Duration = Duration::nanos(150);
pub const REMOTE_READ_BYTE: Duration = Duration::nanos(200);
pub const LOCAL_READ_BYTE: Duration = Duration::nanos(50);

/// What the functions in these expressions cost for one row.
pub fn of_calls<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Duration {
    CALL * exprs
        .into_iter()
        .flat_map(Expr::nodes)
        .filter(|expr| matches!(expr.op, ExprOp::Function(_)))
        .count() as u64
}
