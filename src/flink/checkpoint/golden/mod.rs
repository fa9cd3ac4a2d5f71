//! Runs the scripts in `testscripts/`, which play the two state machines of a checkpoint by hand.
//!
//! Run with `UPDATE_GOLDENFILES=1` to rewrite the output under each `---`, and then review it.

mod barriers;
mod coordinator;

use std::error::Error;
use std::path::Path;

test_each_file::test_each_path! {
    in "src/flink/checkpoint/testscripts/barriers" as barrier_scripts => run_barrier_script
}
test_each_file::test_each_path! {
    in "src/flink/checkpoint/testscripts/coordinator" as coordinator_scripts => run_coordinator_script
}

type ScriptResult<T> = Result<T, Box<dyn Error>>;

fn run_barrier_script(path: &Path) {
    goldenscript::run(&mut barriers::BarrierScript::default(), path).expect("the script runs");
}

fn run_coordinator_script(path: &Path) {
    goldenscript::run(&mut coordinator::CoordinatorScript::default(), path)
        .expect("the script runs");
}
