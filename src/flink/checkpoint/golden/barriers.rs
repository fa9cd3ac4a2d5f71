//! Plays barriers to one task's barrier handler. Inputs count from 0.
//!
//! | Command | What happens |
//! |---|---|
//! | `task inputs=N handling=block\|count\|record [back_edges=N]` | A fresh task starts |
//! | `barrier input=I id=N` | A barrier is read |
//! | `cancel id=N` | A cancel marker is read |
//! | `abort id=N` | The coordinator says that it has aborted a checkpoint |
//! | `exit input=I` | The sender of an input exits |
//! | `timeout` | The alignment has taken too long |
//!
//! Each prints a line: how the task treats each input afterwards, what it does, and which barriers
//! it still waits for.

use goldenscript::Command;

use super::ScriptResult;
use crate::flink::checkpoint::{Barrier, BarrierEffect, BarrierHandler, Handling, Protocol};
use crate::protocol::CheckpointId;
use crate::sim::Time;

#[derive(Default)]
pub struct BarrierScript(Option<ScriptedTask>);

struct ScriptedTask {
    handler: BarrierHandler,
    inputs: usize,
    handling: Handling,
}

impl goldenscript::Runner for BarrierScript {
    fn run(&mut self, command: &Command) -> ScriptResult<String> {
        if command.name == "task" {
            self.0 = Some(ScriptedTask::start(command)?);
            return Ok(String::new());
        }
        let task = self.0.as_mut().ok_or("a script begins with `task`")?;
        let mut actions: Vec<String> = task.play(command)?.iter().map(describe).collect();
        actions.extend(task.describe_wait());
        if actions.is_empty() {
            actions.push("no checkpoint is under way".into());
        }
        let inputs: Vec<&str> = (0..task.inputs)
            .map(|input| task.treatment(input))
            .collect();
        Ok(format!("[{}] {}\n", inputs.join(", "), actions.join("; ")))
    }
}

impl ScriptedTask {
    fn start(command: &Command) -> ScriptResult<ScriptedTask> {
        let mut arguments = command.consume_args();
        let inputs: usize = arguments
            .lookup_parse("inputs")?
            .ok_or("expected inputs=N")?;
        let back_edges: usize = arguments.lookup_parse("back_edges")?.unwrap_or(0);
        let handling = match arguments
            .lookup("handling")
            .map(|argument| argument.value.as_str())
        {
            Some("block") => Handling::Block,
            Some("count") => Handling::Count,
            Some("record") => Handling::Record,
            _ => return Err("expected handling=block, count or record".into()),
        };
        arguments.reject_rest()?;
        Ok(ScriptedTask {
            handler: BarrierHandler::new(inputs, inputs - back_edges),
            inputs,
            handling,
        })
    }

    fn play(&mut self, command: &Command) -> ScriptResult<Vec<BarrierEffect>> {
        let mut arguments = command.consume_args();
        let input = arguments.lookup_parse("input")?.ok_or("expected input=I");
        let id = arguments
            .lookup_parse("id")?
            .map(CheckpointId)
            .ok_or("expected id=N");
        arguments.reject_rest()?;
        Ok(match command.name.as_str() {
            "barrier" => {
                // The handler goes by the handling that it is told, and never by the protocol.
                let barrier = Barrier {
                    id: id?,
                    protocol: Protocol::Aligned,
                    triggered: Time::START,
                    is_savepoint: false,
                };
                self.handler
                    .on_barrier(Some(input?), barrier, self.handling, Time::START)
            }
            "cancel" => self.handler.on_cancel_marker(id?),
            "abort" => self.handler.on_abort(id?),
            "exit" => self.handler.on_end_of_partition(input?),
            "timeout" => self.handler.on_alignment_timeout(),
            other => return Err(format!("unknown command `{other}`").into()),
        })
    }

    fn treatment(&self, input: usize) -> &'static str {
        if self.handler.is_blocked(input) {
            "BLOCKED"
        } else if self.handler.is_recording(input) {
            "RECORDED"
        } else {
            "read"
        }
    }

    /// Of the newest checkpoint, if there are several.
    fn describe_wait(&self) -> Option<String> {
        let alignment = self.handler.alignment()?;
        let inputs: Vec<String> = alignment
            .awaited()
            .map(|input| format!("input {input}"))
            .collect();
        Some(format!(
            "wait for #{} on {}",
            alignment.barrier.id,
            inputs.join(" and ")
        ))
    }
}

fn describe(effect: &BarrierEffect) -> String {
    match effect {
        BarrierEffect::TakeSnapshot(alignment) => {
            format!("forward #{} and save the state", alignment.barrier.id)
        }
        BarrierEffect::EndRecording => "end this input's recording".into(),
        BarrierEffect::FinishSnapshot(alignment) => {
            format!("acknowledge #{}", alignment.barrier.id)
        }
        BarrierEffect::Decline(id) => format!("decline #{id}"),
    }
}
