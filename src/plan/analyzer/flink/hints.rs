//! Flink's hints. On a stream only `STATE_TTL` changes anything, since those that pick a join
//! algorithm are for batch jobs.
//!
//! `/*+ STATE_TTL('orders' = '1d') */` sets how long one operator keeps the state that it has built
//! from `orders`. If `orders` is a side of a join, that is the join's state for that side. If it is
//! the whole FROM clause, that is the state of the SELECT's aggregate. Flink's classes are
//! `StateTtlHint` and `QueryHintsResolver`.

use crate::base::error::{Class, Result};
use crate::base::{limits, settings};
use crate::data::Value;
use crate::plan::analyzer::Analyzer;
use crate::plan::{Node, Plan, Side, TtlTarget};
use crate::sim::Duration;
use crate::sql::ast::{Comparison, ExprKind, Hint, ParsedExpr};

impl Analyzer<'_> {
    /// Records what the `STATE_TTL` hints of a SELECT ask for. `from` is the plan of its FROM
    /// clause, and `select` is its whole plan.
    pub(in crate::plan::analyzer) fn record_state_ttl_hints(
        &mut self,
        from: &Plan,
        select: &Plan,
        hints: &[Hint],
    ) -> Result<()> {
        let ttl_hints = hints
            .iter()
            .filter(|hint| hint.name.text.eq_ignore_ascii_case("STATE_TTL"));
        for argument in ttl_hints.flat_map(|hint| &hint.arguments) {
            let Some((table, ttl)) = parse_ttl(argument) else {
                let message = "Write STATE_TTL('table' = '1 h'), with up to a year.";
                return Err(Class::WeirInvalidQuery.at(argument.span, message));
            };
            if is_called(from, table) {
                for target in aggregates_of(select) {
                    self.ttl_hints.push((target, ttl));
                }
            } else if let Some(target) = join_side_called(from, table) {
                self.ttl_hints.push((target, ttl));
            } else {
                let message =
                    format!("The hint names `{table}`, which is no table or alias of its FROM.");
                return Err(Class::WeirInvalidQuery.at(argument.span, message));
            }
        }
        Ok(())
    }
}

/// Reads an argument such as `'orders' = '1d'`, which the parser has taken for a comparison.
fn parse_ttl(argument: &ParsedExpr) -> Option<(&str, Duration)> {
    let ExprKind::Compare(Comparison::Equal) = argument.kind else {
        return None;
    };
    let [table, ttl] = argument.args.as_slice() else {
        return None;
    };
    let ttl = string_literal(ttl)?.trim().to_lowercase();
    let millis = settings::millis(&ttl).filter(|millis| *millis <= limits::TIME_MS.max)?;
    Some((string_literal(table)?, Duration::millis(millis)))
}

fn string_literal(syntax: &ParsedExpr) -> Option<&str> {
    match &syntax.kind {
        ExprKind::Literal(Value::Text(text), _) => Some(text),
        _ => None,
    }
}

fn is_called(plan: &Plan, name: &str) -> bool {
    matches!(&plan.node, Node::Alias(alias) if **alias == *name)
}

/// The aggregates of one SELECT. Those below the alias of its FROM clause belong to other queries.
fn aggregates_of(select: &Plan) -> Vec<TtlTarget> {
    let mut targets = Vec::new();
    for plan in select
        .nodes()
        .take_while(|plan| !matches!(plan.node, Node::Alias(_)))
    {
        if let Node::Aggregate(aggregate) = &plan.node
            && let Some(call) = aggregate.calls.first()
        {
            targets.push(TtlTarget::Aggregate(call.column.id));
        }
    }
    targets
}

/// Searches the joins of a FROM clause for the side called `name`.
fn join_side_called(from: &Plan, name: &str) -> Option<TtlTarget> {
    if let Node::Join(_) = from.node {
        for side in Side::BOTH {
            if is_called(&from.inputs[side.index()], name) {
                return Some(TtlTarget::Join(from.span?, side));
            }
        }
    }
    match from.node {
        // A full join with USING has a projection above it.
        Node::Join(_) | Node::Project(_) => from
            .inputs
            .iter()
            .find_map(|input| join_side_called(input, name)),
        _ => None,
    }
}
