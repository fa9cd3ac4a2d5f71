//! The bottom bar: play, step, speed and the timeline.
//!
//! The timeline is a range input, with a mark above it for each notable event. While the lookahead
//! is still running, the timeline grows with it.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::browser::dom;
use super::message::{PageMessage, PageSender, Playback, PlayerCommand};
use super::view::PageView;
use super::widgets::controls::{link_button, select_value};
use super::widgets::select::use_selected_value;
use crate::host::player::{SPEED_EXPONENTS, StepDirection};
use crate::protocol::{Note, Tone};
use crate::scenario::link::Panel;
use crate::sim::Time;

// The icons are SVG paths in a square of 24 units.
const PLAY: &str = "M8 5v14l12-7z";
const PAUSE: &str = "M7 5h3.5v14H7zM13.5 5H17v14h-3.5z";
const BACK: &str = "M6 6h2v12H6zM18 6v12l-9-6z";
const FORWARD: &str = "M16 6h2v12h-2zM6 6v12l9-6z";
const TABLE: &str = "M4 5h16v3H4zM4 10.5h7v3H4zM13 10.5h7v3h-7zM4 16h7v3H4zM13 16h7v3h-7z";
const FULL_SCREEN: &str = "M5 5h5v2H7v3H5zM14 5h5v5h-2V7h-3zM5 14h2v3h3v2H5zM17 14h2v5h-5v-2h3z";
const PENCIL: &str = "M5 16v3h3l8.5-8.5-3-3zM14.6 6.4l3 3 1.7-1.7-3-3z";

/// How much of the timeline's length one letter of a mark's label takes, in percent.
const LETTER_PERCENT: f64 = 0.9;
const LETTER_PERCENT_PRESENTING: f64 = 1.5;
/// The timeline has at most this many marks of routine progress, and as many of other events.
const MARKS_MAX: usize = 60;

pub fn view(view: &PageView<'_>) -> Html {
    let player = view.player;
    let step = |direction| view.on(Playback::StepToEvent(direction));
    let toggle = view.on(Playback::Toggle);
    let play_or_pause = if player.is_playing {
        icon_button("play", "Pause", PAUSE, toggle)
    } else {
        icon_button("play", "Play", PLAY, toggle)
    };
    let clock = Time::from_millis(player.position_ms()).to_string();
    html! {
        <footer class="transport">
            {icon_button("button icon", "Previous event", BACK, step(StepDirection::Back))}
            {play_or_pause}
            {icon_button("button icon", "Next event", FORWARD, step(StepDirection::Forward))}
            <div class="clock">
                <output aria-label="Simulated time" aria-live="off">{clock}</output>
                <SpeedMenu speed={player.speed()} send={view.send.clone()} />
            </div>
            {timeline(view)}
            if let Some(panel) = view.focus.presentation.present {
                {presentation_buttons(view, panel)}
            }
        </footer>
    }
}

fn icon_button(
    class: &'static str,
    label: &'static str,
    icon: &'static str,
    onclick: Callback<MouseEvent>,
) -> Html {
    html! {
        <button {class} aria-label={label} title={label} {onclick}>
            <svg viewBox="0 0 24 24" aria-hidden="true"><path d={icon} /></svg>
        </button>
    }
}

fn timeline(view: &PageView<'_>) -> Html {
    let position_ms = view.player.position_ms();
    let horizon_ms = view.player.horizon_ms();
    let is_looking_ahead = view.player.loaded.is_some() && view.player.end_ms().is_none();
    let class = classes!("timeline", is_looking_ahead.then_some("working"));
    let style = format!("--played:{:.3}%", percent_of(position_ms, horizon_ms));
    let oninput = view.send.reform(|event: InputEvent| {
        let slider: HtmlInputElement = event.target_unchecked_into();
        Playback::Seek(slider.value_as_number() as u64)
    });
    html! {
        <div {class} {style}>
            <div class="marks" aria-hidden="true">{marks(view, horizon_ms)}</div>
            <input type="range" aria-label="Timeline" min="0" max={horizon_ms.to_string()}
                value={position_ms.to_string()} {oninput} />
            if is_looking_ahead {
                {lookahead_progress(view)}
            }
        </div>
    }
}

fn percent_of(at_ms: u64, horizon_ms: u64) -> f64 {
    100.0 * at_ms as f64 / horizon_ms as f64
}

fn lookahead_progress(view: &PageView<'_>) -> Html {
    let reached = view.player.horizon();
    html! {
        <p class="ahead">
            if view.focus.is_stopped {
                {format!("stopped at {reached}")}
            } else {
                {format!("still running, at {reached}")}
                {link_button("Stop", view.on(Playback::Stop))}
            }
        </p>
    }
}

fn marks(view: &PageView<'_>, horizon_ms: u64) -> Html {
    let mut labels = MarkLabels::new(match view.focus.presentation.present {
        Some(_) => LETTER_PERCENT_PRESENTING,
        None => LETTER_PERCENT,
    });
    let mut marks = Vec::new();
    for note in notes_to_mark(view.player.milestones()) {
        let text = note.mark.as_deref().unwrap_or_default();
        let at_percent = percent_of(note.at.millis(), horizon_ms);
        let label = match labels.place(text, at_percent) {
            Some(side) => html! { <b class={side}>{text}</b> },
            None => Html::default(),
        };
        let style = format!("left:{at_percent:.2}%");
        let onclick = view.on(Playback::Seek(note.at.millis()));
        marks.push(html! { <span class={note.tone.name()} {style} {onclick}>{label}</span> });
    }
    marks.into_iter().collect()
}

/// Picks the events to mark. Crashes and re-plans come first, so that they get the first choice of
/// room for their labels. Routine progress is thinned out evenly.
fn notes_to_mark(milestones: &[Note]) -> impl Iterator<Item = &Note> {
    let marked = milestones.iter().filter(|note| note.mark.is_some());
    let is_routine = |note: &&Note| matches!(note.tone, Tone::Progress | Tone::Quiet);
    let stride = marked.clone().count().div_ceil(MARKS_MAX).max(1);
    let notable = marked
        .clone()
        .filter(move |note| !is_routine(note))
        .take(MARKS_MAX);
    notable.chain(marked.filter(is_routine).step_by(stride))
}

/// Finds room for the labels of the marks, first come, first served.
struct MarkLabels {
    letter_percent: f64,
    above: Vec<LabelExtent>,
    below: Vec<LabelExtent>,
}

/// Where a label lies along the timeline, in percent of its length.
struct LabelExtent {
    centre: f64,
    half_width: f64,
}

impl LabelExtent {
    fn is_clear_of(&self, other: &LabelExtent) -> bool {
        (self.centre - other.centre).abs() > self.half_width + other.half_width
    }
}

impl MarkLabels {
    fn new(letter_percent: f64) -> MarkLabels {
        MarkLabels {
            letter_percent,
            above: Vec::new(),
            below: Vec::new(),
        }
    }

    /// Takes room above the track, or else below it, and returns the class of that side. Returns
    /// `None` if both are taken, and the mark then goes without its label.
    fn place(&mut self, text: &str, centre: f64) -> Option<&'static str> {
        // One more letter keeps two labels apart.
        let half_width = (text.chars().count() + 1) as f64 * self.letter_percent / 2.0;
        let extent = LabelExtent { centre, half_width };
        for (row, side) in [(&mut self.above, "above"), (&mut self.below, "below")] {
            if row.iter().all(|other| extent.is_clear_of(other)) {
                row.push(extent);
                return Some(side);
            }
        }
        None
    }
}

/// The buttons that stand in for the top bar in presentation mode.
fn presentation_buttons(view: &PageView<'_>, panel: Panel) -> Html {
    let show = |panel| view.on(PageMessage::Present(Some(panel)));
    let swap_panel = match panel {
        Panel::View => icon_button(
            "button icon",
            "Show the details",
            TABLE,
            show(Panel::Details),
        ),
        Panel::Details => icon_button(
            "button icon pressed",
            "Show the picture",
            TABLE,
            show(Panel::View),
        ),
    };
    let fill_screen = Callback::from(|_| dom::toggle_full_screen());
    let leave = view.on(PageMessage::Present(None));
    html! {
        <div class="presenting">
            {swap_panel}
            if dom::can_fill_screen() {
                {icon_button("button icon", "Full screen", FULL_SCREEN, fill_screen)}
            }
            {icon_button("button icon", "Open the editor", PENCIL, leave)}
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct SpeedMenuProps {
    speed: f64,
    send: PageSender,
}

#[component]
fn SpeedMenu(SpeedMenuProps { speed, send }: &SpeedMenuProps) -> Html {
    let select = use_selected_value(speed.to_string());
    let onchange = send.filter_reform(|event: Event| {
        let speed = select_value(&event).parse().ok()?;
        Some(PlayerCommand::Speed(speed))
    });
    html! {
        <label>
            {"simulated ·"}
            <select ref={select} aria-label="Speed" {onchange}>
                {for SPEED_EXPONENTS.map(speed_option)}
            </select>
        </label>
    }
}

fn speed_option(exponent: i32) -> Html {
    let factor = 1 << exponent.abs();
    let label = if exponent < 0 {
        format!("1/{factor}×")
    } else {
        format!("{factor}×")
    };
    html! { <option value={2_f64.powi(exponent).to_string()}>{label}</option> }
}
