//! ORDER BY without a LIMIT.
//!
//! A sort can emit a row only once no smaller one can come. On a stream only time gives that
//! promise, so Flink's `StreamExecTemporalSort` takes nothing but an ascending time attribute as
//! its first key. OVER and MATCH_RECOGNIZE need their rows in order too, and have the same rule.

use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::error::Result;
use crate::data::{DataType, Direction, Value};
use crate::expr::{Attribute, Expr};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{RowTimeSortOperator, Stamp};
use crate::flink::time::Clock;
use crate::plan::{Plan, SortKey};

impl<'a, E: PlannerExtension> StreamPlanner<'a, E> {
    pub(super) fn translate_sort(&mut self, plan: &'a Plan, keys: &[SortKey]) -> Result<Stream> {
        let input = self.translate(plan.input())?;
        if self.is_batch {
            return Ok(self.add_sort_at_end(input, keys));
        }
        let time = &keys[0];
        if input.clock_of(&time.expr).is_none() {
            let message = "A stream never ends, so without a LIMIT it can be sorted only by time: \
                           any other first row could still come.";
            return Err(self.refusal(message).at(time.expr.span));
        }
        let vertex = match self.require_time_order(&input, time, "ORDER BY")? {
            Clock::Event => self
                .add_event_time_sort("Sort", &input, &time.expr, &keys[1..], &plan.output)
                .vertex(),
            Clock::Processing => {
                // Arriving at one task is all the sorting that there is to do.
                let relay = self.builder.add_vertex(
                    "sort",
                    "Sort".into(),
                    Head::Relay,
                    Parallelism::Fixed(1),
                );
                self.builder
                    .connect(&input, relay, 0, &Exchange::Hash(Vec::new()));
                relay
            }
        };
        Ok(input.emitted_by(vertex))
    }

    /// The clock of `key`, which has to be a time attribute in ascending order over a stream of
    /// inserts.
    pub(super) fn require_time_order(
        &self,
        input: &Stream,
        key: &SortKey,
        operator: &str,
    ) -> Result<Clock> {
        let clock = self.require_time_attribute(input, &key.expr, operator)?;
        if key.direction.descending {
            return Err(self.refusal(format!(
                "{operator} has to go by ascending time: a stream has no last row to start from."
            )));
        }
        self.require_inserts(input, operator)?;
        Ok(clock)
    }

    /// In batch mode a result has no updates. This applies them all, and emits the rows that are
    /// left.
    pub(super) fn add_final_table(&mut self, input: Stream) -> Stream {
        let ascending = |column: &Attribute| SortKey {
            expr: column.expr(),
            direction: Direction::ASCENDING,
        };
        let keys: Vec<SortKey> = input.layout.iter().map(ascending).collect();
        self.add_sort_at_end(input, &keys)
    }

    /// In batch mode the only watermark is the end of the input. So a sort by time in which all
    /// rows have the same time holds them until then, and orders them by `keys`.
    fn add_sort_at_end(&mut self, input: Stream, keys: &[SortKey]) -> Stream {
        let same_time = Expr::literal(Value::Int(0), DataType::TimestampNtz(3));
        let stream =
            self.add_event_time_sort("Final table", &input, &same_time, keys, &input.layout);
        Stream {
            unique_key: input.unique_key,
            ..stream
        }
    }

    /// `tie_breakers` order the rows that have the same time.
    fn add_event_time_sort(
        &mut self,
        title: &str,
        input: &Stream,
        time: &Expr,
        tie_breakers: &[SortKey],
        output: &[Attribute],
    ) -> Stream {
        let operands = tie_breakers.iter().map(|key| key.expr.clone()).collect();
        let directions = tie_breakers.iter().map(|key| key.direction).collect();
        let rows = OperatorInput::of_rows(input, Vec::new())
            .with_time(Clock::Event, time)
            .with_operands(operands);
        let node = StatefulNode::new(
            "sort",
            title,
            Stamp::EventTime,
            RowTimeSortOperator(directions),
        );
        self.add_keyed(node, vec![rows], output)
    }
}
