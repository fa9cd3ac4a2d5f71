//! What batch work costs in simulated time. A cost depends on rows and bytes alone, never on how
//! the code is written, so a faster operator does not move anything on the timeline.
//!
//! These figures are part of the scenario format: changing one moves the moment at which a shared
//! link opens.

use crate::expr::{Expr, ExprOp};
use crate::sim::Duration;

/// One turn of the driver's adaptive loop.
pub const PLANNING: Duration = Duration::millis(40);
pub const TASK_LAUNCH: Duration = Duration::millis(30);

pub const SCAN_ROW: Duration = Duration::micros(2);
/// A row that is projected, filtered or copied.
pub const COMPUTE_ROW: Duration = Duration::micros(1);
/// Each call of a scalar function, on top of its row.
const FUNCTION_CALL: Duration = Duration::micros(4);
/// A row that is put in a hash table, or looked up in one.
pub const HASH_ROW: Duration = Duration::micros(3);
/// A row that is read in sorted order, or offered to a top-k.
pub const MERGE_ROW: Duration = Duration::micros(2);
pub const SORT_ROW: Duration = Duration::micros(8);
/// Each pair of rows that a join looks at.
pub const JOIN_PAIR: Duration = Duration::micros(1);

pub const SHUFFLE_WRITE_BYTE: Duration = Duration::nanos(150);
pub const REMOTE_READ_BYTE: Duration = Duration::nanos(200);
pub const LOCAL_READ_BYTE: Duration = Duration::nanos(50);

/// What the function calls in these expressions cost for one row.
pub fn of_calls<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Duration {
    let nodes = exprs.into_iter().flat_map(Expr::nodes);
    let calls = nodes.filter(|expr| matches!(expr.op, ExprOp::Function(_)));
    FUNCTION_CALL * calls.count() as u64
}
