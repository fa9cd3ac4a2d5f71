//! What the labs add to Flink's own log and pictures.
//!
//! Flink's view knows nothing of the labs. It asks through [`ViewExtension`] wherever something of
//! theirs belongs, such as on the card of a task that is paused for a move.

use super::policy::PolicyPicture;
use super::{chain_strip, notes};
use crate::base::units::counted;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::flink::view::extension::{StateInTransit, TaskActivity};
use crate::flink::view::{Caption, ViewExtension};
use crate::labs::load::Handover;
use crate::labs::{LabEvent, LabOperator, LabOperatorEvent, Labs};
use crate::protocol::{Note, Shape, Subtask, VertexId};
use crate::sim::Time;

impl ViewExtension for Labs {
    fn event_note(&self, event: &LabEvent, plan: &JobPlan) -> Note {
        notes::of_event(event, plan, self)
    }

    fn operator_note(&self, event: &LabOperatorEvent, task: Subtask, plan: &JobPlan) -> Note {
        notes::of_operator_event(event, task, plan, self.plan())
    }

    fn has_own_picture(&self, job: &Job) -> bool {
        PolicyPicture::of(job, self).is_some()
    }

    fn deadlocked_tasks(&self) -> Vec<Subtask> {
        self.deadlock()
            .map_or(Vec::new(), |deadlock| deadlock.tasks().to_vec())
    }

    fn task_activity(&self, task: Subtask, now: Time) -> Option<TaskActivity> {
        if let Some(replay) = self.standby(task).and_then(|standby| standby.replay()) {
            let status = if now < replay.begins {
                "crashed"
            } else {
                "replaying"
            };
            return Some(TaskActivity {
                card_class: "task outlined trouble",
                status: Caption::trouble(status),
            });
        }
        let handover = self.handover(task)?;
        Some(TaskActivity {
            card_class: "task outlined decision",
            status: handover_status(handover),
        })
    }

    fn state_in_transit(&self, now: Time) -> Option<StateInTransit> {
        let migration = self.migration()?;
        let parcels = migration.leg()?.parcels();
        let parcel = parcels
            .iter()
            .find(|parcel| (parcel.leaves..parcel.arrives).contains(&now))?;
        let to = migration.to();
        Some(StateInTransit {
            from: Subtask {
                index: parcel.from,
                ..to
            },
            to,
            progress: parcel.progress(now),
            label: format!("key group {}", parcel.group.0),
        })
    }

    fn strip(&self, job: &Job, width: f64) -> Option<Shape> {
        if !self.has_own_picture(job) {
            return None;
        }
        chain_strip::draw(job, self, width)
    }

    /// The stage of a micro-batch goes by the time of its batch.
    fn hides_event_time(&self, vertex: VertexId) -> bool {
        matches!(self.plan().operator(vertex), Some(LabOperator::Stage))
    }
}

fn handover_status(handover: &Handover) -> Caption {
    if handover.pauses() {
        return Caption::trouble("paused for a move");
    }
    match handover.held_rows() {
        0 => Caption::decision("in a move"),
        rows => Caption::trouble(format!("{} held for state", counted(rows, "row"))),
    }
}
