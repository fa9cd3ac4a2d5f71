//! Flink's hints. On a stream only `STATE_TTL` changes anything; those that pick a join algorithm
//! are for batch jobs.

use super::Analyzer;
use crate::base::error::{Class, Result};
use crate::base::{limits, settings};
use crate::data::Value;
use crate::plan::{Node, Plan, Side, TtlTarget};
use crate::sim::Duration;
use crate::sql::ast::{self, Comparison, ExprKind, Hint};

/// `'orders' = '1d'`.
fn name_and_length(argument: &ast::ParsedExpr) -> Option<(&str, Duration)> {
    let (ExprKind::Compare(Comparison::Equal), [name, length]) =
        (&argument.kind, argument.args.as_slice())
    else {
        return None;
    };
    let (ExprKind::Literal(Value::Text(name), _), ExprKind::Literal(Value::Text(length), _)) =
        (&name.kind, &length.kind)
    else {
        return None;
    };
    let millis = settings::millis(&length.trim().to_lowercase())
        .filter(|millis| *millis <= limits::TIME_MS.most)?;
    Some((name, Duration::millis(millis)))
}

/// The side of a join in `from` that goes by this name.
fn joined(from: &Plan, name: &str) -> Option<TtlTarget> {
    let is_named = |side: &Side| matches!(&from.inputs[side.index()].node, Node::Alias(alias) if **alias == *name);
    match &from.node {
        Node::Join(_) if let Some(side) = Side::BOTH.into_iter().find(is_named) => {
            Some(TtlTarget::Join(from.span?, side))
        }
        Node::Join(_) | Node::Project(_) => {
            from.inputs.iter().find_map(|input| joined(input, name))
        }
        _ => None,
    }
}

impl Analyzer<'_> {
    /// `whole` is the plan of the SELECT that reads `from`.
    pub(super) fn hint_state(&mut self, from: &Plan, whole: &Plan, hints: &[Hint]) -> Result<()> {
        let arguments = hints
            .iter()
            .filter(|hint| hint.name.text.eq_ignore_ascii_case("STATE_TTL"))
            .flat_map(|hint| &hint.arguments);
        for argument in arguments {
            let refusal = |message: String| Class::WeirInvalidQuery.at(argument.span, message);
            let (name, ttl) = name_and_length(argument).ok_or_else(|| {
                refusal("Write STATE_TTL('table' = '1 h'), with up to a year.".into())
            })?;
            if matches!(&from.node, Node::Alias(alias) if **alias == *name) {
                let own = whole
                    .nodes()
                    .take_while(|plan| !matches!(plan.node, Node::Alias(_)));
                let calls = own.filter_map(|plan| {
                    if let Node::Aggregate(aggregate) = &plan.node {
                        aggregate.calls.first()
                    } else {
                        None
                    }
                });
                self.ttl_hints
                    .extend(calls.map(|call| (TtlTarget::Aggregate(call.column.id), ttl)));
            } else {
                let target = joined(from, name).ok_or_else(|| {
                    refusal(format!(
                        "The hint names `{name}`, which is no table or alias of its FROM."
                    ))
                })?;
                self.ttl_hints.push((target, ttl));
            }
        }
        Ok(())
    }
}
