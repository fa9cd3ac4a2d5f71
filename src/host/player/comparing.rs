//! Playing a second run beside the first. The one playhead moves both timelines.
//!
//! The comparison outlives edits: each new run of the draft gets a new counterpart.

use super::Player;
use crate::host::LoadedRun;
use crate::host::comparison::ComparedRun;
use crate::run::Timeline;
use crate::scenario::Contrast;

impl Player {
    /// Starts a second run that differs by `contrast`, or with `None` goes back to one run.
    pub fn compare(&mut self, contrast: Option<Contrast>) {
        self.compared = match (contrast, &self.loaded) {
            (Some(contrast), Some(loaded)) => Some(ComparedRun::new(
                contrast,
                &loaded.scenario,
                loaded.current(),
            )),
            _ => None,
        };
        self.move_to(self.position_ms);
    }

    /// Both runs, while two are being compared.
    pub fn comparison(&self) -> Option<(&LoadedRun, &ComparedRun)> {
        self.loaded.as_ref().zip(self.compared.as_ref())
    }

    pub fn contrast(&self) -> Option<Contrast> {
        self.compared
            .as_ref()
            .map(|compared| compared.contrast.clone())
    }

    /// The timeline of the run on screen, and then that of the compared run.
    pub(super) fn timelines(&self) -> impl Iterator<Item = &Timeline> {
        let own = self.loaded.iter().map(|loaded| &loaded.timeline);
        let other = self.compared.iter().flat_map(|compared| &compared.timeline);
        own.chain(other)
    }

    pub(super) fn timelines_mut(&mut self) -> impl Iterator<Item = &mut Timeline> {
        let own = self.loaded.iter_mut().map(|loaded| &mut loaded.timeline);
        let other = self
            .compared
            .iter_mut()
            .flat_map(|compared| &mut compared.timeline);
        own.chain(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::link::LinkView;

    const INTERVAL: &str = "execution.checkpointing.interval";

    fn settled(fragment: &str) -> Player {
        let mut player = Player::at(fragment);
        player.settle(500.0);
        player
    }

    #[test]
    fn two_runs_share_a_clock_that_lasts_as_long_as_the_slower_and_their_differences_come_first() {
        let player = settled("#lesson=adaptive-join&compare=spark.sql.adaptive.enabled:false");
        let compared = player.compared.as_ref().unwrap();
        assert_eq!(compared.names.own, "Adaptive execution: true");
        assert_eq!(compared.names.other, "Adaptive execution: false");

        let runs = || player.timelines().map(Timeline::current);
        let ends_ms: Vec<u64> = runs().map(|run| run.now().millis()).collect();
        assert!(runs().all(|run| run.is_over()));
        assert_ne!(ends_ms[0], ends_ms[1]);
        assert_eq!(Some(player.position_ms()), ends_ms.into_iter().max());

        let outcome = compared.outcome.as_ref().unwrap();
        assert!(outcome.verdict.as_ref().unwrap().is_same);
        let figures = &outcome.figures;
        let joins = figures
            .iter()
            .position(|figure| figure.name == "Joins")
            .unwrap();
        assert_eq!(figures[joins].own, "BroadcastHashJoin");
        assert_eq!(figures[joins].other, "SortMergeJoin");
        assert!(
            figures[..joins]
                .iter()
                .all(|figure| figure.own != figure.other)
        );
    }

    #[test]
    fn a_comparison_follows_edits_and_travels_in_a_link() {
        let names_in_link = |player: &Player| {
            let reopened = settled(&player.share(LinkView::default()));
            let names = reopened.compared.unwrap().names;
            [names.own, names.other]
        };
        let mut player = settled("#lesson=barriers");
        player.compare(Some(Contrast::Setting(INTERVAL.into(), "2 s".into())));
        assert_eq!(names_in_link(&player), ["Interval: 5 s", "Interval: 2s"]);

        player.set_setting(INTERVAL, "3 s");
        assert_eq!(names_in_link(&player), ["Interval: 3 s", "Interval: 2 s"]);
    }

    #[test]
    fn a_comparison_says_when_its_value_is_wrong() {
        let player = settled("#lesson=barriers&compare=parallelism.default:many");
        let timeline = player.compared.unwrap().timeline;
        assert!(timeline.is_err_and(|error| error.message.contains("many")));
    }
}
