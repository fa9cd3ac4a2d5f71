//! The root component, which owns the player and everything else that can change.
//!
//! Yew calls it in a cycle: `update` handles one message, `view` draws, and `rendered` follows once
//! the DOM has changed. While the player is active, `rendered` asks the browser for an animation
//! frame, which arrives as the next message. So a playing run keeps the cycle turning, and a paused
//! page does no work at all.
//!
//! Read `update` here first, and then `commands.rs`, which handles the messages for the player.
//! `drafts.rs` opens and saves the user's work, `navigation.rs` handles dialogs and presenting,
//! `layout.rs` assembles the page, and `listeners.rs` listens to the window.

mod commands;
mod drafts;
mod layout;
mod listeners;
mod navigation;

use std::cell::RefCell;
use std::rc::Rc;

use gloo_events::EventListener;
use gloo_render::{AnimationFrame, request_animation_frame};
use gloo_timers::callback::Timeout;
use yew::prelude::*;

use super::browser::budget::FrameBudget;
use super::browser::dom::{self, PageStatus};
use super::browser::storage::WebBrowser;
use super::dialogs::share::SharedLink;
use super::js::api::{self, OnScreen};
use super::js::frame;
use super::message::{PageMessage, PageSender, Playback, PlayerCommand};
use super::view::{AddDataDialog, Focus};
use crate::base::error::{Class, Error, Result};
use crate::draft::Draft;
use crate::draft::storage::{BrowserTab, DraftId, DraftLabel};
use crate::host::LoadedRun;
use crate::host::player::{Autoplay, DigestCheck, Player};
use crate::scenario::UpperTab;

/// How long a click may wait for the run to reach the playhead. Later frames do the rest.
const SEEK_BUDGET_MS: f64 = 40.0;

#[derive(Properties)]
pub struct AppProps {
    pub tab: Rc<BrowserTab<WebBrowser>>,
}

impl PartialEq for AppProps {
    fn eq(&self, other: &AppProps) -> bool {
        Rc::ptr_eq(&self.tab, &other.tab)
    }
}

pub struct App {
    send: PageSender,

    /// The browser tab, which keeps a draft for each entry of its history.
    tab: Rc<BrowserTab<WebBrowser>>,
    /// How many entries of the history have been visited.
    visits: u32,
    /// Whether the latest entry is still being read from storage.
    is_opening: bool,
    stored_drafts: Rc<[(DraftId, DraftLabel)]>,

    /// An error if the address is no link that Weir can read.
    player: Result<Player>,
    autoplay: Autoplay,
    digest_check: DigestCheck,

    focus: Focus,
    notice: Option<String>,
    /// The link that the Share dialog shows, while the dialog is open.
    shared_link: Option<SharedLink>,

    /// What `window.weir.report()` runs.
    on_screen: OnScreen,
    /// Whether a slide deck has made itself known.
    is_in_deck: bool,
    is_listening_to_parent: bool,

    // Dropping a frame request, a timer or a listener cancels it.
    next_frame: Option<AnimationFrame>,
    last_frame_ms: Option<f64>,
    frame_budget: FrameBudget,
    typing_timer: Option<Timeout>,
    _listeners: Vec<EventListener>,
}

fn no_scenario() -> Error {
    Class::WeirInvalidScenario.error("No scenario is on screen.")
}

impl Component for App {
    type Message = PageMessage;
    type Properties = AppProps;

    fn create(context: &Context<Self>) -> App {
        let send = PageSender::new(context.link().callback(|message| message));
        let tab = context.props().tab.clone();
        let listeners = listeners::install(&send, tab.clone());
        let on_screen = Rc::new(RefCell::new(Err(no_scenario())));
        api::install(on_screen.clone());

        let mut app = App {
            send,
            tab,
            visits: 0,
            is_opening: true,
            stored_drafts: Rc::default(),
            player: Err(no_scenario()),
            autoplay: Autoplay::default(),
            digest_check: DigestCheck::default(),
            focus: Focus::default(),
            notice: None,
            shared_link: None,
            on_screen,
            is_in_deck: false,
            is_listening_to_parent: false,
            next_frame: None,
            last_frame_ms: None,
            frame_budget: FrameBudget::default(),
            typing_timer: None,
            _listeners: listeners,
        };
        app.start_opening();
        app
    }

    /// Every message redraws the page.
    fn update(&mut self, _: &Context<Self>, message: PageMessage) -> bool {
        match message {
            PageMessage::Player(command) => self.command(command),

            PageMessage::OpenLink(fragment) => self.open_link(&fragment),
            PageMessage::HistoryMoved => self.start_opening(),
            PageMessage::Opened { visit, outcome } if visit == self.visits => self.arrive(*outcome),
            PageMessage::Opened { .. } => {}
            PageMessage::OpenScenario(scenario) => {
                self.open_unlinked(Draft::of_own(Rc::unwrap_or_clone(scenario)));
            }
            // The redraw is all that is needed: the header says whether the draft is saved.
            PageMessage::Flushed => {}
            PageMessage::ListDrafts => self.list_drafts(),
            PageMessage::DraftsListed(drafts) => self.stored_drafts = drafts,
            PageMessage::OpenDraft(id) => self.open_stored_draft(id),
            PageMessage::DeleteDraft(id) => self.delete_draft(id),

            PageMessage::FileChosen(file) => self.read_file(file),
            PageMessage::FileRead(upload) => self.open_upload(upload),
            PageMessage::AddData(upload) => self.focus.add_data = AddDataDialog::Open(upload),
            PageMessage::OpenShareDialog => self.open_share_dialog(),
            PageMessage::CloseShareDialog => self.close_share_dialog(),
            PageMessage::Export(file) => self.export(file),
            PageMessage::ShowNotice(notice) => self.set_notice(Some(notice)),
            PageMessage::DismissNotice => self.set_notice(None),

            PageMessage::Select(subject) if subject == self.focus.selected => {
                self.focus.selected = None;
            }
            PageMessage::Select(subject) => self.focus.selected = subject,
            PageMessage::ShowUpper(tab) => self.focus.upper = Some(tab),
            PageMessage::ShowLower(tab) => self.focus.lower = Some(tab),
            PageMessage::Explain(mode) => self.focus.explain = Some(mode),
            PageMessage::ShowPlanVersion { since_ms } => {
                self.focus.upper = Some(UpperTab::Main);
                self.command(PlayerCommand::Playback(Playback::Seek(since_ms)));
            }
            PageMessage::Present(panel) => self.present(panel),
            PageMessage::Theme(theme) => self.set_theme(theme),
            PageMessage::TurnStep(direction) => self.turn_step(direction),
            PageMessage::TurnPage(direction) => self.turn_page(direction),
            PageMessage::Escape => self.escape(),
        }
        true
    }

    fn view(&self, _: &Context<Self>) -> Html {
        match &self.player {
            _ if self.is_opening => html! { <div class="page" /> },
            Ok(player) => self.playground(player),
            Err(error) => self.refused_link(error),
        }
    }

    fn rendered(&mut self, _: &Context<Self>, _is_first_render: bool) {
        if self.is_opening {
            return;
        }
        self.frame_budget.end_drawing();
        self.publish_status();
        dom::set_theme(self.focus.presentation.theme);
        // The parent's first messages have been queued, because they need a player to act on.
        if !self.is_listening_to_parent {
            self.is_listening_to_parent = true;
            frame::listen(&self.send, &self.on_screen);
        }
        self.request_frame_if_active();
    }
}

impl App {
    /// Tells scripts outside the page what is on screen, and whether it is fully drawn.
    fn publish_status(&self) {
        let loaded = self.loaded_run();
        match &loaded {
            Ok(loaded) if loaded.timeline.is_at_playhead() => dom::set_status(PageStatus::Ready),
            Ok(_) => {}
            Err(_) => dom::set_status(PageStatus::Error),
        }
        *self.on_screen.borrow_mut() = loaded.map(|loaded| loaded.scenario.clone());
    }

    /// The run on screen, or why there is none.
    fn loaded_run(&self) -> Result<&LoadedRun> {
        let player = self.player.as_ref().map_err(Error::clone)?;
        player.loaded.as_ref().ok_or_else(|| {
            let refusal = player
                .problem()
                .expect("a scenario is either loaded or refused");
            refusal.clone()
        })
    }

    fn request_frame_if_active(&mut self) {
        let is_active = !self.focus.is_stopped && self.player.as_ref().is_ok_and(Player::is_active);
        if !is_active {
            // The time until the next frame is a pause, and must not move the playhead.
            self.last_frame_ms = None;
        } else if self.next_frame.is_none() {
            let send = self.send.clone();
            let on_frame = move |time_ms| send.emit(PlayerCommand::Frame { time_ms });
            self.next_frame = Some(request_animation_frame(on_frame));
        }
    }

    /// The page has one line for notices, which a warning about a link's digest shares.
    fn set_notice(&mut self, notice: Option<String>) {
        self.notice = notice;
        self.digest_check = DigestCheck::Settled;
    }
}
