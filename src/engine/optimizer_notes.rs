//! Puts the optimizer's rewrites into words.
//!
//! A rule records a typed [`RewriteReason`], which holds the expressions and numbers that it went
//! by. This file alone turns those into sentences, for both engines: a title that says what
//! changed, and a line that says why that is safe or worthwhile.

use super::wording::and_list;
use crate::base::units::counted;
use crate::expr::Naming;
use crate::plan::optimizer::{EmptyInputEffect, Pass, RewriteReason};
use crate::plan::{JoinKind, Script};
use crate::protocol::{Note, Tone};

/// Lists the notes of every pass over a script, in the order in which the rules ran.
pub fn notes(script: &Script) -> Vec<Note> {
    script
        .passes
        .iter()
        .flat_map(|pass| of_pass(pass, script))
        .collect()
}

/// Lists a note for each thing that one rule did, or declined to do.
pub fn of_pass(pass: &Pass, script: &Script) -> Vec<Note> {
    let naming = Naming::plain(script.dialect);
    pass.reasons
        .iter()
        .map(|reason| note(reason, naming).by(pass.rule, pass.is_applied()))
        .collect()
}

/// Says what follows from an empty input. Adaptive execution reports the same effects.
pub(crate) fn emptied(effect: EmptyInputEffect) -> &'static str {
    match effect {
        EmptyInputEffect::JoinEmpty => "The join can give no row.",
        EmptyInputEffect::AggregateEmpty => "There is nothing to group.",
        EmptyInputEffect::PassedOn => "No row can come.",
        EmptyInputEffect::JoinSkipped => "The join is just its other side.",
        EmptyInputEffect::UnionShortened => "The union loses a side.",
    }
}

fn kind_name(kind: JoinKind) -> &'static str {
    match kind {
        JoinKind::LeftOuter | JoinKind::LeftSingle => "left",
        JoinKind::LeftSemi => "semi",
        JoinKind::LeftAnti => "anti",
        JoinKind::Existence => "existence",
        JoinKind::RightOuter => "right",
        JoinKind::FullOuter => "full",
        _ => "inner",
    }
}

/// Writes an estimate, which for a join can be too large for 64 bits.
fn rows(count: u128) -> String {
    counted(count.try_into().unwrap_or(u64::MAX), "row")
}

pub(crate) fn note(reason: &RewriteReason, naming: Naming) -> Note {
    let sql = |expr| naming.bare(expr);
    let (title, why) = match reason {
        RewriteReason::Folded { from, to } => (
            "Constant folded.".into(),
            format!("{} is {} for every row.", sql(from), sql(to)),
        ),
        RewriteReason::FilterBelowJoin { condition, side } => (
            "Filter moved below the join.".into(),
            format!("{} reads only columns of {side}.", sql(condition)),
        ),
        RewriteReason::FilterBelowAggregate { condition } => (
            "Filter moved below the aggregate.".into(),
            format!("{} reads only the keys of the groups.", sql(condition)),
        ),
        RewriteReason::OuterJoinNarrowed { from, to, because } => (
            format!("The {} join became {}.", kind_name(*from), kind_name(*to)),
            format!(
                "{} is never true of a row that is padded with NULLs.",
                sql(because)
            ),
        ),
        RewriteReason::Inferred { condition, side } => (
            "Filter inferred.".into(),
            format!("A row of {side} can match only if {}.", sql(condition)),
        ),
        RewriteReason::Simplified { from, to } => (
            "Condition simplified.".into(),
            format!("{} says the same as {}.", sql(to), sql(from)),
        ),
        RewriteReason::FilterKnown { condition } => (
            "Filter dropped.".into(),
            format!(
                "Every row that reaches it already meets {}.",
                sql(condition)
            ),
        ),
        RewriteReason::FilterImpossible { source } => (
            "No row can pass the filter.".into(),
            format!("So {source} is not read for it at all."),
        ),
        RewriteReason::JoinRemoved { side } => (
            "Outer join removed.".into(),
            format!("No column of {side} is read, and its matches cannot change the result."),
        ),
        RewriteReason::SemiJoinMoved { side } => (
            "Semi or anti join moved below the join.".into(),
            format!("It tests only columns of {side}."),
        ),
        RewriteReason::CrossProductAvoided { order } => (
            "Joins reordered.".into(),
            format!(
                "As written, a join would have had no condition. The order is now {}.",
                and_list(order)
            ),
        ),
        RewriteReason::OrderedByCost {
            order,
            rows: new,
            rows_as_written,
        } => (
            "Joins reordered by cost.".into(),
            format!(
                "{order} should pass on {} between its joins, against {} as written.",
                rows(*new),
                rows(*rows_as_written)
            ),
        ),
        RewriteReason::OrderKept { rows: kept } => (
            "Join order kept.".into(),
            format!(
                "No other is cheaper than its {} between joins.",
                rows(*kept)
            ),
        ),
        RewriteReason::NoRowCount { table } => (
            "Joins not reordered.".into(),
            format!("There is no row count for {table}. ANALYZE TABLE gives one."),
        ),
        RewriteReason::SubqueryJoined {
            kind,
            source,
            condition,
        } => (
            format!(
                "The subquery became the right side of the {} join.",
                kind_name(*kind)
            ),
            match condition {
                Some(condition) => format!(
                    "It reads {source} once for all rows, which find their share by {}.",
                    sql(condition)
                ),
                None => format!("It reads {source} once for all rows."),
            },
        ),
        RewriteReason::Emptied(effect) => (
            emptied(*effect).into(),
            "An input is known to be empty, or to match nothing.".into(),
        ),
        RewriteReason::LimitPushed { rows, side } => (
            "Limit moved down.".into(),
            format!(
                "No task needs more than {} of {side}.",
                counted(*rows, "row")
            ),
        ),
        RewriteReason::LimitNeedless { rows, most } => (
            format!("LIMIT {rows} dropped."),
            format!("Its input has at most {}.", counted(*most, "row")),
        ),
        RewriteReason::GroupsLimited { ranking, rows } => (
            "Rows dropped before the window.".into(),
            format!(
                "A row whose {ranking} is over {rows} within its own task cannot pass the filter."
            ),
        ),
        RewriteReason::SortNeedless => (
            "Sort dropped.".into(),
            "The operator above it does not keep the order.".into(),
        ),
        RewriteReason::OneRow => (
            "Sort or grouping dropped.".into(),
            "Its input has at most one row.".into(),
        ),
        RewriteReason::AlreadyDistinct => (
            "DISTINCT dropped.".into(),
            "There are no duplicates here, or they would change nothing.".into(),
        ),
        RewriteReason::DistinctExpanded { copies } => (
            "Rows expanded.".into(),
            format!(
                "One shuffle cannot group by each DISTINCT expression, so every row is sent {}.",
                counted(*copies as u64, "time")
            ),
        ),
        RewriteReason::RepartitionOverridden => (
            "Shuffle dropped.".into(),
            "Of two neighbouring ways to arrange the rows, only one would last.".into(),
        ),
        RewriteReason::AggregatesMerged { count, source } => (
            format!("{count} aggregates merged."),
            format!("They read the same rows of {source}, so one subquery computes them all."),
        ),
        RewriteReason::ExceptAsFilter { condition } => (
            "EXCEPT became a filter.".into(),
            format!(
                "Both sides read the same rows, and the second keeps those with {}.",
                sql(condition)
            ),
        ),
        RewriteReason::Pruned { columns } => (
            "Columns pruned.".into(),
            format!(
                "No later operator needs {}.",
                and_list(columns.iter().map(|column| &column.name))
            ),
        ),
        RewriteReason::EvaluatedEarly { rows } => (
            "Filter run while planning.".into(),
            format!(
                "Its rows are literals, and it keeps {}.",
                counted(*rows, "row")
            ),
        ),
    };
    Tone::Quiet.note(title, why)
}
