//! Finds the cheapest order for a set of inner joins by dynamic programming, as System R did
//! (Selinger and others, "Access Path Selection in a Relational Database Management System").
//!
//! ```text
//! (sales ⋈ items) ⋈ one_store      =>    (sales ⋈ one_store) ⋈ items
//! ```
//!
//! The best plan for a set of tables joins the best plans of two smaller sets. So the sets are
//! solved by rising size, and only one plan is kept for each. A plan costs the estimated rows and
//! bytes of its intermediate results. The final result is the same for every order, so it does not
//! count.
//!
//! - **Catalyst:** `CostBasedJoinReorder`, whose search is `JoinReorderDP`.
//! - **Does not apply** unless `spark.sql.cbo.enabled` and `spark.sql.cbo.joinReorder.enabled` are
//!   set and every table has a row count. It moves no outer join and no join with a hint, considers
//!   no cross product, and gives up on too many tables, since the search is exponential.
//! - **Order:** it runs after filters and projections have been pushed down, as both change the
//!   estimates.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::base::settings;
use crate::expr::{Attribute, Expr};
use crate::plan::estimate::{Estimate, Estimator};
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::connects;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, JoinKind, Node, Plan};

pub const RULE: Rule = Rule::new("CostBasedJoinReorder", rewrite)
    .spark_only()
    .on_whole_plan();

/// Two tables have only one order, as the physical planner picks the build side later.
const TABLES_MIN: usize = 3;

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let is_enabled = context.settings.get_if_applicable(&settings::COST_BASED) == Some(true)
        && context.settings.get(&settings::REORDER_JOINS);
    if !is_enabled {
        return None;
    }
    let mut graph = JoinGraph::default();
    graph.add(plan);
    let tables_max = context.settings.get(&settings::REORDER_MOST_TABLES) as usize;
    if (TABLES_MIN..=tables_max).contains(&graph.tables.len()) {
        let estimator = Estimator::new(&context.settings);
        match graph
            .tables
            .iter()
            .find(|table| estimator.of(table).rows.is_none())
        {
            None => return reorder(plan, graph, estimator, context),
            Some(table) => {
                context.because(RewriteReason::NoRowCount {
                    table: table.describe_sources(),
                });
            }
        }
    }
    plan.with_changed_inputs(|input| rewrite(input, context))
}

/// Replaces `plan`, whose joins are those of `graph`, by the cheapest plan for them.
fn reorder(
    plan: &Rc<Plan>,
    graph: JoinGraph,
    estimator: Estimator<'_>,
    context: &mut RuleContext,
) -> Option<Rc<Plan>> {
    // A table may itself be a subquery with joins of its own.
    let mut tables = Vec::new();
    for table in graph.tables {
        tables.push(rewrite(&table, context).unwrap_or(table));
    }
    let search = JoinSearch {
        conditions: graph.conditions,
        output: &plan.output,
        estimator,
        row_weight: context.settings.get(&settings::REORDER_ROW_WEIGHT),
    };
    let best = search.best_plan(tables)?.keeping(&plan.output);

    let order = describe_order(&best);
    let rows = intermediate_rows(&best, estimator);
    if order == describe_order(plan) {
        context.because(RewriteReason::OrderKept { rows });
    } else {
        let rows_as_written = intermediate_rows(plan, estimator);
        context.because(RewriteReason::OrderedByCost {
            order,
            rows,
            rows_as_written,
        });
    }
    Some(best)
}

/// A tree of inner joins taken apart. A table here is any input that is not such a join.
#[derive(Default)]
struct JoinGraph {
    tables: Vec<Rc<Plan>>,
    conditions: Vec<Expr>,
}

impl JoinGraph {
    fn add(&mut self, plan: &Rc<Plan>) {
        let Some((node, join)) = movable_join(plan) else {
            self.tables.push(plan.clone());
            return;
        };
        self.add(node.left());
        self.add(node.right());
        self.conditions.extend(join.conjuncts());
    }
}

/// The join that `plan` is, or merely drops columns of, if that join may be reordered.
fn movable_join(plan: &Plan) -> Option<(&Plan, &Join)> {
    match &plan.node {
        Node::Join(join)
            if join.kind.is_inner() && join.condition.is_some() && !join.has_hint() =>
        {
            Some((plan, join))
        }
        _ if plan.only_selects_columns() => movable_join(plan.input()),
        _ => None,
    }
}

/// The names of the tables, in parentheses as they are joined.
fn describe_order(plan: &Plan) -> String {
    let Some((node, _)) = movable_join(plan) else {
        return plan.describe_sources();
    };
    let operand = |input: &Plan| match movable_join(input) {
        Some(_) => format!("({})", describe_order(input)),
        None => describe_order(input),
    };
    format!("{} ⋈ {}", operand(node.left()), operand(node.right()))
}

/// The estimated rows of all joins below the top one.
fn intermediate_rows(plan: &Plan, estimator: Estimator<'_>) -> u128 {
    let Some((node, _)) = movable_join(plan) else {
        return 0;
    };
    let mut total: u128 = 0;
    for input in node
        .inputs
        .iter()
        .filter(|input| movable_join(input).is_some())
    {
        total = total.saturating_add(estimator.of(input).rows.unwrap_or(0));
        total = total.saturating_add(intermediate_rows(input, estimator));
    }
    total
}

/// The size of the intermediate results of a plan.
#[derive(Clone, Copy, Default)]
struct JoinCost {
    rows: f64,
    bytes: f64,
}

impl JoinCost {
    fn plus(self, other: JoinCost) -> JoinCost {
        JoinCost {
            rows: self.rows + other.rows,
            bytes: self.bytes + other.bytes,
        }
    }

    /// Compares by a weighted geometric mean, so that neither rows nor bytes win by their scale.
    fn is_less_than(self, other: JoinCost, row_weight: f64) -> bool {
        if other.rows == 0.0 || other.bytes == 0.0 {
            return false;
        }
        let by_rows = libm::pow(self.rows / other.rows, row_weight);
        let by_bytes = libm::pow(self.bytes / other.bytes, 1.0 - row_weight);
        by_rows * by_bytes < 1.0
    }
}

/// One way to join some of the tables. Catalyst calls it a `JoinPlan`.
struct PartialJoin {
    /// The set of tables, with a bit for each.
    tables: u32,
    plan: Rc<Plan>,
    estimate: Estimate,
    /// The cost of all joins below the top one.
    cost: JoinCost,
}

impl PartialJoin {
    fn table_count(&self) -> u32 {
        self.tables.count_ones()
    }

    /// What this plan costs as the input of another join, where its own result is an intermediate
    /// one too. A table is free, since every order has to read it.
    fn cost_as_input(&self) -> JoinCost {
        if self.table_count() == 1 {
            return JoinCost::default();
        }
        self.cost.plus(JoinCost {
            rows: self.estimate.rows.unwrap_or(0) as f64,
            bytes: self.estimate.bytes as f64,
        })
    }
}

struct JoinSearch<'a> {
    conditions: Vec<Expr>,
    /// The columns that are needed above the last join.
    output: &'a [Attribute],
    estimator: Estimator<'a>,
    /// How much rows count against bytes, from 0 to 1.
    row_weight: f64,
}

impl JoinSearch<'_> {
    /// The cheapest plan for all tables, or `None` if the conditions do not connect them all.
    fn best_plan(&self, tables: Vec<Rc<Plan>>) -> Option<Rc<Plan>> {
        let count = tables.len();
        let single_tables = tables
            .into_iter()
            .enumerate()
            .map(|(number, plan)| PartialJoin {
                tables: 1 << number,
                estimate: self.estimator.of(&plan),
                plan,
                cost: JoinCost::default(),
            });
        // `by_size[n]` holds the best plan for each set of n tables.
        let mut by_size = vec![Vec::new(), single_tables.collect()];
        for size in 2..=count {
            by_size.push(self.best_of_size(size, &by_size));
        }
        by_size[count].pop().map(|best| best.plan)
    }

    /// Joins every pair of smaller plans that has `size` tables together, and keeps the cheapest
    /// for each set. Sets stay in the order of their discovery, and the first plan wins a tie.
    fn best_of_size(&self, size: usize, by_size: &[Vec<PartialJoin>]) -> Vec<PartialJoin> {
        let mut best: Vec<PartialJoin> = Vec::new();
        let mut position_of_set: BTreeMap<u32, usize> = BTreeMap::new();
        for smaller in 1..=size / 2 {
            let larger = size - smaller;
            for (index, one) in by_size[smaller].iter().enumerate() {
                // Among plans of equal size, each pair is tried only once.
                let first_partner = if smaller == larger { index } else { 0 };
                let partners = &by_size[larger][first_partner..];
                for joined in partners.iter().filter_map(|other| self.join(one, other)) {
                    let position = *position_of_set.entry(joined.tables).or_insert(best.len());
                    if position == best.len() {
                        best.push(joined);
                    } else if joined
                        .cost
                        .is_less_than(best[position].cost, self.row_weight)
                    {
                        best[position] = joined;
                    }
                }
            }
        }
        best
    }

    /// Joins two plans, unless they share a table or no condition connects them.
    fn join(&self, one: &PartialJoin, other: &PartialJoin) -> Option<PartialJoin> {
        if one.tables & other.tables != 0 {
            return None;
        }
        let parts = self
            .conditions
            .iter()
            .filter(|part| connects(part, &one.plan, &other.plan));
        let condition = Expr::conjunction(parts.cloned().collect())?;

        // The side with more tables goes left, which favours left-deep trees.
        let [left, right] = if one.table_count() >= other.table_count() {
            [one, other]
        } else {
            [other, one]
        };
        let node = Node::Join(Join::new(JoinKind::Inner, Some(condition)));
        let join = Plan::new(node, vec![left.plan.clone(), right.plan.clone()]);
        let mut estimate = self
            .estimator
            .of_node(&join, &[left.estimate.clone(), right.estimate.clone()]);

        let plan = join.keeping(&self.columns_needed_above(&join));
        if !Rc::ptr_eq(&plan, &join) {
            estimate = self.estimator.of_node(&plan, &[estimate]);
        }
        Some(PartialJoin {
            tables: one.tables | other.tables,
            plan,
            estimate,
            cost: one.cost_as_input().plus(other.cost_as_input()),
        })
    }

    /// The columns of `join` that the output or the condition of a later join reads.
    fn columns_needed_above(&self, join: &Plan) -> Vec<Attribute> {
        let read_later: Vec<&Attribute> = self
            .conditions
            .iter()
            .filter(|part| !part.reads_only(&join.output))
            .flat_map(Expr::columns)
            .chain(self.output)
            .collect();
        join.output
            .iter()
            .filter(|column| read_later.contains(column))
            .cloned()
            .collect()
    }
}
