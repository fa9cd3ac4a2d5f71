//! A join's box on its card, with the comparison that decided its algorithm.
//!
//! Above it go the join that it replaced, if AQE has changed the algorithm, and the sorts of a
//! sort-merge join.

use std::rc::Rc;

use super::card_canvas::{CardBox, CardCanvas, TEXT_INSET};
use super::context::PictureContext;
use super::history;
use super::stage_tree::{CardOperator, StageCard};
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::sim::Time;
use crate::spark::physical::{
    BroadcastVerdict, ChoiceBasis, JoinChoice, JoinStrategy, PhysicalJoin, PhysicalPlan, SideFacts,
};

const HEIGHT: f64 = 50.0;
const ARROW_HEIGHT: f64 = 13.0;

/// Adds the boxes of `join`, which is an `operator` of `card`, and returns the y of its middle.
pub fn add(
    canvas: &mut CardCanvas,
    card: &StageCard<'_>,
    operator: CardOperator<'_>,
    join: &PhysicalJoin,
    context: &PictureContext<'_>,
) -> f64 {
    let mut choice: &JoinChoice = &join.choice;
    let mut class = "join";
    if context.is_live {
        choice = history::deciding_choice(context.execution, join);
        let mut changes = history::join_changes(context.execution);
        if let Some((at, change)) = changes.rfind(|(_, change)| change.choice.join == choice.join) {
            add_replaced_join(canvas, change.before, at);
            class = "join decision tinted-box arrived";
        }
    }
    if join.strategy() == JoinStrategy::SortMerge {
        add_sorts(canvas, card, operator.node);
    }

    let name = operator.node.name();
    let why = if join.is_skewed() {
        "skewed partitions split".into()
    } else {
        short_reason(choice)
    };
    let shapes = vec![
        rect(Point::default(), canvas.inner_width(), HEIGHT, 7.0, "box"),
        Font::Large.within(point(TEXT_INSET, 22.0), canvas.text_width(), "toned", name),
        Font::Small.within(point(TEXT_INSET, 39.0), canvas.text_width(), "", &why),
    ];
    canvas.set_codegen_groups(card.codegen_id(operator).as_slice());
    let row = canvas.add_row(HEIGHT);
    canvas.push(Shape::Group {
        at: row.corner,
        class,
        key: Some(format!("join {} {name}", choice.join.0)),
        subject: Some(Subject::Join(choice.join)),
        label: Some(name.to_owned()),
        shapes,
    });
    row.middle_y
}

/// Adds the algorithm that the join had until it was re-planned `at` this time, and an arrow from
/// it.
fn add_replaced_join(canvas: &mut CardCanvas, replaced: JoinStrategy, at: Time) {
    let title = match replaced {
        JoinStrategy::SortMerge => format!("Sort, Sort, {}", replaced.name()),
        _ => replaced.name().into(),
    };
    canvas.set_codegen_groups(&[]);
    canvas.add_box(CardBox::new(title).with_class("replaced"));

    let row = canvas.add_row(ARROW_HEIGHT);
    let baseline = point(canvas.width() / 2.0, row.middle_y + 4.0);
    let words = format!("↓ re-planned at {at}");
    canvas.push(Font::SmallStrong.at(baseline, Anchor::Middle, "decision toned", words));
}

/// Adds one box for the sorts directly under `join`. A side that arrives in order has none.
fn add_sorts(canvas: &mut CardCanvas, card: &StageCard<'_>, join: &PhysicalPlan) {
    let is_input = |node| join.inputs.iter().any(|input| Rc::ptr_eq(input, node));
    let sorts: Vec<CardOperator<'_>> = card
        .operators()
        .filter(|operator| operator.node.is_sort() && is_input(operator.node))
        .collect();
    if sorts.is_empty() {
        return;
    }
    let groups: Vec<_> = sorts
        .iter()
        .filter_map(|sort| card.codegen_id(*sort))
        .collect();
    canvas.set_codegen_groups(&groups);
    canvas.add_box(CardBox::new(vec!["Sort"; sorts.len()].join(", ")));
}

/// Why the algorithm was chosen, in a few words.
fn short_reason(choice: &JoinChoice) -> String {
    match choice.basis {
        ChoiceBasis::Sizes { .. } => short_verdict(deciding_side(choice)),
        ChoiceBasis::Hint(_) => "as a hint asks".into(),
        ChoiceBasis::NullAware => "NOT IN needs the whole side".into(),
        ChoiceBasis::MuchSmaller { factor } => format!("one side is over {factor}× smaller"),
        ChoiceBasis::PartitionsFit { largest, threshold } => {
            format!("partitions {largest} ≤ {threshold}")
        }
    }
}

/// The side that is broadcast, or else the one that came nearer to it: the smaller of those that
/// the join type allows.
fn deciding_side(choice: &JoinChoice) -> &SideFacts {
    if let Some(side) = choice.strategy.broadcast_side() {
        return &choice.sides[side];
    }
    std::cmp::min_by_key(&choice.sides.left, &choice.sides.right, |side| {
        let is_forbidden = side.verdict == BroadcastVerdict::ForbiddenByJoinType;
        (is_forbidden, side.size)
    })
}

/// The comparison that decided whether a side is broadcast.
fn short_verdict(side: &SideFacts) -> String {
    let size = side.size;
    match side.verdict {
        BroadcastVerdict::Fits { threshold } => format!("{size} ≤ {threshold} threshold"),
        BroadcastVerdict::TooLarge { threshold } => format!("{size} > {threshold} threshold"),
        BroadcastVerdict::AlreadyBroadcast => format!("{size} broadcast"),
        BroadcastVerdict::BroadcastsOff => "broadcasts are off".into(),
        BroadcastVerdict::ForbiddenByJoinType => "no side may be broadcast".into(),
        BroadcastVerdict::Sparse { occupancy, .. } => format!(
            "only {} of {} partitions in use",
            occupancy.used, occupancy.partitions
        ),
    }
}
