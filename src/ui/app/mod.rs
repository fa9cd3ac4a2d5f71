//! The root component. It owns the player, turns clicks and keys into its verbs, and draws a frame
//! while it is active.

mod drafts;
mod verbs;

use std::cell::RefCell;
use std::rc::Rc;

use gloo_events::{EventListener, EventListenerOptions};
use gloo_render::{AnimationFrame, request_animation_frame};
use gloo_timers::callback::Timeout;
use wasm_bindgen::JsCast;
use yew::prelude::*;

use super::add_data::AddData;
use super::export::{self, ExportFile};
use super::header::{Gallery, Header};
use super::share_dialog::SharedLink;
use super::storage::WebBrowser;
use super::upload::Upload;
use super::view::{Focus, PageMessage, PageView};
use super::{
    api, browser, budget, compare, draft_list, host, inspector, keys, lesson, panels, transport,
};
use crate::base::error::{Class, Result};
use crate::draft::{Draft, DraftId, DraftLabel, Safety, Tab};
use crate::host::player::{Autoplay, DigestCheck, Player, completion};
use crate::scenario::UpperTab;
use crate::scenario::link::{self, Panel, Staging, StartMode};

const SEEK_BUDGET_MS: f64 = 40.0;

#[derive(Properties)]
pub struct AppProps {
    pub tab: Rc<Tab<WebBrowser>>,
}

impl PartialEq for AppProps {
    fn eq(&self, other: &AppProps) -> bool {
        Rc::ptr_eq(&self.tab, &other.tab)
    }
}

pub struct App {
    tab: Rc<Tab<WebBrowser>>,
    /// How many entries of the history have been visited, and whether the latest is still being
    /// read from storage.
    visits: u32,
    is_opening: bool,
    is_listening_to_host: bool,
    stored_drafts: Rc<[(DraftId, DraftLabel)]>,
    /// An error if the address is no link that Weir can read.
    player: Result<Player>,
    focus: Focus,
    cue: Autoplay,
    /// Whether a slide deck has made itself known.
    is_in_deck: bool,
    digest_check: DigestCheck,
    notice: Option<String>,
    /// The link that the open Share dialog shows.
    shared: Option<SharedLink>,
    send: Callback<PageMessage>,
    on_screen: api::OnScreen,
    next_frame: Option<AnimationFrame>,
    last_frame_ms: Option<f64>,
    frame_budget: budget::FrameBudget,
    typing: Option<Timeout>,
    _listeners: [EventListener; 7],
}

/// The page follows its own links, so that a lesson opens afresh also when the address already
/// names it.
fn follow_link(click: &Event) -> Option<PageMessage> {
    let mouse = click.dyn_ref::<MouseEvent>()?;
    let asks_for_new_tab = mouse.ctrl_key() || mouse.meta_key() || mouse.shift_key();
    let anchor = browser::around(click, "a[href^='#']").filter(|_| !asks_for_new_tab)?;
    Some(PageMessage::Open(anchor.get_attribute("href")))
}

/// Makes the browser ask first, if leaving would lose an edit.
fn warn_before_leaving(tab: Rc<Tab<WebBrowser>>) -> EventListener {
    let options = EventListenerOptions::enable_prevent_default();
    EventListener::new_with_options(
        &gloo_utils::window(),
        "beforeunload",
        options,
        move |event| {
            if tab.safety() != Safety::Saved {
                event.prevent_default();
            }
        },
    )
}

impl Component for App {
    type Message = PageMessage;
    type Properties = AppProps;

    fn create(context: &Context<Self>) -> App {
        let (send, window) = (
            context.link().callback(|message| message),
            gloo_utils::window(),
        );
        let on_address = send.clone();
        // An event that has a message has no other effect.
        let intercept = |kind, meaning: fn(&Event) -> Option<PageMessage>| {
            let send = send.clone();
            EventListener::new_with_options(
                &window,
                kind,
                EventListenerOptions::enable_prevent_default(),
                move |event| {
                    if let Some(message) = meaning(event) {
                        event.prevent_default();
                        send.emit(message);
                    }
                },
            )
        };
        let listeners = [
            EventListener::new(&window, "click", browser::after_click),
            EventListener::new(&window, "popstate", move |_| {
                on_address.emit(PageMessage::Open(None))
            }),
            warn_before_leaving(context.props().tab.clone()),
            intercept("click", follow_link),
            intercept("drop", |event| {
                let files = event.dyn_ref::<DragEvent>()?.data_transfer()?.files()?;
                match files.length() {
                    2.. => Some(PageMessage::Notice(Some(
                        "Drop one file at a time, so that its table can be checked.".into(),
                    ))),
                    _ => files.get(0).map(PageMessage::Dropped),
                }
            }),
            // Unless this is refused, the browser opens a dropped file in the page's place.
            EventListener::new_with_options(
                &window,
                "dragover",
                EventListenerOptions::enable_prevent_default(),
                Event::prevent_default,
            ),
            intercept("keydown", |event| event.dyn_ref().and_then(keys::shortcut)),
        ];
        let nothing = Class::WeirInvalidScenario.error("No scenario is on screen.");
        let on_screen = Rc::new(RefCell::new(Err(nothing.clone())));
        api::install(on_screen.clone());
        let mut app = App {
            tab: context.props().tab.clone(),
            visits: 0,
            is_opening: true,
            is_listening_to_host: false,
            stored_drafts: Rc::default(),
            player: Err(nothing),
            focus: Focus::default(),
            cue: Autoplay::default(),
            is_in_deck: false,
            digest_check: DigestCheck::default(),
            notice: None,
            shared: None,
            send,
            on_screen,
            next_frame: None,
            last_frame_ms: None,
            frame_budget: budget::FrameBudget::default(),
            typing: None,
            _listeners: listeners,
        };
        app.open();
        app
    }

    fn update(&mut self, _: &Context<Self>, message: PageMessage) -> bool {
        match message {
            PageMessage::Open(fragment) => {
                fragment.inspect(|fragment| self.tab.push(fragment));
                self.open();
            }
            PageMessage::Opened(visit, opened) if visit == self.visits => self.arrive(*opened),
            PageMessage::Opened(..) | PageMessage::Flushed => {}
            PageMessage::ListDrafts => self.list_drafts(None),
            PageMessage::DeleteDraft(id) => self.list_drafts(Some(id)),
            PageMessage::DraftsListed(drafts) => self.stored_drafts = drafts,
            PageMessage::OpenDraft(id) => {
                self.tab.push_stored_draft(id);
                self.open();
            }
            PageMessage::Select(subject) => {
                self.focus.selected = subject.filter(|_| self.focus.selected != subject)
            }
            PageMessage::ShowUpper(tab) => self.focus.upper = Some(tab),
            PageMessage::ShowLower(tab) => self.focus.lower = Some(tab),
            PageMessage::Explain(mode) => self.focus.explain = Some(mode),
            PageMessage::ShowVersion(since_ms) => {
                self.focus.upper = Some(UpperTab::Main);
                self.drive(PageMessage::Seek(since_ms));
            }
            PageMessage::GoToStep(_) => {
                // A step chooses its own view, except for someone who is writing it.
                (self.focus.upper, self.focus.lower) =
                    (self.focus.upper.filter(|tab| *tab == UpperTab::File), None);
                self.drive(message);
            }
            PageMessage::Share(false) => self.close_dialog(),
            PageMessage::Share(true) => self.share(),
            PageMessage::Export(file) => self.export(file),
            PageMessage::Notice(notice) => {
                (self.notice, self.digest_check) = (notice, DigestCheck::Settled)
            }
            PageMessage::Present(panel) => self.present(panel),
            PageMessage::Theme(theme) => {
                self.focus.staging.theme = theme;
                self.present(self.focus.staging.present);
            }
            PageMessage::Dropped(file) => {
                let send = self.send.clone();
                wasm_bindgen_futures::spawn_local(async move {
                    send.emit(Upload::read(file).await.map_or_else(
                        |error| PageMessage::Notice(Some(error.into_message())),
                        PageMessage::Uploaded,
                    ))
                });
            }
            PageMessage::Uploaded(upload) => self.take_in(upload),
            PageMessage::AddData(upload) => self.focus.adding = Some(upload),
            PageMessage::Replace(scenario) => {
                self.replace(Draft::of_own(Rc::unwrap_or_clone(scenario)))
            }
            PageMessage::AddTable(_) => {
                (self.focus.adding, self.focus.upper) = (None, Some(UpperTab::Data));
                self.drive(message);
            }
            PageMessage::Compare(_) => {
                browser::close_menus(None);
                (self.focus.upper, self.focus.lower, self.focus.selected) =
                    (Some(UpperTab::Main), None, None);
                self.drive(message);
            }
            PageMessage::TurnStep { forward } => self.turn_step(forward),
            PageMessage::Escape => self.escape(),
            PageMessage::TurnPage { forward } => self.turn_page(forward),
            PageMessage::OnSlide(_) => {
                self.is_in_deck = true;
                self.drive(message);
            }
            message => self.drive(message),
        }
        true
    }

    fn view(&self, _: &Context<Self>) -> Html {
        if self.is_opening {
            return html! { <div class="page" /> };
        }
        let scenario = self.player.as_ref().ok().map(Player::scenario);
        let is_edited = self
            .player
            .as_ref()
            .is_ok_and(|player| player.draft().is_edited());
        let text = |text: Option<&String>| text.cloned().map(AttrValue::from);
        let of_run = |player: &Player| {
            Some((
                player
                    .loaded
                    .as_ref()?
                    .timeline
                    .current()
                    .settings()
                    .engine(),
                compare::offers(player),
            ))
        };
        let contrasts = self.player.as_ref().ok().and_then(of_run);
        let header = html! {
            <Header topic={text(scenario.and_then(|open| open.topic.as_ref()))} title={text(scenario.and_then(|open| open.title.as_ref()))}
                can_share={scenario.is_some()} {contrasts} theme={self.focus.staging.theme} safety={is_edited.then(|| self.tab.safety())}
                drafts={self.stored_drafts.clone()} shared={self.shared.clone()} send={self.send.clone()} />
        };
        let header =
            html! { <>{header}{self.focus.adding.clone().map(|upload| self.add_data(upload))}</> };
        match &self.player {
            Ok(player) => {
                let subject = self.focus.selected.or_else(|| player.highlighted());
                let view = PageView {
                    player,
                    focus: &self.focus,
                    subject,
                    send: &self.send,
                };
                let Staging {
                    present,
                    bare,
                    start,
                    ..
                } = self.focus.staging;
                let class = classes!(
                    "page",
                    present.map(|panel| if panel == Panel::View {
                        "present"
                    } else {
                        "present details"
                    }),
                    bare.then_some("bare"),
                    player.rival.as_ref().map(|_| "comparing"),
                    self.focus.selected.map(|_| "inspecting"),
                    (self.is_in_deck || start == Some(StartMode::Slide)).then_some("in-deck"),
                );
                html! {
                    <div {class}>
                        if present.is_none() {
                            {header}
                        }
                        {lesson::view(&view)}{panels::view(&view)}{inspector::view(&view)}{transport::view(&view)}
                        if let Some(notice) = self.notice.as_deref().or(self.digest_check.warning()) {
                            <p class="notice" role="alert">
                                {notice}<button class="link" onclick={view.on(PageMessage::Notice(None))}>{"Dismiss"}</button>
                            </p>
                        }
                    </div>
                }
            }
            Err(error) => html! {
                <div class="page">
                    {header}
                    <main class="refused" role="alert">
                        <h1>{"This link cannot be opened"}</h1>
                        <p>{&error.message}</p>
                        {draft_list::view(&self.stored_drafts, &self.send)}
                        <p>{"Meanwhile, there are the lessons:"}</p>
                        <Gallery />
                    </main>
                </div>
            },
        }
    }

    fn rendered(&mut self, _: &Context<Self>, _: bool) {
        if self.is_opening {
            return;
        }
        self.frame_budget.end_drawing();
        let on_screen = self
            .player
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|player| match (&player.loaded, player.problem()) {
                (None, Some(refusal)) => Err(refusal.clone()),
                (loaded, _) => Ok(loaded
                    .as_ref()
                    .expect("a scenario is either loaded or refused")),
            });
        match &on_screen {
            Ok(loaded) if loaded.timeline.is_at_playhead() => browser::set_status("ready"),
            Ok(_) => {}
            Err(_) => browser::set_status("error"),
        }
        *self.on_screen.borrow_mut() = on_screen.map(|loaded| loaded.scenario.clone());

        browser::set_theme(self.focus.staging.theme);
        if !std::mem::replace(&mut self.is_listening_to_host, true) {
            host::listen(&self.send, &self.on_screen);
        }

        if self.focus.is_stopped || !self.player.as_ref().is_ok_and(Player::is_active) {
            self.last_frame_ms = None;
        } else if self.next_frame.is_none() {
            let send = self.send.clone();
            self.next_frame = Some(request_animation_frame(move |time_ms| {
                send.emit(PageMessage::Frame(time_ms))
            }));
        }
    }
}

impl App {
    fn add_data(&self, upload: Option<Upload>) -> Html {
        let player = self.player.as_ref().ok();
        let host = player.and_then(|player| {
            let dialect = player.loaded.as_ref()?.timeline.current().script()?.dialect;
            let declared = completion::declared(
                player.scenario().mode.engine(),
                player.draft().script().setup(),
            )
            .into_iter();
            let tables = declared
                .filter(|it| it.sort == completion::SuggestionKind::Table)
                .map(|it| it.text);
            let files = player
                .scenario()
                .files
                .keys()
                .filter_map(|name| name.strip_suffix(".csv"))
                .map(str::to_owned);
            Some((dialect, tables.chain(files).collect()))
        });
        html! { <AddData {upload} {host} is_lesson={player.is_some_and(|it| !it.scenario().steps.is_empty())} send={self.send.clone()} /> }
    }

    /// Pauses, and gives the fragment that opens what is on screen.
    fn link(&mut self) -> Option<String> {
        if self.player.as_ref().is_ok_and(Player::has_unapplied_edit) {
            self.drive(PageMessage::Apply);
        }
        let player = self.player.as_mut().ok()?;
        self.cue.hand_over();
        player.seek(player.position_ms());
        Some(player.share(link::LinkView {
            upper: self.focus.upper,
            lower: self.focus.lower,
            ..link::LinkView::default()
        }))
    }

    fn share(&mut self) {
        let fragment = self.link();
        let player = self.player.as_ref().ok();
        self.shared = fragment
            .zip(player)
            .map(|(fragment, player)| SharedLink::new(&fragment, player));
    }

    fn export(&mut self, file: ExportFile) {
        let (Some(fragment), Ok(player)) = (self.link(), &self.player) else {
            return;
        };
        // What was said of an earlier export does not hold for this one.
        self.notice = None;
        let (saving, send) = (export::save(file, player, fragment), self.send.clone());
        wasm_bindgen_futures::spawn_local(async move {
            if let Some(notice) = saving.await {
                send.emit(PageMessage::Notice(Some(notice)));
            }
        });
    }

    fn present(&mut self, panel: Option<Panel>) {
        self.focus.staging.present = panel;
        self.shared = None;
        self.keep();
    }

    fn close_dialog(&mut self) {
        self.shared
            .take()
            .and_then(|_| browser::find("#share"))
            .map(|button| button.focus());
    }

    /// Closes the innermost thing that is open. An embed stays as its author laid it out.
    fn escape(&mut self) {
        if self.focus.adding.take().is_some() {
            // Until the dialog has gone, nothing outside it can have the focus.
            Timeout::new(0, || {
                drop(browser::find("#add").map(|button| button.focus()))
            })
            .forget();
        } else if browser::close_menus(None) || self.shared.is_some() {
            self.close_dialog();
        } else if self.focus.selected.take().is_none()
            && self.focus.staging.present.is_some()
            && !host::is_framed()
        {
            self.present(None);
        }
    }

    /// A presenter's remote turns the slides around a frame, and elsewhere the lesson's steps.
    fn turn_page(&self, forward: bool) {
        if host::is_framed() {
            return host::turn_slide(forward);
        }
        self.turn_step(forward);
    }

    fn turn_step(&self, forward: bool) {
        let Ok(player) = &self.player else { return };
        let step = player
            .draft()
            .step()
            .checked_add_signed(if forward { 1 } else { -1 });
        if let Some(step) = step.filter(|step| *step < player.scenario().steps.len()) {
            self.send.emit(PageMessage::GoToStep(step));
        }
    }
}
