//! A policy that cannot act says why. It meets the same obstacle again in every period, so each
//! reason is logged only once.

use std::rc::Rc;

use super::event::{LoadEvent, LoadPolicy, PolicyObstacle};
use crate::flink::runtime::Environment;

/// The subject of a decline that concerns no one operator.
pub(super) const WHOLE_JOB: &str = "this job";

#[derive(Clone, Default)]
pub struct Declines {
    logged: Vec<Decline>,
}

#[derive(Clone, PartialEq)]
struct Decline {
    rule: LoadPolicy,
    subject: Rc<str>,
    why: PolicyObstacle,
}

impl Declines {
    /// Logs why a policy leaves `subject` alone, unless that has been said before.
    pub fn say(
        &mut self,
        rule: LoadPolicy,
        subject: &str,
        why: PolicyObstacle,
        env: &mut Environment,
    ) {
        let decline = Decline {
            rule,
            subject: subject.into(),
            why,
        };
        if !self.logged.contains(&decline) {
            env.record(LoadEvent::Declined {
                rule,
                subject: decline.subject.clone(),
                why,
            });
            self.logged.push(decline);
        }
    }
}
