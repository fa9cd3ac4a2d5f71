//! Moves filters towards the front of their chains while the job runs.
//!
//! An optimizer orders filters before it has seen a row. A stream runs for long enough to measure
//! them instead. Of two independent filters, the one with the lower
//!
//! ```text
//!   cost / (1 - selectivity)
//! ```
//!
//! should go first, because it is the cheaper way to be rid of a row. A projection is rid of none,
//! so any filter goes before it that does not need what it computes.

use super::declines::Declines;
use super::event::{LoadEvent, LoadPolicy, PolicyObstacle};
use super::flow_count::FlowCount;
use super::meter::Meter;
use crate::base::settings;
use crate::data::Value;
use crate::expr::{Arithmetic, CastMode, Expr, ExprOp};
use crate::flink::graph::{ChainedOperator, Head, JobPlan, OperatorId};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Environment;

/// A filter is not judged by fewer rows than this.
const ROWS_MIN: f64 = 20.0;

/// Nor is it moved for a gain of less than this factor, which could be chance.
const MARGIN: f64 = 1.05;

/// The functions that are known to have a result for every argument.
const INFALLIBLE_FUNCTIONS: [&str; 4] = ["like", "upper", "lower", "abs"];

#[derive(Clone, Default)]
pub struct Reorderer {
    /// No swap is ever undone, or two correlated filters might never settle.
    swaps: Vec<Swap>,
}

/// A filter that runs right behind another operator, and would better run before it.
#[derive(Clone, Copy, PartialEq)]
struct Swap {
    filter: OperatorId,
    passed: OperatorId,
}

impl Reorderer {
    /// Lets each filter move forward by one operator, if that pays.
    pub fn reorder(
        &mut self,
        plan: &JobPlan,
        meter: &Meter,
        declines: &mut Declines,
        env: &mut Environment,
    ) {
        if !plan.script.settings.get(&settings::REORDER) {
            return;
        }
        for chain in 0..env.chains().len() {
            for position in 1..env.chains()[chain].len() {
                self.try_to_advance(chain, position, meter, declines, env);
            }
        }

        // A filter cannot leave its task, even where it would pay to.
        let graph = &plan.graph;
        for edge in graph
            .edges
            .iter()
            .filter(|edge| matches!(graph.vertex(edge.to).head, Head::Relay))
        {
            let chain_of = |vertex| &env.chains()[graph.operator_of_head(vertex).0];
            if let Some(last) = chain_of(edge.from)
                .iter()
                .rfind(|chained| chained.id.is_some())
                && let Some(first) = chain_of(edge.to)
                    .iter()
                    .find(|chained| chained.id.is_some())
                && let Some(swap) = self.worthwhile_swap(last, first, meter, env)
            {
                declines.say(
                    LoadPolicy::Reorder,
                    &graph.operator_info(swap.filter).name,
                    PolicyObstacle::OtherTask,
                    env,
                );
            }
        }
    }

    /// Lets the operator at a position pass the one before it, and any arranging of columns in
    /// between.
    fn try_to_advance(
        &mut self,
        chain: usize,
        position: usize,
        meter: &Meter,
        declines: &mut Declines,
        env: &mut Environment,
    ) {
        let operators = &env.chains()[chain];
        let Some(target) = operators[..position]
            .iter()
            .rposition(|chained| chained.id.is_some())
        else {
            return;
        };
        let Some(swap) = self.worthwhile_swap(&operators[target], &operators[position], meter, env)
        else {
            return;
        };

        let mut filter = operators[position].clone();
        for passed in operators[target..position].iter().rev() {
            match move_before(&mut filter.operator, &passed.operator) {
                FilterMove::Moved => {}
                FilterMove::Unsound(why) => {
                    let name = filter
                        .name
                        .expect("an operator that is measured has a name");
                    return declines.say(LoadPolicy::Reorder, &name, why, env);
                }
                FilterMove::Impassable => return,
            }
        }

        let operators = &mut env.chains_mut()[chain];
        operators.remove(position);
        operators.insert(target, filter);
        self.swaps.push(swap);
        env.record(LoadEvent::Reordered(
            [swap.filter, swap.passed].map(|id| (id, meter.profile(id))),
        ));
    }

    fn worthwhile_swap(
        &self,
        ahead: &ChainedOperator,
        behind: &ChainedOperator,
        meter: &Meter,
        env: &Environment,
    ) -> Option<Swap> {
        let filter = behind.id?;
        let passed = ahead.id?;
        let is_filter = matches!(behind.operator, StatelessOperator::Filter { .. });
        let is_passable = matches!(
            ahead.operator,
            StatelessOperator::Filter { .. } | StatelessOperator::Project { .. }
        );
        let is_known = env.observers.metrics.totals()[filter.0].rows_in >= ROWS_MIN;
        let undoes_a_swap = self.swaps.contains(&Swap {
            filter: passed,
            passed: filter,
        });
        let pays = should_go_first(meter.profile(filter), meter.profile(passed));
        (is_filter && is_passable && is_known && !undoes_a_swap && pays)
            .then_some(Swap { filter, passed })
    }
}

/// Compares the two ranks, multiplied out so that a selectivity of 1 divides nothing by zero.
fn should_go_first(filter: FlowCount, other: FlowCount) -> bool {
    let share_removed = |count: FlowCount| 1.0 - count.selectivity();
    filter.cost() * share_removed(other) * MARGIN < other.cost() * share_removed(filter)
}

enum FilterMove {
    Moved,
    /// The move could change the result.
    Unsound(PolicyObstacle),
    /// No filter passes an operator of that kind.
    Impassable,
}

/// Rewrites a filter to read as it has to in front of `ahead`, if it can go there.
fn move_before(filter: &mut StatelessOperator, ahead: &StatelessOperator) -> FilterMove {
    let StatelessOperator::Filter {
        layout: filter_layout,
        condition,
    } = filter
    else {
        return FilterMove::Impassable;
    };
    match ahead {
        // The filter ahead may be there to keep from this one the rows on which it would fail.
        StatelessOperator::Filter { .. } if may_fail(condition) => {
            FilterMove::Unsound(PolicyObstacle::MayFail)
        }
        StatelessOperator::Filter { .. } => FilterMove::Moved,
        StatelessOperator::Project { layout, exprs } => {
            let definition =
                |column: &Expr| Some(&exprs[column.as_column()?.position_in(filter_layout)]);
            if condition
                .nodes()
                .filter_map(definition)
                .any(|expr| expr.as_column().is_none())
            {
                return FilterMove::Unsound(PolicyObstacle::ComputedColumn);
            }
            *condition = condition.rewrite(&mut |node| definition(node).cloned());
            *filter_layout = layout.clone();
            FilterMove::Moved
        }
        _ => FilterMove::Impassable,
    }
}

fn may_fail(condition: &Expr) -> bool {
    condition.nodes().any(|node| match &node.op {
        ExprOp::Arithmetic(
            Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::IntegerDivide,
        ) => {
            let divisor = node.args[1].as_literal();
            !matches!(divisor, Some(Value::Int(1..) | Value::Decimal(1..)))
        }
        ExprOp::Function(function) => !INFALLIBLE_FUNCTIONS.contains(&function.name),
        ExprOp::Cast(CastMode::Explicit | CastMode::Stored) => true,
        _ => false,
    })
}
