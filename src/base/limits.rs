//! The sizes past which Weir refuses a scenario.
//!
//! A scenario may come from a stranger's link, and runs in the reader's browser. So everything that
//! it can make grow has a bound, which is far above real use, and keeps the stack and the memory in
//! check. Passing a limit is an ordinary error that names it. `docs/reference.md` lists them all.

use super::error::{Class, Error};

/// A stated limit, with the words that name it in a refusal.
#[derive(Clone, Copy)]
pub struct Limit {
    pub max: u64,
    pub unit: &'static str,
}

/// Declares a constant for each limit, and lists them all for the reference page.
macro_rules! limits {
    ($($name:ident: $max:expr, $unit:literal;)*) => {
        $(pub const $name: Limit = Limit { max: $max, unit: $unit };)*
        #[cfg(all(test, not(target_arch = "wasm32")))]
        pub const ALL: &[Limit] = &[$($name),*];
    };
}

limits! {
    NESTING: 200, "levels of nesting in a query";
    TABLES: 500, "tables, joins and subqueries in a query, with its views expanded";
    OPERATORS: 5_000, "operators in a plan, with its subqueries turned into joins";
    COLUMNS: 1_000, "columns in a table";
    EXPRESSION_NODES: 20_000, "operands in an expression";
    GROUPING_KEYS: 62, "keys in grouping sets";
    GROUPING_SETS: 4_096, "grouping sets";
    RANGE_ROWS: 1_000_000_000, "rows in a range";
    TASKS: 10_000, "tasks in a stage";
    RESULT_ROWS: 5_000_000, "rows in a result or a broadcast";
    SHUFFLE_ROWS: 30_000_000, "rows in a shuffle";
    SETUP_STEPS: 20_000, "steps of up to 2,048 rows in the statements before the query";
    STRING_BYTES: 1 << 20, "bytes in a computed string";
    MEMORY_BYTES: 2 << 30, "bytes of memory, in the page and in JavaScript";
    PARALLELISM: 128, "subtasks of an operator";
    PARTITIONS: 1_024, "partitions of a source";
    WINDOWS_OF_ROW: 100_000, "windows for one row";
    PATTERN_RUNS: 10_000, "partial matches of a pattern for one key";
    STATE_ENTRIES: 10_000_000, "entries in a subtask's state";
    BOXES: 200, "boxes in a dataflow, each query and join's list of columns counting as one";
    ELEMENTS: 1_000_000, "rows that FLAT MAP makes of one buffer";
    PROGRAM_ROWS: 2_000_000, "rows that one run of a program's block goes through";
    SKETCH_CELLS: 16_384, "cells in a sketch";
    LOOP_ROWS: 200_000, "rows that come back to a loop by one channel";
    STANDBY_LOG: 500_000, "entries in the log that is kept for a standby";
    CHANNELS: 100_000, "channels in a job";
    CHECKPOINTS: 200_000, "checkpoints in a run";
    SLOWING: 100_000, "times slower";
    TIME_MS: 365 * 86_400_000, "milliseconds of simulated time";
    IMPORT_BYTES: 32 << 20, "bytes in a file that is added as a table";
    LINK_BYTES: 32 << 20, "bytes of scenario in a link";
    PROCESSES: 16, "processes in a system";
    PROCESS_CHANNELS: 200, "channels between processes";
    RULES: 200, "rules in the table of a process";
    NAME_LETTERS: 32, "letters in the name of a process, channel, state or message";
    HOLDING: 1_000_000_000, "tokens or dollars for a process to start with";
    MOVES: 5_000, "actions on processes";
}

impl Limit {
    /// Fails if `amount` is over the limit.
    pub fn check(self, amount: u64) -> Result<(), Error> {
        if amount <= self.max {
            Ok(())
        } else {
            Err(self.exceeded())
        }
    }

    pub fn exceeded(self) -> Error {
        Class::WeirLimit.error(format!("Weir allows at most {} {}.", self.max, self.unit))
    }
}
