//! Two runs on one clock: the menu that picks their difference, their pictures, and what came of
//! each.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::choice::Select;
use super::view::{PageMessage, PageView};
use super::{knobs, log, picture, tables};
use crate::base::error::Error;
use crate::base::settings::{Engine, REGISTRY, SettingInfo, SettingKind};
use crate::host::pictures::main_view;
use crate::host::player::{ComparedRun, LoadedRun, Player};
use crate::run::{TextRow, Timeline};
use crate::scenario::Contrast;

/// What one click compares with: the other values of each knob that has few, and no actions.
pub fn offers(player: &Player) -> Vec<(String, Contrast)> {
    let Some(LoadedRun {
        scenario, timeline, ..
    }) = &player.loaded
    else {
        return Vec::new();
    };
    let mut offers = Vec::from_iter(
        (!scenario.actions.is_empty())
            .then(|| ("Without the actions".into(), Contrast::Undisturbed)),
    );
    for (number, choice) in scenario.choices.iter().enumerate() {
        let others = choice.options.iter().enumerate().filter(|(_, option)| {
            choice
                .chosen(scenario.source())
                .is_some_and(|it| it != *option)
        });
        offers.extend(others.map(|(option, it)| {
            (
                format!("{}: {}", choice.label, it.name),
                Contrast::Choice(number, option),
            )
        }));
    }
    for setting in knobs::offered(scenario, timeline.current().settings().engine()) {
        let values = match setting.kind {
            SettingKind::Flag => &["true", "false"],
            SettingKind::Choice { known, .. } => known,
            _ => &[][..],
        };
        let in_force = timeline.current().in_force(setting).unwrap_or_default();
        let others = values
            .iter()
            .filter(|value| !value.eq_ignore_ascii_case(in_force));
        offers.extend(others.map(|value| {
            (
                format!("{}: {value}", setting.label),
                Contrast::Setting(setting.key.into(), value.to_string()),
            )
        }));
    }
    offers
}

#[derive(Properties, PartialEq)]
pub struct MenuProps {
    pub offers: Vec<(String, Contrast)>,
    pub engine: Engine,
    pub send: Callback<PageMessage>,
}

#[component]
pub fn Menu(
    MenuProps {
        offers,
        engine,
        send,
    }: &MenuProps,
) -> Html {
    let (chosen, value) = (use_state(|| 0), use_node_ref());
    let settings: Vec<&SettingInfo> = REGISTRY
        .iter()
        .copied()
        .filter(|setting| setting.engine == *engine)
        .collect();
    let (setting, field, choose) = (
        settings[(*chosen).min(settings.len() - 1)],
        value.clone(),
        chosen.setter(),
    );
    let onsubmit = send.reform(move |event: SubmitEvent| {
        event.prevent_default();
        let value = field
            .cast::<HtmlInputElement>()
            .map(|it| it.value())
            .unwrap_or_default();
        PageMessage::Compare(Some(Contrast::Setting(
            setting.key.into(),
            value.trim().into(),
        )))
    });
    let offer = |(words, contrast): &(String, Contrast)| {
        let message = PageMessage::Compare(Some(contrast.clone()));
        html! { <li><button onclick={send.reform(move |_| message.clone())}>{words}</button></li> }
    };
    let options: Vec<String> = settings
        .iter()
        .map(|setting| setting.key.to_owned())
        .collect();
    html! {
        <details class="menu right">
            <summary class="button">{"Compare"}<span class="caret" /></summary>
            <div class="popover contrasts">
                <h2>{"Beside a run with"}</h2>
                <ul>{for offers.iter().map(offer)}</ul>
                <form {onsubmit}>
                    <Select label="A setting to differ in" {options} chosen={*chosen} onchange={move |at| choose.set(at)} />
                    <input ref={value} aria-label="Its other value" placeholder={setting.kind.expected()} required=true spellcheck="false" />
                    <button class="button">{"Run both"}</button>
                </form>
            </div>
        </details>
    }
}

pub fn pictures(view: &PageView<'_>, loaded: &LoadedRun, rival: &ComparedRun) -> Html {
    let side = |letter: &'static str, name: &str, timeline: Result<&Timeline, &Error>| {
        let run = timeline.map(Timeline::current);
        let latest = run.ok().and_then(|run| {
            run.failure_note()
                .or_else(|| run.notes_since(run.note_count().saturating_sub(1)).last())
        });
        html! {
            <figure>
                <figcaption><b>{letter}</b>{name.to_owned()}</figcaption>
                {match timeline {
                    Ok(timeline) => picture::view(view, &main_view(timeline.current(), view.player.now_in(timeline))),
                    Err(refusal) => html! { <p class="problem" role="alert">{&refusal.message}</p> },
                }}
                if let Some(note) = latest {
                    <p class={classes!("latest", note.tone.name())}><strong>{&note.title}</strong>{" "}{log::unbroken(&note.why)}</p>
                }
            </figure>
        }
    };
    html! { <div class="rivals">{side("A", &rival.names[0], Ok(&loaded.timeline))}{side("B", &rival.names[1], rival.timeline.as_ref())}</div> }
}

pub fn differences(loaded: &LoadedRun, rival: &ComparedRun) -> Html {
    let Some(outcome) = &rival.outcome else {
        return html! { <p class="empty">{if rival.timeline.is_ok() { "Both runs have to end first…" } else { "B cannot run." }}</p> };
    };
    let figure = |(name, [one, other]): &(&str, [String; 2])| {
        html! { <tr class={(one != other).then_some("differs")}><td>{name.to_string()}</td><td>{one}</td><td>{other}</td></tr> }
    };
    let only = |caption: &'static str, rows: &[TextRow]| {
        let table = tables::table(
            tables::field_names(loaded.timeline.current()),
            rows.iter().take(tables::ROWS_SHOWN_MAX).cloned(),
        );
        (!rows.is_empty()).then(|| html! { <><p class="caption">{caption}</p>{table}</> })
    };
    html! {
        <div class="beside">
            <div>
                <table>
                    <thead><tr><th>{"At the end"}</th><th>{"A"}</th><th>{"B"}</th></tr></thead>
                    <tbody>{for outcome.figures.iter().map(figure)}</tbody>
                </table>
            </div>
            if let Some(verdict) = &outcome.verdict {
                <div class="rows">
                    <p class={classes!("verdict", if verdict.is_same { "progress" } else { "trouble" })}>
                        {if verdict.is_same { "Both end with the same rows." } else { "Their results differ." }}
                    </p>
                    {only("Only A has", &verdict.extra)}{only("Only B has", &verdict.missing)}
                </div>
            }
        </div>
    }
}
