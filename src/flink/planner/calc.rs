//! The nodes that need no state: Flink's `StreamExecCalc`, `StreamExecExpand` and
//! `StreamExecUnion`.
//!
//! They pass retractions on like any other row, so they keep their input's changelog mode. What
//! they can lose is its unique key and its time attributes.

use super::extension::PlannerExtension;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::expr::{Attribute, Expr, NamedExpr, columns_of};
use crate::flink::operators::StatelessOperator;
use crate::plan::Plan;

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn add_projection(&mut self, input: Stream, items: &[NamedExpr]) -> Stream {
        // A processing time that is only copied stays a time attribute, and still has no value.
        let expr_of = |item: &NamedExpr| match item.expr.as_column() {
            Some(_) => item.expr.clone(),
            None => input.materialize_time(&item.expr),
        };
        let projection = input.projection(items.iter().map(expr_of).collect());
        let only_picks = items.iter().all(|item| item.expr.as_column().is_some());
        let stream = if only_picks {
            self.add_column_picker(input, projection)
        } else {
            self.add_stateless(input, projection)
        };
        stream.projected(&columns_of(items), items)
    }

    /// A top-N and a `ChangelogNormalize` each take the filter above them into themselves.
    pub(super) fn translate_filter(&mut self, plan: &'a Plan, condition: &Expr) -> Result<Stream> {
        if let Some(stream) = self.try_rank(plan.input(), condition)? {
            return Ok(stream);
        }
        if let Some(stream) = self.try_normalized_source(plan.input(), Some(condition))? {
            return Ok(stream);
        }
        let input = self.translate(plan.input())?;
        Ok(self.add_filter(input, condition))
    }

    pub(super) fn add_filter(&mut self, input: Stream, condition: &Expr) -> Stream {
        let filter = input.selection(condition);
        self.add_stateless(input, filter).filtered(condition)
    }

    pub(super) fn translate_expand(
        &mut self,
        plan: &'a Plan,
        copies: &[Vec<Expr>],
    ) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        let expand = StatelessOperator::Expand {
            layout: input.layout.clone(),
            copies: copies.to_vec(),
        };
        // A column keeps its roles only if every copy of a row has it in the same place.
        let original_at = |position: usize| {
            let first = &copies[0][position];
            let is_in_all = copies.iter().all(|copy| copy[position] == *first);
            first.as_column().filter(|_| is_in_all)
        };
        let originals: Vec<Option<&Attribute>> = (0..plan.output.len()).map(original_at).collect();
        let stream = self
            .add_stateless(input, expand)
            .with_columns(&plan.output, &originals);
        Ok(Stream {
            unique_key: None,
            ..stream
        })
    }

    pub(super) fn translate_replicate(
        &mut self,
        plan: &'a Plan,
        count: &Attribute,
    ) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        let replicate = StatelessOperator::Replicate(count.position_in(&input.layout));
        let stream = self.add_stateless(input, replicate);
        Ok(Stream {
            unique_key: None,
            ..stream
        })
    }

    /// A union is no operator: the next one simply reads from the senders of all its inputs. A
    /// column keeps a role only if it has that role in every input.
    pub(super) fn translate_union(&mut self, plan: &'a Plan) -> Result<Stream> {
        let mut inputs = Vec::new();
        for input in &plan.inputs {
            inputs.push(self.translate(input)?.renamed(&input.output, &plan.output));
        }
        let mut union = Stream {
            layout: plan.output.clone(),
            roles: inputs[0].temporal_roles(),
            ..Stream::default()
        };
        for input in inputs {
            union.taps.extend(input.taps);
            union.changelog = union.changelog.or(input.changelog);
            union.roles.retain(|role| input.roles.contains(role));
        }
        Ok(union)
    }
}
