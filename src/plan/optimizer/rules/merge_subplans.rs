//! Reads the same rows only once for several aggregates without GROUP BY. They become one subquery
//! that computes them all, and each is left with only fetching its values.
//!
//! ```text
//! Join                              Join
//! :- Aggregate [min(x)]             :- Project [subquery.min]       subquery:
//! :  +- t                     =>    :  +- OneRowRelation            Aggregate [min(x), max(x)]
//! +- Aggregate [max(x)]             +- Project [subquery.max]       +- t
//!    +- t                              +- OneRowRelation
//! ```
//!
//! - **Catalyst:** `MergeSubplans`. [`plan_merger`] decides which plans have the same rows.
//! - **Does not apply** to aggregates whose filters differ, nor to an aggregate with GROUP BY,
//!   whose result is more than the one row that a scalar subquery can hold.
//! - **Order:** it runs after all filters have been pushed down, so that equal inputs look equal.

use std::rc::Rc;

use crate::expr::{Expr, ExprOp, NamedExpr, SubqueryId, SubqueryKind};
use crate::plan::exprs::define;
use crate::plan::optimizer::plan_merger;
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan, Subquery};

pub const RULE: Rule = Rule::new("MergeSubplans", rewrite)
    .spark_only()
    .on_whole_plan();

/// Aggregates over the same rows.
struct MergeGroup<'p> {
    members: Vec<&'p Plan>,
    /// One aggregate that computes the results of all members.
    merged: Rc<Plan>,
    /// Maps the members' columns to those of `merged`.
    renaming: Vec<NamedExpr>,
}

/// A node of the plan, which is known by its address, and what is to take its place.
struct Substitution<'p> {
    old: &'p Plan,
    new: Rc<Plan>,
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let mut groups = Vec::new();
    for node in plan.nodes() {
        if is_global_aggregate(node) && !node.input().nodes().any(is_global_aggregate) {
            add_to_a_group(node, &mut groups);
        }
    }

    let mut substitutions = Vec::new();
    for group in groups.iter().filter(|group| group.members.len() > 1) {
        context.because(RewriteReason::AggregatesMerged {
            count: group.members.len(),
            source: group.merged.describe_sources(),
        });
        let first_id = register_subqueries(&group.merged, context);
        for &member in &group.members {
            substitutions.push(Substitution {
                old: member,
                new: group.fetch(member, first_id),
            });
        }
    }
    substitute(plan, &substitutions)
}

fn is_global_aggregate(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Aggregate(aggregate) if aggregate.keys.is_empty())
}

/// Merges `aggregate` into the first group that reads the same rows, or starts a new group.
fn add_to_a_group<'p>(aggregate: &'p Plan, groups: &mut Vec<MergeGroup<'p>>) {
    let own = Rc::new(aggregate.clone());
    for group in groups.iter_mut() {
        if let Some(merged) = plan_merger::merge(&group.merged, &own) {
            group.members.push(aggregate);
            group.merged = merged.both;
            group.renaming.extend(merged.renaming);
            return;
        }
    }
    groups.push(MergeGroup {
        members: vec![aggregate],
        merged: own,
        renaming: Vec::new(),
    });
}

/// Adds a scalar subquery for each column of `plan`, and returns the id of the first. They share
/// the plan, which runs once.
fn register_subqueries(plan: &Rc<Plan>, context: &mut RuleContext) -> SubqueryId {
    let first_id = SubqueryId(context.subqueries.len() as u32);
    for column in 0..plan.output.len() {
        context.subqueries.push(Subquery {
            plan: plan.clone(),
            parameters: Vec::new(),
            column,
        });
    }
    first_id
}

impl MergeGroup<'_> {
    /// A single row with the columns of `member`, which reads them from the merged subqueries.
    fn fetch(&self, member: &Plan, first_id: SubqueryId) -> Rc<Plan> {
        let mut items = Vec::new();
        for column in &member.output {
            let renamed = column.expr().inline(&self.renaming);
            let position = self
                .merged
                .output
                .iter()
                .position(|merged| merged.expr() == renamed)
                .expect("merging loses no column");
            let id = SubqueryId(first_id.0 + position as u32);
            let op = ExprOp::Subquery(id, SubqueryKind::Value);
            items.push(define(column, Expr::new(op, Vec::new(), column.data_type)));
        }
        Plan::with_output(Node::OneRow, Vec::new(), Vec::new()).then(Node::Project(items))
    }
}

fn substitute(plan: &Plan, substitutions: &[Substitution]) -> Option<Rc<Plan>> {
    match substitutions
        .iter()
        .find(|substitution| std::ptr::eq(substitution.old, plan))
    {
        Some(substitution) => Some(substitution.new.clone()),
        None => plan.with_changed_inputs(|input| substitute(input, substitutions)),
    }
}
