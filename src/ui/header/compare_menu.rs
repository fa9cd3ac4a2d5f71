//! The Compare menu, which picks the one thing in which a second run differs from the first.
//!
//! It offers the likely differences as buttons, and any other setting through a form.

use yew::prelude::*;

use crate::base::settings::{Engine, REGISTRY, SettingInfo, SettingKind};
use crate::host::LoadedRun;
use crate::scenario::{Contrast, Scenario};
use crate::ui::lesson::knobs;
use crate::ui::message::{PageSender, RunChange};
use crate::ui::widgets::controls::value_in;
use crate::ui::widgets::select::SelectMenu;

/// What the run on screen can be compared with.
#[derive(Clone, PartialEq)]
pub struct CompareOptions {
    engine: Engine,
    offers: Vec<CompareOffer>,
}

/// A comparison that takes one click.
#[derive(Clone, PartialEq)]
struct CompareOffer {
    label: String,
    contrast: Contrast,
}

impl CompareOptions {
    /// Offers the run without its actions, and the other values of each knob that has only a few.
    pub fn of(loaded: &LoadedRun) -> CompareOptions {
        let engine = loaded.current().settings().engine();
        let mut offers = Vec::new();
        if !loaded.scenario.actions.is_empty() {
            offers.push(CompareOffer {
                label: "Without the actions".into(),
                contrast: Contrast::Undisturbed,
            });
        }
        offers.extend(other_choices(&loaded.scenario));
        for setting in knobs::offered(&loaded.scenario, engine) {
            let in_force = loaded.current().in_force(setting).unwrap_or_default();
            offers.extend(other_values(setting, in_force));
        }
        CompareOptions { engine, offers }
    }
}

fn other_choices(scenario: &Scenario) -> Vec<CompareOffer> {
    let mut offers = Vec::new();
    for (choice_number, choice) in scenario.choices.iter().enumerate() {
        // No option can be swapped in once that part of the script has been edited.
        let Some(chosen) = choice.chosen(scenario.source()) else {
            continue;
        };
        for (option_number, option) in choice.options.iter().enumerate() {
            if option != chosen {
                offers.push(CompareOffer {
                    label: format!("{}: {}", choice.label, option.name),
                    contrast: Contrast::Choice(choice_number, option_number),
                });
            }
        }
    }
    offers
}

fn other_values(setting: &SettingInfo, in_force: &str) -> Vec<CompareOffer> {
    let values: &[&str] = match setting.kind {
        SettingKind::Flag => &["true", "false"],
        SettingKind::Choice { known, .. } => known,
        _ => &[],
    };
    values
        .iter()
        .filter(|value| !value.eq_ignore_ascii_case(in_force))
        .map(|value| CompareOffer {
            label: format!("{}: {value}", setting.label),
            contrast: Contrast::Setting(setting.key.into(), value.to_string()),
        })
        .collect()
}

#[derive(Properties, PartialEq)]
pub struct CompareMenuProps {
    pub options: CompareOptions,
    pub send: PageSender,
}

#[component]
pub fn CompareMenu(CompareMenuProps { options, send }: &CompareMenuProps) -> Html {
    let chosen = use_state(|| 0);
    let value_field = use_node_ref();

    let settings: Vec<&SettingInfo> = REGISTRY
        .iter()
        .copied()
        .filter(|setting| setting.engine == options.engine)
        .collect();
    let keys: Vec<String> = settings.iter().map(|setting| setting.key.into()).collect();
    // The position may have been chosen among the settings of another engine.
    let position = (*chosen).min(settings.len() - 1);
    let setting = settings[position];

    let choose = chosen.setter();
    let onsubmit = send.reform({
        let value_field = value_field.clone();
        move |event: SubmitEvent| {
            event.prevent_default();
            let value = value_in(&value_field).trim().to_owned();
            RunChange::Compare(Some(Contrast::Setting(setting.key.into(), value)))
        }
    });
    let offer = |offer: &CompareOffer| {
        let onclick = send.on(RunChange::Compare(Some(offer.contrast.clone())));
        html! { <li><button {onclick}>{&offer.label}</button></li> }
    };
    html! {
        <details class="menu right">
            <summary class="button">{"Compare"}<span class="caret" /></summary>
            <div class="popover contrasts">
                <h2>{"Beside a run with"}</h2>
                <ul>{for options.offers.iter().map(offer)}</ul>
                <form {onsubmit}>
                    <SelectMenu label="A setting to differ in" options={keys} chosen={position}
                        onchange={move |position| choose.set(position)} />
                    <input ref={value_field} aria-label="Its other value"
                        placeholder={setting.kind.expected()} required=true spellcheck="false" />
                    <button class="button">{"Run both"}</button>
                </form>
            </div>
        </details>
    }
}
