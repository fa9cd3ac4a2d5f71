//! Resolves hints. Like Spark, it warns about one that it cannot place, and goes on.

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::Value;
use crate::plan::{JoinHint, Node, Plan, Repartition, RepartitionKind};
use crate::sql::ast::{ExprKind, Hint};

fn join_hint(hint: &Hint) -> Option<JoinHint> {
    match hint.name.text.to_uppercase().as_str() {
        "BROADCAST" | "BROADCASTJOIN" | "MAPJOIN" => Some(JoinHint::Broadcast),
        "MERGE" | "MERGEJOIN" | "SHUFFLE_MERGE" => Some(JoinHint::Merge),
        "SHUFFLE_HASH" => Some(JoinHint::ShuffleHash),
        "SHUFFLE_REPLICATE_NL" => Some(JoinHint::Cartesian),
        _ => None,
    }
}

impl<'a> Analyzer<'a> {
    /// Marks each table of `from` that a join hint names.
    pub(super) fn hint_joins(&mut self, mut from: Rc<Plan>, hints: &[Hint]) -> Result<Rc<Plan>> {
        for (hint, kind) in hints
            .iter()
            .filter_map(|hint| Some((hint, join_hint(hint)?)))
        {
            for argument in &hint.arguments {
                let name = match &argument.kind {
                    ExprKind::Column { name, .. } => name.text.as_str(),
                    ExprKind::Literal(Value::Text(name), _) => name,
                    _ => {
                        return Err(Class::WeirInvalidQuery
                            .at(argument.span, "A join hint takes the names of tables."));
                    }
                };
                match self.marked(&from, name, kind) {
                    Some(marked) => from = marked,
                    None => self.warn(format!(
                        "The hint {} names `{name}`, which is no table or alias of its FROM.",
                        hint.name.text
                    )),
                }
            }
        }
        Ok(from)
    }

    /// An alias hides the names behind it.
    fn marked(&self, plan: &Rc<Plan>, name: &str, hint: JoinHint) -> Option<Rc<Plan>> {
        if let Node::Alias(alias) = &plan.node {
            return self
                .dialect
                .same_name(alias, name)
                .then(|| plan.then(Node::Hint(hint)));
        }
        plan.with_changed_inputs(|input| self.marked(input, name, hint))
    }

    /// Applies the other hints to a SELECT's output, the first of them outermost. One without
    /// arguments is a join hint for that whole output.
    pub(super) fn hint_output(
        &mut self,
        mut plan: Rc<Plan>,
        hints: &'a [Hint],
    ) -> Result<Rc<Plan>> {
        if !self.dialect.is_spark() {
            return Ok(plan);
        }
        for hint in hints.iter().rev() {
            let kind = match (hint.name.text.to_uppercase().as_str(), join_hint(hint)) {
                ("REPARTITION", _) => RepartitionKind::Hash,
                ("REPARTITION_BY_RANGE", _) => RepartitionKind::Range,
                ("REBALANCE", _) => RepartitionKind::Rebalance,
                ("COALESCE", _) => RepartitionKind::Coalesce,
                (_, Some(whole)) => {
                    plan = if hint.arguments.is_empty() {
                        plan.then(Node::Hint(whole))
                    } else {
                        plan
                    };
                    continue;
                }
                (_, None) => {
                    self.warn(format!("There is no hint {}.", hint.name.text));
                    continue;
                }
            };
            let repartition = self
                .repartition(kind, hint, &plan)
                .map_err(|error| error.at(hint.name.span))?;
            plan = plan.then(Node::Repartition(repartition));
        }
        Ok(plan)
    }

    fn repartition(
        &mut self,
        kind: RepartitionKind,
        hint: &'a Hint,
        input: &Plan,
    ) -> Result<Repartition> {
        let (partitions, columns) = match hint.arguments.split_first() {
            Some((first, rest))
                if let ExprKind::Literal(Value::Int(partitions), _) = first.kind =>
            {
                (Some(partitions), rest)
            }
            _ => (None, hint.arguments.as_slice()),
        };
        let problem = match (kind, partitions) {
            (_, Some(..=0)) => Some("at least one partition"),
            (RepartitionKind::Coalesce, _) if partitions.is_none() || !columns.is_empty() => {
                Some("a number of partitions, and nothing else")
            }
            (RepartitionKind::Range, _) if columns.is_empty() => Some("columns to sort by"),
            _ => None,
        };
        if let Some(wanted) = problem {
            return Err(Class::WeirInvalidQuery
                .error(format!("The hint {} needs {wanted}.", hint.name.text)));
        }
        limits::TASKS.check(partitions.unwrap_or(0) as u64)?;
        let scope = NameScope::new(None, &input.output);
        let keys = columns.iter().map(|key| {
            self.expr(
                key,
                &mut ExpressionContext::row(&scope, Class::WeirInvalidQuery, "a hint"),
            )
        });
        Ok(Repartition {
            kind,
            keys: keys.collect::<Result<_>>()?,
            partitions: partitions.map(|count| count as u32),
        })
    }

    /// A view is analysed at each use, but its warning is given once.
    pub(super) fn warn(&mut self, warning: String) {
        self.warnings
            .extend((!self.warnings.contains(&warning)).then_some(warning));
    }
}
