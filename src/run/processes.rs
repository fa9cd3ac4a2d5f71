//! From a scenario of processes to its network.
//!
//! In this mode the user can be the scheduler: each action is one move, such as sending or
//! delivering a message. A move that is made on the page becomes an action in turn, so that it is
//! part of the scenario and of its link.

use std::num::{NonZeroU32, NonZeroU64};

use super::targets::refusal;
use crate::base::error::{Result, did_you_mean};
use crate::base::limits;
use crate::base::settings::{Engine, Settings};
use crate::scenario::{Action, Scenario};
use crate::sim::Time;
use crate::snapshots::{ProcessMove, ProcessNetwork, ProcessValue, System};

pub(super) fn network(scenario: &Scenario) -> Result<ProcessNetwork> {
    let system = System::parse(&scenario.system)?;
    let mut settings = Settings::new(Engine::Processes);
    for (key, value) in &scenario.settings {
        settings.set(key, value)?;
    }

    limits::MOVES.check(scenario.actions.len() as u64)?;
    let mut moves = Vec::new();
    for (number, action) in (1..).zip(&scenario.actions) {
        let at_ms = action.at_ms();
        let chosen = move_of(action, &system).map_err(|error| {
            let message = format!(
                "Action {number}, at {at_ms} ms, cannot be taken. {}",
                error.message
            );
            error.with_message(message)
        })?;
        moves.push((Time::from_millis(at_ms), chosen));
    }
    ProcessNetwork::new(system, settings, scenario.seed, moves)
}

fn move_of(action: &Action, system: &System) -> Result<ProcessMove> {
    limits::TIME_MS.check(action.at_ms())?;
    match action {
        Action::Send {
            target,
            amount,
            message,
            ..
        } => {
            let value = value_to_send(*amount, message.as_deref(), system)?;
            Ok(ProcessMove::Send(system.channel_named(target)?, value))
        }
        Action::Deliver {
            target, position, ..
        } => {
            let index = position.map_or(0, |from_one| from_one.get() as usize - 1);
            Ok(ProcessMove::Deliver(system.channel_named(target)?, index))
        }
        Action::Record { target, .. } => match system.find(target) {
            Some(part) => Ok(ProcessMove::Record(part)),
            None => Err(system.unknown("process or channel", target)),
        },
        _ => Err(refusal(
            "Processes take only `send`, `deliver` and `record`.",
        )),
    }
}

/// Processes that hold a currency send amounts, and all others send the messages of their rules.
/// `None` leaves the choice to the sender.
fn value_to_send(
    amount: Option<NonZeroU64>,
    message: Option<&str>,
    system: &System,
) -> Result<Option<ProcessValue>> {
    if system.currency.is_some() {
        if message.is_some() {
            return Err(refusal(
                "These processes send an `amount`, and no `message`.",
            ));
        }
        return Ok(amount.map(|amount| ProcessValue::Amount(amount.get())));
    }
    if amount.is_some() {
        return Err(refusal(
            "These processes send a `message`, and no `amount`.",
        ));
    }
    let Some(name) = message else {
        return Ok(None);
    };
    let Some(word) = system.word_named(name) else {
        let hint = did_you_mean(name, system.words.iter().map(String::as_str));
        return Err(refusal(format!("No rule has a message `{name}`.{hint}")));
    };
    Ok(Some(word))
}

/// The action that makes a move. The caller sets its time.
pub fn action_of(chosen: ProcessMove, system: &System) -> Action {
    match chosen {
        ProcessMove::Send(channel, value) => {
            let word = value.filter(|_| system.currency.is_none());
            Action::Send {
                at_ms: 0,
                target: system[channel].name.clone(),
                amount: value.and_then(|value| NonZeroU64::new(value.amount())),
                message: word.map(|word| system.show(word)),
            }
        }
        ProcessMove::Deliver(channel, index) => Action::Deliver {
            at_ms: 0,
            target: system[channel].name.clone(),
            // The oldest message is the default, and so is not written down.
            position: if index == 0 {
                None
            } else {
                NonZeroU32::new(index as u32 + 1)
            },
        },
        ProcessMove::Record(part) => Action::Record {
            at_ms: 0,
            target: system.name(part).into(),
        },
    }
}
