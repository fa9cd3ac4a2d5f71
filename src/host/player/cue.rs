//! Holding the player still for its host: until its slide is shown, and while it cannot be seen.

use super::Player;
use crate::scenario::link::{LinkView, StartMode};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wait {
    /// At the link's own moment, from which it will play on.
    AtMoment,
    /// For the lookahead to find a moment that is worth a still picture.
    ForStill,
    /// At that moment. It will play from the beginning.
    AtStill,
    /// Stopped by the host in mid-play.
    Interrupted,
}

#[derive(Debug, Default)]
pub struct Autoplay {
    /// Whether the user alone may start it.
    is_manual: bool,
    /// Whether the deck is elsewhere.
    is_off_slide: bool,
    is_out_of_sight: bool,
    wait: Option<Wait>,
}

impl Autoplay {
    pub fn new(player: &mut Player, view: &LinkView, prefers_stillness: bool) -> Autoplay {
        let (start, has_moment) = (view.staging.start, view.at_ms.is_some());
        let is_manual =
            prefers_stillness || matches!(start, Some(StartMode::Click | StartMode::Edit));
        let wait = match start {
            Some(StartMode::Slide | StartMode::Click) if !has_moment => Some(Wait::ForStill),
            Some(StartMode::Slide | StartMode::Auto) if has_moment => Some(Wait::AtMoment),
            _ if is_manual && player.step_is_pending => Some(Wait::ForStill),
            _ => None,
        };
        player.is_playing &= !is_manual && wait.is_none();
        let mut cue = Autoplay {
            is_manual,
            is_off_slide: start == Some(StartMode::Slide),
            is_out_of_sight: false,
            wait,
        };
        cue.direct(player);
        cue
    }

    pub fn set_on_slide(&mut self, is_on_slide: bool, player: &mut Player) {
        self.is_off_slide = !is_on_slide;
        if is_on_slide && !player.is_playing && !player.step_is_pending {
            self.wait.get_or_insert(Wait::AtMoment);
        }
        self.direct(player);
    }

    pub fn set_in_sight(&mut self, is_in_sight: bool, player: &mut Player) {
        self.is_out_of_sight = !is_in_sight;
        self.direct(player);
    }

    /// Someone has taken the controls, so nothing is left to start by itself.
    pub fn hand_over(&mut self) {
        (self.wait, self.is_off_slide, self.is_out_of_sight) = (None, false, false);
    }

    /// Plays, as the Play button does. A still picture was not a pause, so from there it goes back
    /// to the beginning.
    pub fn play(&mut self, player: &mut Player) {
        match self.wait {
            Some(Wait::ForStill | Wait::AtStill) => {
                player.seek(0);
                player.is_playing = true;
                player.step_is_pending = player.step_has_a_cue();
            }
            // This keeps the moment at which a lesson's step is to pause.
            Some(Wait::Interrupted) => player.is_playing = true,
            _ if !player.is_playing => player.toggle(),
            _ => {}
        }
        self.hand_over();
    }

    /// Works out the first picture without waiting for frames, as far as `may_go_on` allows.
    pub fn prepare(&mut self, player: &mut Player, mut may_go_on: impl FnMut() -> bool) {
        let has_work = |player: &Player| {
            player
                .loaded
                .as_ref()
                .is_some_and(|loaded| player.step_is_pending || loaded.has_work())
        };
        while has_work(player) && may_go_on() {
            player.tick(0.0, &mut may_go_on);
            self.direct(player);
        }
    }

    /// Stops, poses or starts the player. To be called after each of its ticks.
    pub fn direct(&mut self, player: &mut Player) {
        let is_held = self.is_off_slide || self.is_out_of_sight;
        if self.wait.is_some()
            && !is_held
            && (!self.is_manual || self.wait == Some(Wait::Interrupted))
        {
            return self.play(player);
        }
        if self.wait == Some(Wait::ForStill) && !player.step_is_pending {
            player.is_playing = false;
            if let Some(at_ms) = player
                .pause_at_ms
                .or(player.end_ms().map(|end_ms| end_ms / 2))
            {
                player.seek(at_ms);
                self.wait = Some(Wait::AtStill);
            }
        } else if is_held && player.is_playing {
            (player.is_playing, self.wait) = (false, Some(Wait::Interrupted));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::draft::Draft;
    use crate::scenario::link;

    struct Embed(Player, Autoplay);

    impl Embed {
        fn open(options: &str) -> Embed {
            let shared = link::decode(&format!("#lesson=barriers{options}")).unwrap();
            let mut player = Player::new(Draft::open(shared.clone()), &shared.view);
            let cue = Autoplay::new(&mut player, &shared.view, false);
            Embed(player, cue)
        }

        /// Where the playhead is after so many frames of 50 ms.
        fn after(&mut self, frames: u32) -> u64 {
            self.0.catch_up(|| true);
            for _ in 0..frames {
                self.0.tick(50.0, || true);
                self.1.direct(&mut self.0);
            }
            self.0.position_ms()
        }

        fn on_slide(&mut self, is_on_slide: bool) -> &mut Embed {
            self.1.set_on_slide(is_on_slide, &mut self.0);
            self
        }
    }

    #[test]
    fn a_slide_is_a_still_from_mid_run_and_then_plays_from_the_beginning() {
        let mut embed = Embed::open("&start=slide");
        assert_eq!(embed.after(9), embed.0.end_ms().unwrap() / 2);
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
        (0..400).for_each(|_| player.tick(50.0, || true));
        assert!(
            !player.is_playing && (3_000..3_200).contains(&player.position_ms()),
            "{}",
            player.position_ms()
        );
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
        embed.1.set_in_sight(false, &mut embed.0);
        assert_eq!(embed.after(4), 0);
        embed.1.set_in_sight(true, &mut embed.0);
        assert_eq!(embed.after(4), 200);

        embed.0.toggle();
        [false, true]
            .into_iter()
            .for_each(|is_in_sight| embed.1.set_in_sight(is_in_sight, &mut embed.0));
        assert_eq!(embed.after(4), 200);
    }
}
