//! Writing a lesson: what is wrong with its steps, and adding a step at the playhead.
//!
//! An added step does not record the playhead's time. It records the latest event before the
//! playhead and the distance from that, so that it keeps its meaning when the scenario changes.

use super::Player;
use crate::protocol::{Moment, Note};
use crate::run::step_problems;
use crate::scenario::{LessonStep, LowerTab};

impl Player {
    /// Sentences about steps that name a task, a setting or a choice that is not there.
    pub fn step_problems(&self) -> &[String] {
        self.step_problems.get_or_init(|| {
            if self.is_stale() {
                return Vec::new();
            }
            step_problems::about_steps(&self.draft.written())
        })
    }

    /// Adds a step after the current one, and goes to it. The step shows the same run, with the
    /// lower tab `details`, and pauses where the playhead is.
    pub fn add_step(&mut self, details: Option<LowerTab>) {
        // The step could not be written into a file that cannot be read.
        if self.draft.file_mistake().is_some() {
            return;
        }
        let step = step_pausing_at(self.position_ms(), self.milestones());
        self.draft.add_step(LessonStep { details, ..step });
        self.apply();
        self.step_is_pending = true;
    }
}

fn step_pausing_at(at_ms: u64, milestones: &[Note]) -> LessonStep {
    let past = &milestones[..milestones.partition_point(|note| note.at.millis() <= at_ms)];
    let ms_since = |event_ms: u64| (at_ms - event_ms).try_into().unwrap_or(u32::MAX);
    let Some(latest) = past.last() else {
        return LessonStep {
            title: "A new step".into(),
            text: "Say what to look at.".into(),
            pause_at: Some(Moment::Planned),
            after_ms: ms_since(0),
            ..LessonStep::default()
        };
    };
    let occurrence = past
        .iter()
        .filter(|note| note.moment == latest.moment)
        .count() as u32;
    LessonStep {
        title: latest.title.trim_end_matches('.').into(),
        text: latest.why.clone(),
        pause_at: latest.moment,
        // The first occurrence goes without saying.
        occurrence: if occurrence > 1 {
            occurrence.try_into().ok()
        } else {
            None
        },
        after_ms: ms_since(latest.at.millis()),
        ..LessonStep::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::link::LinkView;
    use crate::scenario::{Action, Scenario, lessons};

    const FRAME_MS: f64 = 500.0;

    /// A lesson whose steps cover up a setting and an action of its own.
    const OWN: &str = "\
# Mine
version = 1
mode = 'stream'
sql = 'SELECT v, COUNT(*) FROM (VALUES (1), (2)) AS t(v) GROUP BY v'
settings = { 'parallelism.default' = 3 }
actions = [{ do = 'crash', at_ms = 5 }]
[[steps]]
title = 'a'
text = ''
[[steps]]
title = 'b'
text = ''
settings = { 'parallelism.default' = 1 }
[[steps]]
title = 'c'
text = ''
crash = 'sink'
pause_at = 'planned'
after_ms = 9
";

    fn type_file(player: &mut Player, text: &str) {
        player.type_in(|draft| draft.set_file_text(text.into()));
        player.apply();
    }

    fn with_file(text: &str) -> Player {
        let mut player = Player::at("#lesson=barriers");
        type_file(&mut player, text);
        player
    }

    fn digest(player: &Player) -> String {
        crate::run(player.scenario()).unwrap().digest().to_owned()
    }

    #[test]
    fn a_typed_file_keeps_its_comments_through_steps_and_a_wrong_one_loses_nothing() {
        let mut player = Player::at("#lesson=exactly-once");
        let reseeded = player.draft.file_text().replace("seed = 21", "seed = 5");
        let typed = format!("# Mine\n{reseeded}");
        type_file(&mut player, &typed);
        player.go_to_step(3);
        assert_eq!(player.scenario().seed, 5);
        assert_eq!(player.draft.file_text(), typed);

        let wrong = typed.replace("seed = 5", "sed = 5");
        type_file(&mut player, &wrong);
        player.set_setting("weir.sink.kind", "plain");
        assert_eq!(player.file_mistake().unwrap().line, Some(6));
        assert_eq!(player.draft.file_text(), wrong);
        assert_eq!(player.scenario().seed, 5);
    }

    #[test]
    fn a_step_that_is_added_before_any_event_counts_from_the_start() {
        let mut player = Player::at("#lesson=load-shedding");
        player.settle(FRAME_MS);
        player.seek(150);
        player.add_step(None);
        player.settle(FRAME_MS);
        assert_eq!(player.draft.step(), 1);
        assert_eq!(player.position_ms(), 150);
    }

    #[test]
    fn an_added_step_names_an_event_and_pauses_where_the_playhead_was() {
        let mut player = Player::at("#lesson=empty-table");
        player.set_setting("execution.checkpointing.interval", "1500 ms");
        player.settle(FRAME_MS);
        player.seek(3_300);
        player.add_step(Some(LowerTab::SpaceTime));
        player.settle(FRAME_MS);

        let file = player.draft.file_text();
        let pause = "pause_at = \"checkpoint-started\"\noccurrence = 2\nafter_ms = 295";
        assert!(file.contains(pause), "{file}");
        assert_eq!(player.draft.step(), 1);
        assert_eq!(player.position_ms(), 3_300);
    }

    #[test]
    fn steps_give_back_the_settings_and_actions_that_they_cover_also_in_a_link() {
        let mut player = with_file(OWN);
        let own = Scenario::from_toml(OWN).unwrap();
        for step in [1, 2, 0, 2, 1] {
            player.go_to_step(step);
            player.settle(FRAME_MS);
            assert_eq!(*player.scenario() == own, step == 0);
            assert_eq!(player.draft.file_text(), OWN);

            let reopened = Player::at(&player.share(LinkView::default()));
            assert_eq!(reopened.scenario(), player.scenario());
            assert_eq!(reopened.draft.written(), own);
        }
    }

    #[test]
    fn an_added_step_shows_the_run_that_was_on_screen() {
        for (fragment, crash_at_ms) in [
            ("#lesson=one-task&step=3", None),
            ("#lesson=barriers", Some(25_000)),
            ("#lesson=barriers&step=6", Some(25_000)),
        ] {
            let mut player = Player::at(fragment);
            player.settle(FRAME_MS);
            if let Some(crash_at_ms) = crash_at_ms {
                player.seek(crash_at_ms);
                player.act(|at_ms| Action::crash(at_ms, None));
                player.settle(FRAME_MS);
            }
            let digest_before = digest(&player);
            player.add_step(None);

            let mut reopened = with_file(player.draft.file_text());
            reopened.go_to_step(player.draft.step());
            reopened.settle(FRAME_MS);
            assert_eq!(digest(&reopened), digest_before, "{fragment}");
        }
    }

    #[test]
    fn mending_the_file_keeps_what_was_changed_outside_it_meanwhile() {
        let mut player = with_file(OWN);
        type_file(&mut player, &OWN.replace("'a'", "'z"));
        player.type_in(|draft| draft.set_query("SELECT 7".into()));
        player.apply();
        type_file(&mut player, &OWN.replace("'a'", "'z'"));

        assert_eq!(player.draft.script().query(), "SELECT 7");
        assert_eq!(player.scenario().steps[0].title, "z");
        assert!(player.draft.file_text().contains("SELECT 7"));
    }

    #[test]
    fn no_lesson_has_a_problem_with_its_steps() {
        for (id, _) in lessons::all() {
            let player = Player::at(&format!("#lesson={id}"));
            assert_eq!(player.step_problems(), [""; 0], "{id}");
        }
    }

    #[test]
    fn a_step_that_names_what_is_not_there_has_a_problem() {
        for (line, words) in [
            ("crash = 'snk'", "`snk`"),
            ("highlight = 'nope'", "`nope`"),
            ("choose = { a = 'b' }", "no choice `a`"),
            ("settings = { 'parallelism.defualt' = 2 }", "defualt"),
        ] {
            let player = with_file(&OWN.replace("crash = 'sink'", line));
            let [problem] = player.step_problems() else {
                panic!("{line}")
            };
            assert!(problem.starts_with("Step 3: "), "{problem}");
            assert!(problem.contains(words), "{problem}");
        }
    }
}
