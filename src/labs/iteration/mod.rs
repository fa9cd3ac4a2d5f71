//! Loops in a dataflow, as in Naiad and in Flink's former `IterativeStream`.
//!
//! ```text
//!   input ──► head ──► body ──► output
//!              ▲         │
//!              └─────────┘  the back edge
//! ```
//!
//! A cycle breaks three things that are simple without one:
//!
//! | What breaks | Because | See |
//! |---|---|---|
//! | Progress | A row can go round any number of times, so a watermark cannot just follow it | `progress.rs` |
//! | Flow control | Tasks can wait for each other in a ring, for credit or for a barrier | `deadlock.rs` |
//! | Checkpoints | The rows on the back edge are part of the state | `tally.rs` |

mod deadlock;
mod progress;
mod tally;

pub use deadlock::Deadlock;
pub use progress::rows_circling;
pub(super) use tally::LoopTally;

use super::planner::Loop;
use crate::base::error::Result;
use crate::base::limits;
use crate::flink::runtime::{Job, JobControl};

/// Looks at a job's loops after every event.
#[derive(Clone, Default)]
pub(super) struct LoopWatch {
    deadlock: Option<Deadlock>,
}

impl LoopWatch {
    /// Lets time pass through the loops that are empty, and logs a deadlock when one begins.
    /// Returns an error if rows seem to go round for ever.
    pub fn watch(&mut self, loops: &[Loop], control: &mut JobControl<'_>) -> Result<()> {
        if loops.is_empty() {
            return Ok(());
        }
        let (graph, env) = control.graph_and_env();
        for cycle in loops {
            progress::release_watermark(cycle, graph, env);
        }

        let found = Deadlock::find(control.job());
        if self.deadlock.is_none()
            && let Some(deadlock) = &found
        {
            control.env().record(deadlock.clone());
        }
        self.deadlock = found;
        check_rounds(loops, control.job())
    }

    pub fn on_tasks_stopped(&mut self) {
        self.deadlock = None;
    }

    pub fn deadlock(&self) -> Option<&Deadlock> {
        self.deadlock.as_ref()
    }
}

/// Returns an error if more rows have crossed a back edge than any loop should need.
fn check_rounds(loops: &[Loop], job: &Job) -> Result<()> {
    let graph = &job.plan().graph;
    let channels = job.execution_graph().network().channels().iter();
    let back_edges = channels.filter(|channel| graph.edge(channel.edge()).is_feedback);
    let Some(busiest) = back_edges.max_by_key(|channel| channel.rows_read()) else {
        return Ok(());
    };
    limits::LOOP_ROWS
        .check(busiest.rows_read())
        .map_err(|error| {
            let culprit = loops
                .iter()
                .find(|cycle| cycle.head == busiest.receiver().subtask.vertex);
            let message = format!(
                "{} Does each row leave this loop in the end?",
                error.message
            );
            error
                .with_message(message)
                .at(culprit.map(|cycle| cycle.span))
        })
}
