//! The optimizer: an ordered list of rules, each of which rewrites the logical plan into one that
//! returns the same rows for less work. Its counterpart is Catalyst's `Optimizer`.
//!
//! The analyzer's plan follows the text of the query. A rule looks for one pattern in that tree,
//! such as a filter above a join, and replaces it:
//!
//! ```text
//! Filter (o.amount > 100)               Join (o.customer = c.id)
//! +- Join (o.customer = c.id)     =>    :- Filter (o.amount > 100)
//!    :- orders o                        :  +- orders o
//!    +- customers c                     +- customers c
//! ```
//!
//! Each rule is small, and their power comes from repetition: one rule moves a filter down a step,
//! which lets another fold a constant, which lets a third drop a whole branch. So rules run in
//! batches, and most batches repeat until the plan stops changing. Nothing here searches among
//! plans, except for the one rule that orders joins by cost.
//!
//! The rules have Spark's names and follow Spark's order, because the order shapes the plan. Flink
//! queries run the same list without the rules that are marked as Spark's only. A rule records why
//! it fired, and the page shows that reason beside the plans before and after.
//!
//! Read [`BATCHES`] below first, then [`rule`] for how rules are applied, and then any file in
//! [`rules`], of which `push_down_predicates` is the classic. Each rule has a script of the same
//! name in `testscripts/`, which shows it firing and declining on real queries. A new rule needs a
//! file, a place in the list and a script, and a test fails if the script is missing.

mod decorrelate;
mod foldable;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
mod plan_merger;
mod reason;
mod rewriting;
mod rule;
mod rules;
mod subquery_join;

use std::rc::Rc;

pub use reason::{EmptyInputEffect, RewriteReason};
pub use rule::Pass;
use rule::RuleBatch::{self, FixedPoint, Once};
use rule::{Rule, RuleContext};
pub use rules::eliminate_limits::without_needless_limit;
pub use rules::optimize_one_row_plan::for_one_row;
pub use rules::propagate_empty_relation::without_empty_inputs;
use rules::*;

use super::{Analyzed, Plan, Subquery};
use crate::base::error::{Result, did_you_mean};
use crate::base::settings::{self, Settings};
use crate::expr::{Expr, ExprOp, SubqueryId};

/// Every rule, in the order in which it runs.
const BATCHES: &[RuleBatch] = &[
    // Remove what only the analyzer needed, while the plan still has the shape of the query.
    Once(&[
        eliminate_resolved_hint::RULE,
        rewrite_lateral_subquery::RULE,
        eliminate_subquery_aliases::RULE,
        replace_except_with_filter::RULE,
        rewrite_with_expression::RULE,
    ]),
    SIMPLIFY,
    // Scalar subqueries become joins, which the same rules then simplify.
    Once(&[rewrite_correlated_scalar_subquery::RULE]),
    SIMPLIFY,
    // Filters are inferred only once: one that has been pushed down could be inferred again.
    Once(&[infer_filters_from_constraints::RULE]),
    SIMPLIFY,
    Once(&[push_extra_predicate_through_join::RULE]),
    FixedPoint(&[push_down_predicates::RULE]),
    PRUNE,
    // A projection that has lost its computed columns no longer stands in a semi join's way.
    FixedPoint(&[push_down_left_semi_anti_join::RULE, collapse_project::RULE]),
    PRUNE,
    // Estimates mean most once filters and projections are in their final places.
    Once(&[
        cost_based_join_reorder::RULE,
        eliminate_sorts::RULE,
        optimize_one_row_plan::RULE,
        rewrite_distinct_aggregates::RULE,
    ]),
    // EXISTS and IN become joins this late so that until now they could move as filters do.
    FixedPoint(&[
        rewrite_predicate_subquery::RULE,
        push_predicate_through_join::RULE,
        limit_push_down::RULE,
    ]),
    PRUNE,
    Once(&[merge_subplans::RULE]),
    FixedPoint(&[
        infer_window_group_limit::RULE,
        limit_push_down_through_window::RULE,
        eliminate_limits::RULE,
    ]),
];

/// The rules that enable each other, like Spark's operator optimization batch.
const SIMPLIFY: RuleBatch = FixedPoint(&[
    // Move operators towards the data.
    push_projection_through_union::RULE,
    reorder_join::RULE,
    eliminate_outer_join::NARROW,
    push_down_predicates::RULE,
    push_predicate_through_join::RULE,
    push_down_left_semi_anti_join::RULE,
    limit_push_down::RULE,
    // Combine neighbouring operators.
    collapse_project::RULE,
    collapse_window::RULE,
    eliminate_limits::RULE,
    combine_unions::RULE,
    transpose_window::RULE,
    // Simplify expressions.
    constant_folding::RULE,
    boolean_simplification::RULE,
    unwrap_cast_in_binary_comparison::RULE,
    // Remove operators whose result is known.
    prune_filters::RULE,
    remove_redundant_aggregates::RULE,
    remove_literal_from_group_expressions::RULE,
    convert_to_local_relation::RULE,
    propagate_empty_relation::RULE,
]);

/// Drops unused columns and what only computed them. It runs once every filter has found its place,
/// since only then is the last use of each column known.
const PRUNE: RuleBatch = FixedPoint(&[
    column_pruning::RULE,
    collapse_project::RULE,
    collapse_repartition::RULE,
    eliminate_outer_join::REMOVE,
    remove_redundant_aggregates::RULE,
    convert_to_local_relation::RULE,
]);

/// A query as the optimizer leaves it.
pub struct Optimized {
    pub plan: Rc<Plan>,
    /// The analyzer's subqueries, followed by those that rules made.
    pub subqueries: Vec<Subquery>,
    /// The optimized plans of the subqueries that did not become joins, in the order to run them.
    pub scalars: Vec<(SubqueryId, Rc<Plan>)>,
    pub passes: Vec<Pass>,
}

/// Runs every batch over the query, and then over each subquery that is left in it.
pub fn optimize(analyzed: &Analyzed, settings: &Settings) -> Result<Optimized> {
    let mut context = RuleContext::new(BATCHES, analyzed, settings);
    let plan = context.optimize_query(&analyzed.plan);
    let mut scalars = Vec::new();
    optimize_scalar_subqueries(&plan, &mut context, &mut scalars);
    let subqueries = std::mem::take(&mut context.subqueries);
    Ok(Optimized {
        plan,
        subqueries,
        scalars,
        passes: context.finish()?,
    })
}

/// Adds to `found` the subqueries that are still expressions in `plan`, each after those that it
/// needs itself.
fn optimize_scalar_subqueries(
    plan: &Plan,
    context: &mut RuleContext,
    found: &mut Vec<(SubqueryId, Rc<Plan>)>,
) {
    let exprs: Vec<Expr> = plan.nodes().flat_map(|plan| plan.node.exprs()).collect();
    for expr in exprs.iter().flat_map(Expr::nodes) {
        let ExprOp::Subquery(id, _) = expr.op else {
            continue;
        };
        let id = context.subquery(id).first_id(id);
        if context.has_failed() || found.iter().any(|(known, _)| *known == id) {
            continue;
        }
        let analyzed = context.subquery(id).plan.clone();
        let optimized = context.optimize_subquery(&analyzed);
        optimize_scalar_subqueries(&optimized, context, found);
        found.push((id, optimized));
    }
}

fn all_rules() -> impl Iterator<Item = &'static Rule> {
    BATCHES.iter().flat_map(RuleBatch::rules)
}

fn optional_rule_names() -> impl Iterator<Item = &'static str> {
    all_rules()
        .filter(|rule| !rule.is_required())
        .map(Rule::name)
}

/// Whether `spark.sql.optimizer.excludedRules` may name this rule.
pub fn can_be_turned_off(rule: &str) -> bool {
    optional_rule_names().any(|name| name == rule)
}

/// A warning for each name among the excluded rules that turns nothing off.
pub fn warnings(settings: &Settings) -> Vec<String> {
    settings
        .names(&settings::EXCLUDED_RULES)
        .filter(|name| !can_be_turned_off(name))
        .map(|name| {
            let suggestion = did_you_mean(name, optional_rule_names());
            format!("`{name}` is no rule that Weir can leave out.{suggestion}")
        })
        .collect()
}
