//! The bar under the main picture, which says how far the snapshot has got and whether it is right.

use crate::base::invariant::Invariant;
use crate::engine::marks::pill;
use crate::protocol::scene::{group, point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Tone};
use crate::snapshots::{Currency, ProcessNetwork, ProcessValue, Shortfall};

pub const STATUS_HEIGHT: f64 = 48.0;

/// A few words, and the colour to show them in.
pub struct StatusPhrase {
    pub tone: Tone,
    pub text: String,
}

pub fn status_bar(network: &ProcessNetwork, at: Point, width: f64) -> Shape {
    let middle = STATUS_HEIGHT / 2.0;
    let heading_at = point(16.0, middle + 4.5);
    let mut shapes = vec![
        rect(Point::default(), width, STATUS_HEIGHT, 8.0, "card"),
        Font::Strong.at(heading_at, Anchor::Start, "muted", "Snapshot"),
    ];
    // The invariants are placed from the right, and the progress gets the room that is left.
    let mut right = width - 16.0;
    for StatusPhrase { tone, text } in invariants(network).into_iter().rev() {
        let written = Font::SmallStrong.at(Point::default(), Anchor::End, "toned", &text);
        shapes.push(group(
            point(right, middle + 4.0),
            tone.name(),
            vec![written],
        ));
        right -= Font::SmallStrong.width(&text) + 18.0;
    }
    let StatusPhrase { tone, text } = progress(network);
    let text = Font::SmallStrong.fit(&text, right - 112.0);
    let (progress_pill, _) = pill(point(92.0, middle), tone.name(), &text);
    shapes.push(progress_pill);
    group(at, "", shapes)
}

/// Says how far the snapshot has got.
pub fn progress(network: &ProcessNetwork) -> StatusPhrase {
    let system = &*network.system;
    let total = |verb: &str| match system.currency {
        Some(_) => {
            let total = ProcessValue::Amount(network.snapshot.total());
            format!(" · {verb}{}", system.show(total))
        }
        None => String::new(),
    };
    let (tone, text) = match network.shortfall() {
        None => {
            let is_right = network.checker.violations.is_empty();
            let tone = if is_right {
                Tone::Progress
            } else {
                Tone::Trouble
            };
            (tone, format!("complete{}", total("holds ")))
        }
        Some(Shortfall::NotStarted) => (Tone::Quiet, "not started".into()),
        Some(Shortfall::OutOfReach { unreached, .. }) => {
            let process = &system[unreached[0]].name;
            (Tone::Trouble, format!("no marker can reach {process}"))
        }
        Some(_) => {
            let saved = network.snapshot.parts_saved();
            let all = system.parts().count();
            let text = format!("{saved} of {all} parts saved{}", total(""));
            (Tone::Barrier, text)
        }
    };
    StatusPhrase { tone, text }
}

/// Says of each invariant that applies whether it is broken, holds, or is still open.
fn invariants(network: &ProcessNetwork) -> Vec<StatusPhrase> {
    let verdict = |invariant: Invariant, claim: &str, denial: &str| {
        let (tone, text) = if network.checker.has_found(invariant) {
            (Tone::Trouble, format!("× {denial}"))
        } else if network.snapshot.completed().is_some() {
            (Tone::Progress, format!("✓ {claim}"))
        } else {
            (Tone::Quiet, format!("{claim}?"))
        };
        StatusPhrase { tone, text }
    };
    let cut = Invariant::ConsistentCut;
    let mut verdicts = vec![verdict(cut, cut.claim(), "the cut is inconsistent")];
    if let Some(currency) = network.system.currency {
        let total = Invariant::TokensConserved;
        verdicts.push(match currency {
            Currency::Tokens => verdict(total, total.claim(), "tokens are not conserved"),
            Currency::Money => verdict(total, "money is conserved", "money is not conserved"),
        });
    }
    verdicts
}
