//! The `weir` command, which runs the same engine as the page, without drawing.
//!
//! `arguments.rs` declares the subcommands, and `input.rs` puts together the scenario that most of
//! them work on. Each subcommand then returns the text for standard output. Everything is printed
//! through `terminal.rs`, because a scenario's text cannot be trusted.

mod arguments;
mod data_files;
mod examples;
mod export;
mod find_failure;
mod input;
mod output;
mod pairs;
mod progress;
mod tables;
mod terminal;

use std::io;
use std::process::ExitCode;

use arguments::{CliCommand, CommandLine};
use clap::Parser;
use input::ScenarioInput;

use crate::base::error::{Error, Result, comma_list};
use crate::run::{Run, report_json, step_problems};
use crate::scenario::link::{self, LinkView, Shared};
use crate::scenario::{Scenario, lessons};

/// How a subcommand ended.
enum Ending {
    /// It succeeded, with this text for standard output.
    Success(String),
    /// It failed, and has said why on standard error.
    Failure,
    /// It failed, and this JSON for standard output says why.
    JsonFailure(String),
}

pub fn main() -> ExitCode {
    let (text, status) = match execute(CommandLine::parse().command) {
        Ending::Success(text) => (text, ExitCode::SUCCESS),
        Ending::Failure => return ExitCode::FAILURE,
        Ending::JsonFailure(json) => (json, ExitCode::FAILURE),
    };
    if text.is_empty() {
        return status;
    }
    match terminal::print(&text) {
        // A broken pipe is no failure: a reader such as `head` may stop early.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            terminal::print_error(&format!("error: the output cannot be written: {error}"));
            ExitCode::FAILURE
        }
        _ => status,
    }
}

fn execute(command: CliCommand) -> Ending {
    match command {
        CliCommand::Run { input, log, json } => {
            if log {
                for_people(&input, |shared| run_with_log(&shared.scenario))
            } else if json {
                for_programs(&input, run_to_json)
            } else {
                for_people(&input, |shared| run_to_table(&shared.scenario))
            }
        }
        CliCommand::FindFailure {
            input,
            invariant,
            runs,
            json,
        } => {
            let search = |scenario: &Scenario| find_failure::find(scenario, invariant, runs);
            if json {
                return for_programs(&input, |scenario| {
                    Ok(serde_json::json!(search(scenario)?).to_string())
                });
            }
            for_people(&input, |shared| {
                let report = search(&shared.scenario)?;
                warn(&report.warnings);
                Ok(report.to_string())
            })
        }
        CliCommand::Link(input) => for_people(&input, make_link),
        CliCommand::Export { input, options } => {
            for_people(&input, |shared| export::export(&shared.scenario, &options))
        }
        CliCommand::Lessons => Ending::Success(list_lessons()),
    }
}

/// Does a subcommand's work. An error goes to standard error, with its place in the source.
fn for_people(input: &ScenarioInput, work: impl FnOnce(&Shared) -> Result<String>) -> Ending {
    let fail = |error: Error, scenario: Option<&Scenario>| {
        terminal::print_error(&output::diagnostic(&error, scenario));
        Ending::Failure
    };
    let shared = match input.shared() {
        Ok(shared) => shared,
        Err(error) => return fail(error, None),
    };
    match work(&shared) {
        Ok(text) => Ending::Success(text),
        Err(error) => fail(error, Some(&shared.scenario)),
    }
}

/// Does the work of a subcommand with `--json`. An error is JSON too, and goes to standard output.
fn for_programs(input: &ScenarioInput, work: impl FnOnce(&Scenario) -> Result<String>) -> Ending {
    match input.shared().and_then(|shared| work(&shared.scenario)) {
        Ok(json) => Ending::Success(terminal::json(&json)),
        Err(error) => Ending::JsonFailure(terminal::json(&report_json(&Err(error)))),
    }
}

fn run_to_table(scenario: &Scenario) -> Result<String> {
    let report = progress::run_to_end(scenario)?.report()?;
    warn(&report.warnings);
    warn(&step_problems::about_steps(scenario));
    Ok(output::table(&report))
}

fn run_to_json(scenario: &Scenario) -> Result<String> {
    let report = progress::run_to_end(scenario)?.report()?;
    Ok(report_json(&Ok(report)))
}

/// Prints the log itself, because a run that fails has a log too, which leads up to the error.
fn run_with_log(scenario: &Scenario) -> Result<String> {
    let run = progress::run_to_end(scenario)?;
    let _ = terminal::print(&output::log(&run));
    match run.failure {
        Some(error) => Err(error),
        None => Ok(String::new()),
    }
}

fn make_link(shared: &Shared) -> Result<String> {
    let scenario = &shared.scenario;
    // A scenario that cannot be planned gets no link.
    Run::start(scenario)?;
    warn(&step_problems::about_steps(scenario));
    let files: Vec<&String> = scenario.named_files().map(|(name, _)| name).collect();
    if !files.is_empty() {
        let files = comma_list(files);
        terminal::print_error(&format!("note: whoever has the link can read {files}."));
    }
    // A flag may have changed the run, so a digest that came with a link no longer holds.
    let view = LinkView {
        digest: None,
        ..shared.view.clone()
    };
    Ok(link::encode(scenario, &view))
}

fn list_lessons() -> String {
    let lines: Vec<String> = lessons::all()
        .map(|(id, lesson)| format!("{id:<26}{}", lesson.title.unwrap_or_default()))
        .collect();
    lines.join("\n")
}

fn warn(warnings: &[String]) {
    for warning in warnings {
        terminal::warn(warning);
    }
}
