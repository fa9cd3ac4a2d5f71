//! Moving key groups between the subtasks of a running operator.
//!
//! Flink gives a key group another owner only by restarting the job. The textbook strategies differ
//! in how much less than the whole job they hold up:
//!
//! | Strategy | What waits | For |
//! |---|---|---|
//! | Stop and restart | The whole job | A savepoint, a deployment, and all groups to cross the link |
//! | Partial pause | The operator | All groups to cross the link |
//! | Pro-active | The rows of the groups | A replica, which is there already, to replay what it has missed |
//! | Fluid | The rows of a few groups at a time | Just those groups to cross the link |
//!
//! The last three go in *legs*. A fluid move has many, and the other two have one each:
//!
//! 1. The senders begin to route by the new owners, and put a marker in their channels at that
//!    point.
//! 2. An old owner that has read all its markers has seen its last row of those groups, and ships
//!    them.
//! 3. The new owner holds their rows back until the state has arrived.
//!
//! A leg and a checkpoint never overlap, so a snapshot has each group exactly once. A crash needs
//! no protocol of its own: the job comes back from a checkpoint, under the new owners.
//!
//! Read `migrator.rs` first. `leg.rs` follows the state on its way, and `handover.rs` is one task's
//! part.

mod handover;
mod leg;
mod migrator;
mod obstacles;

pub use handover::Handover;
pub use migrator::{Migration, Migrator};

#[cfg(test)]
mod tests {
    use crate::base::settings::MIGRATION;
    use crate::run::{Run, World};
    use crate::scenario::lessons;

    /// Each key group that has state, with the index of the subtask that holds it, in order.
    fn holders(run: &Run) -> Vec<(u32, u32)> {
        let World::Stream(stream) = &run.world else {
            unreachable!("the lesson is a stream")
        };
        let mut holders = Vec::new();
        for task in stream.job().execution_graph().tasks() {
            if let Some(state) = task.keyed_state() {
                holders.extend(
                    state
                        .export()
                        .keys()
                        .map(|group| (group.0, task.subtask().index)),
                );
            }
        }
        holders.sort();
        holders
    }

    #[test]
    fn no_group_ever_has_state_in_two_subtasks() {
        for strategy in ["stop-and-restart", "partial-pause", "pro-active", "fluid"] {
            let mut scenario = lessons::find("state-migration").unwrap();
            scenario
                .settings
                .insert(MIGRATION.key.into(), strategy.into());
            let mut run = Run::start(&scenario).unwrap();
            while !run.is_over() {
                run.step();
                let are_distinct =
                    holders(&run).is_sorted_by(|(earlier, _), (later, _)| earlier < later);
                assert!(are_distinct, "{strategy} at {}", run.now());
            }
            for (group, holder) in holders(&run) {
                assert_eq!(holder, u32::from(group >= 8), "{strategy}");
            }
        }
    }
}
