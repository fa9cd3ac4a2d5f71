//! The optimiser: an ordered list of rewrites, each of which keeps the rows and says what it did.
//!
//! Rules carry the names that Spark gives them and run in Spark's order, since the order shapes the
//! plan.

mod attach_hints;
mod collapse_projections;
mod collapse_repartitions;
mod decorrelate;
mod evaluate_local_rows;
mod except_as_filter;
mod expand_distinct;
mod fold_constants;
mod foldable;
mod infer_filters;
mod join_subqueries;
mod limit_groups;
mod limits;
mod merge_aggregates;
mod narrow_outer_joins;
mod order_joins_by_cost;
mod propagate_empty;
mod prune_columns;
mod prune_filters;
mod push_filters;
mod push_join_conditions;
mod push_semi_joins;
mod reason;
mod remove_aggregates;
mod remove_sorts;
mod reorder_joins;
mod share_operands;
mod simplify_conditions;
mod unions;
mod unwrap_casts;
mod windows;

use std::rc::Rc;

pub use limits::without_needless_limit;
pub use propagate_empty::{EmptyInputEffect, without_empty_inputs};
pub use reason::RewriteReason;
pub use remove_sorts::for_one_row;

use super::columns::Columns;
use super::{Analyzed, Node, Plan, Subquery};
use crate::base::error::{Error, Result, did_you_mean};
use crate::base::limits as stated;
use crate::base::settings::{self, Settings};
use crate::data::Dialect;
use crate::expr::{Attribute, Expr, ExprOp, Named, SubqueryId};

/// Rules that enable each other are repeated until none applies, but no more often than this.
const ROUNDS_MAX: usize = 100;

/// One rule's walk over the plan, if it changed anything or has a reason why not.
#[derive(Clone)]
pub struct Pass {
    pub rule: &'static str,
    pub reasons: Vec<RewriteReason>,
    pub before: Rc<Plan>,
    pub after: Rc<Plan>,
    /// Whether these are the plans of a subquery, which is optimised by itself.
    pub in_subquery: bool,
}

impl Pass {
    pub fn is_applied(&self) -> bool {
        !Rc::ptr_eq(&self.before, &self.after)
    }
}

pub struct Optimized {
    pub plan: Rc<Plan>,
    pub subqueries: Vec<Subquery>,
    pub scalars: Vec<(SubqueryId, Rc<Plan>)>,
    pub passes: Vec<Pass>,
}

/// What a rule can know and do besides rewriting its node.
pub struct RuleContext {
    dialect: Dialect,
    settings: Settings,
    columns: Columns,
    subqueries: Vec<Subquery>,
    depth: u32,
    /// Of the pass that is under way.
    reasons: Vec<RewriteReason>,
    passes: Vec<Pass>,
    failure: Option<Error>,
}

/// Looks at one node, and gives what should stand in its place if anything should.
type Rewrite = fn(&Rc<Plan>, &mut RuleContext) -> Option<Rc<Plan>>;

#[derive(Clone, Copy)]
struct Rule {
    name: &'static str,
    rewrite: Rewrite,
    /// Whether it is tried on every node, from the top down, or handles the whole plan itself.
    on_each_node: bool,
    spark_only: bool,
    /// Whether a plan could not run without it.
    is_required: bool,
}

impl Rule {
    const fn shared(name: &'static str, rewrite: Rewrite) -> Rule {
        Rule {
            name,
            rewrite,
            on_each_node: true,
            spark_only: false,
            is_required: false,
        }
    }

    const fn spark(name: &'static str, rewrite: Rewrite) -> Rule {
        Rule {
            spark_only: true,
            ..Rule::shared(name, rewrite)
        }
    }

    const fn required(name: &'static str, rewrite: Rewrite) -> Rule {
        Rule {
            is_required: true,
            ..Rule::shared(name, rewrite)
        }
    }
}

enum Batch {
    Once(&'static [Rule]),
    Repeated(&'static [Rule]),
}

const REMOVE_ALIASES: Rule = Rule::required("EliminateSubqueryAliases", |plan, _| {
    std::iter::successors(Some(plan), |plan| {
        matches!(plan.node, Node::Alias(_) | Node::Hint(_)).then(|| plan.input())
    })
    .skip(1)
    .last()
    .cloned()
});

const SIMPLIFY: Batch = Batch::Repeated(&[
    unions::PUSH_PROJECTIONS,
    reorder_joins::RULE,
    narrow_outer_joins::RULE,
    push_filters::RULE,
    push_join_conditions::RULE,
    push_semi_joins::RULE,
    limits::PUSH,
    collapse_projections::RULE,
    windows::COLLAPSE,
    limits::ELIMINATE,
    unions::COMBINE,
    windows::TRANSPOSE,
    fold_constants::RULE,
    simplify_conditions::RULE,
    unwrap_casts::RULE,
    prune_filters::RULE,
    remove_aggregates::RULE,
    remove_aggregates::CONSTANT_KEYS,
    evaluate_local_rows::RULE,
    propagate_empty::RULE,
]);

/// Once every filter has found its place, and so every column's last use is known.
const PRUNE: Batch = Batch::Repeated(&[
    prune_columns::RULE,
    collapse_projections::RULE,
    collapse_repartitions::RULE,
    narrow_outer_joins::REMOVE,
    remove_aggregates::RULE,
    evaluate_local_rows::RULE,
]);

const BATCHES: &[Batch] = &[
    Batch::Once(&[
        attach_hints::RULE,
        join_subqueries::LATERAL,
        REMOVE_ALIASES,
        except_as_filter::RULE,
        share_operands::RULE,
    ]),
    SIMPLIFY,
    Batch::Once(&[join_subqueries::VALUES]),
    SIMPLIFY,
    // Once only: pushing an inferred filter down would let it be inferred again.
    Batch::Once(&[infer_filters::RULE]),
    SIMPLIFY,
    Batch::Once(&[push_join_conditions::IMPLIED]),
    Batch::Repeated(&[push_filters::RULE]),
    PRUNE,
    // A projection that has lost its computed columns no longer stands in a semi join's way.
    Batch::Repeated(&[push_semi_joins::RULE, collapse_projections::RULE]),
    PRUNE,
    Batch::Once(&[
        order_joins_by_cost::RULE,
        remove_sorts::RULE,
        remove_sorts::ONE_ROW,
        expand_distinct::RULE,
    ]),
    Batch::Repeated(&[
        join_subqueries::TESTS,
        push_join_conditions::RULE,
        limits::PUSH,
    ]),
    PRUNE,
    Batch::Once(&[merge_aggregates::RULE]),
    Batch::Repeated(&[
        limit_groups::RULE,
        limits::THROUGH_WINDOW,
        limits::ELIMINATE,
    ]),
];

fn optional_rules() -> impl Iterator<Item = &'static str> {
    let rules = BATCHES
        .iter()
        .flat_map(|(Batch::Once(rules) | Batch::Repeated(rules))| rules.iter());
    rules.filter(|rule| !rule.is_required).map(|rule| rule.name)
}

pub fn can_be_turned_off(rule: &str) -> bool {
    optional_rules().any(|name| name == rule)
}

/// One for each name among the excluded rules that turns nothing off.
pub fn warnings(settings: &Settings) -> Vec<String> {
    let unknown = settings
        .names(&settings::EXCLUDED_RULES)
        .filter(|name| !can_be_turned_off(name));
    unknown
        .map(|name| {
            format!(
                "`{name}` is no rule that Weir can leave out.{}",
                did_you_mean(name, optional_rules())
            )
        })
        .collect()
}

pub fn optimize(analyzed: &Analyzed, settings: &Settings) -> Result<Optimized> {
    let (dialect, columns, subqueries) = (
        Dialect::of(settings),
        analyzed.columns,
        analyzed.subqueries.clone(),
    );
    let (depth, reasons, passes, failure) = Default::default();
    let mut context = RuleContext {
        dialect,
        settings: settings.clone(),
        columns,
        subqueries,
        depth,
        reasons,
        passes,
        failure,
    };
    let (plan, mut scalars) = (context.optimized(&analyzed.plan), Vec::new());
    context.depth += 1;
    context.optimize_scalars(&plan, &mut scalars);
    context.failure.map_or(
        Ok(Optimized {
            plan,
            subqueries: context.subqueries,
            scalars,
            passes: context.passes,
        }),
        Err,
    )
}

impl RuleContext {
    fn because(&mut self, reason: RewriteReason) {
        self.reasons.push(reason);
    }

    /// The value, or nothing and the end of all optimising.
    fn succeed<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome
            .map_err(|error| self.failure = self.failure.take().or(Some(error)))
            .ok()
    }

    fn optimized(&mut self, plan: &Rc<Plan>) -> Rc<Plan> {
        let (mut plan, reasons) = (plan.clone(), std::mem::take(&mut self.reasons));
        self.depth += 1;
        for batch in BATCHES {
            let (rules, rounds) = match batch {
                Batch::Once(rules) => (rules, 1),
                Batch::Repeated(rules) => (rules, ROUNDS_MAX),
            };
            for _ in 0..rounds {
                let before = plan.clone();
                plan = rules.iter().fold(plan, |plan, rule| self.apply(rule, plan));
                if Rc::ptr_eq(&before, &plan) {
                    break;
                }
            }
        }
        (self.depth, self.reasons) = (self.depth - 1, reasons);
        plan
    }

    /// Adds the subqueries that are still expressions in `plan`, each after those that it needs
    /// itself.
    fn optimize_scalars(&mut self, plan: &Plan, found: &mut Vec<(SubqueryId, Rc<Plan>)>) {
        let exprs: Vec<Expr> = plan.nodes().flat_map(|plan| plan.node.exprs()).collect();
        for expr in exprs.iter().flat_map(Expr::nodes) {
            if let ExprOp::Subquery(id, _) = expr.op
                && let id = self.subqueries[id.0 as usize].first_id(id)
                && self.failure.is_none()
                && found.iter().all(|(known, _)| *known != id)
            {
                let inner = self.optimized(&self.subqueries[id.0 as usize].plan.clone());
                self.optimize_scalars(&inner, found);
                found.push((id, inner));
            }
        }
    }

    fn apply(&mut self, rule: &Rule, before: Rc<Plan>) -> Rc<Plan> {
        let is_off = !rule.is_required
            && self
                .settings
                .names(&settings::EXCLUDED_RULES)
                .any(|name| name == rule.name);
        if is_off || (rule.spark_only && !self.dialect.is_spark()) || self.failure.is_some() {
            return before;
        }
        let changed = match rule.on_each_node {
            true => top_down(&before, rule.rewrite, self),
            false => (rule.rewrite)(&before, self),
        };
        let (after, reasons) = (
            changed.unwrap_or_else(|| before.clone()),
            std::mem::take(&mut self.reasons),
        );
        let pass = Pass {
            rule: rule.name,
            reasons,
            before,
            after: after.clone(),
            in_subquery: self.depth > 1,
        };
        self.passes
            .extend((pass.is_applied() || !pass.reasons.is_empty()).then_some(pass));
        after
    }
}

fn top_down(plan: &Rc<Plan>, rewrite: Rewrite, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let replaced = rewrite(plan, context);
    replaced
        .as_ref()
        .unwrap_or(plan)
        .with_changed_inputs(|input| top_down(input, rewrite, context))
        .or(replaced)
}

/// `expr` with the columns of `items` replaced by their definitions, unless that would make it
/// unreasonably large or copy a subquery that will be a join.
fn inlined(expr: &Expr, items: &[Named]) -> Option<Expr> {
    let definition = |column: &Attribute| {
        items
            .iter()
            .find(|item| item.column == *column)
            .map(|item| &item.expr)
    };
    let size: usize = expr
        .columns()
        .map(|column| definition(column).map_or(1, |expr| expr.nodes().count()))
        .sum();
    let copies_subquery = expr
        .columns()
        .filter_map(definition)
        .any(Expr::has_part_that_needs_join);
    (size as u64 <= stated::EXPRESSION_NODES.most && !copies_subquery)
        .then(|| expr.inline(items))
        .filter(|expr| expr.height() <= stated::NESTING.most)
}
