//! Drops a grouping key that is a constant, since it splits no group.
//!
//! ```text
//! Aggregate by [k, c], [k, c, sum(x)]             Aggregate by [k], [k, 1 AS c, sum(x)]
//! +- Project [k, x, 1 AS c]                 =>    +- Project [k, x, 1 AS c]
//! ```
//!
//! - **Catalyst:** `RemoveLiteralFromGroupExpressions`.
//! - **Does not apply** if all keys are constants. Without any key, an empty input would produce a
//!   row, where it must produce no group.
//! - **Order:** it follows `ConstantFolding`, which turns a constant key into a literal.

use std::rc::Rc;

use crate::expr::columns_of;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Aggregate, Node, Plan};

pub const RULE: Rule = Rule::new("RemoveLiteralFromGroupExpressions", rewrite).spark_only();

fn rewrite(plan: &Rc<Plan>, _: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Aggregate(aggregate) = &plan.node else {
        return None;
    };
    // Keys are always columns. One that is computed comes from a projection just below.
    let Node::Project(items) = &plan.input().node else {
        return None;
    };
    let mut literals = items.clone();
    literals.retain(|item| item.expr.as_literal().is_some());
    let constant_columns = columns_of(&literals);

    let mut keys = aggregate.keys.clone();
    keys.retain(|key| !constant_columns.contains(key));
    if keys.is_empty() || keys.len() == aggregate.keys.len() {
        return None;
    }
    let node = Node::Aggregate(Aggregate {
        keys,
        ..aggregate.clone()
    });
    Some(plan.with_node(node.map_exprs(&mut |expr| expr.inline(&literals))))
}
