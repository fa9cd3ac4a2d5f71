//! A task's input channels, and the one watermark that it makes of theirs: Flink's `InputGate`,
//! with the `StatusWatermarkValve` behind it.

use crate::flink::checkpoint::BarrierHandler;
use crate::flink::network::{ChannelIndex, Network};
use crate::flink::time::{Watermark, WatermarkValve};
use crate::sim::Time;

#[derive(Clone)]
pub struct InputGate {
    /// An *input* is a position in this list.
    channels: Vec<ChannelIndex>,
    /// The inputs after this many are the back edges of a loop, which bring neither watermarks nor
    /// an end.
    upstream_inputs: usize,
    /// How many upstream inputs have had their end of data.
    ended_inputs: usize,
    valve: WatermarkValve,
    /// The watermark that the operator acts on. After a restore it can be ahead of the valve's.
    watermark: Watermark,
    held_inputs: Option<Vec<bool>>,
}

/// What a watermark or a status from one input has changed for the whole task.
pub(super) struct TimeChange {
    /// Set if every input is idle now, or one has woken when all were idle.
    pub became_idle: Option<bool>,
    pub has_watermark_risen: bool,
}

impl InputGate {
    pub(super) fn new(channels: Vec<ChannelIndex>, upstream_inputs: usize) -> InputGate {
        let mut valve = WatermarkValve::new(channels.len());
        for back_edge in upstream_inputs..channels.len() {
            valve.advance(back_edge, Watermark::END);
        }
        InputGate {
            channels,
            upstream_inputs,
            ended_inputs: 0,
            valve,
            watermark: Watermark::NONE,
            held_inputs: None,
        }
    }

    /// The input to read next: of those that are not blocked, the one whose message has waited
    /// longest.
    ///
    /// This is where a barrier blocks an input. Nothing is buffered for it. The input is just
    /// passed over, so its messages stay in the channel, and in time its sender runs out of credit.
    pub(super) fn next_ready(
        &self,
        barriers: &BarrierHandler,
        network: &Network,
        now: Time,
    ) -> Option<usize> {
        let readable = (0..self.channels.len())
            .filter(|&input| !barriers.is_blocked(input) && !self.is_held(input));
        let ready = readable
            .filter_map(|input| Some((network[self.channels[input]].ready_since(now)?, input)));
        ready.min().map(|(_, input)| input)
    }

    pub(super) fn on_watermark(&mut self, input: usize, watermark: Watermark) -> TimeChange {
        self.update_valve(|valve| valve.advance(input, watermark))
    }

    pub(super) fn on_idleness(&mut self, input: usize, is_idle: bool) -> TimeChange {
        self.update_valve(|valve| valve.set_idle(input, is_idle))
    }

    fn update_valve(
        &mut self,
        update: impl FnOnce(&mut WatermarkValve) -> Option<Watermark>,
    ) -> TimeChange {
        let was_idle = self.valve.is_idle();
        let risen = update(&mut self.valve).filter(|output| output.time > self.watermark.time);
        self.watermark = risen.unwrap_or(self.watermark);
        let is_idle = self.valve.is_idle();
        TimeChange {
            became_idle: (is_idle != was_idle).then_some(is_idle),
            has_watermark_risen: risen.is_some(),
        }
    }

    /// For a watermark that comes by no channel: a source's own, or one from a checkpoint.
    pub(super) fn set_watermark(&mut self, watermark: Watermark) {
        self.watermark = watermark;
    }

    pub(super) fn on_end_of_data(&mut self, input: usize) {
        if !self.is_back_edge(input) {
            self.ended_inputs += 1;
        }
    }

    /// Whether no more rows will come. A source has no inputs, and so never ends in this way.
    pub(super) fn has_ended(&self) -> bool {
        !self.channels.is_empty()
            && self.ended_inputs == self.upstream_inputs
            && self.held_inputs.is_none()
    }

    /// Lets an extension block the inputs that are true in the list. Until it lifts the hold with
    /// `None`, the input also counts as open, even if all its channels have ended.
    pub(super) fn set_hold(&mut self, held_inputs: Option<Vec<bool>>) {
        self.held_inputs = held_inputs;
    }

    pub fn is_held(&self, input: usize) -> bool {
        self.held_inputs.as_ref().is_some_and(|held| held[input])
    }

    pub fn channels(&self) -> &[ChannelIndex] {
        &self.channels
    }

    pub fn back_edges(&self) -> &[ChannelIndex] {
        &self.channels[self.upstream_inputs..]
    }

    pub fn is_back_edge(&self, input: usize) -> bool {
        input >= self.upstream_inputs
    }

    /// Whether the task is the head of a loop.
    pub fn has_back_edges(&self) -> bool {
        !self.back_edges().is_empty()
    }

    /// If it has none, no barrier will come, and the coordinator has to trigger the task itself.
    pub fn has_running_sender(&self, network: &Network) -> bool {
        let upstream = &self.channels[..self.upstream_inputs];
        upstream
            .iter()
            .any(|&channel| !network[channel].has_sender_exited())
    }

    pub fn valve(&self) -> &WatermarkValve {
        &self.valve
    }

    pub fn watermark(&self) -> Watermark {
        self.watermark
    }
}
