//! The events of plain processes, in words.

use crate::base::units::counted;
use crate::engine::wording::{and_list, capitalised};
use crate::protocol::{ChannelId, Moment, Note, ProcessId, Subject, Tone};
use crate::sim::Time;
use crate::snapshots::check::{MessageFault, SnapshotViolation};
use crate::snapshots::reorder::{ReorderVerdict, Reordering};
use crate::snapshots::{
    MoveObstacle, ProcessEvent, ProcessMessage, ProcessMove, ProcessValue, RecordingCause,
    Shortfall, System, SystemPart,
};

pub fn subject(part: SystemPart) -> Subject {
    match part {
        SystemPart::Process(process) => Subject::Process(process),
        SystemPart::Channel(channel) => Subject::ProcessChannel(channel),
    }
}

/// The names of a channel, its sender and its receiver.
fn names(system: &System, channel: ChannelId) -> [&str; 3] {
    let channel = &system[channel];
    [
        &channel.name,
        &system[channel.from].name,
        &system[channel.to].name,
    ]
}

/// "the marker", "$20" or "M".
fn thing(system: &System, message: &ProcessMessage) -> String {
    message
        .value()
        .map_or("the marker".into(), |value| system.show(value))
}

/// Tells one message from all others.
fn in_full(system: &System, message: &ProcessMessage) -> String {
    format!(
        "the {} sent on {} at {}",
        system.show_message(message),
        system[message.channel].name,
        message.sent
    )
}

fn being_in(system: &System, state: ProcessValue) -> String {
    format!(
        "{} {}",
        if system.currency.is_some() {
            "holds"
        } else {
            "is in state"
        },
        system.show(state)
    )
}

fn change(system: &System, before: ProcessValue, after: ProcessValue) -> String {
    match system.currency {
        Some(_) => format!("It now holds {}.", system.show(after)),
        None if before == after => format!("It stays in {}.", system.show(after)),
        None => format!(
            "That takes it from {} to {}.",
            system.show(before),
            system.show(after)
        ),
    }
}

pub fn note(event: &ProcessEvent, system: &System) -> Note {
    match event {
        ProcessEvent::Sent {
            message,
            before,
            after,
        } => {
            let [channel, sender, _] = names(system, message.channel);
            let note = match message.value() {
                None => Tone::Quiet.note(
                    format!("{sender} sent a marker on {channel}."),
                    "Whatever it sends there from now on is after the cut.",
                ),
                Some(value) => Tone::Quiet
                    .note(
                        format!("{sender} sent {} on {channel}.", system.show(value)),
                        change(system, *before, *after),
                    )
                    .being(Moment::Sent),
            };
            note.about(Subject::Process(system[message.channel].from))
        }
        ProcessEvent::Received {
            message,
            before,
            after,
            overtaken,
        } => {
            let [channel, _, receiver] = names(system, message.channel);
            let passing = overtaken
                .map(|other| format!("It overtook {}, since FIFO is off.", thing(system, &other)));
            let why: Vec<_> = message
                .value()
                .map(|_| change(system, *before, *after))
                .into_iter()
                .chain(passing)
                .collect();
            let tone = if overtaken.is_some() {
                Tone::Trouble
            } else {
                Tone::Quiet
            };
            tone.note(
                format!(
                    "{receiver} received {} on {channel}.",
                    thing(system, message)
                ),
                why.join(" "),
            )
            .being(Moment::Received)
            .about(Subject::Process(system[message.channel].to))
        }
        ProcessEvent::Recorded {
            process,
            state,
            cause,
        } => recorded(system, *process, *state, *cause),
        ProcessEvent::Kept(message) => {
            let [channel, sender, receiver] = names(system, message.channel);
            let why = format!(
                "It came after {receiver} recorded and before {sender}'s marker, so it counts as \
                 in flight. Nothing waits: {receiver} has it too."
            );
            Tone::Decision
                .note(
                    format!(
                        "A copy of {} is kept for {channel}.",
                        thing(system, message)
                    ),
                    why,
                )
                .being(Moment::MessageKept)
                .about(Subject::ProcessChannel(message.channel))
        }
        ProcessEvent::ChannelSaved {
            channel,
            messages,
            cause,
        } => {
            let held = if messages.is_empty() {
                "empty".into()
            } else {
                system.show_messages(messages)
            };
            let title = format!("Channel {} is saved as {held}.", system[*channel].name);
            Tone::Barrier
                .note(
                    title,
                    why_saved(system, SystemPart::Channel(*channel), *cause),
                )
                .being(Moment::ChannelSaved)
                .about(Subject::ProcessChannel(*channel))
        }
        ProcessEvent::Waiting(message, state) => Tone::Quiet
            .note(
                format!(
                    "{} waits on {}.",
                    thing(system, message),
                    system[message.channel].name
                ),
                hindrance(
                    system,
                    ProcessMove::Deliver(message.channel, 0),
                    MoveObstacle::NoRule(*state, *message),
                ),
            )
            .about(Subject::ProcessChannel(message.channel)),
        ProcessEvent::Refused(chosen, obstacle) => {
            let title = match *chosen {
                ProcessMove::Send(channel, _) => {
                    format!("Nothing was sent on {}.", system[channel].name)
                }
                ProcessMove::Deliver(channel, _) => {
                    format!("Nothing was delivered on {}.", system[channel].name)
                }
                ProcessMove::Record(part) => {
                    format!("Nothing was recorded for {}.", system.name(part))
                }
            };
            Note {
                is_warning: true,
                ..Tone::Trouble.note(title, hindrance(system, *chosen, *obstacle))
            }
        }
        ProcessEvent::Violated(violation) => violated(system, violation),
        ProcessEvent::Completed {
            is_consistent,
            total,
            occurred,
        } => {
            let holds = system
                .currency
                .map(|_| format!("It holds {}. ", system.show(ProcessValue::Amount(*total))));
            let (tone, mark) = if *is_consistent {
                (Tone::Progress, "✓ complete")
            } else {
                (Tone::Trouble, "complete")
            };
            tone.note(
                "The snapshot is complete.",
                holds.unwrap_or_default() + &occurrence(*occurred, *is_consistent),
            )
            .being(Moment::SnapshotCompleted)
            .marked(mark)
        }
        ProcessEvent::Ended(None) => Tone::Quiet
            .note("Nothing more happens by itself.", "")
            .being(Moment::Finished),
        ProcessEvent::Ended(Some(lack)) => Note {
            is_warning: true,
            ..shortfall(system, lack)
        }
        .being(Moment::LeftWaiting),
    }
}

fn recorded(
    system: &System,
    process: ProcessId,
    state: ProcessValue,
    cause: RecordingCause,
) -> Note {
    let (name, mut why) = (
        &system[process].name,
        why_saved(system, SystemPart::Process(process), cause),
    );
    let watched = system.inputs(process).filter(|&input| {
        cause != RecordingCause::FirstMarker(input) && cause != RecordingCause::Looked
    });
    let watched: Vec<_> = watched.map(|input| &system[input].name).collect();
    if !watched.is_empty() {
        why += &format!(
            " It now records what arrives on {}, until a marker does.",
            and_list(watched)
        );
    }
    Tone::Barrier
        .note(
            format!("{name} recorded its state: {}.", system.show(state)),
            why,
        )
        .being(Moment::Recording)
        .marked(name)
        .about(Subject::Process(process))
}

pub fn why_saved(system: &System, part: SystemPart, cause: RecordingCause) -> String {
    match (part, cause) {
        (_, RecordingCause::Started) => "It is a starter, and any process may be.".into(),
        (SystemPart::Process(_), RecordingCause::FirstMarker(channel)) => {
            format!("Its first marker came, on {}.", system[channel].name)
        }
        (SystemPart::Channel(_), RecordingCause::FirstMarker(channel)) => {
            format!(
                "Its marker made {} record, so nothing came in between.",
                names(system, channel)[2]
            )
        }
        (_, RecordingCause::LaterMarker) => {
            "That is what came between its receiver's recording and its marker.".into()
        }
        (_, RecordingCause::Looked) => {
            "With markers off, it is saved as it stands, and nobody is told.".into()
        }
    }
}

/// Why a move cannot be made.
pub fn hindrance(system: &System, chosen: ProcessMove, obstacle: MoveObstacle) -> String {
    match (chosen, obstacle) {
        (ProcessMove::Send(channel, value), MoveObstacle::CannotSend(state)) => {
            let what = value.map_or("anything".into(), |value| system.show(value));
            format!(
                "{} {}, and so cannot send {what} there.",
                names(system, channel)[1],
                being_in(system, state)
            )
        }
        (_, MoveObstacle::NoSuchMessage(0)) => "The channel is empty.".into(),
        (_, MoveObstacle::NoSuchMessage(held)) => {
            format!(
                "The channel holds only {}.",
                counted(held as u64, "message")
            )
        }
        (_, MoveObstacle::Behind(first)) => format!(
            "The channel is FIFO, and {} is ahead.",
            thing(system, &first)
        ),
        (_, MoveObstacle::NoRule(state, message)) => format!(
            "{} {}, where no rule receives {}.",
            names(system, message.channel)[2],
            being_in(system, state),
            thing(system, &message)
        ),
        (_, MoveObstacle::AlreadyRecorded) => {
            "It is in the snapshot already, and a run takes only one.".into()
        }
        (_, MoveObstacle::LeftToMarkers) => {
            "With markers on, its marker decides what is saved of a channel.".into()
        }
        (_, MoveObstacle::CannotSend(_)) => unreachable!("only a send meets this"),
    }
}

pub fn violated(system: &System, violation: &SnapshotViolation) -> Note {
    let note = match *violation {
        SnapshotViolation::Cut(message, fault) => {
            let [channel, sender, receiver] = names(system, message.channel);
            let (title, why) = match fault {
                MessageFault::Orphan => (
                    "A message is received before it is sent.",
                    format!(
                        "left after {sender} recorded, yet is in the state that {receiver} \
                         recorded"
                    ),
                ),
                MessageFault::SavedUnsent => (
                    "A message is in flight before it is sent.",
                    format!("left after {sender} recorded, yet is saved in {channel}"),
                ),
                MessageFault::SavedReceived => (
                    "A message is counted twice.",
                    format!(
                        "is saved in {channel}, and is also in the state that {receiver} recorded"
                    ),
                ),
                MessageFault::Missing => (
                    "A message is lost.",
                    format!(
                        "left before {sender} recorded, yet is saved neither in {channel} nor by \
                         {receiver}"
                    ),
                ),
            };
            let why = format!("{} {why}.", capitalised(&in_full(system, &message)));
            Tone::Trouble
                .note(title, why)
                .about(Subject::Message(message.id))
        }
        SnapshotViolation::Total {
            found,
            expected,
            culprit,
        } => {
            let [holds, real] =
                [found, expected].map(|amount| system.show(ProcessValue::Amount(amount)));
            let blame = |message: ProcessMessage| {
                let how = if found > expected {
                    "counts twice"
                } else {
                    "leaves out"
                };
                format!("It {how} {}.", in_full(system, &message))
            };
            let title = format!("The snapshot holds {holds}, and the system has {real}.");
            let note = Tone::Trouble.note(title, culprit.map(blame).unwrap_or_default());
            Note {
                subject: culprit.map(|message| Subject::Message(message.id)),
                ..note
            }
        }
    };
    let note = note.breaking(violation.invariant());
    // A wrong total follows from a wrong cut, which has its mark already.
    Note {
        mark: note
            .mark
            .filter(|_| matches!(violation, SnapshotViolation::Cut(..))),
        ..note
    }
}

pub fn occurrence(occurred: Option<Time>, is_consistent: bool) -> String {
    match (occurred, is_consistent) {
        (Some(at), true) => format!("The run was in just this state at {at}."),
        (Some(at), false) => {
            format!("Its cut is inconsistent, and only by luck does it match the run at {at}.")
        }
        (None, true) => "The run has never been in this state, but the same events in another \
                         order pass through it."
            .into(),
        (None, false) => {
            "Its cut is inconsistent, and the run has never been in this state.".into()
        }
    }
}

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
        } => Tone::Trouble.note(
            "The snapshot cannot end.",
            format!(
                "No path of channels leads from {} to {}, so no marker ever will. It needs a \
                 starter there too.",
                processes(starters),
                processes(unreached)
            ),
        ),
        Shortfall::HeldUp(message, state) => Tone::Trouble.note(
            format!(
                "The marker on {} is held up behind {}.",
                system[message.channel].name,
                thing(system, message)
            ),
            hindrance(
                system,
                ProcessMove::Deliver(message.channel, 0),
                MoveObstacle::NoRule(*state, *message),
            ),
        ),
        Shortfall::Undelivered(channels) => Tone::Quiet.note(
            "The snapshot is not complete.",
            format!(
                "A marker has still to be delivered on {}.",
                and_list(channels.iter().map(|&it| &system[it].name))
            ),
        ),
        Shortfall::Unrecorded(parts) => Tone::Quiet.note(
            "The snapshot is not complete.",
            format!(
                "Nobody has recorded {}.",
                and_list(parts.iter().map(|&part| system.name(part)))
            ),
        ),
    }
}

pub fn reordering(system: &System, reordering: &Reordering) -> Note {
    match (reordering.verdict, reordering.moved) {
        (ReorderVerdict::PassesThrough, 0) => Tone::Progress.note(
            "Nothing has to move.",
            "Every event before the cut already precedes every event after it.",
        ),
        (ReorderVerdict::PassesThrough, moved) => Tone::Progress.note(
            "A legal run through the snapshot.",
            format!(
                "With {} moved earlier the cut is one moment. No process can tell.",
                counted(moved as u64, "event")
            ),
        ),
        (ReorderVerdict::Impossible(message), _) => Tone::Trouble.note(
            "Not a legal run.",
            format!(
                "{} would arrive before it leaves.",
                capitalised(&in_full(system, &message))
            ),
        ),
        (ReorderVerdict::Misses, _) => Tone::Trouble.note(
            "It misses the snapshot.",
            "At the cut, its channels do not hold what was saved.",
        ),
    }
}
