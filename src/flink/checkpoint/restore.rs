//! Deals a checkpoint's files out to new tasks, at whatever parallelism those have.

use super::{CompletedCheckpoint, InFlight, OmittedStep, OperatorSnapshot, SubtaskState};
use crate::base::sorting::Sorting;
use crate::data::Row;
use crate::flink::connectors::ExternalSink;
use crate::flink::failover::Outage;
use crate::flink::graph::{Exchange, JobPlan};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::runtime::{ExecutionGraph, ExecutionState, PendingInput, Task, TaskRole};
use crate::flink::state::{KeyGroup, KeyNamespace, ListState, Owners, StateId};
use crate::flink::time::Watermark;
use crate::sim::Time;

/// What one old subtask left.
type Saved<'a> = (&'a SubtaskState, OperatorSnapshot, Vec<InFlight>);

/// Where one new task stands among the subtasks of its vertex, old and new.
#[derive(Clone, Copy)]
struct Heir<'a> {
    index: u32,
    subtasks: u32,
    /// The old subtask whose copy it takes, of what was broadcast to them all.
    twin: u32,
    owners: &'a Owners,
}

impl Heir<'_> {
    fn owns(self, lane: Lane) -> bool {
        match lane {
            _ if self.subtasks == 1 => true,
            Lane::KeyGroup(group) => self.owners.of(group) == self.index,
            Lane::Partition(partition) => partition % self.subtasks == self.index,
        }
    }

    /// Its share of rows that were in flight. They go where the next rows of their key will, and so
    /// stay ahead of them.
    fn share(
        self,
        part: &SubtaskState,
        InFlight { edge, changes, .. }: &InFlight,
        blueprint: &JobPlan,
    ) -> Changes {
        let is_own = |row: &u32| match &blueprint.graph.edge(*edge).exchange {
            Exchange::Broadcast => part.task.index == self.twin,
            Exchange::Hash(types) => self.owns(Lane::KeyGroup(
                blueprint
                    .grouping(part.task.vertex)
                    .of(changes.rows.cells(*row as usize), types),
            )),
            Exchange::Forward | Exchange::Rebalance | Exchange::Spread(_) => {
                self.owns(changes.meta[*row as usize].lane)
            }
        };
        let mut share = changes.take(&(0..changes.len() as u32).filter(is_own).collect::<Vec<_>>());
        share.meta.iter_mut().for_each(|meta| {
            *meta = RowMeta {
                is_replay: true,
                ..*meta
            }
        });
        share
    }
}

impl ExecutionGraph {
    /// Starts the tasks that an outage stopped, from a checkpoint or from nothing.
    pub(crate) fn bring_up(
        &mut self,
        outage: &Outage,
        checkpoint: Option<&CompletedCheckpoint>,
        blueprint: &JobPlan,
    ) {
        for tasks in self
            .tasks
            .chunk_by_mut(|a, b| a.subtask.vertex == b.subtask.vertex)
        {
            let (vertex, subtasks) = (tasks[0].subtask.vertex, tasks.len() as u32);
            let parts = checkpoint
                .iter()
                .flat_map(|it| it.parts.iter())
                .filter(|part| part.task.vertex == vertex);
            let files: Vec<Saved<'_>> = parts
                .map(|it| (it, it.read(), it.read_in_flight()))
                .collect();
            for task in tasks
                .iter_mut()
                .filter(|task| outage.includes(task.subtask))
            {
                (task.life, task.restored) = (ExecutionState::Running, checkpoint.map(|it| it.id));
                let index = task.subtask.index;
                let heir = Heir {
                    index,
                    subtasks,
                    twin: index % files.len().max(1) as u32,
                    owners: self.layout.owners(vertex),
                };
                for (part, snapshot, in_flight) in &files {
                    task.restore_state(part, snapshot, heir, blueprint);
                    let shares = in_flight.iter().map(|run| {
                        (
                            blueprint.graph.edge(run.edge).port,
                            heir.share(part, run, blueprint),
                        )
                    });
                    let shares = shares.filter(|(_, changes)| changes.len() > 0);
                    task.stored
                        .extend(shares.map(|(port, changes)| PendingInput::Rows {
                            input: None,
                            port,
                            changes,
                        }));
                }
                task.restore_lists(&files, heir);
                task.restore_files(&files, heir);
                task.restore_watermark(files.iter().map(|(_, snapshot, _)| snapshot));
            }
        }
    }
}

impl Task {
    fn restore_state(
        &mut self,
        part: &SubtaskState,
        snapshot: &OperatorSnapshot,
        heir: Heir<'_>,
        blueprint: &JobPlan,
    ) {
        match (snapshot, &mut self.role) {
            (OperatorSnapshot::Source(positions), TaskRole::Source(_, reader)) => {
                for cursor in &mut reader.cursors {
                    let saved = positions
                        .iter()
                        .find(|(partition, _)| *partition as usize == cursor.partition);
                    cursor.position = saved.map_or(cursor.position, |(_, position)| *position);
                }
            }
            (
                OperatorSnapshot::Keyed {
                    groups, late_rows, ..
                },
                TaskRole::Keyed(_, state),
            ) => {
                let is_own = |group: KeyGroup| match group {
                    KeyGroup::BROADCAST_STATE => part.task.index == heir.twin,
                    KeyGroup::OPERATOR_STATE => false,
                    group => heir.owns(Lane::KeyGroup(group)),
                };
                let has_timers = blueprint.checkpoints.omission != Some(OmittedStep::Timers);
                for (group, saved) in groups.iter().filter(|(group, _)| is_own(*group)) {
                    state.import(
                        *group,
                        if has_timers {
                            saved.clone()
                        } else {
                            saved.without_timers()
                        },
                    );
                }
                self.late_rows += if heir.index == 0 { *late_rows } else { 0 };
            }
            (OperatorSnapshot::FileSink { file, changes, .. }, TaskRole::Sink(writer)) => {
                if part.task.index % heir.subtasks == heir.index {
                    writer.resume(*file, changes);
                }
            }
            (OperatorSnapshot::Sink(_) | OperatorSnapshot::Stateless, _) => {}
            _ => unreachable!("a vertex restores what it saved"),
        }
    }

    /// Operator state. At the same parallelism each subtask has its own lists back. At another, all
    /// the subtasks' lists of one name are put end to end, and cut evenly.
    fn restore_lists(&mut self, saved: &[Saved<'_>], heir: Heir<'_>) {
        let (TaskRole::Keyed(_, state), own) = (
            &mut self.role,
            KeyNamespace::of_group(KeyGroup::OPERATOR_STATE),
        ) else {
            return;
        };
        let mut entries: Vec<(StateId, u32, &Row)> = Vec::new();
        for (part, snapshot, _) in saved {
            let OperatorSnapshot::Keyed { groups, .. } = snapshot else {
                continue;
            };
            let lists = groups
                .iter()
                .flat_map(|(_, group)| group.operator_list_elements());
            entries.extend(lists.map(|(map, row)| (map, part.task.index, row)));
        }
        entries.order_by_key(|(map, subtask, _)| (*map, *subtask));
        for list in entries.chunk_by(|a, b| a.0 == b.0) {
            for (place, (map, subtask, row)) in (0..).zip(list) {
                let evenly = (place * u64::from(heir.subtasks) / list.len() as u64) as u32;
                if heir.index
                    == if saved.len() as u32 == heir.subtasks {
                        *subtask
                    } else {
                        evenly
                    }
                {
                    state.update(&own, |maps| {
                        ListState::<Row>::new(*map).add(maps, (*row).clone())
                    });
                }
            }
        }
    }

    /// An LSM tree keeps its files, and need not upload them again, unless keys have changed owner.
    /// Then it is written anew.
    fn restore_files(&mut self, saved: &[Saved<'_>], heir: Heir<'_>) {
        let TaskRole::Keyed(_, state) = &mut self.role else {
            return;
        };
        if state.lsm_tree().is_none() {
            return;
        }
        let has_stayed = |(part, snapshot, _): &Saved<'_>| {
            let OperatorSnapshot::Keyed { groups, .. } = snapshot else {
                return true;
            };
            let mut keyed = groups
                .iter()
                .filter(|(group, _)| *group < KeyGroup::OPERATOR_STATE);
            keyed.all(|(group, _)| {
                Heir {
                    index: part.task.index,
                    ..heir
                }
                .owns(Lane::KeyGroup(*group))
            })
        };
        let is_as_it_was = saved.len() as u32 == heir.subtasks && saved.iter().all(has_stayed);
        match saved
            .iter()
            .find(|(part, ..)| part.task.index == heir.index && is_as_it_was)
        {
            Some((part, ..)) => state.finish_restore(Some(part.read_files())),
            None => state.finish_restore(None),
        }
    }

    /// An operator that saves its watermark takes the least of all its subtasks', unless that is
    /// the end of time.
    fn restore_watermark<'a>(&mut self, snapshots: impl Iterator<Item = &'a OperatorSnapshot>) {
        let TaskRole::Keyed(operator, _) = &self.role else {
            return;
        };
        let saved = snapshots.filter_map(|it| {
            if let OperatorSnapshot::Keyed { watermark, .. } = it {
                Some(*watermark)
            } else {
                None
            }
        });

        if let Some(time) = saved
            .min()
            .filter(|time| operator.logic().traits().restores_watermark && time.is_finite())
        {
            // The tasks after this one start with no watermark, and must hear it again.
            self.watermark = Watermark { time, set_by: None };
            self.stored.push_back(PendingInput::Timers {
                then_passes_watermark: true,
            });
        }
    }
}

impl ExternalSink {
    /// Commits the transactions that a checkpoint holds, whichever subtask prepared them. Gives the
    /// rows newly shown.
    pub(crate) fn commit_again(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        outage: &Outage,
        now: Time,
    ) -> u64 {
        let sink = checkpoint.parts.iter().map(|part| part.task.vertex).max();
        let mut shown = 0;
        for part in checkpoint
            .parts
            .iter()
            .filter(|part| Some(part.task.vertex) == sink && outage.includes(part.task))
        {
            let (OperatorSnapshot::Sink(prepared) | OperatorSnapshot::FileSink { prepared, .. }) =
                part.read()
            else {
                unreachable!("the sink is last")
            };
            shown += prepared
                .iter()
                .map(|transaction| self.commit(part.task.index, transaction, now))
                .sum::<u64>();
        }
        shown
    }
}
