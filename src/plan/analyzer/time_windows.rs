//! Flink's windows of time, in both syntaxes: `FROM TUMBLE(TABLE t, ...)` and the older
//! `GROUP BY TUMBLE(...)`.

use std::rc::Rc;

use super::Analyzer;
use super::expression::ExpressionContext;
use super::scope::NameScope;
use crate::base::error::{Class, Result, comma_list};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Expr};
use crate::plan::{Node, Plan, WindowKind, Windows};
use crate::sql::ast::{self, Argument, ArgumentValue, ExprKind, Name, Select};

const IN_GROUP_BY: [&str; 3] = ["tumble", "hop", "session"];

/// The intervals that a kind of window needs.
pub(super) fn lengths_of(kind: &str) -> &'static [&'static str] {
    match kind {
        "tumble" => &["SIZE"],
        "hop" => &["SLIDE", "SIZE"],
        "cumulate" => &["STEP", "SIZE"],
        _ => &["GAP"],
    }
}

pub(super) fn placeholders(kind: &str) -> String {
    comma_list(lengths_of(kind).iter().map(|length| length.to_lowercase()))
}

/// The kind of window that a key of GROUP BY asks for, if it is one.
pub(super) fn window_key(key: &ast::ParsedExpr) -> Option<&'static str> {
    let ExprKind::Call(call) = &key.kind else {
        return None;
    };
    IN_GROUP_BY
        .into_iter()
        .find(|kind| call.name.text.eq_ignore_ascii_case(kind))
}

impl<'a> Analyzer<'a> {
    pub(super) fn window_table(
        &mut self,
        kind: &str,
        arguments: &'a [Argument],
    ) -> Result<Rc<Plan>> {
        let (name, lengths) = (kind.to_uppercase(), placeholders(kind));
        let usage = || {
            let (keys, offset) = if kind == "session" {
                (" PARTITION BY key", "")
            } else {
                ("", ", with any offset last")
            };
            Class::WeirInvalidQuery.error(format!(
                "Write {name}(TABLE t{keys}, DESCRIPTOR(time_column), {lengths}){offset}."
            ))
        };
        let offset: &[&str] = if kind == "session" { &[] } else { &["OFFSET"] };
        let parameters = [&["DATA", "TIMECOL"], lengths_of(kind), offset].concat();
        let mut given: Vec<Option<&'a ArgumentValue>> = vec![None; parameters.len()];
        for (position, Argument { name, value }) in arguments.iter().enumerate() {
            let by_name = |name: &Name| {
                parameters
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(&name.text))
            };
            let slot = name
                .as_ref()
                .map_or(Some(position), by_name)
                .and_then(|position| given.get_mut(position));
            *slot.filter(|slot| slot.is_none()).ok_or_else(usage)? = Some(value);
        }
        let [
            Some(ArgumentValue::Table(table, keys)),
            Some(ArgumentValue::Descriptor(time)),
            rest @ ..,
        ] = &given[..]
        else {
            return Err(usage());
        };
        let interval = |argument: &Option<&'a ArgumentValue>| match argument {
            Some(ArgumentValue::Expr(interval)) => Ok(interval),
            _ => Err(usage()),
        };
        let (lengths, offset) = rest.split_at(lengths_of(kind).len());
        let shape = self.shape(
            kind,
            &lengths.iter().map(interval).collect::<Result<Vec<_>>>()?,
        )?;
        let offset_ms = match offset {
            [given @ Some(_)] => self.interval_ms(interval(given)?)?,
            _ => 0,
        };
        if !keys.is_empty() && kind != "session" {
            return Err(usage());
        }
        let (plan, scope) = self.table(table)?;
        let partition = keys
            .iter()
            .map(|key| scope.require(self.dialect, key))
            .collect::<Result<_>>()?;
        let windows = self.windows(scope.require(self.dialect, time)?, shape);
        Ok(plan.then(Node::Windows(Windows {
            offset_ms,
            partition,
            ..windows
        })))
    }

    /// The window among the keys of GROUP BY, if there is one.
    pub(super) fn group_window(
        &mut self,
        select: &'a Select,
        scope: &NameScope,
    ) -> Result<Option<Windows>> {
        let mut keys = select
            .group_by
            .iter()
            .filter_map(|key| Some((window_key(key)?, key)));
        let Some((kind, key)) = keys.next().filter(|_| !self.dialect.is_spark()) else {
            return Ok(None);
        };
        if keys.next().is_some() || select.grouping_sets.is_some() {
            return Err(Class::WeirInvalidQuery.at(
                key.span,
                "GROUP BY takes one window, outside any grouping sets.",
            ));
        }
        let (time, shape) = self
            .window_arguments(kind, &key.args, scope)
            .map_err(|error| error.at(key.span))?;
        Ok(Some(Windows {
            is_in_group_by: true,
            ..self.windows(time, shape)
        }))
    }

    /// `TUMBLE_START(...)` and its kin. `None` if `name` is none of them.
    pub(super) fn window_property(
        &mut self,
        name: &str,
        args: &'a [ast::ParsedExpr],
        scope: &NameScope,
    ) -> Result<Option<Expr>> {
        let Some((kind, property)) = name
            .split_once('_')
            .filter(|(kind, _)| IN_GROUP_BY.contains(kind))
        else {
            return Ok(None);
        };
        let Some(position) = ["start", "end", "rowtime", "proctime"]
            .iter()
            .position(|known| *known == property)
        else {
            return Ok(None);
        };
        let asked = self.window_arguments(kind, args, scope)?;
        let grouped = self
            .group_window
            .as_ref()
            .filter(|windows| (windows.time.clone(), windows.shape) == asked);
        let message = format!(
            "This needs {} with the same arguments in GROUP BY.",
            kind.to_uppercase()
        );
        grouped
            .map(|windows| Some(windows.columns[position.min(2)].expr()))
            .ok_or(Class::WeirInvalidQuery.error(message))
    }

    fn window_arguments(
        &mut self,
        kind: &str,
        args: &'a [ast::ParsedExpr],
        scope: &NameScope,
    ) -> Result<(Attribute, WindowKind)> {
        let usage = || {
            Class::WeirInvalidQuery.error(format!(
                "Write {}(time_column, {}).",
                kind.to_uppercase(),
                placeholders(kind)
            ))
        };
        let (time, lengths) = args
            .split_first()
            .filter(|(_, rest)| rest.len() == lengths_of(kind).len())
            .ok_or_else(usage)?;
        let time = self.expr(
            time,
            &mut ExpressionContext::row(scope, Class::WeirInvalidQuery, "a window"),
        )?;
        Ok((
            time.as_column().ok_or_else(usage)?.clone(),
            self.shape(kind, &lengths.iter().collect::<Vec<_>>())?,
        ))
    }

    pub(super) fn windows(&mut self, time: Attribute, shape: WindowKind) -> Windows {
        let bound = DataType::Timestamp(3);
        let time_type = if let DataType::Instant(_) = time.data_type {
            DataType::Instant(3)
        } else {
            bound
        };
        let columns = [
            ("window_start", bound),
            ("window_end", bound),
            ("window_time", time_type),
        ];
        let columns = columns.map(|(name, data_type)| self.new_column(name, data_type));
        Windows {
            time,
            shape,
            offset_ms: 0,
            partition: Vec::new(),
            columns,
            is_in_group_by: false,
        }
    }

    pub(super) fn shape(
        &mut self,
        kind: &str,
        intervals: &[&'a ast::ParsedExpr],
    ) -> Result<WindowKind> {
        let mut lengths = Vec::new();
        for interval in intervals {
            match self.interval_ms(interval)? {
                ..=0 => {
                    return Err(Class::WeirInvalidQuery.at(
                        interval.span,
                        "A window has to be at least a millisecond long.",
                    ));
                }
                length => lengths.push(length),
            }
        }
        let (first, size) = (lengths[0], lengths[lengths.len() - 1]);
        Ok(match kind {
            "tumble" => WindowKind::Tumble { size },
            "hop" => WindowKind::Hop { slide: first, size },
            "cumulate" if size % first == 0 => WindowKind::Cumulate { step: first, size },
            "cumulate" => {
                return Err(Class::WeirInvalidQuery.at(
                    intervals[1].span,
                    "The size has to be a multiple of the step.",
                ));
            }
            _ => WindowKind::Session { gap: first },
        })
    }

    pub(super) fn interval_ms(&mut self, syntax: &'a ast::ParsedExpr) -> Result<i64> {
        match self.constant(syntax, "an interval")? {
            (Value::Int(micros), DataType::Interval(fields)) if !fields.counts_months() => {
                Ok(micros / 1000)
            }
            _ => {
                let message =
                    "This has to be an interval of fixed length, such as INTERVAL '10' SECOND.";
                Err(Class::DatatypeMismatch.at(syntax.span, message))
            }
        }
    }
}
