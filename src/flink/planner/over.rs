//! OVER, which adds to each row an aggregate of the rows before it: Flink's
//! `StreamExecOverAggregate`.
//!
//! In the order of a time attribute, the rows before a row are all known once time has passed it.
//! Each row is then emitted once, and the output only inserts. In the order of any other column, a
//! new row can land in the middle and change the results of all the rows after it, so the output
//! has updates.

use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::predicates::ShiftedTime;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream};
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::expr::Expr;
use crate::flink::operators::{
    Accumulators, NonTimeOverAggregate, OverAggregate, OverCall, OverFrame, Stamp,
};
use crate::flink::time::Clock;
use crate::plan::window::WindowCalls;
use crate::plan::{FrameBound, Plan, SortKey, WindowCall, WindowFunction};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_over(
        &mut self,
        plan: &'a Plan,
        window: &WindowCalls,
    ) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        let [order] = window.order.as_slice() else {
            return Err(self.refusal(
                "On a stream, OVER is ordered by exactly one column. For a top-N, limit its \
                 ROW_NUMBER in an outer WHERE.",
            ));
        };
        let clock = self.over_clock(&input, order, &window.calls)?;
        let frame = self.common_frame(&window.calls)?;
        let accumulators = self.over_accumulators(&window.calls, frame)?;
        let mut rows = OperatorInput::of_rows(&input, window.partition.clone())
            .with_operands(accumulators.operands());
        let mut calls = Vec::new();
        for call in &window.calls {
            calls.push(self.over_call(&call.function, clock, &mut rows.operands)?);
        }
        let width = input.layout.len();

        let Some(clock) = clock else {
            rows.operands.push(order.expr.clone());
            let operator = NonTimeOverAggregate {
                direction: order.direction,
                is_by_range: frame == OverFrame::AllRange,
                calls,
                accumulators,
                width,
            };
            let node = StatefulNode::new("over", "Over", Stamp::None, operator);
            let stream = self.add_keyed(node, vec![rows], &plan.output);
            return Ok(Stream {
                changelog: ChangelogKind::Updating("OVER in the order of a plain column"),
                is_out_of_order: !input.stays_in_order(&window.partition),
                unique_key: input.unique_key,
                ..stream
            });
        };
        let operator = OverAggregate {
            clock,
            frame,
            calls,
            accumulators,
            width,
        };
        let node = StatefulNode::new("over", "Over", Stamp::by(clock), operator);
        let stream = self.add_keyed(node, vec![rows.with_time(clock, &order.expr)], &plan.output);
        Ok(Stream {
            roles: input.temporal_roles(),
            unique_key: input.unique_key,
            ..stream
        })
    }

    /// `None` for the order of a plain column, which only frames from the first row on may have.
    fn over_clock(
        &self,
        input: &Stream,
        order: &SortKey,
        calls: &[WindowCall],
    ) -> Result<Option<Clock>> {
        let is_bounded = calls
            .iter()
            .any(|call| call.frame[0] != FrameBound::Unbounded);
        if is_bounded {
            return self
                .require_time_order(input, order, "A bounded frame")
                .map(Some);
        }
        if input.clock_of(&order.expr).is_some() {
            return self.require_time_order(input, order, "OVER").map(Some);
        }
        if order.direction.descending && !self.is_batch {
            return Err(self.refusal(
                "On a stream, OVER has to be in ascending order. For a top-N, limit its \
                 ROW_NUMBER in an outer WHERE.",
            ));
        }
        Ok(None)
    }

    fn common_frame(&self, calls: &[WindowCall]) -> Result<OverFrame> {
        let frames = calls.iter().map(|call| self.frame_of(call));
        let frames: Vec<OverFrame> = frames.collect::<Result<_>>()?;
        if frames.iter().any(|frame| *frame != frames[0]) {
            return Err(
                self.refusal("On a stream, every OVER of one SELECT has to have the same frame.")
            );
        }
        Ok(frames[0])
    }

    fn frame_of(&self, call: &WindowCall) -> Result<OverFrame> {
        if call.function == WindowFunction::RowNumber {
            return Ok(OverFrame::AllRows);
        }
        match &call.frame {
            [FrameBound::Unbounded, FrameBound::Peers] => Ok(OverFrame::AllRange),
            [FrameBound::Unbounded, FrameBound::Rows(0)] => Ok(OverFrame::AllRows),
            [FrameBound::Rows(start), FrameBound::Rows(0)] => Ok(OverFrame::Rows(-start)),
            [FrameBound::Peers, FrameBound::Peers] => Ok(OverFrame::Range(0)),
            [FrameBound::Range { limit, .. }, FrameBound::Peers]
                if let Some(ShiftedTime {
                    shift_ms: shift_ms @ ..=0,
                    ..
                }) = ShiftedTime::of(limit) =>
            {
                Ok(OverFrame::Range(-shift_ms))
            }
            [_, FrameBound::Peers] => Err(self
                .refusal("A RANGE frame on a stream reaches back by an interval of fixed length.")),
            _ => Err(self.refusal(
                "On a stream a frame has to end at CURRENT ROW: later rows have not come yet.",
            )),
        }
    }

    fn over_accumulators(&self, calls: &[WindowCall], frame: OverFrame) -> Result<Accumulators> {
        let mut aggregates = Vec::new();
        for call in calls {
            if let WindowFunction::Aggregate(aggregate) = &call.function {
                aggregates.push(aggregate.clone());
            }
        }
        match frame {
            // As a bounded frame slides on, the rows that leave it are retracted.
            OverFrame::Rows(_) | OverFrame::Range(_) => self.retracting_accumulators(aggregates),
            OverFrame::AllRows | OverFrame::AllRange => Ok(self.accumulators(aggregates)),
        }
    }

    /// Adds to `operands` what the call needs beyond those of the aggregates.
    fn over_call(
        &self,
        function: &WindowFunction,
        clock: Option<Clock>,
        operands: &mut Vec<Expr>,
    ) -> Result<OverCall> {
        match function {
            WindowFunction::Aggregate(_) => Ok(OverCall::Aggregate),
            WindowFunction::RowNumber => Ok(OverCall::RowNumber),
            WindowFunction::Rank => Ok(OverCall::Rank),
            WindowFunction::DenseRank => Ok(OverCall::DenseRank),
            WindowFunction::Shift {
                value,
                rows: rows @ ..=0,
                default,
                ..
            } => {
                if clock.is_none() {
                    return Err(
                        self.refusal("On a stream, `lag` needs the order of a time attribute.")
                    );
                }
                let operand = operands.len();
                operands.extend([value.clone(), default.clone()]);
                Ok(OverCall::Lag {
                    rows: -rows,
                    operand,
                })
            }
            _ => Err(self.refusal(format!(
                "`{}` needs rows that a stream has not yet seen.",
                function.name()
            ))),
        }
    }
}
