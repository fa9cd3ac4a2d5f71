//! What the inspector says about the selected process, channel or message, and which moves its
//! buttons offer.

use super::event_notes::{contents, note, shortfall, violated, why_saved};
use super::status::progress;
use crate::protocol::{ChannelId, Facts, MessageId, ProcessId, Subject};
use crate::snapshots::violation::SnapshotViolation;
use crate::snapshots::{
    ProcessEvent, ProcessMessage, ProcessMove, ProcessNetwork, ProcessValue, Shortfall, SystemPart,
};

/// With FIFO off, this many of a channel's messages are offered for delivery.
const DELIVERIES_MAX: usize = 4;

/// Describes what is selected, or else the whole system.
pub fn facts(network: &ProcessNetwork, selected: Option<Subject>) -> Facts {
    match selected {
        Some(Subject::Process(id)) if id.0 < network.states.len() => of_process(network, id),
        Some(Subject::ProcessChannel(id)) if id.0 < network.channels.len() => {
            of_channel(network, id)
        }
        Some(Subject::Message(id)) => of_message(network, id).unwrap_or_else(|| of_system(network)),
        _ => of_system(network),
    }
}

fn subject_of(part: SystemPart) -> Subject {
    match part {
        SystemPart::Process(process) => Subject::Process(process),
        SystemPart::Channel(channel) => Subject::ProcessChannel(channel),
    }
}

fn titled(subject: Subject, title: String) -> Facts {
    Facts {
        subject,
        title,
        lines: Vec::new(),
        considered: Vec::new(),
        story: Vec::new(),
    }
}

fn add_line(facts: &mut Facts, name: &str, value: impl ToString) {
    facts.lines.push((name.to_owned(), value.to_string()));
}

fn add_saved_state(facts: &mut Facts, network: &ProcessNetwork, part: SystemPart) {
    match network.snapshot.describe(&network.system, part) {
        Some(saved) => {
            add_line(facts, "Saved", saved.state);
            add_line(facts, "Saved at", saved.at);
        }
        None => add_line(facts, "Saved", "not yet"),
    }
}

fn of_system(network: &ProcessNetwork) -> Facts {
    let system = &*network.system;
    let mut facts = titled(Subject::System, "All processes".into());
    let in_flight = network
        .channels
        .iter()
        .flatten()
        .filter_map(ProcessMessage::value);
    if system.currency.is_some() {
        let held = ProcessValue::Amount(network.states.iter().map(|state| state.amount()).sum());
        let moving = ProcessValue::Amount(in_flight.map(ProcessValue::amount).sum());
        add_line(&mut facts, "Held now", system.show(held));
        add_line(&mut facts, "In channels now", system.show(moving));
    } else {
        add_line(&mut facts, "Messages in channels", in_flight.count());
    }
    add_line(&mut facts, "Snapshot", progress(network).text);
    if let Some(dead_end @ Shortfall::OutOfReach { .. }) = network.shortfall() {
        facts.story.push(shortfall(system, &dead_end));
    }
    if let Some(violation) = network.checker.violations.first() {
        facts.story.push(violated(system, violation));
    }
    facts
}

fn of_process(network: &ProcessNetwork, id: ProcessId) -> Facts {
    let system = &*network.system;
    let mut facts = titled(Subject::Process(id), format!("Process {}", system[id].name));
    let heading = match system.currency {
        Some(_) => "Holds",
        None => "State",
    };
    add_line(&mut facts, heading, system.show(network.states[id.0]));
    add_saved_state(&mut facts, network, SystemPart::Process(id));
    for input in system.inputs(id) {
        if network.kept(input).is_some() {
            add_line(&mut facts, "Awaits a marker on", &system[input].name);
        }
    }
    facts
}

fn of_channel(network: &ProcessNetwork, id: ChannelId) -> Facts {
    let system = &*network.system;
    let channel = &system[id];
    let title = format!("Channel {}", channel.name);
    let mut facts = titled(Subject::ProcessChannel(id), title);
    let sender = &system[channel.from].name;
    let receiver = &system[channel.to].name;
    add_line(&mut facts, "Goes", format!("from {sender} to {receiver}"));
    let in_flight = system.show_messages(&network.channels[id.0]);
    add_line(&mut facts, "Holds, oldest first", in_flight);
    if let Some(kept) = network.kept(id) {
        add_line(&mut facts, "Recorded so far", system.show_messages(kept));
    }
    add_saved_state(&mut facts, network, SystemPart::Channel(id));
    facts
}

/// Follows a message through the trace. Returns `None` if it has not been sent yet.
fn of_message(network: &ProcessNetwork, id: MessageId) -> Option<Facts> {
    let system = &*network.system;
    let mut sent = None;
    let mut received = "not yet".to_owned();
    let mut story = Vec::new();
    for timed in network.trace.iter() {
        match &timed.event {
            ProcessEvent::Sent { message, .. } if message.id == id => sent = Some(message),
            ProcessEvent::Received { message, .. } if message.id == id => {
                received = timed.at.to_string()
            }
            ProcessEvent::Kept(message)
            | ProcessEvent::Violated(SnapshotViolation::Cut(message, _))
                if message.id == id =>
            {
                story.push(note(&timed.event, system))
            }
            _ => {}
        }
    }
    let message = sent?;
    let title = format!("Message on {}", system[message.channel].name);
    let mut facts = titled(Subject::Message(id), title);
    facts.story = story;
    add_line(&mut facts, "Is", system.show_message(message));
    add_line(&mut facts, "Sent", message.sent);
    add_line(&mut facts, "Received", received);
    if !message.is_marker() {
        let is_saved = network.snapshot.in_channels().any(|saved| saved.id == id);
        let answer = if is_saved { "yes" } else { "no" };
        add_line(&mut facts, "Saved in its channel", answer);
    }
    Some(facts)
}

/// Builds the table of the snapshot. The cells of a row are the part, what was saved of it, when,
/// and why.
pub fn snapshot_rows(network: &ProcessNetwork) -> Vec<(Subject, [String; 4])> {
    let row = |part| (subject_of(part), snapshot_cells(network, part));
    network.system.parts().map(row).collect()
}

fn snapshot_cells(network: &ProcessNetwork, part: SystemPart) -> [String; 4] {
    let system = &*network.system;
    let name = match part {
        SystemPart::Process(process) => format!("process {}", system[process].name),
        SystemPart::Channel(channel) => format!("channel {}", system[channel].name),
    };
    if let Some(saved) = network.snapshot.describe(system, part) {
        let why = why_saved(system, part, saved.cause);
        return [name, saved.state, saved.at.to_string(), why];
    }
    if let SystemPart::Channel(channel) = part
        && let Some(kept) = network.kept(channel)
    {
        let so_far = format!("{} so far", contents(system, kept));
        let why = "Being recorded, until its marker comes.";
        return [name, so_far, String::new(), why.into()];
    }
    let why = "Not recorded yet.";
    [name, String::new(), String::new(), why.into()]
}

/// Lists the moves that can be made now and that concern `subject`, each with its button's label.
pub fn moves(network: &ProcessNetwork, subject: Subject) -> Vec<(ProcessMove, String)> {
    let system = &*network.system;
    let mut candidates: Vec<ProcessMove> = system.parts().map(ProcessMove::Record).collect();
    for channel in system.channel_ids() {
        for value in system.offers(channel, network.states[system[channel].from.0]) {
            candidates.push(ProcessMove::Send(channel, Some(value)));
        }
    }
    for channel in system.channel_ids() {
        for position in 0..DELIVERIES_MAX {
            candidates.push(ProcessMove::Deliver(channel, position));
        }
    }
    candidates
        .into_iter()
        .filter(|&chosen| network.allows(chosen).is_ok() && concerns(network, chosen, subject))
        .map(|chosen| (chosen, button_label(network, chosen)))
        .collect()
}

/// Whether a move, which must be allowed, belongs among the buttons for `subject`.
fn concerns(network: &ProcessNetwork, chosen: ProcessMove, subject: Subject) -> bool {
    let system = &*network.system;
    match (subject, chosen) {
        (Subject::System, ProcessMove::Record(_)) => true,
        // While the seed is in charge, these buttons would come and go too fast to be read.
        (Subject::System, _) => network.is_by_hand(),
        (_, ProcessMove::Record(part)) => subject == subject_of(part),
        (Subject::Process(id), ProcessMove::Send(channel, _)) => system[channel].from == id,
        (Subject::Process(id), ProcessMove::Deliver(channel, _)) => system[channel].to == id,
        (Subject::ProcessChannel(id), ProcessMove::Send(channel, _)) => channel == id,
        (Subject::ProcessChannel(id), ProcessMove::Deliver(channel, _)) => channel == id,
        (Subject::Message(id), ProcessMove::Deliver(channel, position)) => {
            network.channels[channel.0][position].id == id
        }
        _ => false,
    }
}

fn button_label(network: &ProcessNetwork, chosen: ProcessMove) -> String {
    let system = &*network.system;
    match chosen {
        ProcessMove::Record(part) => system.name(part).into(),
        ProcessMove::Send(channel, value) => {
            let value = value.map(|value| system.show(value)).unwrap_or_default();
            format!("{value} on {}", system[channel].name)
        }
        ProcessMove::Deliver(channel, position) => {
            let message = system.show_message(&network.channels[channel.0][position]);
            match position {
                0 => format!("{message} on {}", system[channel].name),
                _ => format!("{message} on {}, past {position}", system[channel].name),
            }
        }
    }
}
