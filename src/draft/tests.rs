//! Each way in which work could be lost, as one story.
//!
//! `host/player/work_is_kept.rs` mixes them at random.

use super::Draft;
use super::storage::fake_browser::{FakeBrowser, at_once};
use super::storage::{BrowserHistory, BrowserTab, DraftSafety, OpenedEntry};
use crate::scenario::link::{self, Presentation, StartMode, Theme};
use crate::scenario::{Action, Contrast, LessonStep, Scenario, lessons};

/// A page that has been loaded in a browser.
struct Page {
    browser: FakeBrowser,
    tab: BrowserTab<FakeBrowser>,
    draft: Draft,
}

impl Page {
    fn at(fragment: &str) -> Page {
        Page::load(FakeBrowser::at(fragment))
    }

    fn load(browser: FakeBrowser) -> Page {
        let tab = BrowserTab::new(browser.clone());
        let draft = at_once(tab.open()).unwrap().draft;
        Page {
            browser,
            tab,
            draft,
        }
    }

    /// Edits and saves the draft, but gives the database no time to write.
    fn edit(&mut self, edit: impl FnOnce(&mut Draft)) {
        edit(&mut self.draft);
        self.tab.save(&self.draft, None, Presentation::default());
    }

    fn reloaded(&self) -> Page {
        Page::load(self.browser.clone())
    }

    fn go(&mut self, distance: isize) {
        assert!(self.browser.go(distance));
        self.reopen();
    }

    fn navigate(&mut self, fragment: &str) {
        self.browser.navigate(fragment);
        self.reopen();
    }

    fn reopen(&mut self) {
        self.draft = at_once(self.tab.open()).unwrap().draft;
    }
}

/// What a reload would open.
fn open_afresh(browser: &FakeBrowser) -> OpenedEntry {
    at_once(BrowserTab::new(browser.clone()).open()).unwrap()
}

fn draft_of(link: &str) -> Draft {
    Draft::open(link::decode(link).unwrap())
}

fn large_file() -> String {
    "secret,1\n".repeat(200_000)
}

const OWN: &str =
    "# Mine\nversion = 1\nmode = 'batch' # Spark\nsql = '''\nSET a = 1;\n\nSELECT 1\n'''\n";

#[test]
fn an_edit_that_undoes_the_change_of_a_step_survives_a_reload_and_can_itself_be_undone() {
    let mut page = Page::at("#lesson=stream-joins&step=3");
    page.edit(|draft| draft.choose("Join", "window"));
    let mut page = page.reloaded();
    assert_eq!(page.draft.shown().chosen("Join"), Some("window"));
    assert!(page.draft.overrides_step());
    page.edit(Draft::restore_step);
    assert_eq!(
        page.reloaded().draft.shown().chosen("Join"),
        Some("unbounded")
    );

    let mut page = Page::at("#lesson=one-task&step=3");
    let key = page.draft.shown().settings.keys().next().unwrap().clone();
    page.edit(|draft| draft.reset_setting(&key));
    assert_eq!(page.reloaded().draft.shown().settings.get(&key), None);
}

#[test]
fn the_last_keystroke_survives_a_reload_that_does_not_wait_for_the_database() {
    let mut page = Page::at("#lesson=barriers");
    page.edit(|draft| draft.set_query("SELECT 'unfinish".into()));
    assert_eq!(page.tab.safety(), DraftSafety::Saved);
    assert_eq!(page.reloaded().draft.script().query(), "SELECT 'unfinish");
}

#[test]
fn a_large_file_survives_back_forward_and_a_reload_and_never_enters_the_address() {
    let mut page = Page::at("#lesson=barriers");
    page.navigate("#lesson=adaptive-join");
    page.edit(|draft| draft.set_data_file("big.csv".into(), Some(large_file())));
    assert_eq!(page.tab.safety(), DraftSafety::Saving);
    at_once(page.tab.flush());
    page.edit(|draft| draft.set_query("SELECT 2".into()));
    assert_eq!(page.tab.safety(), DraftSafety::Saved);
    let edited = page.draft.shown().clone();

    page.go(-1);
    assert_eq!(**page.draft.shown(), lessons::find("barriers").unwrap());
    page.go(1);
    assert_eq!(*page.draft.shown(), edited);
    assert_eq!(*page.reloaded().draft.shown(), edited);
    let profile = page.browser.profile();
    for address in &profile.addresses_seen {
        assert!(link::names_a_lesson(address), "{address}");
    }
    for outline in profile.journal.values() {
        assert!(outline.len() < 20_000);
    }
}

#[test]
fn a_reload_before_a_large_file_is_stored_keeps_all_the_earlier_work() {
    let mut page = Page::at("#lesson=barriers");
    page.edit(|draft| draft.set_query("SELECT 2".into()));
    let mut page = page.reloaded();
    page.edit(|draft| draft.set_data_file("big.csv".into(), Some(large_file())));
    assert_eq!(page.reloaded().draft.script().query(), "SELECT 2");
}

#[test]
fn where_storage_is_denied_back_still_works_and_leaving_is_warned_of() {
    let mut page = Page::at("#lesson=barriers");
    page.browser.profile().denies_journal = true;
    page.browser.profile().denies_database = true;
    page.edit(|draft| draft.go_to_step(1));
    assert_eq!(page.tab.safety(), DraftSafety::Saved);

    page.edit(|draft| draft.set_query("SELECT 2".into()));
    at_once(page.tab.flush());
    page.navigate("#lesson=one-task");
    assert_eq!(page.tab.safety(), DraftSafety::Unsaved);
    page.go(-1);
    assert_eq!(page.draft.script().query(), "SELECT 2");
    assert!(open_afresh(&page.browser).has_lost_draft);

    page.tab.rescue();
    let rescued = open_afresh(&page.browser);
    assert_eq!(rescued.draft.script().query(), "SELECT 2");
    assert_eq!(rescued.view.presentation.start, Some(StartMode::Edit));
}

#[test]
fn going_to_the_same_address_opens_it_afresh_and_back_returns_to_the_draft() {
    let mut page = Page::at("#lesson=barriers");
    page.edit(|draft| draft.set_query("SELECT 2".into()));
    page.navigate("#lesson=barriers");
    assert!(!page.draft.is_edited());
    page.go(-1);
    assert_eq!(page.draft.script().query(), "SELECT 2");
}

#[test]
fn a_duplicated_tab_does_not_overwrite_the_draft_of_the_first() {
    let mut first = Page::at("#lesson=barriers");
    first.edit(|draft| draft.set_query("SELECT 'first'".into()));
    at_once(first.tab.flush());
    let entries_of_first = first.browser.profile().entries.clone();
    let mut second = first.reloaded();
    second.edit(|draft| draft.set_query("SELECT 'second'".into()));
    at_once(second.tab.flush());
    first.browser.profile().entries = entries_of_first.clone();
    assert_eq!(first.reloaded().draft.script().query(), "SELECT 'first'");

    // Nor does the first overwrite a duplicate that has only been opened.
    let entries_of_duplicate = first.browser.profile().entries.clone();
    first.browser.profile().entries = entries_of_first;
    first.edit(|draft| draft.set_query("SELECT 'later'".into()));
    first.browser.profile().entries = entries_of_duplicate;
    assert_eq!(first.reloaded().draft.script().query(), "SELECT 'first'");
}

#[test]
fn a_draft_whose_planning_never_returned_is_not_run_again() {
    let mut page = Page::at("#lesson=barriers");
    page.edit(|draft| draft.set_query("SELECT 2".into()));
    let start_after_reload = || open_afresh(&page.browser).view.presentation.start;
    assert_eq!(page.tab.guard(start_after_reload), Some(StartMode::Edit));
    assert_eq!(start_after_reload(), None);
}

#[test]
fn an_empty_query_and_a_missing_semicolon_move_nothing_between_the_fields() {
    let mut page = Page::at("#lesson=barriers");
    let setup = page.draft.script().setup().trim_end_matches(';').to_owned();
    page.edit(|draft| draft.set_setup(setup.clone()));
    for query in ["SELECT 1", ""] {
        page.edit(|draft| draft.set_query(query.into()));
        page = page.reloaded();
        let draft = &page.draft;
        assert_eq!(draft.script().setup(), setup);
        assert_eq!(draft.script().query(), query);
        assert_eq!(draft_of(&draft.shown().link()).script().query(), query);
    }
}

#[test]
fn a_knob_and_the_query_field_keep_the_comments_of_the_file() {
    let mut draft = Draft::of_file(OWN.into());
    draft.set_query("SELECT  1".into());
    draft.set_setting("spark.sql.shuffle.partitions", "2");
    let expected = OWN
        .replace("'''", "\"\"\"")
        .replace("SELECT 1", "SELECT  1");
    assert_eq!(
        draft.file_text(),
        expected + "\n[settings]\n\"spark.sql.shuffle.partitions\" = \"2\"\n"
    );
}

#[test]
fn a_file_with_a_mistake_opens_and_survives_a_change_of_theme_and_back() {
    let broken = OWN.replace("'batch'", "'batch");
    let mut page = Page::at("#lesson=barriers");
    page.tab.push_draft();
    page.draft = Draft::of_file(broken.clone());
    let dark = Presentation {
        theme: Some(Theme::Dark),
        ..Presentation::default()
    };
    page.tab.save(&page.draft, None, dark);
    assert_eq!(page.browser.fragment(), "#draft&theme=dark");
    page.navigate("#lesson=one-task");
    page.go(-1);
    assert_eq!(page.draft.file_text(), broken);
    assert_eq!(page.draft.file_mistake().unwrap().line, Some(3));
    page.edit(|draft| draft.set_file_text(OWN.into()));
    assert_eq!(**page.draft.shown(), Scenario::from_toml(OWN).unwrap());
}

#[test]
fn the_address_of_a_draft_tells_whoever_it_was_sent_to_that_it_is_no_link() {
    let refusal = link::decode("#draft&theme=dark").unwrap_err();
    assert!(refusal.message.contains("press Share"));
}

#[test]
fn mending_the_file_after_a_reload_keeps_the_edits_that_both_sides_made_to_the_script() {
    let mut page = Page::at("#lesson=barriers");
    page.edit(|draft| draft.set_file_text(OWN.into()));
    let typed = OWN.replace("a = 1", "a = 2");
    page.edit(|draft| draft.set_file_text(format!("{typed}seed =")));
    page.edit(|draft| draft.set_query("SELECT 7".into()));
    page.edit(|draft| draft.set_setting("k", "v"));
    let mut draft = page.reloaded().draft;
    draft.set_file_text(format!("{typed}seed = 5"));
    let shown = draft.shown();
    assert_eq!(shown.sql, "SET a = 2;\n\nSELECT 7\n");
    assert_eq!(shown.seed, 5);
    assert_eq!(shown.settings.len(), 1);
    assert!(draft.file_text().starts_with("# Mine"));
}

#[test]
fn a_new_step_takes_the_knobs_choices_and_actions_and_the_other_steps_stay_as_they_were() {
    let lesson = lessons::find("stream-joins").unwrap();
    for step in 0..lesson.steps.len() {
        let mut draft = draft_of(&link::to_lesson("stream-joins", step as u32));
        draft.set_setting("table.exec.state.ttl", "3 s");
        draft.choose("Join", "interval");
        draft.act(Action::Checkpoint { at_ms: 5 });
        // Typing elsewhere in the file does not make those changes the scenario's own.
        draft.set_file_text(format!("# Mine\n{}", draft.file_text()));
        let before = draft.shown().clone();
        draft.add_step(LessonStep::default());
        let mut after = Scenario::clone(draft.shown());
        after.steps = before.steps.clone();
        assert_eq!(after, *before);

        let mut written = Scenario::from_toml(draft.file_text()).unwrap();
        written.steps.remove(step + 1);
        assert_eq!(written, lesson);
    }
}

#[test]
fn a_new_step_that_acts_leaves_the_later_steps_their_crash() {
    let mut draft = draft_of("#lesson=barriers&step=5");
    let crash = Action::crash(9_000, None);
    draft.stage_crash(Some(crash.clone()));
    draft.act(Action::Checkpoint { at_ms: 5 });
    draft.add_step(LessonStep::default());
    assert_eq!(
        draft.shown().actions,
        [crash.clone(), Action::Checkpoint { at_ms: 5 }]
    );
    draft.go_to_step(6);
    assert_eq!(draft.shown().actions, [crash]);
}

#[test]
fn an_edit_of_the_query_that_the_mended_file_overrules_stays_as_a_comment() {
    let mut draft = Draft::of_file(format!("{OWN}seed ="));
    draft.set_query("SELECT 'typed\tmeanwhile'".into());
    draft.set_file_text(OWN.into());
    assert_eq!(draft.script().query(), "SELECT 1");
    let comment = "`sql` was also edited in the page, to:\n# SELECT 'typed meanwhile'";
    assert!(draft.file_text().ends_with(comment));
}

#[test]
fn a_puzzle_that_is_saved_at_its_solution_opens_unsolved() {
    assert_eq!(
        draft_of("#lesson=one-task&step=3").written(),
        lessons::find("one-task").unwrap()
    );
}

#[test]
fn acting_and_undoing_leave_the_actions_of_a_lesson_alone_also_through_a_link() {
    for id in ["state-migration", "key-ownership"] {
        let own = lessons::find(id).unwrap().actions;
        let mut draft = draft_of(&link::to_lesson(id, 0));
        draft.undo();
        assert_eq!(draft.shown().actions, own);
        assert!(!draft.can_undo());

        draft.act(Action::Checkpoint { at_ms: 0 });
        assert_eq!(
            draft.shown().actions,
            [&own[..], &[Action::Checkpoint { at_ms: 0 }]].concat()
        );
        let view = draft.place_in_link(draft.shown());
        let mut linked = draft_of(&link::encode(draft.shown(), &view));
        for draft in [&mut draft, &mut linked] {
            draft.undo();
            draft.undo();
            assert_eq!(draft.shown().actions, own);
        }
    }
}

#[test]
fn the_text_that_the_first_release_kept_beside_the_address_is_still_there() {
    for text in [OWN.to_owned(), OWN.replace("'batch'", "'batch")] {
        let browser = FakeBrowser::at(&Scenario::from_toml(OWN).unwrap().link());
        browser.profile().entries[0].state = Some(text.clone());
        assert_eq!(Page::load(browser).draft.file_text(), text);
    }
}

#[test]
fn a_draft_that_was_saved_in_format_1_opens_whole() {
    let browser = FakeBrowser::at("#draft");
    browser.profile().entries[0].state = Some(r#"{"draft":"kept","earlier_draft":null}"#.into());
    let outline = include_str!("../../tests/drafts/v1.json");
    browser
        .profile()
        .journal
        .insert("kept".into(), outline.into());

    let opened = open_afresh(&browser);
    let mut draft = opened.draft;
    assert_eq!(opened.view.compare, Some(Contrast::Undisturbed));
    assert_eq!(draft.step(), 1);
    assert_eq!(draft.script().setup(), "SET 'a' = 'b'");
    assert_eq!(draft.script().query(), "SELECT 2 + 1");
    assert!(draft.file_text().starts_with("# Kept"));
    assert!(draft.file_mistake().is_some());

    let shown = draft.shown().clone();
    assert_eq!(shown.seed, 9);
    assert_eq!(shown.settings["k"], "found");
    assert_eq!(shown.files["a.csv"], "1\n");
    assert_eq!(
        shown.actions,
        [Action::crash(3, None), Action::Savepoint { at_ms: 7 }]
    );
    draft.undo();
    assert_eq!(draft.shown().seed, 0);
    assert_eq!(
        draft.shown().actions[1..],
        [Action::Checkpoint { at_ms: 5 }]
    );
}
