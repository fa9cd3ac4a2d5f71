//! What there is to know about the selected process, channel or message, and which moves concern
//! it.

use super::event_notes::{note, shortfall, subject, violated, why_saved};
use super::graph::progress;
use crate::protocol::{ChannelId, Facts, MessageId, Note, ProcessId, Subject};
use crate::snapshots::check::SnapshotViolation;
use crate::snapshots::{Network, ProcessEvent, ProcessMove, ProcessValue, Shortfall, SystemPart};

/// With FIFO off, this many of a channel's messages are offered for delivery.
const DELIVERIES_MAX: usize = 4;

fn facts_of(
    subject: Subject,
    title: String,
    lines: Vec<(&str, String)>,
    story: Vec<Note>,
) -> Facts {
    let lines = lines
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect();
    Facts {
        subject,
        title,
        lines,
        considered: Vec::new(),
        story,
    }
}

pub fn facts(network: &Network, selected: Option<Subject>) -> Facts {
    let chosen = match selected {
        Some(Subject::Process(id)) if id.0 < network.states.len() => Some(of_process(network, id)),
        Some(Subject::ProcessChannel(id)) if id.0 < network.channels.len() => {
            Some(of_channel(network, id))
        }
        Some(Subject::Message(id)) => of_message(network, id),
        _ => None,
    };
    chosen.unwrap_or_else(|| of_system(network))
}

fn of_system(network: &Network) -> Facts {
    let system = &*network.system;
    let in_flight = || network.channels.iter().flatten();
    let mut lines = Vec::new();
    if system.currency.is_some() {
        let held = network.states.iter().map(|state| state.amount()).sum();
        let moving = in_flight()
            .filter_map(|message| message.value())
            .map(ProcessValue::amount)
            .sum();
        lines.extend(
            [("Held now", held), ("In channels now", moving)]
                .map(|(name, sum)| (name, system.show(ProcessValue::Amount(sum)))),
        );
    } else {
        lines.push((
            "Messages in channels",
            in_flight()
                .filter_map(|message| message.value())
                .count()
                .to_string(),
        ));
    }
    lines.push(("Snapshot", progress(network).1));
    let dead_end = network
        .shortfall()
        .filter(|lack| matches!(lack, Shortfall::OutOfReach { .. }));
    let first_violation = network
        .checker
        .violations
        .first()
        .map(|violation| violated(system, violation));
    let story = dead_end
        .map(|lack| shortfall(system, &lack))
        .into_iter()
        .chain(first_violation)
        .collect();
    facts_of(Subject::System, "All processes".into(), lines, story)
}

/// What was saved of a part, when and why.
fn saving(network: &Network, part: SystemPart) -> Vec<(&'static str, String)> {
    match network
        .snapshot
        .show(&network.system, part)
        .zip(network.snapshot.saving(part))
    {
        Some((state, (at, _))) => vec![("Saved", state), ("Saved at", at.to_string())],
        None => vec![("Saved", "not yet".into())],
    }
}

fn of_process(network: &Network, id: ProcessId) -> Facts {
    let system = &*network.system;
    let mut lines = vec![(
        if system.currency.is_some() {
            "Holds"
        } else {
            "State"
        },
        system.show(network.states[id.0]),
    )];
    lines.extend(saving(network, SystemPart::Process(id)));
    let open = system
        .inputs(id)
        .filter(|&input| network.kept(input).is_some());
    lines.extend(open.map(|input| ("Awaits a marker on", system[input].name.clone())));
    facts_of(
        Subject::Process(id),
        format!("Process {}", system[id].name),
        lines,
        Vec::new(),
    )
}

fn of_channel(network: &Network, id: ChannelId) -> Facts {
    let (system, channel) = (&*network.system, &network.system[id]);
    let mut lines = vec![
        (
            "Goes",
            format!(
                "from {} to {}",
                system[channel.from].name, system[channel.to].name
            ),
        ),
        (
            "Holds, oldest first",
            system.show_messages(&network.channels[id.0]),
        ),
    ];
    lines.extend(
        network
            .kept(id)
            .map(|kept| ("Recorded so far", system.show_messages(kept))),
    );
    lines.extend(saving(network, SystemPart::Channel(id)));
    facts_of(
        Subject::ProcessChannel(id),
        format!("Channel {}", channel.name),
        lines,
        Vec::new(),
    )
}

/// `None` if it has not been sent yet.
fn of_message(network: &Network, id: MessageId) -> Option<Facts> {
    let (system, mut message, mut received, mut story) = (&*network.system, None, None, Vec::new());
    for timed in network.trace.iter() {
        match &timed.event {
            ProcessEvent::Sent { message: it, .. } if it.id == id => message = Some(*it),
            ProcessEvent::Received { message: it, .. } if it.id == id => received = Some(timed.at),
            ProcessEvent::Kept(it) if it.id == id => story.push(note(&timed.event, system)),
            ProcessEvent::Violated(violation @ SnapshotViolation::Cut(it, _)) if it.id == id => {
                story.push(violated(system, violation))
            }
            _ => {}
        }
    }
    let message = message?;
    let is_saved = network.snapshot.in_channels().any(|it| it.id == id);
    let mut lines = vec![
        ("Is", system.show_message(&message)),
        ("Sent", message.sent.to_string()),
        (
            "Received",
            received.map_or("not yet".into(), |at| at.to_string()),
        ),
    ];
    lines.extend(message.value().map(|_| {
        (
            "Saved in its channel",
            if is_saved { "yes" } else { "no" }.into(),
        )
    }));
    Some(facts_of(
        Subject::Message(id),
        format!("Message on {}", system[message.channel].name),
        lines,
        story,
    ))
}

/// A row for each part: what it is, what was saved, when and why.
pub fn snapshot_rows(network: &Network) -> Vec<(Subject, [String; 4])> {
    let system = &*network.system;
    let row = |part: SystemPart| {
        let (kind, kept) = match part {
            SystemPart::Process(_) => ("process", None),
            SystemPart::Channel(channel) => ("channel", network.kept(channel)),
        };
        let [state, at, why] = match (network.snapshot.saving(part), kept) {
            (Some((at, cause)), _) => [
                network.snapshot.show(system, part).unwrap_or_default(),
                at.to_string(),
                why_saved(system, part, cause),
            ],
            (None, Some(kept)) => [
                format!(
                    "{} so far",
                    if kept.is_empty() {
                        "empty".into()
                    } else {
                        system.show_messages(kept)
                    }
                ),
                String::new(),
                "Being recorded, until its marker comes.".into(),
            ],
            (None, None) => [String::new(), String::new(), "Not recorded yet.".into()],
        };
        (
            subject(part),
            [format!("{kind} {}", system.name(part)), state, at, why],
        )
    };
    system.parts().map(row).collect()
}

/// The moves that can be made now and that concern `subject`, each with the words for its button.
pub fn moves(network: &Network, subject: Subject) -> Vec<(ProcessMove, String)> {
    let system = &*network.system;
    let sends = system.channel_ids().flat_map(|channel| {
        let offers = system.offers(channel, network.states[system[channel].from.0]);
        offers
            .into_iter()
            .map(move |value| ProcessMove::Send(channel, Some(value)))
    });
    let deliveries = system
        .channel_ids()
        .flat_map(|channel| (0..DELIVERIES_MAX).map(move |at| ProcessMove::Deliver(channel, at)));
    let concerns = |chosen: &ProcessMove| match (subject, *chosen) {
        (Subject::Process(id), ProcessMove::Send(channel, _)) => system[channel].from == id,
        (Subject::Process(id), ProcessMove::Deliver(channel, _)) => system[channel].to == id,
        (
            Subject::ProcessChannel(id),
            ProcessMove::Send(channel, _) | ProcessMove::Deliver(channel, _),
        ) => channel == id,
        (Subject::Message(id), ProcessMove::Deliver(channel, position)) => {
            network.channels[channel.0][position].id == id
        }
        // While the seed is in charge, these would come and go too fast to be read.
        (Subject::System, ProcessMove::Send(..) | ProcessMove::Deliver(..)) => network.is_by_hand(),
        (_, ProcessMove::Record(part)) => {
            subject == Subject::System || subject == super::event_notes::subject(part)
        }
        _ => false,
    };
    let worded = |chosen: ProcessMove| {
        let words = match chosen {
            ProcessMove::Record(part) => system.name(part).into(),
            ProcessMove::Send(channel, value) => {
                format!(
                    "{} on {}",
                    value.map(|value| system.show(value)).unwrap_or_default(),
                    system[channel].name
                )
            }
            ProcessMove::Deliver(channel, position) => {
                let early = if position > 0 {
                    format!(", past {position}")
                } else {
                    String::new()
                };
                format!(
                    "{} on {}{early}",
                    system.show_message(&network.channels[channel.0][position]),
                    system[channel].name
                )
            }
        };
        (chosen, words)
    };
    let all = system
        .parts()
        .map(ProcessMove::Record)
        .chain(sends)
        .chain(deliveries);
    all.filter(|&chosen| network.allows(chosen).is_ok())
        .filter(concerns)
        .map(worded)
        .collect()
}
