//! Puts the events of a run into words. Each note has a title that says what happened, and a
//! sentence that says which rule of the algorithm, or which mistake, led to it.

use crate::base::units::counted;
use crate::engine::wording::{and_list, capitalised};
use crate::protocol::{ChannelId, Moment, Note, ProcessId, Subject, Tone};
use crate::sim::Time;
use crate::snapshots::reorder::{ReorderVerdict, Reordering};
use crate::snapshots::violation::{MessageFault, SnapshotViolation};
use crate::snapshots::{
    MoveObstacle, ProcessEvent, ProcessMessage, ProcessMove, ProcessValue, RecordingCause,
    Shortfall, System, SystemPart,
};

pub fn note(event: &ProcessEvent, system: &System) -> Note {
    match event {
        ProcessEvent::Sent {
            message,
            before,
            after,
        } => sent(system, message, state_change(system, *before, *after)),
        ProcessEvent::Received {
            message,
            before,
            after,
            overtaken,
        } => {
            let change = state_change(system, *before, *after);
            received(system, message, change, overtaken.as_ref())
        }
        ProcessEvent::Recorded {
            process,
            state,
            cause,
        } => recorded(system, *process, *state, *cause),
        ProcessEvent::Kept(message) => kept(system, message),
        ProcessEvent::ChannelSaved {
            channel,
            messages,
            cause,
        } => channel_saved(system, *channel, messages, *cause),
        ProcessEvent::Waiting(message, state) => waiting(system, message, *state),
        ProcessEvent::Refused(chosen, obstacle) => refused(system, *chosen, *obstacle),
        ProcessEvent::Violated(violation) => violated(system, violation),
        ProcessEvent::Completed {
            is_consistent,
            total,
            occurred,
        } => {
            let why = total_held(system, *total) + &occurrence(*occurred, *is_consistent);
            let (tone, mark) = if *is_consistent {
                (Tone::Progress, "✓ complete")
            } else {
                (Tone::Trouble, "complete")
            };
            tone.note("The snapshot is complete.", why)
                .being(Moment::SnapshotCompleted)
                .marked(mark)
        }
        ProcessEvent::Ended(None) => Tone::Quiet
            .note("Nothing more happens by itself.", "")
            .being(Moment::Finished),
        ProcessEvent::Ended(Some(reason)) => {
            warning(shortfall(system, reason)).being(Moment::LeftWaiting)
        }
    }
}

fn sent(system: &System, message: &ProcessMessage, state_change: String) -> Note {
    let ChannelNames {
        channel, sender, ..
    } = names(system, message.channel);
    let note = match message.value() {
        None => Tone::Quiet.note(
            format!("{sender} sent a marker on {channel}."),
            "Whatever it sends there from now on is after the cut.",
        ),
        Some(value) => {
            let title = format!("{sender} sent {} on {channel}.", system.show(value));
            Tone::Quiet.note(title, state_change).being(Moment::Sent)
        }
    };
    note.about(Subject::Process(system[message.channel].from))
}

fn received(
    system: &System,
    message: &ProcessMessage,
    state_change: String,
    overtaken: Option<&ProcessMessage>,
) -> Note {
    let ChannelNames {
        channel, receiver, ..
    } = names(system, message.channel);
    let mut tone = Tone::Quiet;
    let mut why = Vec::new();
    if !message.is_marker() {
        why.push(state_change);
    }
    if let Some(overtaken) = overtaken {
        let other = short_name(system, overtaken);
        why.push(format!("It overtook {other}, since FIFO is off."));
        tone = Tone::Trouble;
    }
    let what = short_name(system, message);
    let title = format!("{receiver} received {what} on {channel}.");
    tone.note(title, why.join(" "))
        .being(Moment::Received)
        .about(Subject::Process(system[message.channel].to))
}

fn recorded(
    system: &System,
    process: ProcessId,
    state: ProcessValue,
    cause: RecordingCause,
) -> Note {
    let stays_open = |input: &ChannelId| match cause {
        RecordingCause::FirstMarker(closed) => *input != closed,
        RecordingCause::Uncoordinated => false,
        RecordingCause::Started | RecordingCause::LaterMarker => true,
    };
    let open: Vec<&String> = system
        .inputs(process)
        .filter(stays_open)
        .map(|input| &system[input].name)
        .collect();
    let mut why = why_saved(system, SystemPart::Process(process), cause);
    if !open.is_empty() {
        let channels = and_list(open);
        why += &format!(" It now records what arrives on {channels}, until a marker does.");
    }
    let name = &system[process].name;
    let title = format!("{name} recorded its state: {}.", system.show(state));
    Tone::Barrier
        .note(title, why)
        .being(Moment::Recording)
        .marked(name)
        .about(Subject::Process(process))
}

fn kept(system: &System, message: &ProcessMessage) -> Note {
    let ChannelNames {
        channel,
        sender,
        receiver,
    } = names(system, message.channel);
    let what = short_name(system, message);
    let why = format!(
        "It came after {receiver} recorded and before {sender}'s marker, so it counts as in \
         flight. Nothing waits: {receiver} has it too."
    );
    Tone::Decision
        .note(format!("A copy of {what} is kept for {channel}."), why)
        .being(Moment::MessageKept)
        .about(Subject::ProcessChannel(message.channel))
}

fn channel_saved(
    system: &System,
    channel: ChannelId,
    messages: &[ProcessMessage],
    cause: RecordingCause,
) -> Note {
    let name = &system[channel].name;
    let title = format!("Channel {name} is saved as {}.", contents(system, messages));
    let why = why_saved(system, SystemPart::Channel(channel), cause);
    Tone::Barrier
        .note(title, why)
        .being(Moment::ChannelSaved)
        .about(Subject::ProcessChannel(channel))
}

pub(super) fn why_saved(system: &System, part: SystemPart, cause: RecordingCause) -> String {
    match cause {
        RecordingCause::Started => "It is a starter, and any process may be.".into(),
        RecordingCause::FirstMarker(input) => {
            let ChannelNames {
                channel, receiver, ..
            } = names(system, input);
            match part {
                SystemPart::Process(_) => format!("Its first marker came, on {channel}."),
                SystemPart::Channel(_) => {
                    format!("Its marker made {receiver} record, so nothing came in between.")
                }
            }
        }
        RecordingCause::LaterMarker => {
            "That is what came between its receiver's recording and its marker.".into()
        }
        RecordingCause::Uncoordinated => {
            "With markers off, it is saved as it stands, and nobody is told.".into()
        }
    }
}

fn waiting(system: &System, message: &ProcessMessage, state: ProcessValue) -> Note {
    let channel = &system[message.channel].name;
    let title = format!("{} waits on {channel}.", short_name(system, message));
    Tone::Quiet
        .note(title, no_rule(system, message, state))
        .about(Subject::ProcessChannel(message.channel))
}

fn refused(system: &System, chosen: ProcessMove, obstacle: MoveObstacle) -> Note {
    let title = match chosen {
        ProcessMove::Send(channel, _) => format!("Nothing was sent on {}.", system[channel].name),
        ProcessMove::Deliver(channel, _) => {
            format!("Nothing was delivered on {}.", system[channel].name)
        }
        ProcessMove::Record(part) => format!("Nothing was recorded for {}.", system.name(part)),
    };
    let why = match obstacle {
        MoveObstacle::CannotSend(state) => {
            let ProcessMove::Send(channel, value) = chosen else {
                unreachable!("only a send meets this obstacle")
            };
            let sender = names(system, channel).sender;
            let what = value.map_or("anything".into(), |value| system.show(value));
            let is_in_state = being_in(system, state);
            format!("{sender} {is_in_state}, and so cannot send {what} there.")
        }
        MoveObstacle::NoSuchMessage(0) => "The channel is empty.".into(),
        MoveObstacle::NoSuchMessage(held) => {
            let messages = counted(held as u64, "message");
            format!("The channel holds only {messages}.")
        }
        MoveObstacle::Behind(first) => {
            let first = short_name(system, &first);
            format!("The channel is FIFO, and {first} is ahead.")
        }
        MoveObstacle::NoRule(state, message) => no_rule(system, &message, state),
        MoveObstacle::AlreadyRecorded => {
            "It is in the snapshot already, and a run takes only one.".into()
        }
        MoveObstacle::LeftToMarkers => {
            "With markers on, its marker decides what is saved of a channel.".into()
        }
    };
    warning(Tone::Trouble.note(title, why))
}

/// Explains why a receiver in `state` cannot take a message.
fn no_rule(system: &System, message: &ProcessMessage, state: ProcessValue) -> String {
    let receiver = names(system, message.channel).receiver;
    let is_in_state = being_in(system, state);
    let what = short_name(system, message);
    format!("{receiver} {is_in_state}, where no rule receives {what}.")
}

pub(super) fn violated(system: &System, violation: &SnapshotViolation) -> Note {
    match *violation {
        SnapshotViolation::Cut(message, fault) => {
            message_fault(system, &message, fault).breaking(violation.invariant())
        }
        SnapshotViolation::Total {
            found,
            expected,
            culprit,
        } => {
            let note =
                wrong_total(system, found, expected, culprit).breaking(violation.invariant());
            // A wrong total follows from a wrong cut, which has its mark on the timeline already.
            Note { mark: None, ..note }
        }
    }
}

fn message_fault(system: &System, message: &ProcessMessage, fault: MessageFault) -> Note {
    let ChannelNames {
        channel,
        sender,
        receiver,
    } = names(system, message.channel);
    let (title, evidence) = match fault {
        MessageFault::Orphan => (
            "A message is received before it is sent.",
            format!("left after {sender} recorded, yet is in the state that {receiver} recorded"),
        ),
        MessageFault::SavedUnsent => (
            "A message is in flight before it is sent.",
            format!("left after {sender} recorded, yet is saved in {channel}"),
        ),
        MessageFault::SavedReceived => (
            "A message is counted twice.",
            format!("is saved in {channel}, and is also in the state that {receiver} recorded"),
        ),
        MessageFault::Missing => (
            "A message is lost.",
            format!(
                "left before {sender} recorded, yet is saved neither in {channel} nor by \
                 {receiver}"
            ),
        ),
    };
    let why = format!("{} {evidence}.", capitalised(&full_name(system, message)));
    Tone::Trouble
        .note(title, why)
        .about(Subject::Message(message.id))
}

fn wrong_total(
    system: &System,
    found: u64,
    expected: u64,
    culprit: Option<ProcessMessage>,
) -> Note {
    let saved = system.show(ProcessValue::Amount(found));
    let real = system.show(ProcessValue::Amount(expected));
    let title = format!("The snapshot holds {saved}, and the system has {real}.");
    let Some(message) = culprit else {
        return Tone::Trouble.note(title, "");
    };
    let mistake = if found > expected {
        "counts twice"
    } else {
        "leaves out"
    };
    let why = format!("It {mistake} {}.", full_name(system, &message));
    Tone::Trouble
        .note(title, why)
        .about(Subject::Message(message.id))
}

/// Says whether the run was ever in the state that a complete snapshot holds.
pub fn occurrence(occurred: Option<Time>, is_consistent: bool) -> String {
    match occurred {
        Some(at) if is_consistent => format!("The run was in just this state at {at}."),
        Some(at) => {
            format!("Its cut is inconsistent, and only by luck does it match the run at {at}.")
        }
        None if is_consistent => "The run has never been in this state, but the same events in \
                                  another order pass through it."
            .into(),
        None => "Its cut is inconsistent, and the run has never been in this state.".into(),
    }
}

/// Says why the snapshot is not complete.
pub fn shortfall(system: &System, shortfall: &Shortfall) -> Note {
    let processes = |all: &[ProcessId]| and_list(all.iter().map(|&process| &system[process].name));
    match shortfall {
        Shortfall::NotStarted => Tone::Quiet.note(
            "No snapshot has been started.",
            "Any process may start one.",
        ),
        Shortfall::OutOfReach {
            starters,
            unreached,
        } => {
            let why = format!(
                "No path of channels leads from {} to {}, so no marker ever will. It needs a \
                 starter there too.",
                processes(starters),
                processes(unreached)
            );
            Tone::Trouble.note("The snapshot cannot end.", why)
        }
        Shortfall::HeldUp(message, state) => {
            let channel = &system[message.channel].name;
            let what = short_name(system, message);
            let title = format!("The marker on {channel} is held up behind {what}.");
            Tone::Trouble.note(title, no_rule(system, message, *state))
        }
        Shortfall::Undelivered(channels) => {
            let channels = and_list(channels.iter().map(|&channel| &system[channel].name));
            let why = format!("A marker has still to be delivered on {channels}.");
            Tone::Quiet.note("The snapshot is not complete.", why)
        }
        Shortfall::Unrecorded(parts) => {
            let parts = and_list(parts.iter().map(|&part| system.name(part)));
            let why = format!("Nobody has recorded {parts}.");
            Tone::Quiet.note("The snapshot is not complete.", why)
        }
    }
}

/// Says whether the reordered run is legal and passes through the snapshot.
pub fn reordering(system: &System, reordering: &Reordering) -> Note {
    match reordering.verdict {
        ReorderVerdict::PassesThrough if reordering.moved == 0 => Tone::Progress.note(
            "Nothing has to move.",
            "Every event before the cut already precedes every event after it.",
        ),
        ReorderVerdict::PassesThrough => {
            let events = counted(reordering.moved as u64, "event");
            let why =
                format!("With {events} moved earlier the cut is one moment. No process can tell.");
            Tone::Progress.note("A legal run through the snapshot.", why)
        }
        ReorderVerdict::Impossible(message) => {
            let message = capitalised(&full_name(system, &message));
            let why = format!("{message} would arrive before it leaves.");
            Tone::Trouble.note("Not a legal run.", why)
        }
        ReorderVerdict::Misses => Tone::Trouble.note(
            "It misses the snapshot.",
            "At the cut, its channels do not hold what was saved.",
        ),
    }
}

fn warning(note: Note) -> Note {
    Note {
        is_warning: true,
        ..note
    }
}

struct ChannelNames<'a> {
    channel: &'a str,
    sender: &'a str,
    receiver: &'a str,
}

fn names(system: &System, id: ChannelId) -> ChannelNames<'_> {
    let channel = &system[id];
    ChannelNames {
        channel: &channel.name,
        sender: &system[channel.from].name,
        receiver: &system[channel.to].name,
    }
}

/// Names a message as "the marker", "$20" or "M".
fn short_name(system: &System, message: &ProcessMessage) -> String {
    match message.value() {
        Some(value) => system.show(value),
        None => "the marker".into(),
    }
}

/// Names a message so that it cannot be taken for another: "the $20 sent on c at 3.00 s".
fn full_name(system: &System, message: &ProcessMessage) -> String {
    let what = system.show_message(message);
    let channel = &system[message.channel].name;
    format!("the {what} sent on {channel} at {}", message.sent)
}

/// Writes a channel's saved messages as "empty" or "[M, M']".
pub(super) fn contents(system: &System, messages: &[ProcessMessage]) -> String {
    if messages.is_empty() {
        "empty".into()
    } else {
        system.show_messages(messages)
    }
}

/// Writes "holds $20" or "is in state A".
fn being_in(system: &System, state: ProcessValue) -> String {
    match system.currency {
        Some(_) => format!("holds {}", system.show(state)),
        None => format!("is in state {}", system.show(state)),
    }
}

/// Starts a note with the snapshot's total. A system of state tables has none.
fn total_held(system: &System, total: u64) -> String {
    match system.currency {
        Some(_) => format!("It holds {}. ", system.show(ProcessValue::Amount(total))),
        None => String::new(),
    }
}

fn state_change(system: &System, before: ProcessValue, after: ProcessValue) -> String {
    let new = system.show(after);
    match system.currency {
        Some(_) => format!("It now holds {new}."),
        None if before == after => format!("It stays in {new}."),
        None => format!("That takes it from {} to {new}.", system.show(before)),
    }
}
