//! A user who edits, turns knobs, walks through steps, undoes, reloads and moves through the
//! history at random.
//!
//! The test remembers what each entry of the history last had on screen, and that is what has to
//! come back. After each edit it also checks that the edit shows, and that the file and a link say
//! the same as the screen.

use super::Player;
use crate::draft::Draft;
use crate::draft::storage::fake_browser::{FakeBrowser, at_once};
use crate::draft::storage::{BrowserTab, DraftSafety};
use crate::host::facts::facts;
use crate::protocol::Subject;
use crate::run::World;
use crate::scenario::link::{self, LinkView, Presentation};
use crate::scenario::{Action, Scenario};
use crate::sim::Random;

const USERS: u64 = 60;
const TURNS_OF_A_USER: u32 = 60;
/// Between them they have choices, settings and actions of steps, staged crashes, and actions at
/// the top level.
const LESSONS: [&str; 8] = [
    "stream-joins",
    "barriers",
    "exactly-once",
    "window-never-fires",
    "key-ownership",
    "chandy-lamport",
    "coordinator-dies",
    "watermarks",
];
const QUERIES: [&str; 5] = [
    "",
    "SELECT 1",
    "SELECT 'open",
    "SELECT 1; SELECT \"\"\" ''' \\",
    "  -- é\n",
];
const KNOB_VALUES: [&str; 5] = ["", "1", "2 s", "true", "nonsense"];

/// All of the user's work, as the page shows it.
#[derive(Clone, Debug, PartialEq)]
struct Screen {
    step: usize,
    setup: String,
    query: String,
    file: String,
    written: Scenario,
    can_undo: bool,
}

impl Screen {
    fn of(draft: &Draft) -> Screen {
        Screen {
            step: draft.step(),
            setup: draft.script().setup().to_owned(),
            query: draft.script().query().to_owned(),
            file: draft.file_text().to_owned(),
            written: draft.written(),
            can_undo: draft.can_undo(),
        }
    }
}

struct User {
    random: Random,
    browser: FakeBrowser,
    tab: BrowserTab<FakeBrowser>,
    player: Player,
    /// What each entry of the history last showed.
    screens: Vec<Screen>,
    /// Everything that the user has ever selected, in any run.
    selected: Vec<Subject>,
}

fn player_of(tab: &BrowserTab<FakeBrowser>) -> Player {
    let opened = at_once(tab.open()).unwrap();
    assert!(!opened.has_lost_draft);
    Player::new(opened.draft, &opened.view)
}

impl User {
    fn new(seed: u64) -> User {
        let browser = FakeBrowser::at(&link::to_lesson(LESSONS[seed as usize % LESSONS.len()], 0));
        // One user in five has no journal, and another has no database.
        browser.profile().denies_journal = seed % 5 == 1;
        browser.profile().denies_database = seed % 5 == 2;
        let tab = BrowserTab::new(browser.clone());
        let player = player_of(&tab);
        let screens = vec![Screen::of(player.draft())];
        User {
            random: Random::new(seed, "user"),
            browser,
            tab,
            player,
            screens,
            selected: Vec::new(),
        }
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> Option<T> {
        among
            .get(self.random.below(among.len() as u32) as usize)
            .cloned()
    }

    fn do_something(&mut self) {
        match self.random.below(16) {
            0 => self.reload(),
            1 => self.move_in_history(),
            2 if self.random.below(3) == 0 => self.follow_a_link(),
            2 | 3 => self.watch(),
            _ => {
                self.edit();
                self.tab
                    .save(self.player.draft(), None, Presentation::default());
                self.screens[self.browser.profile().position] = Screen::of(self.player.draft());
                self.check_file_and_link();
            }
        }
    }

    /// Makes one edit, which must lose no comment of the file, and runs it half of the time.
    fn edit(&mut self) {
        let file_before = self.player.draft().file_text().to_owned();
        match self.random.below(12) {
            0 | 1 => self.type_in_the_script(),
            2 | 3 => self.turn_a_knob(),
            4 => self.choose(),
            5 | 6 => self.visit_a_step(),
            7 => self.act(),
            8 => self.player.undo_action(),
            9 => self.type_in_the_file(),
            10 => self.add_a_step(),
            _ => self.type_in_a_data_file(),
        }
        let file = self.player.draft().file_text();
        for comment in file_before.lines().filter(|line| line.starts_with('#')) {
            assert!(file.contains(comment), "{comment}");
        }
        if self.random.below(2) == 0 {
            self.player.apply();
        }
    }

    /// The file is sometimes long enough to be stored apart, and its name needs escaping in a JSON
    /// pointer.
    fn type_in_a_data_file(&mut self) {
        const NAME: &str = "a/b~.csv";
        let text = "1\n".repeat(self.pick(&[1, 40_000]).unwrap());
        self.player
            .type_in(|draft| draft.set_data_file(NAME.into(), Some(text.clone())));
        assert_eq!(self.player.scenario().files[NAME], text);
    }

    /// Queries to type: other options of the lesson's choices, awkward texts, and more white space.
    fn queries_to_type(&self) -> Vec<String> {
        let script = self.player.draft().script();
        let mut queries = Vec::new();
        for choice in &self.player.scenario().choices {
            let Some(chosen) = choice.chosen(script.query()) else {
                continue;
            };
            for other in &choice.options {
                queries.push(script.query().replace(chosen.sql.trim(), other.sql.trim()));
            }
        }
        queries.extend(QUERIES.map(String::from));
        queries.push(format!("{} ", script.query()));
        queries.push(format!("{}\n", script.query()));
        queries
    }

    fn type_in_the_script(&mut self) {
        let script = self.player.draft().script();
        let mut query = script.query().to_owned();
        let mut setup = script.setup().to_owned();
        if self.random.below(4) == 0 && !setup.is_empty() {
            setup.pop();
            self.player.type_in(|draft| draft.set_setup(setup.clone()));
        } else {
            query = self.pick(&self.queries_to_type()).unwrap();
            self.player.type_in(|draft| draft.set_query(query.clone()));
        }
        let source = self.player.scenario().source();
        assert!(source.starts_with(&setup));
        assert!(source[setup.len()..].contains(&query));
    }

    fn turn_a_knob(&mut self) {
        let scenario = self.player.scenario();
        let keys: Vec<String> = scenario
            .knobs
            .iter()
            .chain(scenario.settings.keys())
            .cloned()
            .collect();
        let Some(key) = self.pick(&keys) else { return };
        let value = self.pick(&KNOB_VALUES).unwrap();
        self.player.set_setting(&key, value);
        if !value.is_empty() {
            assert_eq!(self.player.scenario().settings[&key], value);
        }
    }

    fn choose(&mut self) {
        let Some(choice) = self.pick(&self.player.scenario().choices.clone()) else {
            return;
        };
        let option = self.pick(&choice.options).unwrap();
        // The page disables a choice whose part of the script has been edited.
        if self.player.scenario().chosen(&choice.label).is_some() {
            self.player.choose(&choice.label, &option.name);
            assert_eq!(
                self.player.scenario().chosen(&choice.label),
                Some(option.name.as_str())
            );
        }
    }

    /// Going to a step and back must change nothing.
    fn visit_a_step(&mut self) {
        let before = Screen::of(self.player.draft());
        let source = self.player.scenario().source().to_owned();
        let step = self.random.below(before.written.steps.len() as u32) as usize;
        self.player.go_to_step(step);
        self.player.go_to_step(before.step);
        assert_eq!(self.player.scenario().source(), source);
        assert_eq!(self.player.draft().file_text(), before.file);
        self.player.go_to_step(step);
        assert_eq!(self.player.draft().written(), before.written);
    }

    fn act(&mut self) {
        let before = self.player.scenario().actions.clone();
        let at_ms = u64::from(self.random.below(9_000));
        self.player.seek(at_ms);
        let actions = [
            Action::crash(0, None),
            Action::crash(0, Some("window.1".into())),
            Action::Checkpoint { at_ms: 0 },
            Action::Record {
                at_ms: 0,
                target: "p".into(),
            },
        ];
        let action = self.pick(&actions).unwrap();
        self.player.act(|at_ms| action.at(at_ms));
        if self.player.action_refusal.is_some() {
            assert_eq!(self.player.scenario().actions, before);
            return;
        }
        let mut undone = self.player.draft().clone();
        undone.undo();
        assert_eq!(undone.shown().actions, before);
    }

    /// Adds a comment, makes a mistake, or mends one.
    fn type_in_the_file(&mut self) {
        const MISTAKE: &str = "unfinished =\n";
        let before = Screen::of(self.player.draft());
        let text = match before.file.strip_prefix(MISTAKE) {
            Some(mended) => mended.to_owned(),
            None if self.random.below(2) == 0 => format!("{MISTAKE}{}", before.file),
            None => format!("# Note {}\n{}", self.random.below(1_000), before.file),
        };
        self.player.type_in(|draft| draft.set_file_text(text));
        assert_eq!(self.player.draft().written(), before.written);
    }

    fn add_a_step(&mut self) {
        let run_of = |player: &Player| {
            let shown = player.scenario();
            (
                shown.source().to_owned(),
                shown.settings.clone(),
                shown.seed,
            )
        };
        let before = run_of(&self.player);
        self.player.add_step(None);
        assert_eq!(run_of(&self.player), before);
    }

    fn check_file_and_link(&self) {
        let draft = self.player.draft();
        if draft.file_mistake().is_none() {
            let mut from_file = Scenario::from_toml(draft.file_text()).unwrap();
            assert_eq!(from_file, draft.written());
            from_file.enter_step(draft.step());
            assert_eq!(from_file.source(), draft.shown().source());
            assert_eq!(from_file.settings, draft.shown().settings);
        }
        let shown = draft.shown();
        let view = LinkView {
            at_ms: Some(0),
            ..draft.place_in_link(shown)
        };
        let linked = Draft::open(link::decode(&link::shortest(shown, &view)).unwrap());
        // A link leaves out the files that no table reads.
        let mut expected = Scenario::clone(shown);
        expected.files = shown
            .named_files()
            .map(|(name, text)| (name.clone(), text.clone()))
            .collect();
        assert_eq!(**linked.shown(), expected);
    }

    /// Plays for a while, and inspects all that was ever selected, which must not panic even if it
    /// belonged to another run.
    fn watch(&mut self) {
        let mut budget = 0..400;
        self.player.tick(3_000.0, || budget.next().is_some());
        let Some(loaded) = &self.player.loaded else {
            return;
        };
        let run = loaded.timeline.furthest();
        self.selected
            .extend(run.notes_since(0).filter_map(|note| note.subject).take(20));
        if let World::Stream(stream) = &run.world {
            let traces = &stream.job().observers().row_traces;
            self.selected.extend(
                traces
                    .iter()
                    .filter_map(|trace| trace.event.origin)
                    .max()
                    .map(Subject::Row),
            );
        }
        for subject in &self.selected {
            facts(run, Some(*subject), run.now());
        }
    }

    /// The user heeds the page's warning, and waits for the database only if it gives one.
    fn reload(&mut self) {
        if self.tab.safety() != DraftSafety::Saved {
            at_once(self.tab.flush());
        }
        if self.tab.safety() == DraftSafety::Unsaved {
            assert!(self.browser.profile().denies_database);
            return;
        }
        self.tab = BrowserTab::new(self.browser.clone());
        self.arrive();
    }

    fn move_in_history(&mut self) {
        let distance = self.pick(&[-2, -1, -1, 1, 1]).unwrap();
        if self.browser.go(distance) {
            self.arrive();
        }
    }

    fn arrive(&mut self) {
        self.player = player_of(&self.tab);
        assert_eq!(
            Screen::of(self.player.draft()),
            self.screens[self.browser.profile().position]
        );
    }

    fn follow_a_link(&mut self) {
        let lesson = self.pick(&LESSONS).unwrap();
        let links = [
            link::to_lesson(lesson, 1),
            self.player.share(LinkView::default()),
            self.browser.profile().entries[0].fragment.clone(),
        ];
        let link = self.pick(&links).unwrap();
        self.browser.navigate(&link);
        self.player = player_of(&self.tab);
        self.screens.truncate(self.browser.profile().position);
        self.screens.push(Screen::of(self.player.draft()));
    }
}

#[test]
fn no_sequence_of_edits_steps_reloads_and_history_moves_loses_a_change() {
    let users = std::env::var("WEIR_USERS").map_or(USERS, |users| users.parse().unwrap());
    for seed in 0..users {
        // The output shows only if the test fails, and then its last line names the seed.
        println!("user {seed}");
        let mut user = User::new(seed);
        for _ in 0..TURNS_OF_A_USER {
            user.do_something();
        }
    }
}
