//! Computes once, in a projection of its own, an operand that is written once and used twice, as by
//! BETWEEN or NULLIF. The analyzer has marked such an operand as [`ExprOp::Shared`].
//!
//! ```text
//! Project [a * b BETWEEN 1 AND 9]             Project [common >= 1 AND common <= 9]
//! +- t                                  =>    +- Project [a, b, a * b AS common]
//!                                                +- t
//! ```
//!
//! - **Catalyst:** `RewriteWithExpression`.
//! - **Does not apply** in a branch of CASE or COALESCE that may be skipped, since computing the
//!   operand for every row could fail. There, and in Flink, the rule only removes the mark.
//! - **Order:** it runs in the first batch, because no later rule knows the mark.

use std::rc::Rc;

use crate::expr::{Expr, ExprOp, NamedExpr};
use crate::plan::columns::Columns;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan};

pub const RULE: Rule = Rule::new("RewriteWithExpression", rewrite).required();

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    if !plan.node.exprs().iter().any(has_shared_operand) {
        return None;
    }
    // An operand among an aggregate's results has to be computed above the aggregate.
    if let Node::Aggregate(aggregate) = &plan.node
        && aggregate
            .results
            .iter()
            .any(|item| has_shared_operand(&item.expr))
    {
        return rewrite(&plan.with_results_apart(aggregate), context);
    }

    let is_lateral_join = matches!(&plan.node, Node::Join(join) if join.is_lateral);
    let placement = if context.dialect.is_spark() && !is_lateral_join {
        OperandPlacement::InProjection
    } else {
        OperandPlacement::Inline
    };
    let mut extractor = OperandExtractor {
        inputs: &plan.inputs,
        columns: &mut context.columns,
        operands: vec![Vec::new(); plan.inputs.len()],
    };
    let node = plan
        .node
        .map_exprs(&mut |expr| extractor.unmark(expr, placement));

    let mut inputs = plan.inputs.clone();
    for (input, operands) in inputs.iter_mut().zip(extractor.operands) {
        if !operands.is_empty() {
            *input = input.adding(operands);
        }
    }
    Some(plan.rebuilt(node, inputs).keeping(&plan.output))
}

fn has_shared_operand(expr: &Expr) -> bool {
    expr.nodes().any(|part| part.op == ExprOp::Shared)
}

/// Where a shared operand may be computed.
#[derive(Clone, Copy, PartialEq)]
enum OperandPlacement {
    InProjection,
    /// At each of its uses, unless a projection computes it anyway.
    Inline,
}

/// Collects the shared operands of one node.
struct OperandExtractor<'a> {
    inputs: &'a [Rc<Plan>],
    columns: &'a mut Columns,
    /// What each input has to compute.
    operands: Vec<Vec<NamedExpr>>,
}

impl OperandExtractor<'_> {
    /// `expr` without marks.
    fn unmark(&mut self, expr: &Expr, placement: OperandPlacement) -> Expr {
        if expr.op == ExprOp::Shared {
            let operand = &expr.args[0];
            return match self.column_for(operand, placement) {
                Some(column) => column,
                None => self.unmark(operand, OperandPlacement::Inline),
            };
        }
        let is_conditional = matches!(expr.op, ExprOp::Case | ExprOp::Coalesce);
        let mut args = Vec::new();
        for (position, arg) in expr.args.iter().enumerate() {
            let may_be_skipped = is_conditional && position > 0;
            let placement = if may_be_skipped {
                OperandPlacement::Inline
            } else {
                placement
            };
            args.push(self.unmark(arg, placement));
        }
        expr.with_args(args)
    }

    /// The column in which an input computes `operand`, if one can and should.
    fn column_for(&mut self, operand: &Expr, placement: OperandPlacement) -> Option<Expr> {
        let position = self
            .inputs
            .iter()
            .position(|input| operand.reads_only(&input.output))?;
        let operands = &mut self.operands[position];
        if let Some(known) = operands.iter().find(|known| known.expr == *operand) {
            return Some(known.column.expr());
        }
        let is_trivial = operand.args.is_empty();
        if is_trivial || placement == OperandPlacement::Inline {
            return None;
        }
        let item = self.columns.named("_common_expr", operand.clone());
        let column = item.column.expr();
        operands.push(item);
        Some(column)
    }
}
