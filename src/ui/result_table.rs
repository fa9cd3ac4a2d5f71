//! The result at the playhead. Of a long one, only the rows in sight are printed.

use std::rc::Rc;

use web_sys::Element;
use yew::prelude::*;

use super::tables::{ROWS_SHOWN_MAX, field_names, marked_table};
use super::view::{PageMessage, PageView};
use crate::base::sorting::Sorting;
use crate::base::units::{counted, thousands};
use crate::host::player::{ComparisonVerdict, LoadedRun};
use crate::run::Run;
use crate::scenario::Scenario;

/// A long table's rows have this height, and no more than so many are in sight.
const ROW_PIXELS: f64 = 26.0;
const ROWS_IN_SIGHT_MAX: usize = 60;
/// Browsers lay out nothing much taller, so past this a pixel scrolls further.
const SCROLL_PIXELS_MAX: f64 = 8e6;

/// Until the playhead has any rows to show, those that the run will end with are shown faintly.
pub fn view(view: &PageView<'_>, loaded: &LoadedRun) -> Html {
    let current = loaded.timeline.current();
    let ahead = loaded
        .timeline
        .finished()
        .filter(|_| current.rows_shown() == 0 && !current.is_over());
    let shown = ahead.unwrap_or(current);
    let snapshot = Snapshot {
        scenario: loaded.scenario.clone(),
        rows_shown: shown.rows_shown(),
        run: shown.clone(),
    };
    let state = match ahead {
        Some(_) => "to come, and none yet",
        None if current.is_over() => "",
        None => "so far",
    };
    html! {
        <div class={ahead.map(|_| "future")}>
            <ResultTable {snapshot} {state} verdict={loaded.verdict().cloned()} />
            if let (Some(end), false) = (view.player.end_ms(), current.is_over()) {
                <button class="link skip" onclick={view.on(PageMessage::Seek(end))}>{"Skip to the end ›"}</button>
            }
        </div>
    }
}

/// The table as it stands at the playhead.
pub fn table_so_far(loaded: &LoadedRun) -> Html {
    let run = loaded.timeline.current();
    let snapshot = Snapshot {
        scenario: loaded.scenario.clone(),
        rows_shown: run.rows_shown(),
        run: run.clone(),
    };
    html! { <ResultTable {snapshot} state="in the table that they leave" verdict={None::<ComparisonVerdict>} /> }
}

/// A run, equal to another as long as both have shown the same rows.
struct Snapshot {
    scenario: Rc<Scenario>,
    rows_shown: u64,
    run: Run,
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Snapshot) -> bool {
        Rc::ptr_eq(&self.scenario, &other.scenario) && self.rows_shown == other.rows_shown
    }
}

#[derive(Properties, PartialEq)]
struct ResultProps {
    snapshot: Snapshot,
    state: &'static str,
    verdict: Option<ComparisonVerdict>,
}

#[component]
fn ResultTable(
    ResultProps {
        snapshot,
        state,
        verdict,
    }: &ResultProps,
) -> Html {
    let first = use_state_eq(|| 0);
    let (count, mut rows) = snapshot.run.result(*first..*first + ROWS_SHOWN_MAX);
    let (extra, total) = (
        verdict.as_ref().map_or(&[][..], |verdict| &verdict.extra),
        format!("{} {state}", counted(count, "row")),
    );
    if count <= ROWS_SHOWN_MAX as u64 && *first == 0 {
        rows.order_by_key(|row| !extra.contains(row));
        let marks = if rows.first().is_some_and(|row| extra.contains(row)) {
            "; those that end up differing are first"
        } else {
            ""
        };
        let caption = total.trim_end().to_owned() + marks;
        return html! { <div class="result"><p class="caption">{caption}</p>{marked_table(field_names(&snapshot.run), rows, extra)}</div> };
    }
    rows.truncate(ROWS_IN_SIGHT_MAX);
    let scrolled = first.setter();
    let onscroll = move |event: Event| {
        let pane: Element = event.target_unchecked_into();
        let share = f64::from(pane.scroll_top())
            / f64::from((pane.scroll_height() - pane.client_height()).max(1));
        // The heading takes the room of one row.
        let in_sight = (f64::from(pane.client_height()) / ROW_PIXELS).floor() - 1.0;
        scrolled.set((share.min(1.0) * (count as f64 - in_sight)).round() as usize);
    };
    let height = format!(
        "height:{:.0}px",
        (ROW_PIXELS * (count + 1) as f64).min(SCROLL_PIXELS_MAX)
    );
    html! {
        <div class="result long">
            <p class="caption">{format!("{}, from row {}", total.trim_end(), thousands(*first as u64 + 1))}</p>
            <div class="pane" tabindex="0" role="region" aria-label="Rows of the result" {onscroll}>
                <div style={height}><div class="in-sight">{marked_table(field_names(&snapshot.run), rows, extra)}</div></div>
            </div>
        </div>
    }
}
