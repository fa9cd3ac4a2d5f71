//! Moves filters towards the front of their chains.
//!
//! Of two independent filters, the one with the lower `cost / (1 - selectivity)` should go first:
//! it is the cheaper way to be rid of a row. A map is rid of none, so any filter goes before it
//! that does not need what it computes.

use std::rc::Rc;

use super::{FlowCount, LoadEvent, LoadPolicy, PolicyObstacle};
use crate::base::settings::REORDER;
use crate::data::Value;
use crate::expr::{Arithmetic, CastMode, Expr, ExprOp};
use crate::flink::graph::{ChainedOperator, Head, OperatorId};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;

/// A filter is not judged by fewer rows.
const ROWS_MIN: f64 = 20.0;
/// Nor moved for a gain that could be chance.
const MARGIN: f64 = 1.05;

fn pays(ahead: FlowCount, behind: FlowCount) -> bool {
    let sheds = |count: FlowCount| 1.0 - count.selectivity();
    behind.cost() * sheds(ahead) * MARGIN < ahead.cost() * sheds(behind)
}

/// A filter may be there to keep from the next the rows on which that would fail.
fn may_fail(expr: &Expr) -> bool {
    expr.nodes().any(|node| match &node.op {
        ExprOp::Arithmetic(
            Arithmetic::Divide | Arithmetic::Remainder | Arithmetic::IntegerDivide,
        ) => !matches!(
            node.args[1].as_literal(),
            Some(Value::Int(1..) | Value::Decimal(1..))
        ),
        ExprOp::Function(function) => !["like", "upper", "lower", "abs"].contains(&function.name),
        operation => matches!(
            operation,
            ExprOp::Cast(CastMode::Explicit | CastMode::Stored)
        ),
    })
}

/// The filter as it would stand before `ahead`. `None` if that is no kind of operator that a filter
/// can pass.
fn moved_before(
    ahead: &StatelessOperator,
    filter: &StatelessOperator,
) -> Option<Result<StatelessOperator, PolicyObstacle>> {
    let StatelessOperator::Filter {
        layout: own,
        condition,
    } = filter
    else {
        return None;
    };
    Some(match ahead {
        StatelessOperator::Filter { .. } if may_fail(condition) => Err(PolicyObstacle::MayFail),
        StatelessOperator::Filter { .. } => Ok(filter.clone()),
        StatelessOperator::Project { layout, exprs } => {
            let source = |part: &Expr| Some(&exprs[part.as_column()?.position_in(own)]);
            match condition
                .nodes()
                .filter_map(source)
                .all(|expr| expr.as_column().is_some())
            {
                true => Ok(StatelessOperator::Filter {
                    layout: layout.clone(),
                    condition: condition.rewrite(&mut |part| source(part).cloned()),
                }),
                false => Err(PolicyObstacle::ComputedColumn),
            }
        }
        _ => return None,
    })
}

impl Job {
    pub(super) fn reorder(&mut self) {
        if !self.blueprint.script.settings.get(&REORDER) {
            return;
        }
        for chain in 0..self.controls.chains.len() {
            (1..self.controls.chains[chain].len())
                .for_each(|at| _ = self.try_to_advance(chain, at));
        }
        let blueprint = self.blueprint.clone();
        for edge in blueprint
            .graph
            .edges
            .iter()
            .filter(|edge| matches!(blueprint.graph.vertex(edge.to).head, Head::Relay))
        {
            let [before, after] = [edge.from, edge.to].map(|end| &self.controls.chains[end.0]);
            let (last, first) = (
                before.iter().rfind(|it| it.station.is_some()),
                after.iter().find(|it| it.station.is_some()),
            );
            if let Some([_, (station, _)]) = last
                .zip(first)
                .and_then(|(ahead, behind)| self.worth_swapping(ahead, behind))
            {
                self.decline(
                    LoadPolicy::Reorder,
                    &blueprint.graph.station(station).name,
                    PolicyObstacle::OtherTask,
                );
            }
        }
    }

    fn worth_swapping(
        &self,
        ahead: &ChainedOperator,
        behind: &ChainedOperator,
    ) -> Option<[(OperatorId, FlowCount); 2]> {
        let stations = [ahead.station?, behind.station?];
        let pair @ [(first, first_count), (second, second_count)] =
            stations.map(|id| (id, self.meter.profile[id.0]));
        let are_of_a_kind = matches!(
            (&ahead.step, &behind.step),
            (
                StatelessOperator::Filter { .. } | StatelessOperator::Project { .. },
                StatelessOperator::Filter { .. }
            )
        );
        let is_known = self.controls.counts[second.0].rows_in >= ROWS_MIN
            && !self.controls.swapped.contains(&[second, first]);
        (are_of_a_kind && is_known && pays(first_count, second_count)).then_some(pair)
    }

    /// Lets the link at a position pass the operator before it, and any picking of columns in
    /// between.
    fn try_to_advance(&mut self, chain: usize, at: usize) -> Option<()> {
        let links = &self.controls.chains[chain];
        let before = links[..at]
            .iter()
            .rposition(|link| link.station.is_some())?;
        let [ahead, behind] = self.worth_swapping(&links[before], &links[at])?;
        let mut moved = links[at].clone();
        for passed in links[before..at].iter().rev() {
            match moved_before(&passed.step, &moved.step)? {
                Ok(step) => moved.step = step,
                Err(why) => {
                    self.decline(LoadPolicy::Reorder, &moved.name?, why);
                    return None;
                }
            }
        }
        let links = &mut Rc::make_mut(&mut self.controls.chains)[chain];
        links.remove(at);
        links.insert(before, moved);
        self.controls.swapped.push([ahead.0, behind.0]);
        self.record(LoadEvent::Reordered([behind, ahead]));
        Some(())
    }
}
