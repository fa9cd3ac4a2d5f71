//! The bottom bar: play, step, speed and the timeline.

use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use super::browser;
use super::choice::use_choice;
use super::view::{PageMessage, PageView, maybe};
use crate::host::player::SPEED_EXPONENTS;
use crate::protocol::{Note, Tone};
use crate::scenario::link::Panel;
use crate::sim::Time;

const PLAY: &str = "M8 5v14l12-7z";
const PAUSE: &str = "M7 5h3.5v14H7zM13.5 5H17v14h-3.5z";
const BACK: &str = "M6 6h2v12H6zM18 6v12l-9-6z";
const FORWARD: &str = "M16 6h2v12h-2zM6 6v12l9-6z";

const TABLE: &str = "M4 5h16v3H4zM4 10.5h7v3H4zM13 10.5h7v3h-7zM4 16h7v3H4zM13 16h7v3h-7z";
const FULL_SCREEN: &str = "M5 5h5v2H7v3H5zM14 5h5v5h-2V7h-3zM5 14h2v3h3v2H5zM17 14h2v5h-5v-2h3z";
const PENCIL: &str = "M5 16v3h3l8.5-8.5-3-3zM14.6 6.4l3 3 1.7-1.7-3-3z";

/// How much of the timeline's length one letter of a mark's label takes, in percent.
const LETTER_SHARE: f64 = 0.9;
const LETTER_SHARE_PRESENTING: f64 = 1.5;
const MARKS_MAX: usize = 60;

pub fn view(view: &PageView<'_>) -> Html {
    let player = view.player;
    let button =
        |class: &'static str, label: &'static str, icon: &'static str, message: PageMessage| {
            icon_button(class, label, icon, view.on(message))
        };
    let (position, horizon) = (player.position_ms(), player.horizon_ms());
    let oninput = view.send.reform(|event: InputEvent| {
        PageMessage::Seek(
            event
                .target_unchecked_into::<HtmlInputElement>()
                .value_as_number() as u64,
        )
    });
    let is_working = player.loaded.is_some() && player.end_ms().is_none();
    html! {
        <footer class="transport">
            {button("button icon", "Previous event", BACK, PageMessage::StepToEvent { forward: false })}
            {button("play", if player.is_playing { "Pause" } else { "Play" }, if player.is_playing { PAUSE } else { PLAY }, PageMessage::Toggle)}
            {button("button icon", "Next event", FORWARD, PageMessage::StepToEvent { forward: true })}
            <div class="clock">
                <output aria-label="Simulated time" aria-live="off">{Time::from_millis(position).to_string()}</output>
                <Speed speed={player.speed()} send={view.send.clone()} />
            </div>
            <div class={classes!("timeline", is_working.then_some("working"))} style={format!("--played:{:.3}%", 100.0 * position as f64 / horizon as f64)}>
                <div class="marks" aria-hidden="true">{marks(view, horizon)}</div>
                <input type="range" aria-label="Timeline" min="0" max={horizon.to_string()} value={position.to_string()} {oninput} />
                if is_working {
                    {progress(view)}
                }
            </div>
            if let Some(panel) = view.focus.staging.present {
                {presenting(view, panel)}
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

/// How far the lookahead of a long run has got.
fn progress(view: &PageView<'_>) -> Html {
    let reached = Time::from_millis(view.player.horizon_ms());
    html! {
        <p class="ahead">
            if view.focus.is_stopped {
                {format!("stopped at {reached}")}
            } else {
                {format!("still running, at {reached}")}
                <button class="link" onclick={view.on(PageMessage::Stop)}>{"Stop"}</button>
            }
        </p>
    }
}

/// What stands in for the top bar in presentation mode.
fn presenting(view: &PageView<'_>, panel: Panel) -> Html {
    let (class, label, other) = match panel {
        Panel::View => ("button icon", "Show the details", Panel::Details),
        Panel::Details => ("button icon pressed", "Show the picture", Panel::View),
    };
    html! {
        <div class="presenting">
            {icon_button(class, label, TABLE, view.on(PageMessage::Present(Some(other))))}
            if browser::can_fill_screen() {
                {icon_button("button icon", "Full screen", FULL_SCREEN, Callback::from(|_| browser::toggle_full_screen()))}
            }
            {icon_button("button icon", "Open the editor", PENCIL, view.on(PageMessage::Present(None)))}
        </div>
    }
}

/// Labels go above the track, or below where that is taken. A crash or a re-plan chooses before
/// routine progress.
fn marks(view: &PageView<'_>, horizon_ms: u64) -> Html {
    let marked = || {
        view.player
            .loaded
            .iter()
            .flat_map(|loaded| loaded.timeline.milestones())
            .filter(|note| note.mark.is_some())
    };
    let is_routine = |note: &&Note| matches!(note.tone, Tone::Progress | Tone::Quiet);
    let stride = marked().count().div_ceil(MARKS_MAX).max(1);
    let letter_share = view
        .focus
        .staging
        .present
        .map_or(LETTER_SHARE, |_| LETTER_SHARE_PRESENTING);
    let mut rows: [Vec<(f64, f64)>; 2] = Default::default();
    let mark = |note: &Note| {
        let (label, at) = (
            note.mark.as_deref().unwrap_or_default(),
            100.0 * note.at.millis() as f64 / horizon_ms as f64,
        );
        let reach = (label.chars().count() + 1) as f64 * letter_share / 2.0;
        let is_free = |row: &[(f64, f64)]| {
            row.iter()
                .all(|(other, other_reach)| (at - other).abs() > reach + other_reach)
        };
        let row = rows
            .iter_mut()
            .zip(["above", "below"])
            .find(|(row, _)| is_free(row))
            .map(|(row, side)| {
                row.push((at, reach));
                html! { <b class={side}>{label}</b> }
            });
        let onclick = view.on(PageMessage::Seek(note.at.millis()));
        html! { <span class={note.tone.name()} style={format!("left:{at:.2}%")} {onclick}>{row.unwrap_or_default()}</span> }
    };
    marked()
        .filter(|note| !is_routine(note))
        .take(MARKS_MAX)
        .chain(marked().filter(is_routine).step_by(stride))
        .map(mark)
        .collect()
}

#[derive(Properties, PartialEq)]
struct SpeedProps {
    speed: f64,
    send: Callback<PageMessage>,
}

#[component]
fn Speed(SpeedProps { speed, send }: &SpeedProps) -> Html {
    let select = use_choice(speed.to_string());
    let onchange = maybe(send, |event: Event| {
        event
            .target_unchecked_into::<HtmlSelectElement>()
            .value()
            .parse()
            .ok()
            .map(PageMessage::Speed)
    });
    let option = |exponent: i32| {
        let (value, times) = (2_f64.powi(exponent), 1 << exponent.abs());
        let label = if exponent < 0 {
            format!("1/{times}×")
        } else {
            format!("{times}×")
        };
        html! { <option value={value.to_string()} >{label}</option> }
    };
    html! { <label>{"simulated ·"}<select ref={select} aria-label="Speed" {onchange}>{for SPEED_EXPONENTS.map(option)}</select></label> }
}
