//! Operators that take a key's rows in order of time: ORDER BY, OVER and MATCH_RECOGNIZE.

use super::Lowering;
use super::join::as_shifted;
use super::stateful::{OperatorInput, Stateful};
use super::stream::{ColumnRole, Stream};
use crate::base::error::Result;
use crate::data::{DataType, Direction, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{
    CepOperator, NonTimeOverAggregate, OverAggregate, OverCall, OverFrame, RowTimeSortOperator,
    Stamp,
};
use crate::flink::time::Clock;
use crate::plan::window::WindowCalls;
use crate::plan::{FrameBound, MatchRecognize, Pick, Plan, SortKey, WindowCall, WindowFunction};

fn parts(keys: &[SortKey]) -> (Vec<Expr>, Vec<Direction>) {
    keys.iter()
        .map(|key| (key.expr.clone(), key.direction))
        .unzip()
}

impl<'a> Lowering<'a> {
    /// The clock of `key`, which has to be a time attribute in ascending order over a stream of
    /// inserts.
    fn in_time_order(&self, input: &Stream, key: &SortKey, what: &str) -> Result<Clock> {
        let clock = self.require_clock(input, &key.expr, what)?;
        if key.direction.descending {
            return Err(self.refusal(format!(
                "{what} has to go by ascending time: a stream has no last row to start from."
            )));
        }
        self.require_inserts(input, what).map(|()| clock)
    }

    pub(super) fn sort(&mut self, plan: &'a Plan, keys: &[SortKey]) -> Result<Stream> {
        let input = self.stream(plan.input())?;
        if self.is_batch {
            return Ok(self.hold_to_end(input, keys));
        }
        if input.clock_of(&keys[0].expr).is_none() {
            let message = "A stream never ends, so without a LIMIT it can be sorted only by time: \
                           any other first row could still come.";
            return Err(self.refusal(message).at(keys[0].expr.span));
        }
        if self.in_time_order(&input, &keys[0], "ORDER BY")? == Clock::Processing {
            // Arriving at one task is all the sorting that there is to do.
            let relay = self
                .graph
                .add("sort", "Sort".into(), Head::Relay, Parallelism::Fixed(1));
            self.connect(&input, relay, 0, &Exchange::Hash(Vec::new()));
            return Ok(Stream {
                from: vec![relay.into()],
                ..input
            });
        }
        let (operands, directions) = parts(&keys[1..]);
        let rows = OperatorInput::of_rows(&input, Vec::new())
            .at(Clock::Event, &keys[0].expr)
            .with_operands(operands);
        let stream = self.keyed(
            Stateful::new(
                "sort",
                "Sort",
                Stamp::EventTime,
                RowTimeSortOperator(directions),
            ),
            vec![rows],
            &plan.output,
        );
        Ok(Stream {
            from: stream.from,
            ..input
        })
    }

    /// In batch mode: gives the final table, in this order, once the input has ended.
    pub(super) fn hold_to_end(&mut self, input: Stream, keys: &[SortKey]) -> Stream {
        let ((operands, directions), any_time) = (
            parts(keys),
            Expr::literal(Value::Int(0), DataType::Timestamp(3)),
        );
        let rows = OperatorInput::of_rows(&input, Vec::new())
            .at(Clock::Event, &any_time)
            .with_operands(operands);
        let operator = Stateful::new(
            "sort",
            "Final table",
            Stamp::EventTime,
            RowTimeSortOperator(directions),
        );
        Stream {
            unique_key: input.unique_key.clone(),
            ..self.keyed(operator, vec![rows], &input.layout)
        }
    }

    pub(super) fn over(&mut self, plan: &'a Plan, window: &WindowCalls) -> Result<Stream> {
        let input = self.stream(plan.input())?;
        let [key] = window.order.as_slice() else {
            return Err(self.refusal(
                "On a stream, OVER is ordered by exactly one column. For a top-N, limit its \
                 ROW_NUMBER in an outer WHERE.",
            ));
        };
        let is_unbounded = window
            .calls
            .iter()
            .all(|call| call.frame[0] == FrameBound::Unbounded);
        let clock = match input.clock_of(&key.expr) {
            None if is_unbounded && key.direction.descending && !self.is_batch => {
                return Err(self.refusal(
                    "On a stream, OVER has to be in ascending order. For a top-N, limit its \
                     ROW_NUMBER in an outer WHERE.",
                ));
            }
            None if is_unbounded => None,
            _ => Some(self.in_time_order(
                &input,
                key,
                if is_unbounded {
                    "OVER"
                } else {
                    "A bounded frame"
                },
            )?),
        };
        let frames = window
            .calls
            .iter()
            .map(|call| self.frame(call))
            .collect::<Result<Vec<_>>>()?;
        if frames.iter().any(|frame| *frame != frames[0]) {
            return Err(
                self.refusal("On a stream, every OVER of one SELECT has to have the same frame.")
            );
        }
        let aggregated = |call: &WindowCall| {
            if let WindowFunction::Aggregate(call) = &call.function {
                Some(call.clone())
            } else {
                None
            }
        };
        let slides = matches!(frames[0], OverFrame::Rows(_) | OverFrame::Range(_));
        let accumulators =
            self.accumulators(window.calls.iter().filter_map(aggregated).collect(), slides)?;
        let (mut operands, mut calls) = (accumulators.operands(), Vec::new());
        for call in &window.calls {
            calls.push(match &call.function {
                WindowFunction::Aggregate(_) => OverCall::Aggregate,
                WindowFunction::RowNumber => OverCall::RowNumber,
                WindowFunction::Rank => OverCall::Rank,
                WindowFunction::DenseRank => OverCall::DenseRank,
                WindowFunction::Shift { rows: ..=0, .. } if clock.is_none() => {
                    return Err(
                        self.refusal("On a stream, `lag` needs the order of a time attribute.")
                    );
                }
                WindowFunction::Shift {
                    value,
                    rows: rows @ ..=0,
                    default,
                    ..
                } => {
                    operands.extend([value.clone(), default.clone()]);
                    OverCall::Lag {
                        rows: -rows,
                        operand: operands.len() - 2,
                    }
                }
                other => {
                    return Err(self.refusal(format!(
                        "`{}` needs rows that a stream has not yet seen.",
                        other.name()
                    )));
                }
            });
        }
        let width = input.layout.len();
        let Some(clock) = clock else {
            let logic = NonTimeOverAggregate {
                direction: key.direction,
                is_by_range: frames[0] == OverFrame::AllRange,
                calls,
                accumulators,
                width,
            };
            let rows = OperatorInput::of_rows(&input, window.partition.clone())
                .with_operands([operands, vec![key.expr.clone()]].concat());
            let stream = self.keyed(
                Stateful::new("over", "Over", Stamp::None, logic),
                vec![rows],
                &plan.output,
            );
            return Ok(Stream {
                updated_by: Some("OVER in the order of a plain column"),
                is_out_of_order: !input.stays_in_order(&window.partition),
                unique_key: input.unique_key,
                ..stream
            });
        };
        let logic = OverAggregate {
            clock,
            frame: frames[0],
            calls,
            accumulators,
            width,
        };
        let rows = OperatorInput::of_rows(&input, window.partition.clone())
            .at(clock, &key.expr)
            .with_operands(operands);
        let stream = self.keyed(
            Stateful::new("over", "Over", Stamp::by(clock), logic),
            vec![rows],
            &plan.output,
        );
        Ok(Stream {
            roles: input.roles_in_time(),
            unique_key: input.unique_key,
            ..stream
        })
    }

    fn frame(&self, call: &WindowCall) -> Result<OverFrame> {
        Ok(match &call.frame {
            _ if call.function == WindowFunction::RowNumber => OverFrame::AllRows,
            [FrameBound::Unbounded, FrameBound::Peers] => OverFrame::AllRange,
            [FrameBound::Unbounded, FrameBound::Rows(0)] => OverFrame::AllRows,
            [FrameBound::Rows(start), FrameBound::Rows(0)] => OverFrame::Rows(-start),
            [FrameBound::Peers, FrameBound::Peers] => OverFrame::Range(0),
            [FrameBound::Range { limit, .. }, FrameBound::Peers]
                if let Some((_, shift @ ..=0)) = as_shifted(limit) =>
            {
                OverFrame::Range(-shift)
            }
            [_, FrameBound::Peers] => {
                return Err(self.refusal(
                    "A RANGE frame on a stream reaches back by an interval of fixed length.",
                ));
            }
            _ => {
                return Err(self.refusal(
                    "On a stream a frame has to end at CURRENT ROW: later rows have not come yet.",
                ));
            }
        })
    }

    pub(super) fn pattern(&mut self, plan: &'a Plan, clause: &MatchRecognize) -> Result<Stream> {
        let input = self.stream(plan.input())?;
        let clock = self.in_time_order(&input, &clause.order[0], "MATCH_RECOGNIZE")?;
        let operands = clause
            .probes
            .iter()
            .map(|probe| probe.operand.clone())
            .chain(parts(&clause.order[1..]).0)
            .collect();
        let key = clause.partition.iter().map(Attribute::expr).collect();
        let rows = OperatorInput::of_rows(&input, key)
            .at(clock, &clause.order[0].expr)
            .with_operands(operands);
        let logic = CepOperator {
            clause: clause.clone(),
            clock,
            width: input.layout.len(),
        };
        let stream = self.keyed(
            Stateful::new("match", "Pattern", Stamp::by(clock), logic),
            vec![rows],
            &plan.output,
        );

        let is_match_time = |expr: &Expr| {
            clause.probes.iter().any(|it| {
                matches!(it.pick, Pick::MatchTime) && expr.as_column() == Some(&it.column)
            })
        };
        let times = clause
            .measures
            .iter()
            .filter(|measure| is_match_time(&measure.expr));
        Ok(Stream {
            roles: times
                .map(|measure| (measure.column.clone(), ColumnRole::Time(clock)))
                .collect(),
            ..stream
        })
    }
}
