//! The fields of a report that only processes have: the snapshot, every event, and the reordered
//! run that passes through the snapshot.

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::digest::History;
use crate::sim::{Time, Timed};
use crate::snapshots::reorder::{ComputationEvent, ReorderVerdict};
use crate::snapshots::{ProcessEvent, ProcessNetwork, System, SystemPart};

#[derive(Clone, Debug, Serialize)]
pub(super) struct ProcessesDetails {
    snapshot: Json,
    events: Vec<Json>,
    reordered: Option<Json>,
}

/// A send, a receive or a recording. Every field goes into the digest, in this order.
#[derive(Serialize)]
struct EventLine<'a> {
    at_ms: u64,
    event: &'static str,
    /// The name of the process or the channel.
    target: &'a str,
    /// The id of the message, and what the message holds.
    id: Option<u64>,
    content: Option<String>,
    /// The state of the process afterwards.
    state: Option<String>,
}

pub(super) fn details(network: &ProcessNetwork) -> (ProcessesDetails, History) {
    let events = network
        .trace
        .iter()
        .filter_map(|timed| event_line(timed, &network.system));
    let events: Vec<EventLine<'_>> = events.collect();
    let details = ProcessesDetails {
        snapshot: snapshot(network),
        events: events.iter().map(|event| json!(event)).collect(),
        reordered: reordered_run(network),
    };
    (details, History::of(&events))
}

fn event_line<'a>(timed: &Timed<ProcessEvent>, system: &'a System) -> Option<EventLine<'a>> {
    let line = |event: &'static str, target: SystemPart| EventLine {
        at_ms: timed.at.millis(),
        event,
        target: system.name(target),
        id: None,
        content: None,
        state: None,
    };
    match timed.event {
        ProcessEvent::Sent { message, after, .. }
        | ProcessEvent::Received { message, after, .. } => {
            let is_send = matches!(timed.event, ProcessEvent::Sent { .. });
            let event = if is_send { "send" } else { "receive" };
            Some(EventLine {
                id: Some(message.id.0 as u64),
                content: Some(system.show_message(&message)),
                state: Some(system.show(after)),
                ..line(event, SystemPart::Channel(message.channel))
            })
        }
        ProcessEvent::Recorded { process, state, .. } => Some(EventLine {
            state: Some(system.show(state)),
            ..line("record", SystemPart::Process(process))
        }),
        ProcessEvent::ChannelSaved { channel, .. } => {
            Some(line("record", SystemPart::Channel(channel)))
        }
        _ => None,
    }
}

fn snapshot(network: &ProcessNetwork) -> Json {
    let snapshot = &network.snapshot;
    let in_flight: Json = snapshot.in_channels().map(|message| message.id.0).collect();
    let miscounted: Json = network
        .checker
        .faults()
        .map(|(message, _)| message.id.0)
        .collect();
    json!({
        "started_ms": snapshot.started().map(Time::millis),
        "completed_ms": snapshot.completed().map(Time::millis),
        "occurred_ms": network.occurrence().map(Time::millis),
        "total": network.system.currency.map(|_| snapshot.total()),
        "in_flight": in_flight,
        "miscounted": miscounted,
    })
}

fn reordered_run(network: &ProcessNetwork) -> Option<Json> {
    let reordered = network.reordered()?;
    let event = |deed: &ComputationEvent| {
        let kind = if deed.is_send() { "send" } else { "receive" };
        json!([kind, deed.message.id.0])
    };
    let events: Json = reordered.events.iter().map(event).collect();
    Some(json!({
        "events": events,
        "before_cut": reordered.before_cut,
        "passes_through": reordered.verdict == ReorderVerdict::PassesThrough,
    }))
}
