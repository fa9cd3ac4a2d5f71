//! Flink's time windows, which cut an endless stream into finite groups of rows.
//!
//! ```text
//! TUMBLE(size)            [----)[----)[----)     each row is in one window
//! HOP(slide, size)        [----)                 windows overlap, so a row is in several
//!                            [----)
//! CUMULATE(step, size)    [--)                   windows share their start, and grow to the size
//!                         [----)
//! SESSION(gap)            [---)     [------)     a window ends when no row comes for the gap
//! ```
//!
//! Flink has two syntaxes for them. A *windowing table function*, `FROM TUMBLE(TABLE t,
//! DESCRIPTOR(ts), size)`, adds the columns `window_start`, `window_end` and `window_time` to each
//! row. The older *group window*, `GROUP BY TUMBLE(ts, size)`, hides those columns behind functions
//! such as `TUMBLE_START(ts, size)`. Both become the same [`TimeWindows`] node here.
//!
//! Flink validates the first in `SqlWindowTableFunction`, and recognizes the second in
//! `LogicalWindowAggregateRuleBase`.

use std::rc::Rc;

use crate::base::error::{Class, Error, Result, Span, comma_list};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::{Node, Plan, TimeWindows, WindowKind};
use crate::sql::ast::{Argument, ArgumentValue, ExprKind, ParsedExpr, Select};

const MICROS_PER_MILLI: i64 = 1000;

/// The kind of a time window, before its lengths are known. With them it is a [`WindowKind`].
#[derive(Clone, Copy, PartialEq)]
pub(in crate::plan::analyzer) enum TimeWindowType {
    Tumble,
    Hop,
    Cumulate,
    Session,
}

impl TimeWindowType {
    pub fn named(name: &str) -> Option<TimeWindowType> {
        [Self::Tumble, Self::Hop, Self::Cumulate, Self::Session]
            .into_iter()
            .find(|window_type| window_type.keyword().eq_ignore_ascii_case(name))
    }

    /// CUMULATE exists only as a table function.
    fn of_group_window(name: &str) -> Option<TimeWindowType> {
        Self::named(name).filter(|window_type| *window_type != Self::Cumulate)
    }

    /// The type of window that a key of GROUP BY asks for, if the key is a window.
    pub fn of_group_key(key: &ParsedExpr) -> Option<TimeWindowType> {
        match &key.kind {
            ExprKind::Call(call) => Self::of_group_window(&call.name.text),
            _ => None,
        }
    }

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Tumble => "TUMBLE",
            Self::Hop => "HOP",
            Self::Cumulate => "CUMULATE",
            Self::Session => "SESSION",
        }
    }

    /// The names of the intervals that define such a window.
    pub fn length_parameters(self) -> &'static [&'static str] {
        match self {
            Self::Tumble => &["SIZE"],
            Self::Hop => &["SLIDE", "SIZE"],
            Self::Cumulate => &["STEP", "SIZE"],
            Self::Session => &["GAP"],
        }
    }

    /// Those names as a message shows them, as in `slide, size`.
    pub fn length_placeholders(self) -> String {
        comma_list(
            self.length_parameters()
                .iter()
                .map(|name| name.to_lowercase()),
        )
    }

    /// The error that shows how to call the table function.
    fn table_function_usage(self) -> Error {
        let name = self.keyword();
        let lengths = self.length_placeholders();
        Class::WeirInvalidQuery.error(match self {
            Self::Session => {
                format!(
                    "Write {name}(TABLE t PARTITION BY key, DESCRIPTOR(time_column), {lengths})."
                )
            }
            _ => format!(
                "Write {name}(TABLE t, DESCRIPTOR(time_column), {lengths}), with any offset last."
            ),
        })
    }

    /// Matches the table function's arguments to its parameters, by position or by name. The result
    /// has one entry for each parameter.
    fn bind_arguments(self, arguments: &[Argument]) -> Result<Vec<Option<&ArgumentValue>>> {
        let mut parameters = vec!["DATA", "TIMECOL"];
        parameters.extend(self.length_parameters());
        if self != Self::Session {
            parameters.push("OFFSET");
        }
        let mut bound = vec![None; parameters.len()];
        for (position, argument) in arguments.iter().enumerate() {
            let parameter = match &argument.name {
                Some(name) => parameters
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(&name.text)),
                None => Some(position),
            };
            match parameter.and_then(|parameter| bound.get_mut(parameter)) {
                Some(slot @ None) => *slot = Some(&argument.value),
                _ => return Err(self.table_function_usage()),
            }
        }
        Ok(bound)
    }
}

impl<'a> Analyzer<'a> {
    /// Resolves a windowing table function, such as `TUMBLE(TABLE t, DESCRIPTOR(ts), size)`.
    pub(in crate::plan::analyzer) fn resolve_window_table_function(
        &mut self,
        window_type: TimeWindowType,
        arguments: &'a [Argument],
    ) -> Result<Rc<Plan>> {
        let usage = || window_type.table_function_usage();
        let bound = window_type.bind_arguments(arguments)?;
        let [
            Some(ArgumentValue::Table(table, partition_by)),
            Some(ArgumentValue::Descriptor(time)),
            intervals @ ..,
        ] = bound.as_slice()
        else {
            return Err(usage());
        };

        let as_interval = |argument: &Option<&'a ArgumentValue>| match argument {
            Some(ArgumentValue::Expr(interval)) => Ok(interval),
            _ => Err(usage()),
        };
        let (lengths, offset) = intervals.split_at(window_type.length_parameters().len());
        let lengths: Vec<&ParsedExpr> = lengths.iter().map(as_interval).collect::<Result<_>>()?;
        let shape = self.resolve_window_shape(window_type, lengths)?;
        let offset_ms = match offset {
            [offset @ Some(_)] => self.evaluate_interval_ms(as_interval(offset)?)?,
            _ => 0,
        };
        // Only a session depends on which other rows there are, so only it has a PARTITION BY.
        if !partition_by.is_empty() && window_type != TimeWindowType::Session {
            return Err(usage());
        }

        let input = self.resolve_table(table)?;
        let partition = input.scope.require_all(self.dialect, partition_by)?;
        let time = input.scope.require(self.dialect, time)?;
        let windows = TimeWindows {
            offset_ms,
            partition,
            ..self.new_windows(time, shape)
        };
        Ok(input.plan.then(Node::TimeWindows(windows)))
    }

    /// Resolves the group window among the keys of GROUP BY, if there is one, and says where it was
    /// written.
    pub(in crate::plan::analyzer) fn resolve_group_window(
        &mut self,
        select: &'a Select,
        scope: &NameScope,
    ) -> Result<Option<(TimeWindows, Span)>> {
        if self.dialect.is_spark() {
            return Ok(None);
        }
        let mut window_keys = select
            .group_by
            .iter()
            .filter_map(|key| Some((TimeWindowType::of_group_key(key)?, key)));
        let Some((window_type, key)) = window_keys.next() else {
            return Ok(None);
        };
        if window_keys.next().is_some() || select.grouping_sets.is_some() {
            let message = "GROUP BY takes one window, outside any grouping sets.";
            return Err(Class::WeirInvalidQuery.at(key.span, message));
        }
        let (time, shape) = self
            .resolve_group_window_arguments(window_type, &key.args, scope)
            .map_err(|error| error.at(key.span))?;
        let windows = TimeWindows {
            is_in_group_by: true,
            ..self.new_windows(time, shape)
        };
        Ok(Some((windows, key.span)))
    }

    /// Resolves a function such as `TUMBLE_START(ts, size)` to a column of the group window.
    /// Returns `None` if the lowercase `name` is not one of those functions.
    pub(super) fn resolve_window_property(
        &mut self,
        name: &str,
        arguments: &'a [ParsedExpr],
        scope: &NameScope,
    ) -> Result<Option<Expr>> {
        let Some((prefix, property)) = name.split_once('_') else {
            return Ok(None);
        };
        let Some(window_type) = TimeWindowType::of_group_window(prefix) else {
            return Ok(None);
        };
        let column_position = match property {
            "start" => 0,
            "end" => 1,
            "rowtime" | "proctime" => 2,
            _ => return Ok(None),
        };
        let (time, shape) = self.resolve_group_window_arguments(window_type, arguments, scope)?;
        match &self.group_window {
            Some(windows) if windows.time == time && windows.shape == shape => {
                Ok(Some(windows.columns[column_position].expr()))
            }
            _ => Err(Class::WeirInvalidQuery.error(format!(
                "This needs {} with the same arguments in GROUP BY.",
                window_type.keyword()
            ))),
        }
    }

    /// Resolves `(time_column, lengths...)`.
    fn resolve_group_window_arguments(
        &mut self,
        window_type: TimeWindowType,
        arguments: &'a [ParsedExpr],
        scope: &NameScope,
    ) -> Result<(Attribute, WindowKind)> {
        let usage = || {
            Class::WeirInvalidQuery.error(format!(
                "Write {}(time_column, {}).",
                window_type.keyword(),
                window_type.length_placeholders()
            ))
        };
        if arguments.len() != 1 + window_type.length_parameters().len() {
            return Err(usage());
        }
        let time = self.resolve_scalar(&arguments[0], scope, "a window")?;
        let time = time.as_column().ok_or_else(usage)?.clone();
        let shape = self.resolve_window_shape(window_type, &arguments[1..])?;
        Ok((time, shape))
    }

    /// Creates the node that assigns windows by `time`, with its three new columns.
    pub(in crate::plan::analyzer) fn new_windows(
        &mut self,
        time: Attribute,
        shape: WindowKind,
    ) -> TimeWindows {
        // The bounds are always local times. `window_time` is the new time attribute, so it has the
        // kind of timestamp that the old one has.
        let time_type = match time.data_type {
            DataType::TimestampLtz(_) => DataType::TimestampLtz(3),
            _ => DataType::TimestampNtz(3),
        };
        let columns = [
            self.new_column("window_start", DataType::TimestampNtz(3)),
            self.new_column("window_end", DataType::TimestampNtz(3)),
            self.new_column("window_time", time_type),
        ];
        TimeWindows {
            time,
            shape,
            offset_ms: 0,
            partition: Vec::new(),
            columns,
            is_in_group_by: false,
        }
    }

    /// Evaluates a window's lengths. The caller has checked that there is one for each parameter.
    pub(in crate::plan::analyzer) fn resolve_window_shape(
        &mut self,
        window_type: TimeWindowType,
        lengths: impl IntoIterator<Item = &'a ParsedExpr>,
    ) -> Result<WindowKind> {
        let lengths: Vec<&ParsedExpr> = lengths.into_iter().collect();
        let mut length_ms = |position: usize| {
            let millis = self.evaluate_interval_ms(lengths[position])?;
            if millis <= 0 {
                let message = "A window has to be at least a millisecond long.";
                return Err(Class::WeirInvalidQuery.at(lengths[position].span, message));
            }
            Ok(millis)
        };
        Ok(match window_type {
            TimeWindowType::Tumble => WindowKind::Tumble {
                size: length_ms(0)?,
            },
            TimeWindowType::Hop => WindowKind::Hop {
                slide: length_ms(0)?,
                size: length_ms(1)?,
            },
            TimeWindowType::Session => WindowKind::Session { gap: length_ms(0)? },
            TimeWindowType::Cumulate => {
                let step = length_ms(0)?;
                let size = length_ms(1)?;
                if size % step != 0 {
                    let message = "The size has to be a multiple of the step.";
                    return Err(Class::WeirInvalidQuery.at(lengths[1].span, message));
                }
                WindowKind::Cumulate { step, size }
            }
        })
    }

    /// Evaluates a constant interval. Months and years are refused, because their length varies.
    pub(in crate::plan::analyzer) fn evaluate_interval_ms(
        &mut self,
        syntax: &'a ParsedExpr,
    ) -> Result<i64> {
        match self.evaluate_constant(syntax, "an interval")? {
            (Value::Int(micros), DataType::Interval(fields)) if !fields.counts_months() => {
                Ok(micros / MICROS_PER_MILLI)
            }
            _ => {
                let message =
                    "This has to be an interval of fixed length, such as INTERVAL '10' SECOND.";
                Err(Class::DatatypeMismatch.at(syntax.span, message))
            }
        }
    }
}
