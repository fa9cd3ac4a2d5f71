//! The result at the playhead.
//!
//! A short result is an ordinary table. A long one may have millions of rows, so only the rows in
//! sight are drawn, inside an empty box that is as tall as all of them and gives the scrollbar its
//! size.

use std::rc::Rc;

use web_sys::Element;
use yew::prelude::*;

use crate::base::sorting::Sorting;
use crate::base::units::{counted, thousands};
use crate::host::LoadedRun;
use crate::host::comparison::ComparisonVerdict;
use crate::run::{Run, TextRow};
use crate::scenario::Scenario;
use crate::ui::message::Playback;
use crate::ui::view::PageView;
use crate::ui::widgets::table::{ROWS_SHOWN_MAX, column_names, table};

/// The height that the stylesheet gives each row of a long table.
const ROW_PIXELS: f64 = 26.0;
const ROWS_IN_SIGHT_MAX: usize = 60;
/// Browsers lay out nothing much taller than this. Past it, a pixel scrolls by more rows instead.
const SCROLL_PIXELS_MAX: f64 = 8e6;

pub fn view(view: &PageView<'_>, loaded: &LoadedRun) -> Html {
    let current = loaded.current();
    // Until the playhead has any rows to show, the rows that the run will end with are shown
    // faintly.
    let has_no_rows_yet = current.rows_shown() == 0 && !current.is_over();
    let future = if has_no_rows_yet {
        loaded.timeline.finished()
    } else {
        None
    };
    let qualifier = match future {
        Some(_) => "to come, and none yet",
        None if current.is_over() => "",
        None => "so far",
    };
    let result = ShownResult::new(loaded, future.unwrap_or(current));
    let skip_to_ms = if current.is_over() {
        None
    } else {
        view.player.end_ms()
    };
    html! {
        <div class={future.map(|_| "future")}>
            <ResultTable {result} {qualifier} verdict={loaded.verdict().cloned()} />
            if let Some(end_ms) = skip_to_ms {
                <button class="link skip" onclick={view.on(Playback::Seek(end_ms))}>
                    {"Skip to the end ›"}
                </button>
            }
        </div>
    }
}

/// The table that a stream's changes add up to at the playhead.
pub fn materialized_table(loaded: &LoadedRun) -> Html {
    let result = ShownResult::new(loaded, loaded.current());
    html! {
        <ResultTable {result} qualifier="in the table that they leave"
            verdict={None::<ComparisonVerdict>} />
    }
}

/// A run whose result is drawn.
struct ShownResult {
    scenario: Rc<Scenario>,
    rows_shown: u64,
    run: Run,
}

impl ShownResult {
    fn new(loaded: &LoadedRun, run: &Run) -> ShownResult {
        ShownResult {
            scenario: loaded.scenario.clone(),
            rows_shown: run.rows_shown(),
            run: run.clone(),
        }
    }
}

/// A scenario always emits the same rows in the same order, so their number identifies a result.
impl PartialEq for ShownResult {
    fn eq(&self, other: &ShownResult) -> bool {
        Rc::ptr_eq(&self.scenario, &other.scenario) && self.rows_shown == other.rows_shown
    }
}

#[derive(Properties, PartialEq)]
struct ResultTableProps {
    result: ShownResult,
    /// What follows the number of rows in the caption, as in "12 rows so far".
    qualifier: &'static str,
    /// The rows that the verdict finds to be extra are marked.
    verdict: Option<ComparisonVerdict>,
}

#[component]
fn ResultTable(props: &ResultTableProps) -> Html {
    let first_row = use_state_eq(|| 0);
    let run = &props.result.run;
    let (row_count, mut rows) = run.result(*first_row..*first_row + ROWS_SHOWN_MAX);
    let extra: &[TextRow] = props.verdict.as_ref().map_or(&[], |verdict| &verdict.extra);
    let total = format!("{} {}", counted(row_count, "row"), props.qualifier);
    let total = total.trim_end();
    if row_count <= ROWS_SHOWN_MAX as u64 && *first_row == 0 {
        return short_table(run, rows, extra, total);
    }

    rows.truncate(ROWS_IN_SIGHT_MAX);
    let caption = format!("{total}, from row {}", thousands(*first_row as u64 + 1));
    let height = (ROW_PIXELS * (row_count + 1) as f64).min(SCROLL_PIXELS_MAX);
    let onscroll = move |event: Event| {
        first_row.set(first_row_in_sight(
            &event.target_unchecked_into(),
            row_count,
        ));
    };
    html! {
        <div class="result long">
            <p class="caption">{caption}</p>
            <div class="pane" tabindex="0" role="region" aria-label="Rows of the result" {onscroll}>
                <div style={format!("height:{height:.0}px")}>
                    <div class="in-sight">{table(column_names(run), rows, extra)}</div>
                </div>
            </div>
        </div>
    }
}

fn short_table(run: &Run, mut rows: Vec<TextRow>, extra: &[TextRow], total: &str) -> Html {
    rows.order_by_key(|row| !extra.contains(row));
    let mut caption = total.to_owned();
    if rows.first().is_some_and(|row| extra.contains(row)) {
        caption += "; those that end up differing are first";
    }
    html! {
        <div class="result">
            <p class="caption">{caption}</p>
            {table(column_names(run), rows, extra)}
        </div>
    }
}

/// Goes by how far along the scrollbar is and not by pixels, since the pane's height is capped.
fn first_row_in_sight(pane: &Element, row_count: u64) -> usize {
    let scrollable_pixels = (pane.scroll_height() - pane.client_height()).max(1);
    let share = (f64::from(pane.scroll_top()) / f64::from(scrollable_pixels)).min(1.0);
    // The heading takes the room of one row.
    let rows_in_sight = (f64::from(pane.client_height()) / ROW_PIXELS).floor() - 1.0;
    (share * (row_count as f64 - rows_in_sight)).round() as usize
}
