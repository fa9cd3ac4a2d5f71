//! Window table functions: each row gets the bounds of its windows, unless an aggregate above will
//! find them itself.

use super::Lowering;
use super::stateful::{OperatorInput, Stateful};
use super::stream::{AssignedWindows, Stream};
use crate::base::error::Result;
use crate::base::limits;
use crate::expr::{Attribute, Expr};
use crate::flink::operators::window::SessionRows;
use crate::flink::operators::{Stamp, StatelessOperator, WindowOperator};
use crate::flink::time::{Clock, WindowAssigner};
use crate::plan::{Aggregate, Node, Plan, WindowKind, Windows};

/// The window node that `aggregate` can take over: one whose start and end it groups by, with
/// nothing between the two that looks at them. Sessions also have to be those of the same key.
pub(super) fn fusible<'p>(
    mut plan: &'p Plan,
    aggregate: &Aggregate,
) -> Option<(&'p Plan, &'p Windows)> {
    let mut keys: Vec<Option<Attribute>> = aggregate.keys.iter().cloned().map(Some).collect();
    let mut read: Vec<Expr> = aggregate
        .calls
        .iter()
        .flat_map(|named| named.call.inputs())
        .collect();
    loop {
        match &plan.node {
            Node::Filter(condition) => read.push(condition.clone()),
            Node::Project(items) => {
                read = read.iter().map(|expr| expr.inline(items)).collect();
                for key in &mut keys {
                    let source = key.take().map(|column| column.expr().inline(items));
                    *key = source.as_ref().and_then(Expr::as_column).cloned();
                    read.extend(source.filter(|_| key.is_none()));
                }
            }
            Node::Windows(windows) => {
                let is_key = |column: &Attribute| keys.contains(&Some(column.clone()));
                let is_own = |key: &Attribute| {
                    windows.partition.contains(key) || windows.columns.contains(key)
                };
                let has_same_key = windows.partition.iter().all(is_key)
                    && keys.iter().all(|key| key.as_ref().is_some_and(is_own));
                let fits = windows.is_in_group_by
                    || has_same_key
                    || !matches!(windows.shape, WindowKind::Session { .. });
                let is_read = read
                    .iter()
                    .flat_map(Expr::columns)
                    .any(|column| windows.columns.contains(column));
                return (fits && !is_read && windows.columns[..2].iter().all(is_key))
                    .then_some((plan, windows));
            }
            _ => return None,
        }
        plan = plan.input();
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn windows(&mut self, plan: &'a Plan, windows: &Windows) -> Result<Stream> {
        let (input, time) = (self.stream(plan.input())?, windows.time.expr());
        let clock = match input.clock_of(&time) {
            None if self.is_batch && time.data_type.is_timestamp() => Clock::Event,
            _ => self.require_clock(&input, &time, "A window")?,
        };
        let zone = self.dialect.zone_of(time.data_type);
        let cut = AssignedWindows {
            windowing: WindowAssigner {
                shape: windows.shape,
                offset_ms: windows.offset_ms,
                zone,
            },
            clock,
        };
        limits::WINDOWS_OF_ROW.check(cut.windowing.most_for_one_row())?;
        let mut roles = input.roles_in_time();
        roles.retain(|(_, role)| role.window_part().is_none());
        roles.extend(cut.roles(&windows.columns));

        let layout = input.layout.clone();
        let stream = if self.fused.iter().any(|fused| std::ptr::eq(*fused, plan)) {
            // The row's own time stands in the window's columns, for the aggregate to find.
            self.chain(
                &input,
                StatelessOperator::Project {
                    layout,
                    exprs: [input.columns(), vec![time; 3]].concat(),
                },
            );
            input
        } else if let WindowKind::Session { .. } = windows.shape {
            let key = windows.partition.iter().map(Attribute::expr).collect();
            let sessions = WindowOperator::of_sessions(cut.windowing, Box::new(SessionRows));
            let operator = Stateful::new("session", "Sessions", Stamp::by(clock), sessions);
            self.keyed(
                operator,
                vec![OperatorInput::of_rows(&input, key).at(clock, &time)],
                &plan.output,
            )
        } else {
            let (time, columns) = (input.reading(&time), windows.columns.clone());
            self.then(
                input,
                StatelessOperator::Windows {
                    layout,
                    time,
                    windowing: cut.windowing,
                    columns,
                },
            )
        };
        Ok(Stream {
            layout: plan.output.clone(),
            roles,
            unique_key: None,
            ..stream
        })
    }

    /// The stamp of an operator whose rows bring their window with them.
    pub(super) fn window_stamp(
        &self,
        AssignedWindows { windowing, clock }: AssignedWindows,
        what: &str,
    ) -> Result<Stamp> {
        match clock {
            Clock::Event => Ok(Stamp::Window {
                clock,
                zone: windowing.zone,
            }),
            Clock::Processing => {
                Err(self.refusal(format!("{what} works only on windows of event time.")))
            }
        }
    }
}
