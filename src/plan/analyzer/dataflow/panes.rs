//! WINDOW and its trigger, in the terms of the Dataflow model, which Apache Beam follows.
//!
//! A window can emit its result several times, and each such result is a *pane*. The model asks
//! four separate questions, and each has a clause of its own:
//!
//! | Question | Clause |
//! |---|---|
//! | What is computed? | AGGREGATE, REDUCE or PROCESS, in `summary.rs` |
//! | Where in event time? | `WINDOW TUMBLE(...)`, `HOP(...)`, `SESSION(...)` or `GLOBAL` |
//! | When is a pane emitted? | TRIGGER and ALLOWED LATENESS |
//! | How does a pane relate to earlier ones? | DISCARDING, ACCUMULATING or RETRACTING |
//!
//! Everything else is a special case. A count window is a global window with a trigger that counts
//! rows, as Flink's `countWindow` is. A summary without a window is a global window that fires on
//! every row.

use super::graph::{NewOperator, OpenedStream, OperatorSite, StreamHandle, TIME_TYPE, invalid};
use crate::base::error::{Result, comma_list};
use crate::data::DataType;
use crate::plan::WindowKind;
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::flink::TimeWindowType;
use crate::plan::dataflow::{Cadence, OperatorWork, Refinement, WindowRules};
use crate::sql::ast::{Name, ParsedExpr};
use crate::sql::dataflow::{SummaryClause, WindowClause};

/// The rules of a summary without a window: every row emits the result so far.
const ROLLING: WindowRules = WindowRules {
    shape: None,
    is_by_processing_time: false,
    keeps_last: None,
    early: Some(Cadence::Rows(1)),
    is_at_watermark: false,
    late: None,
    emits_at_close: false,
    lateness_ms: 0,
    refinement: Refinement::Accumulating,
    saves_late_rows: false,
};

/// The operator that a window belongs to, which decides the kinds that are allowed.
#[derive(Clone, Copy)]
pub(super) enum WindowPlace {
    Summary,
    Join,
}

impl<'a> Analyzer<'a> {
    /// Resolves a summary, with the WINDOW before it if there is one.
    pub(super) fn resolve_windowed_summary(
        &mut self,
        input: &StreamHandle,
        window: Option<&'a WindowClause>,
        summary: &'a SummaryClause,
        site: OperatorSite<'a>,
    ) -> Result<StreamHandle> {
        let input = self.open_stream(input, site);
        let rules = match window {
            Some(window) => self.resolve_window_rules(window)?,
            None => ROLLING,
        };
        let summary = self.resolve_summary(summary, &input)?;
        let OpenedStream { rows, key, .. } = input;

        // The operator emits the key, a time window's bounds, the pane's timing, and the summary.
        let bounds = [
            self.new_column("window_start", TIME_TYPE),
            self.new_column("window_end", TIME_TYPE),
            self.new_column("window_time", TIME_TYPE),
        ];
        let mut leading = key.clone();
        if rules.shape.is_some() {
            leading.extend(bounds);
        }
        leading.push(self.new_column("pane", DataType::String));
        let columns = [&leading[..], &summary.columns].concat();

        let late_rows = window.and_then(|window| window.late_rows.as_ref());
        let work = OperatorWork::Summarize(rules.into(), summary.function.clone());
        let mut operator = NewOperator::new(summary.title, rows.clone(), work, columns);
        if late_rows.is_some() {
            operator.outputs.push(rows.output.clone());
        }
        let output = self.add_operator(operator.keyed_by(key), site)?;
        self.bind_side_outputs(&output, late_rows)?;

        // The pane's timing is shown only if the user has said something about when panes come.
        let shows_pane =
            window.is_some_and(|window| window.trigger.is_some() || window.lateness.is_some());
        if !shows_pane {
            leading.pop();
        }
        self.project_stream(output, summary.items_after(&leading), site)
    }

    /// Resolves a window of time, such as `TUMBLE(size)`. It names no time column, because every
    /// row of a stream carries its event time.
    pub(super) fn resolve_time_window(
        &mut self,
        kind: &Name,
        lengths: &'a [ParsedExpr],
        place: WindowPlace,
    ) -> Result<WindowKind> {
        use TimeWindowType::{Hop, Session, Tumble};
        let allowed: &[TimeWindowType] = match place {
            WindowPlace::Summary => &[Tumble, Hop, Session],
            WindowPlace::Join => &[Tumble, Hop],
        };
        if let Some(window_type) = TimeWindowType::named(&kind.text)
            && allowed.contains(&window_type)
            && lengths.len() == window_type.length_parameters().len()
        {
            return self.resolve_window_shape(window_type, lengths);
        }

        let form = |allowed: &TimeWindowType| {
            format!("{}({})", allowed.keyword(), allowed.length_placeholders())
        };
        let mut forms = comma_list(allowed.iter().map(form));
        if let WindowPlace::Summary = place {
            forms += ", COUNT(rows), COUNT(rows, slide) and GLOBAL";
        }
        let message = format!("The windows here are {forms}. A row brings its own time.");
        Err(invalid(message).at(kind.span))
    }

    fn resolve_window_rules(&mut self, window: &'a WindowClause) -> Result<WindowRules> {
        let WindowClause { kind, lengths, .. } = window;
        let refuse_late_rows =
            || Err(invalid("Only a window of event time has late rows.").at(kind.span));
        let mentions_late_rows = window.lateness.is_some() || window.late_rows.is_some();
        match (kind.text.to_lowercase().as_str(), lengths.as_slice()) {
            // As in Beam and Flink, the global window accepts a lateness, which changes nothing.
            ("global", []) if window.late_rows.is_some() => refuse_late_rows(),
            ("global", []) => self.triggered_rules(window, None),
            ("count", [_] | [_, _]) if mentions_late_rows => refuse_late_rows(),
            ("count", [_] | [_, _]) => self.count_window_rules(window),
            _ => {
                let shape = self.resolve_time_window(kind, lengths, WindowPlace::Summary)?;
                if mentions_late_rows && window.is_by_processing_time {
                    return refuse_late_rows();
                }
                self.triggered_rules(window, Some(shape))
            }
        }
    }

    /// Resolves `COUNT(size)` or `COUNT(size, slide)`.
    fn count_window_rules(&mut self, window: &'a WindowClause) -> Result<WindowRules> {
        if window.trigger.is_some() || window.refinement.is_some() {
            let message = "A COUNT window is its own trigger. For another, write WINDOW GLOBAL \
                           TRIGGER EVERY ...";
            return Err(invalid(message).at(window.kind.span));
        }
        let size = self.evaluate_count(&window.lengths[0])? as u64;
        let Some(slide) = window.lengths.get(1) else {
            // The window fires when it is full, and starts again: Flink's `PurgingTrigger`.
            return Ok(WindowRules {
                early: Some(Cadence::Rows(size)),
                refinement: Refinement::Discarding,
                ..ROLLING
            });
        };
        // The window fires at each slide, and evicts all but its last rows: Flink's `CountEvictor`.
        Ok(WindowRules {
            early: Some(Cadence::Rows(self.evaluate_count(slide)? as u64)),
            keeps_last: Some(size),
            ..ROLLING
        })
    }

    /// Resolves the trigger and the lateness of a time window, or without a `shape` of the global
    /// window. By default a window fires at the watermark, and again for each late row.
    fn triggered_rules(
        &mut self,
        window: &'a WindowClause,
        shape: Option<WindowKind>,
    ) -> Result<WindowRules> {
        let mut rules = WindowRules {
            shape,
            is_by_processing_time: window.is_by_processing_time && shape.is_some(),
            keeps_last: None,
            early: None,
            is_at_watermark: true,
            late: Some(Cadence::Rows(1)),
            emits_at_close: true,
            lateness_ms: 0,
            refinement: window.refinement.unwrap_or(Refinement::Accumulating),
            saves_late_rows: window.late_rows.is_some(),
        };
        if let Some(lateness) = &window.lateness {
            rules.lateness_ms = self.evaluate_interval_ms(lateness)?;
            if rules.lateness_ms < 0 {
                return Err(invalid("Allowed lateness cannot be negative.").at(lateness.span));
            }
        }
        if let Some(trigger) = &window.trigger {
            rules.is_at_watermark = trigger.is_at_watermark;
            if let Some(early) = &trigger.early {
                rules.early = Some(self.evaluate_cadence(early)?);
            }
            if let Some(late) = &trigger.late {
                rules.late = Some(self.evaluate_cadence(late)?);
            }
        }
        Ok(rules)
    }

    /// Evaluates how often a trigger fires: an interval of processing time, or a number of rows.
    fn evaluate_cadence(&mut self, syntax: &'a ParsedExpr) -> Result<Cadence> {
        let (_, data_type) = self.evaluate_constant(syntax, "a trigger")?;
        if data_type.is_interval() {
            Ok(Cadence::Period(self.evaluate_duration_ms(syntax)?))
        } else {
            Ok(Cadence::Rows(self.evaluate_count(syntax)? as u64))
        }
    }
}
