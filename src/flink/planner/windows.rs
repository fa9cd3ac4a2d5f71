//! The window table functions TUMBLE, HOP, CUMULATE and SESSION.
//!
//! By itself such a function, Flink's `StreamExecWindowTableFunction`, emits each row once for each
//! of its windows, with that window's bounds added. Under a GROUP BY of those bounds this is
//! wasteful: an hour's window that hops by the minute makes 60 copies of every row. So the
//! aggregate takes the function over where it can, and assigns windows itself. Flink does that in
//! `PullUpWindowTableFunctionIntoWindowAggregateRule`, and here the two are said to be *fused*.

use super::column_role::{AssignedWindows, ColumnRole};
use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::base::limits;
use crate::expr::aggregate::AggregateFunction;
use crate::expr::{Attribute, Expr};
use crate::flink::operators::window::SessionRows;
use crate::flink::operators::{Stamp, StatelessOperator, WindowOperator};
use crate::flink::time::{Clock, WindowAssigner};
use crate::plan::{Aggregate, Node, Plan, TimeWindows, WindowKind};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_window_function(
        &mut self,
        plan: &'a Plan,
        function: &TimeWindows,
    ) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        let time = function.time.expr();
        let clock = match input.clock_of(&time) {
            // In batch mode any timestamp will do, since windows end only when the input does.
            None if self.is_batch && time.data_type.is_timestamp() => Clock::Event,
            _ => self.require_time_attribute(&input, &time, "A window")?,
        };
        let assigner = WindowAssigner {
            shape: function.shape,
            offset_ms: function.offset_ms,
            zone: self.script.dialect.zone_of(time.data_type),
        };
        limits::WINDOWS_OF_ROW.check(assigner.most_for_one_row())?;

        // The columns of any earlier windows lose their role to those of the new ones.
        let mut roles = input.temporal_roles();
        roles.retain(|(_, role)| !matches!(role, ColumnRole::Window(..)));
        roles.extend(AssignedWindows { assigner, clock }.roles(&function.columns));

        let is_fused = self
            .fused_windows
            .iter()
            .any(|fused| std::ptr::eq(*fused, plan));
        let stream = if is_fused {
            // The row's own time stands in each of the window's columns, for the aggregate to find.
            let exprs = [input.columns(), vec![time; function.columns.len()]].concat();
            self.builder.chain(&input, input.projection(exprs));
            input
        } else if let WindowKind::Session { .. } = function.shape {
            // A row's session depends on the rows around it, so even assigning it takes state.
            let key = function.partition.iter().map(Attribute::expr).collect();
            let rows = OperatorInput::of_rows(&input, key).with_time(clock, &time);
            let operator = WindowOperator::of_sessions(assigner, Box::new(SessionRows));
            let node = StatefulNode::new("session", "Sessions", Stamp::by(clock), operator);
            self.add_keyed(node, vec![rows], &plan.output)
        } else {
            let operator = StatelessOperator::Windows {
                layout: input.layout.clone(),
                time: input.materialize_time(&time),
                windowing: assigner,
                columns: function.columns.clone(),
            };
            self.add_stateless(input, operator)
        };
        Ok(Stream {
            layout: plan.output.clone(),
            roles,
            unique_key: None,
            ..stream
        })
    }

    /// Leaves the work of a window function in `input` to the aggregate, if it can, and returns
    /// that function. This has to come before the input is translated.
    pub(super) fn fuse_window_function(
        &mut self,
        input: &'a Plan,
        aggregate: &Aggregate,
    ) -> Result<Option<&'a TimeWindows>> {
        let Some((node, function)) = fusible_function(input, aggregate) else {
            return Ok(None);
        };
        self.check_fused(function, aggregate)
            .map_err(|error| error.at(node.span))?;
        self.fused_windows.push(node);
        Ok(Some(function))
    }

    /// An aggregate puts a hopping window together from slices, and a session from smaller
    /// sessions.
    fn check_fused(&self, function: &TimeWindows, aggregate: &Aggregate) -> Result<()> {
        let merges_accumulators = match function.shape {
            WindowKind::Hop { slide, size } if size % slide != 0 && !function.is_in_group_by => {
                return Err(self.refusal(
                    "To aggregate over HOP, its size has to be a multiple of its slide.",
                ));
            }
            WindowKind::Hop { slide, size } => size % slide == 0 && size != slide,
            WindowKind::Session { .. } => true,
            _ => false,
        };
        let mut calls = aggregate.calls.iter().map(|named| &named.call);
        if merges_accumulators
            && let Some(call) =
                calls.find(|call| matches!(call.function, AggregateFunction::FirstOrLast { .. }))
        {
            let name = call.name.to_uppercase();
            return Err(self.refusal(format!(
                "Sessions and hopping windows are merged from parts, and {name} cannot be merged."
            )));
        }
        Ok(())
    }

    /// The stamp of an operator whose rows bring their window with them.
    pub(super) fn window_stamp(&self, windows: AssignedWindows, operator: &str) -> Result<Stamp> {
        let AssignedWindows { assigner, clock } = windows;
        match clock {
            Clock::Event => Ok(Stamp::Window {
                clock,
                zone: assigner.zone,
            }),
            Clock::Processing => {
                Err(self.refusal(format!("{operator} works only on windows of event time.")))
            }
        }
    }
}

/// The window function that `aggregate` can take over, and its node. Only filters and projections
/// may stand between the two.
fn fusible_function<'p>(
    mut plan: &'p Plan,
    aggregate: &Aggregate,
) -> Option<(&'p Plan, &'p TimeWindows)> {
    // Both lists are in terms of the columns of `plan`. A key that is computed on the way is
    // `None`.
    let mut keys: Vec<Option<Attribute>> = aggregate.keys.iter().cloned().map(Some).collect();
    let mut computed: Vec<Expr> = aggregate
        .calls
        .iter()
        .flat_map(|named| named.call.inputs())
        .collect();
    loop {
        match &plan.node {
            Node::Filter(condition) => computed.push(condition.clone()),
            Node::Project(items) => {
                computed = computed.iter().map(|expr| expr.inline(items)).collect();
                for key in &mut keys {
                    let Some(column) = key else {
                        continue;
                    };
                    let definition = column.expr().inline(items);
                    *key = definition.as_column().cloned();
                    if key.is_none() {
                        computed.push(definition);
                    }
                }
            }
            Node::TimeWindows(function) => {
                return can_fuse(function, &keys, &computed).then_some((plan, function));
            }
            _ => return None,
        }
        plan = plan.input();
    }
}

/// The aggregate has to group by the window's start and end. Nothing may be computed from the
/// window's columns before it, since they will have no values until then.
fn can_fuse(function: &TimeWindows, keys: &[Option<Attribute>], computed: &[Expr]) -> bool {
    let is_key = |column: &Attribute| keys.iter().flatten().any(|key| key == column);
    let [start, end, _] = &function.columns;
    let mut columns_read = computed.iter().flat_map(Expr::columns);
    if !is_key(start) || !is_key(end) || columns_read.any(|read| function.columns.contains(read)) {
        return false;
    }
    if function.is_in_group_by || !matches!(function.shape, WindowKind::Session { .. }) {
        return true;
    }
    // Sessions are found within each key, so the two also have to have the same key.
    let is_own =
        |key: &Attribute| function.partition.contains(key) || function.columns.contains(key);
    function.partition.iter().all(is_key) && keys.iter().all(|key| key.as_ref().is_some_and(is_own))
}
