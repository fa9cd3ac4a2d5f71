//! Runs the scripts in `testscripts/`. Each makes moves by hand, and prints what the page's log
//! would say about them. Moves are one second apart.
//!
//! | Command | What it does |
//! |---|---|
//! | `> LINE` | Adds a line to the system's text, such as `> process p has 1 token` |
//! | `set KEY=VALUE ...` | Sets `weir.processes.KEY`, such as `fifo=false` |
//! | `send CHANNEL [AMOUNT]` | Sends that amount, or else what the sender offers first |
//! | `deliver CHANNEL [POSITION]` | Delivers the oldest message, or the one at that place from 1 |
//! | `record PART` | Starts the snapshot at a process. With markers off, saves any part. |
//! | `show` | Prints each part as it is and as it was saved, and what the snapshot still lacks |
//! | `reorder` | Prints the run in the order that passes through the snapshot |
//!
//! Run with `UPDATE_GOLDENFILES=1` to rewrite the output under each `---`, and then review it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;

use goldenscript::Command;

use super::view::event_notes;
use super::{ProcessEvent, ProcessMove, ProcessNetwork, ProcessValue, System, SystemPart};
use crate::base::settings::{Engine, Settings};
use crate::sim::Time;

test_each_file::test_each_path! { in "src/snapshots/testscripts" as scripts => run_script }

fn run_script(path: &Path) {
    goldenscript::run(&mut SnapshotScript::default(), path).expect("the script runs");
}

type Printed = Result<String, Box<dyn Error>>;

/// What a script has said so far. A run is a pure function of this, so each command replays it.
#[derive(Default)]
struct SnapshotScript {
    system: String,
    settings: Vec<(String, String)>,
    moves: Vec<(Time, ProcessMove)>,
}

impl goldenscript::Runner for SnapshotScript {
    fn run(&mut self, command: &Command) -> Printed {
        match command.name.as_str() {
            "set" => {
                for argument in &command.args {
                    let key = argument.key.as_ref().ok_or("expected KEY=VALUE")?;
                    self.settings
                        .push((format!("weir.processes.{key}"), argument.value.clone()));
                }
                Ok(String::new())
            }
            "send" | "deliver" | "record" => self.make_move(command),
            "show" => show(&self.replay()?),
            "reorder" => reorder(&self.replay()?),
            // Any other line belongs to the system, whose parser refuses what it does not know.
            line => {
                writeln!(self.system, "{line}")?;
                Ok(String::new())
            }
        }
    }
}

impl SnapshotScript {
    /// Plays the moves so far, and stops after the last.
    fn replay(&self) -> Result<ProcessNetwork, Box<dyn Error>> {
        let mut settings = Settings::new(Engine::Processes);
        settings.set("weir.processes.schedule", "hand")?;
        for (key, value) in &self.settings {
            settings.set(key, value)?;
        }
        let mut network = ProcessNetwork::new(
            System::parse(&self.system)?,
            settings,
            0,
            self.moves.clone(),
        )?;
        for _ in &self.moves {
            network.step();
        }
        Ok(network)
    }

    fn make_move(&mut self, command: &Command) -> Printed {
        let before = self.replay()?;
        let at = Time::from_millis(1_000 * (self.moves.len() as u64 + 1));
        self.moves.push((at, parse_move(command, &before.system)?));

        let after = self.replay()?;
        let mut output = String::new();
        for timed in after.trace.since(before.trace.len()) {
            let note = event_notes::note(&timed.event, &after.system);
            writeln!(output, "{}", note.title)?;
            let is_routine = matches!(
                timed.event,
                ProcessEvent::Sent { .. }
                    | ProcessEvent::Received {
                        overtaken: None,
                        ..
                    }
            );
            if !is_routine {
                writeln!(output, "    {}", note.why)?;
            }
        }
        Ok(output)
    }
}

fn parse_move(command: &Command, system: &System) -> Result<ProcessMove, Box<dyn Error>> {
    let mut arguments = command.consume_args();
    let target = &arguments.next_pos().ok_or("expected a target")?.value;
    let number: Option<u64> = arguments
        .next_pos()
        .map(|number| number.parse())
        .transpose()?;
    arguments.reject_rest()?;
    Ok(match command.name.as_str() {
        "send" => ProcessMove::Send(
            system.channel_named(target)?,
            number.map(ProcessValue::Amount),
        ),
        "deliver" => {
            let position = number.unwrap_or(1) as usize - 1;
            ProcessMove::Deliver(system.channel_named(target)?, position)
        }
        _ => ProcessMove::Record(system.find(target).ok_or("no such part")?),
    })
}

fn show(network: &ProcessNetwork) -> Printed {
    let system = &*network.system;
    let mut output = format!("{:<8}{:<20}saved\n", "", "now");
    for part in system.parts() {
        let now = match part {
            SystemPart::Process(process) => system.show(network.states[process.0]),
            SystemPart::Channel(channel) => system.show_messages(&network.channels[channel.0]),
        };
        let saved = network.snapshot.show(system, part).unwrap_or("-".into());
        writeln!(output, "{:<8}{now:<20}{saved}", system.name(part))?;
    }
    if let Some(shortfall) = network.shortfall() {
        writeln!(
            output,
            "{}",
            event_notes::shortfall(system, &shortfall).sentence()
        )?;
    }
    Ok(output)
}

fn reorder(network: &ProcessNetwork) -> Printed {
    let system = &*network.system;
    let reordering = network.reordered().ok_or("the snapshot is not complete")?;
    let mut lines = Vec::new();
    for event in &reordering.events {
        let process = &system[event.process].name;
        let verb = if event.is_send() { "sends" } else { "receives" };
        let message = system.show_message(&event.message);
        lines.push(format!(
            "{process} {verb} {message} (really at {})",
            event.at
        ));
    }
    lines.insert(reordering.before_cut, "== the cut ==".into());
    lines.push(event_notes::reordering(system, &reordering).sentence());
    Ok(lines.join("\n"))
}
