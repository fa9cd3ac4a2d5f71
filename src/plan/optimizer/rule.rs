//! What a rule is, and the loop that applies rules. The counterparts are Catalyst's `Rule` and
//! `RuleExecutor`.
//!
//! Plans are immutable trees of `Rc`s. A rule never edits a node: it returns a replacement, or
//! `None` if its pattern does not match. Only the path from the root to a replaced node is copied.
//! So a pointer comparison tells whether anything changed, and keeping the plan from before and
//! after every rule, for the page to step through, costs little.

use std::rc::Rc;

use super::reason::RewriteReason;
use crate::base::error::{Error, Result};
use crate::base::settings::{self, Settings};
use crate::data::Dialect;
use crate::expr::SubqueryId;
use crate::plan::columns::Columns;
use crate::plan::{Analyzed, Plan, Subquery};

/// A batch is cut off after this many iterations, in case two rules undo each other's work. It is
/// the default of `spark.sql.optimizer.maxIterations`.
const ITERATIONS_MAX: usize = 100;

/// Looks at one node, and returns the plan to stand in its place if the rule applies there.
type Rewrite = fn(&Rc<Plan>, &mut RuleContext) -> Option<Rc<Plan>>;

/// A named rewrite that keeps the rows of a plan.
pub struct Rule {
    name: &'static str,
    rewrite: Rewrite,
    traversal: Traversal,
    is_spark_only: bool,
    is_required: bool,
}

enum Traversal {
    /// The rule is tried on every node, parents first, like Catalyst's `transformDown`.
    TopDown,
    /// The rule is given the root, and walks the plan itself.
    WholePlan,
}

impl Rule {
    /// A rule for both dialects that is tried on every node, and that the user may exclude.
    pub const fn new(name: &'static str, rewrite: Rewrite) -> Rule {
        Rule {
            name,
            rewrite,
            traversal: Traversal::TopDown,
            is_spark_only: false,
            is_required: false,
        }
    }

    /// Leaves the rule out for Flink queries.
    pub const fn spark_only(mut self) -> Rule {
        self.is_spark_only = true;
        self
    }

    /// Keeps the user from excluding the rule, because a plan could not run without it.
    pub const fn required(mut self) -> Rule {
        self.is_required = true;
        self
    }

    /// Calls the rewrite once, on the root.
    pub const fn on_whole_plan(mut self) -> Rule {
        self.traversal = Traversal::WholePlan;
        self
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn is_required(&self) -> bool {
        self.is_required
    }
}

/// Rules that run one after another.
pub enum RuleBatch {
    Once(&'static [Rule]),
    /// The rules are repeated until none of them changes the plan.
    FixedPoint(&'static [Rule]),
}

impl RuleBatch {
    pub fn rules(&self) -> &'static [Rule] {
        match self {
            RuleBatch::Once(rules) | RuleBatch::FixedPoint(rules) => rules,
        }
    }

    fn iterations_max(&self) -> usize {
        match self {
            RuleBatch::Once(_) => 1,
            RuleBatch::FixedPoint(_) => ITERATIONS_MAX,
        }
    }
}

/// The record of one rule's walk over a plan. It is kept if the rule changed the plan, or gave a
/// reason why it did not.
#[derive(Clone)]
pub struct Pass {
    pub rule: &'static str,
    pub reasons: Vec<RewriteReason>,
    pub before: Rc<Plan>,
    pub after: Rc<Plan>,
    /// Whether these are the plans of a subquery, which is optimized by itself.
    pub in_subquery: bool,
}

impl Pass {
    /// Whether the rule changed the plan.
    pub fn is_applied(&self) -> bool {
        !Rc::ptr_eq(&self.before, &self.after)
    }
}

/// The state of one query's optimization: what a rule may read and add to, and the log so far.
pub struct RuleContext {
    pub dialect: Dialect,
    pub settings: Settings,
    /// Hands out new columns, continuing where the analyzer stopped.
    pub columns: Columns,
    /// Every subquery, at the position of its id.
    pub subqueries: Vec<Subquery>,
    batches: &'static [RuleBatch],
    in_subquery: bool,
    /// The reasons of the pass that is under way.
    reasons: Vec<RewriteReason>,
    passes: Vec<Pass>,
    /// The first error of any rule. No rule runs after it.
    failure: Option<Error>,
}

impl RuleContext {
    pub fn new(batches: &'static [RuleBatch], query: &Analyzed, settings: &Settings) -> Self {
        RuleContext {
            dialect: Dialect::of(settings),
            settings: settings.clone(),
            columns: query.columns,
            subqueries: query.subqueries.clone(),
            batches,
            in_subquery: false,
            reasons: Vec::new(),
            passes: Vec::new(),
            failure: None,
        }
    }

    pub fn subquery(&self, id: SubqueryId) -> &Subquery {
        &self.subqueries[id.0 as usize]
    }

    /// Records why the current rule changed the plan, or why it did not.
    pub fn because(&mut self, reason: RewriteReason) {
        self.reasons.push(reason);
    }

    /// The value of a step that can refuse the query. An error ends the optimization, and
    /// [`RuleContext::finish`] returns it.
    pub fn or_fail<T>(&mut self, outcome: Result<T>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(error) => {
                self.failure.get_or_insert(error);
                None
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    /// The log of all passes, or the error that ended them.
    pub fn finish(self) -> Result<Vec<Pass>> {
        match self.failure {
            Some(error) => Err(error),
            None => Ok(self.passes),
        }
    }

    /// Runs every batch over `plan`.
    pub fn optimize_query(&mut self, plan: &Rc<Plan>) -> Rc<Plan> {
        let mut plan = plan.clone();
        for batch in self.batches {
            for _ in 0..batch.iterations_max() {
                let before = plan.clone();
                for rule in batch.rules() {
                    plan = self.apply(rule, plan);
                }
                if Rc::ptr_eq(&before, &plan) {
                    break;
                }
            }
        }
        plan
    }

    /// Runs every batch over the plan of a subquery. A rule may call this in the middle of its own
    /// pass, whose reasons are set aside meanwhile.
    pub fn optimize_subquery(&mut self, plan: &Rc<Plan>) -> Rc<Plan> {
        let outer_reasons = std::mem::take(&mut self.reasons);
        let was_in_subquery = std::mem::replace(&mut self.in_subquery, true);
        let optimized = self.optimize_query(plan);
        self.in_subquery = was_in_subquery;
        self.reasons = outer_reasons;
        optimized
    }

    fn is_enabled(&self, rule: &Rule) -> bool {
        if rule.is_spark_only && !self.dialect.is_spark() {
            return false;
        }
        let mut excluded = self.settings.names(&settings::EXCLUDED_RULES);
        rule.is_required || !excluded.any(|name| name == rule.name)
    }

    /// Makes one pass with `rule`, and logs it if there is anything to tell.
    fn apply(&mut self, rule: &Rule, before: Rc<Plan>) -> Rc<Plan> {
        if !self.is_enabled(rule) || self.has_failed() {
            return before;
        }
        let changed = match rule.traversal {
            Traversal::TopDown => self.rewrite_top_down(&before, rule.rewrite),
            Traversal::WholePlan => (rule.rewrite)(&before, self),
        };
        let after = changed.unwrap_or_else(|| before.clone());
        let pass = Pass {
            rule: rule.name,
            reasons: std::mem::take(&mut self.reasons),
            before,
            after: after.clone(),
            in_subquery: self.in_subquery,
        };
        if pass.is_applied() || !pass.reasons.is_empty() {
            self.passes.push(pass);
        }
        after
    }

    /// Rewrites `plan`, and then the inputs of whatever took its place. That is how a filter can
    /// sink through many operators in one pass.
    fn rewrite_top_down(&mut self, plan: &Rc<Plan>, rewrite: Rewrite) -> Option<Rc<Plan>> {
        let replaced = rewrite(plan, self);
        let current = replaced.as_ref().unwrap_or(plan);
        let with_new_inputs =
            current.with_changed_inputs(|input| self.rewrite_top_down(input, rewrite));
        with_new_inputs.or(replaced)
    }
}
