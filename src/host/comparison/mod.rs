//! How two runs differ.
//!
//! A run is a pure function of its scenario, so the effect of one change can be shown exactly: run
//! the scenario again without that change, and compare. The page does so in two ways.
//!
//! - A [`BaselineComparison`] runs unasked and unseen, and ends in one sentence, such as "It ends
//!   with 2 rows more than without the crash."
//! - A [`ComparedRun`] is one that the user asked for. It is drawn beside the first run, on the
//!   same clock, and ends in a table of figures.
//!
//! Both compare the results with `verdict.rs`. Read `baseline.rs` first.

mod baseline;
mod compared_run;
mod figures;
mod verdict;

pub use baseline::BaselineComparison;
pub use compared_run::ComparedRun;
pub use figures::ComparedFigure;
pub use verdict::ComparisonVerdict;
