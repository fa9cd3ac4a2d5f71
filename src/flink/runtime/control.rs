//! What an extension may do to a job between two events.
//!
//! Some of these actions call back into the extension, for example to ask whether a checkpoint may
//! start. Those take it as an argument, and an extension passes itself.

use std::rc::Rc;

use super::environment::Environment;
use super::execution_graph::ExecutionGraph;
use super::job::Job;
use crate::base::error::Result;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::extension::Extension;
use crate::flink::graph::Placement;
use crate::flink::network::TaskId;

pub struct JobControl<'a>(&'a mut Job);

impl<'a> JobControl<'a> {
    pub(super) fn new(job: &'a mut Job) -> JobControl<'a> {
        JobControl(job)
    }

    pub fn job(&self) -> &Job {
        self.0
    }

    pub fn graph_and_env(&mut self) -> (&mut ExecutionGraph, &mut Environment) {
        self.0.parts_mut()
    }

    pub fn env(&mut self) -> &mut Environment {
        self.graph_and_env().1
    }

    pub fn request_checkpoint(
        &mut self,
        trigger: CheckpointTrigger,
        extension: &mut dyn Extension,
    ) {
        self.0.master(extension).request_checkpoint(trigger);
    }

    /// Starts a checkpoint that has been waiting, if nothing stands in its way any more.
    pub fn start_requested_checkpoint(&mut self, extension: &mut dyn Extension) -> Result<()> {
        self.0.master(extension).start_requested_checkpoint()
    }

    /// Has the job stop at a savepoint, and start again in another placement.
    pub fn redeploy(&mut self, placement: Placement, extension: &mut dyn Extension) {
        self.0
            .failover_mut()
            .plan_redeployment(Some(Rc::new(placement)));
        self.request_checkpoint(CheckpointTrigger::Redeploy, extension);
    }

    /// Forgets a planned redeployment, whose savepoint has failed.
    pub fn cancel_redeployment(&mut self) {
        self.0.failover_mut().plan_redeployment(None);
    }

    /// Notes the present placement as the one to compare with, before changing it.
    pub fn remember_placement(&mut self) {
        let placement = self.0.execution_graph().placement().clone();
        self.0.failover_mut().remember_placement(placement);
    }

    /// Lets a task pass on the end of its input, now that the extension no longer holds it open.
    pub fn drain_if_finished(&mut self, task: TaskId, extension: &mut dyn Extension) {
        self.0.master(extension).drain_if_finished(task);
    }
}
