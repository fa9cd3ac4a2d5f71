//! The controls that change a scenario without editing its text.
//!
//! A *knob* overrides one setting, and the registry of settings says which kind of control it
//! needs. A *choice* swaps one part of the script for another.

use web_sys::HtmlElement;
use yew::prelude::*;

use crate::base::settings::{self, Engine, SettingInfo, SettingKind};
use crate::scenario::{Choice, Scenario};
use crate::ui::message::{PageSender, RunChange, Typing};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::{input_value, select_value, textarea_value};
use crate::ui::widgets::select::use_selected_value;

/// The settings that get a knob: the scenario's own, or the usual ones if it names no knob and no
/// choice.
pub fn offered(scenario: &Scenario, engine: Engine) -> Vec<&'static SettingInfo> {
    let own: Vec<_> = scenario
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

pub fn view(view: &PageView<'_>, engine: Engine) -> Html {
    let scenario = view.player.scenario();
    let choice_menu = |choice: &Choice| {
        let chosen = choice
            .chosen(scenario.source())
            .map(|option| option.name.clone());
        html! {
            <ChoiceMenu key={choice.label.clone()} choice={choice.clone()} {chosen}
                send={view.send.clone()} />
        }
    };
    let knob = |setting: &'static SettingInfo| {
        let overridden = scenario.settings.get(setting.key).map(String::as_str);
        let in_force = view
            .player
            .current_run()
            .and_then(|run| run.in_force(setting));
        let value = overridden.or(in_force).unwrap_or_default().to_owned();
        html! {
            <Knob key={setting.key} {setting} {value} is_turned={overridden.is_some()}
                send={view.send.clone()} />
        }
    };
    html! {
        <div class="knobs">
            <div>{for scenario.choices.iter().map(choice_menu)}</div>
            <div>{for offered(scenario, engine).into_iter().map(knob)}</div>
        </div>
    }
}

#[derive(Properties, PartialEq)]
struct ChoiceMenuProps {
    choice: Choice,
    /// The option that the script has, or `None` once that part of the script has been edited.
    chosen: Option<String>,
    send: PageSender,
}

#[component]
fn ChoiceMenu(props: &ChoiceMenuProps) -> Html {
    let select = use_selected_value(props.chosen.clone().unwrap_or_default());
    let label = props.choice.label.clone();
    let onchange = props.send.reform(move |event: Event| RunChange::Choose {
        label: label.clone(),
        option: select_value(&event),
    });
    let options = props.choice.options.iter().map(|option| {
        html! { <option value={option.name.clone()}>{&option.name}</option> }
    });
    html! {
        <div class="knob">
            <span>{&props.choice.label}<code>{"changes the script"}</code></span>
            <select ref={select} aria-label={props.choice.label.clone()}
                disabled={props.chosen.is_none()} {onchange}>
                <option value="" hidden=true>{"edited"}</option>
                {for options}
            </select>
        </div>
    }
}

#[derive(Properties)]
struct KnobProps {
    setting: &'static SettingInfo,
    value: String,
    /// Whether the knob overrides the script.
    is_turned: bool,
    send: PageSender,
}

impl PartialEq for KnobProps {
    fn eq(&self, other: &KnobProps) -> bool {
        self.setting.key == other.setting.key
            && self.value == other.value
            && self.is_turned == other.is_turned
    }
}

/// This is a component of its own, so that a frame of the run does not reset what is being typed.
#[component]
fn Knob(props: &KnobProps) -> Html {
    let select = use_selected_value(props.value.to_lowercase());
    let typed = use_state_eq(|| None::<String>);

    let setting = props.setting;
    let control = match setting.kind {
        SettingKind::Flag => switch(props),
        SettingKind::Choice { known, .. } => menu(props, known, select),
        _ => text_field(props, typed),
    };
    let reset = props.send.on(RunChange::Set {
        key: setting.key,
        value: String::new(),
    });
    html! {
        <div class="knob" title={format!("{}\n{}", setting.key, setting.help)}>
            <span>
                <span>
                    {setting.label}
                    if props.is_turned {
                        <button class="link" title="This knob overrides the script's SET"
                            onclick={reset}>
                            {"reset"}
                        </button>
                    }
                </span>
                <code><bdi>{setting.key}</bdi></code>
            </span>
            {control}
        </div>
    }
}

fn switch(props: &KnobProps) -> Html {
    let is_on = props.value.eq_ignore_ascii_case("true");
    let flip = RunChange::Set {
        key: props.setting.key,
        value: (!is_on).to_string(),
    };
    html! {
        <button class="switch" role="switch" aria-label={props.setting.label}
            aria-checked={is_on.to_string()} onclick={props.send.on(flip)}>
            {if is_on { "on" } else { "off" }}
        </button>
    }
}

fn menu(props: &KnobProps, values: &[&str], select: NodeRef) -> Html {
    let key = props.setting.key;
    let onchange = props.send.reform(move |event: Event| RunChange::Set {
        key,
        value: select_value(&event),
    });
    let option = |value: &&str| {
        let value = value.to_lowercase();
        let label = value.replace('_', " ");
        html! { <option {value}>{label}</option> }
    };
    html! {
        <select ref={select} aria-label={props.setting.label} {onchange}>
            {for values.iter().map(option)}
        </select>
    }
}

/// The field shows `typed`, spaces and all, while the user is typing, and the setting's value at
/// other times.
fn text_field(props: &KnobProps, typed: UseStateHandle<Option<String>>) -> Html {
    let setting = props.setting;
    let is_list = matches!(
        setting.kind,
        SettingKind::Names | SettingKind::ByOperator(_)
    );
    let value = (*typed).clone().unwrap_or_else(|| props.value.clone());

    let remember = typed.setter();
    let oninput = props.send.reform(move |event: InputEvent| {
        let text = if is_list {
            textarea_value(&event)
        } else {
            input_value(&event)
        };
        let value = setting_value(&text, setting.kind);
        remember.set(Some(text));
        Typing::Setting {
            key: setting.key,
            value,
        }
    });
    let onchange = props.send.reform(move |_: Event| {
        typed.set(None);
        RunChange::FinishTyping
    });
    if is_list {
        // A list may be long, so its field wraps.
        html! {
            <textarea class="names" aria-label={setting.label} {value} placeholder="none"
                spellcheck="false" {oninput} {onchange} onkeydown={finish_on_enter} />
        }
    } else {
        html! {
            <input aria-label={setting.label} {value} placeholder="off" spellcheck="false"
                {oninput} {onchange} />
        }
    }
}

/// Makes Enter end the typing in a `textarea`, as it does in an `input`.
fn finish_on_enter(event: KeyboardEvent) {
    if event.key() == "Enter" {
        event.prevent_default();
        event.target_unchecked_into::<HtmlElement>().blur().ok();
    }
}

/// Translates "off" into the value that turns a size or a duration off.
fn setting_value(text: &str, kind: SettingKind) -> String {
    match (text.trim(), kind) {
        ("off", SettingKind::Size) => "-1".into(),
        ("off", SettingKind::Duration { .. }) => "0".into(),
        (text, _) => text.into(),
    }
}
