//! Sentences for the choice of a join's algorithm: when it is first made, when it is made again,
//! and for each algorithm that lost.
//!
//! They only put a `JoinChoice` into words. The choice is made in `planner/join_selection.rs`.

use crate::base::units::{counted, percent};
use crate::engine::wording::capitalised;
use crate::plan::{JoinHint, Side};
use crate::protocol::{Moment, Note, Subject, Tone};
use crate::spark::adaptive::{ReplanOutcome, Replanning};
use crate::spark::physical::{
    BroadcastVerdict, ChoiceBasis, ConsideredStrategy, JoinChoice, JoinStrategy, PartitionObstacle,
    StrategyRejection,
};

const NO_EQUALITY: &str = "The condition has no equality to hash or sort by.";

/// The note for a join's first plan.
pub fn planned(choice: &JoinChoice) -> Note {
    let title = format!("{} chosen.", capitalised(algorithm(choice.strategy)));
    Tone::Quiet
        .note(title, why_chosen(choice))
        .by("JoinSelection", true)
        .about(Subject::Join(choice.join))
}

/// The note for a join that AQE has looked at again.
pub fn replanned(replanning: &Replanning) -> Note {
    let Replanning {
        before,
        choice,
        outcome,
    } = replanning;
    let old = algorithm(*before);
    let new = algorithm(choice.strategy);
    let note = match *outcome {
        ReplanOutcome::Changed => {
            let title = if before.is_same_algorithm(choice.strategy) {
                "The join builds its other side.".into()
            } else {
                format!("{} became {new}.", capitalised(old))
            };
            Tone::Decision
                .note(title, why_chosen(choice))
                .being(Moment::JoinChanged)
                .marked("re-plan")
        }
        ReplanOutcome::Kept => Tone::Quiet.note(format!("Kept {old}."), why_chosen(choice)),
        ReplanOutcome::Costlier {
            shuffles_before,
            shuffles_after,
        } => {
            let shuffles = counted(shuffles_after as u64, "shuffle");
            let why = format!(
                "A plan with {new} would still need {shuffles}, against {shuffles_before}."
            );
            Tone::Quiet.note(format!("Kept {old}."), why)
        }
    };
    note.by("AdaptiveJoinSelection", *outcome == ReplanOutcome::Changed)
        .about(Subject::Join(choice.join))
}

/// One note for each algorithm, under its operator's name: why it won, or why it lost.
pub fn considered(choice: &JoinChoice) -> Vec<Note> {
    let note = |considered: &ConsideredStrategy| {
        let title = considered.strategy.name();
        match considered.rejection {
            None => Tone::Decision.note(title, why_chosen(choice)),
            Some(rejection) => Tone::Quiet.note(title, why_rejected(rejection, choice)),
        }
    };
    choice.considered.iter().map(note).collect()
}

fn why_chosen(choice: &JoinChoice) -> String {
    let build = &choice.sides[choice.strategy.build_side().unwrap_or(Side::Left)];
    let name = &build.name;
    match choice.basis {
        ChoiceBasis::Hint(hint) => format!(
            "The {} hint asks for it, whatever the sizes.",
            hint_name(hint)
        ),
        ChoiceBasis::NullAware => format!(
            "One NULL in {name} decides NOT IN for every row, so each task needs all of it."
        ),
        ChoiceBasis::MuchSmaller { factor } => format!(
            "Sort-merge is not preferred, and {name}, at {}, is at least {factor} times smaller \
             than the other side.",
            build.size
        ),
        ChoiceBasis::PartitionsFit { largest, threshold } => format!(
            "The largest partition of {name} is {largest}, within the {threshold} allowed for a \
             hash table."
        ),
        ChoiceBasis::Sizes {
            ignored_hint: Some(hint),
        } => format!(
            "The {} hint is not possible for this join. {}",
            hint_name(hint),
            why_by_sizes(choice)
        ),
        ChoiceBasis::Sizes { ignored_hint: None } => why_by_sizes(choice),
    }
}

/// Why one side is broadcast, or why neither is.
fn why_by_sizes(choice: &JoinChoice) -> String {
    let broadcasts_are_off = choice
        .sides
        .iter()
        .all(|side| side.verdict == BroadcastVerdict::BroadcastsOff);
    let why = match choice.strategy.broadcast_side() {
        Some(side) => format!("{}.", verdict(choice, side)),
        None if broadcasts_are_off => "Broadcasts are turned off.".into(),
        None => both_verdicts(choice),
    };
    if choice.strategy.uses_keys() {
        why
    } else {
        format!("{NO_EQUALITY} {why}")
    }
}

fn why_rejected(rejection: StrategyRejection, choice: &JoinChoice) -> String {
    match rejection {
        StrategyRejection::NoEquality => NO_EQUALITY.into(),
        StrategyRejection::NotInner => "It can do only inner joins.".into(),
        StrategyRejection::Outranked => match choice.basis {
            ChoiceBasis::Hint(hint) => format!("The {} hint asks for another.", hint_name(hint)),
            ChoiceBasis::NullAware => "NOT IN has an algorithm of its own.".into(),
            _ => format!(
                "It is tried only if {} is not possible.",
                algorithm(choice.strategy)
            ),
        },
        StrategyRejection::NoSideToBroadcast => both_verdicts(choice),
        StrategyRejection::NoSideToHash {
            prefers_sort_merge,
            partitions,
        } => {
            let by_size = if prefers_sort_merge {
                "Sort-merge is preferred"
            } else {
                "No side is both small and far smaller than the other"
            };
            format!("{by_size}, and {}.", obstacle_clause(partitions))
        }
    }
}

fn obstacle_clause(obstacle: PartitionObstacle) -> String {
    match obstacle {
        PartitionObstacle::Off => "measured partitions are not allowed a hash table".into(),
        PartitionObstacle::BelowAdvisorySize {
            threshold,
            advisory_size,
        } => format!(
            "the {threshold} allowed for a hash table is below the advisory partition size of \
             {advisory_size}"
        ),
        PartitionObstacle::NoSideFits { threshold } => {
            format!("no side's partitions are known to stay within {threshold}")
        }
    }
}

fn both_verdicts(choice: &JoinChoice) -> String {
    format!(
        "{}; {}.",
        verdict(choice, Side::Left),
        verdict(choice, Side::Right)
    )
}

/// A clause that says why one side can or cannot be broadcast.
fn verdict(choice: &JoinChoice, side: Side) -> String {
    let facts = &choice.sides[side];
    let name = &facts.name;
    let verb = if facts.is_measured {
        "measured"
    } else {
        "is estimated at"
    };
    let size = format!("{name} {verb} {}", facts.size);
    match facts.verdict {
        BroadcastVerdict::Fits { threshold } => {
            let fits = format!("{size}, within the {threshold} threshold");
            match facts.occupancy {
                Some(occupancy) => format!(
                    "{fits}, and {} of {} partitions hold rows",
                    occupancy.used, occupancy.partitions
                ),
                None => fits,
            }
        }
        BroadcastVerdict::TooLarge { threshold } => {
            format!("{size}, over the {threshold} threshold")
        }
        BroadcastVerdict::AlreadyBroadcast => format!("{name} is being broadcast already"),
        BroadcastVerdict::BroadcastsOff => format!("{size}, but broadcasts are turned off"),
        BroadcastVerdict::ForbiddenByJoinType => {
            format!("{name} cannot be broadcast, since every task would then emit its rows")
        }
        BroadcastVerdict::Sparse {
            sparse_side,
            occupancy,
            share_min,
        } => format!(
            "{size}, which is small enough, but only {} of {} partitions of {} hold rows, under {}",
            occupancy.used,
            occupancy.partitions,
            choice.sides[sparse_side].name,
            percent(share_min)
        ),
    }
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
