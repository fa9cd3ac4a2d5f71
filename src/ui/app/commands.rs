//! Carrying out a [`PlayerCommand`], and the chores around it.
//!
//! The kind of command decides the chores:
//!
//! | Command                        | Takes over from autoplay | Closes Share | Starts the timer |
//! |--------------------------------|--------------------------|--------------|------------------|
//! | `Frame`, `OnSlide`, `InSight`  | no                       | no           | no               |
//! | `Speed`                        | no                       | yes          | no               |
//! | `Playback`, `Change`           | yes                      | yes          | no               |
//! | `Typing`                       | yes                      | yes          | yes              |
//!
//! The timer runs what has been typed, once the typing pauses. After any command, the draft is
//! saved if it has changed.

use std::rc::Rc;

use gloo_timers::callback::Timeout;

use super::{App, SEEK_BUDGET_MS};
use crate::host::player::{Autoplay, Player};
use crate::scenario::UpperTab;
use crate::ui::browser::{budget, dom, rescue};
use crate::ui::message::{Playback, PlayerCommand, RunChange, Typing};
use crate::ui::view::AddDataDialog;

/// A frame counts as no longer than this, so that a run does not leap ahead after the browser has
/// suspended its tab.
const FRAME_MS_MAX: f64 = 100.0;
/// What has been typed runs after a pause of this length.
const TYPING_PAUSE_MS: u32 = 600;

impl App {
    pub(super) fn command(&mut self, command: PlayerCommand) {
        self.adjust_page_for(&command);
        self.take_controls_for(&command);
        let Ok(player) = &mut self.player else { return };

        let shown_before = player.draft().shown().clone();
        let is_frame = matches!(command, PlayerCommand::Frame { .. });
        let is_typing = matches!(command, PlayerCommand::Typing(_));
        let must_save = changes_more_than_the_scenario(&command);
        match command {
            PlayerCommand::Frame { time_ms } => {
                let elapsed_ms = match self.last_frame_ms.replace(time_ms) {
                    Some(last_ms) => (time_ms - last_ms).min(FRAME_MS_MAX),
                    None => 0.0,
                };
                player.tick(elapsed_ms, self.frame_budget.for_the_engine());
                self.frame_budget.begin_drawing();
                self.autoplay.direct(player);
                rescue::keep_moment(player.position_ms());
            }
            PlayerCommand::OnSlide(is_on_slide) => self.autoplay.set_on_slide(is_on_slide, player),
            PlayerCommand::InSight(is_in_sight) => self.autoplay.set_in_sight(is_in_sight, player),
            PlayerCommand::Speed(speed) => player.set_speed(speed),
            PlayerCommand::Playback(playback) => play_back(player, &mut self.autoplay, playback),
            PlayerCommand::Typing(typing) => type_in(player, typing),
            PlayerCommand::Change(change) => self.tab.guard(|| change_run(player, change)),
        }
        if !is_frame {
            // Without this, the frame after a jump back would show the keyframe and not the moment.
            player.catch_up(budget::for_the_next(SEEK_BUDGET_MS));
        }
        if let Err(refusal) = budget::check_memory() {
            player.give_up(refusal);
        }
        self.digest_check.update(player);

        // Even a frame can change the draft, when it stages a crash or a search finds a failure.
        let has_changed = !Rc::ptr_eq(&shown_before, player.draft().shown());
        let has_unapplied_edit = player.has_unapplied_edit();
        if must_save || has_changed {
            rescue::keep(player.draft(), Some(player.position_ms()));
            self.save();
        }
        if is_typing {
            self.restart_typing_timer();
        } else if !has_unapplied_edit {
            self.typing_timer = None;
        }
    }

    /// Updates the page's own state, such as which tab is in front, to suit a command.
    fn adjust_page_for(&mut self, command: &PlayerCommand) {
        let focus = &mut self.focus;
        match command {
            PlayerCommand::Frame { .. } => self.next_frame = None,
            PlayerCommand::OnSlide(_) => self.is_in_deck = true,
            PlayerCommand::Change(RunChange::GoToStep(_)) => {
                // A step chooses its own tabs, except for someone who is writing it in the file.
                focus.upper = focus.upper.filter(|tab| *tab == UpperTab::File);
                focus.lower = None;
            }
            PlayerCommand::Change(RunChange::AddTable(_)) => {
                focus.add_data = AddDataDialog::Closed;
                focus.upper = Some(UpperTab::Data);
            }
            PlayerCommand::Change(RunChange::Compare(_)) => {
                dom::close_menus(None);
                focus.upper = Some(UpperTab::Main);
                focus.lower = None;
                focus.selected = None;
            }
            _ => {}
        }
    }

    /// Ends whatever a command of the user's overrules: autoplay, a halt, and the Share dialog,
    /// whose link is to a moment and a scenario that the command may leave behind.
    fn take_controls_for(&mut self, command: &PlayerCommand) {
        let Ok(player) = &self.player else { return };
        match command {
            PlayerCommand::Frame { .. } | PlayerCommand::OnSlide(_) | PlayerCommand::InSight(_) => {
                return;
            }
            PlayerCommand::Speed(_) => {}
            // Autoplay knows where to play from, and hands over by itself once it has started.
            PlayerCommand::Playback(Playback::Toggle | Playback::Play) if !player.is_playing => {
                self.focus.is_stopped = false;
            }
            PlayerCommand::Playback(_) | PlayerCommand::Typing(_) | PlayerCommand::Change(_) => {
                self.focus.is_stopped = matches!(command, PlayerCommand::Playback(Playback::Stop));
                self.autoplay.hand_over();
            }
        }
        self.shared_link = None;
    }

    fn restart_typing_timer(&mut self) {
        let send = self.send.clone();
        let apply = move || send.emit(RunChange::Apply);
        self.typing_timer = Some(Timeout::new(TYPING_PAUSE_MS, apply));
    }
}

/// Whether a command changes something that is saved, even if the scenario stays the same: text
/// that does not parse yet, or the step and the comparison that the address names.
fn changes_more_than_the_scenario(command: &PlayerCommand) -> bool {
    matches!(
        command,
        PlayerCommand::Typing(_)
            | PlayerCommand::Change(RunChange::GoToStep(_) | RunChange::Compare(_))
    )
}

fn play_back(player: &mut Player, autoplay: &mut Autoplay, playback: Playback) {
    match playback {
        Playback::Toggle if player.is_playing => player.toggle(),
        Playback::Toggle | Playback::Play => autoplay.play(player),
        Playback::Pause | Playback::Stop => player.seek(player.now().millis()),
        Playback::Seek(position_ms) => player.seek(position_ms),
        Playback::StepToEvent(direction) => player.step_to_event(direction),
        Playback::Nudge { wall_ms } => player.nudge(wall_ms),
    }
}

fn type_in(player: &mut Player, typing: Typing) {
    match typing {
        Typing::Setup(setup) => player.type_in(|draft| draft.set_setup(setup)),
        Typing::Query(query) => player.type_in(|draft| draft.set_query(query)),
        Typing::DataFile { name, text } => player.type_in(|draft| draft.set_data_file(name, text)),
        Typing::ScenarioFile(text) => player.type_in(|draft| draft.set_file_text(text)),
        Typing::Setting { key, value } => player.type_setting(key, &value),
    }
}

fn change_run(player: &mut Player, change: RunChange) {
    match change {
        RunChange::Apply => player.apply(),
        RunChange::FinishTyping => {
            if player.has_unapplied_edit() {
                player.apply();
            }
        }
        RunChange::GoToStep(number) => player.go_to_step(number),
        RunChange::RestoreStep => player.restore_step(),
        RunChange::AddStep(lower_tab) => player.add_step(lower_tab),
        RunChange::AddTable(import) => player.add_table(&import),
        RunChange::Compare(contrast) => player.compare(contrast),
        RunChange::Set { key, value } => player.set_setting(key, &value),
        RunChange::Choose { label, option } => player.choose(&label, &option),
        RunChange::ToggleRule(rule) => player.toggle_rule(&rule),
        RunChange::SlowStage { stage, factor } => player.slow_stage(stage, factor),
        RunChange::Act(action) => player.act(|at_ms| action.at(at_ms)),
        RunChange::Undo => player.undo_action(),
        RunChange::FindFailure(invariant) => player.find_failure(invariant),
    }
}
