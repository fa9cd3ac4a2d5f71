//! The stateless operators that a task runs on its own output: those for all its edges, then those
//! for each.

use super::stream_task::StepOutput;
use super::task::Task;
use crate::base::error::Result;
use crate::data::Row;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::graph::{JobPlan, OperatorId};
use crate::flink::network::{Changes, StreamElement};
use crate::flink::operators::{StatelessOperator, TaskClocks};
use crate::labs::load::Controls;
use crate::sim::Duration;

impl Task {
    /// Takes elements through the chained operators. Those see the watermark that has gone out
    /// before each row.
    pub(crate) fn pass_on(
        &mut self,
        elements: Vec<StreamElement>,
        (blueprint, controls): (&JobPlan, &mut Controls),
        readings: TaskClocks,
        work: &mut StepOutput,
    ) -> Result<()> {
        let (vertex, head) = (
            blueprint.graph.vertex(self.subtask.vertex),
            OperatorId(self.subtask.vertex.0),
        );
        for (side, changes) in std::mem::take(&mut work.aside) {
            self.branch((side, &changes), (blueprint, controls), readings, work)?;
        }
        for mut element in elements {
            match &mut element {
                StreamElement::Watermark(watermark) => self.sent_watermark = watermark.time,
                StreamElement::Rows(changes) => {
                    let readings = TaskClocks {
                        watermark: self.sent_watermark,
                        ..readings
                    };
                    controls.count(head, 0, changes.len() as u64, Duration::ZERO);
                    self.apply((head, changes), (blueprint, controls), readings, work)?;
                    if !vertex.branches.is_empty() {
                        self.branch((0, changes), (blueprint, controls), readings, work)?;
                        continue;
                    }
                }
                StreamElement::Idle(is_idle) => self.has_sent_idle = *is_idle,
            }
            let mut passed = Vec::new();
            match &mut self.combiner {
                Some(combiner) => combiner.pass(element, blueprint.dialect, &mut passed)?,
                None => work.output.push((None, element)),
            }
            work.output
                .extend(passed.into_iter().map(|element| (None, element)));
        }
        Ok(())
    }

    /// Gives the rows of one output to each edge that carries it.
    fn branch(
        &self,
        (side, changes): (usize, &Changes),
        (blueprint, controls): (&JobPlan, &mut Controls),
        readings: TaskClocks,
        work: &mut StepOutput,
    ) -> Result<()> {
        let (graph, first, first_fate) = (&blueprint.graph, work.output.len(), work.fates.len());
        for &edge in graph
            .vertex(self.subtask.vertex)
            .branches
            .iter()
            .filter(|edge| graph.edge(**edge).side == side)
        {
            let mut own = changes.clone();
            self.apply(
                (graph.edge_station(edge), &mut own),
                (blueprint, controls),
                readings,
                work,
            )?;
            work.output.push((Some(edge), StreamElement::Rows(own)));
        }
        // A row that takes one branch has not been filtered out by another.
        let passed = || {
            work.output[first..]
                .iter()
                .filter_map(|(_, element)| element.rows())
                .flat_map(|changes| &changes.meta)
        };
        let mut dropped = work.fates.split_off(first_fate);
        dropped.retain(|fate| {
            matches!(fate.verdict, RowOutcome::Shed(_))
                || passed().all(|meta| meta.origin != fate.origin)
        });
        work.fates.extend(dropped);
        Ok(())
    }

    /// Takes rows through the chain behind the head of a vertex, or on an edge.
    fn apply(
        &self,
        (start, changes): (OperatorId, &mut Changes),
        (blueprint, controls): (&JobPlan, &mut Controls),
        readings: TaskClocks,
        work: &mut StepOutput,
    ) -> Result<()> {
        for link in &controls.chains.clone()[start.0] {
            let is_followed = |row: &usize| blueprint.is_followed(changes.meta[*row].origin);
            let mut row_time = link
                .station
                .map_or(Duration::ZERO, |id| blueprint.graph.station(id).row_time);
            let passed =
                if let StatelessOperator::Drop(place) = link.step {
                    let dropper = &mut controls.droppers[place.0];
                    let kept = dropper.keep(changes, blueprint.graph.drop_places[place.0].victims);
                    let shed = (0..changes.len())
                        .filter(|row| kept.binary_search(&(*row as u32)).is_err())
                        .filter(is_followed);
                    work.fates.extend(shed.map(|row| {
                        self.fate(changes.meta[row], Row::new(), RowOutcome::Shed(place))
                    }));
                    row_time = row_time * u64::from(dropper.share > 0.0);
                    changes.take(&kept)
                } else {
                    let passed = link.step.apply(changes, readings)?;
                    let rows = (0..changes.len())
                        .filter(|row| passed.len() < changes.len() && is_followed(row));
                    work.fates.extend(rows.filter_map(|row| {
                        Some(self.fate(
                            changes.meta[row],
                            Row::new(),
                            link.step.objection(changes, row, readings)?,
                        ))
                    }));
                    passed
                };
            if let Some(station) = link.station {
                let spent = self.drag.stretch(row_time * changes.len() as u64);
                work.chained_time += spent;
                controls.count(station, changes.len() as u64, passed.len() as u64, spent);
            }
            *changes = passed;
        }
        Ok(())
    }
}
