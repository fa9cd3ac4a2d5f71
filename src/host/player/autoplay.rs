//! Starts and stops an embedded player as its slide or its part of the page comes and goes.
//!
//! A page on a slide should not play before the audience sees it, and should not be blank in the
//! deck's overview or in a printout. So it waits at a *still*, a moment worth a picture, and plays
//! from the beginning once its slide is shown:
//!
//! ```text
//! ForStill --(still found)--> AtStill --(shown)--> playing --(hidden)--> Interrupted
//!                                                     ^--------(shown)--------'
//! ```
//!
//! As soon as the user takes the controls, nothing starts by itself any more.

use super::Player;
use crate::scenario::link::{LinkView, StartMode};

/// Whether the user's system asks for things not to move by themselves.
#[derive(Clone, Copy, PartialEq)]
pub enum MotionPreference {
    Full,
    Reduced,
}

/// Where a player is waiting to be started.
#[derive(Clone, Copy, Debug, PartialEq)]
enum AutoplayWait {
    /// At the link's own moment, from which it will play on.
    AtMoment,
    /// For the lookahead to find a moment that is worth a still picture.
    ForStill,
    /// At that moment. It will play from the beginning.
    AtStill,
    /// Wherever it was when it went out of view in mid-play.
    Interrupted,
}

#[derive(Debug, Default)]
pub struct Autoplay {
    /// Whether only the user may start the player.
    is_manual: bool,
    /// Whether the deck is showing another slide.
    is_off_slide: bool,
    is_out_of_sight: bool,
    waiting: Option<AutoplayWait>,
}

impl Autoplay {
    /// Takes charge of a player that has just opened `view`, and pauses it if it has to wait.
    pub fn new(player: &mut Player, view: &LinkView, motion: MotionPreference) -> Autoplay {
        let start = view.presentation.start;
        let has_moment = view.at_ms.is_some();
        let is_manual = motion == MotionPreference::Reduced
            || matches!(start, Some(StartMode::Click | StartMode::Edit));
        let waiting = match start {
            Some(StartMode::Slide | StartMode::Click) if !has_moment => {
                Some(AutoplayWait::ForStill)
            }
            Some(StartMode::Slide | StartMode::Auto) if has_moment => Some(AutoplayWait::AtMoment),
            _ if is_manual && player.step_is_pending => Some(AutoplayWait::ForStill),
            _ => None,
        };
        if is_manual || waiting.is_some() {
            player.is_playing = false;
        }
        let mut autoplay = Autoplay {
            is_manual,
            is_off_slide: start == Some(StartMode::Slide),
            is_out_of_sight: false,
            waiting,
        };
        autoplay.direct(player);
        autoplay
    }

    pub fn set_on_slide(&mut self, is_on_slide: bool, player: &mut Player) {
        self.is_off_slide = !is_on_slide;
        // Showing the slide starts a paused player, even if its link did not ask for that.
        let is_paused = !player.is_playing && !player.step_is_pending;
        if is_on_slide && is_paused && self.waiting.is_none() {
            self.waiting = Some(AutoplayWait::AtMoment);
        }
        self.direct(player);
    }

    pub fn set_in_sight(&mut self, is_in_sight: bool, player: &mut Player) {
        self.is_out_of_sight = !is_in_sight;
        self.direct(player);
    }

    /// Notes that someone has taken the controls, so that nothing is left to start by itself.
    pub fn hand_over(&mut self) {
        self.waiting = None;
        self.is_off_slide = false;
        self.is_out_of_sight = false;
    }

    /// Plays, as the Play button does.
    pub fn play(&mut self, player: &mut Player) {
        match self.waiting {
            // A still was not a pause, so the audience has yet to see the beginning.
            Some(AutoplayWait::ForStill | AutoplayWait::AtStill) => {
                player.seek(0);
                player.is_playing = true;
                player.step_is_pending = player.step_picks_a_moment();
            }
            // Unlike `toggle`, this keeps the moment at which a lesson's step is to pause.
            Some(AutoplayWait::Interrupted) => player.is_playing = true,
            Some(AutoplayWait::AtMoment) | None => {
                if !player.is_playing {
                    player.toggle();
                }
            }
        }
        self.hand_over();
    }

    /// Works out the first picture without waiting for frames, as far as `may_go_on` allows.
    pub fn prepare(&mut self, player: &mut Player, mut may_go_on: impl FnMut() -> bool) {
        let has_work = |player: &Player| match &player.loaded {
            Some(loaded) => player.step_is_pending || loaded.has_work(),
            None => false,
        };
        while has_work(player) && may_go_on() {
            player.tick(0.0, &mut may_go_on);
            self.direct(player);
        }
    }

    /// Starts the player, stops it, or moves it to its still. Call this after each of its ticks.
    pub fn direct(&mut self, player: &mut Player) {
        let is_hidden = self.is_off_slide || self.is_out_of_sight;
        let may_start = match self.waiting {
            None => false,
            // It was playing already, so even a manual player resumes.
            Some(AutoplayWait::Interrupted) => true,
            Some(_) => !self.is_manual,
        };
        if may_start && !is_hidden {
            self.play(player);
        } else if self.waiting == Some(AutoplayWait::ForStill) && !player.step_is_pending {
            self.move_to_still(player);
        } else if is_hidden && player.is_playing {
            player.is_playing = false;
            self.waiting = Some(AutoplayWait::Interrupted);
        }
    }

    /// The still is the moment that the lesson's step is about, or else the middle of the run.
    fn move_to_still(&mut self, player: &mut Player) {
        player.is_playing = false;
        let middle_ms = player.end_ms().map(|end_ms| end_ms / 2);
        if let Some(still_ms) = player.pause_at_ms.or(middle_ms) {
            player.seek(still_ms);
            self.waiting = Some(AutoplayWait::AtStill);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::Draft;
    use crate::scenario::link;

    const FRAME_MS: f64 = 50.0;

    struct Embed {
        player: Player,
        autoplay: Autoplay,
    }

    impl Embed {
        fn open(options: &str) -> Embed {
            let shared = link::decode(&format!("#lesson=barriers{options}")).unwrap();
            let mut player = Player::new(Draft::open(shared.clone()), &shared.view);
            let autoplay = Autoplay::new(&mut player, &shared.view, MotionPreference::Full);
            Embed { player, autoplay }
        }

        /// Plays some frames, and returns where the playhead then is.
        fn after(&mut self, frames: u32) -> u64 {
            self.player.catch_up(|| true);
            for _ in 0..frames {
                self.player.tick(FRAME_MS, || true);
                self.autoplay.direct(&mut self.player);
            }
            self.player.position_ms()
        }

        fn on_slide(&mut self, is_on_slide: bool) -> &mut Embed {
            self.autoplay.set_on_slide(is_on_slide, &mut self.player);
            self
        }

        fn in_sight(&mut self, is_in_sight: bool) -> &mut Embed {
            self.autoplay.set_in_sight(is_in_sight, &mut self.player);
            self
        }
    }

    #[test]
    fn a_slide_is_a_still_from_mid_run_and_then_plays_from_the_beginning() {
        let mut embed = Embed::open("&start=slide");
        assert_eq!(embed.after(9), embed.player.end_ms().unwrap() / 2);
        assert_eq!(embed.on_slide(true).after(4), 200);
        assert_eq!(embed.on_slide(false).after(4), 200);
        assert_eq!(embed.on_slide(true).after(4), 400);
    }

    #[test]
    fn the_still_of_a_step_is_the_moment_that_it_plays_up_to() {
        let mut embed = Embed::open("&step=3&start=slide");
        let still_ms = embed.after(9);
        assert!(embed.on_slide(true).after(4) < still_ms);
        embed.on_slide(false).after(4);
        assert_eq!(embed.on_slide(true).after(100), still_ms);
    }

    #[test]
    fn a_first_step_pauses_where_it_says() {
        let mut player = Player::at("#lesson=autoscaling");
        player.catch_up(|| true);
        for _ in 0..400 {
            player.tick(FRAME_MS, || true);
        }
        let position_ms = player.position_ms();
        assert!(!player.is_playing);
        assert!((3_000..3_200).contains(&position_ms), "{position_ms}");
    }

    #[test]
    fn a_moment_stays_unless_the_link_or_a_slide_starts_it() {
        assert_eq!(Embed::open("&at=1000").after(4), 1000);
        assert_eq!(Embed::open("&at=1000&start=auto").after(4), 1200);
        assert_eq!(Embed::open("&at=1000").on_slide(true).after(4), 1200);
        assert_eq!(
            Embed::open("&at=1000&start=click").on_slide(true).after(4),
            1000
        );
    }

    #[test]
    fn out_of_sight_it_waits_and_a_pause_of_the_user_outlasts_that() {
        let mut embed = Embed::open("");
        assert_eq!(embed.in_sight(false).after(4), 0);
        assert_eq!(embed.in_sight(true).after(4), 200);

        embed.player.toggle();
        assert_eq!(embed.in_sight(false).in_sight(true).after(4), 200);
    }
}
