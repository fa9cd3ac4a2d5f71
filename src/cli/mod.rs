//! The `weir` command.

mod data_files;
mod examples;
mod export;
mod find_failure;
mod input;
mod output;
mod progress;
mod tables;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use input::ScenarioInput;

use crate::base::error::{Result, comma_list};
use crate::base::invariant::Invariant;
use crate::run::search::USUAL_RUNS;
use crate::run::{Run, report_json, step_problems};
use crate::scenario::link::{self, LinkView, Shared};
use crate::scenario::{Scenario, lessons};

const EXAMPLES: &str = "\
Examples:
  weir lessons
  weir run --lesson adaptive-join
  weir run clicks.toml --set parallelism.default=3 --json
  weir run --mode batch --table sales=sales.csv --sql 'SELECT shop, sum(amount) FROM sales GROUP \
                        BY shop'
  weir link clicks.toml
  weir export clicks.toml --out clicks
  weir find-failure --lesson barriers --set execution.checkpointing.mode=AT_LEAST_ONCE

A scenario file such as clicks.toml comes from the File tab of the page, or is written by hand.

Exit status: 0 on success, 1 if the scenario is refused or its query fails, 2 for a wrong call.";

/// Runs Spark SQL and Flink SQL on a simulated cluster.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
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
        #[arg(long, default_value_t = USUAL_RUNS, value_parser = clap::value_parser!(u32).range(1..))]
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
        options: export::ExportOptions,
    },
    /// Lists the built-in lessons.
    #[command(after_help = examples::LESSONS)]
    Lessons,
}

pub fn main() -> ExitCode {
    let (text, succeeded) = match Arguments::parse().command {
        Command::Run {
            input, log: true, ..
        } => attempt(&input, |Shared { scenario, .. }| {
            let run = progress::run_to_end(scenario)?;
            // A run that fails has a story too, and it leads up to the error.
            let _ = terminal::print(&output::log(&run));
            run.failure.map_or(Ok(String::new()), Err)
        }),
        Command::Run {
            input, json: true, ..
        } => {
            let outcome = input
                .scenario()
                .and_then(|scenario| progress::run_to_end(&scenario)?.report());
            (terminal::json(&report_json(&outcome)), outcome.is_ok())
        }
        Command::Run { input, .. } => attempt(&input, |Shared { scenario, .. }| {
            let report = progress::run_to_end(scenario)?.report()?;
            warn(&report.warnings);
            warn(&step_problems::about_steps(scenario));
            Ok(output::table(&report))
        }),
        Command::FindFailure {
            input,
            invariant,
            runs,
            json,
        } => {
            let find = |scenario: &Scenario| find_failure::find(scenario, invariant, runs);
            match json.then(|| input.scenario().and_then(|scenario| find(&scenario))) {
                Some(Ok(outcome)) => (
                    terminal::json(&serde_json::json!(outcome).to_string()),
                    true,
                ),
                Some(Err(error)) => (terminal::json(&report_json(&Err(error))), false),
                None => attempt(&input, |shared| {
                    let outcome = find(&shared.scenario)?;
                    warn(&outcome.warnings);
                    Ok(outcome.to_string())
                }),
            }
        }
        Command::Link(input) => attempt(&input, |Shared { scenario, view, .. }| {
            Run::start(scenario)?;
            warn(&step_problems::about_steps(scenario));
            let files: Vec<&String> = scenario.named_files().map(|(name, _)| name).collect();
            if !files.is_empty() {
                terminal::print_error(&format!(
                    "note: whoever has the link can read {}.",
                    comma_list(files)
                ));
            }
            // A flag may have changed the run, so a digest that came with a link no longer holds.
            Ok(link::encode(
                scenario,
                &LinkView {
                    digest: None,
                    ..view.clone()
                },
            ))
        }),
        Command::Export { input, options } => {
            attempt(&input, |shared| export::export(&shared.scenario, &options))
        }
        Command::Lessons => {
            let lines: Vec<String> = lessons::all()
                .map(|(id, lesson)| format!("{id:<26}{}", lesson.title.unwrap_or_default()))
                .collect();
            (lines.join("\n"), true)
        }
    };
    match if text.is_empty() {
        Ok(())
    } else {
        terminal::print(&text)
    } {
        // A reader such as `head` may stop early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            terminal::print_error(&format!("error: the output cannot be written: {error}"));
            ExitCode::FAILURE
        }
        _ if succeeded => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| terminal::warn(warning));
}

/// What to print, and whether it worked. A failure is shown on standard error.
fn attempt(input: &ScenarioInput, work: impl FnOnce(&Shared) -> Result<String>) -> (String, bool) {
    let shared = input.shared();
    match shared.as_ref().map_err(Clone::clone).and_then(work) {
        Ok(text) => (text, true),
        Err(error) => {
            terminal::print_error(&output::diagnostic(
                &error,
                shared.as_ref().ok().map(|shared| &shared.scenario),
            ));
            (String::new(), false)
        }
    }
}
