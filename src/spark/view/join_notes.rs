//! Sentences for the choice of a join's algorithm.

use crate::base::units::{counted, percent};
use crate::engine::wording::capitalised;
use crate::plan::{JoinHint, Side};
use crate::protocol::{Moment, Note, Tone};
use crate::spark::adaptive::replan::{self, Replanning};
use crate::spark::physical::JoinStrategy;
use crate::spark::planner::{Basis, BroadcastVerdict, JoinChoice, Loss, SideFacts};

pub(crate) fn planned(choice: &JoinChoice) -> Note {
    let title = format!("{} chosen.", capitalised(algorithm(choice.strategy)));
    Tone::Quiet
        .note(title, reasons(choice))
        .by("JoinSelection", true)
}

/// One note for each algorithm, under its operator's name: why it won, or why it lost.
pub fn considered(choice: &JoinChoice) -> Vec<Note> {
    let [left, right] = &choice.sides;
    let note = |(strategy, loss): &(JoinStrategy, Option<Loss>)| {
        let why = match loss {
            None => return Tone::Decision.note(strategy.name(), reasons(choice)),
            Some(Loss::NoEquality) => "The condition has no equality to hash or sort by.".into(),
            Some(Loss::NotInner) => "It can do only inner joins.".into(),
            Some(Loss::Outranked) => match choice.basis {
                Basis::Hint(hint) => format!("The {} hint asks for another.", hint_name(hint)),
                Basis::NullAware => "NOT IN has an algorithm of its own.".into(),
                _ => format!(
                    "It is tried only if {} is not possible.",
                    algorithm(choice.strategy)
                ),
            },
            Some(Loss::NoSideToBroadcast) => {
                format!("{}; {}.", verdict(left, choice), verdict(right, choice))
            }
            Some(Loss::NoSideToHash {
                prefers_sort_merge,
                partition_threshold,
            }) => format!(
                "{}, and {}.",
                if *prefers_sort_merge {
                    "Sort-merge is preferred"
                } else {
                    "No side is both small and far smaller than the other"
                },
                match partition_threshold.0 {
                    0 => "measured partitions are not allowed a hash table".into(),
                    _ => format!(
                        "no side's partitions are known to stay within {partition_threshold}"
                    ),
                }
            ),
        };
        Tone::Quiet.note(strategy.name(), why)
    };
    choice.considered.iter().map(note).collect()
}

fn algorithm(strategy: JoinStrategy) -> &'static str {
    match strategy {
        JoinStrategy::SortMerge => "sort-merge",
        JoinStrategy::ShuffledHash(_) => "shuffled hash",
        JoinStrategy::BroadcastHash(_) => "broadcast",
        JoinStrategy::BroadcastNestedLoop(_) => "nested loop",
        JoinStrategy::Cartesian => "cartesian product",
    }
}

fn hint_name(hint: JoinHint) -> &'static str {
    match hint {
        JoinHint::Broadcast => "BROADCAST",
        JoinHint::Merge => "MERGE",
        JoinHint::ShuffleHash => "SHUFFLE_HASH",
        JoinHint::Cartesian => "SHUFFLE_REPLICATE_NL",
    }
}

fn reasons(choice: &JoinChoice) -> String {
    let built = &choice.sides[choice.strategy.built_side().map_or(0, Side::index)];
    match choice.basis {
        Basis::Hint(hint) => format!(
            "The {} hint asks for it, whatever the sizes.",
            hint_name(hint)
        ),
        Basis::NullAware => {
            format!(
                "One NULL in {} decides NOT IN for every row, so each task needs all of it.",
                built.name
            )
        }
        Basis::MuchSmaller { factor } => format!(
            "Sort-merge is not preferred, and {}, at {}, is at least {factor} times smaller than \
             the other side.",
            built.name, built.size.bytes
        ),
        Basis::PartitionsFit { largest, threshold } => format!(
            "The largest partition of {} is {largest}, within the {threshold} allowed for a hash \
             table.",
            built.name
        ),
        Basis::Sizes {
            ignored: Some(hint),
        } => {
            format!(
                "The {} hint is not possible for this join. {}",
                hint_name(hint),
                by_sizes(choice)
            )
        }
        Basis::Sizes { ignored: None } => by_sizes(choice),
    }
}

fn by_sizes(choice: &JoinChoice) -> String {
    let no_keys = if matches!(
        choice.strategy,
        JoinStrategy::Cartesian | JoinStrategy::BroadcastNestedLoop(_)
    ) {
        "The condition has no equality to hash or sort by. "
    } else {
        ""
    };
    let why = match (choice.strategy.broadcast_side(), &choice.sides) {
        (Some(side), sides) => format!("{}.", verdict(&sides[side.index()], choice)),
        (None, [left, right])
            if [left.verdict, right.verdict] == [BroadcastVerdict::BroadcastsOff; 2] =>
        {
            "Broadcasts are turned off.".into()
        }
        (None, [left, right]) => format!("{}; {}.", verdict(left, choice), verdict(right, choice)),
    };
    format!("{no_keys}{why}")
}

/// Why one side can or cannot be broadcast.
fn verdict(side: &SideFacts, choice: &JoinChoice) -> String {
    let size = format!(
        "{} {} {}",
        side.name,
        if side.size.measured {
            "measured"
        } else {
            "is estimated at"
        },
        side.size.bytes
    );
    match (side.verdict, side.occupancy) {
        (BroadcastVerdict::Fits { threshold }, None) => {
            format!("{size}, within the {threshold} threshold")
        }
        (BroadcastVerdict::Fits { threshold }, Some(held)) => {
            format!(
                "{size}, within the {threshold} threshold, and {} of {} partitions hold rows",
                held.used, held.partitions
            )
        }
        (BroadcastVerdict::TooLarge { threshold }, _) => {
            format!("{size}, over the {threshold} threshold")
        }
        (BroadcastVerdict::AlreadyBroadcast, _) => {
            format!("{} is being broadcast already", side.name)
        }
        (BroadcastVerdict::BroadcastsOff, _) => format!("{size}, but broadcasts are turned off"),
        (BroadcastVerdict::RowsMustBeKept, _) => {
            format!(
                "{} cannot be broadcast, since every task would then emit its rows",
                side.name
            )
        }
        (
            BroadcastVerdict::Sparse {
                side: sparse,
                occupancy,
                least_share,
            },
            _,
        ) => format!(
            "{size}, which is small enough, but only {} of {} partitions of {} hold rows, under {}",
            occupancy.used,
            occupancy.partitions,
            choice.sides[sparse.index()].name,
            percent(least_share)
        ),
    }
}

pub(crate) fn replanned(
    Replanning {
        before,
        choice,
        outcome,
    }: &Replanning,
) -> Note {
    let (old, new) = (algorithm(*before), algorithm(choice.strategy));
    let note = match outcome {
        replan::ReplanOutcome::Changed => {
            let title = if old == new {
                "The join builds its other side.".into()
            } else {
                format!("{} became {new}.", capitalised(old))
            };
            Tone::Decision
                .note(title, reasons(choice))
                .being(Moment::JoinChanged)
                .marked("re-plan")
        }
        replan::ReplanOutcome::Kept => Tone::Quiet.note(format!("Kept {old}."), reasons(choice)),
        replan::ReplanOutcome::Costlier {
            shuffles_before,
            shuffles_after,
        } => Tone::Quiet.note(
            format!("Kept {old}."),
            format!(
                "A plan with {new} would still need {}, against {shuffles_before}.",
                counted(*shuffles_after as u64, "shuffle")
            ),
        ),
    };
    note.by(
        "AdaptiveJoinSelection",
        *outcome == replan::ReplanOutcome::Changed,
    )
}
