//! Plans a job: Flink's planner does the SQL, and this module adds what the labs need.
//!
//! Some of that happens during the planner's walk, through the hooks in `extension.rs`:
//!
//! - `dataflow.rs` translates Weir's own `dataflow` notation. Its larger operators are in
//!   `panes.rs`, `micro_batches.rs`, `graphs.rs`, `lake.rs` and `loops.rs`.
//! - `spreading.rs` adds a first phase to an aggregate whose keys are spread over subtasks.
//! - `placements.rs` says which operators the settings take out of their chains.
//!
//! The rest is done to the finished graph: `drops.rs` marks where rows may be shed, and `tuning.rs`
//! gives each operator the cost, parallelism and slot that the settings state for it.
//!
//! What the labs have to remember of all this goes in a [`LabPlan`], beside Flink's `JobPlan`.

mod dataflow;
mod drops;
mod extension;
mod flow_box;
mod graphs;
mod lab_plan;
mod lab_planner;
mod lake;
mod loops;
mod micro_batches;
mod panes;
mod placements;
mod spreading;
mod tuning;

use std::rc::Rc;

pub use lab_plan::{DropPlace, LabPlan, Loop, Victims};
use lab_planner::{LabPlanner, LabPlanning};

use crate::base::error::Result;
use crate::flink::graph::JobPlan;
use crate::plan::Script;

pub fn plan(script: Rc<Script>, seed: u64) -> Result<(JobPlan, LabPlan)> {
    let mut planner = LabPlanner::new(&script, seed, LabPlanning::new(&script));
    let result = planner.translate(&script.optimized)?;
    loops::close_loops(&mut planner)?;
    planner.add_sink(result)?;
    let (
        mut graph,
        LabPlanning {
            mut lab_plan,
            placements,
            ..
        },
    ) = planner.finish();

    let settings = &script.settings;
    drops::add_drop_places(&mut graph, &mut lab_plan, settings)?;
    graph.number_operators();
    tuning::tune(&mut graph, &mut lab_plan, &placements, settings)?;
    if lab_plan.writes_lake_table() {
        lake::commit_at_checkpoints(&mut graph, settings);
    }
    Ok((JobPlan::new(script, seed, graph)?, lab_plan))
}
