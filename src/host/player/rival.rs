//! A second run on the same clock, which differs from the first in one thing.

use super::comparison::{self, ComparisonVerdict};
use super::{Player, figures};
use crate::base::error::Result;
use crate::base::settings::SettingInfo;
use crate::base::sorting::Sorting;
use crate::base::units::counted;
use crate::run::{Run, Timeline};
use crate::scenario::{Choice, Contrast, Scenario};
use crate::sim::Time;

pub struct ComparedRun {
    pub contrast: Contrast,
    /// What sets each of the two runs apart.
    pub names: [String; 2],
    pub timeline: Result<Timeline>,
    /// Once both runs have ended.
    pub outcome: Option<ComparisonOutcome>,
}

pub struct ComparisonOutcome {
    /// `None` if either result is too long to compare, or is an error.
    pub verdict: Option<ComparisonVerdict>,
    /// What is measured, and its value in each run. Those that differ come first.
    pub figures: Vec<(&'static str, [String; 2])>,
}

impl ComparedRun {
    pub(super) fn new(contrast: Contrast, scenario: &Scenario, run: &Run) -> ComparedRun {
        let other = contrast.applied_to(scenario);
        let names = match &contrast {
            Contrast::Setting(key, value) => {
                let setting = SettingInfo::find(key);
                let own = setting
                    .and_then(|setting| run.in_force(setting))
                    .unwrap_or("unset");
                [own, value].map(|value| {
                    format!(
                        "{}: {value}",
                        setting.map_or(key.as_str(), |setting| setting.label)
                    )
                })
            }
            Contrast::Choice(choice, _) => [scenario, &other].map(|side| {
                let name =
                    |it: &Choice| Some(format!("{}: {}", it.label, it.chosen(side.source())?.name));
                side.choices
                    .get(*choice)
                    .and_then(name)
                    .unwrap_or("As edited".into())
            }),
            Contrast::Undisturbed => [
                format!("With {}", counted(scenario.actions.len() as u64, "action")),
                "Undisturbed".into(),
            ],
        };
        ComparedRun {
            contrast,
            names,
            timeline: Run::start(&other).map(Timeline::new),
            outcome: None,
        }
    }

    pub(super) fn has_work(&self) -> bool {
        self.timeline
            .as_ref()
            .is_ok_and(|timeline| timeline.has_work() || self.outcome.is_none())
    }

    pub(super) fn work(&mut self, first: &Timeline, may_go_on: impl FnMut() -> bool) {
        let Ok(timeline) = &mut self.timeline else {
            return;
        };
        timeline.work(may_go_on);
        if let (None, Some(one), Some(other)) =
            (&self.outcome, first.finished(), timeline.finished())
        {
            let pairs = figures::of(one).into_iter().zip(figures::of(other));
            let mut figures: Vec<_> = pairs
                .map(|((name, one), (_, other))| (name, [one, other]))
                .collect();
            figures.order_by_key(|(_, [one, other])| one == other);
            self.outcome = Some(ComparisonOutcome {
                verdict: comparison::judge(one, other, "the other"),
                figures,
            });
        }
    }
}

impl Player {
    /// `None` goes back to one run.
    pub fn compare(&mut self, contrast: Option<Contrast>) {
        let rival = |(contrast, loaded): (_, &super::LoadedRun)| {
            ComparedRun::new(contrast, &loaded.scenario, loaded.timeline.current())
        };
        self.rival = contrast.zip(self.loaded.as_ref()).map(rival);
        self.move_to(self.position_ms);
    }

    pub fn contrast(&self) -> Option<Contrast> {
        self.rival.as_ref().map(|rival| rival.contrast.clone())
    }

    /// That of the run on screen, and then its rival's.
    pub(super) fn timelines(&self) -> impl Iterator<Item = &Timeline> {
        let second = self.rival.iter().flat_map(|rival| &rival.timeline);
        self.loaded
            .iter()
            .map(|loaded| &loaded.timeline)
            .chain(second)
    }

    pub(super) fn timelines_mut(&mut self) -> impl Iterator<Item = &mut Timeline> {
        let second = self.rival.iter_mut().flat_map(|rival| &mut rival.timeline);
        self.loaded
            .iter_mut()
            .map(|loaded| &mut loaded.timeline)
            .chain(second)
    }

    /// The moment at which a run is drawn: the playhead, or as near as it has got.
    pub fn now_in(&self, timeline: &Timeline) -> Time {
        let playhead = Time::from_millis(self.position_ms());
        timeline
            .current()
            .next_time()
            .map_or(playhead, |next| next.min(playhead))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::link::LinkView;

    fn settled(fragment: &str) -> Player {
        let mut player = Player::at(fragment);
        while player.is_active() {
            player.tick(500.0, || true);
        }
        player
    }

    #[test]
    fn two_runs_share_a_clock_that_lasts_as_long_as_the_slower_and_their_differences_come_first() {
        let player = settled("#lesson=adaptive-join&compare=spark.sql.adaptive.enabled:false");
        let rival = player.rival.as_ref().unwrap();
        assert_eq!(
            rival.names,
            ["Adaptive execution: true", "Adaptive execution: false"]
        );
        let ends: Vec<u64> = player
            .timelines()
            .map(|it| it.current().now().millis())
            .collect();
        assert!(ends[0] != ends[1] && player.timelines().all(|it| it.current().is_over()));
        assert_eq!(Some(player.position_ms()), ends.into_iter().max());

        let outcome = rival.outcome.as_ref().unwrap();
        assert!(outcome.verdict.as_ref().unwrap().is_same);
        let joins = outcome
            .figures
            .iter()
            .position(|(name, _)| *name == "Joins")
            .unwrap();
        assert_eq!(
            outcome.figures[joins].1,
            ["BroadcastHashJoin", "SortMergeJoin"]
        );
        assert!(
            outcome.figures[..joins]
                .iter()
                .all(|(_, [one, other])| one != other)
        );
    }

    #[test]
    fn a_comparison_follows_edits_travels_in_a_link_and_says_when_its_value_is_wrong() {
        let mut player = settled("#lesson=barriers");
        player.compare(Some(Contrast::Setting(
            "execution.checkpointing.interval".into(),
            "2 s".into(),
        )));
        assert_eq!(
            settled(&player.share(LinkView::default()))
                .rival
                .unwrap()
                .names,
            ["Interval: 5 s", "Interval: 2s"]
        );
        player.set_setting("execution.checkpointing.interval", "3 s");
        assert_eq!(
            settled(&player.share(LinkView::default()))
                .rival
                .unwrap()
                .names,
            ["Interval: 3 s", "Interval: 2 s"]
        );
        let refused = settled("#lesson=barriers&compare=parallelism.default:many");
        assert!(
            refused
                .rival
                .unwrap()
                .timeline
                .is_err_and(|error| error.message.contains("many"))
        );
    }
}
