//! The marker rules, as one process follows them. Events go in and effects come out; there is no
//! clock or channel here.

use super::ProcessMessage;
use crate::protocol::ChannelId;

#[derive(Clone)]
pub struct Recorder {
    inputs: Vec<ChannelId>,
    outputs: Vec<ChannelId>,
    phase: Phase,
}

#[derive(Clone)]
enum Phase {
    NotRecorded,
    /// With each input whose marker is still to come, and what has arrived on it since the state
    /// was saved.
    Recorded(Vec<(ChannelId, Vec<ProcessMessage>)>),
}

/// To be carried out in order, before the process does anything else.
#[derive(Debug, PartialEq)]
pub enum MarkerEffect {
    SaveState,
    SendMarker(ChannelId),
    SaveChannel(ChannelId, Vec<ProcessMessage>),
    /// A copy of the message has been put by for its channel's state.
    Keep(ProcessMessage),
}

impl Recorder {
    pub fn new(inputs: Vec<ChannelId>, outputs: Vec<ChannelId>) -> Recorder {
        Recorder {
            inputs,
            outputs,
            phase: Phase::NotRecorded,
        }
    }

    /// Records, unless it has already.
    pub fn on_start(&mut self) -> Vec<MarkerEffect> {
        if let Phase::Recorded(_) = self.phase {
            return Vec::new();
        }
        self.phase = Phase::Recorded(
            self.inputs
                .iter()
                .map(|&input| (input, Vec::new()))
                .collect(),
        );
        [MarkerEffect::SaveState]
            .into_iter()
            .chain(self.outputs.iter().copied().map(MarkerEffect::SendMarker))
            .collect()
    }

    /// A first marker starts the recording and ends it for its own channel at once, which is why
    /// that one is empty.
    pub fn on_marker(&mut self, input: ChannelId) -> Vec<MarkerEffect> {
        let mut effects = self.on_start();
        let Phase::Recorded(open) = &mut self.phase else {
            unreachable!("it has just recorded")
        };
        let position = open
            .iter()
            .position(|(channel, _)| *channel == input)
            .expect("a channel carries one marker");
        effects.push(MarkerEffect::SaveChannel(input, open.remove(position).1));
        effects
    }

    /// The process takes the message as usual, whatever comes of this: nothing blocks.
    pub fn on_message(&mut self, message: ProcessMessage) -> Vec<MarkerEffect> {
        let Phase::Recorded(open) = &mut self.phase else {
            return Vec::new();
        };
        let Some((_, kept)) = open
            .iter_mut()
            .find(|(channel, _)| *channel == message.channel)
        else {
            return Vec::new();
        };
        kept.push(message);
        vec![MarkerEffect::Keep(message)]
    }

    /// What has been put by for `input`, while it is being recorded.
    pub fn kept(&self, input: ChannelId) -> Option<&[ProcessMessage]> {
        let Phase::Recorded(open) = &self.phase else {
            return None;
        };
        open.iter()
            .find(|(channel, _)| *channel == input)
            .map(|(_, kept)| &kept[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::MessageId;
    use crate::sim::Time;
    use crate::snapshots::{Content, ProcessValue};

    #[test]
    fn only_what_arrives_between_the_recording_and_a_channels_marker_is_kept() {
        let [first, second, out] = [0, 1, 2].map(ChannelId);
        let on = |channel, id| ProcessMessage {
            id: MessageId(id),
            channel,
            content: Content::Value(ProcessValue::Amount(1)),
            sent: Time::START,
            due: None,
        };
        let mut recorder = Recorder::new(vec![first, second], vec![out]);
        assert_eq!(recorder.on_message(on(second, 0)), []);
        assert_eq!(
            recorder.on_marker(first),
            [
                MarkerEffect::SaveState,
                MarkerEffect::SendMarker(out),
                MarkerEffect::SaveChannel(first, vec![])
            ]
        );
        assert_eq!(recorder.on_start(), []);
        assert_eq!(recorder.on_message(on(first, 1)), []);
        assert_eq!(
            recorder.on_message(on(second, 2)),
            [MarkerEffect::Keep(on(second, 2))]
        );
        assert_eq!(
            recorder.on_marker(second),
            [MarkerEffect::SaveChannel(second, vec![on(second, 2)])]
        );
        assert_eq!(recorder.on_message(on(second, 3)), []);
    }
}
