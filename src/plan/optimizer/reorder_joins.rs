//! Changes the order of inner joins just enough that each has a condition. It needs no statistics.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::Expr;
use crate::plan::{Join, JoinKind, Node, Plan};

pub const RULE: Rule = Rule::spark("ReorderJoin", rewrite);

/// The tables of a chain of inner joins, each with the kind of its join, and all conditions on the
/// way.
fn flatten(plan: &Rc<Plan>, tables: &mut Vec<(Rc<Plan>, JoinKind)>, conditions: &mut Vec<Expr>) {
    let is_link = |plan: &Plan| matches!(&plan.node, Node::Join(join) if join.kind.is_inner() && join.hints == [None; 2]);
    match &plan.node {
        Node::Join(join) if is_link(plan) => {
            flatten(plan.input(), tables, conditions);
            tables.push((plan.inputs[1].clone(), join.kind));
            conditions.extend(join.condition.iter().flat_map(Expr::conjuncts));
        }
        Node::Filter(condition) if is_link(plan.input()) => {
            flatten(plan.input(), tables, conditions);
            conditions.extend(condition.conjuncts());
        }
        _ => tables.push((plan.clone(), JoinKind::Inner)),
    }
}

/// Whether `condition` needs both plans, and no other.
pub fn connects(condition: &Expr, a: &Plan, b: &Plan) -> bool {
    let is_within = condition
        .columns()
        .all(|column| a.output.contains(column) || b.output.contains(column));
    is_within && !condition.reads_only(&a.output) && !condition.reads_only(&b.output)
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let (mut tables, mut conditions) = (Vec::new(), Vec::new());
    flatten(plan, &mut tables, &mut conditions);
    if tables.len() < 3 {
        return None;
    }
    // Even in the same order, the joins take a WHERE's conditions after their own, which decides
    // the order of keys.
    let joins_tables = |part: &Expr| {
        !part.has_part_that_needs_join()
            && part.reads_only(&plan.output)
            && tables
                .iter()
                .all(|(table, _)| !part.reads_only(&table.output))
    };
    let takes_filter = matches!(&plan.node, Node::Filter(condition) if condition.conjuncts().iter().any(joins_tables));
    let (mut joined, _) = tables.remove(0);
    let (mut order, mut is_changed) = (vec![joined.describe_sources()], false);
    while !tables.is_empty() {
        let next = tables
            .iter()
            .position(|(table, _)| conditions.iter().any(|part| connects(part, &joined, table)));
        is_changed |= next.is_some_and(|position| position > 0);
        let (table, kind) = tables.remove(next.unwrap_or(0));
        let both = [&joined.output[..], &table.output].concat();
        let ready = conditions.extract_if(.., |part| {
            part.reads_only(&both) && !part.has_part_that_needs_join()
        });
        order.push(table.describe_sources());
        joined = Plan::new(
            Node::Join(Join::new(kind, Expr::conjunction(ready.collect()))),
            vec![joined, table],
        );
    }
    if is_changed {
        context.because(RewriteReason::CrossProductAvoided { order });
    }
    (is_changed || takes_filter).then(|| joined.filtered(conditions).keeping(&plan.output))
}
