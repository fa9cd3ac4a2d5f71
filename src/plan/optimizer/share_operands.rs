//! Computes once, in a projection of its own, an operand that BETWEEN or NULLIF uses twice.

use std::rc::Rc;

use super::{Rule, RuleContext};
use crate::expr::{Expr, ExprOp, Named};
use crate::plan::{Join, Node, Plan};

pub const RULE: Rule = Rule::required("RewriteWithExpression", rewrite);

fn has_shared(expr: &Expr) -> bool {
    expr.nodes().any(|part| part.op == ExprOp::Shared)
}

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    if !plan.node.exprs().iter().any(has_shared) {
        return None;
    }
    if let Node::Aggregate(aggregate) = &plan.node
        && aggregate.results.iter().any(|item| has_shared(&item.expr))
    {
        return rewrite(&plan.with_results_apart(aggregate), context);
    }
    let may_add = context.dialect.is_spark()
        && !matches!(
            plan.node,
            Node::Join(Join {
                is_lateral: true,
                ..
            })
        );
    let mut sharing = Sharing {
        plan,
        context,
        operands: vec![Vec::new(); plan.inputs.len()],
    };
    let node = plan
        .node
        .map_exprs(&mut |expr| sharing.unmarked(expr, may_add));
    let widened = |(input, operands): (&Rc<Plan>, Vec<Named>)| {
        if operands.is_empty() {
            input.clone()
        } else {
            input.adding(operands)
        }
    };
    Some(
        plan.rebuilt(
            node,
            plan.inputs
                .iter()
                .zip(sharing.operands)
                .map(widened)
                .collect(),
        )
        .keeping(&plan.output),
    )
}

struct Sharing<'a> {
    plan: &'a Plan,
    context: &'a mut RuleContext,
    /// What each input has to compute.
    operands: Vec<Vec<Named>>,
}

impl Sharing<'_> {
    /// Only an operand that `is_always_computed` may be computed ahead, since in a branch not taken
    /// it could fail.
    fn unmarked(&mut self, expr: &Expr, is_always_computed: bool) -> Expr {
        if expr.op != ExprOp::Shared {
            let is_lazy = matches!(expr.op, ExprOp::Case | ExprOp::Coalesce);
            let args =
                expr.args.iter().enumerate().map(|(at, arg)| {
                    self.unmarked(arg, is_always_computed && (at == 0 || !is_lazy))
                });
            return expr.with_args(args.collect());
        }
        let operand = &expr.args[0];
        let Some(side) = self
            .plan
            .inputs
            .iter()
            .position(|input| operand.reads_only(&input.output))
        else {
            return self.unmarked(operand, false);
        };
        match self.operands[side]
            .iter()
            .find(|known| known.expr == *operand)
        {
            Some(known) => known.column.expr(),
            None if operand.args.is_empty() || !is_always_computed => self.unmarked(operand, false),
            None => {
                let item = self.context.columns.named("_common_expr", operand.clone());
                self.operands[side].push(item.clone());
                item.column.expr()
            }
        }
    }
}
