//! A join's box, with the comparison that decided it, under its sorts or under the join that it
//! replaced.

use std::rc::Rc;

use super::card_stack::Drawn;
use super::facts::deciding_choice;
use super::stage_cards::Picture;
use super::stage_tree::StageCard;
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::spark::BatchEvent;
use crate::spark::adaptive::replan::ReplanOutcome;
use crate::spark::physical::{JoinStrategy, Physical, PhysicalJoin, PhysicalOp};
use crate::spark::planner::{Basis, BroadcastVerdict, JoinChoice, SideFacts};

const HEIGHT: f64 = 50.0;

/// Adds the card's join at `position`, and gives the height of its middle.
pub fn add(
    drawn: &mut Drawn,
    card: &StageCard<'_>,
    position: usize,
    node: &Physical,
    join: &PhysicalJoin,
    picture: &Picture<'_>,
) -> f64 {
    let change = picture
        .execution
        .trace
        .iter()
        .rev()
        .filter(|_| picture.is_live)
        .find_map(|timed| match &timed.event {
            BatchEvent::JoinReplanned(change)
                if change.choice.join == join.choice.join
                    && change.outcome == ReplanOutcome::Changed =>
            {
                Some((timed.at, change))
            }
            _ => None,
        });
    let is_own_sort = |other: &Rc<Physical>| {
        matches!(other.op, PhysicalOp::Sort { .. })
            && node.inputs.iter().any(|input| Rc::ptr_eq(input, other))
    };
    let sorts: Vec<usize> = card
        .nodes()
        .filter(|(_, other)| is_own_sort(other))
        .map(|(at, _)| at)
        .collect();
    if let Some((at, change)) = change {
        let sorts = if change.before == JoinStrategy::SortMerge {
            "Sort, Sort, "
        } else {
            ""
        };
        drawn.fuse(&[]);
        drawn.add_box(
            "replaced",
            &format!("{sorts}{}", change.before.name()),
            None,
        );
        let (_, middle) = drawn.make_room(13.0);
        let words = format!("↓ re-planned at {at}");
        drawn.shapes.push(Font::SmallStrong.at(
            point(drawn.width / 2.0, middle + 4.0),
            Anchor::Middle,
            "decision toned",
            words,
        ));
    }
    if join.strategy() == JoinStrategy::SortMerge && !sorts.is_empty() {
        drawn.fuse(
            &sorts
                .iter()
                .filter_map(|at| card.fused(*at))
                .collect::<Vec<_>>(),
        );
        drawn.add_box("", &vec!["Sort"; sorts.len()].join(", "), None);
    }

    let choice = if picture.is_live {
        deciding_choice(picture.execution, join)
    } else {
        &join.choice
    };
    let why = if join.is_skewed() {
        "skewed partitions split".into()
    } else {
        basis(choice)
    };
    let room = drawn.inner_width() - 16.0;
    let shapes = vec![
        rect(Point::default(), drawn.inner_width(), HEIGHT, 7.0, "box"),
        Font::Large.within(point(9.0, 22.0), room, "toned", node.name()),
        Font::Small.within(point(9.0, 39.0), room, "", &why),
    ];
    drawn.fuse(card.fused(position).as_slice());
    let (at, middle) = drawn.make_room(HEIGHT);
    drawn.shapes.push(Shape::Group {
        at,
        class: if change.is_some() {
            "join decision tinted-box arrived"
        } else {
            "join"
        },
        key: Some(format!("join {} {}", choice.join.0, node.name())),
        subject: Some(Subject::Join(choice.join)),
        label: Some(node.name().to_owned()),
        shapes,
    });
    middle
}

fn basis(choice: &JoinChoice) -> String {
    match choice.basis {
        Basis::Sizes { .. } => {
            let broadcast = choice
                .strategy
                .broadcast_side()
                .map(|side| &choice.sides[side.index()]);
            let nearest = || {
                choice.sides.iter().min_by_key(|side| {
                    (
                        side.verdict == BroadcastVerdict::RowsMustBeKept,
                        side.size.bytes,
                    )
                })
            };
            broadcast
                .or_else(nearest)
                .map(comparison)
                .unwrap_or_default()
        }
        Basis::Hint(_) => "as a hint asks".into(),
        Basis::NullAware => "NOT IN needs the whole side".into(),
        Basis::MuchSmaller { factor } => format!("one side is over {factor}× smaller"),
        Basis::PartitionsFit { largest, threshold } => {
            format!("partitions {largest} ≤ {threshold}")
        }
    }
}

/// The comparison that decided whether a side is broadcast.
fn comparison(side: &SideFacts) -> String {
    let size = side.size.bytes;
    match side.verdict {
        BroadcastVerdict::Fits { threshold } => format!("{size} ≤ {threshold} threshold"),
        BroadcastVerdict::TooLarge { threshold } => format!("{size} > {threshold} threshold"),
        BroadcastVerdict::AlreadyBroadcast => format!("{size} broadcast"),
        BroadcastVerdict::BroadcastsOff => "broadcasts are off".into(),
        BroadcastVerdict::RowsMustBeKept => "no side may be broadcast".into(),
        BroadcastVerdict::Sparse { occupancy, .. } => {
            format!(
                "only {} of {} partitions in use",
                occupancy.used, occupancy.partitions
            )
        }
    }
}
