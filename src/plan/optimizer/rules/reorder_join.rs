//! Changes the order of inner joins just enough that each has a condition. It needs no statistics.
//!
//! ```text
//! FROM a, b, c WHERE a.k = c.k AND b.j = c.j
//!
//! (a × b) ⋈ c      =>    (a ⋈ c) ⋈ b
//! ```
//!
//! The rule is greedy. It starts with the first table, and keeps adding the first remaining table
//! that some condition connects to those it has.
//!
//! - **Catalyst:** `ReorderJoin`.
//! - **Does not apply** to fewer than three tables, and moves no outer join and no join with a
//!   hint.
//! - **Order:** it runs before `PushDownPredicates`, while the WHERE is still above all the joins.

use std::rc::Rc;

use crate::expr::Expr;
use crate::plan::optimizer::reason::RewriteReason;
use crate::plan::optimizer::rewriting::connects;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Join, JoinKind, Node, Plan};

pub const RULE: Rule = Rule::new("ReorderJoin", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let mut chain = JoinChain::default();
    chain.add(plan);
    if chain.tables.len() < 3 {
        return None;
    }
    // Even if the order stays, the joins are rebuilt to take in a WHERE. They put its conditions
    // after their own, which decides the order of the keys, and so the hash.
    let takes_in_filter = match &plan.node {
        Node::Filter(condition) => condition
            .conjuncts()
            .iter()
            .any(|part| chain.is_join_condition(part, plan)),
        _ => false,
    };

    let JoinChain {
        mut tables,
        mut conditions,
    } = chain;
    let mut joined = tables.remove(0).plan;
    let mut order = vec![joined.describe_sources()];
    let mut is_reordered = false;
    while !tables.is_empty() {
        // If no condition leads to any table, a cross product cannot be avoided.
        let position = tables
            .iter()
            .position(|table| {
                conditions
                    .iter()
                    .any(|part| connects(part, &joined, &table.plan))
            })
            .unwrap_or(0);
        is_reordered |= position > 0;
        let table = tables.remove(position);
        order.push(table.plan.describe_sources());
        joined = join_next(joined, table, &mut conditions);
    }

    if is_reordered {
        context.because(RewriteReason::CrossProductAvoided { order });
    }
    (is_reordered || takes_in_filter).then(|| joined.filtered(conditions).keeping(&plan.output))
}

/// Joins `table` to `joined`, on those of `conditions` whose columns are all there by then.
fn join_next(joined: Rc<Plan>, table: ChainedTable, conditions: &mut Vec<Expr>) -> Rc<Plan> {
    let available = [&joined.output[..], &table.plan.output].concat();
    let ready = conditions
        .extract_if(.., |part| {
            part.reads_only(&available) && !part.has_part_that_needs_join()
        })
        .collect();
    let join = Join::new(table.kind, Expr::conjunction(ready));
    Plan::new(Node::Join(join), vec![joined, table.plan])
}

/// A left-deep tree of inner joins and filters taken apart, as Catalyst's
/// `ExtractFiltersAndInnerJoins` does.
#[derive(Default)]
struct JoinChain {
    tables: Vec<ChainedTable>,
    conditions: Vec<Expr>,
}

struct ChainedTable {
    plan: Rc<Plan>,
    /// Whether the query joins it by an inner join or a CROSS JOIN.
    kind: JoinKind,
}

impl JoinChain {
    fn add(&mut self, plan: &Rc<Plan>) {
        match &plan.node {
            Node::Join(join) if is_movable_join(plan) => {
                self.add(plan.left());
                self.tables.push(ChainedTable {
                    plan: plan.right().clone(),
                    kind: join.kind,
                });
                self.conditions.extend(join.conjuncts());
            }
            Node::Filter(condition) if is_movable_join(plan.input()) => {
                self.add(plan.input());
                self.conditions.extend(condition.conjuncts());
            }
            _ => self.tables.push(ChainedTable {
                plan: plan.clone(),
                kind: JoinKind::Inner,
            }),
        }
    }

    /// Whether `condition` relates several of the tables of `plan`, and can be part of a join.
    fn is_join_condition(&self, condition: &Expr, plan: &Plan) -> bool {
        !condition.has_part_that_needs_join()
            && condition.reads_only(&plan.output)
            && !self
                .tables
                .iter()
                .any(|table| condition.reads_only(&table.plan.output))
    }
}

fn is_movable_join(plan: &Plan) -> bool {
    matches!(&plan.node, Node::Join(join) if join.kind.is_inner() && !join.has_hint())
}
