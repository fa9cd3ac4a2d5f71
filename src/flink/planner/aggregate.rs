//! GROUP BY.
//!
//! A group whose keys include both ends of a window is complete when that window ends, and
//! `window_aggregate.rs` plans it. Any other group can get another row at any time. Its operator,
//! Flink's `StreamExecGroupAggregate`, therefore emits a result for each row and retracts the one
//! before. The output has updates, and the grouping keys are its upsert key.

use super::column_role::ColumnRole;
use super::extension::PlannerExtension;
use super::means::planned_calls;
use super::operator_input::OperatorInput;
use super::predicates::never_negative;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream};
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::base::settings;
use crate::expr::aggregate::{AggregateCall, AggregateFunction, NamedCall};
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::flink::operators::{Accumulators, GroupAggregate, KeyedProcessOperator, Stamp};
use crate::plan::{Aggregate, Plan, TtlTarget, UserAggregate};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_aggregate(
        &mut self,
        plan: &'a Plan,
        aggregate: &Aggregate,
    ) -> Result<Stream> {
        if let Some(items) = as_projection(plan.input(), aggregate) {
            let input = self.translate(plan.input())?;
            return Ok(self.add_projection(input, &items));
        }
        let fused = self.fuse_window_function(plan.input(), aggregate)?;
        let input = self.translate(plan.input())?;
        let calls = planned_calls(plan.input(), aggregate);
        let accumulators = if input.has_updates() {
            self.retracting_accumulators(calls)?
        } else {
            self.accumulators(calls)
        };

        let user_function = aggregate.calls.iter().find_map(|named| named.call.user());
        let stream = if let Some(keys) = input.window_keys(&key_exprs(aggregate)) {
            self.add_window_aggregate(&input, aggregate, accumulators, keys, fused)?
        } else if let Some(function) = user_function
            && !self.is_batch
        {
            self.add_user_aggregate(&input, aggregate, self.script.user_aggregate(function))?
        } else {
            self.add_group_aggregate(&input, aggregate, accumulators)
        };
        Ok(self.add_projection(stream, &aggregate.results))
    }

    /// Accumulators to which rows are only ever added.
    pub fn accumulators(&self, calls: Vec<AggregateCall>) -> Accumulators {
        self.configured(Accumulators::new(calls, false))
    }

    /// Accumulators from which rows can also be retracted, which not every function allows.
    pub(super) fn retracting_accumulators(
        &self,
        calls: Vec<AggregateCall>,
    ) -> Result<Accumulators> {
        for call in &calls {
            if let AggregateFunction::Sketch(_) | AggregateFunction::User(_) = call.function {
                let message = format!(
                    "`{}` cannot take a row back, as it would have to here.",
                    call.shown_name()
                );
                return Err(self.refusal(message).at(call.arguments[0].span));
            }
        }
        Ok(self.configured(Accumulators::new(calls, true)))
    }

    fn configured(&self, mut accumulators: Accumulators) -> Accumulators {
        accumulators.keeps_exact = self.settings().get(&settings::KEEP_EXACT);
        accumulators
    }

    fn add_group_aggregate(
        &mut self,
        input: &Stream,
        aggregate: &Aggregate,
        mut accumulators: Accumulators,
    ) -> Stream {
        let mut rows =
            OperatorInput::of_operands(input, key_exprs(aggregate), accumulators.operands());
        rows.ttl = aggregate
            .calls
            .iter()
            .find_map(|named| self.hinted_ttl(TtlTarget::Aggregate(named.column.id)));
        self.extension
            .split_aggregate(&mut self.builder, &mut rows, &mut accumulators, None);

        let operator = GroupAggregate {
            accumulators,
            emits_row_for_no_input: self.is_batch && aggregate.keys.is_empty(),
        };
        let node = StatefulNode::new(
            "group",
            format!("Running {}", short_name(aggregate)),
            Stamp::None,
            operator,
        );
        let stream = self.add_keyed(node, vec![rows], &keys_and_results(aggregate));

        // A DISTINCT has no result that could change, so it retracts only if its input does.
        let changelog = if aggregate.calls.is_empty() {
            input.changelog
        } else {
            ChangelogKind::Updating("a GROUP BY without a window")
        };
        Stream {
            changelog,
            roles: monotonic_columns(input, aggregate),
            unique_key: Some(aggregate.keys.clone()),
            pairs_updates: true,
            ..stream
        }
    }

    /// A user's aggregate without a window. Each value that it returns is a new row, so it only
    /// inserts.
    fn add_user_aggregate(
        &mut self,
        input: &Stream,
        aggregate: &Aggregate,
        function: &UserAggregate,
    ) -> Result<Stream> {
        let call = &aggregate.calls[0].call;
        if aggregate.calls.len() > 1 || call.distinct {
            let message = format!(
                "Without a window `{}` says when its rows come, so it takes no DISTINCT and no \
                 other aggregate beside it.",
                function.name
            );
            return Err(self.refusal(message).at(call.arguments[0].span));
        }
        let arguments = call.inputs()[..call.arguments.len()].to_vec();
        let rows = OperatorInput::of_operands(input, key_exprs(aggregate), arguments);
        let operator = KeyedProcessOperator {
            program: function.program.clone(),
            is_aggregate: true,
        };
        let node = StatefulNode::new(
            "group",
            format!("Aggregate {}", function.name),
            Stamp::None,
            operator,
        );
        let stream = self.add_keyed(node, vec![rows], &keys_and_results(aggregate));
        self.extension
            .on_user_aggregate(stream.vertex(), &function.program);
        Ok(stream)
    }
}

/// The aggregate as a projection, if each of its groups is known to have one row. Flink's
/// `FlinkAggregateRemoveRule` then drops the GROUP BY, and the input's changes pass as they are. It
/// does so only for SUM, MIN and MAX, each of which is that row's own value.
fn as_projection(input: &Plan, aggregate: &Aggregate) -> Option<Vec<NamedExpr>> {
    if aggregate.keys.is_empty() || !input.is_unique_on(&aggregate.keys) {
        return None;
    }
    let mut values = Vec::new();
    for NamedCall { call, column } in &aggregate.calls {
        let is_own_value = matches!(
            call.function,
            AggregateFunction::Sum | AggregateFunction::Min | AggregateFunction::Max
        );
        if !is_own_value || call.filter.is_some() {
            return None;
        }
        values.push(NamedExpr {
            expr: call.arguments[0].clone().cast(call.data_type),
            column: column.clone(),
        });
    }
    let inlined = |result: &NamedExpr| NamedExpr {
        expr: result.expr.inline(&values),
        column: result.column.clone(),
    };
    Some(aggregate.results.iter().map(inlined).collect())
}

/// The output columns that move only one way as a group gets more rows. A top-N by such a column
/// needs far less state.
fn monotonic_columns(input: &Stream, aggregate: &Aggregate) -> Vec<(Attribute, ColumnRole)> {
    let mut roles = Vec::new();
    // A retraction can move any result back.
    if input.has_updates() {
        return roles;
    }
    for NamedCall { call, column } in &aggregate.calls {
        let role = match call.function {
            AggregateFunction::Count | AggregateFunction::Max => ColumnRole::Rising,
            AggregateFunction::Sum if sums_no_negatives(input, call) => ColumnRole::Rising,
            AggregateFunction::Min => ColumnRole::Falling,
            _ => continue,
        };
        roles.push((column.clone(), role));
    }
    // A key never changes, so it neither falls nor rises.
    for key in &aggregate.keys {
        roles.push((key.clone(), ColumnRole::Rising));
        roles.push((key.clone(), ColumnRole::Falling));
    }
    roles
}

fn sums_no_negatives(input: &Stream, sum: &AggregateCall) -> bool {
    let Some(column) = sum.arguments[0].as_column() else {
        return false;
    };
    let is_filtered = sum
        .filter
        .as_ref()
        .is_some_and(|filter| never_negative(filter).contains(column));
    is_filtered || input.has_role(column, ColumnRole::NeverNegative)
}

fn key_exprs(aggregate: &Aggregate) -> Vec<Expr> {
    aggregate.keys.iter().map(Attribute::expr).collect()
}

fn keys_and_results(aggregate: &Aggregate) -> Vec<Attribute> {
    [aggregate.keys.clone(), result_columns(aggregate)].concat()
}

pub(super) fn result_columns(aggregate: &Aggregate) -> Vec<Attribute> {
    aggregate
        .calls
        .iter()
        .map(|named| named.column.clone())
        .collect()
}

/// What the aggregate does, in a word, for its vertex's title.
pub(super) fn short_name(aggregate: &Aggregate) -> &str {
    match aggregate.calls.as_slice() {
        [] => "distinct",
        [only] => only.call.shown_name(),
        _ => "aggregate",
    }
}
