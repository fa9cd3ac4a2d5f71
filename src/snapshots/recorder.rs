//! The marker rules, as one process follows them. This file is the whole algorithm.
//!
//! A [`Recorder`] is told what happens to its process, and answers with what the process must do.
//! It has no clock and touches no channel, and it cannot see any other process. Each of its inputs
//! goes through three states:
//!
//! ```text
//!                  the process records              the input's marker arrives
//!  not recorded  ----------------------->  open  ------------------------------>  saved
//!                                    (messages are copied)
//! ```

use super::message::ProcessMessage;
use crate::protocol::ChannelId;

/// One process's part in the snapshot.
#[derive(Clone)]
pub struct Recorder {
    inputs: Vec<ChannelId>,
    outputs: Vec<ChannelId>,
    has_recorded: bool,
    /// The inputs whose marker is still to come. There are none until the process records.
    open_inputs: Vec<OpenInput>,
}

/// An incoming channel that is being recorded.
#[derive(Clone)]
struct OpenInput {
    channel: ChannelId,
    /// The messages that have arrived on the channel since the process recorded.
    kept: Vec<ProcessMessage>,
}

/// Something that the process must do. It carries out a list of these in order, before it does
/// anything else: a message that slipped out ahead of a marker would land on the wrong side of the
/// cut.
#[derive(Debug, PartialEq)]
pub enum MarkerEffect {
    /// Save the process's own state.
    SaveState,
    /// Put a marker on this outgoing channel.
    SendMarker(ChannelId),
    /// Save these messages as the state of this incoming channel.
    SaveChannel(ChannelId, Vec<ProcessMessage>),
    /// Report that a copy of this message has been kept for its channel's state.
    Keep(ProcessMessage),
}

impl Recorder {
    pub fn new(inputs: Vec<ChannelId>, outputs: Vec<ChannelId>) -> Recorder {
        Recorder {
            inputs,
            outputs,
            has_recorded: false,
            open_inputs: Vec::new(),
        }
    }

    /// Records, unless the process already has (rules 1 and 2). This is the paper's "marker-sending
    /// rule".
    pub fn record(&mut self) -> Vec<MarkerEffect> {
        if self.has_recorded {
            return Vec::new();
        }
        self.has_recorded = true;
        for &channel in &self.inputs {
            self.open_inputs.push(OpenInput {
                channel,
                kept: Vec::new(),
            });
        }
        let mut effects = vec![MarkerEffect::SaveState];
        for &channel in &self.outputs {
            effects.push(MarkerEffect::SendMarker(channel));
        }
        effects
    }

    /// Handles a marker (rules 3 and 4). This is the paper's "marker-receiving rule".
    ///
    /// A process's first marker needs no case of its own. It opens every input and closes its own
    /// at once, which is why that channel is saved as empty.
    pub fn on_marker(&mut self, input: ChannelId) -> Vec<MarkerEffect> {
        let mut effects = self.record();
        let position = self
            .position_of(input)
            .expect("a channel carries one marker");
        let closed = self.open_inputs.remove(position);
        effects.push(MarkerEffect::SaveChannel(input, closed.kept));
        effects
    }

    /// Handles an ordinary message (rule 4). The process receives the message as usual, whatever
    /// happens here.
    pub fn on_message(&mut self, message: ProcessMessage) -> Vec<MarkerEffect> {
        // A message that comes before the recording is part of the process's own saved state. One
        // that comes after its channel's marker was sent after the cut.
        let Some(position) = self.position_of(message.channel) else {
            return Vec::new();
        };
        self.open_inputs[position].kept.push(message);
        vec![MarkerEffect::Keep(message)]
    }

    /// The messages kept so far for `input`, or `None` if that channel is not being recorded.
    pub fn kept(&self, input: ChannelId) -> Option<&[ProcessMessage]> {
        let position = self.position_of(input)?;
        Some(&self.open_inputs[position].kept)
    }

    fn position_of(&self, input: ChannelId) -> Option<usize> {
        self.open_inputs
            .iter()
            .position(|open| open.channel == input)
    }
}

#[cfg(test)]
mod tests {
    use super::MarkerEffect::{Keep, SaveChannel, SaveState, SendMarker};
    use super::*;
    use crate::protocol::MessageId;
    use crate::sim::Time;
    use crate::snapshots::ProcessValue;
    use crate::snapshots::message::MessageContent;

    fn message(channel: ChannelId, id: usize) -> ProcessMessage {
        ProcessMessage {
            id: MessageId(id),
            channel,
            content: MessageContent::Value(ProcessValue::Amount(1)),
            sent: Time::START,
            due: None,
        }
    }

    #[test]
    fn only_what_arrives_between_the_recording_and_a_channels_marker_is_kept() {
        let [first, second, out] = [0, 1, 2].map(ChannelId);
        let mut recorder = Recorder::new(vec![first, second], vec![out]);
        assert_eq!(recorder.on_message(message(second, 0)), []);

        let effects = recorder.on_marker(first);
        assert_eq!(
            effects,
            [SaveState, SendMarker(out), SaveChannel(first, vec![])]
        );
        assert_eq!(recorder.record(), []);
        assert_eq!(recorder.on_message(message(first, 1)), []);

        let in_flight = message(second, 2);
        assert_eq!(recorder.on_message(in_flight), [Keep(in_flight)]);
        assert_eq!(
            recorder.on_marker(second),
            [SaveChannel(second, vec![in_flight])]
        );
        assert_eq!(recorder.on_message(message(second, 3)), []);
    }
}
