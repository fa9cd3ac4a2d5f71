//! One stage's shuffles close up: its tasks in a row, the partitions of one side above them and of
//! the other below.

use super::partition_marks::{Axes, skew_of, task_classes};
use super::stage_cards::Picture;
use super::stage_tree::{self, StageCard};
use crate::base::units::{Bytes, counted};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Scene, Shape, StageId};
use crate::spark::physical::{PhysicalOp, Read};
use crate::spark::{Execution, Stage};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 470.0;
const LEFT: f64 = 24.0;
const BARS_WIDTH: f64 = WIDTH - 2.0 * LEFT;
/// For the words above the upper bars, and for those below the lower ones.
const HEADING_HEIGHT: f64 = 52.0;
const FUNNEL_HEIGHT: f64 = 48.0;
const TASK_HEIGHT: f64 = 40.0;

/// Of the shuffles that `selected` reads or writes, or else of the largest. `None` if the plan has
/// no shuffle.
pub fn partition_chart(
    execution: &Execution,
    has_failed: bool,
    selected: Option<StageId>,
) -> Option<Scene> {
    let roots = stage_tree::current(execution);
    let is_selected =
        |card: &StageCard<'_>| card.stage.is_some_and(|stage| Some(stage.id) == selected);
    let interest = |reader: &&StageCard<'_>| {
        let bytes: Bytes = shuffles(reader)
            .flat_map(StageCard::partition_sizes)
            .copied()
            .sum();
        (
            is_selected(reader),
            shuffles(reader).any(is_selected),
            shuffles(reader).any(|it| it.stage.is_some()),
            bytes,
        )
    };
    let reader = roots
        .iter()
        .flat_map(StageCard::all)
        .filter(|card| shuffles(card).next().is_some())
        .max_by_key(interest)?;
    let mut sides: Vec<&StageCard<'_>> = shuffles(reader).collect();
    // Only the sides of a shuffled join are read by the same tasks.
    let is_one_join = sides.len() == 2
        && reader.nodes().any(|(_, node)| {
            node.as_join()
                .is_some_and(|join| join.strategy().is_shuffled())
        })
        && reader
            .nodes()
            .all(|(_, node)| !matches!(node.op, PhysicalOp::Union { .. }))
        && reads_of(sides[0], reader).len() == reads_of(sides[1], reader).len();
    if !is_one_join {
        sides = sides
            .into_iter()
            .rev()
            .max_by_key(|side| is_selected(side))
            .into_iter()
            .collect();
    }

    // Both sides are drawn to one scale, and share the height by their tallest bars.
    let tallest = |side: &StageCard<'_>| {
        side.partition_sizes()
            .iter()
            .copied()
            .max()
            .unwrap_or_default()
    };
    let both: Bytes = sides.iter().map(|side| tallest(side)).sum();
    let room = HEIGHT - TASK_HEIGHT - 12.0 - sides.len() as f64 * (HEADING_HEIGHT + FUNNEL_HEIGHT);
    let upper = if both.0 == 0 {
        room
    } else {
        room * tallest(sides[0]).0 as f64 / both.0 as f64
    };
    let top = HEADING_HEIGHT + upper + FUNNEL_HEIGHT;
    let axes = |side: &StageCard<'_>, floor: f64, reach: f64| {
        let partitions = side.top.partitions() as usize;
        Axes {
            left: LEFT,
            width: BARS_WIDTH,
            partitions,
            floor,
            reach,
            tallest: both,
            task_width_max: 110.0,
        }
    };

    let above = axes(sides[0], top - FUNNEL_HEIGHT, -room);
    let mut shapes = side(sides[0], reader, &above, top, 22.0, execution);
    if let Some(lower) = sides.get(1) {
        let below = axes(lower, top + TASK_HEIGHT + FUNNEL_HEIGHT, room);
        shapes.extend(side(
            lower,
            reader,
            &below,
            top + TASK_HEIGHT,
            HEIGHT - 34.0,
            execution,
        ));
    }
    shapes.extend(tasks(
        &sides,
        reader,
        &above,
        top,
        &Picture {
            execution,
            is_live: true,
            has_failed,
            largest_partition: both,
        },
    ));
    Some(Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "A shuffle's partitions, and the tasks that read them",
        shapes,
    })
}

fn shuffles<'c, 'a>(reader: &'c StageCard<'a>) -> impl Iterator<Item = &'c StageCard<'a>> {
    reader
        .inputs
        .iter()
        .filter(|input| matches!(input.top.op, PhysicalOp::Exchange(_)))
}

/// What each task reads of `side`. Nothing until that is settled, or if the tasks read by mapper.
fn reads_of(side: &StageCard<'_>, reader: &StageCard<'_>) -> Vec<Read> {
    let whole = |reducer: u32| Read::Coalesced {
        reducers: reducer..reducer + 1,
    };
    match side.reads {
        Some(reads) if reads.iter().any(Read::is_local) => Vec::new(),
        Some(reads) => reads.to_vec(),
        None if reader.stage.is_some() => (0..side.top.partitions() as u32).map(whole).collect(),
        None => Vec::new(),
    }
}

/// A side's bars and funnels, with two lines of words from `baseline` down.
fn side(
    card: &StageCard<'_>,
    reader: &StageCard<'_>,
    axes: &Axes,
    mouth: f64,
    baseline: f64,
    execution: &Execution,
) -> Vec<Shape> {
    let (sizes, reads) = (card.partition_sizes(), reads_of(card, reader));
    let writer = card.stage.map_or("A stage to come".into(), |stage| {
        format!("Stage {}", stage.id)
    });
    let read_by = if reads.is_empty() {
        String::new()
    } else {
        format!(", read by {}", counted(reads.len() as u64, "task"))
    };
    let title = format!(
        "{writer}: {}{read_by}",
        counted(axes.partitions as u64, "partition")
    );
    let mut figures = match sizes.iter().max() {
        Some(largest) => {
            let (total, used) = (
                sizes.iter().copied().sum::<Bytes>(),
                sizes.iter().filter(|size| size.0 > 0).count(),
            );
            format!("{total} in {used} of them · largest {largest}")
        }
        None => "nothing written yet".into(),
    };
    let mut shapes = vec![
        axes.bars(sizes),
        Font::Strong.within(point(LEFT, baseline), BARS_WIDTH, "", &title),
    ];
    if let Some(skew) = card.stage.and_then(|stage| skew_of(stage, execution)) {
        figures += &format!(
            " · median {} (dotted) · skewed over {} (dashed)",
            skew.median, skew.threshold
        );
        shapes.extend([
            axes.level(skew.median, "median"),
            axes.level(skew.threshold, "threshold"),
        ]);
    }
    shapes.push(Font::Body.within(point(LEFT, baseline + 18.0), BARS_WIDTH, "muted", &figures));
    shapes.extend(
        card.stage
            .filter(|_| (1..=axes.room()).contains(&reads.len()))
            .map(|it| axes.funnels(&reads, it, mouth)),
    );
    shapes
}

/// The row of tasks, each with the bytes that it reads of all `sides`.
fn tasks(
    sides: &[&StageCard<'_>],
    reader: &StageCard<'_>,
    axes: &Axes,
    top: f64,
    picture: &Picture<'_>,
) -> Vec<Shape> {
    let reads: Vec<Vec<Read>> = sides.iter().map(|side| reads_of(side, reader)).collect();
    let count = reads[0].len();
    if !(1..=axes.room()).contains(&count) {
        let words = match count {
            0 if sides[0].reads.is_some() => "read locally: by mapper, and not by partition".into(),
            0 => "the tasks are not yet planned".into(),
            _ => counted(count as u64, "task"),
        };
        let words = Font::Body.at(
            point(WIDTH / 2.0, top + 24.0),
            Anchor::Middle,
            "muted",
            words,
        );
        return vec![
            rect(point(LEFT, top), BARS_WIDTH, TASK_HEIGHT, 6.0, "no-readers"),
            words,
        ];
    }
    let mut shapes = Vec::new();
    for (task, (class, ink)) in task_classes(reader.stage, count, picture)
        .into_iter()
        .enumerate()
    {
        let (left, width) = axes.task(task, count);
        let line = |font: Font, y: f64, text: String| {
            font.at(
                point(left + width / 2.0, top + y),
                Anchor::Middle,
                ink,
                text,
            )
        };
        shapes.push(rect(
            point(left, top),
            width,
            TASK_HEIGHT,
            (width / 4.0).min(6.0),
            class,
        ));
        if Font::Small.width("1000.0 KiB") < width {
            let bytes: Bytes = sides
                .iter()
                .zip(&reads)
                .filter_map(|(side, reads)| Some(size(side.stage?, &reads[task])))
                .sum();
            shapes.extend([
                line(Font::Strong, 17.0, format!("task {task}")),
                line(Font::Small, 32.0, bytes.to_string()),
            ]);
        } else if Font::Tiny.width(&(count - 1).to_string()) < width {
            shapes.push(line(Font::Tiny, 24.0, task.to_string()));
        }
    }
    shapes
}

/// As the mappers reported it, which is what the adaptive rules go by.
fn size(written: &Stage, read: &Read) -> Bytes {
    match read {
        Read::Skew { reducer, mappers } => written
            .reported_blocks(*reducer)
            .into_iter()
            .skip(mappers.start as usize)
            .take(mappers.len())
            .sum(),
        _ => read
            .blocks(0)
            .1
            .filter_map(|reducer| written.stats.partition_bytes.get(reducer as usize).copied())
            .sum(),
    }
}
