//! Links. The whole scenario rides in the fragment, which a browser never sends to any server.
//!
//! A fragment is `#v1.LENGTH.CHECKSUM.PAYLOAD`, where the payload is JSON, deflated, in URL-safe
//! Base64. The length and checksum come first so that they survive when a chat or mail program cuts
//! the link off. A built-in lesson is just `#lesson=ID`. Either may be followed by options, as in
//! `&at=1500&present`.

mod view;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::inflate::{TINFLStatus, decompress_to_vec_with_limit};
use serde::Deserialize;
pub use view::{LinkView, Panel, Staging, StartMode, Theme};
use xxhash_rust::xxh3::xxh3_64;

use super::{Action, Covered, Scenario, lessons};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;

const LESSON_PREFIX: &str = "lesson=";
/// What the page's address says in place of a link, while it shows a scenario that came from a
/// file.
pub const DRAFT: &str = "draft";
/// What a sentence may put straight after a link.
const PUNCTUATION: [char; 11] = ['.', ',', ';', ':', '!', '?', ')', ']', '>', '"', '\''];

/// What a link opens.
#[derive(Clone, Debug, Deserialize)]
pub struct Shared {
    /// The scenario that runs. If the link names a step, it is at that step.
    pub scenario: Scenario,
    #[serde(default)]
    pub view: LinkView,
    /// Whether the link's own step was entered only on opening it, so that a `crash` of that step
    /// is still to be staged.
    #[serde(skip)]
    is_step_fresh: bool,
}

impl Shared {
    pub fn new(scenario: Scenario, view: LinkView) -> Shared {
        Shared {
            scenario,
            view,
            is_step_fresh: false,
        }
    }

    /// Moves to another step of the lesson, or to its last if it has fewer.
    pub fn turn_to(&mut self, step: u32) {
        self.leave_step();
        self.view.step = step.min(self.scenario.steps.len().saturating_sub(1) as u32);
        self.view.covered = Some(self.scenario.enter_step(self.view.step as usize));
        self.is_step_fresh = true;
        // These belonged to the step that the link was made at.
        self.view.at_ms = None;
        self.view.digest = None;
        self.view.actions_by_hand = 0;
    }

    /// Makes the scenario the lesson as it was written, and returns the crash that had been staged
    /// for the step.
    pub fn leave_step(&mut self) -> Option<Action> {
        if !self.view.is_at_step() {
            return None;
        }
        self.scenario.leave_step(
            self.view.step as usize,
            self.view.covered.take().unwrap_or_default(),
        )
    }

    /// Whether the step's `crash`, if it has one, is still to be added. A digest says that the run
    /// is complete as it is.
    pub fn awaits_staging(&self) -> bool {
        self.is_step_fresh && self.view.digest.is_none()
    }
}

fn checksum(payload: &str) -> String {
    format!("{:08x}", xxh3_64(payload.as_bytes()) as u32)
}

/// A file that no table names stays out of the link: its owner may well have forgotten that it is
/// there.
pub fn encode(scenario: &Scenario, view: &LinkView) -> String {
    let files = scenario
        .named_files()
        .map(|(name, text)| (name.clone(), text.clone()))
        .collect();
    let scenario = Scenario {
        files,
        ..scenario.clone()
    };
    let json = serde_json::json!({ "scenario": scenario, "view": view }).to_string();
    seal(&miniz_oxide::deflate::compress_to_vec(json.as_bytes(), 9)) + &view.staging.options()
}

/// The fragment that carries these deflated bytes.
pub fn seal(deflated: &[u8]) -> String {
    let payload = URL_SAFE_NO_PAD.encode(deflated);
    format!("#v1.{}.{}.{payload}", payload.len(), checksum(&payload))
}

/// The short link to a built-in lesson as it is.
pub fn to_lesson(id: &str, step: u32) -> String {
    format!(
        "#{LESSON_PREFIX}{id}{}",
        LinkView {
            step,
            ..LinkView::default()
        }
        .options()
    )
}

/// A link that names the lesson, if that would open the same scenario, and otherwise one that holds
/// it.
pub fn shortest(scenario: &Scenario, view: &LinkView) -> String {
    let covered = view.covered.clone().unwrap_or_default();
    for (id, mut lesson) in lessons::all() {
        let covered_in_lesson = if view.step > 0 {
            lesson.enter_step(view.step as usize)
        } else {
            Covered::default()
        };
        if lesson == *scenario && covered_in_lesson == covered {
            return format!("#{LESSON_PREFIX}{id}{}", view.options());
        }
    }
    encode(scenario, view)
}

/// The part of a link that says which scenario it opens, and the options after that.
pub fn split(link: &str) -> (&str, &str) {
    let fragment = link
        .split_once('#')
        .map_or(link, |(_, fragment)| fragment)
        .trim()
        .trim_end_matches(PUNCTUATION);
    fragment.split_once('&').unwrap_or((fragment, ""))
}

/// Whether a link only names a built-in lesson, and so holds nothing of anybody's own.
pub fn names_a_lesson(link: &str) -> bool {
    split(link).0.starts_with(LESSON_PREFIX)
}

pub fn decode(link: &str) -> Result<Shared> {
    let (source, options) = split(link);
    let mut shared = match source.strip_prefix(LESSON_PREFIX) {
        Some(id) => Shared::new(find_lesson(id)?, LinkView::default()),
        None => unpack(source)?,
    };
    // The step comes first, because turning to it forgets the moment, which another option may then
    // give.
    if view::split_options(options).any(|(name, _)| name == "step") {
        shared.turn_to(LinkView::from_options(options)?.step);
    }
    for (name, value) in view::split_options(options).filter(|(name, _)| *name != "step") {
        shared.view.set(name, value)?;
    }
    Ok(shared)
}

/// What to tell the reader of a link, if this release ends its run otherwise than its author's did.
pub fn disagreement(their_digest: &str, ours: &str) -> Option<String> {
    (their_digest != ours).then(|| {
        format!(
            "This is not quite the run that the link's author saw. Theirs had the digest \
             {their_digest:.16}, and this release of Weir gives {ours}, so a row, a decision or a \
             time differs."
        )
    })
}

fn find_lesson(id: &str) -> Result<Scenario> {
    lessons::find(id).map_err(|unknown| {
        match lessons::all().find(|(known, _)| known.starts_with(id)) {
            Some(_) => unknown.class.error(format!(
                "This link seems to be cut off. {}",
                unknown.message
            )),
            None => unknown,
        }
    })
}

fn unpack(fragment: &str) -> Result<Shared> {
    let refusal = |why: &str| Class::WeirInvalidLink.error(why);
    let damaged =
        || refusal("This link has been damaged: it does not match its checksum. Ask for it again.");
    let mut parts = fragment.splitn(4, '.');
    if fragment == DRAFT {
        return Err(refusal(
            "This address stands for a draft, which is kept only in the browser where it was \
             made, and is listed there under Lessons. To pass a draft on, open it and press Share.",
        ));
    }
    match parts.next().and_then(|version| version.strip_prefix('v')) {
        Some("1" | "") => {}
        None if !fragment.is_empty() && LESSON_PREFIX.starts_with(fragment) => {}
        Some(version) if version.parse::<u32>().is_ok() => {
            return Err(refusal("This link was made by a newer release of Weir."));
        }
        _ => return Err(refusal("This is not a link to a Weir scenario.")),
    }
    let (Some(length), Some(sum), Some(payload)) = (parts.next(), parts.next(), parts.next())
    else {
        return Err(refusal(
            "This link is cut off: only its first few characters are here. Ask for the whole link.",
        ));
    };
    let length: usize = length.parse().map_err(|_| damaged())?;
    if let Some(missing @ 1..) = length.checked_sub(payload.len()) {
        return Err(refusal(&format!(
            "This link is cut off: the last {missing} of its characters are missing. Ask for the \
             whole link."
        )));
    }
    // Words that have run into the payload are not part of the link.
    let payload = payload
        .get(..length)
        .filter(|payload| checksum(payload) == sum)
        .ok_or_else(damaged)?;
    let deflated = URL_SAFE_NO_PAD.decode(payload).map_err(|_| damaged())?;
    let json = decompress_to_vec_with_limit(&deflated, limits::LINK_BYTES.most as usize).map_err(
        |error| {
            if error.status == TINFLStatus::HasMoreOutput {
                limits::LINK_BYTES.exceeded()
            } else {
                damaged()
            }
        },
    )?;
    read_payload(&json)
}

fn read_payload(json: &[u8]) -> Result<Shared> {
    #[derive(Deserialize)]
    struct Versioned {
        scenario: super::Header,
    }
    let unreadable = |error: serde_json::Error| -> Error {
        Class::WeirInvalidLink.error(format!("The link's scenario cannot be read: {error}."))
    };
    let json = String::from_utf8_lossy(json);
    serde_json::from_str::<Versioned>(&json)
        .map_err(unreadable)?
        .scenario
        .check()?;
    serde_json::from_str(&json).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;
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
            staging: Staging {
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
                staging: Staging::default(),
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
            let (link, view) = (
                format!("#lesson=barriers&compare={option}"),
                LinkView {
                    compare: Some(contrast),
                    ..LinkView::default()
                },
            );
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
                staging: Staging::default(),
                ..everything()
            },
        );
        let view = decode(&format!("{link}&at=5&step=2&view=data"))
            .unwrap()
            .view;
        assert_eq!(
            (view.at_ms, view.step, view.upper, view.digest),
            (Some(5), 1, Some(UpperTab::Data), None)
        );
    }

    #[test]
    fn another_step_in_a_long_link_takes_back_the_settings_of_the_first() {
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
            choices = [{ label = "Data", options = [{ name = "other", sql = "OPTIONS ('path' 'choice.csv')" }] }]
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
        let swollen = vec![b' '; limits::LINK_BYTES.most as usize + 1];
        let error = decode(&seal(&miniz_oxide::deflate::compress_to_vec(&swollen, 1))).unwrap_err();
        assert_eq!(error, limits::LINK_BYTES.exceeded());
    }

    #[test]
    fn a_link_holds_the_scenario_and_the_moment_also_inside_a_sentence() {
        let (scenario, view) = (lessons::find("barriers").unwrap(), everything());
        let shared = decode(&format!(
            "https://example.org/weir/{}).",
            encode(&scenario, &view)
        ))
        .unwrap();
        assert_eq!((shared.scenario, shared.view), (scenario, view));
    }

    #[test]
    fn a_link_cut_off_anywhere_says_so() {
        for link in [
            lessons::find("adaptive-join").unwrap().link(),
            to_lesson("barriers", 0),
        ] {
            for length in 2..link.len() {
                assert!(
                    decode(&link[..length])
                        .unwrap_err()
                        .message
                        .contains("cut off"),
                    "{length}"
                );
            }
        }
    }

    #[test]
    fn a_changed_character_is_caught() {
        let link = lessons::find("adaptive-join").unwrap().link();
        let changed = format!(
            "{}{}{}",
            &link[..60],
            if &link[60..61] == "A" { "B" } else { "A" },
            &link[61..]
        );
        assert!(decode(&changed).unwrap_err().message.contains("damaged"));
        assert!(
            decode(&link.replace("#v1.", "#v2."))
                .unwrap_err()
                .message
                .contains("newer release")
        );
    }
}
