//! From a scenario of processes to its network, and from the network to its part of the report.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::TextRow;
use super::report::bytes_of;
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::limits;
use crate::base::settings::{Engine, Settings};
use crate::scenario::{Action, Scenario};
use crate::sim::{Time, Timed};
use crate::snapshots::reorder::{Deed, ReorderVerdict};
use crate::snapshots::{Network, ProcessEvent, ProcessMove, ProcessValue, System, SystemPart};

pub const COLUMNS: [&str; 3] = ["kind", "name", "state"];

fn refusal(message: impl Into<String>) -> Error {
    Class::WeirInvalidScenario.error(message)
}

pub fn network(scenario: &Scenario) -> Result<Network> {
    let (system, mut settings) = (
        System::parse(&scenario.system)?,
        Settings::new(Engine::Processes),
    );
    scenario
        .settings
        .iter()
        .try_for_each(|(key, value)| settings.set(key, value))?;
    limits::MOVES.check(scenario.actions.len() as u64)?;
    let timed = |(number, action): (u32, &Action)| {
        let chosen = limits::TIME_MS
            .check(action.at_ms())
            .and_then(|()| move_of(action, &system))
            .map_err(|error| {
                let message = format!(
                    "Action {number}, at {} ms, cannot be taken. {}",
                    action.at_ms(),
                    error.message
                );
                error.with_message(message)
            })?;
        Ok((Time::from_millis(action.at_ms()), chosen))
    };
    let moves = (1..)
        .zip(&scenario.actions)
        .map(timed)
        .collect::<Result<_>>()?;
    Network::new(system, settings, scenario.seed, moves)
}

fn move_of(action: &Action, system: &System) -> Result<ProcessMove> {
    match action {
        Action::Send {
            target,
            amount,
            message,
            ..
        } => {
            let value = match (system.currency, amount, message) {
                (_, None, None) => None,
                (Some(_), Some(amount), None) => Some(ProcessValue::Amount(amount.get())),
                (None, None, Some(name)) => Some(system.word_named(name).ok_or_else(|| {
                    let hint = did_you_mean(name, system.words.iter().map(String::as_str));
                    refusal(format!("No rule has a message `{name}`.{hint}"))
                })?),
                (Some(_), ..) => {
                    return Err(refusal(
                        "These processes send an `amount`, and no `message`.",
                    ));
                }
                (None, ..) => {
                    return Err(refusal(
                        "These processes send a `message`, and no `amount`.",
                    ));
                }
            };
            Ok(ProcessMove::Send(system.channel_named(target)?, value))
        }
        Action::Deliver {
            target, position, ..
        } => Ok(ProcessMove::Deliver(
            system.channel_named(target)?,
            position.map_or(0, |from_one| from_one.get() as usize - 1),
        )),
        Action::Record { target, .. } => system
            .find(target)
            .map(ProcessMove::Record)
            .ok_or_else(|| system.unknown("process or channel", target)),
        _ => Err(refusal(
            "Processes take only `send`, `deliver` and `record`.",
        )),
    }
}

/// The action that makes a move. Its time is still to be set.
pub fn action_of(chosen: ProcessMove, system: &System) -> Action {
    match chosen {
        ProcessMove::Send(channel, value) => Action::Send {
            at_ms: 0,
            target: system[channel].name.clone(),
            amount: value.and_then(|value| value.amount().try_into().ok()),
            message: value
                .filter(|_| system.currency.is_none())
                .map(|value| system.show(value)),
        },
        ProcessMove::Deliver(channel, position) => Action::Deliver {
            at_ms: 0,
            target: system[channel].name.clone(),
            position: (position as u32 + 1)
                .try_into()
                .ok()
                .filter(|_| position > 0),
        },
        ProcessMove::Record(part) => Action::Record {
            at_ms: 0,
            target: system.name(part).into(),
        },
    }
}

/// The snapshot as it stands: a row for each process, then for each channel.
pub fn rows(network: &Network) -> Vec<TextRow> {
    let system = &*network.system;
    let row = |part: SystemPart| {
        let kind = if let SystemPart::Process(_) = part {
            "process"
        } else {
            "channel"
        };
        vec![
            Some(kind.into()),
            Some(system.name(part).into()),
            network.snapshot.show(system, part),
        ]
    };
    system.parts().map(row).collect()
}

#[derive(Clone, Debug, Serialize)]
pub struct ProcessesDetails {
    snapshot: Json,
    events: Vec<Json>,
    reordered: Option<Json>,
}

/// The details, and the part of them that goes into the digest.
pub fn details(network: &Network) -> (ProcessesDetails, Vec<u8>) {
    let (system, snapshot) = (&*network.system, &network.snapshot);

    let event = |timed: &Timed<ProcessEvent>| {
        let (name, part, message, state) = match timed.event {
            ProcessEvent::Sent { message, after, .. } => (
                "send",
                SystemPart::Channel(message.channel),
                Some(message),
                Some(after),
            ),
            ProcessEvent::Received { message, after, .. } => (
                "receive",
                SystemPart::Channel(message.channel),
                Some(message),
                Some(after),
            ),
            ProcessEvent::Recorded { process, state, .. } => {
                ("record", SystemPart::Process(process), None, Some(state))
            }
            ProcessEvent::ChannelSaved { channel, .. } => {
                ("record", SystemPart::Channel(channel), None, None)
            }
            _ => return None,
        };
        let (id, content) = message
            .map(|message| (message.id.0 as u64, system.show_message(&message)))
            .unzip();
        Some((
            timed.at.millis(),
            name,
            system.name(part),
            id,
            content,
            state.map(|state| system.show(state)),
        ))
    };
    let events: Vec<_> = network.trace.iter().filter_map(event).collect();
    let deed = |deed: &Deed| {
        json!([
            if deed.is_send() { "send" } else { "receive" },
            deed.message.id.0
        ])
    };
    let details = ProcessesDetails {
        snapshot: json!({
            "started_ms": snapshot.started().map(Time::millis),
            "completed_ms": snapshot.completed().map(Time::millis),
            "occurred_ms": network.occurrence().map(Time::millis),
            "total": system.currency.map(|_| snapshot.total()),
            "in_flight": snapshot.in_channels().map(|message| message.id.0).collect::<Json>(),
            "miscounted": network.checker.faults().map(|(message, _)| message.id.0).collect::<Json>(),
        }),
        events: (events.iter())
            .map(|(at_ms, event, target, id, content, state)| {
                json!({ "at_ms": at_ms, "event": event, "target": target, "id": id, "content": content, "state": state })
            })
            .collect(),
        reordered: network.reordered().map(|run| {
            let events: Json = run.deeds.iter().map(deed).collect();
            json!({ "events": events, "before_cut": run.before_cut, "passes_through": run.verdict == ReorderVerdict::PassesThrough })
        }),
    };
    (details, bytes_of(&events))
}
