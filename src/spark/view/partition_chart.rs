//! One stage's shuffles close up: its tasks in a row, with the partitions that they read above
//! them. For a shuffled join, the other side's partitions hang below.
//!
//! ```text
//!   ▂ ▁ █ ▂        the left side's partitions
//!   \_/ /\ |
//!   [0][1][2][3]   the tasks
//!   /‾\ \/ |
//!   ▀ ▀ ▀ ▀        the right side's partitions
//! ```

use super::context::PictureContext;
use super::history;
use super::partition_marks::{ReadingTask, ShuffleAxes, task_numbers_fit};
use super::stage_tree::{self, StageCard};
use crate::base::units::{Bytes, counted};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Scene, Shape, StageId};
use crate::spark::execution::Execution;
use crate::spark::physical::{JoinStrategy, PhysicalOp, ShufflePartitionSpec};
use crate::spark::stage::Stage;

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 470.0;
const LEFT: f64 = 24.0;
const BOTTOM_MARGIN: f64 = 12.0;
const BARS_WIDTH: f64 = WIDTH - 2.0 * LEFT;
/// The room for the words above the upper bars, and for those below the lower ones.
const HEADING_HEIGHT: f64 = 52.0;
const UPPER_HEADING_BASELINE: f64 = 22.0;
const LOWER_HEADING_BASELINE: f64 = HEIGHT - 34.0;
const FUNNEL_HEIGHT: f64 = 48.0;
const TASK_HEIGHT: f64 = 40.0;
const TASK_WIDTH_MAX: f64 = 110.0;
/// A task shows its size only if its box has room for this text.
const WIDEST_SIZE: &str = "1000.0 KiB";

/// The chart of the shuffles that the `selected` stage reads or writes, or else of the largest.
/// `None` if the plan has no shuffle.
pub fn partition_chart(
    execution: &Execution,
    has_failed: bool,
    selected: Option<StageId>,
) -> Option<Scene> {
    let roots = stage_tree::current(execution);
    let reader = choose_reader(&roots, selected)?;
    let sides = choose_sides(reader, selected);

    // Both sides are drawn to one scale, and share the height by their tallest bars.
    let tallest: Bytes = sides.iter().map(|side| side.card.largest_partition()).sum();
    let bars_height = HEIGHT
        - TASK_HEIGHT
        - BOTTOM_MARGIN
        - sides.len() as f64 * (HEADING_HEIGHT + FUNNEL_HEIGHT);
    let upper_height = match tallest {
        Bytes(0) => bars_height,
        _ => bars_height * sides[0].card.largest_partition().0 as f64 / tallest.0 as f64,
    };
    let tasks_top = HEADING_HEIGHT + upper_height + FUNNEL_HEIGHT;
    let tasks_bottom = tasks_top + TASK_HEIGHT;
    let axes = |side: &ChartedShuffle<'_>, floor, reach| ShuffleAxes {
        left: LEFT,
        width: BARS_WIDTH,
        partitions: side.card.top.partitions() as usize,
        floor,
        reach,
        tallest,
        task_width_max: TASK_WIDTH_MAX,
    };

    let upper_axes = axes(&sides[0], tasks_top - FUNNEL_HEIGHT, -bars_height);
    let mut shapes = sides[0].draw(&upper_axes, tasks_top, UPPER_HEADING_BASELINE, execution);
    if let Some(lower) = sides.get(1) {
        let lower_axes = axes(lower, tasks_bottom + FUNNEL_HEIGHT, bars_height);
        shapes.extend(lower.draw(&lower_axes, tasks_bottom, LOWER_HEADING_BASELINE, execution));
    }

    let task_count = sides[0].reads.len();
    if upper_axes.can_show_tasks(task_count) {
        let context = PictureContext {
            execution,
            is_live: true,
            has_failed,
            largest_partition: tallest,
        };
        let tasks = ReadingTask::all(reader.stage, task_count, &context);
        shapes.extend(task_row(&tasks, &sides, &upper_axes, tasks_top));
    } else {
        shapes.extend(task_row_placeholder(&sides[0], tasks_top));
    }
    Some(Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "A shuffle's partitions, and the tasks that read them",
        shapes,
    })
}

fn is_selected(card: &StageCard<'_>, selected: Option<StageId>) -> bool {
    card.stage.is_some_and(|stage| Some(stage.id) == selected)
}

/// The cards of the shuffles that `reader` reads.
fn shuffles<'a>(reader: &'a StageCard<'a>) -> impl Iterator<Item = &'a StageCard<'a>> {
    reader
        .inputs
        .iter()
        .filter(|input| input.top.is_shuffle_exchange())
}

/// How much a stage that reads shuffles deserves the chart. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReaderInterest {
    is_selected: bool,
    reads_selected_stage: bool,
    reads_started_stage: bool,
    bytes_read: Bytes,
}

/// The stage whose tasks the chart shows.
fn choose_reader<'a>(
    roots: &'a [StageCard<'a>],
    selected: Option<StageId>,
) -> Option<&'a StageCard<'a>> {
    let interest = |reader: &&'a StageCard<'a>| ReaderInterest {
        is_selected: is_selected(reader, selected),
        reads_selected_stage: shuffles(reader).any(|shuffle| is_selected(shuffle, selected)),
        reads_started_stage: shuffles(reader).any(|shuffle| shuffle.stage.is_some()),
        bytes_read: shuffles(reader)
            .flat_map(StageCard::partition_sizes)
            .copied()
            .sum(),
    };
    roots
        .iter()
        .flat_map(StageCard::with_all_inputs)
        .filter(|card| shuffles(card).next().is_some())
        .max_by_key(interest)
}

/// The one or two shuffles to show. Only the two sides of a shuffled join are read by the same
/// tasks. In any other stage, the selected shuffle is shown alone, or else the first.
fn choose_sides<'a>(
    reader: &'a StageCard<'a>,
    selected: Option<StageId>,
) -> Vec<ChartedShuffle<'a>> {
    let mut sides: Vec<_> = shuffles(reader)
        .map(|card| ChartedShuffle::new(card, reader))
        .collect();
    let nodes = || reader.operators().map(|operator| operator.node);
    let has_shuffled_join =
        nodes().any(|node| node.join_strategy().is_some_and(JoinStrategy::is_shuffled));
    let has_union = nodes().any(|node| matches!(node.op, PhysicalOp::Union { .. }));
    let have_same_tasks = sides.len() == 2 && sides[0].reads.len() == sides[1].reads.len();
    if has_shuffled_join && !has_union && have_same_tasks {
        return sides;
    }
    let shown = sides
        .iter()
        .position(|side| is_selected(side.card, selected));
    vec![sides.swap_remove(shown.unwrap_or(0))]
}

/// One shuffle in the chart.
struct ChartedShuffle<'a> {
    card: &'a StageCard<'a>,
    /// What each task reads of it. It is empty until that is settled, and if tasks read by mapper.
    reads: Vec<ShufflePartitionSpec>,
}

impl<'a> ChartedShuffle<'a> {
    fn new(card: &'a StageCard<'a>, reader: &StageCard<'_>) -> ChartedShuffle<'a> {
        let reads = match card.reads {
            Some(reads) if !card.is_read_locally() => reads.to_vec(),
            None if reader.stage.is_some() => (0..card.top.partitions() as u32)
                .map(ShufflePartitionSpec::whole_partition)
                .collect(),
            _ => Vec::new(),
        };
        ChartedShuffle { card, reads }
    }

    /// The bars, the funnels that lead to `task_edge`, and two lines of words from `baseline` down.
    fn draw(
        &self,
        axes: &ShuffleAxes,
        task_edge: f64,
        baseline: f64,
        execution: &Execution,
    ) -> Vec<Shape> {
        let mut shapes = vec![
            axes.bars(self.card.partition_sizes()),
            Font::Strong.within(point(LEFT, baseline), BARS_WIDTH, "", &self.title()),
        ];
        let mut figures = self.figures();
        if let Some(stage) = self.card.stage
            && let Some(skew) = history::skew_of(execution, stage.id)
        {
            figures += &format!(
                " · median {} (dotted) · skewed over {} (dashed)",
                skew.median, skew.threshold
            );
            shapes.push(axes.level(skew.median, "median"));
            shapes.push(axes.level(skew.threshold, "threshold"));
        }
        shapes.push(Font::Body.within(point(LEFT, baseline + 18.0), BARS_WIDTH, "muted", &figures));
        if let Some(stage) = self.card.stage
            && axes.can_show_tasks(self.reads.len())
        {
            shapes.push(axes.funnels(&self.reads, stage, task_edge));
        }
        shapes
    }

    fn title(&self) -> String {
        let partitions = counted(self.card.top.partitions(), "partition");
        let mut title = match self.card.stage {
            Some(stage) => format!("Stage {}: {partitions}", stage.id),
            None => format!("A stage to come: {partitions}"),
        };
        if !self.reads.is_empty() {
            title += &format!(", read by {}", counted(self.reads.len() as u64, "task"));
        }
        title
    }

    fn figures(&self) -> String {
        let sizes = self.card.partition_sizes();
        let Some(largest) = sizes.iter().max() else {
            return "nothing written yet".into();
        };
        let total: Bytes = sizes.iter().copied().sum();
        let used = sizes.iter().filter(|size| size.0 > 0).count();
        format!("{total} in {used} of them · largest {largest}")
    }

    /// The bytes that one task reads of this shuffle.
    fn bytes_read_by(&self, task: usize) -> Bytes {
        self.card
            .stage
            .map_or(Bytes(0), |stage| reported_size(stage, &self.reads[task]))
    }
}

/// The size of a read as the mappers reported it, which is what the adaptive rules go by.
fn reported_size(shuffle: &Stage, read: &ShufflePartitionSpec) -> Bytes {
    if let ShufflePartitionSpec::Skew { reducer, mappers } = read {
        let blocks = shuffle.reported_blocks(*reducer);
        return mappers.clone().map(|mapper| blocks[mapper as usize]).sum();
    }
    let sizes = &shuffle.stats.partition_bytes;
    read.reducers()
        .filter_map(|reducer| sizes.get(reducer as usize).copied())
        .sum()
}

/// The row of `tasks`, each with the bytes that it reads of all `sides` if there is room for that.
fn task_row(
    tasks: &[ReadingTask],
    sides: &[ChartedShuffle<'_>],
    axes: &ShuffleAxes,
    top: f64,
) -> Vec<Shape> {
    let mut shapes = Vec::new();
    for (number, task) in tasks.iter().enumerate() {
        let extent = axes.task_extent(number, tasks.len());
        let corner = point(extent.left, top);
        let radius = (extent.width / 4.0).min(6.0);
        shapes.push(rect(
            corner,
            extent.width,
            TASK_HEIGHT,
            radius,
            task.box_class(),
        ));

        let line = |font: Font, y: f64, text: String| {
            let baseline = point(extent.middle(), top + y);
            font.at(baseline, Anchor::Middle, task.text_class(), text)
        };
        if Font::Small.width(WIDEST_SIZE) < extent.width {
            let bytes: Bytes = sides.iter().map(|side| side.bytes_read_by(number)).sum();
            shapes.push(line(Font::Strong, 17.0, format!("task {number}")));
            shapes.push(line(Font::Small, 32.0, bytes.to_string()));
        } else if task_numbers_fit(tasks.len(), extent.width) {
            shapes.push(line(Font::Tiny, 24.0, number.to_string()));
        }
    }
    shapes
}

/// One wide box in place of the tasks, which says why they are not drawn.
fn task_row_placeholder(side: &ChartedShuffle<'_>, top: f64) -> Vec<Shape> {
    let words = match side.reads.len() {
        0 if side.card.reads.is_some() => "read locally: by mapper, and not by partition".into(),
        0 => "the tasks are not yet planned".into(),
        too_many => counted(too_many as u64, "task"),
    };
    let baseline = point(WIDTH / 2.0, top + 24.0);
    vec![
        rect(point(LEFT, top), BARS_WIDTH, TASK_HEIGHT, 6.0, "no-readers"),
        Font::Body.at(baseline, Anchor::Middle, "muted", words),
    ]
}
