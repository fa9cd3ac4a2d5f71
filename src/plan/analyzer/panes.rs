//! WINDOW, with its trigger, and the REDUCE, AGGREGATE or PROCESS that sums its rows up.

use std::rc::Rc;

use super::Analyzer;
use super::boxes::{TIME, refusal};
use super::expression::Collected;
use super::pipelines::{Site, StreamHandle, first_of_each_name};
use super::scope::NameScope;
use super::time_windows::{lengths_of, placeholders};
use crate::base::error::{Class, Result, comma_list};
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Named, columns_of};
use crate::plan::dataflow::{Cadence, Refinement, StageWork, WindowRules, WindowSummary};
use crate::plan::program::{Block, Command, ProgramState, StateKind};
use crate::plan::{Plan, WindowKind};
use crate::sql::ast::{self, Name};
use crate::sql::boxes;

/// A summary, the columns that it gives, and what the box makes of those.
pub(super) struct Summed {
    pub title: &'static str,
    pub summary: Rc<WindowSummary>,
    pub columns: Vec<Attribute>,
    /// `None` if the columns are a row of the input.
    items: Option<Vec<Named>>,
}

impl Summed {
    /// All that the box gives, with `leading` first. A row's own copy of one of those is left out.
    pub fn items_after(self, leading: &[Attribute]) -> Vec<Named> {
        match self.items {
            Some(items) => [first_of_each_name(leading), items].concat(),
            None => first_of_each_name(&[leading, &self.columns].concat()),
        }
    }
}

/// Without a window, every row gives the result so far.
const ROLLING: WindowRules = WindowRules {
    shape: None,
    is_by_arrival: false,
    keeps_last: None,
    early: Some(Cadence::Rows(1)),
    is_at_watermark: false,
    late: None,
    speaks_at_close: false,
    lateness_ms: 0,
    refinement: Refinement::Accumulating,
    saves_late_rows: false,
};

impl<'a> Analyzer<'a> {
    pub(super) fn summarize(
        &mut self,
        arrow: &StreamHandle,
        window: Option<&'a boxes::WindowClause>,
        summary: &'a boxes::SummaryClause,
        site: Site<'a>,
    ) -> Result<StreamHandle> {
        let (rows, scope, key) = self.open(arrow, site);
        let (panes, summed) = (
            window.map_or(Ok(ROLLING), |window| self.panes(window))?,
            self.summary(summary, &rows, &scope, &key)?,
        );
        let bounds =
            ["window_start", "window_end", "window_time"].map(|name| self.new_column(name, TIME));
        let leading = [
            &key[..],
            if panes.shape.is_some() { &bounds } else { &[] },
            &[self.new_column("pane", DataType::String)],
        ]
        .concat();
        let output = [&leading[..], &summed.columns].concat();
        let outputs = [output]
            .into_iter()
            .chain(panes.saves_late_rows.then(|| rows.output.clone()))
            .collect();
        let work = StageWork::Summarize(Rc::new(panes), summed.summary.clone());
        let next = self.add_box(site, summed.title, (vec![rows], key), work, outputs)?;
        self.name_sides(&next, window.and_then(|window| window.late_rows.as_ref()))?;
        let has_panes =
            window.is_some_and(|window| window.trigger.is_some() || window.lateness.is_some());
        self.tidied(
            next,
            summed.items_after(&leading[..leading.len() - usize::from(!has_panes)]),
            site,
        )
    }

    pub(super) fn window_shape(
        &mut self,
        kind: &Name,
        lengths: &'a [ast::ParsedExpr],
        known: &[&str],
    ) -> Result<WindowKind> {
        let name = kind.text.to_lowercase();
        if !known.contains(&name.as_str()) || lengths.len() != lengths_of(&name).len() {
            let forms = known
                .iter()
                .map(|kind| format!("{}({})", kind.to_uppercase(), placeholders(kind)));
            let others = if known.len() > 2 {
                ", COUNT(rows), COUNT(rows, slide) and GLOBAL"
            } else {
                ""
            };
            let message = format!(
                "The windows here are {}{others}. A row brings its own time.",
                comma_list(forms)
            );
            return Err(refusal(message).at(kind.span));
        }
        self.shape(&name, &lengths.iter().collect::<Vec<_>>())
    }

    fn panes(&mut self, window: &'a boxes::WindowClause) -> Result<WindowRules> {
        let boxes::WindowClause {
            kind,
            lengths,
            is_by_arrival,
            trigger,
            lateness,
            refinement,
            late_rows,
        } = window;
        let shape = match (kind.text.to_lowercase().as_str(), &lengths[..]) {
            ("global", []) | ("count", [_] | [_, _]) => None,
            _ => Some(self.window_shape(kind, lengths, &["tumble", "hop", "session"])?),
        };
        // As in Beam and Flink, the global window takes a lateness, which changes nothing.
        let is_global = lengths.is_empty();
        if (lateness.is_some() && !is_global || late_rows.is_some())
            && (shape.is_none() || *is_by_arrival)
        {
            return Err(refusal("Only a window of event time has late rows.").at(kind.span));
        }
        if let (None, [size, slide @ ..]) = (shape, &lengths[..]) {
            if trigger.is_some() || refinement.is_some() {
                let message = "A COUNT window is its own trigger. For another, write WINDOW \
                               GLOBAL TRIGGER EVERY ...";
                return Err(refusal(message).at(kind.span));
            }
            let (size, slide) = (
                self.count(size)? as u64,
                slide.first().map(|slide| self.count(slide)).transpose()?,
            );
            let (early, keeps_last) = (
                Some(Cadence::Rows(slide.map_or(size, |slide| slide as u64))),
                slide.map(|_| size),
            );
            let refinement = if slide.is_some() {
                Refinement::Accumulating
            } else {
                Refinement::Discarding
            };
            return Ok(WindowRules {
                early,
                keeps_last,
                refinement,
                ..ROLLING
            });
        }
        let lateness_ms = lateness
            .as_ref()
            .map_or(Ok(0), |lateness| self.interval_ms(lateness))?;
        if lateness_ms < 0 {
            return Err(refusal("Allowed lateness cannot be negative.")
                .at(lateness.as_ref().map(|it| it.span)));
        }
        let [early, late] = [
            trigger.as_ref().and_then(|it| it.early.as_ref()),
            trigger.as_ref().and_then(|it| it.late.as_ref()),
        ]
        .map(|cadence| cadence.map(|cadence| self.cadence(cadence)).transpose());
        Ok(WindowRules {
            shape,
            is_by_arrival: *is_by_arrival && shape.is_some(),
            keeps_last: None,
            early: early?,
            is_at_watermark: trigger
                .as_ref()
                .is_none_or(|trigger| trigger.is_at_watermark),
            late: late?.or(Some(Cadence::Rows(1))),
            speaks_at_close: true,
            lateness_ms,
            refinement: refinement.unwrap_or(Refinement::Accumulating),
            saves_late_rows: late_rows.is_some(),
        })
    }

    fn cadence(&mut self, syntax: &'a ast::ParsedExpr) -> Result<Cadence> {
        match self.constant(syntax, "a trigger")?.1.is_interval() {
            true => self.length_ms(syntax).map(Cadence::Period),
            false => self.count(syntax).map(|rows| Cadence::Rows(rows as u64)),
        }
    }

    pub(super) fn summary(
        &mut self,
        syntax: &'a boxes::SummaryClause,
        rows: &Plan,
        scope: &NameScope,
        key: &[Attribute],
    ) -> Result<Summed> {
        let copy = |this: &mut Self| {
            rows.output
                .iter()
                .map(|it| this.new_column(&it.name, it.data_type))
                .collect::<Vec<_>>()
        };
        let (title, summary, columns, items) = match syntax {
            boxes::SummaryClause::Aggregate(items) => {
                let mut collected = Collected::default();
                let items = self.group_items(items, scope, &mut collected)?;
                let columns: Vec<Attribute> = collected
                    .calls
                    .iter()
                    .map(|named| named.column.clone())
                    .collect();
                let is_stray =
                    |column: &&Attribute| !key.contains(column) && !columns.contains(column);
                let stray = items
                    .iter()
                    .flat_map(|item| item.expr.nodes())
                    .find_map(|part| Some((part.as_column().filter(is_stray)?, part.span)));
                if let Some((column, span)) = stray {
                    let message = format!(
                        "`{}` can differ between rows. Add it to KEY BY, or put it in an \
                         aggregate.",
                        column.name
                    );
                    return Err(Class::MissingAggregation.error(message).at(span));
                }
                let items = items
                    .into_iter()
                    .filter(|item| !key.contains(&item.column))
                    .collect();
                (
                    "Aggregate",
                    WindowSummary::Aggregate(
                        collected
                            .calls
                            .into_iter()
                            .map(|named| named.call)
                            .collect(),
                    ),
                    columns,
                    Some(items),
                )
            }
            boxes::SummaryClause::Reduce(names, assignments) => {
                self.check_distinct(names.iter(), Class::ColumnAlreadyExists)?;
                let is_key = |name: &&Name| {
                    key.iter()
                        .any(|column| self.dialect.same_name(&column.name, &name.text))
                };
                if let Some(name) = assignments.iter().map(|(name, _)| name).find(is_key) {
                    return Err(refusal("REDUCE cannot change the key.").at(name.span));
                }
                let [so_far, new] = [copy(self), copy(self)];
                let entries = [
                    NameScope::new(Some(&names[0].text), &so_far).entries,
                    NameScope::new(Some(&names[1].text), &new).entries,
                ];
                let values = self.assigned(
                    assignments,
                    &so_far,
                    &NameScope {
                        entries: entries.concat(),
                        outer: None,
                    },
                )?;
                (
                    "Reduce",
                    WindowSummary::Reduce {
                        both: [so_far, new].concat(),
                        values,
                    },
                    copy(self),
                    None,
                )
            }
            boxes::SummaryClause::Whole(query) => {
                let states = vec![list_state("window_rows", copy(self))];
                let plan = self.within(states.iter().enumerate(), &[], |this| {
                    this.local_query(query)
                })?;
                let items: Vec<Named> = plan
                    .output
                    .iter()
                    .map(|it| Named::same(&self.new_column(&it.name, it.data_type)))
                    .collect();
                let blocks = vec![(Block::End, vec![Command::Emit(0, plan)])];
                let program =
                    self.finish_program(states, blocks, vec![columns_of(&items)], query.span)?;
                (
                    "Process",
                    WindowSummary::Whole(program),
                    columns_of(&items),
                    Some(items),
                )
            }
        };
        Ok(Summed {
            title,
            summary: Rc::new(summary),
            columns,
            items,
        })
    }
}

pub(super) fn list_state(name: &str, columns: Vec<Attribute>) -> ProgramState {
    ProgramState {
        name: name.into(),
        kind: StateKind::List,
        columns,
        default: Value::Null,
        is_broadcast: false,
    }
}
