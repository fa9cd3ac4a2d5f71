//! The grammar of the command line. clap makes `--help` out of the doc comments in this file, so
//! they are written for the user.

use clap::{Parser, Subcommand, value_parser};

use super::examples;
use super::export::ExportOptions;
use super::input::ScenarioInput;
use crate::base::invariant::Invariant;
use crate::run::search::USUAL_RUNS;

/// Runs Spark SQL and Flink SQL on a simulated cluster.
#[derive(Parser)]
#[command(version, after_help = examples::OVERVIEW)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: CliCommand,
}

#[derive(Subcommand)]
pub enum CliCommand {
    /// Runs a scenario to its end and prints its result.
    #[command(after_help = examples::RUN)]
    Run {
        #[command(flatten)]
        input: ScenarioInput,
        /// Prints the whole report, as JSON.
        #[arg(long)]
        json: bool,
        /// Prints what happened and why, in place of the result.
        #[arg(long, conflicts_with = "json")]
        log: bool,
    },
    /// Tries seeds and crash points until a run breaks an invariant, and prints the link to that
    /// run.
    #[command(after_help = examples::FIND_FAILURE)]
    FindFailure {
        #[command(flatten)]
        input: ScenarioInput,
        /// What to break. Unset, it is exactly-once for a stream and consistent-cut for processes.
        #[arg(long)]
        invariant: Option<Invariant>,
        /// The most runs to try.
        #[arg(long, default_value_t = USUAL_RUNS, value_parser = value_parser!(u32).range(1..))]
        runs: u32,
        /// Prints the outcome as JSON.
        #[arg(long)]
        json: bool,
    },
    /// Prints the fragment of a link that opens a scenario in the page.
    #[command(after_help = examples::LINK)]
    Link(ScenarioInput),
    /// Writes a folder that runs a scenario on real Spark or Flink: its data, its SQL and run.py.
    #[command(after_help = examples::EXPORT)]
    Export {
        #[command(flatten)]
        input: ScenarioInput,
        #[command(flatten)]
        options: ExportOptions,
    },
    /// Lists the built-in lessons.
    #[command(after_help = examples::LESSONS)]
    Lessons,
}
