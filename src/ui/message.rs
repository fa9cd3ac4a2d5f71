//! Everything that can happen to the page, as data.
//!
//! No component changes anything itself. A click, a key, an animation frame and an answer from
//! storage each become a [`PageMessage`], which the root component handles. The messages that are
//! for the player are [`PlayerCommand`]s, grouped by what the page has to do around them.

use std::num::NonZeroU32;
use std::rc::Rc;

use yew::Callback;

use super::browser::upload::Upload;
use super::export::ExportFile;
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::draft::storage::{DraftId, DraftLabel, OpenedEntry};
use crate::formats::import::Import;
use crate::host::player::StepDirection;
use crate::plan::ExplainMode;
use crate::protocol::{StageId, Subject};
use crate::scenario::link::{Panel, Theme};
use crate::scenario::{Action, Contrast, LowerTab, Scenario, UpperTab};

#[derive(Clone)]
pub enum PageMessage {
    Player(PlayerCommand),

    /// Opens a link's fragment in a new entry of the browser's history.
    OpenLink(String),
    /// The browser has moved to another entry of its history.
    HistoryMoved,
    /// An entry of the history has been read. `visit` tells it from an earlier entry that the user
    /// has already left.
    Opened {
        visit: u32,
        outcome: Box<Result<OpenedEntry>>,
    },
    /// Opens a scenario that has no link. The browser's Back button returns to the current one.
    OpenScenario(Rc<Scenario>),
    /// The database has stored the draft, or has refused it.
    Flushed,
    /// Asks for the drafts in the database, which then arrive as [`PageMessage::DraftsListed`].
    ListDrafts,
    DraftsListed(Rc<[(DraftId, DraftLabel)]>),
    OpenDraft(DraftId),
    DeleteDraft(DraftId),

    /// The user has dropped or picked a file. Its bytes then arrive as [`PageMessage::FileRead`].
    FileChosen(web_sys::File),
    FileRead(Upload),
    /// Opens the Add data dialog, with the data that it is to show.
    AddData(Option<Upload>),
    OpenShareDialog,
    CloseShareDialog,
    Export(ExportFile),
    /// Reports something that went wrong outside the run.
    ShowNotice(String),
    DismissNotice,

    /// Selects a subject. Selecting the same subject again clears the selection.
    Select(Option<Subject>),
    ShowUpper(UpperTab),
    ShowLower(LowerTab),
    Explain(ExplainMode),
    /// Shows the version of the physical plan that took effect at this time.
    ShowPlanVersion {
        since_ms: u64,
    },
    /// Enters presentation mode with one panel, or leaves it.
    Present(Option<Panel>),
    Theme(Option<Theme>),
    /// Goes to the next step of the lesson, or to the previous one.
    TurnStep(StepDirection),
    /// A key of a presenter's remote control.
    TurnPage(StepDirection),
    /// Closes the innermost thing that is open.
    Escape,
}

/// A message for the player.
#[derive(Clone)]
pub enum PlayerCommand {
    /// The browser is about to draw a frame, at this time by its own clock.
    Frame {
        time_ms: f64,
    },
    /// A slide deck has moved to the slide that embeds the page, or away from it.
    OnSlide(bool),
    /// The embedded page has been scrolled into sight, or out of it.
    InSight(bool),
    /// Sets the speed, in simulated seconds per second.
    Speed(f64),
    Playback(Playback),
    Typing(Typing),
    Change(RunChange),
}

/// Moves the playhead, and leaves the scenario as it is.
#[derive(Clone, Copy)]
pub enum Playback {
    Play,
    Pause,
    Toggle,
    /// Halts a long run and its lookahead, until the user's next command.
    Stop,
    /// Goes to this simulated millisecond.
    Seek(u64),
    StepToEvent(StepDirection),
    /// Moves as far as playing would in this much real time, which may be negative.
    Nudge {
        wall_ms: f64,
    },
}

/// The text of a field so far. It is saved at once, but runs only after a pause in the typing.
#[derive(Clone)]
pub enum Typing {
    /// The statements before the query.
    Setup(String),
    Query(String),
    /// A data file. A `text` of `None` removes the file.
    DataFile {
        name: String,
        text: Option<String>,
    },
    /// The whole scenario, as TOML.
    ScenarioFile(String),
    Setting {
        key: &'static str,
        value: String,
    },
}

/// A command that may plan a new run, and so may crash the engine.
#[derive(Clone)]
pub enum RunChange {
    /// Runs the draft from its start.
    Apply,
    /// Runs what has been typed, unless it is running already.
    FinishTyping,
    GoToStep(usize),
    RestoreStep,
    /// Adds a lesson step at the playhead, which shows this lower tab.
    AddStep(Option<LowerTab>),
    AddTable(Rc<Import>),
    /// Starts a second run beside the first, or with `None` ends the comparison.
    Compare(Option<Contrast>),
    Set {
        key: &'static str,
        value: String,
    },
    Choose {
        label: String,
        option: String,
    },
    /// Turns an optimizer rule off, or on again.
    ToggleRule(String),
    SlowStage {
        stage: StageId,
        factor: NonZeroU32,
    },
    /// Takes an action at the playhead, whatever time the action itself names.
    Act(Action),
    Undo,
    /// Searches for a run that breaks an invariant, or with `None` stops searching.
    FindFailure(Option<Invariant>),
}

impl From<PlayerCommand> for PageMessage {
    fn from(command: PlayerCommand) -> PageMessage {
        PageMessage::Player(command)
    }
}

impl From<Playback> for PageMessage {
    fn from(playback: Playback) -> PageMessage {
        PlayerCommand::Playback(playback).into()
    }
}

impl From<Typing> for PageMessage {
    fn from(typing: Typing) -> PageMessage {
        PlayerCommand::Typing(typing).into()
    }
}

impl From<RunChange> for PageMessage {
    fn from(change: RunChange) -> PageMessage {
        PlayerCommand::Change(change).into()
    }
}

/// Sends messages to the root component, and makes event listeners that do.
///
/// Clones are equal to each other, so a sender among a component's properties never causes a
/// redraw.
#[derive(Clone, PartialEq)]
pub struct PageSender(Callback<PageMessage>);

impl PageSender {
    pub fn new(receive: Callback<PageMessage>) -> PageSender {
        PageSender(receive)
    }

    pub fn emit(&self, message: impl Into<PageMessage>) {
        self.0.emit(message.into());
    }

    /// A listener that always sends `message`.
    pub fn on<E: 'static>(&self, message: impl Into<PageMessage>) -> Callback<E> {
        let message = message.into();
        self.0.reform(move |_| message.clone())
    }

    /// A listener that sends the message that `translate` makes of each event.
    pub fn reform<E, M: Into<PageMessage>>(
        &self,
        translate: impl Fn(E) -> M + 'static,
    ) -> Callback<E> {
        self.0.reform(move |event| translate(event).into())
    }

    /// Like [`PageSender::reform`], but sends nothing when `translate` returns `None`.
    pub fn filter_reform<E, M: Into<PageMessage>>(
        &self,
        translate: impl Fn(E) -> Option<M> + 'static,
    ) -> Callback<E> {
        let send = self.clone();
        Callback::from(move |event| {
            if let Some(message) = translate(event) {
                send.emit(message);
            }
        })
    }
}
