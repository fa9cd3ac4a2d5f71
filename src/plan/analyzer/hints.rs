//! Spark's hints, such as `/*+ BROADCAST(users), REPARTITION(8) */`.
//!
//! A join hint becomes a Hint node above the table that it names. The optimizer later moves it into
//! the nearest join. A partitioning hint becomes a Repartition above the whole SELECT. As in Spark,
//! a hint that is unknown or names no table gets a warning, and the query goes on without it.
//!
//! Spark's rules are `ResolveJoinStrategyHints`, `ResolveCoalesceHints` and `RemoveAllHints`.
//! Flink's hints are in `flink/hints.rs`.

use std::rc::Rc;

use super::Analyzer;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::Value;
use crate::plan::{JoinHint, Node, Plan, Repartition, RepartitionKind};
use crate::sql::ast::{ExprKind, Hint, ParsedExpr};

/// What a hint asks for.
enum HintKind {
    Join(JoinHint),
    Partitioning(RepartitionKind),
}

impl HintKind {
    fn of(hint: &Hint) -> Option<HintKind> {
        Some(match hint.name.text.to_uppercase().as_str() {
            "BROADCAST" | "BROADCASTJOIN" | "MAPJOIN" => Self::Join(JoinHint::Broadcast),
            "MERGE" | "MERGEJOIN" | "SHUFFLE_MERGE" => Self::Join(JoinHint::Merge),
            "SHUFFLE_HASH" => Self::Join(JoinHint::ShuffleHash),
            "SHUFFLE_REPLICATE_NL" => Self::Join(JoinHint::Cartesian),
            "REPARTITION" => Self::Partitioning(RepartitionKind::Hash),
            "REPARTITION_BY_RANGE" => Self::Partitioning(RepartitionKind::Range),
            "REBALANCE" => Self::Partitioning(RepartitionKind::Rebalance),
            "COALESCE" => Self::Partitioning(RepartitionKind::Coalesce),
            _ => return None,
        })
    }
}

impl<'a> Analyzer<'a> {
    /// Marks each table of `from` that a join hint names.
    pub(super) fn apply_join_hints(
        &mut self,
        mut from: Rc<Plan>,
        hints: &[Hint],
    ) -> Result<Rc<Plan>> {
        for hint in hints {
            let Some(HintKind::Join(strategy)) = HintKind::of(hint) else {
                continue;
            };
            for argument in &hint.arguments {
                let table = hinted_table(argument)?;
                match self.mark_table(&from, table, strategy) {
                    Some(marked) => from = marked,
                    None => self.warn_once(format!(
                        "The hint {} names `{table}`, which is no table or alias of its FROM.",
                        hint.name.text
                    )),
                }
            }
        }
        Ok(from)
    }

    /// Puts a Hint above each table called `name`, or returns `None` if there is none. The search
    /// stops at an alias, which hides the names behind it.
    fn mark_table(&self, plan: &Rc<Plan>, name: &str, hint: JoinHint) -> Option<Rc<Plan>> {
        match &plan.node {
            Node::Alias(alias) if self.dialect.same_name(alias, name) => {
                Some(plan.then(Node::Hint(hint)))
            }
            Node::Alias(_) => None,
            _ => plan.with_changed_inputs(|input| self.mark_table(input, name, hint)),
        }
    }

    /// Applies the hints that are about a SELECT's whole output. The first ends up outermost.
    pub(super) fn apply_output_hints(
        &mut self,
        mut plan: Rc<Plan>,
        hints: &'a [Hint],
    ) -> Result<Rc<Plan>> {
        for hint in hints.iter().rev() {
            match HintKind::of(hint) {
                Some(HintKind::Partitioning(kind)) => {
                    let repartition = self
                        .resolve_repartition(kind, hint, &plan)
                        .map_err(|error| error.at(hint.name.span))?;
                    plan = plan.then(Node::Repartition(repartition));
                }
                // A join hint that names no table is for a join that reads this SELECT.
                Some(HintKind::Join(strategy)) if hint.arguments.is_empty() => {
                    plan = plan.then(Node::Hint(strategy));
                }
                Some(HintKind::Join(_)) => {}
                None => self.warn_once(format!("There is no hint {}.", hint.name.text)),
            }
        }
        Ok(plan)
    }

    /// Resolves the arguments of a partitioning hint: a number of partitions, then the keys.
    fn resolve_repartition(
        &mut self,
        kind: RepartitionKind,
        hint: &'a Hint,
        input: &Plan,
    ) -> Result<Repartition> {
        let mut partitions = None;
        let mut columns = hint.arguments.as_slice();
        if let [first, rest @ ..] = columns
            && let ExprKind::Literal(Value::Int(count), _) = first.kind
        {
            partitions = Some(count);
            columns = rest;
        }

        let needs = |what: &str| {
            Class::WeirInvalidQuery.error(format!("The hint {} needs {what}.", hint.name.text))
        };
        if partitions.is_some_and(|count| count <= 0) {
            return Err(needs("at least one partition"));
        }
        if kind == RepartitionKind::Coalesce && (partitions.is_none() || !columns.is_empty()) {
            return Err(needs("a number of partitions, and nothing else"));
        }
        if kind == RepartitionKind::Range && columns.is_empty() {
            return Err(needs("columns to sort by"));
        }
        if let Some(count) = partitions {
            limits::TASKS.check(count as u64)?;
        }

        let scope = NameScope::new(None, &input.output);
        let mut keys = Vec::new();
        for column in columns {
            keys.push(self.resolve_scalar(column, &scope, "a hint")?);
        }
        Ok(Repartition {
            kind,
            keys,
            partitions: partitions.map(|count| count as u32),
        })
    }
}

/// The table that an argument of a join hint names, with or without quotes.
fn hinted_table(argument: &ParsedExpr) -> Result<&str> {
    match &argument.kind {
        ExprKind::Column { name, .. } => Ok(&name.text),
        ExprKind::Literal(Value::Text(name), _) => Ok(name),
        _ => {
            Err(Class::WeirInvalidQuery.at(argument.span, "A join hint takes the names of tables."))
        }
    }
}
