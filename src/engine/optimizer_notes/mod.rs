//! Puts the optimizer's rewrites into words.
//!
//! A rule records a typed [`RewriteReason`], which holds the expressions and numbers that it went
//! by. This file alone turns those into sentences, for both engines: a title that says what
//! changed, and a line that says why that is safe or worthwhile. [`quoter`] writes the expressions
//! in them.

mod quoter;

use self::quoter::Quoter;
use super::wording::and_list;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::expr::{Attribute, Expr};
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
    let sql = Quoter::of(script);
    pass.reasons
        .iter()
        .map(|reason| explain(reason, &sql).by(pass.rule, pass.is_applied()))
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

/// Writes the note for a rewrite that was made apart from a script's passes.
pub(crate) fn note(reason: &RewriteReason, dialect: Dialect) -> Note {
    explain(reason, &Quoter::new(dialect))
}

fn explain(reason: &RewriteReason, sql: &Quoter) -> Note {
    use RewriteReason as Reason;
    match reason {
        Reason::Folded { from, to } => folded(sql, from, to),
        Reason::Simplified { from, to } => simplified(sql, from, to),

        Reason::FilterBelowJoin { condition, side } => filter_below_join(sql, condition, side),
        Reason::FilterBelowAggregate { condition } => filter_below_aggregate(sql, condition),
        Reason::FilterKnown { condition } => filter_known(sql, condition),
        Reason::FilterImpossible { source } => filter_impossible(source),
        Reason::Inferred { condition, side } => filter_inferred(sql, condition, side),
        Reason::EvaluatedEarly { rows } => filter_evaluated_early(*rows),
        Reason::ExceptAsFilter { condition } => except_as_filter(sql, condition),

        Reason::OuterJoinNarrowed { from, to, because } => join_narrowed(sql, *from, *to, because),
        Reason::JoinRemoved { side } => join_removed(side),
        Reason::SemiJoinMoved { side } => semi_join_moved(side),
        Reason::SubqueryJoined {
            kind,
            source,
            condition,
        } => subquery_joined(sql, *kind, source, condition.as_ref()),
        Reason::CrossProductAvoided { order } => cross_product_avoided(order),
        Reason::OrderedByCost {
            order,
            rows,
            rows_as_written,
        } => ordered_by_cost(order, *rows, *rows_as_written),
        Reason::OrderKept { rows } => order_kept(*rows),
        Reason::NoRowCount { table } => no_row_count(table),

        Reason::LimitPushed { rows, side } => limit_pushed(*rows, side),
        Reason::LimitNeedless { rows, most } => limit_needless(*rows, *most),
        Reason::GroupsLimited { ranking, rows } => groups_limited(ranking, *rows),

        Reason::DistinctExpanded { copies } => distinct_expanded(*copies),
        Reason::AggregatesMerged { count, source } => aggregates_merged(*count, source),
        Reason::Pruned { columns } => pruned(sql, columns),
        Reason::Emptied(effect) => quiet(
            emptied(*effect),
            "An input is known to be empty, or to match nothing.",
        ),
        Reason::SortNeedless => quiet(
            "Sort dropped.",
            "The operator above it does not keep the order.",
        ),
        Reason::OneRow => quiet(
            "Sort or grouping dropped.",
            "Its input has at most one row.",
        ),
        Reason::AlreadyDistinct => quiet(
            "DISTINCT dropped.",
            "There are no duplicates here, or they would change nothing.",
        ),
        Reason::RepartitionOverridden => quiet(
            "Shuffle dropped.",
            "Of two neighbouring ways to arrange the rows, only one would last.",
        ),
    }
}

fn quiet(title: impl Into<String>, why: impl Into<String>) -> Note {
    Tone::Quiet.note(title.into(), why.into())
}

fn folded(sql: &Quoter, from: &Expr, to: &Expr) -> Note {
    let why = format!("{} is {} for every row.", sql.expr(from), sql.expr(to));
    quiet("Constant folded.", why)
}

fn simplified(sql: &Quoter, from: &Expr, to: &Expr) -> Note {
    let (from, to) = sql.contrast(from, to);
    let why = format!("{to} says the same as {from}.");
    quiet("Condition simplified.", why)
}

fn filter_below_join(sql: &Quoter, condition: &Expr, side: &str) -> Note {
    let why = format!("{} reads only columns of {side}.", sql.expr(condition));
    quiet("Filter moved below the join.", why)
}

fn filter_below_aggregate(sql: &Quoter, condition: &Expr) -> Note {
    let why = format!("{} reads only the keys of the groups.", sql.expr(condition));
    quiet("Filter moved below the aggregate.", why)
}

fn filter_known(sql: &Quoter, condition: &Expr) -> Note {
    let condition = sql.expr(condition);
    let why = format!("Every row that reaches it already meets {condition}.");
    quiet("Filter dropped.", why)
}

fn filter_impossible(source: &str) -> Note {
    let why = format!("So {source} is not read for it at all.");
    quiet("No row can pass the filter.", why)
}

fn filter_inferred(sql: &Quoter, condition: &Expr, side: &str) -> Note {
    let why = format!("A row of {side} can match only if {}.", sql.expr(condition));
    quiet("Filter inferred.", why)
}

fn filter_evaluated_early(rows: u64) -> Note {
    let kept = counted(rows, "row");
    let why = format!("Its rows are literals, and it keeps {kept}.");
    quiet("Filter run while planning.", why)
}

fn except_as_filter(sql: &Quoter, condition: &Expr) -> Note {
    let condition = sql.expr(condition);
    let why =
        format!("Both sides read the same rows, and the second keeps those with {condition}.");
    quiet("EXCEPT became a filter.", why)
}

fn join_narrowed(sql: &Quoter, from: JoinKind, to: JoinKind, because: &Expr) -> Note {
    let title = format!("The {} join became {}.", kind_name(from), kind_name(to));
    let condition = sql.expr(because);
    let why = format!("{condition} is never true of a row that is padded with NULLs.");
    quiet(title, why)
}

fn join_removed(side: &str) -> Note {
    let why = format!("No column of {side} is read, and its matches cannot change the result.");
    quiet("Outer join removed.", why)
}

fn semi_join_moved(side: &str) -> Note {
    let why = format!("It tests only columns of {side}.");
    quiet("Semi or anti join moved below the join.", why)
}

fn subquery_joined(sql: &Quoter, kind: JoinKind, source: &str, condition: Option<&Expr>) -> Note {
    let kind = kind_name(kind);
    let title = format!("The subquery became the right side of the {kind} join.");
    let why = match condition {
        Some(condition) => format!(
            "It reads {source} once for all rows, which find their share by {}.",
            sql.expr(condition)
        ),
        None => format!("It reads {source} once for all rows."),
    };
    quiet(title, why)
}

fn cross_product_avoided(order: &[String]) -> Note {
    let order = and_list(order);
    let why = format!("As written, a join would have had no condition. The order is now {order}.");
    quiet("Joins reordered.", why)
}

fn ordered_by_cost(order: &str, rows: u128, rows_as_written: u128) -> Note {
    let why = format!(
        "{order} should pass on {} between its joins, against {} as written.",
        estimated_rows(rows),
        estimated_rows(rows_as_written)
    );
    quiet("Joins reordered by cost.", why)
}

fn order_kept(rows: u128) -> Note {
    let rows = estimated_rows(rows);
    let why = format!("No other is cheaper than its {rows} between joins.");
    quiet("Join order kept.", why)
}

fn no_row_count(table: &str) -> Note {
    let why = format!("There is no row count for {table}. ANALYZE TABLE gives one.");
    quiet("Joins not reordered.", why)
}

fn limit_pushed(rows: u64, side: &str) -> Note {
    let rows = counted(rows, "row");
    let why = format!("No task needs more than {rows} of {side}.");
    quiet("Limit moved down.", why)
}

fn limit_needless(rows: u64, most: u64) -> Note {
    let why = format!("Its input has at most {}.", counted(most, "row"));
    quiet(format!("LIMIT {rows} dropped."), why)
}

fn groups_limited(ranking: &str, rows: u64) -> Note {
    let why =
        format!("A row whose {ranking} is over {rows} within its own task cannot pass the filter.");
    quiet("Rows dropped before the window.", why)
}

fn distinct_expanded(copies: usize) -> Note {
    let times = counted(copies as u64, "time");
    let why = format!(
        "One shuffle cannot group by each DISTINCT expression, so every row is sent {times}."
    );
    quiet("Rows expanded.", why)
}

fn aggregates_merged(count: usize, source: &str) -> Note {
    let why = format!("They read the same rows of {source}, so one subquery computes them all.");
    quiet(format!("{count} aggregates merged."), why)
}

fn pruned(sql: &Quoter, columns: &[Attribute]) -> Note {
    let columns = and_list(sql.columns(columns));
    let why = format!("No later operator needs {columns}.");
    quiet("Columns pruned.", why)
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
fn estimated_rows(count: u128) -> String {
    counted(count.try_into().unwrap_or(u64::MAX), "row")
}
