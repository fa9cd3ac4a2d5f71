//! The foot of a stage's card: a bar for each partition that the stage wrote, and, where an
//! adaptive rule has regrouped them, the tasks that read them.

use super::card_canvas::{CARD_PADDING, CardCanvas};
use super::context::PictureContext;
use super::history;
use super::partition_marks::{ReadingTask, ShuffleAxes, task_numbers_fit};
use super::stage_tree::StageCard;
use crate::base::units::counted;
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font};

const BARS_HEIGHT: f64 = 34.0;
const FUNNEL_HEIGHT: f64 = 13.0;
const TASK_HEIGHT: f64 = 14.0;
const TASK_WIDTH_MAX: f64 = 24.0;
const CAPTION_HEIGHT: f64 = 19.0;

/// Adds the foot of `card`, whose rows go to the card `reader`.
pub fn add(
    canvas: &mut CardCanvas,
    card: &StageCard<'_>,
    reader: Option<&StageCard<'_>>,
    context: &PictureContext<'_>,
) {
    canvas.grow(BARS_HEIGHT);
    let partitions = card.top.partitions() as usize;
    let axes = ShuffleAxes {
        left: CARD_PADDING,
        width: canvas.inner_width(),
        partitions,
        floor: canvas.height(),
        reach: -BARS_HEIGHT,
        tallest: context.largest_partition,
        task_width_max: TASK_WIDTH_MAX,
    };
    canvas.push(axes.bars(card.partition_sizes()));

    // A local read goes by mapper, so its tasks have no place under bars of reducers.
    let reads = match card.reads {
        Some(reads) if !card.is_read_locally() => reads,
        _ => &[],
    };
    if let Some(stage) = card.stage
        && axes.can_show_tasks(reads.len())
    {
        canvas.grow(FUNNEL_HEIGHT);
        canvas.push(axes.funnels(reads, stage, canvas.height()));
        // If a broadcast stands between the two cards, the reader's tasks are not the ones drawn
        // here.
        let reads_this_card =
            |reader: &&StageCard<'_>| reader.inputs.iter().any(|input| std::ptr::eq(input, card));
        let reading_stage = reader
            .filter(reads_this_card)
            .and_then(|reader| reader.stage);
        add_tasks(
            canvas,
            &axes,
            &ReadingTask::all(reading_stage, reads.len(), context),
        );
    }

    let skew = card
        .stage
        .and_then(|stage| history::skew_of(context.execution, stage.id));
    let caption = if let Some(skew) = skew {
        canvas.push(axes.level(skew.threshold, "threshold"));
        format!("skewed: {} > {}", skew.largest, skew.threshold)
    } else if reads.is_empty() {
        format!("bytes in each of {partitions} partitions")
    } else {
        let tasks = counted(reads.len() as u64, "task");
        format!("{partitions} partitions, read by {tasks}")
    };
    let baseline = point(CARD_PADDING, canvas.height() + 15.0);
    canvas.push(Font::Small.within(baseline, axes.width, "muted", &caption));
    canvas.grow(CAPTION_HEIGHT);
}

fn add_tasks(canvas: &mut CardCanvas, axes: &ShuffleAxes, tasks: &[ReadingTask]) {
    let top = canvas.height();
    for (number, task) in tasks.iter().enumerate() {
        let extent = axes.task_extent(number, tasks.len());
        let corner = point(extent.left, top);
        let radius = (extent.width / 4.0).min(3.0);
        canvas.push(rect(
            corner,
            extent.width,
            TASK_HEIGHT,
            radius,
            task.box_class(),
        ));
        if task_numbers_fit(tasks.len(), extent.width) {
            let baseline = point(extent.middle(), top + 10.5);
            let text = number.to_string();
            canvas.push(Font::Tiny.at(baseline, Anchor::Middle, task.text_class(), text));
        }
    }
    canvas.grow(TASK_HEIGHT);
}
