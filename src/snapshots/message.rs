//! What travels down a channel. Markers share each channel with the processes' own messages, which
//! is what lets a marker divide them into before and after.

use super::system::{ProcessValue, System};
use crate::base::error::comma_list;
use crate::protocol::{ChannelId, MessageId};
use crate::sim::Time;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProcessMessage {
    /// Messages are numbered in the order in which they are sent.
    pub id: MessageId,
    pub channel: ChannelId,
    pub content: MessageContent,
    pub sent: Time,
    /// When the message reaches the far end, or `None` if it is to be delivered by hand.
    pub due: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageContent {
    /// A message of the computation itself.
    Value(ProcessValue),
    /// A message of the snapshot algorithm, which changes no process's state.
    Marker,
}

impl ProcessMessage {
    /// What the message carries, or `None` for a marker.
    pub fn value(&self) -> Option<ProcessValue> {
        match self.content {
            MessageContent::Value(value) => Some(value),
            MessageContent::Marker => None,
        }
    }

    pub fn is_marker(&self) -> bool {
        self.content == MessageContent::Marker
    }
}

impl System {
    pub fn show_message(&self, message: &ProcessMessage) -> String {
        match message.content {
            MessageContent::Value(value) => self.show(value),
            MessageContent::Marker => "marker".into(),
        }
    }

    /// Writes a channel's contents, as in `[M, M']`.
    pub fn show_messages<'a>(
        &self,
        messages: impl IntoIterator<Item = &'a ProcessMessage>,
    ) -> String {
        let shown = messages
            .into_iter()
            .map(|message| self.show_message(message));
        format!("[{}]", comma_list(shown))
    }
}
