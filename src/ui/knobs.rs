//! A control for each setting that the scenario offers, of the sort that the registry says it
//! needs.

use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use super::choice::use_choice;
use super::view::{PageMessage, PageView};
use crate::base::settings::{self, Engine, SettingInfo, SettingKind};
use crate::scenario::{Choice, Scenario};

fn usual(engine: Engine) -> [&'static SettingInfo; 4] {
    match engine {
        Engine::Spark => [
            &settings::ADAPTIVE,
            &settings::BROADCAST_THRESHOLD,
            &settings::COALESCE,
            &settings::SHUFFLE_PARTITIONS,
        ],
        Engine::Flink => [
            &settings::PARALLELISM,
            &settings::CHECKPOINT_INTERVAL,
            &settings::SINK_KIND,
            &settings::SOURCE_RATE,
        ],
        Engine::Processes => [
            &settings::MARKERS,
            &settings::FIFO,
            &settings::SCHEDULE,
            &settings::STARTERS,
        ],
    }
}

/// The scenario's own knobs, or with no knob or choice, the usual ones.
pub fn offered(scenario: &Scenario, engine: Engine) -> Vec<&'static SettingInfo> {
    let own: Vec<&'static SettingInfo> = scenario
        .knobs
        .iter()
        .filter_map(|key| SettingInfo::find(key))
        .collect();
    if own.is_empty() && scenario.choices.is_empty() {
        usual(engine).into()
    } else {
        own
    }
}

pub fn view(view: &PageView<'_>, engine: Engine) -> Html {
    let draft = view.player.scenario();
    let run = view
        .player
        .loaded
        .as_ref()
        .map(|loaded| loaded.timeline.current());
    let knob = |setting: &'static SettingInfo| {
        let in_force = run.and_then(|run| run.in_force(setting));
        let value = draft
            .settings
            .get(setting.key)
            .map(String::as_str)
            .or(in_force)
            .unwrap_or_default();
        let is_turned = draft.settings.contains_key(setting.key);
        html! { <Knob key={setting.key} name={setting.key} value={value.to_owned()} {is_turned} send={view.send.clone()} /> }
    };
    let swap = |choice: &Choice| {
        let chosen = choice
            .chosen(draft.source())
            .map(|option| option.name.clone());
        html! { <Swap key={choice.label.clone()} choice={choice.clone()} {chosen} send={view.send.clone()} /> }
    };
    let settings = offered(draft, engine);
    html! { <div class="knobs"><div>{for draft.choices.iter().map(swap)}</div><div>{for settings.into_iter().map(knob)}</div></div> }
}

#[derive(Properties, PartialEq)]
struct SwapProps {
    choice: Choice,
    /// `None` once that part of the script has been edited.
    chosen: Option<String>,
    send: Callback<PageMessage>,
}

#[component]
fn Swap(
    SwapProps {
        choice,
        chosen,
        send,
    }: &SwapProps,
) -> Html {
    let (select, label) = (
        use_choice(chosen.clone().unwrap_or_default()),
        choice.label.clone(),
    );
    let onchange = send.reform(move |event: Event| {
        PageMessage::Choose(
            label.clone(),
            event.target_unchecked_into::<HtmlSelectElement>().value(),
        )
    });
    html! {
        <div class="knob">
            <span>{&choice.label}<code>{"changes the script"}</code></span>
            <select ref={select} aria-label={choice.label.clone()} disabled={chosen.is_none()} {onchange}>
                <option value="" hidden=true>{"edited"}</option>
                {for choice.options.iter().map(|option| html! { <option value={option.name.clone()}>{&option.name}</option> })}
            </select>
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct KnobsProps {
    name: &'static str,
    value: String,
    /// Whether the knob overrides the script.
    is_turned: bool,
    send: Callback<PageMessage>,
}

/// The value of a setting, given the text in its field.
fn value_of(text: &str, kind: SettingKind) -> String {
    match (text.trim(), kind) {
        ("off", SettingKind::Size) => "-1".into(),
        ("off", SettingKind::Duration { .. }) => "0".into(),
        (text, _) => text.into(),
    }
}

/// Its own component, so that a frame of the run does not reset what is being typed into it.
#[component]
fn Knob(
    KnobsProps {
        name,
        value,
        is_turned,
        send,
    }: &KnobsProps,
) -> Html {
    let select = use_choice(value.to_lowercase());
    // The field keeps what is being typed, spaces and all, until that is set.
    let typed = use_state_eq(|| None::<String>);
    let (key, Some(setting)) = (*name, SettingInfo::find(name)) else {
        return Html::default();
    };
    let control = match setting.kind {
        SettingKind::Flag => {
            let on = value.eq_ignore_ascii_case("true");
            let onclick = send.reform(move |_| PageMessage::Set(key, (!on).to_string()));
            html! { <button class="switch" role="switch" aria-label={setting.label} aria-checked={on.to_string()} {onclick}>{if on { "on" } else { "off" }}</button> }
        }
        SettingKind::Choice { known, .. } => {
            let onchange = send.reform(move |event: Event| {
                PageMessage::Set(
                    key,
                    event.target_unchecked_into::<HtmlSelectElement>().value(),
                )
            });
            let option = |choice: &&'static str| {
                html! {
                    <option value={choice.to_lowercase()}>{choice.to_lowercase().replace('_', " ")}</option>
                }
            };
            html! { <select ref={select} aria-label={setting.label} {onchange}>{for known.iter().map(option)}</select> }
        }
        _ => {
            let text = (*typed).clone().unwrap_or_else(|| value.clone());
            let oninput = send.reform({
                let typed = typed.setter();
                move |event: InputEvent| {
                    let text = event.target_unchecked_into::<HtmlInputElement>().value();
                    let value = value_of(&text, setting.kind);
                    typed.set(Some(text));
                    PageMessage::TypeSetting(key, value)
                }
            });
            let onchange = send.reform(move |_: Event| {
                typed.set(None);
                PageMessage::FinishTyping
            });
            match setting.kind {
                // A list wraps, and Enter still ends it.
                SettingKind::Names | SettingKind::ByOperator(_) => {
                    let onkeydown = |event: KeyboardEvent| {
                        if event.key() == "Enter" {
                            event.prevent_default();
                            event
                                .target_unchecked_into::<web_sys::HtmlElement>()
                                .blur()
                                .ok();
                        }
                    };
                    html! { <textarea class="names" aria-label={setting.label} value={text} placeholder="none" spellcheck="false" {oninput} {onchange} {onkeydown} /> }
                }
                _ => {
                    html! { <input aria-label={setting.label} value={text} placeholder="off" spellcheck="false" {oninput} {onchange} /> }
                }
            }
        }
    };
    html! {
        <div class="knob" title={format!("{key}\n{}", setting.help)}>
            <span>
                <span>
                    {setting.label}
                    if *is_turned {
                        <button class="link" title="This knob overrides the script's SET"
                            onclick={send.reform(move |_| PageMessage::Set(key, String::new()))}>{"reset"}</button>
                    }
                </span>
                <code><bdi>{key}</bdi></code>
            </span>
            {control}
        </div>
    }
}
