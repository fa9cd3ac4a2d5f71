//! Making the link to where the player stands, and checking the digest of one that it has opened.

use std::rc::Rc;

use super::Player;
use crate::scenario::Scenario;
use crate::scenario::link::{self, LinkView};

/// A digest takes every row as text in one go, which past this many would hold up the page.
const DIGEST_ROWS_MAX: u64 = 200_000;

impl Player {
    /// The scenario that a link holds: that of the run on screen. A draft that was refused goes in
    /// its place, since that is what a bug report is about.
    pub fn shared_scenario(&self) -> &Scenario {
        self.loaded
            .as_ref()
            .filter(|_| !self.is_stale())
            .map_or(self.scenario(), |loaded| &loaded.scenario)
    }

    /// The fragment that reopens the run on screen at this moment, with the tabs and staging of
    /// `view`.
    pub fn share(&self, view: LinkView) -> String {
        let scenario = self.shared_scenario();
        let view = LinkView {
            at_ms: Some(self.position_ms()),
            upper: view.upper,
            lower: view.lower,
            speed: self.chosen_speed,
            compare: self.contrast(),
            digest: if self.is_stale() { None } else { self.digest() },
            staging: view.staging,
            ..self.draft.place_in_link(scenario)
        };
        link::shortest(scenario, &view)
    }

    /// `None` until the lookahead has reached the end, and for a run that fails or has a very long
    /// result.
    fn digest(&self) -> Option<String> {
        let finished = self
            .loaded
            .as_ref()?
            .timeline
            .finished()
            .filter(|run| run.rows_shown() <= DIGEST_ROWS_MAX)?;
        Some(finished.report().ok()?.digest().to_owned())
    }
}

/// Holds the run that a link opened against the digest that its author saw.
#[derive(Default)]
pub enum DigestCheck {
    #[default]
    Settled,
    Pending(Rc<Scenario>, String),
    Differs(Rc<Scenario>, String),
}

impl DigestCheck {
    pub fn new(player: &Player, digest: Option<String>) -> DigestCheck {
        let opened = player.loaded.as_ref().map(|loaded| loaded.scenario.clone());
        opened
            .zip(digest)
            .map_or(DigestCheck::Settled, |(scenario, digest)| {
                DigestCheck::Pending(scenario, digest)
            })
    }

    /// Compares once the run has ended. After an edit there is nothing left to compare.
    pub fn update(&mut self, player: &Player) {
        let (DigestCheck::Pending(opened, _) | DigestCheck::Differs(opened, _)) = self else {
            return;
        };
        let Some(loaded) = player
            .loaded
            .as_ref()
            .filter(|loaded| Rc::ptr_eq(&loaded.scenario, opened))
        else {
            return *self = DigestCheck::Settled;
        };
        let (DigestCheck::Pending(opened, theirs), Some(finished)) =
            (&*self, loaded.timeline.finished())
        else {
            return;
        };
        let ours = if finished.failure.is_some() {
            Some("an error".into())
        } else {
            player.digest()
        };
        *self = match ours.and_then(|ours| link::disagreement(theirs, &ours)) {
            Some(warning) => DigestCheck::Differs(opened.clone(), warning),
            None => DigestCheck::Settled,
        };
    }

    pub fn warning(&self) -> Option<&str> {
        if let DigestCheck::Differs(_, warning) = self {
            Some(warning)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let (fragment, report) = (
            player.share(LinkView::default()),
            crate::run(player.scenario()).unwrap(),
        );
        assert_eq!(
            fragment,
            format!(
                "#lesson=one-task&step=3&at=100&speed=0.25&digest={}",
                report.digest()
            )
        );
        assert_eq!(checked(&fragment).1.warning(), None);
    }

    #[test]
    fn a_refused_query_is_what_gets_shared() {
        let (mut player, _) = checked("#lesson=adaptive-join");
        player.type_in(|draft| draft.set_query("SELECT nope FROM shops".into()));
        player.apply();
        assert_eq!(
            checked(&player.share(LinkView::default())).0.problem(),
            Some(player.problem().unwrap())
        );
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
        assert!(
            player.loaded.is_none() && player.draft.script().query().starts_with("SELECT page")
        );
        player.apply();
        assert!(player.loaded.is_some() && player.problem().is_none());
    }
}
