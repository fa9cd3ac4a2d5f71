//! Writing a lesson: what is wrong with its steps, and adding one at the playhead.

use super::Player;
use crate::protocol::Moment;
use crate::run::step_problems;
use crate::scenario::{LessonStep, LowerTab};

impl Player {
    pub fn doubts_about_steps(&self) -> &[String] {
        self.doubts.get_or_init(|| {
            if self.is_stale() {
                Vec::new()
            } else {
                step_problems::about_steps(&self.draft.written())
            }
        })
    }

    /// Adds a step after the current one, and goes to it. It shows the same run, and pauses at the
    /// playhead by naming the latest event before that.
    pub fn add_step(&mut self, details: Option<LowerTab>) {
        // The step could not be written into a file that cannot be read.
        if self.draft.file_mistake().is_some() {
            return;
        }
        let now = self.position_ms();
        let milestones = self
            .loaded
            .as_ref()
            .map_or(&[][..], |loaded| loaded.timeline.milestones());
        let past = &milestones[..milestones.partition_point(|note| note.at.millis() <= now)];
        let latest = past.last();
        let occurrence = past
            .iter()
            .filter(|note| Some(note.moment) == latest.map(|latest| latest.moment))
            .count() as u32;
        self.draft.add_step(LessonStep {
            title: latest
                .map_or("A new step", |note| note.title.trim_end_matches('.'))
                .into(),
            text: latest
                .map_or("Say what to look at.", |note| &note.why)
                .into(),
            pause_at: latest.map_or(Some(Moment::Planned), |note| note.moment),
            occurrence: occurrence.try_into().ok().filter(|_| occurrence > 1),
            after_ms: (now - latest.map_or(0, |note| note.at.millis()))
                .try_into()
                .unwrap_or(u32::MAX),
            details,
            ..LessonStep::default()
        });
        self.apply();
        self.step_is_pending = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::{Action, Scenario, lessons, link};

    fn open(fragment: &str) -> Player {
        Player::at(fragment)
    }

    fn settle(player: &mut Player) {
        while player.is_active() {
            player.tick(500.0, || true);
        }
    }

    #[test]
    fn a_typed_file_keeps_its_comments_through_steps_and_a_wrong_one_loses_nothing() {
        let mut player = open("#lesson=exactly-once");
        let typed = format!(
            "# Mine\n{}",
            player.draft.file_text().replace("seed = 21", "seed = 5")
        );
        player.type_in(|draft| draft.set_file_text(typed.clone()));
        player.apply();
        player.go_to_step(3);
        assert_eq!(
            (player.scenario().seed, player.draft.file_text()),
            (5, typed.as_str())
        );

        let wrong = typed.replace("seed = 5", "sed = 5");
        player.type_in(|draft| draft.set_file_text(wrong.clone()));
        player.apply();
        player.set_setting("weir.sink.kind", "plain");
        assert_eq!(
            (
                player.file_mistake().unwrap().line,
                player.draft.file_text(),
                player.scenario().seed
            ),
            (Some(6), wrong.as_str(), 5)
        );
    }

    #[test]
    fn a_step_that_is_added_before_any_event_counts_from_the_start() {
        let mut player = open("#lesson=load-shedding");
        settle(&mut player);
        player.seek(150);
        player.add_step(None);
        settle(&mut player);
        assert_eq!((player.draft.step(), player.position_ms()), (1, 150));
    }

    #[test]
    fn an_added_step_names_an_event_and_pauses_where_the_playhead_was() {
        let mut player = open("#lesson=empty-table");
        player.set_setting("execution.checkpointing.interval", "1500 ms");
        settle(&mut player);
        player.seek(3_300);
        player.add_step(Some(LowerTab::SpaceTime));
        settle(&mut player);
        assert!(
            player
                .draft
                .file_text()
                .contains("pause_at = \"checkpoint-started\"\noccurrence = 2\nafter_ms = 295"),
            "{}",
            player.draft.file_text()
        );
        assert_eq!((player.draft.step(), player.position_ms()), (1, 3_300));
    }

    const OWN: &str = "# Mine\nversion = 1\nmode = 'stream'\nsql = 'SELECT v, COUNT(*) FROM \
                       (VALUES (1), (2)) AS t(v) GROUP BY v'
settings = { 'parallelism.default' = 3 }\nactions = [{ do = 'crash', at_ms = 5 }]
[[steps]]\ntitle = 'a'\ntext = ''
[[steps]]\ntitle = 'b'\ntext = ''\nsettings = { 'parallelism.default' = 1 }
[[steps]]\ntitle = 'c'\ntext = ''\ncrash = 'sink'\npause_at = 'planned'\nafter_ms = 9\n";

    fn typed(text: &str) -> Player {
        let mut player = open("#lesson=barriers");
        player.type_in(|draft| draft.set_file_text(text.into()));
        player.apply();
        player
    }

    #[test]
    fn steps_give_back_the_settings_and_actions_that_they_cover_also_in_a_link() {
        let (mut player, own) = (typed(OWN), Scenario::from_toml(OWN).unwrap());
        for step in [1, 2, 0, 2, 1] {
            player.go_to_step(step);
            settle(&mut player);
            assert_eq!(
                (*player.scenario() == own, player.draft.file_text()),
                (step == 0, OWN)
            );
            let reopened = open(&player.share(link::LinkView::default()));
            assert_eq!(
                (reopened.scenario(), reopened.draft.written()),
                (player.scenario(), own.clone())
            );
        }
    }

    #[test]
    fn an_added_step_shows_the_run_that_was_on_screen() {
        for (fragment, acts) in [
            ("#lesson=one-task&step=3", false),
            ("#lesson=barriers", true),
            ("#lesson=barriers&step=6", true),
        ] {
            let mut player = open(fragment);
            settle(&mut player);
            if acts {
                player.seek(25_000);
                player.act(|at_ms| Action::crash(at_ms, None));
                settle(&mut player);
            }
            let digest =
                |player: &Player| crate::run(player.scenario()).unwrap().digest().to_owned();
            let before = digest(&player);
            player.add_step(None);
            let mut reopened = typed(player.draft.file_text());
            reopened.go_to_step(player.draft.step());
            settle(&mut reopened);
            assert_eq!(digest(&reopened), before, "{fragment}");
        }
    }

    #[test]
    fn mending_the_file_keeps_what_was_changed_outside_it_meanwhile() {
        let mut player = typed(OWN);
        player.type_in(|draft| draft.set_file_text(OWN.replace("'a'", "'z")));
        player.apply();
        player.type_in(|draft| draft.set_query("SELECT 7".into()));
        player.apply();
        player.type_in(|draft| draft.set_file_text(OWN.replace("'a'", "'z'")));
        player.apply();
        assert_eq!(
            (
                player.draft.script().query(),
                player.scenario().steps[0].title.as_str()
            ),
            ("SELECT 7", "z")
        );
        assert!(player.draft.file_text().contains("SELECT 7"));
    }

    #[test]
    fn a_step_that_names_what_is_not_there_is_doubted_and_no_lesson_is() {
        for (id, _) in lessons::all() {
            assert_eq!(
                open(&format!("#lesson={id}")).doubts_about_steps(),
                [""; 0],
                "{id}"
            );
        }
        for (line, words) in [
            ("crash = 'snk'", "`snk`"),
            ("highlight = 'nope'", "`nope`"),
            ("choose = { a = 'b' }", "no choice `a`"),
            ("settings = { 'parallelism.defualt' = 2 }", "defualt"),
        ] {
            let player = typed(&OWN.replace("crash = 'sink'", line));
            let [doubt] = player.doubts_about_steps() else {
                panic!("{line}")
            };
            assert!(
                doubt.starts_with("Step 3: ") && doubt.contains(words),
                "{doubt}"
            );
        }
    }
}
