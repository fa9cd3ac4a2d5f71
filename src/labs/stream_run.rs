//! A Flink job together with the labs that are attached to it.

use std::rc::Rc;

use super::extension::Labs;
use super::planner;
use crate::base::error::Result;
use crate::flink::runtime::{Intervention, Job};
use crate::plan::Script;
use crate::sim::Time;

/// The job does not own its extension, because each calls the other. So the two stand side by side
/// here, and the job borrows the labs for one step at a time. A clone is an independent copy of
/// both.
#[derive(Clone)]
pub struct StreamRun {
    job: Job,
    labs: Labs,
}

impl StreamRun {
    /// Plans a script, and deploys its job.
    pub fn new(script: Rc<Script>, seed: u64) -> Result<StreamRun> {
        let (job_plan, lab_plan) = planner::plan(script, seed)?;
        let job_plan = Rc::new(job_plan);
        let mut labs = Labs::new(job_plan.clone(), lab_plan)?;
        let job = Job::new(job_plan, &mut labs)?;
        Ok(StreamRun { job, labs })
    }

    /// The same job from its start, undisturbed and dropping nothing, over just the rows that this
    /// one has read. Its result is the exact answer by which the accuracy of this one is measured.
    pub fn without_shedding(&self) -> StreamRun {
        let mut labs = self.labs.afresh_without_shedding();
        let job = self.job.rerun_on_rows_read(&mut labs);
        StreamRun { job, labs }
    }

    /// See [`Job::read_as_far_as`].
    pub fn read_as_far_as(&mut self, other: &Job) {
        self.job.read_as_far_as(other);
    }

    /// Handles the job's next event.
    pub fn step(&mut self) -> Result<()> {
        self.job.step(&mut self.labs)
    }

    /// Plans an intervention. It comes after everything else that happens at that moment.
    pub fn inject(&mut self, at: Time, intervention: Intervention) {
        if let Intervention::Extension(planned) = &intervention {
            self.labs.expect_move(planned.clone());
        }
        self.job.inject(at, intervention);
    }

    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn labs(&self) -> &Labs {
        &self.labs
    }
}
