//! Moves the parts of an ON condition that test one side alone into that side.
//!
//! A side whose unmatched rows are kept cannot be filtered: a row that fails the test must still
//! come out, padded.

use std::rc::Rc;

use super::push_filters::into_sides;
use super::simplify_conditions::alternatives;
use super::{Rule, RuleContext};
use crate::expr::{Expr, ExprOp};
use crate::plan::{Join, Node, Plan, Side};

pub const RULE: Rule = Rule::shared("PushPredicateThroughJoin", rewrite);
pub const IMPLIED: Rule = Rule::spark("PushExtraPredicateThroughJoin", push_implied);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(
        join @ Join {
            kind,
            condition: Some(condition),
            ..
        },
    ) = &plan.node
    else {
        return None;
    };
    // Spark counts a subquery that reads no column as a test of the left side. Only in the join can
    // it be NULL.
    let stays = |part: &Expr| {
        let is_left_kept = context.dialect.is_spark() && kind.keeps_unmatched(Side::Left);
        is_left_kept && part.reads_only(&[]) && part.has_part_that_needs_join()
    };
    let (staying, mut rest): (Vec<Expr>, Vec<Expr>) =
        condition.conjuncts().into_iter().partition(stays);
    let parts = staying.len() + rest.len();
    let inputs = into_sides(plan, &mut rest, |side| !kind.keeps_unmatched(side), context);
    rest.extend(staying);
    (rest.len() < parts).then(|| {
        plan.rebuilt(
            Node::Join(Join {
                condition: Expr::conjunction(rest),
                ..join.clone()
            }),
            inputs,
        )
    })
}

/// An OR across both sides stays in the join. But if each of its alternatives asks something of one
/// side, then a row of that side has to meet one of those demands.
fn push_implied(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(Join {
        kind,
        condition: Some(condition),
        ..
    }) = &plan.node
    else {
        return None;
    };
    let implied_for = |input: &Rc<Plan>, part: &Expr| {
        let demand = |parts: Vec<Expr>| {
            Expr::conjunction(
                parts
                    .into_iter()
                    .filter(|it| !it.reads_only(&[]) && it.reads_only(&input.output))
                    .collect(),
            )
        };
        let demands = alternatives(part)
            .into_iter()
            .map(demand)
            .collect::<Option<Vec<Expr>>>()?;
        (demands.len() > 1).then(|| Expr::predicate(ExprOp::Or, demands))
    };
    let parts = condition.conjuncts();
    let mut implied: Vec<Expr> = plan
        .inputs
        .iter()
        .flat_map(|input| {
            parts
                .iter()
                .filter_map(move |part| implied_for(input, part))
        })
        .collect();
    let found = implied.len();
    let inputs = into_sides(
        plan,
        &mut implied,
        |side| !kind.keeps_unmatched(side),
        context,
    );
    (implied.len() < found).then(|| plan.with_inputs(inputs))
}
