//! The operators of a streaming job.
//!
//! Each is *incremental*. It looks at one row or one timer, changes the state of that key, and
//! emits what this changes in its result. Its output is a *changelog*: a row can insert (`+I`),
//! delete (`-D`), or be the old or the new half of an update (`-U`, `+U`). Wherever the query lets
//! time bound an operator's state, the watermark clears that state.
//!
//! Read `interface.rs` first, and then `aggregate/group.rs`, the simplest operator.
//!
//! | What every stateful operator stands on | |
//! |---|---|
//! | `interface.rs`, `inspect.rs` | What the runtime asks of an operator, and what the page does |
//! | `context.rs` | What an operator can reach: state, timers, clocks and its output |
//! | `input.rs`, `batch.rs` | How its rows are laid out, and how it goes through them |
//! | `keyed.rs` | The code that calls it |
//!
//! | The operators | SQL |
//! |---|---|
//! | `stateless.rs` | SELECT, WHERE, and whatever else needs only one row |
//! | `aggregate/` | GROUP BY |
//! | `window/` | GROUP BY a window |
//! | `join/` | Regular, interval, window, temporal and lookup joins |
//! | `rank/` | Top-N and deduplication |
//! | `sort.rs`, `over/`, `pattern/` | ORDER BY time, OVER and MATCH_RECOGNIZE |
//! | `changelog/` | Repairs to a changelog, behind a source or before a sink |
//! | `process.rs`, `program_state.rs` | A user's program |

mod aggregate;
mod batch;
mod changelog;
mod clocks;
mod context;
pub mod event;
mod input;
mod inspect;
mod interface;
mod join;
mod keyed;
mod over;
mod pattern;
mod process;
pub mod program_state;
mod rank;
mod sort;
mod state_lines;
mod stateless;
pub mod window;

pub use aggregate::{Accumulators, GroupAggregate, LocalAggregateBundle, SketchContents};
pub use batch::{InputBatch, InputRow, KeyedBatch, ObservedRow};
pub use changelog::{ChangelogNormalize, MaterializerInput, SinkUpsertMaterializer};
pub use clocks::TaskClocks;
pub use context::{OperatorContext, OperatorOutput, STEP_ROWS};
pub use event::OperatorEvent;
pub use input::{InputLayout, Stamp, StateDistribution};
pub use inspect::InspectOperator;
pub use interface::{OperatorTraits, OutputWatermark, StreamOperator};
pub use join::{
    JoinCondition, LookupJoin, StreamingJoinOperator, TemporalRowTimeJoinOperator,
    TimeIntervalJoin, WindowJoinOperator,
};
pub use keyed::{ClockAdvance, KeyedOperator, OperatorStep};
pub use over::{NonTimeOverAggregate, OverAggregate, OverCall, OverFrame};
pub use pattern::CepOperator;
pub use process::KeyedProcessOperator;
pub use rank::{Deduplicate, RankInput, Ranking, TopN, WindowRank};
pub use sort::RowTimeSortOperator;
pub use state_lines::{KeptRows, StateLine};
pub use stateless::{ExtensionFilterId, StatelessOperator};
pub use window::{SlicingWindowOperator, WindowOperator};
