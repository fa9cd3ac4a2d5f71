//! GROUP BY. Grouping by both ends of a window is what lets a group be finished; any other group
//! updates for ever.

use super::means::planned_calls;
use super::stateful::{OperatorInput, Stateful};
use super::stream::{AssignedWindows, ColumnRole, Stream, never_negative};
use super::windows::fusible;
use super::{Lowering, unread};
use crate::base::error::{Error, Result};
use crate::base::settings::{self, AggregatePhaseStrategy, SettingInfo};
use crate::data::DataType;
use crate::expr::aggregate::{AggregateCall, AggregateFunction, NamedCall};
use crate::expr::{Attribute, Expr, Named};
use crate::flink::operators::window::{
    EventTimeTrigger, LateRows, SlicingInput, WindowAssignment, WindowOrder, WindowOutput,
};
use crate::flink::operators::{
    Accumulators, GroupAggregate, KeyedProcessOperator, LocalAggregateBundle,
    SlicingWindowOperator, Stamp, WindowOperator,
};
use crate::flink::time::{Clock, WindowAssigner};
use crate::labs::LabOperator;
use crate::plan::{Aggregate, Plan, TtlTarget, UserAggregate, WindowKind, Windows};
use crate::sim::Duration;

impl<'a> Lowering<'a> {
    pub(super) fn aggregate(&mut self, plan: &'a Plan, aggregate: &Aggregate) -> Result<Stream> {
        if let Some(results) = results_of_single_rows(plan.input(), aggregate) {
            let input = self.stream(plan.input())?;
            return Ok(self.project(input, &results));
        }
        let fused = fusible(plan.input(), aggregate);
        if let Some((node, windows)) = fused {
            if let WindowKind::Hop { slide, size } = windows.shape
                && size % slide != 0
                && !windows.is_in_group_by
            {
                let refusal = self
                    .refusal("To aggregate over HOP, its size has to be a multiple of its slide.");
                return Err(refusal.at(node.span));
            }
            let merges = match windows.shape {
                WindowKind::Session { .. } => true,
                WindowKind::Hop { slide, size } => size % slide == 0 && size != slide,
                _ => false,
            };
            if let Some(named) = aggregate.calls.iter().find(|named| {
                merges && matches!(named.call.function, AggregateFunction::End { .. })
            }) {
                let name = named.call.name.to_uppercase();
                let refusal = self.refusal(format!(
                    "Sessions and hopping windows are merged from parts, and {name} cannot be \
                     merged."
                ));
                return Err(refusal.at(node.span));
            }
            self.fused.push(node);
        }
        let input = self.stream(plan.input())?;
        let keys: Vec<Expr> = aggregate.keys.iter().map(Attribute::expr).collect();
        let calls = planned_calls(plan.input(), aggregate);
        let accumulators = self.accumulators(calls, input.updated_by.is_some())?;
        let stream = match input.window_in(&keys) {
            Some(window) => self.window_aggregate(
                input,
                aggregate,
                accumulators,
                window,
                fused.map(|(_, windows)| windows),
            )?,
            None => match aggregate
                .calls
                .iter()
                .find_map(|named| named.call.user())
                .filter(|_| !self.is_batch)
            {
                Some(user) => {
                    self.returning_aggregate(input, aggregate, UserAggregate::of(user))?
                }
                None => self.running_aggregate(input, aggregate, accumulators),
            },
        };
        Ok(self.project(stream, &aggregate.results))
    }

    pub(super) fn accumulators(
        &self,
        calls: Vec<AggregateCall>,
        retracts: bool,
    ) -> Result<Accumulators> {
        let only_adds = |call: &&AggregateCall| {
            matches!(
                call.function,
                AggregateFunction::Sketch(_) | AggregateFunction::User(_)
            )
        };
        if let Some(call) = calls.iter().find(only_adds).filter(|_| retracts) {
            let message = format!(
                "`{}` cannot take a row back, as it would have to here.",
                call.shown_name()
            );
            return Err(self.refusal(message).at(call.arguments[0].span));
        }
        let mut accumulators = Accumulators::new(calls, retracts);
        accumulators.keeps_exact = self.script.settings.get(&settings::KEEP_EXACT);
        Ok(accumulators)
    }

    /// A user aggregate without a window. Each value that it returns is a new row.
    fn returning_aggregate(
        &mut self,
        input: Stream,
        aggregate: &Aggregate,
        user: &UserAggregate,
    ) -> Result<Stream> {
        let call = &aggregate.calls[0].call;
        if aggregate.calls.len() > 1 || call.distinct {
            let message = format!(
                "Without a window `{}` says when its rows come, so it takes no DISTINCT and no \
                 other aggregate beside it.",
                user.name
            );
            return Err(self.refusal(message).at(call.arguments[0].span));
        }
        let (key, operands) = (
            aggregate.keys.iter().map(Attribute::expr).collect(),
            call.inputs()[..call.arguments.len()].to_vec(),
        );
        let logic = KeyedProcessOperator {
            program: user.program.clone(),
            is_aggregate: true,
        };
        let operator = Stateful::new(
            "group",
            format!("Aggregate {}", user.name),
            Stamp::None,
            logic,
        )
        .known_to_labs(LabOperator::Program(user.program.clone()));
        let output = [aggregate.keys.clone(), results(aggregate)].concat();
        Ok(self.keyed(
            operator,
            vec![OperatorInput {
                stream: input,
                key,
                operands,
                ..OperatorInput::default()
            }],
            &output,
        ))
    }

    fn running_aggregate(
        &mut self,
        input: Stream,
        aggregate: &Aggregate,
        mut accumulators: Accumulators,
    ) -> Stream {
        let only_adds = |call: &AggregateCall| {
            let filtered = call
                .filter
                .iter()
                .flat_map(never_negative)
                .collect::<Vec<_>>();
            call.arguments[0].as_column().is_some_and(|it| {
                filtered.contains(it)
                    || input
                        .roles_of(it)
                        .any(|role| role == ColumnRole::NeverNegative)
            })
        };
        let trend = |call: &AggregateCall| match call.function {
            AggregateFunction::Count | AggregateFunction::Max => Some(ColumnRole::Rising),
            AggregateFunction::Sum if only_adds(call) => Some(ColumnRole::Rising),
            AggregateFunction::Min => Some(ColumnRole::Falling),
            _ => None,
        };
        let trends = aggregate
            .calls
            .iter()
            .filter_map(|named| Some((named.column.clone(), trend(&named.call)?)));
        let steady = aggregate.keys.iter().flat_map(|key| {
            [ColumnRole::Rising, ColumnRole::Falling].map(|role| (key.clone(), role))
        });
        let roles = trends
            .chain(steady)
            .filter(|_| input.updated_by.is_none())
            .collect();
        // Without calls a group has nothing that could change, so it is only ever inserted.
        let updated_by = if aggregate.calls.is_empty() {
            input.updated_by
        } else {
            Some("a GROUP BY without a window")
        };

        let (key, operands) = (
            aggregate.keys.iter().map(Attribute::expr).collect(),
            accumulators.operands(),
        );
        let ttl = aggregate
            .calls
            .iter()
            .find_map(|named| self.hinted_ttl(TtlTarget::Aggregate(named.column.id)));
        let input = self.spread(
            OperatorInput {
                stream: input,
                key,
                operands,
                ttl,
                ..OperatorInput::default()
            },
            &mut accumulators,
            None,
        );
        let operator = Stateful::new(
            "group",
            format!("Running {}", summary(aggregate)),
            Stamp::None,
            GroupAggregate {
                accumulators,
                emits_row_for_no_input: self.is_batch && aggregate.keys.is_empty(),
            },
        );
        let output = [aggregate.keys.clone(), results(aggregate)].concat();
        let stream = self.keyed(operator, vec![input], &output);
        Stream {
            updated_by,
            roles,
            unique_key: Some(aggregate.keys.clone()),
            pairs_updates: true,
            ..stream
        }
    }

    /// `bounds` are the positions of the window's start and end among the keys.
    fn window_aggregate(
        &mut self,
        input: Stream,
        aggregate: &Aggregate,
        accumulators: Accumulators,
        (bounds, cut): ([usize; 2], AssignedWindows),
        fused: Option<&Windows>,
    ) -> Result<Stream> {
        let part_of = |key: &Attribute| {
            input
                .window_part(&key.expr())
                .filter(|(_, of)| *of == cut)
                .map(|(part, _)| part)
        };
        let own_key: Vec<Attribute> = aggregate
            .keys
            .iter()
            .filter(|key| part_of(key).is_none())
            .cloned()
            .collect();
        let [start, end] = bounds.map(|position| aggregate.keys[position].clone());
        let time = aggregate
            .keys
            .iter()
            .find(|key| part_of(key) == Some(2))
            .cloned();
        let unnamed = unread("window_time", DataType::Timestamp(3));
        let window = [start.clone(), end.clone(), time.unwrap_or(unnamed)];
        let output = [&own_key[..], &window, &results(aggregate)].concat();
        let named = |key: &Attribute| Named {
            expr: part_of(key).map_or(key, |part| &window[part]).expr(),
            column: key.clone(),
        };
        let mut items: Vec<Named> = aggregate.keys.iter().map(named).collect();
        items.extend(results(aggregate).iter().map(Named::same));

        let (key, operands) = (
            own_key.iter().map(Attribute::expr).collect(),
            accumulators.operands(),
        );
        let (input, title) = (
            OperatorInput {
                stream: input,
                key,
                operands,
                ..OperatorInput::default()
            },
            format!("Window {}", summary(aggregate)),
        );
        let (AssignedWindows { windowing, clock }, by_time) = (cut, Stamp::by(cut.clock));
        let lateness_ms = self.allowed_lateness_ms(fused, cut)?;
        let updated_by = lateness_ms.map(|_| "a window with allowed lateness");
        let is_group_window = fused.is_some_and(|windows| windows.is_in_group_by);
        let (operator, input) = if let Some(lateness_ms) = lateness_ms {
            (
                Stateful::new(
                    "window",
                    title,
                    by_time,
                    WindowOperator {
                        assignment: WindowAssignment::Fixed(windowing, WindowOrder::LatestFirst),
                        function: Box::new(accumulators),
                        trigger: Box::new(EventTimeTrigger),
                        output: WindowOutput::Changelog,
                        allowed_lateness_ms: lateness_ms,
                        late_rows: LateRows::Dropped,
                        restores_watermark: false,
                    },
                ),
                input.at(clock, &end.expr()),
            )
        } else if fused.is_none() {
            let stamp =
                self.window_stamp(cut, "An aggregate that is parted from its window function")?;
            let operator = Stateful::new(
                "window",
                title,
                stamp,
                SlicingWindowOperator {
                    accumulators,
                    assigner: windowing,
                    input: SlicingInput::Windowed,
                },
            );
            (
                operator,
                OperatorInput {
                    stamp: vec![start.expr(), end.expr()],
                    ..input
                },
            )
        } else if let WindowKind::Session { .. } = windowing.shape {
            let sessions = WindowOperator {
                restores_watermark: !is_group_window,
                ..WindowOperator::of_sessions(windowing, Box::new(accumulators))
            };
            (
                Stateful::new("window", title, by_time, sessions),
                input.at(clock, &end.expr()),
            )
        } else {
            let (mut accumulators, mut input) = (accumulators, input.at(clock, &end.expr()));
            if clock == Clock::Event {
                input = self.spread(input, &mut accumulators, Some(windowing));
                accumulators.takes_partials =
                    input.is_prepared || self.add_first_phase(&input, &accumulators, windowing);
            }
            let sliced = SlicingWindowOperator {
                accumulators,
                assigner: windowing,
                input: if is_group_window {
                    SlicingInput::GroupWindow
                } else {
                    SlicingInput::TableFunction
                },
            };
            (Stateful::new("window", title, by_time, sliced), input)
        };
        let stream = self.keyed(operator, vec![input], &output);
        let unique_key = Some([own_key, vec![start, end]].concat());
        Ok(self.project(
            Stream {
                roles: cut.roles(&window),
                unique_key,
                updated_by,
                pairs_updates: true,
                ..stream
            },
            &items,
        ))
    }

    /// `None` unless the settings ask for late firing, which Flink has only for windows written in
    /// GROUP BY.
    fn allowed_lateness_ms(
        &self,
        windows: Option<&Windows>,
        cut: AssignedWindows,
    ) -> Result<Option<i64>> {
        let settings = &self.script.settings;
        if !settings.get(&settings::LATE_FIRE) || self.is_batch || cut.clock == Clock::Processing {
            return Ok(None);
        }
        let lateness = settings
            .get(&settings::ALLOWED_LATENESS)
            .unwrap_or(settings.get(&settings::STATE_TTL));
        let needs = |setting: &SettingInfo, what: &str| {
            Err(self.refusal(format!("Late firing needs `{}` {what}.", setting.key)))
        };

        match windows {
            Some(Windows {
                is_in_group_by: false,
                ..
            })
            | None => Err(self.refusal(
                "Late firing works only with a window written as GROUP BY TUMBLE(...) or HOP(...).",
            )),
            _ if settings.get(&settings::LATE_FIRE_DELAY).is_none() => {
                needs(&settings::LATE_FIRE_DELAY, "to be set")
            }
            _ if lateness == Duration::ZERO => needs(&settings::ALLOWED_LATENESS, "above 0"),
            Some(Windows {
                shape: WindowKind::Session { .. },
                ..
            }) => Err(Error::unsupported("late firing of sessions")),
            _ if settings.get(&settings::LATE_FIRE_DELAY).unwrap_or_default() > Duration::ZERO => {
                Err(Error::unsupported("a delay in late firing"))
            }
            _ => Ok(Some(lateness.whole_millis() as i64)),
        }
    }

    /// Has the senders add up their own rows, if the settings ask for that and the accumulators
    /// allow it.
    fn add_first_phase(
        &mut self,
        input: &OperatorInput,
        accumulators: &Accumulators,
        windowing: WindowAssigner,
    ) -> bool {
        let is_wanted = self.script.settings.get(&settings::AGGREGATION_PHASES)
            != AggregatePhaseStrategy::OnePhase
            && input
                .stream
                .from
                .iter()
                .all(|sender| sender.branch.is_none());
        let key_types: Vec<DataType> = input.key.iter().map(|key| key.data_type).collect();
        let partials = LocalAggregateBundle::new(accumulators, Some(windowing), &key_types)
            .filter(|_| is_wanted);
        input
            .stream
            .from
            .iter()
            .for_each(|sender| self.graph.vertices[sender.vertex.0].combiner = partials.clone());
        partials.is_some()
    }
}

/// The aggregate as a projection, if each of its groups is known to have one row. Flink then drops
/// the GROUP BY, and the input's changes pass as they are. It does so only for SUM, MIN and MAX,
/// each of which is that row's own value.
fn results_of_single_rows(input: &Plan, aggregate: &Aggregate) -> Option<Vec<Named>> {
    if aggregate.keys.is_empty() || !input.is_unique_on(&aggregate.keys) {
        return None;
    }
    let own_value = |NamedCall { call, column }: &NamedCall| {
        let is_own_value = call.filter.is_none()
            && matches!(
                call.function,
                AggregateFunction::Sum | AggregateFunction::Min | AggregateFunction::Max
            );
        is_own_value.then(|| Named {
            expr: call.arguments[0].clone().cast(call.data_type),
            column: column.clone(),
        })
    };
    let values: Vec<Named> = aggregate
        .calls
        .iter()
        .map(own_value)
        .collect::<Option<_>>()?;
    let inlined = |result: &Named| Named {
        expr: result.expr.inline(&values),
        column: result.column.clone(),
    };
    Some(aggregate.results.iter().map(inlined).collect())
}

fn results(aggregate: &Aggregate) -> Vec<Attribute> {
    aggregate
        .calls
        .iter()
        .map(|named| named.column.clone())
        .collect()
}

fn summary(aggregate: &Aggregate) -> &str {
    match aggregate.calls.as_slice() {
        [] => "distinct",
        [only] => only.call.shown_name(),
        _ => "aggregate",
    }
}
