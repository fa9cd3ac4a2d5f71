//! Plays requests, acknowledgements and timeouts to a checkpoint coordinator.
//!
//! | Command | What happens |
//! |---|---|
//! | `job tasks=N [KEY=VALUE ...]` | A job starts, with these `execution.checkpointing.` settings |
//! | `wait ms=N` | Time passes |
//! | `request periodic\|savepoint\|rescale` | A checkpoint is wanted |
//! | `ack id=N task=I` | A task acknowledges |
//! | `decline id=N task=I` | A task gives a checkpoint up |
//! | `expire id=N` | A checkpoint's timeout passes |
//! | `exit task=I` | A task that has finished exits |
//!
//! As the driver does after every event, each command ends by trying the most urgent request.

use std::fmt::Write;

use goldenscript::Command;

use super::ScriptResult;
use crate::base::settings::{Engine, Settings};
use crate::flink::checkpoint::{
    AbortReason, Acknowledgement, CheckpointConfig, CheckpointCoordinator, CheckpointRefusal,
    CheckpointTrigger, OperatorSnapshot, SubtaskState,
};
use crate::protocol::{CheckpointId, Subtask, VertexId};
use crate::sim::{Duration, Time};

#[derive(Default)]
pub struct CoordinatorScript(Option<ScriptedJob>);

struct ScriptedJob {
    coordinator: CheckpointCoordinator,
    config: CheckpointConfig,
    running_tasks: u32,
    now: Time,
    /// What the current command has printed.
    story: String,
}

impl goldenscript::Runner for CoordinatorScript {
    fn run(&mut self, command: &Command) -> ScriptResult<String> {
        if command.name == "job" {
            self.0 = Some(ScriptedJob::start(command)?);
            return Ok(String::new());
        }
        let job = self.0.as_mut().ok_or("a script begins with `job`")?;
        job.play(command)?;
        job.try_next_request(command.name == "request")?;
        Ok(std::mem::take(&mut job.story))
    }
}

impl ScriptedJob {
    fn start(command: &Command) -> ScriptResult<ScriptedJob> {
        let mut arguments = command.consume_args();
        let running_tasks = arguments.lookup_parse("tasks")?.ok_or("expected tasks=N")?;
        let mut settings = Settings::new(Engine::Flink);
        for setting in arguments.rest() {
            let key = setting.key.as_ref().ok_or("expected KEY=VALUE")?;
            settings.set(&format!("execution.checkpointing.{key}"), &setting.value)?;
        }
        Ok(ScriptedJob {
            coordinator: CheckpointCoordinator::default(),
            config: CheckpointConfig::new(&settings, None)?,
            running_tasks,
            now: Time::START,
            story: String::new(),
        })
    }

    fn play(&mut self, command: &Command) -> ScriptResult<()> {
        let mut arguments = command.consume_args();
        let id = arguments
            .lookup_parse("id")?
            .map(CheckpointId)
            .ok_or("expected id=N");
        let task = arguments
            .lookup_parse("task")?
            .map(subtask)
            .ok_or("expected task=I");
        match command.name.as_str() {
            "wait" => {
                let millis = arguments.lookup_parse("ms")?.ok_or("expected ms=N")?;
                self.now = self.now + Duration::millis(millis);
            }
            "request" => {
                let trigger = match arguments.next_pos().map(|argument| argument.value.as_str()) {
                    Some("periodic") => CheckpointTrigger::Periodic,
                    Some("savepoint") => CheckpointTrigger::Savepoint,
                    Some("rescale") => CheckpointTrigger::Rescale(2),
                    _ => return Err("expected periodic, savepoint or rescale".into()),
                };
                self.coordinator.request(trigger);
            }
            "ack" => self.acknowledge(id?, task?)?,
            "decline" => self.abort(id?, AbortReason::Declined(task?))?,
            "expire" => self.expire(id?)?,
            "exit" => {
                self.coordinator.on_task_exited(state_of(task?));
                self.running_tasks -= 1;
            }
            other => return Err(format!("unknown command `{other}`").into()),
        }
        arguments.reject_rest()
    }

    /// A request that has to wait says so only when it is new.
    fn try_next_request(&mut self, is_new: bool) -> ScriptResult<()> {
        let Some(trigger) = self.coordinator.next_request() else {
            return Ok(());
        };
        let noun = trigger.noun();
        match self.coordinator.objection(trigger, &self.config, self.now) {
            None => {
                let barrier =
                    self.coordinator
                        .start(trigger, &self.config, self.running_tasks, self.now);
                let protocol = barrier.protocol.name();
                writeln!(
                    self.story,
                    "{noun} #{} starts at {} ms, {protocol}",
                    barrier.id,
                    self.now.millis()
                )?;
            }
            Some(why) if !why.keeps_request() => {
                self.coordinator.withdraw(trigger);
                writeln!(self.story, "the {noun} is dropped: {}", explain(why))?;
            }
            Some(why) if is_new => writeln!(self.story, "the {noun} waits: {}", explain(why))?,
            Some(_) => {}
        }
        Ok(())
    }

    fn acknowledge(&mut self, id: CheckpointId, task: Subtask) -> ScriptResult<()> {
        let was_pending = self.coordinator.pending_states(id).is_some();
        let ack = Acknowledgement {
            id,
            state: state_of(task),
            first_barrier: self.now,
            alignment: Duration::ZERO,
            blocked: Duration::ZERO,
            overtaken_rows: 0,
        };
        let Some(completed) = self.coordinator.acknowledge(ack, self.now) else {
            let stats = self.coordinator.stats(id).ok_or("no such checkpoint")?;
            if was_pending {
                writeln!(
                    self.story,
                    "#{id} has {} of {} acknowledgements",
                    stats.acknowledged, stats.needed
                )?;
            } else {
                writeln!(
                    self.story,
                    "#{id} is not pending, so its acknowledgement is ignored"
                )?;
            }
            return Ok(());
        };

        let tasks: Vec<u32> = completed
            .states
            .iter()
            .map(|state| state.subtask().index)
            .collect();
        writeln!(
            self.story,
            "#{id} is COMPLETE, with the states of tasks {tasks:?}"
        )?;
        for older in self.coordinator.subsumed_by(id) {
            self.abort(older, AbortReason::Subsumed(id))?;
        }
        Ok(())
    }

    fn abort(&mut self, id: CheckpointId, reason: AbortReason) -> ScriptResult<()> {
        self.coordinator
            .abort(id, reason, 0, self.now)
            .ok_or("that checkpoint is not pending")?;
        Ok(writeln!(self.story, "#{id} is aborted: {}", reason.name())?)
    }

    fn expire(&mut self, id: CheckpointId) -> ScriptResult<()> {
        self.abort(id, AbortReason::Expired)?;
        if let Some(count) = self.coordinator.count_expiry(id, &self.config) {
            let tolerated = self.config.tolerable_failures;
            writeln!(
                self.story,
                "the job FAILS OVER: {count} expired in a row, {tolerated} tolerated"
            )?;
        }
        Ok(())
    }
}

fn subtask(index: u32) -> Subtask {
    Subtask {
        vertex: VertexId(0),
        index,
    }
}

fn state_of(task: Subtask) -> SubtaskState {
    SubtaskState::new(task, &OperatorSnapshot::Stateless)
}

fn explain(refusal: CheckpointRefusal) -> String {
    match refusal {
        CheckpointRefusal::Pending(oldest) => format!("#{oldest} is still pending"),
        CheckpointRefusal::Stopping(savepoint) => format!("the job is stopping at #{savepoint}"),
        CheckpointRefusal::TooSoon(until) => {
            format!("the minimum pause lasts until {} ms", until.millis())
        }
        other => unreachable!("only the driver knows of {other:?}"),
    }
}
