//! What each part of the page is given to draw itself, and the messages that it can send back.

use std::num::NonZeroU32;
use std::rc::Rc;

use yew::prelude::*;

use super::export::ExportFile;
use super::upload::Upload;
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::draft::{DraftId, DraftLabel, Opened};
use crate::formats::import::Import;
use crate::host::player::Player;
use crate::plan::ExplainMode;
use crate::protocol::{StageId, Subject};
use crate::scenario::link::{Panel, Staging, Theme};
use crate::scenario::{Action, Contrast, LowerTab, Scenario, UpperTab};

#[derive(Clone)]
pub enum PageMessage {
    Frame(f64),
    /// Opens this fragment in a new entry of the history, or with none the entry that the browser
    /// has moved to.
    Open(Option<String>),
    /// The entry has been read. The number tells it from an earlier one that the user has already
    /// left again.
    Opened(u32, Box<Result<Opened>>),
    /// The database has taken the draft, or refused it.
    Flushed,
    /// Asks for the drafts in the database, which then arrive as [`PageMessage::DraftsListed`].
    ListDrafts,
    DraftsListed(Rc<[(DraftId, DraftLabel)]>),
    OpenDraft(DraftId),
    DeleteDraft(DraftId),
    Play(bool),
    /// Halts a long run, lookahead and all, until the next verb.
    Stop,
    OnSlide(bool),
    InSight(bool),
    TurnPage {
        forward: bool,
    },
    Toggle,
    Seek(u64),
    StepToEvent {
        forward: bool,
    },
    Nudge(f64),
    Speed(f64),
    GoToStep(usize),
    RestoreStep,
    EditSetup(String),
    EditQuery(String),
    EditFile(String, Option<String>),
    /// The whole of it, as TOML.
    EditScenario(String),
    AddStep(Option<LowerTab>),
    Dropped(web_sys::File),
    Uploaded(Upload),
    /// Opens the dialog, with what it is to show.
    AddData(Option<Upload>),
    AddTable(Rc<Import>),
    /// Opens another scenario. Back returns to this one.
    Replace(Rc<Scenario>),
    Compare(Option<Contrast>),
    Apply,
    Set(&'static str, String),
    /// What a knob's field holds so far. Like other typing, it runs after a pause.
    TypeSetting(&'static str, String),
    /// Runs what has been typed, unless it is running already.
    FinishTyping,
    ToggleRule(String),
    Slow(StageId, NonZeroU32),
    /// Its time is set to the playhead's.
    Act(Action),
    /// The label of a choice, and the name of an option.
    Choose(String, String),
    Undo,
    /// `None` calls the search off.
    FindFailure(Option<Invariant>),
    Select(Option<Subject>),
    ShowUpper(UpperTab),
    ShowLower(LowerTab),
    Explain(ExplainMode),
    /// Shows the plan that took effect at this time.
    ShowVersion(u64),
    Share(bool),
    Export(ExportFile),
    /// Something that went wrong outside the run, or `None` to put it away.
    Notice(Option<String>),
    Present(Option<Panel>),
    Theme(Option<Theme>),
    /// To the next step of the lesson, or the one before.
    TurnStep {
        forward: bool,
    },
    Escape,
}

/// What the user has chosen to look at. None of it changes the run.
#[derive(Default)]
pub struct Focus {
    pub selected: Option<Subject>,
    pub upper: Option<UpperTab>,
    pub lower: Option<LowerTab>,
    pub explain: Option<ExplainMode>,
    pub staging: Staging,
    pub is_stopped: bool,
    /// `Some` while the Add data dialog is open.
    pub adding: Option<Option<Upload>>,
}

/// All that a part of the page needs to draw itself.
pub struct PageView<'a> {
    pub player: &'a Player,
    pub focus: &'a Focus,
    /// What stands out: the selection, or else what the step points at.
    pub subject: Option<Subject>,
    pub send: &'a Callback<PageMessage>,
}

impl PageView<'_> {
    /// The tab that the user chose, or else the one that the lesson's step is about.
    pub fn upper_tab(&self) -> UpperTab {
        let of_step = || self.player.current_step()?.view;
        self.focus
            .upper
            .or_else(of_step)
            .unwrap_or(if self.player.loaded.is_some() {
                UpperTab::Main
            } else {
                UpperTab::Data
            })
    }

    pub fn lower_tab(&self) -> Option<LowerTab> {
        self.focus
            .lower
            .or_else(|| self.player.current_step()?.details)
    }

    /// A listener that sends `message`.
    pub fn on<E: 'static>(&self, message: PageMessage) -> Callback<E> {
        self.send.reform(move |_| message.clone())
    }
}

/// A listener that sends the message, if any, that `choose` makes of an event.
pub fn maybe<E: 'static>(
    send: &Callback<PageMessage>,
    choose: impl Fn(E) -> Option<PageMessage> + 'static,
) -> Callback<E> {
    let send = send.clone();
    Callback::from(move |event: E| {
        choose(event)
            .into_iter()
            .for_each(|message| send.emit(message))
    })
}
