//! Adds the filters that a join or a filter implies: what is compared is not NULL, and what holds
//! for one key holds for its equal.
//!
//! They change no result, but drop rows before the shuffle instead of after it.

use std::rc::Rc;

use super::{RewriteReason, Rule, RuleContext};
use crate::expr::{Expr, ExprOp};
use crate::plan::constraints::closure;
use crate::plan::{Node, Plan, Side};

pub const RULE: Rule = Rule::spark("InferFiltersFromConstraints", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    match &plan.node {
        Node::Filter(condition) => {
            let parts = condition.conjuncts();
            let mut new = news_for(plan.input(), &plan.constraints());
            new.retain(|fact| !fact.is_among(&parts));
            (!new.is_empty()).then(|| plan.input().filtered([new, parts].concat()))
        }
        Node::Join(join) => {
            let given = plan.inputs.iter().flat_map(|input| input.constraints());
            let facts = closure(
                &given
                    .chain(join.condition.iter().flat_map(Expr::conjuncts))
                    .collect::<Vec<_>>(),
            );
            let mut sides = Side::BOTH.into_iter();
            plan.with_changed_inputs(|input| {
                let new = sides
                    .next()
                    .filter(|side| !join.kind.keeps_unmatched(*side))
                    .map(|_| news_for(input, &facts))?;
                let condition = Expr::conjunction(new.clone())?;
                context.because(RewriteReason::Inferred {
                    condition,
                    side: input.describe_sources(),
                });
                Some(input.filtered(new))
            })
        }
        _ => None,
    }
}

/// Those of `facts` that are about the columns of `plan`, and that its rows are not yet known to
/// meet.
fn news_for(plan: &Plan, facts: &[Expr]) -> Vec<Expr> {
    let (known, nullable) = (plan.constraints(), plan.nullable_columns());
    let is_obvious = |fact: &Expr| {
        fact.op == ExprOp::IsNotNull && !fact.args[0].is_nullable(&|it| nullable.contains(it))
    };
    let is_about_plan = |fact: &Expr| !fact.reads_only(&[]) && fact.reads_only(&plan.output);
    facts
        .iter()
        .filter(|fact| is_about_plan(fact) && !is_obvious(fact) && !fact.is_among(&known))
        .cloned()
        .collect()
}
