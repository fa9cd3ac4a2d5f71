//! Moving about the page: the Share dialog, exports, presentation mode, and the keys that turn
//! pages and close things.

use gloo_timers::callback::Timeout;
use wasm_bindgen_futures::spawn_local;

use super::App;
use crate::host::player::{Player, StepDirection};
use crate::scenario::link::{LinkView, Panel, Theme};
use crate::ui::browser::dom;
use crate::ui::dialogs::share::SharedLink;
use crate::ui::export::{self, ExportFile};
use crate::ui::js::frame;
use crate::ui::message::{PageMessage, PlayerCommand, RunChange};
use crate::ui::view::AddDataDialog;

impl App {
    /// Runs what has been typed, pauses, and returns the fragment that opens what is on screen.
    fn pause_for_link(&mut self) -> Option<String> {
        if self.player.as_ref().is_ok_and(Player::has_unapplied_edit) {
            self.command(PlayerCommand::Change(RunChange::Apply));
        }
        let player = self.player.as_mut().ok()?;
        self.autoplay.hand_over();
        player.seek(player.position_ms());
        Some(player.share(LinkView {
            upper: self.focus.upper,
            lower: self.focus.lower,
            ..LinkView::default()
        }))
    }

    pub(super) fn open_share_dialog(&mut self) {
        let fragment = self.pause_for_link();
        self.shared_link = match (fragment, &self.player) {
            (Some(fragment), Ok(player)) => Some(SharedLink::new(&fragment, player)),
            _ => None,
        };
    }

    pub(super) fn close_share_dialog(&mut self) {
        if self.shared_link.take().is_some() {
            dom::focus("#share");
        }
    }

    pub(super) fn export(&mut self, file: ExportFile) {
        let Some(fragment) = self.pause_for_link() else {
            return;
        };
        let Ok(player) = &self.player else { return };
        // What was said of an earlier export does not hold for this one.
        self.notice = None;
        let saving = export::save(file, player, fragment);
        let send = self.send.clone();
        spawn_local(async move {
            if let Some(notice) = saving.await {
                send.emit(PageMessage::ShowNotice(notice));
            }
        });
    }

    pub(super) fn present(&mut self, panel: Option<Panel>) {
        self.focus.presentation.present = panel;
        self.restage();
    }

    pub(super) fn set_theme(&mut self, theme: Option<Theme>) {
        self.focus.presentation.theme = theme;
        self.restage();
    }

    /// The presentation is part of the address, so that it survives a reload.
    fn restage(&mut self) {
        self.shared_link = None;
        self.save();
    }

    /// Closes the innermost thing that is open: a dialog, a menu, the selection, and last
    /// presentation mode.
    pub(super) fn escape(&mut self) {
        if let AddDataDialog::Open(_) = self.focus.add_data {
            self.focus.add_data = AddDataDialog::Closed;
            // Until the modal dialog has gone, nothing outside it can take the focus.
            Timeout::new(0, || dom::focus("#add")).forget();
            return;
        }
        let has_closed_menu = dom::close_menus(None);
        if has_closed_menu || self.shared_link.is_some() {
            self.close_share_dialog();
        } else if self.focus.selected.is_some() {
            self.focus.selected = None;
        } else if self.focus.presentation.present.is_some() && !dom::is_framed() {
            // An embedded page, in contrast, stays as its author laid it out.
            self.present(None);
        }
    }

    /// A presenter's remote turns the slides around an embedded page, and elsewhere the lesson's
    /// steps.
    pub(super) fn turn_page(&self, direction: StepDirection) {
        if dom::is_framed() {
            frame::turn_slide(direction);
        } else {
            self.turn_step(direction);
        }
    }

    pub(super) fn turn_step(&self, direction: StepDirection) {
        let Ok(player) = &self.player else { return };
        let current = player.draft().step();
        let wanted = match direction {
            StepDirection::Back => current.checked_sub(1),
            StepDirection::Forward => current.checked_add(1),
        };
        if let Some(step) = wanted
            && step < player.scenario().steps.len()
        {
            self.send.emit(RunChange::GoToStep(step));
        }
    }
}
