//! `JOIN ... FOR SYSTEM_TIME AS OF`, which joins each left row with the right table as it was at
//! one moment. A later change to that table corrects nothing, so the output has the left input's
//! changelog mode and time attributes.
//!
//! - AS OF an event time, it is a `StreamExecTemporalJoin`. The operator keeps the versions of each
//!   key, and the result does not depend on when rows arrive.
//! - AS OF a processing time, it is a `StreamExecLookupJoin`. The operator asks the table for
//!   whatever it holds at that instant.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::extension::PlannerExtension;
use super::join::{KeyedJoin, KeyedJoinInput};
use super::operator_input::RoutedInput;
use super::predicates::is_same_kind;
use super::stateful::StatefulNode;
use super::stream::{Stream, Tap};
use super::stream_planner::StreamPlanner;
use crate::base::error::{Error, Result};
use crate::data::Row;
use crate::expr::{Attribute, Comparison, Expr, ExprOp};
use crate::flink::graph::{Head, Parallelism};
use crate::flink::operators::{
    LookupJoin, Stamp, StateDistribution, TaskClocks, TemporalRowTimeJoinOperator,
};
use crate::flink::time::{Clock, EventTime};
use crate::plan::{Join, Node, Plan, TemporalJoin};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_temporal_join(
        &mut self,
        plan: &'a Plan,
        temporal: &TemporalJoin,
    ) -> Result<Stream> {
        let left = self.translate(&plan.inputs[0])?;
        let stream = match self.require_time_attribute(
            &left,
            &temporal.time.expr(),
            "FOR SYSTEM_TIME AS OF",
        )? {
            Clock::Event => self.add_versioned_join(plan, temporal, &left)?,
            Clock::Processing => self.add_lookup_join(plan, &temporal.join, &left)?,
        };
        Ok(Stream {
            changelog: left.changelog,
            roles: left.temporal_roles(),
            ..stream
        })
    }

    fn add_versioned_join(
        &mut self,
        plan: &'a Plan,
        temporal: &TemporalJoin,
        left: &Stream,
    ) -> Result<Stream> {
        let right = self.translate(&plan.inputs[1])?;
        let Some(version_time) = &temporal.version_time else {
            return Err(self.refusal(
                "The right table of a temporal join needs a WATERMARK, to say from when each \
                 version holds.",
            ));
        };
        if !is_same_kind(version_time.data_type, temporal.time.data_type) {
            return Err(self.refusal(
                "Both event times of a temporal join have to be TIMESTAMP, or both TIMESTAMP_LTZ.",
            ));
        }
        let join = KeyedJoin::new(&temporal.join, left, &right);
        let primary_key = right.unique_key.as_deref().unwrap_or_default();
        if primary_key.is_empty() || !join.right.is_unique_on_key() {
            return Err(self.refusal(
                "The right table of a temporal join needs a primary key, and ON has to match all \
                 of it.",
            ));
        }

        let join = keyed_by_only(join, primary_key);
        let inputs = vec![
            join.left
                .rows()
                .with_time(Clock::Event, &temporal.time.expr()),
            join.right
                .rows()
                .with_time(Clock::Event, &version_time.expr()),
        ];
        let operator = TemporalRowTimeJoinOperator(join.condition);
        let node = StatefulNode::new("join", "Temporal join", Stamp::EventTime, operator);
        Ok(self.add_keyed(node, inputs, &plan.output))
    }

    /// There is no database to ask, so the operator has the table's rows from the start. The
    /// table's source stays in the graph only to broadcast the rows that are added later.
    fn add_lookup_join(&mut self, plan: &'a Plan, join: &Join, left: &Stream) -> Result<Stream> {
        let is_lookup_table =
            |node: &Plan| matches!(&node.node, Node::Scan(table, _) if table.connector().is_lookup);
        if !plan.inputs[1].nodes().any(is_lookup_table) {
            return Err(self.refusal(
                "A join AS OF a processing time needs a table that can be asked for a key, as a \
                 database can, and a file cannot. Add 'weir.lookup' = 'true' to the table's \
                 options to have it stand for one.",
            ));
        }
        let right = self.translate(&plan.inputs[1])?;
        let join = KeyedJoin::new(join, left, &right);
        if join.right.key.is_empty() {
            return Err(self.refusal("A lookup join needs an equality with a column of its table."));
        }
        let table = self.load_lookup_table(&join.right)?;

        // Every subtask has the whole table, so the left rows need no shuffle.
        let route = self.builder.route_without_key(left);
        let inputs = vec![
            RoutedInput {
                input: join.left.rows(),
                exchange: route.exchange,
                distribution: StateDistribution::Broadcast,
            },
            RoutedInput::broadcast(join.right.rows()),
        ];
        let primary_key = right.unique_key.as_ref().map(|key| right.positions_of(key));
        let operator = LookupJoin {
            condition: join.condition,
            table,
            primary_key,
        };
        let node = StatefulNode::new("join", "Lookup join", Stamp::None, operator);
        Ok(self.add_stateful(node, inputs, &plan.output, route.parallelism))
    }

    /// Takes all rows out of a table's source, runs them through its chain, and files them by key.
    fn load_lookup_table(&mut self, input: &KeyedJoinInput<'_>) -> Result<BTreeMap<Row, Vec<Row>>> {
        let KeyedJoinInput { stream, key } = input;
        let vertex = self.builder.vertex_mut(stream.taps[0].vertex);
        let has_one_reader = matches!(stream.taps[..], [Tap { branch: None, .. }]);
        let source = match &mut vertex.head {
            Head::Source(source) if has_one_reader && !stream.has_updates() => source,
            _ => return Err(Error::unsupported("a lookup in anything but a plain table")),
        };
        let source = Rc::get_mut(source).expect("no task shares the source yet");
        vertex.parallelism = Parallelism::Fixed(1);

        let clocks = TaskClocks {
            dialect: self.script.dialect,
            now: EventTime::NONE,
            watermark: EventTime::NONE,
        };
        let key_first = stream.projection([key.clone(), stream.columns()].concat());
        let mut table: BTreeMap<Row, Vec<Row>> = BTreeMap::new();
        for mut changes in source.hand_over(clocks)? {
            for chained in &vertex.chain {
                changes = chained.operator.apply(&changes, clocks)?;
            }
            let keyed = key_first.apply(&changes, clocks)?;
            for position in 0..keyed.len() {
                let mut key_values = keyed.rows.row(position);
                let row = key_values.split_off(key.len());
                table.entry(key_values).or_default().push(row);
            }
        }
        Ok(table)
    }
}

/// Versions replace each other by the primary key, so that alone may be the key of the state. Any
/// other equality moves into the condition, to test the version that is found.
fn keyed_by_only<'s>(mut join: KeyedJoin<'s>, primary_key: &[Attribute]) -> KeyedJoin<'s> {
    let left_keys = std::mem::take(&mut join.left.key);
    let right_keys = std::mem::take(&mut join.right.key);
    let mut tests = Vec::new();
    for (left, right) in left_keys.into_iter().zip(right_keys) {
        if primary_key.iter().any(|column| column.expr() == right) {
            join.left.key.push(left);
            join.right.key.push(right);
        } else {
            tests.push(Expr::predicate(
                ExprOp::Compare(Comparison::Equal),
                vec![left, right],
            ));
        }
    }
    tests.extend(join.condition.rest.take());
    join.condition.rest = Expr::conjunction(tests);
    join
}
