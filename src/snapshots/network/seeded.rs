//! What happens by itself when the seed is in charge: processes send, messages arrive, and the
//! snapshot starts.
//!
//! The seed makes the same moves that a user can, under the same rules. The algorithm must be right
//! for every order of moves, and each seed tries one such order.

use super::chance::PossibleSend;
use super::{NetworkEvent, ProcessNetwork};
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::{Duration, Rank, Time};
use crate::snapshots::event::ProcessEvent;
use crate::snapshots::message::{MessageContent, ProcessMessage};
use crate::snapshots::moves::{MoveObstacle, ProcessMove};
use crate::snapshots::system::SystemPart;

/// How long a process takes to notice a waiting message that it has become able to receive.
const RETRY_DELAY: Duration = Duration::millis(200);
/// How many sends the seed may add, past those wanted, to free a marker that is stuck behind a
/// waiting message.
const EXTRA_SENDS_MAX: u32 = 100;

impl ProcessNetwork {
    /// Draws the time at which something sent now will arrive. By hand there is no such time.
    pub(super) fn draw_arrival(
        &mut self,
        channel: ChannelId,
        content: MessageContent,
    ) -> Option<Time> {
        let now = self.now();
        let ahead = match self.channels[channel.0].back() {
            Some(last) if self.is_fifo() => last.due,
            _ => None,
        };
        Some(self.chance.as_mut()?.arrival(now, content, ahead))
    }

    /// Delivers a message that has reached the far end of its channel, or else lets it wait there.
    pub(super) fn arrive(&mut self, message: ProcessMessage) {
        let delivery = ProcessMove::Deliver(message.channel, self.position(&message));
        let Err(obstacle) = self.make_move(delivery) else {
            return;
        };
        self.waiting.push(message);
        if let MoveObstacle::NoRule(state, _) = obstacle {
            self.log(ProcessEvent::Waiting(message, state));
        }
    }

    /// Schedules another try for the first waiting message that could now be received.
    pub(super) fn schedule_waiting_message(&mut self) {
        let can_be_received = |message: &ProcessMessage| {
            self.check_delivery(message.channel, self.position(message))
                .is_ok()
        };
        if let Some(ready) = self.waiting.iter().position(can_be_received) {
            let retry = NetworkEvent::Arrive(self.waiting.remove(ready));
            self.scheduler
                .schedule(self.now() + RETRY_DELAY, Rank::FIRST, retry);
        }
    }

    /// Finds a message in its channel, which is in order of id.
    fn position(&self, message: &ProcessMessage) -> usize {
        self.channels[message.channel.0]
            .binary_search_by_key(&message.id, |queued| queued.id)
            .expect("a delivered message neither waits nor arrives")
    }

    /// Schedules the seed's next send, if it has none scheduled and any is possible. Which send it
    /// will be is chosen only when the time comes.
    pub(super) fn schedule_next_send(&mut self) {
        if self.is_send_scheduled || self.possible_sends().is_empty() {
            return;
        }
        if let Some(chance) = &mut self.chance {
            let at = self.scheduler.now() + chance.send_gap();
            self.scheduler.schedule(at, Rank::FIRST, NetworkEvent::Send);
            self.is_send_scheduled = true;
        }
    }

    pub(super) fn send_by_chance(&mut self) {
        self.is_send_scheduled = false;
        let possible = self.possible_sends();
        if let Some(chance) = &mut self.chance
            && !possible.is_empty()
        {
            let PossibleSend { channel, value } = chance.pick_send(&self.system, &possible);
            self.seeded_sends += 1;
            self.make_move(ProcessMove::Send(channel, Some(value)))
                .expect("the sender offered it");
        }
    }

    /// Lists the sends that the seed may choose from.
    fn possible_sends(&self) -> Vec<PossibleSend> {
        let mut possible = Vec::new();
        for channel in self.system.channel_ids() {
            let sender = self.system[channel].from;
            if !self.seed_may_send_from(sender) {
                continue;
            }
            for value in self.system.offers(channel, self.states[sender.0]) {
                possible.push(PossibleSend { channel, value });
            }
        }
        possible
    }

    fn seed_may_send_from(&self, sender: ProcessId) -> bool {
        let Some(chance) = &self.chance else {
            return false;
        };
        if self.seeded_sends < chance.sends_wanted {
            return true;
        }
        // A marker may be stuck behind a message that this process can receive only in another
        // state. Sending is how it gets to that state, and so lets the snapshot end.
        let has_message_waiting = self
            .waiting
            .iter()
            .any(|message| self.system[message.channel].to == sender);
        has_message_waiting
            && self.seeded_sends - chance.sends_wanted < EXTRA_SENDS_MAX
            && self.snapshot.started().is_some()
            && self.snapshot.completed().is_none()
    }

    /// Makes the starters record. With markers off, every other part is saved a little later, each
    /// at a moment of its own.
    pub(super) fn start_by_chance(&mut self) {
        let has_markers = self.has_markers();
        let Some(chance) = &mut self.chance else {
            return;
        };
        let mut starters = chance.starters.clone();
        if !has_markers {
            for part in self.system.parts() {
                let at = self.scheduler.now() + chance.save_delay();
                self.scheduler
                    .schedule(at, Rank::FIRST, NetworkEvent::Save(part));
            }
        } else if starters.is_empty() && self.snapshot.started().is_none() {
            starters.push(chance.pick_starter(&self.system));
        }
        for starter in starters {
            self.record(SystemPart::Process(starter));
        }
    }
}
