//! Runs the scripts in `testscripts/` on a watermark valve. Inputs count from 0, and times are
//! plain numbers.
//!
//! | Command | What it does |
//! |---|---|
//! | `valve inputs=N` | Starts a valve whose inputs have sent nothing yet |
//! | `watermark input=I time=T` | A watermark arrives |
//! | `idle input=I`, `active input=I` | An input says that it is idle, or is so no longer |
//! | `end input=I` | An input ends, by sending the greatest watermark |
//!
//! Each prints the inputs, and then what became of the output and why. Run with
//! `UPDATE_GOLDENFILES=1` to rewrite the output under each `---`, and then review it.

use std::error::Error;
use std::path::Path;

use goldenscript::Command;

use super::{EventTime, Watermark, WatermarkValve};

test_each_file::test_each_path! { in "src/flink/time/testscripts" as scripts => run_script }

fn run_script(path: &Path) {
    let mut script = ValveScript {
        valve: WatermarkValve::new(0),
        inputs: 0,
    };
    goldenscript::run(&mut script, path).expect("the script runs");
}

struct ValveScript {
    valve: WatermarkValve,
    inputs: usize,
}

impl goldenscript::Runner for ValveScript {
    fn run(&mut self, command: &Command) -> Result<String, Box<dyn Error>> {
        let mut arguments = command.consume_args();
        if command.name == "valve" {
            self.inputs = arguments
                .lookup_parse("inputs")?
                .ok_or("expected inputs=N")?;
            self.valve = WatermarkValve::new(self.inputs);
            arguments.reject_rest()?;
            return Ok(String::new());
        }
        let input = arguments.lookup_parse("input")?.ok_or("expected input=I")?;
        let risen = match command.name.as_str() {
            "watermark" => {
                let time = arguments.lookup_parse("time")?.ok_or("expected time=T")?;
                self.valve.advance(
                    input,
                    Watermark {
                        time: EventTime(time),
                        set_by: None,
                    },
                )
            }
            "idle" => self.valve.set_idle(input, true),
            "active" => self.valve.set_idle(input, false),
            "end" => self.valve.advance(input, Watermark::END),
            other => return Err(format!("unknown command {other}").into()),
        };
        arguments.reject_rest()?;

        let inputs: Vec<String> = (0..self.inputs)
            .map(|input| self.show_input(input))
            .collect();
        let verb = if risen.is_some() {
            "rises to"
        } else {
            "stays at"
        };
        let output = show_time(self.valve.output().time);
        Ok(format!(
            "[{}] output {verb} {output}: {}",
            inputs.join(", "),
            self.reason()
        ))
    }
}

impl ValveScript {
    fn show_input(&self, input: usize) -> String {
        let time = self.valve.input(input).time;
        let status = if self.valve.is_input_idle(input) {
            " idle"
        } else if time < self.valve.output().time {
            " behind"
        } else {
            ""
        };
        show_time(time) + status
    }

    /// Why the output is no further.
    fn reason(&self) -> String {
        if self.valve.output().time == EventTime::END {
            "every input has ended".into()
        } else if self.valve.is_idle() {
            "every open input is idle, so the task is idle too".into()
        } else if let Some(input) = self.valve.held_by() {
            format!("input {input} holds it back")
        } else {
            "no input is ahead of it".into()
        }
    }
}

fn show_time(time: EventTime) -> String {
    match time {
        EventTime::NONE => "none".into(),
        EventTime::END => "end".into(),
        EventTime(time) => time.to_string(),
    }
}
