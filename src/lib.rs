//! Weir runs Spark SQL and Flink SQL for real, on a simulated cluster, and explains every decision.
//!
//! A [`Scenario`] holds the SQL, data, settings, seed and timed actions, and a run is a pure
//! function of it.
//!
//! ```
//! let scenario = weir::Scenario::from_toml(r#"
//!     version = 1
//!     mode = "batch"
//!     sql = "SELECT sum(id) AS total FROM range(101)"
//! "#)?;
//! let report = weir::run(&scenario)?;
//! assert_eq!(report.rows(), [[Some("5050".to_owned())]]);
//! # Ok::<(), weir::Error>(())
//! ```
//!
//! `docs/tour.md` walks through the source, and `docs/architecture.md` maps it.

// Much of the engine's state is read only by the page. The wasm build, which has the page, reports
// dead code.
#![cfg_attr(not(target_arch = "wasm32"), allow(dead_code, unused_imports))]

mod base;
#[cfg(not(target_arch = "wasm32"))]
mod cli;
mod data;
#[cfg(any(target_arch = "wasm32", test))]
mod draft;
mod engine;
mod export;
mod expr;
mod flink;
mod formats;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod fuzz;
#[cfg(any(target_arch = "wasm32", test))]
mod host;
mod labs;
mod plan;
mod protocol;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod reference;
mod run;
mod scenario;
mod sim;
mod snapshots;
mod spark;
mod sql;
#[cfg(target_arch = "wasm32")]
mod ui;

pub use crate::base::error::Error;
pub use crate::run::Report;
pub use crate::scenario::Scenario;

/// Runs a scenario to its end, without drawing.
pub fn run(scenario: &Scenario) -> Result<Report, Error> {
    let mut run = run::Run::start(scenario)?;
    run.advance_to(sim::Time::NEVER, || true);
    run.report()
}

impl Scenario {
    /// Reads the scenario in a link: a whole address, or its fragment from the `#` on. If the link
    /// names a step of a lesson, the scenario has that step's settings, choices and actions.
    pub fn from_link(link: &str) -> Result<Scenario, Error> {
        run::scenario_of_link(&scenario::link::decode(link)?)
    }
}

/// The entry point of the `weir` binary: the command line natively, and the page in a browser. Not
/// a stable API.
#[doc(hidden)]
pub fn main() -> std::process::ExitCode {
    #[cfg(not(target_arch = "wasm32"))]
    return cli::main();
    #[cfg(target_arch = "wasm32")]
    return ui::main();
}
