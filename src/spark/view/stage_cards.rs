//! Draws the card of one stage: its status, its operators in the order in which rows pass through
//! them, and the partitions that it wrote.
//!
//! A card leaves out the operators that would teach nothing, such as most projections. `EXPLAIN`
//! has them all.

use std::rc::Rc;

use super::card_canvas::{CARD_PADDING, CardBox, CardCanvas};
use super::context::PictureContext;
use super::stage_tree::{CardOperator, CardPart, StageCard};
use super::{history, join_boxes, operator_boxes, partition_bars};
use crate::base::error::comma_list;
use crate::base::units::counted;
use crate::expr::SubqueryId;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape, StageId, Subject};
use crate::spark::physical::{JoinStrategy, PhysicalOp, PhysicalPlan, ShufflePartitionSpec};
use crate::spark::stage::StagePhase;

const HEADING_BASELINE: f64 = 22.0;

/// A finished card that has no place in the picture yet.
pub struct DrawnCard {
    pub width: f64,
    pub height: f64,
    /// How far below the card's top its edges come in and go out.
    pub entry_y: f64,
    pub exit_y: f64,
    /// Identifies the card from frame to frame, so that the page can move it and not redraw it.
    pub key: String,
    style: CardStyle,
    stage: Option<StageId>,
    shapes: Vec<Shape>,
}

impl DrawnCard {
    /// The card with its top left corner `at` this point.
    pub fn at(&self, at: Point) -> Shape {
        Shape::Group {
            at,
            class: self.style.class(),
            key: Some(self.key.clone()),
            subject: self.stage.map(Subject::Stage),
            label: self.stage.map(|id| format!("stage {id}")),
            shapes: self.shapes.clone(),
        }
    }
}

/// How a card looks, by the state of its stage.
#[derive(Clone, Copy)]
enum CardStyle {
    /// The stage has not started, or has been cancelled.
    Planned,
    Waiting,
    Busy,
    Done,
    Aborted,
}

impl CardStyle {
    fn class(self) -> &'static str {
        match self {
            CardStyle::Planned => "stage planned",
            CardStyle::Waiting => "stage",
            CardStyle::Busy => "stage outlined decision",
            CardStyle::Done => "stage outlined progress",
            CardStyle::Aborted => "stage outlined trouble",
        }
    }

    /// The class of the words in the card's corner.
    fn status_class(self) -> &'static str {
        match self {
            CardStyle::Planned | CardStyle::Waiting => "muted",
            CardStyle::Busy | CardStyle::Done | CardStyle::Aborted => "toned",
        }
    }
}

/// Where on a card the edges meet it.
struct CardPorts {
    entry_y: f64,
    exit_y: f64,
}

/// Draws `card`, whose rows go to the card `reader`.
pub fn draw_card(
    card: &StageCard<'_>,
    reader: Option<&StageCard<'_>>,
    width: f64,
    context: &PictureContext<'_>,
) -> DrawnCard {
    let mut canvas = CardCanvas::new(width);
    let style = add_heading(&mut canvas, card, context);
    let ports = add_operators(&mut canvas, card, reader, context);
    if let Some(subquery) = card.subquery {
        canvas.add_box(subquery_box(subquery, context));
    }
    if card.top.is_shuffle_exchange() && card.top.partitions() > 1 {
        partition_bars::add(&mut canvas, card, reader, context);
    }

    let (height, shapes) = canvas.finish();
    // The stage's id will not do as the key, since a planned card has none yet.
    let top = card.top;
    let key = format!(
        "{} {} {}",
        top.logical_node().0,
        top.name(),
        top.output.len()
    );
    DrawnCard {
        width,
        height,
        entry_y: ports.entry_y,
        exit_y: ports.exit_y,
        key,
        style,
        stage: card.stage.map(|stage| stage.id),
        shapes,
    }
}

/// Adds the card's title and status, and returns the style that goes with that status.
fn add_heading(
    canvas: &mut CardCanvas,
    card: &StageCard<'_>,
    context: &PictureContext<'_>,
) -> CardStyle {
    let title = match card.stage {
        Some(stage) => format!("Stage {}", stage.id),
        None if card.top.is_exchange() || card.subquery.is_some() => "Stage".into(),
        None => "Last stage".into(),
    };
    let (style, status) = status(card, context);
    let left = point(CARD_PADDING, HEADING_BASELINE);
    let right = point(canvas.width() - CARD_PADDING, HEADING_BASELINE);
    canvas.push(Font::Strong.at(left, Anchor::Start, "", title));
    canvas.push(Font::SmallStrong.at(right, Anchor::End, style.status_class(), status));

    let slowed_by = card
        .stage
        .map_or(1, |stage| context.execution.slowed_by(stage.id));
    if slowed_by > 1 {
        let warning = CardBox::new(format!("Slowed {slowed_by}×"));
        canvas.add_box(warning.with_class("trouble tinted-box"));
    }
    style
}

/// The card's style, and the words in its corner.
fn status(card: &StageCard<'_>, context: &PictureContext<'_>) -> (CardStyle, String) {
    let has_failed = context.has_failed;
    let Some(stage) = card.stage else {
        let words = if has_failed { "never ran" } else { "planned" };
        return (CardStyle::Planned, words.into());
    };
    match stage.phase() {
        _ if card.top.is_reused => (CardStyle::Busy, "reused".into()),
        StagePhase::Done => {
            let tasks = counted(stage.partitions.into(), "task");
            (CardStyle::Done, format!("✓ {tasks}"))
        }
        StagePhase::Cancelled => (CardStyle::Planned, "cancelled".into()),
        _ if has_failed && card.is_running() => (CardStyle::Aborted, "× aborted".into()),
        _ if has_failed => (CardStyle::Planned, "cancelled".into()),
        _ if stage.tasks_launched() == 0 => (CardStyle::Waiting, "waiting".into()),
        StagePhase::Sample | StagePhase::Resample => (CardStyle::Busy, "sampling".into()),
        StagePhase::Merge => (CardStyle::Busy, "merging".into()),
        StagePhase::Build => (CardStyle::Busy, "building".into()),
        StagePhase::Run => {
            let progress = format!("{} of {} done", stage.tasks_done(), stage.partitions);
            (CardStyle::Busy, progress)
        }
    }
}

/// Adds a box for each operator that is shown. Edges come in at the last join or union, or else at
/// the first box, and go out at the last box.
fn add_operators(
    canvas: &mut CardCanvas,
    card: &StageCard<'_>,
    reader: Option<&StageCard<'_>>,
    context: &PictureContext<'_>,
) -> CardPorts {
    let mut ports: Option<CardPorts> = None;
    for part in &card.parts {
        match *part {
            CardPart::UnionSide(number) => canvas.add_divider(&format!("side {number}")),
            CardPart::UnionSidesLeftOut(count) => {
                canvas.add_divider(&format!("and {count} more sides"))
            }
            CardPart::Operator(operator) if has_box(card, operator) => {
                let y = match operator.node.as_join() {
                    Some(join) => join_boxes::add(canvas, card, operator, join, context),
                    None => operator_boxes::add(canvas, card, operator, reader, context),
                };
                let has_several_inputs = matches!(
                    operator.node.op,
                    PhysicalOp::Join(_) | PhysicalOp::Union { .. }
                );
                let entry_y = match ports {
                    Some(earlier) if !has_several_inputs => earlier.entry_y,
                    _ => y,
                };
                ports = Some(CardPorts { entry_y, exit_y: y });
            }
            CardPart::Operator(_) => {}
        }
    }
    canvas.set_codegen_groups(&[]);

    // If every operator was left out, the card still needs one box for its edges to meet.
    ports.unwrap_or_else(|| {
        let y = canvas.add_box(CardBox::new("Project"));
        CardPorts {
            entry_y: y,
            exit_y: y,
        }
    })
}

fn subquery_box(subquery: SubqueryId, context: &PictureContext<'_>) -> CardBox {
    let execution = context.execution;
    let detail = match history::subquery_row(execution, subquery) {
        Some(row) if context.is_live => {
            let values = history::printed_values(row, execution.script.dialect);
            format!("= {}", comma_list(values))
        }
        _ => "runs before the query".into(),
    };
    CardBox::new(format!("Subquery #{}", subquery.0))
        .with_detail(detail)
        .with_class("progress tinted-box")
}

/// Whether an operator says enough to get a box. A projection mostly just picks columns, and a
/// local read is told by the label on its edge.
pub fn is_worth_showing(node: &PhysicalPlan) -> bool {
    match &node.op {
        PhysicalOp::Project(_) | PhysicalOp::ColumnarToRow => false,
        PhysicalOp::ShuffleRead(reads) => !reads.iter().any(ShufflePartitionSpec::is_local),
        _ => true,
    }
}

fn has_box(card: &StageCard<'_>, operator: CardOperator<'_>) -> bool {
    let is_shown = is_worth_showing(operator.node) || stands_for_codegen_group(card, operator);
    is_shown && !is_drawn_with_merge_join(card, operator.node)
}

/// If no member of a codegen group is worth showing, the topmost is shown after all. The group's
/// number would otherwise be missing from the picture.
fn stands_for_codegen_group(card: &StageCard<'_>, operator: CardOperator<'_>) -> bool {
    let Some(group) = card.codegen_id(operator) else {
        return false;
    };
    card.operators()
        .filter(|other| card.codegen_id(*other) == Some(group))
        .all(|member| !is_worth_showing(member.node) && member.position >= operator.position)
}

/// The sorts under a sort-merge join, and the shuffle reads under those, are drawn by the join, as
/// one box for both sides.
fn is_drawn_with_merge_join(card: &StageCard<'_>, node: &Rc<PhysicalPlan>) -> bool {
    let is_read = matches!(node.op, PhysicalOp::ShuffleRead(_));
    card.operators()
        .filter(|other| other.node.join_strategy() == Some(JoinStrategy::SortMerge))
        .flat_map(|join| &join.node.inputs)
        .filter(|input| input.is_sort())
        .any(|sort| Rc::ptr_eq(sort, node) || (is_read && Rc::ptr_eq(sort.input(), node)))
}
