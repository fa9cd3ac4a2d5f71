//! Opening the draft that belongs to the address, and saving it as it changes.
//!
//! The browser's database answers later, so opening has two halves: [`App::start_opening`] asks,
//! and [`App::arrive`] handles the answer.

use wasm_bindgen_futures::spawn_local;

use super::{App, SEEK_BUDGET_MS, no_scenario};
use crate::base::error::Result;
use crate::draft::Draft;
use crate::draft::storage::{DraftId, OpenedEntry};
use crate::host::player::{Autoplay, DigestCheck, Player};
use crate::scenario::link::{LinkView, Presentation, StartMode, Theme};
use crate::scenario::{Contrast, LowerTab, UpperTab};
use crate::ui::browser::upload::{UTF_8, Upload};
use crate::ui::browser::{budget, dom, rescue};
use crate::ui::message::PageMessage;
use crate::ui::view::{AddDataDialog, Focus};

/// An embedded page that is out of sight gets no animation frames, and may yet be printed. So it
/// works out its picture at once, for up to this long.
const STILL_BUDGET_MS: f64 = 400.0;

const LOST_DRAFT: &str = "Your edits to this page could not be found: they were deleted, expired \
                          or never stored. The drafts that this browser has are listed under \
                          Lessons.";

impl App {
    pub(super) fn open_link(&mut self, fragment: &str) {
        self.tab.push(fragment);
        self.start_opening();
    }

    pub(super) fn open_stored_draft(&mut self, id: DraftId) {
        self.tab.push_stored_draft(id);
        self.start_opening();
    }

    /// Starts to open the entry of the history that the browser is at. Until that is done, there is
    /// no player, so that no edit can land in the wrong entry.
    pub(super) fn start_opening(&mut self) {
        self.visits += 1;
        self.is_opening = true;
        self.player = Err(no_scenario());
        dom::clear_status();

        let visit = self.visits;
        let tab = self.tab.clone();
        let send = self.send.clone();
        spawn_local(async move {
            let outcome = Box::new(tab.open().await);
            send.emit(PageMessage::Opened { visit, outcome });
        });
    }

    /// Puts an entry that has been read on screen. Of the page's own state, only the theme carries
    /// over from the previous entry.
    pub(super) fn arrive(&mut self, outcome: Result<OpenedEntry>) {
        let previous_theme = self.focus.presentation.theme;
        self.is_opening = false;
        self.focus = Focus::default();
        self.shared_link = None;
        self.notice = None;
        self.typing_timer = None;

        let opened = match outcome {
            Ok(opened) => opened,
            Err(refusal) => {
                self.player = Err(refusal);
                self.list_drafts();
                return;
            }
        };
        self.flush();
        if previous_theme.is_some() && opened.view.presentation.theme.is_none() {
            // The theme goes into the address, or a reload would lose it.
            self.tab.add_to_address(only_theme(previous_theme));
        }
        if opened.has_lost_draft {
            self.notice = Some(LOST_DRAFT.into());
        }
        self.focus = initial_focus(&opened, previous_theme);
        self.start_player(opened.draft, opened.view);
    }

    fn start_player(&mut self, draft: Draft, view: LinkView) {
        // Planning may panic, so the draft goes to the rescue first.
        rescue::keep(&draft, view.at_ms);
        let mut player = self.tab.guard(|| Player::new(draft, &view));
        player.catch_up(budget::for_the_next(SEEK_BUDGET_MS));

        self.autoplay = Autoplay::new(&mut player, &view, dom::motion_preference());
        self.digest_check = DigestCheck::new(&player, view.digest);
        if dom::is_framed() {
            self.autoplay
                .prepare(&mut player, budget::for_the_next(STILL_BUDGET_MS));
        }
        self.digest_check.update(&player);
        rescue::keep(player.draft(), Some(player.position_ms()));
        self.player = Ok(player);
    }

    /// Opens a draft that has no link, in a new entry of the history.
    pub(super) fn open_unlinked(&mut self, draft: Draft) {
        self.visits += 1;
        self.focus.presentation = only_theme(self.focus.presentation.theme);
        self.tab.push_draft();
        self.save_draft(&draft, None);

        let is_lesson = !draft.shown().steps.is_empty();
        let view = LinkView {
            lower: (!is_lesson).then_some(LowerTab::Result),
            presentation: self.focus.presentation,
            ..LinkView::default()
        };
        self.arrive(Ok(OpenedEntry {
            draft,
            view,
            has_lost_draft: false,
        }));
    }

    /// Saves the draft, and makes the address follow its step.
    pub(super) fn save(&self) {
        if let Ok(player) = &self.player {
            self.save_draft(player.draft(), player.contrast());
        }
    }

    fn save_draft(&self, draft: &Draft, contrast: Option<Contrast>) {
        self.tab.save(draft, contrast, self.focus.presentation);
        self.flush();
    }

    /// Writes what has been saved through to the database, in the background.
    fn flush(&self) {
        let tab = self.tab.clone();
        let send = self.send.clone();
        spawn_local(async move {
            tab.flush().await;
            send.emit(PageMessage::Flushed);
        });
    }

    pub(super) fn list_drafts(&self) {
        let tab = self.tab.clone();
        let send = self.send.clone();
        spawn_local(async move {
            let drafts = tab.browser().drafts().await;
            send.emit(PageMessage::DraftsListed(drafts.into()));
        });
    }

    pub(super) fn delete_draft(&self, id: DraftId) {
        let tab = self.tab.clone();
        let send = self.send.clone();
        spawn_local(async move {
            if let Err(error) = tab.browser().delete_draft(&id).await {
                let notice = format!("The draft could not be deleted: {error}.");
                send.emit(PageMessage::ShowNotice(notice));
            }
            let drafts = tab.browser().drafts().await;
            send.emit(PageMessage::DraftsListed(drafts.into()));
        });
    }

    pub(super) fn read_file(&self, file: web_sys::File) {
        let send = self.send.clone();
        spawn_local(async move {
            match Upload::read(file).await {
                Ok(upload) => send.emit(PageMessage::FileRead(upload)),
                Err(error) => send.emit(PageMessage::ShowNotice(error.into_message())),
            }
        });
    }

    /// Opens a file as a scenario if it is one, and otherwise offers it as data for a table.
    pub(super) fn open_upload(&mut self, upload: Upload) {
        // A TOML file opens even with a mistake in it, since the File tab is where to correct it.
        let draft = if upload.has_extension("toml") {
            upload.text(UTF_8).map(Draft::of_file)
        } else if let Some(scenario) = upload.json_scenario() {
            scenario.map(Draft::of_own)
        } else {
            self.focus.add_data = AddDataDialog::Open(Some(upload));
            return;
        };
        match draft {
            Ok(draft) => self.open_unlinked(draft),
            Err(error) => {
                let line = error
                    .line
                    .map(|line| format!(", line {line}"))
                    .unwrap_or_default();
                self.notice = Some(format!("{}{line}: {}", upload.name, error.message));
            }
        }
    }
}

fn only_theme(theme: Option<Theme>) -> Presentation {
    Presentation {
        theme,
        ..Presentation::default()
    }
}

fn initial_focus(opened: &OpenedEntry, previous_theme: Option<Theme>) -> Focus {
    let view = &opened.view;
    let has_file_mistake = opened.draft.file_mistake().is_some();
    let presentation = Presentation {
        // Waiting for an edit holds for this one opening, and must not stay in the address.
        start: view
            .presentation
            .start
            .filter(|start| *start != StartMode::Edit),
        theme: view.presentation.theme.or(previous_theme),
        ..view.presentation
    };
    Focus {
        upper: if has_file_mistake {
            Some(UpperTab::File)
        } else {
            view.upper
        },
        lower: view.lower,
        presentation,
        ..Focus::default()
    }
}
