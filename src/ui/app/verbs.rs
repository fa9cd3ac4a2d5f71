//! Turning messages into verbs of the player.

use std::rc::Rc;

use gloo_timers::callback::Timeout;

use super::{App, SEEK_BUDGET_MS};
use crate::host::player::Player;
use crate::ui::view::PageMessage;
use crate::ui::{budget, rescue};

/// After a pause of the tab, the run goes on from where it was instead of leaping ahead.
const FRAME_MS_MAX: f64 = 100.0;
const TYPING_PAUSE_MS: u32 = 600;

impl App {
    pub(super) fn drive(&mut self, message: PageMessage) {
        let is_frame = matches!(message, PageMessage::Frame(_));
        if is_frame {
            self.next_frame = None;
        }
        let Ok(player) = &mut self.player else { return };
        if !is_frame
            && !matches!(
                message,
                PageMessage::OnSlide(_) | PageMessage::InSight(_) | PageMessage::Speed(_)
            )
        {
            self.focus.is_stopped = matches!(message, PageMessage::Stop);
            if !matches!(message, PageMessage::Toggle | PageMessage::Play(true))
                || player.is_playing
            {
                self.cue.hand_over();
            }
        }
        // The open Share dialog has the link to a moment and a scenario that this message may leave
        // behind.
        if !is_frame && !matches!(message, PageMessage::OnSlide(_) | PageMessage::InSight(_)) {
            self.shared = None;
        }
        let shown_before = player.draft().shown().clone();
        let is_typing = matches!(
            message,
            PageMessage::EditSetup(_)
                | PageMessage::EditQuery(_)
                | PageMessage::EditFile(..)
                | PageMessage::EditScenario(_)
                | PageMessage::TypeSetting(..)
        );
        let changes_place = matches!(message, PageMessage::GoToStep(_) | PageMessage::Compare(_));
        match message {
            PageMessage::Frame(time_ms) => {
                let elapsed = self
                    .last_frame_ms
                    .replace(time_ms)
                    .map_or(0.0, |last| (time_ms - last).min(FRAME_MS_MAX));
                player.tick(elapsed, self.frame_budget.for_the_engine());
                self.frame_budget.begin_drawing();
                self.cue.direct(player);
                rescue::keep_moment(player.position_ms());
            }
            PageMessage::Toggle if player.is_playing => player.toggle(),
            PageMessage::Toggle | PageMessage::Play(true) => self.cue.play(player),
            PageMessage::Play(false) | PageMessage::Stop => player.seek(player.now().millis()),
            PageMessage::OnSlide(is_on_slide) => self.cue.set_on_slide(is_on_slide, player),
            PageMessage::InSight(is_in_sight) => self.cue.set_in_sight(is_in_sight, player),
            PageMessage::Seek(position_ms) => player.seek(position_ms),
            PageMessage::StepToEvent { forward } => player.step_to_event(forward),
            PageMessage::Nudge(wall_ms) => player.nudge(wall_ms),
            PageMessage::Speed(speed) => player.set_speed(speed),
            PageMessage::EditSetup(setup) => player.type_in(|draft| draft.set_setup(setup)),
            PageMessage::EditQuery(query) => player.type_in(|draft| draft.set_query(query)),
            PageMessage::EditFile(name, text) => {
                player.type_in(|draft| draft.set_data_file(name, text))
            }
            PageMessage::EditScenario(text) => player.type_in(|draft| draft.set_file_text(text)),
            PageMessage::TypeSetting(key, value) => player.type_setting(key, &value),
            message => self.tab.guard(|| run_changed(player, message)),
        }
        if !is_frame {
            // Without this, the frame after a jump back would show the keyframe rather than the
            // moment.
            player.catch_up(budget::for_the_next(SEEK_BUDGET_MS));
        }
        budget::check_memory().unwrap_or_else(|refusal| player.give_up(refusal));
        self.digest_check.update(player);

        // A frame changes the draft when it stages a crash, or when a search finds a failure.
        if is_typing || changes_place || !Rc::ptr_eq(&shown_before, player.draft().shown()) {
            rescue::keep(player.draft(), Some(player.position_ms()));
            self.keep();
        }
        if is_typing {
            let send = self.send.clone();
            self.typing = Some(Timeout::new(TYPING_PAUSE_MS, move || {
                send.emit(PageMessage::Apply)
            }));
        } else if !self.player.as_ref().is_ok_and(Player::has_unapplied_edit) {
            self.typing = None;
        }
    }
}

/// Handles the messages that may plan a run.
fn run_changed(player: &mut Player, message: PageMessage) {
    match message {
        PageMessage::GoToStep(number) => player.go_to_step(number),
        PageMessage::RestoreStep => player.restore_step(),
        PageMessage::AddStep(details) => player.add_step(details),
        PageMessage::AddTable(import) => player.add_table(&import),
        PageMessage::Compare(contrast) => player.compare(contrast),
        PageMessage::Apply => player.apply(),
        PageMessage::FinishTyping if player.has_unapplied_edit() => player.apply(),
        PageMessage::Set(key, value) => player.set_setting(key, &value),
        PageMessage::ToggleRule(rule) => player.toggle_rule(&rule),
        PageMessage::Slow(stage, factor) => player.slow_stage(stage, factor),
        PageMessage::Act(action) => player.act(|at_ms| action.at(at_ms)),
        PageMessage::Choose(label, option) => player.choose(&label, &option),
        PageMessage::Undo => player.undo_action(),
        PageMessage::FindFailure(invariant) => player.find_failure(invariant),
        // The rest change only what is looked at.
        _ => {}
    }
}
