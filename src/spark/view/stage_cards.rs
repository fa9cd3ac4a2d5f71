//! The card of one stage: its state, its operators in the order that rows pass them, and the
//! partitions that it wrote.

use std::rc::Rc;

use super::card_stack::{Drawn, PAD};
use super::stage_tree::{CardPart, StageCard};
use super::{join_boxes, operator_boxes, partition_bars};
use crate::base::error::comma_list;
use crate::base::units::{Bytes, counted};
use crate::expr::SubqueryId;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Subject};
use crate::spark::physical::{JoinStrategy, Physical, PhysicalOp, Read};
use crate::spark::{BatchEvent, Execution, StagePhase};

/// What all cards of one picture share.
pub struct Picture<'a> {
    pub execution: &'a Execution,
    /// False for the plan as it was before anything ran.
    pub is_live: bool,
    /// A failure stops every task where it stands.
    pub has_failed: bool,
    /// The partition that sets the scale of all bars.
    pub largest_partition: Bytes,
}

/// Projections only choose columns, and a local read is told by its edge. `explain()` has them all.
pub fn is_shown(node: &Physical) -> bool {
    match &node.op {
        PhysicalOp::Project(_) | PhysicalOp::ColumnarToRow => false,
        PhysicalOp::ShuffleRead(reads) => !reads.iter().any(Read::is_local),
        _ => true,
    }
}

impl StageCard<'_> {
    /// `reader` is the card that this one's rows go to.
    pub fn draw(&self, picture: &Picture<'_>, reader: Option<&StageCard<'_>>, width: f64) -> Drawn {
        let mut drawn = self.heading(picture, width);
        for part in &self.parts {
            match *part {
                CardPart::Side(number) => drawn.add_divider(&format!("side {number}")),
                CardPart::SidesLeftOut(count) => {
                    drawn.add_divider(&format!("and {count} more sides"))
                }
                CardPart::Node(position, node) if self.has_box(position, node) => {
                    let middle = match &node.op {
                        PhysicalOp::Join(join) => {
                            join_boxes::add(&mut drawn, self, position, node, join, picture)
                        }
                        _ => {
                            drawn.fuse(self.fused(position).as_slice());
                            operator_boxes::add(
                                &mut drawn,
                                self,
                                position,
                                node,
                                reader,
                                &picture.execution.script,
                            )
                        }
                    };
                    if drawn.entry_y == 0.0
                        || matches!(node.op, PhysicalOp::Join(_) | PhysicalOp::Union { .. })
                    {
                        drawn.entry_y = middle;
                    }
                    drawn.exit_y = middle;
                }
                CardPart::Node(..) => {}
            }
        }
        drawn.fuse(&[]);
        if drawn.exit_y == 0.0 {
            drawn.exit_y = drawn.add_box("", "Project", None);
            drawn.entry_y = drawn.exit_y;
        }
        if let Some(subquery) = self.subquery {
            let value = value_of(subquery, picture)
                .map_or("runs before the query".into(), |value| format!("= {value}"));
            drawn.add_box(
                "progress tinted-box",
                &format!("Subquery #{}", subquery.0),
                Some(&value),
            );
        }
        if matches!(&self.top.op, PhysicalOp::Exchange(partitioning) if partitioning.partitions > 1)
        {
            partition_bars::add(&mut drawn, self, reader, picture);
        }
        drawn.closed()
    }

    fn heading(&self, picture: &Picture<'_>, width: f64) -> Drawn {
        let (class, status) = self.state(picture);
        let title = match self.stage {
            Some(stage) => format!("Stage {}", stage.id),
            None if self.top.is_exchange() || self.subquery.is_some() => "Stage".into(),
            None => "Last stage".into(),
        };
        let key = format!(
            "{} {} {}",
            self.top.computes().0,
            self.top.name(),
            self.top.output.len()
        );
        let mut drawn = Drawn::new(
            width,
            key,
            class,
            self.stage.map(|stage| Subject::Stage(stage.id)),
        );
        let ink = if class.contains("outlined") {
            "toned"
        } else {
            "muted"
        };
        drawn
            .shapes
            .push(Font::Strong.at(point(PAD, 22.0), Anchor::Start, "", title));
        drawn
            .shapes
            .push(Font::SmallStrong.at(point(width - PAD, 22.0), Anchor::End, ink, status));
        if let factor @ 2.. = self
            .stage
            .map_or(1, |stage| picture.execution.slowed_by(stage.id))
        {
            drawn.add_box("trouble tinted-box", &format!("Slowed {factor}×"), None);
        }
        drawn
    }

    /// The card's class, and the words in its corner.
    fn state(&self, picture: &Picture<'_>) -> (&'static str, String) {
        const BUSY: &str = "stage outlined decision";
        let Some(stage) = self.stage else {
            return (
                "stage planned",
                if picture.has_failed {
                    "never ran"
                } else {
                    "planned"
                }
                .into(),
            );
        };
        match stage.phase {
            _ if self.top.is_reused => (BUSY, "reused".into()),
            StagePhase::Done => (
                "stage outlined progress",
                format!("✓ {}", counted(stage.partitions.into(), "task")),
            ),
            StagePhase::Cancelled => ("stage planned", "cancelled".into()),
            _ if picture.has_failed && self.is_running() => {
                ("stage outlined trouble", "× aborted".into())
            }
            _ if picture.has_failed => ("stage planned", "cancelled".into()),
            _ if stage.tasks_launched == 0 => ("stage", "waiting".into()),
            StagePhase::Sample | StagePhase::Resample => (BUSY, "sampling".into()),
            StagePhase::Merge => (BUSY, "merging".into()),
            StagePhase::Build => (BUSY, "building".into()),
            StagePhase::Run => (
                BUSY,
                format!("{} of {} done", stage.tasks_done, stage.partitions),
            ),
        }
    }

    fn has_box(&self, position: usize, node: &Rc<Physical>) -> bool {
        // A projection is shown after all if its fused group would otherwise be missing from the
        // picture.
        let stands_for_group = || {
            let group = self.fused(position);
            let mut members = self
                .nodes()
                .filter(|(other, _)| self.fused(*other) == group);
            group.is_some() && members.all(|(other, member)| !is_shown(member) && other >= position)
        };
        (is_shown(node) || stands_for_group()) && !self.feeds_merge_join(node)
    }

    /// The sorts and reads under a sort-merge join are drawn with it, as one box for both sides.
    fn feeds_merge_join(&self, node: &Rc<Physical>) -> bool {
        let joins = self.nodes().filter(|(_, join)| {
            join.as_join()
                .is_some_and(|join| join.strategy() == JoinStrategy::SortMerge)
        });
        joins
            .flat_map(|(_, join)| &join.inputs)
            .filter(|input| matches!(input.op, PhysicalOp::Sort { .. }))
            .any(|sort| {
                Rc::ptr_eq(sort, node)
                    || (Rc::ptr_eq(sort.input(), node)
                        && matches!(node.op, PhysicalOp::ShuffleRead(_)))
            })
    }
}

fn value_of(
    wanted: SubqueryId,
    Picture {
        execution, is_live, ..
    }: &Picture<'_>,
) -> Option<String> {
    execution
        .trace
        .iter()
        .filter(|_| *is_live)
        .find_map(|timed| match &timed.event {
            BatchEvent::SubqueryFinished { subquery, row } if *subquery == wanted => {
                let print = |(cell, of)| {
                    execution
                        .script
                        .dialect
                        .print(cell, of)
                        .unwrap_or_else(|| "NULL".into())
                };
                Some(comma_list(row.cells(0).zip(row.types()).map(print)))
            }
            _ => None,
        })
}
