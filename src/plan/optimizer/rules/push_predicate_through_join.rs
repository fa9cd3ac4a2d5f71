//! Moves the parts of an ON condition that test one side alone into that side.
//!
//! ```text
//! Join LeftOuter (a.k = b.k AND b.x > 1)          Join LeftOuter (a.k = b.k)
//! :- a                                      =>    :- a
//! +- b                                            +- Filter (b.x > 1)
//!                                                    +- b
//! ```
//!
//! For an outer join this is the mirror image of a WHERE: an ON condition may enter the padded
//! side, and a WHERE condition the other one.
//!
//! - **Catalyst:** the half of `PushPredicateThroughJoin` that starts from a join. The half that
//!   starts from a filter is in `PushDownPredicates`.
//! - **Does not apply** to a side whose unmatched rows are kept: a row that fails the test must
//!   still come out, padded.
//! - **Order:** it repeats with `PushDownPredicates`, and runs again after subqueries have become
//!   joins.

use std::rc::Rc;

use crate::expr::Expr;
use crate::plan::exprs::reads_no_column;
use crate::plan::optimizer::rewriting::push_into_sides;
use crate::plan::optimizer::rule::{Rule, RuleContext};
use crate::plan::{Node, Plan, Side};

pub const RULE: Rule = Rule::new("PushPredicateThroughJoin", rewrite);

fn rewrite(plan: &Rc<Plan>, context: &mut RuleContext) -> Option<Rc<Plan>> {
    let Node::Join(join) = &plan.node else {
        return None;
    };
    // Spark counts a subquery that reads no column as a test of the left side, so it stays if that
    // side may not be filtered. This shows in results, because only in the join can it be NULL.
    let pins_subqueries = context.dialect.is_spark() && join.kind.keeps_unmatched(Side::Left);
    let (pinned, mut movable): (Vec<Expr>, Vec<Expr>) =
        join.conjuncts().into_iter().partition(|part| {
            pins_subqueries && reads_no_column(part) && part.has_part_that_needs_join()
        });

    let movable_count = movable.len();
    let inputs = push_into_sides(
        plan,
        &mut movable,
        |side| !join.kind.keeps_unmatched(side),
        context,
    );
    if movable.len() == movable_count {
        return None;
    }
    let join = join.with_conditions([movable, pinned].concat());
    Some(plan.rebuilt(Node::Join(join), inputs))
}
