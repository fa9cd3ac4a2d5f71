//! Links. The whole scenario rides in the fragment, the part after `#`, which a browser never sends
//! to any server. So sharing needs no server, and a link never expires.
//!
//! A fragment says which scenario it opens in one of two ways, and may go on with options:
//!
//! ```text
//! #lesson=barriers&step=2                         a built-in lesson, by its id
//! #v1.215.3f9d17bd.NY1BC4Iw...&at=1500&present    any scenario, packed
//! ```
//!
//! Start at [`decode`]. `payload.rs` does the packing, and `view.rs` has the options.

mod payload;
mod shared;
mod view;

#[cfg(test)]
pub use payload::seal;
use serde::Deserialize;
pub use shared::Shared;
pub use view::{LinkView, Panel, Presentation, StartMode, Theme};

use super::at_step::Covered;
use super::definition::Scenario;
use super::file::Header;
use super::lessons;
use crate::base::error::{Class, Error, Result};

const LESSON_PREFIX: &str = "lesson=";
/// What the page's address says in place of a link, while it shows a scenario that came from a
/// file.
pub const DRAFT: &str = "draft";
/// The characters that a sentence may put straight after a link.
const PUNCTUATION: [char; 11] = ['.', ',', ';', ':', '!', '?', ')', ']', '>', '"', '\''];

impl Scenario {
    /// The fragment, starting with `#`, of a link that opens this scenario. It holds only the files
    /// that a table names.
    pub fn link(&self) -> String {
        encode(self, &LinkView::default())
    }
}

/// Packs a scenario into a fragment. A file that no table names stays out of the link, because its
/// owner may well have forgotten that it is there.
pub fn encode(scenario: &Scenario, view: &LinkView) -> String {
    let files = scenario
        .named_files()
        .map(|(name, text)| (name.clone(), text.clone()))
        .collect();
    let scenario = Scenario {
        files,
        ..scenario.clone()
    };
    let json = serde_json::json!({ "scenario": scenario, "view": view });
    payload::pack(&json.to_string()) + &view.presentation.options()
}

/// The short link to a step of a built-in lesson.
pub fn to_lesson(id: &str, step: u32) -> String {
    let view = LinkView {
        step,
        ..LinkView::default()
    };
    naming_lesson(id, &view)
}

fn naming_lesson(id: &str, view: &LinkView) -> String {
    format!("#{LESSON_PREFIX}{id}{}", view.options())
}

/// Returns a link that names a lesson, if that would open the same scenario, and otherwise one that
/// holds the scenario.
pub fn shortest(scenario: &Scenario, view: &LinkView) -> String {
    let covered = view.covered.clone().unwrap_or_default();
    for (id, mut lesson) in lessons::all() {
        let covered_in_lesson = match view.step {
            0 => Covered::default(),
            step => lesson.enter_step(step as usize),
        };
        if lesson == *scenario && covered_in_lesson == covered {
            return naming_lesson(id, view);
        }
    }
    encode(scenario, view)
}

/// Cuts an address or a fragment into the part that says which scenario it opens, and the options.
pub fn split(link: &str) -> (&str, &str) {
    let fragment = link.split_once('#').map_or(link, |(_, fragment)| fragment);
    let fragment = fragment.trim().trim_end_matches(PUNCTUATION);
    fragment.split_once('&').unwrap_or((fragment, ""))
}

/// Whether a link only names a built-in lesson, and so holds nothing of anybody's own.
pub fn names_a_lesson(link: &str) -> bool {
    let (source, _) = split(link);
    source.starts_with(LESSON_PREFIX)
}

/// Opens a link. An option wins over what the payload says of the same thing.
pub fn decode(link: &str) -> Result<Shared> {
    let (source, options) = split(link);
    let mut shared = open(source)?;
    // The step comes first, because turning to it forgets the moment, which another option may then
    // set.
    if view::split_options(options).any(|option| option.is_step()) {
        shared.turn_to(LinkView::from_options(options)?.step);
    }
    for option in view::split_options(options).filter(|option| !option.is_step()) {
        shared.view.apply(option)?;
    }
    Ok(shared)
}

/// What to tell the reader of a link, if this release ends its run otherwise than its author's did.
pub fn disagreement(their_digest: &str, ours: &str) -> Option<String> {
    if their_digest == ours {
        return None;
    }
    Some(format!(
        "This is not quite the run that the link's author saw. Theirs had the digest \
         {their_digest:.16}, and this release of Weir gives {ours}, so a row, a decision or a \
         time differs."
    ))
}

/// Opens the part of a fragment that comes before its options.
fn open(source: &str) -> Result<Shared> {
    if let Some(id) = source.strip_prefix(LESSON_PREFIX) {
        return Ok(Shared::new(find_lesson(id)?, LinkView::default()));
    }
    if source == DRAFT {
        return Err(Class::WeirInvalidLink.error(
            "This address stands for a draft, which is kept only in the browser where it was \
             made, and is listed there under Lessons. To pass a draft on, open it and press Share.",
        ));
    }
    if !source.is_empty() && LESSON_PREFIX.starts_with(source) {
        return Err(payload::cut_off_at_start());
    }
    read_payload(&payload::unpack(source)?)
}

fn find_lesson(id: &str) -> Result<Scenario> {
    lessons::find(id).map_err(|unknown| {
        if !lessons::all().any(|(known, _)| known.starts_with(id)) {
            return unknown;
        }
        let message = format!("This link seems to be cut off. {}", unknown.message);
        unknown.with_message(message)
    })
}

/// Reads the scenario's version before its fields, as for a file.
fn read_payload(json: &[u8]) -> Result<Shared> {
    #[derive(Deserialize)]
    struct Versioned {
        scenario: Header,
    }

    let json = String::from_utf8_lossy(json);
    let versioned: Versioned = serde_json::from_str(&json).map_err(unreadable)?;
    versioned.scenario.check_version()?;
    serde_json::from_str(&json).map_err(unreadable)
}

fn unreadable(error: serde_json::Error) -> Error {
    Class::WeirInvalidLink.error(format!("The link's scenario cannot be read: {error}."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits;
    use crate::scenario::{Contrast, LowerTab, UpperTab};

    fn everything() -> LinkView {
        LinkView {
            at_ms: Some(6760),
            step: 2,
            upper: Some(UpperTab::InitialPlan),
            lower: Some(LowerTab::BatchAnswer),
            speed: Some(0.25),
            compare: None,
            covered: None,
            actions_by_hand: 0,
            digest: Some("0123456789abcdef".into()),
            presentation: Presentation {
                present: Some(Panel::Details),
                bare: true,
                start: Some(StartMode::Slide),
                theme: Some(Theme::Dark),
            },
        }
    }

    /// Options are part of the format, so this spelling has to stay readable for ever.
    #[test]
    fn a_lesson_as_its_step_leaves_it_has_a_short_link_and_an_edited_one_does_not() {
        let kept = "#lesson=one-task&step=3&at=6760&view=initial-plan&details=batch-answer&\
                    speed=0.25&digest=0123456789abcdef&present=details&bare&start=slide&theme=dark";
        let Shared {
            mut scenario, view, ..
        } = decode(kept).unwrap();
        assert_eq!(
            view,
            LinkView {
                covered: Some(Covered::default()),
                ..everything()
            }
        );
        assert_ne!(scenario, lessons::find("one-task").unwrap());
        assert_eq!(shortest(&scenario, &view), kept);

        scenario.seed += 1;
        assert_eq!(
            decode(&shortest(&scenario, &view)).unwrap().scenario,
            scenario
        );
    }

    #[test]
    fn a_kept_payload_gives_its_whole_view() {
        let kept = "#v1.215.3f9d17bd.NY1BC4IwGIb_inynBA1nhG7XsFMRVPeY7ssGc1vbzIP435tBxwfe93lm8B1q7qQ\
            BNsNgBAKDlofuBRn4t4p0a07N4Z74cdhIkSbH6-WcOK573JCCpHH2Qeel0cDIEkHitKp4eAweWFVkIGS\
            PPkTTc9dWlNY1oQXldUvjV5kJ3T-Zc-1XjGWLKIAV23IfIaAFVmYwWvsbSy2D5Cq3imtYli8";
        let Shared { scenario, view, .. } = decode(kept).unwrap();
        let digest = Some(crate::run(&scenario).unwrap().digest().to_owned());
        assert_eq!(
            view,
            LinkView {
                at_ms: Some(70),
                digest,
                presentation: Presentation::default(),
                ..everything()
            }
        );
    }

    #[test]
    fn a_comparison_travels_as_an_option_and_in_the_payload() {
        let scenario = lessons::find("barriers").unwrap();
        for (option, contrast) in [
            (
                "parallelism.default:3",
                Contrast::Setting("parallelism.default".into(), "3".into()),
            ),
            ("choice.1:2", Contrast::Choice(0, 1)),
            ("undisturbed", Contrast::Undisturbed),
        ] {
            let link = format!("#lesson=barriers&compare={option}");
            let view = LinkView {
                compare: Some(contrast),
                ..LinkView::default()
            };
            assert_eq!(decode(&link).unwrap().view, view);
            assert_eq!(shortest(&scenario, &view), link);
            assert_eq!(decode(&encode(&scenario, &view)).unwrap().view, view);
        }
    }

    #[test]
    fn options_win_over_the_payload_in_any_order() {
        let link = encode(
            &lessons::find("barriers").unwrap(),
            &LinkView {
                presentation: Presentation::default(),
                ..everything()
            },
        );
        let view = decode(&format!("{link}&at=5&step=2&view=data"))
            .unwrap()
            .view;
        assert_eq!(view.at_ms, Some(5));
        assert_eq!(view.step, 1);
        assert_eq!(view.upper, Some(UpperTab::Data));
        assert_eq!(view.digest, None);
    }

    #[test]
    fn another_step_in_a_long_link_undoes_the_settings_of_the_first() {
        let solved = decode("#lesson=one-task&step=3").unwrap();
        let long_link = encode(&solved.scenario, &solved.view);
        assert_eq!(
            decode(&format!("{long_link}&step=1")).unwrap().scenario,
            lessons::find("one-task").unwrap()
        );
    }

    #[test]
    fn a_link_holds_only_the_files_that_a_table_names() {
        let mut scenario = Scenario::from_toml(
            r#"
            version = 1
            mode = "batch"
            sql = """
            -- CREATE TABLE old USING csv OPTIONS (path 'commented.csv');
            CREATE TABLE a USING csv OPTIONS (PATH = 'a.csv');
            CREATE TABLE b USING csv LOCATION 'folder/';
            SELEC 'literal.csv'
            """
            [[choices]]
            label = "Data"
            options = [{ name = "other", sql = "OPTIONS ('path' 'choice.csv')" }]
            "#,
        )
        .unwrap();
        for name in [
            "a.csv",
            "a.csv.old",
            "choice.csv",
            "commented.csv",
            "folder/0.csv",
            "folder2",
            "literal.csv",
        ] {
            scenario.files.insert(name.into(), "1".into());
        }
        let linked = decode(&scenario.link()).unwrap().scenario;
        assert_eq!(
            linked.files.keys().collect::<Vec<_>>(),
            ["a.csv", "choice.csv", "folder/0.csv"]
        );
    }

    #[test]
    fn a_wrong_option_is_named_with_what_it_takes() {
        for (option, words) in [
            ("presnt", "Did you mean `present`?"),
            ("start=now", "it takes one of `auto`, `slide`"),
            ("present=both", "it takes `view` or `details`"),
            ("step=0", "from 1 up"),
            ("speed=NaN", "above 0"),
            ("at=-1", "whole milliseconds"),
            ("digest=0123", "cut off"),
        ] {
            let message = decode(&format!("#lesson=barriers&{option}"))
                .unwrap_err()
                .into_message();
            assert!(message.contains(words), "{message}");
        }
    }

    #[test]
    fn a_payload_that_swells_past_the_limit_is_refused_by_name() {
        let swollen = vec![b' '; limits::LINK_BYTES.max as usize + 1];
        let error = decode(&seal(&miniz_oxide::deflate::compress_to_vec(&swollen, 1))).unwrap_err();
        assert_eq!(error, limits::LINK_BYTES.exceeded());
    }

    #[test]
    fn a_link_holds_the_scenario_and_the_moment_also_inside_a_sentence() {
        let scenario = lessons::find("barriers").unwrap();
        let fragment = encode(&scenario, &everything());
        let shared = decode(&format!("https://example.org/weir/{fragment}).")).unwrap();
        assert_eq!(shared.scenario, scenario);
        assert_eq!(shared.view, everything());
    }

    #[test]
    fn a_link_cut_off_anywhere_says_so() {
        for link in [
            lessons::find("adaptive-join").unwrap().link(),
            to_lesson("barriers", 0),
        ] {
            for length in 2..link.len() {
                let error = decode(&link[..length]).unwrap_err();
                assert!(error.message.contains("cut off"), "{length}");
            }
        }
    }

    #[test]
    fn a_changed_character_is_caught() {
        let link = lessons::find("adaptive-join").unwrap().link();
        let other = if &link[60..61] == "A" { "B" } else { "A" };
        let changed = format!("{}{other}{}", &link[..60], &link[61..]);
        assert!(decode(&changed).unwrap_err().message.contains("damaged"));
    }

    #[test]
    fn a_link_of_a_later_version_says_so() {
        let link = lessons::find("adaptive-join").unwrap().link();
        let error = decode(&link.replace("#v1.", "#v2.")).unwrap_err();
        assert!(error.message.contains("newer release"));
    }
}
