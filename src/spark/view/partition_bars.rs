//! The foot of a stage's card: the partitions that it wrote, and the tasks that read them.

use super::card_stack::{Drawn, PAD};
use super::partition_marks::{Axes, skew_of, task_classes};
use super::stage_cards::Picture;
use super::stage_tree::StageCard;
use crate::base::units::counted;
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font};
use crate::spark::physical::Read;

const BARS_HEIGHT: f64 = 34.0;
const FUNNEL_HEIGHT: f64 = 13.0;
const TASK_HEIGHT: f64 = 14.0;

pub fn add(
    drawn: &mut Drawn,
    card: &StageCard<'_>,
    reader: Option<&StageCard<'_>>,
    picture: &Picture<'_>,
) {
    drawn.height += BARS_HEIGHT;
    let (partitions, width, tallest) = (
        card.top.partitions() as usize,
        drawn.inner_width(),
        picture.largest_partition,
    );
    let axes = Axes {
        left: PAD,
        width,
        partitions,
        floor: drawn.height,
        reach: -BARS_HEIGHT,
        tallest,
        task_width_max: 24.0,
    };
    let reads = card
        .reads
        .filter(|reads| !reads.iter().any(Read::is_local))
        .unwrap_or_default();
    drawn.shapes.push(axes.bars(card.partition_sizes()));

    if let Some(stage) = card
        .stage
        .filter(|_| (1..=axes.room()).contains(&reads.len()))
    {
        let top = axes.floor + FUNNEL_HEIGHT;
        drawn.shapes.push(axes.funnels(reads, stage, top));
        let reading =
            reader.filter(|reader| reader.inputs.iter().any(|input| std::ptr::eq(input, card)));
        let classes = task_classes(
            reading.and_then(|reader| reader.stage),
            reads.len(),
            picture,
        );
        for (task, (class, ink)) in classes.into_iter().enumerate() {
            let (left, width) = axes.task(task, reads.len());
            drawn.shapes.push(rect(
                point(left, top),
                width,
                TASK_HEIGHT,
                (width / 4.0).min(3.0),
                class,
            ));
            if Font::Tiny.width(&(reads.len() - 1).to_string()) < width {
                drawn.shapes.push(Font::Tiny.at(
                    point(left + width / 2.0, top + 10.5),
                    Anchor::Middle,
                    ink,
                    task.to_string(),
                ));
            }
        }
        drawn.height = top + TASK_HEIGHT;
    }
    let skew = card
        .stage
        .and_then(|stage| skew_of(stage, picture.execution));
    drawn
        .shapes
        .extend(skew.map(|skew| axes.level(skew.threshold, "threshold")));
    let caption = match (skew, reads.len() as u64) {
        (Some(skew), _) => format!("skewed: {} > {}", skew.largest, skew.threshold),
        (None, 0) => format!("bytes in each of {partitions} partitions"),
        (None, tasks) => format!(
            "{partitions} partitions, read by {}",
            counted(tasks, "task")
        ),
    };
    drawn.shapes.push(Font::Small.within(
        point(PAD, drawn.height + 15.0),
        width,
        "muted",
        &caption,
    ));
    drawn.height += 19.0;
}
