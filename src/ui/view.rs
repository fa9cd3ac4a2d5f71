//! What each part of the page is given to draw itself from.
//!
//! The player says what the run is, and the [`Focus`] says which part of it the user is looking at.

use yew::Callback;

use super::browser::upload::Upload;
use super::message::{PageMessage, PageSender};
use crate::host::player::Player;
use crate::plan::ExplainMode;
use crate::protocol::Subject;
use crate::scenario::link::Presentation;
use crate::scenario::{LowerTab, UpperTab};

/// What the user has chosen to look at. None of it changes the run.
#[derive(Default)]
pub struct Focus {
    pub selected: Option<Subject>,
    /// The tabs that the user picked. Without a pick, the lesson's step decides.
    pub upper: Option<UpperTab>,
    pub lower: Option<LowerTab>,
    pub explain: Option<ExplainMode>,
    pub presentation: Presentation,
    /// Whether the user has halted a long run, so that no frames are requested.
    pub is_stopped: bool,
    pub add_data: AddDataDialog,
}

#[derive(Default)]
pub enum AddDataDialog {
    #[default]
    Closed,
    /// The dialog is open, with the data that has been dropped or pasted so far.
    Open(Option<Upload>),
}

/// All that a part of the page needs to draw itself.
pub struct PageView<'a> {
    pub player: &'a Player,
    pub focus: &'a Focus,
    /// What stands out: the selection, or else what the lesson's step points at.
    pub subject: Option<Subject>,
    pub send: &'a PageSender,
}

impl PageView<'_> {
    /// The tab that the user picked, or else the one that the lesson's step is about.
    pub fn upper_tab(&self) -> UpperTab {
        let of_step = self.player.current_step().and_then(|step| step.view);
        let usual = match self.player.loaded {
            Some(_) => UpperTab::Main,
            None => UpperTab::Data,
        };
        self.focus.upper.or(of_step).unwrap_or(usual)
    }

    /// The same for the lower panel, whose usual tab depends on the tabs that it offers.
    pub fn lower_tab(&self) -> Option<LowerTab> {
        let of_step = self.player.current_step().and_then(|step| step.details);
        self.focus.lower.or(of_step)
    }

    /// A listener that sends `message`.
    pub fn on<E: 'static>(&self, message: impl Into<PageMessage>) -> Callback<E> {
        self.send.on(message)
    }
}
