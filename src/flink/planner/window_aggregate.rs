//! GROUP BY a window. Each group is emitted once, when its window ends, so the output only inserts,
//! and its `window_time` is a time attribute again.
//!
//! Flink has two exec nodes for this: `StreamExecWindowAggregate` for the window table functions,
//! and `StreamExecGroupWindowAggregate` for the older `GROUP BY TUMBLE(...)`. The operator depends
//! on the case:
//!
//! | Case | Operator | Why |
//! |---|---|---|
//! | Late firing is on | general | A window stays after its end, and corrects its result |
//! | The window function is not fused | slicing | Each row brings its window with it |
//! | Sessions | general | Windows merge as rows come |
//! | Otherwise | slicing | A row is added to one slice, which many windows can share |

use super::aggregate::{result_columns, short_name};
use super::column_role::{AssignedWindows, WindowPart};
use super::extension::PlannerExtension;
use super::operator_input::OperatorInput;
use super::stateful::StatefulNode;
use super::stream::{ChangelogKind, Stream, WindowKeys, hidden_column};
use super::stream_planner::StreamPlanner;
use crate::base::error::{Error, Result};
use crate::base::settings::{self, AggregatePhaseStrategy, SettingInfo};
use crate::data::DataType;
use crate::expr::{Attribute, NamedExpr};
use crate::flink::operators::window::{
    EventTimeTrigger, LateRows, SlicingInput, WindowAssignment, WindowOrder, WindowOutput,
};
use crate::flink::operators::{
    Accumulators, LocalAggregateBundle, SlicingWindowOperator, Stamp, WindowOperator,
};
use crate::flink::time::{Clock, WindowAssigner};
use crate::plan::{Aggregate, TimeWindows, WindowKind};
use crate::sim::Duration;

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// `fused` is the window function, if the aggregate has taken it over.
    pub(super) fn add_window_aggregate(
        &mut self,
        input: &Stream,
        aggregate: &Aggregate,
        mut accumulators: Accumulators,
        keys: WindowKeys,
        fused: Option<&TimeWindows>,
    ) -> Result<Stream> {
        let AssignedWindows { assigner, clock } = keys.windows;
        let columns = WindowAggregateColumns::new(input, aggregate, keys);
        let [start, end, _] = &columns.window;
        let key = columns.key.iter().map(Attribute::expr).collect();
        // Behind a fused function, each of the window's columns holds the row's own time.
        let mut rows = OperatorInput::of_operands(input, key, accumulators.operands())
            .with_time(clock, &end.expr());
        let title = format!("Window {}", short_name(aggregate));

        let mut changelog = ChangelogKind::InsertOnly;
        let node = match (self.allowed_lateness_ms(fused, clock)?, fused) {
            (Some(lateness_ms), _) => {
                changelog = ChangelogKind::Updating("a window with allowed lateness");
                let operator = late_firing_operator(assigner, accumulators, lateness_ms);
                StatefulNode::new("window", title, Stamp::by(clock), operator)
            }
            (None, None) => {
                let stamp = self.window_stamp(
                    keys.windows,
                    "An aggregate that is parted from its window function",
                )?;
                rows = rows.with_window(vec![start.expr(), end.expr()]);
                let operator = SlicingWindowOperator {
                    accumulators,
                    assigner,
                    input: SlicingInput::Windowed,
                };
                StatefulNode::new("window", title, stamp, operator)
            }
            (None, Some(function)) if matches!(assigner.shape, WindowKind::Session { .. }) => {
                let mut operator = WindowOperator::of_sessions(assigner, Box::new(accumulators));
                operator.restores_watermark = !function.is_in_group_by;
                StatefulNode::new("window", title, Stamp::by(clock), operator)
            }
            (None, Some(function)) => {
                if clock == Clock::Event {
                    self.try_two_phases(&mut rows, &mut accumulators, assigner);
                }
                let input = if function.is_in_group_by {
                    SlicingInput::GroupWindow
                } else {
                    SlicingInput::TableFunction
                };
                let operator = SlicingWindowOperator {
                    accumulators,
                    assigner,
                    input,
                };
                StatefulNode::new("window", title, Stamp::by(clock), operator)
            }
        };

        let stream = self.add_keyed(node, vec![rows], &columns.emitted);
        let stream = Stream {
            changelog,
            roles: keys.windows.roles(&columns.window),
            unique_key: Some(columns.unique_key()),
            pairs_updates: true,
            ..stream
        };
        Ok(self.add_projection(stream, &columns.as_written))
    }

    /// Has the senders add up their own rows before the shuffle, if the settings and the
    /// accumulators allow that. This is Flink's `TwoStageOptimizedWindowAggregateRule`.
    fn try_two_phases(
        &mut self,
        rows: &mut OperatorInput,
        accumulators: &mut Accumulators,
        assigner: WindowAssigner,
    ) {
        self.extension
            .split_aggregate(&mut self.builder, rows, accumulators, Some(assigner));
        if rows.is_prepared {
            return;
        }
        let is_wanted =
            self.settings().get(&settings::AGGREGATION_PHASES) != AggregatePhaseStrategy::OnePhase;
        // A local aggregate takes all of a vertex's output, which another reader would miss.
        let is_only_reader = rows.stream.taps.iter().all(|tap| tap.branch.is_none());
        let local = LocalAggregateBundle::new(accumulators, Some(assigner), &rows.key_types())
            .filter(|_| is_wanted && is_only_reader);
        for tap in &rows.stream.taps {
            self.builder.vertex_mut(tap.vertex).local_aggregate = local.clone();
        }
        accumulators.takes_partials = local.is_some();
    }

    /// `None` unless the settings ask for late firing. Flink reads them in `WindowEmitStrategy`,
    /// and only for windows that are written in GROUP BY.
    fn allowed_lateness_ms(
        &self,
        fused: Option<&TimeWindows>,
        clock: Clock,
    ) -> Result<Option<i64>> {
        let settings = self.settings();
        if !settings.get(&settings::LATE_FIRE) || self.is_batch || clock == Clock::Processing {
            return Ok(None);
        }
        let Some(function) = fused.filter(|function| function.is_in_group_by) else {
            return Err(self.refusal(
                "Late firing works only with a window written as GROUP BY TUMBLE(...) or HOP(...).",
            ));
        };
        let needs = |setting: &SettingInfo, what: &str| {
            self.refusal(format!("Late firing needs `{}` {what}.", setting.key))
        };
        let Some(delay) = settings.get(&settings::LATE_FIRE_DELAY) else {
            return Err(needs(&settings::LATE_FIRE_DELAY, "to be set"));
        };
        let state_ttl = settings.get(&settings::STATE_TTL);
        let lateness = settings
            .get(&settings::ALLOWED_LATENESS)
            .unwrap_or(state_ttl);
        if lateness == Duration::ZERO {
            return Err(needs(&settings::ALLOWED_LATENESS, "above 0"));
        }
        if let WindowKind::Session { .. } = function.shape {
            return Err(Error::unsupported("late firing of sessions"));
        }
        if delay > Duration::ZERO {
            return Err(Error::unsupported("a delay in late firing"));
        }
        Ok(Some(lateness.whole_millis() as i64))
    }
}

fn late_firing_operator(
    assigner: WindowAssigner,
    accumulators: Accumulators,
    allowed_lateness_ms: i64,
) -> WindowOperator {
    WindowOperator {
        assignment: WindowAssignment::Fixed(assigner, WindowOrder::LatestFirst),
        function: Box::new(accumulators),
        trigger: Box::new(EventTimeTrigger),
        output: WindowOutput::Changelog,
        allowed_lateness_ms,
        late_rows: LateRows::Dropped,
        restores_watermark: false,
    }
}

/// To the query, a window's columns are grouping keys like any other. The operator treats them
/// apart.
struct WindowAggregateColumns {
    /// The grouping keys that are not the window's. Rows are hashed by these alone.
    key: Vec<Attribute>,
    /// The window's start, end and time.
    window: [Attribute; 3],
    /// The operator's output: the key, the window, and then the results.
    emitted: Vec<Attribute>,
    /// Picks from that output the keys as the query lists them, and the results.
    as_written: Vec<NamedExpr>,
}

impl WindowAggregateColumns {
    fn new(input: &Stream, aggregate: &Aggregate, keys: WindowKeys) -> WindowAggregateColumns {
        let part_of = |key: &Attribute| match input.window_part(&key.expr()) {
            Some((part, windows)) if windows == keys.windows => Some(part),
            _ => None,
        };
        let start = &aggregate.keys[keys.start];
        let end = &aggregate.keys[keys.end];
        let hidden_time = hidden_column("window_time", DataType::TimestampNtz(3));
        let grouped_time = aggregate
            .keys
            .iter()
            .find(|key| part_of(key) == Some(WindowPart::Time));
        let time = grouped_time.unwrap_or(&hidden_time);

        let mut own_key = Vec::new();
        let mut as_written = Vec::new();
        for key in &aggregate.keys {
            let source = match part_of(key) {
                Some(WindowPart::Start) => start,
                Some(WindowPart::End) => end,
                Some(WindowPart::Time) => time,
                None => {
                    own_key.push(key.clone());
                    key
                }
            };
            as_written.push(NamedExpr {
                expr: source.expr(),
                column: key.clone(),
            });
        }
        let results = result_columns(aggregate);
        as_written.extend(results.iter().map(NamedExpr::passthrough));

        let window = [start.clone(), end.clone(), time.clone()];
        WindowAggregateColumns {
            emitted: [&own_key[..], &window, &results].concat(),
            key: own_key,
            window,
            as_written,
        }
    }

    /// The output has one row for each key and window.
    fn unique_key(&self) -> Vec<Attribute> {
        let [start, end, _] = self.window.clone();
        [self.key.clone(), vec![start, end]].concat()
    }
}
