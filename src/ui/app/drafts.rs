//! Opening the draft that belongs to the address, and keeping it as it changes.

use super::{App, SEEK_BUDGET_MS};
use crate::base::error::{Class, Result};
use crate::draft::{Draft, DraftId, Opened};
use crate::host::player::{Autoplay, DigestCheck, Player};
use crate::scenario::link::{self, Staging, StartMode};
use crate::scenario::{Contrast, LowerTab, UpperTab};
use crate::ui::upload::{UTF_8, Upload};
use crate::ui::view::{Focus, PageMessage};
use crate::ui::{browser, budget, host, rescue};

/// A frame that cannot be seen gets no animation frames, and may yet be printed. So it works out
/// its picture at once.
const STILL_BUDGET_MS: f64 = 400.0;

impl App {
    /// Starts to open the entry that the browser is at. Until that is done, there is nothing that
    /// could be edited.
    pub(super) fn open(&mut self) {
        self.visits += 1;
        self.is_opening = true;
        self.player = Err(Class::WeirInvalidScenario.error("No scenario is on screen."));
        browser::clear_status();
        let (tab, visit, send) = (self.tab.clone(), self.visits, self.send.clone());
        wasm_bindgen_futures::spawn_local(async move {
            send.emit(PageMessage::Opened(visit, Box::new(tab.open().await)))
        });
    }

    pub(super) fn arrive(&mut self, opened: Result<Opened>) {
        let theme = self.focus.staging.theme;
        self.is_opening = false;
        self.focus = Focus::default();
        self.shared = None;
        self.notice = None;
        self.typing = None;
        let Opened {
            draft,
            view,
            has_lost_draft,
        } = match opened {
            Ok(opened) => opened,
            Err(refusal) => {
                self.player = Err(refusal);
                return self.list_drafts(None);
            }
        };
        self.flush();
        if theme.is_some() && view.staging.theme.is_none() {
            // Or a reload would lose it.
            self.tab.add_options(
                &Staging {
                    theme,
                    ..Staging::default()
                }
                .options(),
            );
        }
        if has_lost_draft {
            let notice = "Your edits to this page could not be found: they were deleted, expired \
                          or never stored. The drafts that this browser has are listed under \
                          Lessons.";
            self.notice = Some(notice.into());
        }
        let start = view.staging.start.filter(|start| *start != StartMode::Edit);
        let staging = Staging {
            start,
            theme: view.staging.theme.or(theme),
            ..view.staging
        };
        let upper = draft.file_mistake().map(|_| UpperTab::File).or(view.upper);
        self.focus = Focus {
            upper,
            lower: view.lower,
            staging,
            ..Focus::default()
        };

        rescue::keep(&draft, view.at_ms);
        let mut player = self.tab.guard(|| Player::new(draft, &view));
        player.catch_up(budget::for_the_next(SEEK_BUDGET_MS));
        self.cue = Autoplay::new(&mut player, &view, browser::prefers_reduced_motion());
        self.digest_check = DigestCheck::new(&player, view.digest);
        if host::is_framed() {
            self.cue
                .prepare(&mut player, budget::for_the_next(STILL_BUDGET_MS));
        }
        self.digest_check.update(&player);
        rescue::keep(player.draft(), Some(player.position_ms()));
        self.player = Ok(player);
    }

    /// Saves the draft, and makes the address follow its step.
    pub(super) fn keep(&self) {
        if let Ok(player) = &self.player {
            self.keep_draft(player.draft(), player.contrast());
        }
    }

    fn keep_draft(&self, draft: &Draft, compare: Option<Contrast>) {
        self.tab.keep(draft, compare, self.focus.staging);
        self.flush();
    }

    fn flush(&self) {
        let (tab, send) = (self.tab.clone(), self.send.clone());
        wasm_bindgen_futures::spawn_local(async move {
            tab.flush().await;
            send.emit(PageMessage::Flushed);
        });
    }

    /// Fetches the list of stored drafts, after deleting one if asked to.
    pub(super) fn list_drafts(&self, to_delete: Option<DraftId>) {
        let (tab, send) = (self.tab.clone(), self.send.clone());
        wasm_bindgen_futures::spawn_local(async move {
            if let Some(id) = to_delete
                && let Err(error) = tab.browser().delete_draft(&id).await
            {
                send.emit(PageMessage::Notice(Some(format!(
                    "The draft could not be deleted: {error}."
                ))));
            }
            send.emit(PageMessage::DraftsListed(
                tab.browser().drafts().await.into(),
            ));
        });
    }

    pub(super) fn take_in(&mut self, upload: Upload) {
        // A scenario file opens also with a mistake in it, since the File tab is where that can be
        // mended.
        let draft = if upload.has_extension("toml") {
            upload.text(UTF_8).map(Draft::of_file)
        } else if let Some(scenario) = upload.json_scenario() {
            scenario.map(Draft::of_own)
        } else {
            return self.focus.adding = Some(Some(upload));
        };
        match draft {
            Ok(draft) => self.replace(draft),
            Err(error) => {
                let place = error
                    .line
                    .map_or(String::new(), |line| format!(", line {line}"));
                self.notice = Some(format!("{}{place}: {}", upload.name, error.message));
            }
        }
    }

    /// Opens a scenario that has no link, in a new entry of the history.
    pub(super) fn replace(&mut self, draft: Draft) {
        self.visits += 1;
        self.focus.staging = Staging {
            theme: self.focus.staging.theme,
            ..Staging::default()
        };
        self.tab.push_draft();
        self.keep_draft(&draft, None);
        let lower = draft.shown().steps.is_empty().then_some(LowerTab::Result);
        let view = link::LinkView {
            lower,
            staging: self.focus.staging,
            ..link::LinkView::default()
        };
        self.arrive(Ok(Opened {
            draft,
            view,
            has_lost_draft: false,
        }));
    }
}
