//! Making the link to what is on screen, and checking the digest of a link that has been opened.
//!
//! A link holds the scenario and not the run, so whoever opens it runs it again. Its *digest* is a
//! hash of what the author's run did. If another release of Weir runs the scenario differently, the
//! digests differ and the reader is told.

use std::rc::Rc;

use super::Player;
use crate::scenario::Scenario;
use crate::scenario::link::{self, LinkView};

/// A digest takes every row as text in one go, which past this many would hold up the page.
const DIGEST_ROWS_MAX: u64 = 200_000;

impl Player {
    /// The scenario that a link holds, which is that of the run on screen. A draft that was refused
    /// goes in its place, since that is what a bug report is about.
    pub fn shared_scenario(&self) -> &Scenario {
        match &self.loaded {
            Some(loaded) if !self.is_stale() => &loaded.scenario,
            _ => self.scenario(),
        }
    }

    /// The fragment that reopens the run on screen at this moment, with the tabs and the
    /// presentation of `view`.
    pub fn share(&self, view: LinkView) -> String {
        let scenario = self.shared_scenario();
        let view = LinkView {
            at_ms: Some(self.position_ms()),
            upper: view.upper,
            lower: view.lower,
            speed: self.chosen_speed,
            compare: self.contrast(),
            digest: if self.is_stale() { None } else { self.digest() },
            presentation: view.presentation,
            ..self.draft.place_in_link(scenario)
        };
        link::shortest(scenario, &view)
    }

    /// Returns `None` until the lookahead has reached the end, and for a run that fails or has a
    /// very long result.
    fn digest(&self) -> Option<String> {
        let finished = self.loaded.as_ref()?.timeline.finished()?;
        if finished.rows_shown() > DIGEST_ROWS_MAX {
            return None;
        }
        Some(finished.report().ok()?.digest().to_owned())
    }
}

/// Compares the run that a link opened with the digest that its author saw.
#[derive(Default)]
pub enum DigestCheck {
    /// There is nothing to compare, or nothing more to say.
    #[default]
    Settled,
    /// The run has not ended yet.
    Pending {
        opened: Rc<Scenario>,
        linked_digest: String,
    },
    Differs {
        opened: Rc<Scenario>,
        warning: String,
    },
}

impl DigestCheck {
    pub fn new(player: &Player, linked_digest: Option<String>) -> DigestCheck {
        match (&player.loaded, linked_digest) {
            (Some(loaded), Some(linked_digest)) => DigestCheck::Pending {
                opened: loaded.scenario.clone(),
                linked_digest,
            },
            _ => DigestCheck::Settled,
        }
    }

    /// Compares the digests once the run has ended. After an edit there is nothing left to compare.
    pub fn update(&mut self, player: &Player) {
        let (DigestCheck::Pending { opened, .. } | DigestCheck::Differs { opened, .. }) = &*self
        else {
            return;
        };
        let loaded = match &player.loaded {
            Some(loaded) if Rc::ptr_eq(&loaded.scenario, opened) => loaded,
            _ => {
                *self = DigestCheck::Settled;
                return;
            }
        };
        if let DigestCheck::Pending { linked_digest, .. } = &*self
            && let Some(finished) = loaded.timeline.finished()
        {
            let own_digest = match finished.failure {
                Some(_) => Some("an error".into()),
                None => player.digest(),
            };
            *self = match own_digest.and_then(|own| link::disagreement(linked_digest, &own)) {
                Some(warning) => DigestCheck::Differs {
                    opened: opened.clone(),
                    warning,
                },
                None => DigestCheck::Settled,
            };
        }
    }

    pub fn warning(&self) -> Option<&str> {
        match self {
            DigestCheck::Differs { warning, .. } => Some(warning),
            DigestCheck::Settled | DigestCheck::Pending { .. } => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opens a link, runs it to its end, and checks its digest.
    fn checked(fragment: &str) -> (Player, DigestCheck) {
        let digest = link::decode(fragment).unwrap().view.digest;
        let mut player = Player::at(fragment);
        let mut check = DigestCheck::new(&player, digest);
        player.tick(0.0, || true);
        check.update(&player);
        (player, check)
    }

    #[test]
    fn a_shared_link_has_the_digest_of_a_headless_run_and_agrees_with_it() {
        let (player, _) = checked("#lesson=one-task&step=3&at=100&speed=0.3");
        let fragment = player.share(LinkView::default());
        let report = crate::run(player.scenario()).unwrap();
        let digest = report.digest();
        assert_eq!(
            fragment,
            format!("#lesson=one-task&step=3&at=100&speed=0.25&digest={digest}")
        );

        let (_, check) = checked(&fragment);
        assert_eq!(check.warning(), None);
    }

    #[test]
    fn a_refused_query_is_what_gets_shared() {
        let (mut player, _) = checked("#lesson=adaptive-join");
        player.type_in(|draft| draft.set_query("SELECT nope FROM shops".into()));
        player.apply();
        let (reopened, _) = checked(&player.share(LinkView::default()));
        assert_eq!(reopened.problem(), Some(player.problem().unwrap()));
    }

    #[test]
    fn another_digest_is_told_of_until_the_scenario_is_edited() {
        let (mut player, mut check) = checked("#lesson=barriers&digest=0123456789abcdef");
        assert!(check.warning().unwrap().contains("0123456789abcdef"));
        player.set_setting("parallelism.default", "1");
        check.update(&player);
        assert_eq!(check.warning(), None);
    }

    #[test]
    fn a_rescued_draft_runs_only_when_asked() {
        let (mut player, _) = checked("#lesson=barriers&start=edit");
        assert!(player.loaded.is_none());
        assert!(player.draft.script().query().starts_with("SELECT page"));

        player.apply();
        assert!(player.loaded.is_some());
        assert_eq!(player.problem(), None);
    }
}
